/* Leaves an algorithm with blocks nothing but blocks.
 *
 * Boundary rules and small pure functions are written into their reads. Any other function becomes an array, with loop
 * nests at the place where it was defined. A reduction becomes a scalar, with loops just before the assignment that
 * reads it. No array changes after a function has read it, so none of this changes a value. */
#include "dsl/builder/blocks.h"

#include <string.h>

enum { MOST_INLINED = 1000 /* expressions */, MAX_STORED_LOG2 = 31 };

/* Where a function's values are kept. */
struct home {
    sl_func **arrays;          /* by element; NULL if it is written into its reads */
    sl_expr *origin[MAX_RANK]; /* the point that index 0 holds; NULL for a reduction, whose arrays are scalars */
    int size;                  /* its expressions, with those of the functions that are written into it */
};

typedef VEC(struct site *) site_list;

struct nester {
    sl_pipeline *p;
    struct span_box **boxes;
    struct home *homes; /* by function id */
    struct map sites;   /* the original ones: a site_list for each definition and expression */
};

/* The assignments that stand for one step of a definition, or for one block. */
struct new_step {
    struct nester *n;
    sl_func *owner;    /* by which users know the arrays that it needs */
    site_list waiting; /* for the assignment that holds their expressions */
};

/* One body of a definition, at one point. */
struct instance {
    struct new_step *step;
    const sl_func *func; /* NULL in a block */
    const struct definition *definition;
    bool is_approx;
    sl_expr *vars[MAX_RANK], *counters[MAX_RANK]; /* for its pure variables, and for its rvars */
    const struct home *home;
    struct map done;
};

/* ---- Expressions ---- */

static sl_expr *rewrite(struct instance *at, sl_expr *e);
static void nest_definition(struct nester *n, struct instance at, sl_func *owner, const struct span_box *box);

static sl_expr *is_between(sl_pipeline *p, sl_expr *condition, sl_expr *low, sl_expr *index, sl_expr *end)
{
    sl_expr *both = shared_index(p, OP_AND, shared_index(p, OP_LE, low, index), shared_index(p, OP_LT, index, end));
    return condition ? shared_index(p, OP_AND, condition, both) : both;
}

static sl_expr *moved_inside(sl_pipeline *p, enum boundary boundary, sl_expr *index, sl_expr *extent)
{
    sl_expr *last = shared_index(p, OP_SUB, extent, shared_number(p, 1));
    if (boundary == BOUNDARY_REPEAT_EDGE)
        return shared_index(p, OP_MAX, shared_index(p, OP_MIN, index, last), shared_number(p, 0));
    if (boundary == BOUNDARY_REPEAT_IMAGE)
        return shared_index(p, OP_MOD, index, extent);
    /* A remainder by 0 is 0, which suits mirror_interior of one point. */
    bool doubles_edge = boundary == BOUNDARY_MIRROR_IMAGE;
    sl_expr *period = shared_index(p, OP_MUL, doubles_edge ? extent : last, shared_number(p, 2));
    sl_expr *phase = shared_index(p, OP_MOD, index, period);
    sl_expr *back = shared_index(p, OP_SUB, shared_index(p, OP_SUB, period, shared_number(p, doubles_edge)), phase);
    return shared_index(p, OP_MIN, phase, back);
}

static void place_in(sl_pipeline *p, const struct home *home, sl_expr *const *point, sl_expr **indices)
{
    for (int d = 0; d < home->arrays[0]->rank; d++)
        indices[d] = shared_index(p, OP_SUB, point[d], home->origin[d]);
}

static sl_expr *read_home(sl_pipeline *p, const struct home *home, int element, sl_expr *const *point)
{
    sl_expr *indices[MAX_RANK];
    place_in(p, home, point, indices);
    return shared_read(p, home->arrays[element], 0, indices);
}

static sl_func *helper_array(sl_pipeline *p, sl_func *owner, const char *name, sl_type type, int rank,
                             const int64_t *extents)
{
    sl_func *array = block_temporary(p, name, type, rank, extents);
    if (array)
        array->owner = owner;
    return array;
}

static struct instance instance_at(struct new_step *step, const sl_func *func, sl_expr *const *point)
{
    struct instance at = {.step = step, .func = func, .definition = func->definitions.at[0]};
    for (int d = 0; d < func->rank; d++)
        at.vars[d] = point[d];
    return at;
}

