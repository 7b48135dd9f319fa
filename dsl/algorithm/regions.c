/* The regions that software computes, by interval arithmetic. The hardware path has its own, exact ones. */
#include "dsl/algorithm/algorithm.h"

#include <math.h>

enum {
    MAX_STORED_LOG2 = 31,
    MAX_STEPS_FOLLOWED = 256, /* of an update, before its values are taken to be any of their type */
    MAX_CALL_DEPTH = 8,       /* and these two limit the effort spent on indices that functions compute */
    MAX_CALLS = 20000,
};

struct region_inference {
    struct arena *arena;
    const uint64_t *scalars;
    struct region *regions;
    struct counted_boxes counted;
    struct map counting; /* the definitions that are approximated or hold a watched site, and their functions */
    struct box *earlier; /* of the function before the update that is being covered, for its inner reductions */
    struct bounds_cache cache;
    int stamp, calls;
};

/* Where an expression is being bounded. */
struct region_scope {
    const sl_func *func;
    struct range vars[MAX_RANK];
    const struct bounds *own; /* the function's own values so far */
    int depth;                /* of calls; at MAX_CALL_DEPTH, none is followed */
    int stamp;
};

static struct bounds bounds_in(struct region_inference *s, const struct region_scope *scope, const sl_expr *e);

static double trip_count(const struct region_inference *s, const struct definition *definition)
{
    double count = 1;
    VEC_EACH(rvar, definition->rvars) {
        int64_t extent = extent_value(rvar->extent, s->scalars);
        count *= (double)MAX(extent, 0);
    }
    return count;
}

/* ---- Values ---- */

static bool bounds_equal(struct bounds a, struct bounds b)
{
    return a.range.lo == b.range.lo && a.range.hi == b.range.hi && a.low == b.low && a.high == b.high &&
           a.maybe_nan == b.maybe_nan && a.least == b.least && a.grain == b.grain;
}

/* Widens `values` by one step of an update that reads `own`. Returns whether they changed. */
static bool take_step(struct region_inference *s, struct region_scope scope, const struct definition *update,
                      const struct bounds *own, struct bounds *values)
{
    bool changed = false;
    scope.own = own;
    scope.stamp = ++s->stamp;
    for (int i = 0; i < scope.func->tuple_size; i++) {
        struct bounds wider = bounds_union(values[i], bounds_in(s, &scope, update->values[i]));
        if (update->approx)
            wider = bounds_union(wider, bounds_in(s, &scope, update->approx->values[i]));
        changed |= !bounds_equal(wider, values[i]);
        values[i] = wider;
    }
    return changed;
}

static struct bounds *any_values(struct arena *arena, const sl_func *func)
{
    struct bounds *values = NEW_ARRAY(arena, struct bounds, func->tuple_size);
    for (int i = 0; i < func->tuple_size; i++)
        values[i] = bounds_of_type(func->types[i]);
    return values;
}

static void take_steps(struct region_inference *s, struct region_scope scope, const struct definition *definition,
                       double steps, struct bounds *values)
{
    for (int step = 0; step < steps && take_step(s, scope, definition, values, values); step++) {
        s->calls++;
        if (step == MAX_STEPS_FOLLOWED) {
            take_step(s, scope, definition, any_values(s->arena, scope.func), values);
            break;
        }
    }
}

static struct bounds *defined_values(struct region_inference *s, struct region_scope scope)
{
    const sl_func *func = scope.func;
    struct bounds *values = any_values(s->arena, func);
    const struct definition *pure = func->definitions.at[0];
    scope.own = values;
    scope.stamp = ++s->stamp;
    for (int i = 0; i < func->tuple_size; i++)
        values[i] = bounds_in(s, &scope, pure->values[i]);
    if (pure->approx)
        take_steps(s, scope, pure, INFINITY, values);
    for (int k = 1; k < func->definitions.count; k++)
        take_steps(s, scope, func->definitions.at[k], trip_count(s, func->definitions.at[k]), values);
    return values;
}

