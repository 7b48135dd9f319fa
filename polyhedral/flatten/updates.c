/* Turns updates into statements that each write a value once, wherever their dependences allow it.
 * Only a scatter changes memory in place. */
#include "polyhedral/flatten/flattener.h"

#include <stdlib.h>

struct updater {
    struct flattener *fl;
    struct terms *t;
    const struct func_instance *instance;
    const struct definition *update;
    const struct update_shape *shape;
    struct version *before;
    struct term *point[MAX_RANK];
    struct term *rvars[MAX_DIMS];
    struct term *applies;  /* the update does something at this point, or step */
    struct term **current; /* the point's values before this step */
    struct term *inside;   /* the bound variables come to this point */
    tally_list tallies;
    struct statement *statement; /* what reads of earlier points go to */
};

static struct term *read_self(struct scope *scope, const sl_expr *read, struct term **args)
{
    struct updater *u = scope->context;
    const sl_func *func = u->instance->func;
    enum self_read kind = u->shape->kind == UPDATE_SCATTER ? SELF_EARLIER : classify_self_read(u->shape, read);
    if (kind == SELF_SAME_POINT)
        return u->current[read->index];
    if (kind == SELF_NOT_YET_UPDATED)
        return read_version(u->fl, func, (int)u->instance->count - 1, args, read->index);
    if (!u->statement) /* an earlier slice of a chain */
        return read_version(u->fl, func, (int)u->instance->count, args, read->index);
    struct term *coords[MAX_RANK];
    for (int d = 0, next = 0; d < func->rank; d++)
        if (!u->instance->fixed[d])
            coords[next++] = u->shape->kind == UPDATE_SCATTER || u->shape->dims[d].rvar >= 0 ? args[d] : u->point[d];
    return term_read(u->t, u->statement, read->index, coords);
}

static struct scope scope_of(struct updater *u)
{
    struct scope scope = {
        .fl = u->fl, .definition = u->update, .self = u->instance->func, .read_self = read_self, .context = u};
    for (int d = 0; d < u->instance->func->rank; d++)
        scope.vars[d] = u->point[d];
    for (int r = 0; r < u->update->rvars.count; r++)
        scope.rvars[r] = u->rvars[r];
    return scope;
}

static struct term **new_values(struct updater *u)
{
    return NEW_ARRAY(u->fl->pl->arena, struct term *, u->instance->func->tuple_size);
}

static struct term **select_values(struct updater *u, struct term *condition, struct term **if_set,
                                   struct term **if_clear)
{
    struct term **values = new_values(u);
    for (int i = 0; i < u->instance->func->tuple_size; i++)
        values[i] = term_select(u->t, condition, if_set[i], if_clear[i]);
    return values;
}

/* In the update's value, a read of the written element means the present point's own value. That holds only where
 * the step does write this point, so the written index itself must read the earlier version of the function. */
static struct term *read_for_place(struct scope *scope, const sl_expr *read, struct term **args)
{
    const struct updater *u = scope->context;
    return read_version(u->fl, u->instance->func, (int)u->instance->count - 1, args, read->index);
}

/* One step of the update, for the present values of its reduction variables. */
static void step(struct updater *u)
{
    struct scope scope = scope_of(u);
    struct term *hits = term_truth(u->t, true);
    scope.read_self = read_for_place;
    for (int d = 0; d < u->instance->func->rank; d++)
        if (!u->shape->dims[d].is_pure && u->shape->dims[d].rvar < 0)
            hits = term_and(u->t, hits, term_eq(u->t, u->point[d], convert(&scope, u->update->args[d])));
    scope = scope_of(u);
    if (hits == term_truth(u->t, false))
        return;
    struct term *happens = term_and(u->t, hits, term_and(u->t, u->inside, u->applies));
    struct term **values = convert_bodies(&scope, u->instance->func, u->current, happens, &u->tallies);
    u->current = select_values(u, hits, values, u->current);
}

/* All the steps of the unrolled variables up to `r`. */
static void unrolled_steps(struct updater *u, int r)
{
    if (r < 0) {
        step(u);
        return;
    }
    if (!u->shape->rvars[r].is_unrolled) {
        unrolled_steps(u, r - 1);
        return;
    }
    const struct rvar *rvar = u->update->rvars.at[r];
    for (int64_t i = 0; i < extent_value(rvar->extent, NULL); i++) {
        u->rvars[r] = index_plus(u->t, convert_extent(u->fl, rvar->min), i);
        unrolled_steps(u, r - 1);
    }
}

