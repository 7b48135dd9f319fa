/* Says where a finished design falls short: slow functions, functions that are stored whole, and idle directives. */
#include "autotune/pace/nests.h"

#include "hls/hls.h"

#include <math.h>
#include <string.h>

/* ---- Functions ---- */

static void add_sentence(struct arena *arena, sentence_list *list, struct map *named, const char *name,
                         const char *sentence)
{
    void **slot = map_slot(arena, named, name, strlen(name));
    if (!*slot)
        VEC_PUSH(arena, *list, sentence);
    *slot = list;
}

static void add_slow_functions(const struct design *design, sentence_list *list)
{
    struct arena *arena = design->arena;
    struct plan_loads loads = loads_of(arena, design->plan, design->algorithm);
    struct map named = {0};
    VEC_EACH(load, loads.all)
        if (load_lags(&loads, &load))
            add_sentence(arena, list, &named, load.name,
                         arena_format(arena, "%s, which takes about %.0f times the clocks of the busiest port",
                                      load_cause(arena, &load), load.steps * load.pause / fmax(loads.port_steps, 1)));
}

/* The rows that an array holds at once. A row is its innermost dimension of more than a few points. */
static double rows_held(const struct plan_array *array, double *rows)
{
    enum { SHORTEST_ROW = 5 };
    const struct statement *s = array->values;
    double held = 1;
    bool has_row = false;
    *rows = 1;
    for (int d = 0; d < s->rank; d++) {
        held *= has_row ? fmin((double)array->dims[d].words * array->dims[d].banks, (double)s->dims[d].largest) : 1;
        *rows *= has_row ? (double)s->dims[d].largest : 1;
        has_row |= s->dims[d].largest >= SHORTEST_ROW;
    }
    return held;
}

/* A function that streams needs a few rows. A tile is meant to be stored whole. */
static void add_hoarding_functions(const struct design *design, sentence_list *list)
{
    const double few_rows = 16, few_bits = 1 << 16, most = 0.25;
    struct arena *arena = design->arena;
    struct map named = {0};
    VEC_EACH(phase, design->plan->phases)
        VEC_EACH(array, phase->arrays) {
            double rows, held = rows_held(array, &rows);
            if (phase->most_rounds > 1 || array_bits(array) < few_bits || held <= few_rows || held < most * rows)
                continue;
            const sl_func *func = lasting_func(design->algorithm, array->values->func);
            const char *name = func ? named_func(func)->name : array->values->name;
            add_sentence(arena, list, &named, name,
                         arena_format(arena, "'%s' keeps %.0f of its %.0f rows, in %s bits, since %s%s", name, held,
                                      rows, grouped_digits(arena, llround(array_bits(array))), array->reason,
                                      array->is_indexed_by_data ? ", at an index that data decides" : ""));
        }
}

sentence_list design_shortfalls(const struct design *design)
{
    sentence_list list = {0};
    if (design->algorithm->blocks.count)
        return list;
    add_slow_functions(design, &list);
    add_hoarding_functions(design, &list);
    return list;
}

/* ---- Directives ---- */

/* A directive's own statement: the one that would be slowest without it. */
struct directed {
    const struct load *load;
    double lanes; /* that the directive names */
};

static struct directed directed_by(const struct plan_loads *loads, const struct directive *directive)
{
    struct directed slowest = {0};
    for (const struct load *load = loads->all.at; load < loads->all.at + loads->all.count; load++) {
        double lanes = directive->kind == DIRECTIVE_PARALLEL ? directive->count : 1;
        bool is_named = directive->kind == DIRECTIVE_PARALLEL;
        VEC_EACH(var, load->vars)
            VEC_EACH(own, directive->vars)
                if (!load->is_port && var.named == directive->func && strcmp(var.name, own.name) == 0) {
                    lanes *= (double)MIN(var.lanes, var.extent);
                    is_named = true;
                }
        if (is_named && (!slowest.load || load->steps * lanes > slowest.load->steps * slowest.lanes))
            slowest = (struct directed){load, lanes};
    }
    return slowest;
}

static bool asks_for_lanes(const struct directive *directive)
{
    if (directive->kind == DIRECTIVE_PARALLEL)
        return directive->count > 1;
    bool has_lanes = false;
    VEC_EACH(var, directive->vars)
        has_lanes |= var.size != 1;
    return has_lanes && (directive->kind == DIRECTIVE_VECTORIZE || directive->kind == DIRECTIVE_UNROLL ||
                         directive->kind == DIRECTIVE_SYSTOLIC);
}

static const char *schedule_without(struct arena *arena, const sl_pipeline *p, int left_out)
{
    struct text text = {.arena = arena};
    VEC_EACH(directive, p->directives)
        if (directive_at != left_out)
            schedule_add(&text, "%s", directive.text);
    return text_string(&text);
}

