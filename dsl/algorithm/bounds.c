/* Interval arithmetic. A float that can only be a NaN has low > high. */
#include "dsl/algorithm/algorithm.h"

#include <math.h>

/* Stands for a result too large to follow: an interval that reaches it covers every type. */
#define VAST ((wide)1 << 100)

struct bounds bounds_of_range(struct range range)
{
    return (struct bounds){range, (double)range.lo, (double)range.hi, false, 1, 1};
}

static struct bounds bounds_of_reals(sl_type type, double low, double high, bool maybe_nan)
{
    return (struct bounds){type_range(type), low, high, maybe_nan, 0, 0};
}

struct bounds bounds_of_type(sl_type type)
{
    return type.kind == SL_FLOAT ? bounds_of_reals(type, -INFINITY, INFINITY, true) : bounds_of_range(type_range(type));
}

/* The power of two of a double's lowest one. */
static double grain_of(double real)
{
    int exponent;
    uint64_t significand = (uint64_t)ldexp(frexp(fabs(real), &exponent), 53);
    return ldexp((double)(significand & -significand), exponent - 53);
}

struct bounds bounds_of_value(sl_type type, datum value)
{
    struct range range = {value_number(type, value), value_number(type, value)};
    if (type.kind != SL_FLOAT)
        return bounds_of_range(range);
    double real = value_real(type, value);
    if (isnan(real))
        return (struct bounds){range, INFINITY, -INFINITY, true, INFINITY, INFINITY};
    if (!type_covers(SL_F(64), type) && (quad)real != value_quad(type, value))
        return (struct bounds){range, nextafter(real, -INFINITY), nextafter(real, INFINITY), false, 0, 0};
    bool has_size = real != 0 && isfinite(real);
    return (struct bounds){
        range, real, real, false, has_size ? fabs(real) : INFINITY, has_size ? grain_of(real) : INFINITY};
}

struct bounds bounds_union(struct bounds a, struct bounds b)
{
    return (struct bounds){range_union(a.range, b.range), MIN(a.low, b.low),     MAX(a.high, b.high),
                           a.maybe_nan || b.maybe_nan,    MIN(a.least, b.least), MIN(a.grain, b.grain)};
}

/* ---- Integers ---- */

static struct range wrapped(sl_type type, struct range exact)
{
    struct range ends = {value_number(type, value_wrap(type, exact.lo)),
                         value_number(type, value_wrap(type, exact.hi))};
    bool is_followed = exact.lo > -VAST && exact.hi < VAST;
    return is_followed && ends.hi - ends.lo == exact.hi - exact.lo ? ends : type_range(type);
}

static wide product(wide a, wide b)
{
    wide result = 0;
    if (__builtin_mul_overflow(a, b, &result))
        return (a < 0) == (b < 0) ? VAST : -VAST;
    return MAX(MIN(result, VAST), -VAST);
}

static wide exact_result(enum op op, wide a, wide b)
{
    if (op == OP_MUL)
        return product(a, b);
    if (op == OP_DIV)
        return wide_div(a, b);
    wide right = op == OP_SHL ? -b : b;
    return right >= 0 ? wide_shift_right(a, right, op == OP_ROUNDING_SHR) : product(a, (wide)1 << MIN(-right, 100));
}

/* For an operator that is monotonic in each operand. */
static struct range corners(enum op op, struct range a, struct range b)
{
    struct range result = {VAST, -VAST};
    for (int i = 0; i < 4; i++) {
        wide corner = exact_result(op, i & 1 ? a.hi : a.lo, i & 2 ? b.hi : b.lo);
        result = range_union(result, (struct range){corner, corner});
    }
    return result;
}

static struct range magnitudes(struct range a)
{
    return (struct range){MAX(MAX(a.lo, -a.hi), 0), MAX(a.hi, -a.lo)};
}

