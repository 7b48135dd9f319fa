/* IEEE 754 addition, multiplication, division and square root. */
#include "hls/operators/arith.h"
#include "hls/operators/ieee.h"

/* The longest odd divisor for which a reciprocal is smaller than an array. */
enum { SHORT_DIVISOR_BITS = 8 };
/* The product of two longer significands does not fit a net. */
enum { LONGEST_FACTOR = 57 };

/* ---- Addition ---- */

/* Adding -0 changes nothing, and adding +0 only the sign of -0. */
static struct net *add_zero(struct module *m, struct ieee_format f, struct ieee_fields a, struct net *zero_sign)
{
    struct net *sign = net_and(m, a.sign, net_or(m, zero_sign, net_not(m, a.is_zero)));
    return ieee_pack(m, f, sign, a.magnitude);
}

/* The zeros above a sum of `width` bits, but no more than `scale`, where it turns subnormal. A one at that place,
 * which is ready long before the sum, stops the count. A format that flushes gives no scale. */
static struct net *zeros_to_remove(struct module *m, struct net *sum, int width, struct net *scale)
{
    struct net *stop = net_const(m, 0);
    for (int zeros = 1; scale && zeros < width; zeros++)
        stop = append_bits(m, stop, is_equal_to(m, scale, zeros), 1);
    return highest_one(m, net_or(m, sum, stop), width);
}

/* The significand of the smaller operand at the scale of the larger, above a guard, a round and a sticky bit.
 * Both differences of the scales are taken while the operands are being compared. */
static struct net *align_smaller(struct module *m, struct ieee_fields a, struct ieee_fields b, struct net *is_b_larger)
{
    struct net *distance = net_mux(m, is_b_larger, known_at_least(m, net_sub(m, b.scale, a.scale), 0),
                                   known_at_least(m, net_sub(m, a.scale, b.scale), 0));
    struct net *smaller = net_mux(m, is_b_larger, a.significand, b.significand);
    struct net *lost;
    struct net *aligned = shift_right(m, net_shl(m, smaller, 2), distance, &lost);
    return append_bits(m, aligned, lost, 1);
}

struct net *ieee_add(struct module *m, struct ieee_format f, struct net *first, struct net *second)
{
    struct ieee_fields a = ieee_unpack(m, f, first);
    struct ieee_fields b = ieee_unpack(m, f, second);
    if (net_range(a.magnitude).hi == 0)
        return add_zero(m, f, b, a.sign);
    if (net_range(b.magnitude).hi == 0)
        return add_zero(m, f, a, b.sign);

    /* Of equal magnitudes the positive one counts as larger, so that x - x is +0. */
    struct net *is_b_larger = ieee_is_smaller(m, f, a.magnitude, b.sign, b.magnitude, a.sign);
    struct net *subtracts = net_xor(m, a.sign, b.sign);
    struct net *scale = net_mux(m, is_b_larger, b.scale, a.scale);
    struct net *larger = net_mux(m, is_b_larger, b.significand, a.significand);

    /* The carry of a subtraction enters through a fourth bit below the larger operand. */
    struct ieee_exact result = {.sign = net_mux(m, is_b_larger, b.sign, a.sign), .width = f.fraction_bits + 5};
    struct net *smaller = invert_if(m, subtracts, net_shl(m, align_smaller(m, a, b, is_b_larger), 1));
    struct net *sum = net_slice(m, net_add(m, append_bits(m, larger, subtracts, 4), smaller), 1, result.width);

    bool can_cancel = net_range(subtracts).hi > 0;
    struct net *zeros = zeros_to_remove(m, can_cancel ? sum : net_shr(m, sum, result.width - 2),
                                        can_cancel ? result.width : 2, f.flushes ? NULL : scale);
    result.significand = shift_left(m, sum, zeros, result.width, false);
    result.exponent = net_sub(m, add_const(m, scale, 1), zeros);
    result.exponent = f.flushes ? result.exponent : known_at_least(m, result.exponent, 1);
    result.is_special = net_or(m, a.is_special, b.is_special);
    struct net *is_undefined = net_and(m, subtracts, net_and(m, a.is_special, b.is_special));
    result.is_nan = net_or(m, is_undefined, net_or(m, a.is_nan, b.is_nan));
    return ieee_round(m, f, result);
}

/* ---- Multiplication ---- */

/* Whether `a` is a constant 2^power or its negative, and normal. */
static bool is_power_of_two(struct ieee_format f, struct ieee_fields a, int *power)
{
    wide exponent;
    if (!net_is_const(a.exponent, &exponent) || net_range(a.fraction).hi != 0)
        return false;
    *power = (int)exponent - ieee_bias(f);
    return exponent > 0 && exponent < ieee_top_exponent(f);
}

