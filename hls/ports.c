/* Joins a stage's inputs and outputs to streams or to DMA engines. */
#include "hls/lowering.h"

struct inlet {
    struct channel channel;
    struct tap *wants;
    struct net *is_wanted; /* a wire for `wants` */
};

struct outlet {
    struct channel channel;
    struct tap *data, *emits, *is_first, *is_last;
    struct net *first, *last; /* wires, of a stream */
};

struct stage_ports {
    struct lowering *l;
    VEC(struct inlet) inlets;
    VEC(struct outlet) outlets;
    bool has_bare_input; /* its `ready` is a pin */
    struct tap *at_origin;
    struct net *is_at_origin;
};

void ports_make(struct builder *b)
{
    b->ports = NEW_ARRAY(b->arena, struct port *, b->plan->ports.count);
    VEC_EACH(planned, b->plan->ports) {
        struct port *port = b->ports[planned->id] = NEW(b->arena, struct port);
        *port = (struct port){.name = planned->name,
                              .func = planned->func,
                              .kind = planned->in_memory ? PORT_MEMORY : PORT_STREAM,
                              .is_output = planned->is_output,
                              .channels = planned->channels,
                              .lanes = planned->lanes};
        if (!planned->func) {
            port->scratch_bytes = type_bytes(planned->type);
            for (int d = 0; d < planned->rank; d++)
                port->scratch_bytes *= planned->extents[d];
        }
        VEC_PUSH(b->arena, b->design->ports, port);
    }
}

static int lanes_of(const struct statement *s)
{
    return s->rank ? s->dims[0].lanes : 1;
}

static struct net *flag_wire(struct lowering *l, const struct statement *s, const char *what)
{
    return net_wire(l->builder->top, copy_name(l->copy, arena_format(l->builder->arena, "%s_%s", s->name, what)),
                    (struct range){0, 1});
}

/* The engine walks the tiles ahead of the stage, and moves the statement's region of each. */
static struct channel open_engine(struct lowering *l, const struct statement *s)
{
    struct builder *b = l->builder;
    struct terms *t = b->terms;
    const struct plan_port *port = s->port;
    const char *name =
        copy_name(l->copy, arena_format(b->arena, "%s_%s", port->name, s->kind == STATEMENT_INPUT ? "load" : "store"));
    struct walker *walker = walker_for_tiles(l->copy, name, l->stage->per_step);
    struct dma_shape shape = {.name = name,
                              .port = b->ports[port->id],
                              .type = port->type,
                              .rank = MAX(s->rank, 1),
                              .extents = {1},
                              .largest = {1},
                              .lanes = lanes_of(s)};
    struct dma_box box = {
        .origin = {net_const(b->top, 0)}, .count = {net_const(b->top, 1)}, .valid = walker_valid(walker)};
    for (int d = 0; d < s->rank; d++) {
        const struct dim *dim = &s->dims[d];
        shape.extents[d] = port->extents[d];
        shape.largest[d] = dim->largest;
        box.origin[d] = net_assume(b->top, walker_value(walker, index_sub(t, dim->lo, port->lo[d])),
                                   (struct range){0, port->extents[d] - 1});
        box.count[d] = net_assume(b->top, walker_value(walker, index_plus(t, index_sub(t, dim->hi, dim->lo), 1)),
                                  (struct range){1, dim->largest});
    }
    struct term *pad =
        s->rank ? index_mod(t, statement_position(t, &s->dims[0], s->dims[0].lo), shape.lanes) : index_const(t, 0);
    box.pad = pad == index_const(t, 0) ? NULL : walker_value(walker, pad);
    struct dma dma = (s->kind == STATEMENT_INPUT ? shell_dma_read : shell_dma_write)(b->shell, &shape, &box);
    walker_finish(walker, net_and(b->top, dma.box_ready, box.valid));
    *l->copy->is_done = net_and(b->top, *l->copy->is_done, dma.idle);
    dma.facts.statement = s;
    if (!l->copy->index)
        VEC_PUSH(b->arena, b->design->engines, dma.facts);
    return dma.beats;
}

