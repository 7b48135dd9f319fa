/* The operations of maths_algorithms.h on nets, so that running an algorithm builds its circuit. */
#include "hls/operators/maths.h"

#include "hls/operators/arith.h"

typedef struct net *fx;
#define FX_CONTEXT const struct maths_builder *m

#define fx_const(value) net_const(m->module, value)
#define fx_add(a, b) net_add(m->module, a, b)
#define fx_sub(a, b) net_sub(m->module, a, b)
#define fx_mul(a, b) exact_product(m, a, b)
#define fx_and(a, b) net_and(m->module, a, b)
#define fx_or(a, b) net_or(m->module, a, b)
#define fx_xor(a, b) net_xor(m->module, a, b)
#define fx_is_zero(a) net_not(m->module, a)
#define fx_is_below(a, bound) is_below(m->module, a, bound)
#define fx_is_equal(a, value) is_equal_to(m->module, a, value)
#define fx_mux(condition, a, b) net_mux(m->module, condition, a, b)
#define fx_invert_if(condition, a) invert_if(m->module, condition, a)
#define fx_shl(a, count) net_shl(m->module, a, count)
#define fx_shr(a, count) net_shr(m->module, a, count)
#define fx_bits(a, low, width) net_slice(m->module, a, low, width)
#define fx_signed(a, width) net_wrap(m->module, a, width, true)
#define fx_append(high, low, width) append_bits(m->module, high, low, width)
#define fx_known(a, least, most) known_within(m->module, a, least, most)
#define fx_shift_up(a, count, width) shift_left(m->module, net_slice(m->module, a, 0, width), count, width, false)
#define fx_shift_down(a, count) shift_right(m->module, a, count, NULL)
#define fx_zeros_above(a, width) highest_one(m->module, a, width)
#define fx_lookup(column, stride, count, index) constant_table(m->module, column, stride, count, index)

static struct net *exact_product(const struct maths_builder *m, struct net *a, struct net *b)
{
    return m->multiply ? m->multiply(m->context, a, b) : net_mul(m->module, a, b);
}

/* The tables are so short that each bit of a word is a LUT or two, and no memory is spent. */
static struct net *constant_table(struct module *m, const int64_t *column, int stride, int count, struct net *index)
{
    struct net **words = NEW_ARRAY(module_arena(m), struct net *, count);
    for (int i = 0; i < count; i++, column += stride)
        words[i] = net_const(m, *column);
    return net_choose(m, index, words, count);
}

#include MATHS_TABLES

#include MATHS_ALGORITHMS

struct net *maths_build(const struct maths_builder *m, enum op op, struct net *a, struct net *b)
{
    bool was_rigid = graph_rigid(m->module, true);
    struct net *result = fx_maths(m, (int)op - OP_EXP, a, b);
    graph_rigid(m->module, was_rigid);
    return result;
}

struct net *maths_operator(struct module *m, enum op op, struct net *a, struct net *b)
{
    return maths_build(&(struct maths_builder){.module = m}, op, a, b);
}