/* Only subnormals, going in or coming out, move their bits, and by no more than the power. */
static struct net *scale_by(struct module *m, struct ieee_format f, struct ieee_fields a, int power, struct net *sign)
{
    if (power == 0)
        return ieee_pack(m, f, sign, a.magnitude);
    struct ieee_exact result = {.sign = sign, .is_special = a.is_special, .is_nan = a.is_nan};
    result.width = f.fraction_bits + 1;
    int most = f.flushes ? 0 : MIN(MAX(power, 0), f.fraction_bits);
    struct net *zeros = highest_one(m, net_shr(m, a.significand, f.fraction_bits - most), most + 1);
    result.significand = shift_left(m, a.significand, zeros, result.width, false);
    result.exponent = net_sub(m, add_const(m, a.scale, power), zeros);
    return ieee_round(m, f, result);
}

/* The product of two normalised significands, from their halves. Only its top bits are kept. */
static void multiply_by_halves(struct module *m, struct net *a, struct net *b, struct ieee_exact *result)
{
    enum { SPARE_BITS = 3 };
    int half = (result->width + 1) / 4;
    struct net *a_low = net_slice(m, a, 0, half), *a_high = net_shr(m, a, half);
    struct net *b_low = net_slice(m, b, 0, half), *b_high = net_shr(m, b, half);
    struct net *low = net_mul(m, a_low, b_low);
    struct net *middle =
        net_add(m, net_add(m, net_mul(m, a_high, b_low), net_mul(m, a_low, b_high)), net_shr(m, low, half));
    struct net *high = net_add(m, net_mul(m, a_high, b_high), net_shr(m, middle, half));
    result->width -= 2 * half - SPARE_BITS;
    result->significand =
        known_within(m, append_bits(m, high, net_slice(m, middle, half - SPARE_BITS, SPARE_BITS), SPARE_BITS), 0,
                     power_of_two(result->width + 1) - 1);
    result->sticky =
        net_or(m, is_nonzero(m, net_slice(m, middle, 0, half - SPARE_BITS)), is_nonzero(m, net_slice(m, low, 0, half)));
}

static struct net *round_product(struct module *m, struct ieee_format f, struct ieee_fields a, struct ieee_fields b,
                                 struct net *zeros)
{
    struct ieee_exact result = {.sign = net_xor(m, a.sign, b.sign), .width = 2 * f.fraction_bits + 1, .zeros = zeros};
    if (f.fraction_bits < LONGEST_FACTOR)
        result.significand = multiply(m, a.significand, b.significand, result.width + 1);
    else
        multiply_by_halves(m, a.significand, b.significand, &result);
    result.is_zero = net_or(m, a.is_zero, b.is_zero);
    result.exponent = add_const(m, net_add(m, a.scale, b.scale), -ieee_bias(f));
    result.is_special = net_or(m, a.is_special, b.is_special);
    struct net *is_undefined = net_and(m, result.is_special, result.is_zero);
    result.is_nan = net_or(m, is_undefined, net_or(m, a.is_nan, b.is_nan));
    return ieee_round(m, f, result);
}

/* The operands are multiplied as they come, while the zeros above a subnormal one are counted. */
struct net *ieee_multiply(struct module *m, struct ieee_format f, struct net *first, struct net *second)
{
    bool is_swapped = net_is_const(first, NULL);
    struct ieee_fields a = ieee_unpack(m, f, is_swapped ? second : first);
    struct ieee_fields b = ieee_unpack(m, f, is_swapped ? first : second);
    int power;
    if (is_power_of_two(f, b, &power))
        return scale_by(m, f, a, power, net_xor(m, a.sign, b.sign));
    if (f.flushes || f.fraction_bits >= LONGEST_FACTOR)
        return round_product(m, f, ieee_normalize(m, f, a), ieee_normalize(m, f, b), NULL);
    return round_product(m, f, a, b,
                         highest_one(m, net_mux(m, b.is_tiny, b.significand, a.significand), f.fraction_bits + 1));
}

struct net *ieee_multiply_shared(struct module *m, struct ieee_format f, struct net *first, struct net *second)
{
    struct ieee_fields a = ieee_normalize(m, f, ieee_unpack(m, f, first));
    return round_product(m, f, a, ieee_normalize(m, f, ieee_unpack(m, f, second)), NULL);
}

/* ---- Division and square root ----
 * Both are non-restoring: a step that went below zero is made good by adding in the next, so each is one adder.
 * `rest` is the remainder with its bits inverted. That makes each step a subtraction, whose operands synthesis cannot
 * swap: only in this order does choosing the sign fit the carry chain's own LUTs. */

