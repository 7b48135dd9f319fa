/* A whole tuning: which spaces are searched, and the confirmation of the best points. */
#include "autotune/search/points.h"

#include <math.h>
#include <stdlib.h>

static void run_strategy(struct space_search *s)
{
    static void (*const strategies[])(struct space_search *) = {[STRATEGY_PATT] = patt_search,
                                                                [STRATEGY_EXHAUSTIVE] = exhaustive_search,
                                                                [STRATEGY_ANNEAL] = anneal_search,
                                                                [STRATEGY_SIMPLEX] = simplex_search};
    strategies[s->tuner->job->strategy](s);
    /* A strategy that never met the caps may have missed the small designs. */
    if (!score_fits(s->best_score)) {
        patt_survey(s);
        search_score(s, (struct hole_values){0});
    }
}

/* ---- With no schedule ---- */

typedef VEC(struct space_search) search_list;

static struct space_search *best_search(search_list searches, bool must_be_tiled)
{
    struct space_search *best = NULL;
    for (struct space_search *s = searches.at; s && s < searches.at + searches.count; s++)
        if ((s->space->is_tiled || !must_be_tiled) && (!best || s->best_score < best->best_score))
            best = s;
    return best;
}

static bool survey(struct tuner *t, struct extents extents, definition_list slow, enum template_kind kind,
                   search_list *searches)
{
    space_list spaces = templates_for(t->arena, t->job, extents, slow, kind);
    VEC_EACH(space, spaces) {
        struct space_search s = search_new(t, space);
        patt_survey(&s);
        VEC_PUSH(t->arena, *searches, s);
    }
    return searches->count && score_fits(best_search(*searches, false)->best_score);
}

static bool memory_has_run_out(const struct tuning *tuning)
{
    VEC_EACH(point, tuning->points) {
        enum resource fullest = fullest_resource(point->estimate.area, tuning->caps);
        if (!point->fits && point->estimate.area.of[fullest] && (fullest == RESOURCE_BITS || fullest == RESOURCE_BRAMS))
            return true;
    }
    return false;
}

/* Tiles cost a memory interface, so they are tried only where they might gain: where memory runs out, or data is used
 * many times. Each template is surveyed, and the strategy gets the most promising. */
static void pick_all(struct tuner *t, struct extents extents)
{
    const double tile_gain = 1.5; /* that the right sizes may have over the first */
    search_list searches = {0};
    definition_list slow = slow_reductions(&t->job->design);
    bool has_pace = t->job->goal.cycles > 0;
    bool fits = survey(t, extents, slow,
                       t->job->is_for_cpu ? TEMPLATES_CPU
                       : has_pace         ? TEMPLATES_PACED
                                          : TEMPLATES_STREAMED,
                       &searches);
    if (!t->job->is_for_cpu && (!fits || (!has_pace && (memory_has_run_out(t->tuning) || slow.count))))
        fits = survey(t, extents, slow, TEMPLATES_TILED, &searches);
    if (!t->job->is_for_cpu && !fits)
        survey(t, extents, slow, TEMPLATES_SERIAL, &searches);
    struct space_search *best = best_search(searches, false), *tiled = best_search(searches, true);
    if (!best)
        return;
    if (tiled && tiled != best && (t->job->is_for_cpu || tiled->best_score < tile_gain * best->best_score))
        run_strategy(tiled);
    run_strategy(best);
}

/* The lanes of nests, and their first tiles, come from a search like that for a pace. The strategy has the tiles'
 * sizes. */
static void pick_for_nests(struct tuner *t, struct extents extents)
{
    search_list searches = {0};
    tuner_step(t, "lanes");
    survey(t, extents, (definition_list){0},
           t->job->is_for_cpu    ? TEMPLATES_CPU
           : t->job->goal.cycles ? TEMPLATES_PACED
                                 : TEMPLATES_NESTS,
           &searches);
    struct space_search *best = best_search(searches, false);
    if (best && best->space->holes.count)
        run_strategy(best);
}

/* ---- When nothing fits ---- */

static int by_score(const void *left, const void *right)
{
    const struct point *a = *(struct point *const *)left, *b = *(struct point *const *)right;
    return a->score != b->score ? (a->score > b->score) - (a->score < b->score) : a->id - b->id;
}

