/* Makes one statement of an update with inner reductions.
 *
 * It is a recurrence. Serial inner reductions make it a reduction too: their partial results are further values of the
 * statement, and the function's own values, which follow from those, are right at the last step. */
#include "polyhedral/flatten/nested.h"

#include <string.h>

struct term *walked_coordinate(struct nester *n, int d, struct term *coordinate)
{
    return n->lo[d] ? term_boundary(n->t, BOUNDARY_NONE, coordinate, n->lo[d], n->hi[d]) : coordinate;
}

/* The coordinates that the terms of a version use. */
static void instance_coordinates(const struct nester *n, struct term **coords)
{
    for (int d = 0, next = 0; d < n->instance->func->rank; d++)
        if (!n->instance->fixed[d])
            coords[next++] = n->point[d];
}

struct term *value_before(struct nester *n, int index)
{
    if (n->layout->kind == LAYOUT_SIDE_BY_SIDE)
        return read_version(n->fl, n->instance->func, (int)n->instance->count - 1, n->point, index);
    struct term *coords[MAX_RANK];
    instance_coordinates(n, coords);
    return term_substitute(n->t, n->before->values[index], coords);
}

static bool is_own_point(struct nester *n, const struct scope *scope, const sl_expr *read)
{
    return scope->definition == n->update && reads_own_point(read, n->instance->func, n->update);
}

static struct term *read_self(struct scope *scope, const sl_expr *read, struct term **args)
{
    struct nester *n = scope->context;
    if (is_own_point(n, scope, read))
        return value_before(n, read->index);
    const struct sighting *sighting = sight(n, args);
    int row = n->layout->row_dim;
    bool is_certain = sighting->is_finished == term_truth(n->t, true);
    struct term *old = is_certain && row < 0
                           ? NULL
                           : read_version(n->fl, n->instance->func, (int)n->instance->count - 1, args, read->index);
    struct term *value = old;
    if (n->layout->kind == LAYOUT_SIDE_BY_SIDE && sighting->is_here != term_truth(n->t, false))
        value = term_select(n->t, sighting->is_here, read_present_row(n, args[row], read->index, old), old);
    if (sighting->is_finished == term_truth(n->t, false))
        return value;
    struct term *finished = row < 0 ? term_read(n->t, n->s, read->index, sighting->coords)
                                    : read_row(n, sighting->coords, args[row], read->index, old);
    return is_certain ? finished : term_select(n->t, sighting->is_finished, finished, value);
}

struct scope step_scope(struct nester *n, struct term *const *point)
{
    struct scope scope = {
        .fl = n->fl, .definition = n->update, .self = n->instance->func, .read_self = read_self, .context = n};
    for (int d = 0; d < n->instance->func->rank; d++) {
        const struct updated_dim *dim = &n->shape->dims[d];
        struct term *at = n->dim_of[d] < 0 ? point[d] : walked_coordinate(n, d, point[d]);
        scope.vars[d] = point[d];
        if (dim->rvar >= 0)
            scope.rvars[dim->rvar] = index_times(n->t, index_sub(n->t, at, dim->offset), dim->stride);
    }
    return scope;
}

struct term *value_after(struct nester *n, struct scope *scope, int index)
{
    struct term *value = convert(scope, n->update->values[index]);
    return term_select(n->t, n->inside, value, value_before(n, index));
}

static void *grown(struct arena *arena, const void *items, size_t size, int count, int more)
{
    void *all = arena_alloc(arena, size * (size_t)(count + more));
    return count ? memcpy(all, items, size * (size_t)count) : all;
}

int add_values(struct nester *n, int count, const sl_type *types)
{
    struct arena *arena = n->fl->pl->arena;
    struct statement *s = n->s;
    int first = s->value_count;
    s->types = grown(arena, s->types, sizeof *s->types, first, count);
    s->bounds = grown(arena, s->bounds, sizeof *s->bounds, first, count);
    s->values = grown(arena, s->values, sizeof(struct term *), first, count);
    s->starts = grown(arena, s->starts, sizeof(struct term *), first, count);
    for (int i = 0; i < count; i++) {
        s->types[first + i] = types[i];
        s->bounds[first + i] = bounds_of_type(types[i]);
        s->starts[first + i] = term_const(n->t, types[i], 0);
    }
    s->value_count += count;
    return first;
}

/* ---- Dimensions ---- */

static void find_walk(struct nester *n, int d)
{
    const struct updated_dim *dim = &n->shape->dims[d];
    n->reach[d].lo = (struct extreme){.keep = USES_SIZE};
    n->reach[d].hi = (struct extreme){.is_max = true, .keep = USES_SIZE};
    if (dim->rvar < 0) {
        n->lo[d] = n->hi[d] = dim->is_pure ? NULL : convert_extent(n->fl, n->update->args[d]);
        return;
    }
    const struct rvar *rvar = n->update->rvars.at[dim->rvar];
    struct term *first = convert_extent(n->fl, rvar->min);
    struct term *last = index_plus(n->t, index_add(n->t, first, convert_extent(n->fl, rvar->extent)), -1);
    n->lo[d] = index_add(n->t, dim->offset, index_times(n->t, dim->stride > 0 ? first : last, dim->stride));
    n->hi[d] = index_add(n->t, dim->offset, index_times(n->t, dim->stride > 0 ? last : first, dim->stride));
}

