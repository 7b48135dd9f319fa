/* Rebuilds chains of additions, of one bitwise operator, or of minima or maxima, as trees in which late values join
 * late. A sum is built modulo 2^bits, where `bits` are those that are needed of it. */
#include "hls/operators/operators.h"
#include "hls/pipeliner/nodes.h"

#include <stdlib.h>

enum {
    MAX_SUM_BITS = 120,       /* leaves room in `wide` for the sum of two addends */
    LOOKAHEAD = 4,            /* how far to look for leaves beyond a net that cannot be one */
    TYPICAL_ADDER_BITS = 12,  /* its delay is the unit in which arrivals are compared */
    RECURRENT_TURN = 1 << 24, /* later than any other value */
    MAX_ROW_BITS = 3,         /* an operand this narrow is not worth a DSP block */
    MOST_CHOICES = 4,         /* nor is one that chooses among so few powers of two */
};

/* A net of the new graph, and when it can join. */
struct addend {
    struct net *net;
    bool is_negative;
    int64_t turn;
};
typedef VEC(struct addend) addend_list;

static bool is_sum(const struct net *net)
{
    return net->op == NET_ADD || net->op == NET_SUB;
}

enum joint tree_joint(const struct net *net)
{
    if (net_is_bus(net))
        return NO_JOINT;
    bool is_greatest = false;
    if (net_is_extremum(net, &is_greatest))
        return is_greatest ? GREATEST : LEAST;
    return is_sum(net) ? SUM : net->op == NET_AND ? AND : net->op == NET_OR ? OR : net->op == NET_XOR ? XOR : NO_JOINT;
}

/* ---- Finding the leaves ---- */

static bool is_private(const struct rewrite *r, const struct net *net, const struct net *root)
{
    return r->old[net->id].uses == 1 && net_is_kept(net) && (net_is_wiring(net) || net->is_rigid == root->is_rigid);
}

/* Whether the image of `net` will be right modulo 2^bits. */
static bool can_be_leaf(const struct net *net, int bits)
{
    return net->op == NET_CONST || bits <= 0 || net->kept.high >= MIN(net->width, bits);
}

/* Whether `net`, modulo 2^bits, can give way to its arguments. */
static bool can_open(const struct rewrite *r, const struct net *root, const struct net *net, int bits, int lookahead)
{
    if (lookahead == 0 || !is_private(r, net, root))
        return false;
    if (net->op == NET_SHL)
        return can_open(r, root, net->args[0], bits - net->shift, lookahead - 1);
    if (net->op == NET_SLICE)
        return net->shift == 0 && (net->is_exact || bits <= net->width) &&
               can_open(r, root, net->args[0], bits, lookahead - 1);
    for (int i = 0; i < net->arg_count; i++)
        if (!is_sum(net) || !(can_be_leaf(net->args[i], bits) || can_open(r, root, net->args[i], bits, lookahead - 1)))
            return false;
    return is_sum(net);
}

static wide shifted_factor(wide factor, int shift, int bits)
{
    return shift >= bits ? 0 : wide_wrap(factor, bits - shift, true) * ((wide)1 << shift);
}

static int factor_zeros(wide factor)
{
    struct signed_digit digits[MAX_SIGNED_DIGITS];
    return signed_digits(factor, digits) ? digits[0].shift : 0;
}

bool tree_can_take(struct leaf leaf, int bits)
{
    return can_be_leaf(leaf.net, bits - factor_zeros(leaf.factor));
}

static leaf_list collect_sum(struct rewrite *r, struct net *root)
{
    struct arena *arena = r->p->arena;
    int bits = root->kept.high;
    leaf_list leaves = {0};
    leaf_list work = {0};
    VEC_PUSH(arena, work, (struct leaf){.factor = 1, .net = root});
    while (work.count) {
        struct leaf leaf = work.at[--work.count];
        struct net *net = leaf.net;
        if (leaf.factor == 0)
            continue;
        if (net != root && !can_open(r, root, net, bits - factor_zeros(leaf.factor), LOOKAHEAD)) {
            if (net->op == NET_SHL)
                leaf = (struct leaf){.factor = shifted_factor(leaf.factor, net->shift, bits), .net = net->args[0]};
            VEC_PUSH(arena, leaves, leaf);
            continue;
        }
        r->old[net->id].is_absorbed = net != root;
        VEC_PUSH(arena, work,
                 (struct leaf){.factor = shifted_factor(leaf.factor, net->shift, bits), .net = net->args[0]});
        if (is_sum(net))
            VEC_PUSH(arena, work,
                     (struct leaf){.factor = net->op == NET_SUB ? -leaf.factor : leaf.factor, .net = net->args[1]});
    }
    return leaves;
}

