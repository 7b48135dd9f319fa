/* The DMAs, which read and write external memory: from bursts to beats, and from beats to bursts. */
#include "hls/shell/dma.h"

enum {
    PAGE_BYTES = 4096,
    BURSTS_PER_FIFO = 4,
    /* The FIFO for a bus word on every clock. A reader's covers the memory's latency of 40 clocks, its own and a
     * burst. A writer's holds the burst that is being made, the one that is being sent, and its own latency. */
    FULL_RATE_READ_WORDS = 80,
    FULL_RATE_WRITE_WORDS = 64,
    LEAST_CHOSEN_WORDS = 32,
    LEAST_WORDS = 4
};

const char *dma_name(const struct dma *dma, const char *part)
{
    return shell_name(dma->shell, dma->shape->name, part);
}

int floor_log2(int64_t value)
{
    return ceil_log2(value + 1) - 1;
}

static int word_units(const struct dma *dma)
{
    return 1 << dma->word_shift;
}

static int word_bits(const struct dma *dma)
{
    return word_units(dma) * dma->unit_bits;
}

static int place_bits(const struct dma *dma)
{
    return ceil_log2(word_units(dma) + dma->beat_units);
}

/* Enough for a beat on every clock in the largest box, at the worst alignment. Twice that beside an input stream,
 * whose source may be a sensor that cannot wait while memory is slow. */
static int choose_fifo_words(const struct dma *dma, int full_rate_words)
{
    int64_t pixels = dma->shape->largest[0];
    int64_t beats = ceil_div(pixels, dma->shape->lanes);
    int64_t words = ceil_div(pixels * dma->pixel_units - 1, word_units(dma)) + 1;
    int64_t enough = MAX(LEAST_CHOSEN_WORDS, ceil_div(full_rate_words * MIN(words, beats), beats));
    return (int)(design_has_port(dma->shell->design, PORT_STREAM, false) ? 2 * enough : enough);
}

void check_alignment(struct shell *shell, sl_type type, struct net *bytes)
{
    struct module *m = shell->m;
    struct net *odd = net_bits(m, bytes, 0, ceil_log2(type_bytes(type)));
    shell->misaligned = net_or(m, shell->misaligned, net_not(m, net_not(m, odd)));
}

/* A register's value in units. */
static struct net *in_units(const struct dma *dma, struct net *bytes)
{
    check_alignment(dma->shell, dma->shape->type, bytes);
    return net_slice(dma->m, bytes, dma->unit_shift, dma->address_bits);
}

static void find_strides(struct dma *dma)
{
    const struct dma_shape *shape = dma->shape;
    const struct port *port = shape->port;
    const struct port_nets *nets = shell_port_nets(dma->shell, port);
    int skipped = port->func && !port_is_list(port) ? MAX(0, port->func->rank - shape->rank) : 0;
    if (skipped > port_channel_rank(port))
        diag_internal(dma->shell->diag, "the DMA %s leaves out dimensions of '%s'", shape->name, port->name);
    dma->base = in_units(dma, nets->address);
    if (shape->offset) {
        struct net *sum = net_add(dma->m, dma->base, net_shr(dma->m, shape->offset, dma->unit_shift));
        dma->base = net_latch(dma->m, dma_name(dma, "base"), net_slice(dma->m, sum, 0, dma->address_bits), NULL);
    }
    wide dense = (wide)dma->pixel_units << dma->unit_shift;
    for (int dim = 1; dim < shape->rank; dim++) {
        dense *= shape->extents[dim - 1];
        struct net *stride = nets->strides[dim + skipped];
        dma->strides[dim] = in_units(dma, stride ? stride : net_const(dma->m, dense));
    }
}

static struct dma dma_new(struct shell *shell, const struct dma_shape *shape, int full_rate_words)
{
    const struct design_options *options = &shell->design->options;
    int bus_bytes = options->bus_bits / 8;
    int element_bytes = type_bytes(shape->type);
    int unit_bytes = MIN(element_bytes, bus_bytes);
    struct dma dma = {.shell = shell, .m = shell->m, .shape = shape};
    dma.unit_shift = ceil_log2(unit_bytes);
    dma.unit_bits = unit_bytes < element_bytes ? 8 * unit_bytes : shape->type.bits;
    dma.pixel_units = shape->port->channels * element_bytes / unit_bytes;
    dma.beat_units = shape->lanes * dma.pixel_units;
    dma.word_shift = ceil_log2(bus_bytes / unit_bytes);
    dma.address_bits = options->address_bits - dma.unit_shift;
    dma.fifo_words = shape->fifo_beats ? MAX(LEAST_WORDS, shape->fifo_beats) : choose_fifo_words(&dma, full_rate_words);
    int longest = MIN(options->max_burst, PAGE_BYTES / bus_bytes);
    dma.burst_shift = floor_log2(MIN(longest, MAX(2, dma.fifo_words / BURSTS_PER_FIFO)));
    find_strides(&dma);
    return dma;
}

