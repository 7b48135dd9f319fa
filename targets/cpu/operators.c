/* The operators in C. Where bounds show that nothing overflows they are C's own, which reads well and lets Polly see
 * affine indices; elsewhere they go through unsigned arithmetic or a helper, so that nothing is undefined. */
#include "targets/cpu/printer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *real_literal(struct arena *arena, sl_type type, double real)
{
    if (!isfinite(real))
        return arena_format(arena, "(%s)%s", cpu_type(type), isnan(real) ? "NAN" : real < 0 ? "-INFINITY" : "INFINITY");
    const char *digits = "";
    for (int precision = 6; precision <= 17; precision++) {
        digits = arena_format(arena, "%.*g", precision, real);
        if ((type.bits == 32 ? strtof(digits, NULL) : strtod(digits, NULL)) == real)
            break;
    }
    return arena_format(arena, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0", type.bits == 32 ? "f" : "");
}

const char *cpu_literal(struct arena *arena, sl_type type, uint64_t value)
{
    if (type.kind == SL_FLOAT)
        return real_literal(arena, type, value_real(type, value));
    wide number = value_number(type, value);
    if (number == INT32_MIN || number == INT64_MIN)
        return number == INT32_MIN ? "INT32_MIN" : "INT64_MIN";
    struct text text = {.arena = arena};
    text_wide(&text, number);
    text_format(&text, "%s", type.kind == SL_UINT && number > INT32_MAX ? "u" : "");
    return text.data;
}

const char *cpu_operand(struct arena *arena, struct code code)
{
    return code.is_compound ? arena_format(arena, "(%s)", code.text) : code.text;
}

static struct code simple(const char *text)
{
    return (struct code){.text = text};
}

static struct code cast(struct cpu_printer *c, sl_type type, struct code a)
{
    return simple(arena_format(c->arena, "(%s)%s", cpu_type(type), cpu_operand(c->arena, a)));
}

static struct code infix(struct cpu_printer *c, struct code a, const char *symbol, struct code b)
{
    return (struct code){
        .text = arena_format(c->arena, "%s %s %s", cpu_operand(c->arena, a), symbol, cpu_operand(c->arena, b)),
        .is_compound = true};
}

static struct code call(struct cpu_printer *c, const char *helper, sl_type type, const char *arguments)
{
    return simple(arena_format(c->arena, "%s(%s)", cpu_helper(c, helper, cpu_work_type(type)), arguments));
}

static struct code call_on_two(struct cpu_printer *c, const char *helper, sl_type type, struct code a, struct code b)
{
    return call(c, helper, type, arena_format(c->arena, "%s, %s", a.text, b.text));
}

static struct code number(struct cpu_printer *c, wide value)
{
    return simple(cpu_literal(c->arena, value < 0 ? SL_I(64) : SL_U(64), (uint64_t)value));
}

static struct code call_with_limits(struct cpu_printer *c, const char *helper, sl_type type, struct code a,
                                    struct range limits)
{
    return call(c, helper, type,
                arena_format(c->arena, "%s, %s, %s", a.text, number(c, limits.lo).text, number(c, limits.hi).text));
}

/* The value of `type` that has the low bits of `a`. */
static struct code wrapped(struct cpu_printer *c, sl_type type, struct code a)
{
    if (type.bits == 8 * type_bytes(type))
        return cast(c, type, a);
    if (type.kind == SL_INT)
        return call_on_two(c, "extend", type, a, number(c, type.bits));
    return cast(c, type, infix(c, a, "&", number(c, type_range(type).hi)));
}

static bool within(struct range inner, struct range outer)
{
    return inner.lo >= outer.lo && inner.hi <= outer.hi;
}

static struct code unsigned_work(struct cpu_printer *c, sl_type type, struct code a)
{
    return cast(c, SL_U(cpu_work_type(type).bits), a);
}

static struct code conversion(struct cpu_printer *c, const sl_expr *e, struct code a)
{
    sl_type from = e->args[0]->type;
    struct range limits = type_range(e->type);
    if (e->type.kind == SL_FLOAT || (from.kind != SL_FLOAT && within(a.bounds.range, limits)))
        return cast(c, e->type, a);
    if (from.kind == SL_FLOAT)
        return cast(c, e->type, call_with_limits(c, "truncate", e->type, a, limits));
    if (e->op == OP_CAST)
        return wrapped(c, e->type, a);
    struct range source = type_range(from);
    return cast(
        c, e->type,
        call_with_limits(c, "clamp", from, a, (struct range){MAX(limits.lo, source.lo), MIN(limits.hi, source.hi)}));
}

static struct code maths_operator(struct cpu_printer *c, const sl_expr *e, struct code a, struct code b)
{
    void **is_printed = map_slot(c->arena, &c->has_helper, "maths", strlen("maths"));
    if (!*is_printed)
        maths_print_c(&c->helpers);
    *is_printed = c;
    return simple(arena_format(c->arena, "sluice_%s(%s%s%s)", op_name(e->op), a.text, e->arg_count > 1 ? ", " : "",
                               e->arg_count > 1 ? b.text : ""));
}

static struct code float_operator(struct cpu_printer *c, const sl_expr *e, struct code a, struct code b)
{
    if (op_is_maths(e->op))
        return maths_operator(c, e, a, b);
    if (op_is_infix(e->op))
        return infix(c, a, op_name(e->op), b);
    if (e->op == OP_NEG)
        return (struct code){.text = arena_format(c->arena, "-(%s)", a.text), .is_compound = true};
    const char *name = e->op == OP_ABS ? "fabs" : e->op == OP_ROUND ? "nearbyint" : op_name(e->op);
    return simple(arena_format(c->arena, "%s%s(%s)", name, e->type.bits == 32 ? "f" : "", a.text));
}

/* + - and *. */
static struct code arithmetic(struct cpu_printer *c, enum op op, sl_type type, struct code a, struct code b)
{
    const sl_type types[] = {SL_I(64), SL_I(64)};
    const struct bounds args[] = {a.bounds, b.bounds};
    struct range exact = type.bits <= 32 ? op_bounds(op, SL_I(64), types, args).range : type_range(SL_I(64));
    if (!within(exact, type_range(TYPE_INDEX)) || (exact.lo < 0 && type.kind == SL_UINT))
        return wrapped(c, type, infix(c, unsigned_work(c, type, a), op_name(op), unsigned_work(c, type, b)));
    struct code result = infix(c, a, op_name(op), b);
    return within(exact, type_range(type)) ? result : wrapped(c, type, result);
}

static struct code division(struct cpu_printer *c, const sl_expr *e, struct code a, struct code b)
{
    if (a.bounds.range.lo >= 0 && b.bounds.range.lo > 0)
        return infix(c, a, op_name(e->op), b);
    return wrapped(c, e->type, call_on_two(c, e->op == OP_DIV ? "div" : "mod", e->type, a, b));
}

static struct code shift(struct cpu_printer *c, const sl_expr *e, struct code a, struct code count)
{
    enum { BEYOND_ANY_WIDTH = 127 };
    sl_type work = cpu_work_type(e->type);
    if (e->op != OP_ROUNDING_SHR && within(count.bounds.range, (struct range){0, work.bits - 1})) {
        if (e->op == OP_SHL)
            return wrapped(c, e->type, infix(c, unsigned_work(c, work, a), "<<", count));
        return infix(c, work.bits == 64 ? cast(c, work, a) : a, ">>", count);
    }
    struct range counts = {e->args[1]->type.kind == SL_INT ? -BEYOND_ANY_WIDTH : 0, BEYOND_ANY_WIDTH};
    if (!within(count.bounds.range, counts))
        count = call_with_limits(c, "clamp", e->args[1]->type, count, counts);
    count = cast(c, TYPE_INDEX, count);
    if (e->op == OP_SHL)
        count = simple(arena_format(c->arena, "-%s", count.text));
    return wrapped(c, e->type,
                   call_on_two(c, e->op == OP_ROUNDING_SHR ? "rounding_shift_right" : "shift_right", work, a, count));
}

static struct code bit_count(struct cpu_printer *c, const sl_expr *e, struct code a)
{
    sl_type pattern = SL_U(e->type.bits);
    struct code count = call(c, e->op == OP_CLZ ? "bit_length" : "popcount", pattern, wrapped(c, pattern, a).text);
    return wrapped(c, e->type, e->op == OP_CLZ ? infix(c, number(c, pattern.bits), "-", count) : count);
}

static struct code integer_operator(struct cpu_printer *c, const sl_expr *e, struct code a, struct code b)
{
    const struct code zero = {.text = "0", .bounds = bounds_of_value(e->type, 0)};
    switch (e->op) {
    case OP_NEG:
        return arithmetic(c, OP_SUB, e->type, zero, a);
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        return arithmetic(c, e->op, e->type, a, b);
    case OP_NOT:
        return wrapped(c, e->type, simple(arena_format(c->arena, "~%s", unsigned_work(c, e->type, a).text)));
    case OP_ABS:
    case OP_ABSD:
        return cast(c, e->type, call_on_two(c, "absd", e->args[0]->type, a, e->op == OP_ABS ? zero : b));
    case OP_POPCOUNT:
    case OP_CLZ:
        return bit_count(c, e, a);
    case OP_DIV:
    case OP_MOD:
        return division(c, e, a, b);
    case OP_SHL:
    case OP_SHR:
    case OP_ROUNDING_SHR:
        return shift(c, e, a, b);
    default:
        return infix(c, a, op_name(e->op), b);
    }
}

static struct code operator_text(struct cpu_printer *c, const sl_expr *e, struct code a, struct code b)
{
    if (e->op == OP_SELECT)
        return (struct code){.text = arena_format(c->arena, "%s ? %s : %s", cpu_operand(c->arena, a),
                                                  cpu_operand(c->arena, c->codes[e->args[1]->id]),
                                                  cpu_operand(c->arena, b)),
                             .is_compound = true};
    if (e->op == OP_BITS)
        return simple(arena_format(c->arena, "(union { %s from; %s to; }){%s}.to", cpu_type(e->args[0]->type),
                                   cpu_type(e->type), a.text));
    if (e->op == OP_CAST || e->op == OP_SAT)
        return conversion(c, e, a);
    if (e->op == OP_MIN || e->op == OP_MAX)
        return call_on_two(c, op_name(e->op), e->type, a, b);
    return e->args[0]->type.kind == SL_FLOAT ? float_operator(c, e, a, b) : integer_operator(c, e, a, b);
}

static struct bounds printed_bounds(void *context, const sl_expr *leaf)
{
    const struct cpu_printer *c = context;
    return c->codes[leaf->id].bounds;
}

struct code cpu_operator(struct cpu_printer *c, const sl_expr *e)
{
    struct code code = operator_text(c, e, c->codes[e->args[0]->id], c->codes[e->args[e->arg_count - 1]->id]);
    for (int i = 0; i < e->arg_count; i++)
        code.reads_memory |= c->codes[e->args[i]->id].reads_memory;
    code.bounds = expr_bounds(&(struct bounds_walk){printed_bounds, c, &c->bounds, c->bodies_printed}, e);
    return code;
}