static leaf_list collect_logic(struct rewrite *r, struct net *root)
{
    leaf_list leaves = {0};
    net_list work = {0};
    VEC_PUSH(r->p->arena, work, root);
    VEC_EACH(net, work)
        for (int i = 0; i < 2; i++) {
            struct net *arg = net->args[i];
            if (arg->op == root->op && is_private(r, arg, root)) {
                r->old[arg->id].is_absorbed = true;
                VEC_PUSH(r->p->arena, work, arg);
            } else {
                VEC_PUSH(r->p->arena, leaves, (struct leaf){.factor = 1, .net = arg});
            }
        }
    return leaves;
}

/* The minimum or maximum that `net` stands for, if it is of the same kind as `root` and only one such choice uses it.
 */
static struct net *inner_choice(const struct rewrite *r, const struct net *root, struct net *net)
{
    bool is_view = net->op == NET_SLICE && net->is_exact && net->shift == 0;
    struct net *choice = is_view ? net->args[0] : net;
    bool is_own = r->old[net->id].uses == 2 && (!is_view || r->old[choice->id].uses == 1);
    bool is_alike = tree_joint(choice) == tree_joint(root) && choice->is_rigid == root->is_rigid;
    return is_own && is_alike && r->old[choice->args[0]->id].uses == 1 ? choice : NULL;
}

static leaf_list collect_choices(struct rewrite *r, struct net *root)
{
    leaf_list leaves = {0};
    net_list work = {0};
    VEC_PUSH(r->p->arena, work, root);
    VEC_EACH(net, work) {
        r->old[net->args[0]->id].is_absorbed = true;
        for (int i = 1; i <= 2; i++) {
            struct net *inner = inner_choice(r, root, net->args[i]);
            if (inner) {
                r->old[net->args[i]->id].is_absorbed = r->old[inner->id].is_absorbed = true;
                VEC_PUSH(r->p->arena, work, inner);
            } else {
                VEC_PUSH(r->p->arena, leaves, (struct leaf){.factor = 1, .net = net->args[i]});
            }
        }
    }
    return leaves;
}

void tree_collect(struct rewrite *r, struct net *root)
{
    enum joint joint = tree_joint(root);
    leaf_list leaves = {0};
    if (joint == SUM && root->kept.high <= MAX_SUM_BITS)
        leaves = collect_sum(r, root);
    else if (joint == AND || joint == OR || joint == XOR)
        leaves = collect_logic(r, root);
    else if (joint >= LEAST && r->old[root->args[0]->id].uses == 1)
        leaves = collect_choices(r, root);
    r->old[root->id].leaves = leaves.at;
    r->old[root->id].leaf_count = leaves.count;
}

/* ---- Joining addends ---- */

static struct net *modulo(struct module *m, struct net *net, int bits)
{
    return net->width > bits ? net_wrap(m, net, bits, false) : net;
}

static int64_t turn_of(struct rewrite *r, const struct net *net, enum joint joint)
{
    const struct delays *delays = &r->p->device->delays;
    int adder = delays->carry + TYPICAL_ADDER_BITS * delays->carry_bit;
    int unit = joint == SUM ? adder : joint >= LEAST ? adder + delays->lut : delays->lut / 2;
    return rewrite_arrival(r, net) / unit;
}

/* Addends of like sign and size meet first: that takes the fewest inverters and bits. */
static int by_size(const void *left, const void *right)
{
    const struct addend *a = left;
    const struct addend *b = right;
    if (a->is_negative != b->is_negative)
        return a->is_negative - b->is_negative;
    return a->net->width != b->net->width ? a->net->width - b->net->width : a->net->id - b->net->id;
}

