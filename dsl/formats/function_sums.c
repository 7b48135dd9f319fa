/* Exact sums among functions. The update moves to a function whose values are the limbs of an accumulator, and those
 * who read the sum round that. */
#include "dsl/formats/editor.h"

struct summing {
    struct editor *ed;
    struct map accumulators; /* by function, for a reduction that has become one itself */
};

sl_expr *keep_watch(struct editor *ed, const struct definition *definition, const sl_expr *old, sl_func *func,
                    sl_expr *value)
{
    if (old->op != OP_WATCH)
        return value;
    value = edit_op(ed, OP_WATCH, value, old->args[1]);
    VEC_EACH(site, ed->p->sites)
        if (site->definition == definition && site->expr == old) {
            site->expr = value;
            site->func = func;
        }
    return value;
}

/* ---- Readers ---- */

static sl_expr **limbs_at(struct editor *ed, sl_func *func, sl_expr *const *indices)
{
    sl_expr **limbs = NEW_ARRAY(ed->arena, sl_expr *, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++)
        limbs[i] = edit_read(ed, func, i, indices);
    return limbs;
}

static void round_in(struct summing *s, const sl_func *func, struct definition *definition)
{
    struct editor *ed = s->ed;
    struct expr_order exprs = definition_exprs(ed->arena, func, definition);
    sl_expr **made = NEW_ARRAY(ed->arena, sl_expr *, ed->p->expr_count);
    VEC_EACH(e, exprs) {
        sl_expr *args[MAX_RANK];
        for (int i = 0; i < e->arg_count; i++)
            args[i] = made[e->args[i]->id];
        const struct accumulator *a =
            e->op == OP_READ && e->func != func ? map_get(&s->accumulators, &e->func, sizeof(sl_func *)) : NULL;
        made[e->id] = a ? accumulator_rounded(ed, a, limbs_at(ed, e->func, args)) : edit_like(ed, *e, args);
    }
    for (int d = 0; d < func->rank; d++)
        definition->args[d] = made[definition->args[d]->id];
    for (int i = 0; i < func->tuple_size; i++) {
        definition->values[i] = made[definition->values[i]->id];
        if (definition->approx)
            definition->approx->values[i] = made[definition->approx->values[i]->id];
    }
    VEC_EACH(site, ed->p->sites)
        if (site->definition == definition && made[site->expr->id] && made[site->expr->id]->op == site->expr->op)
            site->expr = made[site->expr->id];
}

/* ---- Sums ---- */

static sl_expr **summed_body(struct editor *ed, const struct accumulator *a, sl_func *sum,
                             const struct definition *update, const sl_expr *old, addend_list addends)
{
    sl_expr **limbs = limbs_at(ed, sum, update->args);
    VEC_EACH(addend, addends)
        accumulator_add(ed, a, limbs, addend);
    limbs[0] = keep_watch(ed, update, old, sum, limbs[0]);
    return limbs;
}

/* Makes `sum` the accumulator of the update, whose bodies add the two lists. */
static void define_limbs(struct editor *ed, const struct accumulator *a, sl_func *sum, const struct definition *first,
                         struct definition *update, const addend_list *addends)
{
    edit_types(ed, sum, a->count, a->types);
    struct definition *start = edit_pure_definition(ed, sum, first);
    for (int i = 0; i < a->count; i++)
        start->values[i] = edit_constant(ed, a->types[i], 0);
    edit_forget_sums(ed, update);
    update->values = summed_body(ed, a, sum, update, update->values[0], addends[0]);
    if (update->approx) {
        update->approx->values = summed_body(ed, a, sum, update, update->approx->values[0], addends[1]);
        update->approx->func = sum;
    }
    update->is_exact = false;
    sum->definitions.count = 0;
    VEC_PUSH(ed->arena, sum->definitions, start);
    VEC_PUSH(ed->arena, sum->definitions, update);
}

static bool is_reduction(struct editor *ed, const sl_func *func, const struct definition *update)
{
    VEC_EACH(rvar, update->rvars)
        if (!loop_moves_on(ed->arena, update, func->rank, rvar, rvar_at, update->rvars.at))
            return true;
    return false;
}

