/* Attention and rotary embeddings, as products, masks and a softmax. */
#include "frontends/onnx/operators/operators.h"

#include <math.h>

enum attention_input { QUERIES, KEYS, VALUES, MASK, PAST_KEYS, PAST_VALUES, LENGTHS };

/* Swaps the tokens and the heads. */
static struct tensor *turned(struct graph *g, struct tensor *a)
{
    return graph_transpose(g, a, (int[]){0, 2, 1, 3});
}

/* [batch, heads, tokens, features], also from [batch, tokens, heads * features]. */
static struct tensor *by_heads(struct onnx_call *call, struct tensor *a, const char *attribute)
{
    int64_t heads = call_int(call, attribute, 0);
    if (!call_has_rank(call, a, 3, 4) || a->shape.rank == 4)
        return diag_ok(call->g->diag) ? a : NULL;
    const int64_t *dims = a->shape.dims;
    if (heads < 1 || dims[2] % heads)
        return graph_error(call->g, "'%s' must be given, and divide the %lld features", attribute, (long long)dims[2]);
    return turned(call->g, graph_reshape(call->g, a, (struct shape){4, {dims[0], dims[1], heads, dims[2] / heads}}));
}

/* The reverse, if the call's first input has three axes. */
static struct tensor *as_given(struct onnx_call *call, struct tensor *y)
{
    if (!y || call->in[0]->shape.rank == 4)
        return y;
    const int64_t *dims = y->shape.dims;
    return graph_reshape(call->g, turned(call->g, y), (struct shape){3, {dims[0], dims[2], dims[1] * dims[3]}});
}

/* The keys or the values, after those of the past. */
static struct tensor *with_past(struct onnx_call *call, int input)
{
    struct tensor *own = by_heads(call, call->in[input], "kv_num_heads"), *past = call->in[input + PAST_KEYS - KEYS];
    if (past && call_has_rank(call, past, 4, 4) && call_has_types(call, TYPES_SAME, TENSORS(own, past)))
        own = graph_concat(call->g, 2, TENSORS(past, own));
    if (call_wants_output(call, input))
        call->out[input] = own;
    return diag_ok(call->g->diag) ? own : NULL;
}

/* Several heads of queries may share one of keys and values. */
static struct tensor *shared_among(struct onnx_call *call, struct tensor *a, int64_t heads)
{
    if (a->shape.dims[1] == 0 || heads % a->shape.dims[1])
        return graph_error(call->g, "%lld heads of queries cannot share %lld of keys", (long long)heads,
                           (long long)a->shape.dims[1]);
    return graph_repeat(call->g, a, 1, heads / a->shape.dims[1], heads);
}

/* Adds the condition, on a key's place b, the query's place c and the number d, to those under which a key is seen. */
static struct tensor *narrowed(struct graph *g, struct tensor *is_seen, const char *condition, struct tensor *key,
                               struct tensor *query, struct tensor *number)
{
    return graph_map(g, arena_format(g->arena, "a && %s", condition),
                     TENSORS(is_seen ? is_seen : tensor_scalar(g, TYPE_BOOL, 1), key, query, number));
}

/* What is added to the scores, or NULL if nothing is. */
static struct tensor *bias_of(struct onnx_call *call, int64_t queries, int64_t keys)
{
    struct graph *g = call->g;
    struct tensor *mask = call->in[MASK], *lengths = graph_along(g, call->in[LENGTHS], 0, 4), *is_seen = NULL;
    int64_t left = call_int(call, "left_window_size", -1), right = call_int(call, "right_window_size", -1);
    right = call_int(call, "is_causal", 0) ? 0 : right;
    if (mask && call_has_rank(call, mask, 1, 4)) {
        bool is_bool = type_equal(mask->type, TYPE_BOOL);
        int last = mask->shape.rank - 1;
        mask = graph_pad(g, mask, last, 0, MAX(keys - mask->shape.dims[last], 0), is_bool ? 0 : -INFINITY);
        is_seen = is_bool ? mask : NULL;
        mask = is_bool ? NULL : graph_cast(g, mask, TYPE_F32);
    }
    /* The queries are the last of the keys that count. */
    double past = call->in[PAST_KEYS] ? (double)call->in[PAST_KEYS]->shape.dims[2] : 0;
    struct tensor *first = lengths
                               ? graph_map(g, "a - b", TENSORS(lengths, tensor_scalar(g, SL_I(64), (double)queries)))
                               : tensor_scalar(g, SL_I(64), past);
    struct tensor *key = tensor_indices(g, keys, 1, 2);
    struct tensor *query = graph_map(g, "a + b", TENSORS(first, tensor_indices(g, queries, 0, 2)));
    if (left >= 0)
        is_seen = narrowed(g, is_seen, "c - b <= d", key, query, tensor_scalar(g, SL_I(64), (double)left));
    if (right >= 0)
        is_seen = narrowed(g, is_seen, "b - c <= d", key, query, tensor_scalar(g, SL_I(64), (double)right));
    if (lengths)
        is_seen = narrowed(g, is_seen, "b < d", key, query, lengths);
    if (!is_seen)
        return mask;
    return graph_map(
        g, "b ? a : c",
        TENSORS(mask ? mask : tensor_scalar(g, TYPE_F32, 0), is_seen, tensor_scalar(g, TYPE_F32, -INFINITY)));
}

