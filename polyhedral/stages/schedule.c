/* Gives every statement its steps in each loop of its stage: as early as its dependences allow, except that a source
 * waits until it is needed. The loops are scheduled one by one, since a streaming read ties each index to one loop. */
#include "polyhedral/stages/parts.h"

/* A source, a result, and two paths between them. */
enum { FEWEST_TO_RETIME = 4 };

static struct timing *timing_of(const struct statement *s, int loop)
{
    return &s->schedule.timings[loop];
}

static struct term *beat_time(struct terms *t, const struct timing *timing, struct term *beat)
{
    return index_plus(t, index_div(t, index_times(t, beat, timing->period.num), timing->period.den), timing->offset);
}

static struct term *beat_of(struct terms *t, const struct dim *dim, struct term *coordinate)
{
    return index_div(t, statement_position(t, dim, coordinate), dim->lanes);
}

struct term *work_time(struct planner *pl, const struct statement *s, int loop, struct term *coordinate)
{
    int d = dim_on_loop(s, loop);
    if (d < 0)
        return timing_of(s, loop)->when;
    coordinate = coordinate ? coordinate : term_leaf(pl->terms, TERM_COORD, d);
    return beat_time(pl->terms, timing_of(s, loop), beat_of(pl->terms, &s->dims[d], coordinate));
}

struct term *end_time(struct planner *pl, const struct statement *s, int loop)
{
    int d = dim_on_loop(s, loop);
    return work_time(pl, s, loop, d < 0 ? NULL : dim_last(&s->dims[d]));
}

static wide start_time(struct planner *pl, const struct statement *s, int loop)
{
    int d = dim_on_loop(s, loop);
    struct range start;
    solver_range(pl->solver, work_time(pl, s, loop, d < 0 ? NULL : dim_first(&s->dims[d])), NULL, &start);
    return start.lo;
}

struct term *result_time(struct planner *pl, struct statement *reader, const struct term *read, int loop)
{
    int d = dim_on_loop(read->source, loop);
    if (d < 0 || d >= read->source->rank)
        return end_time(pl, read->source, loop);
    return work_time(pl, read->source, loop, index_form(pl, reader, read->args[d]));
}

int next_loop(const struct stage *stage, int loop)
{
    do
        loop--;
    while (loop >= 0 && !stage->loops[loop].range.hi);
    return loop;
}

struct term *loop_domain(struct planner *pl, const struct stage *stage, int loop)
{
    return term_between(pl->terms, term_leaf(pl->terms, TERM_LOOP, loop), index_const(pl->terms, 0),
                        stage->loops[loop].last);
}

static bool is_window_read(const struct statement *s, const struct term *read)
{
    return read->source != s && read->source->schedule.stage == s->schedule.stage;
}

static struct term *own_domain(struct planner *pl, const struct statement *s, int loop)
{
    int d = dim_on_loop(s, loop);
    return statement_domain(pl, s, d < 0 ? 0 : 1U << d);
}

bool window_wait(struct planner *pl, struct statement *reader, const struct term *read, int loop, struct range *steps)
{
    if (!is_window_read(reader, read))
        return false;
    struct term *wait = index_sub(pl->terms, work_time(pl, reader, loop, NULL), result_time(pl, reader, read, loop));
    return solver_range(pl->solver, wait, own_domain(pl, reader, loop), steps);
}

static void delay(struct planner *pl, const struct statement *s, int loop, int64_t steps)
{
    struct timing *timing = timing_of(s, loop);
    timing->offset += steps;
    timing->when = index_plus(pl->terms, timing->when, steps);
}

static bool place_single_step(struct planner *pl, struct statement *s, int loop)
{
    struct extreme latest = {.is_max = true, .keep = USES_SIZE | USES_TILE};
    VEC_EACH(read, s->reads)
        if (is_window_read(s, read))
            extreme_add(pl->solver, &latest, result_time(pl, s, read, loop), NULL);
    if (!latest.found)
        return false;
    timing_of(s, loop)->when = extreme_result(pl->solver, &latest, index_const(pl->terms, 0), NULL);
    return true;
}

/* Away from ports and scatters, beats need not start at multiples of the lanes, so a lag can be counted in points. */
static bool may_shift(const struct statement *s)
{
    return !s->port && !s->target;
}

