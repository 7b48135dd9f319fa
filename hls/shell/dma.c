/* The DMA engines: from bursts to beats, and from beats to bursts. */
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

const char *engine_name(const struct engine *engine, const char *part)
{
    return shell_name(engine->shell, engine->shape->name, part);
}

static int floor_log2(int64_t value)
{
    return ceil_log2(value + 1) - 1;
}

static int word_units(const struct engine *engine)
{
    return 1 << engine->word_shift;
}

static int word_bits(const struct engine *engine)
{
    return word_units(engine) * engine->unit_bits;
}

static int place_bits(const struct engine *engine)
{
    return ceil_log2(word_units(engine) + engine->beat_units);
}

/* Enough for a beat on every clock in the largest box, at the worst alignment. Twice that beside an input stream,
 * whose source may be a sensor that cannot wait while memory is slow. */
static int choose_fifo_words(const struct engine *engine, int full_rate_words)
{
    int64_t pixels = engine->shape->largest[0];
    int64_t beats = ceil_div(pixels, engine->shape->lanes);
    int64_t words = ceil_div(pixels * engine->pixel_units - 1, word_units(engine)) + 1;
    int64_t enough = MAX(LEAST_CHOSEN_WORDS, ceil_div(full_rate_words * MIN(words, beats), beats));
    return (int)(design_has_port(engine->shell->design, PORT_STREAM, false) ? 2 * enough : enough);
}

/* A register's value in units. One that is not a multiple of an element raises the alignment flag. */
static struct net *in_units(const struct engine *engine, struct net *bytes)
{
    struct module *m = engine->m;
    struct net *odd = net_bits(m, bytes, 0, ceil_log2(type_bytes(engine->shape->type)));
    engine->shell->misaligned = net_or(m, engine->shell->misaligned, net_not(m, net_not(m, odd)));
    return net_slice(m, bytes, engine->unit_shift, engine->address_bits);
}

static void find_strides(struct engine *engine)
{
    const struct dma_shape *shape = engine->shape;
    const struct port *port = shape->port;
    const struct port_nets *nets = shell_port_nets(engine->shell, port);
    int skipped = port->func ? MAX(0, port->func->rank - shape->rank) : 0;
    if (skipped > port_channel_rank(port))
        diag_internal(engine->shell->diag, "the engine %s leaves out dimensions of '%s'", shape->name, port->name);
    engine->base = in_units(engine, nets->address);
    if (shape->offset) {
        struct net *sum = net_add(engine->m, engine->base, net_shr(engine->m, shape->offset, engine->unit_shift));
        engine->base =
            net_latch(engine->m, engine_name(engine, "base"), net_slice(engine->m, sum, 0, engine->address_bits), NULL);
    }
    wide dense = (wide)engine->pixel_units << engine->unit_shift;
    for (int dim = 1; dim < shape->rank; dim++) {
        dense *= shape->extents[dim - 1];
        struct net *stride = nets->strides[dim + skipped];
        engine->strides[dim] = in_units(engine, stride ? stride : net_const(engine->m, dense));
    }
}

static struct engine engine_new(struct shell *shell, const struct dma_shape *shape, int full_rate_words)
{
    const struct design_options *options = &shell->design->options;
    int bus_bytes = options->bus_bits / 8;
    int element_bytes = type_bytes(shape->type);
    int unit_bytes = MIN(element_bytes, bus_bytes);
    struct engine engine = {.shell = shell, .m = shell->m, .shape = shape};
    engine.unit_shift = ceil_log2(unit_bytes);
    engine.unit_bits = unit_bytes < element_bytes ? 8 * unit_bytes : shape->type.bits;
    engine.pixel_units = shape->port->channels * element_bytes / unit_bytes;
    engine.beat_units = shape->lanes * engine.pixel_units;
    engine.word_shift = ceil_log2(bus_bytes / unit_bytes);
    engine.address_bits = options->address_bits - engine.unit_shift;
    engine.fifo_words =
        shape->fifo_beats ? MAX(LEAST_WORDS, shape->fifo_beats) : choose_fifo_words(&engine, full_rate_words);
    int longest = MIN(options->max_burst, PAGE_BYTES / bus_bytes);
    engine.burst_shift = floor_log2(MIN(longest, MAX(2, engine.fifo_words / BURSTS_PER_FIFO)));
    find_strides(&engine);
    return engine;
}

