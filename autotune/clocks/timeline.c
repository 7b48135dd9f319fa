/* Solves the recurrences of one phase in the order of time, and skips the steady stretches of long tiles. */
#include "autotune/clocks/timing.h"

#include <math.h>
#include <string.h>

/* The stops that a phase may take, roughly, and those over which a pace is first measured. */
enum { BUDGET = 60000, FIRST_WINDOW = 512 };

/* ---- One event ---- */

static void wake_copy(struct timeline *t, int runner)
{
    int stages = t->phase->stages.count;
    for (int i = runner - runner % stages; i < runner - runner % stages + stages; i++)
        t->runners.at[i]->is_blocked = false;
}

/* Handles what is due first. False if nothing can happen. */
static bool take_event(struct timeline *t)
{
    double soonest = INFINITY;
    int runner = -1;
    struct mover *mover = NULL;
    for (int i = 0; i < t->runners.count; i++) {
        const struct runner *r = t->runners.at[i];
        if (!r->is_blocked && !runner_is_done(r) && r->time + r->stop - r->place < soonest) {
            soonest = r->time + r->stop - r->place;
            runner = i;
        }
    }
    VEC_EACH(m, t->movers)
        if (m->request < soonest) {
            soonest = m->request;
            mover = m;
        }
    if (!mover && runner < 0)
        return false;
    t->now = fmax(t->now, soonest);
    if (mover) {
        mover_grant(mover);
        mover->runner->is_blocked = false;
    } else if (runner_advance(t->runners.at[runner])) {
        wake_copy(t, runner);
    }
    return true;
}

/* ---- Steady stretches ---- */

struct standing {
    double place, meters[METER_COUNT];
};

struct snapshot {
    double time;
    struct standing *standings; /* by runner */
};

static void take_snapshot(const struct timeline *t, struct snapshot *snapshot)
{
    snapshot->time = t->now;
    VEC_EACH(r, t->runners) {
        struct standing *standing = &snapshot->standings[r_at];
        standing->place = runner_is_done(r) ? 0 : fmin(r->place + fmax(t->now - r->time, 0), r->stop);
        memcpy(standing->meters, r->meters, sizeof r->meters);
    }
}

static double pace_between(const struct snapshot *from, const struct snapshot *to, int runner)
{
    return (to->standings[runner].place - from->standings[runner].place) / fmax(to->time - from->time, 1);
}

static bool is_steady(const struct timeline *t, const struct snapshot *shots)
{
    const double tolerance = 0.01;
    for (int i = 0; i < t->runners.count; i++) {
        double before = pace_between(&shots[0], &shots[1], i), after = pace_between(&shots[1], &shots[2], i);
        if (fabs(before - after) > tolerance * fmax(before, after))
            return false;
    }
    return true;
}

/* The place in its tile at which a stage's paces may change: its end, or where it lets a stage that stands go on. */
static double next_change(const struct timeline *t, const struct snapshot *shots, const struct runner *moving)
{
    double place = moving->last_place;
    VEC_EACH(r, t->runners)
        for (int i = 0; i < r->stage->waits.count && !runner_is_done(r); i++) {
            const struct waiter *w = &r->waiters[i];
            int64_t iterations = w->need - moving->sample * moving->stage->progress_period;
            if (w->on == moving && w->wait->depth == moving->stage->depth && w->place <= r->place &&
                iterations > moving->iterations_done && pace_between(&shots[0], &shots[2], r_at) == 0)
                place = fmin(place, (double)iterations * moving->course.strides[moving->stage->progress_loop]);
        }
    return place;
}

/* Moves every stage on at its pace, to shortly before anything changes. One that gets too far just waits after that. */
static void skip_ahead(struct timeline *t, const struct snapshot *shots)
{
    double window = shots[2].time - shots[0].time, clocks = INFINITY;
    VEC_EACH(r, t->runners)
        if (pace_between(&shots[0], &shots[2], r_at) > 0)
            clocks = fmin(clocks, (next_change(t, shots, r) - shots[2].standings[r_at].place) /
                                      pace_between(&shots[0], &shots[2], r_at));
    clocks -= window / 4;
    if (isinf(clocks) || clocks < 2 * window)
        return;
    t->now += clocks;
    VEC_EACH(r, t->runners) {
        const struct standing *from = &shots[0].standings[r_at], *to = &shots[2].standings[r_at];
        if (to->place <= from->place)
            continue;
        for (int i = 0; i < METER_COUNT; i++)
            r->meters[i] += (to->meters[i] - from->meters[i]) * clocks / window;
        runner_seek(r, to->place + pace_between(&shots[0], &shots[2], r_at) * clocks, t->now);
    }
}

