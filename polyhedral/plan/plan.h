/* The plan: what is computed where and when, as plain data.
 *
 * A plan is a sequence of phases. A phase walks its tiles (a streaming design is one phase of one tile), and for each
 * tile its stages run side by side. A stage is one loop nest that becomes one pipeline. Its statements pass values
 * to each other through windows. Between stages, values pass through buffers, and waits keep the stages in step. */
#ifndef POLYHEDRAL_PLAN_PLAN_H
#define POLYHEDRAL_PLAN_PLAN_H

#include "dsl/algorithm/algorithm.h"
#include "polyhedral/plan/term.h"

enum { MAX_DIMS = 32, LONGEST_JUMP = 16 };

/* ---- Statements ---- */

typedef VEC(struct statement *) statement_list;

enum statement_kind {
    STATEMENT_TABLE,   /* constant data */
    STATEMENT_INPUT,   /* values from a port, one for each channel */
    STATEMENT_OUTPUT,  /* `values` to a port */
    STATEMENT_MAP,     /* `values` at each point; a recurrence reads its own earlier points */
    STATEMENT_REDUCE,  /* `starts`, then `values` at each point of the dimensions from `rank` on */
    STATEMENT_ARRAY,   /* what its `writers` leave, one after the other */
    STATEMENT_SCATTER, /* where `guard` holds, `values` into `array` at `place` */
};

struct dim {
    const char *name;
    int func_dim;            /* the function's dimension, or -1 */
    const struct rvar *rvar; /* the reduction variable that runs along it, or NULL */
    bool is_rvar;            /* the coordinate is that variable itself */
    bool is_reversed;
    int lanes;
    int skew;     /* in a systolic array, lane l works skew * l clocks late */
    int channels; /* of an input, if an update reads one for each coordinate; else 0 */

    struct term *lo, *hi; /* the region computed for one tile */
    struct range range;   /* over all tiles and sizes */
    int64_t largest;      /* the most points in one tile */
    /* Of a reduction variable or a recurrence: the coordinates that are computed whatever is needed. */
    struct term *whole_lo, *whole_hi;
    /* Of a statement with tallies, or its array: the coordinates that count. The region covers them. */
    struct term *counted_lo, *counted_hi;
    int64_t reach;  /* of a recurrence: how far back it reads */
    bool is_roamed; /* a recurrence reads ahead along it, or anywhere, in earlier rows */
    /* A coordinate's position is its distance from `base` in the order of execution, plus `shift`. Lane l of beat b
     * has position b * lanes + l. */
    struct term *base;
    int shift;
};

/* A window that goes on beyond its statement's region, with the edge's value or with `fill`, so that its readers need
 * no multiplexers there. */
struct padding {
    int64_t before, after; /* beats */
    bool has_fill;
    uint64_t fill;
    struct term *is_early, *is_past; /* the present beat is no later than the second; it follows the last */
};

/* What a statement does along one loop of its stage. The terms depend on that loop's counter alone, besides sizes and
 * tile counters. A statement with no dimension on the loop works at one step of it. */
struct axis {
    int dim;                         /* or -1 */
    struct term *beat;               /* the first beat that is not over before this step */
    struct term *active;             /* the statement works on a beat at this step */
    struct term *emits;              /* and has a result: along a reduction variable, only at the end */
    struct term *shifts;             /* windows move on; this holds wherever `emits` does */
    struct term *is_first, *is_last; /* given `active` */
    struct term **has_lane;          /* given `active`: by lane, of an output or a reduction variable */
    int64_t shift_count;             /* the most steps at which `shifts` holds */
    struct padding padding;
    struct range beats; /* over all tiles and sizes */
};

/* Along one loop, a read takes the value that was in `lane`, `tap` shifts ago; with tap 0, the present one. */
struct choice {
    struct term *condition; /* NULL for the last choice */
    int64_t tap;
    int lane;
};
/* Along a row, a longer stretch between the taps in use is a RAM, which a reset does not clear. */
enum { LONGEST_REGISTER_CHAIN = 32 };
/* In place of a tap: the constant outside a boundary; or the first or last beat, which a clamped index reads for long.
 */
enum { TAP_FILL = -1, TAP_FIRST = -2, TAP_LAST = -3 };

/* The choices of one lane of a reader. None: that lane never needs the value. */
struct pick {
    int id;
    VEC(struct choice) choices;
};

/* A read of a statement in the same stage: picks[loop][the reader's lane on that loop]. */
struct window_read {
    const struct statement *reader;
    const struct pick **picks[MAX_DIMS];
};

/* A kernel's input or output, a side of a state, or a scratch buffer between phases. A state has two ports, both with
 * the state as their `func`: an input that gives the previous frame, and an output that takes the present one. */
struct plan_port {
    int id;
    const char *name;
    const sl_func *func; /* NULL for a scratch buffer */
    bool is_output;
    /* In memory, each tile moves its own box. Otherwise its statement takes or gives the whole buffer once a frame, in
     * order, as a stream does, whatever `reach` stands behind that. */
    bool in_memory;
    enum reach reach;          /* REACH_DEFAULT only for a state that stays on the chip */
    struct plan_port *partner; /* a state's other port; on the chip, both have the same lanes */
    int64_t lead;              /* of a state's output: it runs at most this many beats ahead of the frame's input */
    sl_type type;
    int channels, rank; /* the channels are no dimension */
    struct term *lo[MAX_RANK], *hi[MAX_RANK];
    int64_t extents[MAX_RANK]; /* the largest */
    int lanes;                 /* of a stream */
};

