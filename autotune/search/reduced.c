/* Confirms a schedule at smaller sizes, where a simulation of the whole frame would take minutes. The hardware is then
 * not the very design that was chosen, but it has the same tiles, lanes and arrays. */
#include "autotune/search/points.h"

/* In clocks times LUTs. Verilator gets through about a thousand million of those in a second. */
static const double long_simulation = 3e10, short_simulation = 2e9;

static double simulation_work(struct verdict estimate)
{
    return (double)estimate.cycles * (double)area_size(estimate.area);
}

bool is_long_to_simulate(const struct point *point)
{
    return simulation_work(point->estimate) > long_simulation;
}

/* Halves the largest sizes, and spells out all. NULL once they are small. */
static const char *halve_sizes(struct tuner *t, int64_t *values)
{
    enum { SMALLEST = 16 };
    struct text text = {.arena = t->arena};
    int64_t largest = 0;
    for (int i = 0; i < t->job->sizes.count; i++)
        largest = MAX(largest, values[i]);
    VEC_EACH(size, t->job->sizes) {
        values[size_at] = 2 * values[size_at] > largest ? values[size_at] / 2 : values[size_at];
        text_format(&text, "%s%s=%lld", size_at ? " " : "", size.name, (long long)values[size_at]);
    }
    return largest >= 2 * (int64_t)SMALLEST ? text_string(&text) : NULL;
}

static struct verdict ask_one(struct tuner *t, struct question question)
{
    return evaluator_ask(t->evaluator, &question, 1) ? tuner_take_answer(t, question)
                                                     : (struct verdict){.status = STATUS_FAILURE};
}

/* The sizes shrink for as long as the kernel takes them, and the simulation would not be short. */
static struct reduced_run find_sizes(struct tuner *t, const struct point *point)
{
    struct reduced_run run = {0};
    int64_t *values = NEW_ARRAY(t->arena, int64_t, t->job->sizes.count);
    VEC_EACH(size, t->job->sizes)
        values[size_at] = size.value;
    for (const char *sizes; (sizes = halve_sizes(t, values));) {
        struct verdict estimate = ask_one(t, (struct question){PROBE_ESTIMATE, point->schedule, 0, sizes});
        if (estimate.status != STATUS_OK)
            break;
        run = (struct reduced_run){sizes, estimate.cycles, 0};
        if (simulation_work(estimate) <= short_simulation)
            break;
    }
    return run;
}

bool confirm_reduced(struct tuner *t, struct point *point)
{
    struct reduced_run run = find_sizes(t, point);
    if (!run.sizes) {
        VEC_PUSH(t->arena, t->tuning->notes,
                 "the answer is only estimated, since the kernel has no sizes that --set could reduce; --confirm full "
                 "simulates it as it is");
        return true;
    }
    struct verdict verdict = ask_one(t, (struct question){PROBE_RUN, point->schedule, 0, run.sizes});
    if (verdict.status != STATUS_OK) {
        tuner_take_run(t, point, verdict);
        return false;
    }
    run.cycles = verdict.cycles;
    t->tuning->reduced = run;
    return true;
}
