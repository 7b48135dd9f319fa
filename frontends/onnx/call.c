/* A node's attributes and inputs, checked. */
#include "frontends/onnx/call.h"

#include <string.h>

const Onnx__AttributeProto *call_attribute(struct onnx_call *call, const char *name)
{
    for (size_t i = 0; i < call->node->n_attribute; i++) {
        const Onnx__AttributeProto *attribute = call->node->attribute[i];
        if (attribute->name && strcmp(attribute->name, name) == 0) {
            call->is_read[i] = true;
            return attribute;
        }
    }
    return NULL;
}

/* The oldest files do not say which type an attribute has. */
static const Onnx__AttributeProto *typed_attribute(struct onnx_call *call, const char *name,
                                                   Onnx__AttributeProto__AttributeType type, const char *words)
{
    const Onnx__AttributeProto *attribute = call_attribute(call, name);
    if (attribute && attribute->has_type && attribute->type != type)
        return graph_error(call->g, "the attribute '%s' must be %s", name, words);
    return attribute;
}

int64_t call_int(struct onnx_call *call, const char *name, int64_t fallback)
{
    const Onnx__AttributeProto *attribute =
        typed_attribute(call, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INT, "an integer");
    return attribute ? attribute->i : fallback;
}

double call_real(struct onnx_call *call, const char *name, double fallback)
{
    const Onnx__AttributeProto *attribute =
        typed_attribute(call, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__FLOAT, "a float");
    return attribute ? attribute->f : fallback;
}

const char *call_text(struct onnx_call *call, const char *name)
{
    const Onnx__AttributeProto *attribute =
        typed_attribute(call, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__STRING, "a string");
    if (!attribute || !attribute->s.len)
        return NULL;
    return arena_format(call->g->arena, "%.*s", (int)attribute->s.len, (const char *)attribute->s.data);
}

bool call_type(struct onnx_call *call, const char *name, sl_type *type)
{
    int64_t code = call_int(call, name, 0);
    if (code && !proto_type(code, type))
        graph_error(call->g, "the type %s is not supported", proto_type_name(call->g->arena, code));
    return diag_ok(call->g->diag);
}

int call_choice(struct onnx_call *call, const char *name, const char *const *choices)
{
    const char *given = call_text(call, name);
    if (!given)
        return 0;
    struct arena *arena = call->g->arena;
    struct text known = {.arena = arena};
    for (int i = 0; choices[i]; i++) {
        if (strcmp(choices[i], given) == 0)
            return i;
        text_format(&known, "%s%s", i ? ", " : "", choices[i]);
    }
    graph_error(call->g, "%s = '%s' is not supported", name, proto_printable(arena, given));
    diag_hint(call->g->diag, "it can be %s", text_string(&known));
    return 0;
}

struct integers call_ints(struct onnx_call *call, const char *name)
{
    const Onnx__AttributeProto *attribute =
        typed_attribute(call, name, ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__INTS, "a list of integers");
    return attribute ? (struct integers){(int)attribute->n_ints, attribute->ints} : (struct integers){-1, NULL};
}

static bool settle(struct onnx_call *call, struct tensor *t)
{
    if (t->is_constant)
        return true;
    if (!t->producer)
        return model_freeze(call->model, t);
    VEC_EACH(input, t->producer->inputs)
        if (!settle(call, input))
            return false;
    return t->is_constant = true;
}

struct tensor *call_constant(struct onnx_call *call, int input)
{
    struct tensor *t = call->in[input];
    return t && settle(call, t) && tensor_data(call->g, t) ? t : NULL;
}

struct integers call_list(struct onnx_call *call, const char *name, int input)
{
    struct integers list = name ? call_ints(call, name) : (struct integers){-1, NULL};
    struct tensor *t = list.count < 0 ? call_constant(call, input) : NULL;
    if (!t)
        return list;
    if (t->type.kind == SL_FLOAT || t->shape.rank > 1 || shape_count(&t->shape) > MANY) {
        graph_error(call->g, "'%s' must be a short list of integers", proto_printable(call->g->arena, t->name));
        return list;
    }
    struct array array = tensor_array(t);
    list = (struct integers){(int)array_count(&array), NEW_ARRAY(call->g->arena, int64_t, array_count(&array))};
    for (int i = 0; i < list.count; i++)
        list.at[i] = (int64_t)array_get(&array, i);
    return list;
}

