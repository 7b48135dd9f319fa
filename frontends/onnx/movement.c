/* Operators that compute nothing: constants, shapes, and those that only move elements. */
#include "frontends/onnx/call.h"

#include <string.h>

/* Moving dequantised values is done on their integers, and the result is dequantised. */
static struct tensor *add_moved(struct graph *g, struct onnx_node node, struct tensor *a, struct shape shape)
{
    const struct onnx_node *dequantizer = plain_dequantizer(g, a);
    if (!dequantizer || (node.boundary == BOUNDARY_CONSTANT && node.fill != 0))
        return graph_add(g, node, a->type, shape, TENSORS(a));
    struct array zero = tensor_array(dequantizer->inputs.at[2]);
    node.fill = node.boundary == BOUNDARY_CONSTANT ? array_get(&zero, 0) : 0;
    return dequantize_like(g, graph_add(g, node, dequantizer->inputs.at[0]->type, shape, 1, dequantizer->inputs.at),
                           dequantizer);
}

struct tensor *graph_reshape(struct graph *g, struct tensor *a, struct shape shape)
{
    if (!a || shape_equal(&a->shape, &shape))
        return a;
    if (!tensor_new(g, a->type, shape, NULL))
        return NULL;
    if (shape_count(&shape) != shape_count(&a->shape))
        return graph_error(g, "'%s' has the shape %s, which cannot become %s", proto_printable(g->arena, a->name),
                           shape_text(g->arena, &a->shape), shape_text(g->arena, &shape));
    if (a->producer && a->producer->kind == NODE_RESHAPE)
        return graph_reshape(g, a->producer->inputs.at[0], shape);
    return add_moved(g, (struct onnx_node){.kind = NODE_RESHAPE}, a, shape);
}

struct tensor *graph_along(struct graph *g, struct tensor *a, int axis, int rank)
{
    struct shape shape = {rank, {0}};
    for (int d = 0; a && d < rank; d++)
        shape.dims[d] = d == axis ? shape_count(&a->shape) : 1;
    return graph_reshape(g, a, shape);
}

/* A view that changes nothing yet. */
static struct onnx_node whole_view(struct graph *g, const struct tensor *a)
{
    struct onnx_node view = {.kind = NODE_VIEW, .axes = NEW_ARRAY(g->arena, struct axis_map, a->shape.rank)};
    for (int d = 0; d < a->shape.rank; d++)
        view.axes[d] = (struct axis_map){.from = d, .step = 1};
    return view;
}

struct tensor *graph_transpose(struct graph *g, struct tensor *a, const int *order)
{
    if (!a)
        return NULL;
    struct onnx_node view = whole_view(g, a);
    struct shape shape = a->shape;
    bool moves = false;
    for (int d = 0; d < shape.rank; d++) {
        shape.dims[d] = a->shape.dims[order[d]];
        view.axes[order[d]].from = d;
        moves |= order[d] != d;
    }
    return moves ? add_moved(g, view, a, shape) : a;
}

struct tensor *graph_reverse(struct graph *g, struct tensor *a, int axis)
{
    struct onnx_node view = whole_view(g, a);
    view.axes[axis].step = -1;
    view.axes[axis].offset = a->shape.dims[axis] - 1;
    return add_moved(g, view, a, a->shape);
}

struct tensor *graph_expand(struct graph *g, struct tensor *a, struct shape shape)
{
    if (!a || !shape_broadcast(g, &shape, &a->shape))
        return NULL;
    struct onnx_node view = whole_view(g, a);
    for (int d = 0; d < a->shape.rank; d++)
        view.axes[d].from = a->shape.dims[d] == 1 ? -1 : d + shape.rank - a->shape.rank;
    return shape_equal(&shape, &a->shape) ? a : add_moved(g, view, a, shape);
}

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
    return add_moved(call->g, view, a, shape);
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
    return add_moved(call->g, view, a, shape);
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
        call->out[i] = add_moved(call->g, view, a, shape);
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
        if (view.boundary != BOUNDARY_CONSTANT && before * after < 0)
            return graph_error(g, "only the constant mode can both pad and crop one axis");
        shape.dims[d] += before + after;
        view.axes[d].offset = -before;
        changes |= before || after;
    }
    return changes ? add_moved(g, view, a, shape) : a;
}

