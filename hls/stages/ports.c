/* Joins a stage's inputs and outputs to what stands behind them. */
#include "hls/pipeliner/pipeliner.h"
#include "hls/stages/stages.h"

/* A wire of the top module that follows an outlet, once the pipeline is emitted. */
struct outlet_wire {
    struct net *wire;
    struct outlet *outlet;
};

struct stage_input {
    struct channel channel;
    struct net *is_wanted;
    bool is_stream;
};

struct stage_output {
    struct channel channel;
    struct outlet *data, *emits;
    const char *valid_name;
};

struct stage_ports {
    struct lowering *l;
    VEC(struct stage_input) inputs;
    VEC(struct stage_output) outputs;
    VEC(struct outlet_wire) outlet_wires;
    bool has_lone_stream; /* and no other input, so its `ready` need not wait for any `valid` */
    struct net *is_at_origin;
};

static bool is_of_kind(const struct lowering *l, const struct statement *s, enum port_kind kind)
{
    const struct port *port = l->builder->ports[s->port->id];
    return port && port->kind == kind;
}

/* A value of the graph as a wire of the top module, at the gate for an input and at the exit for an output. */
static struct net *follow(struct stage_ports *ports, const struct statement *s, const char *what, struct net *value)
{
    struct lowering *l = ports->l;
    struct arena *arena = l->builder->arena;
    struct net *wire =
        net_wire(l->builder->top, copy_name(l->copy, arena_format(arena, "%s_%s", s->name, what)), net_range(value));
    VEC_PUSH(arena, ports->outlet_wires,
             {wire, (s->kind == STATEMENT_OUTPUT ? pipeline_at_exit : pipeline_at_gate)(l->pipeline, value)});
    return wire;
}

static struct net *ends_frame(struct stage_ports *ports, const struct statement *s)
{
    return follow(ports, s, "ends_frame", ALL_AXES_AS(ports->l, s, is_last, "is_last_in_frame"));
}

/* Where a stream has `tlast`. */
static struct net *ends_row(struct stage_ports *ports, const struct statement *s)
{
    struct lowering *l = ports->l;
    if (l->builder->ports[s->port->id]->is_packet)
        return ends_frame(ports, s);
    struct term *is_last =
        s->rank ? s->schedule.axes[statement_loop(s, 0)].is_last : term_truth(l->builder->terms, true);
    return follow(ports, s, "ends_row", evaluate(&l->control, is_last));
}

/* A phase ends when its last items have begun, so in a tiled plan the frame must also wait for their beats. */
static void keep_frame_open(struct stage_ports *ports, const struct statement *s, struct channel channel,
                            struct net *asks)
{
    struct builder *b = ports->l->builder;
    if (!ports->l->copy->go)
        return;
    struct net *ends = net_and(b->top, net_and(b->top, channel.valid, channel.ready), ends_frame(ports, s));
    shell_join(b->shell, (struct frame_party){asks, ends, ends});
}

/* ---- Inputs ---- */

/* With several inputs, whether one's beat is taken depends on the others'. No pin may, so each needs a register. */
static struct channel open_stream(struct stage_ports *ports, const struct statement *s)
{
    struct builder *b = ports->l->builder;
    const struct port *port = b->ports[s->port->id];
    int64_t lag = frame_start_lag(ports->l, s);
    if (lag)
        shell_queue_input(b->shell, port, "a frame begins with other work, and a sensor cannot wait", lag);
    if (!b->design->options.trusts_framing)
        return shell_framed_input(b->shell, port, ends_row(ports, s), ends_frame(ports, s));
    struct channel pins = shell_stream_input(b->shell, port);
    if (ports->has_lone_stream)
        return pins;
    struct fifo queue = shell_fifo(b->shell, arena_format(b->arena, "%s_queue", s->name),
                                   port_lanes(s) * s->value_count * s->port->type.bits, 2);
    channel_join(pins, queue.in);
    return queue.out;
}

static struct channel open_source(struct stage_ports *ports, const struct statement *s)
{
    struct lowering *l = ports->l;
    if (is_of_kind(l, s, PORT_MEMORY))
        return port_dma(l, s);
    if (is_of_kind(l, s, PORT_STREAM)) {
        struct channel stream = open_stream(ports, s);
        keep_frame_open(ports, s, stream, stream.valid);
        return stream;
    }
    struct state_loop loop = port_state_loop(l, s);
    net_drive(loop.ends_frame, ends_frame(ports, s));
    keep_frame_open(ports, s, loop.previous, net_const(l->builder->top, 0));
    return loop.previous;
}