static bool starts_at_zero(const sl_func *func)
{
    const struct definition *pure = func->definitions.at[0];
    return func->definitions.count == 2 && !pure->approx && pure->values[0]->op == OP_CONST && !pure->values[0]->value;
}

/* Replaces definition k by one that adds the new function `sum` to what the function held before. */
static void read_limbs(struct editor *ed, const struct accumulator *a, sl_func *func, int k, sl_func *sum)
{
    struct definition *pure = func->definitions.at[0];
    bool joins_first = func->definitions.count == 2 && !pure->approx && pure->values[0]->op != OP_WATCH;
    struct definition *last = joins_first ? pure : edit_pure_definition(ed, func, pure);
    sl_expr **limbs = limbs_at(ed, sum, last->args);
    accumulator_add(ed, a, limbs,
                    (struct addend){.value = joins_first ? pure->values[0] : edit_read(ed, func, 0, last->args)});
    last->values[0] = accumulator_rounded(ed, a, limbs);
    func->definitions.at[k] = last;
    func->definitions.count -= joins_first;
}

static bool lower_update(struct summing *s, sl_func *func, int k)
{
    struct editor *ed = s->ed;
    struct definition *update = func->definitions.at[k];
    sl_type type = func->types[0];
    sl_expr *cheap = update->approx ? update->approx->values[0] : NULL;
    addend_list addends[] = {addends_of(ed, func, update, update->values[0]),
                             cheap ? addends_of(ed, func, update, cheap) : (addend_list){0}};
    update->is_exact = false;
    if (!addends[0].count || !is_reduction(ed, func, update))
        return true;
    if (cheap && !addends[1].count && !reads_own_point(cheap, func, update)) {
        diag_error(ed->p->diag, update->approx->where,
                   "the sum in '%s' cannot be exact: its approximate body is no sum", named_func(func)->name);
        return diag_hint(ed->p->diag, "let that body add a cheaper term, or skip the step");
    }
    bool is_own_accumulator = func->owner && starts_at_zero(func);
    struct bounds terms = k == 1 && !func->definitions.at[0]->approx
                              ? edit_bounds(ed, func->definitions.at[0]->values[0])
                              : bounds_of_type(type);
    terms = addend_bounds(ed, addends[1], addend_bounds(ed, addends[0], bounds_union(terms, bounds_of_value(type, 0))));
    double steps = most_steps(ed, update->rvars.count, update->rvars.at) * MAX(addends[0].count, addends[1].count);
    struct accumulator *a = NEW(ed->arena, struct accumulator);
    if (func->definitions.count > 2 || func->definitions.at[0]->values[0]->op == OP_WATCH)
        terms = bounds_of_type(type);
    if (!accumulator_plan(ed, type, terms, steps + 1, update->where, a))
        return false;
    sl_func *sum = is_own_accumulator ? func : edit_func(ed, func, "limbs", FUNC_DEFINED, func->rank, type);
    sum->owner = (sl_func *)named_func(func);
    define_limbs(ed, a, sum, func->definitions.at[0], update, addends);
    if (is_own_accumulator)
        *map_slot(ed->arena, &s->accumulators, &func, sizeof(sl_func *)) = a;
    else
        read_limbs(ed, a, func, k, sum);
    return true;
}

/* What is known of a function is taken before its sums are rewritten, since their bits say nothing. An exact sum lies
 * within the bounds of a rounded one. */
bool lower_function_sums(struct editor *ed)
{
    struct summing s = {.ed = ed};
    int count = ed->p->funcs.count;
    for (int id = 0; id < count; id++)
        edit_learn(ed, ed->p->funcs.at[id]);
    for (int id = 0; id < count; id++) {
        sl_func *func = ed->p->funcs.at[id];
        for (int k = 1; k < func->definitions.count; k++)
            if (func->definitions.at[k]->is_exact && !lower_update(&s, func, k))
                return false;
    }
    VEC_EACH(func, ed->p->funcs)
        VEC_EACH(definition, func->definitions)
            round_in(&s, func, definition);
    return true;
}
