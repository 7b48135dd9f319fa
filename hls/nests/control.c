/* A stage's counters, and the gate at which its steps wait.
 *
 * Loops whose bounds do not depend on each other count together. Where the bounds of a loop depend on one around it, a
 * walker counts the outer ones, and works out those bounds a few iterations ahead. So a triangle costs only its points.
 */
#include "hls/nests/parts.h"

#include <string.h>

enum { HANDSHAKE_CLOCKS = 16 };

const char *nest_name(const struct nest_lowering *n, const char *what)
{
    return arena_format(n->all->b->arena, "%s_%s", n->stage->name, what);
}

struct net *nest_value(struct nest_lowering *n, struct term *term)
{
    return lower_term(n->lane, term);
}

struct outlet *nest_at_gate(struct nest_lowering *n, struct term *term)
{
    return pipeline_at_gate(n->l.pipeline, nest_value(n, term));
}

/* ---- Counters ---- */

/* The loop after the last that can count together with loop `first`. */
static int group_end(const struct nest *nest, int first)
{
    const struct statement *s = nest->statement;
    int end = first;
    while (end < s->dim_count &&
           !((s->dims[end].lo->coords | s->dims[end].hi->coords | nest->exists[end]->coords) >> first))
        end++;
    return end;
}

/* Fills in the values of some loops in terms of their counters, and those counters' bounds, innermost first. */
static void describe_loops(struct nest_lowering *n, int first, int end, struct term **values, struct loop *loops)
{
    struct terms *t = n->all->b->terms;
    const struct statement *s = n->nest->statement;
    for (int d = first; d < end; d++) {
        const struct dim *dim = &s->dims[d];
        struct term *exists = term_substitute(t, n->nest->exists[d], values), *lo = term_substitute(t, dim->lo, values);
        struct term *last =
            term_select(t, exists, index_sub(t, term_substitute(t, dim->hi, values), lo), index_const(t, 0));
        int64_t fixed = 0;
        last = dim->largest > 1 ? last : index_const(t, 0);
        loops[end - 1 - d] = (struct loop){dim->name, last,
                                           term_is_number(last, &fixed) ? (struct range){fixed, fixed}
                                                                        : (struct range){0, dim->largest - 1}};
        values[d] = term_select(t, exists, lo, index_const(t, (int64_t)dim->range.lo));
        if (loops[end - 1 - d].range.hi)
            values[d] = index_add(t, values[d],
                                  term_leaf(t, end == s->dim_count ? TERM_LOOP : TERM_TILE, s->dim_count - 1 - d));
    }
}

static void open_counters(struct nest_lowering *n, struct term **values)
{
    struct builder *b = n->all->b;
    struct lowering *l = &n->l;
    struct walker *context = NULL;
    struct loop loops[MAX_DIMS];
    int depth = n->nest->statement->dim_count, first = 0, end = group_end(n->nest, 0);
    for (; end < depth; first = end, end = group_end(n->nest, first)) {
        describe_loops(n, first, end, values, loops);
        context = walker_inside(n->all->copy, context, arena_format(b->arena, "%s_outer%d", l->name, n->walkers.count),
                                loops, depth - end, end - first);
        VEC_PUSH(b->arena, n->walkers, context);
    }
    context = context ? context : b->sizes;
    describe_loops(n, first, end, values, loops);
    l->nest = nest_new(b, l->name, loops, end - first, context);
    l->control = (struct term_evaluator){
        .builder = b, .pipeline = l->pipeline, .nest = l->nest, .counter_kind = TERM_LOOP, .context = context};
}

/* The stage as the datapath sees it: one lane of a statement with no loops, and one more statement for each watched
 * site. Those have the same id, and so share the lane. */
static struct stage *flat_stage(struct builder *b, const struct stage *stage)
{
    struct stage *flat = arena_copy(b->arena, stage, sizeof *stage);
    struct statement *s = arena_copy(b->arena, stage->nest->statement, sizeof *s);
    flat->loop_count = s->dim_count = 0;
    flat->statements = (statement_list){0};
    s->weight = index_const(b->terms, 1);
    s->tallies = (tally_list){0};
    VEC_PUSH(b->arena, flat->statements, s);
    VEC_EACH(tally, stage->nest->statement->tallies) {
        struct statement *counted = tally.site ? arena_copy(b->arena, s, sizeof *s) : s;
        if (tally.site) {
            counted->tallies = (tally_list){0};
            counted->func = tally.site->func;
            counted->definition = tally.site->definition;
            counted->point = tally.point;
            VEC_PUSH(b->arena, flat->statements, counted);
        }
        VEC_PUSH(b->arena, counted->tallies, tally);
    }
    return flat;
}

