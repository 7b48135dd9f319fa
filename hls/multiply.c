/* Products of any width, as sums of partial products that each fit one DSP block. */
#include "hls/arith.h"

/* The operands of a DSP block, less their signs, and the widest product by a constant that is left whole. */
enum { LONG_SIDE = 24, SHORT_SIDE = 17, WIDEST_PRODUCT = 120 };

static int unsigned_width(const struct net *a)
{
    return net_width(a) - (net_range(a).lo < 0);
}

static struct net *low_bits(struct module *m, struct net *a, int keep)
{
    return net_width(a) > keep ? net_wrap(m, a, keep, net_range(a).lo < 0) : a;
}

static int block_count(int long_width, int short_width)
{
    return (int)(ceil_div(long_width, LONG_SIDE) * ceil_div(short_width, SHORT_SIDE));
}

static struct net *partial_products(struct module *m, struct net *a, struct net *b, int keep);

/* Splits `a` at bit `at`. The bits of the lower product below that pass by the adder. */
static struct net *split(struct module *m, struct net *a, struct net *b, int at, int keep)
{
    struct net *low = partial_products(m, net_slice(m, a, 0, at), b, keep);
    struct net *high = partial_products(m, net_shr(m, a, at), b, keep - at);
    struct net *top = low_bits(m, net_add(m, high, net_shr(m, low, at)), keep - at);
    return append_bits(m, top, net_slice(m, low, 0, at), at);
}

/* The middle of a word, at a whole number of blocks. */
static int middle(int width, int side)
{
    return (int)ceil_div(width, side) / 2 * side;
}

static struct net *partial_products(struct module *m, struct net *a, struct net *b, int keep)
{
    a = low_bits(m, a, keep);
    b = low_bits(m, b, keep);
    int a_width = unsigned_width(a);
    int b_width = unsigned_width(b);
    if (net_is_const(a, NULL) || net_is_const(b, NULL)) {
        if (a_width + b_width <= WIDEST_PRODUCT)
            return low_bits(m, net_mul(m, a, b), keep);
        return net_is_const(a, NULL) ? split(m, a, b, a_width / 2, keep) : split(m, b, a, b_width / 2, keep);
    }
    if (block_count(b_width, a_width) < block_count(a_width, b_width))
        return partial_products(m, b, a, keep);
    if (a_width > LONG_SIDE)
        return split(m, a, b, middle(a_width, LONG_SIDE), keep);
    if (b_width > SHORT_SIDE)
        return split(m, b, a, middle(b_width, SHORT_SIDE), keep);
    return low_bits(m, net_mul(m, a, b), keep);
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
    if (!product_range(a, b, &exact) || range_bits(exact) > keep)
        return partial_products(m, a, b, keep);
    struct net *product = partial_products(m, a, b, keep);
    return known_within(m, net_wrap(m, product, keep, exact.lo < 0), exact.lo, exact.hi);
}
