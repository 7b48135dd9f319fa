/* An algorithm on its way to a generator's text. Only the exporter includes this. */
#ifndef TARGETS_HALIDE_EXPORTER_H
#define TARGETS_HALIDE_EXPORTER_H

#include "targets/halide/halide.h"

/* C++'s, tightest last. */
enum precedence {
    ANY,
    LOGICAL_OR,
    LOGICAL_AND,
    BIT_OR,
    BIT_XOR,
    BIT_AND,
    EQUALITY,
    ORDER,
    SHIFT,
    SUM,
    PRODUCT,
    PRIMARY
};

struct phrase {
    const char *text;
    enum precedence precedence;
};

struct exporter {
    struct arena *arena;
    const sl_pipeline *p;
    const struct region *regions; /* or NULL */
    struct text body;
    struct map taken;
    const char **readers; /* by function: the name under which others read it */
    const char **scalars;

    /* The definition at hand. */
    const sl_func *func;
    const char *own;
    const char *vars[MAX_RANK];
    const char **rvars;
    struct intervals intervals;
    struct phrase *phrases; /* by expression */
};

/* ---- export_expression.c ---- */

/* The narrowest C++ type that holds a type. */
const char *cpp_type(struct arena *arena, sl_type type);
/* A number as a C++ literal, and as an Expr of its type. */
const char *cpp_literal(struct arena *arena, sl_type type, uint64_t value);
const char *halide_constant(struct arena *arena, sl_type type, uint64_t value);
/* From the phrases of its operands. */
struct phrase phrase_of(struct exporter *x, const sl_expr *e);
/* "x, y + 1", in the order that the function's dimensions have in its file. */
const char *indices_text(struct exporter *x, const sl_func *func, sl_expr *const *indices, bool is_bounded);

static inline int file_dim(const sl_func *func, int dim)
{
    return func->has_file_dims ? func->file_dims[dim] : dim;
}

#endif
