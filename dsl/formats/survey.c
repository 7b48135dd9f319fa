/* What in an algorithm can take a format, and which of its sums lose nothing when they cancel. */
#include "dsl/formats/editor.h"

#include <math.h>

/* An editor only for questions, which leaves `p` as it is. */
static struct editor reader_of(struct arena *arena, const sl_pipeline *p)
{
    sl_pipeline *copy = arena_copy(arena, p, sizeof *p);
    copy->arena = arena;
    copy->exprs.at = arena_copy(arena, p->exprs.at, sizeof(sl_expr *) * (size_t)p->exprs.count);
    copy->exprs.capacity = p->exprs.count;
    struct editor ed = editor_open(copy);
    VEC_EACH(func, p->funcs)
        edit_learn(&ed, func);
    return ed;
}

/* ---- Subjects ---- */

static void add_float(struct editor *ed, struct subject *subject, sl_expr *e, bool is_held)
{
    subject->type = type_covering(subject->floats.count ? subject->type : e->type, e->type);
    VEC_PUSH(ed->arena, subject->floats, e);
    if (!is_held || (e->op == OP_CONST && isinf(value_real(e->type, e->value))))
        return;
    VEC_PUSH(ed->arena, subject->held, e);
    subject->size = fmax(subject->size, bounds_size(edit_bounds(ed, e)));
}

static void survey_definition(struct editor *ed, struct subject *subject, const sl_func *func,
                              const struct definition *definition)
{
    bool is_sum = definition->rvars.count && addends_of(ed, func, definition, definition->values[0]).count;
    struct expr_order exprs = definition_exprs(ed->arena, func, definition);
    subject->is_computed = true;
    subject->has_sums |= is_sum;
    VEC_EACH(e, exprs) {
        bool is_value = false;
        for (int i = 0; i < func->tuple_size; i++)
            is_value |= e == definition->values[i] ||
                        (definition->approx && definition->approx->values && e == definition->approx->values[i]);
        subject->has_maths |= op_is_maths(e->op);
        bool may_saturate = op_is_maths(e->op) || e->op == OP_SQRT || (e->op == OP_DIV && e->args[1]->op != OP_CONST);
        if (e->type.kind == SL_FLOAT)
            add_float(ed, subject, e, may_saturate || (is_value && !(is_sum && func->owner)));
    }
}

subject_list algorithm_subjects(struct arena *arena, const sl_pipeline *p)
{
    struct editor ed = reader_of(arena, p);
    int scalars = p->scalars.count;
    struct subject *all = NEW_ARRAY(arena, struct subject, scalars + p->funcs.count);
    VEC_EACH(func, p->funcs)
        VEC_EACH(definition, func->definitions)
            if (!func->list.capacity)
                survey_definition(&ed, &all[scalars + named_func(func)->id], func, definition);
    block_list blocks = blocks_within(arena, p->blocks);
    VEC_EACH(block, blocks)
        if (block->kind == BLOCK_ASSIGNMENT)
            survey_definition(&ed, &all[scalars + block->array->id], block->array, block->definition);
    VEC_EACH(e, p->exprs) {
        struct subject *source = e->op == OP_SCALAR ? &all[e->scalar->id]
                                 : e->op == OP_READ ? &all[scalars + e->func->id]
                                                    : NULL;
        if (source && !source->is_computed && e->type.kind == SL_FLOAT && !(e->func && e->func->owner))
            add_float(&ed, source, e, true);
    }
    subject_list subjects = {0};
    for (int i = 0; i < scalars + p->funcs.count; i++) {
        all[i].scalar = i < scalars ? p->scalars.at[i] : NULL;
        all[i].func = i < scalars ? NULL : p->funcs.at[i - scalars];
        all[i].name = i < scalars ? all[i].scalar->name : all[i].func->name;
        if (all[i].floats.count)
            VEC_PUSH(arena, subjects, all[i]);
    }
    return subjects;
}

/* ---- Values that are never rounded ---- */

static bool fits_exactly(sl_type type, double size, double grain)
{
    return grain > 0 && size <= ldexp(grain, type_fraction_bits(type) + 1) && size <= ldexp(1, type_bias(type)) &&
           grain >= ldexp(1, 1 - type_bias(type));
}

static bool operator_is_exact(struct editor *ed, const sl_expr *e)
{
    struct bounds a = edit_bounds(ed, e->args[0]), b = edit_bounds(ed, e->args[e->arg_count - 1]);
    double size = bounds_size(edit_bounds(ed, e));
    /* A result that was rounded down to the limit must not pass. */
    size = nextafter(size, INFINITY);
    if (e->op == OP_CAST)
        return (e->args[0]->type.kind == SL_FLOAT && type_covers(e->type, e->args[0]->type)) ||
               fits_exactly(e->type, size, a.grain);
    if (e->op == OP_MUL || e->op == OP_DIV) {
        bool scales =
            (b.low == b.high && b.least == b.grain) || (e->op == OP_MUL && a.low == a.high && a.least == a.grain);
        return scales || (e->op == OP_MUL && fits_exactly(e->type, size, a.grain * b.grain));
    }
    if (e->op == OP_ADD || e->op == OP_SUB)
        return fits_exactly(e->type, size, fmin(a.grain, b.grain));
    return e->op != OP_SQRT && !op_is_maths(e->op);
}

/* `is_exact` is by expression. A function's own earlier values are taken to be exact, and so are if all its steps are.
 */
static bool definition_is_exact(struct editor *ed, const sl_func *func, const struct definition *definition,
                                const bool *func_is_exact, bool *is_exact)
{
    struct expr_order exprs = definition_exprs(ed->arena, func, definition);
    VEC_EACH(e, exprs) {
        is_exact[e->id] = e->type.kind != SL_FLOAT ||
                          (e->op == OP_READ ? func_is_exact[e->func->id] : e->op < OP_READ || operator_is_exact(ed, e));
        for (int i = 0; e->type.kind == SL_FLOAT && i < e->arg_count; i++)
            is_exact[e->id] &= is_exact[e->args[i]->id];
    }
    bool are_exact = !definition->approx;
    for (int i = 0; i < func->tuple_size; i++)
        are_exact &= is_exact[definition->values[i]->id];
    return are_exact;
}

/* Floats that come in may have been rounded on their way, unless `trusts_inputs`. */
static void find_exact_sites(struct editor *ed, const sl_pipeline *p, bool trusts_inputs)
{
    bool *func_is_exact = NEW_ARRAY(ed->arena, bool, p->funcs.count),
         *is_exact = NEW_ARRAY(ed->arena, bool, p->expr_count);
    VEC_EACH(func, p->funcs) {
        func_is_exact[func->id] =
            func->kind == FUNC_DEFINED || (trusts_inputs && func->kind != FUNC_ARRAY && !func->result && !func->next);
        VEC_EACH(definition, func->definitions)
            func_is_exact[func->id] &= definition_is_exact(ed, func, definition, func_is_exact, is_exact);
    }
    VEC_EACH(site, p->sites) {
        if (!site->is_watched)
            continue;
        definition_is_exact(ed, site->func, site->definition, func_is_exact, is_exact);
        *(trusts_inputs ? &site->is_as_given : &site->is_harmless) =
            is_exact[site->expr->args[0]->id] && is_exact[site->expr->args[1]->id];
    }
}

void sites_find_harmless(const sl_pipeline *p)
{
    struct arena *arena = arena_new();
    struct editor ed = reader_of(arena, p);
    find_exact_sites(&ed, p, true);
    find_exact_sites(&ed, p, false);
    arena_free(arena);
}
