/* The points that software computes, by interval arithmetic. Include algorithm.h, not this. */
#ifndef DSL_ALGORITHM_REGIONS_H
#define DSL_ALGORITHM_REGIONS_H

struct box {
    int64_t min[MAX_RANK], extent[MAX_RANK];
};

/* A region covers every point that the outputs depend on, and perhaps more. */
struct region {
    /* For each definition, the points that must be right after it; its pure variables run over these. The first box
     * holds the others, and an update's writes outside it do not matter. NULL if no point is needed. */
    struct box *boxes;
    struct bounds *values; /* of each element of the function, at any point */
    /* Every dimension of every definition is pure and no point is reused, so that a point can be computed by itself. */
    bool is_pointwise;
    /* About how many points the first box has, and how often the functions that need them read one. */
    double points, reads;
    /* It is read so sparsely, or is so large, that it is better computed at each read than stored. Never so if it is
     * an output, a state's `next`, approximated or watched. Always so for an inner reduction. */
    bool is_on_demand;
};

/* A region for each of p->funcs, at these sizes and any parameters, or NULL after an error: a function that must be
 * stored is too large. */
struct region *regions_estimate(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars);

/* An iteration of a definition counts if the point that it writes lies in the box. Bodies are chosen outside it too.
 * Along a dimension with a `tile` above 0, tiles begin at `tile_origin` plus each multiple of it, and an approximate
 * body reads no point of another tile. */
struct counted_box {
    bool is_needed; /* else no iteration counts */
    struct box box;
    int64_t tile_origin[MAX_RANK], tile[MAX_RANK];
};

/* Gives the box of a definition that is approximated or holds a watched site. It covers every point that an output
 * depends on. */
struct counted_boxes {
    void (*find)(const void *context, const sl_func *func, const struct definition *definition, const uint64_t *scalars,
                 struct counted_box *box);
    const void *context;
};

/* regions_estimate, widened so that every counted iteration can be run. */
struct region *regions_covering(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars,
                                struct counted_boxes counted);

/* An expression, in one of the definitions that hold it. */
struct expr_site {
    const sl_func *func;
    const struct definition *definition;
    const sl_expr *expr;
};

/* Bounds on each expression, at the points of its definition that are needed and at the largest sizes. */
struct bounds *regions_bound(struct arena *arena, const sl_pipeline *p, int count, const struct expr_site *sites);

#endif
