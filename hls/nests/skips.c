/* Leaves out steps that would do nothing.
 *
 * For a jump, a scanner with counters of its own runs ahead and makes the choices of a group of steps on one clock. The
 * stage's counters count those groups. An idle run shows only once a step has read its condition, further down the
 * pipeline. That step tells the counters, which end the run if they are still in it. */
#include "hls/nests/parts.h"

/* At level 24 a tenth of such groups are empty, and take a clock all the same. */
enum { GROUP = 8 };
/* Runs are numbered modulo something that exceeds the runs that begin while a step is on its way to the condition. */
enum { FEW_RUNS = 4, SOME_RUNS = 32, MANY_RUNS = 1 << 14 };

/* An endless loop must be told to end, however deep the pipeline. Unless it can be empty, no run ends sooner. */
static int run_numbers(const struct nest_lowering *n, int d)
{
    if (n->nest->statement->dims[d].largest < ENDLESS)
        return SOME_RUNS;
    return n->nest->exists[d]->kind == TERM_CONST ? FEW_RUNS : MANY_RUNS;
}

static int loops_from(const struct nest_lowering *n, int d)
{
    return n->nest->statement->dim_count - d;
}

void skips_open(struct nest_lowering *n)
{
    struct builder *b = n->all->b;
    const struct statement *s = n->nest->statement;
    struct net *is_cut = NULL;
    /* A scanner would not know of a cut. */
    for (int d = 0; d < s->dim_count && !n->nest->jump; d++) {
        if (n->nest->is_idle[d]) {
            const char *name = arena_format(b->arena, "%s_%s_run", n->l.name, s->dims[d].name);
            struct idle_run run = {d,
                                   net_register(b->top, name, (struct range){0, run_numbers(n, d) - 1}),
                                   net_register(b->top, arena_format(b->arena, "%s_is_idle", name), FLAG_RANGE),
                                   {0}};
            VEC_PUSH(b->arena, n->idle_runs, run);
            is_cut = is_cut ? net_or(b->top, is_cut, run.is_idle) : run.is_idle;
        }
        n->counters.cuts[loops_from(n, d) - 1] = is_cut;
    }
    if (!n->nest->jump)
        return;
    n->counters.group = (int)MIN(GROUP, s->dims[s->dim_count - 1].largest);
    n->issuer = NEW(b->arena, struct issuer);
    *n->issuer = (struct issuer){.loop_count = 1, .steps = {n->counters.group}, .size = n->counters.group};
    issuer_open(n->issuer, b, nest_name(n, "ahead"), n->stage->loops);
    n->counters.moves = n->issuer->is_last;
}

void skips_enter(struct nest_lowering *n)
{
    struct terms *t = n->all->b->terms;
    if (!n->issuer)
        return;
    struct term *member = term_leaf(t, TERM_MEMBER, 0), **inner = &n->lane->coords[n->nest->statement->dim_count - 1];
    *inner = index_add(t, *inner, member);
    evaluate_as(&n->l.control, member, pipeline_source(n->l.pipeline, n->issuer->places[0]));
    lower_as(n->lane, n->nest->jump->choice.result, pipeline_source(n->l.pipeline, n->issuer->is_skipped));
}

void skips_watch(struct nest_lowering *n)
{
    for (int i = 0; i < n->idle_runs.count; i++) {
        struct idle_run *run = &n->idle_runs.at[i];
        struct net *values[] = {
            net_describe(nest_value(n, n->nest->is_idle[run->loop]), "%s_has_nothing_to_do", n->l.name),
            pipeline_source(n->l.pipeline, run->number)};
        pipeline_aside(n->l.pipeline, values, COUNT_OF(values), run->outlets);
    }
}

static void close_idle_run(struct nest_lowering *n, struct idle_run run)
{
    struct module *m = n->all->b->top;
    struct net *ends = counters_end(&n->counters, loops_from(n, run.loop));
    struct net *is_stopped = n->nest->open[run.loop] ? shell_stop(n->all->b->shell) : net_const(m, 0);
    struct net *is_told = net_and(m, outlet_valid(run.outlets[0]), net_or(m, outlet_value(run.outlets[0]), is_stopped));
    is_told = net_and(m, is_told, net_eq(m, outlet_value(run.outlets[1]), run.number));
    if (run_numbers(n, run.loop) == SOME_RUNS && outlet_level(run.outlets[0]) + 2 >= SOME_RUNS)
        is_told = net_const(m, 0);
    register_reset(run.number, 0);
    register_reset(run.is_idle, 0);
    register_drive(run.number, net_add(m, run.number, net_const(m, 1)), ends);
    register_drive(run.is_idle, net_and(m, net_or(m, run.is_idle, is_told), net_not(m, ends)), net_const(m, 1));
}

static struct net *scan_group(const struct nest_lowering *n, const struct nest_counters *c, struct chooser *chooser)
{
    struct terms *t = n->all->b->terms;
    struct module *g = pipeline_graph(c->control->pipeline);
    const struct nest_jump *jump = n->nest->jump;
    struct term **inner = &c->values[n->nest->statement->dim_count - 1];
    struct net *issued[GROUP], *exact[GROUP];
    for (int i = 0; i < c->group; i++, *inner = index_plus(t, *inner, 1)) {
        struct term *choice = term_substitute(t, jump->choice.result, c->values);
        struct net *is_there = i ? evaluate(c->control, term_le(t, index_const(t, i), c->steps_left)) : net_const(g, 1);
        struct net *is_counted =
            net_and(g, is_there, evaluate(c->control, term_substitute(t, jump->choice.guard, c->values)));
        struct net *is_skipped = chooser_choose(chooser, choice);
        chooser_count(chooser, is_counted, is_skipped);
        chooser_log(chooser, is_counted, choice);
        exact[i] = net_and(g, is_there, net_not(g, is_skipped));
        issued[i] = net_or(g, exact[i],
                           net_and(g, is_there, evaluate(c->control, term_substitute(t, jump->must_step, c->values))));
    }
    return issuer_token(n->issuer, g, issued, exact);
}

static bool close_jump(struct nest_lowering *n)
{
    struct builder *b = n->all->b;
    const char *name = n->issuer->name;
    module_section(b->top, name,
                   arena_format(b->arena, "Stage %s: looking ahead over the steps that it skips", n->l.name),
                   n->nest->statement->where);
    struct term_evaluator control;
    struct term *values[MAX_DIMS] = {0};
    struct nest_counters c = {
        .name = name, .control = &control, .values = values, .group = n->counters.group, .moves = net_const(b->top, 1)};
    struct chooser chooser = {.control = &control, .name = name};
    struct pipeline_timing timing;
    counters_open(&c, n, builder_pipeline(b, name));
    struct outlet *token = pipeline_at_exit(control.pipeline, scan_group(n, &c, &chooser));
    chooser_close(&chooser);
    if (!pipeline_schedule(control.pipeline, b->diag, &timing))
        return false;
    net_drive(control.nest->step,
              issuer_close(n->issuer, control.pipeline, token, counters_have_step(&c, n->all->copy), n->events.taken));
    budget_add_nest(b, n->stage, chooser_connect(&chooser), nest_step_clocks(n));
    return counters_close(&c);
}

bool skips_close(struct nest_lowering *n)
{
    VEC_EACH(run, n->idle_runs)
        close_idle_run(n, run);
    return !n->issuer || close_jump(n);
}
