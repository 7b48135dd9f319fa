/* The search for the smallest design at a pace.
 *
 * It first makes a design that is fast enough: the slowest statement gets the most promising layout that the planner
 * accepts, then the next slowest, and so on, on plans alone. Only then is the design built. If its frame is still too
 * long, since stages start late or take turns, every stage is given fewer clocks. Last, each decision in turn is
 * replaced by its alternatives, for as long as the budget lasts, and the smaller design is kept. */
#include "autotune/pace/trials.h"

#include <math.h>
#include <string.h>

enum { MOST_DECISIONS = 256, MOST_STUCK = 8, MOST_TIGHTENINGS = 8, PLANNERS_OWN = -1 };

/* How one statement is laid out. */
struct decision {
    const struct load *load; /* as it was before the decision */
    layout_list layouts;
    int chosen; /* or PLANNERS_OWN */
};

struct candidate {
    VEC(struct decision) decisions;
    double limit;      /* the clocks that a stage may take */
    bool may_widen;    /* a stream is held to that limit too, and not only to the frame's clocks */
    bool ignores_pace; /* the planner is not told of the limit, and so shares no operator that it otherwise would not */
    bool starts_serial; /* a reduction has one lane until a decision gives it more */
    struct pace_result result;
};

struct descent {
    struct pace_search search;
    struct arena *arena;
    double work_before;
    const struct trial *start;
    VEC(struct load_var) unrolled; /* by the planner, in that plan */
};

static struct candidate copy_of(struct descent *d, struct candidate c)
{
    c.decisions.at = arena_copy(d->arena, c.decisions.at, sizeof *c.decisions.at * (size_t)c.decisions.count);
    c.decisions.capacity = c.decisions.count;
    return c;
}

/* ---- From decisions to a plan ---- */

struct wish_for_lanes {
    struct load_var var;
    bool widens;
};
typedef VEC(struct wish_for_lanes) wish_list;

/* Two statements of one function can have a variable in common, and then the greater wish holds. */
static void add_wish(struct arena *arena, wish_list *wishes, struct wish_for_lanes wish)
{
    for (struct wish_for_lanes *known = wishes->at; known && known < wishes->at + wishes->count; known++)
        if (known->var.named == wish.var.named && strcmp(known->var.name, wish.var.name) == 0) {
            known->var.lanes = MAX(known->var.lanes, wish.var.lanes);
            known->widens |= wish.widens;
            return;
        }
    VEC_PUSH(arena, *wishes, wish);
}

static const char *schedule_of(struct descent *d, const struct candidate *c)
{
    wish_list wishes = {0};
    for (int i = 0; c->starts_serial && i < d->unrolled.count; i++)
        add_wish(d->arena, &wishes, (struct wish_for_lanes){d->unrolled.at[i], false});
    VEC_EACH(decision, c->decisions)
        for (int v = 0; decision.chosen != PLANNERS_OWN && v < decision.load->vars.count; v++) {
            struct load_var var = decision.load->vars.at[v];
            int64_t lanes = decision.layouts.at[decision.chosen].lanes[v];
            /* What the planner does with a reduction may change with its other variables, so all are spelled out. */
            bool is_said = lanes != var.lanes || (var.is_reduced && var.extent > 1 && lanes == 1);
            var.lanes = lanes;
            if (is_said && !var.is_fixed)
                add_wish(d->arena, &wishes, (struct wish_for_lanes){var, decision.load->is_port});
        }
    struct text text = {.arena = d->arena};
    text_format(&text, "%s", d->search.bench->given);
    VEC_EACH(wish, wishes) {
        const char *func = wish.var.named->name;
        if (wish.var.lanes == 1)
            schedule_add(&text, "serial(%s, %s)", func, wish.var.name);
        else if (wish.var.lanes == wish.var.extent && wish.var.rvar && !wish.widens)
            schedule_add(&text, "unroll(%s, %s)", func, wish.var.name);
        else
            schedule_add(&text, "%s(%s, %s, %lld)", wish.widens ? "vectorize" : "unroll", func, wish.var.name,
                         (long long)wish.var.lanes);
    }
    return text_string(&text);
}