/* With several streams, whether one's beat is taken depends on the others'. No pin may, so each gets a queue. */
static struct channel open_stream(struct stage_ports *ports, const struct statement *s, int width)
{
    struct builder *b = ports->l->builder;
    struct channel pins = shell_stream_input(b->shell, b->ports[s->port->id]);
    if (ports->has_bare_input)
        return pins;
    struct fifo queue = shell_fifo(b->shell, arena_format(b->arena, "%s_queue", s->name), width, 2);
    net_drive(queue.in.data, pins.data);
    net_drive(queue.in.valid, pins.valid);
    net_drive(pins.ready, queue.in.ready);
    return queue.out;
}

static void open_input(struct stage_ports *ports, const struct statement *s)
{
    struct lowering *l = ports->l;
    int bits = s->port->type.bits;
    struct inlet inlet = {.is_wanted = flag_wire(l, s, "is_wanted")};
    inlet.channel = s->port->in_memory ? open_engine(l, s) : open_stream(ports, s, lanes_of(s) * s->value_count * bits);
    inlet.wants = pipeline_at_gate(l->pipeline, ALL_AXES(l, s, active));
    struct net *beat = pipeline_gated(l->pipeline, inlet.channel.data);
    for (int lanes[MAX_DIMS] = {0}; lanes[0] < lanes_of(s); lanes[0]++)
        for (int c = 0; c < s->value_count; c++) {
            struct net *element =
                decode(l->graph, beat, (lanes[0] * s->value_count + c) * bits, type_range(s->port->type));
            scope_of(l, s, lanes)->values[c] =
                net_name(net_assume(l->graph, element, s->bounds[c].range), copy_name(l->copy, s->name));
        }
    VEC_PUSH(l->builder->arena, ports->inlets, inlet);
}

static struct net *output_beat(struct lowering *l, const struct statement *s)
{
    int count = lanes_of(s) * s->value_count;
    struct net **parts = NEW_ARRAY(l->builder->arena, struct net *, count);
    int *widths = NEW_ARRAY(l->builder->arena, int, count);
    for (int i = 0; i < count; i++) {
        int lanes[MAX_DIMS] = {i / s->value_count};
        parts[i] = statement_value(l, s, lanes, i % s->value_count);
        widths[i] = s->port->type.bits;
        if (s->rank && !s->port->in_memory)
            parts[i] = net_mux(l->graph, evaluate(&l->control, s->axes[statement_loop(s, 0)].has_lane[lanes[0]]),
                               parts[i], net_const(l->graph, 0));
    }
    return net_concat(l->graph, parts, widths, count);
}

static void open_output(struct stage_ports *ports, const struct statement *s)
{
    struct lowering *l = ports->l;
    struct builder *b = l->builder;
    struct outlet outlet = {.data = pipeline_at_exit(l->pipeline, output_beat(l, s)),
                            .emits = pipeline_at_exit(l->pipeline, ALL_AXES(l, s, active))};
    if (s->port->in_memory)
        outlet.channel = open_engine(l, s);
    else {
        struct term *ends_row = s->rank ? s->axes[statement_loop(s, 0)].is_last : term_truth(b->terms, true);
        outlet.is_first = pipeline_at_exit(l->pipeline, ALL_AXES(l, s, is_first));
        outlet.is_last = pipeline_at_exit(l->pipeline, evaluate(&l->control, ends_row));
        outlet.first = flag_wire(l, s, "starts_frame");
        outlet.last = flag_wire(l, s, "ends_row");
        outlet.channel = shell_stream_output(b->shell, b->ports[s->port->id], outlet.first, outlet.last);
    }
    VEC_PUSH(b->arena, ports->outlets, outlet);
}

static struct term *at_first_step(struct rewriter *r, struct term *term)
{
    return term->kind == TERM_LOOP ? index_const(r->terms, 0) : NULL;
}

