/* Tells the tuner which reductions need lanes, and gives it schedules to start from. */
#include "autotune/pace/trials.h"

#include <math.h>

definition_list slow_reductions(const struct design_job *job)
{
    struct workbench bench = workbench_open(job);
    const struct plan_loads *loads = &trial_plan(&bench, (struct design_choice){bench.given, 0, NULL})->loads;
    definition_list list = {0};
    VEC_EACH(load, loads->all) {
        bool is_serial = false;
        VEC_EACH(var, load.vars)
            is_serial |= var.is_reduced && var.lanes < var.extent;
        if (is_serial && load_lags(loads, &load))
            VEC_PUSH(job->algorithm->arena, list, load.definition);
    }
    workbench_close(&bench);
    return list;
}

sentence_list faster_schedules(const struct design_job *job, struct area caps)
{
    const double step = 4, least_gain = 1.25, budget = 4000, budget_a_step = 400;
    if (job->algorithm->blocks.count)
        return faster_nests(job, caps);
    struct workbench bench = workbench_open(job);
    struct arena *arena = job->algorithm->arena;
    sentence_list schedules = {0};
    const struct trial *last = trial_of(&bench, bench.given);
    double ports = last->loads.port_steps;
    while (trial_fits(last, caps) && (double)last->cycles > 2 * ports && bench.work < budget) {
        int64_t cycles = llround(fmax((double)last->cycles / step, 1.5 * ports));
        const struct trial *next =
            search_pace((struct pace_search){&bench, cycles, caps, bench.work + budget_a_step, largest_size(caps)})
                .trial;
        if (!next || !trial_fits(next, caps) || least_gain * (double)next->cycles > (double)last->cycles)
            break;
        VEC_PUSH(arena, schedules, arena_string(arena, next->choice.schedule));
        last = next;
    }
    workbench_close(&bench);
    return schedules;
}