/* Returns the beat, in the graph. */
static struct net *take_beat(struct stage_ports *ports, const struct statement *s)
{
    struct lowering *l = ports->l;
    struct stage_input input = {.channel = open_source(ports, s), .is_stream = is_of_kind(l, s, PORT_STREAM)};
    input.is_wanted = follow(ports, s, "is_wanted", ALL_AXES_AS(l, s, active, "is_wanted"));
    VEC_PUSH(l->builder->arena, ports->inputs, input);
    return pipeline_gated(l->pipeline, input.channel.data);
}

/* An input in registers is always there, so the pipeline reads it as it would a table. */
static void open_input(struct stage_ports *ports, const struct statement *s)
{
    struct lowering *l = ports->l;
    struct module *g = l->graph;
    struct net *beat = is_of_kind(l, s, PORT_REGISTERS) ? NULL : take_beat(ports, s);
    for (int lanes[MAX_DIMS] = {0}; lanes[0] < port_lanes(s); lanes[0]++)
        for (int c = 0; c < s->value_count; c++) {
            struct net *element =
                beat ? decode(g, beat, (lanes[0] * s->value_count + c) * s->port->type.bits, type_range(s->port->type))
                     : loaded_read(l, s->port->func, net_add(g, port_element(l, s, lanes[0]), net_const(g, c)));
            lane_of(l, s, lanes)->values[c] =
                net_name(net_assume(g, element, s->bounds[c].range), copy_name(l->copy, s->name));
        }
}

/* ---- Outputs ---- */

/* A list's function may also pass through a scratch buffer, as an earlier phase's does. */
static bool fills_list(const struct statement *s)
{
    return s->port->func && s->port->func->list.capacity;
}

static struct net *output_beat(struct lowering *l, const struct statement *s)
{
    int count = port_lanes(s) * s->value_count;
    struct net **parts = NEW_ARRAY(l->builder->arena, struct net *, count);
    int *widths = NEW_ARRAY(l->builder->arena, int, count);
    for (int i = 0; i < count; i++) {
        int lanes[MAX_DIMS] = {i / s->value_count};
        parts[i] = statement_value(l, s, lanes, i % s->value_count);
        widths[i] = s->port->type.bits;
        if (s->rank && (fills_list(s) ? i % s->value_count == s->value_count - 1 : !is_of_kind(l, s, PORT_MEMORY)))
            parts[i] =
                net_mux(l->graph, evaluate(&l->control, s->schedule.axes[statement_loop(s, 0)].has_lane[lanes[0]]),
                        parts[i], net_const(l->graph, 0));
    }
    return net_concat(l->graph, parts, widths, count);
}

static struct channel open_sink(struct stage_ports *ports, const struct statement *s)
{
    struct lowering *l = ports->l;
    struct builder *b = l->builder;
    const struct port *port = b->ports[s->port->id];
    if (fills_list(s))
        return shell_list_output(b->shell, port, ends_frame(ports, s));
    if (is_of_kind(l, s, PORT_MEMORY))
        return port_dma(l, s);
    if (is_of_kind(l, s, PORT_REGISTERS)) {
        struct net *element = follow(ports, s, "element", port_element(l, s, 0));
        struct range values = s->bounds[0].range;
        for (int c = 1; c < s->value_count; c++)
            values = range_union(values, s->bounds[c].range);
        return shell_register_output(b->shell, port, values, element, ends_frame(ports, s));
    }
    struct channel sink;
    if (port) {
        struct net *first = follow(ports, s, "starts_frame", ALL_AXES_AS(l, s, is_first, "is_first_in_frame"));
        sink = shell_stream_output(b->shell, port, first, ends_row(ports, s));
    } else {
        sink = port_state_loop(l, s).next;
    }
    keep_frame_open(ports, s, sink, net_const(b->top, 0));
    return sink;
}