static struct range quotients(struct range a, struct range b)
{
    struct range result = range_holds(b, 0) ? (struct range){0, 0} : (struct range){VAST, -VAST};
    if (b.hi > 0)
        result = range_union(result, corners(OP_DIV, a, (struct range){MAX(b.lo, 1), b.hi}));
    if (b.lo < 0)
        result = range_union(result, corners(OP_DIV, a, (struct range){b.lo, MIN(b.hi, -1)}));
    return result;
}

static struct range remainders(struct range a, struct range b)
{
    struct range size = magnitudes(b);
    if (size.lo == size.hi && wide_div(a.lo, size.lo) == wide_div(a.hi, size.lo))
        return (struct range){wide_mod(a.lo, size.lo), wide_mod(a.hi, size.lo)};
    if (a.lo >= 0 && a.hi < size.lo)
        return a;
    return (struct range){0, a.lo >= 0 ? MIN(a.hi, size.hi - 1) : size.hi - 1};
}

/* Every integer that takes no more bits than those of `a`. */
static struct range same_width(struct range a)
{
    return type_range(type_of_kind(a.lo < 0 ? SL_INT : SL_UINT, range_bits(a)));
}

static struct range inverted(struct range a)
{
    return (struct range){~a.hi, ~a.lo};
}

static struct range conjunctions(struct range a, struct range b)
{
    if (a.lo >= 0 || b.lo >= 0)
        return (struct range){0, MIN(a.lo >= 0 ? a.hi : VAST, b.lo >= 0 ? b.hi : VAST)};
    wide low = same_width((struct range){MIN(a.lo, b.lo), 0}).lo;
    if (a.hi < 0 && b.hi < 0)
        return (struct range){MAX(low, a.lo + b.lo + 1), MIN(a.hi, b.hi)};
    return (struct range){low, MAX(a.hi, b.hi)};
}

static struct range differences_in_bits(struct range a, struct range b)
{
    struct range result = same_width(range_union(a, b));
    return result.lo < 0 ? result : (struct range){0, MIN(result.hi, a.hi + b.hi)};
}

static struct range bit_counts(enum op op, int bits, struct range a)
{
    if (a.lo < 0)
        return (struct range){0, bits};
    int most = a.hi ? range_bits(a) : 0;
    int least = a.lo ? range_bits((struct range){a.lo, a.lo}) : 0;
    return op == OP_CLZ ? (struct range){bits - most, bits - least} : (struct range){a.lo > 0, most};
}

static struct range truth(bool always, bool never)
{
    return (struct range){always, !never};
}

static struct range exact_range(enum op op, int bits, struct range a, struct range b)
{
    switch (op) {
    case OP_NEG:
        return (struct range){-a.hi, -a.lo};
    case OP_NOT:
        return inverted(a);
    case OP_ABS:
        return magnitudes(a);
    case OP_POPCOUNT:
    case OP_CLZ:
        return bit_counts(op, bits, a);
    case OP_ADD:
        return (struct range){a.lo + b.lo, a.hi + b.hi};
    case OP_SUB:
        return (struct range){a.lo - b.hi, a.hi - b.lo};
    case OP_MUL:
    case OP_SHL:
    case OP_SHR:
    case OP_ROUNDING_SHR:
        return corners(op, a, b);
    case OP_DIV:
        return quotients(a, b);
    case OP_MOD:
        return remainders(a, b);
    case OP_MIN:
        return (struct range){MIN(a.lo, b.lo), MIN(a.hi, b.hi)};
    case OP_MAX:
        return (struct range){MAX(a.lo, b.lo), MAX(a.hi, b.hi)};
    case OP_ABSD:
        return magnitudes((struct range){a.lo - b.hi, a.hi - b.lo});
    case OP_AND:
        return conjunctions(a, b);
    case OP_OR:
        return inverted(conjunctions(inverted(a), inverted(b)));
    case OP_XOR:
        return differences_in_bits(a, b);
    case OP_EQ:
        return truth(false, a.hi < b.lo || b.hi < a.lo);
    case OP_NE:
        return truth(a.hi < b.lo || b.hi < a.lo, false);
    case OP_LT:
        return truth(a.hi < b.lo, a.lo >= b.hi);
    case OP_LE:
        return truth(a.hi <= b.lo, a.lo > b.hi);
    default:
        return a;
    }
}

