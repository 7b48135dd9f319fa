/* Types, variables and functions from libclang's cursors. */
#include "frontends/c/syntax/reader.h"

#include <string.h>

struct collection {
    struct arena *arena;
    cursor_list cursors;
};

static int collect_field(cx_cursor cursor, void *context)
{
    struct collection *collection = context;
    VEC_PUSH(collection->arena, collection->cursors, cursor);
    return CX_VISIT_CONTINUE;
}

static int collect_child(cx_cursor cursor, cx_cursor parent, void *context)
{
    (void)parent;
    return collect_field(cursor, context);
}

cursor_list cursor_children(struct reader *reader, cx_cursor cursor)
{
    struct collection collection = {.arena = reader->arena};
    reader->clang.visitChildren(cursor, collect_child, &collection);
    return collection.cursors;
}

cursor_list cursor_operands(struct reader *reader, cx_cursor cursor)
{
    cursor_list children = cursor_children(reader, cursor), operands = {0};
    VEC_EACH(child, children)
        if (reader->clang.isExpression(child.kind) || reader->clang.isStatement(child.kind))
            VEC_PUSH(reader->arena, operands, child);
    return operands;
}

const char *cursor_name(struct reader *reader, cx_cursor cursor)
{
    return libclang_string(&reader->clang, reader->arena, reader->clang.getCursorSpelling(cursor));
}

size_t location_offset(struct reader *reader, cx_location location)
{
    unsigned offset = 0;
    reader->clang.getFileLocation(location, NULL, NULL, NULL, &offset);
    return offset;
}

struct location location_line(struct reader *reader, cx_location location)
{
    cx_string name;
    unsigned line = 0;
    reader->clang.getPresumedLocation(location, &name, &line, NULL);
    const char *file = reader->clang.getCString(name);
    if (file && file[0] && strcmp(file, reader->last_file) != 0)
        reader->last_file = arena_string(reader->arena, file);
    reader->clang.disposeString(name);
    return (struct location){reader->last_file, (int)line};
}

static void **slot_of(struct reader *reader, cx_cursor declaration)
{
    const struct libclang *clang = &reader->clang;
    size_t key[] = {location_offset(reader, clang->getCursorLocation(clang->getCanonicalCursor(declaration))),
                    (size_t)declaration.kind};
    return map_slot(reader->arena, &reader->declared, key, sizeof key);
}

/* ---- Types ---- */

static const char *spelling_of(struct reader *reader, cx_type type)
{
    return libclang_string(&reader->clang, reader->arena, reader->clang.getTypeSpelling(type));
}

static const struct ctype *read_struct(struct reader *reader, cx_type type)
{
    const struct libclang *clang = &reader->clang;
    cx_cursor declaration = clang->getTypeDeclaration(type);
    void **slot = slot_of(reader, declaration);
    if (*slot)
        return *slot;
    struct ctype *result = *slot = NEW(reader->arena, struct ctype);
    *result = (struct ctype){.kind = CTYPE_STRUCT, .bytes = clang->Type_getSizeOf(type)};
    struct collection fields = {.arena = reader->arena};
    clang->Type_visitFields(type, collect_field, &fields);
    if (declaration.kind == CX_UNION_DECL || !fields.cursors.count)
        result->spelling = declaration.kind == CX_UNION_DECL ? "a union" : spelling_of(reader, type);
    VEC_EACH(field, fields.cursors) {
        const char *name = cursor_name(reader, field);
        VEC_PUSH(reader->arena, result->members,
                 {strchr(name, '(') ? "" : name, read_type(reader, clang->getCursorType(field), (cursor_list){0})});
        if (clang->Cursor_isBitField(field))
            result->spelling = "a struct with bit-fields";
    }
    result->kind = result->spelling ? CTYPE_OTHER : CTYPE_STRUCT;
    return result;
}

static bool is_const(const struct reader *reader, cx_type type)
{
    return reader->clang.isConstQualifiedType(reader->clang.getCanonicalType(type));
}

static bool is_array(cx_type type)
{
    return type.kind == CX_CONSTANT_ARRAY || type.kind == CX_INCOMPLETE_ARRAY || type.kind == CX_VARIABLE_ARRAY;
}

