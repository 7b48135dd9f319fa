/* IEEE 754 binary arithmetic for any format: exact results rounded to nearest even, with subnormals.
 * A net carries an encoding. A NaN result has any sign and payload. */
#ifndef HLS_OPERATORS_IEEE_H
#define HLS_OPERATORS_IEEE_H

#include "hls/operators/operators.h"

/* Any that a type can have. One that flushes is given no subnormals, and makes 0 of a result that would be one. */
struct ieee_format {
    int exponent_bits, fraction_bits;
    bool flushes;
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
    struct net *scale;       /* the exponent, but 1 for a subnormal or zero unless the format flushes */
    struct net *is_tiny;     /* subnormal or zero */
    struct net *is_special;  /* infinite or NaN */
    struct net *is_zero, *is_nan;
};

/* What is not used costs nothing. */
struct ieee_fields ieee_unpack(struct module *m, struct ieee_format f, struct net *a);
/* The same value with the top bit of its significand set. The scale may fall below 1. A 0 keeps a significand of 0,
 * unless the format flushes. */
struct ieee_fields ieee_normalize(struct module *m, struct ieee_format f, struct ieee_fields a);

struct net *ieee_pack(struct module *m, struct ieee_format f, struct net *sign, struct net *magnitude);
/* Whether a magnitude, followed by one further bit, is below another. */
struct net *ieee_is_smaller(struct module *m, struct ieee_format f, struct net *a, struct net *below_a, struct net *b,
                            struct net *below_b);
/* magnitude + addend + carry, cut to a magnitude's width. `carry` is 0 or 1, or NULL. */
struct net *ieee_step_up(struct module *m, struct ieee_format f, struct net *magnitude, struct net *addend,
                         struct net *carry);

/* A result before rounding. Bit width - 1 of the significand has the biased exponent `exponent`. The highest one is
 * `zeros` places below that bit, or one place fewer; it may be lower still only where the result is subnormal or 0.
 * A member left NULL is 0. */
struct ieee_exact {
    struct net *sign, *significand, *exponent, *zeros;
    int width;
    struct net *sticky;     /* there are further ones, below the first bit that will be rounded off */
    struct net *is_special; /* overrides the value with an infinity, or a NaN if `is_nan` is set too */
    struct net *is_nan;
    struct net *is_zero; /* in a format that flushes: overrides the value, but not `is_special` */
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
