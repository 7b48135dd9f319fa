/* What the two stages of a chase show each other: the writer its next place, and the reader the oldest that it needs.
 */
#include "hls/pipeliner/pipeliner.h"
#include "hls/stages/stages.h"

struct chase_side {
    const struct wait *wait;           /* this stage's, on the other */
    struct outlet *ends[MAX_DIMS + 1]; /* of a writer, once the item has written: the ends of its loops */
    struct outlet *oldest, *has_read;  /* of a reader */
};

struct net *chase_progress(struct copy *copy, const struct wait *wait, const struct stage *stage)
{
    const void *key[] = {wait->chase, stage};
    struct builder *b = copy->builder;
    void **slot = map_slot(b->arena, &copy->arrays, key, sizeof key);
    if (!*slot) {
        const char *name =
            arena_format(b->arena, "%s_%s", stage->name, stage == wait->chase->writer ? "next_place" : "oldest_place");
        *slot = net_register(b->top, copy_name(copy, name), range_of_bits(wait_bits(wait), false));
        register_reset(*slot, 0);
    }
    return *slot;
}

static void open_writer(struct lowering *l, struct chase_side *side)
{
    int first = side->wait->chase->finest;
    struct net *ends[MAX_DIMS + 1];
    for (int loop = first; loop <= l->nest->count; loop++)
        ends[loop] = stage_has_ended(l, loop);
    pipeline_after(l->pipeline, l->events.at, l->events.count, ends + first, l->nest->count + 1 - first,
                   side->ends + first);
}

static void open_reader(struct lowering *l, struct chase_side *side)
{
    net_list reads = {0};
    VEC_EACH(event, l->events)
        if (event->op == NET_LOAD)
            VEC_PUSH(l->builder->arena, reads, event);
    pipeline_after(l->pipeline, reads.at, reads.count, (struct net *[]){net_const(l->graph, 1)}, 1, &side->has_read);
    struct net *oldest = stage_place(l, side->wait, side->wait->chase->oldest);
    side->oldest = pipeline_at_gate(l->pipeline, net_describe(oldest, "%s_oldest", l->name));
}

void chases_open(struct lowering *l)
{
    for (int i = 0; i < l->stage->waits.count; i++) {
        const struct wait *wait = &l->stage->waits.at[i];
        if (!wait->chase)
            continue;
        struct chase_side *side = NEW(l->builder->arena, struct chase_side);
        side->wait = wait;
        (wait->on == wait->chase->reader ? open_writer : open_reader)(l, side);
        VEC_PUSH(l->builder->arena, l->chases, side);
    }
}

/* Where a loop ends, the places that it leaves unused are skipped. */
static void close_writer(struct lowering *l, const struct chase_side *side, struct net *enable)
{
    struct module *m = l->builder->top;
    const struct chase *chase = side->wait->chase;
    struct net *next = chase_progress(l->copy, side->wait, chase->writer);
    struct net *last = next;
    for (int loop = chase->finest; loop < l->nest->count; loop++) {
        wide field = ((wide)1 << chase->shifts[loop + 1]) - ((wide)1 << chase->shifts[loop]);
        last = net_or(m, last, net_mux(m, outlet_value(side->ends[loop + 1]), net_const(m, field), net_const(m, 0)));
    }
    const struct outlet *steps = side->ends[chase->finest];
    register_drive(next, net_add(m, last, net_const(m, 1)),
                   net_and(m, net_and(m, outlet_valid(steps), enable), outlet_value(steps)));
}

/* The item at the gate names the oldest place even while it waits, since it may be waiting for a writer that needs that
 * news. The news is held back until the items before it have done their reads. */
static void close_reader(struct lowering *l, const struct chase_side *side, struct gate_signals gate)
{
    struct module *m = l->builder->top;
    struct net *whole_round = net_const(m, wait_period(side->wait) - 1);
    struct net *oldest =
        net_or(m, outlet_value(side->oldest), net_mux(m, gate.ends_round, whole_round, net_const(m, 0)));
    struct net *loads = net_and(m, gate.enable, gate.waiting);
    struct net *shown = chase_progress(l->copy, side->wait, side->wait->chase->reader);
    for (int level = outlet_level(side->oldest) + 1; level < outlet_level(side->has_read); level++) {
        struct net *held = net_register(m, arena_format(l->builder->arena, "%s_s%d", shown->name, level), shown->range);
        register_reset(held, 0);
        register_drive(held, oldest, loads);
        oldest = held;
        loads = gate.enable;
    }
    register_drive(shown, oldest, loads);
}

void chases_close(struct lowering *l, struct gate_signals gate)
{
    VEC_EACH(side, l->chases) {
        if (side->oldest)
            close_reader(l, side, gate);
        else
            close_writer(l, side, gate.enable);
    }
}
