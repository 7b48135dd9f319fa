/* What stands behind each of a plan's buffers: the design's ports, DMAs, and the loops of state. */
#include "hls/stages/stages.h"

enum { STATE_COPY_ALIGNMENT = 64 };

int port_lanes(const struct statement *s)
{
    return s->rank ? s->dims[0].lanes : 1;
}

bool port_is_state(const struct plan_port *port)
{
    return port->func && port->func->next;
}

/* ---- The design's ports ---- */

static enum port_kind kind_of(const struct plan_port *port)
{
    if (port->in_memory || port->kind == PORT_MEMORY)
        return PORT_MEMORY;
    return port->kind == PORT_REGISTERS ? PORT_REGISTERS : PORT_STREAM;
}

static struct port *port_new(struct builder *b, const struct plan_port *planned)
{
    struct port *port = NEW(b->arena, struct port);
    *port = (struct port){.name = planned->name,
                          .func = planned->func,
                          .kind = kind_of(planned),
                          .is_output = planned->is_output,
                          .channels = planned->channels,
                          .lanes = planned->lanes,
                          .cache_bytes = planned->cache_bytes};
    port->is_packet = port->kind == PORT_STREAM && port->func && (port->func->port.is_packet || port_is_list(port));
    if (port_is_list(port))
        port->channels = list_columns(port->func);
    if (port->func && !port_is_state(planned))
        return port;
    port->scratch_bytes = (int64_t)type_bytes(planned->type) * planned->channels;
    for (int d = 0; d < planned->rank; d++)
        port->scratch_bytes *= planned->extents[d];
    if (port->func) {
        port->state = port->func;
        port->name = port->func->identifier;
        port->func = NULL;
        port->scratch_bytes = 2 * ceil_div(port->scratch_bytes, STATE_COPY_ALIGNMENT) * STATE_COPY_ALIGNMENT;
    }
    return port;
}

/* A state on the chip has no port, and the two sides of one in memory share a scratch buffer. */
void ports_make(struct builder *b)
{
    b->ports = NEW_ARRAY(b->arena, struct port *, b->plan->ports.count);
    VEC_EACH(planned, b->plan->ports) {
        if (b->ports[planned->id] || (port_is_state(planned) && kind_of(planned) != PORT_MEMORY))
            continue;
        b->ports[planned->id] = port_new(b, planned);
        VEC_PUSH(b->arena, b->design->ports, b->ports[planned->id]);
        if (planned->partner)
            b->ports[planned->partner->id] = b->ports[planned->id];
    }
}

/* ---- State ---- */

static struct state_shape state_shape_of(struct builder *b, const struct statement *s)
{
    const struct plan_port *port = s->port;
    struct state_shape shape = {
        .func = port->func, .beat_elements = port_lanes(s) * port->channels, .rank = port->rank};
    for (int d = 0; d < port->rank; d++)
        shape.extents[d] = walker_value(b->sizes, index_sub(b->terms, port->hi[d], port->lo[d]));
    return shape;
}

struct state_loop port_state_loop(struct lowering *l, const struct statement *s)
{
    const struct plan_port *port = s->port->is_output ? s->port : s->port->partner;
    struct state_shape shape = state_shape_of(l->builder, s);
    int64_t beats = 1;
    for (int d = 0; d < port->rank; d++)
        beats *= ceil_div(port->extents[d], d ? 1 : port_lanes(s));
    return shell_state_loop(l->builder->shell, &shape, beats + port->lead);
}

/* ---- Memory ---- */

static struct dma_box box_of(struct builder *b, const struct statement *s, struct walker *walker,
                             struct dma_shape *shape)
{
    struct terms *t = b->terms;
    const struct plan_port *port = s->port;
    struct dma_box box = {.origin = {net_const(b->top, 0)}, .count = {net_const(b->top, 1)}};
    for (int d = 0; d < s->rank; d++) {
        const struct dim *dim = &s->dims[d];
        shape->extents[d] = port->extents[d];
        shape->largest[d] = dim->largest;
        shape->is_reversed[d] = dim->is_reversed;
        box.origin[d] = net_assume(b->top, walker_value(walker, index_sub(t, dim_first(dim), port->lo[d])),
                                   (struct range){0, port->extents[d] - 1});
        box.count[d] = net_assume(b->top, walker_value(walker, index_plus(t, index_sub(t, dim->hi, dim->lo), 1)),
                                  (struct range){1, dim->largest});
    }
    struct term *pad =
        s->rank ? index_mod(t, statement_position(t, &s->dims[0], s->dims[0].lo), shape->lanes) : index_const(t, 0);
    box.pad = pad == index_const(t, 0) ? NULL : walker_value(walker, pad);
    return box;
}

/* In a tiled plan the DMA walks the tiles ahead of its stage. Otherwise it moves one box for each frame. */
struct channel port_dma(struct lowering *l, const struct statement *s)
{
    struct builder *b = l->builder;
    struct module *m = b->top;
    bool reads = s->kind == STATEMENT_INPUT;
    const char *name = copy_name(l->copy, arena_format(b->arena, "%s_%s", s->port->name, reads ? "load" : "store"));
    struct walker *tiles = walker_for_tiles(l->copy, name, l->stage->depth);
    struct dma_shape shape = {.name = name,
                              .port = b->ports[s->port->id],
                              .type = s->port->type,
                              .rank = MAX(s->rank, 1),
                              .extents = {1},
                              .largest = {1},
                              .lanes = port_lanes(s)};
    struct state_shape state = port_is_state(s->port) ? state_shape_of(b, s) : (struct state_shape){0};
    if (state.func)
        shape.offset = shell_state_offset(b->shell, &state, shape.port, s->port->is_output);
    struct dma_box box = box_of(b, s, tiles ? tiles : b->sizes, &shape);
    struct net *taken = net_wire(m, arena_format(b->arena, "%s_box_taken", name), (struct range){0, 1});
    box.valid = tiles ? walker_valid(tiles) : shell_join(b->shell, (struct frame_party){net_const(m, 0), taken, taken});
    struct dma_ports dma = (reads ? shell_dma_read : shell_dma_write)(b->shell, &shape, &box);
    net_drive(taken, net_and(m, dma.box_ready, box.valid));
    if (tiles) {
        walker_finish(tiles, taken);
        *l->copy->is_done = net_and(m, *l->copy->is_done, dma.idle);
    }
    dma.facts.statement = s;
    if (!l->copy->index)
        VEC_PUSH(b->arena, b->design->dmas, dma.facts);
    if (state.func && !s->port->is_output)
        dma.beats.data = shell_state_beat(b->shell, &state, dma.beats.data);
    return dma.beats;
}

/* ---- Registers ---- */

struct net *port_element(struct lowering *l, const struct statement *s, int lane)
{
    struct terms *t = l->builder->terms;
    struct module *g = l->graph;
    struct net *element = net_const(g, 0);
    int64_t stride = s->port->channels;
    for (int d = 0; d < s->rank; stride *= s->port->extents[d++]) {
        struct term *at = index_sub(t, statement_coordinate(t, s, d, d ? 0 : lane), s->port->lo[d]);
        struct net *inside = net_assume(g, evaluate(&l->control, at), (struct range){0, s->port->extents[d] - 1});
        element = net_add(g, element, net_mul(g, inside, net_const(g, stride)));
    }
    return element;
}
