/* The part of libclang's C API that this folder calls. The library is loaded when it is needed, so that Sluice builds
 * and runs without it. These declarations hold from LLVM 14 on, since the API keeps its signatures and its numbers. */
#ifndef FRONTENDS_C_SYNTAX_LIBCLANG_H
#define FRONTENDS_C_SYNTAX_LIBCLANG_H

#include "support/support.h"

typedef struct {
    int kind, extra;
    const void *data[3];
} cx_cursor;

typedef struct {
    int kind;
    void *data[2];
} cx_type;

typedef struct {
    const void *data;
    unsigned flags;
} cx_string;

typedef struct {
    const void *data[2];
    unsigned number;
} cx_location;

typedef struct {
    const void *data[2];
    unsigned begin, end;
} cx_range;

struct cx_unsaved_file {
    const char *name, *contents;
    unsigned long length;
};

/* Of CXCursorKind. */
enum {
    CX_ENUM_CONSTANT_DECL = 7,
    CX_FUNCTION_DECL = 8,
    CX_VAR_DECL = 9,
    CX_PARM_DECL = 10,
    CX_MEMBER_REF = 47,
    CX_UNEXPOSED_EXPR = 100,
    CX_DECL_REF_EXPR = 101,
    CX_MEMBER_REF_EXPR = 102,
    CX_CALL_EXPR = 103,
    CX_INTEGER_LITERAL = 106,
    CX_FLOATING_LITERAL = 107,
    CX_STRING_LITERAL = 109,
    CX_CHARACTER_LITERAL = 110,
    CX_PAREN_EXPR = 111,
    CX_UNARY_OPERATOR = 112,
    CX_ARRAY_SUBSCRIPT_EXPR = 113,
    CX_BINARY_OPERATOR = 114,
    CX_COMPOUND_ASSIGN_OPERATOR = 115,
    CX_CONDITIONAL_OPERATOR = 116,
    CX_C_STYLE_CAST_EXPR = 117,
    CX_COMPOUND_LITERAL_EXPR = 118,
    CX_INIT_LIST_EXPR = 119,
    CX_STMT_EXPR = 121,
    CX_GENERIC_SELECTION_EXPR = 122,
    CX_UNARY_EXPR = 136,
    CX_UNEXPOSED_STMT = 200,
    CX_LABEL_STMT = 201,
    CX_COMPOUND_STMT = 202,
    CX_CASE_STMT = 203,
    CX_DEFAULT_STMT = 204,
    CX_IF_STMT = 205,
    CX_SWITCH_STMT = 206,
    CX_WHILE_STMT = 207,
    CX_DO_STMT = 208,
    CX_FOR_STMT = 209,
    CX_GOTO_STMT = 210,
    CX_INDIRECT_GOTO_STMT = 211,
    CX_CONTINUE_STMT = 212,
    CX_BREAK_STMT = 213,
    CX_RETURN_STMT = 214,
    CX_ASM_STMT = 215,
    CX_NULL_STMT = 230,
    CX_DECL_STMT = 231
};

/* Of CXTypeKind. Unsigned integers run from CX_BOOL to CX_ULONG_LONG, and signed ones from CX_CHAR to CX_LONG_LONG. */
enum {
    CX_VOID = 2,
    CX_BOOL = 3,
    CX_ULONG_LONG = 11,
    CX_CHAR = 13,
    CX_LONG_LONG = 19,
    CX_FLOAT = 21,
    CX_DOUBLE = 22,
    CX_FLOAT128 = 30,
    CX_FLOAT16 = 32,
    CX_POINTER = 101,
    CX_RECORD = 105,
    CX_ENUM = 106,
    CX_TYPEDEF = 107,
    CX_FUNCTION_PROTO = 111,
    CX_CONSTANT_ARRAY = 112,
    CX_INCOMPLETE_ARRAY = 114,
    CX_VARIABLE_ARRAY = 115,
    CX_ELABORATED = 119
};

enum { CX_UNION_DECL = 3, CX_VISIT_CONTINUE = 1, CX_SEVERITY_ERROR = 3, CX_LINKAGE_NONE = 1, CX_LINKAGE_EXTERNAL = 4 };
enum { CX_STORAGE_EXTERN = 2, CX_STORAGE_STATIC = 3, CX_EVAL_INT = 1, CX_EVAL_FLOAT = 2 };

typedef int cx_child_visitor(cx_cursor child, cx_cursor parent, void *context);
typedef int cx_field_visitor(cx_cursor field, void *context);

