/* An algorithm's blocks as a polyhedral model: statements with domains, accesses and dependences.
 *
 * A statement is all the straight-line code between two loops. Its guards have become selects, its short loops are
 * unrolled, and what it writes and then reads is passed on inside its terms. So it reads first, and writes last. */
#ifndef POLYHEDRAL_MODEL_MODEL_H
#define POLYHEDRAL_MODEL_MODEL_H

#include "polyhedral/planner/planner.h"

/* Tiles and strips add loops of their own, up to MAX_DIMS. */
enum { DEEPEST_NEST = 12 };

struct model_array {
    const sl_func *func; /* NULL for a flag that the planner has added */
    const char *name;
    sl_type type;
    int rank;
    struct term *extents[MAX_DIMS]; /* NULL along a dimension that expansion has added */
    bool is_local;                  /* nothing outside sees it */
    bool is_slotted;                /* its last index is the slot of a ring */
    /* A scalar that nothing assigns to. It says how much of that input is on the chip, as in struct nest_buffer. */
    struct model_array *arrivals_of;
    struct statement *source; /* of its TERM_READs */
};

struct model_access {
    struct model_statement *statement;
    struct model_array *array;
    struct term *indices[MAX_DIMS];
    struct term *read;  /* NULL for a write */
    struct term *guard; /* of a read it is affine, and holds wherever the value matters */
    struct term *value;
    isl_map *relation;    /* from instances to the elements that they may touch */
    bool is_certain;      /* they do touch them */
    bool is_accumulation; /* the read or the write of an integer sum or the like, which may be taken in any order */
    enum op joint;        /* and its operator */
};

typedef VEC(struct model_access *) access_list;

/* A loop of the source around a statement. */
struct source_loop {
    const struct rvar *counter;
    struct term *value; /* a coordinate, unless the statement is a piece in which the loop has just one value */
};

struct model_statement {
    int id; /* in the order of the source */
    const char *name;
    const struct definition *definition; /* of its main assignment */
    int depth;                           /* its coordinates, outermost first */
    const struct rvar *counters[DEEPEST_NEST];
    VEC(struct source_loop) loops;
    struct term *domain;
    isl_set *instances;
    access_list reads, writes;
    tally_list tallies;
    struct term *signals[SIGNAL_COUNT];
    /* So many of its loops must stay as they are: the innermost open one, and those around that. */
    int fixed;
    /* Of a machine, which is a nest with open loops as one statement: its steps' coordinate, from 1. */
    int step_loop;
    const struct open_steps *open; /* with SIGNAL_GOES_ON */
};

/* Its reads, and then its writes. */
static inline int access_count(const struct model_statement *s)
{
    return s->reads.count + s->writes.count;
}

static inline struct model_access *access_at(const struct model_statement *s, int i)
{
    return i < s->reads.count ? s->reads.at[i] : s->writes.at[i - s->reads.count];
}

typedef VEC(struct model_statement *) model_statements;

/* Pairs of instances that touch one element, the earlier first. At least one of the two writes it. */
struct model_edge {
    struct model_statement *from, *to;
    isl_map *pairs;
    bool is_flow; /* the later one reads */
    bool is_free; /* they are steps of one accumulation, and may change places */
    bool is_local;
};

typedef VEC(struct model_edge) edge_vec;

/* Which statements around a loop move into its first or last iteration, to make a perfect nest. */
enum sinking { SINK_CHEAP, SINK_NONE, SINK_ALL };

struct model {
    struct planner *pl;
    struct terms *t;
    struct solver *solver;
    struct model_shared *shared;
    VEC(struct model_array *) arrays;
    model_statements statements;
    edge_vec edges;
    bool has_sunk, could_sink_more;
};

/* What all the models of one algorithm have in common. */
struct model_shared {
    struct map is_affine, tables, arrays; /* by term, by function, and by source */
    struct map noted_loops;
    uint64_t *nominal; /* the scalars at which schedules are compared */
};

/* ---- model.c ---- */

/* Also gives the solver its context. */
struct model_shared *model_open(struct planner *pl);
/* With its temporaries expanded, and its dependences found. NULL after an error. */
struct model *model_build(struct planner *pl, struct model_shared *shared, enum sinking sinking);
struct model_array *model_array_new(struct model *m, const sl_func *func, const char *name, sl_type type, int rank);
struct model_array *model_array_of(const struct model *m, const struct term *read);

/* ---- affine.c ---- */

bool model_is_affine(struct model *m, struct term *term);
/* An affine condition that holds wherever this one does. */
struct term *model_hull(struct model *m, struct term *condition);
/* term_select, but it gives logic for truth values, and a minimum or a maximum where it is one. */
struct term *select_simply(struct terms *t, struct term *condition, struct term *if_set, struct term *if_clear);
struct term *not_simply(struct terms *t, struct term *condition);

enum overlap { OVERLAP_NEVER, OVERLAP_ALWAYS, OVERLAP_MAYBE };

/* Whether two lists of indices name one element, as far as their spelling shows. */
enum overlap indices_overlap(struct terms *t, int rank, struct term *const *a, struct term *const *b);
struct term *indices_equal(struct terms *t, int rank, struct term *const *a, struct term *const *b);

/* ---- accesses.c ---- */

/* Finds the statement's reads from its writes and tallies, and the relations of them all. */
void model_analyse(struct model *m, struct model_statement *s);
/* Applies a rewriter to its writes, tallies and signals. */
void model_rewrite(struct model *m, struct model_statement *s, struct rewriter *r);
void tally_rewrite(struct arena *arena, struct tally *tally, struct rewriter *r);

/* ---- accumulations.c ---- */

/* `value` where `guard` holds, and else `old`. If it is an accumulation, the guard goes into its operand. */
struct term *guarded_update(struct terms *t, struct term *guard, struct term *value, struct term *old);
/* Holds wherever `value` is not `old`, as far as selects and such operands show. */
struct term *update_may_change(struct terms *t, struct term *value, struct term *old);

/* ---- dependences.c ---- */

/* The pairs of an instance of `a` and a later one of `b`, in the order of the source, that may touch one element. */
isl_map *model_conflicts(struct model *m, const struct model_access *a, const struct model_access *b);
/* How many of the source's loops lie around both. */
int model_common_loops(const struct model_statement *a, const struct model_statement *b);

/* ---- pieces.c ---- */

/* A model in which each statement is cut where one iteration of a loop in `loops` feeds the others, as the pivot's
 * column does in Floyd and Warshall's algorithm. NULL if there is no such place. */
struct model *model_cut(struct model *m, bool (*is_wanted)(const struct model *m, const struct rvar *loop));

/* ---- volumes.c ---- */

/* What each iteration of a loop costs, in clocks. */
struct loop_toll {
    double least, pause;
};

/* Takes the set. About how long a scan of it takes at the nominal sizes, holes included. With no tolls, that is its
 * number of points. */
double model_scan_clocks(struct model *m, isl_set *points, const struct loop_toll *tolls);
double model_volume(struct model *m, isl_set *points);
isl_set *model_at_nominal_sizes(struct model *m, isl_set *points);

/* ---- latencies.c ---- */

struct model_latency {
    double whole;      /* from its first read to its last write */
    double recurrence; /* from a read of an array that it writes */
    bool is_rigid;     /* that path has a slow operator, so registers cannot close it in a clock */
};

struct model_latency model_latency(struct model *m, const struct model_statement *s);

#endif
