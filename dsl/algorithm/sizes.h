/* Run-time sizes, and the extents that are made of them. Include algorithm.h, not this. */
#ifndef DSL_ALGORITHM_SIZES_H
#define DSL_ALGORITHM_SIZES_H

/* The values that software may give a size or an integer parameter. */
struct range scalar_range(const struct scalar *scalar);

/* The value of an extent. `scalars` holds a value for each of p->scalars; NULL stands for their reset values. */
int64_t extent_value(const sl_expr *extent, const uint64_t *scalars);
/* Its least and its greatest value as each size varies over its range. W - K is not greatest at the maxima. */
struct range extent_range(const sl_expr *extent);

/* The extents of buffers and boundaries that depend on sizes, each once. Sizes are legal if all these are 1 or more. */
struct expr_order sized_extents(const sl_pipeline *p);
/* Raises each size's `least` above the values that are legal with no other sizes. */
void sizes_find_least(sl_pipeline *p);
/* A value for each of p->scalars: the least of a size, and 0 for a parameter. */
uint64_t *least_sizes(struct arena *arena, const sl_pipeline *p);
/* Refuses sizes that are not legal together. */
bool sizes_check(const sl_pipeline *p, struct diag *diag, const uint64_t *scalars);

#endif
