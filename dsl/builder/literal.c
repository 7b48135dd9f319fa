/* Drafts, and the literals among them: exact numbers that wait for a type. */
#include "dsl/builder/draft.h"

#include <math.h>

#define TYPE_DOUBLE SL_F(64)

enum { LITERAL_BITS = 120 };

sl_expr *draft_new(sl_pipeline *p, struct draft draft)
{
    if (!drafts_present(p, draft.expr.arg_count, draft.expr.args))
        return NULL;
    for (int i = 0; i < draft.expr.arg_count; i++)
        draft.depth = MAX(draft.depth, draft_of(draft.expr.args[i])->depth + 1);
    if (draft.depth > MAX_DEPTH) {
        build_error(p, "an expression is more than %d operators deep", MAX_DEPTH);
        return build_hint(p, "use a reduction, or split it into several functions");
    }
    if (++builder_of(p)->draft_count > MAX_DRAFTS) {
        build_error(p, "the kernel has more than %d operators and operands", MAX_DRAFTS);
        return build_hint(p, "a reduction says what a long C loop says, in less");
    }
    draft.expr.args = arena_copy(p->arena, draft.expr.args, sizeof(sl_expr *) * (size_t)draft.expr.arg_count);
    return arena_copy(p->arena, &draft, sizeof draft);
}

bool drafts_present(sl_pipeline *p, int count, sl_expr *const *drafts)
{
    for (int i = 0; i < count; i++)
        if (!drafts || !drafts[i])
            return build_error(p, "the builder was given NULL for an expression");
    return sl_ok(p);
}

bool drafts_plain(sl_pipeline *p, int count, sl_expr *const *drafts)
{
    if (!drafts_present(p, count, drafts))
        return false;
    for (int i = 0; i < count; i++) {
        if (draft_of(drafts[i])->kind != DRAFT_TUPLE)
            continue;
        const sl_func *func = drafts[i]->func;
        build_error(p, "%s of %d values stands where one is needed",
                    func ? arena_format(p->arena, "the tuple '%s'", func->name) : "a tuple", drafts[i]->arg_count);
        return build_hint(p, "choose an element, as in %s(...)[0]", func ? func->name : "f");
    }
    return true;
}

bool is_literal(sl_expr *e)
{
    return draft_of(e)->kind == DRAFT_INTEGER || draft_of(e)->kind == DRAFT_REAL;
}

sl_expr *algorithm_constant(sl_pipeline *p, sl_type type, datum value)
{
    return draft_new(p, (struct draft){.expr = {.op = OP_CONST, .type = type, .value = value}});
}

static sl_expr *too_large(sl_pipeline *p)
{
    build_error(p, "a literal takes more than %d bits", LITERAL_BITS);
    return build_hint(p, "literals are exact; cast one, as in u64(1), for arithmetic that wraps");
}

sl_expr *literal_integer(sl_pipeline *p, wide value)
{
    if (range_bits((struct range){value, value}) > LITERAL_BITS)
        return too_large(p);
    return draft_new(
        p, (struct draft){.expr.type = TYPE_INDEX, .kind = DRAFT_INTEGER, .integer = value, .real = (double)value});
}

sl_expr *sl_int(sl_pipeline *p, int64_t value)
{
    return literal_integer(p, value);
}

sl_expr *sl_uint(sl_pipeline *p, uint64_t value)
{
    return literal_integer(p, value);
}

sl_expr *sl_double(sl_pipeline *p, double value)
{
    return draft_new(p, (struct draft){.expr.type = TYPE_DOUBLE, .kind = DRAFT_REAL, .real = value});
}

sl_expr *sl_float(sl_pipeline *p, float value)
{
    return algorithm_constant(p, SL_F(32), value_of_real(SL_F(32), value));
}

static sl_expr *fold_product(sl_pipeline *p, wide a, wide b)
{
    wide product = 0;
    return __builtin_mul_overflow(a, b, &product) ? too_large(p) : literal_integer(p, product);
}

