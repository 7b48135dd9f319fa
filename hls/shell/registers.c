/* The AXI4-Lite port, the map of registers behind it, and the control registers. */
#include <stdlib.h>

#include "hls/shell/parts.h"

enum {
    WORD_BYTES = 4,
    CONTROL_WORD_BITS = 3, /* the control block answers for the first 2^3 words */
    LEAST_ADDRESS_BITS = 12,
    MOST_ADDRESS_BITS = 28,
    CONTROL_IDLE = 4,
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
    struct block_pin pins[PIN_COUNT];
    struct net *irq, *stop;
    struct lite_port lite;
    struct kernel_registers values;
    int end; /* the first free offset */
    VEC(struct shown) shown;
};

struct lite_port *register_port(struct shell *shell)
{
    return &shell->registers->lite;
}

struct net *shell_scalar(struct shell *shell, const struct scalar *scalar)
{
    return shell->registers->values.scalars[scalar->id];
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
    place(shell, reg, register_bytes(reg->bits));
}

struct setting_nets register_add(struct shell *shell, struct design_register *reg, int bytes)
{
    reg->is_writable = true;
    place(shell, reg, bytes);
    return register_written(shell, reg);
}

struct setting_nets register_written(struct shell *shell, const struct design_register *reg)
{
    struct module *m = shell->m;
    struct register_file *file = shell->registers;
    struct bundle data = {0};
    struct bundle strobes = {0};
    struct net *writing = net_const(m, 0);
    for (int low = 0; low < reg->bits; low += 32) {
        int bits = MIN(32, reg->bits - low);
        struct net *word = net_const(m, reg->offset / WORD_BYTES + low / 32);
        struct net *chosen = net_and(m, file->lite.writing, net_eq(m, file->lite.write_word, word));
        bundle_add(m, &data, file->lite.write_data, bits);
        bundle_add(m, &strobes, net_mux(m, chosen, file->lite.write_strobes, net_const(m, 0)), (int)ceil_div(bits, 8));
        writing = net_or(m, writing, chosen);
    }
    struct instance *block = instance_of_block(m, shell_name(shell, reg->name, "written"), "setting", 0);
    instance_parameter(block, "WIDTH", reg->bits);
    instance_input(block, "reset_value", reg->bits, net_const(m, reg->reset));
    instance_input(block, "data", reg->bits, bundle_net(m, &data));
    instance_input(block, "strobes", strobes.width, bundle_net(m, &strobes));
    return (struct setting_nets){instance_output(block, "value", reg->bits), writing};
}

/* ---- Arrays ---- */

struct region_map register_region(struct shell *shell, const sl_func *func)
{
    struct register_file *file = shell->registers;
    int bytes = register_bytes(func->types[0].bits);
    struct region_map map = {.func = func, .count = func_elements(func)};
    if (map.count > ((1 << MOST_ADDRESS_BITS) - file->end) / 2 / bytes) {
        diag_error(shell->diag, func->where, "'%s', with %lld elements, is too large for registers", func->name,
                   (long long)map.count);
        diag_hint(shell->diag, "make it a buffer in memory, as in sl_port(p, %s, memory)", func->name);
        map.count = 1;
    }
    map.span = ceil_log2(map.count * bytes / WORD_BYTES);
    register_align(shell, WORD_BYTES << map.span);
    map.offset = file->end;
    file->end += WORD_BYTES << map.span;
    return map;
}

struct net *region_index(struct module *m, const struct region_map *map, struct net *word)
{
    return net_bits(m, word, map->func->types[0].bits > 32, ceil_log2(map->count));
}

static struct net *is_element(struct module *m, const struct region_map *map, struct net *word)
{
    return net_lt(m, region_index(m, map, word), net_const(m, map->count));
}

struct net *region_holds(struct module *m, const struct region_map *map, struct net *word)
{
    return net_and(m, net_eq(m, net_shr(m, word, map->span), net_const(m, map->offset / WORD_BYTES >> map->span)),
                   is_element(m, map, word));
}

void register_show_region(struct shell *shell, const struct region_map *map, struct net *element)
{
    struct module *m = shell->m;
    struct net *word = shell->registers->lite.read_word;
    if (map->func->types[0].bits > 32)
        element = net_mux(m, net_slice(m, word, 0, 1), net_slice(m, element, 32, 32), net_slice(m, element, 0, 32));
    VEC_PUSH(shell->arena, shell->registers->shown,
             {map->offset / WORD_BYTES, map->span, net_mux(m, is_element(m, map, word), element, net_const(m, 0))});
}

/* ---- The port ---- */

static int interrupt_count(const struct shell *shell)
{
    return design_is_checked(shell->design) ? 4 : 3;
}

static void list_control(struct shell *shell, const char *name, int offset, int bits, bool is_writable,
                         const char *meaning)
{
    uint64_t reset = offset == REGISTER_CONTROL ? CONTROL_IDLE : 0;
    VEC_PUSH(shell->arena, shell->design->registers,
             {name, meaning, ROLE_CONTROL, offset, bits, is_writable, reset, NULL});
}

