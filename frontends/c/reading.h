/* What the files of this folder share: the steps from an execution to an algorithm. */
#ifndef FRONTENDS_C_READING_H
#define FRONTENDS_C_READING_H

#include "frontends/c/c.h"
#include "frontends/c/machine/machine.h"

struct c_reading {
    struct arena *arena;
    struct diag *diag;
    const char *path;
    word_list compiler_words;
    const struct c_file *file;
    struct c_function *function;
    struct lessons lessons;
    struct map names;            /* of the arguments */
    struct execution *execution; /* that of the latest algorithm */
};

/* An argument, with what only this folder knows of it. */
struct argument {
    struct c_argument c; /* first, so that one is the other */
    struct outside *outside;
    bool is_settled; /* a size in an extent has its maximum */
    bool is_bounded; /* something other than the limit on all counts gives it one */
};

static inline struct argument *argument_of(const struct c_argument *argument)
{
    return (struct argument *)argument;
}

/* The dimensions that an object has in the algorithm. Lists start at dimension 0. */
struct shape {
    formula_list extents; /* in sizes; they may be less than 1 */
    formula_list ends;    /* every index is less; empty where the C declares the length */
    bool is_declared;     /* the extents are just those of the C */
};

/* ---- c.c ---- */

/* A name that the builder takes, and that is not yet among `taken`, to which it is added. */
const char *name_for_builder(struct arena *arena, struct map *taken, const char *name);

/* ---- shapes.c ---- */

/* Gives each object its shape, and each access its indices. */
bool shape_objects(struct execution *execution, struct diag *diag);
/* The same value or a greater one, in the few operators that an extent may have. */
struct formula *as_plain_extent(struct formulas *f, struct formula *formula);

/* ---- sizes.c ---- */

/* Decides which integers are sizes, and gives them the widest ranges that they may need. */
bool open_sizes(struct c_reading *reading);
/* Makes constants of the sizes that have one value, where only they keep an index from being affine. Returns whether
 * there are any. */
bool fix_sizes(struct c_reading *reading, struct execution *execution);
/* Narrows those ranges to what the shapes and the accesses allow. Returns whether that changed any. */
bool settle_sizes(struct c_reading *reading, struct execution *execution);
/* The value of a scalar after reset. It also sets `lacks_value`. */
uint64_t reset_value(struct argument *scalar);

/* ---- emit.c ---- */

sl_pipeline *emit_algorithm(struct c_reading *reading, const char *schedule, struct location schedule_at);

#endif
