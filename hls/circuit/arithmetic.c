/* Builders of sums, products and comparisons. */
#include "hls/circuit/net.h"

static struct net *binary(struct module *m, enum net_op op, struct range range, struct net *a, struct net *b)
{
    return net_shared(m, (struct net){.op = op, .range = range, .arg_count = 2, .args = (struct net *[]){a, b}});
}

static struct net *too_wide(struct module *m, enum net_op op, struct net *a, const struct net *b)
{
    module_fault(m, "the %s of nets of %d and %d bits is too wide", net_op_name(op), a->width, b->width);
    return a;
}

static bool equals(const struct net *net, wide value)
{
    return net->op == NET_CONST && net->range.lo == value;
}

static bool is_offset(const struct net *net)
{
    return net->op == NET_ADD && net->args[1]->op == NET_CONST;
}

static bool is_negation(const struct net *net)
{
    return net->op == NET_SUB && equals(net->args[0], 0);
}

bool net_goes_second(const struct net *a, const struct net *b)
{
    return (a->op == NET_CONST) != (b->op == NET_CONST) ? a->op == NET_CONST : a->id > b->id;
}

static int common_zeros(const struct net *a, const struct net *b)
{
    return MIN(net_low_zeros(a), net_low_zeros(b));
}

struct net *net_add(struct module *m, struct net *a, struct net *b)
{
    if (net_goes_second(a, b))
        return net_add(m, b, a);
    struct range r;
    if (net_is_bus(a) || net_is_bus(b) || __builtin_add_overflow(a->range.lo, b->range.lo, &r.lo) ||
        __builtin_add_overflow(a->range.hi, b->range.hi, &r.hi))
        return too_wide(m, NET_ADD, a, b);
    if (r.lo == r.hi)
        return net_const(m, r.lo);
    if (equals(b, 0))
        return a;
    if (a == b)
        return net_shl(m, a, 1);
    if (b->op == NET_CONST && is_offset(a))
        return net_add(m, a->args[0], net_add(m, a->args[1], b));
    if (is_negation(a) || is_negation(b))
        return is_negation(b) ? net_sub(m, a, b->args[1]) : net_sub(m, b, a->args[1]);
    int zeros = common_zeros(a, b);
    if (zeros)
        return net_shl(m, net_add(m, net_shr(m, a, zeros), net_shr(m, b, zeros)), zeros);
    return binary(m, NET_ADD, r, a, b);
}

struct net *net_sub(struct module *m, struct net *a, struct net *b)
{
    struct range r;
    if (net_is_bus(a) || net_is_bus(b) || __builtin_sub_overflow(a->range.lo, b->range.hi, &r.lo) ||
        __builtin_sub_overflow(a->range.hi, b->range.lo, &r.hi))
        return too_wide(m, NET_SUB, a, b);
    if (a == b || r.lo == r.hi)
        return net_const(m, a == b ? 0 : r.lo);
    if (b->op == NET_CONST && b->width <= MAX_NUMBER_BITS)
        return net_add(m, a, net_const(m, -b->range.lo));
    if (is_negation(b))
        return net_add(m, a, b->args[1]);
    if (a->op == NET_ADD && (a->args[0] == b || a->args[1] == b))
        return a->args[a->args[0] == b];
    if (equals(a, 1) && net_is_flag(b))
        return net_not(m, b);
    int zeros = common_zeros(a, b);
    if (zeros)
        return net_shl(m, net_sub(m, net_shr(m, a, zeros), net_shr(m, b, zeros)), zeros);
    return binary(m, NET_SUB, r, a, b);
}

bool range_product(struct range a, struct range b, struct range *product)
{
    for (int i = 0; i < 4; i++) {
        wide corner = 0;
        if (__builtin_mul_overflow(i & 1 ? a.hi : a.lo, i & 2 ? b.hi : b.lo, &corner))
            return false;
        *product = i ? range_union(*product, (struct range){corner, corner}) : (struct range){corner, corner};
    }
    return true;
}

int signed_digits(wide value, struct signed_digit digits[MAX_SIGNED_DIGITS])
{
    int count = 0;
    for (int shift = 0; value; shift++, value >>= 1) {
        if (!(value & 1))
            continue;
        /* A run of ones becomes a difference, except in 3, where a sum is as short and needs no inverters. */
        bool is_negative = (value & 2) && value != 3;
        digits[count++] = (struct signed_digit){shift, is_negative};
        value = is_negative ? ((value >> 1) + 1) * 2 : value - 1;
    }
    return count;
}

