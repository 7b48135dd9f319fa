/* Questions about the statements of a plan. */
#include "polyhedral/plan/plan.h"

int statement_bits(const struct statement *s)
{
    int bits = 0;
    for (int i = 0; i < s->value_count; i++)
        bits += range_bits(s->bounds[i].range);
    return bits;
}

struct term *statement_position(struct terms *t, const struct dim *dim, struct term *coordinate)
{
    return index_plus(t, index_times(t, index_sub(t, coordinate, dim->base), dim->is_reversed ? -1 : 1), dim->shift);
}

int statement_loop(const struct statement *s, int dim)
{
    int loop = 0;
    while (s->schedule.axes[loop].dim != dim)
        loop++;
    return loop;
}

struct term *statement_coordinate(struct terms *t, const struct statement *s, int dim, int lane)
{
    const struct dim *d = &s->dims[dim];
    struct term *position =
        index_plus(t, index_times(t, s->schedule.axes[statement_loop(s, dim)].beat, d->lanes), lane - d->shift);
    return index_add(t, d->base, index_times(t, position, d->is_reversed ? -1 : 1));
}

bool steps_recur_along(const struct statement *s, int dim)
{
    return s->dims[dim].whole_lo && (dim >= s->rank || s->kind != STATEMENT_REDUCE);
}

int array_carrier(const struct statement *s)
{
    bool is_marked = false;
    bool takes_turns = false; /* a window moves on only with a result, so it cannot serve points within a reduction */
    for (int d = 0; d < s->rank && s->is_recurrence; d++) {
        is_marked |= s->dims[d].is_carrier;
        for (int step = s->rank; step < s->dim_count; step++)
            takes_turns |= s->schedule.loops[d] < s->schedule.loops[step];
    }
    int carrier = -1;
    for (int d = 0; d < s->rank; d++)
        if ((is_marked ? s->dims[d].is_carrier : takes_turns && s->dims[d].distance) &&
            (carrier < 0 || s->schedule.loops[d] < s->schedule.loops[carrier]))
            carrier = d;
    return carrier;
}

int read_ahead_dim(struct terms *t, const struct statement *s, const struct term *read)
{
    if (read->source == s && array_carrier(s) >= 0)
        return array_carrier(s);
    bool roams = false;
    int outermost = -1;
    for (int d = 0; d < s->rank && read->source == s; d++) {
        int64_t ahead = 0;
        if (!s->dims[d].whole_lo)
            continue;
        bool is_constant =
            term_is_number(index_sub(t, term_unconfined(t, read->args[d]), term_leaf(t, TERM_COORD, d)), &ahead);
        roams |= !is_constant || (s->dims[d].is_reversed ? ahead < 0 : ahead > 0);
        outermost = is_constant && ahead ? d : outermost;
    }
    return roams ? outermost : -1;
}

const struct window_read *statement_window(const struct statement *s, const struct term *read)
{
    return map_get(&s->storage.windows, &read->id, sizeof read->id);
}

const struct array_access *statement_access(const struct statement *s, const struct term *read)
{
    const int *number = map_get(&s->storage.accesses, &read->id, sizeof read->id);
    return number ? &read->source->storage.array->reads.at[*number] : NULL;
}

bool group_is_anchored(const struct read_group *group, const struct plan_array *array, int d)
{
    return !array->dims[d].is_packed && group->dims[d].span > 1 && group->dims[d].span <= array->dims[d].banks;
}

const struct tally *only_choice(const struct statement *s)
{
    const struct tally *choice = NULL;
    for (int i = 0; i < s->tallies.count; i++)
        if (!s->tallies.at[i].site) {
            if (choice)
                return NULL;
            choice = &s->tallies.at[i];
        }
    return choice;
}

struct term *term_is_working(struct terms *t)
{
    return term_le(t, index_const(t, 0), term_leaf(t, TERM_LOOP, 0));
}

static struct term *trail(struct rewriter *r, struct term *term)
{
    if (term->kind != TERM_LOOP)
        return term->uses & USES_LOOP ? NULL : term;
    struct term prototype = *term;
    prototype.value = (uint64_t) * (const int *)r->context;
    return term_like(r->terms, &prototype, NULL);
}

struct term *term_lagged(struct terms *t, struct term *term, int lag)
{
    return term_rewrite(&(struct rewriter){.terms = t, .before = trail, .context = &lag}, term);
}

struct term *dim_first(const struct dim *dim)
{
    return dim->is_reversed ? dim->hi : dim->lo;
}

struct term *dim_last(const struct dim *dim)
{
    return dim->is_reversed ? dim->lo : dim->hi;
}

int array_point_bits(const struct plan_array *array, int *offsets)
{
    int bits = 0;
    for (int i = 0; i < array->values->value_count; i++) {
        if (offsets)
            offsets[i] = bits;
        bits += array->holds[i] ? range_bits(array->values->bounds[i].range) : 0;
    }
    return bits;
}

double array_bits(const struct plan_array *array)
{
    double bits = (double)array->copies * array_point_bits(array, NULL);
    for (int d = 0; d < array->values->rank; d++)
        bits *= (double)array->dims[d].words * array->dims[d].banks;
    return bits;
}
