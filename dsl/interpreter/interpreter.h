/* The reference interpreter, over a sequence of frames: state, loaded tables, approximation and checkers. */
#ifndef DSL_INTERPRETER_INTERPRETER_H
#define DSL_INTERPRETER_INTERPRETER_H

#include "dsl/algorithm/algorithm.h"

/* The level that each iteration of an approximated definition met, where that moved during the frame. */
struct level_map {
    int rank; /* of the iteration's coordinates */
    int64_t min[MAX_ITERATION_RANK], extent[MAX_ITERATION_RANK];
    uint8_t *levels; /* the first coordinate innermost */
};

struct frame_inputs {
    const uint64_t *scalars;
    const struct array *inputs;
    const uint64_t *const *tables; /* by function id: a loadable table's contents, or NULL for its own; or NULL */
    int approx_level;
    uint32_t approx_seed;
    const struct level_map *level_maps; /* by approximation, in place of `approx_level`; or NULL */
    int cancel_bits;
    int most_trips;           /* of one run of an endless loop, or 0 for ENDLESS */
    struct loop_trips *trips; /* by counter, for the frame to fill in; or NULL */
    double *sizes; /* by expression: the frame raises that of a float to the largest finite size that it has; or NULL */
};

struct site_counts {
    int64_t cancellations, absorptions;
    int worst_bits; /* the most that any counted operation lost, whatever the threshold; up to the precision */
    /* Of the points with either event in any frame, the earliest in memory order: the coordinates of site->func, and
     * for an update those that it writes. Meaningless while both counts are 0. */
    int64_t first[MAX_RANK];
    /* Only the interpreter knows these. The first is `worst_bits` without the results that are 0. */
    int worst_remaining;
    int64_t saturations;
};

/* Sums over all frames so far. */
struct frame_counts {
    int64_t approx_taken, approx_total; /* an iteration that must fall back on the exact body is not taken */
    int64_t saturations;                /* of all sites */
    int64_t dropped_entries;            /* by lists that were full */
    struct site_counts *sites;          /* for each of p->sites; zero unless it is watched */
};

struct interpreter;

/* Starts as the hardware does after reset. `boxes` says which iterations count for approximation and checkers. With no
 * `boxes.find`, definition k counts, as one tile, the points that it may have to write: box MAX(k - 1, 0) of
 * regions_estimate. Blocks need no boxes: all that they run counts. */
struct interpreter *interpreter_new(struct arena *arena, const sl_pipeline *p, struct counted_boxes boxes);
/* The next frame. Memory does not grow with the number of frames. A state whose extents differ from the last frame's
 * is as after reset, and so is the past of a continuous input if any of its extents but the last does. An input that is
 * changed in place keeps its data, and its result gets the changes. A list gets its length. False after an error, which
 * is left in p->diag. */
bool interpreter_frame(struct interpreter *interpreter, const struct frame_inputs *frame, struct array *outputs);
const struct frame_counts *interpreter_counts(const struct interpreter *interpreter);

/* One frame after reset, at level 0. Fills `outputs`, made by array_for, from `inputs`. Both are in the order of
 * p->inputs and p->outputs. */
bool interpret(const sl_pipeline *p, const uint64_t *scalars, const struct array *inputs, struct array *outputs);

#endif
