/* Lets a row begin while the one before is still leaving a stencil.
 *
 * A statement that starts `lag` steps into the row gets counters that trail the stage's by as many steps, so a row
 * takes only as many steps as its longest statement. When the next row is late, idle steps come between the two. They
 * move the windows along the row and nothing else, so a row, and a frame, finishes without the next one. */
#include "polyhedral/stages/parts.h"

enum {
    SHORTEST_ROW = 4, /* a line buffer's word is written back before it is read again */
    /* Overlapping must save at least one step in so many. With a single lane it must save more, since it then costs
     * the padded windows. */
    WORTH_WITH_LANES = 512,
    WORTH_WITHOUT_LANES = 32,
    WORTH_A_LONG_TAIL = 4,
    SHORTEST_LONG_TAIL = 6,
};

/* ---- Deciding ---- */

static int64_t first_step(struct planner *pl, const struct statement *s)
{
    const struct dim *dim = &s->dims[dim_on_loop(s, 0)];
    struct range start;
    solver_range(pl->solver, work_time(pl, s, 0, dim_first(dim)), NULL, &start);
    return (int64_t)start.lo;
}

/* Whether it reads only earlier points of its own row. */
static bool stays_in_row(const struct statement *s)
{
    for (int d = 0; d < s->rank; d++)
        if (s->dims[d].reads_ahead || (s->dims[d].distance && s->schedule.loops[d] > 0))
            return false;
    return true;
}

/* Rows can overlap only if idle steps between them do no harm: no statement may count them towards a change of rate,
 * or store anything during them. An input is not taken during them. */
static bool can_trail(struct planner *pl, const struct statement *s)
{
    struct ratio period = s->schedule.timings[0].period;
    if (dim_on_loop(s, 0) < 0 || period.num != period.den || (s->is_recurrence && !stays_in_row(s)) ||
        (!s->port && s->kind != STATEMENT_MAP))
        return false;
    if (s->func->is_continuous || (s->port && (s->port->partner || s->port->kind != PORT_STREAM)))
        return false;
    return s->kind != STATEMENT_INPUT || first_step(pl, s) == 0;
}

/* A long tail needs counters of its own, and in a stage among others it delays the reports of progress. Both are worth
 * it only for a good part of a row. */
bool rows_should_overlap(struct planner *pl, const struct stage *stage)
{
    if (!phase_is_streaming(pl->phase) || pl->algorithm->approximations.count)
        return false;
    int64_t last = SHORTEST_ROW - 1, tail = 0;
    bool has_input = false, has_lanes = false, has_recurrence = false;
    VEC_EACH(s, stage->statements) {
        struct range end;
        if (!can_trail(pl, s) || !solver_range(pl->solver, end_time(pl, s, 0), NULL, &end))
            return false;
        tail = MAX(tail, first_step(pl, s));
        last = MAX(last, (int64_t)end.hi - first_step(pl, s));
        has_input |= s->kind == STATEMENT_INPUT;
        has_lanes |= s->dims[dim_on_loop(s, 0)].lanes > 1;
        has_recurrence |= s->is_recurrence;
    }
    int64_t saved = (int64_t)stage->loops[0].range.hi - last;
    if (tail > LONGEST_LAG_CHAIN || has_recurrence || pl->phase->stages.count > 1)
        return stage->loop_count > 1 && stage->loops[1].range.hi > 0 && saved * WORTH_A_LONG_TAIL > last &&
               saved > SHORTEST_LONG_TAIL &&
               (tail <= LONGEST_LAG_CHAIN || stage->loops[0].range.lo == stage->loops[0].range.hi);
    return has_input && saved * (has_lanes ? WORTH_WITH_LANES : WORTH_WITHOUT_LANES) > last;
}

/* ---- Rewriting ---- */

static struct term *from_own_start(struct rewriter *r, struct term *term)
{
    int lag = *(const int *)r->context;
    if (term->kind != TERM_LOOP)
        return term->uses & USES_LOOP ? NULL : term;
    return index_plus(r->terms, term_lagged(r->terms, term, lag), term->index ? 0 : lag);
}

/* A term of the stage's former counters, in those of `s`. */
static struct term *own_term(struct planner *pl, const struct statement *s, struct term *term)
{
    int lag = s->schedule.lag;
    return term ? term_rewrite(&(struct rewriter){.terms = pl->terms, .before = from_own_start, .context = &lag}, term)
                : NULL;
}

