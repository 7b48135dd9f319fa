/* Finds the pairs of leaves that several sums, minima or maxima have in common, as the windows of neighbouring lanes
 * do. Each tree joins its pairs first, and since equal operators are one net, the trees then share them. */
#include "hls/pipeliner/nodes.h"

/* The second pass finds pairs of pairs. More would make the trees deeper. */
enum { PASSES = 2, MOST_LEAVES = 32 };

struct pairing {
    int trees_left; /* that have both leaves, and are still to be visited */
    struct leaf *pair;
};

struct pairer {
    struct rewrite *r;
    struct arena *arena;
    struct map pairings;
};

static uintptr_t identity(const struct leaf *leaf)
{
    return leaf->pair ? (uintptr_t)leaf->pair : (uintptr_t)leaf->net;
}

static bool is_shared(const struct rewrite *r, const struct net *root, const struct leaf *leaf)
{
    const struct old_net *old = &r->old[leaf->net->id];
    return leaf->net->op != NET_CONST && old->uses > 1 && old->component != r->old[root->id].component;
}

/* NULL if leaves i and j of the tree cannot be a pair. */
static struct pairing *pairing_of(struct pairer *pairer, const struct net *root, int i, int j)
{
    const struct leaf *a = &pairer->r->old[root->id].leaves[i];
    const struct leaf *b = &pairer->r->old[root->id].leaves[j];
    if (a->factor != b->factor || identity(a) == identity(b) || !is_shared(pairer->r, root, a) ||
        !is_shared(pairer->r, root, b))
        return NULL;
    uintptr_t key[] = {tree_joint(root), MIN(identity(a), identity(b)), MAX(identity(a), identity(b))};
    void **slot = map_slot(pairer->arena, &pairer->pairings, key, sizeof key);
    if (!*slot)
        *slot = NEW(pairer->arena, struct pairing);
    return *slot;
}

static void count_pairs(struct pairer *pairer, const struct net *root, int change)
{
    for (int i = 0; i < pairer->r->old[root->id].leaf_count; i++)
        for (int j = 0; j < i; j++) {
            struct pairing *pairing = pairing_of(pairer, root, i, j);
            if (pairing)
                pairing->trees_left += change;
        }
}

/* Pairs leaf i with the best of the later leaves. Returns that leaf's place, or 0. */
static int find_partner(struct pairer *pairer, const struct net *root, int i, const bool *is_taken, bool must_exist)
{
    struct old_net *tree = &pairer->r->old[root->id];
    struct pairing *best = NULL;
    int partner = 0;
    for (int j = i + 1; j < tree->leaf_count; j++) {
        struct pairing *pairing = is_taken[j] ? NULL : pairing_of(pairer, root, i, j);
        if (pairing && (must_exist ? pairing->pair != NULL : pairing->trees_left > 0) &&
            (!best || pairing->trees_left > best->trees_left)) {
            best = pairing;
            partner = j;
        }
    }
    if (!best)
        return 0;
    if (!best->pair)
        best->pair = arena_copy(pairer->r->p->arena, (struct leaf[]){tree->leaves[i], tree->leaves[partner]},
                                2 * sizeof(struct leaf));
    tree->leaves[i].pair = best->pair;
    return partner;
}

/* The pairs that earlier trees have made come first, then those that later trees could use. */
static void pair_leaves(struct pairer *pairer, const struct net *root)
{
    struct old_net *tree = &pairer->r->old[root->id];
    bool is_taken[MOST_LEAVES] = {0};
    bool is_gone[MOST_LEAVES] = {0};
    count_pairs(pairer, root, -1);
    for (int must_exist = 1; must_exist >= 0; must_exist--)
        for (int i = 0; i < tree->leaf_count; i++) {
            int partner = is_taken[i] ? 0 : find_partner(pairer, root, i, is_taken, must_exist);
            if (partner)
                is_taken[i] = is_taken[partner] = is_gone[partner] = true;
        }
    int count = 0;
    for (int i = 0; i < tree->leaf_count; i++)
        if (!is_gone[i])
            tree->leaves[count++] = tree->leaves[i];
    tree->leaf_count = count;
}

void trees_share_pairs(struct rewrite *r, net_list order)
{
    struct pairer pairer = {.r = r, .arena = arena_new()};
    net_list roots = {0};
    VEC_EACH(net, order) {
        enum joint joint = r->old[net->id].leaves ? tree_joint(net) : NO_JOINT;
        if ((joint == SUM || joint >= LEAST) && r->old[net->id].leaf_count <= MOST_LEAVES)
            VEC_PUSH(pairer.arena, roots, net);
    }
    for (int pass = 0; pass < PASSES; pass++) {
        VEC_EACH(root, roots)
            count_pairs(&pairer, root, 1);
        VEC_EACH(root, roots)
            pair_leaves(&pairer, root);
    }
    arena_free(pairer.arena);
}
