/* IEEE 754 binary arithmetic for any format: exact results rounded to nearest even, with subnormals.
 * A net carries an encoding. A NaN result has any sign and payload. */
#ifndef HLS_OPERATORS_IEEE_H
#define HLS_OPERATORS_IEEE_H

#include "hls/operators/operators.h"

/* The fraction has from 2 to 56 bits, and at least two fewer than the bias: then no square root is subnormal, and
 * the product of two subnormals is 0. */
struct ieee_format {
    int exponent_bits, fraction_bits;
};

struct ieee_format ieee_format_of(sl_type type);
int ieee_bias(struct ieee_format f);
/* The exponent field of infinities and NaNs. */
int ieee_top_exponent(struct ieee_format f);

/* A finite value is significand * 2^(scale - bias - fraction_bits). */
struct ieee_fields {
    struct net *sign, *magnitude; /* the encoding's top bit, and the rest */
    struct net *exponent, *fraction;
    struct net *significand; /* the fraction under its hidden bit */
    struct net *scale;       /* the exponent, but 1 for a subnormal or zero */
    struct net *is_tiny;     /* subnormal or zero */
    struct net *is_special;  /* infinite or NaN */
    struct net *is_zero, *is_nan;
};

/* What is not used costs nothing. */
struct ieee_fields ieee_unpack(struct module *m, struct ieee_format f, struct net *a);
/* The same value with the top bit of its significand set, unless it is 0. The scale may fall below 1. */
struct ieee_fields ieee_normalize(struct module *m, struct ieee_format f, struct ieee_fields a);

/* A result before rounding. Bit width - 1 of the significand has the biased exponent `exponent`. The highest one is
 * `zeros` places below that bit, or one place fewer; it may be lower still only where the result is subnormal or 0.
 * A member left NULL is 0. */
struct ieee_exact {
    struct net *sign, *significand, *exponent, *zeros;
    int width;
    struct net *sticky;     /* there are further ones, below the first bit that will be rounded off */
    struct net *is_special; /* overrides the value with an infinity, or a NaN if `is_nan` is set too */
    struct net *is_nan;
};

struct net *ieee_round(struct module *m, struct ieee_format f, struct ieee_exact x);

/* An operator from OP_NEG on. One of a single operand ignores `b`. */
struct net *ieee_operator(struct module *m, enum op op, struct ieee_format f, struct net *a, struct net *b);
struct net *ieee_negate(struct module *m, struct ieee_format f, struct net *a);
struct net *ieee_add(struct module *m, struct ieee_format f, struct net *first, struct net *second);
struct net *ieee_multiply(struct module *m, struct ieee_format f, struct net *first, struct net *second);
/* Normalises each operand first. That is more logic, but nearly half of it depends on one operand alone. */
struct net *ieee_multiply_shared(struct module *m, struct ieee_format f, struct net *first, struct net *second);
/* Without a `repeater` these two are arrays. */
struct net *ieee_divide(struct module *m, struct ieee_format f, struct net *first, struct net *second,
                        struct repeater *repeater);
struct net *ieee_sqrt(struct module *m, struct ieee_format f, struct net *operand, struct repeater *repeater);

struct net *ieee_convert(struct module *m, struct ieee_format to, struct ieee_format from, struct net *a);
struct net *ieee_from_integer(struct module *m, struct ieee_format f, struct net *a);
/* Truncates, and saturates to `to`, the range of an integer type. A NaN gives 0. */
struct net *ieee_to_integer(struct module *m, struct ieee_format f, struct net *a, struct range to);

#endif
