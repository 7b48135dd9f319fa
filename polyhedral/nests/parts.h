/* What the files of this folder share. */
#ifndef POLYHEDRAL_NESTS_PARTS_H
#define POLYHEDRAL_NESTS_PARTS_H

#include "polyhedral/nests/nests.h"
#include "polyhedral/scheduler/scheduler.h"

enum { SMALL_CHIP_BITS = 200000, OUTBOX_BITS = 24000 };

/* A node of the schedule, with the bounds of its loop if it is one. */
struct scope {
    const struct schedule_node *node;
    struct scope *parent;
    VEC(struct scope *) children;
    int depth; /* the loops around it, and its own */
    struct dim loop;
    struct term *exists;
    isl_set *scanned; /* the iterations of those loops */
    struct leaf *leaf;
};

/* A statement in a stage. Its terms are of the rows' values, which are a loop's value times its lanes, plus a lane. */
struct leaf_member {
    struct model_statement *s;
    isl_map *steps; /* from its instances */
    struct term *coordinates[DEEPEST_NEST];
};

/* How a stage gets at the values of a buffer without its RAM. */
struct shortcut {
    int held_loops; /* the innermost so many keep to one element, which stays in a register meanwhile */
    int reach;      /* what was written up to so many steps ago comes from registers */
    int window;     /* elements are read up to so many steps before they are needed */
};

struct leaf {
    int id; /* in the order of the schedule */
    struct scope *scope;
    struct scope *loops[MAX_DIMS];
    int depth;
    int shared; /* the outer loops that other stages are in too */
    int inner;  /* the innermost of its own loops that can have two iterations, or -1 */
    VEC(struct leaf_member) members;
    double steps, latency;
    int prologue; /* steps before each run of `inner`, which fill the windows */
    isl_set *scanned;
    struct map shortcuts; /* by holding */
    struct stage *stage;
};

/* A buffer that serves some of the accesses to an array, throughout one iteration of the outer `depth` loops around a
 * scope. That is a round. Unless the array is local and the round is the frame, transfers fill and empty it. */
struct holding {
    struct model_array *array;
    access_list accesses;
    struct scope *scope;
    int depth;
    bool is_written, is_read;
    bool is_outbox;
    uint32_t dropped; /* the dimensions of a local array along which no two elements are live at once */
    struct plan_port *port;

    /* From rounds to boxes of elements. The last two are NULL where nothing moves. */
    isl_map *box, *loaded, *stored;
    /* Transfers and stages wait for each other slice by slice. A slice is sign * the index along `slide`. With
     * `has_rounds` that is a further dimension, which counts the iterations of the innermost loop around. The loops
     * outside those of a slice are the `epoch` ones, and a new iteration of those waits for all of the one before. */
    int slide, sign, epoch;
    bool has_rounds, is_sliding;
    int64_t extents[MAX_DIMS]; /* the most indices that are live at once */
    struct range ranges[MAX_DIMS];

    struct nest_buffer *buffer;
    struct statement *source;
    int least_lanes, lanes; /* of its transfers */
    struct transfer *load, *store;
    double bits;
};

typedef VEC(struct holding *) holding_list;

struct nest_planner {
    struct planner *pl;
    struct terms *t;
    struct solver *solver;
    struct model *m;
    struct scope *root;
    struct phase *phase;
    VEC(struct leaf *) leaves;
    struct leaf **leaf_of; /* by statement */
    double clocks;         /* about those of a frame */
    holding_list holdings;
    struct map holding_of; /* by access */
    struct map ports;      /* by array */
    bool is_frugal;        /* memory is short, so a copy of a RAM counts for much */
};

/* ---- loops.c ---- */

/* A stage whose loops are the outer `depth` around a scope. */
struct stage *nest_stage_new(struct nest_planner *np, enum nest_kind kind, const char *name, const struct scope *scope,
                             int depth);
/* Adds it to the phase, once its loops are final. */
void nest_stage_list(struct nest_planner *np, struct stage *stage);
/* The relation itself if it has few pieces, and else one piece that holds it. It must lie within the sizes' context. */
isl_map *roughly(isl_map *relation);
/* From the domain of a relation to all the values between the least and the greatest of each dimension. */
isl_map *box_around(isl_map *relation);
/* The least or the greatest value of one dimension of such a box, wherever it has any. It keeps the box. */
struct term *end_of(struct nest_planner *np, isl_map *box, int d, bool is_upper);
/* Takes a set as a relation from its first `count` dimensions to the others. */
isl_map *cut_after(isl_set *set, int count);
isl_map *keep_inputs(isl_map *relation, int count);
isl_map *keep_outputs(isl_map *relation, int count);
const struct scope *scope_at(const struct scope *scope, int depth);
/* The loops around both. */
int common_depth(const struct scope *a, const struct scope *b);
bool scope_holds(const struct scope *outer, const struct scope *inner);
/* A term of a statement in terms of its stage's rows. */
struct term *in_rows(struct nest_planner *np, const struct model_statement *s, struct term *term);
isl_map *steps_of(struct nest_planner *np, const struct model_statement *s);

/* ---- lockstep.c. Each gives NULL where there are no copies, or where only the exact answer will do. ---- */

/* The iterations of the scope's loops in which copies may run the statement. */
isl_set *whole_tiles(struct nest_planner *np, const struct scope *scope, const struct model_statement *s);
/* From the reader's steps to the earlier ones of the same stage in which the write may touch its element. */
isl_map *earlier_in_lockstep(struct nest_planner *np, const struct model_access *write,
                             const struct model_access *read);

