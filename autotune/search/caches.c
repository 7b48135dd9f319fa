/* The sizes of the caches of gathered inputs. Only a simulation on the user's data shows how often one misses. */
#include "autotune/search/points.h"
#include "dsl/builder/builder.h"

#include <math.h>
#include <string.h>

enum { SMALLEST = 512, LARGEST = 1 << 19, STEP = 4 };

static bool is_cache_of(const struct directive *directive, const char *input)
{
    return directive->kind == DIRECTIVE_CACHE && strcmp(directive->subject, input) == 0;
}

static bool is_given(const struct tuning_job *job, const char *input)
{
    VEC_EACH(directive, job->algorithm->directives)
        if (!job->picks_all && is_cache_of(&directive, input) && directive.count != DIRECTIVE_OPEN)
            return true;
    return false;
}

/* The best point with another cache, estimated. NULL after an error, and once the search has no effort left. */
static struct point *point_with(struct tuner *t, const char *input, int bytes)
{
    sl_pipeline *p = arena_copy(t->arena, t->job->algorithm, sizeof *p);
    struct text schedule = {.arena = t->arena};
    if (!algorithm_reschedule(p, t->tuning->best->schedule, p->where))
        return NULL;
    VEC_EACH(directive, p->directives)
        if (!is_cache_of(&directive, input))
            text_format(&schedule, "%s; ", directive.text);
    text_format(&schedule, "cache(%s, %d)", input, bytes);
    if (!algorithm_reschedule(p, schedule.data, p->where))
        return NULL;
    struct space_search s = search_new(t, space_new(t->arena, p, (struct extents){0}));
    search_score(&s, (struct hole_values){0});
    return map_get(&t->points, schedule.data, schedule.length);
}

/* A cache that is a step larger must save a tenth of the clocks. */
static void size_cache(struct tuner *t, const char *input)
{
    const double price_of_step = 1.1;
    point_list points = {0};
    for (int bytes = SMALLEST; bytes <= LARGEST; bytes *= STEP) {
        struct point *point = point_with(t, input, bytes);
        if (point && point->fits)
            VEC_PUSH(t->arena, points, point);
    }
    if (!points.count || !tuner_run(t, points.at, points.count, 0))
        return;
    double least = INFINITY;
    VEC_EACH(point, points) {
        double cost = (double)point->run.cycles * pow(price_of_step, point_at);
        if (score_fits(point->score) && cost < least) {
            least = cost;
            t->tuning->best = point;
        }
    }
}

void size_caches(struct tuner *t)
{
    word_list inputs = t->tuning->best->estimate.gathered;
    t->work = 0;
    VEC_EACH(input, inputs) {
        if (is_given(t->job, input) || t->job->confirmation == CONFIRM_NONE)
            continue;
        tuner_step(t, "caches");
        size_cache(t, input);
    }
}
