/* Turns a module into single-bit gates, flip-flops and carry chains. Constants fold and equal nodes merge, as they do
 * in synthesis: a net's width says little of its cost. */
#include "autotune/area/gates.h"

#include <string.h>

/* Deeper than this, a register's input is left for later. */
enum { DEEPEST = 1000 };

/* How far along a DSP block a value is, whose registers and adder can take in what follows the product. */
enum dsp_place { DSP_OUTSIDE, DSP_PRODUCT, DSP_HELD_PRODUCT, DSP_SUM };

struct signal_bits {
    int *bits;
    int uses;
    enum dsp_place dsp_place;
    bool is_open; /* a register whose input is being worked out */
};

static void build(struct gates *g, const struct net *net, int depth);

/* ---- Nodes ---- */

static int new_node(struct gates *g, enum node_kind kind, int a, int b, int c)
{
    VEC_PUSH(g->arena, g->nodes, {.kind = kind, .fanins = {a, b, c}, .section = g->section});
    return 2 * (g->nodes.count - 1);
}

static int shared_node(struct gates *g, enum node_kind kind, int a, int b, int c)
{
    int key[] = {kind, a, b, c};
    void **slot = map_slot(g->arena, &g->shared, key, sizeof key);
    if (!*slot)
        *slot = arena_copy(g->arena, &(int){new_node(g, kind, a, b, c)}, sizeof(int));
    return *(int *)*slot;
}

static int hard_node(struct gates *g, double luts, int a, int b, int c)
{
    int bit = new_node(g, NODE_HARD, a, b, c);
    g->nodes.at[bit / 2].luts = (float)luts;
    return bit;
}

static int gate_and(struct gates *g, int a, int b)
{
    int low = MIN(a, b), high = MAX(a, b);
    if (low == BIT_0 || low == (high ^ 1))
        return BIT_0;
    return low == BIT_1 || low == high ? high : shared_node(g, NODE_AND, low, high, BIT_0);
}

static int gate_or(struct gates *g, int a, int b)
{
    return gate_and(g, a ^ 1, b ^ 1) ^ 1;
}

static int gate_xor(struct gates *g, int a, int b)
{
    int low = MIN(a, b) & ~1, high = MAX(a, b) & ~1, inverts = (a ^ b) & 1;
    if (low == BIT_0 || low == high)
        return low ^ high ^ inverts;
    return shared_node(g, NODE_XOR, low, high, BIT_0) ^ inverts;
}

static int gate_mux(struct gates *g, int condition, int if_set, int if_clear)
{
    if (condition <= BIT_1 || if_set == if_clear)
        return condition == BIT_0 ? if_clear : if_set;
    if (if_set <= BIT_1 || if_clear <= BIT_1)
        return gate_or(g, gate_and(g, condition, if_set), gate_and(g, condition ^ 1, if_clear));
    return shared_node(g, NODE_MUX, condition, if_set, if_clear);
}

/* ---- Nets ---- */

static struct signal_bits *signal_of(const struct gates *g, const struct net *net)
{
    return &g->signals[net->id];
}

/* Bit `at` of a net that is built, extended as its sign says. */
static int bit_of(const struct gates *g, const struct net *net, int at)
{
    if (at < 0 || (at >= net->width && !net_is_signed(net)))
        return BIT_0;
    return signal_of(g, net)->bits[MIN(at, net->width - 1)];
}

static void add_roots(struct gates *g, const struct net *net)
{
    build(g, net, 0);
    for (int i = 0; i < net->width; i++)
        VEC_PUSH(g->arena, g->roots, bit_of(g, net, i));
}

/* ---- Arithmetic ---- */

/* Before a carry chain, an inversion is a gate like any other. */
static int inverter(struct gates *g, int bit)
{
    return bit <= BIT_1 ? bit : shared_node(g, NODE_AND, bit, bit, BIT_0);
}

