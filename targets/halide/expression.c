/* Expressions in Halide. Where its meaning differs or is undefined, and the operands' bounds do not rule that case
 * out, they go through the functions of guards.hpp. */
#include "targets/halide/exporter.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Types and constants ---- */

static bool is_bool(sl_type type)
{
    return type_equal(type, TYPE_BOOL);
}

/* Halide has no such width, so the value lies in a wider type. */
static bool is_narrow(sl_type type)
{
    return type.bits != 8 * type_bytes(type) && !is_bool(type);
}

static sl_type holder_of(sl_type type)
{
    return is_bool(type) ? type : type_of_kind(type.kind, 8 * type_bytes(type));
}

const char *cpp_type(struct arena *arena, sl_type type)
{
    if (type.kind == SL_FLOAT)
        return type.bits == 32 ? "float" : "double";
    return is_bool(type) ? "bool"
                         : arena_format(arena, "%sint%d_t", type.kind == SL_UINT ? "u" : "", holder_of(type).bits);
}

static const char *cast_text(struct arena *arena, sl_type type, const char *text)
{
    return arena_format(arena, "%s(%s)", is_bool(type) ? "cast<bool>" : type_name(arena, holder_of(type)), text);
}

/* The fewest digits that give the number back. */
static const char *real_literal(struct arena *arena, sl_type type, double real)
{
    if (!isfinite(real))
        return arena_format(arena, "%s(%s)", cpp_type(arena, type),
                            isnan(real) ? "NAN"
                            : real < 0  ? "-INFINITY"
                                        : "INFINITY");
    const char *digits = "";
    for (int count = 6; count <= 17; count++) {
        digits = arena_format(arena, "%.*g", count, real);
        if ((type.bits == 32 ? strtof(digits, NULL) : strtod(digits, NULL)) == real)
            break;
    }
    return arena_format(arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", type.bits == 32 ? "f" : "");
}

static bool fits_int(sl_type type, uint64_t value)
{
    return type.kind != SL_FLOAT && value_number(type, value) > INT32_MIN && value_number(type, value) <= INT32_MAX;
}

const char *cpp_literal(struct arena *arena, sl_type type, uint64_t value)
{
    if (type.kind == SL_FLOAT)
        return real_literal(arena, type, value_real(type, value));
    if (is_bool(type))
        return value ? "true" : "false";
    if (type.kind == SL_UINT)
        return arena_format(arena, "%llu%s", (unsigned long long)value, fits_int(type, value) ? "" : "u");
    if ((int64_t)value == INT64_MIN || (int64_t)value == INT32_MIN)
        return (int64_t)value == INT64_MIN ? "INT64_MIN" : "INT32_MIN";
    return arena_format(arena, "%lld", (long long)value);
}

const char *halide_constant(struct arena *arena, sl_type type, uint64_t value)
{
    const char *literal = cpp_literal(arena, type, value);
    if (type_equal(type, TYPE_INDEX) || type_equal(type, SL_F(32)))
        return literal;
    if (fits_int(type, value))
        return cast_text(arena, type, is_bool(type) ? (value ? "1" : "0") : literal);
    return arena_format(arena, type.kind == SL_FLOAT ? "Expr(%.0s%s)" : "Expr(%s(%s))", cpp_type(arena, type), literal);
}

/* ---- Phrases ---- */

static PRINTF_LIKE(2, 3) struct phrase primary(const struct exporter *x, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct phrase phrase = {arena_vformat(x->arena, format, arguments), PRIMARY};
    va_end(arguments);
    return phrase;
}

static struct phrase cast_to(const struct exporter *x, sl_type type, struct phrase a)
{
    return (struct phrase){cast_text(x->arena, type, a.text), PRIMARY};
}

/* Parentheses also stand where C++ would not need them but a reader does: in all but sums and products. */
static const char *enclosed(const struct exporter *x, struct phrase a, enum precedence around, bool is_left)
{
    bool is_plain =
        a.precedence == PRIMARY || (a.precedence == around && is_left && around != EQUALITY && around != ORDER) ||
        (a.precedence > around && (around <= LOGICAL_AND || around == EQUALITY || around == ORDER || around == SUM) &&
         a.precedence >= (around <= LOGICAL_AND ? EQUALITY : SUM));
    return is_plain ? a.text : arena_format(x->arena, "(%s)", a.text);
}

static struct phrase infix(const struct exporter *x, struct phrase a, enum op op, bool is_logical, struct phrase b)
{
    static const enum precedence levels[OP_COUNT] = {
        [OP_ADD] = SUM,     [OP_SUB] = SUM,     [OP_MUL] = PRODUCT, [OP_DIV] = PRODUCT, [OP_MOD] = PRODUCT,
        [OP_AND] = BIT_AND, [OP_OR] = BIT_OR,   [OP_XOR] = BIT_XOR, [OP_SHL] = SHIFT,   [OP_SHR] = SHIFT,
        [OP_EQ] = EQUALITY, [OP_NE] = EQUALITY, [OP_LT] = ORDER,    [OP_LE] = ORDER};
    enum precedence level = !is_logical ? levels[op] : op == OP_AND ? LOGICAL_AND : LOGICAL_OR;
    return (struct phrase){arena_format(x->arena, "%s %s%s %s", enclosed(x, a, level, true), op_name(op),
                                        is_logical ? op_name(op) : "", enclosed(x, b, level, false)),
                           level};
}

static struct phrase operand(const struct exporter *x, const sl_expr *e, int i)
{
    return x->phrases[e->args[i]->id];
}

/* Beside an Expr, a C++ int takes its type. */
static struct phrase bare_operand(const struct exporter *x, const sl_expr *e, int i)
{
    const sl_expr *arg = e->args[i];
    bool is_bare =
        arg->op == OP_CONST && fits_int(arg->type, arg->value) && !is_bool(arg->type) && e->args[!i]->op != OP_CONST;
    return is_bare ? (struct phrase){cpp_literal(x->arena, arg->type, arg->value), PRIMARY} : operand(x, e, i);
}

static struct range range_of(struct exporter *x, const sl_expr *e)
{
    return interval_of(&x->intervals, e).range;
}

static bool lies_within(struct range inner, struct range outer)
{
    return inner.lo >= outer.lo && inner.hi <= outer.hi;
}

/* ---- Indices ---- */

static bool is_quasi_affine(const sl_expr *e, int *budget)
{
    if (e->op == OP_SCALAR)
        return e->scalar->is_size;
    if (--*budget < 0 || !type_equal(e->type, TYPE_INDEX) || e->op == OP_READ)
        return false;
    if (e->op < OP_READ)
        return true;
    bool is_scaled = (e->op == OP_MUL || e->op == OP_DIV || e->op == OP_MOD) &&
                     (e->args[0]->op == OP_CONST || e->args[1]->op == OP_CONST);
    return (is_scaled || e->op == OP_ADD || e->op == OP_SUB || e->op == OP_MIN || e->op == OP_MAX) &&
           is_quasi_affine(e->args[0], budget) && is_quasi_affine(e->args[1], budget);
}

static bool varies_with_sizes(const sl_expr *extent)
{
    return extent->op != OP_CONST;
}

/* Halide must be able to bound every index, and knows less than Sluice does. So one that it may not follow is clamped
 * to what it is known to lie in. */
static const char *index_text(struct exporter *x, const sl_func *func, int dim, const sl_expr *index, bool is_bounded)
{
    const char *text = x->phrases[index->id].text;
    struct range range = range_of(x, index);
    bool is_affine = is_quasi_affine(index, &(int){64});
    if (func->kind != FUNC_DEFINED && !is_bounded) {
        const sl_expr *extent = func->extents[dim];
        bool is_inside = lies_within(range, (struct range){0, extent_value(extent, NULL) - 1});
        bool is_by_type = index->op == OP_CAST && index->args[0]->op == OP_READ && !is_narrow(index->args[0]->type) &&
                          lies_within(type_range(index->args[0]->type), range) && !varies_with_sizes(extent);
        if ((is_affine && (is_inside || x->p->scalars.count)) || (is_by_type && is_inside) || index->op < OP_SCALAR)
            return text;
        if (varies_with_sizes(extent))
            return arena_format(x->arena, "clamp(%s, 0, %s - 1)", text, x->phrases[extent->id].text);
        range = (struct range){0, extent_value(extent, NULL) - 1};
    } else if (is_affine || is_bounded || range.hi - range.lo >= INT32_MAX || range.lo == INT32_MIN) {
        return text;
    }
    return arena_format(x->arena, "clamp(%s, %lld, %lld)", text, (long long)range.lo, (long long)range.hi);
}

const char *indices_text(struct exporter *x, const sl_func *func, sl_expr *const *indices, bool is_bounded)
{
    struct text text = {.arena = x->arena};
    for (int d = 0; d < func->rank; d++) {
        int dim = file_dim(func, d);
        text_format(&text, "%s%s", d ? ", " : "", index_text(x, func, dim, indices[dim], is_bounded));
    }
    return text_string(&text);
}

static struct phrase read_phrase(struct exporter *x, const sl_expr *e)
{
    const sl_func *func = e->func;
    bool is_bounded = func != x->func && (func->boundary != BOUNDARY_NONE || func->is_continuous);
    const char *indices = indices_text(x, func, e->args, is_bounded);
    const char *name = func == x->func ? x->own : x->readers[func->id];
    return func->tuple_size > 1 ? primary(x, "%s(%s)[%d]", name, indices, e->index)
                                : primary(x, "%s(%s)", name, indices);
}

/* ---- Operators ---- */

static const char *type_text(const struct exporter *x, sl_type type)
{
    return arena_format(x->arena, "%s(%d)", type.kind == SL_UINT ? "UInt" : "Int", 8 * type_bytes(type));
}

/* From a value of the holder's type, or of u8 for a truth value. */
static struct phrase wrapped(const struct exporter *x, sl_type type, struct phrase a)
{
    if (is_bool(type))
        return infix(x, infix(x, a, OP_AND, false, primary(x, "1")), OP_NE, false, primary(x, "0"));
    return is_narrow(type) ? primary(x, "wrapped(%d, %s)", type.bits, a.text) : a;
}

static struct phrase conversion(struct exporter *x, const sl_expr *e)
{
    const sl_expr *from = e->args[0];
    struct phrase a = operand(x, e, 0);
    struct bounds bounds = interval_of(&x->intervals, from);
    struct range to = type_range(e->type);
    bool is_real = from->type.kind == SL_FLOAT;
    bool fits = is_real ? !bounds.maybe_nan && bounds.low >= (double)to.lo && bounds.high < (double)(to.hi + 1)
                        : lies_within(bounds.range, to);
    if (e->type.kind == SL_FLOAT || (fits && !is_bool(e->type)))
        return type_equal(holder_of(e->type), holder_of(from->type)) ? a : cast_to(x, e->type, a);
    if (is_real || e->op == OP_SAT) {
        if (!is_real && e->type.bits == 8 * type_bytes(e->type))
            return primary(x, "%s_sat(%s)", type_name(x->arena, e->type), a.text);
        a = primary(x, "%s(%s, %d, %s)", is_real ? "truncated" : "saturated", type_text(x, e->type), e->type.bits,
                    a.text);
        return is_bool(e->type) ? wrapped(x, e->type, a) : a;
    }
    /* Halide takes a narrowing to int32 for an overflow, unless it goes by way of unsigned. */
    if (e->type.kind == SL_INT && e->type.bits > 16)
        a = cast_to(x, SL_U(e->type.bits), a);
    return wrapped(x, e->type, is_bool(e->type) ? a : cast_to(x, e->type, a));
}

/* Whether +, - or * can leave the type. */
static bool can_overflow(struct exporter *x, const sl_expr *e)
{
    struct range a = e->op == OP_NEG ? (struct range){0, 0} : range_of(x, e->args[0]);
    struct range b = range_of(x, e->args[e->arg_count - 1]);
    for (int corner = 0; corner < 4; corner++) {
        wide first = corner & 1 ? a.hi : a.lo;
        wide second = corner & 2 ? b.hi : b.lo;
        wide result = e->op == OP_ADD ? first + second : first - second;
        if ((e->op == OP_MUL && __builtin_mul_overflow(first, second, &result)) ||
            !lies_within((struct range){result, result}, type_range(e->type)))
            return true;
    }
    return false;
}

static struct phrase arithmetic(struct exporter *x, const sl_expr *e, struct phrase a, struct phrase b)
{
    enum op op = e->op == OP_NEG ? OP_SUB : e->op;
    if (e->op == OP_NEG)
        a = primary(x, "0");
    if (!can_overflow(x, e) && !is_bool(e->type))
        return infix(x, a, op, false, b);
    if (e->type.kind == SL_UINT || e->type.bits <= 16)
        return wrapped(x, e->type, infix(x, a, op, false, b));
    sl_type unsigned_type = SL_U(e->type.bits);
    return wrapped(x, e->type,
                   cast_to(x, e->type,
                           infix(x, cast_to(x, unsigned_type, e->op == OP_NEG ? a : operand(x, e, 0)), op, false,
                                 cast_to(x, unsigned_type, operand(x, e, e->arg_count - 1)))));
}

static struct phrase division(struct exporter *x, const sl_expr *e, struct phrase a, struct phrase b)
{
    bool can_be_too_large = e->type.kind == SL_INT && range_of(x, e->args[0]).lo == type_range(e->type).lo &&
                            lies_within((struct range){-1, -1}, range_of(x, e->args[1]));
    if (!can_be_too_large)
        return is_bool(e->type) ? wrapped(x, e->type, infix(x, a, e->op, false, b)) : infix(x, a, e->op, false, b);
    return wrapped(x, e->type,
                   primary(x, "%s(%s, %s)", e->op == OP_DIV ? "divided" : "remainder_of", operand(x, e, 0).text,
                           operand(x, e, 1).text));
}

static struct phrase shift(struct exporter *x, const sl_expr *e, struct phrase a)
{
    const sl_expr *count = e->args[1];
    struct range range = range_of(x, e->args[0]);
    if (e->op != OP_ROUNDING_SHR && count->op == OP_CONST && count->value < (uint64_t)e->type.bits &&
        !is_bool(e->type)) {
        wide room = (type_range(e->type).hi + 1) >> count->value;
        struct phrase plain = infix(x, a, e->op, false, primary(x, "%d", (int)count->value));
        if (e->op == OP_SHR || lies_within(range, (struct range){-room, room - 1}))
            return plain;
        if (e->type.kind == SL_UINT || e->type.bits <= 16)
            return wrapped(x, e->type, plain);
    }
    if (e->op == OP_ROUNDING_SHR && count->op == OP_CONST && count->value - 1 < (uint64_t)e->type.bits - 1 &&
        range.hi + ((wide)1 << (count->value - 1)) <= type_range(holder_of(e->type)).hi && count->value < 32)
        return infix(x, infix(x, a, OP_ADD, false, primary(x, "%d", 1 << (count->value - 1))), OP_SHR, false,
                     primary(x, "%d", (int)count->value));
    struct phrase by = is_bool(count->type) ? cast_to(x, SL_U(8), operand(x, e, 1)) : operand(x, e, 1);
    const char *way = e->op == OP_SHL ? "left" : e->op == OP_SHR ? "right" : "to_nearest";
    return wrapped(x, e->type, primary(x, "shifted_%s(%s, %s)", way, a.text, by.text));
}

static struct phrase call(const struct exporter *x, const char *name, const sl_expr *e)
{
    struct text text = {.arena = x->arena};
    for (int i = 0; i < e->arg_count; i++)
        text_format(&text, "%s%s", i ? ", " : "",
                    (e->op == OP_MIN || e->op == OP_MAX ? bare_operand(x, e, i) : operand(x, e, i)).text);
    return primary(x, "%s(%s)", name, text.data);
}

/* Halide's own operators on truth values, where it has them. */
static bool logic(const struct exporter *x, const sl_expr *e, struct phrase *result)
{
    if (e->op == OP_NOT)
        *result = primary(x, "!%s", enclosed(x, operand(x, e, 0), PRIMARY, false));
    else if (e->op == OP_AND || e->op == OP_OR || e->op == OP_MIN || e->op == OP_MAX)
        *result =
            infix(x, operand(x, e, 0), e->op == OP_AND || e->op == OP_MIN ? OP_AND : OP_OR, true, operand(x, e, 1));
    else if (e->op == OP_XOR || e->op == OP_ABSD || e->op == OP_NE || e->op == OP_EQ)
        *result = infix(x, operand(x, e, 0), e->op == OP_EQ ? OP_EQ : OP_NE, false, operand(x, e, 1));
    else if (e->op == OP_POPCOUNT || e->op == OP_CLZ)
        *result = e->op == OP_CLZ ? primary(x, "!%s", enclosed(x, operand(x, e, 0), PRIMARY, false)) : operand(x, e, 0);
    else
        return false;
    return true;
}

static struct phrase bit_count(const struct exporter *x, const sl_expr *e)
{
    int spare = 8 * type_bytes(e->type) - e->type.bits;
    const char *name = e->op == OP_CLZ ? "count_leading_zeros" : "popcount";
    if (spare == 0)
        return call(x, name, e);
    struct phrase count = primary(x, "%s(wrapped(%d, as_unsigned(%s)))", name, e->type.bits, operand(x, e, 0).text);
    return wrapped(
        x, e->type,
        cast_to(x, e->type, e->op == OP_CLZ ? infix(x, count, OP_SUB, false, primary(x, "%d", spare)) : count));
}

static struct phrase integer_phrase(struct exporter *x, const sl_expr *e)
{
    bool is_truth = is_bool(e->args[0]->type);
    struct phrase result;
    if (is_truth && logic(x, e, &result))
        return result;
    int last = e->arg_count - 1;
    bool is_shift = e->op >= OP_SHL && e->op <= OP_ROUNDING_SHR;
    struct phrase a = is_truth            ? cast_to(x, SL_U(8), operand(x, e, 0))
                      : last && !is_shift ? bare_operand(x, e, 0)
                                          : operand(x, e, 0);
    struct phrase b = is_truth ? cast_to(x, SL_U(8), operand(x, e, last)) : last ? bare_operand(x, e, 1) : a;
    switch (e->op) {
    case OP_NEG:
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        return arithmetic(x, e, a, b);
    case OP_DIV:
    case OP_MOD:
        return division(x, e, a, b);
    case OP_NOT:
        return wrapped(x, e->type, primary(x, "~%s", enclosed(x, a, PRIMARY, false)));
    case OP_POPCOUNT:
    case OP_CLZ:
        return bit_count(x, e);
    case OP_ABS:
    case OP_ABSD:
        return e->args[0]->type.kind == SL_INT && e->type.bits == 1 ? wrapped(x, e->type, call(x, op_name(e->op), e))
                                                                    : call(x, op_name(e->op), e);
    default:
        return is_shift             ? shift(x, e, a)
               : op_is_infix(e->op) ? infix(x, a, e->op, false, b)
                                    : call(x, op_name(e->op), e);
    }
}

struct phrase phrase_of(struct exporter *x, const sl_expr *e)
{
    switch (e->op) {
    case OP_CONST:
        return primary(x, "%s", halide_constant(x->arena, e->type, e->value));
    case OP_VAR:
        return primary(x, "%s", x->vars[e->index]);
    case OP_RVAR:
        return primary(x, "%s", x->rvars[e->rvar->id]);
    case OP_SCALAR:
        return primary(x, "%s", x->scalars[e->scalar->id]);
    case OP_READ:
        return read_phrase(x, e);
    case OP_CAST:
    case OP_SAT:
        return conversion(x, e);
    case OP_BITS:
        return primary(x, "reinterpret(%s(%d), %s)", e->type.kind == SL_FLOAT ? "Float" : "UInt", e->type.bits,
                       operand(x, e, 0).text);
    case OP_SELECT:
        return call(x, "select", e);
    default:
        break;
    }
    if (e->args[0]->type.kind != SL_FLOAT)
        return integer_phrase(x, e);
    if (e->op == OP_NEG) /* Halide's own minus is 0 - x, which loses the sign of 0 */
        return infix(x, operand(x, e, 0), OP_MUL, false, primary(x, "-1"));
    return op_is_infix(e->op) ? infix(x, operand(x, e, 0), e->op, false, operand(x, e, 1)) : call(x, op_name(e->op), e);
}