/* All the elements of one argmin come from one run of its loops. */
static const struct home *reduce(struct instance *reader, const sl_func *func, sl_expr *const *point)
{
    sl_pipeline *p = reader->step->n->p;
    const void *key[MAX_RANK + 1] = {func};
    memcpy(&key[1], point, sizeof(sl_expr *) * (size_t)func->rank);
    void **slot = map_slot(p->arena, &reader->done, key, sizeof key);
    if (*slot)
        return *slot;
    struct home *home = *slot = NEW(p->arena, struct home);
    home->arrays = NEW_ARRAY(p->arena, sl_func *, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++)
        home->arrays[i] = helper_array(p, reader->step->owner, func->name, func->types[i], 0, NULL);
    struct instance at = instance_at(NULL, func, point);
    at.home = home;
    VEC_EACH(definition, func->definitions) {
        at.definition = definition;
        nest_definition(reader->step->n, at, reader->step->owner, NULL);
    }
    return home;
}

/* A function at a point, without its boundary rule. */
static sl_expr *value_at(struct instance *reader, sl_func *func, int element, sl_expr **point)
{
    struct nester *n = reader->step->n;
    if (func->kind != FUNC_DEFINED)
        return shared_read(n->p, func, 0, point);
    const struct home *home = func == reader->func ? reader->home
                              : func->owner        ? reduce(reader, func, point)
                                                   : &n->homes[func->id];
    if (!sl_ok(n->p))
        return NULL;
    if (home->arrays)
        return read_home(n->p, home, element, point);
    struct instance callee = instance_at(reader->step, func, point);
    return rewrite(&callee, callee.definition->values[element]);
}

static sl_expr *rewrite_read(struct instance *at, const sl_expr *read, sl_expr **point)
{
    sl_pipeline *p = at->step->n->p;
    sl_func *func = read->func;
    /* The element that an assignment writes lies inside its array, so a read of it needs no rule either. */
    bool is_self = at->func ? func->kind == FUNC_DEFINED && is_self_read(at->func, func)
                            : at->step->owner && reads_own_point(read, at->step->owner, at->definition);
    sl_expr *is_inside = NULL;
    for (int d = 0; d < func->rank && func->boundary != BOUNDARY_NONE && !is_self; d++) {
        if (func->boundary == BOUNDARY_CONSTANT)
            is_inside = is_between(p, is_inside, shared_number(p, 0), point[d], func->boundary_extents[d]);
        else
            point[d] = moved_inside(p, func->boundary, point[d], func->boundary_extents[d]);
    }
    sl_expr *value = value_at(at, func, read->index, point);
    if (!is_inside)
        return value;
    return shared_operation(p, OP_SELECT, read->type,
                            SL_LIST(is_inside, value, shared_constant(p, read->type, func->boundary_value)));
}

static void **sites_slot(struct nester *n, const struct definition *definition, const sl_expr *e)
{
    const void *key[] = {definition, e};
    return map_slot(n->p->arena, &n->sites, key, sizeof key);
}

static void copy_sites(struct instance *at, const sl_expr *original, sl_expr *e)
{
    struct arena *arena = at->step->n->p->arena;
    const site_list *sites = *sites_slot(at->step->n, at->definition, original);
    for (int i = 0; sites && i < sites->count; i++) {
        struct site site = *sites->at[i];
        if (site.is_in_approx != at->is_approx)
            continue;
        site.expr = e;
        site.is_in_approx = false;
        VEC_PUSH(arena, at->step->waiting, (struct site *)arena_copy(arena, &site, sizeof site));
    }
}

static sl_expr *rewrite_anew(struct instance *at, sl_expr *e)
{
    sl_pipeline *p = at->step->n->p;
    if (e->op == OP_VAR)
        return at->vars[e->index];
    for (int k = 0; e->op == OP_RVAR && at->func && k < at->definition->rvars.count; k++)
        if (at->definition->rvars.at[k] == e->rvar)
            return at->counters[k];
    if (e->op < OP_READ)
        return e;
    sl_expr *args[MAX_RANK] = {0};
    for (int i = 0; i < e->arg_count; i++)
        if (!(args[i] = rewrite(at, e->args[i])))
            return NULL;
    if (e->op == OP_READ)
        return rewrite_read(at, e, args);
    bool is_sum = e->op == OP_ADD || e->op == OP_SUB;
    if (is_sum && type_equal(e->type, TYPE_INDEX))
        return shared_index(p, e->op, args[0], args[1]);
    sl_expr *result = shared_operation(p, e->op, e->type, e->arg_count, args);
    if (is_sum && e->type.kind == SL_FLOAT && result->op == e->op)
        copy_sites(at, e, result);
    return result;
}