/* Low bits that cannot carry pass through. Past both operands there is only the carry. */
static void add_bits(struct gates *g, const struct net *net, int *bits)
{
    enum { NARROWEST_CHAIN = 3 };
    bool subtracts = net->op == NET_SUB;
    int carry = subtracts, width = net->kept.high;
    for (int i = 0; i < width; i++) {
        int a = bit_of(g, net->args[0], i), b = bit_of(g, net->args[1], i) ^ subtracts;
        int differs = gate_xor(g, a, b);
        if (width < NARROWEST_CHAIN || (carry <= BIT_1 && (a == carry || b == carry))) {
            bits[i] = gate_xor(g, differs, carry);
            carry = gate_mux(g, differs, carry, a);
        } else if (g->device->area.sums_take_luts) {
            carry = bits[i] = hard_node(g, a > BIT_1 || b > BIT_1, a, subtracts ? inverter(g, b) : b, carry);
        } else {
            carry = bits[i] = hard_node(g, 0, differs, a, carry);
        }
    }
}

static int operand_width(const struct net *net)
{
    const struct net *a = net->args[0], *b = net->args[1];
    return MAX(a->width + (net_is_signed(b) && !net_is_signed(a)), b->width + (net_is_signed(a) && !net_is_signed(b)));
}

static int equal_bits(struct gates *g, const struct net *net, int low, int count)
{
    if (count == 1)
        return gate_xor(g, bit_of(g, net->args[0], low), bit_of(g, net->args[1], low)) ^ 1;
    return gate_and(g, equal_bits(g, net, low, count / 2), equal_bits(g, net, low + count / 2, count - count / 2));
}

/* A few bits make one LUT. More take a carry chain, with LUTs that prepare each of its links. */
static int less_bit(struct gates *g, const struct net *net)
{
    int width = operand_width(net), inputs = 0, less = BIT_0;
    for (int i = 0; i < width; i++)
        inputs += (bit_of(g, net->args[0], i) > BIT_1) + (bit_of(g, net->args[1], i) > BIT_1);
    for (int i = 0; i < width; i++) {
        int is_sign = i == width - 1 && (net_is_signed(net->args[0]) || net_is_signed(net->args[1]));
        int a = bit_of(g, net->args[0], i) ^ is_sign, b = bit_of(g, net->args[1], i) ^ is_sign;
        double share = (a > BIT_1) + (b > BIT_1);
        if (inputs <= g->device->lut_inputs)
            less = gate_mux(g, gate_xor(g, a, b), b, less);
        else if (g->device->area.sums_take_luts)
            less = hard_node(g, 0, a, a > BIT_1 ? inverter(g, b) : b, less);
        else
            less = hard_node(g, share / 3, a, b, less);
    }
    return less;
}

/* ---- DSP blocks ---- */

static int pieces(const struct net *operand, int most_bits)
{
    int bits = operand->width - net_low_zeros(operand) + !net_is_signed(operand);
    return bits <= most_bits ? 1 : (int)ceil_div(bits - 1, most_bits - 1);
}

static const struct net *past_wiring(const struct net *net)
{
    while (net_is_wiring(net))
        net = net->args[0];
    return net;
}

/* The Verilog marks every third register of a row that can stall, so that none becomes a shift register. A marked one
 * stays a flip-flop, and so do all before it. Returns how many at the row's end are free to move. */
static int movable_registers(const struct net *value)
{
    enum { MARKED_ROW = 3, LONGEST_ROW = 256 };
    const struct net *last = past_wiring(value);
    if (last->op != NET_REGISTER || last->args[1]->op == NET_CONST)
        return MARKED_ROW;
    int length = 0;
    for (const struct net *reg = last;
         length < LONGEST_ROW && reg->op == NET_REGISTER && !reg->has_reset && reg->args[1] == last->args[1];
         reg = past_wiring(reg->args[0]))
        length++;
    return length % MARKED_ROW;
}

