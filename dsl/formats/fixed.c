/* Float operators as operators on integers. Each result has the range that its operands give it, so only what has no
 * known range can saturate. */
#include "dsl/formats/recast.h"

#include <math.h>

static int wanted(struct recaster *r, const sl_expr *e)
{
    return (int)ceil(note_of(r, e)->wanted_bits - 1e-9);
}

/* An operand of which every further bit would cost logic. */
static struct number trimmed(struct recaster *r, const sl_expr *e)
{
    return with_at_most(r->ed, recast(r, e), wanted(r, e));
}

static struct number number_of(sl_expr *value, int fraction_bits)
{
    return (struct number){value, fraction_bits, NULL};
}

static bool is_zero(struct number a)
{
    return a.value->op == OP_CONST && !a.value->value;
}

/* ---- By way of floats, where integers would not fit or would be larger ---- */

static struct number through_floats(struct recaster *r, const sl_expr *e)
{
    enum { EXPONENT_BITS = 10, FEWEST_BITS = 6 };
    struct editor *ed = r->ed;
    int first = e->op == OP_SELECT, bits = wanted(r, e) + ilogb(note_of(r, e)->size) + 2;
    bits = e->op == OP_SQRT || e->op == OP_DIV || e->op == OP_MUL ? MIN(MAX(bits, FEWEST_BITS), WORKING_BITS)
                                                                  : WORKING_BITS;
    sl_type type = op_is_maths(e->op) ? SL_F(32) : type_flushing(SL_E(EXPONENT_BITS, bits));
    struct number args[MAX_OPERANDS] = {recast(r, e->args[0])};
    for (int i = first; i < e->arg_count; i++)
        args[i].value = float_of_fixed(ed, recast(r, e->args[i]), type);
    struct number result = recast_like(r, e, e->type.kind == SL_FLOAT ? type : e->type, args);
    return e->type.kind == SL_FLOAT ? fixed_of_float(ed, result.value, wanted(r, e), r->format.integer_bits) : result;
}

/* ---- Sums and choices ---- */

static bool align(struct editor *ed, struct number *a, struct number *b)
{
    int fraction_bits = is_zero(*a)   ? b->fraction_bits
                        : is_zero(*b) ? a->fraction_bits
                                      : MAX(a->fraction_bits, b->fraction_bits);
    struct number *both[] = {a, b};
    for (int i = 0; i < 2; i++)
        if (!is_zero(*both[i]) && number_bits(ed, *both[i]) + fraction_bits - both[i]->fraction_bits >= WORKING_BITS)
            return false;
    for (int i = 0; i < 2; i++)
        *both[i] = with_exactly(ed, *both[i], fraction_bits);
    return true;
}

static struct number side_by_side(struct recaster *r, const sl_expr *e)
{
    struct editor *ed = r->ed;
    const sl_expr *first = e->args[e->arg_count - 2], *second = e->args[e->arg_count - 1];
    struct number a = recast(r, first), b = recast(r, second);
    if (!align(ed, &a, &b)) {
        a = trimmed(r, first);
        b = trimmed(r, second);
        if (!align(ed, &a, &b))
            return through_floats(r, e);
    }
    if (e->op == OP_SELECT)
        return number_of(edit_select(ed, recast(r, e->args[0]).value, a.value, b.value), a.fraction_bits);
    return number_of(edit_op(ed, e->op, a.value, b.value), op_is_comparison(e->op) ? 0 : a.fraction_bits);
}

/* ---- Products and quotients ---- */

enum { MOST_FACTORS = 8 };

/* Takes the factors out of `unpaired` that it has already, and adds the others. Returns the constants' sign, or 0. */
static int pair_factors(const sl_expr *e, const sl_expr **unpaired, int *count, int depth)
{
    if (e->op == OP_CONST)
        return value_real(e->type, e->value) < 0 ? -1 : 1;
    if (e->op == OP_NEG)
        return -pair_factors(e->args[0], unpaired, count, depth);
    if ((e->op == OP_MUL || (e->op == OP_DIV && e->args[1]->op == OP_CONST)) && depth < MOST_FACTORS)
        return pair_factors(e->args[0], unpaired, count, depth + 1) *
               pair_factors(e->args[1], unpaired, count, depth + 1);
    for (int i = 0; i < *count; i++)
        if (unpaired[i] == e) {
            unpaired[i] = unpaired[--*count];
            return 1;
        }
    if (*count == MOST_FACTORS)
        return 0;
    unpaired[(*count)++] = e;
    return 1;
}

/* Intervals do not see that a square has one sign. */
static struct number with_known_sign(struct editor *ed, const sl_expr *e, struct number a)
{
    const sl_expr *unpaired[MOST_FACTORS];
    int count = 0, sign = pair_factors(e, unpaired, &count, 0);
    struct range range = edit_bounds(ed, a.value).range;
    if (!count && sign && range.lo < 0 && range.hi > 0)
        a.value = edit_by(ed, sign > 0 ? OP_MAX : OP_MIN, a.value, 0);
    return a;
}