/* NULL if the planner refuses it, or if its lanes spread to a variable that the user has settled. */
static struct trial *plan_of(struct descent *d, const struct candidate *c)
{
    int64_t pace = d->search.cycles && !c->ignores_pace ? (int64_t)fmax(c->limit, 1) : 0;
    struct trial *trial = trial_plan(d->search.bench, (struct design_choice){schedule_of(d, c), pace, NULL});
    bool is_faithful = !d->start || trial->loads.directed_lanes == d->start->loads.directed_lanes;
    return trial->is_planned && is_faithful ? trial : NULL;
}

/* ---- Speeding statements up ---- */

/* At the pace of the ports, a statement may take a step for each of its points even if borders add some. */
static double steps_at_ports_pace(const struct plan_loads *loads, const struct load *load)
{
    const double near = 1.125, tolerated = 1.5;
    double points = load->steps;
    VEC_EACH(var, load->vars)
        points /= var.is_reduced ? (double)ceil_div(var.extent, var.lanes) : 1;
    return fmax(near * loads->port_steps, points <= tolerated * loads->port_steps ? points : 0);
}

/* The clocks that a load must come down to, or 0 if it is fast enough. */
static double clocks_wanted(const struct descent *d, const struct candidate *c, const struct plan_loads *loads,
                            const struct load *load)
{
    if (!d->search.cycles)
        return load_lags(loads, load) ? load->clocks * steps_at_ports_pace(loads, load) / (load->steps * load->pause)
                                      : 0;
    double limit = load->is_port && !c->may_widen ? (double)d->search.cycles : c->limit;
    bool is_free = load->is_port ? load->is_stream : !load->is_paced_by_port;
    return is_free && load->clocks > limit ? limit : 0;
}

static double clocks_of_like(const struct trial *trial, const struct load *load)
{
    VEC_EACH(other, trial->loads.all)
        if (load_is_like(&other, load))
            return other.clocks;
    return 0;
}

static struct decision *decision_for(struct descent *d, struct candidate *c, const struct load *load)
{
    for (struct decision *known = c->decisions.at; known && known < c->decisions.at + c->decisions.count; known++)
        if (load_is_like(known->load, load))
            return known;
    VEC_PUSH(d->arena, c->decisions, {load, {0}, PLANNERS_OWN});
    return &c->decisions.at[c->decisions.count - 1];
}

/* Takes the first layout that makes the load fast enough, or else the one that comes nearest. */
static bool speed_up(struct descent *d, struct candidate *c, const struct load *load, double wanted)
{
    const double least_gain = 0.99;
    struct candidate next = copy_of(d, *c);
    struct decision *decision = decision_for(d, &next, load);
    double aim = wanted, fewest = fmax(least_gain * load->clocks, nextafter(wanted, INFINITY));
    /* An earlier layout has fallen short of what it promised, so the new one must promise more. */
    if (decision->chosen != PLANNERS_OWN)
        aim *= layout_clocks(decision->load, &decision->layouts.at[decision->chosen]) / load->clocks;
    else
        decision->load = load;
    decision->layouts = layouts_for(d->arena, decision->load, aim);
    int best = PLANNERS_OWN;
    for (int i = 0; i < decision->layouts.count && fewest > wanted; i++) {
        if (decision->layouts.at[i].price > 4 * d->search.largest_size && i > 0)
            break;
        decision->chosen = i;
        const struct trial *trial = plan_of(d, &next);
        if (trial && clocks_of_like(trial, load) < fewest) {
            fewest = clocks_of_like(trial, load);
            best = i;
        }
        if (d->search.bench->work > d->search.budget && (best != PLANNERS_OWN || i > 2))
            break;
    }
    decision->chosen = best;
    if (best != PLANNERS_OWN)
        *c = next;
    return best != PLANNERS_OWN;
}

typedef VEC(const struct load *) load_list;

/* The ports come first, since their lanes spread to all that runs at their pace. A function that the planner has split
 * comes last: a directive of its own would undo that, where lanes from a neighbour do not. */
