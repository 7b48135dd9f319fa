/* The kernel's own registers: parameters, and buffers' addresses and strides. Each has a copy that software
 * writes, and one that the frames in flight use. */
#include <stdlib.h>

#include "hls/shell/parts.h"

/* Addresses and strides take two words whatever their width, so that offsets do not depend on it. */
enum { ADDRESS_BYTES = 8 };

static uint64_t low_bits(uint64_t value, int bits)
{
    return bits < 64 ? value & ((UINT64_C(1) << bits) - 1) : value;
}

struct net *register_in_effect(struct shell *shell, const char *name, struct net *written, wide reset)
{
    struct net *reg = net_register(shell->m, name, net_range(written));
    register_drive(reg, written, shell->events.commit);
    register_reset(reg, reset);
    return reg;
}

struct net *register_setting(struct shell *shell, struct design_register *reg)
{
    struct net *written = register_add(shell, reg, register_bytes(reg->bits)).value;
    register_show(shell, reg, written);
    return register_in_effect(shell, reg->name, written, reg->reset);
}

static void add_parameter(struct shell *shell, struct kernel_registers *values, const struct scalar *scalar)
{
    sl_type type = scalar->type;
    struct design_register reg = {.name = scalar->name,
                                  .meaning = "a parameter",
                                  .role = ROLE_PARAMETER,
                                  .bits = type.bits,
                                  .reset = low_bits(scalar->reset, type.bits),
                                  .scalar = scalar};
    values->scalars[scalar->id] = net_wrap(shell->m, register_setting(shell, &reg), type.bits, type.kind == SL_INT);
}

/* ---- Dense strides ---- */

static bool is_power_of_two(const struct net *net)
{
    wide value = 0;
    return net_is_const(net, &value) && (value & (value - 1)) == 0;
}

/* stride * extent, in the width of an address. */
static struct derived derive_product(struct shell *shell, const char *name, struct derived stride,
                                     struct derived extent)
{
    struct module *m = shell->m;
    struct net *factor = net_assume(m, extent.net, (struct range){0, MAX(0, net_range(extent.net).hi)});
    int delay = MAX(stride.delay, extent.delay);
    int width = MIN(shell->design->options.address_bits, net_width(stride.net) + net_width(factor));
    bool is_const = net_is_const(stride.net, NULL) && net_is_const(factor, NULL);
    if (is_const || is_power_of_two(stride.net) || is_power_of_two(factor))
        return (struct derived){net_slice(m, net_mul(m, stride.net, factor), 0, width), delay};

    struct instance *block = instance_of_block(m, shell_name(shell, name, "dense"), "product", 0);
    instance_parameter(block, "WIDTH", width);
    instance_parameter(block, "FACTOR_BITS", net_width(factor));
    instance_input(block, "run", 1, shell->events.settling);
    instance_input(block, "value", width, stride.net);
    instance_input(block, "factor", net_width(factor), factor);
    return (struct derived){instance_output(block, "product", width), delay + 2 * (net_width(factor) + 1)};
}

/* ---- Buffers ---- */

/* A stride that depends on the sizes follows them until it is first written. */
static struct net *add_stride(struct shell *shell, struct kernel_registers *values, struct design_register *reg,
                              struct derived dense)
{
    struct module *m = shell->m;
    struct setting_nets written = register_add(shell, reg, ADDRESS_BYTES);
    if (net_is_const(dense.net, NULL)) {
        register_show(shell, reg, written.value);
        return net_latch(m, reg->name, written.value, shell->events.commit);
    }
    struct net *is_set = flag_new(m, shell_name(shell, reg->name, "is_set"));
    flag_drive(m, is_set, net_or(m, is_set, written.writing));
    struct net *stride = net_mux(m, is_set, written.value, dense.net);
    register_show(shell, reg, stride);
    values->settle = MAX(values->settle, dense.delay + 2);
    return net_latch(m, reg->name, stride, shell->events.settling);
}

