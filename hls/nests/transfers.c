/* Moves beats between a buffer and a port. A beat uses the ports of its banks on a clock when no computing stage does.
 */
#include "hls/nests/parts.h"

/* A bank that the beats can use. */
struct beat_bank {
    struct ram_bank *bank;
    int element; /* of a beat */
    struct outlet *address, *is_used;
    struct net *word;
};

struct mover {
    struct nest_lowering n;
    const struct transfer *transfer;
    const struct port *port;
    const struct nest_buffer *buffer;
    nest_access_list elements;
    VEC(struct beat_bank) banks;
    struct outlet *is_real, *is_first, *ends_row;
    struct pipeline *gather; /* of a store: from the banks' words to a beat */
};

/* ---- The DMA ---- */

static struct dma_shape shape_of(struct builder *b, const struct transfer *transfer)
{
    enum { SHORT_QUEUE = 16 };
    const struct plan_port *port = transfer->port;
    struct dma_shape shape = {.name = transfer->mover->name,
                              .port = b->ports[port->id],
                              .type = port->type,
                              .rank = MAX(port->rank, 1),
                              .extents = {1},
                              .largest = {1},
                              .lanes = transfer->lanes,
                              .fifo_beats = transfer->has_short_queue ? SHORT_QUEUE : 0};
    for (int d = 0; d < port->rank; d++) {
        shape.extents[d] = port->extents[d];
        shape.largest[d] = transfer->largest[d];
        shape.is_reversed[d] = transfer->is_reversed[d];
    }
    return shape;
}

/* Builds the stage that requests the boxes, and the DMA. Returns its beats. */
static struct channel open_dma(struct nests *all, const struct transfer *transfer)
{
    struct builder *b = all->b;
    struct terms *t = b->terms;
    struct module *m = b->top;
    struct nest_lowering *n = NEW(b->arena, struct nest_lowering);
    struct outlet *origins[MAX_RANK], *counts[MAX_RANK];
    int rank = transfer->port->rank;
    nest_open(n, all, transfer->request);
    for (int d = 0; d < rank; d++) {
        origins[d] = nest_at_gate(
            n, index_sub(t, (transfer->is_reversed[d] ? transfer->hi : transfer->lo)[d], transfer->port->lo[d]));
        counts[d] = nest_at_gate(n, index_plus(t, index_sub(t, transfer->hi[d], transfer->lo[d]), 1));
    }
    struct outlet *pad = nest_at_gate(n, rank ? index_mod(t, transfer->lo[0], transfer->lanes) : index_const(t, 0));
    struct outlet *is_real = nest_at_gate(n, n->nest->is_real);
    if (!nest_schedule(n))
        return (struct channel){0};
    struct net *may_pass = net_wire(m, nest_name(n, "is_settled"), FLAG_RANGE),
               *is_held = net_wire(m, nest_name(n, "is_awaited"), FLAG_RANGE);
    nest_emit(n, may_pass);

    struct dma_shape shape = shape_of(b, transfer);
    struct dma_box box = {.origin = {net_const(m, 0)}, .count = {net_const(m, 1)}, .pad = outlet_value(pad)};
    for (int d = 0; d < rank; d++) {
        box.origin[d] = outlet_value(origins[d]);
        box.count[d] = outlet_value(counts[d]);
    }
    box.valid =
        net_and(m, net_and(m, n->events.waiting, n->is_open), net_and(m, outlet_value(is_real), net_not(m, is_held)));
    struct dma_ports dma =
        (transfer->mover->nest->kind == NEST_LOAD ? shell_dma_read : shell_dma_write)(b->shell, &shape, &box);
    net_drive(may_pass, net_or(m, dma.box_ready, net_not(m, outlet_value(is_real))));
    net_drive(is_held,
              transfer->is_awaited ? latch(m, nest_name(n, "is_under_way"), dma.box_ready, dma.idle) : net_const(m, 0));
    dma.facts.statement = transfer->mover->nest->statement;
    VEC_PUSH(b->arena, b->design->dmas, dma.facts);
    return nest_close(n, 0, 0, is_held) ? dma.beats : (struct channel){0};
}

/* ---- What both directions have ---- */