static const char *why_idle(struct arena *arena, const struct plan_loads *loads, struct directed own,
                            const struct clock_estimate *clocks)
{
    const struct load *slowest = &loads->all.at[0];
    if (own.lanes == 1)
        return arena_format(arena, "a point of '%s' depends on its neighbour along that variable, or has none",
                            own.load->name);
    if (3 * slowest->clocks < (double)clocks->cycles || strstr(clocks->bottleneck.key, "bandwidth"))
        return clocks->bottleneck.words;
    return arena_format(arena, "%s%s", load_cause(arena, slowest),
                        slowest->is_stream ? "; vectorize widens streams" : "");
}

static double most_steps(const struct plan_loads *loads)
{
    double steps = 0;
    VEC_EACH(load, loads->all)
        steps = fmax(steps, load.steps);
    return steps;
}

static const double least_gain = 1.02;

static const char *idle_text(const sl_pipeline *p, int number, const struct clock_estimate *clocks,
                             const struct trial *without, const char *cause)
{
    return arena_format(p->arena, "%s gains nothing: a frame takes about %s clocks with it and %s without, since %s",
                        p->directives.at[number].text, grouped_digits(p->arena, clocks->cycles),
                        grouped_digits(p->arena, without->cycles), cause);
}

/* Most directives plainly gain: without their lanes, their statement alone would take longer than the frame does. Only
 * the others are left out in a trial. One that says what the planner does anyway makes no difference, and no note. */
static const char *judge_directive(struct workbench *bench, const struct plan_loads *loads,
                                   const struct clock_estimate *clocks, int number)
{
    const sl_pipeline *p = bench->job->algorithm;
    struct directed own = directed_by(loads, &p->directives.at[number]);
    if (!own.load || own.load->steps * own.lanes > least_gain * (double)clocks->cycles)
        return NULL;
    struct trial *without =
        trial_plan(bench, (struct design_choice){schedule_without(bench->arena, p, number), 0, NULL});
    bool is_same = without->loads.size == loads->size && without->loads.stream_lanes == loads->stream_lanes;
    if (!without->is_planned || most_steps(&without->loads) > least_gain * (double)clocks->cycles ||
        (is_same && own.lanes > 1) || !trial_measure(bench, without) ||
        (double)without->cycles > least_gain * (double)clocks->cycles)
        return NULL;
    return idle_text(p, number, clocks, without, why_idle(p->arena, loads, own, clocks));
}

/* The same for blocks, whose steps are counted from the source. */
static const char *judge_in_nest(struct workbench *bench, const struct clock_estimate *clocks, int number)
{
    const sl_pipeline *p = bench->job->algorithm;
    struct loop_census census = census_of(bench->arena, p, bench->job->workload.scalars);
    int *lanes = NEW_ARRAY(bench->arena, int, p->rvars.count);
    for (int i = 0; i < p->rvars.count; i++)
        lanes[i] = MAX(census.loops[i].given_lanes, 1);
    VEC_EACH(var, p->directives.at[number].vars)
        VEC_EACH(loop, var.loops)
            lanes[loop->id] = 1;
    VEC_EACH(body, census.bodies)
        if (body_steps(&census, &body, lanes) > least_gain * (double)clocks->cycles)
            return NULL;
    const struct trial *without = trial_of(bench, schedule_without(bench->arena, p, number));
    bool is_idle = without->is_measured && (double)without->cycles <= least_gain * (double)clocks->cycles &&
                   without->cycles != clocks->cycles;
    return is_idle ? idle_text(p, number, clocks, without, clocks->bottleneck.words) : NULL;
}

sentence_list idle_directives(const struct design_job *job, const struct design *design)
{
    const double budget = 500;
    const sl_pipeline *p = job->algorithm;
    sentence_list list = {0};
    struct clock_estimate clocks;
    bool has_lanes = false;
    VEC_EACH(directive, p->directives)
        has_lanes |= asks_for_lanes(&directive);
    if (!has_lanes || !estimate_clocks(design, job->workload, &clocks))
        return list;
    struct workbench bench = workbench_open(job);
    struct plan_loads loads =
        p->blocks.count ? (struct plan_loads){0} : loads_of(bench.arena, design->plan, design->algorithm);
    VEC_EACH(directive, p->directives) {
        bool is_tried = asks_for_lanes(&directive) && bench.work < budget;
        const char *sentence = !is_tried         ? NULL
                               : p->blocks.count ? judge_in_nest(&bench, &clocks, directive_at)
                                                 : judge_directive(&bench, &loads, &clocks, directive_at);
        if (sentence)
            VEC_PUSH(p->arena, list, sentence);
    }
    workbench_close(&bench);
    return list;
}
