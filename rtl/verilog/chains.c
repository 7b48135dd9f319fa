/* Finds rows of registers that Yosys would turn into shift registers.
 *
 * Where a bit passes unchanged through three flip-flops, synth_xilinx makes an SRL16E of them. The releases in Debian
 * tie its enable high, so the netlist loses data as soon as the design stalls. Yosys leaves a flip-flop alone if its
 * `always` block is marked `keep`, but it also stops optimising it. So only the third of each row is marked. */
#include "rtl/verilog/printer.h"

/* One bit of a net. With no net, it is the constant `index`. */
struct net_bit {
    const struct net *net;
    int index;
};

struct chains {
    struct verilog_printer *p;
    struct arena *arena;
    struct net_bit **origins; /* by net and bit: where an operator's bit comes from, past all that only hands it on */
};

static const struct net_bit ZERO = {NULL, 0}, ONE = {NULL, 1};

static bool is_same(struct net_bit a, struct net_bit b)
{
    return a.net == b.net && a.index == b.index;
}

static struct net_bit origin(const struct chains *c, const struct net *net, int index)
{
    if (net->op == NET_CONST)
        return wide_shr(net->range.lo, index) & 1 ? ONE : ZERO;
    if (index >= net->width && !net_is_signed(net))
        return ZERO;
    index = MIN(index, net->width - 1);
    return c->origins[net->id] ? c->origins[net->id][index] : (struct net_bit){net, index};
}

static struct net_bit field_bit(const struct chains *c, const struct net *concat, int index)
{
    int part = 0;
    for (; part < concat->arg_count && index >= concat->widths[part]; part++)
        index -= concat->widths[part];
    return part < concat->arg_count ? origin(c, concat->args[part], index) : ZERO;
}

/* `own` is the result where the gate is needed. */
static struct net_bit gate_bit(enum net_op op, struct net_bit a, struct net_bit b, struct net_bit own)
{
    struct net_bit neutral = op == NET_AND ? ONE : ZERO;
    if (is_same(a, neutral) || is_same(b, neutral))
        return is_same(a, neutral) ? b : a;
    if (is_same(a, b))
        return op == NET_XOR ? ZERO : a;
    if (op != NET_XOR && (!a.net || !b.net))
        return a.net ? b : a;
    return own;
}

/* A sum hands on an operand's bit where the other has 0, as long as no carry can have arisen. */
static void trace_sum(const struct chains *c, const struct net *net, struct net_bit *bits)
{
    bool may_carry = false;
    for (int i = 0; i < net->width; i++) {
        struct net_bit a = origin(c, net->args[0], i), b = origin(c, net->args[1], i);
        bool takes_a = is_same(b, ZERO), takes_b = net->op == NET_ADD && is_same(a, ZERO);
        if (!may_carry && (takes_a || takes_b))
            bits[i] = takes_a ? a : b;
        else if (!may_carry && i == 0 && is_same(a, ZERO))
            bits[i] = b; /* negation keeps the lowest bit */
        may_carry = may_carry ? !(takes_a && takes_b) : !takes_a && !takes_b;
    }
}

static struct net_bit operator_bit(const struct chains *c, const struct net *net, int index)
{
    struct net_bit own = {net, index};
    switch (net->op) {
    case NET_SHL:
        return index < net->shift ? ZERO : origin(c, net->args[0], index - net->shift);
    case NET_SLICE:
        return origin(c, net->args[0], index + net->shift);
    case NET_CONCAT:
        return field_bit(c, net, index);
    case NET_AND:
    case NET_OR:
    case NET_XOR:
        return gate_bit(net->op, origin(c, net->args[0], index), origin(c, net->args[1], index), own);
    case NET_MUX: {
        struct net_bit if_set = origin(c, net->args[1], index), if_clear = origin(c, net->args[2], index);
        if (is_same(if_set, ONE) && is_same(if_clear, ZERO))
            return origin(c, net->args[0], 0);
        return is_same(if_set, if_clear) ? if_set : own;
    }
    default:
        return own;
    }
}

static void trace_operator(struct chains *c, const struct net *net)
{
    struct net_bit *bits = NEW_ARRAY(c->arena, struct net_bit, net->width);
    for (int i = 0; i < net->width; i++)
        bits[i] = operator_bit(c, net, i);
    if (net->op == NET_ADD || net->op == NET_SUB)
        trace_sum(c, net, bits);
    c->origins[net->id] = bits;
}

/* A flip-flop that could be part of a shift register. */
struct shift_link {
    struct net_bit source;
    const struct net *enable; /* NULL if it has none */
    bool holds;               /* a multiplexer feeds it back, which Yosys makes part of the enable */
};

/* The bit of the address that a bit of a ROM repeats. Failing that, a bit that is no flip-flop's. */
static struct net_bit read_source(const struct chains *c, struct net_bit flop)
{
    const struct memory *memory = flop.net->memory;
    for (int place = 0; memory->words && flop.index < 64 && place < ceil_log2(memory->depth); place++) {
        int64_t address = 0;
        while (address < memory->depth &&
               (memory->words[address] >> flop.index & 1) == (uint64_t)(address >> place & 1))
            address++;
        if (address == memory->depth)
            return origin(c, flop.net->args[0], place);
    }
    return ZERO;
}

static bool find_link(const struct chains *c, struct net_bit flop, struct shift_link *link)
{
    const struct net *reg = flop.net;
    /* Where a memory is made of LUTs, the register of its read port is a flip-flop like any other. */
    if (reg && reg->op == NET_READ) {
        *link = (struct shift_link){.source = read_source(c, flop), .enable = reg->args[1]};
        return reg->args[1]->op != NET_CONST;
    }
    if (!reg || reg->op != NET_REGISTER || reg->has_reset || c->p->signals[reg->id].ends_chain)
        return false;
    *link = (struct shift_link){.source = origin(c, reg->args[0], flop.index),
                                .enable = reg->args[1]->op == NET_CONST ? NULL : reg->args[1]};
    while (link->source.net && link->source.net->op == NET_MUX) {
        const struct net *mux = link->source.net;
        struct net_bit if_set = origin(c, mux->args[1], link->source.index);
        struct net_bit if_clear = origin(c, mux->args[2], link->source.index);
        if (!is_same(if_set, flop) && !is_same(if_clear, flop))
            break;
        link->source = is_same(if_set, flop) ? if_clear : if_set;
        link->holds = true;
    }
    return link->enable || link->holds;
}

static bool is_third_in_row(const struct chains *c, struct net_bit flop)
{
    struct shift_link last, link;
    if (!find_link(c, flop, &last))
        return false;
    link = last;
    for (int before = 0; before < 2; before++)
        if (!find_link(c, link.source, &link) || (link.enable != last.enable && !link.holds && !last.holds))
            return false;
    return true;
}

void mark_chain_ends(struct arena *arena, struct verilog_printer *p)
{
    struct chains c = {p, arena, NEW_ARRAY(arena, struct net_bit *, p->m->nets.count)};
    VEC_EACH(net, p->m->live)
        if (net_is_operator(net))
            trace_operator(&c, net);
    /* In the order in which they were made, which is mostly that of the data's way. */
    VEC_EACH(net, p->m->nets)
        for (int i = net->kept.low; net_is_state(net) && i < net->kept.high; i++) {
            struct net_bit flop = {net, i};
            if (is_third_in_row(&c, flop)) /* a read port cannot be marked, so the register before it is */
                p->signals[(net->op == NET_READ ? read_source(&c, flop).net : net)->id].ends_chain = true;
        }
}
