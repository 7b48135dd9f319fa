/* Arithmetic that the files of this folder share. */
#ifndef DSL_VALUE_H
#define DSL_VALUE_H

#include "dsl/dsl.h"

/* Euclidean: the remainder is never negative. Both give 0 for a divisor of 0. */
wide wide_div(wide a, wide b);
wide wide_mod(wide a, wide b);
/* a / 2^count for a count of 0 or more, rounded down, or to the nearest with halves up. */
wide wide_shift_right(wide a, wide count, bool to_nearest);
/* An operator on numbers, of which `a` has `bits` bits. Exact, but that products and left shifts keep 64 bits. */
wide integer_result(enum op op, int bits, wide a, wide b);
uint64_t integer_converted(sl_type to, wide number, bool saturating);
bool range_holds(struct range range, wide value);

/* An expression, in one of the definitions that hold it. */
struct expr_site {
    const sl_func *func;
    const struct definition *definition;
    const sl_expr *expr;
};

/* Bounds on each expression, at the points of its definition that are needed and at the largest sizes. */
struct bounds *regions_bound(struct arena *arena, const sl_pipeline *p, int count, const struct expr_site *sites);

#endif
