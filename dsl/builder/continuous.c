/* Recurrences along an endless stream.
 *
 * A continuous function becomes an ordinary one with a state: the state keeps the end of each block, and the first
 * definition gives it before the start of the next. No later pass needs to know. */
#include "dsl/builder/draft.h"

static bool make_input_continuous(sl_pipeline *p, sl_func *func, int rank)
{
    if (rank != 0) {
        build_error(p, "the mode continuous of '%s' takes no extents", func->name);
        return build_hint(p, "write sl_boundary(p, %s, continuous)", func->name);
    }
    func->is_continuous = true;
    return true;
}

bool continuous_declare(sl_pipeline *p, sl_func *func, int rank, sl_expr *const *extents)
{
    struct draft_func *draft = draft_func_of(func);
    if (func->kind == FUNC_TABLE || func->kind == FUNC_ARRAY || draft->is_state) {
        build_error(p, "'%s' is %s, and cannot be continuous", func->name, func_kind_name(func));
        return build_hint(p, "the mode is for an input, or a function with a recurrence");
    }
    if (func->rank == 0) {
        build_error(p, "'%s' has no dimension along which to be continuous", func->name);
        return build_hint(p, "give it an extent, or keep its last value in an sl_state");
    }
    if (func->kind == FUNC_INPUT)
        return make_input_continuous(p, func, rank);
    draft->is_carried = true;
    draft->carried_at = builder_of(p)->here;
    return rank == 0 || (rank_check(p, func, rank, "extents") && lower_shape(p, func, extents, draft->block));
}

/* ---- Indices ---- */

static sl_expr *number(sl_pipeline *p, int64_t value)
{
    return shared_constant(p, TYPE_INDEX, (uint64_t)value);
}

static sl_expr *operation(sl_pipeline *p, enum op op, sl_expr *a, sl_expr *b)
{
    return shared_operation(p, op, op_is_comparison(op) ? TYPE_BOOL : a->type, SL_LIST(a, b));
}

/* The reduction variable to which an index adds a constant, or NULL. */
static const struct rvar *shifted_rvar(const sl_expr *e, int64_t *offset)
{
    for (*offset = 0; e->op == OP_ADD || e->op == OP_SUB;) {
        int fixed = e->op == OP_SUB || e->args[1]->op == OP_CONST;
        if (e->args[fixed]->op != OP_CONST)
            return NULL;
        *offset += (e->op == OP_SUB ? -1 : 1) * (int64_t)e->args[fixed]->value;
        e = e->args[!fixed];
    }
    return e->op == OP_RVAR ? e->rvar : NULL;
}

/* Whether `index` computes with one of the variables in `other`. What is read from a function does not count. */
static bool shares_variable(struct arena *arena, const sl_expr *index, const sl_expr *other, struct map *seen)
{
    int key[] = {index->id, other->id};
    void **slot = map_slot(arena, seen, key, sizeof key);
    if (*slot || index->op == OP_READ || other->op == OP_READ)
        return false;
    *slot = seen;
    for (int i = 0; i < index->arg_count; i++)
        if (shares_variable(arena, index->args[i], other, seen))
            return true;
    for (int i = 0; i < other->arg_count && !index->arg_count; i++)
        if (shares_variable(arena, index, other->args[i], seen))
            return true;
    return index == other && (index->op == OP_VAR || index->op == OP_RVAR);
}

/* ---- Recurrences without a rule ---- */

/* The dimensions of `func` that run along an endless stream, given those of its producers. */
static unsigned endless_dims(struct arena *arena, sl_func *func, const unsigned *known)
{
    unsigned dims = func->is_continuous || draft_func_of(func)->is_carried ? 1U << (func->rank - 1) : 0;
    VEC_EACH(definition, func->definitions) {
        struct expr_order exprs = definition_exprs(arena, func, definition);
        VEC_EACH(e, exprs)
            for (int k = 0; e->op == OP_READ && k < e->arg_count; k++)
                for (int d = 0; known[e->func->id] >> k & 1 && d < func->rank; d++)
                    dims |= (unsigned)shares_variable(arena, e->args[k], definition->args[d], &(struct map){0}) << d;
    }
    return dims;
}

static bool rises(const sl_expr *index)
{
    if (index->op == OP_ADD || index->op == OP_MUL)
        return rises(index->args[0]) || rises(index->args[1]);
    return index->op == OP_SUB ? rises(index->args[0]) : index->op == OP_RVAR;
}

/* Whether an update walks up a dimension, and may read there what it has written. */
static bool recurs_along(struct arena *arena, const sl_func *func, const struct definition *update, int d)
{
    int64_t written = 0;
    const struct rvar *rvar = shifted_rvar(update->args[d], &written);
    struct expr_order exprs = rises(update->args[d]) ? definition_exprs(arena, func, update) : (struct expr_order){0};
    VEC_EACH(e, exprs) {
        int64_t read = 0;
        if (e->op == OP_READ && e->func->is_inner)
            return true;
        if (e->op == OP_READ && e->func == func && e->args[d] != update->args[d] &&
            !(rvar && shifted_rvar(e->args[d], &read) == rvar && read >= written))
            return true;
    }
    return false;
}

