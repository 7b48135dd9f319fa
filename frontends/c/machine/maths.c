/* The functions of <math.h>, and those of integers. */
#include "frontends/c/machine/state.h"

#include <math.h>
#include <string.h>

/* The entries in a table of a function's values. */
enum { MOST_IN_PLACE_OF_HARDWARE = 1 << 10, MOST_TABULATED = 1 << 14 };

#define UNARY(name, op)                                                                                                \
    {                                                                                                                  \
#name, op, name, name##f, NULL, NULL                                                                           \
    }
#define BINARY(name, op)                                                                                               \
    {                                                                                                                  \
#name, op, NULL, NULL, name, name##f                                                                           \
    }

/* Any of these is folded with this machine's C library. OP_CONST marks one that is no operator of the algorithm's. */
static const struct maths_function {
    const char *name;
    enum op op;
    double (*unary)(double);
    float (*unary_float)(float);
    double (*binary)(double, double);
    float (*binary_float)(float, float);
} functions[] = {
    UNARY(sqrt, OP_SQRT),   UNARY(fabs, OP_ABS),        UNARY(floor, OP_FLOOR),      UNARY(ceil, OP_CEIL),
    UNARY(rint, OP_ROUND),  UNARY(nearbyint, OP_ROUND), UNARY(exp, OP_EXP),          UNARY(log, OP_LOG),
    UNARY(sin, OP_SIN),     UNARY(cos, OP_COS),         UNARY(tanh, OP_TANH),        BINARY(pow, OP_POW),
    UNARY(trunc, OP_CONST), UNARY(round, OP_CONST),     UNARY(exp2, OP_CONST),       UNARY(log2, OP_CONST),
    UNARY(log10, OP_CONST), UNARY(tan, OP_CONST),       UNARY(asin, OP_CONST),       UNARY(acos, OP_CONST),
    UNARY(atan, OP_CONST),  UNARY(sinh, OP_CONST),      UNARY(cosh, OP_CONST),       UNARY(asinh, OP_CONST),
    UNARY(acosh, OP_CONST), UNARY(atanh, OP_CONST),     UNARY(cbrt, OP_CONST),       UNARY(erf, OP_CONST),
    UNARY(erfc, OP_CONST),  UNARY(expm1, OP_CONST),     UNARY(log1p, OP_CONST),      UNARY(tgamma, OP_CONST),
    BINARY(fmin, OP_CONST), BINARY(fmax, OP_CONST),     BINARY(atan2, OP_CONST),     BINARY(hypot, OP_CONST),
    BINARY(fmod, OP_CONST), BINARY(fdim, OP_CONST),     BINARY(remainder, OP_CONST), BINARY(copysign, OP_CONST),
};

static bool is(const char *name, const char *other)
{
    return strcmp(name, other) == 0;
}

static struct formula *real(struct formulas *f, sl_type type, double value)
{
    return formula_constant(f, type, value_of_real(type, value));
}

static double real_of(const struct formula *constant)
{
    return value_real(constant->type, (uint64_t)constant->value);
}

static struct formula *folded(struct formulas *f, const void *context, struct formula *first, struct formula *second)
{
    const struct maths_function *function = context;
    sl_type type = first->type;
    double a = real_of(first), b = real_of(second);
    if (type.bits == 64)
        return real(f, type, function->unary ? function->unary(a) : function->binary(a, b));
    return real(f, type,
                function->unary ? function->unary_float((float)a) : function->binary_float((float)a, (float)b));
}

static struct formula *is_less(struct formulas *f, struct formula *a, struct formula *b)
{
    return formula_binary(f, OP_LT, a->type, a, b);
}

static struct formula *is_nan(struct formulas *f, struct formula *a)
{
    return formula_binary(f, OP_NE, a->type, a, a);
}