/* Places `s` as early as its reads allow. False, with nothing changed, if none constrains it. */
static bool place_early(struct planner *pl, struct statement *s, int loop, bool in_whole_beats)
{
    struct terms *t = pl->terms;
    int d = dim_on_loop(s, loop);
    if (d < 0)
        return place_single_step(pl, s, loop);
    struct dim *dim = &s->dims[d];
    struct timing *timing = timing_of(s, loop);
    int64_t unit = may_shift(s) && !in_whole_beats && timing->period.num == timing->period.den ? dim->lanes : 1;
    struct term *own = index_plus(t, work_time(pl, s, loop, NULL), -timing->offset);
    if (unit > 1)
        own = index_plus(t, statement_position(t, dim, term_leaf(t, TERM_COORD, d)), -dim->shift);
    int64_t lag = INT64_MIN;
    VEC_EACH(read, s->reads) {
        struct range range;
        if (is_window_read(s, read) &&
            solver_range(pl->solver, index_sub(t, index_times(t, result_time(pl, s, read, loop), unit), own),
                         own_domain(pl, s, loop), &range))
            lag = MAX(lag, (int64_t)range.hi);
    }
    if (lag == INT64_MIN)
        return false;
    timing->offset = floor_div(lag, unit);
    if (!in_whole_beats)
        dim->shift = (int)(lag - timing->offset * unit);
    return true;
}

static struct term *loop_end(struct planner *pl, const struct stage *stage, int loop)
{
    struct extreme end = {.is_max = true, .keep = USES_SIZE | USES_TILE};
    struct term *previous = NULL;
    VEC_EACH(s, stage->statements) {
        struct term *time = end_time(pl, s, loop);
        if (time != previous)
            extreme_add(pl->solver, &end, time, NULL);
        previous = time;
    }
    return extreme_result(pl->solver, &end, index_const(pl->terms, 0), NULL);
}

/* Moves each statement that is read as late as its readers and the loop's end allow. */
static void place_late(struct planner *pl, const struct stage *stage, int loop)
{
    struct terms *t = pl->terms;
    struct term *end = loop_end(pl, stage, loop);
    struct range **slacks = NEW_ARRAY(pl->arena, struct range *, pl->statement_count);
    for (int i = stage->statements.count - 1; i >= 0; i--) {
        struct statement *s = stage->statements.at[i];
        struct range room;
        if (slacks[s->id] && solver_range(pl->solver, index_sub(t, end, end_time(pl, s, loop)), NULL, &room))
            delay(pl, s, loop, (int64_t)MAX(MIN(slacks[s->id]->lo, room.lo), 0));
        VEC_EACH(read, s->reads) {
            if (!window_wait(pl, s, read, loop, &room))
                continue;
            struct range **slack = &slacks[read->source->id];
            if (!*slack || room.lo < (*slack)->lo)
                *slack = arena_copy(pl->arena, &room, sizeof room);
        }
    }
}

/* A shared sum is made in the row of its one reader, so that it needs no line buffer of its own. */
static void place_shared_sums(struct planner *pl, const struct stage *stage, int loop)
{
    for (int i = stage->statements.count - 1; i >= 0; i--) {
        struct statement *s = stage->statements.at[i];
        const struct statement *placed = NULL;
        VEC_EACH(read, s->reads) {
            struct range room;
            if (read->source == placed || !is_window_read(s, read) || !read->source->is_shared_sum ||
                dim_on_loop(read->source, loop) <= 0)
                continue;
            placed = read->source;
            if (window_wait(pl, s, read, loop, &room))
                delay(pl, placed, loop, (int64_t)room.lo);
        }
    }
}

static struct ratio beat_length(const struct statement *s, int d)
{
    return ratio_times(s->schedule.scales[d], (struct ratio){s->dims[d].lanes, 1});
}

/* The fastest statement takes a beat at every step. */
static void set_periods(struct planner *pl, struct stage *stage, int loop)
{
    struct ratio step = {0, 1};
    VEC_EACH(s, stage->statements) {
        int d = dim_on_loop(s, loop);
        if (d < 0)
            continue;
        if (!step.num || ratio_value(beat_length(s, d)) < ratio_value(step))
            step = beat_length(s, d);
        if (!s->port || !stage->loops[loop].name)
            stage->loops[loop].name = s->dims[d].name;
    }
    if (!stage->loops[loop].name)
        stage->loops[loop].name = "once";
    VEC_EACH(s, stage->statements) {
        int d = dim_on_loop(s, loop);
        if (d >= 0)
            s->dims[d].shift = 0;
        *timing_of(s, loop) =
            (struct timing){.period = d < 0 ? (struct ratio){1, 1} : ratio_over(beat_length(s, d), step),
                            .when = index_const(pl->terms, 0)};
    }
}

/* With nothing to follow, a statement's first beat is a full one. */
static void align_lanes(struct planner *pl, struct statement *s, int loop)
{
    int d = dim_on_loop(s, loop);
    int64_t lane = 0;
    if (d < 0 || !may_shift(s))
        return;
    struct dim *dim = &s->dims[d];
    if (term_is_number(index_mod(pl->terms, statement_position(pl->terms, dim, dim_first(dim)), dim->lanes), &lane))
        dim->shift = (int)((dim->lanes - lane) % dim->lanes);
}

