/* Questions about functions and their definitions. */
#include "dsl/algorithm/algorithm.h"

int func_channels(const sl_func *func)
{
    if (func->port.has_channels)
        return (int)func->extents[0]->value;
    const sl_expr *first = func->rank >= 3 ? func->extents[0] : NULL;
    return first && first->op == OP_CONST && first->value <= 4 ? (int)first->value : 0;
}

bool can_be_gathered(const sl_func *func)
{
    return func->kind == FUNC_INPUT && func->rank && !func->next && !func->result && !func->is_continuous &&
           !func->port.is_packet && (func->port.kind == PORT_DEFAULT || func->port.kind == PORT_MEMORY);
}

int list_columns(const sl_func *list)
{
    return func_channels(list) - 1;
}

const sl_func *first_list(const sl_pipeline *p)
{
    VEC_EACH(output, p->outputs)
        if (output->list.capacity)
            return output;
    return NULL;
}

const struct site *first_saturation(const sl_pipeline *p)
{
    VEC_EACH(site, p->sites)
        if (site_saturates(site))
            return site;
    return NULL;
}

const char *func_extent_name(const sl_func *input, int dim)
{
    return input->extent_names[dim];
}

const char *boundary_name(enum boundary boundary)
{
    static const char *const names[] = {"none",         "repeat_edge",     "repeat_image",
                                        "mirror_image", "mirror_interior", "constant"};
    return names[boundary];
}

int64_t boundary_coordinate(enum boundary boundary, int64_t at, int64_t extent)
{
    if (at >= 0 && at < extent)
        return at;
    if (extent <= 1)
        return 0;
    if (boundary == BOUNDARY_REPEAT_IMAGE)
        return (int64_t)wide_mod(at, extent);
    if (boundary != BOUNDARY_MIRROR_IMAGE && boundary != BOUNDARY_MIRROR_INTERIOR)
        return at < 0 ? 0 : extent - 1;
    bool doubles_edge = boundary == BOUNDARY_MIRROR_IMAGE;
    int64_t period = doubles_edge ? 2 * extent : 2 * extent - 2;
    int64_t phase = (int64_t)wide_mod(at, period);
    return phase < extent ? phase : period - doubles_edge - phase;
}

static void list_exprs(struct arena *arena, struct expr_order *order, struct map *seen, int count,
                       sl_expr *const *exprs)
{
    for (int i = 0; i < count; i++) {
        void **slot = map_slot(arena, seen, &exprs[i]->id, sizeof exprs[i]->id);
        if (*slot)
            continue;
        *slot = exprs[i];
        list_exprs(arena, order, seen, exprs[i]->arg_count, exprs[i]->args);
        VEC_PUSH(arena, *order, exprs[i]);
    }
}

struct expr_order exprs_under(struct arena *arena, int count, sl_expr *const *roots)
{
    struct expr_order order = {0};
    list_exprs(arena, &order, &(struct map){0}, count, roots);
    return order;
}

struct expr_order definition_exprs(struct arena *arena, const sl_func *func, const struct definition *definition)
{
    struct expr_order order = {0};
    struct map seen = {0};
    list_exprs(arena, &order, &seen, func->rank, definition->args);
    list_exprs(arena, &order, &seen, func->tuple_size, definition->values);
    if (definition->approx)
        list_exprs(arena, &order, &seen, func->tuple_size, definition->approx->values);
    return order;
}

struct expr_order body_exprs(struct arena *arena, const sl_func *func, const struct definition *definition,
                             sl_expr *const *values)
{
    struct definition body = *definition;
    body.values = (sl_expr **)values;
    body.approx = NULL;
    return definition_exprs(arena, func, &body);
}

bool definition_has_rvar(const struct definition *definition, const struct rvar *rvar)
{
    VEC_EACH(own, definition->rvars)
        if (own == rvar)
            return true;
    return false;
}

bool read_offsets(const sl_expr *read, int64_t offsets[MAX_RANK])
{
    for (int d = 0; d < read->arg_count; d++) {
        const sl_expr *e = read->args[d];
        offsets[d] = 0;
        while (e->op == OP_ADD || e->op == OP_SUB) {
            int fixed = e->op == OP_SUB || e->args[1]->op == OP_CONST;
            if (e->args[fixed]->op != OP_CONST)
                return false;
            offsets[d] += (e->op == OP_SUB ? -1 : 1) * (int64_t)e->args[fixed]->value;
            e = e->args[!fixed];
        }
        if (e->op != OP_VAR || e->index != d)
            return false;
    }
    return true;
}

bool reads_own_point(const sl_expr *e, const sl_func *func, const struct definition *definition)
{
    if (e->op != OP_READ || e->func != func)
        return false;
    for (int d = 0; d < func->rank; d++)
        if (e->args[d] != definition->args[d])
            return false;
    return true;
}

