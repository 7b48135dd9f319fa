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
            directive.kind != DIRECTIVE_REORDER && directive.kind != DIRECTIVE_CACHE)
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

static const char *rough_price_text(struct arena *arena, double size)
{
    return arena_format(arena,
                        "--max-cycles at that pace would cost operators of roughly %s LUTs, and less at a slower one",
                        grouped_digits(arena, 1000 * llround(fmin(size / 1000, 0x1p50))));
}

static const char *price_text(struct workbench *bench, struct pace_result result)
{
    struct arena *arena = bench->arena;
    const struct trial *trial = result.trial;
    if (result.obstacle)
        return arena_format(
            arena, "no lanes for '%s' bring it to that pace; --max-cycles N looks for the smallest design at another",
            result.obstacle->name);
    if (!trial->is_built)
        return rough_price_text(arena, trial->loads.size);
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

/* The size of the operators that the slow statements lack, if they have any variable to lay out. */
static double size_lacking(const struct plan_loads *loads)
{
    double size = 0;
    VEC_EACH(load, loads->all) {
        double lanes = 1;
        VEC_EACH(var, load.vars)
            lanes *= (double)var.lanes;
        if (load_lags(loads, &load))
            size += load.lane_size * lanes * (load.steps / fmax(loads->port_steps, 1) - 1);
    }
    return size;
}

/* NULL, with the price, if the pace is not cheap. A large algorithm is planned again only if it may be. */
static const struct trial *catch_up(struct workbench *bench, const struct plan *plan, const struct plan_loads *loads,
                                    struct area caps, const char **price)
{
    const double budget = 250, least_gain = 1.25;
    const struct design_job *job = bench->job;
    struct area logic = job_capacity(job);
    logic.of[RESOURCE_BITS] = 0;
    bool quotes = job->explains && plan_work(plan) < budget;
    double allowance = (quotes ? quoted_share : 2 * cheap_share) * (double)area_size(logic);
    *price = rough_price_text(bench->arena, loads->size + size_lacking(loads));
    if (size_lacking(loads) > allowance)
        return NULL;
    struct pace_result result = search_pace((struct pace_search){bench, 0, caps, budget, loads->size + allowance});
    if (result.is_in_time && least_gain * (double)result.trial->cycles <= loads->slowest &&
        trial_fits(result.trial, caps) && is_cheap(bench, result.trial))
        return result.trial;
    *price = price_text(bench, result);
    return NULL;
}

struct design_choice choose_for_ports(const struct design_job *job, const struct plan *plan, struct area caps,
                                      const char **note)
{
    struct design_choice choice = {0};
    *note = NULL;
    if (!leaves_speed_open(job->algorithm))
        return choice;
    struct workbench bench = workbench_open(job);
    struct arena *arena = job->algorithm->arena;
    const struct plan_loads *loads = &trial_of_plan(&bench, plan)->loads;
    const struct load *slowest = lagging_load(loads);
    const char *price = NULL;
    const struct trial *faster = slowest ? catch_up(&bench, plan, loads, caps, &price) : NULL;
    if (faster)
        choice = workbench_hand_over(&bench, faster);
    else if (slowest && job->explains)
        *note = arena_format(arena, "a frame takes about %s clocks, where its ports need %s: %s; %s",
                             grouped_digits(arena, llround(fmin(loads->slowest, 0x1p62))),
                             grouped_digits(arena, llround(loads->port_steps)), load_cause(arena, slowest), price);
    workbench_close(&bench);
    return choice;
}
