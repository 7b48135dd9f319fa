/* State: the loop that takes one frame's values to the next, on the chip or by way of external memory. */
#include "hls/shell/parts.h"

/* Up to this many beats wait in skid buffers, two in each. */
enum { MOST_REGISTER_BEATS = 4 };

struct state {
    struct net *starts_over; /* for one clock: a frame is granted whose extents differ from the last one's */
    struct net *is_fresh;    /* the frame reads the reset value */
    struct net *copy;        /* in memory: the one that it reads */
    struct state_loop loop;  /* on the chip */
};

static const char *state_name(struct shell *shell, const struct state_shape *shape, const char *part)
{
    return shell_name(shell, shape->func->identifier, part);
}

/* Sizes change only while no frame is in flight, and at least two clocks before the next grant. */
static struct net *notice_resizing(struct shell *shell, const struct state_shape *shape)
{
    struct module *m = shell->m;
    struct net *differs = net_const(m, 0);
    for (int d = 0; d < shape->rank; d++) {
        if (net_is_const(shape->extents[d], NULL))
            continue;
        struct range range = net_range(shape->extents[d]);
        struct net *last = net_register(m, state_name(shell, shape, "last_extent"), range);
        register_reset(last, range.hi);
        register_drive(last, shape->extents[d], shell->events.grant);
        differs = net_or(m, differs, net_not(m, net_eq(m, last, shape->extents[d])));
    }
    return net_and(m, shell->events.grant, net_latch(m, state_name(shell, shape, "is_resized"), differs, NULL));
}

static struct net *reset_beat(struct module *m, const sl_func *state, int elements)
{
    int bits = state->types[0].bits;
    struct bundle beat = {0};
    for (int i = 0; i < elements; i++)
        bundle_add(m, &beat, net_const(m, value_wrap(type_of_kind(SL_UINT, bits), state->reset)), bits);
    return bundle_net(m, &beat);
}

/* The state, and whether this call made it. */
static bool find_state(struct shell *shell, const struct state_shape *shape, struct state **state)
{
    void **slot = map_slot(shell->arena, &shell->states, &shape->func, sizeof(void *));
    bool is_new = !*slot;
    *state = *slot = is_new ? NEW(shell->arena, struct state) : *slot;
    if (is_new) {
        (*state)->starts_over = notice_resizing(shell, shape);
        (*state)->is_fresh = net_register(shell->m, state_name(shell, shape, "is_fresh"), FLAG);
        register_reset((*state)->is_fresh, 1);
    }
    return is_new;
}

static void keep_fresh_until(struct module *m, const struct state *state, struct net *ends)
{
    flag_drive(m, state->is_fresh, net_or(m, state->starts_over, net_and(m, state->is_fresh, net_not(m, ends))));
}

/* The queue has room for a beat more than it ever holds: a full one would stall the stage that is to empty it. */
static struct fifo make_queue(struct shell *shell, const struct state_shape *shape, int width, int64_t beats,
                              struct net *clear)
{
    const char *reason = "it carries a frame to the next";
    if (beats >= MOST_REGISTER_BEATS)
        return shell_fifo_for(shell, shape->func->name, reason, width, beats, clear);
    struct fifo queue = shell_fifo_for(shell, shape->func->name, reason, width, 2, clear);
    for (int64_t room = 2; room <= beats; room += 2) {
        struct fifo next = shell_fifo_for(shell, shape->func->name, reason, width, 2, clear);
        channel_join(queue.out, next.in);
        queue.out = next.out;
    }
    return queue;
}

struct state_loop shell_state_loop(struct shell *shell, const struct state_shape *shape, int64_t beats)
{
    struct module *m = shell->m;
    struct state *state = NULL;
    if (!find_state(shell, shape, &state))
        return state->loop;
    int outer = module_section(m, shape->func->identifier,
                               arena_format(shell->arena, "The state %s", shape->func->name), shape->func->where);
    struct fifo queue =
        make_queue(shell, shape, shape->beat_elements * shape->func->types[0].bits, beats, state->starts_over);
    struct state_loop *loop = &state->loop;
    loop->next = queue.in;
    loop->ends_frame = net_wire(m, state_name(shell, shape, "ends_frame"), FLAG);
    loop->previous.data = net_mux(m, state->is_fresh, reset_beat(m, shape->func, shape->beat_elements), queue.out.data);
    loop->previous.valid = net_or(m, state->is_fresh, queue.out.valid);
    loop->previous.ready = net_wire(m, state_name(shell, shape, "is_taken"), FLAG);
    net_drive(queue.out.ready, net_and(m, loop->previous.ready, net_not(m, state->is_fresh)));
    keep_fresh_until(m, state, net_and(m, loop->previous.ready, loop->ends_frame));
    module_resume(m, outer);
    return *loop;
}

/* Only one frame is in flight, and it is done when memory has answered its every write. */
static const struct state *state_in_memory(struct shell *shell, const struct state_shape *shape)
{
    struct state *state = NULL;
    if (find_state(shell, shape, &state)) {
        state->copy = flag_new(shell->m, state_name(shell, shape, "copy"));
        register_drive(state->copy, net_not(shell->m, state->copy), shell->events.done);
        keep_fresh_until(shell->m, state, shell->events.done);
    }
    return state;
}

struct net *shell_state_offset(struct shell *shell, const struct state_shape *shape, const struct port *port,
                               bool is_next)
{
    struct module *m = shell->m;
    struct net *is_second = net_xor(m, state_in_memory(shell, shape)->copy, net_const(m, is_next));
    return net_mux(m, is_second, net_const(m, port->scratch_bytes / 2), net_const(m, 0));
}

struct net *shell_state_beat(struct shell *shell, const struct state_shape *shape, struct net *read)
{
    return net_mux(shell->m, state_in_memory(shell, shape)->is_fresh,
                   reset_beat(shell->m, shape->func, shape->beat_elements), read);
}
