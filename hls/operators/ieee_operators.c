/* Chooses the lowering of each IEEE 754 operator, and lowers those that need no rounding step. */
#include "hls/operators/arith.h"
#include "hls/operators/ieee.h"

struct net *ieee_negate(struct module *m, struct ieee_format f, struct net *a)
{
    struct ieee_fields x = ieee_unpack(m, f, a);
    return ieee_pack(m, f, net_not(m, x.sign), x.magnitude);
}

/* OP_EQ, OP_LT or OP_LE. */
static struct net *compare(struct module *m, enum op op, struct ieee_format f, struct net *first, struct net *second)
{
    struct ieee_fields a = ieee_unpack(m, f, first);
    struct ieee_fields b = ieee_unpack(m, f, second);
    struct net *are_zeros = net_and(m, a.is_zero, b.is_zero);
    if (op == OP_EQ)
        return net_or(m, are_zeros, net_and(m, net_eq(m, first, second), net_not(m, b.is_nan)));

    /* Negative numbers run the other way. A bit below the magnitudes settles ties, so one comparator serves both. */
    struct net *sign = net_is_const(a.sign, NULL) ? a.sign : b.sign;
    struct net *tie = op == OP_LT ? sign : net_not(m, sign);
    struct net *is_less = net_xor(m, sign, ieee_is_smaller(m, f, a.magnitude, net_const(m, 0), b.magnitude, tie));
    is_less = net_mux(m, net_xor(m, a.sign, b.sign), a.sign, is_less);
    return zero_if(m, net_or(m, a.is_nan, b.is_nan), net_mux(m, are_zeros, net_const(m, op == OP_LE), is_less));
}

/* OP_FLOOR, OP_CEIL or OP_ROUND. From 1 on, this adds to the encoding and clears the bits below the units. */
static struct net *to_whole(struct module *m, enum op op, struct ieee_format f, struct net *a)
{
    struct ieee_fields x = ieee_unpack(m, f, a);
    int width = f.exponent_bits + f.fraction_bits;
    wide one = ieee_bias(f) * power_of_two(f.fraction_bits);
    struct net *all = net_const(m, power_of_two(f.fraction_bits) - 1);
    struct net *below = shift_right(m, all, known_at_least(m, add_const(m, x.exponent, -ieee_bias(f)), 0), NULL);
    struct net *sum;
    struct net *becomes_one;
    if (op == OP_ROUND) {
        struct net *under_half = net_shr(m, below, 1);
        /* From 1 to 2 the units bit is the exponent's lowest, which is 1 like the hidden bit. */
        struct net *is_odd = is_nonzero(m, net_and(m, net_shr(m, x.magnitude, 1), net_xor(m, below, under_half)));
        sum = ieee_step_up(m, f, x.magnitude, under_half, is_odd);
        becomes_one = net_and(m, is_equal_to(m, x.exponent, ieee_bias(f) - 1), is_nonzero(m, x.fraction));
        if (ieee_bias(f) == 1) /* a half is subnormal */
            becomes_one = is_at_least(m, x.magnitude, one / 2 + 1);
    } else {
        struct net *shrinks = op == OP_CEIL ? x.sign : net_not(m, x.sign);
        sum = ieee_step_up(m, f, x.magnitude, zero_if(m, shrinks, below), NULL);
        becomes_one = net_not(m, net_or(m, shrinks, x.is_zero));
    }
    struct net *whole = net_and(m, sum, net_xor(m, below, net_const(m, 2 * (power_of_two(width - 1) - 1) + 1)));
    if (ieee_bias(f) + 1 < f.fraction_bits) /* even the top exponent leaves bits below the units */
        whole = net_mux(m, x.is_special, x.magnitude, whole);
    struct net *small = net_mux(m, becomes_one, net_const(m, one), net_const(m, 0));
    return ieee_pack(m, f, x.sign, net_mux(m, is_below(m, x.exponent, ieee_bias(f)), small, whole));
}

static struct net *arithmetic(struct module *m, enum op op, struct ieee_format f, struct net *a, struct net *b)
{
    switch (op) {
    case OP_ADD:
        return ieee_add(m, f, a, b);
    case OP_SUB:
        return ieee_add(m, f, a, ieee_negate(m, f, b));
    case OP_MUL:
        return ieee_multiply(m, f, a, b);
    case OP_DIV:
        return ieee_divide(m, f, a, b, NULL);
    case OP_SQRT:
        return ieee_sqrt(m, f, a, NULL);
    default:
        return to_whole(m, op, f, a);
    }
}

struct net *ieee_operator(struct module *m, enum op op, struct ieee_format f, struct net *a, struct net *b)
{
    switch (op) {
    case OP_NEG:
        return ieee_negate(m, f, a);
    case OP_ABS:
        return ieee_unpack(m, f, a).magnitude;
    case OP_MIN:
        return net_mux(m, compare(m, OP_LT, f, a, b), a, b);
    case OP_MAX:
        return net_mux(m, compare(m, OP_LT, f, b, a), a, b);
    case OP_NE:
        return net_not(m, compare(m, OP_EQ, f, a, b));
    case OP_EQ:
    case OP_LT:
    case OP_LE:
        return compare(m, op, f, a, b);
    default:
        break;
    }
    bool was_rigid = graph_rigid(m, true);
    struct net *result = arithmetic(m, op, f, a, b);
    graph_rigid(m, was_rigid);
    return result;
}
