/* Floats of any format in software: the host works a result out in a wider type, and it is rounded here. */
#include "dsl/numbers/numbers.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>

union f128_bits {
    quad real;
    datum bits;
};

static datum bit(int place)
{
    return (datum)1 << place;
}

static int highest_bit(datum value)
{
    uint64_t high = (uint64_t)(value >> 64);
    return high ? 127 - __builtin_clzll(high) : 63 - __builtin_clzll((uint64_t)value);
}

/* `value` stands for a number whose size is a trifle greater if `excess` is 1, and a trifle less if it is -1. */
static datum rounded(sl_type to, sl_type from, datum value, int excess)
{
    int given = type_fraction_bits(from), wanted = type_fraction_bits(to);
    int from_bias = type_bias(from), to_bias = type_bias(to);
    datum sign = (value >> (from.bits - 1) & 1) << (to.bits - 1), infinity = (datum)(2 * to_bias + 1) << wanted;
    int field = (int)(value >> given) & (2 * from_bias + 1);
    datum significand = value & (bit(given) - 1);
    if (field > 2 * from_bias)
        return sign | infinity | (significand ? bit(wanted - 1) : 0);
    significand |= field ? bit(given) : 0;
    if (!significand)
        return sign;

    int lead = highest_bit(significand), exponent = MAX(field, 1) - from_bias + lead - given + to_bias;
    int dropped = lead - wanted + MAX(1 - exponent, 0);
    bool is_tiny = exponent < 1 || (exponent == 1 && excess < 0 && significand == bit(lead));
    if (dropped > lead + 1 || (to.flushes && is_tiny))
        return sign;
    if (exponent > 2 * to_bias)
        return sign | infinity;
    if (dropped > 0) {
        datum half = bit(dropped - 1), rest = significand & (2 * half - 1);
        significand >>= dropped;
        significand += rest > half || (rest == half && (excess ? excess > 0 : significand & 1));
    } else {
        significand <<= -dropped;
    }
    /* The hidden bit completes the exponent, and a carry out of the fraction may take that to infinity. */
    return sign | (((datum)(MAX(exponent, 1) - 1) << wanted) + significand);
}

datum float_convert(sl_type to, sl_type from, datum value)
{
    return type_equal(to, from) ? value : rounded(to, from, value, 0);
}

quad value_quad(sl_type type, datum value)
{
    return (union f128_bits){.bits = float_convert(SL_F(128), type, value)}.real;
}

datum value_of_quad(sl_type type, quad real)
{
    return float_convert(type, SL_F(128), (union f128_bits){.real = real}.bits);
}

/* ---- Arithmetic ---- */

