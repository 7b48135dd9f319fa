/* What is known of a function's values at any point, and which updates are sums. */
#include "dsl/formats/editor.h"

#include <math.h>

/* ---- Bounds ---- */

struct bounds known_values(struct editor *ed, const sl_func *func, int element)
{
    const struct bounds *known = map_get(&ed->known, &func, sizeof(sl_func *));
    return known ? known[element] : bounds_of_type(func->types[element]);
}

void edit_know(struct editor *ed, const sl_func *func, const struct bounds *values)
{
    *map_slot(ed->arena, &ed->known, &func, sizeof(sl_func *)) =
        values ? arena_copy(ed->arena, values, sizeof *values * (size_t)func->tuple_size) : NULL;
    ed->stamp++;
}

static struct bounds leaf_bounds(void *context, const sl_expr *e)
{
    struct editor *ed = context;
    if (e->op != OP_READ)
        return interval_of(&(struct intervals){0}, e);
    struct bounds values = known_values(ed, e->func, e->index);
    if (e->func->boundary == BOUNDARY_CONSTANT)
        values = bounds_union(values, bounds_of_value(e->type, e->func->boundary_value));
    return values;
}

struct bounds edit_bounds(struct editor *ed, const sl_expr *e)
{
    return expr_bounds(&(struct bounds_walk){leaf_bounds, ed, &ed->cache, ed->stamp}, e);
}

double most_steps(struct editor *ed, int count, struct rvar *const *rvars)
{
    double steps = 1;
    for (int i = 0; i < count; i++)
        steps *= fmax((double)edit_bounds(ed, rvars[i]->extent).range.hi, 1);
    return steps;
}

struct bounds addend_bounds(struct editor *ed, addend_list addends, struct bounds so_far)
{
    VEC_EACH(addend, addends)
        so_far = bounds_union(
            so_far, edit_bounds(ed, addend.is_subtracted ? edit_op(ed, OP_NEG, addend.value, NULL) : addend.value));
    return so_far;
}

/* A step's rounding error is no larger than its term, and no larger than half a unit of the sum's last place. */
static struct bounds summed(sl_type type, struct bounds start, struct bounds terms, double steps)
{
    double slack = fmin(2, 1 + ldexp(steps, 2 - MIN(type_fraction_bits(type), 40)));
    double low = (fmin(start.low, 0) + steps * terms.low) * slack;
    double high = (fmax(start.high, 0) + steps * terms.high) * slack;
    struct bounds result =
        bounds_union(bounds_of_value(type, value_of_real(type, low)), bounds_of_value(type, value_of_real(type, high)));
    result.range = type_range(type);
    result.maybe_nan = start.maybe_nan || terms.maybe_nan || (isinf(result.low) && isinf(result.high));
    result.least = result.grain = fmin(start.grain, terms.grain);
    return result;
}

static void learn_update(struct editor *ed, const sl_func *func, const struct definition *update, struct bounds *values)
{
    sl_type type = func->types[0];
    addend_list addends = update->approx ? (addend_list){0} : addends_of(ed, func, update, update->values[0]);
    if (addends.count) {
        double steps = addends.count * most_steps(ed, update->rvars.count, update->rvars.at);
        values[0] = summed(type, values[0], addend_bounds(ed, addends, bounds_of_value(type, 0)), steps);
        return;
    }
    for (int i = 0; i < func->tuple_size; i++) {
        values[i] = bounds_union(values[i], edit_bounds(ed, update->values[i]));
        if (update->approx)
            values[i] = bounds_union(values[i], edit_bounds(ed, update->approx->values[i]));
    }
}

void edit_learn(struct editor *ed, const sl_func *func)
{
    struct bounds *values = NEW_ARRAY(ed->arena, struct bounds, func->tuple_size);
    edit_know(ed, func, NULL);
    if (func->kind == FUNC_TABLE && !func->is_loadable) {
        struct array shape = points_shape(func, NULL);
        values[0] = bounds_of_value(func->types[0], func->table[0]);
        for (int64_t i = 1, count = array_count(&shape); i < count; i++)
            values[0] = bounds_union(values[0], bounds_of_value(func->types[0], func->table[i]));
    } else if (func->kind == FUNC_DEFINED) {
        for (int i = 0; i < func->tuple_size; i++)
            values[i] = edit_bounds(ed, func->definitions.at[0]->values[i]);
        VEC_EACH(definition, func->definitions)
            if (definition_at || definition->approx)
                learn_update(ed, func, definition, values);
    } else {
        return;
    }
    edit_know(ed, func, values);
}

