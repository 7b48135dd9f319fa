/* The language's operators as combinational nets, in steps small enough for a pipeline to cut between them. */
#ifndef HLS_OPERATORS_OPERATORS_H
#define HLS_OPERATORS_OPERATORS_H

#include "dsl/algorithm/algorithm.h"
#include "hls/circuit/circuit.h"

/* An operator from OP_CAST on. An integer's net carries its value, and a float's its encoding, within type_range. */
struct net *lower_operator(struct module *m, enum op op, sl_type type, const sl_type *arg_types,
                           struct net *const *args);

/* a / divisor rounded down, and what remains, for a constant divisor > 0. */
struct net *net_div_const(struct module *m, struct net *a, wide divisor);
struct net *net_mod_const(struct module *m, struct net *a, wide divisor);
/* The greater of two, or the less. */
struct net *net_extremum(struct module *m, struct net *a, struct net *b, bool is_max);
/* choices[index]; any of them where the index is outside [0, count). */
struct net *net_choose(struct module *m, struct net *index, struct net *const *choices, int count);

#endif
