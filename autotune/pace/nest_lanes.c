/* Finds the loops that take lanes well, by trying a few lanes on each, and then how many to give them.
 *
 * A design takes about a second to build, so each is first predicted from the best so far: its clocks from the steps
 * that its lanes leave, and its area from what a lane has cost. Only the most promising are built. */
#include "autotune/pace/nests.h"

#include <math.h>

enum { PROBE_LANES = 4, GROWTH = 4, MOST_LANES = 1024, MOST_LANES_UNASKED = 128 };

static int lanes_of(struct draft draft)
{
    return draft.across * draft.down;
}

/* ---- Which loops ---- */

struct probe {
    const struct rvar *loop;
    double saving, cost;
};

/* Memory that is given up buys no speed, and small differences of logic are mostly chance. */
static double added_size(struct area before, struct area after)
{
    after.of[RESOURCE_BITS] = MAX(after.of[RESOURCE_BITS] - before.of[RESOURCE_BITS], 0);
    before.of[RESOURCE_BITS] = 0;
    return (double)area_size(after) - 0.5 * (double)area_size(before);
}

/* Waits for memory would hide what the lanes save, so they count only in the cost. Lanes that pass a value from one to
 * the next make the pipeline deeper, and the registers that then hold their operands grow with their square. */
static struct probe probe_loop(struct nest_search *s, const struct rvar *loop)
{
    enum { CHAIN_LEVELS = 12, CHAIN_HANDICAP = 2 };
    const struct loop_facts *facts = &s->census.loops[loop->id];
    int *lanes = draft_lanes(s, s->best);
    if (facts->longest < PROBE_LANES || facts->given_lanes || lanes[loop->id] > 1 || !has_budget(s))
        return (struct probe){0};
    lanes[loop->id] = s->best.across > 1 && s->best.across < PROBE_LANES ? s->best.across : PROBE_LANES;
    const struct trial *trial = draft_measure(s, s->best, lanes);
    if (!trial->is_measured)
        return (struct probe){0};
    double added = added_size(s->best.trial->area, trial->area);
    double handicap = trial->levels >= s->best.trial->levels + CHAIN_LEVELS ? CHAIN_HANDICAP : 1;
    return (struct probe){loop, busy_clocks(s->best.trial) - busy_clocks(trial),
                          handicap * (double)trial->cycles / fmax(trial->mhz, 1) * sqrt(fmax(added, 1))};
}

static void probe_body(struct nest_search *s, struct body *body)
{
    const double outer_handicap = 1.05; /* inner loops tend to run along the arrays' rows, as the transfers do */
    struct probe probes[DEEPEST_BODY], across = {.cost = INFINITY}, down = across;
    double least = 0.01 * busy_clocks(s->best.trial), most = least;
    /* Lanes along a loop over time are slow to plan and costly, so they are a last resort. */
    for (int d = body->depth - 1; d >= 0; d--) {
        probes[d] = most > least && body_repeats_along(body, d) ? (struct probe){0} : probe_loop(s, body->loops[d]);
        most = fmax(most, probes[d].saving);
        probes[d].cost *= pow(outer_handicap, body->depth - 1 - d);
    }
    for (int d = body->depth - 1; d >= 0; d--) {
        if (probes[d].saving < 0.7 * most || probes[d].cost >= down.cost)
            continue;
        down = probes[d].cost < across.cost ? across : probes[d];
        across = probes[d].cost < across.cost ? probes[d] : across;
    }
    body->across = across.loop;
    body->down = down.loop;
}

/* Probes the bodies that have come to matter, and lets them join in the lanes if that gains. */
static void probe_bodies(struct nest_search *s)
{
    const double matters = 0.04;
    const int *lanes = draft_lanes(s, s->best);
    double steps = census_steps(&s->census, lanes);
    struct body *probed =
        arena_copy(s->bench->arena, s->census.bodies.at, sizeof *probed * (size_t)s->census.bodies.count);
    bool has_found = false;
    for (struct body *body = probed; body < probed + s->census.bodies.count; body++) {
        if (body->is_probed || body_steps(&s->census, body, lanes) < matters * steps)
            continue;
        probe_body(s, body);
        body->is_probed = true;
        has_found |= body->across != NULL;
    }
    struct body *before = s->census.bodies.at;
    struct draft joined = s->best;
    s->census.bodies.at = probed;
    if (!has_found || lanes_of(joined) == 1 || draft_try(s, &joined))
        return;
    for (int i = 0; i < s->census.bodies.count; i++) {
        probed[i].across = before[i].across;
        probed[i].down = before[i].down;
    }
}

