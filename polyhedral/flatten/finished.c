/* Sorts the reads that an update with inner reductions makes of its own function.
 *
 * The statement goes through its points in the update's order. A point that comes earlier is finished, and is read from
 * the statement. Any other still has its value from before the update. */
#include "polyhedral/flatten/nested.h"

/* One read, by the update's variables from the innermost on: the dimension, and the steps by which it lies behind. */
struct trail {
    int count;
    int dims[MAX_RANK];
    struct term *backs[MAX_RANK];
};

static struct term *unconfine(struct rewriter *r, struct term *term)
{
    struct nester *n = r->context;
    for (int d = 0; d < n->instance->func->rank && term->kind == TERM_BOUNDARY; d++)
        if (n->dim_of[d] >= 0 && term == walked_coordinate(n, d, n->point[d]))
            return n->point[d];
    return term->kind == TERM_READ ? term : NULL;
}

/* From the present point to an index. */
static struct term *offset_of(struct nester *n, int d, struct term *index)
{
    struct rewriter plain = {.terms = n->t, .before = unconfine, .context = n};
    return index_sub(n->t, term_rewrite(&plain, index), n->point[d]);
}

static struct term *form_of(struct nester *n, struct term *index)
{
    return index_form(n->fl->pl, n->s, index);
}

static bool is_possible(struct nester *n, struct term *condition)
{
    return condition != term_truth(n->t, false) &&
           solver_possible(n->fl->pl->solver, term_and(n->t, n->domain, condition));
}

static struct trail trail_of(struct nester *n, struct term *const *args)
{
    struct trail trail = {0};
    for (int r = 0; r < n->update->rvars.count; r++)
        for (int d = 0; d < n->instance->func->rank; d++)
            if (n->shape->dims[d].rvar == r && n->dim_of[d] >= 0) {
                trail.dims[trail.count] = d;
                trail.backs[trail.count++] = index_times(n->t, offset_of(n, d, args[d]), -n->shape->dims[d].stride);
            }
    return trail;
}

static struct trail forms_of(struct nester *n, struct trail trail)
{
    for (int i = 0; i < trail.count; i++)
        trail.backs[i] = form_of(n, trail.backs[i]);
    return trail;
}

/* That the read is at the present coordinates from place `first` of the trail on. */
static struct term *is_level(struct terms *t, const struct trail *trail, int first)
{
    struct term *all = term_truth(t, true);
    for (int i = first; i < trail->count; i++)
        all = term_and(t, all, term_eq(t, trail->backs[i], index_const(t, 0)));
    return all;
}

static struct term *is_carried_at(struct terms *t, const struct trail *trail, int i)
{
    return term_and(t, is_level(t, trail, i + 1), term_le(t, index_const(t, 1), trail->backs[i]));
}

static struct term *is_earlier(struct terms *t, const struct trail *trail)
{
    struct term *any = term_truth(t, false);
    for (int i = 0; i < trail->count; i++)
        any = term_or(t, any, is_carried_at(t, trail, i));
    return any;
}

/* `condition`, or a constant if the solver finds that its `form` is one. */
static struct term *decided(struct nester *n, struct term *condition, struct term *form)
{
    if (!is_possible(n, form))
        return term_truth(n->t, false);
    return is_possible(n, term_not(n->t, form)) ? condition : term_truth(n->t, true);
}

/* Leaves the indices without a value where their point is not finished, or the update makes no step. Later passes then
 * see only true dependences. */
static void confine_to_finished(struct nester *n, const struct trail *trail, const struct trail *forms,
                                struct term **coords)
{
    struct terms *t = n->t;
    int innermost = 0;
    while (innermost < trail->count && !is_possible(n, is_carried_at(t, forms, innermost)))
        innermost++;
    bool is_level_outside = true; /* wherever the read is finished */
    for (int i = trail->count - 1; i >= innermost; i--) {
        int d = trail->dims[i];
        int stride = n->shape->dims[d].stride;
        int64_t back = 0;
        if (term_is_number(trail->backs[i], &back) && (!back || is_level_outside))
            continue;
        struct term *own = index_plus(t, walked_coordinate(n, d, n->point[d]), i == innermost ? -stride : 0);
        struct term *limit = term_select(t, is_level(t, trail, i + 1), own, index_const(t, (int64_t)stride * FAR_AWAY));
        struct term *far = index_const(t, (int64_t)-stride * FAR_AWAY);
        struct term **index = &coords[n->dim_of[d]];
        *index = term_boundary(t, BOUNDARY_NONE, *index, stride > 0 ? far : limit, stride > 0 ? limit : far);
        is_level_outside = false;
    }
}

