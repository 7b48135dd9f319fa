/* Reductions along axes, and the normalisations that are made of them. */
#include "frontends/onnx/call.h"

#include <string.h>

/* The axes from `first` on, a bit each. */
static uint32_t axes_from(int first, int rank)
{
    return (1U << rank) - (1U << first);
}

struct tensor *graph_reduce(struct graph *g, enum fold reduction, struct tensor *a, uint32_t axes)
{
    if (!a)
        return NULL;
    struct shape shape = a->shape;
    for (int d = 0; d < shape.rank; d++)
        shape.dims[d] = axes >> d & 1 ? 1 : shape.dims[d];
    return graph_add(g, (struct onnx_node){.kind = NODE_REDUCE, .reduction = reduction},
                     reduction >= FOLD_ARGMIN ? SL_I(64) : a->type, shape, TENSORS(a));
}

static struct tensor *mean(struct graph *g, struct tensor *a, uint32_t axes)
{
    if (a && a->is_blocked && a->shape.rank <= 2 + MAX_SPATIAL && axes == axes_from(2, a->shape.rank))
        return graph_global_mean(g, a);
    struct tensor *sum = graph_reduce(g, FOLD_SUM, a, axes);
    if (!a || !sum)
        return NULL;
    return graph_share(g, sum, shape_count(&a->shape) / MAX(shape_count(&sum->shape), 1));
}

static struct tensor *kept_or_dropped(struct onnx_call *call, struct tensor *y, uint32_t axes)
{
    if (call_int(call, "keepdims", 1) || !y)
        return y;
    struct shape shape = {0};
    for (int d = 0; d < y->shape.rank; d++)
        if (!(axes >> d & 1))
            shape.dims[shape.rank++] = y->shape.dims[d];
    return graph_reshape(call->g, y, shape);
}

static uint32_t reduced_axes(struct onnx_call *call)
{
    int rank = call->in[0]->shape.rank;
    struct integers axes = call_list(call, "axes", 1);
    bool means_none = call_int(call, "noop_with_empty_axes", 0);
    return axes.count > 0 || means_none ? call_axes(call, axes, rank) : axes_from(0, rank);
}

static struct tensor *import_reduce(struct onnx_call *call)
{
    uint32_t axes = reduced_axes(call);
    return kept_or_dropped(call, graph_reduce(call->g, call->op->reduction, call->in[0], axes), axes);
}

/* A sum of int32 saturates, as ONNX Runtime's does. */
static struct tensor *import_reduce_sum(struct onnx_call *call)
{
    if (!type_equal(call->in[0]->type, SL_I(32)))
        return import_reduce(call);
    call->in[0] = graph_cast(call->g, call->in[0], SL_I(64));
    return graph_map_as(call->g, ROLE_OTHER, SL_I(32), "sat_i32(a)", 1, (struct tensor *[]){import_reduce(call)});
}

static struct tensor *import_reduce_mean(struct onnx_call *call)
{
    uint32_t axes = reduced_axes(call);
    return kept_or_dropped(call, mean(call->g, call->in[0], axes), axes);
}

static struct tensor *import_reduce_l2(struct onnx_call *call)
{
    struct graph *g = call->g;
    uint32_t axes = reduced_axes(call);
    struct tensor *sum = graph_reduce(g, FOLD_SUM, graph_map(g, "a * a", 1, call->in), axes);
    return kept_or_dropped(call, graph_map(g, "sqrt(a)", TENSORS(sum)), axes);
}

static struct tensor *first_along(struct graph *g, struct tensor *a, int axis)
{
    struct onnx_node view = {.kind = NODE_VIEW, .axes = NEW_ARRAY(g->arena, struct axis_map, a->shape.rank)};
    struct shape shape = a->shape;
    for (int d = 0; d < shape.rank; d++)
        view.axes[d] = (struct axis_map){.from = d, .step = 1};
    shape.dims[axis] = 1;
    return graph_add(g, view, a->type, shape, TENSORS(a));
}

/* The last best element is the first of the axis reversed. As in ONNX Runtime, no value beats a NaN that stands first,
 * and other NaNs are passed over. */
static struct tensor *import_arg(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *a = call->in[0];
    int axis = call_axis(call, call_int(call, "axis", 0), a->shape.rank);
    bool takes_last = call_int(call, "select_last_index", 0);
    if (axis < 0)
        return NULL;
    struct tensor *y = graph_reduce(g, call->op->reduction, takes_last ? graph_reverse(g, a, axis) : a, 1U << axis);
    if (takes_last)
        y = graph_map(g, "b - a", TENSORS(y, tensor_scalar(g, SL_I(64), (double)a->shape.dims[axis] - 1)));
    if (a->type.kind == SL_FLOAT)
        y = graph_map(g, "b != b ? 0 : a", TENSORS(y, first_along(g, a, axis)));
    return kept_or_dropped(call, y, 1U << axis);
}

/* Before opset 13, it runs over all the axes from the one named. */
static struct tensor *import_softmax(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *x = call->in[0];
    int axis = call_axis(call, call_int(call, "axis", call->opset < 13 && x->shape.rank > 1 ? 1 : -1), x->shape.rank);
    if (axis < 0)
        return NULL;
    uint32_t axes = call->opset < 13 ? axes_from(axis, x->shape.rank) : 1U << axis;
    struct tensor *shifted = graph_map(g, "a - b", TENSORS(x, graph_reduce(g, FOLD_MAX, x, axes)));
    struct tensor *powers = graph_map(g, "exp(a)", TENSORS(shifted)), *sum = graph_reduce(g, FOLD_SUM, powers, axes);
    if (strcmp(call->op->name, "LogSoftmax") == 0)
        return graph_map(g, "a - b", TENSORS(shifted, graph_map(g, "log(a)", TENSORS(sum))));
    return graph_map(g, "a / b", TENSORS(powers, sum));
}

