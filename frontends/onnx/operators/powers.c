/* Pow. An integer's power is exact, or else has the precision of a double, so that cutting off its fraction is safe. */
#include "frontends/onnx/operators/operators.h"

#include <math.h>

/* Each series has about the precision of a double. */
enum { LOGARITHM_TERMS = 11, EXPONENTIAL_TERMS = 14 };

#define TYPE_F64 SL_F(64)

/* By squaring. A power that does not overflow has an exponent under 64, or a base of -1, 0 or 1. */
static struct tensor *whole_power(struct graph *g, struct tensor *base, struct tensor *exponent)
{
    struct tensor *power = tensor_scalar(g, base->type, 1), *square = base;
    for (int bit = 0; bit < ceil_log2(base->type.bits); bit++) {
        power = graph_map(g, arena_format(g->arena, "(c >> %d & 1) != 0 ? a * b : a", bit),
                          TENSORS(power, square, exponent));
        square = graph_map(g, "a * a", TENSORS(square));
    }
    return graph_map(g, "(c < 0 && abs(b) != 1) || (c > 0 && b == 0) ? 0 : a", TENSORS(power, base, exponent));
}

/* The binary logarithm of a positive integer: that of the nearest power of two, and the series of atanh for the rest.
 */
static struct tensor *logarithm(struct graph *g, struct tensor *a)
{
    struct tensor *whole = graph_map_as(g, ROLE_OTHER, SL_U(6), "63 - clz(u64(f64(a) * sqrt(2.0)))", TENSORS(a));
    struct tensor *unit = graph_map_as(g, ROLE_OTHER, TYPE_F64, "u64(1) << a", TENSORS(whole));
    struct tensor *t = graph_map(g, "(f64(b) - a) / (f64(b) + a)", TENSORS(unit, a));
    struct tensor *series = tensor_scalar(g, TYPE_F64, 0);
    for (int n = 2 * LOGARITHM_TERMS - 1; n > 0; n -= 2)
        series = graph_map(g, arena_format(g->arena, "a * (b * b) + 1.0 / %d", n), TENSORS(series, t));
    return graph_map(g, "a * b * (2 / log(2.0)) + f64(c)", TENSORS(series, t, whole));
}

/* 2 to the power of a double, up to where every integer type ends. Below 1/2 it gives 1/2. */
static struct tensor *exponential(struct graph *g, struct tensor *a)
{
    struct tensor *bounded = graph_map(g, "clamp(a, -1, 64)", TENSORS(a));
    struct tensor *whole = graph_map(g, "clamp(round(a), 0, 63)", TENSORS(bounded));
    struct tensor *t = graph_map(g, "(a - b) * log(2.0)", TENSORS(bounded, whole));
    struct tensor *series = tensor_scalar(g, TYPE_F64, 1);
    for (int n = EXPONENTIAL_TERMS; n > 0; n--)
        series = graph_map(g, arena_format(g->arena, "1 + a * b * (1.0 / %d)", n), TENSORS(series, t));
    return graph_map(g, "a * f64(u64(1) << u6(b))", TENSORS(series, whole));
}

/* A result within the series' error of an integer, as 9 to the power of 0.5 is, counts as that integer. */
static struct tensor *fractional_power(struct graph *g, struct tensor *base, struct tensor *exponent)
{
    struct tensor *power = exponential(g, graph_map(g, "a * f64(b)", TENSORS(logarithm(g, base), exponent)));
    return graph_map_as(g, ROLE_OTHER, base->type, "b <= 0 ? 0 : abs(a - round(a)) < a * 1e-14 ? round(a) : a",
                        TENSORS(power, base));
}

static bool is_whole_constant(struct graph *g, struct tensor *t)
{
    bool is_whole = t->is_constant;
    for (int64_t i = 0; is_whole && i < shape_count(&t->shape); i++)
        is_whole = tensor_real(g, t, i) == floor(tensor_real(g, t, i));
    return is_whole;
}

static struct tensor *integer_power(struct graph *g, struct tensor *base, struct tensor *exponent)
{
    if (exponent->type.kind != SL_FLOAT)
        return whole_power(g, base, exponent);
    if (tensor_is_uniform(g, exponent) && tensor_real(g, exponent, 0) == 0.5)
        return graph_map(g, "sqrt(f64(a))", TENSORS(base, exponent));
    /* A float beyond this bound is even, as the bound is. */
    struct tensor *count = graph_map_as(g, ROLE_OTHER, SL_I(64), "clamp(a, -1e18, 1e18)", TENSORS(exponent));
    struct tensor *exact = whole_power(g, base, count);
    if (is_whole_constant(g, exponent))
        return exact;
    return graph_map(g, "c == floor(c) ? a : b", TENSORS(exact, fractional_power(g, base, exponent), exponent));
}

struct tensor *graph_power(struct graph *g, struct tensor *base, struct tensor *exponent)
{
    double known = tensor_is_uniform(g, exponent) ? tensor_real(g, exponent, 0) : 0;
    if (known == 2 || known == 3)
        return graph_map(g, known == 2 ? "a * a" : "a * a * a", TENSORS(base, exponent));
    if (base->type.kind != SL_FLOAT)
        return integer_power(g, base, exponent);
    if (base->type.bits != 32)
        return graph_error(g, "'%s' is of the type f64, which is supported for the constant exponents 2 and 3 alone",
                           proto_printable(g->arena, base->name));
    struct tensor *power = graph_map(g, "pow(a, f32(b))", TENSORS(base, exponent));
    if (exponent->type.kind == SL_FLOAT)
        return power;
    /* A large odd exponent becomes even as a float. */
    return graph_map(g, "b < 0 && (c & 1) != 0 ? -abs(a) : a", TENSORS(power, base, exponent));
}
