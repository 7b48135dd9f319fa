/* The stages of an algorithm with blocks. Include plan.h, not this. docs/nests.md walks through an example.
 *
 * Each stage is a loop nest whose bounds may depend on its outer loops. Its loops are the dimensions of its one
 * statement, outermost first, and TERM_COORD d is the value of loop d. Those values, in that order, are the *place* of
 * a step. Stages share buffers, which are RAMs that they change in place, and waits keep their steps in order. */
#ifndef POLYHEDRAL_PLAN_NEST_H
#define POLYHEDRAL_PLAN_NEST_H

/* Index i lies in bank (i - lowest) % banks, at word (i - lowest) % size / banks. `size` is a multiple of `banks`. */
struct buffer_dim {
    int64_t lowest, size;
    int banks;
    bool is_folded; /* else no index that matters lies beyond `size` */
};

/* An array, or a part of one, on the chip. Dimension 0 is the innermost. */
struct nest_buffer {
    const char *name, *reason;
    sl_type type;
    int id, rank;
    struct buffer_dim dims[MAX_DIMS];
    bool is_stored; /* a stage sends it to a port, and shares a read port with the others for that */
    /* Of a scalar that no stage writes: it is the first index, along the outermost dimension, that `arrival` has yet to
     * load. It has all its bits set once there is none, or always if that is NULL. */
    bool counts_arrivals;
    const struct transfer *arrival;
    /* Of an outbox, which is no RAM: its writes queue up for this port, in their order. Those of a step that have the
     * same `port` are one entry, of `entry_size` neighbours along dimension 0. Entries that follow each other along
     * dimension `along` leave as one burst. Its reads are gathered, once all that has queued up is in memory. */
    struct plan_port *outbox;
    int entry_size, along;
};

/* A step reads all that it needs before it writes anything. */
struct nest_access {
    struct nest_buffer *buffer;
    struct term *indices[MAX_DIMS];
    struct term *read;          /* of a read: what stands for its value in the stage's terms */
    struct term *guard, *value; /* of a write */
    /* The reads of one port never need two words of a bank, and each further port is a copy of the RAM. The same holds
     * of writes, but there each further port is one more clock for the step. Where two meet in a word, the later wins.
     */
    int port;
};

typedef VEC(struct nest_access) nest_access_list;

/* Where `when` holds, a step waits until the other stage has finished every step whose place begins with `need` or with
 * less. With `is_open`, those that begin with `need` itself need not be finished. A depth of 0 means all its steps. */
struct nest_wait {
    struct stage *on;
    struct term *when, *need[MAX_DIMS];
    int depth;
    bool is_open;
    const char *reason;
};

enum nest_kind {
    NEST_COMPUTE, /* those that have ports of RAMs or operators in common take turns */
    NEST_REQUEST, /* each step hands a DMA one box */
    NEST_LOAD,    /* each step takes a beat from a port, and `writes` has its elements */
    NEST_STORE    /* each step gives a port a beat, and `reads` has its elements */
};

/* What the stages of a transfer have in common. Dimensions are the port's, which do not count channels. */
struct transfer {
    struct plan_port *port;
    struct stage *request, *mover; /* only a port in memory has a request */
    int lanes;
    struct term *lo[MAX_RANK], *hi[MAX_RANK]; /* the box, in the loops of the request */
    int64_t largest[MAX_RANK];
    bool is_reversed[MAX_RANK];
    /* Another stage needs to know when a box is in memory. So the next is requested only then, and until then the
     * request's step counts as unfinished. */
    bool is_awaited;
    bool has_short_queue; /* its DMA must do with less memory than it would like */
};

/* Truth values that a step tells the control. Each may be NULL. */
enum nest_signal {
    SIGNAL_GOES_ON,  /* the innermost open loop around needs another iteration */
    SIGNAL_OVERRUNS, /* it has none left */
    SIGNAL_STRAYS,   /* an index from data lies outside its array */
    SIGNAL_MATTERS,  /* without it, nothing will use what the step writes */
    SIGNAL_COUNT
};

/* The innermost loop jumps over the iterations that an approximation level skips. */
struct nest_jump {
    struct tally choice;    /* the stage's only one */
    struct term *must_step; /* where a step has something to do even so */
    term_list extents;      /* in terms of the sizes; their product is at least the number of choices */
};

/* A stage shows that an iteration is finished by coming to the next. So that must be known to it beforehand. */
enum { OPEN_LOOP_LAG = 2 };

/* How many iterations an open loop of a stage takes, as the estimate needs to know. */
struct open_steps {
    const struct rvar *first;         /* the source's loop whose runs are its own */
    VEC(const struct rvar *) counted; /* each iteration of these is a step, which takes one of the `slots` */
    const struct rvar *item;          /* the innermost loop of a ring, or NULL */
    int slots;
    int64_t fewest, usual; /* if every open loop ends at once; and a guess */
};

struct nest {
    enum nest_kind kind;
    /* Its `values` are registers, which pass from each step to the next. TERM_PARTIAL reads them. */
    struct statement *statement;
    /* By loop: that it has any iteration, and that those around it do. If not, it takes one step that does nothing, at
     * the low end of its range. So all the stages inside a loop see each of its iterations. */
    struct term *exists[MAX_DIMS];
    const void *scopes[MAX_DIMS];  /* by loop: alike in all the stages that lie in it; NULL for the loops of a box */
    struct range places[MAX_DIMS]; /* the loops' values, and those that waits on it name */
    term_list terms;               /* all those of a step, operands first */
    double steps;                  /* about those of a frame */
    nest_access_list reads, writes;
    VEC(struct nest_wait) waits;
    struct transfer *transfer; /* unless it computes */
    struct term *is_real;      /* that the step has something to do, if it is a transfer's */
    int slots;                 /* the clocks of a step's writes */
    /* By loop, or NULL. Where it holds, nothing is left to do in the present run of that loop, which may end early. */
    struct term *is_idle[MAX_DIMS];
    struct nest_jump *jump; /* or NULL */

    struct term *signals[SIGNAL_COUNT];
    /* By open loop that the stages end together, or NULL: the one that has SIGNAL_GOES_ON for it, and a step in each of
     * its iterations. The loop ends OPEN_LOOP_LAG iterations after the first that clears the signal. Those do nothing.
     */
    struct stage *ended_by[MAX_DIMS];
    const struct open_steps *open[MAX_DIMS]; /* by loop that the data ends, or NULL */
};

/* The residues that an index can have: first, first + step, and so on below the dimension's banks. */
struct bank_choice {
    int first, step;
};

struct bank_choice access_banks(struct terms *t, const struct nest_access *access, int d);
/* `bank` has a number for each dimension. */
bool access_may_use(struct terms *t, const struct nest_access *access, const int *bank);
/* Steps through the banks. False after the last. */
bool buffer_next_bank(const struct nest_buffer *buffer, int *bank);
int64_t buffer_words(const struct nest_buffer *buffer); /* of one bank */
/* Whether a - b is a constant, and which. */
bool index_distance(struct terms *t, struct term *a, struct term *b, int64_t *distance);
void nest_print(struct text *text, const struct plan *plan);

#endif