/* A DSP block takes in up to `levels` registers before an operand. */
static void feed_dsp(struct gates *g, const struct net *operand, int levels)
{
    levels = MIN(levels, movable_registers(operand));
    for (int i = 0; i < operand->width; i++) {
        int bit = bit_of(g, operand, i);
        for (int level = 0; level < levels && g->device->area.dsps_have_registers; level++) {
            const struct gate_node *node = &g->nodes.at[bit / 2];
            bool is_plain = node->kind == NODE_FLOP && node->fanins[0] > BIT_1 && bit % 2 == 0;
            bit = is_plain ? node->fanins[0] : bit;
        }
        VEC_PUSH(g->arena, g->roots, bit);
    }
}

static void multiply(struct gates *g, const struct net *net)
{
    const struct net *a = net->args[0], *b = net->args[1];
    const struct net *longer = a->width >= b->width ? a : b, *shorter = a->width >= b->width ? b : a;
    enum { NARROWEST_PRODUCT = 9 };
    bool is_hard = g->device->dsp_blocks && net->kept.high >= NARROWEST_PRODUCT;
    if (is_hard)
        g->sections[net->section].dsps +=
            pieces(longer, g->device->dsp_long_bits) * pieces(shorter, g->device->dsp_short_bits);
    else
        g->sections[net->section].luts += 1.5 * a->width * b->width;
    feed_dsp(g, a, 2 * is_hard);
    feed_dsp(g, b, 2 * is_hard);
    signal_of(g, net)->dsp_place = is_hard && g->device->area.dsps_have_registers ? DSP_PRODUCT : DSP_OUTSIDE;
}

/* How far along a DSP block a value is. A value with a second use has to leave the block. */
static enum dsp_place dsp_place_of(const struct gates *g, const struct net *net)
{
    if (signal_of(g, net)->uses != 1)
        return DSP_OUTSIDE;
    return net->op == NET_SLICE && !net->shift ? dsp_place_of(g, net->args[0]) : signal_of(g, net)->dsp_place;
}

static bool adds_in_dsp(struct gates *g, const struct net *net)
{
    for (int i = 0; i < 2 && net->op == NET_ADD; i++) {
        enum dsp_place place = dsp_place_of(g, net->args[i]);
        if (place != DSP_PRODUCT && place != DSP_HELD_PRODUCT)
            continue;
        feed_dsp(g, net->args[1 - i], 1);
        signal_of(g, net)->dsp_place = DSP_SUM;
        return true;
    }
    return false;
}

/* ---- Registers ---- */

/* Just before a flip-flop, a choice of a constant becomes its reset, and a choice of its own value its enable. */
static void flop_inputs(struct gates *g, const struct net *reg, int at, int *next, int *reset)
{
    int own = signal_of(g, reg)->bits[at];
    *reset = reg->has_reset ? BIT_RESET : BIT_0;
    for (const struct net *value = reg->args[0];;) {
        *next = bit_of(g, value, at);
        if (signal_of(g, value)->uses != 1 || at >= value->width || *next <= BIT_1)
            return;
        if (value->op == NET_SLICE) {
            at += value->shift;
            value = value->args[0];
            continue;
        }
        if (value->op != NET_MUX)
            return;
        int condition = bit_of(g, value->args[0], 0), if_set = bit_of(g, value->args[1], at);
        int side = if_set <= BIT_1 || if_set == own ? 1 : 2, chosen = bit_of(g, value->args[side], at);
        if (chosen > BIT_1 && chosen != own)
            return;
        if (chosen <= BIT_1)
            *reset = gate_or(g, *reset, condition);
        else
            VEC_PUSH(g->arena, g->roots, condition);
        value = value->args[3 - side];
    }
}

static void make_bits(struct gates *g, const struct net *net, enum node_kind kind)
{
    int *bits = signal_of(g, net)->bits = NEW_ARRAY(g->arena, int, net->width);
    g->section = net->section;
    for (int i = net->kept.low; i < net->kept.high; i++)
        bits[i] = new_node(g, kind, BIT_0, BIT_0, BIT_0);
}

