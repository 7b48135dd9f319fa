/* Turns a draft's few numbers into directives for all the loops, and judges the design. */
#include "autotune/pace/nests.h"

#include <math.h>

/* ---- Lanes ---- */

static int least_divisor_from(int number, double least)
{
    int divisor = 1;
    while (divisor < number && (divisor < least || number % divisor))
        divisor++;
    return divisor;
}

/* Lanes that divide those of the busiest body fit its banks. Returns those that the loop has got. */
static int give_lanes(const struct nest_search *s, int *lanes, const struct rvar *loop, int most, double wanted)
{
    if (!loop || lanes[loop->id])
        return 1;
    const struct loop_facts *facts = &s->census.loops[loop->id];
    return lanes[loop->id] = (int)MIN(least_divisor_from(most, wanted), facts->longest);
}

/* A body with little work gets only the lanes that make it a small part of the frame. */
int *draft_lanes(const struct nest_search *s, struct draft draft)
{
    const double small_part = 0.02;
    int count = s->bench->job->algorithm->rvars.count, *lanes = NEW_ARRAY(s->bench->arena, int, count);
    double all = draft.across * draft.down, volume = 0;
    for (int i = 0; i < count; i++)
        lanes[i] = s->census.loops[i].given_lanes;
    VEC_EACH(body, s->census.bodies)
        volume += body.volume;
    VEC_EACH(body, s->census.bodies) {
        double wanted = fmin(all * body.volume / (small_part * volume), all);
        for (int d = 0; d < body.depth; d++)
            wanted /= s->census.loops[body.loops[d]->id].given_lanes ? 1 : MAX(lanes[body.loops[d]->id], 1);
        wanted /= give_lanes(s, lanes, body.across, body.down ? draft.across : (int)all, wanted);
        give_lanes(s, lanes, body.down, draft.down, wanted);
    }
    for (int i = 0; i < count; i++)
        lanes[i] = MAX(lanes[i], 1);
    return lanes;
}

double draft_steps(const struct nest_search *s, struct draft draft)
{
    return census_steps(&s->census, draft_lanes(s, draft));
}

/* ---- The schedule ---- */

static void add_tile(const struct nest_search *s, struct text *schedule, const struct body *body, struct draft draft,
                     const int *lanes)
{
    const sl_pipeline *p = s->bench->job->algorithm;
    struct text vars = {.arena = schedule->arena};
    for (int d = 0; d < body->depth; d++) {
        const struct rvar *loop = body->loops[d];
        int64_t size = ceil_div(draft.tiles[d], lanes[loop->id]) * lanes[loop->id];
        if (size)
            text_format(&vars, ", %s, %lld", loop_spelling(vars.arena, p, loop), (long long)size);
    }
    if (vars.length)
        schedule_add(schedule, "tile(%s%s)", p->name, text_string(&vars));
}

struct trial *draft_measure(struct nest_search *s, struct draft draft, const int *lanes)
{
    const double worth_tiles = 0.1;
    const sl_pipeline *p = s->bench->job->algorithm;
    struct text schedule = {.arena = s->bench->arena};
    text_format(&schedule, "%s", s->bench->given);
    VEC_EACH(body, s->census.bodies)
        if (body.volume >= worth_tiles * s->census.bodies.at->volume)
            add_tile(s, &schedule, &body, draft, lanes);
    VEC_EACH(loop, p->rvars)
        if (lanes[loop->id] > 1 && !s->census.loops[loop->id].given_lanes)
            schedule_add(&schedule, "vectorize(%s, %s, %d)", p->name, loop_spelling(schedule.arena, p, loop),
                         lanes[loop->id]);
    struct trial *trial = trial_plan(s->bench, (struct design_choice){text_string(&schedule), draft.pace, NULL});
    trial_measure(s->bench, trial);
    return trial;
}

/* ---- The verdict ---- */

bool trial_is_enough(const struct nest_search *s, const struct trial *trial)
{
    return s->cycles && trial_fits(trial, s->caps) && trial->promised <= s->cycles;
}

/* A design that fits beats any that does not, and one that is in time beats any that is late. With no pace to meet,
 * twice the size must save a fifth of the time. */
double trial_score(const struct nest_search *s, const struct trial *trial)
{
    const double over_caps = 1e40, late = 1e15;
    double share = area_share(trial->area, s->caps), size = (double)MAX(area_size(trial->area), 1);
    if (!trial_fits(trial, s->caps))
        return share > 1 ? over_caps * share : INFINITY;
    double slowness = fmax(1, 0.9 * s->bench->job->options.mhz / fmax(trial->mhz, 1));
    if (!s->cycles)
        return (double)trial->cycles * slowness * crowding_risk(trial->area, s->bench->job->options.device) *
               cbrt(size);
    return trial_is_enough(s, trial) ? size * slowness : late * (double)trial->cycles * pow(size, 0.02);
}

double busy_clocks(const struct trial *trial)
{
    return (double)(trial->cycles - trial->waiting);
}

bool has_budget(const struct nest_search *s)
{
    return s->bench->work < s->budget;
}

bool draft_try(struct nest_search *s, struct draft *draft)
{
    draft->trial = has_budget(s) ? draft_measure(s, *draft, draft_lanes(s, *draft)) : NULL;
    if (!draft->trial)
        return false;
    if (trial_score(s, draft->trial) >= trial_score(s, s->best.trial)) {
        const struct trial *known = s->starved.trial ? s->starved.trial : s->best.trial;
        if (trial_fits(draft->trial, s->caps) && busy_clocks(draft->trial) < 0.75 * busy_clocks(known))
            s->starved = *draft;
        return false;
    }
    s->best = *draft;
    VEC_PUSH(s->bench->arena, s->path, draft->trial);
    return true;
}