/* The bits that an element takes in a beat on the bus's side. */
static int element_bits(const struct dma *dma)
{
    return dma->unit_bits * dma->pixel_units / dma->shape->port->channels;
}

static int beat_elements(const struct dma *dma)
{
    return dma->shape->lanes * dma->shape->port->channels;
}

static struct instance *gearbox_new(const struct dma *dma, const char *block)
{
    struct instance *gearbox = instance_of_block(dma->m, dma_name(dma, block), block, 0);
    instance_parameter(gearbox, "UNIT_BITS", dma->unit_bits);
    instance_parameter(gearbox, "WORD_UNITS", word_units(dma));
    instance_parameter(gearbox, "BEAT_UNITS", dma->beat_units);
    return gearbox;
}

static struct fifo beat_skid(const struct dma *dma)
{
    return shell_fifo(dma->shell, dma_name(dma, "beats"), dma->beat_units * dma->unit_bits, 2);
}

/* The DMA's `idle`, given that it holds no work now. A box that is only offered also holds up the frame's end. */
static struct net *report_idle(const struct dma *dma, const struct dma_box *box, const struct bursts *bursts,
                               struct net *is_empty)
{
    struct module *m = dma->m;
    struct net *busy = flag_new(m, dma_name(dma, "busy"));
    flag_drive(m, busy, net_or(m, net_not(m, net_and(m, is_empty, bursts->is_empty)), bursts->box_ready));
    struct net *pending = flag_new(m, dma_name(dma, "pending"));
    flag_drive(m, pending, box->valid);
    struct net *idle = net_not(m, busy);
    dma->shell->drained = ALL(m, dma->shell->drained, idle, net_not(m, pending));
    return idle;
}

static struct design_dma facts_of(const struct dma *dma, const struct bursts *bursts)
{
    return (struct design_dma){NULL, dma->fifo_words, 1 << dma->burst_shift, bursts->origin_clocks};
}

/* ---- Reading ---- */

struct credit {
    struct net *has_room;
    struct net *is_unused; /* every word asked for has left the FIFO */
};

/* A burst is asked for only when the FIFO has room for the longest, so that the bus is never held up. The count lags
 * a clock: one word is kept in hand for that, and a longer burst is followed by a clock of rest. */
static struct credit count_credit(const struct dma *dma, const struct bursts *bursts, struct net *freed)
{
    struct module *m = dma->m;
    struct net *zero = net_const(m, 0);
    int burst = 1 << dma->burst_shift;
    int most = dma->fifo_words - burst - 1;
    struct net *asked = net_describe(net_and(m, bursts->valid, bursts->ready), "%s_asks", dma->shape->name);

    struct net *charge = net_register(m, dma_name(dma, "charge"), (struct range){-burst, 0});
    register_reset(charge, 0);
    register_drive(charge, net_mux(m, asked, net_xor(m, bursts->length, net_const(m, -1)), zero), net_const(m, 1));
    struct net *refund = flag_new(m, dma_name(dma, "refund"));
    flag_drive(m, refund, freed);
    struct net *rests = flag_new(m, dma_name(dma, "rests"));
    flag_drive(m, rests, net_and(m, asked, net_lt(m, zero, bursts->length)));

    struct net *spare = net_register(m, dma_name(dma, "credit"), (struct range){-burst - 1, most});
    register_reset(spare, most);
    register_drive(spare, net_add(m, net_add(m, spare, charge), refund), net_const(m, 1));
    struct net *must_wait = net_describe(net_or(m, net_lt(m, spare, zero), rests), "%s_lacks_room", dma->shape->name);
    return (struct credit){net_not(m, must_wait),
                           net_and(m, net_eq(m, spare, net_const(m, most)), net_not(m, net_lt(m, charge, zero)))};
}

/* Asks for the bursts, and returns the FIFO in which their words arrive. A word carries its burst's tag: from the top,
 * whether it ends its row, the row's end, and the end of the row's first beat. */
