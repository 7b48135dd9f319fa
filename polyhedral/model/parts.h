/* What the files of this folder share. */
#ifndef POLYHEDRAL_MODEL_PARTS_H
#define POLYHEDRAL_MODEL_PARTS_H

#include "polyhedral/model/model.h"

/* ---- bodies.c: straight-line code, run symbolically ---- */

struct counter_value {
    const struct rvar *counter;
    struct term *value;
    const struct counter_value *outer;
    struct model_array *cell; /* in a machine, this holds it in place of `value` */
};

/* A ring need not wait for the whole of an input. A slot whose element is still on its way just passes its turn. */
struct arrivals {
    bool may_pass;    /* the present code can */
    struct map cells; /* by function. One that other code reads has the map itself in place of a cell. */
};

struct body {
    struct model *m;
    const struct counter_value *counters;
    struct term *domain;
    term_list path; /* the conditions of the guards that are open */
    /* In order. A guard leaves out the conditions that were open when the write was made and still are. */
    access_list writes;
    int branch_start; /* the first write inside the innermost open guard */
    tally_list tallies;
    const struct definition *definition;
    int64_t assignments;
    struct term *signals[SIGNAL_COUNT];
    /* In a ring: the slot whose turn it is, and by function the arrays that stand for its scalars. */
    struct term *slot;
    const struct map *slotted;
    struct arrivals *arrivals;
    struct term *misses; /* it has read an element that may not have arrived; or NULL */
};

struct term *body_value(struct body *body, const sl_expr *e);
void body_write(struct body *body, struct model_array *array, struct term *const *indices, struct term *value);
/* The array that stands for a function. */
struct model_array *body_array(struct body *body, const sl_func *func);
/* For a scalar, or the slot's element of one that is slotted. */
struct term *body_cell(struct body *body, struct model_array *cell);
void body_set_cell(struct body *body, struct model_array *cell, struct term *value);
/* The condition under which a guard or a choice takes its `body`. */
struct term *body_condition(struct body *body, const struct block *block);
/* Runs blocks that have no loops but those that unroll, where `condition` holds. */
void body_run(struct body *body, struct term *condition, block_list blocks);

/* ---- forks.c ---- */

/* Two copies of a body that go separate ways, each knowing which. A side that is not taken is to be left alone. */
struct fork {
    struct term *condition;
    struct body sides[2];
    bool is_taken[2];
};

struct fork fork_open(const struct body *body, struct term *condition);
/* Makes the body do what the sides have done. */
void fork_close(struct body *body, const struct fork *fork);

/* ---- unrolling.c ---- */

/* Whether the loop becomes straight-line code. */
bool loop_unrolls(struct model *m, const struct block *loop, int depth);
/* Whether every loop in the block does. */
bool block_is_straight(struct model *m, const struct block *block, int depth);

/* ---- statements.c ---- */

/* Code that has moved into a loop, and runs only where `when` holds. */
struct sunk {
    block_list blocks;
    struct term *when;
};

/* An open loop, and what says that its iteration is a real one. */
struct open_loop {
    const struct block *loop;
    struct term *is_running;
    const struct open_loop *outer;
};

/* What lies around the blocks in hand. */
struct surroundings {
    const struct counter_value *counters;
    int depth;
    struct term *domain;
    struct term *guard; /* what the domain cannot say. It reads nothing but flags. */
    VEC(struct sunk) before, after;
    const struct open_loop *open;
    int fixed; /* as in a statement */
};

struct body body_at(struct model *m, const struct surroundings *at);
/* NULL if it would do nothing. */
struct model_statement *add_statement(struct model *m, const struct surroundings *at, const struct body *body);
/* A model of just this loop, with its statements and no more, and with no machines. */
struct model *model_of_loop(struct model *m, struct surroundings at, const struct block *loop);

/* ---- privacy.c ---- */

/* Whether it is a local scalar that brings no value into an iteration of the loop, and takes none out of the loop. */
bool is_private_to(const struct model *m, const sl_func *func, const struct block *loop);
/* Whether each item of a ring can have a copy of its own: of such a scalar, or of a small array that is declared in it.
 */
bool can_lie_in_slots(const struct model *m, const sl_func *func, const struct block *item);

/* ---- machine_choice.c, machines.c ---- */

/* How a loop with open ones in it, or an open one, can be a machine. */
struct machine_form {
    bool is_possible;
    int ring_loops; /* so many loops, from this one inwards, have independent iterations that take turns. It may be 0.
                     */
};

struct machine_form choose_machine(struct model *m, const struct surroundings *at, const struct block *loop);
void add_machine(struct model *m, struct surroundings at, const struct block *loop, int ring_loops);

/* ---- One pass each ---- */

bool find_statements(struct model *m, enum sinking sinking);
void find_accumulations(struct model *m, struct model_statement *s);
bool expand_temporaries(struct model *m);
void find_dependences(struct model *m);

#endif