/* A register that was read while it was open has its flip-flops already, which can then no longer merge. */
static void close_register(struct gates *g, const struct net *reg, int depth)
{
    struct signal_bits *signal = signal_of(g, reg);
    signal->is_open = true;
    build(g, reg->args[0], depth + 1);
    enum dsp_place place = dsp_place_of(g, reg->args[0]);
    if (place != DSP_OUTSIDE && !signal->bits) {
        signal->dsp_place = place == DSP_PRODUCT ? DSP_HELD_PRODUCT : DSP_OUTSIDE;
        make_bits(g, reg, NODE_HARD);
        return;
    }
    bool is_made = signal->bits;
    signal->bits = is_made ? signal->bits : NEW_ARRAY(g->arena, int, reg->width);
    g->section = reg->section;
    for (int i = reg->kept.low; i < reg->kept.high; i++) {
        int next = 0, reset = 0, enable = reg->args[1]->op == NET_CONST ? NO_ENABLE : reg->args[1]->id;
        flop_inputs(g, reg, i, &next, &reset);
        if (is_made)
            memcpy(g->nodes.at[signal->bits[i] / 2].fanins, (int[]){next, enable, reset}, sizeof(int[MOST_FANINS]));
        else if (next <= BIT_1 && (!reset || (reset == BIT_RESET && (wide_shr(reg->reset, i) & 1) == next)))
            signal->bits[i] = next;
        else
            signal->bits[i] = shared_node(g, NODE_FLOP, next, enable, reset);
    }
}

static void build_register(struct gates *g, const struct net *reg, int depth)
{
    if (signal_of(g, reg)->is_open || depth > DEEPEST)
        make_bits(g, reg, NODE_FLOP);
    if (signal_of(g, reg)->is_open)
        return;
    VEC_PUSH(g->arena, g->deferred, reg->args[1]);
    if (depth > DEEPEST)
        VEC_PUSH(g->arena, g->deferred, (struct net *)reg);
    else
        close_register(g, reg, depth);
}

/* ---- Operators ---- */

static int concat_bit(const struct gates *g, const struct net *net, int at)
{
    for (int i = 0; i < net->arg_count; at -= net->widths[i++])
        if (at < net->widths[i])
            return bit_of(g, net->args[i], at);
    return BIT_0;
}

static int operator_bit(struct gates *g, const struct net *net, int at)
{
    struct net *const *args = net->args;
    switch (net->op) {
    case NET_AND:
        return gate_and(g, bit_of(g, args[0], at), bit_of(g, args[1], at));
    case NET_OR:
        return gate_or(g, bit_of(g, args[0], at), bit_of(g, args[1], at));
    case NET_XOR:
        return gate_xor(g, bit_of(g, args[0], at), bit_of(g, args[1], at));
    case NET_EQ:
        return equal_bits(g, net, 0, operand_width(net));
    case NET_LT:
        return less_bit(g, net);
    case NET_MUX:
        return gate_mux(g, bit_of(g, args[0], 0), bit_of(g, args[1], at), bit_of(g, args[2], at));
    case NET_SHL:
        return bit_of(g, args[0], at - net->shift);
    case NET_SLICE:
        return bit_of(g, args[0], at + net->shift);
    case NET_CONCAT:
        return concat_bit(g, net, at);
    default:
        return bit_of(g, args[0], at);
    }
}