/* ---- Normalisations ---- */

struct statistics {
    struct tensor *mean, *centred, *variance;
};

static struct statistics statistics_of(struct graph *g, struct tensor *x, uint32_t axes)
{
    struct statistics s = {.mean = mean(g, x, axes)};
    s.centred = graph_map(g, "a - b", TENSORS(x, s.mean));
    s.variance = mean(g, graph_map(g, "a * a", TENSORS(s.centred)), axes);
    return s;
}

static struct tensor *inverse_deviation(struct onnx_call *call, struct tensor *variance)
{
    struct tensor *epsilon = tensor_scalar(call->g, call->in[0]->type, call_real(call, "epsilon", 1e-5));
    return graph_map(call->g, "1 / sqrt(a + b)", TENSORS(variance, epsilon));
}

/* Shapes the inputs after the first to lie along the channels. */
static bool spread_over_channels(struct onnx_call *call)
{
    const struct tensor *x = call->in[0];
    for (int i = 1; i < call->input_count && call_has_rank(call, x, 2, MAX_RANK); i++)
        if (call_has_count(call, "values for each channel", shape_count(&call->in[i]->shape), x->shape.dims[1]))
            call->in[i] = graph_along(call->g, call->in[i], 1, x->shape.rank);
    return diag_ok(call->g->diag);
}

/* This becomes one product and one sum, which are folded into the weights of a convolution before it. */
static struct tensor *import_batch_normalization(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor **in = call->in, *x = in[0];
    call_attribute(call, "is_test");
    call_attribute(call, "spatial");
    struct tensor *momentum = tensor_scalar(g, x->type, call_real(call, "momentum", 0.9));
    if (!spread_over_channels(call))
        return NULL;
    struct statistics s = {.mean = in[3], .variance = in[4]};
    if (call_int(call, "training_mode", 0)) {
        s = statistics_of(g, x, axes_from(0, x->shape.rank) & ~2U);
        for (int i = 1; i < 3; i++)
            if (call_wants_output(call, i))
                call->out[i] = graph_along(
                    g, graph_map(g, "a * c + b * (1 - c)", TENSORS(in[2 + i], i == 1 ? s.mean : s.variance, momentum)),
                    0, 1);
    }
    struct tensor *factor = graph_map(g, "a * b", TENSORS(in[1], inverse_deviation(call, s.variance)));
    return graph_sum(g, graph_scale(g, x, factor), graph_map(g, "a - b * c", TENSORS(in[2], s.mean, factor)));
}

static struct tensor *import_instance_normalization(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor **in = call->in;
    if (!spread_over_channels(call))
        return NULL;
    struct statistics s = statistics_of(g, in[0], axes_from(2, in[0]->shape.rank));
    return graph_map(g, "a * b * c + d", TENSORS(s.centred, inverse_deviation(call, s.variance), in[1], in[2]));
}

static struct tensor *import_layer_normalization(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor **in = call->in;
    int axis = call_axis(call, call_int(call, "axis", -1), in[0]->shape.rank);
    call_attribute(call, "stash_type");
    if (axis < 0)
        return NULL;
    struct statistics s = statistics_of(g, in[0], axes_from(axis, in[0]->shape.rank));
    struct tensor *inverse = inverse_deviation(call, s.variance);
    for (int i = 1; i < 3; i++)
        if (call_wants_output(call, i))
            call->out[i] = i == 1 ? s.mean : inverse;
    struct tensor *y = graph_map(g, "a * b * c", TENSORS(s.centred, inverse, in[1]));
    return in[2] ? graph_sum(g, y, in[2]) : y;
}

const struct onnx_operator reduction_operators[] = {
    {"ReduceSum", 1, 2, TYPES_ANY, import_reduce_sum, .reduction = FOLD_SUM},
    {"ReduceMin", 1, 2, TYPES_ANY, import_reduce, .reduction = FOLD_MIN},
    {"ReduceMax", 1, 2, TYPES_ANY, import_reduce, .reduction = FOLD_MAX},
    {"ReduceMean", 1, 2, TYPES_FLOAT_DATA, .import = import_reduce_mean},
    {"ReduceL2", 1, 2, TYPES_FLOAT_DATA, .import = import_reduce_l2},
    {"ArgMin", 1, 1, TYPES_NUMBERS, import_arg, .reduction = FOLD_ARGMIN},
    {"ArgMax", 1, 1, TYPES_NUMBERS, import_arg, .reduction = FOLD_ARGMAX},
    {"Softmax", 1, 1, TYPES_F32, .import = import_softmax},
    {"LogSoftmax", 1, 1, TYPES_F32, .import = import_softmax},
    {"BatchNormalization", 5, 5, TYPES_FLOATS, .import = import_batch_normalization},
    {"InstanceNormalization", 3, 3, TYPES_FLOATS, .import = import_instance_normalization},
    {"LayerNormalization", 2, 3, TYPES_FLOATS, .import = import_layer_normalization},
    {0},
};