static struct term *rvar_last(struct updater *u, const struct rvar *rvar)
{
    struct term *first = convert_extent(u->fl, rvar->min);
    return index_plus(u->t, index_add(u->t, first, convert_extent(u->fl, rvar->extent)), -1);
}

static int free_index(const struct updater *u, int dim)
{
    int index = 0;
    for (int d = 0; d < dim; d++)
        index += !u->instance->fixed[d];
    return index;
}

/* The coordinates that a bound variable walks in dimension d. */
static void walked_range(struct updater *u, int d, struct term **lo, struct term **hi)
{
    const struct rvar *rvar = u->update->rvars.at[u->shape->dims[d].rvar];
    int stride = u->shape->dims[d].stride;
    struct term *first = convert_extent(u->fl, rvar->min);
    struct term *last = rvar_last(u, rvar);
    *lo = index_add(u->t, u->shape->dims[d].offset, index_times(u->t, stride > 0 ? first : last, stride));
    *hi = index_add(u->t, u->shape->dims[d].offset, index_times(u->t, stride > 0 ? last : first, stride));
}

/* Solves each bound variable from the point's coordinate. Gives the point with those coordinates confined, and returns
 * the condition under which they are. */
static struct term *bind_rvars(struct updater *u, struct term **confined)
{
    struct term *inside = term_truth(u->t, true);
    for (int d = 0; d < u->instance->func->rank; d++) {
        struct term *x = u->point[d];
        int r = u->shape->dims[d].rvar;
        if (r >= 0) {
            struct term *lo = NULL;
            struct term *hi = NULL;
            walked_range(u, d, &lo, &hi);
            inside = term_and(u->t, inside, term_between(u->t, x, lo, hi));
            x = term_boundary(u->t, BOUNDARY_NONE, x, lo, hi);
            int stride = u->shape->dims[d].stride;
            struct term *walked = index_times(u->t, index_sub(u->t, x, u->shape->dims[d].offset), stride < 0 ? -1 : 1);
            inside = term_and(u->t, inside, term_eq(u->t, index_mod(u->t, walked, abs(stride)), index_const(u->t, 0)));
            u->rvars[r] = index_div(u->t, walked, abs(stride));
        }
        if (!u->instance->fixed[d])
            confined[free_index(u, d)] = x;
    }
    return inside;
}

static struct statement *update_statement(struct updater *u, enum statement_kind kind)
{
    struct statement *s = instance_statement(u->fl, u->instance, kind, u->update);
    s->is_order_free = u->shape->is_order_free;
    s->is_sum = u->shape->is_sum;
    for (int d = 0; d < s->rank; d++) {
        const struct updated_dim *dim = &u->shape->dims[s->dims[d].func_dim];
        s->dims[d].rvar = dim->rvar >= 0 ? u->update->rvars.at[dim->rvar] : NULL;
        s->dims[d].is_rvar = dim->stride == 1 && dim->offset == index_const(u->t, 0);
    }
    return s;
}

/* Gives `s` a loop over variable r. A loop runs at least once, so one that may be empty is guarded. */
static void add_serial_loop(struct updater *u, struct statement *s, int r)
{
    const struct rvar *rvar = u->update->rvars.at[r];
    u->rvars[r] = term_leaf(u->t, TERM_COORD, s->dim_count);
    struct dim *dim = statement_add_dim(u->fl->pl, s, rvar->name, -1);
    struct term *last = rvar_last(u, rvar);
    dim->rvar = rvar;
    dim->whole_lo = convert_extent(u->fl, rvar->min);
    dim->whole_hi = last;
    if (term_bounds(u->fl->pl, NULL, convert_extent(u->fl, rvar->extent)).range.lo > 0)
        return;
    dim->whole_hi = index_max(u->t, last, dim->whole_lo);
    u->applies = term_and(u->t, u->applies, term_le(u->t, dim->whole_lo, last));
    u->rvars[r] = term_boundary(u->t, BOUNDARY_NONE, u->rvars[r], dim->whole_lo, last);
}

static void refuse_inlining(struct updater *u)
{
    const struct directive *directive = directive_for(u->fl->pl, DIRECTIVE_INLINE, u->instance->func);
    if (!directive || directive->func != u->instance->func)
        return;
    diag_error(u->fl->pl->diag, directive->where,
               "%s is not possible: the steps of '%s' depend on each other, and take "
               "a clock each",
               directive->text, u->update->text);
    diag_hint(u->fl->pl->diag, "only a function whose updates are unrolled can be inlined; drop the directive");
}

