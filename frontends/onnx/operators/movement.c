/* Operators that compute nothing: constants, shapes, and those that only move elements. */
#include "frontends/onnx/operators/operators.h"

#include <math.h>
#include <string.h>

/* ---- Constants and shapes ---- */

static struct tensor *listed(struct onnx_call *call, sl_type type, int rank, size_t count, const void *items)
{
    void *data = count ? arena_copy(call->g->arena, items, count * (size_t)type_bytes(type)) : NULL;
    return tensor_new(call->g, type, (struct shape){rank, {(int64_t)count}}, data);
}

static struct tensor *value_attribute(struct onnx_call *call)
{
    const Onnx__AttributeProto *value = call_attribute(call, "value");
    struct array array;
    return value && value->t && model_tensor(call->model, value->t, &array) ? tensor_of_array(call->g, &array) : NULL;
}

static struct tensor *import_constant(struct onnx_call *call)
{
    const Onnx__AttributeProto *a;
    if ((a = call_attribute(call, "value_float")))
        return listed(call, TYPE_F32, 0, 1, &a->f);
    if ((a = call_attribute(call, "value_floats")))
        return listed(call, TYPE_F32, 1, a->n_floats, a->floats);
    if ((a = call_attribute(call, "value_int")))
        return listed(call, SL_I(64), 0, 1, &a->i);
    if ((a = call_attribute(call, "value_ints")))
        return listed(call, SL_I(64), 1, a->n_ints, a->ints);
    struct tensor *value = value_attribute(call);
    return value ? value : graph_error(call->g, "it has no dense value of numbers");
}

static struct tensor *import_constant_of_shape(struct onnx_call *call)
{
    struct shape shape;
    struct tensor *value = value_attribute(call);
    value = value ? graph_reshape(call->g, value, (struct shape){0}) : tensor_scalar(call->g, TYPE_F32, 0);
    return call_shape(call, call_list(call, NULL, 0), &shape) ? graph_expand(call->g, value, shape) : NULL;
}

static struct tensor *import_range(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *ends[3];
    call_attribute(call, "stash_type");
    for (int i = 0; i < 3; i++)
        if (!(ends[i] = call_constant(call, i)) || !call_has_count(call, "values", shape_count(&ends[i]->shape), 1))
            return NULL;
    double count = ceil((tensor_real(g, ends[1], 0) - tensor_real(g, ends[0], 0)) / tensor_real(g, ends[2], 0));
    if (!isfinite(count))
        return graph_error(g, "its step is 0, or its ends are not finite");
    struct tensor *indices = tensor_indices(g, (int64_t)fmin(fmax(count, 0), MAX_ELEMENTS), 0, 1);
    return graph_map(g, ends[0]->type.kind == SL_FLOAT ? "f64(a) + f64(b) * c" : "a + b * c",
                     TENSORS(ends[0], ends[2], indices));
}

static struct tensor *import_eye_like(struct onnx_call *call)
{
    struct graph *g = call->g;
    const struct tensor *a = call->in[0];
    sl_type type = a->type;
    if (!call_has_rank(call, a, 2, 2) || !call_type(call, "dtype", &type))
        return NULL;
    return graph_map_as(g, ROLE_OTHER, type, "b - a == c",
                        TENSORS(tensor_indices(g, a->shape.dims[0], 0, 2), tensor_indices(g, a->shape.dims[1], 1, 2),
                                tensor_scalar(g, SL_I(64), (double)call_int(call, "k", 0))));
}

/* Python's rule for the ends of a slice. */
static int64_t clamped_index(int64_t index, int64_t extent, int64_t least, int64_t greatest)
{
    return MAX(MIN(index < 0 ? index + extent : index, greatest), least);
}

static struct tensor *import_shape(struct onnx_call *call)
{
    const struct shape *shape = &call->in[0]->shape;
    int64_t start = clamped_index(call_int(call, "start", 0), shape->rank, 0, shape->rank);
    int64_t end = clamped_index(call_int(call, "end", shape->rank), shape->rank, start, shape->rank);
    return listed(call, SL_I(64), 1, (size_t)(end - start), shape->dims + start);
}

static struct tensor *import_size(struct onnx_call *call)
{
    return tensor_scalar(call->g, SL_I(64), (double)shape_count(&call->in[0]->shape));
}

static struct tensor *import_identity(struct onnx_call *call)
{
    return call->in[0];
}