/* A statement's own steps may go on past the row's former end, which its conditions took for granted. */
static void stop_at(struct planner *pl, struct statement *s, struct term *former_last)
{
    struct terms *t = pl->terms;
    struct term *counter = term_leaf(t, TERM_LOOP, 0);
    struct term *own_steps =
        term_between(t, index_plus(t, counter, -s->schedule.lag), index_const(t, 0), s->schedule.stage->loops[0].last);
    struct term *in_time = solver_simplify(pl->solver, term_le(t, counter, former_last), own_steps);
    s->schedule.axes[0].active = s->schedule.axes[0].emits = term_and(t, s->schedule.axes[0].active, in_time);
}

static void rewrite_axes(struct planner *pl, struct statement *s)
{
    for (int loop = 0; loop < s->schedule.stage->loop_count; loop++) {
        struct axis *axis = &s->schedule.axes[loop];
        struct term **terms[] = {
            &axis->beat,    &axis->active,           &axis->emits,          &axis->shifts, &axis->is_first,
            &axis->is_last, &axis->padding.is_early, &axis->padding.is_past};
        for (int i = 0; i < COUNT_OF(terms); i++)
            *terms[i] = own_term(pl, s, *terms[i]);
        for (int lane = 0; axis->has_lane && lane < s->dims[axis->dim].lanes; lane++)
            axis->has_lane[lane] = own_term(pl, s, axis->has_lane[lane]);
    }
    struct axis *row = &s->schedule.axes[0];
    row->shifts = term_lagged(pl->terms, term_is_working(pl->terms), s->schedule.lag);
    row->shift_count = (int64_t)s->schedule.stage->loops[0].range.hi + 1;
    row->emits = term_and(pl->terms, row->shifts, row->emits);
    if (s->kind != STATEMENT_INPUT)
        row->active = row->emits;
}

static const struct pick *own_pick(struct planner *pl, const struct statement *s, const struct pick *pick,
                                   struct map *known)
{
    int key[] = {pick->id, s->schedule.lag};
    void **slot = map_slot(pl->arena, known, key, sizeof key);
    if (*slot)
        return *slot;
    struct pick *own = *slot = NEW(pl->arena, struct pick);
    own->id = ++pl->pick_count;
    VEC_EACH(choice, pick->choices)
        VEC_PUSH(pl->arena, own->choices, {own_term(pl, s, choice.condition), choice.tap, choice.lane});
    return own;
}

/* A window's rows are chosen as its values are made, and its columns as they are read. */
static void rewrite_window(struct planner *pl, const struct statement *source, struct window_read *window,
                           struct map *known)
{
    const struct statement *reader = window->reader;
    for (int loop = 0; loop < source->schedule.stage->loop_count; loop++) {
        int lanes = reader->schedule.axes[loop].dim < 0 ? 1 : reader->dims[reader->schedule.axes[loop].dim].lanes;
        const struct pick **picks = NEW_ARRAY(pl->arena, const struct pick *, lanes);
        for (int lane = 0; lane < lanes; lane++)
            picks[lane] = own_pick(pl, loop ? source : reader, window->picks[loop][lane], known);
        window->picks[loop] = picks;
    }
}

void overlap_rows(struct planner *pl, struct stage *stage, int64_t least)
{
    struct terms *t = pl->terms;
    struct extreme last = {.is_max = true, .keep = USES_SIZE};
    extreme_add(pl->solver, &last, index_const(t, MAX(least, SHORTEST_ROW) - 1), NULL);
    VEC_EACH(s, stage->statements) {
        s->schedule.lag = (int)first_step(pl, s);
        stage->tail = MAX(stage->tail, s->schedule.lag);
        extreme_add(pl->solver, &last, index_plus(t, end_time(pl, s, 0), -s->schedule.lag), NULL);
    }
    struct loop *row = &stage->loops[0];
    struct term *former_last = row->last;
    row->last = extreme_result(pl->solver, &last, index_const(t, 0), NULL);
    solver_range(pl->solver, row->last, NULL, &row->range);
    struct map known = {0};
    VEC_EACH(s, stage->statements) {
        stop_at(pl, s, former_last);
        rewrite_axes(pl, s);
        VEC_EACH(window, s->storage.window_reads)
            rewrite_window(pl, s, (struct window_read *)window, &known);
    }
}
