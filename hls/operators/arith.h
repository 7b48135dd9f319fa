/* Integer building blocks that the operators share. Only their files include this. */
#ifndef HLS_OPERATORS_ARITH_H
#define HLS_OPERATORS_ARITH_H

#include "hls/operators/operators.h"

/* ---- bitwise.c ---- */

wide power_of_two(int exponent);
/* The bits of a number that is not negative, none for 0; and the zeros below the lowest one of a number that has one.
 */
int bit_length(wide value);
int trailing_zeros(wide value);

struct net *bit_at(struct module *m, struct net *a, int index);
struct net *is_nonzero(struct module *m, struct net *a);
struct net *is_negative(struct module *m, struct net *a);
struct net *is_equal_to(struct module *m, struct net *a, wide value);
struct net *is_below(struct module *m, struct net *a, wide bound);
struct net *is_at_least(struct module *m, struct net *a, wide bound);
struct net *add_const(struct module *m, struct net *a, wide value);
struct net *zero_if(struct module *m, struct net *condition, struct net *a);
struct net *invert_if(struct module *m, struct net *condition, struct net *a);
struct net *negate_if(struct module *m, struct net *condition, struct net *a);
struct net *magnitude_of(struct module *m, struct net *a);
/* net_assume, for bounds that may be wider than the net's range, or miss it. */
struct net *known_within(struct module *m, struct net *a, wide lo, wide hi);
struct net *known_at_least(struct module *m, struct net *a, wide lo);
/* high * 2^width + low, for a `low` in [0, 2^width). */
struct net *append_bits(struct module *m, struct net *high, struct net *low, int width);

/* The low `width` bits of a * 2^count, read as signed or unsigned. The count is not negative. */
struct net *shift_left(struct module *m, struct net *a, struct net *count, int width, bool is_signed);
/* a / 2^count rounded down. The count is not negative. `lost`, unless NULL, says whether ones were shifted out. */
struct net *shift_right(struct module *m, struct net *a, struct net *count, struct net **lost);
/* The zeros above the highest one among the low `width` bits; width - 1 if there is none. */
struct net *highest_one(struct module *m, struct net *a, int width);
/* The same, but `width` if there is none. */
struct net *leading_zeros(struct module *m, struct net *a, int width);
struct net *count_ones(struct module *m, struct net *a, int width);

/* ---- multiply.c ---- */

/* A number with the same low `keep` bits as a * b, and a * b itself where that fits them. Neither has over 64 bits. */
struct net *multiply(struct module *m, struct net *a, struct net *b, int keep);

/* ---- divide.c ---- */

struct division {
    struct net *quotient, *remainder;
};

/* Euclidean. Both results are 0 for a divisor of 0. Without a `repeater` it is an array. */
struct division divide(struct module *m, struct net *a, struct net *b, struct repeater *repeater);

/* ---- iterative.c ---- */

/* For numbers that are not negative, and a quotient of at most `steps` bits. */
struct division iterated_division(struct module *m, struct net *a, struct net *b, int steps, struct repeater *repeater);
/* The square root of a * 2^width, rounded down, for an `a` of `width` bits. */
struct net *iterated_root(struct module *m, struct net *a, int width, struct repeater *repeater);

#endif