static struct tensor *import_dropout(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *x = call->in[0], *training = call_constant(call, 2);
    call_attribute(call, "ratio");
    call_attribute(call, "seed");
    call_attribute(call, "is_test");
    if (training && !(tensor_is_uniform(g, training) && tensor_real(g, training, 0) == 0)) {
        struct tensor *ratio = call_constant(call, 1);
        if (!tensor_is_uniform(g, ratio) || tensor_real(g, ratio, 0) != 0)
            return graph_error(g, "training mode draws random numbers, and is not supported");
    }
    if (call_wants_output(call, 1))
        call->out[1] = graph_expand(g, tensor_scalar(g, call->opset < 10 ? x->type : TYPE_BOOL, 1), x->shape);
    return x;
}

/* ---- New shapes ---- */

static struct tensor *import_reshape(struct onnx_call *call)
{
    const struct shape *old = &call->in[0]->shape;
    bool allows_zero = call_int(call, "allowzero", 0);
    struct shape shape;
    if (!call_shape(call, call_list(call, "shape", 1), &shape))
        return NULL;
    int64_t rest = shape_count(old);
    int inferred = -1;
    for (int d = 0; d < shape.rank; d++) {
        if (shape.dims[d] == 0 && !allows_zero && d < old->rank)
            shape.dims[d] = old->dims[d];
        if (shape.dims[d] == -1 && inferred < 0)
            inferred = d;
        else if (shape.dims[d] > 0)
            rest /= shape.dims[d];
    }
    if (inferred >= 0)
        shape.dims[inferred] = rest;
    return graph_reshape(call->g, call->in[0], shape);
}

static struct tensor *import_flatten(struct onnx_call *call)
{
    const struct shape *old = &call->in[0]->shape;
    int64_t given = call_int(call, "axis", 1);
    int axis = given == old->rank ? old->rank : call_axis(call, given, old->rank);
    if (axis < 0)
        return NULL;
    return graph_reshape(call->g, call->in[0],
                         (struct shape){2, {shape_span(old, 0, axis), shape_span(old, axis, old->rank)}});
}

static struct tensor *import_squeeze(struct onnx_call *call)
{
    const struct shape *old = &call->in[0]->shape;
    struct integers axes = call_list(call, "axes", 1);
    uint32_t mask = call_axes(call, axes, old->rank);
    struct shape shape = {0};
    for (int d = 0; d < old->rank; d++)
        if (axes.count > 0 ? !(mask >> d & 1) : old->dims[d] != 1)
            shape.dims[shape.rank++] = old->dims[d];
    return graph_reshape(call->g, call->in[0], shape);
}

static struct tensor *import_unsqueeze(struct onnx_call *call)
{
    const struct shape *old = &call->in[0]->shape;
    struct integers axes = call_list(call, "axes", 1);
    struct shape shape = {old->rank + axes.count, {0}};
    if (axes.count < 0 || shape.rank > MAX_RANK)
        return graph_error(call->g, "it needs axes that give up to %d dimensions", MAX_RANK);
    uint32_t mask = call_axes(call, axes, shape.rank);
    for (int d = 0, next = 0; d < shape.rank; d++)
        shape.dims[d] = mask >> d & 1 ? 1 : old->dims[next++];
    return graph_reshape(call->g, call->in[0], shape);
}

/* ---- Views ---- */

static struct tensor *import_transpose(struct onnx_call *call)
{
    int rank = call->in[0]->shape.rank, order[MAX_RANK] = {0};
    struct integers perm = call_ints(call, "perm");
    call_axes(call, perm, rank);
    if (perm.count >= 0 && !call_has_count(call, "axes in 'perm'", perm.count, rank))
        return NULL;
    for (int d = 0; d < rank; d++)
        order[d] = perm.count < 0 ? rank - 1 - d : call_axis(call, perm.at[d], rank);
    return graph_transpose(call->g, call->in[0], order);
}

static struct tensor *import_expand(struct onnx_call *call)
{
    struct shape shape;
    return call_shape(call, call_list(call, NULL, 1), &shape) ? graph_expand(call->g, call->in[0], shape) : NULL;
}

/* Limits a number so that its product with an extent cannot overflow. A number that was too large for a shape stays too
 * large. */
static int64_t limited(int64_t number)
{
    return MAX(MIN(number, (int64_t)MAX_ELEMENTS + 1), -(int64_t)MAX_ELEMENTS - 1);
}

static struct tensor *import_tile(struct onnx_call *call)
{
    struct tensor *a = call->in[0];
    struct integers repeats = call_list(call, NULL, 1);
    struct onnx_node view = whole_view(call->g, a);
    struct shape shape = a->shape;
    if (!call_has_count(call, "repeats", repeats.count, shape.rank))
        return NULL;
    for (int d = 0; d < shape.rank; d++) {
        shape.dims[d] *= limited(repeats.at[d]);
        view.axes[d].wraps = repeats.at[d] > 1;
    }
    return graph_move(call->g, view, a, shape);
}

