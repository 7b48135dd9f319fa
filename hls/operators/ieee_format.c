/* Into and out of IEEE 754 encodings: fields, rounding and conversions. */
#include "hls/operators/arith.h"
#include "hls/operators/ieee.h"

struct ieee_format ieee_format_of(sl_type type)
{
    return (struct ieee_format){type_exponent_bits(type), type_fraction_bits(type), type.flushes};
}

int ieee_bias(struct ieee_format f)
{
    return ieee_top_exponent(f) / 2;
}

int ieee_top_exponent(struct ieee_format f)
{
    return (1 << f.exponent_bits) - 1;
}

struct ieee_fields ieee_unpack(struct module *m, struct ieee_format f, struct net *a)
{
    struct ieee_fields x;
    x.sign = bit_at(m, a, f.exponent_bits + f.fraction_bits);
    x.magnitude = net_slice(m, a, 0, f.exponent_bits + f.fraction_bits);
    x.exponent = net_shr(m, x.magnitude, f.fraction_bits);
    x.fraction = net_slice(m, a, 0, f.fraction_bits);
    x.is_tiny = net_not(m, x.exponent);
    x.significand = append_bits(m, net_not(m, x.is_tiny), x.fraction, f.fraction_bits);
    x.scale = append_bits(m, net_shr(m, x.exponent, 1), net_or(m, bit_at(m, x.exponent, 0), x.is_tiny), 1);
    x.scale = known_within(m, x.scale, MAX(net_range(x.exponent).lo, 1), MAX(net_range(x.exponent).hi, 1));
    x.is_special = is_equal_to(m, x.exponent, ieee_top_exponent(f));
    x.is_zero = net_and(m, x.is_tiny, net_not(m, x.fraction));
    x.is_nan = net_and(m, x.is_special, is_nonzero(m, x.fraction));
    if (f.flushes) {
        x.scale = x.exponent;
        x.is_zero = x.is_tiny;
    }
    return x;
}

struct ieee_fields ieee_normalize(struct module *m, struct ieee_format f, struct ieee_fields a)
{
    if (f.flushes) {
        a.significand = append_bits(m, net_const(m, 1), a.fraction, f.fraction_bits);
        return a;
    }
    struct net *zeros = highest_one(m, a.significand, f.fraction_bits + 1);
    a.significand = shift_left(m, a.significand, zeros, f.fraction_bits + 1, false);
    a.scale = net_sub(m, a.scale, zeros);
    return a;
}

/* ---- Whole magnitudes. The widest leave no room in a net for a carry, and are taken field by field. ---- */

static bool is_taken_by_field(struct ieee_format f)
{
    enum { WIDEST_MAGNITUDE = 120 };
    return f.exponent_bits + f.fraction_bits > WIDEST_MAGNITUDE;
}

struct net *ieee_pack(struct module *m, struct ieee_format f, struct net *sign, struct net *magnitude)
{
    int width = f.exponent_bits + f.fraction_bits;
    if (width < 127)
        return append_bits(m, sign, magnitude, width);
    return net_wrap(m, net_concat(m, (struct net *[]){magnitude, sign}, (int[]){width, 1}, 2), width + 1, true);
}

struct net *ieee_is_smaller(struct module *m, struct ieee_format f, struct net *a, struct net *below_a, struct net *b,
                            struct net *below_b)
{
    if (!is_taken_by_field(f))
        return net_lt(m, append_bits(m, a, below_a, 1), append_bits(m, b, below_b, 1));
    struct net *by_fraction = net_lt(m, append_bits(m, net_slice(m, a, 0, f.fraction_bits), below_a, 1),
                                     append_bits(m, net_slice(m, b, 0, f.fraction_bits), below_b, 1));
    return net_lt(m, net_shl(m, net_shr(m, a, f.fraction_bits), 1),
                  append_bits(m, net_shr(m, b, f.fraction_bits), by_fraction, 1));
}

struct net *ieee_step_up(struct module *m, struct ieee_format f, struct net *magnitude, struct net *addend,
                         struct net *carry)
{
    int width = is_taken_by_field(f) ? f.fraction_bits : f.exponent_bits + f.fraction_bits;
    struct net *low = net_slice(m, magnitude, 0, width);
    low = carry ? net_shr(m, net_add(m, append_bits(m, low, carry, 1), append_bits(m, addend, carry, 1)), 1)
                : net_add(m, low, addend);
    if (!is_taken_by_field(f))
        return net_slice(m, low, 0, width);
    struct net *high = net_add(m, net_shr(m, magnitude, width), net_shr(m, low, width));
    return append_bits(m, net_slice(m, high, 0, f.exponent_bits), net_slice(m, low, 0, width), width);
}

/* ---- Rounding ---- */

static struct net *or_zero(struct module *m, struct net *a)
{
    return a ? a : net_const(m, 0);
}

/* Leaves a carry bit, the result's significand and a guard bit. A single shift to the right does two jobs: a shorter
 * one than the longest normalises the value, and a longer one makes it subnormal. */
static struct ieee_exact align(struct module *m, struct ieee_format f, struct ieee_exact x)
{
    int most = (int)net_range(x.zeros).hi;
    int up = most + f.fraction_bits + 2 - x.width;
    if (up < 0)
        x.sticky = net_or(m, x.sticky, is_nonzero(m, net_slice(m, x.significand, 0, -up)));
    struct net *word = up < 0 ? net_shr(m, x.significand, -up) : net_shl(m, x.significand, up);