static void build_operator(struct gates *g, const struct net *net, int depth)
{
    for (int i = 0; i < net->arg_count; i++)
        build(g, net->args[i], depth + 1);
    if (signal_of(g, net)->bits) /* on the way round a loop */
        return;
    if (net->op == NET_MUL)
        multiply(g, net);
    if (net->op == NET_MUL || adds_in_dsp(g, net)) {
        make_bits(g, net, NODE_HARD);
        return;
    }
    int *bits = signal_of(g, net)->bits = NEW_ARRAY(g->arena, int, net->width);
    g->section = net->section;
    if (net->op == NET_ADD || net->op == NET_SUB)
        add_bits(g, net, bits);
    else
        for (int i = net->kept.low; i < net->kept.high; i++)
            bits[i] = operator_bit(g, net, i);
}

/* The register after a RAM of LUTs is an ordinary one. */
static void build_read(struct gates *g, const struct net *read)
{
    make_bits(g, read, NODE_HARD);
    int *bits = signal_of(g, read)->bits;
    for (int i = read->kept.low; i < read->kept.high && !g->is_in_blocks[read->memory->id]; i++)
        bits[i] = new_node(g, NODE_FLOP, bits[i], read->args[1]->id, BIT_0);
}

static void build(struct gates *g, const struct net *net, int depth)
{
    struct signal_bits *signal = signal_of(g, net);
    if (signal->bits)
        return;
    if (net->op == NET_CONST || !net_is_kept(net)) {
        signal->bits = NEW_ARRAY(g->arena, int, net->width);
        for (int i = 0; i < net->width && net->op == NET_CONST; i++)
            signal->bits[i] = (int)(wide_shr(net->range.lo, i) & 1);
    } else if (net->op == NET_REGISTER) {
        build_register(g, net, depth);
    } else if (net->op == NET_READ) {
        build_read(g, net);
    } else if (net_is_operator(net) || net->op == NET_WIRE) {
        build_operator(g, net, depth);
    } else {
        make_bits(g, net, NODE_HARD);
    }
}

/* ---- The module ---- */

/* The nets that leave the logic: for ports, memories and instances. */
static net_list outward_nets(const struct gates *g)
{
    net_list nets = {0};
    VEC_EACH(net, g->module->live)
        for (int i = 0; i < net->arg_count && (net->op == NET_READ || net->is_port); i++)
            VEC_PUSH(g->arena, nets, net->args[i]);
    VEC_EACH(memory, g->module->memories)
        VEC_EACH(writer, memory->writers) {
            struct net *parts[] = {writer.address, writer.data, writer.enable};
            for (int i = 0; i < COUNT_OF(parts) && memory->is_live; i++)
                VEC_PUSH(g->arena, nets, parts[i]);
        }
    VEC_EACH(instance, g->module->instances)
        VEC_EACH(connection, instance->connections)
            if (instance->is_live && !connection.is_output)
                VEC_PUSH(g->arena, nets, connection.net);
    return nets;
}

void gates_of_module(struct gates *g)
{
    net_list outward = outward_nets(g);
    g->signals = NEW_ARRAY(g->arena, struct signal_bits, g->module->nets.count);
    while (2 * g->nodes.count <= BIT_RESET)
        new_node(g, NODE_HARD, BIT_0, BIT_0, BIT_0);
    VEC_EACH(net, g->module->live)
        for (int i = 0; i < net->arg_count; i++)
            signal_of(g, net->args[i])->uses++;
    VEC_EACH(net, outward)
        signal_of(g, net)->uses++;
    VEC_EACH(net, outward)
        add_roots(g, net);
    VEC_EACH(net, g->deferred) {
        if (net->op == NET_REGISTER && signal_of(g, net)->bits && !signal_of(g, net)->is_open)
            close_register(g, net, 0);
        add_roots(g, net);
    }
}

int distinct_input_bits(const struct gates *g, const struct instance *instance, const char *port)
{
    struct map seen = {0};
    VEC_EACH(connection, instance->connections)
        for (int i = 0; strcmp(connection.port, port) == 0 && i < connection.width; i++) {
            int bit = bit_of(g, connection.net, i);
            if (bit > BIT_1)
                map_slot(g->arena, &seen, &bit, sizeof bit);
        }
    return (int)seen.count;
}
