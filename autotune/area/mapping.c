/* Packs gates into LUTs, and rows of flip-flops into shift registers. */
#include "autotune/area/gates.h"

#include <string.h>

enum { SHORTEST_SHIFT_REGISTER = 3, LONGEST_SHIFT_REGISTER = 32 };
enum { FLOP_NEXT, FLOP_ENABLE, FLOP_RESET }; /* the enable is a net's number, and is among the roots */

typedef VEC(int) node_stack;

static bool is_gate(const struct gate_node *node)
{
    return node->kind < NODE_FLOP;
}

static int fanin_node(const struct gate_node *node, int i)
{
    return node->kind == NODE_FLOP && i == FLOP_ENABLE ? 0 : node->fanins[i] / 2;
}

static node_stack root_nodes(const struct gates *g)
{
    node_stack stack = {0};
    VEC_EACH(bit, g->roots)
        VEC_PUSH(g->arena, stack, bit / 2);
    return stack;
}

static void count_fanouts(struct gates *g)
{
    for (node_stack stack = root_nodes(g); stack.count;) {
        struct gate_node *node = &g->nodes.at[stack.at[--stack.count]];
        for (int i = 0, is_new = node->fanout++ == 0; i < MOST_FANINS && is_new; i++)
            if (fanin_node(node, i))
                VEC_PUSH(g->arena, stack, fanin_node(node, i));
    }
}

/* ---- LUTs ---- */

struct cut {
    int leaves[MOST_FANINS * MOST_LUT_INPUTS], count;
    double cost;
};

static void add_leaf(struct cut *cut, int leaf, const double *flows)
{
    for (int i = 0; i < cut->count; i++)
        if (cut->leaves[i] == leaf)
            return;
    cut->leaves[cut->count++] = leaf;
    cut->cost += flows[leaf];
}

/* The inputs of a LUT for `node` that takes in the fanins in `absorbed`. */
static struct cut cut_of(const struct gates *g, const struct gate_node *node, unsigned absorbed, const double *flows)
{
    const double input_cost = 0.01; /* of two equal cuts, the narrower leaves more room */
    struct cut cut = {.cost = 1};
    for (int i = 0; i < MOST_FANINS; i++) {
        const struct gate_node *fanin = &g->nodes.at[fanin_node(node, i)];
        bool is_absorbed = absorbed >> i & 1 && is_gate(fanin);
        for (int j = 0; is_absorbed && j < fanin->support_count; j++)
            add_leaf(&cut, fanin->support[j], flows);
        if (!is_absorbed && fanin_node(node, i))
            add_leaf(&cut, fanin_node(node, i), flows);
    }
    cut.cost += input_cost * cut.count;
    return cut;
}

/* Gives each gate the cut with the least area flow, which is one LUT plus its share of the LUTs that feed it. */
static void choose_cuts(struct gates *g)
{
    double *flows = NEW_ARRAY(g->arena, double, g->nodes.count);
    for (int n = 0; n < g->nodes.count; n++) {
        struct gate_node *node = &g->nodes.at[n];
        if (!is_gate(node) || !node->fanout)
            continue;
        struct cut best = cut_of(g, node, 0, flows);
        for (unsigned absorbed = 1; absorbed < (node->kind == NODE_MUX ? 8U : 4U); absorbed++) {
            struct cut cut = cut_of(g, node, absorbed, flows);
            best = cut.count <= g->device->lut_inputs && cut.cost < best.cost ? cut : best;
        }
        node->support_count = best.count;
        memcpy(node->support, best.leaves, sizeof node->support);
        flows[n] = best.cost / node->fanout;
    }
}

/* ---- Flip-flops ---- */

/* The Verilog keeps flip-flops with an enable out of shift registers. */
static bool may_shift(const struct gate_node *node)
{
    return node->kind == NODE_FLOP && node->fanins[FLOP_RESET] == BIT_0 && node->fanins[FLOP_ENABLE] == NO_ENABLE;
}

/* Counts the row of flip-flops that ends in `last`, and returns its first. */
static const struct gate_node *count_flops(struct gates *g, const struct gate_node *last)
{
    const struct gate_node *first = last;
    int length = 1;
    while (g->device->shifts_in_luts && may_shift(first) && first->fanins[FLOP_NEXT] % 2 == 0) {
        const struct gate_node *before = &g->nodes.at[fanin_node(first, FLOP_NEXT)];
        if (!may_shift(before) || before->fanout > 1)
            break;
        first = before;
        length++;
    }
    const struct gate_node *source = &g->nodes.at[fanin_node(first, FLOP_NEXT)];
    g->sections[last->section].pairs += (is_gate(source) && source->fanout == 1) || source->luts > 0;
    if (length < SHORTEST_SHIFT_REGISTER)
        g->sections[last->section].ffs += length;
    else
        g->sections[last->section].luts += (double)ceil_div(length, LONGEST_SHIFT_REGISTER);
    return first;
}

void map_gates(struct gates *g)
{
    count_fanouts(g);
    choose_cuts(g);
    for (node_stack stack = root_nodes(g); stack.count;) {
        struct gate_node *node = &g->nodes.at[stack.at[--stack.count]];
        if (node->is_built)
            continue;
        node->is_built = true;
        g->sections[node->section].luts += is_gate(node) ? g->device->area.logic_factor : node->luts;
        const struct gate_node *first = node->kind == NODE_FLOP ? count_flops(g, node) : node;
        for (int i = 0; i < (is_gate(node) ? node->support_count : MOST_FANINS); i++)
            VEC_PUSH(g->arena, stack, is_gate(node) ? node->support[i] : fanin_node(first, i));
    }
}