void limit_dimension(struct nester *n, struct term *lo, struct term *hi)
{
    int d = n->s->dim_count - 1;
    n->s->dims[d].range = range_union(term_bounds(n->fl->pl, NULL, lo).range, term_bounds(n->fl->pl, NULL, hi).range);
    n->limits[d] = term_between(n->t, term_leaf(n->t, TERM_COORD, d), lo, hi);
    n->domain = term_and(n->t, n->domain, n->limits[d]);
}

static void add_dimension(struct nester *n, int d)
{
    struct planner *pl = n->fl->pl;
    const struct updated_dim *walk = &n->shape->dims[d];
    n->dim_of[d] = n->s->dim_count;
    n->point[d] = term_leaf(n->t, TERM_COORD, n->s->dim_count);
    struct dim *dim = statement_add_dim(pl, n->s, dimension_name(n->instance->func, d), d);
    dim->rvar = walk->rvar >= 0 ? n->update->rvars.at[walk->rvar] : NULL;
    dim->is_rvar = walk->stride == 1 && walk->offset == index_const(n->t, 0);
    if (n->lo[d])
        limit_dimension(n, n->lo[d], n->hi[d]);
}

/* The dimensions that the update walks take their places in the order of its variables. */
static void add_dimensions(struct nester *n)
{
    const sl_func *func = n->instance->func;
    int walked[MAX_RANK] = {0};
    for (int d = 0; d < func->rank; d++) {
        find_walk(n, d);
        n->dim_of[d] = -1;
        n->point[d] = n->instance->fixed[d];
        if (n->shape->dims[d].rvar >= 0)
            walked[n->shape->dims[d].rvar] = d;
    }
    for (int d = 0, next = n->layout->row_dim >= 0; d < func->rank; d++)
        if (!n->instance->fixed[d] && d != n->layout->row_dim)
            add_dimension(n, n->shape->dims[d].rvar >= 0 ? walked[next++] : d);
    n->s->rank = n->s->dim_count;
    n->inside = n->domain;
}

/* ---- Serial reductions ---- */

/* The serial reductions run side by side. Loop `r` takes the r-th variable of each, and is as long as the longest. */
static bool add_shared_loop(struct nester *n, int r)
{
    struct terms *t = n->t;
    const struct rvar *leader = NULL;
    struct term *extent = NULL;
    VEC_EACH(use, n->layout->uses) {
        const struct definition *loops = use.read->func->definitions.at[1];
        if (use.mode != INNER_SERIAL || r >= loops->rvars.count)
            continue;
        struct term *own = convert_extent(n->fl, loops->rvars.at[r]->extent);
        extent = extent ? index_max(t, extent, own) : own;
        leader = leader ? leader : loops->rvars.at[r];
    }
    if (!leader)
        return false;
    if (term_bounds(n->fl->pl, NULL, extent).range.lo < 1)
        extent = index_max(t, extent, index_const(t, 1));
    struct dim *dim = statement_add_dim(n->fl->pl, n->s, leader->name, -1);
    dim->rvar = leader;
    dim->whole_lo = convert_extent(n->fl, leader->min);
    dim->whole_hi = index_plus(t, index_add(t, dim->whole_lo, extent), -1);
    limit_dimension(n, dim->whole_lo, dim->whole_hi);
    return true;
}

/* Sets the variables of a serial reduction from the statement's loops, and returns whether it has this step. */
static struct term *follow_loops(struct nester *n, struct scope *scope)
{
    struct terms *t = n->t;
    struct term *guard = term_truth(t, true);
    for (int r = 0; r < n->s->dim_count - n->s->rank; r++) {
        const struct dim *dim = &n->s->dims[n->s->rank + r];
        struct term *steps = index_sub(t, term_leaf(t, TERM_COORD, n->s->rank + r), dim->whole_lo);
        struct term *span = index_sub(t, dim->whole_hi, dim->whole_lo);
        if (r >= scope->definition->rvars.count) {
            guard = term_and(t, guard, term_eq(t, steps, index_const(t, 0)));
            continue;
        }
        const struct rvar *rvar = scope->definition->rvars.at[r];
        bool fills_loop = index_plus(t, span, 1) == convert_extent(n->fl, rvar->extent);
        int64_t most = fills_loop ? INT64_MIN : (int64_t)term_bounds(n->fl->pl, NULL, span).range.hi;
        scope->rvars[r] = rvar_after(n->fl, rvar, steps, most, &guard);
    }
    return guard;
}