static void list_control_registers(struct shell *shell)
{
    const struct design *design = shell->design;
    int events = interrupt_count(shell);
    list_control(shell, "control", REGISTER_CONTROL, 10, true,
                 "bit 0 start, 1 done, 2 idle, 3 ready, 7 auto-restart, 9 irq; reading clears done and ready");
    list_control(shell, "interrupt_master", REGISTER_INTERRUPT_MASTER, 1, true, "1 lets irq rise");
    list_control(
        shell, "interrupt_enable", REGISTER_INTERRUPT_ENABLE, events, true,
        arena_format(shell->arena, "bit 0 done, 1 ready, 2 error%s", design_is_checked(design) ? ", 3 check" : ""));
    list_control(shell, "interrupt_status", REGISTER_INTERRUPT_STATUS, events, true,
                 "the enabled events that have happened; writing 1 toggles a bit");
    list_control(shell, "hold", REGISTER_HOLD, 2, true,
                 "bit 0 keeps written values waiting; bit 1 reads 1 while some wait");
    list_control(shell, "frames", REGISTER_FRAMES, 32, false, "frames finished");
    bool has_blocks = design->algorithm->blocks.count > 0, has_list = first_list(design->algorithm);
    list_control(shell, "errors", REGISTER_ERRORS,
                 has_list     ? 8
                 : has_blocks ? 7
                              : 4 + design->has_frame_error,
                 true,
                 arena_format(shell->arena,
                              "bit 0 read response, 1 write response, 2 size, 3 alignment%s%s; writing 1 clears a bit",
                              design->has_frame_error ? ", 4 framing" : "",
                              has_list     ? ", 7 full list"
                              : has_blocks ? ", 5 loop, 6 index"
                                           : ""));
    if (design_is_unpaced(design))
        list_control(shell, "applied_frame", REGISTER_APPLIED_FRAME, 32, false,
                     "the first frame with the values in effect");
    if (design_has_port(design, PORT_REGISTERS, true))
        list_control(shell, "result_frames", REGISTER_RESULT_FRAMES, 32, false,
                     "frames finished when the outputs in registers were made");
}