static struct number product(struct recaster *r, const sl_expr *e, struct number a, struct number b)
{
    struct editor *ed = r->ed;
    if (number_bits(ed, a) + number_bits(ed, b) > WORKING_BITS)
        return through_floats(r, e);
    struct number exact = number_of(edit_op(ed, OP_MUL, a.value, b.value), a.fraction_bits + b.fraction_bits);
    return with_at_most(ed, with_known_sign(ed, e, exact), wanted(r, e));
}

static struct number constant(struct editor *ed, quad real, int fraction_bits)
{
    enum { FEWEST_BITS = 2 };
    if (real == 0)
        return number_of(edit_number(ed, 0), 0);
    int size_bits = ilogb((double)real) + 1;
    fraction_bits = MIN(MAX(fraction_bits, FEWEST_BITS - size_bits), WORKING_BITS - 3 - size_bits);
    wide integer = (wide)nearbyintf128(real * (quad)ldexp(1, fraction_bits));
    int zeros = __builtin_ctzll((uint64_t)integer);
    return number_of(edit_number(ed, integer >> zeros), fraction_bits - zeros);
}

static bool is_ordinary_constant(const sl_expr *e)
{
    double size = e->op == OP_CONST ? fabs(value_real(e->type, e->value)) : NAN;
    return size > ldexp(1, -2 * FURTHEST_POINT) && size < ldexp(1, 2 * FURTHEST_POINT);
}

static struct number limited(struct recaster *r, struct number a, bool is_known)
{
    int integer_bits = r->format.integer_bits;
    is_known &= number_bits(r->ed, a) - a.fraction_bits <= integer_bits + KNOWN_EXCESS_BITS;
    return is_known ? a : saturated(r->ed, a, integer_bits);
}

static struct number quotient(struct recaster *r, const sl_expr *e)
{
    struct editor *ed = r->ed;
    const sl_expr *divisor = e->args[1];
    if (is_ordinary_constant(divisor))
        return product(r, e, trimmed(r, e->args[0]),
                       constant(ed, 1 / value_quad(divisor->type, divisor->value),
                                wanted(r, e) + ilogb(note_of(r, e->args[0])->size) + 2));
    struct number a = recast(r, e->args[0]), b = recast(r, divisor);
    int bits = wanted(r, e), scaled = bits + 1 + b.fraction_bits, limit_bits = r->format.integer_bits + bits;
    if (number_bits(ed, a) + MAX(scaled - a.fraction_bits, 0) > WORKING_BITS || limit_bits >= WORKING_BITS)
        return through_floats(r, e);
    sl_expr *halves = edit_op(ed, OP_DIV, with_exactly(ed, a, scaled).value, b.value);
    sl_expr *by_zero = edit_either(ed, edit_by(ed, OP_EQ, b.value, 0), NULL);
    struct number result = limited(r, number_of(edit_by(ed, OP_ROUNDING_SHR, halves, 1), bits), !by_zero);
    if (!by_zero)
        return result;
    struct range limits = type_range(SL_I(MAX(limit_bits, 1)));
    sl_expr *limit =
        edit_select(ed, edit_by(ed, OP_LT, a.value, 0), edit_number(ed, limits.lo), edit_number(ed, limits.hi));
    return (struct number){edit_select(ed, by_zero, limit, result.value), bits,
                           edit_either(ed, result.saturates, by_zero)};
}

/* ---- The rest ---- */

/* The deepest float of which `e` is a function, and of nothing else but constants. NULL for a constant. */
static const sl_expr *only_variable(const sl_expr *e, int depth)
{
    enum { DEEPEST = 6 };
    if (e->op == OP_CONST)
        return NULL;
    if (e->op <= OP_CAST || e->op == OP_SELECT || depth == DEEPEST)
        return e;
    const sl_expr *a = only_variable(e->args[0], depth + 1), *b = only_variable(e->args[e->arg_count - 1], depth + 1);
    return a && b && a != b ? e : a ? a : b;
}

/* A table takes in the steps that lead to its operand, if those start from few bits. */
static struct number curved(struct recaster *r, const sl_expr *e)
{
    const sl_expr *operand = e->args[0], *variable = only_variable(e, 0);
    double limit = ldexp(1, r->format.integer_bits - 1), excess = ldexp(limit, KNOWN_EXCESS_BITS);
    limit = bounds_size(rough_bounds(r, e)) > excess ? limit : 2 * excess;
    struct number result = {0};
    if (variable && variable != e && variable != operand)
        result = fixed_curve(r->ed, r->func, e, variable, trimmed(r, variable), wanted(r, e), limit);
    if (result.value || (e->op == OP_POW && e->args[1]->op != OP_CONST))
        return result.value ? result : through_floats(r, e);
    bool is_steep = e->op == OP_LOG || e->op == OP_SQRT || e->op == OP_POW;
    result = fixed_curve(r->ed, r->func, e, operand, is_steep ? recast(r, operand) : trimmed(r, operand), wanted(r, e),
                         limit);
    return result.value ? result : through_floats(r, e);
}

