/* Sends writes to memory in their order. Entries that follow each other are gathered into a run, which is one box for
 * the DMA. A run leaves when the next entry lies elsewhere, when it is long enough, or when no entry has come for a
 * while. */
#include "hls/nests/parts.h"
#include "hls/operators/operators.h"

enum { WAITING_ENTRIES = 16, LONGEST_RUN = 64, PATIENCE = 255, WAITING_BOXES = 2, LAST_WRITE_CLOCKS = 3 };

static int index_bits(const struct nest_buffer *buffer, int d)
{
    return MAX(ceil_log2(buffer->outbox->extents[d]), 1);
}

static int address_bits(const struct nest_buffer *buffer, int rank)
{
    int bits = 0;
    for (int d = 0; d < rank; d++)
        bits += index_bits(buffer, d);
    return bits;
}

struct net *outbox_address(struct nest_lowering *n, const struct nest_access *write)
{
    struct net *fields[MAX_RANK];
    int widths[MAX_RANK];
    for (int d = 0; d < write->buffer->rank; d++) {
        fields[d] = nest_value(n, write->indices[d]);
        widths[d] = index_bits(write->buffer, d);
    }
    return net_describe(net_concat(n->l.graph, fields, widths, write->buffer->rank), "%s_place", write->buffer->name);
}

struct outbox {
    struct builder *b;
    const struct nest_buffer *buffer;
    int address_bits, data_bits;
};

static const char *part_name(const struct outbox *o, const char *what)
{
    return arena_format(o->b->arena, "%s_outbox_%s", o->buffer->name, what);
}

static struct net *counter_new(const struct outbox *o, const char *what, int most)
{
    struct net *counter = net_register(o->b->top, part_name(o, what), (struct range){0, most});
    register_reset(counter, 0);
    return counter;
}

static struct net *plus(struct module *m, struct net *value, wide amount)
{
    return net_add(m, value, net_const(m, amount));
}

/* Nothing stops a step once it has passed its gate, so the queue has room for all those besides. */
static struct channel queue_entries(const struct outbox *o, const struct buffer_rams *rams, struct bank_write entry,
                                    struct net **is_empty)
{
    struct module *m = o->b->top;
    int depth = WAITING_ENTRIES + rams->under_way + 2;
    struct fifo queue = shell_fifo(o->b->shell, part_name(o, "entries"), o->address_bits + o->data_bits, depth);
    net_drive(queue.in.data,
              net_concat(m, (struct net *[]){entry.address, entry.data}, (int[]){o->address_bits, o->data_bits}, 2));
    net_drive(queue.in.valid, entry.enable);
    struct net *count = counter_new(o, "waiting", depth), *has_room = counter_new(o, "is_open", 1);
    struct net *leaves = net_and(m, queue.out.valid, queue.out.ready);
    register_drive(count, net_add(m, count, net_mux(m, leaves, net_const(m, -1), net_const(m, 1))),
                   net_xor(m, leaves, entry.enable));
    register_drive(has_room, net_lt(m, count, net_const(m, WAITING_ENTRIES)), net_const(m, 1));
    net_drive(rams->has_room, has_room);
    *is_empty = net_eq(m, count, net_const(m, 0));
    return queue.out;
}

/* A box has the address of its run, and above that the number of its entries. Returns whether all that have been taken
 * are in memory. */
static struct net *send_runs(const struct outbox *o, struct channel boxes, struct channel data)
{
    struct module *m = o->b->top;
    const struct nest_buffer *buffer = o->buffer;
    const struct plan_port *port = buffer->outbox;
    struct dma_shape shape = {.name = part_name(o, "store"),
                              .port = o->b->ports[port->id],
                              .type = port->type,
                              .rank = port->rank,
                              .lanes = buffer->entry_size};
    struct dma_box box = {.valid = boxes.valid};
    struct net *entries = net_assume(m, net_shr(m, boxes.data, o->address_bits), (struct range){1, LONGEST_RUN});
    for (int d = 0; d < port->rank; d++) {
        int64_t each = d ? 1 : buffer->entry_size;
        shape.extents[d] = port->extents[d];
        shape.largest[d] = MIN(each * (d == buffer->along ? LONGEST_RUN : 1), port->extents[d]);
        box.origin[d] = net_assume(m, net_slice(m, boxes.data, address_bits(buffer, d), index_bits(buffer, d)),
                                   (struct range){0, port->extents[d] - 1});
        box.count[d] = d == buffer->along ? net_mul(m, entries, net_const(m, each)) : net_const(m, each);
        box.count[d] = net_assume(m, box.count[d], (struct range){1, MAX(shape.largest[d], each)});
    }
    struct dma_ports dma = shell_dma_write(o->b->shell, &shape, &box);
    net_drive(boxes.ready, dma.box_ready);
    channel_join(data, dma.beats);
    VEC_PUSH(o->b->arena, o->b->design->dmas, dma.facts);
    return dma.idle;
}