static int by_turn(const void *left, const void *right)
{
    const struct addend *a = left;
    const struct addend *b = right;
    return a->turn != b->turn ? (a->turn < b->turn ? -1 : 1) : by_size(a, b);
}

static struct addend join_two(struct module *m, enum joint joint, struct addend a, struct addend b, int bits)
{
    struct addend joined = {.is_negative = a.is_negative && b.is_negative, .turn = MAX(a.turn, b.turn) + 1};
    if (joint >= LEAST)
        joined.net = net_extremum(m, a.net, b.net, joint == GREATEST);
    else if (joint != SUM)
        joined.net = (joint == AND ? net_and : joint == OR ? net_or : net_xor)(m, a.net, b.net);
    else if (a.is_negative == b.is_negative)
        joined.net = modulo(m, net_add(m, a.net, b.net), bits);
    else
        joined.net = modulo(m, a.is_negative ? net_sub(m, b.net, a.net) : net_sub(m, a.net, b.net), bits);
    return joined;
}

/* A signed addend takes a LUT for each bit to which its sign is extended, where an unsigned one leaves those bits to
 * the carry chain. Inverting the sign bit makes it unsigned, and only adds a constant. */
void tree_bias(struct module *m, struct net *addends[2], wide biases[2])
{
    int shorter = addends[1]->width < addends[0]->width;
    struct net *net = addends[shorter];
    biases[0] = biases[1] = 0;
    if (!net_is_signed(net) || net->op == NET_CONST || net->width == addends[!shorter]->width)
        return;
    int top = net->width - 1;
    wide bias = biases[shorter] = (wide)1 << top;
    struct net *parts[] = {net, net_not(m, net_slice(m, net, top, 1))};
    addends[shorter] = net_assume(m, net_concat(m, parts, (int[]){top, 1}, 2),
                                  (struct range){net->range.lo + bias, net->range.hi + bias});
}

static void bias_pair(struct module *m, struct addend *pair, wide *constant, int bits)
{
    struct net *nets[] = {pair[0].net, pair[1].net};
    wide biases[2];
    tree_bias(m, nets, biases);
    for (int i = 0; i < 2; i++) {
        pair[i].net = nets[i];
        *constant = wide_wrap(*constant + (pair[i].is_negative ? biases[i] : -biases[i]), bits + 1, true);
    }
}

/* In each turn, joins in pairs the addends that are ready, which stand at the front. With a `constant` it may bias
 * them, and adds to that what makes up for it. */
static struct addend join_with_bias(struct rewrite *r, enum joint joint, addend_list addends, int bits, wide *constant)
{
    if (addends.count == 0)
        return (struct addend){.net = net_const(r->m, 0)};
    qsort(addends.at, (size_t)addends.count, sizeof *addends.at, by_turn);
    int ready = 1;
    int next = 1;
    for (int64_t turn = 0; ready > 1 || next < addends.count; turn++) {
        if (ready == 1)
            turn = MAX(turn, addends.at[next].turn);
        while (next < addends.count && addends.at[next].turn <= turn)
            addends.at[ready++] = addends.at[next++];
        qsort(addends.at, (size_t)ready, sizeof *addends.at, by_size);
        for (int i = 0; constant && i + 1 < ready; i += 2)
            bias_pair(r->m, &addends.at[i], constant, bits);
        for (int i = 0; i < ready; i += 2)
            addends.at[i / 2] =
                i + 1 < ready ? join_two(r->m, joint, addends.at[i], addends.at[i + 1], bits) : addends.at[i];
        ready = (ready + 1) / 2;
    }
    return addends.at[0];
}

static struct addend join(struct rewrite *r, enum joint joint, addend_list addends, int bits)
{
    return join_with_bias(r, joint, addends, bits, NULL);
}

static struct net *positive(struct module *m, struct addend addend)
{
    return addend.is_negative ? net_sub(m, net_const(m, 0), addend.net) : addend.net;
}