/* NULL after an error. */
static sl_expr *rewrite(struct instance *at, sl_expr *e)
{
    sl_pipeline *p = at->step->n->p;
    void **slot = map_slot(p->arena, &at->done, &e->id, sizeof e->id);
    if (p->expr_count > MAX_DRAFTS) {
        build_error(p, "with its functions written into their reads, the kernel has more than %d operators",
                    MAX_DRAFTS);
        build_hint(p, "make some of the functions arrays, and fill them in loops");
    }
    if (!*slot && sl_ok(p))
        *slot = rewrite_anew(at, e);
    return *slot;
}

/* ---- Assignments ---- */

static void assign(struct instance *at, sl_func *array, sl_expr *const *indices, sl_expr *value)
{
    sl_pipeline *p = at->step->n->p;
    builder_of(p)->here = at->definition->where;
    const struct block *block = block_assign(p, array, indices, value);
    if (!block)
        return;
    block->definition->text = at->definition->text;
    block->definition->is_exact = at->definition->is_exact;
    site_list *waiting = &at->step->waiting;
    struct expr_order exprs = waiting->count ? block_exprs(p->arena, block) : (struct expr_order){0};
    VEC_EACH(site, *waiting) {
        VEC_EACH(e, exprs)
            if (e == site->expr) {
                site->func = array;
                site->definition = block->definition;
                VEC_PUSH(p->arena, p->sites, site);
                waiting->at[site_at] = NULL;
            }
    }
    int kept = 0;
    VEC_EACH(site, *waiting)
        if (site)
            waiting->at[kept++] = site;
    waiting->count = kept;
}

/* The present value of `e`, kept in a scalar where assignments could change it. */
static sl_expr *held(struct instance *at, sl_expr *e)
{
    sl_pipeline *p = at->step->n->p;
    struct expr_order exprs = e ? exprs_under(p->arena, 1, &e) : (struct expr_order){0};
    VEC_EACH(part, exprs)
        for (int i = 0; part->op == OP_READ && i < at->func->tuple_size; i++)
            if (part->func == at->home->arrays[i]) {
                sl_func *scalar = helper_array(p, at->step->owner, "next", e->type, 0, NULL);
                assign(at, scalar, NULL, e);
                return scalar ? shared_read(p, scalar, 0, NULL) : NULL;
            }
    return e;
}

/* All the values of a tuple are computed before any is stored. */
static void store_body(struct instance *at, sl_expr *const *point, sl_expr *const *values)
{
    sl_pipeline *p = at->step->n->p;
    int count = at->func->tuple_size;
    sl_expr *indices[MAX_RANK];
    sl_expr *results[MAX_TUPLE];
    place_in(p, at->home, point, indices);
    for (int d = 0; d < at->home->arrays[0]->rank && count > 1; d++)
        indices[d] = held(at, indices[d]);
    for (int i = 0; i < count; i++)
        results[i] = i > 0 ? held(at, rewrite(at, values[i])) : rewrite(at, values[i]);
    for (int i = 0; i < count; i++)
        assign(at, at->home->arrays[i], indices, results[i]);
}

static void store_either_body(struct instance *at, sl_expr *const *point)
{
    sl_pipeline *p = at->step->n->p;
    const struct approx *approx = at->definition->approx;
    struct instance other = *at;
    if (approx && at->definition == at->func->definitions.at[0] && reused_points(p->arena, at->func).count) {
        diag_error(p->diag, approx->where,
                   "in a kernel with blocks, the approximate body of '%s' cannot reuse its earlier points",
                   at->func->name);
        diag_hint(p->diag, "make '%s' an array, and write the choice with sl_unless_approx", at->func->name);
    }
    if (approx)
        sl_begin_approx(sl_at(p, approx->where.file, approx->where.line));
    store_body(at, point, at->definition->values);
    if (approx && !approx->is_skip) {
        sl_end(p);
        sl_begin_otherwise(p);
        other.is_approx = true;
        other.done = (struct map){0};
        store_body(&other, point, approx->values);
    }
}

