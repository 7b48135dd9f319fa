/* Keeps a row of a recurrence's points as one tuple. Its values lie point after point, in the order of the steps. */
#include "polyhedral/flatten/nested.h"

#include <string.h>

static int value_index(const struct nester *n, int64_t step, int element)
{
    return (int)step * n->instance->func->tuple_size + element;
}

static struct term *first_coordinate(const struct nester *n)
{
    int d = n->layout->row_dim;
    return n->shape->dims[d].stride > 0 ? n->lo[d] : n->hi[d];
}

/* The coordinate that the row's walk has after so many steps, and the reverse. */
static struct term *coordinate_after(const struct nester *n, struct term *steps)
{
    return index_add(n->t, first_coordinate(n), index_times(n->t, steps, n->shape->dims[n->layout->row_dim].stride));
}

static struct term *steps_to(const struct nester *n, struct term *at)
{
    return index_times(n->t, index_sub(n->t, at, first_coordinate(n)), n->shape->dims[n->layout->row_dim].stride);
}

/* ---- Reading ---- */

/* choices[number], among every `stride`th from `first` on. The lowest bit decides at the root, so that a lane, for
 * which the low bits are constant, builds only its own branch. */
static struct term *choose(struct terms *t, struct term *number, struct term *const *choices, int64_t count,
                           int64_t first, int64_t stride)
{
    if (first + stride >= count)
        return choices[first];
    struct term *bit = term_op(t, OP_AND, TYPE_INDEX, number, index_const(t, stride), NULL);
    struct term *even = choose(t, number, choices, count, first, 2 * stride);
    return term_select(t, term_eq(t, bit, index_const(t, 0)), even,
                       choose(t, number, choices, count, first + stride, 2 * stride));
}

/* values[steps * tuple size + index], if that is among the first `count` points. */
static struct term *point_among(struct nester *n, struct term *const *values, int64_t count, struct term *steps,
                                int index, struct term *otherwise)
{
    struct terms *t = n->t;
    int64_t number = 0;
    if (term_is_number(steps, &number) || !count)
        return number >= 0 && number < count ? values[value_index(n, number, index)] : otherwise;
    struct term **choices = NEW_ARRAY(t->arena, struct term *, count);
    for (int64_t i = 0; i < count; i++)
        choices[i] = values[value_index(n, i, index)];
    struct term *chosen = choose(t, steps, choices, count, 0, 1);
    struct range range = term_bounds(n->fl->pl, n->domain ? n->s : NULL, steps).range;
    if (range.lo >= 0 && range.hi < count)
        return chosen;
    return term_select(t, term_between(t, steps, index_const(t, 0), index_const(t, count - 1)), chosen, otherwise);
}

/* The statement's loop over a shifted row, if an index follows nothing else. */
static struct term *row_loop_in(const struct nester *n, const struct term *index)
{
    bool follows = n->domain && n->layout->kind == LAYOUT_SHIFTED && index->uses == USES_COORD &&
                   index->coords == 1U << n->s->rank;
    return follows ? term_leaf(n->t, TERM_COORD, n->s->rank) : NULL;
}

struct term *read_row(struct nester *n, struct term *const *coords, struct term *at, int index, struct term *outside)
{
    struct terms *t = n->t;
    int64_t length = n->layout->row_length;
    struct term *steps = steps_to(n, at);
    int64_t number = 0;
    if (term_is_number(steps, &number))
        return number >= 0 && number < length ? term_read(t, n->s, value_index(n, number, index), coords) : outside;
    struct term **values = NEW_ARRAY(t->arena, struct term *, value_index(n, length, 0));
    for (int64_t i = 0; i < length; i++)
        values[value_index(n, i, index)] = term_read(t, n->s, value_index(n, i, index), coords);
    struct term *loop = row_loop_in(n, steps);
    if (!loop)
        return point_among(n, values, length, steps, index, outside);
    /* The point that each step reads is known, so the multiplexer needs no arithmetic. */
    struct term **choices = NEW_ARRAY(t->arena, struct term *, length);
    struct term *step[MAX_DIMS] = {0};
    for (int64_t i = 0; i < length; i++) {
        step[n->s->rank] = index_const(t, i);
        choices[i] = point_among(n, values, length, term_substitute(t, steps, step), index, outside);
    }
    return choose(t, loop, choices, length, 0, 1);
}

struct term *read_present_row(struct nester *n, struct term *at, int index, struct term *otherwise)
{
    return point_among(n, n->row, n->row_done, steps_to(n, at), index, otherwise);
}

/* ---- Defining ---- */

static void add_row_values(struct nester *n)
{
    const sl_func *func = n->instance->func;
    int count = value_index(n, n->layout->row_length, 0);
    sl_type *types = NEW_ARRAY(n->t->arena, sl_type, count);
    for (int i = 0; i < count; i++)
        types[i] = func->types[i % func->tuple_size];
    add_values(n, count, types);
}

