/* How stages tell each other how far they have come, and wait for that.
 *
 * All the steps before the one at a stage's gate have passed it. They all move together, so a fixed number of
 * enabled clocks later they are finished. A stage's progress is therefore just the place of the step at its gate,
 * delayed. */
#include "hls/nests/parts.h"

static int field_bits(struct range range)
{
    return range.lo == range.hi ? 0 : range_bits((struct range){0, range.hi - range.lo});
}

static int place_bits(const struct nest *nest, int depth)
{
    int bits = 0;
    for (int d = 0; d < depth; d++)
        bits += field_bits(nest->places[d]);
    return bits;
}

static struct net *place_register(struct module *m, const char *name, int bits)
{
    return bits ? net_register(m, name, range_of_bits(bits, false)) : net_const(m, 0);
}

static int depth_waited_for(const struct phase *phase, const struct stage *on, bool by_itself)
{
    int depth = 0;
    VEC_EACH(stage, phase->stages)
        VEC_EACH(wait, stage->nest->waits)
            depth = wait.on == on && (stage == on) == by_itself ? MAX(depth, wait.depth) : depth;
    return depth;
}

void progress_open(struct nests *all)
{
    struct builder *b = all->b;
    const struct phase *phase = all->copy->phase;
    all->progress = NEW_ARRAY(b->arena, struct nest_progress, phase->stages.count);
    module_section(b->top, "progress", "How far each stage has come", NOWHERE);
    VEC_EACH(stage, phase->stages) {
        struct nest_progress *progress = &all->progress[stage->id];
        if (place_bits(stage->nest, stage->nest->statement->dim_count) >= MAX_NUMBER_BITS)
            diag_error(b->diag, stage->nest->statement->where,
                       "the loops around '%s' have too many iterations to count", stage->name);
        progress->depth = diag_ok(b->diag) ? depth_waited_for(phase, stage, false) : 0;
        progress->place = place_register(b->top, arena_format(b->arena, "%s_progress", stage->name),
                                         place_bits(stage->nest, progress->depth));
        progress->is_done = net_wire(b->top, arena_format(b->arena, "%s_is_done", stage->name), FLAG_RANGE);
        *all->copy->is_done = net_and(b->top, *all->copy->is_done, progress->is_done);
    }
}

/* ---- In the graph ---- */

/* One number that rises as the places of `nest` do. */
static struct net *packed_place(struct nest_lowering *n, const struct nest *nest, struct term *const *values, int depth)
{
    struct module *g = n->l.graph;
    struct net *fields[MAX_DIMS];
    int widths[MAX_DIMS], count = 0;
    for (int d = depth - 1; d >= 0; d--) {
        widths[count] = field_bits(nest->places[d]);
        if (widths[count])
            fields[count++] = nest_value(n, index_plus(n->all->b->terms, values[d], -(int64_t)nest->places[d].lo));
    }
    return count ? net_concat(g, fields, widths, count) : net_const(g, 0);
}

static int own_depth(const struct nest_lowering *n)
{
    return depth_waited_for(n->all->copy->phase, n->stage, true);
}

static int shown_depth(const struct nest_lowering *n)
{
    return MAX(own_depth(n), n->all->progress[n->stage->id].depth);
}

void waits_open(struct nest_lowering *n)
{
    struct builder *b = n->all->b;
    struct pipeline *p = n->l.pipeline;
    struct term *own[MAX_DIMS] = {0};
    for (int d = 0; d < shown_depth(n); d++)
        own[d] = term_leaf(b->terms, TERM_COORD, d);
    n->place = pipeline_at_gate(p, net_describe(packed_place(n, n->nest, own, shown_depth(n)), "%s_place", n->l.name));
    n->own_place = place_register(b->top, nest_name(n, "own_progress"), place_bits(n->nest, own_depth(n)));
    VEC_EACH(wait, n->nest->waits) {
        struct net *parts[] = {net_describe(nest_value(n, wait.when), "%s_needs_%s", n->l.name, wait.on->name),
                               net_describe(packed_place(n, wait.on->nest, wait.need, wait.depth), "%s_need_of_%s",
                                            n->l.name, wait.on->name)};
        for (int i = 0; i < COUNT_OF(parts); i++) {
            VEC_PUSH(b->arena, n->needs, pipeline_at_gate(p, parts[i]));
            VEC_PUSH(b->arena, n->next_needs, pipeline_before_gate(p, parts[i]));
        }
    }
}

/* ---- In the top module ---- */

