/* Runs straight-line code symbolically. What is left is a list of writes, in terms of what memory held before. */
#include "polyhedral/model/parts.h"

#include <string.h>

enum { MOST_ASSIGNMENTS = 1 << 14 };

/* ---- Reading ---- */

static struct model_array *array_for_func(struct model *m, const sl_func *func)
{
    VEC_EACH(array, m->arrays)
        if (array->func == func)
            return array;
    return model_array_new(m, func, func->name, func->types[0], func->rank);
}

struct model_array *body_array(struct body *body, const sl_func *func)
{
    struct model_array *slotted = body->slotted ? map_get(body->slotted, &func->id, sizeof func->id) : NULL;
    return slotted ? slotted : array_for_func(body->m, func);
}

static struct statement *table_for_func(struct model *m, const sl_func *func)
{
    struct planner *pl = m->pl;
    void **slot = map_slot(pl->arena, &m->shared->tables, &func->id, sizeof func->id);
    if (*slot)
        return *slot;
    struct statement *table = *slot = statement_new(pl, STATEMENT_TABLE, func, 1, func->types);
    for (table->rank = 0; table->rank < func->rank; table->rank++)
        statement_add_dim(pl, table, NULL, table->rank)->range =
            (struct range){0, extent_value(func->extents[table->rank], NULL) - 1};
    table->cache_bytes = gathered_bytes(pl, func);
    bound_statement(pl, table);
    return table;
}

static enum overlap overlap_with(struct body *body, const struct model_access *write, const struct model_array *array,
                                 struct term *const *indices)
{
    struct model *m = body->m;
    enum overlap overlap =
        write->array == array ? indices_overlap(m->t, array->rank, write->indices, indices) : OVERLAP_NEVER;
    if (overlap != OVERLAP_MAYBE)
        return overlap;
    struct term *meet = model_hull(m, indices_equal(m->t, array->rank, write->indices, indices));
    return solver_possible(m->solver, term_and(m->t, body->domain, meet)) ? OVERLAP_MAYBE : OVERLAP_NEVER;
}

static struct term *within_path(const struct body *body, struct term *guard)
{
    VEC_EACH(condition, body->path)
        if (condition == guard)
            return term_truth(body->m->t, true);
    return guard;
}

static void fill_indices(const struct body *body, const struct model_array *array, struct term *const *given,
                         struct term **indices)
{
    for (int d = 0; d < array->rank; d++)
        indices[d] = array->is_slotted && d == array->rank - 1 ? body->slot : given[d];
}

static struct term *read_array(struct body *body, struct model_array *array, struct term *const *given)
{
    struct terms *t = body->m->t;
    struct term *indices[MAX_DIMS] = {0};
    fill_indices(body, array, given, indices);
    struct term *value = term_read(t, array->source, 0, indices);
    VEC_EACH(write, body->writes) {
        enum overlap overlap = overlap_with(body, write, array, indices);
        if (overlap == OVERLAP_NEVER)
            continue;
        struct term *hits = within_path(body, write->guard);
        if (overlap == OVERLAP_MAYBE)
            hits = term_and(t, hits, indices_equal(t, array->rank, write->indices, indices));
        value = select_simply(t, hits, write->value, value);
    }
    return value;
}

struct term *body_cell(struct body *body, struct model_array *cell)
{
    return read_array(body, cell, (struct term *[MAX_DIMS]){0});
}

static struct term *counter_term(struct body *body, const struct rvar *counter)
{
    const struct counter_value *known = body->counters;
    while (known->counter != counter)
        known = known->outer;
    return known->cell ? term_op(body->m->t, OP_CAST, TYPE_INDEX, body_cell(body, known->cell), NULL, NULL)
                       : known->value;
}

static struct term *convert(struct body *body, const sl_expr *e, struct map *done)
{
    struct model *m = body->m;
    if (e->op == OP_RVAR)
        return counter_term(body, e->rvar);
    if (e->op < OP_READ)
        return term_of_sizes(m->t, e);
    void **slot = map_slot(m->pl->arena, done, &e->id, sizeof e->id);
    if (*slot)
        return *slot;
    struct term *args[MAX_RANK] = {0};
    for (int i = 0; i < e->arg_count; i++)
        args[i] = convert(body, e->args[i], done);
    if (e->op == OP_SELECT)
        return *slot = select_simply(m->t, args[0], args[1], args[2]);
    if (e->op != OP_READ)
        return *slot = term_op(m->t, e->op, e->type, args[0], args[1], args[2]);
    return *slot = e->func->kind == FUNC_TABLE || gathered_bytes(m->pl, e->func)
                       ? term_read(m->t, table_for_func(m, e->func), 0, args)
                       : read_array(body, body_array(body, e->func), args);
}

