/* What the host of a checked run writes to the registers, and reads back. */
#include "sim/run/checked.h"

#include <string.h>

/* ---- Registers by name ---- */

static const struct design_register *named(struct run *run, enum register_role role, const char *name)
{
    const struct design *design = run->board.design;
    for (int i = 0; i < design->registers.count; i++)
        if (design->registers.at[i].role == role && strcmp(design->registers.at[i].name, name) == 0)
            return &design->registers.at[i];
    diag_internal(run->board.bus.diag, "the design has no register %s", name);
    board_stop(&run->board);
}

static uint64_t largest_value(const struct design_register *reg)
{
    return UINT64_MAX >> (64 - reg->bits);
}

/* A value that the register is too narrow for becomes its largest. */
static void write_named(struct run *run, enum register_role role, const char *name, uint64_t value)
{
    const struct design_register *reg = named(run, role, name);
    value = MIN(value, largest_value(reg));
    for (int word = 0; 32 * word < reg->bits; word++)
        board_write(&run->board, (uint32_t)(reg->offset + 4 * word), (uint32_t)(value >> 32 * word));
}

/* A counter wraps, so its value is taken to have wrapped as often as `right`. */
static int64_t read_counter(struct run *run, const char *name, int64_t right)
{
    const struct design_register *reg = named(run, ROLE_APPROX, name);
    uint64_t value = (uint64_t)right & ~largest_value(reg);
    for (int word = 0; 32 * word < reg->bits; word++)
        value |= (uint64_t)board_read(&run->board, (uint32_t)(reg->offset + 4 * word)) << 32 * word;
    return (int64_t)value;
}

/* ---- Values ---- */

void open_registers(struct run *run)
{
    const struct design *design = run->board.design;
    struct arena *arena = run->board.bus.arena;
    run->scalars = NEW_ARRAY(arena, uint64_t, design->algorithm->scalars.count);
    VEC_EACH(table, design->tables)
        VEC_PUSH(
            arena, run->windows,
            (struct register_window){table.func, table_array(arena, table.func, &(struct frame_inputs){0}), false});
    VEC_EACH(port, design->ports) {
        if (port->kind != PORT_REGISTERS || run->buffers[port_at].number < 0)
            continue;
        if (port->is_output)
            run->has_results = true;
        else
            VEC_PUSH(arena, run->windows,
                     (struct register_window){port->func, largest_array_for(arena, port->func), true});
    }
}

static void update_window(const sl_pipeline *p, struct register_window *window, const struct frame *frame)
{
    struct array wanted = window->contents;
    size_t bytes = data_bytes(&wanted);
    if (window->func->kind == FUNC_TABLE) {
        wanted = table_array(frame->arena, window->func, &frame->given);
    } else {
        wanted.data = arena_copy(frame->arena, wanted.data, bytes);
        data_copy_overlap(&wanted, &frame->given.inputs[buffer_number(p, window->func, false)]);
    }
    window->is_stale |= memcmp(window->contents.data, wanted.data, bytes) != 0;
    memcpy(window->contents.data, wanted.data, bytes);
}

static bool scalars_change(const struct run *run, const struct frame *frame)
{
    bool is_changed = frame->number == 0;
    VEC_EACH(scalar, run->frames.p->scalars)
        is_changed |= run->scalars[scalar->id] != frame->given.scalars[scalar->id];
    return is_changed;
}

bool values_change(struct run *run, const struct frame *frame)
{
    bool is_changed = scalars_change(run, frame);
    for (int i = 0; i < run->windows.count; i++) {
        update_window(run->frames.p, &run->windows.at[i], frame);
        is_changed |= run->windows.at[i].is_stale;
    }
    return is_changed;
}

static void write_modes(struct run *run)
{
    const struct sim_options *options = run->options;
    if (run->frames.p->approximations.count) {
        write_named(run, ROLE_APPROX, "approx_level", (uint64_t)options->stimulus.approx_level);
        write_named(run, ROLE_APPROX, "approx_seed", options->stimulus.approx_seed);
        write_named(run, ROLE_APPROX, "approx_irq_level", (uint64_t)options->approx_irq.level);
        write_named(run, ROLE_APPROX, "approx_budget", (uint64_t)options->approx_budget);
    }
    if (run->board.design->checkers.count)
        write_named(run, ROLE_CHECK, "cancel_bits", (uint64_t)options->stimulus.cancel_bits);
}

