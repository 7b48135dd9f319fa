/* Shared by classify.c and unrolling.c, which find the shape of one update. */
#ifndef POLYHEDRAL_FLATTEN_CLASSIFIER_H
#define POLYHEDRAL_FLATTEN_CLASSIFIER_H

#include "polyhedral/flatten/flattener.h"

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
void choose_unrolling(struct classifier *c);
const struct nested_layout *choose_layout(struct classifier *c);

#endif