struct term *body_value(struct body *body, const sl_expr *e)
{
    return convert(body, e, &(struct map){0});
}

/* ---- Writing ---- */

/* Joins it with the last write to the same element, unless another may lie between the two. */
static void add_write(struct body *body, struct model_access *write)
{
    struct terms *t = body->m->t;
    for (int i = body->writes.count - 1; i >= body->branch_start; i--) {
        struct model_access *earlier = body->writes.at[i];
        enum overlap overlap = overlap_with(body, earlier, write->array, write->indices);
        if (overlap == OVERLAP_MAYBE)
            break;
        if (overlap == OVERLAP_NEVER)
            continue;
        bool is_rest = write->guard == not_simply(t, earlier->guard);
        earlier->value = select_simply(t, write->guard, write->value, earlier->value);
        earlier->guard = is_rest ? term_truth(t, true) : term_or(t, earlier->guard, write->guard);
        return;
    }
    if (write->guard != term_truth(t, false))
        VEC_PUSH(body->m->pl->arena, body->writes, write);
}

static void write_where(struct body *body, struct term *guard, struct model_array *array, struct term *const *indices,
                        struct term *value)
{
    struct model_access *write = NEW(body->m->pl->arena, struct model_access);
    *write = (struct model_access){.array = array, .guard = guard, .value = value};
    fill_indices(body, array, indices, write->indices);
    add_write(body, write);
}

void body_write(struct body *body, struct model_array *array, struct term *const *indices, struct term *value)
{
    write_where(body, term_truth(body->m->t, true), array, indices, value);
}

void body_set_cell(struct body *body, struct model_array *cell, struct term *value)
{
    body_write(body, cell, (struct term *[MAX_DIMS]){0}, term_op(body->m->t, OP_CAST, cell->type, value, NULL, NULL));
}

/* ---- What is counted ---- */

static struct term *whole_path(const struct body *body)
{
    struct term *all = term_truth(body->m->t, true);
    VEC_EACH(condition, body->path)
        all = term_and(body->m->t, all, condition);
    return all;
}

struct site_search {
    struct body *body;
    const sl_expr *wanted;
    struct map *converted, found;
};

/* The condition under which evaluating `e` evaluates the site. */
static struct term *reaches_site(struct site_search *search, const sl_expr *e)
{
    struct terms *t = search->body->m->t;
    void **slot = map_slot(t->arena, &search->found, &e->id, sizeof e->id);
    if (*slot)
        return *slot;
    struct term *any = term_truth(t, e == search->wanted);
    for (int i = 0; i < (e->op == OP_SELECT ? 1 : e->arg_count); i++)
        any = term_or(t, any, reaches_site(search, e->args[i]));
    if (e->op == OP_SELECT) {
        struct term *if_set = reaches_site(search, e->args[1]), *if_clear = reaches_site(search, e->args[2]);
        any = term_or(t, any, select_simply(t, convert(search->body, e->args[0], search->converted), if_set, if_clear));
    }
    return *slot = any;
}

static void count_sites(struct body *body, const struct block *block, struct term *const *indices, struct map *done)
{
    struct planner *pl = body->m->pl;
    const struct definition *definition = block->definition;
    VEC_EACH(site, pl->algorithm->sites) {
        if (site->definition != definition || !site->is_watched)
            continue;
        struct site_search search = {.body = body, .wanted = site->expr, .converted = done};
        struct term *counts = reaches_site(&search, definition->values[0]);
        for (int d = 0; d < block->array->rank; d++)
            counts = term_or(pl->terms, counts, reaches_site(&search, definition->args[d]));
        struct tally tally = {.site = site,
                              .guard = term_and(pl->terms, whole_path(body), counts),
                              .result = convert(body, site_part(site, 2), done),
                              .point = arena_copy(pl->arena, indices, sizeof(struct term *) * MAX_RANK)};
        for (int side = 0; side < 2; side++)
            tally.operands[side] = convert(body, site_part(site, side), done);
        VEC_PUSH(pl->arena, body->tallies, tally);
    }
}

