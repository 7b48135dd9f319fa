/* The process of one copy of a stage, which goes through its rounds from stop to stop. */
#include "autotune/clocks/timing.h"

#include <math.h>

enum {
    STATE_CLOCKS = 2,   /* through the FIFO of a state */
    HEAD_START = 64,    /* of a stage that need not wait for the start bit */
    WALKER_CLOCKS = 4,  /* from the start of a phase to a walker's first tile */
    GRANT_CLOCKS = 2,   /* for a stream's frame */
    PROGRESS_CLOCKS = 2 /* a stage's progress is counted, and then compared */
};

sample_list process_samples(const struct stage_process *proc)
{
    return proc->share->samples[proc->stage->depth];
}

int process_interval(const struct stage_process *proc)
{
    return MIN(proc->timing->step_clocks, stage_interval(proc->stage));
}

bool process_is_done(const struct stage_process *proc)
{
    return proc->sample == process_samples(proc).count;
}

static struct sample *present_sample(const struct stage_process *proc)
{
    struct sample *sample = process_samples(proc).at[proc->sample];
    proc->timeline->geometry->tile = sample->counters;
    return sample;
}

static double iteration_length(const struct stage_process *proc)
{
    return proc->space.strides[proc->stage->progress_loop];
}

static double last_place(const struct stage_process *proc, int loop_count)
{
    double place = 0;
    for (int loop = 0; loop < loop_count; loop++)
        place += (double)(proc->space.trips[loop] - 1) * proc->space.strides[loop];
    return place;
}

/* In a frame or a tile, over all the pictures of a batch. */
static int64_t iteration_count(const struct stage_process *proc)
{
    int64_t count = 1;
    for (int loop = proc->stage->progress_loop; loop < proc->stage->loop_count; loop++)
        count *= proc->space.trips[loop];
    return count;
}

/* The number of the round that holds an iteration, among all of the stage's. */
static int64_t round_of(const struct stage_process *proc, int64_t iteration)
{
    int64_t trips = proc->space.trips[proc->stage->progress_loop];
    return (proc->sample * iteration_count(proc) + iteration) / trips;
}

