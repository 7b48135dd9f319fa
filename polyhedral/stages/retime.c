/* Puts statements off along a loop, so that values wait where they are fewest and narrowest.
 *
 * With every statement as early as it can be, a sorting network over a 5 x 5 window would keep rows of most of its
 * wires. With all of them in the last row, it keeps four rows of its input. In general the bits are a convex function
 * of the delays, so it is enough to move the set of statements that gains the most, again and again. */
#include "polyhedral/stages/parts.h"

#include <math.h>

#define IMMOVABLE (INT64_MIN / 4)

/* The steps for which a value waits for one reader, before any delay. */
struct use {
    int source, reader; /* by their places in the stage */
    struct range steps;
};

struct retimer {
    struct arena *arena;
    int count;
    VEC(struct use) uses;
    int64_t *bits;   /* that a further step in its window costs */
    int64_t *room;   /* the most that it can be put off */
    int64_t *delays; /* so far */
};

static int64_t waited(const struct retimer *r, struct use use, wide steps)
{
    return (int64_t)steps + r->delays[use.reader] - r->delays[use.source];
}

static int64_t *window_depths(const struct retimer *r)
{
    int64_t *depths = NEW_ARRAY(r->arena, int64_t, r->count);
    VEC_EACH(use, r->uses)
        depths[use.source] = MAX(depths[use.source], waited(r, use, use.steps.hi));
    return depths;
}

/* Item i is that statement i moves, and item count + i that the far end of its window does. Returns whether any moved.
 */
static bool move_best_set(struct retimer *r)
{
    const int64_t *depths = window_depths(r);
    struct closure closure = {r->arena, 2 * r->count, NEW_ARRAY(r->arena, int64_t, 2 * r->count), {0}};
    for (int i = 0; i < r->count; i++) {
        closure.gains[i] = r->delays[i] < r->room[i] ? r->bits[i] : IMMOVABLE;
        closure.gains[r->count + i] = -r->bits[i];
    }
    VEC_EACH(use, r->uses) {
        if (waited(r, use, use.steps.lo) <= 0)
            VEC_PUSH(r->arena, closure.rules, {use.source, use.reader});
        if (waited(r, use, use.steps.hi) >= depths[use.source])
            VEC_PUSH(r->arena, closure.rules, {use.reader, r->count + use.source});
    }
    const bool *moves = closure_best(&closure);
    /* The set goes on gaining until another rule begins to bind. */
    int64_t steps = INT64_MAX;
    for (int i = 0; i < r->count; i++)
        steps = moves[i] ? MIN(steps, r->room[i] - r->delays[i]) : steps;
    VEC_EACH(use, r->uses) {
        if (moves[use.source] && !moves[use.reader])
            steps = MIN(steps, waited(r, use, use.steps.lo));
        if (moves[use.reader] && !moves[r->count + use.source])
            steps = MIN(steps, depths[use.source] - waited(r, use, use.steps.hi));
    }
    for (int i = 0; i < r->count && steps < INT64_MAX; i++)
        r->delays[i] += moves[i] ? steps : 0;
    return steps < INT64_MAX;
}

static int64_t step_bits(const struct statement *s, int loop)
{
    double bits = statement_bits(s) / ratio_value(s->schedule.timings[loop].period);
    for (int d = 0; d < s->rank; d++)
        bits *= s->schedule.loops[d] < loop ? (double)s->dims[d].largest : s->dims[d].lanes;
    return (int64_t)fmin(ceil(bits), INT32_MAX);
}

/* Returns whether any value waits for all of its uses by one reader, so that there may be something to gain. */
static bool find_uses(struct planner *pl, struct retimer *r, const struct stage *stage, int loop)
{
    int *places = NEW_ARRAY(pl->arena, int, pl->statement_count);
    bool has_slack = false;
    VEC_EACH(s, stage->statements) {
        int first = r->uses.count;
        places[s->id] = s_at;
        VEC_EACH(read, s->reads) {
            struct use use = {places[read->source->id], s_at, {0, 0}};
            if (!window_wait(pl, s, read, loop, &use.steps))
                continue;
            int at = first;
            while (at < r->uses.count && r->uses.at[at].source != use.source)
                at++;
            if (at == r->uses.count)
                VEC_PUSH(r->arena, r->uses, use);
            r->uses.at[at].steps = range_union(r->uses.at[at].steps, use.steps);
        }
    }
    VEC_EACH(use, r->uses)
        has_slack |= use.steps.lo > 0;
    return has_slack;
}

const int64_t *delays_for_least_windows(struct planner *pl, const struct stage *stage, int loop, struct term *end)
{
    int count = stage->statements.count;
    struct retimer r = {.arena = pl->arena,
                        .count = count,
                        .bits = NEW_ARRAY(pl->arena, int64_t, count),
                        .room = NEW_ARRAY(pl->arena, int64_t, count),
                        .delays = NEW_ARRAY(pl->arena, int64_t, count)};
    if (!find_uses(pl, &r, stage, loop))
        return r.delays;
    VEC_EACH(use, r.uses)
        r.bits[use.source] = step_bits(stage->statements.at[use.source], loop);
    VEC_EACH(s, stage->statements) {
        struct range room;
        if (s->kind != STATEMENT_INPUT && !s->is_recurrence && dim_on_loop(s, loop) >= 0 &&
            solver_range(pl->solver, index_sub(pl->terms, end, end_time(pl, s, loop)), NULL, &room))
            r.room[s_at] = (int64_t)room.lo;
    }
    while (move_best_set(&r))
        continue;
    return r.delays;
}