static bool check_rules(sl_pipeline *p)
{
    unsigned *endless = NEW_ARRAY(p->arena, unsigned, p->funcs.count);
    VEC_EACH(func, p->funcs) {
        bool has_source = func->is_continuous || draft_func_of(func)->is_carried;
        VEC_EACH(producer, func->producers)
            has_source |= endless[producer->id] != 0;
        endless[func->id] = has_source ? endless_dims(p->arena, func, endless) : 0;
        for (int d = 0; d < func->rank && func->boundary == BOUNDARY_NONE; d++)
            VEC_EACH(update, func->definitions) {
                if (!(endless[func->id] >> d & 1) || (draft_func_of(func)->is_carried && d == func->rank - 1) ||
                    !recurs_along(p->arena, func, update, d))
                    continue;
                diag_error(p->diag, update->where,
                           "'%s' is a recurrence along an endless stream, and it is ambiguous whether it goes on from "
                           "block to block",
                           func->name);
                return diag_hint(p->diag,
                                 "%ssl_boundary(p, %s, continuous) carries it over; with any other mode, such as "
                                 "repeat_edge and its extents, it starts again in each block",
                                 d < func->rank - 1 ? "if the stream is made its last dimension, " : "", func->name);
            }
    }
    return true;
}

/* ---- The extents of a block ---- */

/* Where the updates end along a dimension. NULL unless each walks it with a reduction variable from 0 or later. */
static sl_expr *end_of_updates(sl_pipeline *p, const sl_func *func, int d)
{
    sl_expr *end = NULL;
    for (int k = 1; k < func->definitions.count; k++) {
        int64_t offset = 0;
        const struct rvar *rvar = shifted_rvar(func->definitions.at[k]->args[d], &offset);
        if (!rvar || extent_range(rvar->min).lo + offset < 0)
            return NULL;
        sl_expr *start = offset ? operation(p, OP_ADD, rvar->min, number(p, offset)) : rvar->min;
        sl_expr *own = start == number(p, 0) ? rvar->extent : operation(p, OP_ADD, start, rvar->extent);
        end = end && end != own ? operation(p, OP_MAX, end, own) : own;
    }
    return end;
}

/* The function's own extent, or that of something which it reads point for point. NULL if there is none. */
static sl_expr *inherited_extent(sl_pipeline *p, sl_func *func, int d, struct map *seen)
{
    sl_expr *extent = func->extents[d] ? func->extents[d] : func->boundary_extents[d];
    void **slot = map_slot(p->arena, seen, (int[]){func->id, d}, sizeof(int[2]));
    if (extent || *slot)
        return extent;
    *slot = func;
    VEC_EACH(definition, func->definitions) {
        struct expr_order exprs = definition_exprs(p->arena, func, definition);
        VEC_EACH(e, exprs)
            for (int k = 0; e->op == OP_READ && k < e->arg_count && !extent; k++)
                extent = e->args[k] == definition->args[d] ? inherited_extent(p, e->func, k, seen) : NULL;
    }
    return extent;
}

static bool find_block(sl_pipeline *p, sl_func *func)
{
    sl_expr **block = draft_func_of(func)->block;
    if (func->definitions.count == 1) {
        build_error(p, "'%s' has no update, so it has nothing to carry over", func->name);
        return build_hint(p, "make the input continuous: what is computed from it then has no seam either");
    }
    if (!end_of_updates(p, func, func->rank - 1)) {
        build_error(p, "an update of the continuous function '%s' does not walk forwards through a block", func->name);
        return build_hint(p,
                          "index its last dimension with an sl_rdom that starts at 0, and do other updates in a copy");
    }
    if (func->boundary != BOUNDARY_NONE) {
        build_error(p, "'%s' is continuous, and cannot have the boundary %s too", func->name,
                    boundary_name(func->boundary));
        return build_hint(p, "for a second rule, define a function that copies it, and bound that");
    }
    for (int d = 0; d < func->rank; d++) {
        block[d] = block[d] ? block[d] : end_of_updates(p, func, d);
        block[d] = block[d] ? block[d] : inherited_extent(p, func, d, &(struct map){0});
        if (!block[d]) {
            build_error(p, "nothing shows how far dimension %d of the continuous function '%s' goes", d, func->name);
            return build_hint(p, "give a block's extents, as in sl_boundary(p, %s, continuous, C, N)", func->name);
        }
    }
    return true;
}

/* How far before its start the function is read, with the sizes at their least and at their greatest. If sizes between
 * those read further back, the check of regions refuses the read. */
static int64_t reach_of(const sl_func *func, struct region *const regions[2])
{
    int64_t history = 0;
    for (int i = 0; i < 2; i++)
        if (regions[i][func->id].boxes)
            history = MAX(history, -regions[i][func->id].boxes[0].min[func->rank - 1]);
    return history;
}