static point_list sorted_points(const struct tuner *t, int (*order)(const void *, const void *))
{
    point_list list = {0};
    VEC_EACH(point, t->tuning->points)
        VEC_PUSH(t->arena, list, point);
    if (list.count)
        qsort(list.at, (size_t)list.count, sizeof(struct point *), order);
    return list;
}

/* A design that is refused for its memory may not have been built far enough to know all that it needs. */
static struct point *smallest_point(struct tuner *t, point_list ranked)
{
    enum { CANDIDATES = 4 };
    struct point *smallest = ranked.at[0];
    for (int i = 0; i < MIN(ranked.count, CANDIDATES) && !isinf(ranked.at[i]->score); i++) {
        struct point *point = ranked.at[i];
        struct question question = {PROBE_UNCAPPED, point->schedule, 0, NULL};
        if (point->estimate.status != STATUS_OK && evaluator_ask(t->evaluator, &question, 1)) {
            struct verdict whole = evaluator_answer(t->evaluator, question, &(bool){false});
            point->estimate.area = whole.status == STATUS_OK ? whole.area : point->estimate.area;
        }
        if (area_share(point->estimate.area, t->tuning->caps) < area_share(smallest->estimate.area, t->tuning->caps))
            smallest = point;
    }
    return smallest;
}

static bool refuse_all(struct tuner *t, const struct point *smallest)
{
    const struct tuning_job *job = t->job;
    struct area caps = t->tuning->caps, area = smallest->estimate.area;
    const char *needs = excess_text(t->arena, job->design.options.device, &job->goal, area);
    if (!needs[0]) {
        const struct verdict *failure = smallest->run.status != STATUS_OK ? &smallest->run : &smallest->estimate;
        diag_report(t->diag, failure->status, job->algorithm->where, "no schedule that was tried works; with '%s': %s",
                    smallest->schedule, failure->cause);
        return failure->hint && diag_hint(t->diag, "%s", failure->hint);
    }
    diag_error(t->diag, job->algorithm->where, "nothing fits: the smallest design, '%s', needs %s", smallest->schedule,
               needs);
    enum resource fullest = fullest_resource(area, caps);
    const char *option = job->goal.cap_options[fullest];
    return diag_hint(t->diag, "%s, or %s",
                     option ? arena_format(t->arena, "raise %s to %lld", option, (long long)area.of[fullest])
                            : "choose a larger --device",
                     job->picks_all ? "make the kernel smaller" : "put a ? for more of the schedule's numbers");
}

/* ---- Confirmation ---- */

static const struct point *best_run(point_list ranked)
{
    const struct point *best = NULL;
    VEC_EACH(point, ranked)
        if (point->run.is_known && score_fits(point->score) && (!best || point->score < best->score))
            best = point;
    return best;
}

/* Simulates the two best, and then others while the errors seen so far leave one a chance to be better. */
static void confirm_in_hardware(struct tuner *t, point_list ranked)
{
    enum { BATCH = 2, MOST = 8 };
    const double worthwhile = 0.002, hopeless = 1.05;
    double error = 0, first = ranked.at[0]->score;
    for (int next = 0, runs = 0; next < ranked.count && runs < MOST;) {
        const struct point *best = best_run(ranked);
        point_list batch = {0};
        for (; next < ranked.count && batch.count < BATCH; next++) {
            struct point *point = ranked.at[next];
            double bar = best ? best->score * (1 - worthwhile + 2 * error) : batch.count ? first * hopeless : INFINITY;
            if (!score_fits(point->score) || point->score >= bar)
                break;
            if (!point->run.is_known)
                VEC_PUSH(t->arena, batch, point);
        }
        if (!batch.count || !tuner_run(t, batch.at, batch.count, 0))
            return;
        runs += batch.count;
        VEC_EACH(point, batch)
            if (point->run.status == STATUS_OK)
                error = fmax(error, fabs((double)point->estimate.cycles / (double)MAX(point->run.cycles, 1) - 1));
    }
}