/* a * factor as a balanced tree over the factor's digits. Halves with the same pattern share their adders. */
static struct net *scaled(struct module *m, struct net *a, wide factor)
{
    struct signed_digit digits[MAX_SIGNED_DIGITS];
    int count = signed_digits(factor, digits);
    if (count == 0)
        return net_const(m, 0);
    if (digits[0].shift)
        return net_shl(m, scaled(m, a, factor >> digits[0].shift), digits[0].shift);
    if (count == 1)
        return factor > 0 ? a : net_sub(m, net_const(m, 0), a);
    wide low = 0;
    for (int i = 0; i < count / 2; i++)
        low += (digits[i].is_negative ? -1 : 1) * ((wide)1 << digits[i].shift);
    wide high = factor - low;
    struct net *sum = low < 0    ? net_sub(m, scaled(m, a, high), scaled(m, a, -low))
                      : high < 0 ? net_sub(m, scaled(m, a, low), scaled(m, a, -high))
                                 : net_add(m, scaled(m, a, high), scaled(m, a, low));
    struct range r;
    return range_product(a->range, (struct range){factor, factor}, &r) ? net_assume(m, sum, r) : sum;
}

struct net *net_mul(struct module *m, struct net *a, struct net *b)
{
    if (net_goes_second(a, b))
        return net_mul(m, b, a);
    struct range r;
    if (net_is_bus(a) || net_is_bus(b) || !range_product(a->range, b->range, &r))
        return too_wide(m, NET_MUL, a, b);
    if (r.lo == r.hi)
        return net_const(m, r.lo);
    if (net_is_flag(a) || net_is_flag(b))
        return net_is_flag(b) ? net_mux(m, b, a, net_const(m, 0)) : net_mux(m, a, b, net_const(m, 0));
    if (b->op == NET_CONST)
        return scaled(m, a, b->range.lo);
    int zeros_a = net_low_zeros(a);
    int zeros_b = net_low_zeros(b);
    if (zeros_a || zeros_b)
        return net_shl(m, net_mul(m, net_shr(m, a, zeros_a), net_shr(m, b, zeros_b)), zeros_a + zeros_b);
    if (a == b)
        r.lo = MAX(r.lo, 0);
    return binary(m, NET_MUL, r, a, b);
}

static struct net *comparison(struct module *m, enum net_op op, struct net *a, struct net *b)
{
    return binary(m, op, (struct range){0, 1}, a, b);
}

static struct net *eq_const(struct module *m, struct net *a, struct net *b)
{
    wide value = b->range.lo;
    if (is_offset(a))
        return net_eq(m, a->args[0], net_sub(m, b, a->args[1]));
    if (a->op == NET_SHL)
        return net_low_zeros(b) < a->shift ? net_const(m, 0) : net_eq(m, a->args[0], net_shr(m, b, a->shift));
    if (net_is_flag(a) && value == 1)
        return a;
    if (net_inverse_of(a))
        return net_inverse_of(a);
    return comparison(m, NET_EQ, a, b);
}

struct net *net_eq(struct module *m, struct net *a, struct net *b)
{
    if (net_goes_second(a, b))
        return net_eq(m, b, a);
    if (a == b || (a->op == NET_CONST && a->range.lo == b->range.lo))
        return net_const(m, 1);
    if (a->range.hi < b->range.lo || b->range.hi < a->range.lo)
        return net_const(m, 0);
    if (b->op == NET_CONST)
        return eq_const(m, a, b);
    int zeros = common_zeros(a, b);
    if (zeros)
        return net_eq(m, net_shr(m, a, zeros), net_shr(m, b, zeros));
    return comparison(m, NET_EQ, a, b);
}

struct net *net_not(struct module *m, struct net *a)
{
    return net_eq(m, a, net_const(m, 0));
}

/* a < b for a constant strictly inside the range of `a`, or at its top. Tests of equality need no carry chain. */
static struct net *lt_const(struct module *m, struct net *a, struct net *b)
{
    wide limit = b->range.lo;
    if (is_offset(a))
        return net_lt(m, a->args[0], net_sub(m, b, a->args[1]));
    if (limit == 0)
        return net_slice(m, a, a->width - 1, 1);
    int zeros = net_low_zeros(b);
    if (zeros)
        return net_lt(m, net_shr(m, a, zeros), net_shr(m, b, zeros));
    if (limit - 1 == a->range.lo)
        return net_eq(m, a, net_const(m, limit - 1));
    if (limit == a->range.hi)
        return net_not(m, net_eq(m, a, b));
    return comparison(m, NET_LT, a, b);
}

struct net *net_lt(struct module *m, struct net *a, struct net *b)
{
    if (a == b)
        return net_const(m, 0);
    if (net_is_bus(a) || net_is_bus(b))
        return equals(b, 0) ? b : comparison(m, NET_LT, a, b);
    if (a->range.hi < b->range.lo || a->range.lo >= b->range.hi)
        return net_const(m, a->range.hi < b->range.lo);
    if (a->op == NET_CONST)
        return net_not(m, net_lt(m, b, net_const(m, a->range.lo + 1)));
    if (b->op == NET_CONST)
        return lt_const(m, a, b);
    int zeros = net_low_zeros(b);
    if (zeros)
        return net_lt(m, net_shr(m, a, zeros), b->args[0]);
    return comparison(m, NET_LT, a, b);
}
