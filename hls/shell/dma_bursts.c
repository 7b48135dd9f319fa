/* A DMA's addresses: a box's origin, the rows of the box, and the bursts of each row. The three steps work on
 * different boxes at once. */
#include "hls/operators/operators.h"
#include "hls/shell/dma.h"

static struct net *address_register(const struct dma *dma, const char *part)
{
    return net_bus_register(dma->m, dma_name(dma, part), dma->address_bits);
}

static struct net *described(const struct dma *dma, struct net *net, const char *meaning)
{
    return net_describe(net, "%s", dma_name(dma, meaning));
}

/* `value`, known to lie from `least` to `most`. */
static struct net *within(struct module *m, struct net *value, int64_t least, int64_t most)
{
    return least >= most ? net_const(m, least) : net_assume(m, value, (struct range){least, most});
}

static struct net *times(struct module *m, struct net *a, int factor)
{
    return net_mul(m, a, net_const(m, factor));
}

static struct net *equals(struct module *m, struct net *a, int value)
{
    return net_eq(m, a, net_const(m, value));
}

/* ---- The origin: base + sum of origin[d] * strides[d], by Horner's rule on one adder ---- */

/* One clock's work: perhaps double the sum, then add an operand if `bit` is 1. */
struct address_part {
    bool doubles;
    int operand;
    struct net *bit;
};

/* The operands are the strides by dimension, with the offset in dimension 0 first, and then the base. */
struct horner {
    VEC(struct address_part) parts;
    struct net *operands[MAX_RANK + 1];
};

static bool is_zero(const struct net *net)
{
    wide value = 0;
    return net_is_const(net, &value) && value == 0;
}

static struct horner plan_origin(const struct dma *dma, const struct dma_box *box)
{
    struct module *m = dma->m;
    struct arena *arena = dma->shell->arena;
    const struct dma_shape *shape = dma->shape;
    struct horner plan = {0};
    struct net *origin[MAX_RANK] = {0};
    int bits = 0;
    for (int dim = 1; dim < shape->rank; dim++) {
        origin[dim] = within(m, box->origin[dim], 0, shape->extents[dim] - 1);
        bits = MAX(bits, is_zero(origin[dim]) ? 0 : net_width(origin[dim]));
        plan.operands[dim] = dma->strides[dim];
    }
    /* The first part and the last add nothing, so the sequence can wait on them. */
    struct address_part rest = {.bit = net_const(m, 0)};
    VEC_PUSH(arena, plan.parts, rest);
    for (int at = bits - 1; at >= 0; at--) {
        int first = plan.parts.count;
        for (int dim = 1; dim < shape->rank; dim++)
            if (!is_zero(net_slice(m, origin[dim], at, 1)))
                VEC_PUSH(arena, plan.parts, (struct address_part){false, dim, net_slice(m, origin[dim], at, 1)});
        if (plan.parts.count == first)
            VEC_PUSH(arena, plan.parts, rest);
        plan.parts.at[first].doubles = true;
    }
    struct net *offset = times(m, within(m, box->origin[0], 0, shape->extents[0] - 1), dma->pixel_units);
    bool is_shift = (dma->pixel_units & (dma->pixel_units - 1)) == 0;
    plan.operands[0] = is_shift ? offset : net_latch(m, dma_name(dma, "offset"), offset, NULL);
    if (!is_zero(offset))
        VEC_PUSH(arena, plan.parts, (struct address_part){false, 0, net_const(m, 1)});
    plan.operands[shape->rank] = dma->base;
    VEC_PUSH(arena, plan.parts, (struct address_part){false, shape->rank, net_const(m, 1)});
    VEC_PUSH(arena, plan.parts, rest);
    return plan;
}

/* A register that says whether the part at `step` adds `operand`; or, for an operand of -1, whether it doubles. */
static struct net *part_control(const struct dma *dma, const struct horner *plan, struct net *step, int operand)
{
    struct module *m = dma->m;
    struct net **choices = NEW_ARRAY(dma->shell->arena, struct net *, plan->parts.count);
    for (int i = 0; i < plan->parts.count; i++) {
        struct address_part part = plan->parts.at[i];
        choices[i] = part.operand == operand ? part.bit : net_const(m, operand < 0 && part.doubles);
    }
    return net_latch(m, dma_name(dma, operand < 0 ? "doubles" : "adds"),
                     net_choose(m, step, choices, plan->parts.count), NULL);
}

