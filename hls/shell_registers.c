/* The AXI4-Lite port, the control registers behind it, and the granting of frames. */
#include <stdlib.h>

#include "hls/shell_parts.h"

enum {
    WORD_BYTES = 4,
    CONTROL_WORD_BITS = 3, /* the control block answers for the first 2^3 words */
    LEAST_ADDRESS_BITS = 12,
    STREAM_COUNT_BITS = 4,
    FAULT_BITS = 8
};

/* The pins before PIN_HANDSHAKES go to the registers, and the others to the block that makes the handshakes. */
enum { PIN_AWADDR, PIN_WDATA, PIN_WSTRB, PIN_ARADDR, PIN_HANDSHAKES, PIN_COUNT = 17 };

/* What 2^span words, from a multiple of that, read as. */
struct shown {
    int word, span;
    struct net *value;
};

struct register_file {
    struct pin pins[PIN_COUNT];
    struct net *irq;
    struct net *writing, *write_word, *write_data, *write_strobes; /* wires, since the map's size decides the pins */
    struct frame_events events;
    struct values values;
    int end; /* the first free offset */
    VEC(struct shown) shown;
};

struct frame_events register_events(const struct shell *shell)
{
    return shell->registers->events;
}

struct net *shell_scalar(struct shell *shell, const struct scalar *scalar)
{
    return shell->registers->values.scalars[scalar->id];
}

void shell_settle(struct shell *shell, int settle)
{
    shell->settle = MAX(shell->settle, settle);
}

struct net *shell_join(struct shell *shell, struct frame_party party)
{
    if (!shell->registers)
        return net_const(shell->m, 1);
    struct net *granted = net_wire(shell->m, "frame_granted", FLAG);
    VEC_PUSH(shell->arena, shell->parties, party);
    VEC_PUSH(shell->arena, shell->grants, granted);
    return granted;
}

/* ---- The map ---- */

void register_show_word(struct shell *shell, int offset, struct net *value)
{
    VEC_PUSH(shell->arena, shell->registers->shown, {offset / WORD_BYTES, 0, value});
}

void register_show(struct shell *shell, const struct design_register *reg, struct net *value)
{
    for (int low = 0; low < reg->bits; low += 32)
        register_show_word(shell, reg->offset + low / 8, net_slice(shell->m, value, low, MIN(32, reg->bits - low)));
}

void register_align(struct shell *shell, int bytes)
{
    shell->registers->end = bytes * (int)ceil_div(shell->registers->end, bytes);
}

static void place(struct shell *shell, struct design_register *reg, int bytes)
{
    register_align(shell, bytes);
    reg->offset = shell->registers->end;
    shell->registers->end += bytes;
    VEC_PUSH(shell->arena, shell->design->registers, *reg);
}

void register_list(struct shell *shell, struct design_register *reg)
{
    place(shell, reg, reg->bits > 32 ? 2 * WORD_BYTES : WORD_BYTES);
}

struct setting_nets register_add(struct shell *shell, struct design_register *reg, int bytes)
{
    struct module *m = shell->m;
    struct register_file *file = shell->registers;
    reg->is_writable = true;
    place(shell, reg, bytes);

    struct bundle data = {0};
    struct bundle strobes = {0};
    struct net *writing = net_const(m, 0);
    for (int low = 0; low < reg->bits; low += 32) {
        int bits = MIN(32, reg->bits - low);
        struct net *word = net_const(m, reg->offset / WORD_BYTES + low / 32);
        struct net *chosen = net_and(m, file->writing, net_eq(m, file->write_word, word));
        bundle_add(m, &data, file->write_data, bits);
        bundle_add(m, &strobes, net_mux(m, chosen, file->write_strobes, net_const(m, 0)), (int)ceil_div(bits, 8));
        writing = net_or(m, writing, chosen);
    }
    struct instance *block = instance_of_block(m, shell_name(shell, reg->name, "written"), "setting", 0);
    instance_parameter(block, "WIDTH", reg->bits);
    instance_input(block, "reset_value", reg->bits, net_const(m, reg->reset));
    instance_input(block, "data", reg->bits, bundle_net(m, &data));
    instance_input(block, "strobes", strobes.width, bundle_net(m, &strobes));
    return (struct setting_nets){instance_output(block, "value", reg->bits), writing};
}