static void add_serial_reduction(struct nester *n, struct scope *outer, const sl_expr *read)
{
    const sl_func *inner = read->func;
    struct term *args[MAX_RANK];
    for (int d = 0; d < inner->rank; d++)
        args[d] = convert(outer, read->args[d]);
    struct scope scope = inner_scope(outer, inner, args);
    int first = add_values(n, inner->tuple_size, inner->types);
    struct term **partial = inner_start(n->fl, inner);
    for (int i = 0; i < inner->tuple_size; i++) {
        n->s->starts[first + i] = partial[i];
        partial[i] = term_partial(n->t, inner->types[i], first + i);
    }
    struct term *guard = follow_loops(n, &scope);
    struct term **results = inner_step(&scope, inner, partial, guard);
    memcpy(n->s->values + first, results, sizeof(struct term *) * (size_t)inner->tuple_size);
    *map_slot(n->fl->pl->arena, &outer->inner_results, &inner->id, sizeof inner->id) = results;
}

static void define_points(struct nester *n)
{
    const sl_func *func = n->instance->func;
    for (int r = 0; add_shared_loop(n, r); r++)
        n->s->kind = STATEMENT_REDUCE;
    add_values(n, func->tuple_size, func->types);
    struct scope scope = step_scope(n, n->point);
    VEC_EACH(use, n->layout->uses)
        if (use.mode == INNER_SERIAL)
            add_serial_reduction(n, &scope, use.read);
    for (int i = 0; i < func->tuple_size; i++) {
        struct term *value = value_after(n, &scope, i);
        n->s->values[i] = value;
    }
}

/* ---- The version ---- */

/* A serial reduction would spend its steps on points that the update leaves alone. So readers take those from the
 * earlier version, unless the recurrence itself runs through them. */
static struct term *read_result(struct nester *n, int index)
{
    struct terms *t = n->t;
    struct term *point[MAX_RANK];
    struct term *coords[MAX_DIMS];
    struct term *inside = term_truth(t, true);
    instance_point(n->fl, n->instance, point);
    for (int d = 0; d < n->instance->func->rank; d++) {
        int own = n->dim_of[d];
        if (own < 0)
            continue;
        bool is_confined = n->s->kind == STATEMENT_REDUCE && n->lo[d] && !n->s->dims[own].whole_lo;
        coords[own] = is_confined ? walked_coordinate(n, d, point[d]) : point[d];
        inside = is_confined ? term_and(t, inside, term_between(t, point[d], n->lo[d], n->hi[d])) : inside;
    }
    int row = n->layout->row_dim;
    struct term *old = n->before->values[index];
    n->domain = NULL;
    return term_select(t, inside,
                       row < 0 ? term_read(t, n->s, index, coords) : read_row(n, coords, point[row], index, old), old);
}

static bool check_directives(struct nester *n)
{
    struct planner *pl = n->fl->pl;
    const struct directive *array = directive_for(pl, DIRECTIVE_SYSTOLIC, n->instance->func);
    if (!array)
        return true;
    diag_error(pl->diag, array->where, "%s is not possible: a reduction in '%s' reads '%s' itself", array->text,
               n->update->text, n->instance->func->name);
    return diag_hint(pl->diag, "use unroll(%s, %s, %d)", array->func->name, array->vars.at[0].name,
                     array->vars.at[0].size);
}

struct term **apply_nested(struct flattener *fl, const struct func_instance *instance, const struct version *before,
                           struct version *version)
{
    const struct update_shape *shape = classify_update(fl, instance->func, version->definition);
    struct nester n = {.fl = fl,
                       .t = fl->t,
                       .instance = instance,
                       .update = version->definition,
                       .shape = shape,
                       .layout = shape->layout,
                       .before = before,
                       .s = instance_statement(fl, instance, STATEMENT_MAP, version->definition),
                       .domain = term_truth(fl->t, true)};
    if (!check_directives(&n))
        return before->values;
    n.s->dim_count = n.s->value_count = 0;
    add_dimensions(&n);
    if (n.layout->kind == LAYOUT_POINTS)
        define_points(&n);
    else
        (n.layout->kind == LAYOUT_SHIFTED ? define_shifted : define_side_by_side)(&n);
    n.s->starts = n.s->kind == STATEMENT_REDUCE ? n.s->starts : NULL;
    settle_reach(&n);
    /* Region inference may still add points. */
    for (int d = 0; d < n.s->dim_count; d++)
        n.s->dims[d].range = type_range(TYPE_INDEX);
    n.s->notes->bounds = n.s->notes->forms = (struct map){0};

    struct term **values = NEW_ARRAY(fl->pl->arena, struct term *, instance->func->tuple_size);
    for (int i = 0; i < instance->func->tuple_size; i++)
        values[i] = read_result(&n, i);
    version->is_tuple_of_row = n.layout->row_dim >= 0;
    version->stored = version->is_tuple_of_row ? values : NULL;
    return values;
}
