/* Splits a model into chains of nodes that the engine computes in one go, and the segments between them. */
#include "network/layers.h"

/* What is known of the tensor that a node gives. */
struct tensor_flow {
    int reads; /* an output of the model counts as read twice, so that no chain runs through it */
    struct onnx_node *reader;
    const struct chain *chain; /* that holds the node */
    struct segment *segment;
};

struct chain_splitter {
    struct graph *g;
    sl_type type;
    struct tensor_flow *flows; /* by node */
    struct map fills;          /* from a tensor to the first node that reads its border */
};

static bool fits_engine(const struct chain_splitter *sp, const struct tensor *t)
{
    return type_equal(t->type, sp->type) && !t->is_constant && t->shape.rank >= 2 && t->shape.rank <= 4;
}

static bool are_single_constants(const struct onnx_node *node, uint32_t inputs)
{
    VEC_EACH(input, node->inputs)
        if (inputs >> input_at & 1 && !(input->is_constant && shape_count(&input->shape) == 1))
            return false;
    return true;
}

/* A tensor has one border in memory, so all layers that read it must want the same value there. */
static bool can_fill_border(struct chain_splitter *sp, const struct onnx_node *node)
{
    bool has_border = false;
    for (int i = 0; i < node->window.rank; i++)
        has_border |= node->window.axes[i].before || node->window.axes[i].after;
    if (!has_border && node->kind == NODE_CONV)
        return true;
    void **first = map_slot(sp->g->arena, &sp->fills, &node->inputs.at[0], sizeof(struct tensor *));
    *first = *first ? *first : (void *)node;
    return ((const struct onnx_node *)*first)->fill == node->fill;
}

static bool is_core(struct chain_splitter *sp, const struct onnx_node *node)
{
    if (node->kind == NODE_CONCAT) {
        VEC_EACH(input, node->inputs)
            if (!fits_engine(sp, input))
                return false;
        return node->axis == 1;
    }
    if ((node->kind != NODE_CONV && node->kind != NODE_POOL) || !fits_engine(sp, node->inputs.at[0]))
        return false;
    if (node->kind == NODE_POOL && node->reduction != FOLD_SUM)
        return node->reduction == FOLD_MAX;
    return (node->kind == NODE_POOL || node->inputs.at[1]->is_constant) && can_fill_border(sp, node);
}

struct tensor *scaling_offset(const struct onnx_node *scaling)
{
    return scaling && scaling->inputs.count > 4 ? scaling->inputs.at[4] : NULL;
}

bool chain_divides(const struct chain *chain)
{
    return chain->scaling && chain->scaling->role == ROLE_QUOTIENT;
}

static bool is_scaling(const struct chain_splitter *sp, const struct onnx_node *node, const struct tensor *t)
{
    bool has_role = sp->type.kind == SL_FLOAT ? node->role == ROLE_SCALE || node->role == ROLE_QUOTIENT
                                              : node->role == ROLE_REQUANTIZE;
    return has_role && node->inputs.at[0] == t && tensor_is_per_channel(node->inputs.at[1], &t->shape) &&
           are_single_constants(node, 0xc) &&
           (!scaling_offset(node) || tensor_is_per_channel(scaling_offset(node), &t->shape));
}

static bool is_clip(const struct chain_splitter *sp, const struct onnx_node *node, const struct tensor *t)
{
    return node->role == ROLE_CLIP && fits_engine(sp, t) && are_single_constants(node, 6);
}

static bool is_sum(const struct chain_splitter *sp, const struct onnx_node *node, const struct tensor *t)
{
    if (node->role != (sp->type.kind == SL_FLOAT ? ROLE_SUM : ROLE_QUANTIZED_SUM))
        return false;
    const struct tensor *a = node->inputs.at[0], *b = node->inputs.at[node->inputs.count / 2];
    return (a == t || b == t) && fits_engine(sp, a) && fits_engine(sp, b) && shape_equal(&a->shape, &b->shape) &&
           (node->role == ROLE_SUM || are_single_constants(node, 0x36));
}

static bool is_curve(const struct chain_splitter *sp, const struct onnx_node *node, const struct tensor *t)
{
    return node->role == ROLE_CURVE && fits_engine(sp, t);
}

struct tensor *chain_side(const struct chain *chain)
{
    return chain->sum ? chain->sum->inputs.at[!chain->own_term * chain->sum->inputs.count / 2] : NULL;
}

static const struct onnx_node *sole_reader(const struct chain_splitter *sp, const struct onnx_node *node)
{
    const struct tensor_flow *flow = &sp->flows[node->id];
    return flow->reads == 1 && !sp->flows[flow->reader->id].chain ? flow->reader : NULL;
}

