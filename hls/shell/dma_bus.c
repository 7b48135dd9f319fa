/* The AXI4 master that all the DMAs share. */
#include <string.h>

#include "hls/shell/dma.h"

enum {
    LEAST_BUS_BITS = 32,
    MOST_BUS_BITS = 512,
    LEAST_ADDRESS_BITS = 16,
    LENGTH_BITS = 8,
    WRITES_AHEAD = 8,
    BURST_INCR = 1,
    CACHE_MODIFIABLE_BUFFERABLE = 3
};

/* The pins of each half that its block has; the others are constant or unused. */
enum { READ_PINS = 7, WRITE_PINS = 10 };

struct half {
    struct net *address, *length;
    struct block_pin pins[WRITE_PINS];
    int pin_count;
};

struct axi_master {
    struct half read, write;
    VEC(struct bus_reader) readers;
    VEC(struct bus_writer) writers;
};

void bus_add_reader(struct shell *shell, struct bus_reader reader)
{
    VEC_PUSH(shell->arena, shell->bus->readers, reader);
}

void bus_add_writer(struct shell *shell, struct bus_writer writer)
{
    VEC_PUSH(shell->arena, shell->bus->writers, writer);
}

static int byte_bits(const struct shell *shell)
{
    return ceil_log2(shell->design->options.bus_bits / 8);
}

/* ---- Pins ---- */

static wide buffer_bytes(const struct port *port)
{
    if (!port->func)
        return port->scratch_bytes;
    wide bytes = type_bytes(port->func->types[0]);
    if (port_is_list(port))
        return bytes * port->channels * port->func->list.capacity;
    for (int dim = 0; dim < port->func->rank && bytes <= (wide)1 << 64; dim++)
        bytes *= extent_range(port->func->extents[dim]).hi;
    return bytes;
}

static bool check_options(const struct shell *shell)
{
    const struct design_options *options = &shell->design->options;
    struct diag *diag = shell->diag;
    int bits = options->bus_bits;
    if (bits < LEAST_BUS_BITS || bits > MOST_BUS_BITS || (bits & (bits - 1))) {
        diag_error(diag, NOWHERE, "the bus cannot be %d bits wide", bits);
        return diag_hint(diag, "--bus-bits takes 32, 64, 128, 256 or 512");
    }
    if (options->address_bits < LEAST_ADDRESS_BITS || options->address_bits > 64) {
        diag_error(diag, NOWHERE, "an address cannot have %d bits", options->address_bits);
        return diag_hint(diag, "--addr-bits takes %d to 64", LEAST_ADDRESS_BITS);
    }
    if (options->max_burst < 1 || options->max_burst > LONGEST_BURST) {
        diag_error(diag, NOWHERE, "a burst cannot be %d beats long", options->max_burst);
        return diag_hint(diag, "--max-burst takes 1 to %d", LONGEST_BURST);
    }
    VEC_EACH(port, shell->design->ports) {
        if (port->kind == PORT_MEMORY && buffer_bytes(port) > (wide)1 << options->address_bits) {
            diag_error(diag, port->func ? port->func->where : NOWHERE, "'%s' is too large for addresses of %d bits",
                       port->name, options->address_bits);
            return diag_hint(diag, "raise --addr-bits, or make the buffer smaller");
        }
    }
    return true;
}

static struct half make_half(struct shell *shell, const char *channel, const struct block_pin *pins, int count)
{
    struct module *m = shell->m;
    const struct {
        const char *name;
        int width, value;
    } constants[] = {{"id", 1, 0},
                     {"size", 3, byte_bits(shell)},
                     {"burst", 2, BURST_INCR},
                     {"cache", 4, CACHE_MODIFIABLE_BUFFERABLE},
                     {"prot", 3, 0}};
    struct half half = {.pin_count = count};
    half.address =
        module_output(m, arena_format(shell->arena, "m_axi_%saddr", channel), shell->design->options.address_bits);
    half.length = module_output(m, arena_format(shell->arena, "m_axi_%slen", channel), LENGTH_BITS);
    for (int i = 0; i < COUNT_OF(constants); i++) {
        const char *name = arena_format(shell->arena, "m_axi_%s%s", channel, constants[i].name);
        net_drive(module_output(m, name, constants[i].width), net_const(m, constants[i].value));
    }
    for (int i = 0; i < count; i++)
        half.pins[i] = pins[i];
    pins_make(shell, "m_axi", half.pins, count);
    return half;
}

