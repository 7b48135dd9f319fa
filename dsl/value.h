/* Arithmetic that the files of this folder share. */
#ifndef DSL_VALUE_H
#define DSL_VALUE_H

#include "dsl/dsl.h"

/* Euclidean: the remainder is never negative. Both give 0 for a divisor of 0. */
wide wide_div(wide a, wide b);
wide wide_mod(wide a, wide b);
/* a / 2^count for a count of 0 or more, rounded down, or to the nearest with halves up. */
wide wide_shift_right(wide a, wide count, bool to_nearest);
bool range_holds(struct range range, wide value);

#endif