sl_expr *update_condition(const sl_func *func, const struct definition *update)
{
    for (int i = 0; i < func->tuple_size; i++) {
        const sl_expr *e = update->values[i];
        if (e->op != OP_SELECT || e->args[0] != update->values[0]->args[0] ||
            !reads_own_point(e->args[2], func, update) || e->args[2]->index != i)
            return NULL;
    }
    return update->values[0]->args[0];
}

/* The condition of `old + (condition ? term : 0)`. A float sum that starts at +0 is never -0, so adding +0 keeps it. */
static sl_expr *term_condition(const sl_func *func, const struct definition *update)
{
    const sl_expr *sum = update->values[0], *start = func->definitions.at[0]->values[0];
    bool zero_is_idle =
        sum->type.kind != SL_FLOAT || (func->definitions.count == 2 && start->op == OP_CONST && !start->value);
    if (func->tuple_size > 1 || sum->op != OP_ADD || !zero_is_idle || !reads_own_point(sum->args[0], func, update))
        return NULL;
    const sl_expr *term = sum->args[1];
    return term->op == OP_SELECT && term->args[2]->op == OP_CONST && !term->args[2]->value ? term->args[0] : NULL;
}

sl_expr *update_bound(struct arena *arena, const sl_func *func, const struct definition *update)
{
    sl_expr *test = update_condition(func, update) ? update_condition(func, update) : term_condition(func, update);
    if (!test || update->rvars.count != 1 || update->approx || (test->op != OP_LT && test->op != OP_LE) ||
        !type_equal(test->args[0]->type, TYPE_INDEX))
        return NULL;
    sl_expr *position = test->args[0], *others[] = {test->args[1], test->args[1]};
    if (position->op == OP_ADD) {
        int at = position->args[1]->op == OP_RVAR;
        others[1] = position->args[!at];
        position = position->args[at];
    }
    bool is_data = false;
    struct expr_order exprs = exprs_under(arena, COUNT_OF(others), others);
    VEC_EACH(e, exprs) {
        if (e->op == OP_RVAR || (e->op == OP_READ && e->func == func))
            return NULL;
        is_data |= e->op == OP_READ;
    }
    return position->op == OP_RVAR && is_data ? test : NULL;
}

struct expr_order reused_points(struct arena *arena, const sl_func *func)
{
    struct expr_order reads = {0};
    const struct definition *pure = func->definitions.at[0];
    if (!pure->approx)
        return reads;
    struct expr_order exprs = body_exprs(arena, func, pure, pure->approx->values);
    VEC_EACH(e, exprs)
        if (e->op == OP_READ && e->func == func)
            VEC_PUSH(arena, reads, e);
    return reads;
}

const sl_func *named_func(const sl_func *func)
{
    return func->owner ? func->owner : func;
}

static void mark(bool *is_used, int count, sl_expr *const *exprs)
{
    for (int i = 0; i < count; i++)
        if (exprs[i])
            is_used[exprs[i]->id] = true;
}

void algorithm_number_exprs(sl_pipeline *p)
{
    bool *is_used = NEW_ARRAY(p->arena, bool, p->expr_count);
    VEC_EACH(rvar, p->rvars)
        mark(is_used, SL_LIST(rvar->min, rvar->extent));
    VEC_EACH(func, p->funcs) {
        mark(is_used, func->rank, func->extents);
        mark(is_used, func->rank, func->boundary_extents);
        VEC_EACH(definition, func->definitions) {
            mark(is_used, func->rank, definition->args);
            mark(is_used, func->tuple_size, definition->values);
            if (definition->approx)
                mark(is_used, func->tuple_size, definition->approx->values);
        }
    }
    block_list blocks = blocks_within(p->arena, p->blocks);
    VEC_EACH(block, blocks) {
        sl_expr *roots[MAX_BLOCK_ROOTS];
        mark(is_used, block_roots(block, roots), roots);
    }
    for (int id = p->expr_count - 1; id >= 0; id--)
        if (is_used[id])
            mark(is_used, p->exprs.at[id]->arg_count, p->exprs.at[id]->args);
    p->expr_count = 0;
    VEC_EACH(e, p->exprs)
        if (is_used[e->id]) {
            e->id = p->expr_count++;
            p->exprs.at[e->id] = e;
        } else {
            e->id = -1;
        }
    p->exprs.count = p->expr_count;
}

void place_after_producers(struct arena *arena, func_list *order, bool *is_placed, sl_func *func)
{
    if (is_placed[func->id])
        return;
    is_placed[func->id] = true;
    VEC_EACH(producer, func->producers)
        place_after_producers(arena, order, is_placed, producer);
    VEC_PUSH(arena, *order, func);
}

bool algorithm_has_float_sums(const sl_pipeline *p)
{
    VEC_EACH(site, p->sites)
        if (!site_saturates(site))
            return true;
    return false;
}