/* ---- holdings.c ---- */

struct holding *holding_for(const struct nest_planner *np, const struct model_access *access);
struct shortcut *shortcut_for(struct nest_planner *np, struct leaf *leaf, const struct holding *h);
/* Takes a relation to elements of the array, and puts 0 for the indices that the holding has dropped. */
isl_map *without_dropped(const struct holding *h, isl_map *elements);
/* From the steps of its stage to the elements that the access may touch. */
isl_map *touched_by(struct nest_planner *np, const struct holding *h, const struct model_access *access);

/* ---- boxes.c ---- */

/* Whether a box for just this write would hold nothing that the other writes in that round, bar its own element. */
bool box_spares(struct nest_planner *np, const struct holding *h, const struct model_access *write,
                const struct model_access *other);
/* Fills in what the holding moves, how it slides, and its extents. */
void measure_holding(struct nest_planner *np, struct holding *h);
/* From a stage's outer loops, as many as matter, to the slices that it touches; or just writes. NULL if there are none.
 */
isl_map *slices_touched(struct nest_planner *np, const struct holding *h, struct leaf *leaf, bool only_writes);
/* A window reads an element some steps before the one that needs it. Takes a relation from outer loops of the stage. */
isl_map *with_earlier_steps(struct nest_planner *np, const struct leaf *leaf, isl_map *touched, int window);
/* Again, now that the stages have their windows and the transfers their lanes. */
void measure_slices(struct nest_planner *np, struct holding *h);

/* ---- folds.c ---- */

/* From the stage's steps to the elements that it writes, or touches in any way. NULL if there are none. */
isl_map *leaf_touches(struct nest_planner *np, const struct holding *h, const struct leaf *leaf, bool only_writes);
/* The extents of a local array that stays on the chip. */
void fold_local(struct nest_planner *np, struct holding *h);
/* From the steps of one stage to those of another that do not come before them. Both may be cut to outer loops. */
isl_map *not_before(isl_map *early, isl_map *late, const struct leaf *first, const struct leaf *second);

/* ---- ports.c ---- */

bool make_ports(struct nest_planner *np);
/* A scratch buffer for a local array. */
struct plan_port *scratch_port(struct nest_planner *np, const struct holding *h);
/* 1 if the port's dimensions leave out the array's first, which holds the channels. */
int channel_rank(const struct holding *h);

/* ---- steps.c, registers.c ---- */

struct step_access {
    struct nest_access access;
    struct holding *holding;
    const struct model_access *origin;
    bool is_total; /* the value of a write is the element's even where the guard fails */
};

typedef VEC(struct step_access *) step_accesses;

/* What one step does, lane after lane. The guard of a read says where it matters. */
struct step {
    struct nest_planner *np;
    struct leaf *leaf;
    struct term *context; /* what is known of the loops */
    step_accesses reads, writes;
    struct map read_of; /* by term */
    tally_list tallies;
    struct term *signals[SIGNAL_COUNT];
};

void build_step(struct nest_planner *np, struct leaf *leaf);
/* From the reader's steps to the earlier ones of the same stage and round in which the write may touch its element. */
isl_map *earlier_writes(struct nest_planner *np, const struct model_access *write, const struct model_access *read);
/* Chooses the shortcuts, and returns the prologue that its windows need. */
int choose_shortcuts(struct step *step);
/* Takes them, and gives the result to the stage. */
void take_shortcuts(struct step *step);

/* ---- outboxes.c ---- */

/* Whether the holding could be one, and whether it should be even if it fits the chip. */
bool can_be_outbox(struct nest_planner *np, const struct holding *h);
bool is_list(struct nest_planner *np, const struct holding *h);
void make_outbox(struct nest_planner *np, struct holding *h);
/* In place of bank_holding. */
void group_entries(struct nest_planner *np, struct holding *h);

/* ---- open_loops.c ---- */

/* Tells the stage which of its loops the data ends. */
void find_open_loops(struct nest_planner *np, struct stage *stage, const struct scope *scope);
/* Once there are transfers: gives each count of arrivals its own. */
void find_arrivals(struct nest_planner *np);
/* Whether the stage looks for itself at how much of the holding has been loaded. */
bool watches_arrivals(const struct leaf *leaf, const struct holding *h);

/* ---- skips.c ---- */

/* Once the stage has its step. */
void find_skips(struct step *step);

/* ---- waits.c ---- */

/* For the other stage's steps in the present iteration of the outer `depth` loops, or with `is_open` just those before.
 */
void wait_for_iteration(struct nest_planner *np, struct stage *stage, struct stage *on, int depth, bool is_open,
                        const char *reason);
/* Takes the relation, which leads from outer loops of the stage to those of the other. Gives up, and returns false, if
 * the wait would have more than `most` pieces. */
bool wait_exactly(struct nest_planner *np, struct stage *stage, struct stage *on, isl_map *needs, int most,
                  const char *reason);
/* A slice takes the place of one that is a whole buffer before it, or of any in the last epoch. Takes the relations,
 * which lead from each stage's steps to its slices. */
void wait_for_room(struct nest_planner *np, const struct holding *h, struct stage *stage, isl_map *own,
                   struct stage *on, isl_map *other);

/* ---- turns.c ---- */

/* Orders a computing stage with the other ones. */
void take_turns(struct nest_planner *np, struct leaf *leaf);

/* ---- banks.c ---- */

/* Gives the buffer its banks and sizes, and the accesses their ports. */
void bank_holding(struct nest_planner *np, struct holding *h);

#endif