/* Halves go away from zero. The sum is exact enough, since its second operand is the last number below a half. */
static struct formula *rounded_away(struct formulas *f, struct formula *a)
{
    sl_type type = a->type;
    struct formula *half = real(f, type, type.bits == 32 ? nextafterf(0.5F, 0) : nextafter(0.5, 0)),
                   *zero = real(f, type, 0);
    struct formula *size =
        formula_unary(f, OP_FLOOR, type, formula_binary(f, OP_ADD, type, formula_unary(f, OP_ABS, type, a), half));
    return formula_select(f, type, is_less(f, a, zero), formula_unary(f, OP_NEG, type, size),
                          formula_select(f, type, is_less(f, zero, a), size, a));
}

/* The functions that Sluice's operators give bit for bit, or NULL. */
static struct formula *exact_function(struct formulas *f, const char *name, struct formula *a, struct formula *b)
{
    sl_type type = a->type;
    struct formula *zero = real(f, type, 0);
    if (is(name, "trunc"))
        return formula_select(f, type, is_less(f, a, zero), formula_unary(f, OP_CEIL, type, a),
                              formula_unary(f, OP_FLOOR, type, a));
    if (is(name, "round"))
        return rounded_away(f, a);
    if (is(name, "fmin") || is(name, "fmax")) {
        struct formula *first = formula_is_constant(a) ? b : a, *second = formula_is_constant(a) ? a : b;
        return formula_select(f, type, is_nan(f, second), first,
                              formula_binary(f, is(name, "fmin") ? OP_MIN : OP_MAX, type, first, second));
    }
    if (is(name, "fdim"))
        return formula_select(f, type, formula_binary(f, OP_LE, type, a, b), zero,
                              formula_binary(f, OP_SUB, type, a, b));
    if (is(name, "copysign")) { /* only its reciprocal tells -0 from 0 */
        struct formula *size = formula_unary(f, OP_ABS, type, a),
                       *inverse = formula_binary(f, OP_DIV, type, real(f, type, 1), b);
        return formula_select(f, type, formula_or(f, is_less(f, b, zero), is_less(f, inverse, zero)),
                              formula_unary(f, OP_NEG, type, size), size);
    }
    return NULL;
}

/* Those whose last bits may differ from the C library's, or NULL. */
static struct formula *inexact_function(struct formulas *f, const struct maths_function *function, struct formula *a,
                                        struct formula *b)
{
    sl_type type = a->type;
    const char *name = function->name;
    if (function->op == OP_POW && formula_is_constant(b) && real_of(b) == 2)
        return formula_binary(f, OP_MUL, type, a, a);
    if (type.bits != 32)
        return NULL;
    if (op_is_maths(function->op))
        return function->unary ? formula_unary(f, function->op, type, a) : formula_binary(f, function->op, type, a, b);
    if (is(name, "exp2"))
        return formula_binary(f, OP_POW, type, real(f, type, 2), a);
    if (is(name, "log2") || is(name, "log10"))
        return formula_binary(f, OP_MUL, type, formula_unary(f, OP_LOG, type, a),
                              real(f, type, is(name, "log2") ? M_LOG2E : M_LOG10E));
    if (is(name, "tan"))
        return formula_binary(f, OP_DIV, type, formula_unary(f, OP_SIN, type, a), formula_unary(f, OP_COS, type, a));
    if (!is(name, "hypot"))
        return NULL;
    a = formula_cast(f, SL_F(64), a);
    b = formula_cast(f, SL_F(64), b);
    struct formula *squares = formula_binary(f, OP_ADD, a->type, formula_binary(f, OP_MUL, a->type, a, a),
                                             formula_binary(f, OP_MUL, a->type, b, b));
    return formula_cast(f, type, formula_unary(f, OP_SQRT, a->type, squares));
}

