/* Evaluates a combinational net on a batch of operands at a time, and draws the operands. */
#ifndef TESTS_HELPERS_C_NET_EVALUATOR_H
#define TESTS_HELPERS_C_NET_EVALUATOR_H

#include "hls/circuit/net.h"
#include "hls/operators/operators.h"

enum { BATCH = 64 };

struct evaluator;

struct evaluator *evaluator_new(const struct net *result);
/* Where the BATCH values of an input go. */
wide *evaluator_input(struct evaluator *e, const struct net *input);
/* The BATCH values of the result. */
const wide *evaluator_run(struct evaluator *e);
/* How many operators of one kind the result depends on. */
int evaluator_count(const struct evaluator *e, enum net_op op);

/* An input of exactly this range, or a constant if it holds one value. */
struct net *ranged_input(struct module *m, struct range range);

/* The form of an operator that iterates, with its steps laid out one after the other. */
struct net *unrolled_operator(struct module *m, enum op op, sl_type type, struct net *const *args);

/* OPERATOR_SCALE, by which tests multiply the number of operands that they draw. */
long operator_scale(void);

/* The next number of a seeded sequence; and one below `count`. */
uint64_t draw(uint64_t *state);
int draw_below(uint64_t *state, int count);
/* `width` bits, most often with long runs of ones and zeros. */
uint64_t draw_pattern(uint64_t *state, int width);

#endif
