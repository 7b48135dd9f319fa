/* Shared by the two halves of flattening: reads and instances (flatten.c), and updates (updates.c, classify.c). */
#ifndef POLYHEDRAL_FLATTEN_FLATTENER_H
#define POLYHEDRAL_FLATTEN_FLATTENER_H

#include "polyhedral/flatten/flatten.h"

/* docs/language.md lists these limits. A read takes as much of the stack as several operators do. */
enum { LONGEST_CHAIN = 12000, DEPTH_OF_A_READ = 5, MOST_TERMS = 1 << 19 };

struct flattener {
    struct planner *pl;
    struct terms *t;
    struct map versions, shapes, origins, wrappers;
    struct map watched;                               /* from a definition to a site_list */
    struct statement **sources, **continued, **stubs; /* by function */
    struct arrival **arrivals;
    const struct region *regions; /* by function, once they have been asked for; see pace.c */
    bool has_asked_for_regions;
    int depth; /* of the conversion in progress */
};

/* A function after its first `count` definitions, with some dimensions fixed. The other dimensions, in their order,
 * are the coordinates of its terms. */
struct func_instance {
    const sl_func *func;
    struct term *fixed[MAX_RANK];
    int64_t count;
};

struct version {
    struct term **values;
    struct term **stored;    /* the same values, as a reader at other points gets them */
    struct statement *array; /* if its last definition is a scatter */
    const struct definition *definition;
    bool is_tuple_of_row; /* one dimension chooses among the values of a statement */
};

/* What the names in one definition stand for. */
struct scope {
    struct flattener *fl;
    const struct definition *definition;
    struct term *vars[MAX_RANK];
    struct term *rvars[MAX_DIMS]; /* in the definition's order */
    bool is_symbolic;             /* reads are only compared, so they make no statements */
    const sl_func *self;
    struct term *(*read_self)(struct scope *scope, const sl_expr *read, struct term **args);
    void *context;
    struct map done;
    struct map inner_results; /* by inner reduction; one that is not here is unrolled */
};

struct term *convert(struct scope *scope, const sl_expr *e);
struct term *convert_extent(struct flattener *fl, const sl_expr *e);
struct version *version_of(struct flattener *fl, const struct func_instance *instance);
/* Element `index` of a function after `count` definitions, without its boundary rule. */
struct term *read_version(struct flattener *fl, const sl_func *func, int count, struct term *const *args, int index);
/* The term for each dimension of the function: fixed, or a coordinate. */
void instance_point(struct flattener *fl, const struct func_instance *instance, struct term **point);
/* A statement with the instance's free dimensions, and no values yet. */
struct statement *instance_statement(struct flattener *fl, const struct func_instance *instance,
                                     enum statement_kind kind, const struct definition *definition);
struct term **reads_here(struct flattener *fl, struct statement *s);

/* ---- bodies.c ---- */

typedef VEC(const struct site *) site_list;

void find_watched(struct flattener *fl);
/* Whether it is approximated or watched. */
bool is_counted(const struct flattener *fl, const struct definition *definition);
/* Whether the approximate body of the pure definition reads the function at another index of dimension d. */
bool reuses_along(struct flattener *fl, const sl_func *func, int d);
/* The values that one step of the scope's definition gives; `old` are the point's before it, or NULL. Appends what the
 * step counts, where `guard` holds. */
struct term **convert_bodies(struct scope *scope, const sl_func *func, struct term *const *old, struct term *guard,
                             tally_list *tallies);
/* Gives the tallies to the statement that takes those steps. */
void count_in(struct flattener *fl, const struct func_instance *instance, struct statement *s, tally_list tallies);

/* ---- ports.c, continuous.c ---- */

const char *dimension_name(const sl_func *func, int d);
/* The channels that a buffer's statement has as values, in place of dimension 0; or 0. */
int channels_of(const struct flattener *fl, const sl_func *func);
/* A table, or a gathered input. */
bool is_table(const struct flattener *fl, const sl_func *func);
/* A statement over the whole of a buffer, with its port. It is among the roots, unless tiles load it as they need. */
struct statement *buffer_statement(struct flattener *fl, enum statement_kind kind, const sl_func *func);
/* The statement of an input, a state's past or a table. */
struct statement *source_statement(struct flattener *fl, const sl_func *func);
/* What readers read of it: for a continuous input, that reaches back into earlier frames. */
struct statement *continued_statement(struct flattener *fl, const sl_func *func);
/* Makes the two the sides of one state. */
void pair_ports(struct statement *input, struct statement *output);
/* Makes the roots, and so all that they read. */
void flatten_ports(struct flattener *fl);

/* ---- registers.c ---- */

void find_origins(struct flattener *fl);
/* Whether a function is costly, and depends on registers but on no input. */
bool may_be_refilled(struct flattener *fl, const sl_func *func);

/* ---- arrival.c ---- */

struct arrival {
    uint32_t in_turn;       /* the dimensions along which its points come one after the other */
    int channels[MAX_RANK]; /* by dimension: how many channels of an input it stands for, or 0 */
};
const struct arrival *arrival_of(struct flattener *fl, const sl_func *func);
/* Whether each step of the update needs a new point of an input, so that unrolling it would gain nothing. */
bool steps_arrive_in_turn(struct flattener *fl, const sl_func *func, const struct definition *update);

/* ---- classify.c ---- */

enum update_kind {
    UPDATE_LOCAL,      /* each point's new value follows from its own old one, perhaps through a reduction */
    UPDATE_RECURRENCE, /* each point is written once, and may read earlier rows, and points at constant distances */
    UPDATE_NESTED,     /* each point is written once, and inner reductions read others */
    UPDATE_SCATTER     /* anything else */
};

enum self_read { SELF_SAME_POINT, SELF_EARLIER, SELF_NOT_YET_UPDATED };

struct update_shape {
    enum update_kind kind;
    bool is_order_free, is_sum;
    struct updated_dim {
        bool is_pure, can_fix;
        bool is_chained; /* a recurrence's slice at one index follows from earlier slices alone, as a map does */
        int rvar;        /* its index is offset + stride * this variable, which is in no other index; else -1 */
        int stride;
        struct term *offset;
        int64_t distance; /* how many steps back a recurrence reads */
        bool reads_ahead; /* a recurrence reads anywhere along it, in earlier rows */
    } dims[MAX_RANK];
    struct {
        bool is_bound, is_unrolled;
    } rvars[MAX_DIMS];
    struct map self_reads;
    const struct nested_layout *layout; /* of an UPDATE_NESTED */
};

const struct update_shape *classify_update(struct flattener *fl, const sl_func *func, const struct definition *update);
enum self_read classify_self_read(const struct update_shape *shape, const sl_expr *read);

/* ---- updates.c ---- */

/* The values of `version`, whose last definition is an update. Sets its array, if it has one. */
struct term **apply_update(struct flattener *fl, const struct func_instance *instance, struct version *version);

/* ---- nested.c, inner.c ---- */

/* The same for an UPDATE_NESTED. */
struct term **apply_nested(struct flattener *fl, const struct func_instance *instance, const struct version *before,
                           struct version *version);
/* An element of an inner reduction's result, at the scope's step. */
struct term *read_inner(struct scope *scope, const sl_expr *read, struct term **args);

#endif