/* The best of many noisy timings is partly luck, so the finalists are timed again, in turns, and only they count. */
static point_list confirm_on_cpu(struct tuner *t, point_list ranked)
{
    enum { FINALISTS = 4, REPEATS = 4 };
    point_list finalists = {0};
    VEC_EACH(point, ranked)
        if (score_fits(point->score) && (point_at < FINALISTS || !point->space->holes.count))
            VEC_PUSH(t->arena, finalists, point);
    for (int repeat = 1; repeat <= REPEATS; repeat++)
        tuner_run(t, finalists.at, finalists.count, repeat);
    return finalists;
}

/* With a schedule, the answer's clocks are Verilator's unless the user asks for less. */
static bool confirms_in_full(const struct tuning_job *job, const struct point *first)
{
    if (job->confirmation != CONFIRM_AUTO)
        return job->confirmation == CONFIRM_FULL || job->measures;
    return !job->picks_all || job->measures || !is_long_to_simulate(first);
}

static const struct point *confirm_in_part(struct tuner *t, point_list ranked)
{
    enum { MOST = 3 };
    for (int i = 0; i < MIN(ranked.count, MOST) && score_fits(ranked.at[i]->score) && diag_ok(t->diag); i++)
        if (t->job->confirmation == CONFIRM_NONE || confirm_reduced(t, ranked.at[i]))
            return ranked.at[i];
    return NULL;
}

static bool confirm(struct tuner *t)
{
    point_list ranked = sorted_points(t, by_score);
    if (!ranked.count)
        return diag_internal(t->diag, "the search tried no schedule");
    tuner_step(t, "confirm");
    if (!score_fits(ranked.at[0]->score))
        return refuse_all(t, smallest_point(t, ranked));
    if (t->job->is_for_cpu) {
        t->tuning->best = best_run(confirm_on_cpu(t, ranked));
    } else if (confirms_in_full(t->job, ranked.at[0])) {
        confirm_in_hardware(t, ranked);
        t->tuning->best = best_run(ranked);
    } else {
        t->tuning->best = confirm_in_part(t, ranked);
    }
    return diag_ok(t->diag) && (t->tuning->best || refuse_all(t, ranked.at[0]));
}

/* ---- The trade-off ---- */

static int by_size(const void *left, const void *right)
{
    const struct point *a = *(struct point *const *)left, *b = *(struct point *const *)right;
    int64_t more = area_size(a->estimate.area) - area_size(b->estimate.area);
    return more ? (more > 0) - (more < 0) : by_score(left, right);
}

static void find_front(struct tuner *t)
{
    point_list points = sorted_points(t, by_size), *front = &t->tuning->front;
    VEC_EACH(point, points)
        if (score_fits(point->score) &&
            (!front->count || point_cycles(point) < point_cycles(front->at[front->count - 1])))
            VEC_PUSH(t->arena, *front, point);
}

static void note_crowding(struct tuner *t)
{
    double share = logic_share(t->tuning->best->estimate.area, device_capacity(t->job->design.options.device));
    if (share > CROWDED)
        VEC_PUSH(t->arena, t->tuning->notes,
                 arena_format(t->arena,
                              "the design takes about %.0f%% of the device's logic: check it with `sluice synth`",
                              100 * share));
}

static bool search_spaces(struct tuner *t)
{
    struct extents extents = extents_of(t->arena, t->job);
    struct space *given = t->job->picks_all ? NULL : space_new(t->arena, t->job->algorithm, extents);
    if (given) {
        struct space_search s = search_new(t, given);
        run_strategy(&s);
    } else if (t->job->picks_all) {
        (t->job->algorithm->blocks.count ? pick_for_nests : pick_all)(t, extents);
    }
    return diag_ok(t->diag);
}

bool tune(struct arena *arena, const struct tuning_job *job, struct tuning *tuning)
{
    *tuning = (struct tuning){.caps = job->goal.caps};
    struct tuner t = {.arena = arena, .diag = job->algorithm->diag, .job = job, .tuning = tuning};
    if (!(t.evaluator = evaluator_open(arena, job)))
        return false;
    if (search_spaces(&t) && confirm(&t) && !job->is_for_cpu) {
        size_caches(&t);
        find_front(&t);
        note_crowding(&t);
    }
    evaluator_close(t.evaluator);
    return diag_ok(t.diag);
}