/* a * 2^(precision + 1) / b for normalised significands. The remainder is 0 only where the quotient is exact. */
static struct division divide_significands(struct module *m, struct net *a, struct net *b, int precision,
                                           struct repeater *repeater)
{
    wide divisor;
    if (net_is_const(b, &divisor) && divisor && precision <= LONGEST_FACTOR - 4 &&
        precision - trailing_zeros(divisor) <= SHORT_DIVISOR_BITS) {
        int zeros = trailing_zeros(divisor);
        return divide(m, net_shl(m, a, precision + 1 - zeros), net_const(m, divisor >> zeros), NULL);
    }
    if (repeater)
        return iterated_division(m, net_shl(m, a, precision + 1), b, precision + 2, repeater);
    struct net *rest = net_shr(m, net_sub(m, net_shl(m, b, 1), append_bits(m, a, net_const(m, 1), 1)), 1);
    struct net *quotient = is_negative(m, rest);
    for (int i = 0; i <= precision; i++) {
        struct net *fits = is_negative(m, rest);
        rest = net_sub(m, append_bits(m, rest, net_not(m, fits), 1), invert_if(m, fits, b));
        rest = net_wrap(m, rest, precision + 1, true);
        quotient = append_bits(m, quotient, is_negative(m, rest), 1);
    }
    /* An exact quotient has no more bits than its dividend, so its last step went below zero, by all of b. */
    return (struct division){quotient,
                             net_not(m, is_equal_to(m, net_slice(m, net_sub(m, b, rest), 0, precision + 1), 1))};
}

struct net *ieee_divide(struct module *m, struct ieee_format f, struct net *first, struct net *second,
                        struct repeater *repeater)
{
    struct ieee_fields a = ieee_unpack(m, f, first);
    struct ieee_fields b = ieee_unpack(m, f, second);
    struct ieee_exact result = {.sign = net_xor(m, a.sign, b.sign), .width = f.fraction_bits + 2};
    int power;
    if (is_power_of_two(f, b, &power))
        return scale_by(m, f, a, -power, result.sign);

    a = ieee_normalize(m, f, a);
    b = ieee_normalize(m, f, b);
    struct division d = divide_significands(m, a.significand, b.significand, f.fraction_bits + 1, repeater);
    result.significand = known_within(m, d.quotient, 0, power_of_two(result.width + 1) - 1);
    result.sticky = is_nonzero(m, d.remainder);
    result.is_zero = a.is_zero;
    /* Dividing by infinity underflows all the way. */
    result.exponent = net_mux(m, b.is_special, net_const(m, -result.width),
                              add_const(m, net_sub(m, a.scale, b.scale), ieee_bias(f) - 1));
    struct net *is_undefined = net_or(m, net_and(m, a.is_zero, b.is_zero), net_and(m, a.is_special, b.is_special));
    result.is_nan = net_or(m, is_undefined, net_or(m, a.is_nan, b.is_nan));
    result.is_special = net_or(m, b.is_nan, net_or(m, a.is_special, b.is_zero));
    return ieee_round(m, f, result);
}

/* The square root, rounded down, of a number of 2 * width bits. */
static struct net *integer_root(struct module *m, struct net *a, int width)
{
    struct net *root = net_const(m, 0);
    struct net *rest = net_const(m, -1);
    struct net *fits = net_const(m, 1);
    for (int i = 1; i <= width; i++) {
        struct net *step = append_bits(m, invert_if(m, fits, root), net_const(m, 3), 2);
        struct net *digit = net_xor(m, net_slice(m, a, 2 * (width - i), 2), net_const(m, 3));
        rest = net_wrap(m, net_sub(m, append_bits(m, rest, digit, 2), step), i + 2, true);
        fits = is_negative(m, rest);
        root = append_bits(m, root, fits, 1);
    }
    return root;
}

struct net *ieee_sqrt(struct module *m, struct ieee_format f, struct net *operand, struct repeater *repeater)
{
    struct ieee_fields a = ieee_normalize(m, f, ieee_unpack(m, f, operand));
    struct ieee_exact result = {.sign = a.sign, .width = f.fraction_bits + 2, .is_zero = a.is_zero};
    struct net *twice_exponent = add_const(m, a.scale, ieee_bias(f));
    struct net *is_odd = bit_at(m, twice_exponent, 0);
    struct net *radicand = net_mux(m, is_odd, net_shl(m, a.significand, 1), a.significand);
    result.significand = repeater ? iterated_root(m, radicand, result.width, repeater)
                                  : integer_root(m, net_shl(m, radicand, result.width), result.width);
    result.exponent = net_shr(m, twice_exponent, 1);
    result.sticky = net_const(m, 1); /* a root is never halfway between two floats, so the guard bit decides */
    result.is_nan = net_or(m, a.is_nan, net_and(m, a.sign, net_not(m, a.is_zero)));
    result.is_special = net_or(m, a.is_special, result.is_nan);
    return ieee_round(m, f, result);
}