static int interrupt_count(const struct shell *shell)
{
    return design_is_checked(shell->design) ? 4 : 3;
}

static void list_control_registers(struct shell *shell)
{
    static const struct design_register control[] = {
        {"control", "bit 0 start, 1 done, 2 idle, 3 ready, 7 auto-restart, 9 irq; reading clears done and ready",
         ROLE_CONTROL, REGISTER_CONTROL, 10, true, 4, NULL},
        {"interrupt_master", "1 lets irq rise", ROLE_CONTROL, REGISTER_INTERRUPT_MASTER, 1, true, 0, NULL},
        {"interrupt_enable", "bit 0 done, 1 ready, 2 error", ROLE_CONTROL, REGISTER_INTERRUPT_ENABLE, 3, true, 0, NULL},
        {"interrupt_status", "the enabled events that have happened; writing 1 toggles a bit", ROLE_CONTROL,
         REGISTER_INTERRUPT_STATUS, 3, true, 0, NULL},
        {"hold", "bit 0 keeps written values waiting; bit 1 reads 1 while some wait", ROLE_CONTROL, REGISTER_HOLD, 2,
         true, 0, NULL},
        {"frames", "frames finished", ROLE_CONTROL, REGISTER_FRAMES, 32, false, 0, NULL},
        {"errors", "bit 0 read response, 1 write response, 2 size, 3 alignment; writing 1 clears a bit", ROLE_CONTROL,
         REGISTER_ERRORS, 4, true, 0, NULL},
        {"applied_frame", "the first frame with the values in effect", ROLE_CONTROL, REGISTER_APPLIED_FRAME, 32, false,
         0, NULL}};
    for (int i = 0; i < COUNT_OF(control); i++) {
        struct design_register reg = control[i];
        if (reg.offset == REGISTER_INTERRUPT_ENABLE || reg.offset == REGISTER_INTERRUPT_STATUS)
            reg.bits = interrupt_count(shell);
        if (reg.offset == REGISTER_INTERRUPT_ENABLE && design_is_checked(shell->design))
            reg.meaning = arena_format(shell->arena, "%s, 3 a checker's event", reg.meaning);
        if (reg.offset != REGISTER_APPLIED_FRAME || design_is_unpaced(shell->design))
            VEC_PUSH(shell->arena, shell->design->registers, reg);
    }
}

static void make_pins(struct shell *shell)
{
    struct register_file *file = shell->registers;
    int bits = shell->design->register_address_bits = MAX(LEAST_ADDRESS_BITS, ceil_log2(file->end));
    const struct pin pins[PIN_COUNT] = {
        {"awaddr", bits, false, NULL}, {"wdata", 32, false, NULL},  {"wstrb", 4, false, NULL},
        {"araddr", bits, false, NULL}, {"awvalid", 1, false, NULL}, {"awready", 1, true, NULL},
        {"wvalid", 1, false, NULL},    {"wready", 1, true, NULL},   {"bresp", 2, true, NULL},
        {"bvalid", 1, true, NULL},     {"bready", 1, false, NULL},  {"arvalid", 1, false, NULL},
        {"arready", 1, true, NULL},    {"rdata", 32, true, NULL},   {"rresp", 2, true, NULL},
        {"rvalid", 1, true, NULL},     {"rready", 1, false, NULL}};
    for (int i = 0; i < PIN_COUNT; i++)
        file->pins[i] = pins[i];
    pins_make(shell, "s_axil", file->pins, PIN_COUNT);
    file->irq = module_output(shell->m, "irq", 1);
    net_drive(file->write_word, net_shr(shell->m, file->pins[PIN_AWADDR].net, 2));
    net_drive(file->write_data, file->pins[PIN_WDATA].net);
    net_drive(file->write_strobes, file->pins[PIN_WSTRB].net);
}