static struct term **reduce(struct updater *u, struct term *const *confined)
{
    struct statement *s = update_statement(u, STATEMENT_REDUCE);
    for (int r = 0; r < u->update->rvars.count; r++)
        if (!u->shape->rvars[r].is_bound && !u->shape->rvars[r].is_unrolled)
            add_serial_loop(u, s, r);
    struct term **partial = new_values(u);
    s->starts = new_values(u);
    for (int i = 0; i < s->value_count; i++) {
        s->starts[i] = u->current[i];
        partial[i] = term_partial(u->t, s->types[i], i);
    }
    u->current = partial;
    unrolled_steps(u, u->update->rvars.count - 1);
    s->values = select_values(u, u->applies, u->current, partial);
    count_in(u->fl, u->instance, s, u->tallies);
    struct term **results = new_values(u);
    for (int i = 0; i < s->value_count; i++)
        results[i] = term_read(u->t, s, i, confined);
    return results;
}

static struct term **apply_local(struct updater *u)
{
    struct term *confined[MAX_RANK];
    struct term *inside = u->inside = bind_rvars(u, confined);
    for (int r = 0; r < u->update->rvars.count; r++)
        if (!u->shape->rvars[r].is_bound && !u->shape->rvars[r].is_unrolled) {
            refuse_inlining(u);
            return select_values(u, inside, reduce(u, confined), u->before->values);
        }
    unrolled_steps(u, u->update->rvars.count - 1);
    struct term **values = select_values(u, inside, u->current, u->before->values);
    if (!u->tallies.count)
        return values;
    struct statement *s = instance_statement(u->fl, u->instance, STATEMENT_MAP, u->update);
    s->values = values;
    count_in(u->fl, u->instance, s, u->tallies);
    return reads_here(u->fl, s);
}

static struct term **apply_recurrence(struct updater *u)
{
    struct term *confined[MAX_RANK];
    struct term *inside = u->inside = bind_rvars(u, confined);
    struct statement *s = u->statement = update_statement(u, STATEMENT_MAP);
    s->is_recurrence = true;
    for (int i = 0; i < s->rank; i++) {
        struct dim *dim = &s->dims[i];
        int64_t distance = dim->distance = u->shape->dims[dim->func_dim].distance;
        dim->reads_ahead = u->shape->dims[dim->func_dim].reads_ahead;
        if (!distance && !dim->reads_ahead)
            continue;
        walked_range(u, dim->func_dim, &dim->whole_lo, &dim->whole_hi);
        dim->is_reversed = distance && u->shape->dims[dim->func_dim].stride < 0;
        if (dim->is_reversed)
            dim->whole_hi = index_plus(u->t, dim->whole_hi, distance);
        else
            dim->whole_lo = index_plus(u->t, dim->whole_lo, -distance);
    }
    step(u);
    s->values = select_values(u, inside, u->current, u->before->values);
    count_in(u->fl, u->instance, s, u->tallies);
    return reads_here(u->fl, s);
}

/* The dimension in which the instance is one slice of a chain, or -1. */
static int chained_dim(const struct updater *u)
{
    for (int d = 0; d < u->instance->func->rank; d++)
        if (u->shape->dims[d].is_chained && u->instance->fixed[d])
            return d;
    return -1;
}

/* A slice whose index follows a size cannot be told when the design is built, so it is picked from the recurrence. */
static struct term **pick_slice(struct updater *u, int d)
{
    struct func_instance whole = *u->instance;
    struct term *coords[MAX_RANK];
    struct term **values = new_values(u);
    whole.fixed[d] = NULL;
    for (int other = 0, next = 0; other < whole.func->rank; other++)
        if (!whole.fixed[other])
            coords[next++] = u->point[other];
    for (int i = 0; i < whole.func->tuple_size; i++)
        values[i] = term_substitute(u->t, version_of(u->fl, &whole)->values[i], coords);
    return values;
}

static struct term **apply_to_slice(struct updater *u, int d)
{
    if (!term_is_number(u->point[d], NULL))
        return pick_slice(u, d);
    struct term *confined[MAX_RANK];
    u->inside = bind_rvars(u, confined);
    if (u->inside != term_truth(u->t, false))
        step(u);
    return select_values(u, u->inside, u->current, u->before->values);
}