static void make_pins(struct shell *shell)
{
    struct register_file *file = shell->registers;
    int bits = shell->design->register_address_bits = MAX(LEAST_ADDRESS_BITS, ceil_log2(file->end));
    const struct block_pin pins[PIN_COUNT] = {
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
    net_drive(file->lite.write_word, net_shr(shell->m, file->pins[PIN_AWADDR].net, 2));
    net_drive(file->lite.read_word, net_shr(shell->m, file->pins[PIN_ARADDR].net, 2));
    net_drive(file->lite.write_data, file->pins[PIN_WDATA].net);
    net_drive(file->lite.write_strobes, file->pins[PIN_WSTRB].net);
}

static void make_stop(struct shell *shell)
{
    struct module *m = shell->m;
    const struct lite_port *lite = &shell->registers->lite;
    list_control(shell, "stop", REGISTER_STOP, 1, true,
                 "1 ends the open loops of the frame in flight, and sets the loop error");
    struct net *stop = shell->registers->stop = flag_new(m, "loops_are_stopped");
    struct net *is_set =
        ALL(m, lite->writing, net_eq(m, lite->write_word, net_const(m, REGISTER_STOP / WORD_BYTES)),
            net_slice(m, lite->write_strobes, 0, 1), net_slice(m, lite->write_data, 0, 1), shell->events.running);
    flag_drive(m, stop, net_and(m, net_or(m, stop, is_set), shell->events.running));
    register_show_word(shell, REGISTER_STOP, stop);
    shell_report(shell, ERROR_FLAG_LOOP, is_set);
}

struct net *shell_stop(struct shell *shell)
{
    return shell->registers->stop;
}

void register_file_new(struct shell *shell)
{
    struct module *m = shell->m;
    int outer = module_section(m, "registers", "Registers and frame control", NOWHERE);
    struct register_file *file = shell->registers = NEW(shell->arena, struct register_file);
    file->end = REGISTER_FIRST_OWN;
    file->lite.writing = net_wire(m, "register_writing", FLAG);
    file->lite.write_word = net_bus_wire(m, "register_word", 30);
    file->lite.write_data = net_bus_wire(m, "register_data", 32);
    file->lite.write_strobes = net_bus_wire(m, "register_strobes", 4);
    file->lite.write_offered = net_wire(m, "register_offered", FLAG);
    file->lite.read_word = net_bus_wire(m, "register_read_word", 30);
    file->lite.defers_reads = net_const(m, 0);
    /* A write after a start must not overtake it, so none is taken while the start has to wait. */
    file->lite.defers_writes = shell->events.settling;
    list_control_registers(shell);
    if (first_open_loop(shell->design->algorithm->blocks))
        make_stop(shell);
    file->values = values_new(shell);
    shell_settle(shell, file->values.settle);
    shell->drops_writes = sizes_outgrow_buffers(shell, &file->values.sizes);
    if (shell->design->algorithm->approximations.count)
        approximation_new(shell);
    if (design_is_checked(shell->design))
        checks_new(shell);
    if (first_saturation(shell->design->algorithm))
        saturations_new(shell);
    make_pins(shell);
    module_resume(m, outer);
}

/* ---- Joining up ---- */

void shell_report(struct shell *shell, int flag, struct net *happens)
{
    shell->reported = net_or(shell->m, shell->reported, net_shl(shell->m, happens, ceil_log2(flag)));
}

/* One clock for each thing that goes wrong, as the bits of REGISTER_ERRORS. */
static struct net *faults(struct shell *shell, struct net *grant)
{
    struct module *m = shell->m;
    struct register_file *file = shell->registers;
    struct bundle flags = {0};
    bundle_add(m, &flags, shell->read_fault, 1);
    bundle_add(m, &flags, shell->write_fault, 1);
    /* Sizes are written one at a time, so a clash is no error until a frame runs with it. */
    struct net *commits_bad_size = net_and(m, shell->events.commit, file->values.sizes.out_of_range);
    bundle_add(m, &flags, net_or(m, commits_bad_size, net_and(m, grant, shell->drops_writes)), 1);
    bundle_add(m, &flags, net_and(m, grant, net_latch(m, "misaligned", shell->misaligned, NULL)), 1);
    bundle_add(m, &flags, shell->framing_fault, 1);
    bundle_add(m, &flags, net_shr(m, shell->reported, flags.width), FAULT_BITS - flags.width);
    return bundle_net(m, &flags);
}

static struct net *word_below(struct module *m, struct net *word, int end)
{
    return net_lt(m, word, net_const(m, end));
}

static void make_control(struct shell *shell, struct net *reading, struct net *read_word, struct net *written)
{
    struct module *m = shell->m;
    struct register_file *file = shell->registers;
    int words = 1 << CONTROL_WORD_BITS;
    struct instance *control = instance_of_block(m, "control", "control", 0);
    instance_parameter(control, "NEEDS_START", shell->bus || shell->waits_for_start);
    instance_parameter(control, "EVENTS", interrupt_count(shell));
    instance_input(control, "check_event", 1, shell->check_event);
    struct net *word = net_shr(m, file->pins[PIN_AWADDR].net, 2);
    instance_input(
        control, "writing", 1,
        ALL(m, file->lite.writing, word_below(m, word, words), net_slice(m, file->lite.write_strobes, 0, 1)));
    instance_input(control, "write_word", CONTROL_WORD_BITS, net_slice(m, word, 0, CONTROL_WORD_BITS));
    instance_input(control, "write_data", 8, net_slice(m, file->lite.write_data, 0, 8));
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
    struct instance *frames = frames_finish(shell, start, hold, written);
    struct net *grant = instance_output(frames, "grant", 1);
    instance_input(control, "grant", 1, grant);
    static const char *const shared[] = {"done", "running", "values_wait"};
    for (int i = 0; i < COUNT_OF(shared); i++)
        instance_input(control, shared[i], 1, instance_output(frames, shared[i], 1));
    instance_input(control, "faults", FAULT_BITS, faults(shell, grant));
    if (design_is_unpaced(shell->design))
        register_show_word(shell, REGISTER_APPLIED_FRAME, net_latch(m, "applied_frame", count, shell->events.commit));
    if (shell->results)
        results_finish(shell, hold, count);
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
    loaded_finish(shell);
    int outer = module_section(m, "registers", "The AXI4-Lite port, and the granting of frames", NOWHERE);
    struct net *is_own =
        net_not(m, word_below(m, net_shr(m, file->pins[PIN_AWADDR].net, 2), REGISTER_FIRST_OWN / WORD_BYTES));
    struct net *written = net_and(m, file->lite.writing, is_own);
    struct net *is_checking = sizes_look_for_clash(shell, &file->values.sizes, written);
    struct instance *slave = instance_of_block(m, "axil", "axil", 0);
    pins_join(slave, file->pins + PIN_HANDSHAKES, PIN_COUNT - PIN_HANDSHAKES);
    instance_input(slave, "defer_writes", 1, net_or(m, file->lite.defers_writes, is_checking));
    instance_input(slave, "defer_reads", 1, file->lite.defers_reads);
    net_drive(file->lite.write_offered, instance_output(slave, "write_offered", 1));
    net_drive(file->lite.writing, instance_output(slave, "writing", 1));

    struct net *word = net_shr(m, file->pins[PIN_ARADDR].net, 2);
    make_control(shell, instance_output(slave, "reading", 1), word, net_or(m, written, is_checking));
    instance_input(slave, "read_data", 32, word_read(shell, word));
    module_resume(m, outer);
}
