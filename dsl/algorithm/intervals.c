#include "dsl/algorithm/algorithm.h"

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

static struct bounds operator_interval(struct intervals *intervals, const sl_expr *e)
{
    sl_type types[MAX_OPERANDS] = {0};
    struct bounds args[MAX_OPERANDS] = {0};
    uint64_t values[MAX_OPERANDS] = {0};
    bool is_constant = true;
    for (int i = 0; i < e->arg_count; i++) {
        types[i] = e->args[i]->type;
        args[i] = interval_of(intervals, e->args[i]);
        is_constant &= interval_is_point(intervals, e->args[i], &values[i]);
    }
    return is_constant ? bounds_of_value(e->type, op_evaluate(e->op, e->type, types, values))
                       : op_bounds(e->op, e->type, types, args);
}

static struct bounds new_interval(struct intervals *intervals, const sl_expr *e)
{
    switch (e->op) {
    case OP_CONST:
        return bounds_of_value(e->type, e->value);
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
    case OP_READ:
        return read_interval(intervals, e);
    default:
        return operator_interval(intervals, e);
    }
}

struct bounds interval_of(struct intervals *intervals, const sl_expr *e)
{
    void **slot = map_slot(intervals->arena, &intervals->found, &e, sizeof e);
    if (!*slot) {
        struct bounds bounds = new_interval(intervals, e);
        *slot = arena_copy(intervals->arena, &bounds, sizeof bounds);
    }
    return *(struct bounds *)*slot;
}

bool interval_is_point(struct intervals *intervals, const sl_expr *e, uint64_t *value)
{
    struct range range = interval_of(intervals, e).range;
    *value = value_wrap(e->type, range.lo);
    return range.lo == range.hi;
}