void write_values(struct run *run, const struct frame *frame)
{
    run->glue->hold(&run->lent);
    if (scalars_change(run, frame)) {
        struct placement *placements = NEW_ARRAY(frame->arena, struct placement, run->buffer_count);
        place_buffers(run, frame->given.scalars, placements);
        run->glue->configure(&run->lent, frame->given.scalars, placements);
        VEC_EACH(scalar, run->frames.p->scalars)
            run->scalars[scalar->id] = frame->given.scalars[scalar->id];
    }
    if (frame->number == 0)
        write_modes(run);
    for (int i = 0; i < run->windows.count; i++) {
        struct register_window *window = &run->windows.at[i];
        if (window->is_stale)
            run->glue->move(&run->lent, window->func->id, window->contents.data);
        window->is_stale = false;
    }
}

/* ---- Results ---- */

void read_results(struct run *run, struct frame *frame)
{
    run->glue->hold(&run->lent);
    for (int i = 0; i < run->buffer_count; i++) {
        const struct bound_buffer *buffer = &run->buffers[i];
        if (buffer->port->kind != PORT_REGISTERS || !buffer->port->is_output || buffer->number < 0)
            continue;
        struct array largest = largest_array_for(frame->arena, buffer->port->func);
        run->glue->move(&run->lent, buffer->port->func->id, largest.data);
        data_copy_overlap(&frame->outputs[buffer->number], &largest);
    }
    run->glue->release(&run->lent, false);
}

static int64_t read_saturated(struct run *run, int offset, int64_t right)
{
    uint32_t value = board_read(&run->board, (uint32_t)offset);
    return value == UINT32_MAX ? MAX(right, value) : value;
}

static void read_counts(struct run *run, const struct frame_counts *right, struct frame_counts *counts)
{
    const sl_pipeline *p = run->frames.p;
    counts->sites = NEW_ARRAY(p->arena, struct site_counts, p->sites.count);
    counts->dropped_entries = right->dropped_entries;
    if (p->approximations.count) {
        counts->approx_taken = read_counter(run, "approx_taken", right->approx_taken);
        counts->approx_total = read_counter(run, "approx_total", right->approx_total);
    }
    VEC_EACH(site, p->sites) {
        counts->sites[site->id].worst_remaining = right->sites[site->id].worst_remaining;
        counts->sites[site->id].saturations = right->sites[site->id].saturations;
    }
    VEC_EACH(reg, run->board.design->registers)
        if (reg.role == ROLE_SATURATION)
            counts->saturations = read_saturated(run, reg.offset, right->saturations);
    VEC_EACH(checker, run->board.design->checkers) {
        int id = checker.site->id;
        struct site_counts *site = &counts->sites[id];
        site->cancellations = read_saturated(run, checker.cancellations, right->sites[id].cancellations);
        site->absorptions = read_saturated(run, checker.absorptions, right->sites[id].absorptions);
        site->worst_bits = (int)board_read(&run->board, (uint32_t)checker.worst_bits);
        for (int d = 0; d < checker.site->func->rank; d++)
            site->first[d] = (int32_t)board_read(&run->board, (uint32_t)checker.first[d]);
    }
}

static void check_error_flags(struct run *run)
{
    struct board *board = &run->board;
    uint32_t expected = run->options->breakage ? ERROR_FLAG_FRAMING : 0;
    if (board->memory && axi_traffic(board->memory)->gave_error)
        expected |= run->options->bus_error == BUS_ERROR_READ ? ERROR_FLAG_READ : ERROR_FLAG_WRITE;
    run->result->error_flags = run->glue->errors(&run->lent);
    /* What a spoilt frame lists is not known. */
    bool is_known = !run->options->bus_error && !run->options->breakage;
    if (interpreter_counts(run->frames.interpreter)->dropped_entries && is_known)
        expected |= ERROR_FLAG_LIST;
    if ((run->result->error_flags & ~(is_known ? 0U : ERROR_FLAG_LIST)) != expected)
        bus_fault(&board->bus, "s_axil", "the error flags are 0x%x, and should be 0x%x", run->result->error_flags,
                  expected);
}

void check_registers(struct run *run)
{
    const struct sim_options *options = run->options;
    const struct frame_counts *right = interpreter_counts(run->frames.interpreter);
    struct frame_counts *counts = &run->result->findings.counts;
    check_error_flags(run);
    read_counts(run, right, counts);
    /* What a spoilt frame holds is not known, so neither is what it counts. */
    if (options->bus_error == BUS_ERROR_NONE && options->breakage <= BREAK_MID_START)
        counts_check(run->frames.p, "the hardware", counts, right);
}
