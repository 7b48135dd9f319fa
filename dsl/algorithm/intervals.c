/* The walks that bound an expression and that evaluate it. bounds.c and op.c do the same for a single operator. */
#include "dsl/algorithm/algorithm.h"

/* ---- Bounds ---- */

struct cached_bounds {
    int stamp;
    struct bounds bounds;
};

static struct bounds new_bounds(const struct bounds_walk *walk, const sl_expr *e)
{
    if (e->op <= OP_READ)
        return e->op == OP_CONST ? bounds_of_value(e->type, e->value) : walk->leaf(walk->context, e);
    sl_type types[MAX_OPERANDS];
    struct bounds args[MAX_OPERANDS];
    for (int i = 0; i < e->arg_count; i++) {
        types[i] = e->args[i]->type;
        args[i] = expr_bounds(walk, e->args[i]);
    }
    return op_bounds(e->op, e->type, types, args);
}

struct bounds expr_bounds(const struct bounds_walk *walk, const sl_expr *e)
{
    if (e->op < OP_READ || !walk->cache->arena)
        return new_bounds(walk, e);
    void **slot = map_slot(walk->cache->arena, &walk->cache->found, &e, sizeof e);
    struct cached_bounds *cached = *slot;
    if (!cached)
        *slot = cached = NEW(walk->cache->arena, struct cached_bounds);
    else if (cached->stamp == walk->stamp)
        return cached->bounds;
    struct bounds bounds = new_bounds(walk, e);
    *cached = (struct cached_bounds){walk->stamp, bounds};
    return bounds;
}

static struct bounds read_interval(const struct intervals *intervals, const sl_expr *e)
{
    const sl_func *func = e->func;
    if (!intervals->regions)
        return bounds_of_type(e->type);
    struct bounds values = intervals->regions[func->id].values[e->index];
    if (func->is_continuous)
        values = bounds_union(values, bounds_of_value(e->type, 0));
    return func->boundary == BOUNDARY_CONSTANT ? bounds_union(values, bounds_of_value(e->type, func->boundary_value))
                                               : values;
}

static struct bounds leaf_interval(void *context, const sl_expr *e)
{
    struct intervals *intervals = context;
    switch (e->op) {
    case OP_VAR:
        return intervals->vars ? bounds_of_range(intervals->vars[e->index]) : bounds_of_type(e->type);
    case OP_RVAR: {
        struct range min = interval_of(intervals, e->rvar->min).range;
        wide extent = interval_of(intervals, e->rvar->extent).range.hi;
        return bounds_of_range((struct range){min.lo, min.hi + MAX(extent, 1) - 1});
    }
    case OP_SCALAR:
        if (intervals->scalars_are_reset)
            return bounds_of_value(e->type, e->scalar->reset);
        return e->scalar->is_size ? bounds_of_range(scalar_range(e->scalar)) : bounds_of_type(e->type);
    default:
        return read_interval(intervals, e);
    }
}

struct bounds interval_of(struct intervals *intervals, const sl_expr *e)
{
    return expr_bounds(&(struct bounds_walk){leaf_interval, intervals, &intervals->cache, 0}, e);
}

bool interval_is_point(struct intervals *intervals, const sl_expr *e, uint64_t *value)
{
    struct range range = interval_of(intervals, e).range;
    *value = value_wrap(e->type, range.lo);
    return range.lo == range.hi && !type_is_wide(e->type);
}

/* ---- Values ---- */

datum expr_value(const struct expr_point *point, const sl_expr *e)
{
    if (e->op == OP_CONST)
        return e->value;
    if (e->op == OP_VAR)
        return (uint64_t)point->vars[e->index];
    if (e->op == OP_RVAR)
        return (uint64_t)point->rvars[e->rvar->id];
    if (e->op == OP_SCALAR)
        return point->scalars ? point->scalars[e->scalar->id] : e->scalar->reset;
    if (point->cache && point->cache[e->id].stamp == point->stamp)
        return point->cache[e->id].value;
    sl_type types[MAX_OPERANDS] = {0};
    datum args[MAX_OPERANDS] = {0};
    for (int i = 0; i < e->arg_count; i++) {
        types[i] = e->args[i]->type;
        args[i] = expr_value(point, e->args[i]);
    }
    datum value = op_evaluate(e->op, e->type, types, args);
    if (point->cache)
        point->cache[e->id] = (struct cached_value){point->stamp, value};
    return value;
}
