/* Unpacks ONNX's messages, and turns tensors into arrays and back. */
#include "frontends/onnx/proto.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum { MAX_NESTING = 64, MAX_QUOTED = 200 };

/* ---- Messages ---- */

static bool read_varint(const uint8_t **at, const uint8_t *end, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 70 && *at < end; shift += 7) {
        *value |= (uint64_t)(**at & 127) << shift;
        if (!(*(*at)++ & 128))
            return true;
    }
    return false;
}

/* protobuf-c recurses once for each level of a message, with no limit of its own. */
static bool is_shallow(const ProtobufCMessageDescriptor *kind, const uint8_t *at, const uint8_t *end, int depth)
{
    while (at < end) {
        uint64_t key, number = 0;
        if (depth > MAX_NESTING || !read_varint(&at, end, &key) || key > UINT32_MAX)
            return false;
        int wire = key & 7;
        bool has_length = wire == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
        if ((has_length || wire == PROTOBUF_C_WIRE_TYPE_VARINT) && !read_varint(&at, end, &number))
            return false;
        uint64_t size = wire == PROTOBUF_C_WIRE_TYPE_64BIT ? 8 : wire == PROTOBUF_C_WIRE_TYPE_32BIT ? 4 : 0;
        size = has_length ? number : size;
        if (size > (uint64_t)(end - at))
            return false;
        const ProtobufCFieldDescriptor *field = protobuf_c_message_descriptor_get_field(kind, key >> 3);
        if (has_length && field && field->type == PROTOBUF_C_TYPE_MESSAGE &&
            !is_shallow(field->descriptor, at, at + size, depth + 1))
            return false;
        at += size;
    }
    return true;
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void leave_to_arena(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

void *proto_unpack(struct arena *arena, const ProtobufCMessageDescriptor *kind, const void *bytes, size_t size)
{
    ProtobufCAllocator allocator = {allocate, leave_to_arena, arena};
    if (size > INT32_MAX || !is_shallow(kind, bytes, (const uint8_t *)bytes + size, 0))
        return NULL;
    return protobuf_c_message_unpack(kind, &allocator, size, bytes);
}

void *proto_unpack_field(struct arena *arena, const ProtobufCMessageDescriptor *kind,
                         const ProtobufCMessageUnknownField *field)
{
    const uint8_t *at = field->data, *end = at + field->len;
    uint64_t length;
    bool is_message = field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED && read_varint(&at, end, &length);
    return is_message ? proto_unpack(arena, kind, at, (size_t)(end - at)) : NULL;
}

const char *proto_printable(struct arena *arena, const char *text)
{
    char *copy = arena_format(arena, "%.*s", MAX_QUOTED, text ? text : "");
    for (char *c = copy; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    return copy;
}

/* ---- Types ---- */

/* Debian's onnx.proto is older than these. */
enum { CODE_UINT4 = 21, CODE_INT4 = 22, CODE_UINT2 = 25, CODE_INT2 = 26 };

#define CODE(name) ONNX__TENSOR_PROTO__DATA_TYPE__##name

bool proto_type(int64_t data_type, sl_type *type)
{
    const sl_type types[] = {[CODE(BOOL)] = TYPE_BOOL,  [CODE_UINT2] = SL_U(2),     [CODE_UINT4] = SL_U(4),
                             [CODE(UINT8)] = SL_U(8),   [CODE(UINT16)] = SL_U(16),  [CODE(UINT32)] = SL_U(32),
                             [CODE(UINT64)] = SL_U(64), [CODE_INT2] = SL_I(2),      [CODE_INT4] = SL_I(4),
                             [CODE(INT8)] = SL_I(8),    [CODE(INT16)] = SL_I(16),   [CODE(INT32)] = SL_I(32),
                             [CODE(INT64)] = SL_I(64),  [CODE(FLOAT16)] = SL_F(16), [CODE(BFLOAT16)] = SL_E(8, 7),
                             [CODE(FLOAT)] = SL_F(32),  [CODE(DOUBLE)] = SL_F(64)};
    if (data_type < 0 || data_type >= COUNT_OF(types) || !types[data_type].bits)
        return false;
    *type = types[data_type];
    return true;
}

/* Integers of 2 and 4 bits share bytes, the first in the lowest bits. */
static bool is_packed(sl_type type)
{
    return type.kind != SL_FLOAT && (type.bits == 2 || type.bits == 4);
}

const char *proto_type_name(struct arena *arena, int64_t data_type)
{
    static const char *const newer[] = {
        [17] = "float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz", "uint4",      "int4",
        "float4e2m1",          "float8e8m0",     "uint2",      "int2",           "float6e2m3", "float6e3m2"};
    if (data_type >= 0 && data_type < COUNT_OF(newer) && newer[data_type])
        return newer[data_type];
    const ProtobufCEnumValue *value =
        protobuf_c_enum_descriptor_get_value(&onnx__tensor_proto__data_type__descriptor, (int)data_type);
    if (!value || value->value != data_type)
        return arena_format(arena, "number %lld", (long long)data_type);
    char *name = arena_string(arena, value->name);
    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return name;
}

/* ---- External data ---- */

static const char *external_entry(const Onnx__TensorProto *tensor, const char *key)
{
    for (size_t i = 0; i < tensor->n_external_data; i++)
        if (tensor->external_data[i]->key && strcmp(tensor->external_data[i]->key, key) == 0)
            return tensor->external_data[i]->value;
    return NULL;
}

/* -1 for anything but a decimal number. */
static int64_t external_number(const char *text, int64_t fallback)
{
    if (!text)
        return fallback;
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    return errno || *end || !isdigit((unsigned char)*text) ? -1 : number;
}

static const char *real_path(struct arena *arena, const char *path)
{
    char *real = realpath(path, NULL);
    const char *copy = real ? arena_string(arena, real) : NULL;
    free(real);
    return copy;
}

/* The folder of a path, with its last slash. */
static const char *folder_of(struct arena *arena, const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? arena_format(arena, "%.*s", (int)(slash + 1 - path), path) : "./";
}

/* Whether the path lies under the folder. Neither may contain a link, and `folder` may be NULL. */
static bool is_below(const char *path, const char *folder)
{
    return folder && strncmp(path, folder, strlen(folder)) == 0 && (!folder[1] || path[strlen(folder)] == '/');
}

/* Links are followed first, so that none can lead out of the model's folder. If the model is a link itself, as in
 * Hugging Face's cache, its data may also lie beside the file that this link leads to. NULL after an error. */
static const char *external_path(const struct proto_file *file, const char *what, const char *location)
{
    struct arena *arena = file->arena;
    const char *folder = folder_of(arena, file->where.file), *model = real_path(arena, file->where.file);
    const char *shown = proto_printable(arena, location);
    bool climbs = location[0] == '/' || strstr(arena_format(arena, "/%s/", location), "/../");
    const char *path = climbs ? NULL : real_path(arena, arena_format(arena, "%s%s", folder, location));
    if (!climbs && !path) {
        diag_error(file->diag, file->where, "%s has its data in '%s', which cannot be opened: %s", what, shown,
                   strerror(errno));
    } else if (climbs || !(is_below(path, real_path(arena, folder)) ||
                           (model && strcmp(folder_of(arena, path), folder_of(arena, model)) == 0))) {
        diag_error(file->diag, file->where, "%s has its data in '%s', which is outside the model's folder", what,
                   shown);
    } else {
        return path;
    }
    diag_hint(file->diag, "keep external data in a plain file beside the model, under a relative name");
    return NULL;
}

static bool read_external(const struct proto_file *file, const char *what, const Onnx__TensorProto *tensor,
                          int64_t size, struct array *array)
{
    const char *location = external_entry(tensor, "location");
    if (!file->allows_external_data || !location)
        return diag_error(file->diag, file->where, "%s has external data, %s", what,
                          location ? "which only a model may have" : "but names no file");
    const char *path = external_path(file, what, location);
    if (!path)
        return false;
    int64_t offset = external_number(external_entry(tensor, "offset"), 0);
    int64_t length = external_number(external_entry(tensor, "length"), size);
    struct stat status;
    FILE *stream = NULL;
    if (offset >= 0 && length == size && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
        status.st_size - offset >= size)
        stream = fopen(path, "rb");
    array->data = stream ? arena_alloc(file->arena, size) : NULL;
    bool ok = stream && fseeko(stream, offset, SEEK_SET) == 0 && fread(array->data, 1, size, stream) == (size_t)size;
    if (stream)
        fclose(stream);
    return ok ||
           diag_error(file->diag, file->where, "%s needs %lld bytes, which '%s' lacks at the given offset and length",
                      what, (long long)size, proto_printable(file->arena, location));
}

/* ---- Tensors ---- */

/* The list that holds this type, where there are no raw bytes. */
struct listed {
    const void *items;
    size_t count;
    sl_type type;
};

static struct listed listed_values(const Onnx__TensorProto *tensor, sl_type type)
{
    if (type.kind == SL_FLOAT && type.bits >= 32)
        return type.bits == 32 ? (struct listed){tensor->float_data, tensor->n_float_data, type}
                               : (struct listed){tensor->double_data, tensor->n_double_data, type};
    if (type.kind == SL_UINT && type.bits >= 32)
        return (struct listed){tensor->uint64_data, tensor->n_uint64_data, SL_U(64)};
    return type.bits == 64 ? (struct listed){tensor->int64_data, tensor->n_int64_data, type}
                           : (struct listed){tensor->int32_data, tensor->n_int32_data, SL_I(32)};
}

static bool read_values(const struct proto_file *file, const char *what, const Onnx__TensorProto *tensor,
                        struct array *array)
{
    int64_t count = array_count(array), size = count * type_bytes(array->type);
    if (tensor->data_location == ONNX__TENSOR_PROTO__DATA_LOCATION__EXTERNAL)
        return read_external(file, what, tensor, size, array);
    if (tensor->has_raw_data && tensor->raw_data.len) {
        array->data = tensor->raw_data.data;
        return tensor->raw_data.len == (size_t)size ||
               diag_error(file->diag, file->where, "%s has %zu bytes of data, but its shape needs %lld", what,
                          tensor->raw_data.len, (long long)size);
    }
    struct listed listed = listed_values(tensor, array->type);
    if (listed.count != (size_t)count)
        return diag_error(file->diag, file->where, "%s has %zu values, but its shape needs %lld", what, listed.count,
                          (long long)count);
    struct array list = {listed.type, 1, {count}, .data = (void *)listed.items};
    array->data = arena_alloc(file->arena, size);
    for (int64_t i = 0; i < count; i++)
        array_set(array, i, array_get(&list, i));
    return true;
}

static bool read_packed(const struct proto_file *file, const char *what, const Onnx__TensorProto *tensor,
                        struct array *array)
{
    int64_t count = array_count(array), bits = array->type.bits;
    struct array bytes = {SL_U(8), 1, {ceil_div(count * bits, 8)}, .data = NULL};
    if (!read_values(file, what, tensor, &bytes))
        return false;
    array->data = arena_alloc(file->arena, (size_t)count);
    for (int64_t i = 0; i < count; i++)
        array_set(array, i, value_wrap(array->type, (wide)array_get(&bytes, i * bits / 8) >> i * bits % 8));
    return true;
}

bool proto_tensor(const struct proto_file *file, const Onnx__TensorProto *tensor, struct array *array)
{
    const char *what = tensor->name && *tensor->name
                           ? arena_format(file->arena, "tensor '%s'", proto_printable(file->arena, tensor->name))
                           : "the tensor";
    *array = (struct array){.rank = (int)MIN(tensor->n_dims, MAX_RANK)};
    if (!proto_type(tensor->data_type, &array->type)) {
        diag_error(file->diag, file->where, "%s has the type %s, which is not supported", what,
                   proto_type_name(file->arena, tensor->data_type));
        return diag_hint(file->diag, "use " PROTO_TYPES);
    }
    if (tensor->n_dims > MAX_RANK)
        return diag_error(file->diag, file->where, "%s has %zu dimensions, and the most is %d", what, tensor->n_dims,
                          MAX_RANK);
    int64_t count = 1;
    for (int d = 0; d < array->rank; d++) {
        int64_t extent = array->extents[d] = tensor->dims[array->rank - 1 - d];
        if (extent < 0 || extent > MAX_ELEMENTS || (count *= MAX(extent, 1)) > MAX_ELEMENTS)
            return diag_error(file->diag, file->where, "%s has a negative dimension, or over %d elements", what,
                              MAX_ELEMENTS);
    }
    if (!(is_packed(array->type) ? read_packed : read_values)(file, what, tensor, array))
        return false;
    for (int64_t i = 0; array->type.bits == 1 && i < array_count(array); i++)
        ((uint8_t *)array->data)[i] = ((uint8_t *)array->data)[i] != 0;
    return true;
}

bool onnx_tensor_decode(struct arena *arena, struct diag *diag, struct location where, const void *bytes, size_t size,
                        struct array *array)
{
    const Onnx__TensorProto *tensor = proto_unpack(arena, &onnx__tensor_proto__descriptor, bytes, size);
    if (!tensor || !tensor->has_data_type)
        return diag_error(diag, where, "this is not an ONNX tensor, or it is cut short");
    return proto_tensor(&(struct proto_file){arena, diag, where, false}, tensor, array);
}

/* The narrowest type that holds the array's values. */
static int code_for(const struct array *array, sl_type *type)
{
    int best = CODE(DOUBLE);
    sl_type own = array->type, other;
    *type = SL_F(64);
    for (int code = CODE_INT2; code > 0; code--) {
        if (!proto_type(code, &other) || other.kind != own.kind || (is_packed(other) && !array->may_pack))
            continue;
        if ((own.kind == SL_FLOAT ? type_covers(other, own) : other.bits >= own.bits) && other.bits <= type->bits) {
            best = code;
            *type = other;
        }
    }
    return best;
}

void onnx_tensor_encode(struct text *out, const char *name, const struct array *array)
{
    int64_t dims[MAX_RANK], count = array_count(array);
    for (int d = 0; d < array->rank; d++)
        dims[d] = array->extents[array->rank - 1 - d];
    Onnx__TensorProto tensor = ONNX__TENSOR_PROTO__INIT;
    struct array stored = *array;
    tensor.data_type = code_for(array, &stored.type);
    int bits = is_packed(stored.type) ? stored.type.bits : 8 * type_bytes(stored.type);
    size_t size = (size_t)ceil_div(count * bits, 8);
    uint8_t *data = stored.data = arena_alloc(out->arena, size);
    for (int64_t i = 0; i < count; i++) {
        datum given = array_get(array, i), value = op_evaluate(OP_CAST, stored.type, &array->type, &given);
        if (bits < 8)
            data[i * bits / 8] |= (uint8_t)((value & ((1U << bits) - 1)) << i * bits % 8);
        else
            array_set(&stored, i, value);
    }
    tensor.has_data_type = tensor.has_raw_data = true;
    tensor.name = (char *)name;
    tensor.n_dims = array->rank;
    tensor.dims = dims;
    tensor.raw_data = (ProtobufCBinaryData){size, data};
    uint8_t *bytes = arena_alloc(out->arena, onnx__tensor_proto__get_packed_size(&tensor));
    text_append(out, (const char *)bytes, onnx__tensor_proto__pack(&tensor, bytes));
}