bool bus_new(struct shell *shell)
{
    if (!check_options(shell))
        return false;
    int bits = shell->design->options.bus_bits;
    const struct block_pin write[WRITE_PINS] = {{"awvalid", 1, true, NULL},  {"awready", 1, false, NULL},
                                                {"wdata", bits, true, NULL}, {"wstrb", bits / 8, true, NULL},
                                                {"wlast", 1, true, NULL},    {"wvalid", 1, true, NULL},
                                                {"wready", 1, false, NULL},  {"bresp", 2, false, NULL},
                                                {"bvalid", 1, false, NULL},  {"bready", 1, true, NULL}};
    const struct block_pin read[READ_PINS] = {{"arvalid", 1, true, NULL},   {"arready", 1, false, NULL},
                                              {"rdata", bits, false, NULL}, {"rresp", 2, false, NULL},
                                              {"rlast", 1, false, NULL},    {"rvalid", 1, false, NULL},
                                              {"rready", 1, true, NULL}};
    shell->bus = NEW(shell->arena, struct axi_master);
    shell->bus->write = make_half(shell, "aw", write, WRITE_PINS);
    module_input(shell->m, "m_axi_bid", 1);
    shell->bus->read = make_half(shell, "ar", read, READ_PINS);
    module_input(shell->m, "m_axi_rid", 1);
    return true;
}

/* For a half that no DMA uses. */
static void silence(struct module *m, const struct half *half)
{
    net_drive(half->address, net_const(m, 0));
    net_drive(half->length, net_const(m, 0));
    for (int i = 0; i < half->pin_count; i++)
        if (half->pins[i].is_output)
            net_drive(half->pins[i].net, net_const(m, 0));
}

/* ---- Arbitration ---- */

/* The DMAs' requests, all laid out alike. */
struct requests {
    struct bundle data, valid;
    int width; /* of each */
    VEC(struct net *) ready;
};

/* Feeds the requests in turn to `block`, and returns the one whose turn it is. */
static struct net *arbitrate(struct shell *shell, const char *name, const struct requests *requests,
                             struct instance *block)
{
    struct module *m = shell->m;
    int count = requests->ready.count;
    int width = requests->width;
    struct instance *arbiter = instance_of_block(m, name, "arbiter", 0);
    instance_parameter(arbiter, "COUNT", count);
    instance_parameter(arbiter, "WIDTH", width);
    instance_input(arbiter, "in_data", requests->data.width, bundle_net(m, &requests->data));
    instance_input(arbiter, "in_valid", count, bundle_net(m, &requests->valid));
    struct net *ready = instance_output(arbiter, "in_ready", count);
    for (int i = 0; i < count; i++)
        net_drive(requests->ready.at[i], net_slice(m, ready, i, 1));
    instance_input(block, "request_valid", 1, instance_output(arbiter, "out_valid", 1));
    instance_input(arbiter, "out_ready", 1, instance_output(block, "request_ready", 1));
    return instance_output(arbiter, "out_data", width);
}

/* A field of a request, and the block's port that takes it. */
struct request_field {
    const char *port;
    int width;
};

static void add_request(struct shell *shell, struct requests *requests, const struct request_field *fields, int count,
                        struct net *const *values, struct net *valid, struct net *ready)
{
    int low = requests->data.width;
    for (int i = 0; i < count; i++)
        bundle_add(shell->m, &requests->data, values[i], fields[i].width);
    requests->width = requests->data.width - low;
    bundle_add(shell->m, &requests->valid, valid, 1);
    VEC_PUSH(shell->arena, requests->ready, ready);
}

static void feed_request(struct module *m, struct instance *block, const struct request_field *fields, int count,
                         struct net *request)
{
    for (int i = 0, low = 0; i < count; low += fields[i++].width)
        instance_input(block, fields[i].port, fields[i].width, net_slice(m, request, low, fields[i].width));
}

/* A block's addresses are in bus words. */
static struct instance *master_new(struct shell *shell, const char *block, const char *channel, const struct half *half,
                                   int length_bits, int64_t memory_bits)
{
    struct module *m = shell->m;
    int address_bits = shell->design->options.address_bits - byte_bits(shell);
    struct instance *master = instance_of_block(m, block, block, memory_bits);
    instance_parameter(master, "ADDRESS_BITS", address_bits);
    instance_parameter(master, "BUS_BITS", shell->design->options.bus_bits);
    instance_parameter(master, "LENGTH_BITS", length_bits);
    struct net *word = instance_output(master, arena_format(shell->arena, "%saddr", channel), address_bits);
    net_drive(half->address, net_shl(m, word, byte_bits(shell)));
    net_drive(half->length, instance_output(master, arena_format(shell->arena, "%slen", channel), length_bits));
    for (int i = 0; i < half->pin_count; i++) {
        const struct block_pin *pin = &half->pins[i];
        if (strcmp(pin->name, "wstrb") == 0)
            net_drive(pin->net,
                      net_mux(m, shell->drops_writes, net_const(m, 0), instance_output(master, pin->name, pin->width)));
        else
            pins_join(master, pin, 1);
    }
    return master;
}

/* ---- The two halves ---- */

