/* ONNX's messages, and the tensors in them. */
#ifndef FRONTENDS_ONNX_PROTO_H
#define FRONTENDS_ONNX_PROTO_H

#include "frontends/onnx/onnx.h"

#include <onnx.pb-c.h>

/* No tensor has more elements, so that every index fits an i32. */
#define MAX_ELEMENTS INT32_MAX

/* The file being read, and where its errors go. */
struct proto_file {
    struct arena *arena;
    struct diag *diag;
    struct location where;
    bool allows_external_data; /* from beside where.file */
};

/* The message in the arena, or NULL if the bytes are not one. */
void *proto_unpack(struct arena *arena, const ProtobufCMessageDescriptor *kind, const void *bytes, size_t size);
/* The same for a field that the schema lacks. */
void *proto_unpack_field(struct arena *arena, const ProtobufCMessageDescriptor *kind,
                         const ProtobufCMessageUnknownField *field);
/* Text from a file, fit for a terminal. */
const char *proto_printable(struct arena *arena, const char *text);

#define PROTO_TYPES "floats of 16 to 64 bits, bool, or integers of 2 to 64 bits"

/* False if the language has no such type. */
bool proto_type(int64_t data_type, sl_type *type);
/* "float16" */
const char *proto_type_name(struct arena *arena, int64_t data_type);
bool proto_tensor(const struct proto_file *file, const Onnx__TensorProto *tensor, struct array *array);

#endif
