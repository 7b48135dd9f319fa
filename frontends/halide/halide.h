/* Halide generators as algorithms.
 *
 * The importer, a C++ program that is linked with a generator, describes it as data. That is rebuilt here through the
 * builder API. Coordinates in this header are the generator's own. */
#ifndef FRONTENDS_HALIDE_HALIDE_H
#define FRONTENDS_HALIDE_HALIDE_H

#include "dsl/algorithm/algorithm.h"

struct halide_source {
    const char *name, *text;
};

/* The importer's files, the one to compile first. A NULL name ends them. */
const struct halide_source *halide_importer_sources(struct arena *arena);

/* An input or an output buffer. Each element of an output's Tuple is one, and all have the Tuple's name as `group`. */
struct halide_port {
    const char *name, *group;
    bool is_output;
    sl_type type;
    int rank;
    struct box box;
    bool is_given;   /* the caller has set box.extent */
    bool is_picture; /* from a picture, whose channels can be changed */
    int colour_dim;  /* of a picture, or -1 */

    const sl_func *func; /* after halide_import */
    bool is_inexact;     /* it depends on a maths function */

    int source, element;
    struct halide_hint *hints;
};

struct halide_scalar {
    const char *name;
    sl_type type;
    bool is_fixed; /* the caller has made it the constant `value`; else it becomes a parameter */
    uint64_t value;
    int reset, min, max, estimate; /* nodes, or -1 */
};

struct halide_program {
    struct arena *arena;
    struct diag *diag;
    const char *name, *path;
    VEC(const char *) generator_params;
    VEC(struct halide_scalar) scalars;
    VEC(struct halide_port) ports; /* the inputs, then the outputs */
    VEC(bool) is_stored;           /* after halide_import: for each Func, whether software should keep its values */
    bool may_overrun;              /* after halide_import: a read may lie outside a buffer */

    VEC(struct halide_node) nodes;
    VEC(struct halide_func) funcs;
    int first_defined;
    const struct halide_form *forms; /* after halide_import */
    int variant;                     /* that is being built, or 0 */
};

/* Reads an answer of the importer for the generator in the file at `path`. NULL after an error, which may be the
 * importer's own. If that is an input without a type, `*untyped` names it. An answer of the judge gives an empty
 * program. */
struct halide_program *halide_read(struct arena *arena, struct diag *diag, const char *path, const char *answer,
                                   const char **untyped);
/* Gives an input of rank 2 or 3 the extents of a picture, which are (channels, width, height). */
void halide_give_picture(struct halide_program *program, struct halide_port *input, const int64_t *extents);
/* Settles every port's box, and builds the finished algorithm. NULL after an error. */
sl_pipeline *halide_import(struct halide_program *program);
/* A scalar input's estimate, else its default unless that is 0, else 1. */
uint64_t halide_typical_value(const struct halide_program *program, const struct halide_scalar *scalar);

enum { HALIDE_VARIANTS = 19 };

/* The imported algorithm again, with other results wherever Halide leaves them open. Variants count from 1. */
sl_pipeline *halide_variant(const struct halide_program *program, struct diag *diag, int variant);

#endif
