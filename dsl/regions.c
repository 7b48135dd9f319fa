/* The regions that software computes, by interval arithmetic. The hardware path has its own, exact ones. */
#include "dsl/value.h"

enum {
    MAX_STORED_LOG2 = 31,
    MAX_STEPS_FOLLOWED = 256, /* of an update, before its values are taken to be any of their type */
    MAX_CALL_DEPTH = 8,       /* and these two limit the effort spent on indices that functions compute */
    MAX_CALLS = 20000,
};

struct estimator {
    struct arena *arena;
    const uint64_t *scalars;
    struct region *regions;
    struct memo {
        int stamp;
        struct bounds bounds;
    } * memos;
    int stamp, calls;
};

/* Where an expression is being bounded. */
struct scope {
    const sl_func *func;
    struct range vars[MAX_RANK];
    const struct bounds *own; /* the function's own values so far */
    int depth;                /* of calls; at MAX_CALL_DEPTH, none is followed */
    int stamp;
};

static struct bounds expr_bounds(struct estimator *s, const struct scope *scope, const sl_expr *e);

static double trip_count(const struct estimator *s, const struct definition *definition)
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
           a.maybe_nan == b.maybe_nan;
}

/* Widens `values` by one step of an update that reads `own`. Returns whether they changed. */
static bool take_step(struct estimator *s, struct scope scope, const struct definition *update,
                      const struct bounds *own, struct bounds *values)
{
    bool changed = false;
    scope.own = own;
    scope.stamp = ++s->stamp;
    for (int i = 0; i < scope.func->tuple_size; i++) {
        struct bounds wider = bounds_union(values[i], expr_bounds(s, &scope, update->values[i]));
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

static struct bounds *defined_values(struct estimator *s, struct scope scope)
{
    const sl_func *func = scope.func;
    struct bounds *values = any_values(s->arena, func);
    scope.own = values;
    scope.stamp = ++s->stamp;
    for (int i = 0; i < func->tuple_size; i++)
        values[i] = expr_bounds(s, &scope, func->definitions.at[0]->values[i]);
    for (int k = 1; k < func->definitions.count; k++) {
        const struct definition *update = func->definitions.at[k];
        double steps = trip_count(s, update);
        for (int step = 0; step < steps && take_step(s, scope, update, values, values); step++) {
            s->calls++;
            if (step == MAX_STEPS_FOLLOWED) {
                take_step(s, scope, update, any_values(s->arena, func), values);
                break;
            }
        }
    }
    return values;
}

static struct bounds *values_anywhere(struct estimator *s, const sl_func *func)
{
    struct scope scope = {.func = func, .depth = MAX_CALL_DEPTH};
    for (int d = 0; d < func->rank; d++)
        scope.vars[d] = type_range(TYPE_INDEX);
    if (func->kind == FUNC_DEFINED)
        return defined_values(s, scope);
    struct bounds *values = any_values(s->arena, func);
    int64_t count = func->kind == FUNC_TABLE;
    for (int d = 0; d < func->rank; d++)
        count *= extent_value(func->extents[d], NULL);
    for (int64_t i = 0; i < count; i++) {
        struct bounds entry = bounds_of_value(func->types[0], func->table[i]);
        *values = i ? bounds_union(*values, entry) : entry;
    }
    return values;
}

/* The coordinates that a read sees once the boundary rule has moved them. */
static struct range index_range(struct estimator *s, const struct scope *scope, const sl_expr *read, int dim)
{
    const sl_func *func = read->func;
    struct range range = expr_bounds(s, scope, read->args[dim]).range;
    if (func->boundary == BOUNDARY_NONE || func == scope->func)
        return range;
    int64_t extent = extent_value(func->boundary_extents[dim], s->scalars);
    bool is_inside = range.lo >= 0 && range.hi < extent;
    if (!is_inside && func->boundary != BOUNDARY_REPEAT_EDGE && func->boundary != BOUNDARY_CONSTANT)
        return (struct range){0, MAX(extent - 1, 0)};
    return (struct range){boundary_coordinate(func->boundary, (int64_t)range.lo, extent),
                          boundary_coordinate(func->boundary, (int64_t)range.hi, extent)};
}

static struct bounds read_bounds(struct estimator *s, const struct scope *scope, const sl_expr *read)
{
    const sl_func *func = read->func;
    if (func == scope->func)
        return scope->own[read->index];
    struct bounds result = s->regions[func->id].values[read->index];
    if (s->regions[func->id].is_pointwise && scope->depth < MAX_CALL_DEPTH && s->calls++ < MAX_CALLS) {
        struct scope callee = {.func = func, .depth = scope->depth + 1};
        for (int d = 0; d < func->rank; d++)
            callee.vars[d] = index_range(s, scope, read, d);
        result = defined_values(s, callee)[read->index];
    }
    return func->boundary == BOUNDARY_CONSTANT ? bounds_union(result, bounds_of_value(read->type, func->boundary_value))
                                               : result;
}

static struct bounds leaf_bounds(const struct estimator *s, const struct scope *scope, const sl_expr *e)
{
    if (e->op == OP_VAR)
        return bounds_of_range(scope->vars[e->index]);
    if (e->op == OP_RVAR) {
        int64_t min = extent_value(e->rvar->min, s->scalars);
        int64_t extent = extent_value(e->rvar->extent, s->scalars);
        return bounds_of_range((struct range){min, min + MAX(extent, 1) - 1});
    }
    if (e->op == OP_SCALAR && !e->scalar->is_size)
        return bounds_of_type(e->type);
    return bounds_of_value(e->type, (uint64_t)extent_value(e, s->scalars));
}

static struct bounds operator_bounds(struct estimator *s, const struct scope *scope, const sl_expr *e)
{
    sl_type types[MAX_OPERANDS];
    struct bounds args[MAX_OPERANDS];
    for (int i = 0; i < e->arg_count; i++) {
        types[i] = e->args[i]->type;
        args[i] = expr_bounds(s, scope, e->args[i]);
    }
    return op_bounds(e->op, e->type, types, args);
}

static struct bounds expr_bounds(struct estimator *s, const struct scope *scope, const sl_expr *e)
{
    if (e->op < OP_READ)
        return leaf_bounds(s, scope, e);
    struct memo *memo = &s->memos[e->id];
    if (memo->stamp != scope->stamp)
        *memo = (struct memo){scope->stamp, e->op == OP_READ ? read_bounds(s, scope, e) : operator_bounds(s, scope, e)};
    return memo->bounds;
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
static struct box *final_box(struct estimator *s, const sl_func *func)
{
    struct region *region = &s->regions[func->id];
    int count = MAX(func->definitions.count, 1);
    if (!region->boxes)
        region->boxes = NEW_ARRAY(s->arena, struct box, count);
    return &region->boxes[count - 1];
}

static void cover_output(struct estimator *s, const sl_func *func)
{
    struct box box = {0};
    for (int d = 0; d < func->rank; d++) {
        box.extent[d] = extent_value(func->extents[d], s->scalars);
        if (box.extent[d] <= 0)
            return;
    }
    *final_box(s, func) = box;
}

/* Widens the regions that definition `k` reads, its own function's earlier ones among them. */
static void cover_reads(struct estimator *s, const sl_func *func, int k)
{
    struct region *region = &s->regions[func->id];
    const struct definition *definition = func->definitions.at[k];
    const struct box *box = &region->boxes[k];
    struct scope scope = {.func = func, .own = s->regions[func->id].values, .stamp = ++s->stamp};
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
        if (e->op != OP_READ || reads_own_point(e, func, definition))
            continue;
        struct box *source = e->func == func ? &region->boxes[k - 1] : final_box(s, e->func);
        s->regions[e->func->id].reads += runs;
        for (int d = 0; d < e->arg_count; d++)
            box_cover(source, d, index_range(s, &scope, e, d));
    }
}

static double box_points(const struct box *box, int rank)
{
    double points = 1;
    for (int d = 0; d < rank; d++)
        points *= (double)box->extent[d];
    return points;
}

static bool cover_func(struct estimator *s, const sl_pipeline *p, const sl_func *func)
{
    const double most = (double)((int64_t)1 << MAX_STORED_LOG2);
    struct region *region = &s->regions[func->id];
    region->points = box_points(final_box(s, func), func->rank);
    region->is_on_demand =
        region->is_pointwise && !func->is_output && (region->points >= region->reads || region->points > most);
    for (int k = func->definitions.count - 1; k >= 0; k--)
        cover_reads(s, func, k);
    region->points = box_points(&region->boxes[0], func->rank);
    if (region->is_on_demand || region->points <= most)
        return true;
    diag_error(p->diag, func->where, "'%s' is needed at up to %.3g points, and software stores at most 2^%d",
               func->name, region->points, MAX_STORED_LOG2);
    return diag_hint(p->diag, "clamp the indices at which it is read, or make the buffers smaller");
}

static bool is_pointwise(const sl_func *func)
{
    VEC_EACH(definition, func->definitions)
        for (int d = 0; d < func->rank; d++)
            if (!definition->var_names[d])
                return false;
    return func->kind == FUNC_DEFINED;
}

struct region *regions_estimate(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars)
{
    struct estimator s = {.arena = arena,
                          .scalars = scalars,
                          .regions = NEW_ARRAY(arena, struct region, p->funcs.count),

                          .memos = NEW_ARRAY(arena, struct memo, p->expr_count)};
    VEC_EACH(func, p->funcs) {
        s.regions[func->id].is_pointwise = is_pointwise(func);
        s.regions[func->id].values = values_anywhere(&s, func);
    }
    VEC_EACH(output, p->outputs)
        cover_output(&s, output);
    for (int id = p->funcs.count - 1; id >= 0; id--)
        if (s.regions[id].boxes && p->funcs.at[id]->kind == FUNC_DEFINED && !cover_func(&s, p, p->funcs.at[id]))
            return NULL;
    return s.regions;
}
