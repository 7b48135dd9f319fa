/* Shares adders between sums of constant multiples of the same values, such as the rows of a constant matrix.
 *
 * Each sum is written out in signed digits of those values, and digits.c finds what they have in common. Sums that are
 * linked by their values form a group, which takes the new form only if that has clearly fewer adders than it has with
 * shared pairs and factored weights alone. */
#include "hls/pipeliner/digits.h"
#include "hls/pipeliner/nodes.h"

#include <stdlib.h>

enum {
    MOST_FACTOR_BITS = 40, /* with these two, a subexpression's exact range fits `wide` */
    MOST_VALUE_BITS = 64,
    MOST_PAIRS = 500000, /* of digits in a graph. Beyond that, long sums are searched piece by piece. */
    FEWEST_SAVED = 3,    /* adders */
    SAVED_SHARE = 10,    /* and at least one in so many */
    ADDERS_FOR_BIAS = 8, /* a sum's share of adders, from which on biasing them is worth one more for a constant */
};

/* A tree of the old graph that is a sum. */
struct linear_sum {
    struct net *root;
    leaf_list leaves; /* in the new form; none if only other sums use it, which then do without it */
    int group;
};

struct sum_sharing {
    struct rewrite *r;
    struct arena *arena;
    struct leaf *multiples; /* by id: the net as a multiple of another, or of itself */
    VEC(struct linear_sum) sums;
    int *variable_of; /* by id: the number of the net's variable, plus 1 */
    leaf_list variables;
    struct digit_sums problem;
    VEC(int) owners; /* by piece in the problem: its sum */
};

static bool is_small(wide factor)
{
    return factor < (wide)1 << MOST_FACTOR_BITS && factor > -((wide)1 << MOST_FACTOR_BITS);
}

/* ---- Multiples ---- */

/* A product with a constant has already become adders, which other products with the same value may share. */
static struct leaf as_multiple(const struct sum_sharing *s, struct net *net)
{
    struct leaf itself = {.factor = 1, .net = net};
    if (!net_is_operator(net) || net->is_rigid)
        return itself;
    struct leaf a = s->multiples[net->args[0]->id];
    if (net->op == NET_SHL && net->shift < MOST_FACTOR_BITS)
        a.factor *= (wide)1 << net->shift;
    else if (tree_joint(net) == SUM && a.net == s->multiples[net->args[1]->id].net)
        a.factor += (net->op == NET_SUB ? -1 : 1) * s->multiples[net->args[1]->id].factor;
    else if (net->op == NET_SUB && a.net->op == NET_CONST && a.net->range.lo == 0)
        a = (struct leaf){.factor = -s->multiples[net->args[1]->id].factor, .net = s->multiples[net->args[1]->id].net};
    else if (net->op != NET_SLICE || !net->is_exact || net->shift || a.factor == 1)
        return itself;
    return a.factor && is_small(a.factor) ? a : itself;
}

static int by_value(const void *left, const void *right)
{
    return ((const struct leaf *)left)->net->id - ((const struct leaf *)right)->net->id;
}

/* The tree's leaves, with each value once, and no multiple in the place of its value. */
static leaf_list expanded_leaves(const struct sum_sharing *s, const struct net *root)
{
    const struct old_net *tree = &s->r->old[root->id];
    int bits = root->kept.high;
    leaf_list leaves = {0};
    for (int i = 0; i < tree->leaf_count; i++) {
        struct leaf leaf = tree->leaves[i];
        struct leaf multiple = s->multiples[leaf.net->id];
        multiple.factor = is_small(leaf.factor) ? wide_wrap(multiple.factor * leaf.factor, bits, true) : 0;
        bool opens = multiple.factor && !s->r->old[multiple.net->id].is_absorbed && !multiple.net->kept.low &&
                     tree_can_take(multiple, bits);
        VEC_PUSH(s->r->p->arena, leaves, opens ? multiple : leaf);
    }
    if (leaves.count)
        qsort(leaves.at, (size_t)leaves.count, sizeof *leaves.at, by_value);
    int count = 0;
    VEC_EACH(leaf, leaves)
        if (count && leaves.at[count - 1].net == leaf.net && leaf.net->op != NET_CONST)
            leaves.at[count - 1].factor = wide_wrap(leaves.at[count - 1].factor + leaf.factor, bits, true);
        else
            leaves.at[count++] = leaf;
    leaves.count = count;
    return leaves;
}

