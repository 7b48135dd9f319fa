/* What all nets have in common: making them, sharing them and asking about them. */
#include "hls/circuit/net.h"

#include <string.h>

const char *net_op_name(enum net_op op)
{
    static const char *const names[NET_OP_COUNT] = {
        [NET_CONST] = "const",   [NET_ADD] = "add",       [NET_SUB] = "sub",       [NET_MUL] = "mul",
        [NET_AND] = "and",       [NET_OR] = "or",         [NET_XOR] = "xor",       [NET_EQ] = "eq",
        [NET_LT] = "lt",         [NET_MUX] = "mux",       [NET_SHL] = "shl",       [NET_SLICE] = "slice",
        [NET_CONCAT] = "concat", [NET_INPUT] = "input",   [NET_WIRE] = "wire",     [NET_REGISTER] = "register",
        [NET_READ] = "read",     [NET_RESULT] = "result", [NET_SOURCE] = "source", [NET_GATED] = "gated",
        [NET_STEADY] = "steady", [NET_HOP] = "hop",       [NET_COLUMN] = "column", [NET_LOAD] = "load",
        [NET_STORE] = "store",   [NET_CALL] = "call",     [NET_USE] = "use",
    };
    return names[op];
}

int net_width(const struct net *net)
{
    return net->width;
}

struct range net_range(const struct net *net)
{
    return net->range;
}

bool net_is_const(const struct net *net, wide *value)
{
    if (net->op == NET_CONST && value)
        *value = net->range.lo;
    return net->op == NET_CONST;
}

bool net_is_operator(const struct net *net)
{
    return net->op > NET_CONST && net->op <= NET_CONCAT;
}

bool net_is_wiring(const struct net *net)
{
    return net->op == NET_SHL || net->op == NET_SLICE;
}

bool net_is_signed(const struct net *net)
{
    return net->range.lo < 0;
}

bool net_is_bus(const struct net *net)
{
    return net->width > MAX_NUMBER_BITS && !net_is_signed(net);
}

bool net_is_flag(const struct net *net)
{
    return net->width == 1 && !net_is_signed(net);
}

struct net *net_inverse_of(const struct net *net)
{
    bool tests_zero = net->op == NET_EQ && net->args[1]->op == NET_CONST && net->args[1]->range.lo == 0;
    return tests_zero && net_is_flag(net->args[0]) ? net->args[0] : NULL;
}

bool net_is_extremum(const struct net *net, bool *is_greatest)
{
    if (net->op != NET_MUX || net->args[0]->op != NET_LT)
        return false;
    struct net *const *compared = net->args[0]->args;
    *is_greatest = compared[1] == net->args[1];
    return compared[*is_greatest] == net->args[1] && compared[!*is_greatest] == net->args[2];
}

struct net *net_base(struct net *net)
{
    while (net_is_wiring(net))
        net = net->args[0];
    return net;
}

int net_low_zeros(const struct net *net)
{
    if (net->op != NET_CONST)
        return net->op == NET_SHL ? net->shift : 0;
    int zeros = 0;
    while (zeros < MAX_NUMBER_BITS && !(net->range.lo >> zeros & 1))
        zeros++;
    return zeros;
}

struct range range_of_bits(int width, bool is_signed)
{
    int magnitude = MIN(width - is_signed, MAX_NUMBER_BITS);
    wide top = magnitude ? (((wide)1 << (magnitude - 1)) - 1) * 2 + 1 : 0;
    return (struct range){is_signed ? -top - 1 : 0, top};
}

wide wide_wrap(wide value, int width, bool is_signed)
{
    if (width > MAX_NUMBER_BITS)
        return value;
    wide mask = range_of_bits(width, false).hi;
    return is_signed && (value >> (width - 1) & 1) ? value | ~mask : value & mask;
}

wide wide_shr(wide value, int count)
{
    return value >> MIN(count, MAX_NUMBER_BITS);
}

struct net *net_name(struct net *net, const char *name)
{
    if (name && !net->name && net->op != NET_CONST)
        net->name = arena_string(net->module->arena, name);
    return net;
}

void module_fault(struct module *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!m->fault)
        m->fault = arena_vformat(m->arena, format, arguments);
    va_end(arguments);
}

struct net *net_new(struct module *m, struct net prototype)
{
    struct net *net = arena_copy(m->arena, &prototype, sizeof prototype);
    net->id = m->nets.count;
    net->module = m;
    net->section = m->section;
    net->is_rigid = m->is_rigid;
    net->width = prototype.width ? prototype.width : range_bits(prototype.range);
    net->args = NEW_ARRAY(m->arena, struct net *, prototype.arg_count);
    for (int i = 0; prototype.args && i < prototype.arg_count; i++)
        net->args[i] = prototype.args[i];
    if (prototype.widths)
        net->widths = arena_copy(m->arena, prototype.widths, sizeof(int) * (size_t)prototype.arg_count);
    if (prototype.name)
        net->name = arena_string(m->arena, prototype.name);
    VEC_PUSH(m->arena, m->nets, net);
    return net;
}

/* The place in the module's table for nets equal to `prototype`. */
static void **shared_slot(struct module *m, const struct net *prototype)
{
    enum { RANGE = sizeof(struct range) / sizeof(int), HEAD = RANGE + 4, FEW = 3 };
    int small[HEAD + 2 * FEW];
    int *key = prototype->arg_count <= FEW ? small : NEW_ARRAY(m->arena, int, HEAD + 2 * prototype->arg_count);
    memcpy(key, &prototype->range, sizeof prototype->range);
    int length = RANGE;
    key[length++] = (int)prototype->op * 2 + prototype->is_exact;
    key[length++] = prototype->width;
    key[length++] = prototype->shift;
    key[length++] = prototype->op == NET_LOAD || prototype->op == NET_READ ? prototype->memory->id : 0;
    for (int i = 0; i < prototype->arg_count; i++) {
        key[length++] = prototype->args[i]->id;
        if (prototype->widths)
            key[length++] = prototype->widths[i];
    }
    return map_slot(m->arena, &m->shared, key, sizeof(int) * (size_t)length);
}

static struct net *find_or_make(struct module *m, struct net prototype)
{
    prototype.width = prototype.width ? prototype.width : range_bits(prototype.range);
    void **slot = shared_slot(m, &prototype);
    if (!*slot)
        *slot = net_new(m, prototype);
    return *slot;
}

struct net *net_const(struct module *m, wide value)
{
    return find_or_make(m, (struct net){.op = NET_CONST, .range = {value, value}});
}

struct net *net_shared(struct module *m, struct net prototype)
{
    if (prototype.range.lo == prototype.range.hi)
        return net_const(m, prototype.range.lo);
    for (int i = 0; i < prototype.arg_count; i++) {
        if (prototype.args[i]->module == m)
            continue;
        if (prototype.args[i]->op == NET_CONST)
            prototype.args[i] = net_const(m, prototype.args[i]->range.lo);
        else
            module_fault(m, "a %s takes a net of module %s", net_op_name(prototype.op),
                         prototype.args[i]->module->name);
    }
    return find_or_make(m, prototype);
}
