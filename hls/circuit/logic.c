/* Builders of bitwise operators and multiplexers. */
#include "hls/circuit/net.h"

static struct net *bitwise(struct module *m, enum net_op op, struct net *a, struct net *b);

struct net *net_truth(struct module *m, struct net *a)
{
    return net_is_flag(a) ? a : net_not(m, net_not(m, a));
}

static bool is_inverse(const struct net *net, const struct net *flag)
{
    return net_inverse_of(net) && net->args[0] == flag;
}

static bool has_arg(const struct net *net, enum net_op op, const struct net *arg)
{
    return net->op == op && (net->args[0] == arg || net->args[1] == arg);
}

static struct range bitwise_range(enum net_op op, const struct net *a, const struct net *b)
{
    bool a_signed = net_is_signed(a);
    bool b_signed = net_is_signed(b);
    if (op == NET_AND && !(a_signed && b_signed))
        return (struct range){0, a_signed ? b->range.hi : b_signed ? a->range.hi : MIN(a->range.hi, b->range.hi)};
    struct range r = range_of_bits(range_bits(range_union(a->range, b->range)), a_signed || b_signed);
    if (op == NET_OR && r.lo == 0)
        r.lo = MAX(a->range.lo, b->range.lo);
    return r;
}

/* What is simpler than `a op value`, or NULL. */
static struct net *bitwise_const(struct module *m, enum net_op op, struct net *a, wide value)
{
    if (a->op == NET_CONST) {
        wide x = a->range.lo;
        return net_const(m, op == NET_AND ? x & value : op == NET_OR ? x | value : x ^ value);
    }
    if (value == 0)
        return op == NET_AND ? net_const(m, 0) : a;
    if (value == -1 && op != NET_XOR)
        return op == NET_AND ? a : net_const(m, -1);
    if (net_is_bus(a))
        return NULL;
    wide all = net_is_signed(a) ? -1 : range_of_bits(a->width, false).hi;
    int bits = range_bits((struct range){value, value});
    if (op == NET_AND && (value & all) != value)
        return net_and(m, a, net_const(m, value & all));
    if (op == NET_AND && value == range_of_bits(bits, false).hi)
        return net_slice(m, a, 0, bits);
    if (op == NET_OR && (value & all) == all)
        return net_const(m, value);
    if (op == NET_XOR && value == 1 && net_is_flag(a))
        return net_not(m, a);
    if (a->op == op && a->args[1]->op == NET_CONST)
        return bitwise(m, op, a->args[0], bitwise(m, op, a->args[1], net_const(m, value)));
    return NULL;
}

/* What is simpler than `a op b`, where `b` may be made from `a`, or NULL. */
static struct net *bitwise_identity(struct module *m, enum net_op op, struct net *a, struct net *b)
{
    if (a == b)
        return op == NET_XOR ? net_const(m, 0) : a;
    if (is_inverse(b, a))
        return net_const(m, op != NET_AND);
    if (has_arg(b, op, a))
        return op == NET_XOR ? b->args[b->args[0] == a] : b;
    if (op != NET_XOR && has_arg(b, op == NET_AND ? NET_OR : NET_AND, a))
        return a;
    return NULL;
}

static struct net *bitwise(struct module *m, enum net_op op, struct net *a, struct net *b)
{
    if (net_goes_second(a, b))
        return bitwise(m, op, b, a);
    struct net prototype = {.op = op, .range = bitwise_range(op, a, b), .arg_count = 2, .args = (struct net *[]){a, b}};
    struct net *simpler = b->op == NET_CONST ? bitwise_const(m, op, a, b->range.lo) : bitwise_identity(m, op, a, b);
    if (simpler)
        return simpler;
    if (net_is_bus(a) || net_is_bus(b)) {
        if (net_is_signed(a) || net_is_signed(b))
            module_fault(m, "the %s of a bus and a signed net", net_op_name(op));
        prototype.width = op == NET_AND ? MIN(a->width, b->width) : MAX(a->width, b->width);
        prototype.range = range_of_bits(prototype.width, false);
        return net_shared(m, prototype);
    }
    int zeros = op == NET_AND ? MAX(net_low_zeros(a), net_low_zeros(b)) : MIN(net_low_zeros(a), net_low_zeros(b));
    if (zeros)
        return net_shl(m, bitwise(m, op, net_shr(m, a, zeros), net_shr(m, b, zeros)), zeros);
    return net_shared(m, prototype);
}

