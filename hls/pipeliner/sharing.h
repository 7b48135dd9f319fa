/* Operators that several calls share. Only the pipeliner's own files include this.
 *
 * A call is a node with a fixed latency. The operator behind it is a unit: a small pipeline of its own in the outer
 * module, which moves with the same enable, and has a multiplexer for each operand. A pool is the units of one kind.
 * Giving each call a level at which one of them is free is modulo scheduling.
 *
 * calls.c     records calls in the graph
 * pools.c     decides which of them share, and which become ordinary operators after all
 * bookings.c  says when two calls collide, and finds a call its level and its unit
 * units.c     builds the units */
#ifndef HLS_PIPELINER_SHARING_H
#define HLS_PIPELINER_SHARING_H

#include "hls/pipeliner/nodes.h"

/* OP_MUL with more than two operands is a sum of products. */
struct operation {
    enum op op;
    sl_type type, arg_types[2];
    int operand_count;
    const struct iteration *iteration; /* if it is the loop inside an iterative operator; the fields above are unset */
};

struct call {
    struct operation operation;
    int activity; /* equal for calls that the same items need */
    int64_t spacing;
    uint32_t turns;
    bool keeps_result;
    struct pool *pool; /* NULL if it is to be an ordinary operator */

    /* In the outer module, once it is emitted. */
    struct net **operands;
    struct net *comes; /* an item that needs it is at the level before */
};

struct unit {
    VEC(struct pipeline_node *) calls;
    const char *name;
    int section;
    struct net **operands; /* registers */
    struct net *starts;    /* a wire: a call's operands have just been loaded, or for a loop, are being loaded */
    struct net *result;
};

struct pool {
    struct operation operation;
    net_list calls;       /* in the graph as it was recorded */
    struct range *ranges; /* by operand, over all calls */
    int result_bits;      /* that any call needs */
    bool iterates;
    int free_dsp_blocks, dsp_blocks; /* that a unit may use, and that it does */
    int most_calls;                  /* of one unit */
    int least_units;                 /* so many are opened before a call is put off */

    int choice_bits, choice_levels;   /* the multiplexers decode so many bits of a call's number in each level */
    int delay, latency, output_delay; /* as for a node */
    int occupancy;                    /* the clocks from one call until a unit can take the next */
    VEC(struct unit *) units;
};

static inline bool node_is_call(const struct pipeline_node *node)
{
    return node->kind == NODE_VALUE && node->net->op == NET_CALL;
}

/* ---- calls.c ---- */

/* The operation as combinational nets. */
struct net *operation_lower(struct module *m, const struct operation *operation, struct net *const *operands);
/* The start of a key for a map: the operator and its types. */
struct text operation_key(struct arena *arena, const struct operation *operation);
/* The net of a call. The last of its arguments says which items need it. */
struct net *call_new(struct module *graph, struct call call, struct range range, int width, struct net **args);
/* What takes the call's place in the new graph, once the pools are formed. */
struct net *call_rewritten(struct rewrite *r, const struct net *net, struct net **args);

/* ---- pools.c ---- */

/* Sets the pool of every call in `order`, and p->pools. */
void form_pools(struct rewrite *r, net_list order);

/* ---- bookings.c ---- */

/* Raises the call's level to the first at which a unit is free, and books that. With `adds_units` the level stays, and
 * a new unit is opened if need be. */
void book_unit(const struct pipeline *p, struct pipeline_node *node, bool adds_units);
/* Does nothing to a node that has no booking. */
void cancel_booking(struct pipeline_node *node);
/* Whether the call's unit is free for it at its present level. */
bool booking_holds(const struct pipeline *p, const struct pipeline_node *node);

/* ---- units.c ---- */

/* Fills in the pool's times and DSP blocks, by building a unit on trial. */
void pool_measure(const struct pipeline *p, struct pool *pool);
/* Hands a call's operands to its unit. Returns its result, which is there node->latency levels later. */
struct net *unit_call(struct pipeline *p, const struct pipeline_node *node, struct net **operands, struct net *comes,
                      struct net *enable);
/* Builds the multiplexers, once every call has been made. */
void units_connect(struct pipeline *p, struct net *enable);

#endif