#define STEP_RESULT(step, a, b, suffix)                                                                                \
    ((step) == FLOAT_ADD     ? (a) + (b)                                                                               \
     : (step) == FLOAT_SUB   ? (a) - (b)                                                                               \
     : (step) == FLOAT_MUL   ? (a) * (b)                                                                               \
     : (step) == FLOAT_DIV   ? (a) / (b)                                                                               \
     : (step) == FLOAT_SQRT  ? sqrt##suffix(a)                                                                         \
     : (step) == FLOAT_FLOOR ? floor##suffix(a)                                                                        \
     : (step) == FLOAT_CEIL  ? ceil##suffix(a)                                                                         \
                             : nearbyint##suffix(a))

struct sum {
    enum float_step step;
    volatile quad a, b; /* read anew under each rounding mode */
};

static quad work_out(const void *context)
{
    const struct sum *sum = context;
    return STEP_RESULT(sum->step, sum->a, sum->b, f128);
}

/* Rounding twice goes wrong only where the first result is a tie. Directed rounding then shows on which side of it the
 * exact one lies. */
static datum rounded_once(sl_type type, quad (*compute)(const void *), const void *context)
{
    union f128_bits nearest = {.real = compute(context)};
    if (type_equal(type, SL_F(128)))
        return nearest.bits;
    datum result = rounded(type, SL_F(128), nearest.bits, 1);
    if (result == rounded(type, SL_F(128), nearest.bits, -1))
        return result;
    fesetround(FE_TOWARDZERO);
    volatile quad inner = compute(context);
    fesetround(nearest.real < 0 ? FE_DOWNWARD : FE_UPWARD);
    volatile quad outer = compute(context);
    fesetround(FE_TONEAREST);
    return rounded(type, SL_F(128), nearest.bits, (outer != nearest.real) - (inner != nearest.real));
}

/* With over twice the precision, a step's result is never rounded onto a tie. */
static bool is_safe_in(sl_type host, sl_type type)
{
    return type_exponent_bits(type) < type_exponent_bits(host) &&
           2 * type_fraction_bits(type) + 3 <= type_fraction_bits(host);
}

datum float_result(enum float_step step, sl_type type, datum a, datum b)
{
    if (type_is_c_float(type) || is_safe_in(SL_F(64), type)) {
        double x = value_real(type, a), y = value_real(type, b);
        return value_of_real(type, STEP_RESULT(step, x, y, ));
    }
    struct sum sum = {step, value_quad(type, a), value_quad(type, b)};
    return is_safe_in(SL_F(128), type) ? value_of_quad(type, work_out(&sum)) : rounded_once(type, work_out, &sum);
}

/* ---- Rows. A normal number has a double's encoding, but for a shift and the bias. ---- */

struct narrow {
    sl_type type;
    int shift;
    uint64_t sign, least, span; /* the encodings from `least` to below `least` + `span` are normal */
    uint64_t offset;
};

static struct narrow narrow_of(sl_type type)
{
    int fraction_bits = type_fraction_bits(type), widest = type_fraction_bits(SL_F(64));
    return (struct narrow){type,
                           widest - fraction_bits,
                           (uint64_t)bit(type.bits - 1),
                           (uint64_t)bit(fraction_bits),
                           (uint64_t)(2 * type_bias(type)) << fraction_bits,
                           (uint64_t)(type_bias(SL_F(64)) - type_bias(type)) << widest};
}

static inline double widened(const struct narrow *n, uint64_t value)
{
    uint64_t size = value & (n->sign - 1), sign = (uint64_t)(value != size) << 63;
    if (size && size - n->least >= n->span)
        return value_real(n->type, value);
    return (union f64_bits){.bits = sign | (size ? (size << n->shift) + n->offset : 0)}.real;
}

static inline uint64_t narrowed(const struct narrow *n, double real)
{
    uint64_t bits = (union f64_bits){.real = real}.bits, size = (bits & INT64_MAX) - n->offset,
             sign = bits >> 63 ? n->sign : 0;
    if (real == 0)
        return sign;
    if ((int64_t)size < 0 || (size >> n->shift) - n->least >= n->span)
        return (uint64_t)value_of_real(n->type, real);
    return sign | (n->shift ? (size + ((uint64_t)bit(n->shift - 1) - 1) + (size >> n->shift & 1)) >> n->shift : size);
}

bool float_results(enum float_step step, sl_type type, int count, uint64_t *out, const uint64_t *a, const uint64_t *b)
{
    if (!is_safe_in(SL_F(64), type))
        return false;
    struct narrow n = narrow_of(type);
    for (int i = 0; i < count; i++) {
        double x = widened(&n, a[i]), y = widened(&n, b[i]);
        out[i] = narrowed(&n, STEP_RESULT(step, x, y, ));
    }
    return true;
}

bool float_conversions(sl_type to, sl_type from, int count, uint64_t *out, const uint64_t *a)
{
    if (!type_covers(SL_F(64), to) || !type_covers(SL_F(64), from))
        return false;
    struct narrow wanted = narrow_of(to), given = narrow_of(from);
    for (int i = 0; i < count; i++)
        out[i] = narrowed(&wanted, widened(&given, a[i]));
    return true;
}

/* ---- Text ---- */

struct digits {
    const char *text;
    char **end;
};

static quad read_digits(const void *context)
{
    const struct digits *digits = context;
    return strtof128(digits->text, digits->end);
}

datum float_parse(sl_type type, const char *text, char **end)
{
    return rounded_once(type, read_digits, &(struct digits){text, end});
}

const char *value_text(struct arena *arena, sl_type type, datum value)
{
    struct text text = {.arena = arena};
    if (type.kind != SL_FLOAT) {
        text_wide(&text, value_number(type, value));
        return text_string(&text);
    }
    char digits[64];
    int count = 1 + (int)ceil((type_fraction_bits(type) + 1) * log10(2));
    strfromf128(digits, sizeof digits, arena_format(arena, "%%.%dg", count), value_quad(type, value));
    return arena_string(arena, digits);
}