struct net *net_and(struct module *m, struct net *a, struct net *b)
{
    return bitwise(m, NET_AND, a, b);
}

struct net *net_or(struct module *m, struct net *a, struct net *b)
{
    return bitwise(m, NET_OR, a, b);
}

struct net *net_xor(struct module *m, struct net *a, struct net *b)
{
    return bitwise(m, NET_XOR, a, b);
}

/* What `arm` is wherever `condition` is `value`. */
static struct net *arm_given(struct module *m, struct net *arm, const struct net *condition, bool value)
{
    if (arm->op == NET_MUX && arm->args[0] == condition)
        return arm->args[value ? 1 : 2];
    if (arm == condition || is_inverse(arm, condition))
        return net_const(m, (arm == condition) == value);
    return arm;
}

struct net *net_mux(struct module *m, struct net *condition, struct net *if_set, struct net *if_clear)
{
    condition = net_truth(m, condition);
    if (condition->op == NET_CONST)
        return condition->range.lo ? if_set : if_clear;
    if (net_inverse_of(condition))
        return net_mux(m, net_inverse_of(condition), if_clear, if_set);
    struct net *a = arm_given(m, if_set, condition, true);
    struct net *b = arm_given(m, if_clear, condition, false);
    struct range range = range_union(a->range, b->range);
    if (a == b || range.lo == range.hi)
        return a;
    if (net_is_flag(a) && net_is_flag(b) && a->op == NET_CONST)
        return a->range.lo ? net_or(m, condition, b) : net_and(m, net_not(m, condition), b);
    if (net_is_flag(a) && net_is_flag(b) && b->op == NET_CONST)
        return b->range.lo ? net_or(m, net_not(m, condition), a) : net_and(m, condition, a);
    int zeros = MIN(net_low_zeros(a), net_low_zeros(b));
    if (zeros)
        return net_shl(m, net_mux(m, condition, net_shr(m, a, zeros), net_shr(m, b, zeros)), zeros);
    struct net prototype = {.op = NET_MUX, .range = range, .arg_count = 3, .args = (struct net *[]){condition, a, b}};
    if (net_is_bus(a) || net_is_bus(b)) {
        if (range.lo < 0)
            module_fault(m, "a choice between a bus and a signed net");
        prototype.width = MAX(a->width, b->width);
    }
    return net_shared(m, prototype);
}

struct net *net_held_by(struct module *m, const struct net *holder, struct net *value)
{
    struct net *cut = net_wrap(m, value, holder->width, net_is_signed(holder));
    return net_is_bus(holder) ? cut : net_assume(m, cut, holder->range);
}

struct net *net_rebuild(struct module *m, const struct net *net, struct net *const *args)
{
    static struct net *(*const builders[])(struct module *, struct net *, struct net *) = {
        [NET_ADD] = net_add, [NET_SUB] = net_sub, [NET_MUL] = net_mul, [NET_AND] = net_and,
        [NET_OR] = net_or,   [NET_XOR] = net_xor, [NET_EQ] = net_eq,   [NET_LT] = net_lt,
    };
    switch (net->op) {
    case NET_CONST:
        return net_const(m, net->range.lo);
    case NET_MUX:
        return net_mux(m, args[0], args[1], args[2]);
    case NET_SHL:
        return net_shl(m, args[0], net->shift);
    case NET_SLICE:
        return net_held_by(m, net, net_shr(m, args[0], net->shift));
    case NET_CONCAT:
        return net_concat(m, args, net->widths, net->arg_count);
    default:
        return builders[net->op](m, args[0], args[1]);
    }
}