/* ---- Floats. Rounding is monotonic, so an operator's results at the ends bound the rest. ---- */

static struct bounds real_result(enum op op, sl_type type, double a, double b)
{
    const sl_type types[] = {type, type};
    const datum args[] = {value_of_real(type, a), value_of_real(type, b)};
    return bounds_of_value(type, op_evaluate(op, type, types, args));
}

static bool holds_zero(struct bounds a)
{
    return a.low <= 0 && a.high >= 0;
}

static bool holds_infinity(struct bounds a)
{
    return isinf(a.low) || isinf(a.high);
}

static struct bounds real_corners(enum op op, sl_type type, struct bounds a, struct bounds b)
{
    struct bounds result = bounds_of_reals(type, INFINITY, -INFINITY, a.maybe_nan || b.maybe_nan);
    if (op == OP_DIV && holds_zero(b))
        return bounds_of_type(type);
    if (op == OP_MUL && ((holds_zero(a) && holds_infinity(b)) || (holds_zero(b) && holds_infinity(a))))
        result.maybe_nan = true;
    for (int i = 0; i < 4; i++) {
        struct bounds corner = real_result(op, type, i & 1 ? a.high : a.low, i & 2 ? b.high : b.low);
        if (corner.maybe_nan)
            return bounds_of_type(type);
        result.low = MIN(result.low, corner.low);
        result.high = MAX(result.high, corner.high);
    }
    return result;
}

static struct bounds real_comparison(enum op op, struct bounds a, struct bounds b)
{
    bool is_ordered = !a.maybe_nan && !b.maybe_nan;
    bool is_apart = a.high < b.low || b.high < a.low;
    if (op == OP_EQ || op == OP_NE)
        return bounds_of_range(truth(op == OP_NE && is_apart, op == OP_EQ && is_apart));
    if (op == OP_LT)
        return bounds_of_range(truth(is_ordered && a.high < b.low, a.low >= b.high));
    return bounds_of_range(truth(is_ordered && a.high <= b.low, a.low > b.high));
}

static struct bounds real_bounds(enum op op, sl_type type, struct bounds a, struct bounds b)
{
    switch (op) {
    case OP_ABS:
        return bounds_of_reals(type, MAX(MAX(a.low, -a.high), 0), MAX(a.high, -a.low), a.maybe_nan);
    case OP_SQRT:
        return bounds_of_reals(type, real_result(op, type, MAX(a.low, 0), 0).low,
                               real_result(op, type, MAX(a.high, 0), 0).high, a.maybe_nan || a.low < 0);
    case OP_MIN: /* a NaN on either side selects b */
        return bounds_of_reals(type, MIN(a.low, b.low), a.maybe_nan ? b.high : MIN(a.high, b.high), b.maybe_nan);
    case OP_MAX:
        return bounds_of_reals(type, a.maybe_nan ? b.low : MAX(a.low, b.low), MAX(a.high, b.high), b.maybe_nan);
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
        return real_comparison(op, a, b);
    default:
        return real_corners(op, type, a, b);
    }
}

/* What an exact result has of the two, from its operands'. */
static void find_sizes(enum op op, struct bounds a, struct bounds b, struct bounds *result)
{
    bool are_alike = (a.low >= 0 && b.low >= 0) || (a.high <= 0 && b.high <= 0);
    result->least = MIN(a.least, b.least);
    result->grain = MIN(a.grain, b.grain);
    if (op == OP_MUL) {
        result->least = result->least > 0 ? a.least * b.least : 0;
        result->grain = result->grain > 0 ? a.grain * b.grain : 0;
    } else if (op == OP_DIV) {
        result->least = holds_infinity(b) || MAX(b.high, -b.low) <= 0 ? 0 : a.least / MAX(b.high, -b.low);
        result->grain = b.low == b.high && b.least == b.grain && isfinite(b.grain) ? a.grain / b.grain : 0;
    } else if (op == OP_SQRT) {
        result->least = sqrt(a.least);
        result->grain = 0;
    } else if (op == OP_FLOOR || op == OP_CEIL || op == OP_ROUND) {
        result->least = result->grain = MAX(a.grain, 1);
    } else if (op == OP_SUB || (op == OP_ADD && !are_alike)) {
        result->least = 0;
    }
}

