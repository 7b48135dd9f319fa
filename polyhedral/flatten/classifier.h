/* Shared by classify.c, unrolling.c and pace.c, which find the shape of one update. */
#ifndef POLYHEDRAL_FLATTEN_CLASSIFIER_H
#define POLYHEDRAL_FLATTEN_CLASSIFIER_H

#include "polyhedral/flatten/flattener.h"

/* A reduction of up to so many steps keeps the pace whatever each costs, and shares operators if it has clocks to
 * spare.  */
enum { SHORT_REDUCTION = 64 };

struct classifier {
    struct flattener *fl;
    const sl_func *func;
    const struct definition *update;
    struct update_shape *shape;
    struct scope scope; /* dimension d is coordinate d, and the reduction variables follow */
    struct term *place[MAX_RANK];
    VEC(const sl_expr *) self_reads;
    struct map seen;
    struct statement *steps; /* stands in for the update, to give its coordinates their ranges */
};

/* Bit r is set if the term uses reduction variable r. */
uint32_t rvars_in(const struct classifier *c, const struct term *term);
/* The update's steps, without their reads. Loop r is reduction variable r, and the dimensions follow. */
struct loop_nest nest_of(struct classifier *c);
/* By function; NULL if they are too large to work out. */
const struct region *estimated_regions(struct flattener *fl);
void choose_unrolling(struct classifier *c);
const struct nested_layout *choose_layout(struct classifier *c);
/* The variables to unroll where no directive speaks of them. An extent is 0 if it is set at run time. */
uint32_t unrolled_by_default(struct classifier *c, const int64_t *extents, bool scatters);

#endif