static void place_statements(struct planner *pl, struct stage *stage, int loop, bool in_whole_beats)
{
    int sources = 0;
    set_periods(pl, stage, loop);
    VEC_EACH(s, stage->statements) {
        if (in_whole_beats)
            align_lanes(pl, s, loop);
        if (place_early(pl, s, loop, in_whole_beats))
            continue;
        align_lanes(pl, s, loop);
        delay(pl, s, loop, -(int64_t)start_time(pl, s, loop));
        sources++;
    }
    if (sources > 1) {
        place_late(pl, stage, loop);
        VEC_EACH(s, stage->statements)
            place_early(pl, s, loop, in_whole_beats);
    }
    if (stage->statements.count >= FEWEST_TO_RETIME) {
        const int64_t *delays = delays_for_least_windows(pl, stage, loop, loop_end(pl, stage, loop));
        VEC_EACH(s, stage->statements)
            delay(pl, s, loop, delays[s_at]);
    }
    place_shared_sums(pl, stage, loop);
    wide start = INT64_MAX;
    VEC_EACH(s, stage->statements)
        start = MIN(start, start_time(pl, s, loop));
    VEC_EACH(s, stage->statements)
        delay(pl, s, loop, -(int64_t)start);
    stage->loops[loop].last = loop_end(pl, stage, loop);
    solver_range(pl->solver, stage->loops[loop].last, NULL, &stage->loops[loop].range);
}

/* A statement that starts in mid-beat takes one more. That usually costs nothing at a row's end. Whole beats are taken
 * where they make the row shorter, or let rows overlap. */
static void place_in_rows(struct planner *pl, struct stage *stage)
{
    place_statements(pl, stage, 0, false);
    bool is_shifted = false;
    int64_t beats = 0;
    VEC_EACH(s, stage->statements) {
        int d = dim_on_loop(s, 0);
        is_shifted |= d >= 0 && s->dims[d].shift;
        beats = MAX(beats, d < 0 ? 1 : ceil_div(s->dims[d].largest, s->dims[d].lanes));
    }
    wide last = stage->loops[0].range.hi;
    if (!is_shifted || beats > last)
        return;
    place_statements(pl, stage, 0, true);
    bool may_overlap = phase_is_streaming(pl->phase) && pl->phase->stages.count == 1;
    if (stage->loops[0].range.hi >= last && !(may_overlap && rows_should_overlap(pl, stage)))
        place_statements(pl, stage, 0, false);
}

/* ---- The schedule as conditions on the counters ---- */

static struct axis single_step_axis(struct planner *pl, const struct statement *s, int loop)
{
    struct terms *t = pl->terms;
    struct term *now = term_eq(t, term_leaf(t, TERM_LOOP, loop), timing_of(s, loop)->when);
    now = solver_simplify(pl->solver, now, loop_domain(pl, s->schedule.stage, loop));
    struct term *always = term_truth(t, true);
    return (struct axis){.dim = -1,
                         .beat = index_const(t, 0),
                         .active = now,
                         .emits = now,
                         .shifts = now,
                         .is_first = always,
                         .is_last = always,
                         .shift_count = 1};
}

static struct axis walking_axis(struct planner *pl, const struct statement *s, int loop, int d)
{
    struct terms *t = pl->terms;
    const struct dim *dim = &s->dims[d];
    const struct timing *timing = timing_of(s, loop);
    struct ratio period = timing->period;
    struct term *counter = term_leaf(t, TERM_LOOP, loop);
    struct term *domain = loop_domain(pl, s->schedule.stage, loop);
    struct term *elapsed = index_times(t, index_plus(t, counter, -timing->offset), period.den);
    struct axis axis = {.dim = d, .beat = index_div(t, index_plus(t, elapsed, period.num - 1), period.num)};
    struct term *first = beat_of(t, dim, dim_first(dim));
    struct term *last = beat_of(t, dim, dim_last(dim));
    struct term *on_beat = term_eq(t, beat_time(t, timing, axis.beat), counter);
    struct term *active = term_and(t, on_beat, term_between(t, axis.beat, first, last));
    struct term *is_first = term_le(t, axis.beat, first);
    struct term *is_last = term_le(t, last, axis.beat);
    bool is_reduced = s->kind == STATEMENT_REDUCE && d >= s->rank;
    if (is_reduced) {
        is_first = term_and(t, is_first, term_le(t, dim->lo, dim->whole_lo));
        is_last = term_and(t, is_last, term_le(t, dim->whole_hi, dim->hi));
    }
    axis.active = solver_simplify(pl->solver, active, domain);
    axis.is_first = solver_simplify(pl->solver, is_first, term_and(t, domain, active));
    axis.is_last = solver_simplify(pl->solver, is_last, term_and(t, domain, active));
    axis.emits = is_reduced ? solver_simplify(pl->solver, term_and(t, active, is_last), domain) : axis.active;
    axis.shifts = is_reduced ? axis.emits : solver_simplify(pl->solver, on_beat, domain);
    int64_t steps = (int64_t)s->schedule.stage->loops[loop].range.hi + 1;
    axis.shift_count = is_reduced ? 1
                                  : ceil_div((steps - timing->offset) * period.den, period.num) -
                                        ceil_div(-timing->offset * period.den, period.num);
    struct range positions = dim_positions(pl, dim);
    axis.beats =
        (struct range){floor_div((int64_t)positions.lo, dim->lanes), floor_div((int64_t)positions.hi, dim->lanes)};
    return axis;
}