static struct fifo fetch_words(const struct dma *dma, const struct bursts *bursts, struct net **is_empty)
{
    struct module *m = dma->m;
    struct bundle tag = {0};
    struct net *beat_end = net_sub(m, net_add(m, bursts->start, net_const(m, dma->beat_units - 1)), bursts->pad);
    bundle_add(m, &tag, beat_end, place_bits(dma));
    bundle_add(m, &tag, bursts->row_end, dma->word_shift);
    int last_at = bundle_add(m, &tag, bursts->is_last, 1);
    struct fifo words = shell_fifo_for(dma->shell, dma_name(dma, "words"), "hides the memory's latency",
                                       word_bits(dma) + tag.width, dma->fifo_words, NULL);
    struct credit credit = count_credit(dma, bursts, net_and(m, words.out.valid, words.out.ready));
    *is_empty = credit.is_unused;

    struct bus_reader reader = {.word = bursts->word, .length = bursts->length, .tag_bits = tag.width};
    reader.tag = bundle_net(m, &tag);
    reader.valid = net_and(m, bursts->valid, credit.has_room);
    reader.ready = net_wire(m, dma_name(dma, "turn"), FLAG);
    reader.data = net_bus_wire(m, dma_name(dma, "word"), dma->shell->design->options.bus_bits);
    reader.data_tag = net_bus_wire(m, dma_name(dma, "word_tag"), tag.width);
    reader.data_last = net_wire(m, dma_name(dma, "word_last"), FLAG);
    reader.data_valid = words.in.valid;
    bus_add_reader(dma->shell, reader);
    net_drive(bursts->ready, net_and(m, reader.ready, credit.has_room));

    struct bundle word = {0};
    struct net *units = net_resize_fields(m, reader.data, word_units(dma), 8 << dma->unit_shift, dma->unit_bits, false);
    bundle_add(m, &word, units, word_bits(dma));
    bundle_add(m, &word, reader.data_tag, last_at);
    bundle_add(m, &word, net_and(m, net_slice(m, reader.data_tag, last_at, 1), reader.data_last), 1);
    net_drive(words.in.data, bundle_net(m, &word));
    return words;
}

struct dma_ports shell_dma_read(struct shell *shell, const struct dma_shape *shape, const struct dma_box *box)
{
    struct module *m = shell->m;
    int outer =
        module_section(m, shape->name, arena_format(shell->arena, "Reads %s from memory", shape->port->name), NOWHERE);
    struct dma dma = dma_new(shell, shape, FULL_RATE_READ_WORDS);
    struct bursts bursts = bursts_of_boxes(&dma, box);
    struct net *has_no_words = NULL;
    struct channel words = fetch_words(&dma, &bursts, &has_no_words).out;

    int place = place_bits(&dma);
    int tag_at = word_bits(&dma);
    struct instance *unpack = gearbox_new(&dma, "unpack");
    block_takes(shell, unpack, "word", tag_at,
                (struct channel){net_slice(m, words.data, 0, tag_at), words.valid, words.ready});
    instance_input(unpack, "word_beat_end", place, net_slice(m, words.data, tag_at, place));
    instance_input(unpack, "word_row_end", place, net_bits(m, words.data, tag_at + place, dma.word_shift));
    instance_input(unpack, "word_last", 1, net_slice(m, words.data, tag_at + place + dma.word_shift, 1));
    struct fifo beats = beat_skid(&dma);
    block_gives(shell, unpack, "beat", dma.beat_units * dma.unit_bits, beats.in);

    struct dma_ports ports = {.box_ready = bursts.box_ready, .beats = beats.out, .facts = facts_of(&dma, &bursts)};
    ports.beats.data =
        net_resize_fields(m, beats.out.data, beat_elements(&dma), element_bits(&dma), shape->type.bits, false);
    struct net *holds_beats = net_or(m, instance_output(unpack, "busy", 1), beats.out.valid);
    ports.idle = report_idle(&dma, box, &bursts, net_and(m, has_no_words, net_not(m, holds_beats)));
    module_resume(m, outer);
    return ports;
}

/* ---- Writing ---- */

/* Hands the bursts to the packer, and returns each as it comes out again, once its words are made. */
static struct bus_writer pack_bursts(const struct dma *dma, const struct bursts *bursts, struct instance *pack)
{
    struct module *m = dma->m;
    struct net *top = net_const(m, word_units(dma) - 1);
    struct net *end = net_mux(m, bursts->is_last, bursts->row_end, top);
    int length_bits = MAX(1, dma->burst_shift);
    struct bundle request = {0};
    int word_width = dma->address_bits - dma->word_shift;
    bundle_add(m, &request, bursts->word, word_width);
    int length_at = bundle_add(m, &request, bursts->length, dma->burst_shift);
    int start_at = bundle_add(m, &request, bursts->start, dma->word_shift);
    int end_at = bundle_add(m, &request, end, dma->word_shift);