static void add_shifted(struct rewrite *r, addend_list *addends, struct addend addend, int shift, int bits)
{
    if (shift >= bits)
        return;
    addend.net = net_shl(r->m, modulo(r->m, addend.net, bits - shift), shift);
    VEC_PUSH(r->p->arena, *addends, addend);
}

/* addend * factor, as a tree of its own, whose range is known better than its adders' ranges say. */
static struct addend scale(struct rewrite *r, struct addend addend, wide factor, int bits)
{
    struct signed_digit digits[MAX_SIGNED_DIGITS];
    int count = signed_digits(factor, digits);
    addend_list addends = {0};
    for (int i = 0; i < count; i++)
        add_shifted(r, &addends, (struct addend){addend.net, digits[i].is_negative, addend.turn}, digits[i].shift,
                    bits);
    struct addend scaled = join(r, SUM, addends, bits);
    struct net exact = {0};
    if (!scaled.is_negative && range_product(addend.net->range, (struct range){factor, factor}, &exact.range)) {
        exact.width = range_bits(exact.range);
        if (exact.width <= bits)
            scaled.net = net_held_by(r->m, &exact, scaled.net);
    }
    scaled.is_negative ^= addend.is_negative;
    return scaled;
}

/* ---- Sums ---- */

/* addend * odd * 2^shift */
struct multiple {
    wide odd;
    int shift;
    struct addend addend;
};
typedef VEC(struct multiple) multiple_list;

static bool is_late(struct addend addend)
{
    return addend.turn >= RECURRENT_TURN;
}

static bool shares_factor(const struct multiple *a, const struct multiple *b)
{
    return a->odd == b->odd && is_late(a->addend) == is_late(b->addend);
}

static int by_factor(const void *left, const void *right)
{
    const struct multiple *a = left;
    const struct multiple *b = right;
    if (a->odd != b->odd)
        return a->odd < b->odd ? -1 : 1;
    return by_turn(&a->addend, &b->addend);
}

static int by_net(const void *left, const void *right)
{
    const struct leaf *a = left;
    const struct leaf *b = right;
    if (a->net != b->net)
        return a->net->id - b->net->id;
    if (a->shared != b->shared)
        return (a->shared ? a->shared->number : -1) - (b->shared ? b->shared->number : -1);
    return a->pair && b->pair ? by_net(&a->pair[1], &b->pair[1]) : (a->pair != NULL) - (b->pair != NULL);
}

static struct addend addend_of(struct rewrite *r, const struct net *root, const struct leaf *leaf, enum joint joint)
{
    if (leaf->pair)
        return join_two(r->m, joint, addend_of(r, root, &leaf->pair[0], joint),
                        addend_of(r, root, &leaf->pair[1], joint), root->kept.high);
    const struct old_net *old = &r->old[leaf->net->id];
    struct net *image =
        leaf->shared ? subexpression_image(r, leaf->shared, r->old[root->id].may_bias) : rewrite_image(r, leaf->net);
    bool closes_loop = old->is_recurrent && old->component == r->old[root->id].component;
    return (struct addend){image, false, turn_of(r, image, joint) + (closes_loop ? RECURRENT_TURN : 0)};
}

/* value * factor modulo 2^bits, for any factor. */
static wide wrapped_product(wide value, wide factor, int bits)
{
    wide product = 0;
    (void)__builtin_mul_overflow(value, factor, &product);
    return wide_wrap(product, bits, true);
}

/* One multiple for each net of the sum. The constants add up in *constant, with a bit to spare for their sign. */
static multiple_list gather(struct rewrite *r, const struct net *root, wide *constant)
{
    const struct old_net *old = &r->old[root->id];
    int bits = root->kept.high;
    multiple_list multiples = {0};
    qsort(old->leaves, (size_t)old->leaf_count, sizeof *old->leaves, by_net);
    for (int i = 0; i < old->leaf_count;) {
        const struct leaf *leaf = &old->leaves[i];
        const struct net *net = leaf->net;
        wide factor = 0;
        for (; i < old->leaf_count && old->leaves[i].net == net && old->leaves[i].pair == leaf->pair &&
               old->leaves[i].shared == leaf->shared;
             i++)
            factor = wide_wrap(factor + old->leaves[i].factor, bits, true);
        struct addend addend = addend_of(r, root, leaf, SUM);
        if (leaf->shared)
            *constant = wide_wrap(*constant - wrapped_product(leaf->shared->bias, factor, bits + 1), bits + 1, true);
        if (net->op == NET_CONST || addend.net->op == NET_CONST) {
            wide value = (net->op == NET_CONST ? net : addend.net)->range.lo;
            *constant = wide_wrap(*constant + wrapped_product(value, factor, bits + 1), bits + 1, true);
        } else if (factor) {
            int shift = factor_zeros(factor);
            addend.is_negative = factor < 0 && shift < bits - 1; /* the top bit is its own negative */
            VEC_PUSH(r->p->arena, multiples, (struct multiple){MAX(factor, -factor) >> shift, shift, addend});
        }
    }
    return multiples;
}