static int turn_of(const struct plan_loads *loads, const struct load *load)
{
    VEC_EACH(other, loads->all)
        if (other.is_part && !load->is_port && other.func && load->func &&
            named_func(other.func) == named_func(load->func))
            return 2;
    return !load->is_port;
}

static const struct load *slow_load(const struct descent *d, const struct candidate *c, load_list stuck)
{
    const struct plan_loads *loads = &c->result.trial->loads;
    for (int turn = 0; turn <= 2; turn++)
        for (const struct load *load = loads->all.at; load < loads->all.at + loads->all.count; load++) {
            bool is_slow = clocks_wanted(d, c, loads, load) > 0 && turn_of(loads, load) == turn;
            VEC_EACH(other, stuck)
                is_slow &= !load_is_like(other, load);
            if (is_slow)
                return load;
        }
    return NULL;
}

/* A plan only guesses how long a recurrence waits, so a near miss of that kind is checked on the design. */
static bool is_in_time_after_all(struct descent *d, struct trial *trial, const struct load *slow)
{
    const double near = 1.5;
    return slow->pause > 1 && slow->clocks < near * (double)d->search.cycles && trial_measure(d->search.bench, trial) &&
           trial->promised <= d->search.cycles;
}

/* Speeds up every statement that is over the limit. One that cannot reach the limit gains what it can, and may yet get
 * lanes from its neighbours. It is an obstacle only if it still outlasts the frame in the end. */
static void keep_limit(struct descent *d, struct candidate *c)
{
    double frame = (double)d->search.cycles;
    load_list stuck = {0};
    c->result = (struct pace_result){.trial = plan_of(d, c)};
    for (int round = 0; c->result.trial && round < MOST_DECISIONS && stuck.count < MOST_STUCK; round++) {
        const struct load *load = slow_load(d, c, stuck);
        if (!load)
            break;
        if (is_in_time_after_all(d, c->result.trial, load))
            return;
        double wanted = clocks_wanted(d, c, &c->result.trial->loads, load), nearer = fmin(load->clocks / 2, frame);
        if (!speed_up(d, c, load, wanted)) {
            VEC_PUSH(d->arena, stuck, load);
            if (nearer > wanted)
                speed_up(d, c, load, nearer);
        }
        c->result.trial = plan_of(d, c);
    }
    const struct load *left = c->result.trial ? slow_load(d, c, (load_list){0}) : NULL;
    c->result.obstacle = left && left->clocks > frame ? left : NULL;
}

/* ---- Whole frames ---- */

/* A plan's clocks are not exact, so one that seems a little too slow is built all the same. */
static bool measure(struct descent *d, struct candidate *c)
{
    struct pace_result *result = &c->result;
    struct trial *trial = result->trial;
    double cycles = (double)d->search.cycles;
    if (!trial || (result->obstacle && result->obstacle->clocks > 2 * cycles))
        return false;
    result->is_in_time = !result->obstacle;
    if (trial->loads.size > d->search.largest_size || !trial_measure(d->search.bench, trial))
        return false;
    result->is_in_time = !d->search.cycles || trial->promised <= d->search.cycles;
    return true;
}

/* The clocks of the slowest stage that the limit has a say in. */
static double limited_clocks(const struct candidate *c)
{
    const struct plan_loads *loads = &c->result.trial->loads;
    double clocks = loads->slowest > loads->all.at[0].clocks ? loads->slowest : 0; /* it shares its operators */
    VEC_EACH(load, loads->all)
        if (c->may_widen || !(load.is_port || load.is_paced_by_port))
            clocks = fmax(clocks, load.clocks);
    return fmin(clocks, c->limit);
}

/* A first design is worth some work beyond the budget, but not any amount. */
static bool is_overdrawn(const struct descent *d)
{
    const double overdraft = 8000;
    return d->search.bench->work > fmax(d->search.budget, d->work_before) + overdraft;
}

/* A frame takes about a + b times the clocks of its slowest stage. With one design known, a is taken for 0; with two,
 * the line goes through both. */
