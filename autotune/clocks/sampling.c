/* Chooses the tiles that stand for all of a phase's.
 *
 * Of a long tile loop, both ends are kept, since edge tiles differ and disturb their neighbours, and a stretch from the
 * middle stands for the rest. What is left out is a multiple of the phase's copies, so each sample falls to the copy
 * that really gets it. */
#include "autotune/clocks/timing.h"

#include <math.h>
#include <stdlib.h>

struct loop_sample {
    int64_t trips;
    int64_t front, middle, back; /* how many are kept */
};

static int64_t kept(const struct loop_sample *loop)
{
    return loop->front + loop->middle + loop->back;
}

/* Keeps about `wanted` iterations, with at least `margin` at each end. */
static void shorten(struct loop_sample *loop, int64_t wanted, int64_t margin, int copies)
{
    loop->front = loop->back = MAX(margin, wanted / 6);
    loop->middle = MAX((wanted - 2 * loop->front) / copies, 1) * copies;
    if (loop->trips > kept(loop))
        loop->back += (loop->trips - kept(loop)) % copies;
    if (loop->trips <= kept(loop))
        *loop = (struct loop_sample){.trips = loop->trips, .front = loop->trips};
}

/* The most iterations that every loop can keep, within the budget. */
static int64_t fair_share(const struct loop_sample *loops, int count, double budget)
{
    int64_t share = 1;
    for (int64_t step = (int64_t)1 << ceil_log2((int64_t)budget + 1); step > 0; step /= 2) {
        double samples = 1;
        for (int i = 0; i < count; i++)
            samples *= (double)MIN(loops[i].trips, share + step);
        share += samples <= budget ? step : 0;
    }
    return share;
}

static int64_t counter_of(const struct loop_sample *loop, int64_t index, double *weight)
{
    int64_t skipped = loop->trips - kept(loop);
    if (index < loop->front)
        return index;
    if (index >= loop->front + loop->middle)
        return index + skipped;
    *weight *= 1 + (double)skipped / (double)loop->middle;
    return index + skipped / 2;
}

static struct sample *sample_at(struct arena *arena, const struct loop_sample *loops, int count,
                                const struct phase *phase, int64_t number)
{
    struct sample *sample = NEW(arena, struct sample);
    int reduction_loops = phase_first_loop(phase, phase->tile_depth);
    double weights[2] = {1, 1};
    sample->ends_tile = true;
    for (int i = 0; i < count; number /= kept(&loops[i++])) {
        sample->counters[i] = counter_of(&loops[i], number % kept(&loops[i]), &weights[i < reduction_loops]);
        sample->ends_tile &= i >= reduction_loops || sample->counters[i] == loops[i].trips - 1;
    }
    sample->weights[phase->tile_depth] = weights[false];
    sample->weights[phase->depth] = weights[false] * weights[true];
    return sample;
}

struct copy_samples *sample_tiles(struct arena *arena, struct geometry *g, const struct phase *phase, int64_t frames,
                                  double budget)
{
    enum { ROUND_MARGIN = 2 }; /* loads run this many rounds ahead */
    struct loop_sample loops[MAX_DIMS] = {{.trips = frames}};
    int count = MAX(phase->depth, 1);
    for (int i = 0; i < phase->depth; i++)
        loops[i].trips = geometry_value(g, phase->loops[i].last) + 1;
    int64_t share = fair_share(loops, count, budget), samples = 1, tiles = 1;
    for (int i = 0; i < count; i++) {
        bool is_inner = i < phase_first_loop(phase, phase->tile_depth) || frames > 1;
        shorten(&loops[i], share, is_inner ? ROUND_MARGIN : ceil_div(phase->copies, tiles),
                is_inner ? 1 : phase->copies);
        samples *= kept(&loops[i]);
        tiles *= is_inner ? 1 : kept(&loops[i]);
    }

    struct copy_samples *shares = NEW_ARRAY(arena, struct copy_samples, phase->copies);
    for (int64_t number = 0, turn = 0; number < samples; number++) {
        struct sample *sample = sample_at(arena, loops, count, phase, number);
        VEC_PUSH(arena, shares[turn].samples[phase->depth], sample);
        if (!sample->ends_tile)
            continue;
        if (phase->tile_depth < phase->depth)
            VEC_PUSH(arena, shares[turn].samples[phase->tile_depth], sample);
        turn = (turn + 1) % phase->copies;
    }
    return shares;
}
