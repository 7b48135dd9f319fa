/* A stage's way through its tiles, from stop to stop. */
#include "autotune/clocks/timing.h"

#include <math.h>

enum {
    STATE_CLOCKS = 2,   /* through the FIFO of a state */
    HEAD_START = 64,    /* of a stage that need not wait for the start bit */
    WALKER_CLOCKS = 4,  /* from the start of a phase to a walker's first tile */
    GRANT_CLOCKS = 2,   /* for a stream's frame */
    PROGRESS_CLOCKS = 2 /* a stage's progress is counted, and then compared */
};

sample_list runner_samples(const struct runner *r)
{
    return r->share->samples[r->stage->depth];
}

bool runner_is_done(const struct runner *r)
{
    return r->sample == runner_samples(r).count;
}

static struct sample *present_sample(const struct runner *r)
{
    struct sample *sample = runner_samples(r).at[r->sample];
    r->timeline->geometry->tile = sample->counters;
    return sample;
}

static double iteration_length(const struct runner *r)
{
    return r->course.strides[r->stage->progress_loop];
}

static int64_t iteration_count(const struct runner *r)
{
    return r->course.trips[r->stage->progress_loop];
}

/* ---- Waits ---- */

static uint32_t loops_used(struct arena *arena, struct term *term)
{
    struct map seen = {0};
    term_list subterms = {0};
    uint32_t loops = 0;
    term_collect(arena, term, &seen, &subterms);
    VEC_EACH(subterm, subterms)
        loops |= subterm->kind == TERM_LOOP ? 1U << subterm->index : 0;
    return loops;
}

/* Waiting for a stage that only loads or stores is waiting for the memory. */
static enum meter cause_of(const struct runner *on)
{
    VEC_EACH(s, on->stage->statements)
        if (!s->port)
            return METER_STAGES;
    if (!on->movers.count)
        return METER_STAGES;
    return on->movers.at[0]->is_writer ? METER_WRITES : METER_READS;
}

/* A need that changes within an iteration is greatest at the end of the loops on which it depends. */
static void aim_waiter(struct runner *r, struct waiter *w, int64_t iteration)
{
    struct geometry *g = r->timeline->geometry;
    const struct stage *stage = r->stage;
    bool is_repeated = iteration > 0 && !(w->wait->need->uses & USES_LOOP);
    w->iteration = iteration;
    w->place = is_repeated || iteration >= iteration_count(r) ? INFINITY : 0;
    if (isinf(w->place))
        return;
    present_sample(r);
    for (int loop = 0; loop < stage->loop_count; loop++) {
        int64_t inner = w->inner_loops >> loop & 1 ? r->course.trips[loop] - 1 : 0;
        g->counters[loop] = loop == stage->progress_loop ? iteration : inner;
        w->place += (double)g->counters[loop] * r->course.strides[loop];
    }
    int64_t frame = w->wait->depth > r->timeline->phase->tile_depth ? r->sample : r->tiles_done;
    w->need = frame * w->on->stage->progress_period + geometry_value(g, w->wait->need);
}

static double waiter_allows(struct waiter *w)
{
    __typeof__(w->on->milestones[0]) milestones = w->on->milestones[w->wait->depth];
    while (w->milestone < milestones.count - 1 && milestones.at[w->milestone].progress < w->need)
        w->milestone++;
    return milestones.at[w->milestone].progress < w->need ? INFINITY : milestones.at[w->milestone].time;
}

/* The step that the stage takes at `time` brings it this far. */
static void report_progress(struct runner *r, int depth, int64_t progress, double time)
{
    double seen = time + r->timing->progress_level - r->timing->gate + PROGRESS_CLOCKS;
    VEC_PUSH(r->timeline->arena, r->milestones[depth], {progress, seen});
}

/* ---- Tiles ---- */

static bool needs_grants(const struct runner *r)
{
    const struct design *design = r->timeline->design;
    VEC_EACH(s, r->stage->statements)
        if (s->port)
            return design->grants_frames && phase_is_streaming(r->timeline->phase);
    return false;
}

static double last_place(const struct runner *r, int loop_count)
{
    double place = 0;
    for (int loop = 0; loop < loop_count; loop++)
        place += (double)(r->course.trips[loop] - 1) * r->course.strides[loop];
    return place;
}