/* ---- How many ---- */

static double predicted_clocks(const struct nest_search *s, struct draft draft)
{
    const struct trial *best = s->best.trial;
    return (double)best->waiting + busy_clocks(best) * draft_steps(s, draft) / draft_steps(s, s->best);
}

/* The lanes at which a resource would run out, on the line from the plain design through this one. */
static double lanes_within_caps(const struct nest_search *s, struct draft draft)
{

    const double roomy = 0.92 * CROWDED; /* logic grows a little faster than the lanes */
    struct area device = device_capacity(s->bench->job->options.device);
    double most = MOST_LANES;
    for (enum resource i = 0; i < RESOURCE_COUNT && lanes_of(draft) > 1 && s->plain.trial->is_measured; i++) {
        double used = (double)draft.trial->area.of[i], cap = (double)s->caps.of[i];
        double each = (used - (double)s->plain.trial->area.of[i]) / (lanes_of(draft) - 1);
        bool is_memory = i == RESOURCE_BITS || i == RESOURCE_BRAMS;
        cap = i == RESOURCE_DSPS || s->cycles ? cap : fmin(cap, roomy * (double)device.of[i]);
        if (each > 0 && !is_memory)
            most = fmin(most, lanes_of(draft) + (cap - used) / each);
    }
    return most;
}

struct lane_range {
    double least, most;
    bool is_flat;    /* all along one loop */
    bool is_regular; /* powers of two, whose banks need no division */
};

/* A lane is cheaper where it shares its operands with others, and where the bus's words fill its banks evenly. */
static double lane_handicap(struct draft draft)
{
    return 1 + 0.25 * (draft.across + 1.1 * draft.down) / lanes_of(draft) + (draft.across % PROBE_LANES ? 0.02 : 0);
}

static bool is_allowed(struct lane_range range, struct draft draft)
{
    return lanes_of(draft) > range.least && (draft.down == 1) == range.is_flat &&
           (!range.is_regular || !(lanes_of(draft) & (lanes_of(draft) - 1)));
}

/* Within the range: the smallest draft that should meet the goal, or else the fastest. Its lanes are 0 if there is
 * none.
 */
static struct draft choose_lanes(const struct nest_search *s, struct lane_range range)
{
    const struct trial *best = s->best.trial;
    double allowed = (double)s->cycles * (double)best->cycles / (double)best->promised, least = INFINITY;
    struct draft chosen = {0}, draft = s->best;
    bool has_down = false;
    VEC_EACH(body, s->census.bodies)
        has_down |= body.down && 4 * body.volume > s->census.bodies.at->volume;
    for (draft.down = 1; draft.down <= (has_down ? range.most : 1); draft.down++)
        for (draft.across = 1; lanes_of(draft) <= range.most; draft.across++) {
            double clocks = is_allowed(range, draft) ? predicted_clocks(s, draft) : INFINITY;
            double cost =
                lane_handicap(draft) *
                (clocks <= allowed ? (double)lanes_of(draft) : MOST_LANES * 2 * clocks * pow(lanes_of(draft), 0.25));
            chosen = cost < least ? draft : chosen;
            least = fmin(least, cost);
        }
    return chosen;
}

/* With no goal, a draft must be expected to pay for its area. */
static bool is_promising(const struct nest_search *s, struct draft draft)
{
    if (!lanes_of(draft))
        return false;
    double size = (double)area_size(s->best.trial->area), plain = (double)area_size(s->plain.trial->area);
    double each = lanes_of(s->best) > 1 && !s->cycles ? fmax(size - plain, 0) / (lanes_of(s->best) - 1) : 0;
    double growth = 1 + each * (lanes_of(draft) - lanes_of(s->best)) / fmax(size, 1);
    return predicted_clocks(s, draft) * cbrt(growth) < (s->cycles ? 0.995 : 0.97) * (double)s->best.trial->cycles;
}

