/* Updates with inner reductions. inner.c turns one reduction into terms, layout.c chooses how an update is laid out,
 * finished.c sorts its reads of itself, nested.c makes its statement, and rows.c keeps a row of points as one tuple. */
#ifndef POLYHEDRAL_FLATTEN_NESTED_H
#define POLYHEDRAL_FLATTEN_NESTED_H

#include "polyhedral/flatten/classifier.h"

/* A row is the points that the update's innermost variable walks, such as the states of a trellis. */
enum layout_kind {
    LAYOUT_POINTS,       /* the row is a dimension like any other */
    LAYOUT_SIDE_BY_SIDE, /* the row is one tuple, and one step computes all of it */
    LAYOUT_SHIFTED       /* the row is one tuple, and each step shifts a point into it */
};

enum inner_mode {
    INNER_UNROLLED,
    INNER_SERIAL, /* it has loops of the statement, and the point is finished at their last step */
    INNER_RUNNING /* it is taken of a shifted row while that is computed, and kept with it */
};

struct inner_use {
    const sl_expr *read;
    enum inner_mode mode;
    int64_t offsets[MAX_RANK]; /* of a running one: from the written point to the row that it reads */
};

struct nested_layout {
    enum layout_kind kind;
    int row_dim; /* the function's dimension along a row that is a tuple; else -1 */
    int64_t row_length;
    VEC(struct inner_use) uses; /* the inner reductions that stand directly in the update */
};

/* ---- inner.c ---- */

/* The scope of one step of an inner reduction that `outer` reads at `args`, with its reduction variables yet to be set.
 */
struct scope inner_scope(const struct scope *outer, const sl_func *inner, struct term *const *args);
struct term **inner_start(struct flattener *fl, const sl_func *inner);
/* The results after the scope's step, which happens only where `guard` holds. */
struct term **inner_step(struct scope *scope, const sl_func *inner, struct term **so_far, struct term *guard);
/* The value of a reduction variable after so many steps. Adds to `guard` that it has that many. */
struct term *rvar_after(struct flattener *fl, const struct rvar *rvar, struct term *steps, int64_t most,
                        struct term **guard);
/* The most steps of an inner reduction's own loops. */
double inner_steps(const sl_func *inner);

/* ---- What one statement's files share ---- */

/* What the reads of finished points show of one of the function's dimensions. */
struct self_reach {
    struct extreme lo, hi; /* the coordinates that are walked or read */
    struct range back;     /* from the point read to the point written */
    bool moves;            /* some read is at another coordinate */
    bool varies;           /* at no constant distance */
    bool carries;          /* it is the outermost dimension in which some read differs from the written point */
    bool carries_far;      /* and that read is at no constant distance */
};

struct nester {
    struct flattener *fl;
    struct terms *t;
    const struct func_instance *instance;
    const struct definition *update;
    const struct update_shape *shape;
    const struct nested_layout *layout;
    const struct version *before;
    struct statement *s;

    /* By the function's dimensions. */
    int dim_of[MAX_RANK];                     /* the statement's, or -1 */
    struct term *point[MAX_RANK];             /* the present point */
    struct term *lo[MAX_RANK], *hi[MAX_RANK]; /* what the update walks; NULL along a pure variable */
    struct self_reach reach[MAX_RANK];

    struct term *inside;           /* the update comes to the present point, or row */
    struct term *domain;           /* that, and the statement's loops are within their bounds */
    struct term *limits[MAX_DIMS]; /* its part for each of the statement's dimensions, or NULL */
    struct map sightings;
    struct term **row; /* side by side: the row's values, as far as the steps have come */
    int64_t row_done;
};

/* ---- finished.c ---- */

/* Where a read of the function itself finds its point. A row that is a tuple counts as one point. */
struct sighting {
    struct term *is_finished, *is_here;
    struct term *coords[MAX_DIMS]; /* in the statement, where it is finished */
};
const struct sighting *sight(struct nester *n, struct term *const *args);
/* Once all reads are sighted: gives the statement's dimensions their regions, directions and distances. */
void settle_reach(struct nester *n);

/* ---- nested.c ---- */

/* The coordinate as the steps see it: of no use outside what the update walks. */
struct term *walked_coordinate(struct nester *n, int d, struct term *coordinate);
/* The scope of the step that writes `point`. */
struct scope step_scope(struct nester *n, struct term *const *point);
/* An element of the function at the present point, before the update. */
struct term *value_before(struct nester *n, int index);
/* An element of the function after the scope's step. */
struct term *value_after(struct nester *n, struct scope *scope, int index);
/* Notes that the statement's newest dimension runs from `lo` to `hi`. */
void limit_dimension(struct nester *n, struct term *lo, struct term *hi);
/* Gives the statement further values, and returns the index of the first. */
int add_values(struct nester *n, int count, const sl_type *types);

/* ---- rows.c ---- */

void define_side_by_side(struct nester *n);
void define_shifted(struct nester *n);
/* An element of the point at coordinate `at` of the row at the statement's `coords`, or `outside`. */
struct term *read_row(struct nester *n, struct term *const *coords, struct term *at, int index, struct term *outside);
/* The same in the present row, if an earlier step has written the point. */
struct term *read_present_row(struct nester *n, struct term *at, int index, struct term *otherwise);

#endif