/* Takes the expressions of the type's own brackets from the front of `sizes`. */
static const struct ctype *read_written_type(struct reader *reader, cx_type type, cursor_list *sizes)
{
    const struct libclang *clang = &reader->clang;
    if (type.kind == CX_ELABORATED)
        return read_written_type(reader, clang->Type_getNamedType(type), sizes);
    if (type.kind == CX_TYPEDEF && clang->getCanonicalType(type).kind == CX_VARIABLE_ARRAY) {
        cx_cursor declaration = clang->getTypeDeclaration(type);
        return read_type(reader, clang->getTypedefDeclUnderlyingType(declaration),
                         cursor_operands(reader, declaration));
    }
    if (type.kind != CX_POINTER && !is_array(type)) {
        type = clang->getCanonicalType(type);
        if (type.kind == CX_POINTER || is_array(type))
            return read_type(reader, type, (cursor_list){0});
    }
    if (type.kind == CX_ENUM)
        return read_type(reader, clang->getEnumDeclIntegerType(clang->getTypeDeclaration(type)), (cursor_list){0});
    if (type.kind == CX_RECORD)
        return read_struct(reader, type);

    struct ctype *result = NEW(reader->arena, struct ctype);
    result->length = type.kind == CX_CONSTANT_ARRAY ? clang->getArraySize(type) : -1;
    bool is_unsigned = type.kind >= CX_BOOL && type.kind <= CX_ULONG_LONG;
    bool is_signed = type.kind >= CX_CHAR && type.kind <= CX_LONG_LONG;
    if (type.kind == CX_POINTER || is_array(type)) {
        cx_type target = is_array(type) ? clang->getArrayElementType(type) : clang->getPointeeType(type);
        result->kind = is_array(type) ? CTYPE_ARRAY : CTYPE_POINTER;
        result->target = read_written_type(reader, target, sizes);
        result->is_to_const = is_const(reader, is_array(type) ? type : target);
        if (is_array(type) && type.kind != CX_INCOMPLETE_ARRAY && sizes->count) {
            result->size = type.kind == CX_VARIABLE_ARRAY ? read_cursor(reader, sizes->at[0]) : NULL;
            *sizes = (cursor_list){sizes->at + 1, sizes->count - 1, 0};
        }
    } else if (is_unsigned || is_signed || type.kind == CX_FLOAT || type.kind == CX_DOUBLE || type.kind == CX_FLOAT16 ||
               type.kind == CX_FLOAT128) {
        result->kind = CTYPE_NUMBER;
        result->bytes = clang->Type_getSizeOf(type);
        result->number = type_of_kind(is_unsigned ? SL_UINT
                                      : is_signed ? SL_INT
                                                  : SL_FLOAT,
                                      type.kind == CX_BOOL ? 1 : 8 * (int)result->bytes);
    } else if (type.kind != CX_VOID) {
        result->kind = CTYPE_OTHER;
        result->spelling = spelling_of(reader, type);
    }
    return result;
}

const struct ctype *read_type(struct reader *reader, cx_type type, cursor_list sizes)
{
    return read_written_type(reader, type, &sizes);
}

/* ---- Variables and functions ---- */

static void describe_parameter(struct reader *reader, struct variable *variable, cx_type type)
{
    const struct libclang *clang = &reader->clang;
    cx_type plain = type.kind == CX_POINTER || is_array(type) ? type : clang->getCanonicalType(type);
    variable->type_spelling = spelling_of(reader, is_array(plain)            ? clang->getArrayElementType(plain)
                                                  : plain.kind == CX_POINTER ? clang->getPointeeType(plain)
                                                                             : type);
    if (variable->type->kind != CTYPE_ARRAY)
        return;
    struct ctype *pointer = arena_copy(reader->arena, variable->type, sizeof *pointer);
    pointer->kind = CTYPE_POINTER;
    variable->type = pointer;
}

struct variable *read_variable(struct reader *reader, cx_cursor declaration)
{
    const struct libclang *clang = &reader->clang;
    void **slot = slot_of(reader, declaration);
    if (*slot)
        return *slot;
    struct variable *variable = *slot = NEW(reader->arena, struct variable);
    cx_cursor definition = clang->getCursorDefinition(declaration);
    declaration = clang->Cursor_isNull(definition) ? declaration : definition;
    cx_type type = clang->getCursorType(declaration);
    cx_cursor initialiser = clang->Cursor_getVarDeclInitializer(declaration);
    bool is_initialised = declaration.kind == CX_VAR_DECL && !clang->Cursor_isNull(initialiser);
    int storage = clang->Cursor_getStorageClass(declaration);
    *variable = (struct variable){.name = cursor_name(reader, declaration),
                                  .is_global = clang->getCursorLinkage(declaration) > CX_LINKAGE_NONE,
                                  .is_static = storage == CX_STORAGE_STATIC,
                                  .is_defined = storage != CX_STORAGE_EXTERN || is_initialised,
                                  .is_const = is_const(reader, type),
                                  .where = location_line(reader, clang->getCursorLocation(declaration))};
    cursor_list sizes = cursor_operands(reader, declaration);
    sizes.count -= is_initialised && sizes.count;
    variable->type = read_type(reader, type, sizes);
    variable->initialiser = is_initialised ? read_cursor(reader, initialiser) : NULL;
    if (variable->initialiser)
        expose_if_writable(variable->initialiser);
    if (declaration.kind == CX_PARM_DECL)
        describe_parameter(reader, variable, type);
    return variable;
}

struct function *read_function(struct reader *reader, cx_cursor declaration)
{
    const struct libclang *clang = &reader->clang;
    void **slot = slot_of(reader, declaration);
    if (*slot)
        return *slot;
    struct function *function = *slot = NEW(reader->arena, struct function);
    cx_cursor definition = clang->getCursorDefinition(declaration);
    function->name = cursor_name(reader, declaration);
    if (clang->Cursor_isNull(definition))
        return function;
    cx_type type = clang->getCanonicalType(clang->getCursorType(definition));
    function->result = read_type(reader, clang->getCursorResultType(definition), (cursor_list){0});
    function->is_external =
        clang->getCursorLinkage(definition) == CX_LINKAGE_EXTERNAL && !clang->Cursor_isFunctionInlined(definition);
    function->is_variadic = type.kind == CX_FUNCTION_PROTO && clang->isFunctionTypeVariadic(type);
    function->start = location_offset(reader, clang->getRangeStart(clang->getCursorExtent(definition)));
    function->where = location_line(reader, clang->getCursorLocation(definition));
    for (int i = 0; i < clang->Cursor_getNumArguments(definition); i++)
        VEC_PUSH(reader->arena, function->parameters,
                 read_variable(reader, clang->Cursor_getArgument(definition, (unsigned)i)));
    cursor_list parts = cursor_operands(reader, definition);
    VEC_EACH(part, parts)
        if (part.kind == CX_COMPOUND_STMT)
            function->body = read_cursor(reader, part);
    return function;
}
