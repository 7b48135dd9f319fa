/* What steps tell the control: whether an open loop goes on, and what has gone wrong.
 *
 * One stage gives a verdict in each iteration of an open loop, and every stage in the loop has a queue of those. An
 * iteration takes the verdict of the one OPEN_LOOP_LAG before it. At the start of a run, that is from the last run, and
 * is dropped. */
#include "hls/nests/parts.h"

enum { QUEUED_VERDICTS = 2 * OPEN_LOOP_LAG + 2 };

static bool ends_a_loop(const struct stage *stage)
{
    int depth = stage->nest->statement->dim_count;
    return depth && stage->nest->ended_by[depth - 1] == stage;
}

void signals_open(struct nests *all)
{
    struct builder *b = all->b;
    all->verdicts = NEW_ARRAY(b->arena, struct channel, all->copy->phase->stages.count);
    VEC_EACH(stage, all->copy->phase->stages)
        if (ends_a_loop(stage))
            all->verdicts[stage->id] = (struct channel){
                net_wire(b->top, arena_format(b->arena, "%s_goes_on", stage->name), FLAG_RANGE),
                net_wire(b->top, arena_format(b->arena, "%s_has_verdict", stage->name), FLAG_RANGE), NULL};
}

void signals_watch(struct nest_lowering *n)
{
    for (int i = 0; i < SIGNAL_MATTERS; i++) {
        struct term *signal = n->nest->signals[i];
        if (i == SIGNAL_GOES_ON ? ends_a_loop(n->stage) : signal != NULL)
            pipeline_aside(n->l.pipeline, (struct net *[]){signal ? nest_value(n, signal) : net_const(n->l.graph, 0)},
                           1, &n->signals[i]);
    }
}

void signals_close(struct nest_lowering *n)
{
    struct builder *b = n->all->b;
    if (n->signals[SIGNAL_GOES_ON]) {
        net_drive(n->all->verdicts[n->stage->id].data,
                  net_and(b->top, outlet_value(n->signals[SIGNAL_GOES_ON]), net_not(b->top, shell_stop(b->shell))));
        net_drive(n->all->verdicts[n->stage->id].valid, outlet_valid(n->signals[SIGNAL_GOES_ON]));
    }
    if (n->signals[SIGNAL_OVERRUNS])
        shell_report(b->shell, ERROR_FLAG_LOOP,
                     outlet_event(b->top, nest_name(n, "overruns"), n->signals[SIGNAL_OVERRUNS]));
    if (n->signals[SIGNAL_STRAYS])
        shell_report(b->shell, ERROR_FLAG_INDEX,
                     outlet_event(b->top, nest_name(n, "strays"), n->signals[SIGNAL_STRAYS]));
}

static struct net *has_lag(struct module *m, struct net *count)
{
    return net_eq(m, count, net_const(m, OPEN_LOOP_LAG));
}

struct verdicts verdicts_open(const struct nest_lowering *n, int first, int end, struct net **cuts)
{
    struct builder *b = n->all->b;
    struct module *m = b->top;
    struct verdicts v = {.first = first, .end = end, .are_known = net_const(m, 1)};
    for (int d = first; d < end; d++) {
        if (!n->nest->ended_by[d])
            continue;
        const char *name = nest_name(n, n->nest->statement->dims[d].name);
        struct channel told = n->all->verdicts[n->nest->ended_by[d]->id];
        struct fifo queue = shell_fifo(b->shell, arena_format(b->arena, "%s_verdicts", name), 1, QUEUED_VERDICTS);
        net_drive(queue.in.data, told.data);
        net_drive(queue.in.valid, told.valid);
        v.queues[d] = queue.out;
        v.ages[d] = net_register(m, arena_format(b->arena, "%s_age", name), (struct range){0, OPEN_LOOP_LAG});
        v.debts[d] =
            net_register(m, arena_format(b->arena, "%s_verdicts_owed", name), (struct range){0, OPEN_LOOP_LAG});
        v.are_known = net_and(m, v.are_known, net_or(m, queue.out.valid, net_not(m, has_lag(m, v.debts[d]))));
        struct net *is_over = net_and(m, has_lag(m, v.ages[d]), net_not(m, queue.out.data));
        cuts[end - 1 - d] = cuts[end - 1 - d] ? net_or(m, cuts[end - 1 - d], is_over) : is_over;
    }
    return v;
}

static void count_to_lag(struct module *m, struct net *count, struct net *counts, struct net *starts_over)
{
    struct net *next = net_mux(m, has_lag(m, count), count, net_add(m, count, net_const(m, 1)));
    register_reset(count, 0);
    register_drive(count, net_mux(m, starts_over, net_const(m, 0), next), counts);
}

void verdicts_close(const struct nest_lowering *n, const struct verdicts *v, const struct counter_nest *counters)
{
    struct module *m = n->all->b->top;
    for (int d = v->first; d < v->end; d++) {
        const struct counter *counter = &counters->counters[v->end - 1 - d];
        if (!v->ages[d])
            continue;
        net_drive(v->queues[d].ready, net_and(m, counter->advance, has_lag(m, v->debts[d])));
        count_to_lag(m, v->ages[d], counter->advance, counter->is_last);
        count_to_lag(m, v->debts[d], counter->advance, net_const(m, 0));
    }
}
