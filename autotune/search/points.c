/* Points and their scores: what every strategy searches through. */
#include "autotune/search/points.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A point that does not fit scores this, times the factor by which it exceeds the limits. So a search is led towards
 * points that fit. */
static const double over_caps = 1e30;

int64_t point_cycles(const struct point *point)
{
    return point->run.is_known ? point->run.cycles : point->estimate.cycles;
}

bool score_fits(double score)
{
    return score < over_caps;
}

static int by_value(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The score is the time of a frame, in clocks of the frequency that is asked for, and raised a little by size. If the
 * user gave the schedule, size only decides near ties. Otherwise a design of twice the size must be 3.5% faster to win.
 * The frequency is only estimated, so a small loss of it does not count. With a pace, size takes the place of the
 * clocks. */
static double score_of(const struct tuner *t, struct point *point)
{
    const struct verdict *estimate = &point->estimate;
    const struct tuning_job *job = t->job;
    double share = fmax(area_share(estimate->area, t->tuning->caps), estimate->excess);
    point->fits = estimate->status == STATUS_OK && share <= 1;
    if (point->run.status != STATUS_OK)
        return INFINITY;
    if (t->job->is_for_cpu)
        return point->run.seconds;
    if (!point->fits)
        return share > 1 ? over_caps * share : INFINITY;
    double slowness = fmax(1, 0.9 * job->design.options.mhz / MAX(estimate->mhz, 1));
    double size = (double)MAX(area_size(estimate->area), 1),
           risk = crowding_risk(estimate->area, job->design.options.device);
    if (job->goal.cycles)
        return size * slowness;
    return (double)MAX(point_cycles(point), 1) * slowness * risk * pow(size, job->picks_all ? 0.05 : 0.002);
}

static void show_progress(const struct tuner *t, bool is_news)
{
    const struct tuning *tuning = t->tuning;
    struct arena *arena = arena_new();
    struct text line = {.arena = arena};
    text_format(&line, "%s: %d estimates, %d %s", t->step, tuning->estimates, tuning->simulations,
                t->job->is_for_cpu ? "timings" : "simulations");
    const struct point *best = tuning->path.count ? tuning->path.at[tuning->path.count - 1] : NULL;
    if (best && t->job->is_for_cpu)
        text_format(&line, "; best %.3g ms", 1000 * best->run.seconds);
    else if (best)
        text_format(&line, "; best %lld cycles", (long long)point_cycles(best));
    if (t->job->progress)
        t->job->progress(t->job->context, text_string(&line), is_news);
    arena_free(arena);
}

void tuner_step(struct tuner *t, const char *step)
{
    bool is_new = !t->step || strcmp(t->step, step) != 0;
    t->step = step;
    show_progress(t, is_new);
}

struct verdict tuner_take_answer(struct tuner *t, struct question question)
{
    bool was_cached = false;
    struct verdict verdict = evaluator_answer(t->evaluator, question, &was_cached);
    ++*(question.probe == PROBE_RUN ? &t->tuning->simulations : &t->tuning->estimates);
    t->tuning->cached += was_cached;
    return verdict;
}

/* A CPU's time is the median of a point's timings. */
void tuner_take_run(struct tuner *t, struct point *point, struct verdict run)
{
    point->run = run;
    if (t->job->is_for_cpu) {
        VEC_PUSH(t->arena, point->timings, point->run.seconds);
        qsort(point->timings.at, (size_t)point->timings.count, sizeof(double), by_value);
        point->run.seconds = point->timings.at[point->timings.count / 2];
    }
    if (point->run.status != STATUS_OK)
        VEC_PUSH(
            t->arena, t->tuning->notes,
            arena_format(t->arena, "'%s' is left out, for a fault in Sluice: %s", point->schedule, point->run.cause));
    point->score = score_of(t, point);
}

bool tuner_run(struct tuner *t, struct point *const *points, int count, int repeat)
{
    struct question *questions = NEW_ARRAY(t->arena, struct question, count);
    for (int i = 0; i < count; i++)
        questions[i] = (struct question){PROBE_RUN, points[i]->schedule, repeat, NULL};
    if (!evaluator_ask(t->evaluator, questions, count))
        return false;
    for (int i = 0; i < count; i++)
        tuner_take_run(t, points[i], tuner_take_answer(t, questions[i]));
    show_progress(t, false);
    return true;
}

/* ---- One space ---- */

struct space_search search_new(struct tuner *t, struct space *space)
{
    struct space_search s = {.tuner = t, .space = space, .best_score = INFINITY};
    space->id = t->tuning->spaces.count;
    VEC_PUSH(t->arena, t->tuning->spaces, space);
    VEC_EACH(hole, space->holes)
        s.best.at[hole_at] = hole.start;
    return s;
}

static const char *schedule_of(const struct space_search *s, struct hole_values *values)
{
    VEC_EACH(hole, s->space->holes)
        values->at[hole_at] = MAX(MIN(values->at[hole_at], hole.largest), 1);
    return space_fill(s->tuner->arena, s->space, values);
}

/* With no schedule to go by, the default strategy stops once its estimates have come to about half a minute. That is
 * counted in the sizes of the designs, so that it stops at the same point on any machine. */
static bool is_exhausted(const struct tuner *t)
{
    const double most_work = 6e6;
    return t->job->picks_all && t->job->strategy == STRATEGY_PATT && t->work > most_work && t->tuning->path.count;
}

/* Evaluates, side by side, everything that scoring these points will need. */
static bool ask(struct space_search *s, const struct hole_values *values, int count)
{
    struct tuner *t = s->tuner;
    if (is_exhausted(t))
        return false;
    struct question *questions = NEW_ARRAY(t->arena, struct question, count);
    for (int i = 0; i < count; i++) {
        struct hole_values copy = values[i];
        questions[i] =
            (struct question){t->job->is_for_cpu ? PROBE_RUN : PROBE_ESTIMATE, schedule_of(s, &copy), 0, NULL};
    }
    if (!evaluator_ask(t->evaluator, questions, count) || t->job->is_for_cpu || !t->job->measures)
        return diag_ok(t->diag);
    int fitting = 0;
    for (int i = 0; i < count; i++) {
        struct point trial = {.estimate = evaluator_answer(t->evaluator, questions[i], &(bool){false})};
        if (score_fits(score_of(t, &trial)))
            questions[fitting++] = (struct question){PROBE_RUN, questions[i].schedule, 0, NULL};
    }
    return evaluator_ask(t->evaluator, questions, fitting);
}

static struct point *new_point(struct space_search *s, const struct hole_values *values, const char *schedule)
{
    struct tuner *t = s->tuner;
    struct tuning *tuning = t->tuning;
    const double work_a_nest = 5e5; /* for the time that isl takes to schedule it */
    struct point *point = NEW(t->arena, struct point);
    *point = (struct point){.id = tuning->points.count,
                            .space = s->space,
                            .values = arena_copy(t->arena, values->at, sizeof values->at),
                            .schedule = schedule,
                            .step = t->step};
    if (!t->job->is_for_cpu)
        point->estimate = tuner_take_answer(t, (struct question){PROBE_ESTIMATE, schedule, 0, NULL});
    t->work += point->estimate.status == STATUS_OK ? (double)area_size(point->estimate.area) : 0;
    t->work += t->job->algorithm->blocks.count ? work_a_nest : 0;
    point->score = score_of(t, point);
    if (t->job->is_for_cpu || (t->job->measures && point->fits))
        tuner_take_run(t, point, tuner_take_answer(t, (struct question){PROBE_RUN, schedule, 0, NULL}));
    VEC_PUSH(t->arena, tuning->points, point);
    if (score_fits(point->score) &&
        (!tuning->path.count || point->score < tuning->path.at[tuning->path.count - 1]->score))
        VEC_PUSH(t->arena, tuning->path, point);
    show_progress(t, false);
    return point;
}

double search_score(struct space_search *s, struct hole_values values)
{
    struct tuner *t = s->tuner;
    const char *schedule = schedule_of(s, &values);
    void **slot = map_slot(t->arena, &t->points, schedule, strlen(schedule));
    if (!*slot && ask(s, &values, 1))
        *slot = new_point(s, &values, schedule);
    double score = *slot && diag_ok(t->diag) ? ((const struct point *)*slot)->score : INFINITY;
    /* A gain within a CPU's noise would keep a search wandering. */
    const double noise = t->job->is_for_cpu ? 0.02 : 0;
    if (*slot && score < s->best_score * (1 - noise)) {
        s->best = values;
        s->best_score = score;
        s->is_late = ((const struct point *)*slot)->estimate.is_late;
    }
    s->has_met_caps |= !score_fits(score);
    return score;
}

bool search_all(struct space_search *s, values_list list)
{
    enum { BATCH_A_JOB = 8 }; /* progress is shown between batches */
    int batch = BATCH_A_JOB * s->tuner->job->jobs;
    double before = s->best_score;
    for (int i = 0; i < list.count && diag_ok(s->tuner->diag); i++) {
        if (i % batch == 0)
            ask(s, list.at + i, MIN(batch, list.count - i));
        search_score(s, list.at[i]);
    }
    return s->best_score < before;
}

void search_foresee(struct space_search *s, const struct hole_values *values, int count)
{
    struct hole_values first = values[0];
    const char *schedule = schedule_of(s, &first);
    struct question question = {s->tuner->job->is_for_cpu ? PROBE_RUN : PROBE_ESTIMATE, schedule, 0, NULL};
    if (!evaluator_answer(s->tuner->evaluator, question, &(bool){false}).is_known)
        ask(s, values, MIN(count, s->tuner->job->jobs));
}