    struct net *exponent = net_sub(m, x.exponent, x.zeros);
    struct net *is_subnormal = f.flushes ? net_const(m, 0) : is_below(m, exponent, 1);
    struct net *subnormal_count = known_at_least(m, net_sub(m, net_const(m, most + 1), x.exponent), 1);
    struct net *count = net_mux(m, is_subnormal, subnormal_count, net_sub(m, net_const(m, most), x.zeros));
    struct net *lost;
    x.width = f.fraction_bits + 2;
    x.significand = net_slice(m, shift_right(m, word, count, &lost), 0, x.width + 1);
    x.sticky = net_or(m, x.sticky, lost);
    x.exponent = f.flushes ? exponent : net_mux(m, is_subnormal, net_const(m, 1), known_at_least(m, exponent, 1));
    return x;
}

struct net *ieee_round(struct module *m, struct ieee_format f, struct ieee_exact x)
{
    x.zeros = or_zero(m, x.zeros);
    x.sticky = or_zero(m, x.sticky);
    x = align(m, f, x);
    struct net *carry = bit_at(m, x.significand, x.width);
    struct net *word = net_mux(m, carry, net_shr(m, x.significand, 1), net_slice(m, x.significand, 0, x.width));
    struct net *sticky = net_or(m, x.sticky, net_and(m, carry, bit_at(m, x.significand, 0)));
    struct net *rounds_up = net_and(m, bit_at(m, word, 0), net_or(m, sticky, bit_at(m, word, 1)));

    /* Rounding carries from the fraction into the exponent, and from there to infinity, by itself. */
    int top = ieee_top_exponent(f);
    struct net *is_tiny = net_not(m, bit_at(m, word, x.width - 1));
    struct net *exponent = f.flushes ? net_slice(m, x.exponent, 0, f.exponent_bits)
                                     : zero_if(m, is_tiny, known_within(m, x.exponent, 1, top));
    struct net *magnitude = append_bits(m, exponent, net_slice(m, word, 1, f.fraction_bits), f.fraction_bits);
    magnitude = ieee_step_up(m, f, magnitude, append_bits(m, carry, rounds_up, f.fraction_bits), NULL);
    if (f.flushes) {
        struct net *underflows = net_mux(m, carry, is_negative(m, x.exponent), is_below(m, x.exponent, 1));
        magnitude = zero_if(m, net_or(m, underflows, x.is_zero ? x.is_zero : is_tiny), magnitude);
    }

    struct net *overflows = net_mux(m, carry, is_at_least(m, x.exponent, top - 1), is_at_least(m, x.exponent, top));
    struct net *special = net_shl(m, append_bits(m, net_const(m, top), or_zero(m, x.is_nan), 1), f.fraction_bits - 1);
    magnitude = net_mux(m, net_or(m, overflows, or_zero(m, x.is_special)), special, magnitude);
    return ieee_pack(m, f, x.sign, magnitude);
}

/* ---- Conversions ---- */

struct net *ieee_convert(struct module *m, struct ieee_format to, struct ieee_format from, struct net *a)
{
    struct ieee_fields x = ieee_unpack(m, from, a);
    if (to.exponent_bits > from.exponent_bits && !from.flushes)
        x = ieee_normalize(m, from, x);
    struct ieee_exact result = {.sign = x.sign, .is_special = x.is_special, .is_nan = x.is_nan};
    result.significand = x.significand;
    result.width = from.fraction_bits + 1;
    result.exponent = add_const(m, x.scale, ieee_bias(to) - ieee_bias(from));
    return ieee_round(m, to, result);
}

struct net *ieee_from_integer(struct module *m, struct ieee_format f, struct net *a)
{
    struct net *magnitude = magnitude_of(m, a);
    struct ieee_exact result = {.sign = is_negative(m, a), .width = net_width(magnitude)};
    struct net *zeros = highest_one(m, magnitude, result.width);
    result.significand = shift_left(m, magnitude, zeros, result.width, false);
    result.exponent = net_sub(m, net_const(m, ieee_bias(f) + result.width - 1), zeros);
    return ieee_round(m, f, result);
}

struct net *ieee_to_integer(struct module *m, struct ieee_format f, struct net *a, struct range to)
{
    struct ieee_fields x = ieee_unpack(m, f, a);
    int bias = ieee_bias(f);
    int too_large = MIN(bias + bit_length(to.hi), ieee_top_exponent(f));
    int largest = (int)MIN(too_large - 1, net_range(x.exponent).hi);
    struct net *result = net_const(m, 0);
    if (largest >= bias) {
        /* The hidden bit is taken to be 1: where it is not, the shift moves it out. */
        int up = largest - bias - f.fraction_bits;
        result = append_bits(m, net_const(m, 1), x.fraction, f.fraction_bits);
        result = up < 0 ? net_shr(m, result, -up) : net_shl(m, result, up);
        result = shift_right(m, result, known_at_least(m, net_sub(m, net_const(m, largest), x.exponent), 0), NULL);
    }
    result = to.lo < 0 ? negate_if(m, x.sign, result) : zero_if(m, x.sign, result);
    struct net *limit = zero_if(m, x.is_nan, net_mux(m, x.sign, net_const(m, to.lo), net_const(m, to.hi)));
    return net_mux(m, is_at_least(m, x.exponent, too_large), limit, result);
}