static sl_expr *fold_bit_count(sl_pipeline *p, enum op op, sl_expr *a)
{
    const sl_expr *typed = literal_beside(p, a, TYPE_INDEX);
    return typed ? sl_uint(p, op_evaluate(op, typed->type, &typed->type, &typed->value)) : NULL;
}

static sl_expr *fold_integers(sl_pipeline *p, enum op op, wide a, wide b)
{
    if (op == OP_MUL)
        return fold_product(p, a, b);
    bool is_shift = op == OP_SHL || op == OP_SHR || op == OP_ROUNDING_SHR;
    wide left = op == OP_SHL ? b : -b;
    if (is_shift && left > 0)
        return fold_product(p, a, (wide)1 << MIN(left, LITERAL_BITS + 1));
    return literal_integer(p, integer_result(op, 64, a, b));
}

sl_expr *literal_fold(sl_pipeline *p, enum op op, sl_expr *a, sl_expr *b)
{
    static double (*const maths[])(double) = {exp, log, sin, cos, tanh};
    if (op_is_maths(op))
        return sl_double(p, op == OP_POW ? pow(draft_of(a)->real, draft_of(b)->real)
                                         : maths[op - OP_EXP](draft_of(a)->real));
    if (op == OP_POPCOUNT || op == OP_CLZ)
        return fold_bit_count(p, op, a);
    if (draft_of(a)->kind == DRAFT_INTEGER && draft_of(b)->kind == DRAFT_INTEGER)
        return fold_integers(p, op, draft_of(a)->integer, draft_of(b)->integer);
    const sl_type types[] = {TYPE_DOUBLE, TYPE_DOUBLE};
    const datum args[] = {value_of_real(TYPE_DOUBLE, draft_of(a)->real), value_of_real(TYPE_DOUBLE, draft_of(b)->real)};
    uint64_t result = op_evaluate(op, TYPE_DOUBLE, types, args);
    return op_is_comparison(op) ? sl_uint(p, result) : sl_double(p, value_real(TYPE_DOUBLE, result));
}

sl_expr *literal_cast(sl_pipeline *p, enum op op, sl_type type, sl_expr *a)
{
    if (draft_of(a)->kind == DRAFT_INTEGER)
        return algorithm_constant(p, type, integer_converted(type, draft_of(a)->integer, op == OP_SAT));
    datum value = value_of_real(TYPE_DOUBLE, draft_of(a)->real);
    return algorithm_constant(p, type, op_evaluate(op, type, &a->type, &value));
}

sl_expr *literal_beside(sl_pipeline *p, sl_expr *e, sl_type type)
{
    if (!e || !is_literal(e))
        return e;
    const struct draft *draft = draft_of(e);
    if (draft->kind == DRAFT_REAL)
        return literal_cast(p, OP_CAST, type.kind == SL_FLOAT ? type : TYPE_DOUBLE, e);
    struct range range = type_range(type);
    if (type.kind == SL_FLOAT || range_holds(range, draft->integer))
        return literal_cast(p, OP_CAST, type, e);
    build_error(p, "the literal %s%s does not fit %s, which holds %s to %s", wide_string(p->arena, draft->integer),
                draft->name ? arena_format(p->arena, " (%s)", draft->name) : "", type_name(p->arena, type),
                wide_string(p->arena, range.lo), wide_string(p->arena, range.hi));
    int bits = range_bits(range_union(range, (struct range){draft->integer, draft->integer}));
    sl_type wider =
        type_of_kind(range.lo < 0 || draft->integer < 0 ? SL_INT : SL_UINT, 1 << ceil_log2(MAX(MIN(bits, 64), 8)));
    return build_hint(p, "a literal takes the type beside it, else i32; cast one of the two, as in %s(...)",
                      type_name(p->arena, wider));
}
