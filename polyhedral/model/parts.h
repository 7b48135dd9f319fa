/* What the files of this folder share. */
#ifndef POLYHEDRAL_MODEL_PARTS_H
#define POLYHEDRAL_MODEL_PARTS_H

#include "polyhedral/model/model.h"

/* ---- bodies.c: straight-line code, run symbolically ---- */

struct counter_value {
    const struct rvar *counter;
    struct term *value;
    const struct counter_value *outer;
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
};

struct term *body_value(struct body *body, const sl_expr *e);
void body_write(struct body *body, struct model_array *array, struct term *const *indices, struct term *value);
/* The condition under which a guard or a choice takes its `body`. */
struct term *body_condition(struct body *body, const struct block *block);
/* Runs blocks that have no loops but those that unroll, where `condition` holds. */
void body_run(struct body *body, struct term *condition, block_list blocks);

/* ---- unrolling.c ---- */

/* Whether the loop becomes straight-line code. */
bool loop_unrolls(struct model *m, const struct block *loop, int depth);
/* Whether every loop in the block does. */
bool block_is_straight(struct model *m, const struct block *block, int depth);

/* ---- One pass each ---- */

bool find_statements(struct model *m, enum sinking sinking);
void find_accumulations(struct model *m, struct model_statement *s);
bool expand_temporaries(struct model *m);
void find_dependences(struct model *m);

#endif