/* The bits that an element takes in a beat on the bus's side. */
static int element_bits(const struct engine *engine)
{
    return engine->unit_bits * engine->pixel_units / engine->shape->port->channels;
}

static int beat_elements(const struct engine *engine)
{
    return engine->shape->lanes * engine->shape->port->channels;
}

static struct instance *gearbox_new(const struct engine *engine, const char *block)
{
    struct instance *gearbox = instance_of_block(engine->m, engine_name(engine, block), block, 0);
    instance_parameter(gearbox, "UNIT_BITS", engine->unit_bits);
    instance_parameter(gearbox, "WORD_UNITS", word_units(engine));
    instance_parameter(gearbox, "BEAT_UNITS", engine->beat_units);
    return gearbox;
}

static struct fifo beat_skid(const struct engine *engine)
{
    return shell_fifo(engine->shell, engine_name(engine, "beats"), engine->beat_units * engine->unit_bits, 2);
}

/* The engine's `idle`, given that it holds no work now. A box that is only offered also holds up the frame's end. */
static struct net *report_idle(const struct engine *engine, const struct dma_box *box, const struct bursts *bursts,
                               struct net *is_empty)
{
    struct module *m = engine->m;
    struct net *busy = flag_new(m, engine_name(engine, "busy"));
    flag_drive(m, busy, net_or(m, net_not(m, net_and(m, is_empty, bursts->is_empty)), bursts->box_ready));
    struct net *pending = flag_new(m, engine_name(engine, "pending"));
    flag_drive(m, pending, box->valid);
    struct net *idle = net_not(m, busy);
    engine->shell->drained = ALL(m, engine->shell->drained, idle, net_not(m, pending));
    return idle;
}

static struct design_engine facts_of(const struct engine *engine, const struct bursts *bursts)
{
    return (struct design_engine){NULL, engine->fifo_words, 1 << engine->burst_shift, bursts->origin_clocks};
}

/* ---- Reading ---- */

struct credit {
    struct net *has_room;
    struct net *is_unused; /* every word asked for has left the FIFO */
};

/* A burst is asked for only when the FIFO has room for the longest, so that the bus is never held up. The count lags
 * a clock: one word is kept in hand for that, and a longer burst is followed by a clock of rest. */
static struct credit count_credit(const struct engine *engine, const struct bursts *bursts, struct net *freed)
{
    struct module *m = engine->m;
    struct net *zero = net_const(m, 0);
    int burst = 1 << engine->burst_shift;
    int most = engine->fifo_words - burst - 1;
    struct net *asked = net_and(m, bursts->valid, bursts->ready);

    struct net *charge = net_register(m, engine_name(engine, "charge"), (struct range){-burst, 0});
    register_reset(charge, 0);
    register_drive(charge, net_mux(m, asked, net_xor(m, bursts->length, net_const(m, -1)), zero), net_const(m, 1));
    struct net *refund = flag_new(m, engine_name(engine, "refund"));
    flag_drive(m, refund, freed);
    struct net *rests = flag_new(m, engine_name(engine, "rests"));
    flag_drive(m, rests, net_and(m, asked, net_lt(m, zero, bursts->length)));

    struct net *spare = net_register(m, engine_name(engine, "credit"), (struct range){-burst - 1, most});
    register_reset(spare, most);
    register_drive(spare, net_add(m, net_add(m, spare, charge), refund), net_const(m, 1));
    return (struct credit){net_not(m, net_or(m, net_lt(m, spare, zero), rests)),
                           net_and(m, net_eq(m, spare, net_const(m, most)), net_not(m, net_lt(m, charge, zero)))};
}

/* Asks for the bursts, and returns the FIFO in which their words arrive. A word carries its burst's tag: from the top,
 * whether it ends its row, the row's end, and the end of the row's first beat. */
static struct fifo fetch_words(const struct engine *engine, const struct bursts *bursts, struct net **is_empty)
{
    struct module *m = engine->m;
    struct bundle tag = {0};
    struct net *beat_end = net_sub(m, net_add(m, bursts->start, net_const(m, engine->beat_units - 1)), bursts->pad);
    bundle_add(m, &tag, beat_end, place_bits(engine));
    bundle_add(m, &tag, bursts->row_end, engine->word_shift);
    int last_at = bundle_add(m, &tag, bursts->is_last, 1);
    struct fifo words = shell_fifo_for(engine->shell, engine_name(engine, "words"), "hides the memory's latency",
                                       word_bits(engine) + tag.width, engine->fifo_words, NULL);
    struct credit credit = count_credit(engine, bursts, net_and(m, words.out.valid, words.out.ready));
    *is_empty = credit.is_unused;