/* Goes from the results back, to see which multiples are still needed once the sums do without them. */
static void list_sums(struct sum_sharing *s, net_list order)
{
    bool *is_needed = NEW_ARRAY(s->arena, bool, s->r->p->graph->nets.count);
    net_list roots = pipeline_roots(s->r->p);
    VEC_EACH(root, roots)
        is_needed[root->id] = true;
    VEC_EACH(net, order)
        for (int i = 0; net_is_state(net) && i < net->arg_count; i++)
            is_needed[net->args[i]->id] = true;
    for (int at = order.count - 1; at >= 0; at--) {
        struct net *net = order.at[at];
        if (!s->r->old[net->id].leaves || tree_joint(net) != SUM || net->is_rigid) {
            for (int i = 0; is_needed[net->id] && i < net->arg_count; i++)
                is_needed[net->args[i]->id] = true;
            continue;
        }
        struct linear_sum sum = {.root = net, .leaves = is_needed[net->id] ? expanded_leaves(s, net) : (leaf_list){0}};
        VEC_EACH(leaf, sum.leaves)
            is_needed[leaf.net->id] = true;
        VEC_PUSH(s->arena, s->sums, sum);
    }
}

/* Sums are in one group if their leaves are multiples of a common value. */
static void find_groups(struct sum_sharing *s)
{
    arc_list arcs = {0};
    int *last_user = NEW_ARRAY(s->arena, int, s->r->p->graph->nets.count); /* by id: a sum's place, plus 1 */
    VEC_EACH(sum, s->sums)
        for (int i = 0; i < s->r->old[sum.root->id].leaf_count; i++) {
            const struct net *value = s->multiples[s->r->old[sum.root->id].leaves[i].net->id].net;
            if (last_user[value->id] && value->op != NET_CONST) {
                VEC_PUSH(s->arena, arcs, (struct arc){last_user[value->id] - 1, sum_at});
                VEC_PUSH(s->arena, arcs, (struct arc){sum_at, last_user[value->id] - 1});
            }
            last_user[value->id] = sum_at + 1;
        }
    int *groups = strong_components(s->arena, s->sums.count, arcs);
    for (int i = 0; i < s->sums.count; i++)
        s->sums.at[i].group = groups[i];
}

/* ---- Digits ---- */

/* A value that closes a recurrence must join its sum last, and alone. */
static int digit_count(const struct sum_sharing *s, const struct net *root, struct leaf leaf)
{
    struct signed_digit digits[MAX_SIGNED_DIGITS];
    bool may_share = leaf.net->op != NET_CONST && leaf.net->width <= MOST_VALUE_BITS && is_small(leaf.factor) &&
                     s->r->old[leaf.net->id].component != s->r->old[root->id].component;
    return may_share ? signed_digits(leaf.factor, digits) : 0;
}

static int variable_for(struct sum_sharing *s, struct net *value)
{
    if (!s->variable_of[value->id]) {
        VEC_PUSH(s->arena, s->variables, {.factor = 1, .net = value});
        VEC_PUSH(s->arena, s->problem.variables, {.width = MIN(value->width, value->kept.high)});
        s->variable_of[value->id] = s->variables.count;
    }
    return s->variable_of[value->id] - 1;
}

/* Moves the leaves that could share into the problem, as pieces of at most `most_values` neighbouring variables. */
static void add_pieces(struct sum_sharing *s, int number, const int *occurrences, int most_values)
{
    struct linear_sum *sum = &s->sums.at[number];
    int count = 0;
    int piece = -1;
    VEC_EACH(leaf, sum->leaves) {
        if (occurrences[leaf.net->id] < 2 || !digit_count(s, sum->root, leaf)) {
            sum->leaves.at[count++] = leaf;
            continue;
        }
        int variable = variable_for(s, leaf.net);
        if (variable / most_values != piece) {
            piece = variable / most_values;
            VEC_PUSH(s->arena, s->problem.sums, (digit_sum){0});
            VEC_PUSH(s->arena, s->owners, number);
        }
        struct signed_digit digits[MAX_SIGNED_DIGITS];
        for (int i = 0, digit_total = signed_digits(leaf.factor, digits); i < digit_total; i++)
            VEC_PUSH(s->arena, s->problem.sums.at[s->owners.count - 1],
                     {variable, digits[i].shift, digits[i].is_negative});
    }
    sum->leaves.count = count;
}

