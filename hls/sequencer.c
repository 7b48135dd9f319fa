/* The plan's tree in hardware: when each phase begins. */
#include "hls/nests/nests.h"
#include "hls/parts.h"
#include "hls/shell/shell.h"

/* `go` and `is_done` are NULL for a streaming phase. */
static bool lower_phase(struct builder *b, const struct phase *phase, struct net *go, struct net **is_done)
{
    for (int i = 0; i < phase->copies; i++) {
        struct copy copy = {.builder = b,
                            .phase = phase,
                            .index = i,
                            .go = go,
                            .is_done = is_done,
                            .progress = NEW_ARRAY(b->arena, struct net *, (MAX_DIMS + 1) * phase->stages.count)};
        if (b->plan->algorithm->blocks.count)
            return lower_nests(&copy);
        VEC_EACH(stage, phase->stages) {
            observer_announce(b->design->options.observer, arena_format(b->arena, "building stage '%s'", stage->name));
            if (!lower_stage(&copy, stage))
                return false;
        }
    }
    return true;
}

static struct net *pulse(struct module *m, const char *name, struct net *cause)
{
    return latch(m, name, cause, net_const(m, 1));
}

/* `begins` is 1 for one clock. Returns a net that is 1 for one clock when the node has ended, or NULL after an error.
 * A loop has no hardware here, since every stage walks the loops around it by itself. */
static struct net *lower_node(struct builder *b, const struct plan_node *node, struct net *begins)
{
    struct module *m = b->top;
    if (node->kind != PLAN_PHASE) {
        VEC_EACH(child, node->children)
            begins = begins ? lower_node(b, child, begins) : NULL;
        return begins;
    }
    const struct phase *phase = node->phase;
    struct net *go = pulse(m, arena_format(b->arena, "%s_phase_begins", phase->name), begins);
    struct net *is_done = net_const(m, 1);
    if (!lower_phase(b, phase, go, &is_done))
        return NULL;
    module_section(m, "phase", arena_format(b->arena, "The end of phase %s", phase->name), NOWHERE);
    return net_and(m, is_done, latch(m, arena_format(b->arena, "%s_phase_runs", phase->name), go, is_done));
}

static bool lower_tree(struct builder *b)
{
    struct module *m = b->top;
    const struct plan_node *root = b->plan->root;
    if (root->kind == PLAN_PHASE)
        return lower_phase(b, root->phase, NULL, NULL);
    module_section(m, "phase", "The order of the phases", NOWHERE);
    struct net *ends = net_wire(m, "frame_ends", (struct range){0, 1});
    struct net *granted = shell_join(b->shell, (struct frame_party){net_const(m, 0), ends, ends});
    struct net *begins =
        net_and(m, granted, net_not(m, latch(m, "frame_runs", net_and(m, granted, net_not(m, ends)), ends)));
    b->frame_number = frame_number(m, "frame_number", ends);
    struct net *has_ended = lower_node(b, root, begins);
    if (has_ended)
        net_drive(ends, pulse(m, "last_phase_ended", has_ended));
    return has_ended;
}

bool lower_plan(struct builder *b)
{
    if (!lower_tree(b) || (b->plan->refill && !lower_phase(b, b->plan->refill, NULL, NULL)))
        return false;
    if (b->plan->refill)
        refill_finish(b);
    return true;
}