/* ---- Indices from data ---- */

/* That each such index lies within the array. The interpreter has checked the others. */
static struct term *is_inside(struct body *body, const sl_func *func, struct term *const *indices)
{
    struct model *m = body->m;
    struct term *inside = term_truth(m->t, true);
    for (int d = 0; d < func->rank && indices[d]; d++) {
        if (!(indices[d]->uses & USES_STATEMENT))
            continue;
        struct statement *scope = statement_new(m->pl, STATEMENT_MAP, func, 0, NULL);
        for (int own = 0; own < DEEPEST_NEST; own++)
            statement_add_dim(m->pl, scope, "", -1)->range = (struct range){-FAR_AWAY, FAR_AWAY};
        struct term *last = index_plus(m->t, term_of_sizes(m->t, func->extents[d]), -1);
        struct range range = term_bounds(m->pl, scope, indices[d]).range;
        if (range.lo < 0 || range.hi > term_bounds(m->pl, scope, last).range.lo)
            inside = term_and(m->t, inside, term_between(m->t, indices[d], index_const(m->t, 0), last));
    }
    return inside;
}

/* That the element may not be on the chip yet. */
static struct term *is_missing(struct body *body, const sl_func *func, struct term *const *indices)
{
    struct terms *t = body->m->t;
    struct arrivals *arrivals = body->arrivals;
    if (!arrivals || func->kind != FUNC_INPUT || func->result || !func->rank || gathered_bytes(body->m->pl, func))
        return term_truth(t, false);
    void **slot = map_slot(t->arena, &arrivals->cells, &func->id, sizeof func->id);
    if (!*slot && arrivals->may_pass) {
        sl_type type = SL_U(MIN(ceil_log2(extent_value(func->extents[func->rank - 1], NULL) + 1), 31));
        struct model_array *cell = *slot =
            model_array_new(body->m, NULL, arena_format(t->arena, "%s_arrived", func->name), type, 0);
        cell->is_local = false;
        cell->arrivals_of = body_array(body, func);
    }
    *slot = *slot ? *slot : &arrivals->cells;
    if (*slot == &arrivals->cells)
        return term_truth(t, false);
    struct term *count = body_cell(body, *slot),
                *all = term_const(t, count->type, (uint64_t)type_range(count->type).hi);
    return term_and(t, term_op(t, OP_NE, TYPE_BOOL, count, all, NULL),
                    term_le(t, term_op(t, OP_CAST, TYPE_INDEX, count, NULL, NULL), indices[func->rank - 1]));
}

static void note_event(struct body *body, struct term **any, struct term *happens)
{
    happens = term_and(body->m->t, whole_path(body), happens);
    if (happens != term_truth(body->m->t, false))
        *any = term_either(body->m->t, *any, happens);
}

static void check_reads(struct body *body, const struct block *block, struct map *done)
{
    struct terms *t = body->m->t;
    sl_expr *roots[MAX_BLOCK_ROOTS];
    int count = block_roots(block, roots);
    struct expr_order exprs = exprs_under(t->arena, count, roots);
    VEC_EACH(e, exprs) {
        if (e->op != OP_READ)
            continue;
        struct term *indices[MAX_RANK] = {0}, *never = term_truth(t, false), *is_read = never;
        for (int d = 0; d < e->arg_count; d++)
            indices[d] = convert(body, e->args[d], done);
        struct term *strays = term_not(t, is_inside(body, e->func, indices)),
                    *misses = is_missing(body, e->func, indices);
        struct site_search search = {.body = body, .wanted = e, .converted = done};
        for (int i = 0; i < count && (strays != never || misses != never); i++)
            is_read = term_or(t, is_read, reaches_site(&search, roots[i]));
        note_event(body, &body->signals[SIGNAL_STRAYS], term_and(t, is_read, strays));
        note_event(body, &body->misses, term_and(t, is_read, misses));
    }
}

/* ---- Conditions ---- */

struct term *body_condition(struct body *body, const struct block *block)
{
    struct terms *t = body->m->t;
    struct map done = {0};
    check_reads(body, block, &done);
    if (block->kind == BLOCK_GUARD)
        return convert(body, block->condition, &done);
    struct term prototype = {.kind = TERM_CHOICE, .type = TYPE_BOOL, .index = block->approx->id};
    struct term *coordinates[MAX_ITERATION_RANK];
    VEC_EACH(counter, block->definition->rvars)
        coordinates[prototype.count++] = counter_term(body, counter);
    struct term *is_taken = term_like(t, &prototype, coordinates);
    VEC_PUSH(t->arena, body->tallies, {.guard = whole_path(body), .result = is_taken});
    body->definition = body->definition ? body->definition : block->definition;
    return term_not(t, is_taken);
}