/* The address of the box that is offered. It is taken when `valid` and `ready` are 1. */
static struct channel find_origin(const struct dma *dma, const struct dma_box *box, struct net *ready, int *clocks)
{
    struct module *m = dma->m;
    struct net *zero = net_const(m, 0);
    struct horner plan = plan_origin(dma, box);
    int last = plan.parts.count - 1;
    *clocks = plan.parts.count;

    struct net *found = flag_new(m, dma_name(dma, "origin_found"));
    struct net *taken = described(dma, net_and(m, found, ready), "origin_is_taken");
    struct net *step = net_register(m, dma_name(dma, "origin_step"), (struct range){0, last});
    struct net *at_end = described(dma, equals(m, step, last), "origin_step_is_last");
    register_reset(step, 0);
    register_drive(step, net_mux(m, taken, zero, net_add(m, step, net_const(m, 1))),
                   net_or(m, taken, net_and(m, box->valid, net_not(m, at_end))));
    flag_drive(m, found, net_and(m, at_end, net_not(m, taken)));

    struct net *addend = zero;
    for (int i = 0; i <= dma->shape->rank; i++)
        addend = net_or(
            m, addend,
            described(dma, net_mux(m, part_control(dma, &plan, step, i), plan.operands[i], zero), "origin_addend"));
    struct net *sum = address_register(dma, "origin");
    struct net *scaled = net_mux(m, part_control(dma, &plan, step, -1), net_shl(m, sum, 1), sum);
    struct net *clears = net_latch(m, dma_name(dma, "origin_clears"), equals(m, step, 0), NULL);
    register_drive(sum, net_mux(m, clears, zero, net_add(m, scaled, addend)), net_const(m, 1));
    return (struct channel){sum, found, ready};
}

/* ---- Rows ---- */

struct rows {
    struct net *valid, *ready;
    struct net *address;
    struct net *span; /* the row's units, less 1 */
    struct net *pad;
    struct net *box_ready;
    int origin_clocks;
};

/* Counts `count` steps, again and again, from the clock after `load`. Returns whether it is at the last. */
static struct net *count_steps(const struct dma *dma, struct net *count, struct net *load, struct net *steps,
                               bool repeats)
{
    struct module *m = dma->m;
    struct net *left = net_register(m, dma_name(dma, "rows_left"), (struct range){0, net_range(count).hi});
    struct net *is_last = net_register(m, dma_name(dma, "last_row"), FLAG);
    struct net *restarts = load;
    if (repeats) {
        count = net_mux(m, load, count, net_latch(m, dma_name(dma, "rows"), count, load));
        restarts = net_or(m, load, is_last);
    }
    struct net *enable = net_or(m, load, steps);
    register_drive(left, net_mux(m, restarts, count, net_sub(m, left, net_const(m, 1))), enable);
    register_drive(is_last, net_mux(m, restarts, equals(m, count, 1), equals(m, left, 2)), enable);
    return is_last;
}

static struct rows rows_of_boxes(const struct dma *dma, const struct dma_box *box)
{
    struct module *m = dma->m;
    const struct dma_shape *shape = dma->shape;
    struct rows rows = {.valid = flag_new(m, dma_name(dma, "row_valid")),
                        .ready = net_wire(m, dma_name(dma, "row_ready"), FLAG)};
    struct net *load = net_not(m, rows.valid);
    struct channel origin = find_origin(dma, box, load, &rows.origin_clocks);
    rows.box_ready = net_and(m, origin.valid, load);

    struct net *units = times(m, within(m, box->count[0], 1, shape->largest[0]), dma->pixel_units);
    rows.span = net_latch(m, dma_name(dma, "span"), net_sub(m, units, net_const(m, 1)), load);
    struct net *pad = box->pad ? within(m, box->pad, 0, shape->lanes - 1) : net_const(m, 0);
    rows.pad = net_latch(m, dma_name(dma, "row_pad"), times(m, pad, dma->pixel_units), load);

    /* Each dimension keeps the address at which its present step began. The innermost that is not at its last step
     * adds its stride, and those inside it start again from there. */
    int dims[MAX_RANK];
    int count = 0;
    for (int dim = 1; dim < shape->rank; dim++)
        if (net_range(within(m, box->count[dim], 1, shape->largest[dim])).hi > 1)
            dims[count++] = dim;
    struct net *starts[MAX_RANK];
    struct net *is_last[MAX_RANK];
    struct net *next = net_bus_wire(m, dma_name(dma, "next_row"), dma->address_bits);
    struct net *steps = rows.ready;
    for (int i = 0; i < count; i++) {
        starts[i] = address_register(dma, "row");
        register_drive(starts[i], net_mux(m, load, origin.data, next), net_or(m, load, steps));
        struct net *extent = within(m, box->count[dims[i]], 1, shape->largest[dims[i]]);
        is_last[i] = count_steps(dma, extent, load, steps, i < count - 1);
        steps = net_and(m, steps, is_last[i]);
    }
    flag_drive(m, rows.valid, net_mux(m, load, origin.valid, net_not(m, steps)));

