/* Checks a statement's conditions on the counters against its region. The checks of taps and waits rest on these. */
#include "polyhedral/verifier/proof.h"

struct walk {
    struct verifier *v;
    const struct statement *s;
    int loop;
    const struct axis *axis;
    struct term *within; /* the counter is among the loop's steps */
};

static bool refute_here(const struct walk *w, struct term *fault, const char *what)
{
    return refute(w->v, fault, "along the loop '%s', '%s' %s", w->s->schedule.stage->loops[w->loop].name, w->s->name,
                  what);
}

static struct term *replace_counter(struct rewriter *r, struct term *term)
{
    return term->kind == TERM_LOOP ? r->context : NULL;
}

static struct term *beat_at(const struct walk *w, struct term *step)
{
    return term_rewrite(&(struct rewriter){.terms = w->v->t, .before = replace_counter, .context = step},
                        at_step(w->v, w->axis->beat, 0));
}

static bool check_single_step(const struct walk *w)
{
    struct verifier *v = w->v;
    struct term *when = w->s->schedule.timings[w->loop].when;
    struct term *is_outside = term_or(v->t, is_less(v, when, index_const(v->t, 0)),
                                      is_less(v, w->s->schedule.stage->loops[w->loop].last, when));
    struct term *now = term_eq(v->t, counter_of(v, w->loop), when);
    struct term *is_wrong = term_or(v->t, disagree(v, w->axis->active, now), disagree(v, w->axis->emits, now));
    return refute_here(w, is_outside, "has no step") &&
           refute_here(w, term_and(v->t, w->within, is_wrong), "does not work at exactly one step");
}

static bool check_lanes(const struct walk *w)
{
    struct verifier *v = w->v;
    const struct dim *dim = &w->s->dims[w->axis->dim];
    for (int lane = 0; w->axis->has_lane && lane < dim->lanes; lane++) {
        struct term *inside =
            term_between(v->t, statement_coordinate(v->t, w->s, w->axis->dim, lane), dim->lo, dim->hi);
        if (!refute_here(w, all_of(v, w->within, w->axis->active, disagree(v, w->axis->has_lane[lane], inside), NULL),
                         "mistakes which lanes lie in its region"))
            return false;
    }
    return true;
}

/* A window must move exactly when the beat does, and its line buffers must have a word for each move. */
static bool check_shifts(const struct walk *w, struct term *moves, struct term *moves_in_all)
{
    struct verifier *v = w->v;
    const struct padding *padding = &w->axis->padding;
    const struct dim *dim = &w->s->dims[w->axis->dim];
    struct term *is_wrong = disagree(v, w->axis->shifts, moves);
    if (padding->is_past) {
        struct term *is_early = term_le(v->t, w->axis->beat, index_plus(v->t, beat_of(v, dim, dim->lo), 1));
        struct term *is_past = is_less(v, beat_of(v, dim, dim->hi), w->axis->beat);
        is_wrong = term_or(v->t, is_wrong, disagree(v, padding->is_early, is_early));
        is_wrong = term_or(v->t, is_wrong, disagree(v, padding->is_past, is_past));
    }
    return refute_here(w, term_and(v->t, w->within, is_wrong), "moves or pads its window at the wrong steps") &&
           refute_here(w, is_less(v, index_const(v->t, w->axis->shift_count), moves_in_all),
                       "moves its window more often than its line buffers have words");
}

static bool check_walk(const struct walk *w)
{
    struct verifier *v = w->v;
    struct terms *t = v->t;
    const struct axis *axis = w->axis;
    const struct dim *dim = &w->s->dims[axis->dim];
    struct term *first = beat_of(v, dim, dim_first(dim));
    struct term *last = beat_of(v, dim, dim_last(dim));
    struct term *start = index_const(t, w->loop ? 0 : w->s->schedule.lag);
    struct term *at_start = beat_at(w, start);
    struct term *at_end = beat_at(w, index_plus(t, index_add(t, start, w->s->schedule.stage->loops[w->loop].last), 1));
    struct term *next = beat_at(w, index_plus(t, counter_of(v, w->loop), 1));
    struct term *moves = is_less(v, axis->beat, next);
    struct term *leaps = term_or(t, is_less(v, next, axis->beat), is_less(v, index_plus(t, axis->beat, 1), next));
    struct term *is_due = term_and(t, moves, term_between(t, axis->beat, first, last));
    if (!refute_here(w, term_or(t, is_less(v, first, at_start), term_le(t, at_end, last)),
                     "has beats for which the loop has no step") ||
        !refute_here(w, term_and(t, w->within, term_or(t, leaps, disagree(v, axis->active, is_due))),
                     "does not work on each beat once"))
        return false;

    /* A tiled reduction begins in its first part, and ends in its last. */
    bool is_reduced = w->s->kind == STATEMENT_REDUCE && axis->dim >= w->s->rank;
    struct term *always = term_truth(t, true);
    struct term *is_first =
        all_of(v, term_le(t, axis->beat, first), is_reduced ? term_le(t, dim->lo, dim->whole_lo) : always, NULL);
    struct term *is_last =
        all_of(v, term_le(t, last, axis->beat), is_reduced ? term_le(t, dim->whole_hi, dim->hi) : always, NULL);
    struct term *ends_wrong = term_or(t, disagree(v, axis->is_first, is_first), disagree(v, axis->is_last, is_last));
    struct term *emits = term_and(t, axis->active, is_reduced ? is_last : always);
    return refute_here(w, all_of(v, w->within, axis->active, ends_wrong, NULL), "mistakes its first or last beat") &&
           refute_here(w, term_and(t, w->within, disagree(v, axis->emits, emits)), "emits at the wrong steps") &&
           check_lanes(w) && (is_reduced || check_shifts(w, moves, index_sub(t, at_end, at_start)));
}

bool check_steps(struct verifier *v, const struct statement *s)
{
    for (int loop = 0; loop < s->schedule.stage->loop_count; loop++) {
        struct walk w = {v, s, loop, &s->schedule.axes[loop], within_loop(v, s, loop)};
        if (!(w.axis->dim < 0 ? check_single_step : check_walk)(&w))
            return false;
    }
    return true;
}