static void add_strides(struct shell *shell, struct kernel_registers *values, struct port *port)
{
    const sl_func *func = port->func;
    int bits = shell->design->options.address_bits;
    uint64_t largest = (uint64_t)type_bytes(func->types[0]);
    struct derived dense = {net_const(shell->m, largest), 0};
    for (int dim = 1; dim < func->rank; dim++) {
        const char *name = arena_format(shell->arena, "%s.stride%d", port->name, dim);
        largest *= (uint64_t)extent_value(func->extents[dim - 1], NULL);
        dense = derive_product(shell, name, dense, derive_extent(shell, values->scalars, func->extents[dim - 1]));
        if (dim == port_channel_rank(port))
            continue;
        if (port->cache_bytes) { /* a gather knows no other strides */
            values->settle = MAX(values->settle, net_is_const(dense.net, NULL) ? 0 : dense.delay + 2);
            shell_port_nets(shell, port)->strides[dim] =
                net_is_const(dense.net, NULL) ? dense.net
                                              : net_latch(shell->m, name, dense.net, shell->events.settling);
            continue;
        }
        struct design_register reg = {
            .name = name,
            .meaning = arena_format(shell->arena, "bytes between neighbours in dimension %d of %s", dim, port->name),
            .role = ROLE_STRIDE,
            .bits = bits,
            .reset = low_bits(largest, bits)};
        shell_port_nets(shell, port)->strides[dim] = add_stride(shell, values, &reg, dense);
        port->stride_offsets[dim] = reg.offset;
    }
}

static void add_buffer(struct shell *shell, struct kernel_registers *values, struct port *port)
{
    struct design_register reg = {.name = arena_format(shell->arena, "%s.address", port->name),
                                  .meaning = arena_format(shell->arena, "the bus address of %s", port->name),
                                  .role = ROLE_ADDRESS,
                                  .bits = shell->design->options.address_bits};
    struct net *written = register_add(shell, &reg, ADDRESS_BYTES).value;
    register_show(shell, &reg, written);
    shell_port_nets(shell, port)->address = net_latch(shell->m, reg.name, written, shell->events.commit);
    port->address_offset = reg.offset;
    if (port->func && !port_is_list(port) && !port_has_cache(port))
        add_strides(shell, values, port);
}

/* ---- In the order of declaration, and scratch buffers last ---- */

static void add_declared(struct shell *shell, struct kernel_registers *values, const sl_func *func)
{
    struct design *design = shell->design;
    if (func->is_loadable)
        VEC_PUSH(shell->arena, design->tables, {func, loaded_new(shell, func)});
    VEC_EACH(port, design->ports) {
        if (port->func != func && port->state != func)
            continue;
        if (port->kind == PORT_MEMORY)
            add_buffer(shell, values, port);
        else if (port->kind == PORT_REGISTERS)
            port->data_offset = port->is_output ? result_new(shell, port) : loaded_new(shell, func);
        if (port_is_list(port))
            list_new(shell, port);
    }
}

/* A scalar or a function. */
struct declaration {
    int order;
    const struct scalar *scalar;
    const sl_func *func;
};

static int by_order(const void *left, const void *right)
{
    return ((const struct declaration *)left)->order - ((const struct declaration *)right)->order;
}

/* A buffer's extents name only sizes that were declared before it. */
struct kernel_registers values_new(struct shell *shell)
{
    const sl_pipeline *algorithm = shell->design->algorithm;
    struct kernel_registers values = {.scalars = NEW_ARRAY(shell->arena, struct net *, algorithm->scalars.count),
                                      .sizes = sizes_new(shell)};
    VEC(struct declaration) declarations = {0};
    VEC_EACH(scalar, algorithm->scalars)
        VEC_PUSH(shell->arena, declarations, {scalar->order, scalar, NULL});
    VEC_EACH(func, algorithm->funcs)
        if (func->kind == FUNC_INPUT || func->is_output || func->is_loadable)
            VEC_PUSH(shell->arena, declarations, {func->order, NULL, func});
    if (declarations.count)
        qsort(declarations.at, (size_t)declarations.count, sizeof(struct declaration), by_order);
    VEC_EACH(declared, declarations) {
        if (declared.func)
            add_declared(shell, &values, declared.func);
        else if (declared.scalar->is_size)
            values.scalars[declared.scalar->id] = size_add(shell, &values.sizes, declared.scalar);
        else
            add_parameter(shell, &values, declared.scalar);
    }
    VEC_EACH(port, shell->design->ports) /* those that the plan has added */
        if (port->kind == PORT_MEMORY && !port->address_offset)
            add_buffer(shell, &values, port);
    return values;
}
