/* Operators whose indices are data: the gathers and the scatters. */
#include "frontends/onnx/operators/operators.h"

/* Constant indices must lie inside their axis. */
static bool are_indices(struct onnx_call *call, struct tensor *indices, int64_t extent)
{
    struct graph *g = call->g;
    if (!indices || indices->type.kind != SL_INT)
        return graph_error(g, "the indices must be signed integers");
    for (int64_t i = 0; indices->is_constant && i < shape_count(&indices->shape) && diag_ok(g->diag); i++) {
        double index = tensor_real(g, indices, i);
        if (index < (double)-extent || index >= (double)extent)
            return graph_error(g, "the index %.0f is outside an axis of %lld", index, (long long)extent);
    }
    return diag_ok(g->diag);
}

/* One constant index is a view, which needs no memory. */
static struct tensor *import_gather(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *a = call->in[0], *indices = call->in[1];
    int axis = call_axis(call, call_int(call, "axis", 0), a->shape.rank);
    if (axis < 0 || !call_has_rank(call, indices, 0, MAX_RANK + 1 - a->shape.rank) ||
        !are_indices(call, indices, a->shape.dims[axis]))
        return NULL;
    struct shape shape = {0};
    for (int d = 0; d < a->shape.rank; d++)
        for (int i = 0; i < (d == axis ? indices->shape.rank : 1); i++)
            shape.dims[shape.rank++] = d == axis ? indices->shape.dims[i] : a->shape.dims[d];
    if (indices->is_constant && shape_count(&indices->shape) == 1) {
        int64_t index = (int64_t)tensor_real(g, indices, 0);
        return graph_reshape(g, graph_slice(g, a, axis, index < 0 ? index + a->shape.dims[axis] : index, 1), shape);
    }
    struct onnx_node gather = {.kind = NODE_GATHER, .axis = axis};
    const struct onnx_node *dequantizer = plain_dequantizer(g, a);
    if (!dequantizer)
        return graph_add(g, gather, a->type, shape, TENSORS(a, indices));
    a = dequantizer->inputs.at[0];
    return dequantize_like(g, graph_add(g, gather, a->type, shape, TENSORS(a, indices)), dequantizer);
}

/* ---- Gathers and scatters that share their forms of index ---- */

/* Which element of the data belongs to each point of `shape`. The node's inputs begin with the data, and for a scatter
 * the updates. */
struct addressing {
    struct onnx_node node;
    struct shape shape;
    tensor_list inputs;
};

static struct addressing addressing_of(struct onnx_call *call)
{
    struct addressing to = {.node = whole_view(call->g, call->in[0])};
    VEC_PUSH(call->g->arena, to.inputs, call->in[0]);
    if (call->input_count > 2)
        VEC_PUSH(call->g->arena, to.inputs, call->in[2]);
    return to;
}

static bool add_indices(struct onnx_call *call, struct addressing *to, int axis, struct tensor *indices)
{
    to->node.axes[axis].input = to->inputs.count;
    VEC_PUSH(call->g->arena, to->inputs, indices);
    return are_indices(call, indices, call->in[0]->shape.dims[axis]);
}

/* An index along one axis for each point. */
static bool by_elements(struct onnx_call *call, struct addressing *to)
{
    const struct shape *data = &call->in[0]->shape;
    int axis = call_axis(call, call_int(call, "axis", 0), data->rank);
    if (axis < 0 || !call_has_rank(call, call->in[1], data->rank, data->rank))
        return false;
    to->shape = call->in[1]->shape;
    for (int d = 0; d < data->rank; d++)
        if (d != axis && to->shape.dims[d] > data->dims[d])
            return graph_error(call->g, "the indices are longer than the data along axis %d", d);
    return add_indices(call, to, axis, call->in[1]);
}

/* The last axis of the indices lists the first coordinates of a slice, after those of the batch. */
static bool by_slices(struct onnx_call *call, struct addressing *to)
{
    struct graph *g = call->g;
    struct tensor *indices = call->in[1];
    const struct shape *data = &call->in[0]->shape;
    int64_t batch = call_int(call, "batch_dims", 0);
    if (!call_has_rank(call, indices, 1, MAX_RANK))
        return false;
    int last = indices->shape.rank - 1;
    int64_t given = indices->shape.dims[last];
    if (batch < 0 || batch > last || batch + given > data->rank || last + data->rank - batch - given > MAX_RANK)
        return graph_error(g, "indices of the shape %s do not fit data of the shape %s",
                           shape_text(g->arena, &indices->shape), shape_text(g->arena, data));
    to->shape = indices->shape;
    to->shape.rank = last;
    struct shape spread = to->shape;
    for (int d = 0; d < data->rank; d++) {
        if (d < batch && !call_has_count(call, "indices along a batch axis", indices->shape.dims[d], data->dims[d]))
            return false;
        if (d < batch + given)
            continue;
        to->node.axes[d].from = to->shape.rank;
        to->shape.dims[to->shape.rank++] = data->dims[d];
        spread.dims[spread.rank++] = 1;
    }
    for (int i = 0; i < given; i++)
        if (!add_indices(call, to, (int)batch + i, graph_reshape(g, graph_slice(g, indices, last, i, 1), spread)))
            return false;
    return true;
}