static void open_mover(struct mover *v, struct nests *all, const struct transfer *transfer)
{
    struct nest_lowering *n = &v->n;
    struct terms *t = all->b->terms;
    nest_open(n, all, transfer->mover);
    v->transfer = transfer;
    v->port = all->b->ports[transfer->port->id];
    v->elements = n->nest->kind == NEST_LOAD ? n->nest->writes : n->nest->reads;
    v->buffer = v->elements.at[0].buffer;
    int bank[MAX_DIMS] = {0};
    do {
        access_set users = bank_users(n, v->elements, v->buffer, bank, -1);
        if (!users.count)
            continue;
        struct net *is_used =
            net_and(n->l.graph, access_hits(n, users.at[0], bank),
                    nest_value(n, n->nest->kind == NEST_LOAD ? users.at[0]->guard : n->nest->is_real));
        VEC_PUSH(t->arena, v->banks,
                 {ram_bank_of(all, v->buffer, bank), (int)(users.at[0] - v->elements.at),
                  pipeline_at_gate(n->l.pipeline, bank_address(n, users, bank, false)),
                  pipeline_at_gate(n->l.pipeline, is_used), NULL});
    } while (buffer_next_bank(v->buffer, bank));
    v->is_real = nest_at_gate(n, n->nest->is_real);
    if (v->port->kind == PORT_MEMORY)
        return;
    struct term *is_first = term_truth(t, true);
    for (int d = 0; d < n->nest->statement->dim_count; d++)
        is_first = term_and(t, is_first, term_le(t, term_leaf(t, TERM_COORD, d), n->nest->statement->dims[d].lo));
    v->is_first = nest_at_gate(n, is_first);
    struct counter_nest *counters = n->l.nest;
    v->ends_row = pipeline_at_gate(
        n->l.pipeline,
        pipeline_source(n->l.pipeline, counters->ends[v->port->is_packet ? counters->count : MIN(counters->count, 1)]));
}

/* ---- Loading ---- */

static struct channel open_stream(struct mover *v)
{
    struct builder *b = v->n.all->b;
    struct net *ends_frame = outlet_value(v->n.is_final);
    struct channel beats = b->design->options.trusts_framing
                               ? shell_stream_input(b->shell, v->port)
                               : shell_framed_input(b->shell, v->port, outlet_value(v->ends_row), ends_frame);
    struct net *ends = net_and(b->top, v->n.events.passed, ends_frame);
    shell_join(b->shell, (struct frame_party){beats.valid, ends, ends});
    return beats;
}

/* Writes the cells that tell rings how far the load has come. `index` is of the step at the gate. */
static void show_arrivals(struct mover *v, const struct outlet *index)
{
    struct nest_lowering *n = &v->n;
    struct builder *b = n->all->b;
    VEC_EACH(buffer, b->plan->buffers) {
        if (buffer->arrival != v->transfer)
            continue;
        struct ram_bank *bank = &n->all->rams[buffer->id].banks[0];
        struct net *zero = net_const(b->top, 0), *all = net_const(b->top, type_range(buffer->type).hi);
        VEC_PUSH(b->arena, bank->writes, {zero, outlet_value(index), n->events.waiting});
        VEC_PUSH(b->arena, bank->writes, {zero, all, n->all->progress[n->stage->id].is_done});
        VEC_PUSH(b->arena, bank->writes, {zero, zero, n->all->copy->go});
    }
}

static bool lower_load(struct mover *v, struct channel beats)
{
    struct nest_lowering *n = &v->n;
    struct module *m = n->all->b->top;
    struct net *may_pass = net_wire(m, nest_name(n, "has_beat"), FLAG_RANGE), *clashes = net_const(m, 0);
    struct outlet *index = NULL;
    VEC_EACH(buffer, n->all->b->plan->buffers)
        if (buffer->arrival == v->transfer)
            index = nest_at_gate(n, v->elements.at[0].indices[v->buffer->rank - 1]);
    if (!nest_schedule(n))
        return false;
    nest_emit(n, may_pass);
    show_arrivals(v, index);
    beats = beats.data ? beats : open_stream(v);
    VEC_EACH(own, v->banks)
        VEC_EACH(other, own.bank->writes)
            clashes = net_or(m, clashes, net_and(m, outlet_value(own.is_used), other.enable));
    net_describe(clashes, "%s_gives_way", n->l.name);
    net_drive(may_pass, net_or(m, net_and(m, beats.valid, net_not(m, clashes)), net_not(m, outlet_value(v->is_real))));
    net_drive(beats.ready, net_and(m, net_and(m, n->events.waiting, n->is_open),
                                   net_and(m, outlet_value(v->is_real), net_not(m, clashes))));
    int bits = v->buffer->type.bits;
    VEC_EACH(own, v->banks)
        VEC_PUSH(n->all->b->arena, own.bank->writes,
                 {outlet_value(own.address), net_slice(m, beats.data, own.element * bits, bits),
                  net_and(m, n->events.passed, outlet_value(own.is_used))});
    return nest_close(n, 0, 0, net_const(m, 0));
}