static struct bounds *values_anywhere(struct region_inference *s, const sl_func *func)
{
    struct region_scope scope = {.func = func, .depth = MAX_CALL_DEPTH};
    for (int d = 0; d < func->rank; d++)
        scope.vars[d] = type_range(TYPE_INDEX);
    if (func->kind == FUNC_DEFINED)
        return defined_values(s, scope);
    struct bounds *values = any_values(s->arena, func);
    int64_t count = func->kind == FUNC_TABLE && !func->is_loadable;
    for (int d = 0; d < func->rank; d++)
        count *= extent_value(func->extents[d], NULL);
    for (int64_t i = 0; i < count; i++) {
        struct bounds entry = bounds_of_value(func->types[0], func->table[i]);
        *values = i ? bounds_union(*values, entry) : entry;
    }
    return values;
}

/* The coordinates that a read sees once the boundary rule has moved them. */
static struct range index_range(struct region_inference *s, const struct region_scope *scope, const sl_expr *read,
                                int dim)
{
    const sl_func *func = read->func;
    struct range range = bounds_in(s, scope, read->args[dim]).range;
    if (func->boundary == BOUNDARY_NONE || is_self_read(scope->func, func))
        return range;
    int64_t extent = extent_value(func->boundary_extents[dim], s->scalars);
    if (func->is_continuous && dim == func->rank - 1 && range.lo < 0)
        return (struct range){range.lo, MIN(range.hi, extent - 1)};
    bool is_inside = range.lo >= 0 && range.hi < extent;
    if (!is_inside && func->boundary != BOUNDARY_REPEAT_EDGE && func->boundary != BOUNDARY_CONSTANT)
        return (struct range){0, MAX(extent - 1, 0)};
    return (struct range){boundary_coordinate(func->boundary, (int64_t)range.lo, extent),
                          boundary_coordinate(func->boundary, (int64_t)range.hi, extent)};
}

static struct bounds read_bounds(struct region_inference *s, const struct region_scope *scope, const sl_expr *read)
{
    const sl_func *func = read->func;
    if (func == scope->func)
        return scope->own[read->index];
    if (is_self_read(scope->func, func))
        return bounds_of_type(read->type);
    struct bounds result = s->regions[func->id].values[read->index];
    if (s->regions[func->id].is_pointwise && scope->depth < MAX_CALL_DEPTH && s->calls++ < MAX_CALLS) {
        struct region_scope callee = {.func = func, .depth = scope->depth + 1};
        for (int d = 0; d < func->rank; d++)
            callee.vars[d] = index_range(s, scope, read, d);
        result = defined_values(s, callee)[read->index];
    }
    return func->boundary == BOUNDARY_CONSTANT ? bounds_union(result, bounds_of_value(read->type, func->boundary_value))
                                               : result;
}

struct region_leaves {
    struct region_inference *inference;
    const struct region_scope *scope;
};

static struct bounds leaf_bounds(void *context, const sl_expr *e)
{
    const struct region_leaves *leaves = context;
    struct region_inference *s = leaves->inference;
    const struct region_scope *scope = leaves->scope;
    if (e->op == OP_READ)
        return read_bounds(s, scope, e);
    if (e->op == OP_VAR)
        return bounds_of_range(scope->vars[e->index]);
    if (e->op == OP_RVAR) {
        int64_t min = extent_value(e->rvar->min, s->scalars);
        int64_t extent = extent_value(e->rvar->extent, s->scalars);
        return bounds_of_range((struct range){min, min + MAX(extent, 1) - 1});
    }
    if (!e->scalar->is_size)
        return bounds_of_type(e->type);
    return bounds_of_value(e->type, (uint64_t)extent_value(e, s->scalars));
}

static struct bounds bounds_in(struct region_inference *s, const struct region_scope *scope, const sl_expr *e)
{
    struct region_leaves leaves = {s, scope};
    return expr_bounds(&(struct bounds_walk){leaf_bounds, &leaves, &s->cache, scope->stamp}, e);
}

/* ---- Points ---- */

static void box_cover(struct box *box, int dim, struct range range)
{
    if (box->extent[dim] > 0)
        range = range_union(range, (struct range){box->min[dim], box->min[dim] + box->extent[dim] - 1});
    box->min[dim] = (int64_t)range.lo;
    box->extent[dim] = (int64_t)(range.hi - range.lo + 1);
}

