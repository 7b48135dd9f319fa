#include "tests/helpers/c/copier.h"

#include "dsl/builder/builder.h"
#include "hls/operators/operators.h"
#include "hls/shell/shell.h"
#include "rtl/verilog/verilog.h"

#define FLAG ((struct range){0, 1})

/* The ports of one copy. */
struct route {
    const struct copy *copy;
    const struct port *input, *scratch, *output; /* the first two may be NULL */
};

struct walked_dma {
    struct dma_ports dma;
    struct net *ends; /* it takes the frame's last box */
};

struct builder {
    struct design *design;
    struct shell *shell;
    struct module *m;
};

static void declare_copy(sl_pipeline *p, const struct copier *copier, int number)
{
    struct arena *arena = p->arena;
    const struct copy *copy = &copier->copies[number];
    struct text body = {.arena = arena};
    if (copier->has_no_inputs) {
        text_format(&body, "out%d(x) = %s(x %% %d)", number, copy->type, copy->lanes);
    } else {
        sl_parse(p, "input", arena_format(arena, "in%d, %s, %s", number, copy->type, copy->extents));
        if (!sl_ok(p))
            return;
        const sl_func *input = p->inputs.at[number];
        struct text indices = {.arena = arena};
        for (int dim = 0; dim < input->rank; dim++)
            text_format(&indices, "%sx%d", dim ? ", " : "", dim);
        text_format(&body, "out%d(%s) = in%d(%s) ^ %s(x%d %% %d)", number, indices.data, number, indices.data,
                    copy->type, func_channels(input) != 0, copy->lanes);
    }
    VEC_EACH(scalar, p->scalars)
        if (!scalar->is_size && scalar->type.kind != SL_FLOAT)
            text_format(&body, " ^ %s(%s)", copy->type, scalar->name);
    sl_parse(p, "def", body.data);
    sl_parse(p, "output", arena_format(arena, "out%d, %s", number, copy->extents));
}

static sl_pipeline *declare(struct diag *diag, const struct copier *copier)
{
    sl_pipeline *p = algorithm_new(diag->arena, diag, "copier");
    for (const char *const *size = copier->sizes; *size; size++)
        sl_parse(p, "size", *size);
    for (const char *const *param = copier->params; *param; param++)
        sl_parse(p, "param", *param);
    for (int i = 0; i < copier->count; i++)
        declare_copy(p, copier, i);
    return algorithm_finish(p) ? p : NULL;
}

static struct port *add_port(struct design *design, const sl_func *func, const struct copy *copy)
{
    struct port port = {.name = func->name,
                        .func = func,
                        .kind = copy->box[0] ? PORT_MEMORY : PORT_STREAM,
                        .is_output = func->is_output,
                        .channels = MAX(1, func_channels(func)),
                        .lanes = copy->lanes};
    VEC_PUSH(design->arena, design->ports, (struct port *)arena_copy(design->arena, &port, sizeof port));
    return design->ports.at[design->ports.count - 1];
}

static struct port *add_scratch(struct design *design, const sl_func *like, const struct copy *copy)
{
    struct port *port = add_port(design, like, copy);
    port->name = arena_format(design->arena, "%s_scratch", like->name);
    port->func = NULL;
    port->scratch_bytes = type_bytes(like->types[0]);
    for (int dim = 0; dim < like->rank; dim++)
        port->scratch_bytes *= extent_value(like->extents[dim], NULL);
    return port;
}

static struct net *extent_net(const struct builder *b, const sl_expr *extent)
{
    if (extent->op == OP_CONST)
        return net_const(b->m, extent->value);
    if (extent->op == OP_SCALAR)
        return shell_scalar(b->shell, extent->scalar);
    const sl_type types[] = {TYPE_INDEX, TYPE_INDEX};
    struct net *args[] = {extent_net(b, extent->args[0]), extent_net(b, extent->args[1])};
    return lower_operator(b->m, extent->op, TYPE_INDEX, types, args);
}

/* A coordinate that moves by `size` on each step. `*steps` becomes the step of the next dimension. */
static struct net *walk(const struct builder *b, const sl_expr *extent, int64_t size, struct net **steps,
                        struct net **is_last)
{
    struct module *m = b->m;
    struct net *at = net_register(m, "at", (struct range){0, extent_value(extent, NULL) - 1});
    struct net *next = net_add(m, at, net_const(m, size));
    *is_last = net_not(m, net_lt(m, next, extent_net(b, extent)));
    register_reset(at, 0);
    register_drive(at, net_mux(m, *is_last, net_const(m, 0), next), *steps);
    *steps = net_and(m, *steps, *is_last);
    return at;
}

/* A DMA that goes through the whole buffer in each frame, box by box, while `may_run` is 1. */
static struct walked_dma add_dma(const struct builder *b, const struct route *route, const struct port *port,
                                 bool writes, struct net *may_run)
{
    struct module *m = b->m;
    const struct copy *copy = route->copy;
    const sl_func *func = route->output->func;
    int skipped = port_channel_rank(route->output);
    struct dma_shape shape = {.name = port->name,
                              .port = port,
                              .type = func->types[0],
                              .rank = func->rank - skipped,
                              .lanes = copy->lanes,
                              .fifo_beats = copy->fifo_beats};
    struct dma_box box = {0};
    struct net *taken = net_wire(m, "box_taken", FLAG);
    struct net *steps = taken;
    for (int dim = 0; dim < shape.rank; dim++) {
        const sl_expr *extent = func->extents[dim + skipped];
        struct net *is_last = NULL;
        shape.extents[dim] = extent_value(extent, NULL);
        shape.largest[dim] = MIN(copy->box[dim], shape.extents[dim]);
        box.origin[dim] = walk(b, extent, copy->box[dim], &steps, &is_last);
        box.count[dim] =
            net_mux(m, is_last, net_sub(m, extent_net(b, extent), box.origin[dim]), net_const(m, copy->box[dim]));
    }
    box.pad = net_mod_const(m, box.origin[0], copy->lanes);
    box.valid = net_and(m, may_run, shell_join(b->shell, (struct frame_party){net_const(m, 0), steps, steps}));
    struct dma_ports dma = writes ? shell_dma_write(b->shell, &shape, &box) : shell_dma_read(b->shell, &shape, &box);
    net_drive(taken, net_and(m, box.valid, dma.box_ready));
    return (struct walked_dma){dma, steps};
}