static struct tensor *picked(struct onnx_call *call, struct addressing to)
{
    to.node.kind = NODE_PICK;
    return graph_add(call->g, to.node, call->in[0]->type, to.shape, to.inputs.count, to.inputs.at);
}

static struct tensor *scattered(struct onnx_call *call, struct addressing to)
{
    enum { MEAN = 5 };
    static const char *const formulas[] = {"b",    "a + b", "a * b", "a != a ? a : max(a, b)", "a != a ? a : min(a, b)",
                                           "a + b"};
    struct graph *g = call->g;
    struct tensor *data = call->in[0], *updates = call->in[2];
    int kind = call_choice(call, "reduction", (const char *const[]){"none", "add", "mul", "max", "min", "mean", NULL});
    if (!call_has_types(call, kind == MEAN ? TYPES_FLOATS : kind ? TYPES_NUMBERS : TYPES_SAME, TENSORS(data, updates)))
        return NULL;
    if (!shape_equal(&updates->shape, &to.shape))
        return graph_error(g, "the updates have the shape %s, and the indices ask for %s",
                           shape_text(g->arena, &updates->shape), shape_text(g->arena, &to.shape));
    if (shape_count(&to.shape) == 0)
        return data;
    to.node.kind = NODE_SCATTER;
    to.node.formula = formulas[kind];
    struct tensor *y = graph_add(g, to.node, data->type, data->shape, to.inputs.count, to.inputs.at);
    if (kind != MEAN)
        return y;
    to.inputs.at[0] = graph_expand(g, tensor_scalar(g, SL_I(32), 1), data->shape);
    to.inputs.at[1] = graph_expand(g, tensor_scalar(g, SL_I(32), 1), to.shape);
    return graph_map(g, "a / b",
                     TENSORS(y, graph_add(g, to.node, SL_I(32), data->shape, to.inputs.count, to.inputs.at)));
}

static struct tensor *import_by_elements(struct onnx_call *call)
{
    struct addressing to = addressing_of(call);
    return by_elements(call, &to) ? (call->input_count > 2 ? scattered : picked)(call, to) : NULL;
}

static struct tensor *import_by_slices(struct onnx_call *call)
{
    struct addressing to = addressing_of(call);
    return by_slices(call, &to) ? (call->input_count > 2 ? scattered : picked)(call, to) : NULL;
}

/* ---- Others ---- */

static struct tensor *import_one_hot(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *indices = call->in[0], *depth = call_constant(call, 1), *values = graph_along(g, call->in[2], 0, 1);
    int rank = indices->shape.rank + 1, axis = call_axis(call, call_int(call, "axis", -1), rank);
    if (axis < 0 || !depth || !values || !call_has_count(call, "depths", shape_count(&depth->shape), 1) ||
        !call_has_count(call, "values", values->shape.dims[0], 2) || !(indices = graph_new_axis(g, indices, axis)))
        return NULL;
    double count = tensor_real(g, depth, 0);
    if (!(count >= 1 && count <= MAX_ELEMENTS))
        return graph_error(g, "the depth must be positive");
    return graph_map(g, arena_format(g->arena, "i64(c) == d || i64(c) == d - %d ? b : a", (int)count),
                     TENSORS(graph_part(g, values, 0, 0), graph_part(g, values, 0, 1), indices,
                             tensor_indices(g, (int64_t)count, axis, rank)));
}

struct tensor *graph_reverse_first(struct graph *g, struct tensor *a, int axis, struct tensor *lengths)
{
    struct tensor *steps = a ? tensor_indices(g, a->shape.dims[axis], axis, a->shape.rank) : NULL;
    return graph_pick_along(g, a, axis, graph_map(g, "a < b ? b - 1 - a : a", TENSORS(steps, lengths)));
}

static struct tensor *import_reverse_sequence(struct onnx_call *call)
{
    struct tensor *a = call->in[0], *lengths = call->in[1];
    int batch = call_axis(call, call_int(call, "batch_axis", 1), a->shape.rank);
    int time = call_axis(call, call_int(call, "time_axis", 0), a->shape.rank);
    if (batch < 0 || time < 0 || batch == time)
        return graph_error(call->g, "the batch and the time must be two axes");
    if (!call_has_count(call, "lengths", shape_count(&lengths->shape), a->shape.dims[batch]) ||
        !call_has_types(call, TYPES_INTEGERS, TENSORS(lengths)))
        return NULL;
    return graph_reverse_first(call->g, a, time, graph_along(call->g, lengths, batch, a->shape.rank));
}

const struct onnx_operator indexing_operators[] = {
    {"Gather", 2, 2, TYPES_ANY, .import = import_gather},
    {"GatherElements", 2, 2, TYPES_ANY, .import = import_by_elements},
    {"GatherND", 2, 2, TYPES_ANY, .import = import_by_slices},
    {"Scatter", 3, 3, TYPES_ANY, .import = import_by_elements},
    {"ScatterElements", 3, 3, TYPES_ANY, .import = import_by_elements},
    {"ScatterND", 3, 3, TYPES_ANY, .import = import_by_slices},
    {"OneHot", 3, 3, TYPES_ANY, .import = import_one_hot},
    {"ReverseSequence", 2, 2, TYPES_ANY, .import = import_reverse_sequence},
    {0},
};