void register_file_new(struct shell *shell)
{
    struct module *m = shell->m;
    int outer = module_section(m, "registers", "Registers and frame control", NOWHERE);
    struct register_file *file = shell->registers = NEW(shell->arena, struct register_file);
    file->end = REGISTER_FIRST_OWN;
    file->writing = net_wire(m, "register_writing", FLAG);
    file->write_word = net_bus_wire(m, "register_word", 30);
    file->write_data = net_bus_wire(m, "register_data", 32);
    file->write_strobes = net_bus_wire(m, "register_strobes", 4);
    file->events.commit = net_wire(m, "values_commit", FLAG);
    file->events.settling = net_wire(m, "values_settling", FLAG);
    file->events.grant = net_wire(m, "frame_grant", FLAG);
    file->events.done = net_wire(m, "frame_done", FLAG);
    file->events.running = net_wire(m, "frame_running", FLAG);
    list_control_registers(shell);
    file->values = values_new(shell);
    if (shell->design->algorithm->approximations.count)
        approximation_new(shell);
    if (design_is_checked(shell->design))
        checks_new(shell);
    make_pins(shell);
    module_resume(m, outer);
}

/* ---- Joining up ---- */

/* What makes each party want a frame. */
static struct net *party_asks(struct shell *shell, struct frame_party party, struct net *start)
{
    if (shell->bus)
        return start;
    return design_is_unpaced(shell->design) ? net_const(shell->m, 1) : party.asks;
}

static struct instance *make_frames(struct shell *shell, struct net *start, struct net *hold, struct net *written)
{
    struct module *m = shell->m;
    struct bundle asks = {0};
    struct bundle issued = {0};
    struct bundle finished = {0};
    VEC_EACH(party, shell->parties) {
        bundle_add(m, &asks, net_and(m, party_asks(shell, party, start), shell->may_grant), 1);
        bundle_add(m, &issued, party.issued, 1);
        for (int i = 0; i < shell->linger; i++)
            party.finished = net_delay(m, "frame_lingers", party.finished);
        bundle_add(m, &finished, party.finished, 1);
    }
    int count = shell->parties.count;
    struct instance *frames = instance_of_block(m, "frames", "frames", 0);
    instance_parameter(frames, "PARTIES", count);
    instance_parameter(frames, "COUNT_BITS", shell->bus ? 1 : STREAM_COUNT_BITS);
    instance_parameter(frames, "SETTLE", MAX(shell->settle, shell->registers->values.settle));
    instance_input(frames, "asks", count, bundle_net(m, &asks));
    instance_input(frames, "issued", count, bundle_net(m, &issued));
    instance_input(frames, "finished", count, bundle_net(m, &finished));
    struct net *granted = instance_output(frames, "granted", count);
    for (int i = 0; i < count; i++)
        net_drive(shell->grants.at[i], net_slice(m, granted, i, 1));
    instance_input(frames, "drained", 1, shell->drained);
    instance_input(frames, "written", 1, written);
    instance_input(frames, "hold", 1, hold);
    struct frame_events events = register_events(shell);
    net_drive(events.commit, instance_output(frames, "commit", 1));
    net_drive(events.settling, instance_output(frames, "settling", 1));
    net_drive(events.grant, instance_output(frames, "grant", 1));
    net_drive(events.done, instance_output(frames, "done", 1));
    net_drive(events.running, instance_output(frames, "running", 1));
    return frames;
}

/* One clock for each thing that goes wrong, as the bits of REGISTER_ERRORS. */
static struct net *faults(struct shell *shell, struct net *grant)
{
    struct module *m = shell->m;
    struct register_file *file = shell->registers;
    struct bundle flags = {0};
    bundle_add(m, &flags, shell->read_fault, 1);
    bundle_add(m, &flags, shell->write_fault, 1);
    bundle_add(m, &flags, net_and(m, file->events.commit, file->values.bad_size), 1);
    bundle_add(m, &flags, net_and(m, grant, net_latch(m, "misaligned", shell->misaligned, NULL)), 1);
    return bundle_net(m, &flags);
}

static struct net *word_below(struct module *m, struct net *word, int end)
{
    return net_lt(m, word, net_const(m, end));
}

