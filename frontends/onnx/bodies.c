/* Nodes that hold other nodes: If, and the calls of a model's own functions. Their bodies are read in their place. */
#include "frontends/onnx/importer.h"

#include <string.h>

enum { DEEPEST_NESTING = 32 };

/* A function's attributes with defaults. Debian's onnx.proto is older than this field. */
enum { DEFAULTS_FIELD = 11 };

/* `scope` lacks its depth and its label. Returns the graph's state, for `leave`. */
static struct graph enter(struct importer *im, struct name_scope scope)
{
    struct graph before = im->g;
    scope.depth = im->scope->depth + 1;
    scope.label = im->g.label;
    if (scope.depth > DEEPEST_NESTING)
        graph_error(&im->g, "functions and branches are nested over %d deep", DEEPEST_NESTING);
    im->scope = arena_copy(im->g.arena, &scope, sizeof scope);
    return before;
}

static void leave(struct importer *im, struct name_scope *outer, const struct graph *before)
{
    im->scope = outer;
    im->g.label = before->label;
    im->g.op_type = before->op_type;
    im->g.output_name = before->output_name;
}

static struct tensor *result_named(struct importer *im, const char *name)
{
    struct tensor *t = diag_ok(im->g.diag) ? tensor_named(im, name) : NULL;
    im->g.label = im->scope->label;
    return t ? t : graph_error(&im->g, "nothing in it computes '%s'", proto_printable(im->g.arena, name));
}

/* ---- Functions ---- */

bool list_functions(struct importer *im)
{
    for (size_t i = 0; i < im->proto->n_functions; i++) {
        Onnx__FunctionProto *function = im->proto->functions[i];
        const char *name = qualified_name(im->g.arena, function->domain, function->name);
        void **slot = map_slot(im->g.arena, &im->functions, name, strlen(name));
        if (*slot)
            return graph_error(&im->g, "the function '%s' is defined twice; overloads are not supported",
                               proto_printable(im->g.arena, name));
        *slot = function;
    }
    return true;
}

const Onnx__FunctionProto *function_for(const struct importer *im, const Onnx__NodeProto *node)
{
    const char *name = qualified_name(im->g.arena, node->domain, node->op_type);
    return map_get(&im->functions, name, strlen(name));
}

static bool is_named(const Onnx__AttributeProto *attribute, const char *name)
{
    return attribute && attribute->name && strcmp(attribute->name, name) == 0;
}

static const Onnx__AttributeProto *argument_named(const struct importer *im, const char *name)
{
    const Onnx__NodeProto *caller = im->scope->caller;
    for (size_t i = 0; i < caller->n_attribute; i++)
        if (is_named(caller->attribute[i], name))
            return caller->attribute[i];
    const ProtobufCMessage *function = &im->scope->function->base;
    for (unsigned i = 0; i < function->n_unknown_fields; i++) {
        const ProtobufCMessageUnknownField *field = &function->unknown_fields[i];
        const Onnx__AttributeProto *fallback =
            field->tag == DEFAULTS_FIELD ? proto_unpack_field(im->g.arena, &onnx__attribute_proto__descriptor, field)
                                         : NULL;
        if (is_named(fallback, name))
            return fallback;
    }
    return NULL;
}

const Onnx__NodeProto *with_arguments(struct importer *im, const Onnx__NodeProto *node)
{
    struct arena *arena = im->g.arena;
    if (!im->scope->function)
        return node;
    Onnx__NodeProto *copy = arena_copy(arena, node, sizeof *node);
    copy->attribute = NEW_ARRAY(arena, Onnx__AttributeProto *, node->n_attribute);
    copy->n_attribute = 0;
    for (size_t i = 0; i < node->n_attribute; i++) {
        const Onnx__AttributeProto *own = node->attribute[i];
        const Onnx__AttributeProto *given =
            own->ref_attr_name && *own->ref_attr_name ? argument_named(im, own->ref_attr_name) : own;
        if (!given)
            continue;
        copy->attribute[copy->n_attribute] = arena_copy(arena, given, sizeof *given);
        copy->attribute[copy->n_attribute++]->name = own->name;
    }
    return copy;
}