static struct net *waits_are_over(struct nest_lowering *n, struct outlet *const *needs)
{
    struct module *m = n->all->b->top;
    struct net *all = net_const(m, 1);
    VEC_EACH(wait, n->nest->waits) {
        const struct nest_progress *other = &n->all->progress[wait.on->id];
        bool is_own = wait.on == n->stage;
        int surplus =
            place_bits(wait.on->nest, is_own ? own_depth(n) : other->depth) - place_bits(wait.on->nest, wait.depth);
        struct net *place = net_shr(m, is_own ? n->own_place : other->place, surplus),
                   *need = outlet_value(needs[2 * wait_at + 1]);
        struct net *is_far_enough = wait.is_open ? net_not(m, net_lt(m, place, need)) : net_lt(m, need, place);
        is_far_enough = is_own ? is_far_enough : net_or(m, is_far_enough, other->is_done);
        net_describe(is_far_enough, "%s_is_far_enough_for_%s", wait.on->name, n->l.name);
        all = net_and(m, all, net_or(m, is_far_enough, net_not(m, outlet_value(needs[2 * (size_t)wait_at]))));
    }
    return all;
}

/* A value that is delayed in one chain of registers, as far as it is wanted. */
struct delayed {
    VEC(struct net *) nets;
    const char *name;
    struct net *enable;
    bool has_reset;
};

static struct net *after_clocks(struct module *m, struct delayed *value, int clocks)
{
    while (value->nets.count <= clocks) {
        struct net *last = value->nets.at[value->nets.count - 1], *next = last;
        if (!net_is_const(last, NULL)) {
            next = net_register(m, arena_format(module_arena(m), "%s_s%d", value->name, value->nets.count),
                                net_range(last));
            register_drive(next, last, value->enable);
            next->chain = value->nets.count > 1 ? last->chain
                                                : arena_copy(module_arena(m), &(struct delay_chain){value->name},
                                                             sizeof(struct delay_chain));
            next->level = value->nets.count;
        }
        if (value->has_reset && next != last)
            register_reset(next, 0);
        VEC_PUSH(module_arena(m), value->nets, next);
    }
    return value->nets.at[clocks];
}

static struct delayed delay_of(struct nest_lowering *n, const char *what, struct net *value, bool has_reset)
{
    struct delayed delayed = {.name = nest_name(n, what), .enable = n->enable, .has_reset = has_reset};
    VEC_PUSH(n->all->b->arena, delayed.nets, value);
    return delayed;
}

static void show_place(struct nest_lowering *n, struct net *shown, int depth, struct net *place, struct net *is_valid)
{
    struct module *m = n->all->b->top;
    struct net *go = n->all->copy->go;
    place = net_shr(m, place, place_bits(n->nest, shown_depth(n)) - place_bits(n->nest, depth));
    if (!net_is_const(shown, NULL))
        register_load(n->all->b->design->options.device, shown, net_mux(m, go, net_const(m, 0), place),
                      net_or(m, go, is_valid));
}

void waits_close(struct nest_lowering *n, int clocks, int own_clocks, struct net *is_held)
{
    struct module *m = n->all->b->top;
    const struct nest_progress *progress = &n->all->progress[n->stage->id];
    /* The answer starts the stage's longest paths, so it comes from a register. Progress only grows, so an answer that
     * is a clock old still holds. */
    struct net *answer = net_const(m, 1);
    if (n->needs.count) {
        answer = net_register(m, nest_name(n, "waits_are_over"), FLAG_RANGE);
        register_drive(
            answer, net_mux(m, n->events.advances, waits_are_over(n, n->next_needs.at), waits_are_over(n, n->needs.at)),
            net_const(m, 1));
    }
    net_drive(n->is_open, answer);

    /* The register that shows a place is a clock of the delay, and so is the answer, and the step's own at the gate.
     * The first two also go by while the stage stalls. */
    int hidden = n->l.gathers.count ? 0 : 2, wait = MAX(clocks - hidden, 0),
        own_wait = MIN(MAX(own_clocks - hidden, 0), wait);
    struct delayed place = delay_of(n, "place_passed", outlet_value(n->place), false);
    struct delayed is_valid = delay_of(n, "place_is_known", net_and(m, n->events.waiting, net_not(m, is_held)), true);
    struct delayed ends =
        delay_of(n, "last_step_passed", net_and(m, n->events.passed, outlet_value(n->is_final)), true);
    show_place(n, n->own_place, own_depth(n), after_clocks(m, &place, own_wait), after_clocks(m, &is_valid, own_wait));
    show_place(n, progress->place, progress->depth, after_clocks(m, &place, wait), after_clocks(m, &is_valid, wait));
    net_drive(progress->is_done,
              net_and(m, latch(m, nest_name(n, "has_ended"), after_clocks(m, &ends, wait + 1), n->all->copy->go),
                      net_not(m, is_held)));
}