/* ---- Loop nests ---- */

static sl_expr *open_loop(sl_pipeline *p, const char *name, sl_expr *min, sl_expr *extent)
{
    struct rvar *counter =
        block_begin_loop(p, arena_format(p->arena, "%.*s", (int)strcspn(name, "["), name), min, extent);
    return counter ? shared_rvar(p, counter) : NULL;
}

static void close_bodies(sl_pipeline *p, int depth)
{
    while (sl_ok(p) && builder_of(p)->open.count > depth)
        sl_end(p);
}

/* The condition on which an update writes a point that is stored; NULL if it always does. */
static sl_expr *writes_inside(struct nester *n, const struct instance *at, sl_expr *const *point)
{
    sl_pipeline *p = n->p;
    struct intervals intervals = {.cache.arena = p->arena};
    sl_expr *condition = NULL;
    for (int d = 0; d < at->func->rank; d++) {
        struct index_span span = n->boxes[at->func->id][0].of[d];
        struct range always = {sum_range(p, span.low).hi, sum_range(p, span.high).lo};
        span.high.constant++;
        if (!at->definition->var_names[d] && !range_covers(always, interval_of(&intervals, point[d]).range))
            condition = is_between(p, condition, at->home->origin[d], point[d], sum_expr(p, span.high));
    }
    return condition;
}

/* Opens a guard for each part of a conjunction that depends on no data. Returns whether that was all of it. */
static bool guard_by_indices(struct instance *at, sl_expr *condition, int depth)
{
    enum { DEEPEST = 6 };
    sl_pipeline *p = at->step->n->p;
    if (condition->op == OP_AND && depth < DEEPEST) {
        bool is_all = guard_by_indices(at, condition->args[0], depth + 1);
        return guard_by_indices(at, condition->args[1], depth + 1) && is_all;
    }
    struct expr_order exprs = exprs_under(p->arena, 1, &condition);
    VEC_EACH(e, exprs)
        if (e->op == OP_READ || e->type.kind == SL_FLOAT)
            return false;
    block_begin_guard(p, rewrite(at, condition));
    return true;
}

/* The steps of an update that keep the old value need not run. Under a guard on the counters, they take no time. */
static void skip_idle_steps(struct instance *at)
{
    sl_expr *condition = at->definition->approx ? NULL : update_condition(at->func, at->definition);
    struct arena *arena = at->step->n->p->arena;
    if (!condition || !guard_by_indices(at, condition, 0))
        return;
    for (int i = 0; i < at->func->tuple_size; i++) {
        const sl_expr *select = at->definition->values[i];
        *map_slot(arena, &at->done, &select->id, sizeof select->id) = rewrite(at, select->args[1]);
    }
}

bool update_is_sparse(sl_pipeline *p, const sl_func *func, const struct definition *update)
{
    if (!builder_of(p)->memory_bits || !update_bound(p->arena, func, update))
        return false;
    struct expr_order exprs = definition_exprs(p->arena, func, update);
    double bits = 0;
    VEC_EACH(input, p->inputs) {
        bool is_read = false;
        VEC_EACH(e, exprs)
            is_read |= e->op == OP_READ && e->func == input;
        struct array shape = data_shape(input, NULL);
        bits += is_read && can_be_gathered(input) ? (double)array_count(&shape) * shape.type.bits : 0;
    }
    return bits > (double)builder_of(p)->memory_bits;
}

bool update_is_far_scatter(sl_pipeline *p, const sl_func *func, const struct definition *update)
{
    if (!builder_of(p)->memory_bits || !func->is_output || !func->rank)
        return false;
    bool is_by_data = false;
    struct expr_order exprs = exprs_under(p->arena, 1, &update->args[func->rank - 1]);
    VEC_EACH(e, exprs)
        is_by_data |= e->op == OP_READ;
    struct array shape = data_shape(func, NULL);
    return is_by_data && (double)array_count(&shape) * shape.type.bits > (double)builder_of(p)->memory_bits;
}