static void open_output(struct stage_ports *ports, const struct statement *s)
{
    struct lowering *l = ports->l;
    struct stage_output output = {.data = pipeline_at_exit(l->pipeline, output_beat(l, s))};
    output.emits = pipeline_at_exit(l->pipeline, ALL_AXES_AS(l, s, active, "emits"));
    output.valid_name = copy_name(l->copy, arena_format(l->builder->arena, "%s_valid", s->name));
    output.channel = open_sink(ports, s);
    VEC_PUSH(l->builder->arena, ports->outputs, output);
}

/* ---- The stage ---- */

static struct term *at_first_step(struct rewriter *r, struct term *term)
{
    return term->kind == TERM_LOOP ? index_const(r->terms, 0) : NULL;
}

static bool is_wanted_at_once(struct lowering *l, const struct statement *s)
{
    struct terms *t = l->builder->terms;
    struct rewriter r = {.terms = t, .before = at_first_step};
    for (int loop = 0; loop < l->stage->loop_count; loop++)
        if (term_rewrite(&r, s->schedule.axes[loop].active) != term_truth(t, true))
            return false;
    return true;
}

/* Holds the stage at its first step until a stream offers a beat. */
static void await_frame(struct stage_ports *ports)
{
    struct lowering *l = ports->l;
    struct terms *t = l->builder->terms;
    const struct statement *stream = NULL;
    VEC_EACH(s, l->stage->statements) {
        if (s->kind != STATEMENT_INPUT || !is_of_kind(l, s, PORT_STREAM))
            continue;
        if (is_wanted_at_once(l, s))
            return;
        stream = s;
    }
    if (!stream || !frame_start_awaits(l, stream))
        return;
    struct term *at_origin = term_truth(t, true);
    for (int loop = 0; loop < l->stage->loop_count; loop++)
        at_origin = term_and(t, at_origin, term_le(t, term_leaf(t, TERM_LOOP, loop), index_const(t, 0)));
    ports->is_at_origin = follow(ports, stream, "awaits_frame", evaluate(&l->control, at_origin));
}

struct stage_ports *ports_open(struct lowering *l)
{
    struct stage_ports *ports = NEW(l->builder->arena, struct stage_ports);
    int inputs = 0;
    ports->l = l;
    VEC_EACH(s, l->stage->statements)
        if (s->kind == STATEMENT_INPUT && !is_of_kind(l, s, PORT_REGISTERS))
            ports->has_lone_stream = !inputs++ && is_of_kind(l, s, PORT_STREAM);
    VEC_EACH(s, l->stage->statements) {
        if (!s->port)
            continue;
        int section = enter_statement(l, s);
        (s->kind == STATEMENT_INPUT ? open_input : open_output)(ports, s);
        module_resume(l->graph, section);
    }
    await_frame(ports);
    return ports;
}

struct port_signals ports_signals(struct stage_ports *ports)
{
    struct module *m = ports->l->builder->top;
    struct port_signals signals = {net_const(m, 1), net_const(m, 1), net_const(m, 0)};
    VEC_EACH(input, ports->inputs) {
        signals.has_data = net_and(m, signals.has_data, net_or(m, net_not(m, input.is_wanted), input.channel.valid));
        if (input.is_stream)
            signals.is_offered = net_or(m, signals.is_offered, input.channel.valid);
    }
    if (ports->is_at_origin)
        signals.has_data = net_and(m, signals.has_data, net_or(m, net_not(m, ports->is_at_origin), signals.is_offered));
    VEC_EACH(output, ports->outputs)
        signals.has_room = net_and(m, signals.has_room, output.channel.ready);
    return signals;
}

void ports_close(struct stage_ports *ports, struct net *may_pass, struct net *passed, struct net *enable)
{
    struct module *m = ports->l->builder->top;
    VEC_EACH(link, ports->outlet_wires)
        net_drive(link.wire, outlet_value(link.outlet));
    VEC_EACH(input, ports->inputs)
        net_drive(input.channel.ready, net_and(m, ports->has_lone_stream ? may_pass : passed, input.is_wanted));
    VEC_EACH(output, ports->outputs) {
        struct net *valid =
            net_name(net_and(m, outlet_valid(output.emits), outlet_value(output.emits)), output.valid_name);
        net_drive(output.channel.data, outlet_value(output.data));
        /* If nothing else stalls the stage, an output is ready exactly when that is enabled. */
        net_drive(output.channel.valid,
                  ports->outputs.count > 1 || ports->l->gathers.count ? net_and(m, valid, enable) : valid);
    }
}
