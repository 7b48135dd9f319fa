/* Exact arithmetic on integers of any type. Include algorithm.h, not this. */
#ifndef DSL_ALGORITHM_VALUE_H
#define DSL_ALGORITHM_VALUE_H

/* Euclidean: the remainder is never negative. Both give 0 for a divisor of 0. */
wide wide_div(wide a, wide b);
wide wide_mod(wide a, wide b);
/* a / 2^count for a count of 0 or more, rounded down, or to the nearest with halves up. */
wide wide_shift_right(wide a, wide count, bool to_nearest);
/* An operator on numbers, of which `a` has `bits` bits. Exact, but that products and left shifts keep 64 bits. */
wide integer_result(enum op op, int bits, wide a, wide b);
uint64_t integer_converted(sl_type to, wide number, bool saturating);
bool range_holds(struct range range, wide value);

#endif
