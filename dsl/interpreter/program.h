/* Definitions as the interpreter runs them: instructions on rows. */
#ifndef DSL_INTERPRETER_PROGRAM_H
#define DSL_INTERPRETER_PROGRAM_H

#include "dsl/interpreter/job.h"

struct instruction {
    const sl_expr *e;
    struct row **args;
    struct row *result;
};

/* One body of a definition, as instructions on rows. */
struct body {
    VEC(struct instruction) instructions;
    int invariant_count; /* the first so many do not change along the innermost reduction variable */
    struct row *indices[MAX_RANK];
    struct row **values;
    VEC(struct probe) probes;
};

struct program {
    const struct definition *definition;
    struct body exact, approx;
    struct box loops; /* of its reduction variables */
    bool is_counting; /* it is approximated or watched; only then are the members below used */
    struct counted_box counted;
    struct row **blended;  /* by element: for each lane, the value of the body that it chose */
    VEC(int64_t *) reuses; /* the offsets at which the approximate body reads its own function */
};

/* A function of the algorithm, while one frame is computed. */
struct func_run {
    const sl_func *func;
    const struct region *region;
    struct program *programs;
    VEC(const struct site *) watched;
    struct row vars[MAX_RANK]; /* the points being computed */
    struct row *own;           /* if pointwise: their values so far, by element */
    struct row *moved;         /* if it has a boundary: the coordinates that a read of it sees */
    struct storage *storage;   /* by element, unless it is computed on demand */
    bool is_self_bounding;     /* its boundary rule is met by the `outside` value of its storage */
    struct arena *arena;       /* holds the data of `storage` */
    int last_use;              /* the function after which its storage can go */
};

struct machine {
    struct arena *arena;
    const struct frame_job *job;
    const uint64_t *scalars;
    struct func_run *runs;
    int64_t *rvars;
    /* By expression, for the definition being prepared. */
    struct row **rows;
    int *uses;
    bool *varies; /* along the innermost reduction variable */
};

/* Fills in a func_run whose function, region and watched sites are set. */
void func_run_prepare(struct machine *in, struct func_run *run);
/* Call it once the function's storage has its data. */
void func_run_note_storage(const struct machine *in, struct func_run *run);

#endif