/* ---- Storing ---- */

/* In the gathering pipeline's graph: what a value of the top module was when the beat passed the gate. */
static struct net *from_gate(struct mover *v, struct net *value)
{
    struct module *m = v->n.all->b->top;
    if (net_is_const(value, NULL))
        return pipeline_source(v->gather, value);
    struct net *later = net_register_for(m, nest_name(&v->n, "passed"), value);
    register_drive(later, value, net_const(m, 1));
    return pipeline_source(v->gather, later);
}

static struct net *stored_word(void *context, const int *number)
{
    struct mover *v = context;
    const struct beat_bank *own = v->banks.at;
    while (own->bank != ram_bank_of(v->n.all, v->buffer, number))
        own++;
    return own->word;
}

/* Reads the banks as the beat passes the gate. Returns whether a computing stage needs one of them on this clock. */
static struct net *read_banks(struct mover *v)
{
    struct nest_lowering *n = &v->n;
    struct module *m = n->all->b->top;
    struct net *clashes = net_const(m, 0);
    for (struct beat_bank *own = v->banks.at; own < v->banks.at + v->banks.count; own++) {
        if (own->bank->cell) {
            own->word = from_gate(v, own->bank->cell);
            continue;
        }
        struct memory *memory = ram_copy(n->all, v->buffer, own->bank, 0);
        VEC_EACH(other, memory->claims)
            clashes = net_or(m, clashes, net_and(m, outlet_value(own->is_used), net_or(m, other.reads, other.holds)));
        struct net *word = memory_read_first(memory, outlet_value(own->address),
                                             net_and(m, n->events.passed, outlet_value(own->is_used)), net_const(m, 1));
        own->word = pipeline_source(v->gather, word);
        own->word = v->banks.count > v->elements.count ? pipeline_hop(v->gather, own->word) : own->word;
    }
    return net_describe(clashes, "%s_gives_way", n->l.name);
}

/* For an element of a beat: its banks' turns, and then whether it lies in the row. */
typedef struct outlet *element_outlets[MAX_DIMS + 1];

static struct net *gather_beat(struct mover *v, element_outlets *outlets, struct net *const *marks, int mark_count)
{
    struct builder *b = v->n.all->b;
    struct module *g = pipeline_graph(v->gather);
    int count = v->elements.count + mark_count, rank = v->buffer->rank;
    struct net **parts = NEW_ARRAY(b->arena, struct net *, count);
    int *widths = NEW_ARRAY(b->arena, int, count);
    for (int i = 0; i < v->elements.count; i++) {
        struct net *turns[MAX_DIMS];
        for (int d = 0; d < rank; d++)
            turns[d] = from_gate(v, outlet_value(outlets[i][d]));
        parts[i] = pick_bank(&(struct bank_picker){g, b->terms, stored_word, v}, &v->elements.at[i], turns);
        if (v->port->kind == PORT_STREAM)
            parts[i] = net_mux(g, from_gate(v, outlet_value(outlets[i][rank])), parts[i], net_const(g, 0));
        widths[i] = v->buffer->type.bits;
    }
    for (int i = 0; i < mark_count; i++) {
        parts[v->elements.count + i] = from_gate(v, marks[i]);
        widths[v->elements.count + i] = net_width(marks[i]);
    }
    return net_describe(net_concat(g, parts, widths, count), "%s_beat", v->n.l.name);
}

/* A queue with room for every beat that is under way. Sets `*has_room`. */
static struct channel queue_beats(struct mover *v, struct net *beat, int width, struct net **has_room)
{
    enum { QUEUE_CLOCKS = 5 };
    struct nest_lowering *n = &v->n;
    struct builder *b = n->all->b;
    struct module *m = b->top;
    struct outlet *exit = pipeline_at_exit(v->gather, beat);
    struct pipeline_timing timing = {0};
    if (!pipeline_schedule(v->gather, b->diag, &timing))
        return (struct channel){0};
    struct net *one = net_const(m, 1), *takes = net_and(m, n->events.passed, outlet_value(v->is_real));
    pipeline_emit(v->gather, (struct pipeline_control){latch(m, nest_name(n, "has_read"), takes, one), one, one});
    int depth = timing.depth + QUEUE_CLOCKS;
    struct fifo queue = shell_fifo(b->shell, nest_name(n, "queue"), width, depth);
    net_drive(queue.in.data, outlet_value(exit));
    net_drive(queue.in.valid, outlet_valid(exit));
    struct net *spare = net_register(m, nest_name(n, "room"), (struct range){-1, depth - 1}),
               *frees = net_and(m, queue.out.valid, queue.out.ready);
    register_reset(spare, depth - 1);
    register_drive(spare, net_add(m, spare, net_mux(m, frees, one, net_const(m, -1))), net_xor(m, frees, takes));
    *has_room = net_not(m, net_lt(m, spare, net_const(m, 0)));
    return queue.out;
}