/* The box of the points that others read. */
static struct box *final_box(struct region_inference *s, const sl_func *func)
{
    struct region *region = &s->regions[func->id];
    int count = MAX(func->definitions.count, 1);
    if (!region->boxes)
        region->boxes = NEW_ARRAY(s->arena, struct box, count);
    return &region->boxes[count - 1];
}

/* Asks for `func` over the extents of an output or a state. */
static void cover_buffer(struct region_inference *s, const sl_func *func, const sl_func *buffer)
{
    for (int d = 0; d < func->rank; d++)
        if (extent_value(buffer->extents[d], s->scalars) <= 0)
            return;
    struct box *box = final_box(s, func);
    for (int d = 0; d < func->rank; d++)
        box_cover(box, d, (struct range){0, extent_value(buffer->extents[d], s->scalars) - 1});
}

static bool is_counting(const struct region_inference *s, const void *func_or_definition)
{
    return map_get(&s->counting, &func_or_definition, sizeof func_or_definition);
}

static void note_counting(struct region_inference *s, const sl_func *func, const struct definition *definition)
{
    const void *keys[] = {func, definition};
    for (int i = 0; i < COUNT_OF(keys); i++)
        *map_slot(s->arena, &s->counting, &keys[i], sizeof keys[i]) = s;
}

/* An iteration that counts must be run on true values, even if no output depends on it. */
static void cover_counted(struct region_inference *s, const sl_func *func)
{
    VEC_EACH(definition, func->definitions) {
        struct counted_box counted = {0};
        if (is_counting(s, definition))
            s->counted.find(s->counted.context, func, definition, s->scalars, &counted);
        for (int d = 0; d < func->rank; d++)
            counted.is_needed &= counted.box.extent[d] > 0;
        if (!counted.is_needed)
            continue;
        struct box *box = final_box(s, func);
        for (int d = 0; d < func->rank; d++)
            box_cover(box, d, (struct range){counted.box.min[d], counted.box.min[d] + counted.box.extent[d] - 1});
    }
}

static void cover_inner(struct region_inference *s, const sl_func *inner);

/* Widens the regions that definition `k` reads, its own function's earlier ones among them. */
static void cover_reads(struct region_inference *s, const sl_func *func, int k)
{
    struct region *region = &s->regions[func->id];
    const struct definition *definition = func->definitions.at[k];
    const struct box *box = &region->boxes[k];
    struct region_scope scope = {.func = func, .own = s->regions[func->id].values, .stamp = ++s->stamp};
    double runs = 1;
    for (int d = 0; d < func->rank; d++) {
        scope.vars[d] = (struct range){box->min[d], box->min[d] + box->extent[d] - 1};
        runs *= definition->var_names[d] ? (double)box->extent[d] : 1;
    }
    runs = (region->is_on_demand ? region->reads : runs) * trip_count(s, definition);
    if (k > 0)
        region->boxes[k - 1] = *box;
    if (runs == 0)
        return;
    s->calls = 0;
    struct expr_order exprs = definition_exprs(s->arena, func, definition);
    VEC_EACH(e, exprs) {
        if (e->op != OP_READ || reads_own_point(e, func, definition) || (e->func == func && k == 0))
            continue;
        struct box *source = e->func == func                             ? &region->boxes[k - 1]
                             : s->earlier && is_self_read(func, e->func) ? s->earlier
                                                                         : final_box(s, e->func);
        s->regions[e->func->id].reads += runs;
        for (int d = 0; d < e->arg_count; d++)
            box_cover(source, d, index_range(s, &scope, e, d));
    }
    struct expr_order reductions = inner_reads(s->arena, func, definition);
    VEC_EACH(read, reductions) {
        s->earlier = func->is_inner ? s->earlier : &region->boxes[k - 1];
        cover_inner(s, read->func);
    }
}

static double box_points(const struct box *box, int rank)
{
    double points = 1;
    for (int d = 0; d < rank; d++)
        points *= (double)box->extent[d];
    return points;
}

static void cover_inner(struct region_inference *s, const sl_func *inner)
{
    struct region *region = &s->regions[inner->id];
    region->points = box_points(final_box(s, inner), inner->rank);
    region->is_on_demand = true;
    cover_reads(s, inner, 1);
}

