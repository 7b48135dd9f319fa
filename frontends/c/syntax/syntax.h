/* A C file as a tree of plain data. libclang parses it, and is done with once the tree stands. */
#ifndef FRONTENDS_C_SYNTAX_SYNTAX_H
#define FRONTENDS_C_SYNTAX_SYNTAX_H

#include "dsl/algorithm/algorithm.h"

/* The variable, a long, in which Sluice writes C for any one element of a buffer. */
#define C_ELEMENT_NUMBER "sluice_at"

/* CTYPE_OTHER is any type that hardware cannot have, such as long double or a union. */
enum ctype_kind { CTYPE_VOID, CTYPE_NUMBER, CTYPE_POINTER, CTYPE_ARRAY, CTYPE_STRUCT, CTYPE_OTHER };

struct member {
    const char *name; /* empty for an anonymous struct */
    const struct ctype *type;
};

/* There is one object for each struct. The type of an expression has no `size`, and shows a parameter that is written
 * as an array as one. Only the types of declarations and of casts are complete. */
struct ctype {
    enum ctype_kind kind;
    sl_type number;
    const struct ctype *target; /* of a pointer or an array */
    bool is_to_const;           /* the target is const */
    /* Of an array, or of a parameter that is written as one: its length, or -1 and perhaps the expression for it. */
    int64_t length;
    const struct node *size;
    struct formula *extent; /* the value of either, in a copy that execution makes */
    VEC(struct member) members;
    int64_t bytes;        /* of a number or a struct */
    const char *spelling; /* of CTYPE_OTHER */
};

struct variable {
    const char *name;
    const struct ctype *type;
    const char *type_spelling; /* of a parameter: its type, or what that points to */
    const struct node *initialiser;
    bool is_global, is_static;
    bool is_defined; /* it is more than an `extern` */
    bool is_const;
    bool is_written; /* the file assigns to it, or keeps a pointer through which it could */
    struct location where;
};

struct function {
    const char *name;
    const struct ctype *result;
    VEC(struct variable *) parameters;
    const struct node *body; /* NULL if the file only declares it */
    bool is_external, is_variadic;
    bool is_reached; /* it is the chosen function, or that one names it, directly or not */
    size_t start;    /* in the text */
    struct location where;
};

/* The comments list the operands. */
enum node_kind {
    NODE_NUMBER,
    NODE_VARIABLE,
    NODE_FUNCTION,
    NODE_MEMBER,      /* a struct, or a pointer to one */
    NODE_SUBSCRIPT,   /* what stands before the brackets, and what in them */
    NODE_CALL,        /* the function, and the arguments */
    NODE_PREFIX,      /* one */
    NODE_POSTFIX,     /* one */
    NODE_BINARY,      /* two */
    NODE_ASSIGNMENT,  /* two; `text` is the operator without its = */
    NODE_CONDITIONAL, /* three */
    NODE_CAST,        /* one */
    NODE_SIZEOF,      /* an array whose length is not constant */
    NODE_LITERAL,     /* none: a compound literal or a string, which is a `variable` of its own */
    NODE_LIST,        /* the initialisers between braces */
    NODE_DESIGNATION, /* indices, and NODE_MEMBERs with no operand; then the initialiser */
    NODE_BLOCK,       /* statements; as an expression, it has the value of the last */
    NODE_DECLARATION, /* none */
    NODE_IF,          /* the condition, and two statements, of which the second may be NULL */
    NODE_SWITCH,      /* the value, and the body */
    NODE_CASE,        /* the first and the last value, which are NULL for `default`; the statement */
    NODE_LOOP,        /* see below; any but the body may be NULL */
    NODE_BREAK,
    NODE_CONTINUE,
    NODE_RETURN,     /* the value, if there is one */
    NODE_UNSUPPORTED /* `text` says what it is */
};

enum { LOOP_START, LOOP_TEST, LOOP_STEP, LOOP_BODY, LOOP_STAND_IN, LOOP_OPERANDS };

struct node {
    enum node_kind kind;
    const struct ctype *type; /* of an expression; else void */
    const char *text;         /* an operator, a member's name or a loop's label */
    datum value;              /* of a number */
    struct variable *variable;
    struct function *function;
    VEC(struct node *) operands;
    bool is_implicit;    /* a cast that is not written */
    bool tests_last;     /* a `do` loop */
    bool is_approximate; /* a loop under #pragma approx, whose LOOP_STAND_IN is the statement of with(...) */
    size_t start, end;   /* in the text */
    struct location where;
};

enum pragma_kind { PRAGMA_SCOP, PRAGMA_SLUICE, PRAGMA_APPROX, PRAGMA_HLS };

struct pragma {
    enum pragma_kind kind;
    const char *text; /* what follows its first word, with macros expanded */
    size_t offset;
    size_t loop; /* of PRAGMA_APPROX: the offset of the loop's keyword */
    struct location where;
};

struct c_file {
    const char *text; /* preprocessed */
    struct function *top;
    VEC(struct function *) functions;
    VEC(struct pragma) pragmas; /* those that bear on `top` */
};

/* Reads a file, and finds the function `top`, or the only one that can be meant if that is NULL. NULL after an error.
 */
struct c_file *c_file_read(struct arena *arena, struct diag *diag, const char *path, const char *top,
                           word_list compiler_words);
/* A node's text on one line. */
const char *node_text(struct arena *arena, const struct c_file *file, const struct node *node);
/* NULL if libclang cannot be loaded. */
const char *libclang_version(struct arena *arena);

#endif