    instance_parameter(pack, "LENGTH_BITS", length_bits);
    instance_parameter(pack, "REQUEST_BITS", request.width);
    instance_input(pack, "burst_request", request.width, bundle_net(m, &request));
    instance_input(pack, "burst_length", length_bits, bursts->length);
    instance_input(pack, "burst_first", 1, bursts->is_first);
    instance_input(pack, "burst_last", 1, bursts->is_last);
    instance_input(pack, "burst_place", place_bits(dma), net_add(m, net_xor(m, top, bursts->start), bursts->pad));
    instance_input(pack, "burst_spare", place_bits(dma), net_xor(m, top, end));
    instance_input(pack, "burst_valid", 1, bursts->valid);
    net_drive(bursts->ready, instance_output(pack, "burst_ready", 1));

    struct net *packed = instance_output(pack, "request_data", request.width);
    struct bus_writer writer = {.word = net_slice(m, packed, 0, word_width)};
    writer.length = net_bits(m, packed, length_at, dma->burst_shift);
    writer.first_byte = net_shl(m, net_bits(m, packed, start_at, dma->word_shift), dma->unit_shift);
    struct net *last_unit = net_shl(m, net_bits(m, packed, end_at, dma->word_shift), dma->unit_shift);
    writer.last_byte = net_or(m, last_unit, net_const(m, (1 << dma->unit_shift) - 1));
    return writer;
}

/* Sends the packer's bursts, and returns whether every one that it has made is answered. */
static struct net *send_bursts(const struct dma *dma, const struct bursts *bursts, struct instance *pack)
{
    struct module *m = dma->m;
    struct bus_writer writer = pack_bursts(dma, bursts, pack);
    struct fifo words = shell_fifo_for(dma->shell, dma_name(dma, "words"), "gathers whole bursts", word_bits(dma),
                                       dma->fifo_words, NULL);
    block_gives(dma->shell, pack, "word", word_bits(dma), words.in);
    writer.data = words.out;
    writer.data.data = net_resize_fields(m, words.out.data, word_units(dma), dma->unit_bits, 8 << dma->unit_shift,
                                         dma->shape->type.kind == SL_INT);

    struct net *unanswered = net_register(m, dma_name(dma, "unanswered"), (struct range){0, WRITES_OUTSTANDING});
    struct net *may_ask = net_lt(m, unanswered, net_const(m, WRITES_OUTSTANDING));
    struct net *wants = instance_output(pack, "request_valid", 1);
    writer.valid = net_and(m, wants, may_ask);
    writer.ready = net_wire(m, dma_name(dma, "turn"), FLAG);
    writer.answered = net_wire(m, dma_name(dma, "answered"), FLAG);
    bus_add_writer(dma->shell, writer);
    instance_input(pack, "request_ready", 1, net_and(m, writer.ready, may_ask));

    struct net *step = net_mux(m, writer.answered, net_const(m, -1), net_const(m, 1));
    register_reset(unanswered, 0);
    register_drive(unanswered, net_add(m, unanswered, step),
                   net_xor(m, writer.answered, net_and(m, writer.valid, writer.ready)));
    return net_and(m, net_not(m, unanswered), net_not(m, wants));
}

struct dma_ports shell_dma_write(struct shell *shell, const struct dma_shape *shape, const struct dma_box *box)
{
    struct module *m = shell->m;
    int outer =
        module_section(m, shape->name, arena_format(shell->arena, "Writes %s to memory", shape->port->name), NOWHERE);
    struct dma dma = dma_new(shell, shape, FULL_RATE_WRITE_WORDS);
    struct bursts bursts = bursts_of_boxes(&dma, box);
    struct fifo beats = beat_skid(&dma);
    struct instance *pack = gearbox_new(&dma, "pack");
    block_takes(shell, pack, "beat", dma.beat_units * dma.unit_bits, beats.out);
    struct net *is_answered = send_bursts(&dma, &bursts, pack);

    struct dma_ports ports = {.box_ready = bursts.box_ready, .beats = beats.in, .facts = facts_of(&dma, &bursts)};
    int count = beat_elements(&dma);
    ports.beats.data = net_bus_wire(m, dma_name(&dma, "beat"), count * shape->type.bits);
    net_drive(beats.in.data, net_resize_fields(m, ports.beats.data, count, shape->type.bits, element_bits(&dma),
                                               shape->type.kind == SL_INT));
    ports.idle = report_idle(&dma, box, &bursts, net_and(m, is_answered, net_not(m, instance_output(pack, "busy", 1))));
    /* A beat that has come before its box also keeps the frame open. */
    shell->drained = net_and(m, shell->drained, net_not(m, beats.out.valid));
    module_resume(m, outer);
    return ports;
}