/* ---- Sums ---- */

bool expr_reads(struct arena *arena, sl_expr *e, const sl_func *func)
{
    struct expr_order exprs = exprs_under(arena, 1, &e);
    VEC_EACH(part, exprs)
        if (part->op == OP_READ && (part->func == func || (part->func->is_inner && part->func->owner == func)))
            return true;
    return false;
}

struct sum_search {
    struct editor *ed;
    const sl_func *func;
    const struct definition *definition;
    addend_list addends;
    int budget; /* of selects, each of which doubles the walk */
};

static bool find_addends(struct sum_search *s, sl_expr *e, sl_expr *condition)
{
    struct editor *ed = s->ed;
    if (e->op == OP_WATCH)
        return find_addends(s, e->args[0], condition);
    if (e->op == OP_SELECT) {
        sl_expr *sides[] = {e->args[0], edit_op(ed, OP_NOT, e->args[0], NULL)};
        bool is_sum = s->budget-- > 0 && !expr_reads(ed->arena, e->args[0], s->func);
        for (int i = 0; is_sum && i < 2; i++)
            is_sum = find_addends(s, e->args[1 + i],
                                  condition ? edit_select(ed, condition, sides[i], edit_constant(ed, TYPE_BOOL, 0))
                                            : sides[i]);
        return is_sum;
    }
    if (e->op != OP_ADD && e->op != OP_SUB)
        return reads_own_point(e, s->func, s->definition);
    int side = e->op == OP_ADD && expr_reads(ed->arena, e->args[1], s->func);
    VEC_PUSH(ed->arena, s->addends, {e->args[!side], condition, e->op == OP_SUB});
    return !expr_reads(ed->arena, e->args[!side], s->func) && find_addends(s, e->args[side], condition);
}

addend_list addends_of(struct editor *ed, const sl_func *func, const struct definition *definition, sl_expr *value)
{
    enum { MOST_SELECTS = 64 };
    struct sum_search s = {.ed = ed, .func = func, .definition = definition, .budget = MOST_SELECTS};
    bool is_sum = func->tuple_size == 1 && value->type.kind == SL_FLOAT;
    for (int d = 0; d < func->rank; d++)
        is_sum = is_sum && !expr_reads(ed->arena, definition->args[d], func);
    return is_sum && find_addends(&s, value, NULL) ? s.addends : (addend_list){0};
}

static bool is_free_of(struct arena *arena, sl_expr *e, const struct rvar *loop, int count, struct rvar *const *inner)
{
    struct expr_order exprs = exprs_under(arena, 1, &e);
    VEC_EACH(part, exprs) {
        bool varies = part->op == OP_READ || (part->op == OP_RVAR && part->rvar == loop);
        for (int i = 0; i < count; i++)
            varies |= part->op == OP_RVAR && part->rvar == inner[i];
        if (varies)
            return false;
    }
    return true;
}

static bool follows(struct arena *arena, sl_expr *e, const struct rvar *loop, int count, struct rvar *const *inner)
{
    if (e->op != OP_ADD && e->op != OP_SUB && e->op != OP_MUL)
        return e->op == OP_RVAR && e->rvar == loop;
    for (int side = 0; side < 2; side++) {
        sl_expr *other = e->args[!side];
        if (e->op == OP_MUL ? other->op == OP_CONST && other->value : is_free_of(arena, other, loop, count, inner))
            return follows(arena, e->args[side], loop, count, inner);
    }
    return false;
}

bool loop_moves_on(struct arena *arena, const struct definition *definition, int rank, const struct rvar *loop,
                   int inner_count, struct rvar *const *inner)
{
    for (int d = 0; d < rank; d++)
        if (follows(arena, definition->args[d], loop, inner_count, inner))
            return true;
    return false;
}