    struct bus_reader reader = {.word = bursts->word, .length = bursts->length, .tag_bits = tag.width};
    reader.tag = bundle_net(m, &tag);
    reader.valid = net_and(m, bursts->valid, credit.has_room);
    reader.ready = net_wire(m, engine_name(engine, "turn"), FLAG);
    reader.data = net_bus_wire(m, engine_name(engine, "word"), engine->shell->design->options.bus_bits);
    reader.data_tag = net_bus_wire(m, engine_name(engine, "word_tag"), tag.width);
    reader.data_last = net_wire(m, engine_name(engine, "word_last"), FLAG);
    reader.data_valid = words.in.valid;
    bus_add_reader(engine->shell, reader);
    net_drive(bursts->ready, net_and(m, reader.ready, credit.has_room));

    struct bundle word = {0};
    struct net *units =
        net_resize_fields(m, reader.data, word_units(engine), 8 << engine->unit_shift, engine->unit_bits, false);
    bundle_add(m, &word, units, word_bits(engine));
    bundle_add(m, &word, reader.data_tag, last_at);
    bundle_add(m, &word, net_and(m, net_slice(m, reader.data_tag, last_at, 1), reader.data_last), 1);
    net_drive(words.in.data, bundle_net(m, &word));
    return words;
}

struct dma shell_dma_read(struct shell *shell, const struct dma_shape *shape, const struct dma_box *box)
{
    struct module *m = shell->m;
    int outer =
        module_section(m, shape->name, arena_format(shell->arena, "Reads %s from memory", shape->port->name), NOWHERE);
    struct engine engine = engine_new(shell, shape, FULL_RATE_READ_WORDS);
    struct bursts bursts = bursts_of_boxes(&engine, box);
    struct net *has_no_words = NULL;
    struct channel words = fetch_words(&engine, &bursts, &has_no_words).out;

    int place = place_bits(&engine);
    int tag_at = word_bits(&engine);
    struct instance *unpack = gearbox_new(&engine, "unpack");
    block_takes(shell, unpack, "word", tag_at,
                (struct channel){net_slice(m, words.data, 0, tag_at), words.valid, words.ready});
    instance_input(unpack, "word_beat_end", place, net_slice(m, words.data, tag_at, place));
    instance_input(unpack, "word_row_end", place, net_bits(m, words.data, tag_at + place, engine.word_shift));
    instance_input(unpack, "word_last", 1, net_slice(m, words.data, tag_at + place + engine.word_shift, 1));
    struct fifo beats = beat_skid(&engine);
    block_gives(shell, unpack, "beat", engine.beat_units * engine.unit_bits, beats.in);

    struct dma dma = {.box_ready = bursts.box_ready, .beats = beats.out, .facts = facts_of(&engine, &bursts)};
    dma.beats.data =
        net_resize_fields(m, beats.out.data, beat_elements(&engine), element_bits(&engine), shape->type.bits, false);
    struct net *holds_beats = net_or(m, instance_output(unpack, "busy", 1), beats.out.valid);
    dma.idle = report_idle(&engine, box, &bursts, net_and(m, has_no_words, net_not(m, holds_beats)));
    module_resume(m, outer);
    return dma;
}

/* ---- Writing ---- */

/* Hands the bursts to the packer, and returns each as it comes out again, once its words are made. */
static struct bus_writer pack_bursts(const struct engine *engine, const struct bursts *bursts, struct instance *pack)
{
    struct module *m = engine->m;
    struct net *top = net_const(m, word_units(engine) - 1);
    struct net *end = net_mux(m, bursts->is_last, bursts->row_end, top);
    int length_bits = MAX(1, engine->burst_shift);
    struct bundle request = {0};
    int word_width = engine->address_bits - engine->word_shift;
    bundle_add(m, &request, bursts->word, word_width);
    int length_at = bundle_add(m, &request, bursts->length, engine->burst_shift);
    int start_at = bundle_add(m, &request, bursts->start, engine->word_shift);
    int end_at = bundle_add(m, &request, end, engine->word_shift);

