/* The interpreter's parts: one frame's functions, and the choices and counts within them. */
#ifndef DSL_INTERPRETER_JOB_H
#define DSL_INTERPRETER_JOB_H

#include "dsl/interpreter/row.h"

/* Asks for a function over the extents of `array`. */
struct wanted {
    const sl_func *func;
    struct array *array;
};

/* One frame's work. */
struct frame_job {
    const sl_pipeline *p;
    const struct frame_inputs *frame;
    uint32_t frame_number;
    const struct region *regions;
    struct counted_boxes boxes;
    struct storage *buffers; /* by function id: the data of each input, state and table */
    VEC(struct wanted) wanted;
    struct frame_counts *counts;
};

/* ---- job.c ---- */

void job_run(struct arena *arena, const struct frame_job *job);

/* ---- blocks.c ---- */

/* The same for an algorithm with blocks, which needs no regions. False after an error, such as an index outside its
 * array. */
bool blocks_run(struct arena *arena, const struct frame_job *job);

/* ---- count.c. A mask holds 0 or 1 for each lane. ---- */

/* Whether an iteration's draw is below its level. */
bool iteration_is_chosen(const struct frame_job *job, const struct approx *approx, int rank,
                         const int32_t *coordinates);
/* Adds the events of one operation, which is on the way to `point`, to the site's counts. */
void site_count(const struct frame_job *job, const struct site *site, datum a, datum b, datum result,
                const int64_t *point);
/* Raises the float expression's entry in the frame's `sizes`. */
void size_note(const struct frame_job *job, const sl_expr *e, datum value);

/* The iterations of a definition along a stretch of a row. */
struct stretch {
    const sl_func *func;
    const struct definition *definition;
    const struct row *vars; /* linear, by dimension */
    const int64_t *rvars;   /* by id */
    int count;
};

/* Marks the lanes whose draw is below their level. */
void mask_chosen(const struct frame_job *job, const struct stretch *stretch, uint8_t *mask);
/* Clears the lanes for which the point at `offsets` lies outside the box, or in another tile. */
void mask_reusable(const struct counted_box *counted, const struct stretch *stretch, const int64_t *offsets,
                   uint8_t *mask);
/* Marks the lanes whose point lies in the box. */
void mask_inside(const struct counted_box *counted, int rank, struct row *const *point, int count, uint8_t *mask);

/* A watched site, and the rows that hold its operands and result once its body has run. */
struct probe {
    const struct site *site;
    struct row *a, *b, *result;
};

/* Adds the events of the marked lanes, which write `point`, to the site's counts. */
void probe_count(const struct frame_job *job, const struct probe *probe, struct row *const *point, const uint8_t *mask,
                 int count);

#endif
