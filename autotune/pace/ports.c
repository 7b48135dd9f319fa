/* With no word on speed, a design keeps the pace that its ports can carry, if that takes little of the device. */
#include "autotune/pace/trials.h"

#include <math.h>

/* The share of each of the device's resources that may be spent unasked, and that share for a design that is built
 * only to say what it costs. */
static const double cheap_share = 0.05, quoted_share = 0.25;

/* A directive about lanes or tiles is the user's own word on speed. Lanes would also take from an approximation the
 * clocks that it saves by skipping. */
static bool leaves_speed_open(const sl_pipeline *p)
{
    VEC_EACH(directive, p->directives)
        if (directive.kind != DIRECTIVE_STORE && directive.kind != DIRECTIVE_INLINE &&
            directive.kind != DIRECTIVE_REORDER)
            return false;
    return !p->approximations.count;
}

/* Whether the faster design keeps the clock, and adds little to the usual one. */
static bool is_cheap(struct workbench *bench, const struct trial *faster)
{
    struct area capacity = job_capacity(bench->job), added = faster->area;
    if (area_share(added, capacity) <= cheap_share && faster->mhz >= 0.75 * bench->job->options.mhz)
        return true;
    const struct trial *usual = trial_of(bench, bench->given);
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        added.of[i] -= usual->area.of[i];
    return area_share(added, capacity) <= cheap_share && faster->mhz >= 0.75 * usual->mhz;
}

static const char *price_text(struct workbench *bench, struct pace_result result)
{
    struct arena *arena = bench->arena;
    const struct trial *trial = result.trial;
    if (!result.is_in_time && result.obstacle)
        return arena_format(
            arena, "no lanes for '%s' bring it to that pace; --max-cycles N looks for the smallest design at another",
            result.obstacle->name);
    if (!trial->is_built)
        return arena_format(arena,
                            "--max-cycles at that pace would cost operators of roughly %s LUTs, and less at a slower one",
                            grouped_digits(arena, 1000 * llround(trial->loads.size / 1000)));
    if (!trial_fits(trial, job_capacity(bench->job)))
        return "a design at that pace does not fit; --max-cycles N looks for the smallest design at another";
    return arena_format(arena, "--max-cycles %lld would cost about %s, at %.0f MHz ('%s')", (long long)trial->promised,
                        area_text(arena, trial->area), trial->mhz, trial->choice.schedule);
}

static const struct load *lagging_load(const struct plan_loads *loads)
{
    for (int i = 0; i < loads->all.count; i++)
        if (load_lags(loads, &loads->all.at[i]))
            return &loads->all.at[i];
    return NULL;
}

static const char *catch_up(struct workbench *bench, const struct plan_loads *loads, struct area caps,
                            const char **note)
{
    const double budget = 250, least_gain = 1.25;
    const struct design_job *job = bench->job;
    struct arena *arena = job->algorithm->arena;
    struct area logic = job_capacity(job);
    logic.of[RESOURCE_BITS] = 0;
    double largest = loads->size + (job->explains ? quoted_share : 2 * cheap_share) * (double)area_size(logic);
    struct pace_result result = search_pace((struct pace_search){bench, 0, caps, budget, largest});
    if (!result.trial)
        return NULL;
    if (result.is_in_time && least_gain * (double)result.trial->cycles <= loads->slowest &&
        trial_fits(result.trial, caps) && is_cheap(bench, result.trial))
        return arena_string(arena, result.trial->choice.schedule);
    if (job->explains)
        *note = arena_format(arena, "a frame takes about %s clocks, where its ports need %s: %s; %s",
                             grouped_digits(arena, llround(fmin(loads->slowest, 0x1p62))),
                             grouped_digits(arena, llround(loads->port_steps)), load_cause(arena, lagging_load(loads)),
                             price_text(bench, result));
    return NULL;
}

const char *choose_for_ports(const struct design_job *job, const struct plan *plan, struct area caps, const char **note)
{
    *note = NULL;
    if (!leaves_speed_open(job->algorithm))
        return NULL;
    struct workbench bench = workbench_open(job);
    struct plan_loads loads = loads_of(bench.arena, plan, job->algorithm);
    const char *schedule = lagging_load(&loads) ? catch_up(&bench, &loads, caps, note) : NULL;
    workbench_close(&bench);
    return schedule;
}