/* `is_quiet` has a gap of a clock or two wherever an entry passes from one part to the next. */
static void report_settled(const struct outbox *o, struct net *is_settled, struct net *is_quiet)
{
    enum { QUIET_CLOCKS = 4 };
    struct module *m = o->b->top;
    struct net *clocks = counter_new(o, "idle_clocks", QUIET_CLOCKS), *is_enough = counter_new(o, "has_settled", 1);
    struct net *has_waited = net_eq(m, clocks, net_const(m, QUIET_CLOCKS));
    register_drive(clocks, net_mux(m, is_quiet, plus(m, clocks, 1), net_const(m, 0)),
                   net_not(m, net_and(m, is_quiet, has_waited)));
    register_drive(is_enough, net_and(m, is_quiet, has_waited), net_const(m, 1));
    net_drive(is_settled, is_enough);
}

/* The address just after an entry's, unless that lies at the end of its dimension's field. */
static struct net *address_after(const struct outbox *o, struct net *address, struct net **is_at_end)
{
    struct module *m = o->b->top;
    int along = o->buffer->along, low = address_bits(o->buffer, along), bits = index_bits(o->buffer, along);
    int step = along ? 1 : o->buffer->entry_size;
    *is_at_end = net_lt(m, net_const(m, ((wide)1 << bits) - 1 - step), net_slice(m, address, low, bits));
    return net_slice(m, plus(m, address, (wide)step << low), 0, o->address_bits);
}

void outbox_close(struct nests *all, const struct nest_buffer *buffer, struct bank_write entry)
{
    struct builder *b = all->b;
    struct module *m = b->top;
    struct outbox o = {b, buffer, address_bits(buffer, buffer->rank), buffer->entry_size * buffer->type.bits};
    struct net *is_empty = NULL, *is_at_end = NULL, *zero = net_const(m, 0), *always = net_const(m, 1),
               *are_done = always;
    struct channel entries = queue_entries(&o, &all->rams[buffer->id], entry, &is_empty);
    struct net *is_settled = all->rams[buffer->id].is_settled;
    int count_bits = ceil_log2(LONGEST_RUN + 1);
    struct fifo data = shell_fifo(b->shell, part_name(&o, "data"), o.data_bits, 2 * LONGEST_RUN);
    struct fifo boxes = shell_fifo(b->shell, part_name(&o, "boxes"), o.address_bits + count_bits, WAITING_BOXES);
    struct range addresses = range_of_bits(o.address_bits, false);
    struct net *first = net_register(m, part_name(&o, "first"), addresses),
               *next = net_register(m, part_name(&o, "next"), addresses);
    struct net *length = counter_new(&o, "length", LONGEST_RUN), *quiet = counter_new(&o, "quiet", PATIENCE);
    struct net *has_run = counter_new(&o, "has_run", 1), *is_full = counter_new(&o, "run_is_full", 1);
    struct net *address = net_slice(m, entries.data, 0, o.address_bits);
    VEC_EACH(stage, all->copy->phase->stages)
        VEC_EACH(write, stage->nest->writes)
            are_done = write.buffer == buffer ? net_and(m, are_done, all->progress[stage->id].is_done) : are_done;

    /* A stage is done a little before its last write counts here. */
    for (int i = 0; i < LAST_WRITE_CLOCKS; i++) {
        struct net *later = counter_new(&o, "writers_are_done", 1);
        register_drive(later, are_done, always);
        are_done = later;
    }

    struct net *joins = net_and(m, net_and(m, has_run, net_not(m, is_full)), net_eq(m, address, next));
    struct net *is_stale = net_or(m, net_or(m, is_full, net_eq(m, quiet, net_const(m, PATIENCE))),
                                  is_settled ? is_empty : net_and(m, are_done, is_empty));
    struct net *ends = net_and(m, has_run, net_mux(m, entries.valid, net_not(m, joins), is_stale));
    struct net *may_take = net_and(m, data.in.ready, net_or(m, net_not(m, ends), boxes.in.ready));
    struct net *takes = net_describe(net_and(m, entries.valid, may_take), "%s", part_name(&o, "takes"));
    struct net *leaves = net_describe(net_and(m, ends, boxes.in.ready), "%s", part_name(&o, "run_leaves"));
    net_drive(entries.ready, may_take);
    net_drive(data.in.data, net_slice(m, entries.data, o.address_bits, o.data_bits));
    net_drive(data.in.valid, takes);
    net_drive(boxes.in.data, net_concat(m, (struct net *[]){first, length}, (int[]){o.address_bits, count_bits}, 2));
    net_drive(boxes.in.valid, ends);
    register_drive(first, address, net_and(m, takes, net_not(m, joins)));
    register_drive(next, address_after(&o, address, &is_at_end), takes);
    register_drive(length, net_mux(m, joins, plus(m, length, 1), always), takes);
    register_drive(is_full, net_or(m, is_at_end, net_and(m, joins, net_eq(m, length, net_const(m, LONGEST_RUN - 1)))),
                   takes);
    register_drive(has_run, takes, net_or(m, takes, leaves));
    register_drive(quiet, net_mux(m, takes, zero, plus(m, quiet, 1)), net_or(m, takes, net_not(m, is_stale)));
    struct net *is_idle = send_runs(&o, boxes.out, data.out);
    struct net *has_left = net_and(m, is_empty, net_not(m, net_or(m, has_run, boxes.out.valid)));
    if (is_settled)
        report_settled(&o, is_settled, net_and(m, has_left, is_idle));
    *all->copy->is_done = net_and(m, *all->copy->is_done, net_and(m, are_done, has_left));
}
