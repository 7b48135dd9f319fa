/* Blocks as the interpreter runs them: a flat list of steps on registers, each of which holds one value. */
#ifndef DSL_INTERPRETER_STEPS_H
#define DSL_INTERPRETER_STEPS_H

#include "dsl/interpreter/job.h"

/* Unless it says otherwise, a step sets register `to` from the registers `a`, `b` and `c`. */
enum step_code {
    STEP_OPERATOR, /* any operator, by op_evaluate; the steps up to STEP_SELECT only save its time */
    STEP_ADD,
    STEP_SUB,
    STEP_MUL,
    STEP_WRAP,
    STEP_AND,
    STEP_OR,
    STEP_XOR,
    STEP_MIN, /* from here to STEP_LE, of integers that an int64_t holds */
    STEP_MAX,
    STEP_DIV, /* by a positive constant, and so is STEP_MOD */
    STEP_MOD,
    STEP_EQ,
    STEP_NE,
    STEP_LT,
    STEP_LE,
    STEP_ADD_F32,
    STEP_SUB_F32,
    STEP_MUL_F32,
    STEP_DIV_F32,
    STEP_LT_F32,
    STEP_ADD_F64,
    STEP_SUB_F64,
    STEP_MUL_F64,
    STEP_DIV_F64,
    STEP_LT_F64,
    STEP_SELECT,
    STEP_COPY,
    STEP_LOAD,
    STEP_STORE,       /* stores `a` */
    STEP_JUMP,        /* goes to step `target` */
    STEP_JUMP_UNLESS, /* the same, if `a` is 0 */
    STEP_LOOP,        /* starts counter `to` at `a`, sets `c` to `a` + `b`, and goes to `target` if `b` is below 1 */
    STEP_NEXT,        /* counts `to` up, and goes to `target` unless it has reached `c` */
    STEP_OVERRUN,     /* fails: the endless loop `block` has not ended */
    STEP_COUNT,       /* adds 1 to `to` */
    STEP_CALL,    /* unless `to` equals `a`: makes it so, keeps the next step's place in `c`, and goes to `target` */
    STEP_RETURN,  /* goes to the step whose place is in `c` */
    STEP_CHOOSE,  /* sets `to` to 1 for the exact body of a choice, and to 0 for the approximate one */
    STEP_PROBE,   /* if `to` equals `a`, counts the events of `site`, which is in the assignment of `access` */
    STEP_MEASURE, /* notes the size of `a`, which holds `e` */
    STEP_END
};

/* The elements of an input, a table or an array during a frame. */
struct memory {
    const sl_func *func;
    struct array array;
    bool *is_set; /* by element, for an array that starts with no values; else NULL */
};

struct access {
    struct memory *memory;
    int rank;
    int indices[MAX_RANK]; /* registers */
    const struct block *block;
};

struct step {
    enum step_code code;
    int to, a, b, c, target;
    uint64_t mask, sign; /* of the result's type: all its bits, and its sign bit or 0 */
    const sl_expr *e;
    const struct access *access;
    const struct block *block;
    const struct site *site;
};

/* An expression's register has its id. That of a counter follows, by counter_register. */
struct steps {
    VEC(struct step) list;
    VEC(datum) registers; /* at the start of the frame */
    int trips;            /* if those are wanted, the first of two registers for each loop; else 0 */
};

static inline int counter_register(const sl_pipeline *p, const struct rvar *counter)
{
    return p->expr_count + counter->id;
}

static inline int expr_register(const sl_pipeline *p, const sl_expr *e)
{
    return e->op == OP_RVAR ? counter_register(p, e->rvar) : e->id;
}

/* `memories` is by function id. */
struct steps steps_compile(struct arena *arena, const sl_pipeline *p, const struct frame_inputs *frame,
                           struct memory *memories);

#endif
