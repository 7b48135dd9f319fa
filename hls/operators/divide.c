/* Integer division: by a constant through its reciprocal, otherwise by an array of subtractors. */
#include "hls/operators/arith.h"

/* The widest dividend whose product with a reciprocal fits `wide`, and how many longer reciprocals are weighed
 * against the shortest exact one. */
enum { WIDEST_DIVIDEND = 58, SPARE_SHIFTS = 4 };

static wide quotient_of(wide a, wide divisor)
{
    return a / divisor - (a % divisor < 0);
}

/* ---- Subtractor arrays ---- */

/* Restoring division. A step is only as wide as the remainder can have grown. */
static struct division restoring_array(struct module *m, struct net *a, struct net *b, int steps)
{
    struct net *quotient = net_const(m, 0);
    struct net *remainder = net_shr(m, a, steps);
    for (int i = steps - 1; i >= 0; i--) {
        remainder = known_within(m, remainder, 0, MIN(net_range(b).hi - 1, net_range(a).hi >> (i + 1)));
        remainder = append_bits(m, remainder, bit_at(m, a, i), 1);
        int width = net_width(remainder);
        struct net *difference = net_sub(m, remainder, net_slice(m, b, 0, width));
        struct net *fits = net_and(m, is_below(m, b, power_of_two(width)), is_at_least(m, difference, 0));
        remainder = net_mux(m, fits, known_at_least(m, difference, 0), remainder);
        quotient = append_bits(m, quotient, fits, 1);
    }
    return (struct division){quotient, remainder};
}

/* For numbers that are not negative. The results for a divisor of 0 are unspecified. */
static struct division long_division(struct module *m, struct net *a, struct net *b, struct repeater *repeater)
{
    enum { FEWEST_ITERATED_STEPS = 4 };
    struct range divisors = {MAX(net_range(b).lo, 1), net_range(b).hi};
    int steps = bit_length(net_range(a).hi / divisors.lo);
    struct division d = repeater && steps >= FEWEST_ITERATED_STEPS ? iterated_division(m, a, b, steps, repeater)
                                                                   : restoring_array(m, a, b, steps);
    return (struct division){known_within(m, d.quotient, net_range(a).lo / divisors.hi, net_range(a).hi / divisors.lo),
                             known_within(m, d.remainder, 0, MIN(divisors.hi - 1, net_range(a).hi))};
}

/* Rounds down, for a positive divisor. A negative dividend is inverted: a / b is ~(~a / b). */
static struct division floor_division(struct module *m, struct net *a, struct net *b, struct repeater *repeater)
{
    struct net *sign = is_negative(m, a);
    bool was_rigid = graph_rigid(m, true);
    struct division d = long_division(m, known_at_least(m, invert_if(m, sign, a), 0), b, repeater);
    graph_rigid(m, was_rigid);
    struct net *remainder = net_add(m, invert_if(m, sign, d.remainder), zero_if(m, net_not(m, sign), b));
    return (struct division){invert_if(m, sign, d.quotient), known_within(m, remainder, 0, net_range(b).hi - 1)};
}

/* ---- Reciprocals ---- */

/* a / divisor is (a * factor + offset) >> shift. */
struct reciprocal {
    wide factor, offset;
    int shift;
};

/* The adders that multiply by `factor` in signed digits. */
static int digit_adders(wide factor)
{
    int digits = 0;
    for (wide rest = (3 * factor ^ factor) >> 1; rest; rest &= rest - 1)
        digits++;
    return MAX(digits - 1, 0);
}

/* Reciprocals repeat, so they often have divisors of the form 2^k +- 1, which cost one adder each. Returns the one
 * that saves most adders, or 1. */
static wide cheap_divisor(wide factor)
{
    wide best = 1;
    int least = digit_adders(factor);
    for (int k = bit_length(factor) - 1; k >= 2; k--)
        for (wide divisor = power_of_two(k) - 1; divisor <= power_of_two(k) + 1; divisor += 2)
            if (factor % divisor == 0 && 1 + digit_adders(factor / divisor) < least) {
                best = divisor;
                least = 1 + digit_adders(factor / divisor);
            }
    return best;
}

static int factored_adders(wide factor)
{
    wide divisor = cheap_divisor(factor);
    return divisor == 1 ? digit_adders(factor) : 1 + factored_adders(factor / divisor);
}

static struct net *factored_product(struct module *m, struct net *a, wide factor)
{
    wide divisor = cheap_divisor(factor);
    if (divisor == 1)
        return net_mul(m, a, net_const(m, factor));
    return net_mul(m, factored_product(m, a, factor / divisor), net_const(m, divisor));
}

