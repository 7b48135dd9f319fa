/* The shell as a whole, its stream ports and its FIFOs. */
#include <ctype.h>
#include <string.h>

#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/dma.h"

const char *shell_name(struct shell *shell, const char *owner, const char *part)
{
    return arena_format(shell->arena, "%s_%s", owner, part);
}

struct port_nets *shell_port_nets(struct shell *shell, const struct port *port)
{
    int at = 0;
    while (shell->ports[at].port != port)
        at++;
    return &shell->ports[at];
}

struct pipeline *shell_pipeline(struct shell *shell, const char *name)
{
    return pipeline_new(shell->m, name, shell->design->options.device, shell->design->options.mhz);
}

bool shell_schedule(struct shell *shell, struct pipeline *pipeline)
{
    struct pipeline_timing timing;
    return pipeline_schedule(pipeline, shell->diag, &timing) &&
           (!timing.gaps[0] || diag_internal(shell->diag, "a pipeline of the shell needs idle clocks"));
}

void channel_join(struct channel from, struct channel to)
{
    net_drive(to.data, from.data);
    net_drive(to.valid, from.valid);
    net_drive(from.ready, to.ready);
}

/* ---- Blocks ---- */

void block_takes(struct shell *shell, struct instance *block, const char *name, int width, struct channel from)
{
    instance_input(block, shell_name(shell, name, "data"), width, from.data);
    instance_input(block, shell_name(shell, name, "valid"), 1, from.valid);
    net_drive(from.ready, instance_output(block, shell_name(shell, name, "ready"), 1));
}

void block_gives(struct shell *shell, struct instance *block, const char *name, int width, struct channel to)
{
    net_drive(to.data, instance_output(block, shell_name(shell, name, "data"), width));
    net_drive(to.valid, instance_output(block, shell_name(shell, name, "valid"), 1));
    instance_input(block, shell_name(shell, name, "ready"), 1, to.ready);
}

void pins_make(struct shell *shell, const char *prefix, struct block_pin *pins, int count)
{
    for (struct block_pin *pin = pins; pin < pins + count; pin++) {
        const char *name = shell_name(shell, prefix, pin->name);
        pin->net =
            pin->is_output ? module_output(shell->m, name, pin->width) : module_input(shell->m, name, pin->width);
    }
}

void pins_join(struct instance *block, const struct block_pin *pins, int count)
{
    for (const struct block_pin *pin = pins; pin < pins + count; pin++) {
        if (pin->is_output)
            net_drive(pin->net, instance_output(block, pin->name, pin->width));
        else
            instance_input(block, pin->name, pin->width, pin->net);
    }
}

/* ---- FIFOs ---- */

int64_t shell_note_fifo(struct shell *shell, const char *name, const char *reason, int width, int64_t depth)
{
    struct design_buffer buffer = {.name = name, .kind = "FIFO", .reason = reason, .bits = width * depth};
    VEC_PUSH(shell->arena, shell->design->buffers, buffer);
    return buffer.bits;
}

struct fifo shell_fifo_for(struct shell *shell, const char *name, const char *reason, int width, int64_t depth,
                           struct net *clear)
{
    struct module *m = shell->m;
    struct instance *block = NULL;
    if (depth <= 2) {
        block = instance_of_block(m, name, "skid", 0);
    } else {
        block = instance_of_block(m, name, "fifo", shell_note_fifo(shell, name, reason, width, depth));
        instance_parameter(block, "DEPTH", depth);
    }
    instance_parameter(block, "WIDTH", width);
    if (clear)
        instance_reset(block, clear);

    struct fifo fifo;
    fifo.in.data = net_bus_wire(m, shell_name(shell, name, "in_data"), width);
    fifo.in.valid = net_wire(m, shell_name(shell, name, "in_valid"), FLAG);
    fifo.out.ready = net_wire(m, shell_name(shell, name, "out_ready"), FLAG);
    instance_input(block, "in_data", width, fifo.in.data);
    instance_input(block, "in_valid", 1, fifo.in.valid);
    fifo.in.ready = instance_output(block, "in_ready", 1);
    fifo.out.data = instance_output(block, "out_data", width);
    fifo.out.valid = instance_output(block, "out_valid", 1);
    instance_input(block, "out_ready", 1, fifo.out.ready);
    return fifo;
}

struct fifo shell_fifo(struct shell *shell, const char *name, int width, int depth)
{
    return shell_fifo_for(shell, name, "its two sides run at different paces", width, depth, NULL);
}

/* ---- Streams ---- */

static int beat_bits(const struct port *port)
{
    return port->lanes * port->channels * port->func->types[0].bits;
}