static struct tensor *import_attention(struct onnx_call *call)
{
    enum { PRODUCTS, CAPPED, BIASED, WEIGHTS, STAGE_COUNT };
    struct graph *g = call->g;
    struct tensor *q = by_heads(call, call->in[QUERIES], "q_num_heads"), *k = with_past(call, KEYS),
                  *v = with_past(call, VALUES);
    int64_t shown = call_int(call, "qk_matmul_output_mode", 0);
    double cap = call_real(call, "softcap", 0);
    call_attribute(call, "softmax_precision");
    if (!q || !k || !v || !call_has_types(call, TYPES_F32, TENSORS(q, k, v)) ||
        !call_has_types(call, TYPES_INTEGERS, TENSORS(call->in[LENGTHS])))
        return NULL;
    if (shown < 0 || shown >= STAGE_COUNT)
        return graph_error(g, "'qk_matmul_output_mode' must be from 0 to 3");
    int64_t heads = q->shape.dims[1];
    struct tensor *bias = bias_of(call, q->shape.dims[2], k->shape.dims[2]), *stages[STAGE_COUNT];
    struct tensor *scale = tensor_scalar(g, TYPE_F32, call_real(call, "scale", 1 / sqrt((double)q->shape.dims[3])));
    stages[PRODUCTS] = graph_scale(g, graph_matmul(g, q, graph_swap_last(g, shared_among(call, k, heads))), scale);
    stages[CAPPED] = cap > 0
                         ? graph_map(g, "b * tanh(a / b)", TENSORS(stages[PRODUCTS], tensor_scalar(g, TYPE_F32, cap)))
                         : stages[PRODUCTS];
    stages[BIASED] = bias ? graph_map(g, "a + b", TENSORS(stages[CAPPED], bias)) : stages[CAPPED];
    call->opset = MAX(call->opset, 13);
    stages[WEIGHTS] = import_as(call, "Softmax", 1, &stages[BIASED]);
    if (bias && stages[WEIGHTS]) { /* a query that sees no key gives zeros */
        struct tensor *most = graph_reduce(g, FOLD_MAX, bias, 1U << (bias->shape.rank - 1));
        stages[WEIGHTS] =
            graph_map(g, "b == c ? 0 : a", TENSORS(stages[WEIGHTS], most, tensor_scalar(g, TYPE_F32, -INFINITY)));
    }
    if (call_wants_output(call, 3))
        call->out[3] = stages[shown];
    return as_given(call, graph_matmul(g, stages[WEIGHTS], shared_among(call, v, heads)));
}

/* Turns pairs of features by an angle that follows the token's place. */
static struct tensor *import_rotary_embedding(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *x = by_heads(call, call->in[0], "num_heads"), *turn[2], *halves[2];
    int64_t count = call_int(call, "rotary_embedding_dim", 0);
    int pair_axis = call_int(call, "interleaved", 0) ? 4 : 3;
    if (!x || !call_has_types(call, TYPES_FLOATS, 3, call->in))
        return NULL;
    struct shape part = x->shape, pairs = x->shape;
    part.dims[3] = count = count ? count : x->shape.dims[3];
    if (count < 2 || count % 2 || count > x->shape.dims[3])
        return graph_error(g, "the features that turn must be an even number, and at most all");
    pairs.rank = 5;
    pairs.dims[pair_axis] = 2;
    pairs.dims[7 - pair_axis] = count / 2;
    for (int i = 0; i < 2; i++) {
        turn[i] = call->in[3] ? import_as(call, "Gather", TENSORS(call->in[1 + i], call->in[3])) : call->in[1 + i];
        if (!call_has_rank(call, turn[i], 3, 3) || !call_has_count(call, "angles", turn[i]->shape.dims[2], count / 2))
            return NULL;
        turn[i] = graph_new_axis(g, turn[i], 1);
        halves[i] = graph_part(g, graph_reshape(g, graph_slice(g, x, 3, 0, count), pairs), pair_axis, i);
    }
    struct tensor *both[2];
    for (int i = 0; i < 2; i++)
        both[i] = graph_new_axis(
            g, graph_map(g, i ? "a * d + b * c" : "a * c - b * d", TENSORS(halves[0], halves[1], turn[0], turn[1])),
            pair_axis);
    struct tensor *y = graph_reshape(g, graph_concat(g, pair_axis, 2, both), part);
    return as_given(call, graph_concat(g, 3, TENSORS(y, graph_slice(g, x, 3, count, x->shape.dims[3] - count))));
}

const struct onnx_operator attention_operators[] = {
    {"Attention", 3, 7, TYPES_F32_DATA, .import = import_attention},
    {"RotaryEmbedding", 3, 4, TYPES_FLOAT_DATA, .import = import_rotary_embedding},
    {0},
};