static struct statement *add_writer(struct updater *u, struct statement *array, const struct definition *definition)
{
    struct statement *s = statement_new(u->fl->pl, STATEMENT_SCATTER, array->func, array->value_count, array->types);
    s->name = array->name;
    s->definition = definition;
    s->where = definition->where;
    s->target = array;
    s->place = NEW_ARRAY(u->fl->pl->arena, struct term *, array->rank);
    s->guard = term_truth(u->t, true);
    VEC_PUSH(u->fl->pl->arena, array->scatters, s);
    return s;
}

static struct term *add_pure_loop(struct updater *u, struct statement *writer, int array_dim)
{
    const struct dim *dim = &writer->target->dims[array_dim];
    statement_add_dim(u->fl->pl, writer, dim->name, dim->func_dim);
    return term_leaf(u->t, TERM_COORD, writer->dim_count - 1);
}

static struct statement *start_array(struct updater *u)
{
    struct statement *array = instance_statement(u->fl, u->instance, STATEMENT_UPDATED, u->update);
    struct statement *fill = add_writer(u, array, u->before->definition);
    fill->values = select_values(u, term_truth(u->t, true), u->current, u->current);
    for (int d = 0; d < array->rank; d++)
        fill->place[d] = add_pure_loop(u, fill, d);
    return array;
}

static struct statement *apply_scatter(struct updater *u)
{
    const sl_func *func = u->instance->func;
    struct statement *array = u->statement = u->before->array ? u->before->array : start_array(u);
    struct statement *s = add_writer(u, array, u->update);
    s->is_order_free = u->shape->is_order_free;
    s->is_sum = u->shape->is_sum;
    for (int d = 0; d < func->rank; d++)
        if (u->shape->dims[d].is_pure && !u->instance->fixed[d])
            u->point[d] = add_pure_loop(u, s, free_index(u, d));
    for (int r = 0; r < u->update->rvars.count; r++)
        add_serial_loop(u, s, r);
    struct scope scope = scope_of(u);
    for (int d = 0; d < func->rank; d++)
        if (!u->instance->fixed[d])
            s->place[free_index(u, d)] = convert(&scope, u->update->args[d]);
        else
            u->applies = term_and(u->t, u->applies, term_eq(u->t, u->point[d], convert(&scope, u->update->args[d])));
    s->values = convert_bodies(&scope, func, NULL, u->applies, &u->tallies);
    s->guard = u->applies;
    count_in(u->fl, u->instance, s, u->tallies);
    return array;
}

/* It has no steps, or writes only at other fixed indices. */
static bool does_nothing(struct updater *u)
{
    int64_t number = 0;
    VEC_EACH(rvar, u->update->rvars)
        if (term_is_number(convert_extent(u->fl, rvar->extent), &number) && number <= 0)
            return true;
    for (int d = 0; d < u->instance->func->rank; d++)
        if (u->instance->fixed[d] && !u->shape->dims[d].is_pure && !u->shape->dims[d].is_chained &&
            term_eq(u->t, u->point[d], convert_extent(u->fl, u->update->args[d])) == term_truth(u->t, false))
            return true;
    return false;
}

struct term **apply_update(struct flattener *fl, const struct func_instance *instance, struct version *version)
{
    struct func_instance previous = *instance;
    previous.count--;
    struct updater u = {.fl = fl,
                        .t = fl->t,
                        .instance = instance,
                        .update = version->definition,
                        .shape = classify_update(fl, instance->func, version->definition),
                        .before = version_of(fl, &previous),
                        .applies = term_truth(fl->t, true),
                        .inside = term_truth(fl->t, true)};
    instance_point(fl, instance, u.point);
    u.current = u.before->values;
    if (!diag_ok(fl->pl->diag) || does_nothing(&u))
        return u.current;
    if (u.shape->kind == UPDATE_LOCAL)
        return apply_local(&u);
    refuse_inlining(&u);
    if (u.shape->kind == UPDATE_NESTED)
        return apply_nested(fl, instance, u.before, version);
    if (u.shape->kind == UPDATE_RECURRENCE)
        return chained_dim(&u) < 0 ? apply_recurrence(&u) : apply_to_slice(&u, chained_dim(&u));
    version->array = apply_scatter(&u);
    return reads_here(fl, version->array);
}