/* ---- Blocks ---- */

static void run_blocks(struct body *body, block_list blocks);

static void run_assignment(struct body *body, const struct block *block)
{
    struct term *indices[MAX_RANK] = {0};
    struct map done = {0};
    if (++body->assignments > MOST_ASSIGNMENTS) {
        diag_error(body->m->pl->diag, block->where, "unrolling makes more than %d assignments", MOST_ASSIGNMENTS);
        diag_hint(body->m->pl->diag, "unroll fewer iterations at a time, as in unroll(f, k, 8)");
        return;
    }
    for (int d = 0; d < block->array->rank; d++)
        indices[d] = convert(body, block->definition->args[d], &done);
    struct term *value = convert(body, block->definition->values[0], &done);
    count_sites(body, block, indices, &done);
    check_reads(body, block, &done);
    struct term *inside = is_inside(body, block->array, indices);
    note_event(body, &body->signals[SIGNAL_STRAYS], term_not(body->m->t, inside));
    write_where(body, inside, body_array(body, block->array), indices, value);
    if (!body->definition || block->array->rank)
        body->definition = block->definition;
}

/* Returns the branch's writes, and leaves the body as it was. */
static access_list run_branch(struct body *body, struct term *condition, block_list blocks)
{
    struct arena *arena = body->m->pl->arena;
    access_list writes = {0};
    if (condition == term_truth(body->m->t, false))
        return writes;
    int outer_start = body->branch_start;
    body->branch_start = body->writes.count;
    VEC_PUSH(arena, body->path, condition);
    run_blocks(body, blocks);
    body->path.count--;
    for (int i = body->branch_start; i < body->writes.count; i++)
        VEC_PUSH(arena, writes, body->writes.at[i]);
    body->writes.count = body->branch_start;
    body->branch_start = outer_start;
    return writes;
}

static void run_guard(struct body *body, struct term *condition, block_list taken, block_list otherwise)
{
    struct terms *t = body->m->t;
    struct term *conditions[] = {condition, not_simply(t, condition)};
    access_list writes[] = {run_branch(body, conditions[0], taken), run_branch(body, conditions[1], otherwise)};
    int outer_start = body->branch_start, start = body->writes.count;
    /* The two sides are joined with each other first, since an element that both write needs no guard. */
    body->branch_start = start;
    for (int side = 0; side < 2; side++)
        VEC_EACH(write, writes[side]) {
            write->guard = term_and(t, conditions[side], write->guard);
            add_write(body, write);
        }
    access_list joined = {0};
    for (int i = start; i < body->writes.count; i++)
        VEC_PUSH(t->arena, joined, body->writes.at[i]);
    body->writes.count = start;
    body->branch_start = outer_start;
    VEC_EACH(write, joined)
        add_write(body, write);
}

static void run_loop(struct body *body, const struct block *loop)
{
    struct term *first = body_value(body, loop->counter->min);
    struct counter_value counter = {loop->counter, NULL, body->counters, NULL};
    struct term *runs = term_truth(body->m->t, true);
    body->counters = &counter;
    for (int64_t i = 0; i < (int64_t)loop->counter->extent->value && diag_ok(body->m->pl->diag); i++) {
        counter.value = index_plus(body->m->t, first, i);
        body_run(body, runs, loop->body);
        if (loop->goes_on)
            runs = term_and(body->m->t, runs, body_cell(body, body_array(body, loop->goes_on)));
    }
    body->counters = counter.outer;
}

static void run_blocks(struct body *body, block_list blocks)
{
    VEC_EACH(block, blocks) {
        if (block->kind == BLOCK_ASSIGNMENT)
            run_assignment(body, block);
        else if (block->kind == BLOCK_LOOP)
            run_loop(body, block);
        else
            run_guard(body, body_condition(body, block), block->body, block->otherwise);
    }
}

void body_run(struct body *body, struct term *condition, block_list blocks)
{
    if (condition == term_truth(body->m->t, true))
        run_blocks(body, blocks);
    else
        run_guard(body, condition, blocks, (block_list){0});
}