static int64_t progress_after(const struct stage_process *proc, int64_t iterations)
{
    return round_of(proc, iterations) * proc->stage->progress_period +
           iterations % proc->space.trips[proc->stage->progress_loop];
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
static enum meter cause_of(const struct stage_process *on)
{
    VEC_EACH(s, on->stage->statements)
        if (!s->port)
            return METER_STAGES;
    if (!on->dmas.count)
        return METER_STAGES;
    return on->dmas.at[0]->is_writer ? METER_WRITES : METER_READS;
}

/* The reader's first step, and the last of each of its iterations, wait for the writer's steps that they need. So
 * `iteration` counts those that end by the stop. The writer's first step waits for the reader's round before. */
static void aim_chaser(struct stage_process *proc, struct waiter *w, int64_t iteration)
{
    const struct chase *chase = w->wait->chase;
    struct geometry *g = proc->timeline->geometry;
    bool is_reader = proc->stage == chase->reader;
    int progress_loop = proc->stage->progress_loop;
    w->iteration = iteration;
    w->place = iteration ? INFINITY : 0;
    if (iteration && is_reader && iteration <= iteration_count(proc))
        w->place = (double)(iteration - 1) * iteration_length(proc) + last_place(proc, progress_loop);
    w->need = proc->tiles_done * w->on->stage->progress_period;
    w->early = 0;
    if (!is_reader || isinf(w->place))
        return;
    for (int loop = 0; loop < proc->stage->loop_count; loop++)
        g->counters[loop] = !iteration ? 0 : loop == progress_loop ? iteration - 1 : proc->space.trips[loop] - 1;
    int64_t place = geometry_value(g, chase->newest);
    struct iteration_space space = iteration_space_of(g, w->on->timing);
    for (int loop = chase->finest; loop <= chase->writer->progress_loop; loop++) {
        int64_t step = place % ((int64_t)1 << chase->shifts[loop + 1]) >> chase->shifts[loop];
        if (loop == chase->writer->progress_loop)
            w->need += step + 1;
        else
            w->early += (double)(space.trips[loop] - 1 - step) * space.strides[loop];
    }
}

/* A need that changes within an iteration is greatest at the end of the loops on which it depends. */
static void aim_waiter(struct stage_process *proc, struct waiter *w, int64_t iteration)
{
    if (w->wait->chase) {
        aim_chaser(proc, w, iteration);
        return;
    }
    struct geometry *g = proc->timeline->geometry;
    const struct stage *stage = proc->stage;
    bool is_batched = w->wait->depth > stage->depth;
    bool is_repeated = iteration > 0 && !(w->wait->need->uses & USES_LOOP) && !is_batched;
    w->iteration = iteration;
    w->place = is_repeated || iteration >= iteration_count(proc) ? INFINITY : 0;
    if (isinf(w->place))
        return;
    present_sample(proc);
    for (int loop = 0; loop < stage->loop_count; loop++) {
        int64_t inner = w->inner_loops >> loop & 1 ? proc->space.trips[loop] - 1 : 0;
        g->counters[loop] = loop == stage->progress_loop ? iteration % proc->space.trips[loop] : inner;
        w->place += (double)(loop == stage->progress_loop ? iteration : inner) * proc->space.strides[loop];
    }
    int64_t frame = w->wait->depth > proc->timeline->phase->tile_depth ? round_of(proc, iteration) : proc->tiles_done;
    w->need = frame * w->on->stage->progress_period + geometry_value(g, w->wait->need);
}

static double waiter_allows(struct waiter *w)
{
    __typeof__(w->on->milestones[0]) milestones = w->on->milestones[w->wait->depth];
    while (w->milestone < milestones.count - 1 && milestones.at[w->milestone].progress < w->need)
        w->milestone++;
    return milestones.at[w->milestone].progress < w->need ? INFINITY : milestones.at[w->milestone].time - w->early;
}

/* Records that the stage reaches `progress` with the step that it takes at `time`. */
static void report_progress(struct stage_process *proc, int depth, int64_t progress, double time)
{
    double seen = time + proc->timing->progress_level - proc->timing->gate + PROGRESS_CLOCKS;
    VEC_PUSH(proc->timeline->arena, proc->milestones[depth], {progress, seen});
}

/* ---- Tiles ---- */

static bool needs_grants(const struct stage_process *proc)
{
    const struct design *design = proc->timeline->design;
    VEC_EACH(s, proc->stage->statements)
        if (s->port)
            return design->grants_frames && phase_is_streaming(proc->timeline->phase);
    return false;
}

/* Where the stage next reports progress: at the last step of the present iteration, or of the tile if no stage waits on
 * it. */
static double report_place(const struct stage_process *proc)
{
    if (!proc->stage->waits.count)
        return proc->last_place;
    return (double)proc->iterations_done * iteration_length(proc) + last_place(proc, proc->stage->progress_loop);
}

static void find_stop(struct stage_process *proc)
{
    proc->stop = report_place(proc);
    for (int i = 0; i < proc->stage->waits.count; i++)
        proc->stop = fmin(proc->stop, proc->waiters[i].place);
    VEC_EACH(dma, proc->dmas)
        proc->stop = fmin(proc->stop, dma_model_stop(dma));
    proc->stop = fmax(proc->stop, proc->place);
}

static void begin_tile(struct stage_process *proc)
{
    if (process_is_done(proc))
        return;
    double weight = present_sample(proc)->weights[proc->stage->depth];
    proc->timeline->tiles_begun++;
    proc->space = iteration_space_of(proc->timeline->geometry, proc->timing);
    proc->steps += weight * proc->space.steps * process_interval(proc);
    proc->clocks += weight * proc->space.length;
    proc->last_place = last_place(proc, proc->stage->loop_count) + proc->stage->tail * proc->space.step_clocks;
    proc->place = 0;
    proc->iterations_done = 0;
    for (int i = 0; i < proc->stage->waits.count; i++)
        aim_waiter(proc, &proc->waiters[i], 0);
    find_stop(proc);
}

static void note_last_beats(struct stage_process *proc)
{
    const struct design_stage *timing = proc->timing;
    VEC_EACH(output, proc->stream_outputs) {
        struct timed_transfer transfer = transfer_of(proc->timeline->geometry, output, &proc->space);
        double place =
            transfer_row_place(&transfer, transfer.rows - 1) + (double)(transfer.beats - 1) * transfer.paces[0];
        proc->last_output =
            fmax(proc->last_output, proc->time - fmax(proc->place - place, 0) + timing->depth - timing->gate + 1);
    }
}

static double first_beat_place(struct stage_process *proc, const struct statement *s)
{
    return transfer_of(proc->timeline->geometry, s, &proc->space).first_place;
}

/* The clocks by which the next frame must start late, so that it finds the state that this one leaves on the chip. */
static double wait_for_state(struct stage_process *proc)
{
    double late = 0;
    VEC_EACH(in, proc->stage->statements) {
        if (in->kind != STATEMENT_INPUT || !in->port->partner || in->port->kind != PORT_DEFAULT)
            continue;
        VEC_EACH(out, proc->stage->statements)
            if (out->port == in->port->partner)
                late = fmax(late, first_beat_place(proc, out) + proc->timing->depth - proc->timing->gate +
                                      STATE_CLOCKS - first_beat_place(proc, in) - proc->space.length);
    }
    return late;
}

static void end_tile(struct stage_process *proc)
{
    struct sample *sample = present_sample(proc);
    int64_t period = proc->stage->progress_period;
    note_last_beats(proc);
    if (proc->stage->depth == proc->timeline->phase->depth)
        sample->finished = fmax(sample->finished, proc->time);
    if (round_depth(proc->stage) > proc->timeline->phase->tile_depth)
        report_progress(proc, round_depth(proc->stage), progress_after(proc, iteration_count(proc)), proc->time);
    if (sample->ends_tile)
        report_progress(proc, proc->timeline->phase->tile_depth, ++proc->tiles_done * period, proc->time);
    proc->done = fmax(proc->done, proc->time + proc->timing->depth - proc->timing->gate);
    proc->time += proc->space.length - proc->place;
    if (needs_grants(proc))
        proc->time += fmax(GRANT_CLOCKS + proc->timing->gate, wait_for_state(proc));
    proc->sample++;
    begin_tile(proc);
}

/* ---- Stops ---- */

/* Raises `time` until the waits and the engines at the stop allow its step. Returns the cause that held it up longest.
 */
static enum meter find_time(struct stage_process *proc, bool are_writers, double *time)
{
    enum meter cause = METER_STAGES;
    for (int i = 0; i < proc->stage->waits.count && !are_writers; i++) {
        double allowed = proc->waiters[i].place <= proc->stop ? waiter_allows(&proc->waiters[i]) : -INFINITY;
        cause = allowed > *time ? proc->waiters[i].cause : cause;
        *time = fmax(*time, allowed);
    }
    VEC_EACH(dma, proc->dmas) {
        double allowed =
            dma->is_writer == are_writers && dma_model_stop(dma) <= proc->stop ? dma_model_allows(dma) : -INFINITY;
        cause = allowed > *time ? (are_writers ? METER_WRITES : METER_READS) : cause;
        *time = fmax(*time, allowed);
    }
    return cause;
}

static bool has_events(const struct stage_process *proc, bool are_writers)
{
    for (int i = 0; i < proc->stage->waits.count && !are_writers; i++)
        if (proc->waiters[i].place <= proc->stop)
            return true;
    VEC_EACH(dma, proc->dmas)
        if (dma->is_writer == are_writers && dma_model_stop(dma) <= proc->stop)
            return true;
    return false;
}

static void pass_stop(struct stage_process *proc, bool are_writers)
{
    double time = proc->time;
    enum meter cause = find_time(proc, are_writers, &time);
    proc->is_blocked = isinf(time);
    if (proc->is_blocked)
        return;
    if (proc->sample > 0 || proc->place > 0)
        proc->meters[cause] += (time - proc->time) * present_sample(proc)->weights[proc->stage->depth];
    proc->time = time;
    for (int i = 0; i < proc->stage->waits.count && !are_writers; i++)
        if (proc->waiters[i].place <= proc->stop)
            aim_waiter(proc, &proc->waiters[i], proc->waiters[i].iteration + 1);
    VEC_EACH(dma, proc->dmas)
        if (dma->is_writer == are_writers && dma_model_stop(dma) <= proc->stop)
            dma_model_pass(dma, time);
    find_stop(proc);
}

/* At one step, waits and reads come first, then writes, and then the report of progress. */
bool process_advance(struct stage_process *proc)
{
    proc->time += proc->stop - proc->place;
    proc->place = proc->stop;
    for (int are_writers = 0; are_writers < 2; are_writers++)
        if (has_events(proc, are_writers)) {
            pass_stop(proc, are_writers);
            return false;
        }
    if (!proc->stage->waits.count || ++proc->iterations_done == iteration_count(proc)) {
        end_tile(proc);
        return true;
    }
    report_progress(proc, round_depth(proc->stage), progress_after(proc, proc->iterations_done), proc->time);
    find_stop(proc);
    return true;
}

void process_seek(struct stage_process *proc, double place, double time)
{
    proc->place = floor(place);
    proc->time = time;
    proc->is_blocked = false;
    int64_t iterations = (int64_t)(proc->place / iteration_length(proc));
    if (iterations > proc->iterations_done && proc->stage->waits.count) {
        proc->iterations_done = iterations;
        report_progress(proc, round_depth(proc->stage), progress_after(proc, iterations),
                        time - fmod(proc->place, iteration_length(proc)));
    }
    for (int i = 0; i < proc->stage->waits.count; i++)
        if (iterations > proc->waiters[i].iteration)
            aim_waiter(proc, &proc->waiters[i], iterations);
    VEC_EACH(dma, proc->dmas)
        dma_model_seek(dma, proc->place, time);
    find_stop(proc);
}

/* ---- Set-up ---- */

struct stage_process *process_new(struct timeline *t, const struct stage *stage, struct copy_samples *share)
{
    struct stage_process *proc = NEW(t->arena, struct stage_process);
    *proc = (struct stage_process){.timeline = t, .stage = stage, .share = share};
    for (int i = 0; i < t->design->stages.count; i++)
        if (t->design->stages.at[i].stage == stage)
            proc->timing = &t->design->stages.at[i];
    if (!proc->timing)
        return NULL;
    for (int i = 0; i < t->design->dmas.count; i++)
        if (t->design->dmas.at[i].statement->schedule.stage == stage)
            VEC_PUSH(t->arena, proc->dmas, dma_model_new(proc, &t->design->dmas.at[i]));
    VEC_EACH(s, stage->statements)
        if (s->kind == STATEMENT_OUTPUT && port_is_stream(s->port))
            VEC_PUSH(t->arena, proc->stream_outputs, s);
    for (int depth = t->phase->tile_depth; depth <= round_depth(stage); depth++)
        VEC_PUSH(t->arena, proc->milestones[depth], {0, -INFINITY});
    return proc;
}

void process_start(struct stage_process *proc, struct stage_process *const *copy)
{
    const struct design *design = proc->timeline->design;
    proc->waiters = NEW_ARRAY(proc->timeline->arena, struct waiter, proc->stage->waits.count);
    for (int i = 0; i < proc->stage->waits.count; i++) {
        const struct wait *wait = &proc->stage->waits.at[i];
        proc->waiters[i] = (struct waiter){.wait = wait,
                                           .on = copy[wait->on->id],
                                           .inner_loops = loops_used(proc->timeline->arena, wait->need),
                                           .cause = cause_of(copy[wait->on->id])};
    }
    /* A stream that needs no grant has its first step at the gate when the first beat comes. */
    bool is_streaming = phase_is_streaming(proc->timeline->phase);
    if (!is_streaming || needs_grants(proc))
        proc->time = proc->timing->gate + (is_streaming ? GRANT_CLOCKS : WALKER_CLOCKS);
    else if (design_uses_memory(design))
        proc->time = -HEAD_START;
    begin_tile(proc);
}