/* Each function's result, its name without the prefix clang_, and its parameters. */
#define EACH_CLANG_FUNCTION(DO)                                                                                        \
    DO(cx_string, getClangVersion, void)                                                                               \
    DO(const char *, getCString, cx_string)                                                                            \
    DO(void, disposeString, cx_string)                                                                                 \
    DO(void *, createIndex, int, int)                                                                                  \
    DO(void, disposeIndex, void *)                                                                                     \
    DO(void, toggleCrashRecovery, unsigned)                                                                            \
    DO(void *, parseTranslationUnit, void *, const char *, const char *const *, int, struct cx_unsaved_file *,         \
       unsigned, unsigned)                                                                                             \
    DO(void, disposeTranslationUnit, void *)                                                                           \
    DO(unsigned, getNumDiagnostics, void *)                                                                            \
    DO(void *, getDiagnostic, void *, unsigned)                                                                        \
    DO(void, disposeDiagnostic, void *)                                                                                \
    DO(int, getDiagnosticSeverity, void *)                                                                             \
    DO(cx_location, getDiagnosticLocation, void *)                                                                     \
    DO(cx_string, getDiagnosticSpelling, void *)                                                                       \
    DO(cx_cursor, getTranslationUnitCursor, void *)                                                                    \
    DO(unsigned, visitChildren, cx_cursor, cx_child_visitor *, void *)                                                 \
    DO(int, Cursor_isNull, cx_cursor)                                                                                  \
    DO(unsigned, isExpression, int)                                                                                    \
    DO(unsigned, isStatement, int)                                                                                     \
    DO(cx_string, getCursorSpelling, cx_cursor)                                                                        \
    DO(cx_location, getCursorLocation, cx_cursor)                                                                      \
    DO(cx_range, getCursorExtent, cx_cursor)                                                                           \
    DO(cx_location, getRangeStart, cx_range)                                                                           \
    DO(cx_location, getRangeEnd, cx_range)                                                                             \
    DO(void, getFileLocation, cx_location, void **, unsigned *, unsigned *, unsigned *)                                \
    DO(void, getPresumedLocation, cx_location, cx_string *, unsigned *, unsigned *)                                    \
    DO(int, Location_isInSystemHeader, cx_location)                                                                    \
    DO(cx_cursor, getCursorReferenced, cx_cursor)                                                                      \
    DO(cx_cursor, getCursorDefinition, cx_cursor)                                                                      \
    DO(cx_cursor, getCanonicalCursor, cx_cursor)                                                                       \
    DO(unsigned, isCursorDefinition, cx_cursor)                                                                        \
    DO(int, getCursorLinkage, cx_cursor)                                                                               \
    DO(int, Cursor_getStorageClass, cx_cursor)                                                                         \
    DO(int, Cursor_getNumArguments, cx_cursor)                                                                         \
    DO(cx_cursor, Cursor_getArgument, cx_cursor, unsigned)                                                             \
    DO(cx_cursor, Cursor_getVarDeclInitializer, cx_cursor)                                                             \
    DO(unsigned, Cursor_isBitField, cx_cursor)                                                                         \
    DO(unsigned, Cursor_isFunctionInlined, cx_cursor)                                                                  \
    DO(cx_type, getCursorType, cx_cursor)                                                                              \
    DO(cx_type, getCursorResultType, cx_cursor)                                                                        \
    DO(cx_type, getCanonicalType, cx_type)                                                                             \
    DO(cx_type, getPointeeType, cx_type)                                                                               \
    DO(cx_type, getArrayElementType, cx_type)                                                                          \
    DO(long long, getArraySize, cx_type)                                                                               \
    DO(cx_cursor, getTypeDeclaration, cx_type)                                                                         \
    DO(cx_type, getTypedefDeclUnderlyingType, cx_cursor)                                                               \
    DO(cx_type, getEnumDeclIntegerType, cx_cursor)                                                                     \
    DO(cx_type, Type_getNamedType, cx_type)                                                                            \
    DO(long long, Type_getSizeOf, cx_type)                                                                             \
    DO(unsigned, Type_visitFields, cx_type, cx_field_visitor *, void *)                                                \
    DO(unsigned, isConstQualifiedType, cx_type)                                                                        \
    DO(unsigned, isFunctionTypeVariadic, cx_type)                                                                      \
    DO(cx_string, getTypeSpelling, cx_type)                                                                            \
    DO(void *, Cursor_Evaluate, cx_cursor)                                                                             \
    DO(int, EvalResult_getKind, void *)                                                                                \
    DO(long long, EvalResult_getAsLongLong, void *)                                                                    \
    DO(double, EvalResult_getAsDouble, void *)                                                                         \
    DO(void, EvalResult_dispose, void *)

#define CLANG_MEMBER(result, name, ...) result (*name)(__VA_ARGS__);

struct libclang {
    EACH_CLANG_FUNCTION(CLANG_MEMBER)
};

bool libclang_load(struct arena *arena, struct diag *diag, struct libclang *clang);
/* Copies a string, and disposes of it. */
const char *libclang_string(const struct libclang *clang, struct arena *arena, cx_string string);

#endif