/* What is counted at each step where `guard` holds: a watched site's operation, or else the choice of a body. */
struct tally {
    const struct site *site;
    struct term *guard;
    struct term *result; /* the sum; or that the approximate body is taken */
    struct term *operands[2];
};
typedef VEC(struct tally) tally_list;

struct statement {
    int id;
    enum statement_kind kind;
    const char *name;
    const sl_func *func;
    const struct definition *definition; /* the last one that it holds, or NULL */
    struct location where;

    int rank, dim_count; /* readers index the first `rank` dimensions */
    struct dim dims[MAX_DIMS];
    int value_count;
    sl_type *types;
    struct bounds *bounds;
    struct term **values, **starts;
    term_list reads; /* each read in its terms, once */

    struct plan_port *port;
    struct statement *array;
    struct term **place, *guard;
    VEC(struct statement *) writers;
    bool is_recurrence;

    tally_list tallies;
    struct term **point; /* with tallies: what a step writes, by the function's dimensions */
    struct term *weight; /* and how many of the function's points that stands for */
    bool jumps;          /* it has a stage to itself, which spends no clock on most of the steps that it skips */

    bool is_systolic;
    bool keeps_window; /* of a continuous input: its window starts as 0, and carries over from frame to frame */

    int lag; /* where rows overlap: the steps by which its counters trail the stage's */
    struct stage *stage;
    struct axis *axes;                            /* for each loop of the stage */
    struct buffer *buffer;                        /* if other stages read it */
    VEC(const struct window_read *) window_reads; /* of it */
    struct map windows;                           /* from a read's term to its struct window_read */

    struct notes *notes; /* the planner's own */
};

struct term *statement_position(struct terms *t, const struct dim *dim, struct term *coordinate);
/* The coordinate of a lane, in terms of its loop's counter. */
struct term *statement_coordinate(struct terms *t, const struct statement *s, int dim, int lane);
int statement_bits(const struct statement *s); /* of one point */
/* The name that its statement's definition uses. */
const char *dim_spelling(const struct dim *dim);
/* The tally of the choice, if a step makes just one. */
const struct tally *only_choice(const struct statement *s);
const struct window_read *statement_window(const struct statement *s, const struct term *read);
int statement_loop(const struct statement *s, int dim);
/* For a read by a recurrence of its own earlier rows that no window can serve: the dimension of the rows. Else -1. */
int roaming_read_dim(struct terms *t, const struct statement *s, const struct term *read);

/* Where rows overlap: that the step is not one of the idle ones between two rows. */
struct term *term_is_working(struct terms *t);
/* `term`, with the counters as they were `lag` steps ago. */
struct term *term_lagged(struct terms *t, struct term *term, int lag);

/* ---- Buffers ---- */

/* Position p lies in bank (p - lowest) % banks, at word (p - lowest) / banks % words. */
struct buffer_dim {
    int64_t lowest, words;
    int banks;
    bool is_packed; /* its banks are side by side in one memory */
    bool is_folded; /* later words overwrite earlier ones */
};

/* Addressed memory for a statement's values. Successive tiles take turns among its copies. */
struct buffer {
    struct statement *statement;
    struct buffer_dim dims[MAX_RANK];
    bool *holds; /* by value: whether another stage reads it */
    int copies;
    bool per_step; /* it is filled for each step of the tiled reduction, not once for each tile */
    const char *reason;
    bool is_indexed_by_data;
    bool is_forced; /* by a read that no window could serve, which `reason` names */
};

/* ---- Stages and phases ---- */

struct loop {
    const char *name;
    struct term *last;  /* the counter's last value */
    struct range range; /* of `last` */
};

/* A stage's progress counts the finished iterations of its `progress_loop`, from 0 in each frame, or tile; the next
 * one begins at progress_period. A step waits until the other stage's progress, counted from the start of the waiting
 * stage's own frame, is at least `need`. */
struct wait {
    struct stage *on;
    bool per_step; /* frames are the steps of the tiled reduction */
    struct term *need;
};

struct stage {
    const char *name;
    struct loop loops[MAX_DIMS];        /* innermost first */
    VEC(struct statement *) statements; /* producers first */
    VEC(struct wait) waits;
    int64_t progress_period; /* a power of two */
    int tail; /* where rows overlap (overlap.c): the largest lag, and so the further steps of a frame. Else 0. */
    int progress_loop;
    int loop_count; /* at least 1 */
    int id;
    bool per_step; /* it runs for each step of the tiled reduction, not once for each tile */
};

struct phase {
    const char *name;
    int tile_loop_count, step_loop_count; /* innermost first; the first ones step through a reduction */
    struct loop tile_loops[MAX_DIMS];
    double most_steps;    /* how often a stage runs in a frame */
    int copies;           /* of its stages, which take the tiles in turn */
    struct term *context; /* what is known of the sizes and of its tile counters */
    statement_list statements, roots;
    VEC(struct stage *) stages;
};

struct plan {
    struct arena *arena;
    const sl_pipeline *algorithm;
    struct terms *terms;
    bool is_tiled;
    VEC(struct plan_port *) ports;
    VEC(struct phase *) phases;
    struct counted_boxes counted_boxes;
    VEC(const char *) notes; /* for the user: where the design is not what a directive suggests */
};

enum scheduler { SCHEDULER_ISL, SCHEDULER_POLLY };

struct plan_options {
    enum scheduler scheduler;
    int bus_bits;
    int64_t memory_bits; /* on the chip; speed is bought with up to half of it */
};

void plan_print(struct text *text, const struct plan *plan);
/* `s` names the coordinates, and may be NULL. */
const char *term_text(struct arena *arena, const struct statement *s, const struct term *term);

#endif