/* Ends the loop that has just begun once the step at `next_step` would fail the bound, since all later ones then do.
 * That does not hold where the position wraps round. */
static void end_at_bound(struct instance *at, sl_expr *next_step)
{
    sl_pipeline *p = at->step->n->p;
    sl_expr *bound = update_bound(p->arena, at->func, at->definition);
    const struct rvar *rvar = at->definition->rvars.at[0];
    struct instance next = *at, first = *at;
    next.done = first.done = (struct map){0};
    next.counters[0] = next_step;
    first.counters[0] = shared_number(p, 0);
    wide reach = MAX(extent_range(rvar->min).hi + extent_range(rvar->extent).hi, -extent_range(rvar->min).lo);
    sl_expr *start = rewrite(&first, bound->args[0]);
    sl_expr *may_wrap = shared_index(p, OP_OR, shared_index(p, OP_LT, shared_number(p, INT32_MAX - reach), start),
                                     shared_index(p, OP_LT, start, shared_number(p, INT32_MIN + reach)));
    sl_func *goes_on = helper_array(p, at->step->owner, "goes_on", TYPE_BOOL, 0, NULL);
    algorithm_end_loop_by(p, goes_on);
    assign(at, goes_on, NULL, shared_index(p, OP_OR, rewrite(&next, bound), may_wrap));
}

static sl_expr *cast_to(sl_pipeline *p, sl_type type, sl_expr *e)
{
    return shared_operation(p, OP_CAST, type, 1, &e);
}

/* As many as a word of the bus holds of each input, and no more than unroll by themselves. */
static int steps_in_group(sl_pipeline *p, const struct instance *at)
{
    int steps = 4;
    struct expr_order exprs = definition_exprs(p->arena, at->func, at->definition);
    VEC_EACH(e, exprs)
        if (e->op == OP_READ && e->func->kind == FUNC_INPUT)
            steps = MIN(steps, builder_of(p)->bus_bits / 8 / type_bytes(e->type));
    return MAX(steps, 1);
}

/* An iteration takes the steps whose positions lie in one aligned group. The position is spelt so that its range shows
 * that it does not wrap round within a group. */
static void open_sparse_loops(struct instance *at)
{
    sl_pipeline *p = at->step->n->p;
    int steps = steps_in_group(p, at);
    const struct rvar *rvar = at->definition->rvars.at[0];
    sl_expr *position = update_bound(p->arena, at->func, at->definition)->args[0];
    sl_expr *zero = shared_number(p, 0), *size = shared_number(p, steps);
    sl_expr *groups =
        shared_index(p, OP_DIV, shared_index(p, OP_ADD, rvar->extent, shared_number(p, (wide)2 * (steps - 1))), size);
    sl_expr *group = open_loop(p, rvar->name, zero, groups);
    struct instance first = *at;
    first.done = (struct map){0};
    first.counters[0] = rvar->min;
    sl_expr *start = rewrite(&first, position);
    if (!sl_ok(p))
        return;
    sl_expr *done = shared_index(p, OP_SUB, shared_index(p, OP_MUL, group, size), shared_index(p, OP_MOD, start, size));
    end_at_bound(at, shared_index(p, OP_ADD, shared_index(p, OP_ADD, rvar->min, done), size));
    sl_expr *lane = open_loop(p, "lane", zero, size);
    if (!sl_ok(p))
        return;
    done = shared_index(p, OP_ADD, done, lane);
    at->counters[0] = shared_index(p, OP_ADD, rvar->min, done);
    group = cast_to(p, SL_I(TYPE_INDEX.bits - ceil_log2(steps)),
                    shared_index(p, OP_ADD, shared_index(p, OP_DIV, start, size), group));
    *map_slot(p->arena, &at->done, &position->id, sizeof position->id) =
        shared_index(p, OP_ADD, shared_index(p, OP_MUL, cast_to(p, TYPE_INDEX, group), size), lane);
    block_begin_guard(
        p, shared_index(p, OP_AND, shared_index(p, OP_LE, zero, done), shared_index(p, OP_LT, done, rvar->extent)));
}

