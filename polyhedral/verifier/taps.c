/* Checks a read inside a stage: along each loop, the tap that a lane picks holds the point that the read names. */
#include "polyhedral/verifier/proof.h"

/* A read along one loop, by one lane. */
struct use {
    struct verifier *v;
    struct statement *reader;
    const struct statement *source;
    struct term *read;
    int loop;
    const struct axis *axis; /* the source's */
    struct term *index;      /* in the source's dimension on this loop, or NULL if it has none that readers see */
    /* The read gives its constant; it gives a point of the source. Where neither holds, its value is not used. */
    struct term *wants_fill, *wants_point;
};

static bool starts_with(struct verifier *v, const struct statement *s, const struct term *read)
{
    struct map seen = {0};
    for (int i = 0; s->starts && i < s->value_count; i++)
        term_collect(v->pl.arena, s->starts[i], &seen, &(term_list){0});
    return map_get(&seen, &read->id, sizeof read->id);
}

/* The steps at which the lane evaluates the read. A reduction's start is evaluated by its first lane, even where that
 * lane lies before the region. */
static struct term *is_needed(const struct use *u, int lane)
{
    struct verifier *v = u->v;
    const struct statement *s = u->reader;
    const struct axis *own = &s->schedule.axes[u->loop];
    struct term *works = term_and(v->t, within_loop(v, s, u->loop), own->active);
    if (own->dim < 0)
        return works;
    const struct dim *dim = &s->dims[own->dim];
    struct term *inside = term_between(v->t, statement_coordinate(v->t, s, own->dim, lane), dim->lo, dim->hi);
    if (lane == 0 && own->dim >= s->rank && starts_with(v, s, u->read))
        inside = term_or(v->t, inside, own->is_first);
    return term_and(v->t, works, inside);
}

static void find_index(struct use *u, int lane)
{
    struct verifier *v = u->v;
    struct terms *t = v->t;
    u->index = NULL;
    u->wants_fill = term_truth(t, false);
    u->wants_point = term_truth(t, true);
    if (u->axis->dim < 0 || u->axis->dim >= u->source->rank)
        return;
    /* A coordinate of another loop stays free, so an index that depends on one fails. */
    struct term *coords[MAX_DIMS];
    for (int d = 0; d < u->reader->dim_count; d++)
        coords[d] = d == u->reader->schedule.axes[u->loop].dim ? statement_coordinate(t, u->reader, d, lane)
                                                               : term_leaf(t, TERM_COORD, d);
    u->index = term_substitute(t, index_form(&v->pl, u->reader, u->read->args[u->axis->dim]), coords);
    if (u->index->kind == TERM_BOUNDARY && u->index->index == BOUNDARY_CONSTANT) {
        struct term *const *args = u->index->args;
        u->index = args[0];
        u->wants_fill = term_or(t, is_less(v, args[0], args[1]), is_less(v, args[2], args[0]));
        u->wants_point = term_between(t, args[0], args[1], args[2]);
    }
    /* check_region has shown that nothing outside the region is needed, but for a continuous input's past. */
    const struct dim *dim = &u->source->dims[u->axis->dim];
    u->wants_point = term_and(t, u->wants_point, term_le(t, u->index, dim->hi));
    if (!u->source->storage.keeps_window)
        u->wants_point = term_and(t, u->wants_point, term_le(t, dim->lo, u->index));
}

/* The source has one value in each run of the loop: tap 0 has it at the step that makes it, and tap 1 afterwards. */
static struct term *misses_only_value(const struct use *u, struct choice choice)
{
    struct verifier *v = u->v;
    if (choice.lane != 0 || choice.tap < 0 || choice.tap > 1)
        return term_truth(v->t, true);
    /* A reduction's own earlier result stays at tap 0 throughout its loop, if no other point's steps come between. */
    if (choice.tap == 0 && u->reader == u->source)
        return term_truth(v->t, array_carrier(u->source) >= 0);
    if (choice.tap == 0)
        return term_not(v->t, u->axis->emits);
    struct term *emits = at_step(v, term_and(v->t, within_loop(v, u->source, u->loop), u->axis->emits), 1);
    return term_and(v->t, emits, term_le(v->t, counter_of(v, u->loop), at_step(v, counter_of(v, u->loop), 1)));
}