static bool cover_func(struct region_inference *s, const sl_pipeline *p, const sl_func *func)
{
    const double most = (double)((int64_t)1 << MAX_STORED_LOG2);
    struct region *region = &s->regions[func->id];
    region->points = box_points(final_box(s, func), func->rank);
    bool is_stored = func->is_output || is_counting(s, func);
    VEC_EACH(state, p->states)
        is_stored |= state->next == func;
    region->is_on_demand =
        region->is_pointwise && !is_stored && (region->points >= region->reads || region->points > most);
    for (int k = func->definitions.count - 1; k >= 0; k--)
        cover_reads(s, func, k);
    region->points = box_points(&region->boxes[0], func->rank);
    if (region->is_on_demand || region->points <= most)
        return true;
    diag_error(p->diag, func->where, "'%s' is needed at up to %.3g points, and software stores at most 2^%d",
               func->name, region->points, MAX_STORED_LOG2);
    return diag_hint(p->diag, "clamp the indices at which it is read, or make the buffers smaller");
}

static bool is_pointwise(struct arena *arena, const sl_func *func)
{
    if (func->kind != FUNC_DEFINED || reused_points(arena, func).count > 0)
        return false;
    VEC_EACH(definition, func->definitions) {
        if (definition->has_inner && !func->is_inner)
            return false;
        for (int d = 0; d < func->rank; d++)
            if (!definition->var_names[d])
                return false;
    }
    return true;
}

struct region *regions_covering(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars,
                                struct counted_boxes counted)
{
    struct region_inference s = {.arena = arena,
                                 .scalars = scalars,
                                 .regions = NEW_ARRAY(arena, struct region, p->funcs.count),
                                 .counted = counted,
                                 .cache.arena = arena};
    VEC_EACH(func, p->funcs) {
        s.regions[func->id].is_pointwise = is_pointwise(arena, func);
        s.regions[func->id].values = values_anywhere(&s, func);
    }
    VEC_EACH(output, p->outputs)
        cover_buffer(&s, output, output);
    VEC_EACH(state, p->states)
        cover_buffer(&s, state->next, state);
    VEC_EACH(approx, p->approximations)
        note_counting(&s, approx->func, approx->definition);
    VEC_EACH(site, p->sites)
        if (site->is_watched)
            note_counting(&s, site->func, site->definition);
    for (int id = p->funcs.count - 1; id >= 0; id--) {
        const sl_func *func = p->funcs.at[id];
        if (counted.find)
            cover_counted(&s, func);
        if (s.regions[id].boxes && func->kind == FUNC_DEFINED && !func->is_inner && !cover_func(&s, p, func))
            return NULL;
    }
    return s.regions;
}

struct region *regions_estimate(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars)
{
    return regions_covering(arena, p, scalars, (struct counted_boxes){0});
}

struct bounds *regions_bound(struct arena *arena, const sl_pipeline *p, int count, const struct expr_site *sites)
{
    /* Hardware can take a function that is too large for software. Its variables then have any value. */
    sl_pipeline quiet = *p;
    quiet.diag = &(struct diag){.arena = arena};
    struct region_inference s = {
        .arena = arena, .regions = regions_estimate(arena, &quiet, NULL), .cache.arena = arena};
    if (!s.regions) {
        s.regions = NEW_ARRAY(arena, struct region, p->funcs.count);
        VEC_EACH(func, p->funcs)
            s.regions[func->id].values = values_anywhere(&s, func);
    }
    struct bounds *bounds = NEW_ARRAY(arena, struct bounds, count);
    for (int i = 0; i < count; i++) {
        const sl_func *func = sites[i].func;
        const struct box *box = s.regions[func->id].boxes; /* the first holds those of the updates */
        struct region_scope scope = {.func = func, .own = s.regions[func->id].values, .stamp = ++s.stamp};
        for (int d = 0; d < func->rank; d++)
            scope.vars[d] = box && box->extent[d] > 0 ? (struct range){box->min[d], box->min[d] + box->extent[d] - 1}
                                                      : type_range(TYPE_INDEX);
        s.calls = 0;
        bounds[i] = bounds_in(&s, &scope, sites[i].expr);
    }
    return bounds;
}