static struct tensor *import_slice(struct onnx_call *call)
{
    struct tensor *a = call->in[0];
    struct integers starts = call_list(call, "starts", 1), ends = call_list(call, "ends", 2);
    struct integers axes = call_list(call, "axes", 3), steps = call_list(call, NULL, 4);
    struct onnx_node view = whole_view(call->g, a);
    struct shape shape = a->shape;
    call_axes(call, axes, shape.rank);
    if (!call_has_count(call, "ends", ends.count, MAX(starts.count, 0)) ||
        (axes.count >= 0 && !call_has_count(call, "axes", axes.count, starts.count)) ||
        (steps.count >= 0 && !call_has_count(call, "steps", steps.count, starts.count)))
        return NULL;
    for (int i = 0; i < starts.count; i++) {
        int d = call_axis(call, axes.count < 0 ? i : axes.at[i], shape.rank);
        int64_t step = steps.count < 0 ? 1 : limited(steps.at[i]);
        if (d < 0 || step == 0)
            return graph_error(call->g, "a step is 0");
        int64_t extent = a->shape.dims[d], back = step < 0;
        int64_t start = clamped_index(starts.at[i], extent, 0, extent - back);
        int64_t end = clamped_index(ends.at[i], extent, -back, extent - back);
        shape.dims[d] = extent ? MAX(back ? ceil_div(start - end, -step) : ceil_div(end - start, step), 0) : 0;
        view.axes[d].step = step;
        view.axes[d].offset = start;
    }
    return graph_move(call->g, view, a, shape);
}

static struct tensor *import_split(struct onnx_call *call)
{
    struct tensor *a = call->in[0];
    int axis = call_axis(call, call_int(call, "axis", 0), a->shape.rank), count = (int)call->node->n_output;
    struct integers sizes = call_list(call, "split", 1);
    if (!call_has_count(call, "outputs", count, sizes.count < 0 ? call_int(call, "num_outputs", count) : sizes.count))
        return NULL;
    int64_t extent = a->shape.dims[axis], start = 0;
    for (int i = 0; i < count; i++) {
        struct onnx_node view = whole_view(call->g, a);
        struct shape shape = a->shape;
        shape.dims[axis] = sizes.count < 0 ? MIN(ceil_div(extent, count), extent - start) : limited(sizes.at[i]);
        view.axes[axis].offset = start;
        start += shape.dims[axis];
        call->out[i] = graph_move(call->g, view, a, shape);
    }
    return call_has_count(call, "elements that the parts add up to", start, extent) ? call->out[0] : NULL;
}

static struct tensor *import_pad(struct onnx_call *call)
{
    static const enum boundary modes[] = {BOUNDARY_CONSTANT, BOUNDARY_MIRROR_INTERIOR, BOUNDARY_REPEAT_EDGE,
                                          BOUNDARY_REPEAT_IMAGE};
    struct graph *g = call->g;
    struct tensor *a = call->in[0], *value = call_constant(call, 2);
    struct integers pads = call_list(call, call->opset < 2 ? "paddings" : "pads", 1), axes = call_list(call, NULL, 3);
    struct onnx_node view = whole_view(g, a);
    struct shape shape = a->shape;
    int count = axes.count < 0 ? shape.rank : axes.count;
    view.boundary =
        modes[call_choice(call, "mode", (const char *const[]){"constant", "reflect", "edge", "wrap", NULL})];
    if (!value || shape_count(&value->shape) == 0)
        value = tensor_scalar(g, a->type, call_real(call, "value", 0));
    call_axes(call, axes, shape.rank);
    if (!call_has_count(call, "pads", pads.count, 2 * count) || !call_has_types(call, TYPES_SAME, TENSORS(a, value)))
        return NULL;
    view.fill = array_get(&(struct array){.type = value->type, .data = value->data}, 0);
    bool changes = false;
    for (int i = 0; i < count; i++) {
        int d = axes.count < 0 ? i : call_axis(call, axes.at[i], shape.rank);
        int64_t before = limited(pads.at[i]), after = limited(pads.at[count + i]);
        shape.dims[d] += before + after;
        if (view.boundary != BOUNDARY_CONSTANT && before * after < 0) { /* what is cropped is not repeated either */
            a = graph_pad(g, a, d, MIN(before, 0), MIN(after, 0), 0);
            before = MAX(before, 0);
        }
        view.axes[d].offset = -before;
        changes |= before || after;
    }
    return changes && a ? graph_move(g, view, a, shape) : a;
}