/* A region is a box, so an index counts wherever its own coordinates let it be computed. */
static void cover_index(struct nester *n, struct self_reach *reach, struct term *index)
{
    struct term *form = form_of(n, index);
    struct term *given = term_truth(n->t, true);
    for (int d = 0; d < n->s->dim_count; d++)
        given = form->coords >> d & 1 && n->limits[d] ? term_and(n->t, given, n->limits[d]) : given;
    extreme_add(n->fl->pl->solver, &reach->lo, form, given);
    extreme_add(n->fl->pl->solver, &reach->hi, form, given);
}

static void widen_reach(struct nester *n, const struct trail *forms, struct term *const *coords)
{
    struct terms *t = n->t;
    struct term *given = term_and(t, n->domain, is_earlier(t, forms));
    for (int i = 0; i < forms->count; i++) {
        int d = forms->dims[i];
        struct self_reach *reach = &n->reach[d];
        struct term *back = index_times(t, forms->backs[i], n->shape->dims[d].stride);
        struct range range;
        if (back == index_const(t, 0) || !solver_range(n->fl->pl->solver, back, given, &range))
            continue;
        bool carries = is_possible(n, is_carried_at(t, forms, i));
        reach->back = range_union(reach->back, range);
        reach->moves = true;
        reach->varies |= !term_is_number(back, NULL);
        reach->carries |= carries;
        reach->carries_far |= carries && !term_is_number(back, NULL);
        cover_index(n, reach, coords[n->dim_of[d]]);
    }
}

static struct sighting sight_anew(struct nester *n, struct term *const *args)
{
    struct terms *t = n->t;
    struct trail trail = trail_of(n, args);
    struct trail forms = forms_of(n, trail);
    struct sighting sighting = {.is_finished = decided(n, is_earlier(t, &trail), is_earlier(t, &forms)),
                                .is_here = decided(n, is_level(t, &trail, 0), is_level(t, &forms, 0))};
    for (int d = 0; d < n->instance->func->rank; d++) {
        if (n->dim_of[d] < 0)
            continue;
        bool is_walked = n->shape->dims[d].rvar >= 0;
        sighting.coords[n->dim_of[d]] = is_walked ? args[d] : n->point[d];
        /* The update writes at one index of this dimension. */
        struct term *hits = is_walked || !n->lo[d] ? term_truth(t, true) : term_eq(t, args[d], n->lo[d]);
        sighting.is_finished = term_and(t, sighting.is_finished, hits);
        sighting.is_here = term_and(t, sighting.is_here, hits);
    }
    if (sighting.is_finished == term_truth(t, false))
        return sighting;
    n->s->is_recurrence = true;
    confine_to_finished(n, &trail, &forms, sighting.coords);
    widen_reach(n, &forms, sighting.coords);
    return sighting;
}

const struct sighting *sight(struct nester *n, struct term *const *args)
{
    int key[MAX_RANK] = {0};
    for (int d = 0; d < n->instance->func->rank; d++)
        key[d] = n->dim_of[d] < 0 ? 0 : args[d]->id;
    void **slot = map_slot(n->fl->pl->arena, &n->sightings, key, sizeof key);
    if (!*slot) {
        struct sighting sighting = sight_anew(n, args);
        *slot = arena_copy(n->fl->pl->arena, &sighting, sizeof sighting);
    }
    return *slot;
}

/* A window serves only reads at constant distances, and none that is made in the middle of a serial reduction. */
static bool needs_array(const struct nester *n)
{
    bool has_loops = n->s->kind == STATEMENT_REDUCE && n->layout->kind == LAYOUT_POINTS;
    for (int d = 0; d < n->instance->func->rank; d++)
        has_loops |= n->reach[d].carries_far;
    return has_loops;
}

static struct term *whole_bound(struct nester *n, int d, struct extreme *read, struct term *walked)
{
    struct solver *solver = n->fl->pl->solver;
    extreme_add(solver, read, walked, term_le(n->t, n->lo[d], n->hi[d]));
    return extreme_result(solver, read, walked, NULL);
}

void settle_reach(struct nester *n)
{
    for (int d = 0; d < n->instance->func->rank; d++) {
        struct self_reach *reach = &n->reach[d];
        if (!reach->moves)
            continue;
        struct dim *dim = &n->s->dims[n->dim_of[d]];
        dim->whole_lo = whole_bound(n, d, &reach->lo, n->lo[d]);
        dim->whole_hi = whole_bound(n, d, &reach->hi, n->hi[d]);
        dim->is_reversed = reach->carries && n->shape->dims[d].stride < 0;
        struct range back = dim->is_reversed ? (struct range){-reach->back.hi, -reach->back.lo} : reach->back;
        dim->distance = (int64_t)MIN(back.hi, FAR_AWAY);
        dim->reads_ahead = back.lo < 0 || (reach->varies && !needs_array(n));
        dim->is_carrier = reach->carries && needs_array(n);
    }
}