/* The number of the beat's first element, in a buffer that is dense at its largest extents. */
static struct outlet *element_number(struct mover *v)
{
    struct terms *t = v->n.all->b->terms;
    const struct plan_port *port = v->transfer->port;
    struct term *number = index_const(t, 0);
    int64_t stride = port->channels;
    for (int d = 0; d < port->rank; stride *= port->extents[d++])
        number = index_add(t, number, index_times(t, term_leaf(t, TERM_COORD, port->rank - 1 - d), stride));
    return pipeline_at_gate(v->n.l.pipeline,
                            net_assume(v->n.l.graph, nest_value(&v->n, number), (struct range){0, stride - 1}));
}

/* `queued` has the beat, and above it the marks: whether it ends the frame, and then what the kind of port needs. */
static struct channel open_sink(struct mover *v, struct channel queued, int bits, int more)
{
    struct builder *b = v->n.all->b;
    struct module *m = b->top;
    struct net *ends_frame = net_slice(m, queued.data, bits, 1);
    if (v->port->kind == PORT_REGISTERS)
        return shell_register_output(b->shell, v->port, type_range(v->buffer->type),
                                     net_slice(m, queued.data, bits + 1, more), ends_frame);
    struct net *ends = net_and(m, net_and(m, queued.valid, queued.ready), ends_frame);
    shell_join(b->shell, (struct frame_party){net_const(m, 0), ends, ends});
    return shell_stream_output(b->shell, v->port, net_slice(m, queued.data, bits + 1, 1),
                               net_slice(m, queued.data, bits + 2, 1));
}

static bool lower_store(struct mover *v, struct channel sink)
{
    struct nest_lowering *n = &v->n;
    struct builder *b = n->all->b;
    struct module *m = b->top;
    element_outlets *outlets = NEW_ARRAY(b->arena, element_outlets, v->elements.count);
    VEC_EACH(element, v->elements)
        for (int d = 0; d < v->buffer->rank + (v->port->kind == PORT_STREAM); d++)
            outlets[element_at][d] = d < v->buffer->rank ? pipeline_at_gate(n->l.pipeline, bank_turn(n, &element, d))
                                                         : nest_at_gate(n, element.guard);
    struct outlet *number = v->port->kind == PORT_REGISTERS ? element_number(v) : NULL;
    struct net *may_pass = net_wire(m, nest_name(n, "may_read"), FLAG_RANGE), *has_room = NULL;
    if (!nest_schedule(n))
        return false;
    nest_emit(n, may_pass);
    v->gather = builder_pipeline(b, nest_name(n, "gather"));
    struct net *clashes = read_banks(v);
    struct net *marks[] = {outlet_value(n->is_final), sink.data ? NULL : outlet_value(number ? number : v->is_first),
                           sink.data ? NULL : outlet_value(v->ends_row)};
    int mark_count = sink.data ? 0 : COUNT_OF(marks), bits = v->elements.count * v->buffer->type.bits;
    struct channel queued = queue_beats(v, gather_beat(v, outlets, marks, mark_count),
                                        bits + (sink.data ? 0 : 2 + net_width(marks[1])), &has_room);
    if (!queued.data)
        return false;
    net_drive(may_pass, net_and(m, has_room, net_not(m, clashes)));
    sink = sink.data ? sink : open_sink(v, queued, bits, net_width(marks[1]));
    channel_join((struct channel){net_slice(m, queued.data, 0, bits), queued.valid, queued.ready}, sink);
    return nest_close(n, 0, 0, net_const(m, 0));
}

bool lower_transfer(struct nests *all, const struct transfer *transfer)
{
    struct channel beats = transfer->request ? open_dma(all, transfer) : (struct channel){0};
    struct mover *v = NEW(all->b->arena, struct mover);
    if (!diag_ok(all->b->diag))
        return false;
    open_mover(v, all, transfer);
    return v->n.nest->kind == NEST_LOAD ? lower_load(v, beats) : lower_store(v, beats);
}
