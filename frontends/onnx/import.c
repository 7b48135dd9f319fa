/* Reads a model: its ports and their shapes, then its nodes, each through the table of operators. */
#include "frontends/onnx/call.h"

#include <string.h>

enum { FIRST_BUDGET_LOG2 = 31 };

/* What a name of the model stands for. */
struct value {
    struct tensor *tensor;
    const Onnx__TensorProto *stored; /* an initialiser, which is read when a node asks for it */
    int uses;
    bool is_promised; /* by an input, an initialiser or a node */
};

struct symbolic_dim {
    int64_t extent;
    const char *source;
    bool is_known_to_model;
};

struct importer {
    struct graph g;
    struct onnx_model *model;
    const Onnx__ModelProto *proto;
    VEC(const Onnx__ValueInfoProto *) input_infos;
    struct map values, dims;
    int64_t opset;
    struct part part;
    VEC(const char *) port_names;
};

static const char *shown(const struct importer *im, const char *text)
{
    return proto_printable(im->g.arena, text);
}

static struct value *value_named(struct importer *im, const char *name)
{
    void **slot = map_slot(im->g.arena, &im->values, name ? name : "", name ? strlen(name) : 0);
    return *slot ? *slot : (*slot = NEW(im->g.arena, struct value));
}

/* ---- Operators ---- */

