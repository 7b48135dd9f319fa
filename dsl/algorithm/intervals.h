/* Bounds on an expression, and its value. Include algorithm.h, not this. */
#ifndef DSL_ALGORITHM_INTERVALS_H
#define DSL_ALGORITHM_INTERVALS_H

/* ---- Bounds, by interval arithmetic ---- */

struct bounds_cache {
    struct arena *arena; /* with none, nothing is cached */
    struct map found;
};

/* The caller's `leaf` gives bounds on each variable, reduction variable, scalar and read.
 *
 * With the cache, an operator or a read that is shared is bounded once. A cached result serves only walks with the same
 * `stamp`, so the caller takes a new stamp whenever its leaves change. */
struct bounds_walk {
    struct bounds (*leaf)(void *context, const sl_expr *e);
    void *context;
    struct bounds_cache *cache;
    int stamp;
};

struct bounds expr_bounds(const struct bounds_walk *walk, const sl_expr *e);

/* The leaves that most callers want. Where a member is NULL, such a leaf can have any value of its type.
 * Results are cached, so the members must not change. */
struct intervals {
    struct bounds_cache cache;
    const struct range *vars;     /* by dimension */
    const struct region *regions; /* for the values that are read */
    bool scalars_are_reset;
};

/* Bounds on an expression of a finished algorithm, or of one that is still being built. */
struct bounds interval_of(struct intervals *intervals, const sl_expr *e);
/* Whether it has one value. */
bool interval_is_point(struct intervals *intervals, const sl_expr *e, uint64_t *value);

/* ---- Values ---- */

struct cached_value {
    uint64_t stamp;
    datum value;
};

/* The leaves' values. The cache is optional, and needs a new stamp, above 0, for each new point. */
struct expr_point {
    const uint64_t *scalars;    /* by id, or NULL for their reset values */
    const int64_t *vars;        /* by dimension */
    struct cached_value *cache; /* by expression, or NULL */
    uint64_t stamp;
    const int64_t *rvars; /* by id */
};

/* The value of an expression that holds no reads. */
datum expr_value(const struct expr_point *point, const sl_expr *e);

#endif