int call_axis(struct onnx_call *call, int64_t axis, int rank)
{
    if (axis >= -rank && axis < rank)
        return (int)(axis < 0 ? axis + rank : axis);
    graph_error(call->g, "there is no axis %lld among %d", (long long)axis, rank);
    return -1;
}

uint32_t call_axes(struct onnx_call *call, struct integers axes, int rank)
{
    uint32_t mask = 0;
    for (int i = 0; i < axes.count; i++) {
        int axis = call_axis(call, axes.at[i], rank);
        if (axis >= 0 && mask >> axis & 1)
            graph_error(call->g, "axis %d is named twice", axis);
        mask |= axis < 0 ? 0 : 1U << axis;
    }
    return mask;
}

bool call_shape(struct onnx_call *call, struct integers dims, struct shape *shape)
{
    if (dims.count < 0 || dims.count > MAX_RANK)
        return graph_error(call->g, "it needs a shape of up to %d dimensions", MAX_RANK);
    *shape = (struct shape){dims.count, {0}};
    for (int d = 0; d < dims.count; d++)
        shape->dims[d] = dims.at[d];
    return diag_ok(call->g->diag);
}

bool call_wants_output(const struct onnx_call *call, int output)
{
    return (size_t)output < call->node->n_output && call->node->output[output][0];
}

bool call_has_rank(struct onnx_call *call, const struct tensor *t, int least, int most)
{
    struct arena *arena = call->g->arena;
    if (!t || (t->shape.rank >= least && t->shape.rank <= most))
        return t;
    return graph_error(call->g, "'%s' has the shape %s, but needs %d%s dimensions", proto_printable(arena, t->name),
                       shape_text(arena, &t->shape), least, most > least ? arena_format(arena, " to %d", most) : "");
}

static bool obeys(enum typing typing, sl_type type)
{
    bool is_float = type.kind == SL_FLOAT, is_bool = type_equal(type, TYPE_BOOL);
    switch (typing) {
    case TYPES_NUMBERS:

        return !is_bool;
    case TYPES_INTEGERS:
        return !is_bool && !is_float;
    case TYPES_BOOL:
        return is_bool;
    case TYPES_FLOATS:
        return is_float;
    case TYPES_F32:
        return is_float && type.bits <= 32;
    default:
        return true;
    }
}

bool call_has_types(struct onnx_call *call, enum typing typing, int count, struct tensor *const *tensors)
{
    static const char *const words[] = {[TYPES_NUMBERS] = "numbers",

                                        [TYPES_INTEGERS] = "integers",
                                        [TYPES_FLOATS] = "floats",
                                        [TYPES_F32] = "f32 and narrower floats",
                                        [TYPES_BOOL] = "bool"};
    struct arena *arena = call->g->arena;
    if (typing == TYPES_FLOAT_DATA || typing == TYPES_F32_DATA)
        return call_has_types(call, typing == TYPES_F32_DATA ? TYPES_F32 : TYPES_FLOATS, 1, tensors);
    for (int i = 0; i < count && typing != TYPES_ANY && typing != TYPES_WIDENED && diag_ok(call->g->diag); i++) {
        const struct tensor *t = tensors[i];
        if (t && !obeys(typing, t->type))
            graph_error(call->g, "'%s' is of the type %s, and this operator is supported for %s",
                        proto_printable(arena, t->name), type_name(arena, t->type), words[typing]);
        else if (t && tensors[0] && !type_equal(t->type, tensors[0]->type))
            graph_error(call->g, "'%s' is of the type %s, but '%s' is of %s", proto_printable(arena, t->name),
                        type_name(arena, t->type), proto_printable(arena, tensors[0]->name),
                        type_name(arena, tensors[0]->type));
    }
    return diag_ok(call->g->diag);
}

bool call_has_count(struct onnx_call *call, const char *what, int64_t count, int64_t wanted)
{
    if (count != wanted)
        graph_error(call->g, "the number of %s is %lld, and should be %lld", what, (long long)MAX(count, 0),
                    (long long)wanted);
    return diag_ok(call->g->diag);
}