/* A request's tag is its DMA's number, and above that the DMA's own. */
static void finish_reads(struct shell *shell)
{
    struct module *m = shell->m;
    const struct axi_master *bus = shell->bus;
    int number_bits = ceil_log2(bus->readers.count);
    int length_bits = 1;
    int tag_bits = 0;
    VEC_EACH(reader, bus->readers) {
        length_bits = MAX(length_bits, net_width(reader.length));
        tag_bits = MAX(tag_bits, number_bits + reader.tag_bits);
    }
    const struct request_field fields[] = {{"request_address", shell->design->options.address_bits - byte_bits(shell)},
                                           {"request_length", length_bits},
                                           {"request_tag", tag_bits}};
    int64_t bits = shell_note_fifo(shell, "axi_read_tags", "one for each read under way", tag_bits, READS_OUTSTANDING);
    struct instance *master = master_new(shell, "axi_read", "ar", &bus->read, length_bits, bits);
    instance_parameter(master, "TAG_BITS", tag_bits);
    instance_parameter(master, "OUTSTANDING", READS_OUTSTANDING);
    struct net *data = instance_output(master, "word_data", shell->design->options.bus_bits);
    struct net *tag = instance_output(master, "word_tag", tag_bits);
    struct net *last = instance_output(master, "word_last", 1);
    struct net *valid = instance_output(master, "word_valid", 1);
    shell->read_fault = instance_output(master, "fault", 1);

    struct requests requests = {0};
    VEC_EACH(reader, bus->readers) {
        struct net *number = net_const(m, requests.ready.count);
        struct net *values[] = {reader.word, reader.length, net_or(m, net_shl(m, reader.tag, number_bits), number)};
        add_request(shell, &requests, fields, COUNT_OF(fields), values, reader.valid, reader.ready);
        net_drive(reader.data, data);
        net_drive(reader.data_tag, net_slice(m, tag, number_bits, reader.tag_bits));
        net_drive(reader.data_last, last);
        net_drive(reader.data_valid, net_and(m, valid, net_eq(m, net_bits(m, tag, 0, number_bits), number)));
    }
    feed_request(m, master, fields, COUNT_OF(fields), arbitrate(shell, "read_arbiter", &requests, master));
}

static void join_write_data(struct shell *shell, struct instance *master)
{
    struct module *m = shell->m;
    int count = shell->bus->writers.count;
    struct net *ready = instance_output(master, "word_ready", count);
    struct net *answered = instance_output(master, "answered", count);
    struct bundle data = {0};
    struct bundle valid = {0};
    VEC_EACH(writer, shell->bus->writers) {
        bundle_add(m, &data, writer.data.data, shell->design->options.bus_bits);
        int at = bundle_add(m, &valid, writer.data.valid, 1);
        net_drive(writer.data.ready, net_slice(m, ready, at, 1));
        net_drive(writer.answered, net_slice(m, answered, at, 1));
    }
    instance_input(master, "word_data", data.width, bundle_net(m, &data));
    instance_input(master, "word_valid", count, bundle_net(m, &valid));
}

static void finish_writes(struct shell *shell)
{
    struct module *m = shell->m;
    const struct axi_master *bus = shell->bus;
    int number_bits = MAX(1, ceil_log2(bus->writers.count));
    int length_bits = 1;
    VEC_EACH(writer, bus->writers)
        length_bits = MAX(length_bits, net_width(writer.length));
    const struct request_field fields[] = {{"request_writer", number_bits},
                                           {"request_address", shell->design->options.address_bits - byte_bits(shell)},
                                           {"request_length", length_bits},
                                           {"request_first_byte", byte_bits(shell)},
                                           {"request_last_byte", byte_bits(shell)}};
    int64_t bits = shell_note_fifo(shell, "axi_write_bursts", "addresses run ahead of their data",
                                   number_bits + length_bits + 2 * byte_bits(shell), WRITES_AHEAD);
    if (bus->writers.count > 1)
        bits += shell_note_fifo(shell, "axi_write_answers", "one for each write under way", number_bits,
                                WRITES_OUTSTANDING);
    struct instance *master = master_new(shell, "axi_write", "aw", &bus->write, length_bits, bits);
    instance_parameter(master, "WRITERS", bus->writers.count);
    instance_parameter(master, "AHEAD", WRITES_AHEAD);
    instance_parameter(master, "OUTSTANDING", WRITES_OUTSTANDING);
    shell->write_fault = instance_output(master, "fault", 1);
    join_write_data(shell, master);

    struct requests requests = {0};
    VEC_EACH(writer, bus->writers) {
        struct net *values[] = {net_const(m, requests.ready.count), writer.word, writer.length, writer.first_byte,
                                writer.last_byte};
        add_request(shell, &requests, fields, COUNT_OF(fields), values, writer.valid, writer.ready);
    }
    feed_request(m, master, fields, COUNT_OF(fields), arbitrate(shell, "write_arbiter", &requests, master));
}

void bus_finish(struct shell *shell)
{
    int outer = module_section(shell->m, "bus", "The AXI4 master", NOWHERE);
    if (shell->bus->readers.count)
        finish_reads(shell);
    else
        silence(shell->m, &shell->bus->read);
    if (shell->bus->writers.count)
        finish_writes(shell);
    else
        silence(shell->m, &shell->bus->write);
    module_resume(shell->m, outer);
}