void nest_open(struct nest_lowering *n, struct nests *all, const struct stage *stage)
{
    struct builder *b = all->b;
    struct lowering *l = &n->l;
    *n = (struct nest_lowering){.all = all, .stage = stage, .nest = stage->nest};
    *l = (struct lowering){.builder = b, .copy = all->copy, .stage = flat_stage(b, stage), .name = stage->name};
    module_section(b->top, l->name, arena_format(b->arena, "Stage %s: loop counters and control", l->name), NOWHERE);
    l->pipeline = builder_pipeline(b, l->name);
    l->graph = pipeline_graph(l->pipeline);
    n->lane = lane_of(l, l->stage->statements.at[0], (int[MAX_DIMS]){0});
    open_counters(n, n->lane->coords);
    for (int d = 0; d < n->nest->statement->dim_count; d++)
        term_describe(l, n->lane->coords[d], "%s_%s_value", l->name, n->nest->statement->dims[d].name);
    l->chooser =
        arena_copy(b->arena, &(struct chooser){.control = &l->control, .name = l->name}, sizeof(struct chooser));
    n->offer = net_wire(b->top, nest_name(n, "offer"), FLAG_RANGE);
    n->is_open = net_wire(b->top, nest_name(n, "gate_is_open"), FLAG_RANGE);
    sharing_open(l);
}

/* ---- The gate ---- */

static struct walker *inner_walker(const struct nest_lowering *n)
{
    return n->walkers.count ? n->walkers.at[n->walkers.count - 1] : NULL;
}

bool nest_schedule(struct nest_lowering *n)
{
    struct lowering *l = &n->l;
    struct net *ends = l->nest->ends[l->nest->count];
    ends = inner_walker(n) ? net_and(l->builder->top, ends, walker_is_final(inner_walker(n))) : ends;
    n->is_final =
        pipeline_at_gate(l->pipeline, pipeline_source(l->pipeline, net_describe(ends, "%s_is_last_step", l->name)));
    waits_open(n);
    return diag_ok(l->builder->diag) && pipeline_schedule(l->pipeline, l->builder->diag, &n->timing);
}

void nest_emit(struct nest_lowering *n, struct net *may_pass)
{
    struct module *m = n->all->b->top;
    n->events = pipeline_emit(n->l.pipeline,
                              (struct pipeline_control){n->offer, net_and(m, n->is_open, may_pass), net_const(m, 1)});
    net_drive(n->l.nest->step, n->events.taken);
}

static void note_stage(struct nest_lowering *n, int clocks, int own_clocks)
{
    struct builder *b = n->all->b;
    struct text loops = {.arena = b->arena};
    for (int i = 0; i < n->stage->loop_count; i++)
        text_format(&loops, "%s%s %lld", i ? ", " : "", n->stage->loops[i].name,
                    (long long)n->stage->loops[i].range.hi + 1);
    double steps = 1;
    for (int i = 0; i < n->stage->loop_count; i++)
        steps *= (double)n->stage->loops[i].range.hi + 1;
    /* At worst each step waits until the one before it has come round. */
    double slowest = steps * (n->timing.depth + n->timing.interval + n->nest->slots + HANDSHAKE_CLOCKS);
    b->design->longest_silence = (int64_t)MIN((double)b->design->longest_silence + slowest, 1e18);
    VEC_PUSH(b->arena, b->design->stages,
             {.name = n->stage->name,
              .loops = n->stage->loop_count ? text_string(&loops) : "once",
              .depth = n->timing.depth,
              .initiation_interval = MAX(n->timing.interval * (n->timing.gaps[0] + 1), n->nest->slots),
              .mhz = n->timing.mhz,
              .stage = n->stage,
              .gate = n->timing.gate,
              .progress_level = n->timing.gate + clocks,
              .own_level = n->timing.gate + own_clocks,
              .step_clocks = n->timing.interval,
              .turns = 1});
}

bool nest_close(struct nest_lowering *n, int clocks, int own_clocks, struct net *is_held)
{
    struct builder *b = n->all->b;
    struct counter_nest *counters = n->l.nest;
    struct net *ends = net_and(b->top, counters->step, counters->ends[counters->count]);
    waits_close(n, clocks, own_clocks, is_held);
    if (n->nest->kind != NEST_REQUEST)
        note_stage(n, clocks, own_clocks);
    if (inner_walker(n)) {
        net_drive(n->offer, walker_valid(inner_walker(n)));
        return walker_finish(inner_walker(n), ends);
    }
    net_drive(n->offer, latch(b->top, nest_name(n, "has_steps_left"), n->all->copy->go, ends));
    return true;
}

bool lower_nests(struct copy *copy)
{
    struct builder *b = copy->builder;
    struct nests all = {.copy = copy, .b = b};
    rams_open(&all);
    progress_open(&all);
    units_open(&all);
    /* Transfers come last, since they give way to the computing stages at the RAMs' ports. */
    VEC_EACH(stage, copy->phase->stages) {
        const struct nest *nest = stage->nest;
        observer_announce(b->design->options.observer, arena_format(b->arena, "building stage '%s'", stage->name));
        if (nest->kind == NEST_COMPUTE ? !lower_computing(&all, stage)
                                       : nest->kind != NEST_REQUEST && !lower_transfer(&all, nest->transfer))
            return false;
    }
    units_close(&all);
    rams_close(&all);
    return diag_ok(b->diag);
}