static bool is_wanted_at_once(struct lowering *l, const struct statement *s)
{
    struct terms *t = l->builder->terms;
    struct rewriter r = {.terms = t, .before = at_first_step};
    for (int loop = 0; loop < l->stage->loop_count; loop++)
        if (term_rewrite(&r, s->axes[loop].active) != term_truth(t, true))
            return false;
    return true;
}

/* A stage whose first step takes no input would begin a frame that may never come, so that step waits for one. */
static void await_frame(struct stage_ports *ports)
{
    struct lowering *l = ports->l;
    struct terms *t = l->builder->terms;
    VEC_EACH(s, l->stage->statements)
        if (s->kind == STATEMENT_INPUT && (l->builder->plan->is_tiled || is_wanted_at_once(l, s)))
            return;
    struct term *at_origin = term_truth(t, true);
    for (int loop = 0; loop < l->stage->loop_count; loop++)
        at_origin = term_and(t, at_origin, term_le(t, term_leaf(t, TERM_LOOP, loop), index_const(t, 0)));
    ports->at_origin = pipeline_at_gate(l->pipeline, evaluate(&l->control, at_origin));
    ports->is_at_origin = flag_wire(l, l->stage->statements.at[0], "awaits_frame");
}

struct stage_ports *ports_open(struct lowering *l)
{
    struct stage_ports *ports = NEW(l->builder->arena, struct stage_ports);
    int inputs = 0;
    ports->l = l;
    VEC_EACH(s, l->stage->statements)
        inputs += s->kind == STATEMENT_INPUT;
    ports->has_bare_input = inputs == 1 && !l->builder->plan->is_tiled;
    VEC_EACH(s, l->stage->statements) {
        if (!s->port)
            continue;
        int section = enter_statement(l, s);
        (s->kind == STATEMENT_INPUT ? open_input : open_output)(ports, s);
        module_resume(l->graph, section);
    }
    if (inputs)
        await_frame(ports);
    return ports;
}

struct port_signals ports_signals(struct stage_ports *ports)
{
    struct module *m = ports->l->builder->top;
    struct port_signals signals = {net_const(m, 1), net_const(m, 1), net_const(m, 0)};
    VEC_EACH(inlet, ports->inlets) {
        signals.has_data = net_and(m, signals.has_data, net_or(m, net_not(m, inlet.is_wanted), inlet.channel.valid));
        signals.is_offered = net_or(m, signals.is_offered, inlet.channel.valid);
    }
    if (ports->at_origin)
        signals.has_data = net_and(m, signals.has_data, net_or(m, net_not(m, ports->is_at_origin), signals.is_offered));
    VEC_EACH(outlet, ports->outlets)
        signals.has_room = net_and(m, signals.has_room, outlet.channel.ready);
    return signals;
}

void ports_close(struct stage_ports *ports, struct net *may_pass, struct net *passed, struct net *enable)
{
    struct module *m = ports->l->builder->top;
    if (ports->at_origin)
        net_drive(ports->is_at_origin, tap_value(ports->at_origin));
    VEC_EACH(inlet, ports->inlets) {
        net_drive(inlet.is_wanted, tap_value(inlet.wants));
        net_drive(inlet.channel.ready, net_and(m, ports->has_bare_input ? may_pass : passed, inlet.is_wanted));
    }
    VEC_EACH(outlet, ports->outlets) {
        struct net *valid = net_and(m, tap_valid(outlet.emits), tap_value(outlet.emits));
        net_drive(outlet.channel.data, tap_value(outlet.data));
        /* A lone output is ready exactly when the stage is enabled. */
        net_drive(outlet.channel.valid, ports->outlets.count > 1 ? net_and(m, valid, enable) : valid);
        if (outlet.first) {
            net_drive(outlet.first, tap_value(outlet.is_first));
            net_drive(outlet.last, tap_value(outlet.is_last));
        }
    }
}
