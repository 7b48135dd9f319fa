/* Counts a stage's loops.
 *
 * Loops whose bounds do not depend on each other count together. Where the bounds of a loop depend on one around it, a
 * walker counts the outer ones, and works out those bounds a few iterations ahead. So a triangle costs only its points.
 */
#include "hls/nests/parts.h"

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
static void describe_loops(struct nest_counters *c, const struct nest_lowering *n, int first, int end,
                           struct loop *loops)
{
    struct terms *t = n->all->b->terms;
    const struct statement *s = n->nest->statement;
    for (int d = first; d < end; d++) {
        const struct dim *dim = &s->dims[d];
        int stride = d == s->dim_count - 1 ? c->group : 1;
        struct term *exists = term_substitute(t, n->nest->exists[d], c->values),
                    *lo = term_substitute(t, dim->lo, c->values);
        struct term *last =
            term_select(t, exists, index_sub(t, term_substitute(t, dim->hi, c->values), lo), index_const(t, 0));
        int64_t fixed = 0;
        c->steps_left = dim->largest > 1 ? last : index_const(t, 0);
        last = dim->largest > stride ? index_div(t, last, stride) : index_const(t, 0);
        loops[end - 1 - d] =
            (struct loop){dim->name, last,
                          term_is_number(last, &fixed) ? (struct range){fixed, fixed}
                                                       : (struct range){0, (dim->largest - 1) / stride}};
        c->values[d] = term_select(t, exists, lo, index_const(t, (int64_t)dim->range.lo));
        if (!loops[end - 1 - d].range.hi)
            continue;
        struct term *done =
            index_times(t, term_leaf(t, end == s->dim_count ? TERM_LOOP : TERM_TILE, s->dim_count - 1 - d), stride);
        c->values[d] = index_add(t, c->values[d], done);
        c->steps_left = index_sub(t, c->steps_left, done);
    }
}

void counters_open(struct nest_counters *c, const struct nest_lowering *n, struct pipeline *pipeline)
{
    struct builder *b = n->all->b;
    struct loop loops[MAX_DIMS];
    int depth = n->nest->statement->dim_count, first = 0, end = group_end(n->nest, 0);
    for (int walkers = 0; end < depth; first = end, end = group_end(n->nest, first)) {
        struct net *cuts[MAX_DIMS] = {0};
        struct verdicts verdicts = verdicts_open(n, first, end, cuts);
        describe_loops(c, n, first, end, loops);
        c->walker = walker_inside(n->all->copy, c->walker, arena_format(b->arena, "%s_outer%d", c->name, walkers++),
                                  loops, depth - end, end - first, (struct walker_limits){cuts, verdicts.are_known});
        verdicts_close(n, &verdicts, walker_counters(c->walker));
    }
    struct walker *context = c->walker ? c->walker : b->sizes;
    struct verdicts verdicts = verdicts_open(n, first, end, c->cuts);
    describe_loops(c, n, first, end, loops);
    *c->control =
        (struct term_evaluator){.builder = b,
                                .pipeline = pipeline,
                                .nest = nest_of_groups(b, c->name, loops, end - first, context, c->moves, c->cuts),
                                .counter_kind = TERM_LOOP,
                                .context = context};
    c->may_count = verdicts.are_known;
    verdicts_close(n, &verdicts, c->control->nest);
}

struct net *counters_are_final(const struct nest_counters *c)
{
    const struct counter_nest *nest = c->control->nest;
    return c->walker ? net_and(nest->module, nest->ends[nest->count], walker_is_final(c->walker))
                     : nest->ends[nest->count];
}

struct net *counters_end(const struct nest_counters *c, int count)
{
    const struct counter_nest *nest = c->control->nest;
    return net_and(nest->module, nest->step, nest->ends[MIN(count, nest->count)]);
}

struct net *counters_have_step(const struct nest_counters *c, const struct copy *copy)
{
    struct builder *b = copy->builder;
    struct net *has_step = c->walker ? walker_valid(c->walker)
                                     : latch(b->top, arena_format(b->arena, "%s_has_steps_left", c->name), copy->go,
                                             counters_end(c, MAX_DIMS));
    return net_and(b->top, has_step, c->may_count);
}

bool counters_close(const struct nest_counters *c)
{
    return !c->walker || walker_finish(c->walker, counters_end(c, MAX_DIMS));
}
