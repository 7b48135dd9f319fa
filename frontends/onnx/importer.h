/* A model while it is being read. */
#ifndef FRONTENDS_ONNX_IMPORTER_H
#define FRONTENDS_ONNX_IMPORTER_H

#include "frontends/onnx/call.h"

/* What a name of the model stands for. */
struct value {
    struct tensor *tensor;
    const Onnx__TensorProto *stored; /* an initialiser, which is read when a node asks for it */
    int uses;
    bool is_promised; /* by an input, an initialiser or a node */
    bool is_left_out; /* an input of a function that its caller does not give */
};

/* The names of the model's graph, of a branch, or of a call of a function. */
struct name_scope {
    struct map values;
    struct name_scope *outer; /* whose names a branch sees too */
    int64_t opset;
    int depth;
    const char *label; /* of the node that it belongs to */
    /* Within a function, and its branches: */
    const Onnx__FunctionProto *function;
    const Onnx__NodeProto *caller;
};

struct importer {
    struct graph g;
    struct onnx_model *model;
    const Onnx__ModelProto *proto;
    VEC(const Onnx__ValueInfoProto *) input_infos;
    struct name_scope *scope;
    struct map dims, functions;
    int nodes_read;
    struct part part;
    VEC(const char *) port_names;
};

struct body {
    Onnx__NodeProto *const *nodes;
    size_t count;
};

/* ---- nodes.c ---- */

/* In the present scope or one around it; else a new one, in the present scope. */
struct value *value_named(struct importer *im, const char *name);
/* NULL if it has no value yet. */
struct tensor *tensor_named(struct importer *im, const char *name);
/* Each defines names in the present scope, where they must be new. */
bool promise(struct importer *im, const char *name);
void promise_initializers(struct importer *im, const Onnx__GraphProto *graph);
void promise_results(struct importer *im, struct body body);
/* "Conv", or "com.microsoft.QGemm" outside the default domain. */
const char *qualified_name(struct arena *arena, const char *domain, const char *name);
int64_t default_opset(Onnx__OperatorSetIdProto *const *opsets, size_t count, int64_t fallback);
/* Lists the nodes of the model's graph whose operators are not known. */
bool refuse_unsupported(struct importer *im);
bool import_body(struct importer *im, struct body body);

/* ---- bodies.c ---- */

extern const struct onnx_operator if_operator, function_operator;

bool list_functions(struct importer *im);
/* NULL if the model defines none for this node. */
const Onnx__FunctionProto *function_for(const struct importer *im, const Onnx__NodeProto *node);
/* The node, with the caller's attributes in place of its references to them. */
const Onnx__NodeProto *with_arguments(struct importer *im, const Onnx__NodeProto *node);

#endif