/* The pure variables run over `box`, or stand at at.vars if that is NULL. */
static void nest_definition(struct nester *n, struct instance at, sl_func *owner, const struct span_box *box)
{
    sl_pipeline *p = n->p;
    const struct definition *definition = at.definition;
    int depth = builder_of(p)->open.count;
    at.step = &(struct new_step){.n = n, .owner = owner};
    builder_of(p)->here = definition->where;
    for (int d = at.func->rank - 1; box && d >= 0; d--)
        if (definition->var_names[d])
            at.vars[d] = open_loop(p, definition->var_names[d], sum_expr(p, box->of[d].low),
                                   sum_expr(p, span_extent(p, box->of[d])));
    bool is_sparse = sl_ok(p) && update_is_sparse(p, at.func, definition);
    if (is_sparse)
        open_sparse_loops(&at);
    for (int k = definition->rvars.count - 1; k >= 0 && !is_sparse; k--) {
        const struct rvar *rvar = definition->rvars.at[k];
        at.counters[k] = open_loop(p, rvar->name, rvar->min, rvar->extent);
    }
    skip_idle_steps(&at);
    sl_expr *point[MAX_RANK] = {0};
    for (int d = 0; d < at.func->rank; d++)
        point[d] = rewrite(&at, definition->args[d]);
    if (!sl_ok(p))
        return;
    sl_expr *condition = box ? writes_inside(n, &at, point) : NULL;
    if (condition)
        block_begin_guard(p, condition);
    store_either_body(&at, point);
    close_bodies(p, depth);
}

/* ---- Functions ---- */

static bool is_inlined(struct nester *n, sl_func *func)
{
    const struct definition *pure = func->definitions.at[0];
    struct expr_order exprs = definition_exprs(n->p->arena, func, pure);
    int size = 0;
    VEC_EACH(e, exprs) {
        size += 1 + (e->op == OP_READ ? n->homes[e->func->id].size : 0);
        if (size > MOST_INLINED || (e->op == OP_READ && e->func->owner))
            return false;
    }
    if (func->is_output || draft_func_of(func)->kept_in || func->definitions.count > 1 || pure->approx)
        return false;
    n->homes[func->id].size = size;
    return true;
}

/* An array has room for the region at any sizes. */
static bool find_extents(sl_pipeline *p, const sl_func *func, const struct span_box *box, int64_t *extents)
{
    double points = 1;
    bool fits = true;
    for (int d = 0; d < func->rank; d++) {
        wide most = sum_range(p, span_extent(p, box->of[d])).hi;
        extents[d] = (int64_t)MAX(most, 1);
        points *= (double)extents[d];
        fits &= extents[d] <= MAX_EXTENT;
    }
    if (fits && points <= (double)((int64_t)1 << MAX_STORED_LOG2))
        return true;
    diag_error(p->diag, func->where, "'%s' is needed at up to %.3g points, which is too many for an array", func->name,
               points);
    return diag_hint(p->diag, "clamp the indices at which it is read");
}

/* The function itself is its first array, unless it is kept in an input, or is an output that is needed beyond its
 * extents. */
static bool make_home(struct nester *n, sl_func *func)
{
    sl_pipeline *p = n->p;
    const struct span_box *box = n->boxes[func->id];
    struct home *home = &n->homes[func->id];
    bool is_whole = func->is_output;
    for (int d = 0; d < func->rank; d++) {
        home->origin[d] = sum_expr(p, box->of[d].low);
        is_whole = is_whole && span_is_whole(p, box->of[d], func->extents[d]);
    }
    home->arrays = NEW_ARRAY(p->arena, sl_func *, func->tuple_size);
    home->arrays[0] = draft_func_of(func)->kept_in;
    if (home->arrays[0])
        return true;
    int64_t extents[MAX_RANK] = {0};
    if (!is_whole && !find_extents(p, func, box, extents))
        return false;
    for (int d = 0; d < func->rank && !func->is_output; d++)
        func->extents[d] = shared_number(p, extents[d]);
    home->arrays[0] =
        func->is_output && !is_whole ? helper_array(p, func, "region", func->types[0], func->rank, extents) : func;
    for (int i = 1; i < func->tuple_size; i++)
        home->arrays[i] = helper_array(p, func, arena_format(p->arena, "%d", i), func->types[i], func->rank, extents);
    return sl_ok(p);
}