/* The first or the last beat is held from the step after it, until the next row replaces it. */
static struct term *misses_held_beat(const struct use *u, struct choice choice, struct term *wanted)
{
    struct verifier *v = u->v;
    struct terms *t = v->t;
    const struct dim *dim = &u->source->dims[u->axis->dim];
    const struct stage *stage = u->source->schedule.stage;
    struct term *held = beat_of(v, dim, (choice.tap == TAP_FIRST) != dim->is_reversed ? dim->lo : dim->hi);
    struct term *is_wrong = differs(v, index_plus(t, index_times(t, held, dim->lanes), choice.lane), wanted);
    is_wrong = term_or(t, is_wrong, term_le(t, u->axis->beat, held));
    if (stage->tail && u->loop == 0)
        is_wrong =
            term_or(t, is_wrong, is_less(v, index_plus(t, index_add(t, held, stage->loops[0].last), 1), u->axis->beat));
    return term_or(t, u->wants_fill, term_and(t, u->wants_point, is_wrong));
}

static struct term *misses_point(const struct use *u, struct choice choice)
{
    struct verifier *v = u->v;
    struct terms *t = v->t;
    const struct dim *dim = &u->source->dims[u->axis->dim];
    const struct padding *padding = &u->axis->padding;
    struct term *wanted = statement_position(t, dim, u->index);
    if (choice.lane < 0 || choice.lane >= dim->lanes)
        return term_truth(t, true);
    if (choice.tap == TAP_FILL)
        return u->wants_point;
    if (choice.tap < 0)
        return misses_held_beat(u, choice, wanted);

    struct term *found =
        index_plus(t, index_times(t, index_plus(t, u->axis->beat, -choice.tap), dim->lanes), choice.lane);
    struct term *lo = statement_position(t, dim, dim->lo);
    struct term *hi = statement_position(t, dim, dim->hi);
    struct term *is_after = term_and(t, term_truth(t, padding->after > 0), is_less(v, hi, found));
    struct term *is_before =
        all_of(v, term_truth(t, padding->before > 0), is_less(v, lo, u->axis->beat),
               term_between(t, found, index_plus(t, lo, -padding->before), index_plus(t, lo, -1)), NULL);
    struct term *is_padding = term_or(t, is_before, is_after);
    if (!padding->has_fill)
        found = term_select(t, is_before, lo, term_select(t, is_after, hi, found));
    struct term *is_wrong = differs(v, found, wanted);
    if (choice.tap == 0)
        is_wrong = term_or(t, is_wrong, term_not(t, u->axis->shifts));
    struct term *has_fill =
        term_and(t, term_truth(t, padding->has_fill && padding->fill == u->read->value), is_padding);
    return term_or(t, term_and(t, u->wants_point, is_wrong), term_and(t, u->wants_fill, term_not(t, has_fill)));
}

static bool check_pick(struct use *u, const struct pick *pick, int lane)
{
    struct verifier *v = u->v;
    struct terms *t = v->t;
    find_index(u, lane);
    struct term *left = is_needed(u, lane);
    struct term *fault = term_truth(t, false);
    VEC_EACH(choice, pick->choices) {
        struct term *is_chosen = choice.condition ? choice.condition : term_truth(t, true);
        struct term *misses = u->index ? misses_point(u, choice) : misses_only_value(u, choice);
        fault = term_or(t, fault, all_of(v, left, is_chosen, misses, NULL));
        left = term_and(t, left, term_not(t, is_chosen));
    }
    fault = term_or(t, fault, term_and(t, left, term_or(t, u->wants_fill, u->wants_point)));
    return refute(v, fault, "along the loop '%s', lane %d of '%s' takes the wrong tap for %s",
                  u->source->schedule.stage->loops[u->loop].name, lane, u->reader->name,
                  term_text(v->pl.arena, u->reader, u->read));
}

/* Positions before 0 are the end of the frame before only if nothing else has entered the window. */
static bool check_kept_window(struct verifier *v, const struct statement *input)
{
    struct terms *t = v->t;
    const struct axis *axis = &input->schedule.axes[0];
    const struct dim *dim = &input->dims[0];
    struct term *is_ragged = differs(v, index_mod(t, index_plus(t, dim->hi, 1), dim->lanes), index_const(t, 0));
    struct term *idles = all_of(v, within_loop(v, input, 0), axis->shifts, term_not(t, axis->active), NULL);
    return refute(v, term_or(t, term_truth(t, input->schedule.stage->loop_count > 1), term_or(t, is_ragged, idles)),
                  "the window of '%s' is disturbed between two frames", input->name);
}

bool check_taps(struct verifier *v, struct statement *s, struct term *read)
{
    const struct window_read *window = statement_window(s, read);
    if (read->source->storage.keeps_window && !check_kept_window(v, read->source))
        return false;
    for (int loop = 0; loop < s->schedule.stage->loop_count; loop++) {
        struct use u = {v, s, read->source, read, loop, .axis = &read->source->schedule.axes[loop]};
        int own = s->schedule.axes[loop].dim;
        for (int lane = 0; lane < (own < 0 ? 1 : s->dims[own].lanes); lane++)
            if (!check_pick(&u, window->picks[loop][lane], lane))
                return false;
    }
    return true;
}
