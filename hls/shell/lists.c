/* Lists. A pipeline packs the entries that a stage finds into whole beats, at any pace. One further item follows each
 * frame, and sends what is left. The beats leave as a packet, or for memory in runs. */
#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/parts.h"

enum { RUN_BEATS = 32, WAITING_RUNS = 2 };

struct packer {
    struct shell *shell;
    const struct port *port;
    struct pipeline *pipeline;
    struct module *g;
    struct store *store;
    int entry_bits;
    struct net *is_end; /* the item is the one after a frame */
};

/* What an item gives: nets of the graph, and then of the top module. */
enum {
    BEAT,    /* of entries */
    EMITS,   /* the beat is full, or is the list's last */
    ENTRIES, /* in that beat; the last may have none */
    IS_END,
    DROPS,    /* an entry has found no room */
    LENGTH,   /* of the list so far */
    RUN,      /* the entries since the last run ended */
    ENDS_RUN, /* those two are for memory */
    RESULTS
};

static const char *named(const struct packer *k, const char *what)
{
    return arena_format(k->shell->arena, "%s_list_%s", k->port->name, what);
}

void list_new(struct shell *shell, struct port *port)
{
    struct range lengths = {0, port->func->list.capacity};
    struct design_register reg = {.name = arena_format(shell->arena, "%s.count", port->name),
                                  .meaning =
                                      arena_format(shell->arena, "the entries of %s in the latest frame", port->name),
                                  .role = ROLE_COUNT,
                                  .bits = range_bits(lengths)};
    struct net *count = shell_port_nets(shell, port)->count = net_register(shell->m, reg.name, lengths);
    register_reset(count, 0);
    register_list(shell, &reg);
    register_show(shell, &reg, count);
    port->count_offset = reg.offset;
}

/* ---- Packing ---- */

/* A number up to `most` that items pass on. */
static struct net *counter_new(const struct packer *k, const char *what, wide most)
{
    if (!most)
        return net_const(k->g, 0);
    struct net *column = store_column(k->store, named(k, what), (struct range){0, most});
    store_reset(k->store, column, 0);
    return column;
}

/* Each frame begins with 0. */
static void counter_set(const struct packer *k, struct net *counter, struct net *next)
{
    if (!net_is_const(counter, NULL))
        store_set(k->store, counter, net_mux(k->g, k->is_end, net_const(k->g, 0), next));
}

/* Moves the beat's entries to its low lanes, and returns how many there are. */
static struct net *close_ranks(const struct packer *k, struct net *beat, struct net **entries)
{
    struct module *g = k->g;
    int bits = k->port->func->types[0].bits;
    struct net *count = net_const(g, 0);
    for (int lane = 0; lane < k->port->lanes; lane++) {
        int low = lane * (k->entry_bits + bits);
        struct net *entry = entries[lane] = net_slice(g, beat, low, k->entry_bits);
        /* A lane without an entry takes the next one's place only until that comes. */
        for (int rank = 0; rank < lane; rank++)
            entries[rank] = net_mux(g, net_eq(g, count, net_const(g, rank)), entry, entries[rank]);
        struct net *is_kept =
            net_not(g, net_or(g, k->is_end, net_not(g, net_slice(g, beat, low + k->entry_bits, bits))));
        count =
            net_describe(net_add(g, count, net_describe(is_kept, "%s", named(k, "has_entry"))), "%s", named(k, "new"));
    }
    return count;
}

/* value % lanes, for one that is below twice that. */
static struct net *in_beat(const struct packer *k, struct net *value)
{
    struct module *g = k->g;
    struct net *lanes = net_const(g, k->port->lanes);
    return net_assume(g, net_mux(g, net_lt(g, value, lanes), value, net_sub(g, value, lanes)),
                      (struct range){0, k->port->lanes - 1});
}

/* The `held` entries of earlier items, and then the new ones. Of those, `count` stay in their slots for later items. */
static struct net *fill_beat(const struct packer *k, struct net *const *entries, struct net *held, struct net *count)
{
    struct module *g = k->g;
    int lanes = k->port->lanes, bits = k->port->func->types[0].bits;
    bool is_signed = bits > MAX_NUMBER_BITS; /* a store holds numbers, and not buses */
    struct bundle beat = {0};
    for (int slot = 0; slot < lanes; slot++) {
        struct net *rank = in_beat(k, net_sub(g, net_const(g, lanes + slot), held));
        struct net *entry = net_choose(g, rank, entries, lanes);
        for (int low = 0; low < k->entry_bits; low += bits) {
            struct net *value = net_wrap(g, net_slice(g, entry, low, bits), bits, is_signed);
            if (slot < lanes - 1) {
                struct net *kept = store_column(k->store, named(k, "slot"), range_of_bits(bits, is_signed));
                store_set(k->store, kept, net_mux(g, net_lt(g, rank, count), value, kept));
                value = net_mux(g, net_lt(g, net_const(g, slot), held), kept, value);
            }
            bundle_add(g, &beat, value, bits);
        }
    }
    return net_describe(bundle_net(g, &beat), "%s", named(k, "beat"));
}