/* The last step of the present iteration; or of the tile, if no other stage wants to hear of iterations. */
static double report_place(const struct runner *r)
{
    if (!r->stage->waits.count)
        return r->last_place;
    return (double)r->iterations_done * iteration_length(r) + last_place(r, r->stage->progress_loop);
}

static void find_stop(struct runner *r)
{
    r->stop = report_place(r);
    for (int i = 0; i < r->stage->waits.count; i++)
        r->stop = fmin(r->stop, r->waiters[i].place);
    VEC_EACH(m, r->movers)
        r->stop = fmin(r->stop, mover_stop(m));
    r->stop = fmax(r->stop, r->place);
}

static void begin_tile(struct runner *r)
{
    if (runner_is_done(r))
        return;
    double weight = present_sample(r)->weights[r->stage->depth];
    r->timeline->tiles_begun++;
    r->course = course_of(r->timeline->geometry, r->timing);
    r->steps += weight * r->course.steps;
    r->clocks += weight * r->course.length;
    r->last_place = last_place(r, r->stage->loop_count) + r->stage->tail;
    r->place = 0;
    r->iterations_done = 0;
    for (int i = 0; i < r->stage->waits.count; i++)
        aim_waiter(r, &r->waiters[i], 0);
    find_stop(r);
}

static void note_last_beats(struct runner *r)
{
    const struct design_stage *timing = r->timing;
    VEC_EACH(outlet, r->outlets) {
        struct transfer transfer = transfer_of(r->timeline->geometry, outlet, &r->course);
        double place =
            transfer_row_place(&transfer, transfer.rows - 1) + (double)(transfer.beats - 1) * transfer.paces[0];
        r->last_output = fmax(r->last_output, r->time - fmax(r->place - place, 0) + timing->depth - timing->gate + 1);
    }
}

static double first_beat_place(struct runner *r, const struct statement *s)
{
    return transfer_of(r->timeline->geometry, s, &r->course).first_place;
}

/* The clocks by which the next frame must start late, so that it finds the state that this one leaves on the chip. */
static double wait_for_state(struct runner *r)
{
    double late = 0;
    VEC_EACH(in, r->stage->statements) {
        if (in->kind != STATEMENT_INPUT || !in->port->partner || in->port->kind != PORT_DEFAULT)
            continue;
        VEC_EACH(out, r->stage->statements)
            if (out->port == in->port->partner)
                late = fmax(late, first_beat_place(r, out) + r->timing->depth - r->timing->gate + STATE_CLOCKS -
                                      first_beat_place(r, in) - r->course.length);
    }
    return late;
}

static void end_tile(struct runner *r)
{
    struct sample *sample = present_sample(r);
    int64_t period = r->stage->progress_period;
    note_last_beats(r);
    if (r->stage->depth == r->timeline->phase->depth)
        sample->finished = fmax(sample->finished, r->time);
    if (r->stage->depth > r->timeline->phase->tile_depth)
        report_progress(r, r->stage->depth, (r->sample + 1) * period, r->time);
    if (sample->ends_tile)
        report_progress(r, r->timeline->phase->tile_depth, ++r->tiles_done * period, r->time);
    r->done = fmax(r->done, r->time + r->timing->depth - r->timing->gate);
    r->time += r->course.length - r->place;
    if (needs_grants(r))
        r->time += fmax(GRANT_CLOCKS + r->timing->gate, wait_for_state(r));
    r->sample++;
    begin_tile(r);
}

/* ---- Stops ---- */

/* Brings `time` to when the waits and the engines at the stop allow its step, and finds the last of them. */
static enum meter find_time(struct runner *r, bool are_writers, double *time)
{
    enum meter cause = METER_STAGES;
    for (int i = 0; i < r->stage->waits.count && !are_writers; i++) {
        double allowed = r->waiters[i].place <= r->stop ? waiter_allows(&r->waiters[i]) : -INFINITY;
        cause = allowed > *time ? r->waiters[i].cause : cause;
        *time = fmax(*time, allowed);
    }
    VEC_EACH(m, r->movers) {
        double allowed = m->is_writer == are_writers && mover_stop(m) <= r->stop ? mover_allows(m) : -INFINITY;
        cause = allowed > *time ? (are_writers ? METER_WRITES : METER_READS) : cause;
        *time = fmax(*time, allowed);
    }
    return cause;
}

static bool has_business(const struct runner *r, bool are_writers)
{
    for (int i = 0; i < r->stage->waits.count && !are_writers; i++)
        if (r->waiters[i].place <= r->stop)
            return true;
    VEC_EACH(m, r->movers)
        if (m->is_writer == are_writers && mover_stop(m) <= r->stop)
            return true;
    return false;
}