/* Adds `next` and the nodes after it to the chain, for as long as each fits a later field of struct chain than the one
 * before. */
static void extend(const struct chain_splitter *sp, struct chain *chain, const struct onnx_node *next)
{
    const struct {
        bool (*fits)(const struct chain_splitter *sp, const struct onnx_node *node, const struct tensor *t);
        const struct onnx_node **place;
    } links[] = {{is_scaling, &chain->scaling},
                 {is_clip, &chain->clip},
                 {is_sum, &chain->sum},
                 {is_clip, &chain->last_clip},
                 {is_curve, &chain->curve}};
    for (int i = 0; i < COUNT_OF(links) && next; i++) {
        if (!fits_engine(sp, next->output) || !shape_equal(&next->output->shape, &chain->output->shape) ||
            !links[i].fits(sp, next, chain->output) || (links[i].place == &chain->sum && chain_divides(chain)))
            continue;
        if (links[i].place == &chain->sum)
            chain->own_term = next->inputs.at[0] != chain->output;
        *links[i].place = next;
        chain->output = next->output;
        next = sole_reader(sp, next);
    }
}

static void find_chain(struct chain_splitter *sp, const struct onnx_node *first)
{
    struct tensor *input = first->inputs.at[first->role == ROLE_CURVE];
    struct chain chain = {.input = input, .output = input};
    if (is_core(sp, first)) {
        chain.core = first;
        chain.output = first->output;
        if (first->kind == NODE_CONV || (first->kind == NODE_POOL && first->reduction == FOLD_SUM))
            extend(sp, &chain, sole_reader(sp, first));
    } else if (fits_engine(sp, input)) {
        extend(sp, &chain, first);
    }
    if (chain.output == input || !fits_engine(sp, chain.output))
        return;
    const struct chain *kept = arena_copy(sp->g->arena, &chain, sizeof chain);
    const struct onnx_node *members[] = {chain.core, chain.scaling,   chain.clip,
                                         chain.sum,  chain.last_clip, chain.curve};
    for (int i = 0; i < COUNT_OF(members); i++)
        if (members[i])
            sp->flows[members[i]->id].chain = kept;
}

static void add_once(struct arena *arena, tensor_list *list, struct tensor *t)
{
    VEC_EACH(other, *list)
        if (other == t)
            return;
    VEC_PUSH(arena, *list, t);
}

/* A chain takes the place of its last node in the order, since its side input is ready by then. */
static segment_list gather_segments(struct chain_splitter *sp, node_list nodes)
{
    struct arena *arena = sp->g->arena;
    segment_list segments = {0};
    struct map of_chain = {0};
    VEC_EACH(node, nodes) {
        const struct chain *chain = sp->flows[node->id].chain;
        struct segment *last = segments.count ? segments.at[segments.count - 1] : NULL, *segment = last;
        if (chain) {
            void **slot = map_slot(arena, &of_chain, &chain, sizeof chain);
            segment = *slot = *slot ? *slot : arena_copy(arena, &(struct segment){.chain = chain}, sizeof *segment);
        } else if (!last || last->chain) {
            segment = NEW(arena, struct segment);
        }
        if (chain ? chain->output == node->output : segment != last)
            VEC_PUSH(arena, segments, segment);
        VEC_PUSH(arena, segment->nodes, node);
        sp->flows[node->id].segment = segment;
    }
    return segments;
}

segment_list split_into_segments(struct graph *g, const struct part *whole, sl_type type)
{
    struct chain_splitter sp = {.g = g, .type = type, .flows = NEW_ARRAY(g->arena, struct tensor_flow, g->node_count)};
    node_list nodes = part_nodes(g->arena, whole);
    VEC_EACH(output, whole->outputs)
        sp.flows[output->producer->id].reads = 2;
    VEC_EACH(node, nodes)
        VEC_EACH(input, node->inputs)
            if (input->producer) {
                sp.flows[input->producer->id].reads++;
                sp.flows[input->producer->id].reader = node;
            }
    VEC_EACH(node, nodes)
        if (!sp.flows[node->id].chain)
            find_chain(&sp, node);
    segment_list segments = gather_segments(&sp, nodes);
    VEC_EACH(node, nodes)
        VEC_EACH(input, node->inputs) {
            struct segment *own = sp.flows[node->id].segment;
            struct segment *source = input->producer ? sp.flows[input->producer->id].segment : NULL;
            if (input->is_constant || source == own)
                continue;
            add_once(g->arena, &own->part.inputs, input);
            if (source)
                add_once(g->arena, &source->part.outputs, input);
        }
    VEC_EACH(output, whole->outputs)
        add_once(g->arena, &sp.flows[output->producer->id].segment->part.outputs, output);
    return segments;
}