    instance_parameter(pack, "LENGTH_BITS", length_bits);
    instance_parameter(pack, "REQUEST_BITS", request.width);
    instance_input(pack, "burst_request", request.width, bundle_net(m, &request));
    instance_input(pack, "burst_length", length_bits, bursts->length);
    instance_input(pack, "burst_first", 1, bursts->is_first);
    instance_input(pack, "burst_last", 1, bursts->is_last);
    instance_input(pack, "burst_place", place_bits(engine), net_add(m, net_xor(m, top, bursts->start), bursts->pad));
    instance_input(pack, "burst_spare", place_bits(engine), net_xor(m, top, end));
    instance_input(pack, "burst_valid", 1, bursts->valid);
    net_drive(bursts->ready, instance_output(pack, "burst_ready", 1));

    struct net *packed = instance_output(pack, "request_data", request.width);
    struct bus_writer writer = {.word = net_slice(m, packed, 0, word_width)};
    writer.length = net_bits(m, packed, length_at, engine->burst_shift);
    writer.first_byte = net_shl(m, net_bits(m, packed, start_at, engine->word_shift), engine->unit_shift);
    struct net *last_unit = net_shl(m, net_bits(m, packed, end_at, engine->word_shift), engine->unit_shift);
    writer.last_byte = net_or(m, last_unit, net_const(m, (1 << engine->unit_shift) - 1));
    return writer;
}

/* Sends the packer's bursts, and returns whether every one that it has made is answered. */
static struct net *send_bursts(const struct engine *engine, const struct bursts *bursts, struct instance *pack)
{
    struct module *m = engine->m;
    struct bus_writer writer = pack_bursts(engine, bursts, pack);
    struct fifo words = shell_fifo_for(engine->shell, engine_name(engine, "words"), "gathers whole bursts",
                                       word_bits(engine), engine->fifo_words, NULL);
    block_gives(engine->shell, pack, "word", word_bits(engine), words.in);
    writer.data = words.out;
    writer.data.data = net_resize_fields(m, words.out.data, word_units(engine), engine->unit_bits,
                                         8 << engine->unit_shift, engine->shape->type.kind == SL_INT);

    struct net *unanswered = net_register(m, engine_name(engine, "unanswered"), (struct range){0, WRITES_OUTSTANDING});
    struct net *may_ask = net_lt(m, unanswered, net_const(m, WRITES_OUTSTANDING));
    struct net *wants = instance_output(pack, "request_valid", 1);
    writer.valid = net_and(m, wants, may_ask);
    writer.ready = net_wire(m, engine_name(engine, "turn"), FLAG);
    writer.answered = net_wire(m, engine_name(engine, "answered"), FLAG);
    bus_add_writer(engine->shell, writer);
    instance_input(pack, "request_ready", 1, net_and(m, writer.ready, may_ask));

    struct net *step = net_mux(m, writer.answered, net_const(m, -1), net_const(m, 1));
    register_reset(unanswered, 0);
    register_drive(unanswered, net_add(m, unanswered, step),
                   net_xor(m, writer.answered, net_and(m, writer.valid, writer.ready)));
    return net_and(m, net_not(m, unanswered), net_not(m, wants));
}

struct dma shell_dma_write(struct shell *shell, const struct dma_shape *shape, const struct dma_box *box)
{
    struct module *m = shell->m;
    int outer =
        module_section(m, shape->name, arena_format(shell->arena, "Writes %s to memory", shape->port->name), NOWHERE);
    struct engine engine = engine_new(shell, shape, FULL_RATE_WRITE_WORDS);
    struct bursts bursts = bursts_of_boxes(&engine, box);
    struct fifo beats = beat_skid(&engine);
    struct instance *pack = gearbox_new(&engine, "pack");
    block_takes(shell, pack, "beat", engine.beat_units * engine.unit_bits, beats.out);
    struct net *is_answered = send_bursts(&engine, &bursts, pack);

    struct dma dma = {.box_ready = bursts.box_ready, .beats = beats.in, .facts = facts_of(&engine, &bursts)};
    int count = beat_elements(&engine);
    dma.beats.data = net_bus_wire(m, engine_name(&engine, "beat"), count * shape->type.bits);
    net_drive(beats.in.data, net_resize_fields(m, dma.beats.data, count, shape->type.bits, element_bits(&engine),
                                               shape->type.kind == SL_INT));
    dma.idle =
        report_idle(&engine, box, &bursts, net_and(m, is_answered, net_not(m, instance_output(pack, "busy", 1))));
    /* A beat that has come before its box also keeps the frame open. */
    shell->drained = net_and(m, shell->drained, net_not(m, beats.out.valid));
    module_resume(m, outer);
    return dma;
}
