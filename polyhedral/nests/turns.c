/* The order among the computing stages.
 *
 * They take turns, so that they can share operators and the ports of RAMs. Where the stages of a sequence have none of
 * those in common, they work at the same time instead, and each waits only for the rows that it depends on. */
#include "polyhedral/nests/parts.h"

enum { MOST_PIECES = 4 };

/* ---- Which stages overlap ---- */

static struct leaf *only_leaf(const struct scope *scope)
{
    while (scope->children.count == 1)
        scope = scope->children.at[0];
    return scope->leaf;
}

static bool has_float_operators(const struct nest *nest)
{
    VEC_EACH(term, nest->terms)
        if (term->kind == TERM_OP && term->type.kind == SL_FLOAT && term->op != OP_SELECT)
            return true;
    return false;
}

static bool uses_buffer(nest_access_list accesses, const struct nest_buffer *buffer)
{
    VEC_EACH(access, accesses)
        if (access.buffer == buffer)
            return true;
    return false;
}

/* A folded local array has room for just what is live when the stages take turns. */
static bool is_tight(const struct holding *h)
{
    bool is_folded = false;
    for (int d = 0; d < h->buffer->rank; d++)
        is_folded |= h->buffer->dims[d].is_folded;
    return is_folded && !h->port;
}

static bool can_overlap(const struct nest_planner *np, const struct nest *a, const struct nest *b)
{
    VEC_EACH(h, np->holdings) {
        bool reads[] = {uses_buffer(a->reads, h->buffer), uses_buffer(b->reads, h->buffer)};
        bool writes[] = {uses_buffer(a->writes, h->buffer), uses_buffer(b->writes, h->buffer)};
        if ((reads[0] && reads[1]) || (writes[0] && writes[1]) ||
            ((reads[0] || writes[0]) && (reads[1] || writes[1]) && is_tight(h)))
            return false;
    }
    return !(has_float_operators(a) && has_float_operators(b)) &&
           !(a->statement->tallies.count && b->statement->tallies.count);
}

static bool children_overlap(const struct nest_planner *np, const struct scope *scope)
{
    VEC_EACH(child, scope->children) {
        const struct leaf *leaf = only_leaf(child);
        if (!leaf || leaf->depth == scope->depth)
            return false;
        for (int i = 0; i < child_at; i++)
            if (!can_overlap(np, only_leaf(scope->children.at[i])->stage->nest, leaf->stage->nest))
                return false;
    }
    return scope->children.count > 1;
}

/* ---- Waits between those ---- */

/* The loops that name a row of the stage, or a step if it has only one loop of its own. */
static int row_depth(const struct leaf *leaf)
{
    return leaf->inner > leaf->shared ? leaf->inner : leaf->depth;
}

static isl_map *rows_touching(struct nest_planner *np, const struct holding *h, struct leaf *leaf, bool only_writes)
{
    isl_map *touches = leaf_touches(np, h, leaf, only_writes);
    if (!touches)
        return NULL;
    touches = with_earlier_steps(np, leaf, touches, only_writes ? 0 : shortcut_for(np, leaf, h)->window);
    return coalesced_map(isl_map_remove_divs(keep_inputs(touches, row_depth(leaf))));
}

/* Takes the relations, of which any may be NULL. Adds the pairs of rows that touch one element, the other's first. */
static isl_map *add_conflicts(isl_map *needs, isl_map *own, isl_map *others, const struct leaf *leaf,
                              const struct leaf *other)
{
    if (!own || !others) {
        isl_map_free(own);
        isl_map_free(others);
        return needs;
    }
    isl_map *order = isl_map_reverse(not_before(others, own, other, leaf));
    isl_map *pairs = isl_map_intersect(isl_map_apply_range(own, isl_map_reverse(others)), order);
    return needs ? isl_map_union(needs, pairs) : pairs;
}

static void wait_for_rows(struct nest_planner *np, struct leaf *leaf, struct leaf *other)
{
    isl_map *needs = NULL;
    VEC_EACH(h, np->holdings) {
        needs = add_conflicts(needs, rows_touching(np, h, leaf, false), rows_touching(np, h, other, true), leaf, other);
        needs = add_conflicts(needs, rows_touching(np, h, leaf, true), rows_touching(np, h, other, false), leaf, other);
        isl_map *own = h->is_sliding ? slices_touched(np, h, leaf, true) : NULL;
        isl_map *others = own ? slices_touched(np, h, other, false) : NULL;
        if (others)
            wait_for_room(np, h, leaf->stage, own, other->stage, others);
        else
            isl_map_free(own);
    }
    if (!needs)
        return;
    /* Only the nearest iteration of the other is waited for row by row. */
    bool is_later = other->id > leaf->id;
    int depth = MAX(leaf->shared - is_later, 0);
    wait_for_iteration(np, leaf->stage, other->stage, depth, true, "its turn");
    if (!wait_exactly(np, leaf->stage, other->stage, isl_map_remove_divs(alike_in(needs, depth)), MOST_PIECES, "a row"))
        wait_for_iteration(np, leaf->stage, other->stage, leaf->shared, is_later, "its turn");
}

/* ---- Turns ---- */

static void wait_for_end(struct nest_planner *np, struct leaf *leaf, const struct scope *scope, int depth, bool is_open)
{
    if (scope->leaf)
        wait_for_iteration(np, leaf->stage, scope->leaf->stage, depth, is_open, "its turn");
    for (int i = children_overlap(np, scope) ? 0 : scope->children.count - 1; i >= 0 && i < scope->children.count; i++)
        wait_for_end(np, leaf, scope->children.at[i], depth, is_open);
}

/* The stage before it in a sequence has waited for all the earlier ones. The first in a loop also follows the last. */
void take_turns(struct nest_planner *np, struct leaf *leaf)
{
    for (const struct scope *scope = leaf->scope; scope->parent; scope = scope->parent) {
        const struct scope *parent = scope->parent;
        int at = 0;
        while (parent->children.at[at] != scope)
            at++;
        if (children_overlap(np, parent)) {
            VEC_EACH(sibling, parent->children)
                if (sibling != scope)
                    wait_for_rows(np, leaf, only_leaf(sibling));
        } else if (at) {
            wait_for_end(np, leaf, parent->children.at[at - 1], parent->depth, false);
            return;
        } else if (parent->children.count > 1) {
            wait_for_end(np, leaf, parent, parent->depth, true);
        }
    }
}