static void tighten(struct descent *d, struct candidate *c)
{
    double last_stage = 0, last_frame = 0;
    for (int round = 0; round < MOST_TIGHTENINGS; round++) {
        keep_limit(d, c);
        if (!measure(d, c) || c->result.is_in_time || c->result.obstacle)
            return;
        double stage = limited_clocks(c), frame = (double)c->result.trial->promised;
        bool has_line = round && last_stage > stage && last_frame > frame;
        if ((round > 1 && !has_line) || is_overdrawn(d))
            return;
        double slope = has_line ? (last_frame - frame) / (last_stage - stage) : frame / fmax(stage, 1);
        double limit = round && !has_line ? stage / 2 : floor(stage - (frame - (double)d->search.cycles) / slope);
        if (limit < 1)
            return;
        c->limit = fmin(limit, stage - 1);
        last_stage = stage;
        last_frame = frame;
    }
}

static bool has_slow_clock(const struct descent *d, const struct trial *trial)
{
    double mhz = d->start->is_measured ? d->start->mhz : d->search.bench->job->options.mhz;
    return trial->mhz < 0.75 * mhz;
}

/* A block RAM is spent however little it holds. Streams of twice the width must save a sixth of the rest. */
static double size_of(const struct trial *trial)
{
    enum { BITS_A_BLOCK = 6400 };
    struct area area = trial->area;
    area.of[RESOURCE_BITS] = MAX(area.of[RESOURCE_BITS], BITS_A_BLOCK * area.of[RESOURCE_BRAMS]);
    return (double)area_size(area) * pow(MAX(trial->loads.stream_lanes, 1), 0.25);
}

/* In time, then within the caps, then at the clock, then with the pins as they were, and then small. */
static bool is_better(const struct descent *d, const struct candidate *a, const struct candidate *b)
{
    double keys[2][6];
    const struct candidate *both[] = {a, b};
    if (!a->result.trial || !b->result.trial)
        return a->result.trial != NULL;
    for (int i = 0; i < 2; i++) {
        const struct trial *trial = both[i]->result.trial;
        double cycles = trial->is_measured ? (double)trial->cycles : trial->loads.slowest;
        keys[i][0] = both[i]->result.is_in_time ? 0 : cycles;
        keys[i][1] = !trial->is_measured;
        keys[i][2] = fmax(area_share(trial->area, d->search.caps), 1);
        keys[i][3] = has_slow_clock(d, trial);
        keys[i][4] = trial->loads.stream_lanes > d->start->loads.stream_lanes;
        keys[i][5] = trial->is_measured ? size_of(trial) : trial->loads.size;
    }
    for (int key = 0; key < COUNT_OF(keys[0]); key++)
        if (keys[0][key] != keys[1][key])
            return keys[0][key] < keys[1][key];
    return false;
}

static void try_candidate(struct descent *d, struct candidate *best, struct candidate other)
{
    tighten(d, &other);
    if (is_better(d, &other, best))
        *best = other;
}

/* ---- Alternatives ---- */

static bool lags(const struct plan_loads *loads, const sl_func *func)
{
    VEC_EACH(load, loads->all)
        if (load.func == func && load_lags(loads, &load))
            return true;
    return false;
}

/* Lists the variables that the planner has unrolled in full or swept, so that they can start from one lane. At the pace
 * of the ports, only the slow functions are touched. */
static void list_unrolled(struct descent *d)
{
    const sl_pipeline *p = d->search.bench->job->algorithm;
    VEC_EACH(func, p->funcs)
        VEC_EACH(definition, func->definitions) {
            bool is_reduction = d->search.cycles || lags(&d->start->loads, func);
            for (int dim = 0; dim < func->rank; dim++)
                is_reduction &= definition->var_names[dim] != NULL;
            VEC_EACH(rvar, definition->rvars) {
                const sl_func *named = named_func(func);
                int64_t extent = extent_value(rvar->extent, NULL),
                        lanes = lanes_along(&d->start->loads, named, rvar->name);
                if (is_reduction && extent > 1 && (!lanes || lanes >= extent) && !is_directed(p, named, rvar->name))
                    VEC_PUSH(d->arena, d->unrolled, {named, rvar->name, rvar, -1, extent, 1, .is_reduced = true});
            }
        }
}