static void pose_problem(struct sum_sharing *s)
{
    int *occurrences = NEW_ARRAY(s->arena, int, s->r->p->graph->nets.count); /* by id: digits */
    VEC_EACH(sum, s->sums)
        VEC_EACH(leaf, sum.leaves)
            occurrences[leaf.net->id] += digit_count(s, sum.root, leaf);
    double pairs = 0, digits = 0, values = 0;
    VEC_EACH(sum, s->sums) {
        double length = 0;
        VEC_EACH(leaf, sum.leaves) {
            length += occurrences[leaf.net->id] > 1 ? digit_count(s, sum.root, leaf) : 0;
            values += occurrences[leaf.net->id] > 1;
        }
        pairs += length * length / 2;
        digits += length;
    }
    int most_values = pairs <= MOST_PAIRS ? INT32_MAX : MAX((int)(2 * MOST_PAIRS * values / digits / digits), 1);
    for (int i = 0; i < s->sums.count; i++)
        add_pieces(s, i, occurrences, most_values);
}

static struct leaf leaf_of(const struct sum_sharing *s, struct digit digit)
{
    struct leaf leaf = s->variables.at[digit.variable];
    leaf.factor = (digit.is_negative ? -1 : 1) * ((wide)1 << digit.shift);
    return leaf;
}

static void take_solution(struct sum_sharing *s)
{
    struct arena *arena = s->r->p->arena;
    while (s->variables.count < s->problem.variables.count) {
        const struct digit *parts = s->problem.variables.at[s->variables.count].parts;
        struct subexpression *shared = NEW(arena, struct subexpression);
        *shared =
            (struct subexpression){.number = s->variables.count, .parts = {leaf_of(s, parts[0]), leaf_of(s, parts[1])}};
        VEC_PUSH(s->arena, s->variables, {.factor = 1, .net = shared->parts[0].net, .shared = shared});
    }
    VEC_EACH(piece, s->problem.sums)
        VEC_EACH(digit, piece)
            VEC_PUSH(arena, s->sums.at[s->owners.at[piece_at]].leaves, leaf_of(s, digit));
}

/* ---- Choosing ---- */

/* The adders inside a leaf, but for those that are in `seen`. */
static int inner_adders(struct arena *arena, const struct leaf *leaf, struct map *seen)
{
    const struct leaf *parts = leaf->shared ? leaf->shared->parts : leaf->pair;
    void **slot = parts ? map_slot(arena, seen, &parts, sizeof(struct leaf *)) : NULL;
    if (!slot || *slot)
        return 0;
    *slot = seen;
    return 1 + inner_adders(arena, &parts[0], seen) + inner_adders(arena, &parts[1], seen);
}

/* The adders that trees.c will build for a sum: it gathers the leaves of each value, and then those of each odd factor.
 */
static int adder_count(struct arena *arena, const struct leaf *leaves, int count, struct map *seen)
{
    struct map factors = {0}, odd_factors = {0};
    VEC(wide *) gathered = {0};
    int adders = -1;
    for (int i = 0; i < count; i++) {
        const void *key[] = {leaves[i].net, leaves[i].pair, leaves[i].shared};
        wide **factor = (wide **)map_slot(arena, &factors, key, sizeof key);
        if (!*factor)
            VEC_PUSH(arena, gathered, *factor = NEW(arena, wide));
        **factor += is_small(leaves[i].factor) && leaves[i].net->op != NET_CONST ? leaves[i].factor : 0;
        adders += inner_adders(arena, &leaves[i], seen);
    }
    VEC_EACH(factor, gathered) {
        struct signed_digit digits[MAX_SIGNED_DIGITS];
        int digit_total = signed_digits(*factor, digits);
        wide odd = digit_total ? MAX(*factor, -*factor) >> digits[0].shift : 1;
        void **slot = map_slot(arena, &odd_factors, &odd, sizeof odd);
        adders += *slot ? 1 : MAX(digit_total, 1);
        *slot = seen;
    }
    return MAX(adders, 0);
}

