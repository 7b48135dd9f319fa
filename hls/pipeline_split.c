/* Cuts an adder or a comparison that is slower than the clock into a low piece and the rest, which takes the low
 * piece's carry in an extra bit at its bottom. */
#include "hls/pipeliner.h"

enum { MIN_PIECE_BITS = 8 };

/* high * 2^bits + low, with no logic. */
static struct net *joined(struct module *m, struct net *high, struct net *low, int bits)
{
    struct net *both = net_concat(m, (struct net *[]){low, high}, (int[]){bits, high->width}, 2);
    return net_wrap(m, both, bits + high->width, net_is_signed(high));
}

/* The bits that the low piece takes of a chain of `length`, so that all pieces are about equal. */
static int piece_bits(const struct pipeline *p, const struct net *net, int length)
{
    const struct delays *delays = &p->device->delays;
    int excess = (int)ceil_div(operator_delay(p->device, net) - p->budget, delays->carry_bit);
    int longest = MAX(length - excess - 2, MIN_PIECE_BITS);
    return (int)ceil_div(length, ceil_div(length, longest));
}

static struct net *split_equality(const struct pipeline *p, struct module *m, struct net *a, struct net *b, int cut)
{
    struct net *low = split_to_fit(p, m, net_eq(m, net_slice(m, a, 0, cut), net_slice(m, b, 0, cut)));
    struct net *high = net_eq(m, net_shr(m, a, cut), net_shr(m, b, cut));
    return net_and(m, low, split_to_fit(p, m, high));
}

struct net *split_to_fit(const struct pipeline *p, struct module *m, struct net *net)
{
    bool is_chain = net->op == NET_ADD || net->op == NET_SUB || net->op == NET_LT;
    if ((!is_chain && net->op != NET_EQ) || operator_delay(p->device, net) <= p->budget)
        return net;
    struct net *a = net->args[0];
    struct net *b = net->args[1];
    int width = MAX(a->width, b->width);
    int start = net->op == NET_ADD || net->op == NET_SUB ? net_low_zeros(b) : 0;
    start = net->op == NET_ADD ? MAX(start, net_low_zeros(a)) : start;
    if (width - start <= MIN_PIECE_BITS + 2 || (is_chain && width > MAX_NUMBER_BITS - 3))
        return net;
    if (!is_chain)
        return split_equality(p, m, a, b, width / 2);

    int cut = start + piece_bits(p, net, width - start);
    if (cut >= width)
        return net;
    struct net *a_low = net_slice(m, a, 0, cut);
    struct net *low = net_rebuild(m, net, (struct net *[]){a_low, net_slice(m, b, 0, cut)});
    struct net *carry = net->op == NET_LT ? low : net_slice(m, low, cut, 1);
    struct net *a_high = joined(m, net_shr(m, a, cut), net_const(m, net->op == NET_ADD), 1);
    struct net *high = net_rebuild(m, net, (struct net *[]){a_high, joined(m, net_shr(m, b, cut), carry, 1)});
    high = split_to_fit(p, m, high);
    return net->op == NET_LT ? high : net_held_by(m, net, joined(m, net_shr(m, high, 1), low, cut));
}
