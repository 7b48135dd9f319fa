/* Common subexpressions in sums of signed powers of two, as plain numbers. Only the pipeliner includes this. */
#ifndef HLS_PIPELINER_DIGITS_H
#define HLS_PIPELINER_DIGITS_H

#include "support/support.h"

/* variable * 2^shift, or its negative. */
struct digit {
    int variable, shift;
    bool is_negative;
};
typedef VEC(struct digit) digit_sum;

struct digit_variable {
    int width;
    struct digit parts[2]; /* of one that was made: it is their sum */
    VEC(int) sums;         /* those that have had a digit of it */
};

struct digit_sums {
    struct arena *arena;
    VEC(struct digit_variable) variables;
    VEC(digit_sum) sums;
};

/* Makes a new variable of each pair of digits that occurs more than once, and puts it in their place. The time grows
 * with the square of a sum's length. */
void eliminate_common_pairs(struct digit_sums *problem);

#endif
