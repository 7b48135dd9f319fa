/* The shared engine: what one of its frames computes, and the layers that fit that. */
#ifndef NETWORK_LAYERS_H
#define NETWORK_LAYERS_H

#include "frontends/onnx/graph.h"
#include "network/network.h"

/* The array's side, by default. */
enum { ENGINE_BLOCK = 16 };

enum engine_scalar {
    SIZE_C,
    SIZE_W,
    SIZE_H,
    SIZE_K,
    SIZE_KW,
    SIZE_KH,
    SIZE_COUNT,
    PARAM_JOIN = SIZE_COUNT,
    PARAM_LEAST,
    PARAM_GREATEST,
    PARAM_LAST_LEAST,
    PARAM_LAST_GREATEST,
    FLOAT_SCALAR_COUNT,
    PARAM_ZERO = FLOAT_SCALAR_COUNT,
    PARAM_OWN_FACTOR,
    PARAM_OWN_ZERO,
    PARAM_SIDE_FACTOR,
    PARAM_SIDE_ZERO,
    PARAM_SUM_ZERO,
    SCALAR_COUNT
};

/* The kernel's inputs, in order, and its output. The curve and the offset are there only if the model needs them, and
 * what follows moves up. */
enum engine_buffer {
    BUFFER_IN,
    BUFFER_WEIGHT,
    BUFFER_BIAS,
    BUFFER_SCALE,
    BUFFER_SIDE,
    BUFFER_CURVE,
    BUFFER_OFFSET,
    BUFFER_OUT,
    BUFFER_COUNT
};

/* How the result is combined with the side input. JOIN_QUOTIENT ignores the side input, and divides the result by the
 * scale. */
enum join { JOIN_NONE, JOIN_SUM, JOIN_MAX, JOIN_QUOTIENT };

struct engine_shape {
    sl_type type, weight_type, sum_type;
    bool has_curve, has_offset, has_quotient;
    int64_t sizes[SIZE_COUNT]; /* the largest */
};

/* The engine's finished algorithm, from kernel.c. */
sl_pipeline *engine_kernel(struct graph *g, const char *name, const struct engine_shape *shape);

/* Nodes that the engine computes together, in this order. Each may be missing. */
struct chain {
    struct tensor *input, *output;
    const struct onnx_node *core; /* a convolution, a pool or a concatenation */
    const struct onnx_node *scaling, *clip, *sum, *last_clip, *curve;
    int own_term; /* which of the sum's two is the chain's own */
};

/* Nodes in an order in which they can run: a chain, or else whatever lies between two. */
struct segment {
    const struct chain *chain;
    node_list nodes;
    struct part part;
};

typedef VEC(struct segment *) segment_list;

/* Splits the nodes into segments, in chains.c. `type` is that of the engine's data. */
segment_list split_into_segments(struct graph *g, const struct part *whole, sl_type type);
struct tensor *chain_side(const struct chain *chain);
bool chain_divides(const struct chain *chain);
/* What a requantisation adds after its product, or NULL. */
struct tensor *scaling_offset(const struct onnx_node *scaling);

#endif
