/* Counts the clocks of a step, and the steps of a cycle. The counters move with the pipeline's enable, so an item that
 * passes the gate in phase 0 is n levels past it in phase n, modulo the interval. */
#include "hls/pipeliner/nodes.h"

static struct net *wrapping_counter(struct pipeline *p, const char *what, int count, struct net *enable)
{
    struct module *m = p->outer;
    struct net *counter = net_register(m, arena_format(p->arena, "%s_%s", p->name, what), (struct range){0, count - 1});
    struct net *next = net_add(m, counter, net_const(m, 1));
    if (count & (count - 1))
        next = net_mux(m, net_eq(m, counter, net_const(m, count - 1)), net_const(m, 0), next);
    register_reset(counter, 0);
    register_drive(counter, next, enable);
    return counter;
}

struct phase_counter phase_counter_new(struct pipeline *p, struct net *enable)
{
    return (struct phase_counter){.p = p,
                                  .enable = enable,
                                  .phase = p->interval > 1 ? wrapping_counter(p, "phase", p->interval, enable) : NULL,
                                  .flags = NEW_ARRAY(p->arena, struct net *, p->interval)};
}

/* It enables many registers, so it is a register itself. */
static struct net *is_in_phase(struct phase_counter *counter, int phase)
{
    const struct pipeline *p = counter->p;
    struct module *m = p->outer;
    if (!counter->phase)
        return net_const(m, 1);
    struct net **flag = &counter->flags[phase];
    if (*flag)
        return *flag;
    int section = module_resume(m, counter->phase->section);
    *flag = net_register(m, arena_format(p->arena, "%s_is_phase%d", p->name, phase), (struct range){0, 1});
    register_reset(*flag, phase == 0);
    register_drive(*flag, net_eq(m, counter->phase, net_const(m, (phase + p->interval - 1) % p->interval)),
                   counter->enable);
    module_resume(m, section);
    return *flag;
}

struct net *phase_tick(struct phase_counter *counter, int level)
{
    const struct pipeline *p = counter->p;
    if (!counter->phase)
        return counter->enable;
    int phase = (level - p->gate) % p->interval;
    return net_describe(net_and(p->outer, counter->enable, is_in_phase(counter, phase)), "%s_ends_phase%d", p->name,
                        phase);
}

struct net *phase_begins_step(struct phase_counter *counter)
{
    return is_in_phase(counter, 0);
}

struct net *phase_has_turn(struct phase_counter *counter, struct net *turn)
{
    struct pipeline *p = counter->p;
    struct net *present = wrapping_counter(p, "turn", p->turns, phase_tick(counter, p->gate));
    return net_describe(net_eq(p->outer, present, turn), "%s_item_has_its_turn", p->name);
}