static struct tensor *import_function(struct onnx_call *call)
{
    struct importer *im = call->model->importer;
    const Onnx__FunctionProto *function = function_for(im, call->node);
    struct body body = {function->node, function->n_node};
    if ((size_t)call->input_count > function->n_input || call->node->n_output > function->n_output)
        return graph_error(call->g, "it has more inputs or outputs than its function");
    memset(call->is_read, true, call->node->n_attribute);
    struct name_scope *outer = im->scope;
    struct graph before = enter(
        im, (struct name_scope){.opset = default_opset(function->opset_import, function->n_opset_import, call->opset),
                                .function = function,
                                .caller = call->node});
    for (size_t i = 0; i < function->n_input; i++)
        promise(im, function->input[i]);
    promise_results(im, body);
    for (int i = 0; i < (int)function->n_input; i++) {
        struct value *value = value_named(im, function->input[i]);
        value->tensor = i < call->input_count ? call->in[i] : NULL;
        value->is_left_out = !value->tensor;
        if (value->tensor)
            value->tensor->uses += value->uses - 1;
    }
    bool is_read = diag_ok(call->g->diag) && import_body(im, body);
    for (int i = 0; is_read && i < (int)call->node->n_output; i++)
        if (i == 0 || call_wants_output(call, i))
            call->out[i] = result_named(im, function->output[i]);
    leave(im, outer, &before);
    return call->out[0];
}

const struct onnx_operator function_operator = {"", 0, MANY, TYPES_ANY, .import = import_function};

/* ---- If ---- */

/* The results, or NULL after an error. */
static struct tensor **import_branch(struct onnx_call *call, const Onnx__AttributeProto *attribute)
{
    struct importer *im = call->model->importer;
    const Onnx__GraphProto *branch = attribute ? attribute->g : NULL;
    if (!branch || branch->n_output != call->node->n_output)
        return graph_error(call->g, "it needs two branches, each with as many outputs as it has");
    struct body body = {branch->node, branch->n_node};
    struct tensor **results = NEW_ARRAY(call->g->arena, struct tensor *, branch->n_output);
    struct name_scope *outer = im->scope;
    struct graph before =
        enter(im, (struct name_scope){
                      .outer = outer, .opset = outer->opset, .function = outer->function, .caller = outer->caller});
    promise_initializers(im, branch);
    promise_results(im, body);
    bool is_read = diag_ok(call->g->diag) && import_body(im, body);
    for (size_t i = 0; is_read && i < branch->n_output; i++)
        results[i] = result_named(im, branch->output[i]->name);
    leave(im, outer, &before);
    return diag_ok(call->g->diag) ? results : NULL;
}

/* Where the data decides, both branches are computed. */
static struct tensor *import_if(struct onnx_call *call)
{
    struct graph *g = call->g;
    const Onnx__AttributeProto *branches[] = {call_attribute(call, "else_branch"), call_attribute(call, "then_branch")};
    struct tensor *condition = graph_reshape(g, call->in[0], (struct shape){0}), **results[2] = {0};
    if (!condition)
        return NULL;
    for (int holds = 0; holds < 2 && diag_ok(g->diag); holds++)
        if (!condition->is_constant || tensor_real(g, condition, 0) == holds)
            results[holds] = import_branch(call, branches[holds]);
    for (size_t i = 0; i < call->node->n_output && diag_ok(g->diag); i++) {
        struct tensor *yes = results[1] ? results[1][i] : NULL, *no = results[0] ? results[0][i] : NULL;
        if (yes && no && !(shape_equal(&yes->shape, &no->shape) && type_equal(yes->type, no->type)))
            return graph_error(g, "its branches give other shapes or types, so its condition must be a constant");
        call->out[i] = yes && no ? graph_map(g, "c ? a : b", TENSORS(yes, no, condition)) : yes ? yes : no;
    }
    return call->out[0];
}

const struct onnx_operator if_operator = {"If", 1, 1, TYPES_BOOL, .import = import_if};
