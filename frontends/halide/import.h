/* A generator between its description and its algorithm. Only this folder includes this. */
#ifndef FRONTENDS_HALIDE_IMPORT_H
#define FRONTENDS_HALIDE_IMPORT_H

#include "frontends/halide/halide.h"

enum { MOST_CHANNELS = 4 };

enum halide_node_kind { NODE_CONST, NODE_VAR, NODE_RVAR, NODE_SCALAR, NODE_MIN, NODE_EXTENT, NODE_READ, NODE_OPERATOR };

/* What a node's value depends on. */
enum { ON_POINT = 1, ON_DATA = 2, ON_INPUT_SIDES = 4, ON_OUTPUT_SIDES = 8 };

typedef VEC(int) node_list;

struct halide_node {
    enum halide_node_kind kind;
    const char *op;
    sl_type type;
    node_list args;
    int64_t index; /* a constant's bits, or the number of a dimension, an rvar, a scalar, a port or a function */
    int part;      /* a port's dimension, or a tuple's element */
    unsigned depends;
    bool is_inexact;
};

/* What the generator says of one dimension of a buffer. Each field is a node, or -1 if it says nothing. */
struct halide_hint {
    int estimated_min, estimated_extent, required_min, required_extent;
};

struct halide_rvar {
    const char *name, *halide_name;
    int min, extent, last;
};

struct halide_definition {
    node_list args, values, conditions;
    VEC(struct halide_rvar) rvars;
    int line;
};

struct halide_func {
    enum func_kind kind;
    const char *name, *stem; /* a name that no other has, and Halide's without its serial number */
    int rank;
    int port; /* that this function is, or -1 */
    const char *vars[MAX_RANK];
    VEC(struct halide_definition) definitions;
    /* For an inline reduction that only one definition calls, these are the calling function and the call's node.
     * Otherwise they are -1. */
    int caller, call;
    bool is_nameless; /* such a reduction without a name of its own, which users know by its caller */
    struct array table;
    struct box box; /* of a table */
    bool is_inexact;
};

/* How a function is rearranged for hardware. A zeroed form leaves it as it is. */
struct halide_form {
    bool is_reordered;
    int order[MAX_RANK]; /* dimension i in the algorithm is the generator's order[i] */
    /* With a boundary, the function is a copy of function `source` over `box`, under that rule beyond it. An input has
     * only the rule. With `table.data`, the function is that table over `box`. */
    enum boundary boundary;
    uint64_t outside;
    int source;
    bool bounds_source; /* the rule is that of `source`, an input */
    struct box box;
    struct array table;
    bool absorbs_clamps; /* of an input: a clamp to its edges may become a boundary rule */
};

/* ---- rebuild.c ---- */

struct rebuilt {
    sl_pipeline *p;
    sl_func **funcs;     /* by the generator's functions; NULL, or of id -1, where nothing needs one */
    sl_func **outputs;   /* by the ports that were asked for */
    bool has_idle_steps; /* a domain whose bounds are set at run time was widened to all that they allow */
};

/* The finished algorithm of some outputs, at the ports' present boxes. With no `forms`, dimensions keep their order,
 * and only ports and tables move, to begin at 0. A `closed` one has no inputs. `p` is NULL after an error. */
struct rebuilt rebuild(const struct halide_program *program, struct diag *diag, const struct halide_port *outputs,
                       int count, const struct halide_form *forms, bool is_closed);
/* Whether a node is a whole number that is known by now. */
bool node_number(const struct halide_program *program, int node, int64_t *number);
/* The generator's coordinate that is 0 in an algorithm with no forms. */
int64_t plain_origin(const struct halide_program *program, int func, int dim);

/* ---- domains.c ---- */

/* Whether the nodes, or their operands, include one of this kind and index. */
bool holds_node(const struct halide_program *program, struct map *seen, node_list nodes, enum halide_node_kind kind,
                int index);

/* Whether a `where` bounds a reduction variable by an outer variable so that many steps are idle, or so that it may
 * keep reads inside a buffer which the whole box would leave. */
bool has_triangle(const struct halide_program *program, struct rebuilt plain, const struct region *regions);

/* ---- undef.c ---- */

/* Marks the outputs that can depend on their buffers' old contents as changed in place, or refuses them. */
bool settle_undef(struct halide_program *program);

/* ---- shapes.c ---- */

bool settle_shapes(struct halide_program *program);
/* How far the reads of an input or a table go outside it along a dimension. */
int64_t overrun(const struct region *regions, const sl_func *buffer, int dim);

/* ---- slopes.c ---- */

/* How a dimension of an output moves the points that are read of each function. */
struct slopes {
    double (*of)[MAX_RANK]; /* by function id and dimension; 0 where it does not, or not evenly */
    int64_t choices;        /* how many cases a select or a mux tells apart along it, or 0 */
    int64_t written;        /* the end of what an update writes along it, or 0 */
};

struct slopes slopes_of(const sl_pipeline *p, const sl_func *output, int dim);

/* ---- boundaries.c ---- */

void recognise_boundaries(const struct halide_program *program, struct rebuilt plain, const struct region *regions,
                          struct halide_form *forms);
/* The region that is needed of a function, or NULL. */
const struct box *needed_box(const struct region *regions, const sl_func *func);

static inline int first_output(const struct halide_program *program)
{
    int first = 0;
    while (!program->ports.at[first].is_output)
        first++;
    return first;
}

struct halide_source {
    const char *name, *text;
};

/* The importer's files, the one to compile first. A NULL name ends them. */
const struct halide_source *halide_importer_sources(struct arena *arena);
/* Reads an answer of the importer for the generator in the file at `path`. The rest is as for halide_ask. */
struct halide_program *halide_read(struct arena *arena, struct diag *diag, const char *path, const char *answer,
                                   const char **untyped);
/* Settles every port's box, and builds the finished algorithm. NULL after an error. */
sl_pipeline *halide_import(struct halide_program *program);
/* A scalar input's estimate, else its default unless that is 0, else 1; within its range. */
uint64_t halide_typical_value(const struct halide_program *program, const struct halide_scalar *scalar);

enum { HALIDE_VARIANTS = 19 };

/* The imported algorithm again, with other results wherever Halide leaves them open. Variants count from 1. */
sl_pipeline *halide_variant(const struct halide_program *program, struct diag *diag, int variant);

#endif