/* A constant joins at once if the tree has a free input for it. Otherwise it joins last, where it delays only the
 * total. */
static int64_t turn_of_constant(addend_list addends)
{
    int64_t latest = 0;
    int count = 0;
    VEC_EACH(addend, addends)
        if (!is_late(addend)) {
            latest = MAX(latest, addend.turn);
            count++;
        }
    return (count & (count - 1)) == 0 ? latest + count : 0;
}

static struct net *build_sum(struct rewrite *r, const struct net *root)
{
    int bits = root->kept.high;
    wide constant = 0;
    multiple_list multiples = gather(r, root, &constant);
    if (multiples.count)
        qsort(multiples.at, (size_t)multiples.count, sizeof *multiples.at, by_factor);
    addend_list addends = {0};
    for (int first = 0, end = 0; first < multiples.count; first = end) {
        addend_list group = {0};
        wide odd = multiples.at[first].odd;
        for (; end < multiples.count && shares_factor(&multiples.at[first], &multiples.at[end]); end++)
            add_shifted(r, odd == 1 ? &addends : &group, multiples.at[end].addend, multiples.at[end].shift, bits);
        if (group.count)
            VEC_PUSH(r->p->arena, addends, scale(r, join(r, SUM, group, bits), odd, bits));
    }
    if (r->old[root->id].may_bias && !r->old[root->id].is_recurrent) {
        struct addend total = join_with_bias(r, SUM, addends, bits, &constant);
        addends.count = 0;
        VEC_PUSH(r->p->arena, addends, total);
    }
    if (wide_wrap(constant, bits, false))
        VEC_PUSH(r->p->arena, addends, (struct addend){net_const(r->m, constant), false, turn_of_constant(addends)});
    return positive(r->m, join(r, SUM, addends, bits));
}

struct net *tree_build(struct rewrite *r, const struct net *root)
{
    if (is_sum(root))
        return build_sum(r, root);
    const struct old_net *old = &r->old[root->id];
    addend_list addends = {0};
    for (int i = 0; i < old->leaf_count; i++)
        VEC_PUSH(r->p->arena, addends, addend_of(r, root, &old->leaves[i], tree_joint(root)));
    return join(r, tree_joint(root), addends, root->width).net;
}

/* ---- Products ---- */

static int signed_width(const struct net *net)
{
    return net->width + !net_is_signed(net);
}

/* The bits of `net` from `low` on: all that are left if they fit `signed_bits`, else an unsigned piece that does. */
static struct net *piece_of(struct module *m, struct net *net, int low, int signed_bits, int *next)
{
    bool is_last = signed_width(net) - low <= signed_bits;
    *next = is_last ? net->width : low + signed_bits - 1;
    return is_last ? net_shr(m, net, low) : net_slice(m, net, low, signed_bits - 1);
}

static int64_t dsp_blocks_for(const struct device *device, const struct net *a, const struct net *b)
{
    if (!device->dsp_blocks)
        return 1;
    return ceil_div(MAX(signed_width(a) - 1, 1), device->dsp_long_bits - 1) *
           ceil_div(MAX(signed_width(b) - 1, 1), device->dsp_short_bits - 1);
}

