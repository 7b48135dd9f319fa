/* Blocks while they are being built, and what makes an algorithm with blocks ready for the other layers. */
#ifndef DSL_BUILDER_BLOCKS_H
#define DSL_BUILDER_BLOCKS_H

#include "dsl/builder/lower.h"

/* ---- blocks.c. Each of these adds to the innermost open body. ---- */

/* An assignment whose indices and value are shared expressions. NULL after an error. */
struct block *block_assign(sl_pipeline *p, sl_func *array, sl_expr *const *indices, sl_expr *value);
/* Opens a loop whose bounds are shared expressions, and returns its counter. NULL after an error. */
struct rvar *block_begin_loop(sl_pipeline *p, const char *name, sl_expr *min, sl_expr *extent);
void block_begin_guard(sl_pipeline *p, sl_expr *condition);
/* A local array that no name leads to, with constant extents. NULL after an error. */
sl_func *block_temporary(sl_pipeline *p, const char *name, sl_type type, int rank, const int64_t *extents);

/* ---- prune.c ---- */

/* Drops the blocks that feed no output, marks the arrays and tables that the others need, and numbers their counters
 * and choices in the order of the source. */
bool blocks_prune(sl_pipeline *p);

#endif