static void pack(const struct packer *k, struct net *beat, struct net **results)
{
    struct module *g = k->g;
    const struct port *port = k->port;
    struct net **entries = NEW_ARRAY(k->shell->arena, struct net *, port->lanes);
    struct net *lanes = net_const(g, port->lanes), *capacity = net_const(g, port->func->list.capacity);
    struct net *count = close_ranks(k, beat, entries);

    /* Dropped entries count too, which keeps the comparison out of the recurrence. */
    struct net *found = counter_new(k, "found", func_elements(port->func) / func_channels(port->func));
    counter_set(k, found, net_add(g, found, count));
    results[LENGTH] = net_extremum(g, found, capacity, false);
    struct net *room =
        net_assume(g, net_sub(g, capacity, results[LENGTH]), (struct range){0, port->func->list.capacity});
    results[DROPS] = net_lt(g, room, count);
    count = net_assume(g, net_mux(g, results[DROPS], room, count), (struct range){0, port->lanes});

    struct net *held = counter_new(k, "held", port->lanes - 1), *all = net_add(g, held, count);
    counter_set(k, held, in_beat(k, all));
    struct net *is_full = net_not(g, net_lt(g, all, lanes));
    results[BEAT] = fill_beat(k, entries, held, count);
    results[EMITS] = net_or(g, is_full, k->is_end);
    results[ENTRIES] = net_mux(g, k->is_end, held, lanes);
    results[IS_END] = k->is_end;

    struct net *beats = counter_new(k, "run_beats", port->kind == PORT_MEMORY ? RUN_BEATS - 1 : 0);
    counter_set(k, beats, net_slice(g, net_add(g, beats, is_full), 0, ceil_log2(RUN_BEATS)));
    results[RUN] = net_add(g, net_mul(g, beats, lanes), results[ENTRIES]);
    results[ENDS_RUN] = net_or(g, k->is_end, net_and(g, is_full, net_eq(g, beats, net_const(g, RUN_BEATS - 1))));
}

/* ---- Leaving. Each takes the results where `moves` is 1, and returns whether it has room for more. ---- */

static void join_frames(const struct packer *k, struct net *ends)
{
    shell_join(k->shell, (struct frame_party){net_const(k->shell->m, 0), ends, ends});
}

static struct net *send_packet(const struct packer *k, struct net *const *results, struct net *moves)
{
    struct module *m = k->shell->m;
    const struct port *port = k->port;
    struct port_nets *nets = shell_port_nets(k->shell, port);
    struct bundle beat = {0}, keep = {0};
    bundle_add(m, &beat, results[BEAT], port->lanes * k->entry_bits);
    int last_at = bundle_add(m, &beat, results[IS_END], 1);
    for (int lane = 0; lane < port->lanes; lane++)
        bundle_add(m, &beat, net_lt(m, net_const(m, lane), results[ENTRIES]), 1);
    struct fifo skid = shell_fifo(k->shell, named(k, "skid"), beat.width, 2);
    net_drive(skid.in.data, bundle_net(m, &beat));
    net_drive(skid.in.valid, net_and(m, moves, results[EMITS]));

    for (int byte = 0; byte < port->data_bits / 8; byte++)
        bundle_add(m, &keep, net_slice(m, skid.out.data, last_at + 1 + byte / entry_bytes(port), 1), 1);
    struct net *is_last = net_slice(m, skid.out.data, last_at, 1);
    struct net *data = net_resize_fields(m, net_slice(m, skid.out.data, 0, last_at), port->lanes, k->entry_bits,
                                         8 * entry_bytes(port), false);
    channel_join((struct channel){data, skid.out.valid, skid.out.ready}, nets->pins);
    net_drive(nets->keep, bundle_net(m, &keep));
    net_drive(nets->last, is_last);
    net_drive(nets->first, net_const(m, 0));
    nets->is_claimed = true;
    join_frames(k, net_and(m, moves, results[IS_END]));
    return skid.in.ready;
}

