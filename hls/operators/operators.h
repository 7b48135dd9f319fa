/* The language's operators as combinational nets, in steps small enough for a pipeline to cut between them. */
#ifndef HLS_OPERATORS_OPERATORS_H
#define HLS_OPERATORS_OPERATORS_H

#include "dsl/algorithm/algorithm.h"
#include "hls/circuit/circuit.h"

/* An operator from OP_CAST on. An integer's net carries its value, and a float's its encoding, within type_range. */
struct net *lower_operator(struct module *m, enum op op, sl_type type, const sl_type *arg_types,
                           struct net *const *args);

/* The same for a float operator whose operands are no larger than `sizes`. If `flushes`, neither they nor its results
 * are subnormal. */
struct net *lower_bounded_float(struct module *m, enum op op, sl_type type, sl_type operand_type,
                                struct net *const *args, const double *sizes, bool flushes);

/* A float product that is smaller where both its operands go into several such products, as in a grid of lanes. */
struct net *lower_grid_product(struct module *m, sl_type type, struct net *a, struct net *b);

enum { MOST_ITERATED_VALUES = 3 };

/* A computation that takes the same step a fixed number of times. */
struct iteration {
    void (*step)(struct module *m, struct net **values); /* replaces each value by the next */
    int steps, value_count;
    struct range ranges[MOST_ITERATED_VALUES];
};

/* Whatever builds the loop around an iteration's step. `repeat` replaces the first values by the last. */
struct repeater {
    void (*repeat)(struct repeater *repeater, const struct iteration *iteration, struct net **values);
};

/* Whether the operator has a form that iterates: a division, a remainder or a square root. */
bool operator_can_iterate(enum op op, sl_type type);
/* That form. It has no loop where an array would be as small, as it is for a constant divisor. */
struct net *lower_iterated(struct module *m, enum op op, sl_type type, struct net *const *args,
                           struct repeater *repeater);

/* a / divisor rounded down, and what remains, for a constant divisor > 0. */
struct net *net_div_const(struct module *m, struct net *a, wide divisor);
struct net *net_mod_const(struct module *m, struct net *a, wide divisor);
/* The greater of two, or the less. */
struct net *net_extremum(struct module *m, struct net *a, struct net *b, bool is_max);
/* choices[index]; any of them where the index is outside [0, count). */
struct net *net_choose(struct module *m, struct net *index, struct net *const *choices, int count);

/* A maths function whose caller makes the exact products within it, as on a multiplier that they share. */
struct maths_builder {
    struct module *module;
    struct net *(*multiply)(void *context, struct net *a, struct net *b); /* NULL for a multiplier each */
    void *context;
};
struct net *maths_build(const struct maths_builder *m, enum op op, struct net *a, struct net *b);

#endif