/* DepthToSpace and SpaceToDepth are a transposition between two reshapes. */
static struct tensor *import_shuffle(struct onnx_call *call)
{
    struct tensor *a = call->in[0];
    bool to_space = strcmp(call->op->name, "DepthToSpace") == 0;
    bool is_crd = to_space && call_choice(call, "mode", (const char *const[]){"DCR", "CRD", NULL});
    int64_t b = limited(call_int(call, "blocksize", 0));
    if (!call_has_rank(call, a, 4, 4) || b < 1)
        return graph_error(call->g, "'blocksize' must be positive");
    int64_t n = a->shape.dims[0], c = a->shape.dims[1], h = a->shape.dims[2], w = a->shape.dims[3], few = c / b / b;
    struct shape split = !to_space ? (struct shape){6, {n, c, h / b, b, w / b, b}}
                         : is_crd  ? (struct shape){6, {n, few, b, b, h, w}}
                                   : (struct shape){6, {n, b, b, few, h, w}};
    const int *order = !to_space ? (int[]){0, 3, 5, 1, 2, 4}
                       : is_crd  ? (int[]){0, 1, 4, 2, 5, 3}
                                 : (int[]){0, 3, 4, 1, 5, 2};
    struct tensor *moved = graph_transpose(call->g, graph_reshape(call->g, a, split), order);
    if (!moved)
        return NULL;
    return graph_reshape(call->g, moved,
                         to_space ? (struct shape){4, {n, few, h * b, w * b}}
                                  : (struct shape){4, {n, c * b * b, h / b, w / b}});
}

/* ---- Several sources ---- */

static struct tensor *import_concat(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct shape shape = call->in[0]->shape;
    int axis = call_axis(call, call_int(call, "axis", 1), shape.rank);
    int64_t total = 0;
    tensor_list parts = {0};
    for (int i = 0; i < call->input_count && axis >= 0; i++) {
        struct tensor *part = call->in[i];
        total += shape.dims[axis] = part->shape.dims[axis];
        if (!shape_equal(&shape, &part->shape))
            return graph_error(g, "the shapes %s and %s differ outside axis %d",
                               shape_text(g->arena, &call->in[0]->shape), shape_text(g->arena, &part->shape), axis);
        if (shape.dims[axis])
            VEC_PUSH(g->arena, parts, part);
    }
    if (axis < 0 || parts.count == 1)
        return axis < 0 ? NULL : parts.at[0];
    shape.dims[axis] = total;
    return graph_add(g, (struct onnx_node){.kind = NODE_CONCAT, .axis = axis}, call->in[0]->type, shape, parts.count,
                     parts.at);
}

static struct tensor *import_gather(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *a = call->in[0], *indices = call->in[1];
    int axis = call_axis(call, call_int(call, "axis", 0), a->shape.rank);
    if (axis < 0 || !call_has_rank(call, indices, 0, MAX_RANK + 1 - a->shape.rank) || indices->type.kind != SL_INT)
        return graph_error(g, "the indices must be signed integers");
    for (int64_t i = 0; indices->is_constant && i < shape_count(&indices->shape) && diag_ok(g->diag); i++) {
        double index = tensor_real(g, indices, i), extent = (double)a->shape.dims[axis];
        if (index < -extent || index >= extent)
            return graph_error(g, "the index %.0f is outside an axis of %.0f", index, extent);
    }
    struct shape shape = {0};
    for (int d = 0; d < a->shape.rank; d++)
        for (int i = 0; i < (d == axis ? indices->shape.rank : 1); i++)
            shape.dims[shape.rank++] = d == axis ? indices->shape.dims[i] : a->shape.dims[d];
    return graph_add(g, (struct onnx_node){.kind = NODE_GATHER, .axis = axis}, a->type, shape, TENSORS(a, indices));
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
    {"Gather", 2, 2, TYPES_ANY, .import = import_gather},
    {0},
};
