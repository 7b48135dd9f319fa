/* Definitions as the interpreter runs them: steps on rows. */
#ifndef DSL_INTERPRETER_PROGRAM_H
#define DSL_INTERPRETER_PROGRAM_H

#include "dsl/interpreter/job.h"

struct step {
    const sl_expr *e;
    struct row **args;
    struct row *result;
};

/* One body of a definition, as steps on rows. */
struct body {
    VEC(struct step) steps;
    int steady; /* so many steps, the first, give the same all along the innermost reduction variable */
    struct row *indices[MAX_RANK];
    struct row **values;
    VEC(struct probe) probes;
};

struct program {
    const struct definition *definition;
    struct body exact, approx;
    struct box loops; /* of its reduction variables */
    bool is_counting; /* it is approximated or watched, and has the rest */
    struct counted_box counted;
    struct row **blended;  /* by element: of both bodies, each lane's chosen value */
    VEC(int64_t *) reuses; /* the offsets at which the approximate body reads its own function */
};

struct stage {
    const sl_func *func;
    const struct region *region;
    struct program *programs;
    VEC(const struct site *) watched;
    struct row vars[MAX_RANK]; /* the points being computed */
    struct row *own;           /* if pointwise: their values so far, by element */
    struct row *moved;         /* if it has a boundary: the coordinates that a read of it sees */
    struct window *windows;    /* by element, unless it is computed on demand */
    bool is_self_bounding;     /* the `outside` of its window is all that its boundary needs */
    struct arena *storage;
    int last_use; /* the function after which its storage can go */
};

struct machine {
    struct arena *arena;
    const struct job *job;
    const uint64_t *scalars;
    struct stage *stages;
    int64_t *rvars;
    /* By expression, for the definition being prepared. */
    struct row **rows;
    int *uses;
    bool *varies; /* along the innermost reduction variable */
};

/* Fills in a stage that has its function, its region and its watched sites. */
void stage_prepare(struct machine *in, struct stage *stage);
/* Call it once the stage's window has its data. */
void stage_note_window(const struct machine *in, struct stage *stage);

#endif