static void copy_to_output(struct nester *n, sl_func *func)
{
    sl_pipeline *p = n->p;
    sl_expr *point[MAX_RANK] = {0};
    for (int d = func->rank - 1; d >= 0; d--)
        point[d] = open_loop(p, func->definitions.at[0]->var_names[d], shared_number(p, 0), func->extents[d]);
    block_assign(p, func, point, read_home(p, &n->homes[func->id], 0, point));
    close_bodies(p, 0);
}

static void nest_func(struct nester *n, sl_func *func)
{
    builder_of(n->p)->here = func->where;
    if (!n->boxes[func->id] || is_inlined(n, func) || !make_home(n, func))
        return;
    const struct home *home = &n->homes[func->id];
    sl_func *kept_in = draft_func_of(func)->kept_in;
    VEC_EACH(definition, func->definitions) {
        bool changes_nothing = kept_in && func->definitions.count > 1 && definition->values[0]->func == kept_in;
        if (!changes_nothing)
            nest_definition(n, (struct instance){.func = func, .definition = definition, .home = home},
                            kept_in ? kept_in : func, &n->boxes[func->id][definition_at]);
    }
    if (sl_ok(n->p) && func->is_output && home->arrays[0] != func)
        copy_to_output(n, func);
}

/* ---- Blocks ---- */

static void rewrite_block(struct nester *n, struct block *block);

static void rewrite_body(struct nester *n, struct block *block, block_list *body)
{
    block_list old = *body;
    *body = (block_list){0};
    VEC_PUSH(n->p->arena, builder_of(n->p)->open, (struct open_body){.block = block, .list = body});
    VEC_EACH(inner, old)
        rewrite_block(n, inner);
    sl_end(n->p);
}

static void rewrite_block(struct nester *n, struct block *block)
{
    struct instance at = {.step = &(struct new_step){.n = n, .owner = block->array}, .definition = block->definition};
    sl_expr *roots[MAX_BLOCK_ROOTS];
    int count = block->kind == BLOCK_LOOP ? 0 : block_roots(block, roots);
    builder_of(n->p)->here = block->where;
    for (int i = 0; i < count; i++)
        roots[i] = rewrite(&at, roots[i]);
    if (block->kind == BLOCK_ASSIGNMENT) {
        assign(&at, block->array, roots, roots[block->array->rank]);
        return;
    }
    block->condition = count ? roots[0] : NULL;
    block_append(n->p, block);
    rewrite_body(n, block, &block->body);
    rewrite_body(n, block, &block->otherwise);
}

static void take_sites(struct nester *n)
{
    sl_pipeline *p = n->p;
    VEC_EACH(site, p->sites) {
        void **slot = sites_slot(n, site->definition, site->expr);
        site_list *sites = *slot = *slot ? *slot : NEW(p->arena, site_list);
        VEC_PUSH(p->arena, *sites, site);
    }
    p->sites.count = 0;
}

static void make_array(sl_func *func)
{
    func->kind = FUNC_ARRAY;
    func->tuple_size = 1;
    func->definitions.count = 0;
}

bool nests_make(sl_pipeline *p)
{
    const struct algorithm_builder *b = builder_of(p);
    bool has_work = false;
    VEC_EACH(func, p->funcs)
        has_work |= func->kind == FUNC_DEFINED || func->boundary != BOUNDARY_NONE;
    if (!has_work)
        return true;
    struct nester n = {.p = p, .boxes = spans_infer(p), .homes = NEW_ARRAY(p->arena, struct home, p->funcs.count)};
    block_list old = p->blocks;
    p->blocks = (block_list){0};
    builder_of(p)->block_count = 0;
    take_sites(&n);
    for (int i = 0, next = 0; i <= old.count && sl_ok(p); i++) {
        for (; next < b->defined.count && draft_func_of(b->defined.at[next])->blocks_before == i; next++)
            nest_func(&n, b->defined.at[next]);
        if (i < old.count)
            rewrite_block(&n, old.at[i]);
    }
    VEC_EACH(func, b->defined)
        if (n.homes[func->id].arrays && !draft_func_of(func)->kept_in)
            make_array(func);
    VEC_EACH(func, p->funcs) {
        func->boundary = BOUNDARY_NONE;
        memset(func->boundary_extents, 0, sizeof func->boundary_extents);
    }
    return sl_ok(p);
}