static struct net *send_runs(const struct packer *k, struct net *const *results, struct net *moves)
{
    struct shell *shell = k->shell;
    struct module *m = shell->m;
    const struct port *port = k->port;
    int64_t capacity = port->func->list.capacity;
    struct fifo beats = shell_fifo_for(shell, named(k, "beats"), "gathers a run of entries",
                                       port->lanes * k->entry_bits, (int64_t)2 * RUN_BEATS, NULL);
    net_drive(beats.in.data, results[BEAT]);
    net_drive(beats.in.valid, ALL(m, moves, results[EMITS], net_lt(m, net_const(m, 0), results[ENTRIES])));
    struct bundle run = {0};
    bundle_add(m, &run, results[IS_END], 1);
    bundle_add(m, &run, results[RUN], ceil_log2(RUN_BEATS * port->lanes + 1));
    struct fifo runs = shell_fifo(shell, named(k, "runs"), run.width, WAITING_RUNS);
    net_drive(runs.in.data, bundle_net(m, &run));
    net_drive(runs.in.valid, net_and(m, moves, results[ENDS_RUN]));

    struct net *count = net_shr(m, runs.out.data, 1), *is_last = net_slice(m, runs.out.data, 0, 1);
    struct net *is_empty = net_not(m, count), *origin = net_register(m, named(k, "place"), (struct range){0, capacity});
    struct dma_shape shape = {.name = named(k, "store"),
                              .port = port,
                              .type = port->func->types[0],
                              .rank = 1,
                              .extents = {capacity},
                              .largest = {MIN((int64_t)RUN_BEATS * port->lanes, capacity)},
                              .lanes = port->lanes};
    struct dma_box box = {
        .origin = {origin}, .count = {count}, .valid = net_and(m, runs.out.valid, net_not(m, is_empty))};
    struct dma_ports dma = shell_dma_write(shell, &shape, &box);
    channel_join(beats.out, dma.beats);
    struct net *leaves = net_and(m, runs.out.valid, net_or(m, is_empty, dma.box_ready));
    net_drive(runs.out.ready, leaves);
    register_reset(origin, 0);
    register_drive(origin, net_mux(m, is_last, net_const(m, 0), net_add(m, origin, count)), leaves);
    join_frames(k, net_and(m, leaves, is_last));
    return net_and(m, beats.in.ready, runs.in.ready);
}

struct channel shell_list_output(struct shell *shell, const struct port *port, struct net *ends_frame)
{
    struct module *m = shell->m;
    int bits = port->func->types[0].bits, width = port->lanes * (port->channels + 1) * bits;
    struct packer k = {.shell = shell, .port = port, .entry_bits = port->channels * bits};
    int outer = module_section(m, named(&k, "packer"), arena_format(shell->arena, "Packs the list %s", port->name),
                               port->func->where);
    struct net *data = net_bus_wire(m, named(&k, "points"), width), *closes = flag_new(m, named(&k, "closes"));
    struct fifo points = shell_fifo(shell, named(&k, "input"), width + 1, 2);
    net_drive(points.in.data, net_concat(m, (struct net *[]){data, ends_frame}, (int[]){width, 1}, 2));

    k.pipeline = shell_pipeline(shell, named(&k, "packer"));
    k.g = pipeline_graph(k.pipeline);
    k.store = pipeline_store(k.pipeline, named(&k, "state"), 1, NULL, net_const(k.g, 1), (struct hazard){0, 1});
    k.is_end = pipeline_source(k.pipeline, closes);
    struct net *results[RESULTS];
    struct outlet *outlets[RESULTS];
    pack(&k, pipeline_source(k.pipeline, points.out.data), results);
    for (int i = 0; i < RESULTS; i++)
        outlets[i] = pipeline_at_exit(k.pipeline, results[i]);
    if (shell_schedule(shell, k.pipeline)) {
        struct net *has_room = net_wire(m, named(&k, "has_room"), FLAG);
        struct pipeline_control control = {net_or(m, closes, points.out.valid), net_const(m, 1), has_room};
        struct net *taken = pipeline_emit(k.pipeline, control).taken,
                   *moves = net_and(m, outlet_valid(outlets[0]), has_room);
        net_drive(points.out.ready, net_and(m, has_room, net_not(m, closes)));
        register_drive(closes, net_and(m, net_not(m, closes), net_slice(m, points.out.data, width, 1)), taken);
        for (int i = 0; i < RESULTS; i++)
            results[i] = outlet_value(outlets[i]);
        net_drive(has_room, (port->kind == PORT_MEMORY ? send_runs : send_packet)(&k, results, moves));
        register_drive(shell_port_nets(shell, port)->count, results[LENGTH], net_and(m, moves, results[IS_END]));
        shell_report(shell, ERROR_FLAG_LIST, net_and(m, moves, results[DROPS]));
    }
    module_resume(m, outer);
    return (struct channel){data, points.in.valid, points.in.ready};
}