static void make_stream_pins(struct shell *shell, struct port *port, struct port_nets *nets)
{
    bool out = port->is_output;
    port->prefix = arena_format(shell->arena, "%s_axis_%s", out ? "m" : "s", port->func->identifier);
    port->data_bits = 8 * (port_is_list(port) ? port->lanes * entry_bytes(port) : (int)ceil_div(beat_bits(port), 8));
    struct block_pin pins[] = {{"tdata", port->data_bits, out, NULL},
                               {"tvalid", 1, out, NULL},
                               {"tready", 1, !out, NULL},
                               {"tlast", 1, out, NULL},
                               {"tuser", 1, out, NULL},
                               {"tkeep", port->data_bits / 8, out, NULL}};
    pins_make(shell, port->prefix, pins, COUNT_OF(pins) - !port_is_list(port));
    nets->pins = (struct channel){pins[0].net, pins[1].net, pins[2].net};
    nets->last = pins[3].net;
    nets->first = pins[4].net;
    nets->keep = pins[5].net;
}

void shell_queue_input(struct shell *shell, const struct port *port, const char *reason, int64_t depth)
{
    struct module *m = shell->m;
    struct port_nets *nets = shell_port_nets(shell, port);
    int mark_bits = shell->design->has_frame_error;
    struct bundle beat = {0};
    bundle_add(m, &beat, nets->pins.data, beat_bits(port));
    int last_at = bundle_add(m, &beat, nets->last, mark_bits);
    int first_at = bundle_add(m, &beat, nets->first, mark_bits);
    struct fifo queue = shell_fifo_for(shell, port->name, reason, beat.width, depth, NULL);
    channel_join((struct channel){bundle_net(m, &beat), nets->pins.valid, nets->pins.ready}, queue.in);
    nets->pins = queue.out;
    nets->last = net_bits(m, queue.out.data, last_at, mark_bits);
    nets->first = net_bits(m, queue.out.data, first_at, mark_bits);
}

struct channel shell_stream_input(struct shell *shell, const struct port *port)
{
    struct port_nets *nets = shell_port_nets(shell, port);
    nets->is_claimed = true;
    return (struct channel){net_slice(shell->m, nets->pins.data, 0, beat_bits(port)), nets->pins.valid,
                            nets->pins.ready};
}

struct channel shell_framed_input(struct shell *shell, const struct port *port, struct net *ends_row,
                                  struct net *ends_frame)
{
    struct module *m = shell->m;
    const struct port_nets *nets = shell_port_nets(shell, port);
    struct instance *framer = instance_of_block(m, shell_name(shell, port->name, "framer"), "framer", 0);
    instance_parameter(framer, "WIDTH", beat_bits(port));
    instance_parameter(framer, "PACKET", port->is_packet);
    block_takes(shell, framer, "in", beat_bits(port), shell_stream_input(shell, port));
    instance_input(framer, "in_first", 1, nets->first);
    instance_input(framer, "in_last", 1, nets->last);
    instance_input(framer, "ends_row", 1, ends_row);
    instance_input(framer, "ends_frame", 1, ends_frame);
    shell->framing_fault = net_or(m, shell->framing_fault, instance_output(framer, "error", 1));
    struct channel beats = {instance_output(framer, "out_data", beat_bits(port)),
                            instance_output(framer, "out_valid", 1),
                            net_wire(m, shell_name(shell, port->name, "is_taken"), FLAG)};
    instance_input(framer, "out_ready", 1, beats.ready);
    return beats;
}

struct channel shell_stream_output(struct shell *shell, const struct port *port, struct net *first, struct net *last)
{
    struct module *m = shell->m;
    struct port_nets *nets = shell_port_nets(shell, port);
    nets->is_claimed = true;

    int width = beat_bits(port);
    struct net *data = net_bus_wire(m, shell_name(shell, port->name, "beat"), width);
    struct bundle beat = {0};
    bundle_add(m, &beat, data, width);
    int last_at = bundle_add(m, &beat, last, 1);
    int first_at = bundle_add(m, &beat, first, 1);

    struct fifo skid = shell_fifo(shell, shell_name(shell, port->name, "skid"), beat.width, 2);
    net_drive(skid.in.data, bundle_net(m, &beat));
    net_drive(skid.out.ready, nets->pins.ready);
    net_drive(nets->pins.valid, skid.out.valid);
    net_drive(nets->pins.data, net_slice(m, skid.out.data, 0, width));
    net_drive(nets->last, net_slice(m, skid.out.data, last_at, 1));
    net_drive(nets->first, net_slice(m, skid.out.data, first_at, 1));
    return (struct channel){data, skid.in.valid, skid.in.ready};
}