/* Tries lanes along one loop or along two, and then the other way if that has not done as well as it should. Two loops
 * that share no operands are slow to plan, and are left for when one is too short. Lowers `*ceiling` to the lanes
 * beyond which nothing can be hoped. */
static void try_lanes(struct nest_search *s, struct lane_range range, double *ceiling)
{
    const struct draft before = s->best;
    bool shares = body_shares_operands(s->census.bodies.at), is_worth_it[2];
    bool prefers_two = before.down > 1 || (shares && lanes_of(before) <= PROBE_LANES && range.most > PROBE_LANES);
    double tried = range.most, within_caps = 0, busy[2];
    struct draft drafts[2];
    for (int i = 0; i < COUNT_OF(drafts); i++) {
        range.is_flat = i == prefers_two;
        drafts[i] = choose_lanes(s, range);
        is_worth_it[i] = is_promising(s, drafts[i]);
        busy[i] = is_worth_it[i] ? predicted_clocks(s, drafts[i]) - (double)before.trial->waiting : INFINITY;
    }
    is_worth_it[1] &= (prefers_two && lanes_of(drafts[1]) <= 2 * GROWTH * PROBE_LANES) ||
                      (shares && before.across == 1) || 1.3 * busy[1] < busy[0];
    for (int i = 0; i < COUNT_OF(drafts); i++) {
        const struct trial *best = s->best.trial;
        bool has_done_well =
            best != before.trial && best->mhz >= 0.9 * before.trial->mhz &&
            (before.down > 1 || busy_clocks(best) < 1.3 * fmin(busy[0], busy[1]) || trial_is_enough(s, best));
        if (!is_worth_it[i] || has_done_well)
            continue;
        draft_try(s, &drafts[i]);
        tried = fmin(tried, lanes_of(drafts[i]));
        if (drafts[i].trial && drafts[i].trial->is_measured)
            within_caps = fmax(within_caps, lanes_within_caps(s, drafts[i]));
    }
    if (s->best.trial == before.trial)
        *ceiling =
            within_caps > 0 && within_caps < tried ? within_caps : fmin(tried / 2, sqrt(tried * range.least) * 1.01);
}

void widen_nests(struct nest_search *s)
{
    double ceiling = s->cycles ? MOST_LANES : MOST_LANES_UNASKED;
    while (has_budget(s) && trial_fits(s->best.trial, s->caps) && !trial_is_enough(s, s->best.trial)) {
        probe_bodies(s);
        double lanes = lanes_of(s->best), limit = lanes_within_caps(s, s->best);
        double most = fmin(fmin(GROWTH * lanes, limit), ceiling);
        if (most < lanes + 1 || trial_is_enough(s, s->best.trial))
            return;
        bool is_free = !s->cycles && most >= 2 * lanes && 2 * most <= fmin(limit, ceiling);
        try_lanes(s, (struct lane_range){.least = lanes, .most = most, .is_regular = is_free}, &ceiling);
    }
}

void narrow_nests(struct nest_search *s)
{
    enum { MOST_TRIES = 4 };
    struct lane_range range = {.least = 1};
    double too_many = INFINITY; /* steps */
    for (int i = 0; i < MOST_TRIES && lanes_of(s->best) > 1; i++) {
        range.most = s->cycles ? lanes_of(s->best) - 1 : lanes_of(s->best) / 2;
        range.is_flat = s->best.down == 1 || range.most < PROBE_LANES;
        range.is_regular = !s->cycles;
        struct draft draft = choose_lanes(s, range);
        if (!lanes_of(draft) || draft_steps(s, draft) >= too_many)
            return;
        /* Without a goal, fewer lanes can win only if the last ones have spent much of their time waiting. */
        double steps = draft_steps(s, s->best), clocks = (double)s->best.trial->cycles;
        if (s->cycles ? predicted_clocks(s, draft) > 1.25 * (double)s->cycles : clocks < 1.5 * steps)
            return;
        if (draft_try(s, &draft))
            continue;
        range.least = lanes_of(draft);
        too_many = draft_steps(s, draft);
    }
}
