/* Products of any width. A pipeline cuts each multiplier into the partial products that suit its device, so only those
 * that would not fit `wide` are split here. */
#include "hls/operators/arith.h"

/* A piece is the long operand of a DSP block. */
enum { WIDEST_PRODUCT = 120, PIECE_BITS = 24 };

static struct net *low_bits(struct module *m, struct net *a, int keep)
{
    return net_width(a) > keep ? net_wrap(m, a, keep, net_range(a).lo < 0) : a;
}

static struct net *partial_products(struct module *m, struct net *a, struct net *b, int keep)
{
    a = low_bits(m, a, keep);
    b = low_bits(m, b, keep);
    if (net_width(a) + net_width(b) <= WIDEST_PRODUCT)
        return low_bits(m, net_mul(m, a, b), keep);
    struct net *low = partial_products(m, net_slice(m, a, 0, PIECE_BITS), b, keep);
    struct net *high = partial_products(m, net_shr(m, a, PIECE_BITS), b, keep - PIECE_BITS);
    return low_bits(m, net_add(m, low, net_shl(m, high, PIECE_BITS)), keep);
}

/* False if the products may not fit `wide`. */
static bool product_range(const struct net *a, const struct net *b, struct range *range)
{
    if (net_width(a) + net_width(b) > 126)
        return false;
    struct range x = net_range(a);
    struct range y = net_range(b);
    *range = (struct range){x.lo * y.lo, x.lo * y.lo};
    const wide corners[] = {x.lo * y.hi, x.hi * y.lo, x.hi * y.hi};
    for (int i = 0; i < COUNT_OF(corners); i++)
        *range = range_union(*range, (struct range){corners[i], corners[i]});
    if (a == b)
        range->lo = MAX(range->lo, 0);
    return true;
}

struct net *multiply(struct module *m, struct net *a, struct net *b, int keep)
{
    struct range exact;
    struct net *product = partial_products(m, a, b, keep);
    if (!product_range(a, b, &exact) || range_bits(exact) > keep)
        return product;
    return known_within(m, net_wrap(m, product, keep, exact.lo < 0), exact.lo, exact.hi);
}