static void join_beats(const struct builder *b, const struct port *port, struct channel from, struct channel to,
                       struct net *enable)
{
    struct module *m = b->m;
    struct net *key = net_const(m, 0);
    VEC_EACH(scalar, b->design->algorithm->scalars)
        if (!scalar->is_size && scalar->type.kind != SL_FLOAT)
            key = net_xor(m, key, shell_scalar(b->shell, scalar));
    int count = port->lanes * port->channels;
    int bits = port->func->types[0].bits;
    struct net **elements = NEW_ARRAY(b->design->arena, struct net *, count);
    int *widths = NEW_ARRAY(b->design->arena, int, count);
    for (int i = 0; i < count; i++) {
        elements[i] =
            net_xor(m, net_slice(m, from.data, i * bits, bits), net_xor(m, key, net_const(m, i / port->channels)));
        widths[i] = bits;
    }
    net_drive(to.data, net_concat(m, elements, widths, count));
    net_drive(to.valid, net_and(m, from.valid, enable));
    net_drive(from.ready, net_and(m, to.ready, enable));
}

static void copy_stream(const struct builder *b, const struct route *route)
{
    struct module *m = b->m;
    const struct port *output = route->output;
    struct channel zeros = {net_const(m, 0), net_const(m, 1), net_wire(m, "takes", FLAG)};
    struct channel from = route->input ? shell_stream_input(b->shell, route->input) : zeros;
    struct net *moves = net_wire(m, "moves", FLAG);
    struct net *ends = moves;
    struct net *is_last = NULL;
    struct net *is_first = net_not(m, walk(b, output->func->extents[0], output->lanes, &ends, &is_last));
    struct net *granted =
        shell_join(b->shell, (struct frame_party){route->input ? from.valid : zeros.data, ends, ends});
    join_beats(b, output, from, shell_stream_output(b->shell, output, is_first, is_last), granted);
    net_drive(moves, net_and(m, from.valid, from.ready));
}

static void copy_memory(const struct builder *b, const struct route *route)
{
    struct module *m = b->m;
    struct net *always = net_const(m, 1);
    struct channel from = add_dma(b, route, route->input, false, always).dma.beats;
    if (route->scratch) {
        struct walked_dma writer = add_dma(b, route, route->scratch, true, always);
        net_drive(writer.dma.beats.data, from.data);
        net_drive(writer.dma.beats.valid, from.valid);
        net_drive(from.ready, writer.dma.beats.ready);
        struct net *is_sent = net_register(m, "is_sent", FLAG);
        struct walked_dma reader = add_dma(b, route, route->scratch, false, net_and(m, is_sent, writer.dma.idle));
        register_reset(is_sent, 0);
        register_drive(is_sent, writer.ends, net_or(m, writer.ends, reader.ends));
        from = reader.dma.beats;
    }
    join_beats(b, route->output, from, add_dma(b, route, route->output, true, always).dma.beats, always);
}

struct design *copier_build(struct diag *diag, const struct copier *copier)
{
    const sl_pipeline *p = declare(diag, copier);
    if (!p)
        return NULL;
    struct design *design = NEW(diag->arena, struct design);
    *design = (struct design){.arena = diag->arena, .algorithm = p, .name = p->name, .longest_silence = 1000};
    design->top = module_new(diag->arena, p->name);
    design->options.device = device_find(design->arena, design->algorithm->diag, DEFAULT_DEVICE);
    design->options.bus_bits = copier->bus_bits ? copier->bus_bits : 128;
    design->options.address_bits = copier->address_bits ? copier->address_bits : 32;
    design->options.max_burst = copier->max_burst ? copier->max_burst : 256;
    struct route *routes = NEW_ARRAY(diag->arena, struct route, copier->count);
    for (int i = 0; i < copier->count; i++) {
        const struct copy *copy = routes[i].copy = &copier->copies[i];
        routes[i].input = copier->has_no_inputs ? NULL : add_port(design, p->inputs.at[i], copy);
        routes[i].output = add_port(design, p->outputs.at[i], copy);
        routes[i].scratch = copier->uses_scratch && copy->box[0] ? add_scratch(design, p->outputs.at[i], copy) : NULL;
    }
    struct builder b = {design, shell_new(design, diag), design->top};
    if (!b.shell)
        return NULL;
    for (int i = 0; i < copier->count; i++)
        (routes[i].output->kind == PORT_STREAM ? copy_stream : copy_memory)(&b, &routes[i]);
    shell_finish(b.shell);
    circuit_finish(design->top);
    design->on_chip_bits = module_memory_bits(design->top);
    return circuit_verify(design->top, diag) && diag_ok(diag) ? design : NULL;
}

const char *copier_verilog(const struct design *design)
{
    struct text text = {.arena = design->arena};
    verilog_print(&text, design->top, NULL);
    return text_string(&text);
}
