/* Halide generators as algorithms.
 *
 * The importer, a C++ program that is linked with a generator, describes it as data. That is rebuilt here through the
 * builder API. Coordinates in this header are the generator's own. */
#ifndef FRONTENDS_HALIDE_HALIDE_H
#define FRONTENDS_HALIDE_HALIDE_H

#include "dsl/algorithm/algorithm.h"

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

    const sl_func *func; /* after halide_algorithm */
    bool is_inexact;     /* it depends on a maths function */

    bool is_in_place; /* after halide_algorithm, of an output: `func` is the result of an input with its old contents */

    int source, element;
    struct halide_hint *hints;
};

struct halide_scalar {
    const char *name;
    sl_type type;
    bool is_fixed; /* the caller has made it the constant `value`; else it becomes a parameter */
    uint64_t value;
    int reset, min, max, estimate; /* nodes, or -1 */
    bool has_limit[2];             /* the caller has given its least, or its greatest value */
    uint64_t limits[2];
};

struct halide_program {
    struct arena *arena;
    struct diag *diag;
    const char *name, *path;
    VEC(const char *) generator_params;
    VEC(struct halide_scalar) scalars;
    VEC(struct halide_port) ports; /* the inputs, then the outputs */
    VEC(bool) is_stored;           /* after halide_algorithm: for each Func, whether software should keep its values */
    bool has_idle_steps;           /* see struct rebuilt */
    bool pads_inputs;              /* inputs repeat their edges, for the sake of those steps */
    bool may_overrun;              /* after halide_algorithm: a read may lie outside a buffer */
    bool box_reads_outside;        /* an import that ran each domain over its whole box has failed for that */
    bool uses_blocks;              /* its Funcs become loop nests */

    VEC(struct halide_node) nodes;
    VEC(struct halide_func) funcs;
    int first_defined;
    const struct halide_form *forms; /* after halide_algorithm */
    int variant;                     /* that is being built, or 0 */
};

/* ---- executable.c: compiling a generator, and asking it ---- */

/* Halide's package, as apt-get takes it. The name holds the version. */
#define HALIDE_PACKAGE "'libhalide*-dev'"

/* The value of a GeneratorParam. */
struct halide_setting {
    const char *name, *value;
};

struct halide_generator {
    struct arena *arena;
    struct diag *diag;
    const char *path;
    const char *name;         /* of one of the file's generators, or NULL if it has only one */
    word_list compiler_words; /* -I and -D */
    VEC(struct halide_setting) settings;
    struct observer observer; /* hears that the importer is being compiled */
    const char *executable;   /* after halide_compile: the generator, linked with the importer */
};

/* The path of Halide.h, or NULL if Halide is not installed. */
const char *halide_header(struct arena *arena);
/* Finds the generator's executable in the cache, or compiles it there. */
bool halide_compile(struct halide_generator *generator);
/* Runs the executable with a question, "describe" or "judge", about `folder`. NULL after an error, which goes to
 * `diag`. If the error is an input without a type, `*untyped` names it. The judge's answer is an empty program. */
struct halide_program *halide_ask(const struct halide_generator *generator, struct diag *diag, const char *question,
                                  const char *folder, const char **untyped);

/* ---- From a description to an algorithm ---- */

/* Gives an input of rank 2 or 3 the extents of a picture, which are (channels, width, height). */
void halide_give_picture(struct halide_program *program, struct halide_port *input, const int64_t *extents);
/* Settles every port's box, builds the finished algorithm, and checks its reads. NULL after an error. If the cause is
 * that scalar inputs can take any value, the hint names them. */
sl_pipeline *halide_algorithm(struct halide_program *program);

/* ---- judge.c: Halide as the judge of a run ---- */

/* How some outputs differ from Halide's. */
struct halide_ruling {
    bool is_exact;
    double largest; /* difference */
    int64_t misses; /* values that differ by more than the tolerance */
    const char *first_miss;
};

/* Runs the generator in Halide on the inputs, and compares its outputs with `outputs`. The arrays are laid out as `p`
 * has them. `all` is the ruling on every value, and `defined` on those that Halide's language defines. False if Halide
 * could not be asked. */
bool halide_judge(const struct halide_generator *generator, const struct halide_program *program, const sl_pipeline *p,
                  const uint64_t *scalars, const struct array *inputs, const struct array *outputs,
                  struct halide_ruling *all, struct halide_ruling *defined);

#endif