static void pass_stop(struct runner *r, bool are_writers)
{
    double time = r->time;
    enum meter cause = find_time(r, are_writers, &time);
    r->is_blocked = isinf(time);
    if (r->is_blocked)
        return;
    if (r->sample > 0 || r->place > 0)
        r->meters[cause] += (time - r->time) * present_sample(r)->weights[r->stage->depth];
    r->time = time;
    for (int i = 0; i < r->stage->waits.count && !are_writers; i++)
        if (r->waiters[i].place <= r->stop)
            aim_waiter(r, &r->waiters[i], r->waiters[i].iteration + 1);
    VEC_EACH(m, r->movers)
        if (m->is_writer == are_writers && mover_stop(m) <= r->stop)
            mover_pass(m, time);
    find_stop(r);
}

/* At one step, what it takes comes first, then what it gives, and then the news of it. */
bool runner_advance(struct runner *r)
{
    r->time += r->stop - r->place;
    r->place = r->stop;
    for (int are_writers = 0; are_writers < 2; are_writers++)
        if (has_business(r, are_writers)) {
            pass_stop(r, are_writers);
            return false;
        }
    if (!r->stage->waits.count || ++r->iterations_done == iteration_count(r)) {
        end_tile(r);
        return true;
    }
    report_progress(r, r->stage->depth, r->sample * r->stage->progress_period + r->iterations_done, r->time);
    find_stop(r);
    return true;
}

void runner_seek(struct runner *r, double place, double time)
{
    r->place = floor(place);
    r->time = time;
    r->is_blocked = false;
    int64_t iterations = (int64_t)(r->place / iteration_length(r));
    if (iterations > r->iterations_done && r->stage->waits.count) {
        r->iterations_done = iterations;
        report_progress(r, r->stage->depth, r->sample * r->stage->progress_period + iterations,
                        time - fmod(r->place, iteration_length(r)));
    }
    for (int i = 0; i < r->stage->waits.count; i++)
        if (iterations > r->waiters[i].iteration)
            aim_waiter(r, &r->waiters[i], iterations);
    VEC_EACH(m, r->movers)
        mover_seek(m, r->place, time);
    find_stop(r);
}

/* ---- Set-up ---- */

struct runner *runner_new(struct timeline *t, const struct stage *stage, struct workshare *share)
{
    struct runner *r = NEW(t->arena, struct runner);
    *r = (struct runner){.timeline = t, .stage = stage, .share = share};
    for (int i = 0; i < t->design->stages.count; i++)
        if (t->design->stages.at[i].stage == stage)
            r->timing = &t->design->stages.at[i];
    if (!r->timing)
        return NULL;
    for (int i = 0; i < t->design->dmas.count; i++)
        if (t->design->dmas.at[i].statement->schedule.stage == stage)
            VEC_PUSH(t->arena, r->movers, mover_new(r, &t->design->dmas.at[i]));
    VEC_EACH(s, stage->statements)
        if (s->kind == STATEMENT_OUTPUT && port_is_stream(s->port))
            VEC_PUSH(t->arena, r->outlets, s);
    for (int depth = t->phase->tile_depth; depth <= stage->depth; depth++)
        VEC_PUSH(t->arena, r->milestones[depth], {0, -INFINITY});
    return r;
}

void runner_start(struct runner *r, struct runner *const *copy)
{
    const struct design *design = r->timeline->design;
    r->waiters = NEW_ARRAY(r->timeline->arena, struct waiter, r->stage->waits.count);
    for (int i = 0; i < r->stage->waits.count; i++) {
        const struct wait *wait = &r->stage->waits.at[i];
        r->waiters[i] = (struct waiter){.wait = wait,
                                        .on = copy[wait->on->id],
                                        .inner_loops = loops_used(r->timeline->arena, wait->need),
                                        .cause = cause_of(copy[wait->on->id])};
    }
    /* A stream that needs no grant has its first step at the gate when the first beat comes. */
    bool is_streaming = phase_is_streaming(r->timeline->phase);
    if (!is_streaming || needs_grants(r))
        r->time = r->timing->gate + (is_streaming ? GRANT_CLOCKS : WALKER_CLOCKS);
    else if (design_uses_memory(design))
        r->time = -HEAD_START;
    begin_tile(r);
}