static void make_control(struct shell *shell, struct net *reading, struct net *read_word)
{
    struct module *m = shell->m;
    struct register_file *file = shell->registers;
    int words = 1 << CONTROL_WORD_BITS;
    struct instance *control = instance_of_block(m, "control", "control", 0);
    instance_parameter(control, "NEEDS_START", shell->bus != NULL);
    instance_parameter(control, "EVENTS", interrupt_count(shell));
    instance_input(control, "check_event", 1, shell->check_event);
    struct net *word = net_shr(m, file->pins[PIN_AWADDR].net, 2);
    instance_input(control, "writing", 1,
                   ALL(m, file->writing, word_below(m, word, words), net_slice(m, file->write_strobes, 0, 1)));
    instance_input(control, "write_word", CONTROL_WORD_BITS, net_slice(m, word, 0, CONTROL_WORD_BITS));
    instance_input(control, "write_data", 8, net_slice(m, file->write_data, 0, 8));
    instance_input(control, "reading", 1, net_and(m, reading, word_below(m, read_word, words)));
    instance_input(control, "read_word", CONTROL_WORD_BITS, net_slice(m, read_word, 0, CONTROL_WORD_BITS));
    struct net *read_data = instance_output(control, "read_data", 32);
    for (int offset = 0; offset < words * WORD_BYTES; offset += WORD_BYTES)
        if (offset != REGISTER_APPLIED_FRAME || !design_is_unpaced(shell->design))
            register_show_word(shell, offset, read_data);
    net_drive(file->irq, instance_output(control, "irq", 1));

    struct net *start = instance_output(control, "start", 1);
    struct net *hold = instance_output(control, "hold", 1);
    struct net *count = instance_output(control, "frames", 32);
    struct net *written = net_and(m, file->writing, net_not(m, word_below(m, word, REGISTER_FIRST_OWN / WORD_BYTES)));
    struct instance *frames = make_frames(shell, start, hold, written);
    struct net *grant = instance_output(frames, "grant", 1);
    instance_input(control, "grant", 1, grant);
    static const char *const shared[] = {"done", "running", "values_wait"};
    for (int i = 0; i < COUNT_OF(shared); i++)
        instance_input(control, shared[i], 1, instance_output(frames, shared[i], 1));
    instance_input(control, "faults", FAULT_BITS, faults(shell, grant));
    if (design_is_unpaced(shell->design))
        register_show_word(shell, REGISTER_APPLIED_FRAME, net_latch(m, "applied_frame", count, file->events.commit));
}

static int by_word(const void *left, const void *right)
{
    return ((const struct shown *)left)->word - ((const struct shown *)right)->word;
}

/* Chooses among sorted entries whose words differ only in their low `bits` bits. */
static struct net *choose_shown(struct module *m, struct net *word, int bits, const struct shown *shown, int count)
{
    if (!count || shown->span == bits)
        return count ? shown->value : net_const(m, 0);
    int low = 0;
    while (low < count && !(shown[low].word >> (bits - 1) & 1))
        low++;
    struct net *upper = choose_shown(m, word, bits - 1, shown + low, count - low);
    return net_mux(m, net_slice(m, word, bits - 1, 1), upper, choose_shown(m, word, bits - 1, shown, low));
}

static struct net *word_read(struct shell *shell, struct net *word)
{
    struct module *m = shell->m;
    struct register_file *file = shell->registers;
    qsort(file->shown.at, (size_t)file->shown.count, sizeof(struct shown), by_word);
    struct net *value = choose_shown(m, word, net_width(word), file->shown.at, file->shown.count);
    return net_mux(m, net_slice(m, value, 32, 1), net_const(m, UINT32_MAX), net_slice(m, value, 0, 32));
}

void register_file_finish(struct shell *shell)
{
    struct module *m = shell->m;
    struct register_file *file = shell->registers;
    if (!shell->parties.count) {
        diag_internal(shell->diag, "the design has registers, but nothing takes part in its frames");
        return;
    }
    int outer = module_section(m, "registers", "The AXI4-Lite port, and the granting of frames", NOWHERE);
    struct instance *slave = instance_of_block(m, "axil", "axil", 0);
    pins_join(slave, file->pins + PIN_HANDSHAKES, PIN_COUNT - PIN_HANDSHAKES);
    /* A write after a start must not overtake it, so none is taken while the start has to wait. */
    instance_input(slave, "defer_writes", 1, file->events.settling);
    net_drive(file->writing, instance_output(slave, "writing", 1));

    struct net *word = net_shr(m, file->pins[PIN_ARADDR].net, 2);
    make_control(shell, instance_output(slave, "reading", 1), word);
    instance_input(slave, "read_data", 32, word_read(shell, word));
    module_resume(m, outer);
}
