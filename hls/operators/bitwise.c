/* Bit fields, comparisons with constants, barrel shifters and bit counters. */
#include "hls/operators/arith.h"

wide power_of_two(int exponent)
{
    return (wide)1 << exponent;
}

int bit_length(wide value)
{
    return value ? range_bits((struct range){0, value}) : 0;
}

int trailing_zeros(wide value)
{
    int zeros = 0;
    while (!(value >> zeros & 1))
        zeros++;
    return zeros;
}

struct net *bit_at(struct module *m, struct net *a, int index)
{
    return net_slice(m, a, index, 1);
}

struct net *is_nonzero(struct module *m, struct net *a)
{
    return net_not(m, net_not(m, a));
}

struct net *is_negative(struct module *m, struct net *a)
{
    return net_range(a).lo < 0 ? bit_at(m, a, net_width(a) - 1) : net_const(m, 0);
}

struct net *is_equal_to(struct module *m, struct net *a, wide value)
{
    return net_eq(m, a, net_const(m, value));
}

/* Whether a signed number is below 2^k or -2^k shows in its top bits, without a carry chain. */
struct net *is_below(struct module *m, struct net *a, wide bound)
{
    struct net *is_less = net_lt(m, a, net_const(m, bound));
    if (net_is_const(is_less, NULL) || net_range(a).lo >= 0 || bound == 0)
        return is_less;
    int zeros = trailing_zeros(bound);
    struct net *top = net_shr(m, a, zeros);
    if (bound >> zeros == 1)
        return net_or(m, is_negative(m, a), net_not(m, top));
    if (bound >> zeros == -1)
        return net_and(m, is_negative(m, a), net_not(m, is_equal_to(m, top, -1)));
    return is_less;
}

struct net *is_at_least(struct module *m, struct net *a, wide bound)
{
    return net_not(m, is_below(m, a, bound));
}

struct net *add_const(struct module *m, struct net *a, wide value)
{
    return net_add(m, a, net_const(m, value));
}

struct net *zero_if(struct module *m, struct net *condition, struct net *a)
{
    return net_mux(m, condition, net_const(m, 0), a);
}

struct net *invert_if(struct module *m, struct net *condition, struct net *a)
{
    struct range range = net_range(a);
    struct net *result = net_xor(m, a, net_wrap(m, condition, 1, true));
    return known_within(m, result, MIN(range.lo, ~range.hi), MAX(range.hi, ~range.lo));
}

struct net *negate_if(struct module *m, struct net *condition, struct net *a)
{
    struct range range = net_range(a);
    struct net *result = net_add(m, invert_if(m, condition, a), condition);
    return known_within(m, result, MIN(range.lo, -range.hi), MAX(range.hi, -range.lo));
}

struct net *magnitude_of(struct module *m, struct net *a)
{
    if (net_range(a).hi <= 0)
        return net_sub(m, net_const(m, 0), a);
    return known_at_least(m, negate_if(m, is_negative(m, a), a), 0);
}

struct net *known_within(struct module *m, struct net *a, wide lo, wide hi)
{
    struct range range = net_range(a);
    struct range both = {MAX(range.lo, lo), MIN(range.hi, hi)};
    if (both.lo >= both.hi)
        return net_const(m, MIN(both.lo, hi));
    return both.lo == range.lo && both.hi == range.hi ? a : net_assume(m, a, both);
}

struct net *known_at_least(struct module *m, struct net *a, wide lo)
{
    return known_within(m, a, lo, MAX(net_range(a).hi, lo));
}

struct net *append_bits(struct module *m, struct net *high, struct net *low, int width)
{
    if (width == 0)
        return high;
    struct range top = net_range(high);
    struct net *both = net_concat(m, (struct net *[]){low, high}, (int[]){width, net_width(high)}, 2);
    if (top.lo < 0)
        both = net_wrap(m, both, width + net_width(high), true);
    wide unit = power_of_two(width);
    return known_within(m, both, top.lo * unit + net_range(low).lo, top.hi * unit + net_range(low).hi);
}

