/* Searches the lanes and the tiles of an algorithm with blocks. Given those, the planner chooses the order of the
 * loops, their skew and their strips. */
#include "autotune/pace/nests.h"

#include <math.h>

/* In the work of struct workbench: about half a minute. */
static const double nests_budget = 60000;

/* ---- Tiles ---- */

/* Whether the design needs too much memory, or waits for data that it moves several times. */
static bool wants_tiles(const struct nest_search *s)
{
    const struct design_job *job = s->bench->job;
    const struct trial *trial = s->best.trial;
    enum resource fullest = fullest_resource(trial->area, s->caps);
    double bytes = 0;
    if (s->census.has_tiles || !s->census.bodies.count || trial_is_enough(s, trial))
        return false;
    if (!trial_fits(trial, s->caps))
        return fullest == RESOURCE_BITS || fullest == RESOURCE_BRAMS;
    VEC_EACH(func, job->algorithm->funcs) {
        double own = func->kind == FUNC_INPUT || func->is_output ? type_bytes(func->types[0]) : 0;
        for (int d = 0; d < func->rank && own > 0; d++)
            own *= (double)extent_value(func->extents[d], job->workload.scalars);
        bytes += own;
    }
    return 5 * trial->waiting > trial->cycles && (double)trial->bytes > 1.5 * bytes;
}

/* Small tiles also cost the clocks in which the stages fill and drain. */
static bool wants_other_tiles(const struct nest_search *s)
{
    const struct trial *trial = s->best.trial;
    return wants_tiles(s) || (!trial_is_enough(s, trial) && 5 * trial->computing < 4 * trial->cycles);
}

static bool try_tiles(struct nest_search *s, int first, int end, int size)
{
    struct draft draft = s->best;
    for (int d = 0; d < DEEPEST_BODY; d++)
        draft.tiles[d] = d >= first && d < end ? size : 0;
    return draft_try(s, &draft);
}

/* Whole rows move best, so the innermost loop is at first left alone. */
static void find_tiles(struct nest_search *s)
{
    enum { SMALL = 8, LARGE = 32 };
    int depth = s->census.bodies.at->depth;
    if (depth > 1 && try_tiles(s, 0, depth - 1, SMALL) && !wants_tiles(s))
        return;
    try_tiles(s, 0, depth, LARGE);
    if (wants_tiles(s))
        try_tiles(s, 0, depth, SMALL);
    if (wants_tiles(s) && depth > 1)
        try_tiles(s, 1, depth, LARGE);
}

static bool scale_tile(struct nest_search *s, int d, double factor)
{
    const struct body *busiest = s->census.bodies.at;
    struct draft draft = s->best;
    draft.tiles[d] = (int)lround(draft.tiles[d] * factor);
    return draft.tiles[d] >= 2 && draft.tiles[d] < 2 * s->census.loops[busiest->loops[d]->id].longest &&
           draft_try(s, &draft);
}

static bool is_tiled(struct draft draft)
{
    for (int d = 0; d < DEEPEST_BODY; d++)
        if (draft.tiles[d])
            return true;
    return false;
}

/* Returns whether the best draft has changed. */
static bool improve_tiles(struct nest_search *s)
{
    const struct trial *before = s->best.trial;
    int lanes = s->best.across * s->best.down;
    if (wants_tiles(s) && !is_tiled(s->best) && lanes > 8 * s->untiled_lanes) {
        find_tiles(s);
        s->untiled_lanes = lanes;
    }
    for (int d = 0; d < DEEPEST_BODY; d++) {
        bool has_grown = false;
        while (wants_other_tiles(s) && scale_tile(s, d, 2))
            has_grown = true;
        while (wants_tiles(s) && !has_grown && scale_tile(s, d, 0.5)) {
        }
    }
    return s->best.trial != before;
}

/* Lanes that have lost for want of data may win with tiles. */
static bool feed_starved(struct nest_search *s)
{
    struct draft best = s->best, starved = s->starved;
    int path = s->path.count;
    if (!starved.trial || trial_is_enough(s, best.trial) || busy_clocks(starved.trial) > 0.75 * busy_clocks(best.trial))
        return false;
    s->best = starved;
    improve_tiles(s);
    s->starved.trial = NULL;
    if (trial_score(s, s->best.trial) < trial_score(s, best.trial))
        return true;
    s->best = best;
    s->path.count = path;
    return false;
}