static void keep_better_forms(struct sum_sharing *s)
{
    struct map seen = {0};
    int *before = NEW_ARRAY(s->arena, int, s->sums.count), *after = NEW_ARRAY(s->arena, int, s->sums.count);
    int *results = NEW_ARRAY(s->arena, int, s->sums.count);
    VEC_EACH(sum, s->sums) {
        const struct old_net *tree = &s->r->old[sum.root->id];
        results[sum.group] += sum.leaves.count > 0;
        before[sum.group] += adder_count(s->arena, tree->leaves, tree->leaf_count, &seen);
        after[sum.group] += adder_count(s->arena, sum.leaves.at, sum.leaves.count, &seen);
    }
    VEC_EACH(sum, s->sums) {
        int saved = before[sum.group] - after[sum.group];
        if (!sum.leaves.count || saved < FEWEST_SAVED || saved * SAVED_SHARE < before[sum.group])
            continue;
        s->r->old[sum.root->id].leaves = sum.leaves.at;
        s->r->old[sum.root->id].leaf_count = sum.leaves.count;
        s->r->old[sum.root->id].may_bias =
            !s->r->p->device->area.sums_take_luts && after[sum.group] >= ADDERS_FOR_BIAS * results[sum.group];
    }
}

void trees_share_adders(struct rewrite *r, net_list order)
{
    struct sum_sharing s = {.r = r, .arena = arena_new()};
    s.problem.arena = s.arena;
    s.multiples = NEW_ARRAY(s.arena, struct leaf, r->p->graph->nets.count);
    s.variable_of = NEW_ARRAY(s.arena, int, r->p->graph->nets.count);
    VEC_EACH(net, order)
        s.multiples[net->id] = as_multiple(&s, net);
    list_sums(&s, order);
    find_groups(&s);
    pose_problem(&s);
    eliminate_common_pairs(&s.problem);
    take_solution(&s);
    trees_share_pairs(r, order);
    if (s.variables.count)
        keep_better_forms(&s);
    arena_free(s.arena);
}

/* ---- Building ---- */

static void add_term(struct arena *arena, struct subexpression *shared, struct net *value, wide factor)
{
    for (int i = 0; i < shared->terms.count; i++)
        if (shared->terms.at[i].net == value) {
            shared->terms.at[i].factor += factor;
            return;
        }
    VEC_PUSH(arena, shared->terms, {.factor = factor, .net = value});
}

struct net *subexpression_image(struct rewrite *r, struct subexpression *shared, bool may_bias)
{
    struct module *m = r->m;
    if (shared->image)
        return shared->image;
    struct net *parts[2];
    for (int i = 0; i < 2; i++) {
        struct leaf part = shared->parts[i];
        parts[i] = part.shared ? subexpression_image(r, part.shared, may_bias) : rewrite_image(r, part.net);
        for (int k = 0; part.shared && k < part.shared->terms.count; k++)
            add_term(m->arena, shared, part.shared->terms.at[k].net, part.shared->terms.at[k].factor * part.factor);
        if (!part.shared)
            add_term(m->arena, shared, parts[i], part.factor);
        parts[i] = net_mul(m, parts[i], net_const(m, MAX(part.factor, -part.factor)));
        shared->bias += part.shared ? part.shared->bias * part.factor : 0;
    }
    wide biases[2] = {0, 0};
    if (may_bias)
        tree_bias(m, parts, biases);
    shared->bias += biases[0] + (shared->parts[1].factor < 0 ? -biases[1] : biases[1]);
    /* Its parts may have values in common, so its range is narrower than theirs suggest. */
    struct range range = {shared->bias, shared->bias};
    VEC_EACH(term, shared->terms) {
        struct range scaled = {0, 0};
        range_product(term.net->range, (struct range){term.factor, term.factor}, &scaled);
        range = (struct range){range.lo + scaled.lo, range.hi + scaled.hi};
    }
    shared->image = net_assume(m, (shared->parts[1].factor < 0 ? net_sub : net_add)(m, parts[0], parts[1]), range);
    return shared->image;
}