    struct net *chosen = net_const(m, 0);
    for (int i = count - 1; i >= 0; i--) {
        struct net *sum = (shape->is_reversed[dims[i]] ? net_sub : net_add)(m, starts[i], dma->strides[dims[i]]);
        sum = net_slice(m, sum, 0, dma->address_bits);
        chosen = i < count - 1 ? net_mux(m, is_last[i], chosen, sum) : sum;
    }
    net_drive(next, chosen);
    rows.address = count ? starts[0] : net_latch(m, dma_name(dma, "row"), origin.data, load);
    return rows;
}

/* ---- Bursts. A block is the aligned stretch of memory that the longest burst covers. ---- */

struct bursts bursts_of_boxes(const struct dma *dma, const struct dma_box *box)
{
    struct module *m = dma->m;
    struct net *zero = net_const(m, 0);
    struct net *one = net_const(m, 1);
    int word_shift = dma->word_shift;
    int burst_shift = dma->burst_shift;
    int block_shift = word_shift + burst_shift;
    struct rows rows = rows_of_boxes(dma, box);
    struct bursts bursts = {.valid = flag_new(m, dma_name(dma, "burst_valid")),
                            .ready = net_wire(m, dma_name(dma, "burst_ready"), FLAG),
                            .is_last = net_register(m, dma_name(dma, "burst_is_last"), FLAG),
                            .box_ready = rows.box_ready,
                            .origin_clocks = rows.origin_clocks};
    struct net *is_free = net_not(m, bursts.valid);
    struct net *moves = described(dma, net_or(m, is_free, bursts.ready), "burst_moves");
    struct net *is_new = described(dma, net_or(m, is_free, bursts.is_last), "next_burst_starts_row");
    struct net *load = net_and(m, moves, is_new);
    net_drive(rows.ready, load);
    register_drive(bursts.valid, rows.valid, load);
    bursts.is_empty = net_and(m, is_free, net_not(m, rows.valid));

    struct net *span_end =
        described(dma, net_add(m, net_bits(m, rows.address, 0, block_shift), rows.span), "row_end_in_block");
    struct net *blocks = net_shr(m, span_end, block_shift);
    struct net *left = net_register(m, dma_name(dma, "blocks_left"), (struct range){0, net_range(blocks).hi});
    register_drive(left, net_mux(m, is_new, blocks, net_sub(m, left, one)), moves);
    register_drive(bursts.is_last, net_mux(m, is_new, equals(m, blocks, 0), equals(m, left, 1)), moves);
    struct net *block = net_bus_register(m, dma_name(dma, "block"), dma->address_bits - block_shift);
    register_drive(block, net_mux(m, is_new, net_shr(m, rows.address, block_shift), net_add(m, block, one)), moves);

    struct net *first_word = net_mux(m, is_new, net_bits(m, rows.address, word_shift, burst_shift), zero);
    first_word = net_latch(m, dma_name(dma, "first_word"), first_word, moves);
    struct net *end_word =
        net_latch(m, dma_name(dma, "end_word"), net_bits(m, span_end, word_shift, burst_shift), load);
    struct net *last_word = net_mux(m, bursts.is_last, end_word, net_const(m, (1 << burst_shift) - 1));
    bursts.length = net_bits(m, described(dma, net_sub(m, last_word, first_word), "burst_length"), 0, burst_shift);

    struct bundle word = {0};
    bundle_add(m, &word, first_word, burst_shift);
    bundle_add(m, &word, block, dma->address_bits - block_shift);
    bursts.word = bundle_net(m, &word);
    bursts.is_first = net_latch(m, dma_name(dma, "burst_is_first"), is_new, moves);
    struct net *start = net_mux(m, is_new, net_bits(m, rows.address, 0, word_shift), zero);
    bursts.start = net_latch(m, dma_name(dma, "start"), start, moves);
    bursts.row_end = net_latch(m, dma_name(dma, "row_end"), net_bits(m, span_end, 0, word_shift), load);
    bursts.pad = net_latch(m, dma_name(dma, "pad"), rows.pad, load);
    return bursts;
}