/* ---- Shared operators ---- */

enum { ITERATING = 256 }; /* a slowdown at which a divider is one subtractor in a loop */

/* With clocks to spare, the planner lets a stage share its operators. */
static void use_spare_clocks(struct nest_search *s)
{
    enum { MOST_TRIES = 3 };
    struct draft draft = s->best;
    int64_t busy = draft.trial->cycles - draft.trial->waiting;
    int64_t allowed = s->cycles - (draft.trial->promised - busy);
    /* A stage with few steps may afford to iterate its dividers, and one with nothing to share keeps its speed. */
    draft.pace = (int64_t)fmin((double)busy * ITERATING, 0x1p62);
    if (draft.pace > allowed && 10 * allowed > 11 * busy && draft_try(s, &draft))
        return;
    draft.pace = allowed;
    for (int i = 0; i < MOST_TRIES && draft.pace >= 2 * busy && !draft_try(s, &draft); i++)
        draft.pace = draft.pace * 2 / 3;
}

static void slow_down_to_fit(struct nest_search *s)
{
    static const int slowdowns[] = {2, 3, 4, 8, 16, ITERATING};
    struct draft draft = s->best;
    int64_t cycles = draft.trial->cycles;
    for (int i = 0; i < COUNT_OF(slowdowns) && s->best.trial->is_measured && !trial_fits(s->best.trial, s->caps); i++) {
        draft.pace = (int64_t)fmin((double)cycles * slowdowns[i], 0x1p62);
        draft_try(s, &draft);
    }
}

/* ---- The whole search ---- */

static struct nest_search search_open(struct workbench *bench, struct area caps, int64_t cycles)
{
    const struct design_job *job = bench->job;
    struct nest_search s = {.bench = bench,
                            .census = census_of(bench->arena, job->algorithm, job->workload.scalars),
                            .caps = caps,
                            .cycles = cycles,
                            .budget = bench->work + nests_budget / 2,
                            .plain = {.across = 1, .down = 1}};
    s.plain.trial = draft_measure(&s, s.plain, draft_lanes(&s, s.plain));
    s.best = s.plain;
    VEC_PUSH(bench->arena, s.path, s.plain.trial);
    improve_tiles(&s);
    s.budget += nests_budget / 2; /* which the first tiles had to leave for the lanes */
    return s;
}

/* Lanes make a design wait for memory, and tiles then make room for more lanes. */
static void speed_up(struct nest_search *s)
{
    if (!s->census.bodies.count || !trial_fits(s->best.trial, s->caps))
        return;
    do
        widen_nests(s);
    while (improve_tiles(s) || feed_starved(s));
    if (!s->cycles || trial_is_enough(s, s->best.trial))
        narrow_nests(s);
}

/* A probe is no draft, and yet it can be better than all of them. */
static struct trial *best_trial(const struct nest_search *s)
{
    struct trial *best = s->best.trial;
    VEC_EACH(trial, s->bench->trials)
        best = trial_score(s, trial) < trial_score(s, best) ? trial : best;
    return best;
}

struct trial *search_nests(struct workbench *bench, struct area caps, int64_t cycles)
{
    struct nest_search s = search_open(bench, caps, cycles);
    if (cycles)
        speed_up(&s);
    if (trial_is_enough(&s, s.best.trial))
        use_spare_clocks(&s);
    slow_down_to_fit(&s);
    return best_trial(&s);
}

sentence_list faster_nests(const struct design_job *job, struct area caps)
{
    struct arena *arena = job->algorithm->arena;
    struct workbench bench = workbench_open(job);
    struct nest_search s = search_open(&bench, caps, 0);
    sentence_list schedules = {0};
    speed_up(&s);
    if (best_trial(&s) != s.path.at[s.path.count - 1])
        VEC_PUSH(bench.arena, s.path, best_trial(&s));
    /* The caller builds them again, so those that are much like the next are left out. */
    VEC_EACH(trial, s.path)
        if (trial_at + 1 == s.path.count ||
            (trial_fits(trial, caps) && trial->cycles > 2 * s.path.at[trial_at + 1]->cycles))
            VEC_PUSH(arena, schedules, arena_string(arena, trial->choice.schedule));
    workbench_close(&bench);
    return schedules;
}