/* DepthToSpace and SpaceToDepth are a transposition between two reshapes. */
static struct tensor *import_shuffle(struct onnx_call *call)
{
    struct tensor *a = call->in[0];
    bool to_space = strcmp(call->op->name, "DepthToSpace") == 0;
    bool is_crd = call_choice(call, "mode", (const char *const[]){"DCR", "CRD", NULL});
    int64_t b = limited(call_int(call, "blocksize", 0));
    if (!call_has_rank(call, a, 4, 4) || b < 1)
        return graph_error(call->g, "'blocksize' must be positive");
    int64_t n = a->shape.dims[0], c = a->shape.dims[1], h = a->shape.dims[2], w = a->shape.dims[3], few = c / b / b;
    struct shape split = !to_space ? (struct shape){6, {n, c, h / b, b, w / b, b}}
                         : is_crd  ? (struct shape){6, {n, few, b, b, h, w}}
                                   : (struct shape){6, {n, b, b, few, h, w}};
    const int *order = !to_space ? (is_crd ? (int[]){0, 1, 3, 5, 2, 4} : (int[]){0, 3, 5, 1, 2, 4})
                       : is_crd  ? (int[]){0, 1, 4, 2, 5, 3}
                                 : (int[]){0, 3, 4, 1, 5, 2};
    struct tensor *moved = graph_transpose(call->g, graph_reshape(call->g, a, split), order);
    if (!moved)
        return NULL;
    return graph_reshape(call->g, moved,
                         to_space ? (struct shape){4, {n, few, h * b, w * b}}
                                  : (struct shape){4, {n, c * b * b, h / b, w / b}});
}

/* ---- Several sources, and masks ---- */

static struct tensor *import_concat(struct onnx_call *call)
{
    int axis = call_axis(call, call_int(call, "axis", 1), call->in[0]->shape.rank);
    return graph_concat(call->g, axis, call->input_count, call->in);
}

/* Keeps the elements on and above a diagonal, or on and below it. */
static struct tensor *import_trilu(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *a = call->in[0], *diagonal = call->in[1] ? call->in[1] : tensor_scalar(g, SL_I(64), 0);
    if (!call_has_rank(call, a, 2, MAX_RANK))
        return NULL;
    const int64_t *last = &a->shape.dims[a->shape.rank - 2];
    return graph_map(g, call_int(call, "upper", 1) ? "c - b >= d ? a : 0" : "c - b <= d ? a : 0",
                     TENSORS(a, tensor_indices(g, last[0], 0, 2), tensor_indices(g, last[1], 1, 2),
                             graph_reshape(g, diagonal, (struct shape){0})));
}

const struct onnx_operator movement_operators[] = {
    {"Constant", 0, 0, TYPES_ANY, .import = import_constant},
    {"ConstantOfShape", 1, 1, TYPES_ANY, .import = import_constant_of_shape},
    {"Shape", 1, 1, TYPES_ANY, .import = import_shape},
    {"Size", 1, 1, TYPES_ANY, .import = import_size},
    {"Identity", 1, 1, TYPES_ANY, .import = import_identity},
    {"Dropout", 1, 3, TYPES_ANY, .import = import_dropout},
    {"Reshape", 1, 2, TYPES_ANY, .import = import_reshape},
    {"Flatten", 1, 1, TYPES_ANY, .import = import_flatten},
    {"Squeeze", 1, 2, TYPES_ANY, .import = import_squeeze},
    {"Unsqueeze", 1, 2, TYPES_ANY, .import = import_unsqueeze},
    {"Transpose", 1, 1, TYPES_ANY, .import = import_transpose},
    {"Expand", 2, 2, TYPES_ANY, .import = import_expand},
    {"Tile", 2, 2, TYPES_ANY, .import = import_tile},
    {"Slice", 1, 5, TYPES_ANY, .import = import_slice},
    {"Split", 1, 2, TYPES_ANY, .import = import_split},
    {"Pad", 1, 4, TYPES_ANY, .import = import_pad},
    {"DepthToSpace", 1, 1, TYPES_ANY, .import = import_shuffle},
    {"SpaceToDepth", 1, 1, TYPES_ANY, .import = import_shuffle},
    {"Concat", 1, MANY, TYPES_SAME, .import = import_concat},
    {"Trilu", 1, 2, TYPES_ANY, .import = import_trilu},
    {"Range", 3, 3, TYPES_NUMBERS, .import = import_range},
    {"EyeLike", 1, 1, TYPES_ANY, .import = import_eye_like},
    {0},
};