static struct value call_real(struct machine *m, const struct maths_function *function, sl_type type, struct formula *a,
                              struct formula *b)
{
    struct formulas *f = m->f;
    a = formula_cast(f, type, a);
    b = formula_cast(f, type, b);
    struct formula *result = formula_is_constant(a) && formula_is_constant(b) ? folded(f, function, a, b)
                             : function->op != OP_CONST && !op_is_maths(function->op)
                                 ? formula_unary(f, function->op, type, a)
                                 : exact_function(f, function->name, a, b);
    if (!result) {
        struct formula *inexact = inexact_function(f, function, a, b);
        result = tabulate(m, (struct tabulated){function->name, {a, b}, folded, function},
                          inexact ? MOST_IN_PLACE_OF_HARDWARE : MOST_TABULATED);
        m->execution->is_inexact |= !result && !m->trials;
        result = result ? result : inexact;
    }
    if (result)
        return (struct value){number_type(m, type), result, NULL};
    if (type.bits == 64 && inexact_function(f, function, formula_cast(f, SL_F(32), a), formula_cast(f, SL_F(32), b)))
        return refuse_node(m,
                           arena_format(m->arena, "call %sf, or read its values from a constant table", function->name),
                           "Sluice has '%s' in hardware for float, but not for double", function->name);
    return refuse_node(
        m, "read its values from a constant table, or write a polynomial; docs/c.md lists the functions that there are",
        "Sluice has no hardware for '%s%s'", function->name, type.bits == 32 ? "f" : "");
}

/* `name` may go on with l or ll. */
static bool is_of_any_width(const char *name, const char *stem)
{
    return strncmp(name, stem, strlen(stem)) == 0 && !name[strlen(stem) + strspn(name + strlen(stem), "l")];
}

/* The functions of one number that give an integer, or NULL. */
static struct formula *integer_function(struct formulas *f, const char *name, sl_type type, struct formula *a)
{
    if (type.kind != SL_FLOAT) {
        struct formula *below = formula_binary(f, OP_SUB, type, a, formula_integer(f, 1));
        if (is(name + strspn(name, "l"), "abs"))
            return formula_cast(f, type, formula_unary(f, OP_ABS, type, a));
        if (is_of_any_width(name, "popcount") || is_of_any_width(name, "clz"))
            return formula_unary(f, name[0] == 'p' ? OP_POPCOUNT : OP_CLZ, type, a);
        if (is_of_any_width(name, "parity"))
            return formula_binary(f, OP_AND, type, formula_unary(f, OP_POPCOUNT, type, a), formula_integer(f, 1));
        if (is_of_any_width(name, "ctz"))
            return formula_unary(f, OP_POPCOUNT, type,
                                 formula_binary(f, OP_AND, type, formula_unary(f, OP_NOT, type, a), below));
        return NULL;
    }
    struct formula *size = formula_unary(f, OP_ABS, type, a), *infinity = real(f, type, INFINITY);
    struct formula *is_infinite = formula_binary(f, OP_EQ, type, size, infinity);
    if (is(name, "isinf_sign"))
        return formula_select(f, TYPE_INDEX, formula_and(f, is_infinite, is_less(f, a, real(f, type, 0))),
                              formula_integer(f, -1), is_infinite);
    return is(name, "isnan")      ? is_nan(f, a)
           : is(name, "isinf")    ? is_infinite
           : is(name, "isfinite") ? is_less(f, size, infinity)
                                  : NULL;
}

bool call_maths_function(struct machine *m, const char *name, const struct value *arguments, int count,
                         struct value *result)
{
    if (count < 1 || arguments[0].type->kind != CTYPE_NUMBER || arguments[count - 1].type->kind != CTYPE_NUMBER)
        return false;
    sl_type type = arguments[0].type->number;
    struct formula *integer = count == 1 ? integer_function(m->f, name, type, arguments[0].formula) : NULL;
    if (integer) {
        *result = (struct value){number_type(m, TYPE_LONG), integer, NULL};
        return true;
    }
    /* lrint and lround round first, and the caller converts. */
    name += name[strspn(name, "l")] == 'r' ? strspn(name, "l") : 0;
    for (const struct maths_function *function = functions; function < functions + COUNT_OF(functions); function++) {
        size_t length = strlen(function->name);
        if (strncmp(name, function->name, length) != 0 || (name[length] && !is(name + length, "f")) ||
            count != (function->unary ? 1 : 2))
            continue;
        *result =
            call_real(m, function, SL_F(name[length] ? 32 : 64), arguments[0].formula, arguments[count - 1].formula);
        return true;
    }
    return false;
}