/* ---- The state ---- */

static sl_func *companion(sl_pipeline *p, const sl_func *func, int element, const char *role, enum func_kind kind)
{
    const char *name = func->tuple_size > 1 ? arena_format(p->arena, "%s_%s%d", func->name, role, element)
                                            : arena_format(p->arena, "%s_%s", func->name, role);
    while (func_named(p, name))
        name = arena_format(p->arena, "%s_", name);
    sl_func *made = func_add(p, name, kind);
    if (made) {
        made->rank = func->rank;
        made->tuple_size = 1;
        made->types = &func->types[element];
    }
    return made;
}

/* end(..., k) = func(..., k + N - history). A block that is shorter than the history passes some of its past on. */
static void define_end(sl_pipeline *p, sl_func *end, sl_func *func, int element, int64_t history)
{
    const struct definition *pure = func->definitions.at[0];
    struct definition *definition = arena_copy(p->arena, pure, sizeof *pure);
    sl_expr **at = arena_copy(p->arena, pure->args, sizeof pure->args);
    int last = func->rank - 1;
    at[last] =
        operation(p, OP_ADD, at[last], operation(p, OP_SUB, draft_func_of(func)->block[last], number(p, history)));
    definition->values = arena_copy(p->arena, (sl_expr *[]){shared_read(p, func, element, at)}, sizeof(sl_expr *));
    definition->approx = NULL;
    definition->text = arena_format(p->arena, "the end of a block of '%s'", func->name);
    definition->where = end->where;
    VEC_PUSH(p->arena, end->definitions, definition);
    VEC_PUSH(p->arena, end->producers, func);
}

/* Makes the first definition give the state before the start of a block. */
static void read_past(sl_pipeline *p, sl_func *func, int element, sl_func *past, int64_t history)
{
    struct definition *pure = func->definitions.at[0];
    int last = func->rank - 1;
    sl_expr *at[MAX_RANK];
    sl_expr *is_past = operation(p, OP_LT, pure->args[last], number(p, 0));
    at[last] = operation(p, OP_ADD, operation(p, OP_MIN, pure->args[last], number(p, -1)), number(p, history));
    for (int d = 0; d < last; d++) {
        sl_expr *end = operation(p, OP_SUB, past->extents[d], number(p, 1));
        at[d] = operation(p, OP_MAX, operation(p, OP_MIN, pure->args[d], end), number(p, 0));
        is_past = operation(p, OP_AND, is_past, operation(p, OP_EQ, at[d], pure->args[d]));
    }
    sl_expr *kept = shared_read(p, past, 0, at);
    sl_expr **bodies[] = {pure->values, pure->approx ? pure->approx->values : NULL};
    for (int i = 0; i < COUNT_OF(bodies) && bodies[i]; i++)
        bodies[i][element] = shared_operation(p, OP_SELECT, kept->type, SL_LIST(is_past, kept, bodies[i][element]));
    VEC_PUSH(p->arena, func->producers, past);
}

static bool carry_over(sl_pipeline *p, sl_func *func, int64_t history)
{
    if (history == 0) {
        build_error(p, "nothing reads the continuous function '%s' before its start, so its blocks do not join",
                    func->name);
        return build_hint(p, "let its update begin at 0, where it then reads the end of the block before");
    }
    if (history > LONGEST_HISTORY) {
        build_error(p, "the continuous function '%s' is read up to %lld points before its start", func->name,
                    (long long)history);
        return build_hint(p, "up to %d can be kept; clamp the index", LONGEST_HISTORY);
    }
    for (int element = 0; element < func->tuple_size; element++) {
        sl_func *past = companion(p, func, element, "past", FUNC_INPUT);
        sl_func *end = companion(p, func, element, "end", FUNC_DEFINED);
        if (!past || !end)
            return false;
        for (int d = 0; d < func->rank; d++)
            past->extents[d] = d < func->rank - 1 ? draft_func_of(func)->block[d] : number(p, history);
        past->next = end;
        past->order = builder_of(p)->port_count++;
        draft_func_of(past)->is_state = true;
        VEC_PUSH(p->arena, p->states, past);
        define_end(p, end, func, element, history);
        read_past(p, func, element, past, history);
    }
    return true;
}

bool continuous_finish(sl_pipeline *p)
{
    VEC(sl_func *) carried = {0};
    VEC_EACH(func, p->funcs)
        if (draft_func_of(func)->is_carried)
            VEC_PUSH(p->arena, carried, func);
    if (!check_rules(p) || !carried.count)
        return sl_ok(p);
    struct region *regions[] = {regions_estimate(p->arena, p, NULL),
                                regions_estimate(p->arena, p, least_sizes(p->arena, p))};
    VEC_EACH(func, carried) {
        builder_of(p)->here = draft_func_of(func)->carried_at;
        if (!sl_ok(p) || !find_block(p, func) || !carry_over(p, func, reach_of(func, regions)))
            return false;
    }
    return true;
}