/* OP_FLOOR, OP_CEIL or OP_ROUND, or else towards zero. */
static struct number whole(struct editor *ed, enum op op, struct number a)
{
    a = with_at_most(ed, a, WORKING_BITS - 2);
    if (a.fraction_bits <= 0)
        return a;
    wide unit = (wide)1 << a.fraction_bits;
    sl_expr *is_odd = edit_by(ed, OP_AND, edit_by(ed, OP_SHR, a.value, a.fraction_bits), 1);
    sl_expr *step = op == OP_FLOOR   ? edit_number(ed, 0)
                    : op == OP_CEIL  ? edit_number(ed, unit - 1)
                    : op == OP_ROUND ? edit_by(ed, OP_ADD, is_odd, unit / 2 - 1)
                                     : edit_select(ed, edit_by(ed, OP_LT, a.value, 0), edit_number(ed, unit - 1),
                                                   edit_number(ed, 0));
    return number_of(edit_by(ed, OP_SHR, edit_op(ed, OP_ADD, a.value, step), a.fraction_bits), 0);
}

/* A coordinate may have any value, for all that intervals know. It is held to a few times those that are needed. */
static struct number of_integer(struct recaster *r, const sl_expr *e)
{
    enum { SPARE_BITS = 2 };
    struct editor *ed = r->ed;
    sl_expr *integer = recast(r, e).value;
    int bits = type_holding(rough_bounds(r, e).range).bits + SPARE_BITS;
    return saturated(ed, number_of(edit_convert(ed, OP_SAT, TYPE_WORKING, integer), 0),
                     bits < WORKING_BITS ? bits : MIN(r->format.integer_bits, WORKING_BITS - 1));
}

static struct number converted(struct recaster *r, const sl_expr *e)
{
    struct editor *ed = r->ed;
    if (e->args[0]->type.kind != SL_FLOAT)
        return of_integer(r, e->args[0]);
    struct number a = recast(r, e->args[0]);
    if (e->type.kind == SL_FLOAT)
        return a;
    a = whole(ed, OP_CAST, a);
    if (number_bits(ed, a) - a.fraction_bits > WORKING_BITS)
        return through_floats(r, e);
    return number_of(edit_convert(ed, OP_SAT, e->type, with_exactly(ed, a, 0).value), 0);
}

static struct number leaf(struct recaster *r, const sl_expr *e)
{
    struct editor *ed = r->ed;
    if (is_ordinary_constant(e))
        return constant(ed, value_quad(e->type, e->value), wanted(r, e));
    if (e->op == OP_CONST && isinf(value_real(e->type, e->value))) { /* as the start of a minimum is */
        struct range limits = type_range(SL_I(r->format.integer_bits + r->format.fraction_bits));
        return number_of(edit_number(ed, value_real(e->type, e->value) < 0 ? limits.lo : limits.hi),
                         r->format.fraction_bits);
    }
    bool is_fixed;
    struct number held = recast_leaf(r, e, &is_fixed);
    return is_fixed ? held : fixed_of_float(ed, held.value, wanted(r, e), r->format.integer_bits);
}

static struct number fixed_operator(struct recaster *r, const sl_expr *e)
{
    struct editor *ed = r->ed;
    switch (e->op) {
    case OP_CAST:
        return converted(r, e);
    case OP_NEG:
    case OP_ABS: {
        struct number a = recast(r, e->args[0]);
        return number_of(e->op == OP_ABS ? edit_size(ed, a.value) : edit_op(ed, OP_NEG, a.value, NULL),
                         a.fraction_bits);
    }
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
        return whole(ed, e->op, recast(r, e->args[0]));
    case OP_MUL:
        return product(r, e, trimmed(r, e->args[0]), trimmed(r, e->args[1]));
    case OP_DIV:
        return quotient(r, e);
    default:
        return e->op == OP_SQRT || op_is_maths(e->op) ? curved(r, e) : side_by_side(r, e);
    }
}

struct number recast_in_fixed_point(struct recaster *r, const sl_expr *e)
{
    struct number result = e->op <= OP_READ ? leaf(r, e) : fixed_operator(r, e);
    if (!r->skips_own || e->op != OP_READ || e->func != r->func)
        result.saturates = edit_either(r->ed, result.saturates, operands_saturate(r, e));
    return result;
}
