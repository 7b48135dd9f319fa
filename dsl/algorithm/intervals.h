/* Bounds on single expressions. Include algorithm.h, not this. */
#ifndef DSL_ALGORITHM_INTERVALS_H
#define DSL_ALGORITHM_INTERVALS_H

/* What is left NULL can be any value of its type. It keeps what it finds, so its members must not change. */
struct intervals {
    struct arena *arena;
    const struct range *vars;     /* by dimension */
    const struct region *regions; /* for the values that are read */
    bool scalars_are_reset;
    struct map found;
};

/* Of an expression, or of what the builder gave for one. */
struct bounds interval_of(struct intervals *intervals, const sl_expr *e);
/* Whether it has one value. */
bool interval_is_point(struct intervals *intervals, const sl_expr *e, uint64_t *value);

#endif