void define_side_by_side(struct nester *n)
{
    add_row_values(n);
    n->row = NEW_ARRAY(n->t->arena, struct term *, n->s->value_count);
    for (; n->row_done < n->layout->row_length; n->row_done++) {
        n->point[n->layout->row_dim] = coordinate_after(n, index_const(n->t, n->row_done));
        struct scope scope = step_scope(n, n->point);
        for (int i = 0; i < n->instance->func->tuple_size; i++) {
            n->row[value_index(n, n->row_done, i)] = convert(&scope, n->update->values[i]);
            n->s->values[value_index(n, n->row_done, i)] = value_after(n, &scope, i);
        }
    }
}

static void moved_point(const struct nester *n, const struct inner_use *use, int sign, struct term **point)
{
    for (int d = 0; d < n->instance->func->rank; d++)
        point[d] = n->dim_of[d] < 0 ? n->point[d] : index_plus(n->t, n->point[d], sign * use->offsets[d]);
}

/* Gives a running reduction its values, and lets the step find them with the row that it reads. */
static int open_running(struct nester *n, struct scope *scope, const struct inner_use *use)
{
    const sl_func *inner = use->read->func;
    int first = add_values(n, inner->tuple_size, inner->types);
    struct term *point[MAX_RANK];
    for (int d = 0; d < n->instance->func->rank; d++)
        point[d] = n->dim_of[d] < 0 || n->shape->dims[d].rvar < 0
                       ? convert(scope, n->update->args[d])
                       : index_plus(n->t, walked_coordinate(n, d, n->point[d]), use->offsets[d]);
    struct term **results = NEW_ARRAY(n->t->arena, struct term *, inner->tuple_size);
    for (int i = 0; i < inner->tuple_size; i++)
        results[i] = term_read(n->t, n->s, first + i, sight(n, point)->coords);
    *map_slot(n->t->arena, &scope->inner_results, &inner->id, sizeof inner->id) = results;
    return first;
}

static struct term *read_new_point(struct scope *scope, const sl_expr *read, struct term **args)
{
    (void)args;
    return ((struct term **)scope->context)[read->index];
}

/* Takes the new point into the reduction, on behalf of the later row that will read it. */
static void close_running(struct nester *n, const struct inner_use *use, int first, struct term **fresh)
{
    const sl_func *inner = use->read->func;
    struct term *point[MAX_RANK];
    struct term *args[MAX_RANK];
    moved_point(n, use, -1, point);
    struct scope reader = step_scope(n, point);
    reader.read_self = read_new_point;
    reader.context = fresh;
    for (int d = 0; d < inner->rank; d++)
        args[d] = convert(&reader, use->read->args[d]);
    struct scope scope = inner_scope(&reader, inner, args);
    scope.rvars[0] = reader.rvars[0];
    struct term **partial = inner_start(n->fl, inner);
    for (int i = 0; i < inner->tuple_size; i++) {
        n->s->starts[first + i] = partial[i];
        partial[i] = term_partial(n->t, inner->types[i], first + i);
    }
    memcpy(n->s->values + first, inner_step(&scope, inner, partial, term_truth(n->t, true)),
           sizeof(struct term *) * (size_t)inner->tuple_size);
}

/* The statement is a reduction over the row's variable, whose partial result is a shift register. So `unroll` gives it
 * lanes as it would any other. */
void define_shifted(struct nester *n)
{
    struct terms *t = n->t;
    struct statement *s = n->s;
    int size = n->instance->func->tuple_size;
    int newest = value_index(n, n->layout->row_length - 1, 0);
    struct term *steps = term_leaf(t, TERM_COORD, s->dim_count);
    struct dim *dim = statement_add_dim(n->fl->pl, s, n->update->rvars.at[0]->name, -1);
    s->kind = STATEMENT_REDUCE;
    dim->rvar = n->update->rvars.at[0];
    dim->whole_lo = index_const(t, 0);
    dim->whole_hi = index_const(t, n->layout->row_length - 1);
    limit_dimension(n, dim->whole_lo, dim->whole_hi);
    n->point[n->layout->row_dim] = coordinate_after(n, steps);
    add_row_values(n);

    struct scope scope = step_scope(n, n->point);
    int *firsts = NEW_ARRAY(t->arena, int, n->layout->uses.count);
    VEC_EACH(use, n->layout->uses)
        firsts[use_at] = use.mode == INNER_RUNNING ? open_running(n, &scope, &use) : -1;
    for (int i = 0; i < newest; i++)
        s->values[i] = term_partial(t, s->types[i], i + size);
    for (int i = 0; i < size; i++)
        s->values[newest + i] = value_after(n, &scope, i);
    VEC_EACH(use, n->layout->uses)
        if (use.mode == INNER_RUNNING)
            close_running(n, &use, firsts[use_at], s->values + newest);
}
