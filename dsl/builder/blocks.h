/* Blocks while they are being built, and what makes an algorithm with blocks ready for the other layers. */
#ifndef DSL_BUILDER_BLOCKS_H
#define DSL_BUILDER_BLOCKS_H

#include "dsl/builder/draft.h"

/* ---- blocks.c. Each of these adds to the innermost open body. ---- */

void block_append(sl_pipeline *p, struct block *block);
/* An assignment whose indices and value are shared expressions. NULL after an error. */
struct block *block_assign(sl_pipeline *p, sl_func *array, sl_expr *const *indices, sl_expr *value);
/* Opens a loop whose bounds are shared expressions, and returns its counter. NULL after an error. */
struct rvar *block_begin_loop(sl_pipeline *p, const char *name, sl_expr *min, sl_expr *extent);
void block_begin_guard(sl_pipeline *p, sl_expr *condition);
/* A local array that no name leads to, with constant extents. NULL after an error. */
sl_func *block_temporary(sl_pipeline *p, const char *name, sl_type type, int rank, const int64_t *extents);

/* ---- spans.c: the points at which blocks and outputs need each function, as sums of sizes. They cover every point
 * that is read, and perhaps more: conditions do not narrow them. ---- */

/* A constant plus multiples of atoms, which are i32 expressions. No atom stands twice. */
struct index_sum {
    wide constant;
    VEC(struct multiple {
        sl_expr *atom;
        wide factor;
    })
    terms;
};

/* Both ends are included, and their atoms are made of sizes. */
struct index_span {
    struct index_sum low, high;
};

struct span_box {
    bool is_needed;
    struct index_span of[MAX_RANK];
};

/* By function id, a box for each definition, as in struct region; NULL for one that is not needed, or is not defined. A
 * reduction has none, since it is computed where it is read. */
struct span_box **spans_infer(sl_pipeline *p);

sl_expr *sum_expr(sl_pipeline *p, struct index_sum sum);
/* The number of points in a span. */
struct index_sum span_extent(sl_pipeline *p, struct index_span span);
/* Its values over all sizes. */
struct range sum_range(sl_pipeline *p, struct index_sum sum);
/* Whether the span is 0 to `extent` - 1 at all sizes. */
bool span_is_whole(sl_pipeline *p, struct index_span span, sl_expr *extent);

/* ---- nests.c ---- */

/* Whether the update has an update_bound, and reads inputs that the chip cannot hold. */
bool update_is_sparse(sl_pipeline *p, const sl_func *func, const struct definition *update);
/* Whether the data picks the points that it writes, of an output that the chip cannot hold. */
bool update_is_far_scatter(sl_pipeline *p, const sl_func *func, const struct definition *update);
/* Turns functions, reductions and boundary rules into blocks and their reads. */
bool nests_make(sl_pipeline *p);

/* ---- prune.c ---- */

/* Drops the blocks that feed no output, marks the arrays and tables that the others need, and numbers their counters
 * and choices in the order of the source. */
bool blocks_prune(sl_pipeline *p);

#endif