/* ---- The whole ---- */

static bool is_pin(const struct module *m, const char *name)
{
    VEC_EACH(pin, m->ports)
        if (strcmp(pin->name, name) == 0)
            return true;
    return strcmp(name, "aclk") == 0 || strcmp(name, "aresetn") == 0;
}

/* Verilator holds that a pin hides a top module of the same name, and neither can be renamed. */
static bool check_top_name(const struct shell *shell)
{
    const struct design *design = shell->design;
    if (!is_pin(shell->m, design->name))
        return true;
    diag_error(shell->diag, design->algorithm->where, "the kernel '%s' has the name of one of its design's pins",
               design->name);
    return diag_hint(shell->diag, "rename it, as in SL_KERNEL(%s_kernel, p)", design->name);
}

/* Whether software has more to set or read than scalars and the places of buffers. */
static bool has_further_registers(const struct design *design)
{
    VEC_EACH(func, design->algorithm->funcs)
        if (func->is_loadable)
            return true;
    return design->algorithm->approximations.count || design_is_checked(design) ||
           first_saturation(design->algorithm) || first_list(design->algorithm) ||
           first_open_loop(design->algorithm->blocks) || design_has_port(design, PORT_REGISTERS, false) ||
           design_has_port(design, PORT_REGISTERS, true);
}

/* The plan may add states to the kernel's own. */
static bool plans_state(const struct plan *plan)
{
    for (int i = 0; plan && i < plan->ports.count; i++)
        if (plan->ports.at[i]->partner)
            return true;
    return false;
}

static void make_control(struct shell *shell)
{
    struct design *design = shell->design;
    bool has_state = plans_state(design->plan);
    bool has_registers = shell->bus || design->algorithm->scalars.count || has_further_registers(design);
    design->has_frame_error = !design->options.trusts_framing && design_has_port(design, PORT_STREAM, false);
    if (design->has_frame_error)
        shell->frame_error = module_output(shell->m, "frame_error", 1);
    if (has_registers && design_is_unpaced(design) && (has_state || has_further_registers(design)))
        shell->waits_for_start = module_input(shell->m, "wait_for_start", 1);
    if (has_registers || has_state)
        frames_new(shell);
    if (has_registers)
        register_file_new(shell);
}

struct shell *shell_new(struct design *design, struct diag *diag)
{
    struct shell *shell = NEW(design->arena, struct shell);
    struct module *m = design->top;
    *shell = (struct shell){.design = design, .arena = design->arena, .diag = diag, .m = m};
    shell->drained = shell->may_grant = net_const(m, 1);
    shell->restoring = shell->reported = net_const(m, 0);
    shell->read_fault = shell->write_fault = shell->misaligned = shell->check_event = shell->framing_fault =
        net_const(m, 0);

    shell->ports = NEW_ARRAY(shell->arena, struct port_nets, design->ports.count);
    for (int i = 0; i < design->ports.count; i++) {
        struct port *port = design->ports.at[i];
        shell->ports[i].port = port;
        if (port->kind != PORT_STREAM)
            continue;
        make_stream_pins(shell, port, &shell->ports[i]);
    }
    if (design_uses_memory(design) && !bus_new(shell))
        return NULL;
    make_control(shell);
    return diag_ok(diag) && check_top_name(shell) ? shell : NULL;
}

void shell_finish(struct shell *shell)
{
    for (struct port_nets *nets = shell->ports; nets < shell->ports + shell->design->ports.count; nets++) {
        if (nets->port->kind != PORT_STREAM || nets->is_claimed)
            continue;
        if (nets->port->is_output)
            diag_internal(shell->diag, "nothing feeds the output '%s'", nets->port->name);
        else
            net_drive(nets->pins.ready, net_const(shell->m, 1)); /* an input that nothing reads is still accepted */
    }
    if (shell->bus)
        bus_finish(shell);
    if (shell->approximation)
        approximation_finish(shell);
    if (shell->checks)
        checks_finish(shell);
    if (shell->saturations)
        saturations_finish(shell);
    if (shell->frame_error)
        net_drive(shell->frame_error, shell->framing_fault);
    struct net *never = net_const(shell->m, 0);
    if (shell->design->grants_frames && !shell->parties.count)
        diag_internal(shell->diag, "the design grants frames, but nothing takes part in them");
    else if (shell->registers)
        register_file_finish(shell);
    else if (shell->design->grants_frames)
        frames_finish(shell, never, never, never);
}
