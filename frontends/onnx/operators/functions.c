/* Operators on each element that take several steps: the error function, remainders, and their like. */
#include "frontends/onnx/operators/operators.h"

#include <math.h>

/* Near 0 the Taylor series, and elsewhere formula 7.1.26 of Abramowitz and Stegun. */
static struct tensor *error_function(struct graph *g, struct tensor *x)
{
    struct tensor *t = graph_map(g, "1 / (1 + 0.3275911 * abs(a))", TENSORS(x));
    struct tensor *far = graph_map(g,
                                   "1 - exp(-a * a) * b * (0.254829592 + b * (-0.284496736 + b * (1.421413741 + "
                                   "b * (-1.453152027 + b * 1.061405429))))",
                                   TENSORS(x, t));
    return graph_map(
        g, "abs(a) < 0.125 ? a * (1.128379167 + a * a * (-0.376126389 + a * a * 0.112837917)) : a < 0 ? -b : b",
        TENSORS(x, far));
}

static struct tensor *import_erf(struct onnx_call *call)
{
    return error_function(call->g, call->in[0]);
}

static struct tensor *import_gelu(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *x = call->in[0];
    struct tensor *step = call_choice(call, "approximate", (const char *const[]){"none", "tanh", NULL})
                              ? graph_map(g, "tanh(0.7978845608 * (a + 0.044715 * a * a * a))", TENSORS(x))
                              : error_function(g, graph_map(g, "a * 0.7071067812", TENSORS(x)));
    return graph_map(g, "0.5 * a * (1 + b)", TENSORS(x, step));
}

/* The remainder of floats' sizes, exactly. Each step takes off a multiple that is short enough for a double to hold its
 * product with the divisor. */
static struct tensor *exact_remainder(struct graph *g, struct tensor *a, struct tensor *b)
{
    enum { STEP_BITS = 26 };
    int span = 2 * type_bias(a->type) + type_fraction_bits(a->type);
    struct tensor *rest = graph_map_as(g, ROLE_OTHER, SL_F(64), "abs(a)", TENSORS(a));
    for (int shift = span - span % STEP_BITS; shift >= 0; shift -= STEP_BITS) {
        struct tensor *unit = graph_map(g, "a * abs(b)", TENSORS(tensor_scalar(g, SL_F(64), ldexp(1, shift)), b));
        rest = graph_map(g, "a < b ? a : a - floor(a / b) * b", TENSORS(rest, unit));
    }
    return graph_cast(g, rest, a->type);
}

/* With `fmod` the result has the sign of the dividend, and else that of the divisor. */
static struct tensor *import_mod(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *a = call->in[0], *b = call->in[1];
    bool truncates = call_int(call, "fmod", 0);
    if (a->type.kind != SL_FLOAT)
        return graph_map(g, truncates ? "b < 0 && a != 0 ? (c < 0 ? a + c : a - c) : a" : "c < 0 && a != 0 ? a + c : a",
                         TENSORS(graph_map(g, "a % b", TENSORS(a, b)), a, b));
    if (!call_has_types(call, TYPES_F32, TENSORS(a)))
        return NULL;
    struct tensor *rest = graph_map(g, "b == 0 && a == 0 ? b : b < 0 ? -a : a", TENSORS(exact_remainder(g, a, b), a));
    return truncates
               ? rest
               : graph_map(g, "a == 0 ? (b < 0 ? -abs(a) : abs(a)) : (a < 0) != (b < 0) ? a + b : a", TENSORS(rest, b));
}

/* ---- Near 0, where exp and log alone would lose their precision. Kahan's quotients cancel the error of rounding. ----
 */

static struct tensor *log_of_one_plus(struct graph *g, struct tensor *x)
{
    return graph_map(g, "a + 1 == 1 || a > 3e38f && a == a * 2 ? a : log(a + 1) * (a / (a + 1 - 1))", TENSORS(x));
}

static struct tensor *exp_less_one(struct graph *g, struct tensor *x)
{
    return graph_map(g, "b == 1 ? a : abs(a) < 1 ? (b - 1) * (a / log(b)) : b - 1",
                     TENSORS(x, graph_map(g, "exp(a)", TENSORS(x))));
}

/* The operator's formula gives the argument, and its last one has the input as a and the function's value as b. */
static struct tensor *import_through(struct onnx_call *call,
                                     struct tensor *(*function)(struct graph *, struct tensor *))
{
    struct tensor *value = function(call->g, graph_map(call->g, call->op->formula, 1, call->in));
    return graph_map(call->g, call->op->last_formula, TENSORS(call->in[0], value));
}

static struct tensor *import_by_log(struct onnx_call *call)
{
    return import_through(call, log_of_one_plus);
}

static struct tensor *import_by_exp(struct onnx_call *call)
{
    return import_through(call, exp_less_one);
}

/* An activation of the first input, times the second. */
static struct tensor *import_gated(struct onnx_call *call)
{
    return graph_map(call->g, "a * b", TENSORS(import_as(call, call->op->formula, 1, call->in), call->in[1]));
}

const struct onnx_operator maths_operators[] = {
    {"Erf", 1, 1, TYPES_F32, .import = import_erf},
    {"Log1p", 1, 1, TYPES_F32, import_by_log, "a", .last_formula = "b"},
    {"Atanh", 1, 1, TYPES_F32, import_by_log, "2 * abs(a) / (1 - abs(a))", .last_formula = "a < 0 ? -b / 2 : b / 2"},
    {"Expm1", 1, 1, TYPES_F32, import_by_exp, "a", .last_formula = "b"},
    {"Mod", 2, 2, TYPES_NUMBERS, .import = import_mod},
    {"Gelu", 1, 1, TYPES_F32, .import = import_gelu},
    {"GeGLU", 2, 2, TYPES_F32, import_gated, .formula = "Gelu"},
    {"SwiGLU", 2, 2, TYPES_F32, import_gated, .formula = "Swish"},
    {0},
};