static void mark_lanes(struct planner *pl, const struct statement *s, int loop)
{
    struct axis *axis = &s->schedule.axes[loop];
    const struct dim *dim = &s->dims[axis->dim];
    struct term *given = term_and(pl->terms, loop_domain(pl, s->schedule.stage, loop), axis->active);
    axis->has_lane = NEW_ARRAY(pl->arena, struct term *, dim->lanes);
    for (int lane = 0; lane < dim->lanes; lane++) {
        struct term *inside =
            term_between(pl->terms, statement_coordinate(pl->terms, s, axis->dim, lane), dim->lo, dim->hi);
        axis->has_lane[lane] = solver_simplify(pl->solver, inside, given);
    }
}

/* A parameter in an index that can reach too far, or NULL. */
static const char *loose_parameter(struct planner *pl)
{
    term_list parts = {0};
    struct map seen = {0};
    VEC_EACH(s, pl->statements)
        VEC_EACH(read, s->reads)
            for (int d = 0; d < read->count; d++)
                if (dim_extent(pl, &read->source->dims[d]) >= FAR_AWAY)
                    term_collect(pl->arena, read->args[d], &seen, &parts);
    VEC_EACH(part, parts)
        if (part->kind == TERM_SCALAR && !(part->uses & USES_SIZE))
            return part->scalar->name;
    return NULL;
}

static bool check_length(struct planner *pl, const struct stage *stage, int loop)
{
    if (stage->loops[loop].range.hi < FAR_AWAY)
        return true;
    const struct statement *s = stage->statements.at[stage->statements.count - 1];
    diag_error(pl->diag, s->where, "the loop over '%s' of '%s' has more than %d steps", stage->loops[loop].name,
               s->name, FAR_AWAY);
    const char *loose = loose_parameter(pl);
    if (loose)
        return diag_hint(pl->diag,
                         "hardware must allow for every value of '%s'; clamp it, give it a narrower type, or in a "
                         "generator build it in with --set %s=N",
                         loose, loose);
    return diag_hint(pl->diag, "clamp the index at which '%s' is read, or give it a narrower type", s->name);
}

static bool schedule_stage(struct planner *pl, struct stage *stage)
{
    VEC_EACH(s, stage->statements) {
        s->schedule.timings = NEW_ARRAY(pl->arena, struct timing, stage->loop_count);
        s->schedule.axes = NEW_ARRAY(pl->arena, struct axis, stage->loop_count);
        for (int d = 0; d < s->dim_count; d++)
            s->dims[d].largest = dim_extent(pl, &s->dims[d]);
    }
    for (int loop = 0; loop < stage->loop_count; loop++) {
        if (loop)
            place_statements(pl, stage, loop, false);
        else
            place_in_rows(pl, stage);
        if (!check_length(pl, stage, loop))
            return false;
        VEC_EACH(s, stage->statements) {
            int d = dim_on_loop(s, loop);
            s->schedule.axes[loop] = d < 0 ? single_step_axis(pl, s, loop) : walking_axis(pl, s, loop, d);
            if (d >= s->rank || (d == 0 && s->kind == STATEMENT_OUTPUT) || (d >= 0 && s->tallies.count))
                mark_lanes(pl, s, loop);
        }
        if (stage->loops[loop].range.hi > 0)
            stage->progress_loop = loop;
    }
    stage->progress_period = (int64_t)1 << ceil_log2((int64_t)stage->loops[stage->progress_loop].range.hi + 1);
    return diag_ok(pl->diag);
}

bool schedule_stages(struct planner *pl)
{
    VEC_EACH(stage, pl->phase->stages)
        if (!schedule_stage(pl, stage))
            return false;
    return true;
}