/* Rounding keeps a multiple of a power of two one, and no size falls below a power of two that it had reached. */
static struct bounds with_sizes(enum op op, sl_type type, struct bounds a, struct bounds b, struct bounds result)
{
    /* Beyond these a double may have overflowed, or lost bits. */
    const double largest = 0x1p1000, smallest = 0x1p-1000;
    find_sizes(op, a, b, &result);
    double least = MIN(MAX(result.least * (1 - 0x1p-50), MAX(result.low, -result.high)), largest);
    least = least < smallest ? 0 : ldexp(1, ilogb(least));
    result.grain = result.grain < smallest ? 0 : MIN(result.grain, largest);
    result.least = MAX(least, result.grain);
    result.grain = MAX(result.grain, ldexp(least, -type_fraction_bits(type)));
    return result;
}

static struct bounds conversion_bounds(enum op op, sl_type to, sl_type from, struct bounds a)
{
    bool is_from_float = from.kind == SL_FLOAT;
    if (op == OP_CAST && !is_from_float && to.kind != SL_FLOAT)
        return bounds_of_range(wrapped(to, a.range));
    datum low = is_from_float ? value_of_real(from, a.low) : (uint64_t)a.range.lo;
    datum high = is_from_float ? value_of_real(from, a.high) : (uint64_t)a.range.hi;
    struct bounds result = bounds_union(bounds_of_value(to, op_evaluate(op, to, &from, &low)),
                                        bounds_of_value(to, op_evaluate(op, to, &from, &high)));
    bool maybe_nan = is_from_float && a.maybe_nan;
    if (to.kind == SL_FLOAT)
        return with_sizes(op, to, a, a, bounds_of_reals(to, result.low, result.high, maybe_nan));
    return maybe_nan ? bounds_union(result, bounds_of_value(to, 0)) : result;
}

struct bounds op_bounds(enum op op, sl_type type, const sl_type *arg_types, const struct bounds *args)
{
    if (op == OP_SELECT && args[0].range.lo == args[0].range.hi)
        return args[args[0].range.lo ? 1 : 2];
    if (op == OP_SELECT)
        return bounds_union(args[1], args[2]);
    if (op == OP_WATCH)
        return args[0];
    int last = op_operands(op) - 1;
    if (args[0].range.lo == args[0].range.hi && args[last].range.lo == args[last].range.hi) {
        const datum values[MAX_OPERANDS] = {value_wrap(arg_types[0], args[0].range.lo),
                                            value_wrap(arg_types[last], args[last].range.lo)};
        return bounds_of_value(type, op_evaluate(op, type, arg_types, values));
    }
    if (op == OP_CAST || op == OP_SAT)
        return conversion_bounds(op, type, arg_types[0], args[0]);
    if (op == OP_BITS || (op_is_maths(op) && !type_equal(type, SL_F(32))))
        return bounds_of_type(type);
    if (op_is_maths(op))
        return maths_bounds(op, args[0], args[last]);
    if (type.kind == SL_FLOAT)
        return with_sizes(op, type, args[0], args[last], real_bounds(op, type, args[0], args[last]));
    if (arg_types[0].kind == SL_FLOAT)
        return real_bounds(op, arg_types[0], args[0], args[last]);
    return bounds_of_range(wrapped(type, exact_range(op, arg_types[0].bits, args[0].range, args[last].range)));
}

double bounds_size(struct bounds bounds)
{
    return fmax(fmax(bounds.high, -bounds.low), 0);
}
