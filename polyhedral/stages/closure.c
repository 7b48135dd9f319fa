/* The set of items that gains the most, as a minimum cut.
 *
 * Flow goes from the items that gain to those that lose, along the rules. The gains that are not used up at the end,
 * and all that they can still reach, are the set. */
#include "polyhedral/stages/parts.h"

struct network {
    const struct closure *closure;
    int64_t *left;   /* by item: its gain that has not flowed away, or its loss that has not been met */
    int64_t *flows;  /* by rule */
    VEC(int) * arcs; /* by item: twice a rule's number, plus 1 if it leads back */
    int *queue, *via;
    bool *is_reached;
};

static int arc_end(const struct network *n, int arc)
{
    const struct closure_rule *rule = &n->closure->rules.at[arc / 2];
    return arc % 2 ? rule->item : rule->needs;
}

/* Searches from all the gains that are left. Returns the number of items that it reaches. */
static int search(struct network *n)
{
    int count = 0;
    for (int item = 0; item < n->closure->count; item++) {
        n->is_reached[item] = n->left[item] > 0;
        n->via[item] = -1;
        if (n->is_reached[item])
            n->queue[count++] = item;
    }
    for (int at = 0; at < count; at++)
        VEC_EACH(arc, n->arcs[n->queue[at]]) {
            int next = arc_end(n, arc);
            if (n->is_reached[next] || (arc % 2 && !n->flows[arc / 2]))
                continue;
            n->is_reached[next] = true;
            n->via[next] = arc;
            n->queue[count++] = next;
        }
    return count;
}

/* Sends what it can along the path that the search found to an item. Returns whether that was anything. */
static bool augment(struct network *n, int sink)
{
    int64_t amount = -n->left[sink];
    int source = sink;
    for (; n->via[source] >= 0; source = arc_end(n, n->via[source] ^ 1))
        amount = n->via[source] % 2 ? MIN(amount, n->flows[n->via[source] / 2]) : amount;
    amount = MIN(amount, n->left[source]);
    if (amount <= 0)
        return false;
    for (int item = sink; item != source; item = arc_end(n, n->via[item] ^ 1))
        n->flows[n->via[item] / 2] += n->via[item] % 2 ? -amount : amount;
    n->left[source] -= amount;
    n->left[sink] += amount;
    return true;
}

bool *closure_best(const struct closure *closure)
{
    struct arena *arena = closure->arena;
    int count = closure->count;
    struct network n = {.closure = closure,
                        .left = arena_copy(arena, closure->gains, sizeof *closure->gains * (size_t)count),
                        .flows = NEW_ARRAY(arena, int64_t, closure->rules.count),
                        .queue = NEW_ARRAY(arena, int, count),
                        .via = NEW_ARRAY(arena, int, count),
                        .is_reached = NEW_ARRAY(arena, bool, count)};
    n.arcs = arena_alloc(arena, sizeof *n.arcs * (size_t)count);
    VEC_EACH(rule, closure->rules) {
        VEC_PUSH(arena, n.arcs[rule.item], 2 * rule_at);
        VEC_PUSH(arena, n.arcs[rule.needs], 2 * rule_at + 1);
    }
    for (bool has_flowed = true; has_flowed;) {
        has_flowed = false;
        for (int at = 0, reached = search(&n); at < reached; at++)
            has_flowed |= n.left[n.queue[at]] < 0 && augment(&n, n.queue[at]);
    }
    return n.is_reached;
}
