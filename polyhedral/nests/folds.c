/* Contracts a local array: along each dimension it keeps only as many indices as are live at once. */
#include "polyhedral/nests/parts.h"

#include <isl/space.h>

isl_map *not_before(isl_map *early, isl_map *late, const struct leaf *first, const struct leaf *second)
{
    int common = first == second ? first->depth : common_depth(first->scope, second->scope);
    int count = MIN(common, MIN(isl_map_dim(early, isl_dim_in), isl_map_dim(late, isl_dim_in)));
    isl_space *space = isl_space_map_from_domain_and_range(isl_space_domain(isl_map_get_space(early)),
                                                           isl_space_domain(isl_map_get_space(late)));
    bool may_tie = count < common || first->id <= second->id;
    isl_map *order = isl_map_empty(isl_space_copy(space));
    for (int d = 0; d < count + may_tie; d++) {
        isl_map *level = alike_in(isl_map_universe(isl_space_copy(space)), d);
        order = isl_map_union(order, d < count ? isl_map_order_lt(level, isl_dim_in, d, isl_dim_out, d) : level);
    }
    isl_space_free(space);
    return order;
}

isl_map *leaf_touches(struct nest_planner *np, const struct holding *h, const struct leaf *leaf, bool only_writes)
{
    isl_map *all = NULL;
    VEC_EACH(access, h->accesses) {
        if (np->leaf_of[access->statement->id] != leaf || (only_writes && access->read))
            continue;
        isl_map *own = isl_map_intersect_params(touched_by(np, h, access), solver_sizes(np->solver));
        all = all ? isl_map_union(all, own) : own;
    }
    return all ? roughly(all) : NULL;
}

/* The pairs of elements of which the first is written no later than the second is touched. */
static isl_map *written_by_then(struct nest_planner *np, const struct holding *h)
{
    isl_map *pairs =
        isl_map_empty(isl_space_alloc(solver_isl(np->solver), 0, (unsigned)h->array->rank, (unsigned)h->array->rank));
    VEC_EACH(writer, np->leaves) {
        isl_map *writes = leaf_touches(np, h, writer, true);
        for (int i = 0; writes && i < np->leaves.count; i++) {
            isl_map *touches = leaf_touches(np, h, np->leaves.at[i], false);
            if (!touches)
                continue;
            isl_map *order = not_before(writes, touches, writer, np->leaves.at[i]);
            pairs =
                isl_map_union(pairs, isl_map_apply_range(isl_map_apply_domain(order, isl_map_copy(writes)), touches));
        }
        isl_map_free(writes);
    }
    return coalesced_map(pairs);
}

void fold_local(struct nest_planner *np, struct holding *h)
{
    int rank = h->array->rank;
    if (!rank)
        return;
    isl_set *elements = isl_set_empty(isl_space_set_alloc(solver_isl(np->solver), 0, (unsigned)rank));
    VEC_EACH(access, h->accesses)
        elements = isl_set_union(elements, isl_map_range(isl_map_copy(access->relation)));
    isl_map *pairs = written_by_then(np, h);
    isl_set *distances = isl_map_deltas(isl_map_intersect(isl_map_reverse(isl_map_copy(pairs)), pairs));
    for (int d = rank - 1; d >= 0; d--) {
        h->ranges[d] = solver_span(np->solver, isl_set_copy(elements), d);
        h->extents[d] = (int64_t)solver_span(np->solver, isl_set_copy(distances), d).hi + 1;
        distances = isl_set_fix_si(distances, isl_dim_set, (unsigned)d, 0);
    }
    for (int d = 0; d < rank; d++)
        h->dropped |= (uint32_t)(h->extents[d] == 1) << d;
    isl_set_free(distances);
    isl_set_free(elements);
}