/* Finds the roundest offset that makes the reciprocal exact over `range`, which holds more than one quotient.
 * The error is linear within a run of equal quotients and from run to run, so six points bound it. */
static bool find_offset(struct reciprocal *r, struct range range, wide divisor)
{
    wide second_run = (quotient_of(range.lo, divisor) + 1) * divisor;
    wide last_run = quotient_of(range.hi, divisor) * divisor;
    const wide points[] = {range.lo, second_run - 1, second_run, last_run - 1, last_run, range.hi};
    wide unit = power_of_two(r->shift);
    struct range offsets = {0};
    for (int i = 0; i < COUNT_OF(points); i++) {
        wide least = quotient_of(points[i], divisor) * unit - points[i] * r->factor;
        offsets.lo = i ? MAX(offsets.lo, least) : least;
        offsets.hi = i ? MIN(offsets.hi, least + unit - 1) : least + unit - 1;
    }
    for (wide step = unit; step; step /= 2) {
        r->offset = quotient_of(offsets.hi, step) * step;
        if (r->offset >= offsets.lo)
            return true;
    }
    return false;
}

static struct reciprocal cheapest_reciprocal(struct range range, wide divisor)
{
    struct reciprocal best = {0};
    int least = 0;
    for (int shift = bit_length(divisor) - 1, spare = SPARE_SHIFTS; spare >= 0; shift++, spare -= best.factor != 0)
        for (int up = 0; up < 2; up++) {
            struct reciprocal r = {power_of_two(shift) / divisor + up, 0, shift};
            if (!r.factor || !find_offset(&r, range, divisor))
                continue;
            int cost = (2 * factored_adders(r.factor) + (r.offset != 0)) * (range_bits(range) + shift / 2);
            if (!best.factor || cost < least) {
                best = r;
                least = cost;
            }
        }
    return best;
}

/* A dividend too wide for one reciprocal is divided in two digits, as on paper. */
static struct net *wide_quotient(struct module *m, struct net *a, wide divisor)
{
    int digit = MIN(net_width(a) / 2, WIDEST_DIVIDEND - bit_length(divisor));
    if (digit < net_width(a) / 4)
        return floor_division(m, a, net_const(m, divisor), NULL).quotient;
    struct net *high = net_shr(m, a, digit);
    struct net *rest = append_bits(m, net_mod_const(m, high, divisor), net_slice(m, a, 0, digit), digit);
    return append_bits(m, net_div_const(m, high, divisor), net_div_const(m, rest, divisor), digit);
}

struct net *net_div_const(struct module *m, struct net *a, wide divisor)
{
    int zeros = trailing_zeros(divisor);
    a = net_shr(m, a, zeros);
    divisor >>= zeros;
    if (divisor == 1)
        return a;
    struct range range = net_range(a);
    wide lo = quotient_of(range.lo, divisor);
    wide hi = quotient_of(range.hi, divisor);
    if (hi - lo <= 1)
        return net_mux(m, is_below(m, a, hi * divisor), net_const(m, lo), net_const(m, hi));
    if (net_width(a) > WIDEST_DIVIDEND)
        return known_within(m, wide_quotient(m, a, divisor), lo, hi);
    struct reciprocal r = cheapest_reciprocal(range, divisor);
    return known_within(m, net_shr(m, add_const(m, factored_product(m, a, r.factor), r.offset), r.shift), lo, hi);
}

struct net *net_mod_const(struct module *m, struct net *a, wide divisor)
{
    struct net *quotient = net_div_const(m, a, divisor);
    wide known;
    if (net_is_const(quotient, &known))
        return add_const(m, a, -known * divisor);
    /* Only the bits that a remainder can have are computed. */
    int width = bit_length(divisor - 1);
    if (width == 0)
        return net_const(m, 0);
    struct net *whole = multiply(m, quotient, net_const(m, divisor), width);
    struct net *remainder = net_slice(m, net_sub(m, net_slice(m, a, 0, width), whole), 0, width);
    return known_within(m, remainder, 0, divisor - 1);
}

struct division divide(struct module *m, struct net *a, struct net *b, struct repeater *repeater)
{
    struct net *size = magnitude_of(m, b);
    struct division d = {size, size};
    wide divisor;
    if (!net_is_const(size, &divisor))
        d = floor_division(m, a, size, repeater);
    else if (divisor)
        d = (struct division){net_div_const(m, a, divisor), net_mod_const(m, a, divisor)};
    struct net *is_zero = net_not(m, b);
    return (struct division){zero_if(m, is_zero, negate_if(m, is_negative(m, b), d.quotient)),
                             zero_if(m, is_zero, d.remainder)};
}