/* ---- Shifters ---- */

enum { MAX_STAGES = 8 };

/* The selects of the layers that shift by 1, 2, 4, ..., where all counts from `limit` on give the same result.
 * Returns how many there are. */
static int layer_selects(struct module *m, struct net *count, int limit, struct net **selects)
{
    int layers = bit_length(MIN(net_range(count).hi, limit));
    struct net *is_far = is_at_least(m, count, power_of_two(layers));
    for (int k = layers - 1; k >= 0; k--) {
        selects[k] = limit > 0 ? net_or(m, bit_at(m, count, k), is_far) : bit_at(m, count, k);
        limit -= 1 << k;
    }
    return layers;
}

struct net *shift_left(struct module *m, struct net *a, struct net *count, int width, bool is_signed)
{
    struct net *selects[MAX_STAGES];
    int layers = layer_selects(m, count, width, selects);
    /* A word that has room to grow stays narrow longest if the short shifts come first. One that has none is being
     * normalised, and the top bits of its count are ready first. */
    bool is_growing = net_width(a) < width;
    for (int i = 0; i < layers; i++) {
        int k = is_growing ? i : layers - 1 - i;
        int kept = width - (1 << k);
        struct net *moved = kept > 0 ? net_shl(m, net_wrap(m, a, kept, is_signed), 1 << k) : net_const(m, 0);
        a = net_mux(m, selects[k], moved, a);
    }
    return a;
}

struct net *shift_right(struct module *m, struct net *a, struct net *count, struct net **lost)
{
    struct range range = net_range(a);
    int least = (int)MIN(net_range(count).lo, 126);
    int most = (int)MIN(net_range(count).hi, 126);
    struct net *selects[MAX_STAGES];
    struct net *sticky = net_const(m, 0);
    for (int k = layer_selects(m, count, net_width(a) - (range.lo < 0), selects) - 1; k >= 0; k--) {
        if (lost)
            sticky = net_or(m, sticky, net_and(m, selects[k], is_nonzero(m, net_slice(m, a, 0, 1 << k))));
        a = net_mux(m, selects[k], net_shr(m, a, 1 << k), a);
    }
    if (lost)
        *lost = sticky;
    return known_within(m, a, MIN(range.lo >> least, range.lo >> most), MAX(range.hi >> least, range.hi >> most));
}

/* ---- Counters ---- */

struct net *highest_one(struct module *m, struct net *a, int width)
{
    if (width == 1)
        return net_const(m, 0);
    int bits = ceil_log2(width) - 1;
    int rest = width - (1 << bits);
    struct net *top = net_slice(m, a, rest, 1 << bits);
    struct net *is_lower = net_not(m, top);
    struct net *inner = net_mux(m, is_lower, highest_one(m, a, rest), highest_one(m, top, 1 << bits));
    return known_within(m, append_bits(m, is_lower, inner, bits), 0, width - 1);
}

struct net *leading_zeros(struct module *m, struct net *a, int width)
{
    struct net *word = net_slice(m, a, 0, width);
    int used = net_width(word);
    struct net *zeros = highest_one(m, append_bits(m, word, net_const(m, 1), 1), used + 1);
    return known_within(m, add_const(m, zeros, width - used), width - bit_length(net_range(word).hi),
                        width - bit_length(net_range(word).lo));
}

/* Three bits are counted without a carry chain. */
struct net *count_ones(struct module *m, struct net *a, int width)
{
    a = net_slice(m, a, 0, width);
    width = net_width(a);
    if (width > 3) {
        int half = 3 * ((width + 2) / 3 / 2);
        return net_add(m, count_ones(m, a, half), count_ones(m, net_shr(m, a, half), width - half));
    }
    struct net *differ = net_xor(m, bit_at(m, a, 0), bit_at(m, a, 1));
    struct net *carry = net_mux(m, differ, bit_at(m, a, 2), bit_at(m, a, 0));
    return known_within(m, append_bits(m, carry, net_xor(m, differ, bit_at(m, a, 2)), 1), 0, width);
}