/* The pins are widened only if the frame is too long without that. */
static struct candidate descend_from(struct descent *d, struct candidate first)
{
    struct candidate best = first;
    tighten(d, &best);
    if (d->search.cycles && !best.result.is_in_time && best.result.trial && best.result.trial->is_measured) {
        first.may_widen = true;
        try_candidate(d, &best, first);
    }
    return best;
}

static bool is_good(const struct descent *d, const struct candidate *c)
{
    return c->result.is_in_time && trial_fits(c->result.trial, d->search.caps) && !has_slow_clock(d, c->result.trial);
}

static double size_in_time(const struct candidate *c)
{
    return c->result.trial && !c->result.obstacle ? c->result.trial->loads.size : INFINITY;
}

/* Starts from the planner's own reductions, and from serial ones. Windows need no addresses, so the planner's may be
 * the smaller even with more operators. It goes unbuilt only if it has far more, and the serial one will do. */
static struct candidate better_start(struct descent *d, struct candidate first)
{
    const double far_above = 4, large = 10000;
    struct candidate starts[] = {first, first};
    starts[1].starts_serial = true;
    struct candidate planned[] = {starts[0], starts[1]};
    keep_limit(d, &planned[0]);
    keep_limit(d, &planned[1]);
    bool is_large = size_in_time(&planned[0]) > large;
    bool prefers_serial = is_large && size_in_time(&planned[0]) > far_above * size_in_time(&planned[1]);
    struct candidate best = descend_from(d, starts[prefers_serial]);
    if (is_good(d, &best) && (prefers_serial || d->search.bench->work >= d->search.budget))
        return best;
    struct candidate other = descend_from(d, starts[!prefers_serial]);
    return is_better(d, &other, &best) ? other : best;
}

/* A layout whose guessed price is far above that of the chosen one is not worth building. */
static bool is_worth_trying(const struct descent *d, const struct candidate *best, const struct decision *decision,
                            int alternative)
{
    const double far_above = 2.5;
    if (alternative >= decision->layouts.count || alternative == decision->chosen)
        return false;
    if (alternative == PLANNERS_OWN)
        return best->decisions.count > 1;
    return !is_good(d, best) || decision->chosen == PLANNERS_OWN ||
           decision->layouts.at[alternative].price <= far_above * decision->layouts.at[decision->chosen].price;
}

/* Every decision gets its second layout before any gets its third. */
static void try_alternatives(struct descent *d, struct candidate *best)
{
    for (int alternative = PLANNERS_OWN, most = 0; alternative <= most; alternative++)
        for (int i = 0; i < best->decisions.count && d->search.bench->work < d->search.budget; i++) {
            most = MAX(most, best->decisions.at[i].layouts.count - 1);
            if (!is_worth_trying(d, best, &best->decisions.at[i], alternative))
                continue;
            struct candidate other = copy_of(d, *best);
            other.decisions.at[i].chosen = alternative;
            try_candidate(d, best, other);
        }
}

/* The operators' size is a rough guess, so only a plan that is far beyond the caps goes unbuilt. */
double largest_size(struct area caps)
{
    caps.of[RESOURCE_BITS] = 0;
    return 3 * (double)area_size(caps) + 20000;
}

struct pace_result search_pace(struct pace_search search)
{
    struct descent d = {.search = search, .arena = search.bench->arena, .work_before = search.bench->work};
    struct candidate first = {.limit = (double)search.cycles};
    d.start = plan_of(&d, &first);
    if (!d.start)
        return (struct pace_result){0};
    list_unrolled(&d);
    struct candidate best = d.unrolled.count ? better_start(&d, first) : descend_from(&d, first);
    /* Other lanes seldom save much memory, so they are tried for that only if a pace is asked for. */
    if (!best.result.trial || !(search.cycles ? best.result.trial->is_built : best.result.trial->is_measured))
        return best.result;
    if (search.cycles && search.bench->work < search.budget) {
        struct candidate unshared = copy_of(&d, best);
        unshared.ignores_pace = true;
        try_candidate(&d, &best, unshared);
    }
    try_alternatives(&d, &best);
    return best.result;
}