/* In a square each product of two different bits comes twice, so a row needs only the bits above its own. */
static struct net *square_by_rows(struct rewrite *r, struct net *a, int bits)
{
    struct module *m = r->m;
    addend_list addends = {0};
    for (int i = 0; i < a->width; i++) {
        struct net *above = i == a->width - 1 ? net_const(m, 0) : net_shr(m, a, i + 1);
        struct net *row = net_mul(m, net_or(m, net_shl(m, above, 2), net_const(m, 1)), net_slice(m, a, i, 1));
        add_shifted(r, &addends, (struct addend){.net = row}, 2 * i, bits);
    }
    return join(r, SUM, addends, bits).net;
}

/* Whether `net` is a choice among at most `*left` constants, each of them 0, a power of two or the negative of one. */
static bool chooses_powers(const struct net *net, int *left)
{
    struct signed_digit digits[MAX_SIGNED_DIGITS];
    if (net->op == NET_CONST)
        return --*left >= 0 && signed_digits(net->range.lo, digits) <= 1;
    if (net->op == NET_SHL)
        return chooses_powers(net->args[0], left);
    if (net->op == NET_MUX)
        return chooses_powers(net->args[1], left) && chooses_powers(net->args[2], left);
    return net_is_flag(net) && --*left >= 0;
}

/* a times such a choice, as the same choice among shifts of `a`. */
static struct net *chosen_shift(struct module *m, struct net *a, struct net *choice)
{
    if (choice->op == NET_SHL)
        return net_shl(m, chosen_shift(m, a, choice->args[0]), choice->shift);
    if (choice->op != NET_MUX)
        return net_mul(m, a, choice);
    return net_mux(m, choice->args[0], chosen_shift(m, a, choice->args[1]), chosen_shift(m, a, choice->args[2]));
}

bool factor_is_costly(const struct net *factor)
{
    return factor->width - net_low_zeros(factor) > MAX_ROW_BITS && factor->op != NET_CONST &&
           !chooses_powers(factor, &(int){MOST_CHOICES});
}

/* Once the device's DSP blocks are used up, products are made of logic. The partial products all get the same turn, so
 * that neighbours meet, in the narrowest adders. */
struct net *tree_product(struct rewrite *r, struct net *a, struct net *b, int bits)
{
    struct module *m = r->m;
    const struct device *device = r->p->device;
    int zeros = net_low_zeros(a) + net_low_zeros(b);
    if (zeros >= bits)
        return net_const(m, 0);
    if (zeros)
        return net_shl(
            m, tree_product(r, net_shr(m, a, net_low_zeros(a)), net_shr(m, b, net_low_zeros(b)), bits - zeros), zeros);
    for (int i = 0; i < 2; i++)
        if (chooses_powers(i ? a : b, &(int){MOST_CHOICES}))
            return chosen_shift(m, i ? b : a, i ? a : b);
    a = modulo(m, a, bits);
    b = modulo(m, b, bits);
    if (a->width < b->width)
        return tree_product(r, b, a, bits);
    if (a->op == NET_CONST || b->op == NET_CONST || bits > MAX_NUMBER_BITS - 2)
        return net_mul(m, a, b);
    addend_list addends = {0};
    bool by_rows = r->p->free_dsp_blocks < dsp_blocks_for(device, a, b) || b->width <= MAX_ROW_BITS;
    if (by_rows && a == b)
        return square_by_rows(r, a, bits);
    for (int i = 0; by_rows && i < b->width; i++) {
        struct net *row = net_mul(m, modulo(m, a, bits - i), net_slice(m, b, i, 1));
        add_shifted(r, &addends, (struct addend){.net = row, .is_negative = net_is_signed(b) && i == b->width - 1}, i,
                    bits);
    }
    for (int i = 0, next_i = 0; !by_rows && i < a->width; i = next_i) {
        struct net *long_piece = piece_of(m, a, i, device->dsp_long_bits, &next_i);
        for (int j = 0, next_j = 0; j < b->width; j = next_j) {
            struct net *short_piece = piece_of(m, b, j, device->dsp_short_bits, &next_j);
            add_shifted(r, &addends, (struct addend){.net = net_mul(m, long_piece, short_piece)}, i + j, bits);
            r->p->free_dsp_blocks -= i + j < bits;
        }
    }
    return positive(m, join(r, SUM, addends, bits));
}