/* Paces are measured over two windows in which no stage begins a tile. Windows grow until the two agree. */
static void run_to_end(struct timeline *t)
{
    struct snapshot shots[3];
    for (int i = 0; i < COUNT_OF(shots); i++)
        shots[i].standings = NEW_ARRAY(t->arena, struct standing, t->runners.count);
    int64_t first_window = (int64_t)FIRST_WINDOW * t->phase->copies, window = first_window, events = 0;
    for (int64_t tiles = t->tiles_begun; take_event(t);) {
        if (tiles != t->tiles_begun) {
            tiles = t->tiles_begun;
            window = first_window;
            events = 0;
        }
        if (++events % window != 0)
            continue;
        take_snapshot(t, &shots[events / window - 1]);
        if (events / window < COUNT_OF(shots))
            continue;
        if (is_steady(t, shots))
            skip_ahead(t, shots);
        else
            window *= 2;
        events = 0;
    }
}

/* ---- The phase ---- */

/* About how many events the largest tile, or step of one, takes. */
static double events_in_tile(const struct timeline *t)
{
    enum { SET_UP = 8, EVENTS_A_BURST = 3 };
    double events = 0;
    VEC_EACH(stage, t->phase->stages)
        events += SET_UP + (stage->waits.count ? 2 * (double)stage->loops[stage->progress_loop].range.hi : 0);
    VEC_EACH(engine, t->design->dmas) {
        const struct statement *s = engine.statement;
        if (s->schedule.stage->id >= t->phase->stages.count ||
            t->phase->stages.at[s->schedule.stage->id] != s->schedule.stage)
            continue;
        double row_bytes = (double)(s->rank ? s->dims[0].largest : 1) * s->port->channels * type_bytes(s->port->type);
        double bursts = 1 + row_bytes / (t->word_bytes * engine.burst_words);
        for (int d = 1; d < s->rank; d++)
            bursts *= (double)s->dims[d].largest;
        events += SET_UP + EVENTS_A_BURST * bursts;
    }
    return events;
}

struct timeline *timeline_solve(struct arena *arena, const struct design *design, const struct phase *phase,
                                struct geometry *g, struct workload workload)
{
    struct timeline *t = NEW(arena, struct timeline);
    *t = (struct timeline){.arena = arena,
                           .design = design,
                           .phase = phase,
                           .geometry = g,
                           .latency = workload.memory_latency,
                           .open_bursts = workload.open_bursts,
                           .word_bytes = design->options.bus_bits / 8};
    t->shares = sample_tiles(arena, g, phase, workload.frames, BUDGET / events_in_tile(t));
    for (int copy = 0; copy < phase->copies; copy++)
        VEC_EACH(stage, phase->stages) {
            struct runner *r = runner_new(t, stage, &t->shares[copy]);
            if (!r) {
                diag_internal(design->algorithm->diag, "the design has no timing for stage '%s'", stage->name);
                return NULL;
            }
            VEC_PUSH(arena, t->runners, r);
        }
    VEC_EACH(r, t->runners)
        runner_start(r, &t->runners.at[r_at - r->stage->id]);
    run_to_end(t);
    VEC_EACH(r, t->runners)
        if (!runner_is_done(r)) {
            diag_internal(design->algorithm->diag, "in the model, stage '%s' waits for ever", r->stage->name);
            return NULL;
        }
    return t;
}

double skipped_clocks(const struct phase *phase, const struct workshare *share)
{
    double clocks = 0, before = 0;
    VEC_EACH(sample, share->samples[phase->depth]) {
        clocks += (sample->weights[phase->depth] - 1) * (sample->finished - before);
        before = sample->finished;
    }
    return clocks;
}