static bool is_default_domain(const char *domain)
{
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

static const char *full_name(struct arena *arena, const Onnx__NodeProto *node)
{
    const char *op_type = node->op_type ? node->op_type : "";
    return is_default_domain(node->domain) ? op_type : arena_format(arena, "%s.%s", node->domain, op_type);
}

static const struct onnx_operator *operator_named(const char *name)
{
    const struct onnx_operator *const tables[] = {elementwise_operators, movement_operators,  layer_operators,
                                                  pool_operators,        reduction_operators, quantized_operators};
    for (int i = 0; i < COUNT_OF(tables); i++)
        for (const struct onnx_operator *op = tables[i]; op->name; op++)
            if (strcmp(op->name, name) == 0)
                return op;
    return NULL;
}

static const char *node_label(const struct importer *im, size_t index)
{
    const Onnx__NodeProto *node = im->proto->graph->node[index];
    const char *op = shown(im, full_name(im->g.arena, node));
    if (node->name && *node->name)
        return arena_format(im->g.arena, "node '%s' (%s)", shown(im, node->name), op);
    return arena_format(im->g.arena, "node %zu (%s, giving '%s')", index + 1, op,
                        shown(im, node->n_output ? node->output[0] : ""));
}

static bool refuse_unsupported(struct importer *im)
{
    struct text list = {.arena = im->g.arena};
    int count = 0;
    for (size_t i = 0; i < im->proto->graph->n_node; i++)
        if (!operator_named(full_name(im->g.arena, im->proto->graph->node[i])) && ++count)
            text_format(&list, "\n    %s", node_label(im, i));
    if (!count)
        return true;
    graph_error(&im->g, "%d node%s an operator that is not supported:%s", count, count == 1 ? " has" : "s have",
                list.data);
    return diag_hint(im->g.diag, "docs/onnx.md lists the operators; replace these, or cut the model before them");
}

/* ---- Opening ---- */

static bool promise(struct importer *im, const char *name)
{
    struct value *value = value_named(im, name);
    if (value->is_promised || !name || !*name)
        return graph_error(&im->g, name && *name ? "'%s' is defined twice" : "a value has no name%s", shown(im, name));
    return value->is_promised = true;
}

static struct onnx_port *new_port(struct importer *im, struct map *names, const char *name)
{
    struct onnx_port port = {
        .model_name = name ? name : "", .name = plain_name(im->g.arena, names, name), .given.rank = -1};
    return arena_copy(im->g.arena, &port, sizeof port);
}

/* Old files list their initialisers among the inputs too. */
static bool list_names(struct importer *im)
{
    const Onnx__GraphProto *graph = im->proto->graph;
    struct arena *arena = im->g.arena;
    struct map names = {0};
    for (size_t i = 0; i < graph->n_initializer && promise(im, graph->initializer[i]->name); i++)
        value_named(im, graph->initializer[i]->name)->stored = graph->initializer[i];
    for (size_t i = 0; i < graph->n_input; i++) {
        if (value_named(im, graph->input[i]->name)->stored || !promise(im, graph->input[i]->name))
            continue;
        VEC_PUSH(arena, im->model->inputs, new_port(im, &names, graph->input[i]->name));
        VEC_PUSH(arena, im->input_infos, graph->input[i]);
    }
    for (size_t i = 0; i < graph->n_node; i++) {
        for (size_t j = 0; j < graph->node[i]->n_output; j++)
            if (*graph->node[i]->output[j])
                promise(im, graph->node[i]->output[j]);
        for (size_t j = 0; j < graph->node[i]->n_input; j++)
            value_named(im, graph->node[i]->input[j])->uses++;
    }
    for (size_t i = 0; i < graph->n_output; i++) {
        struct value *value = value_named(im, graph->output[i]->name);
        if (!value->is_promised)
            return graph_error(&im->g, "nothing computes the output '%s'", shown(im, graph->output[i]->name));
        value->uses++;
        VEC_PUSH(arena, im->model->outputs, new_port(im, &names, graph->output[i]->name));
    }
    return graph->n_output ? diag_ok(im->g.diag) : graph_error(&im->g, "the model has no output") != NULL;
}

static const char *model_name(struct arena *arena, const char *path)
{
    const char *file = basename(path), *dot = strrchr(file, '.');
    return plain_name(arena, &(struct map){0}, arena_format(arena, "%.*s", (int)(dot ? dot - file : MANY), file));
}

struct onnx_model *onnx_open(struct arena *arena, struct diag *diag, const char *path, const void *bytes, size_t size)
{
    struct importer *im = NEW(arena, struct importer);
    im->g = (struct graph){.arena = arena, .diag = diag, .where = {arena_string(arena, path), 0}};
    im->model = NEW(arena, struct onnx_model);
    *im->model = (struct onnx_model){
        .name = model_name(arena, path), .folding_budget = (int64_t)1 << FIRST_BUDGET_LOG2, .importer = im};
    im->proto = proto_unpack(arena, &onnx__model_proto__descriptor, bytes, size);
    for (size_t i = 0; im->proto && i < im->proto->n_opset_import; i++)
        if (is_default_domain(im->proto->opset_import[i]->domain))
            im->opset = im->proto->opset_import[i]->version;
    if (!im->proto || !im->proto->graph || (!im->proto->n_opset_import && im->proto->ir_version >= 3)) {
        graph_error(&im->g, size ? "this is not an ONNX model, or it is cut short" : "the file is empty");
        diag_hint(diag, "export or copy the model again; a Git LFS pointer must first be replaced by its file");
        return NULL;
    }
    if (im->proto->graph->n_sparse_initializer)
        return graph_error(&im->g, "sparse initialisers are not supported");
    return refuse_unsupported(im) && list_names(im) ? im->model : NULL;
}

/* ---- Inputs ---- */

static struct symbolic_dim *dim_named(struct importer *im, const char *name)
{
    void **slot = map_slot(im->g.arena, &im->dims, name, strlen(name));
    return *slot ? *slot : (*slot = NEW(im->g.arena, struct symbolic_dim));
}

static const char *dim_symbol(const Onnx__TensorShapeProto__Dimension *dim)
{
    return dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM && *dim->dim_param ? dim->dim_param
                                                                                                      : NULL;
}

/* -1 where the model leaves it open. */
static int64_t dim_number(const Onnx__TensorShapeProto__Dimension *dim)
{
    return dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE ? MAX(dim->dim_value, -1) : -1;
}

static const Onnx__TypeProto__Tensor *tensor_type(const Onnx__ValueInfoProto *info)
{
    return info->type && info->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE ? info->type->tensor_type : NULL;
}

static const char *declared_text(const struct importer *im, const Onnx__TensorShapeProto *shape)
{
    struct text text = {.arena = im->g.arena};
    for (size_t d = 0; d < shape->n_dim; d++) {
        const char *symbol = dim_symbol(shape->dim[d]);
        if (dim_number(shape->dim[d]) >= 0)
            text_format(&text, "%s%lld", d ? ", " : "", (long long)shape->dim[d]->dim_value);
        else
            text_format(&text, "%s%s", d ? ", " : "", symbol ? shown(im, symbol) : "?");
    }
    return arena_format(im->g.arena, "[%s]", text_string(&text));
}

static bool fits_declared(const Onnx__TensorShapeProto *declared, const struct shape *shape)
{
    bool fits = declared->n_dim == (size_t)shape->rank;
    for (int d = 0; fits && d < shape->rank; d++)
        fits = dim_number(declared->dim[d]) < 0 || dim_number(declared->dim[d]) == shape->dims[d];
    return fits;
}

/* A picture is one sample, with its channels before its rows or after its columns, as the model has them. */
static struct shape given_shape(const struct onnx_port *port, const Onnx__TensorShapeProto *declared)
{
    const struct array *given = &port->given;
    struct shape shape = {given->rank, {0}};
    for (int d = 0; d < given->rank; d++)
        shape.dims[d] = given->extents[given->rank - 1 - d];
    if (!port->is_picture)
        return shape;
    int64_t width = given->extents[1], height = given->extents[2];
    if (!declared || declared->n_dim != 4)
        return declared && declared->n_dim == 2 ? (struct shape){2, {height, width}} : shape;
    int64_t first = dim_number(declared->dim[1]), last = dim_number(declared->dim[3]);
    if (last >= 1 && last <= 4 && !(first >= 1 && first <= 4))
        return (struct shape){4, {1, height, width, last}};
    return (struct shape){4, {1, first < 0 ? given->extents[0] : first, height, width}};
}

/* Symbolic dimensions take their values from the shapes that are given. */
static bool adopt_given(struct importer *im, const struct onnx_port *port, const Onnx__TensorShapeProto *declared)
{
    struct arena *arena = im->g.arena;
    for (size_t d = 0; d < declared->n_dim; d++)
        if (dim_symbol(declared->dim[d]))
            dim_named(im, declared->dim[d]->dim_param)->is_known_to_model = true;
    if (port->given.rank < 0)
        return true;
    struct shape shape = given_shape(port, declared);
    if (!fits_declared(declared, &shape)) {
        graph_error(&im->g, "the input '%s' has the shape %s, but %s gives %s", shown(im, port->model_name),
                    declared_text(im, declared), port->source, shape_text(arena, &shape));
        return diag_hint(im->g.diag, "use data of the model's shape; --shape lists its dimensions last first");
    }
    for (int d = 0; d < shape.rank; d++) {
        struct symbolic_dim *dim = dim_symbol(declared->dim[d]) ? dim_named(im, declared->dim[d]->dim_param) : NULL;
        if (dim && dim->source && dim->extent != shape.dims[d])
            return graph_error(&im->g, "the dimension '%s' is %lld in %s, but %lld in %s",
                               shown(im, declared->dim[d]->dim_param), (long long)dim->extent, dim->source,
                               (long long)shape.dims[d], port->source);
        if (dim)
            *dim = (struct symbolic_dim){shape.dims[d], port->source, true};
    }
    return true;
}

static bool settle_dims(struct importer *im)
{
    VEC_EACH(setting, im->model->settings) {
        if (setting.value < 1)
            return graph_error(&im->g, "--set makes the dimension '%s' %d, and it must be 1 or more", setting.name,
                               setting.value);
        *dim_named(im, setting.name) = (struct symbolic_dim){setting.value, "--set", false};
    }
    struct text known = {.arena = im->g.arena};
    VEC_EACH(info, im->input_infos) {
        const Onnx__TensorShapeProto *declared = tensor_type(info) ? tensor_type(info)->shape : NULL;
        if (declared && !adopt_given(im, im->model->inputs.at[info_at], declared))
            return false;
        if (declared)
            text_format(&known, "%s'%s' is %s", known.length ? ", " : "", shown(im, info->name),
                        declared_text(im, declared));
    }
    VEC_EACH(setting, im->model->settings)
        if (!dim_named(im, setting.name)->is_known_to_model) {
            graph_error(&im->g, "--set names '%s', which is not a symbolic dimension of an input", setting.name);
            return diag_hint(im->g.diag, "%s", known.length ? known.data : "the model declares no shape");
        }
    return true;
}

static bool declared_shape(struct importer *im, const struct onnx_port *port, const Onnx__TensorShapeProto *declared,
                           struct shape *shape)
{
    const char *name = shown(im, port->model_name);
    if (!declared || declared->n_dim > MAX_RANK) {
        graph_error(&im->g, "the input '%s' has %s", name, declared ? "too many dimensions" : "no shape");
        return diag_hint(im->g.diag, "bind a file to it, or give --shape %s=W,H,C,N", port->name);
    }
    *shape = (struct shape){(int)declared->n_dim, {0}};
    for (int d = 0; d < shape->rank; d++) {
        const char *symbol = dim_symbol(declared->dim[d]);
        struct symbolic_dim *dim = symbol ? dim_named(im, symbol) : &(struct symbolic_dim){0};
        shape->dims[d] = dim->source ? dim->extent : dim_number(declared->dim[d]);
        if (shape->dims[d] >= 0)
            continue;
        if (d > 0 || shape->rank == 1) {
            graph_error(&im->g, "the input '%s' has the shape %s, and nothing gives dimension %d", name,
                        declared_text(im, declared), d);
            return diag_hint(im->g.diag, "bind a file to it, or give %s",
                             symbol ? arena_format(im->g.arena, "--set %s=N", shown(im, symbol))
                                    : arena_format(im->g.arena, "--shape %s=W,H,C,N", port->name));
        }
        *dim = (struct symbolic_dim){shape->dims[d] = 1, "the default", true};
        VEC_PUSH(im->g.arena, im->model->notes,
                 arena_format(im->g.arena, "'%s' has the shape %s; the batch is taken to be 1", name,
                              declared_text(im, declared)));
    }
    return true;
}

static bool read_input(struct importer *im, struct onnx_port *port, const Onnx__ValueInfoProto *info)
{
    const Onnx__TypeProto__Tensor *declared = tensor_type(info);
    sl_type type;
    struct shape shape = {0};
    if (!declared || !proto_type(declared->elem_type, &type)) {
        graph_error(&im->g, "the input '%s' has %s, which is not supported", shown(im, info->name),
                    declared
                        ? arena_format(im->g.arena, "the type %s", proto_type_name(im->g.arena, declared->elem_type))
                        : "a type other than a tensor");
        return diag_hint(im->g.diag, "use tensors of float, double, bool, or integers of 8 to 64 bits");
    }
    if (port->given.rank >= 0)
        shape = given_shape(port, declared->shape);
    else if (!declared_shape(im, port, declared->shape, &shape))
        return false;
    im->g.output_name = port->model_name;
    port->tensor = value_named(im, port->model_name)->tensor = tensor_new(&im->g, type, shape, NULL);
    return port->tensor;
}

bool model_freeze(struct onnx_model *model, struct tensor *input)
{
    struct importer *im = model->importer;
    VEC_EACH(port, model->inputs) {
        if (port->tensor != input)
            continue;
        if (!port->given.data || port->is_picture || port->given.type.kind != input->type.kind ||
            type_bytes(port->given.type) != type_bytes(input->type)) {
            graph_error(&im->g, "the values of the input '%s' must be known when the design is built",
                        shown(im, port->model_name));
            return diag_hint(im->g.diag, "make it an initialiser, or bind a file of %s to it",
                             type_name(im->g.arena, input->type));
        }
        VEC_PUSH(im->g.arena, model->notes,
                 arena_format(im->g.arena, "the values of '%s' in %s are built into the design",
                              shown(im, port->model_name), port->source));
        input->data = port->given.data;
        input->is_constant = port->is_frozen = true;
    }
    return input->is_constant;
}

/* ---- Nodes ---- */

bool model_tensor(struct onnx_model *model, const Onnx__TensorProto *tensor, struct array *array)
{
    struct graph *g = &model->importer->g;
    return proto_tensor(&(struct proto_file){g->arena, g->diag, g->where, true}, tensor, array);
}

static struct tensor *tensor_named(struct importer *im, const char *name)
{
    struct value *value = value_named(im, name);
    struct array array;
    if (!value->tensor && value->stored && model_tensor(im->model, value->stored, &array) &&
        (value->tensor = tensor_of_array(&im->g, &array)))
        value->tensor->name = name;
    return value->tensor;
}

static struct tensor *run_import(struct onnx_call *call)
{
    const struct onnx_operator *op = call->op;
    if (call->input_count < op->least || call->input_count > op->most)
        return graph_error(call->g, "it has %d inputs, but takes %d%s", call->input_count, op->least,
                           op->most == op->least ? ""
                           : op->most == MANY    ? " or more"
                                                 : arena_format(call->g->arena, " to %d", op->most));
    int needed = op->most == MANY && op->typing != TYPES_ANY ? call->input_count : op->least;
    for (int i = 0; i < needed; i++)
        if (!call->in[i])
            return graph_error(call->g, "input %d is left out, but is needed", i);
    return call_has_types(call, op->typing, call->input_count, call->in) ? op->import(call) : NULL;
}

static struct tensor **input_places(struct onnx_call *call)
{
    return NEW_ARRAY(call->g->arena, struct tensor *, MAX(call->input_count, call->op->most % MANY));
}

struct tensor *import_as(struct onnx_call *call, const char *name, int count, struct tensor *const *inputs)
{
    struct onnx_call inner = *call;
    inner.op = operator_named(name);
    inner.input_count = count;
    inner.in = memcpy(input_places(&inner), inputs, sizeof *inputs * (size_t)count);
    return run_import(&inner);
}

static void name_outputs(struct importer *im, const struct onnx_call *call)
{
    for (int i = 0; i < (int)call->node->n_output; i++) {
        struct tensor *t = call->out[i];
        if (!call_wants_output(call, i) || (!t && !value_named(im, call->node->output[i])->uses))
            continue;
        if (!t) {
            graph_error(&im->g, "its output %d, '%s', is not supported", i, shown(im, call->node->output[i]));
            return;
        }
        struct value *value = value_named(im, call->node->output[i]);
        value->tensor = t;
        /* An operator that passes its input on, as Identity does, is not one of that tensor's readers. */
        t->uses += value->uses - (call->input_count && t == call->in[0]);
    }
}

static bool import_node(struct importer *im, size_t index)
{
    const Onnx__NodeProto *node = im->proto->graph->node[index];
    struct graph *g = &im->g;
    struct onnx_call call = {g,
                             node,
                             operator_named(full_name(g->arena, node)),
                             im->model,
                             im->opset ? im->opset : 1,
                             .input_count = (int)node->n_input};
    call.in = input_places(&call);
    call.out = NEW_ARRAY(g->arena, struct tensor *, node->n_output + 1);
    call.is_read = NEW_ARRAY(g->arena, bool, node->n_attribute);
    g->label = node_label(im, index);
    g->op_type = node->op_type;
    g->line = (int)index + 1;
    g->output_name = node->n_output ? node->output[0] : "";
    for (int i = 0; i < call.input_count; i++)
        call.in[i] = *node->input[i] ? tensor_named(im, node->input[i]) : NULL;
    call_attribute(&call, "consumed_inputs"); /* a hint of the first opsets, which changes no result */
    if (!node->n_output || !diag_ok(g->diag) || !(call.out[0] = run_import(&call)))
        return graph_error(g, "it has no result");
    for (size_t i = 0; i < node->n_attribute; i++)
        if (!call.is_read[i])
            return graph_error(g, "the attribute '%s' is not supported", shown(im, node->attribute[i]->name));
    name_outputs(im, &call);
    g->label = NULL;
    return diag_ok(g->diag);
}

static const char *missing_input(struct importer *im, const Onnx__NodeProto *node)
{
    for (size_t i = 0; i < node->n_input; i++)
        if (*node->input[i] && !value_named(im, node->input[i])->tensor && !value_named(im, node->input[i])->stored)
            return node->input[i];
    return NULL;
}

/* Nodes should stand in order, so one sweep is usually enough. */
static bool import_nodes(struct importer *im)
{
    const Onnx__GraphProto *graph = im->proto->graph;
    bool *is_done = NEW_ARRAY(im->g.arena, bool, graph->n_node);
    for (bool has_moved = true; has_moved;) {
        has_moved = false;
        for (size_t i = 0; i < graph->n_node; i++) {
            if (is_done[i] || missing_input(im, graph->node[i]))
                continue;
            if (!import_node(im, i))
                return false;
            has_moved = is_done[i] = true;
        }
    }
    for (int is_cycle = 0; is_cycle < 2; is_cycle++)
        for (size_t i = 0; i < graph->n_node; i++) {
            const char *name = is_done[i] ? NULL : missing_input(im, graph->node[i]);
            if (name && value_named(im, name)->is_promised == is_cycle)
                return graph_error(&im->g, "%s reads '%s', which %s", node_label(im, i), shown(im, name),
                                   is_cycle ? "comes from a cycle of nodes" : "nothing defines");
        }
    return true;
}

/* ---- Outputs ---- */

static bool check_output(struct importer *im, const struct tensor *t, const Onnx__ValueInfoProto *info)
{
    const Onnx__TypeProto__Tensor *declared = tensor_type(info);
    struct arena *arena = im->g.arena;
    sl_type type;
    if (declared && declared->elem_type && !(proto_type(declared->elem_type, &type) && type_equal(type, t->type)))
        return graph_error(&im->g, "the output '%s' is declared as %s, but its nodes give %s", shown(im, info->name),
                           proto_type_name(arena, declared->elem_type), type_name(arena, t->type));
    /* Exporters write an unknown shape as an empty one, and may leave one batch size in a model that takes any. */
    if (declared && declared->shape && declared->shape->n_dim && !im->dims.count &&
        !fits_declared(declared->shape, &t->shape))
        return graph_error(&im->g, "the output '%s' is declared with the shape %s, but its nodes give %s",
                           shown(im, info->name), declared_text(im, declared->shape), shape_text(arena, &t->shape));
    return true;
}

/* An output gets a node of its own, even if it is only another name for an input or another output. */
static bool read_output(struct importer *im, struct onnx_port *port, const Onnx__ValueInfoProto *info)
{
    struct tensor *t = port->tensor = tensor_named(im, port->model_name);
    if (!t || !check_output(im, t, info))
        return false;
    bool is_taken = t->is_constant || !t->producer;
    VEC_EACH(other, im->part.outputs)
        is_taken |= other == t;
    if (is_taken && shape_count(&t->shape)) {
        im->g.op_type = "Identity";
        im->g.output_name = port->model_name;
        if (!(port->tensor = graph_map(&im->g, "a", TENSORS(t))))
            return false;
        port->tensor->is_constant = false;
    }
    port->tensor->name = port->model_name;
    return true;
}

static void add_port(struct importer *im, tensor_list *list, struct onnx_port *port)
{
    port->shape = tensor_array(port->tensor);
    port->is_absent = port->tensor->is_constant;
    if (port->is_absent)
        return;
    VEC_PUSH(im->g.arena, *list, port->tensor);
    VEC_PUSH(im->g.arena, im->port_names, port->name);
}

static void measure(struct importer *im)
{
    struct map seen = {0};
    node_list nodes = part_nodes(im->g.arena, &im->part);
    VEC_EACH(node, nodes) {
        im->model->product_layers += node_products(node) > 0;
        im->model->products += MIN(node_products(node), INT64_MAX / 2 - im->model->products);
        VEC_EACH(t, node->inputs) {
            void **slot = map_slot(im->g.arena, &seen, &t, sizeof t);
            im->model->weight_bits += t->is_constant && !*slot ? shape_count(&t->shape) * t->type.bits : 0;
            *slot = t;
            im->model->largest_tensor =
                MAX(im->model->largest_tensor, MAX(shape_count(&t->shape), shape_count(&node->output->shape)));
        }
    }
}

bool onnx_import(struct onnx_model *model)
{
    struct importer *im = model->importer;
    im->g.folding_budget = model->folding_budget;
    if (!settle_dims(im))
        return false;
    VEC_EACH(port, model->inputs)
        if (!read_input(im, port, im->input_infos.at[port_at]))
            return false;
    if (!import_nodes(im))
        return false;
    VEC_EACH(port, model->inputs)
        add_port(im, &im->part.inputs, port);
    VEC_EACH(port, model->outputs) {
        if (!read_output(im, port, im->proto->graph->output[port_at]))
            return false;
        add_port(im, &im->part.outputs, port);
    }
    measure(im);
    return true;
}

struct graph *model_graph(const struct onnx_model *model)
{
    return &model->importer->g;
}

const struct part *model_part(const struct onnx_model *model)
{
    return &model->importer->part;
}

sl_pipeline *onnx_algorithm(struct onnx_model *model, enum onnx_blocks blocks)
{
    struct importer *im = model->importer;
    return part_algorithm(&im->g, &im->part, model->name, im->port_names.at, blocks);
}

sl_pipeline *onnx_interface(struct onnx_model *model)
{
    struct importer *im = model->importer;
    return part_interface(&im->g, &im->part, model->name, im->port_names.at);
}
