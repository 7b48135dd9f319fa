/* Stages whose lanes are copies on tiles of their own, as `parallel` makes them.
 *
 * Exact sets of their steps have a variable for the copy, which makes bounds and waits very intricate. The copies all
 * do the same, so the sets here are those of one tile, wherever it lies. They hold the exact ones. */
#include "polyhedral/nests/parts.h"

#include <isl/space.h>

struct lockstep {
    const struct schedule_row *rows[MAX_DIMS];
    int depth;
    int copies; /* the place of the row that has them, or -1 */
};

static void add_inner_rows(struct lockstep *loops, const struct schedule_node *node, const struct model_statement *s)
{
    VEC_EACH(child, node->children)
        VEC_EACH(own, child->statements)
            if (own == s && child->row) {
                loops->rows[loops->depth++] = child->row;
                add_inner_rows(loops, child, s);
            }
}

/* All the rows of a statement in the scope, but with one tile to an iteration. */
static struct lockstep single_tiles(struct nest_planner *np, const struct scope *scope, const struct model_statement *s)
{
    struct lockstep loops = {.depth = scope->depth, .copies = -1};
    for (int l = 0; l < scope->depth; l++) {
        const struct schedule_row *row = loops.rows[l] = scope_at(scope, l + 1)->node->row;
        if (row->is_tile && row->lanes > 1) {
            struct schedule_row *single = arena_copy(np->pl->arena, row, sizeof *row);
            single->lanes = 1;
            loops.rows[loops.copies = l] = single;
        }
    }
    add_inner_rows(&loops, scope->node, s);
    return loops;
}

isl_set *whole_tiles(struct nest_planner *np, const struct scope *scope, const struct model_statement *s)
{
    struct lockstep loops = single_tiles(np, scope, s);
    if (loops.copies < 0 || loops.copies == scope->depth - 1)
        return NULL;
    isl_set *steps = isl_set_apply(isl_set_copy(s->instances), schedule_steps(np->m, s, loops.rows, loops.depth));
    steps = isl_set_drop_constraints_involving_dims(isl_set_remove_divs(steps), isl_dim_set, (unsigned)loops.copies, 1);
    steps = isl_set_project_out(steps, isl_dim_set, (unsigned)scope->depth, (unsigned)(loops.depth - scope->depth));
    isl_set *within = isl_set_add_dims(isl_set_copy(scope->parent->scanned), isl_dim_set, 1);
    within = isl_set_intersect(within, isl_set_copy(steps));
    bool is_bounded = isl_set_is_bounded(within) == isl_bool_true;
    isl_set_free(within);
    return is_bounded ? steps : isl_set_free(steps);
}

/* ---- Results ---- */

/* Takes the pairs. Those that agree in the loops outside `level`, and whose second lies before the first in that. */
static isl_map *earlier_at(isl_map *pairs, int level)
{
    return isl_map_order_gt(alike_in(pairs, level), isl_dim_in, level, isl_dim_out, level);
}

/* Takes the pairs. Those within one tile, as they would be in any. */
static isl_map *in_any_tile(isl_map *pairs, int copies)
{
    pairs = isl_map_remove_divs(isl_map_eliminate(alike_in(pairs, copies + 1), isl_dim_out, (unsigned)copies, 1));
    pairs = alike_in(isl_map_drop_constraints_involving_dims(pairs, isl_dim_in, (unsigned)copies, 1), copies + 1);
    return isl_map_intersect(pairs, isl_map_lex_gt(isl_space_range(isl_map_get_space(pairs))));
}

isl_map *earlier_in_lockstep(struct nest_planner *np, const struct model_access *write, const struct model_access *read)
{
    const struct scope *scope = np->leaf_of[read->statement->id]->scope;
    const struct holding *h = holding_for(np, read);
    struct lockstep loops = single_tiles(np, scope, read->statement);
    if (loops.copies < 0)
        return NULL;
    isl_map *reads = schedule_steps(np->m, read->statement, loops.rows, loops.depth);
    isl_map *writes = schedule_steps(np->m, write->statement, loops.rows, loops.depth);
    isl_map *pairs = isl_map_apply_range(
        isl_map_apply_domain(without_dropped(h, isl_map_copy(read->relation)), reads),
        isl_map_reverse(isl_map_apply_domain(without_dropped(h, isl_map_copy(write->relation)), writes)));
    /* The copies may share an element, as the parts of a sum do. */
    if (!solver_relates_nothing(np->solver, earlier_at(isl_map_copy(pairs), loops.copies)) ||
        !solver_relates_nothing(np->solver, earlier_at(isl_map_reverse(isl_map_copy(pairs)), loops.copies)))
        return isl_map_free(pairs);
    isl_map *earlier = in_any_tile(isl_map_copy(pairs), loops.copies);
    for (int l = 0; l < loops.copies; l++)
        if (!solver_relates_nothing(np->solver, earlier_at(isl_map_copy(pairs), l)))
            earlier = isl_map_union(earlier, earlier_at(isl_map_universe(isl_map_get_space(pairs)), l));
    isl_map_free(pairs);
    earlier = isl_map_intersect_domain(earlier, isl_set_copy(scope->scanned));
    return isl_map_intersect_range(earlier, isl_set_copy(scope->scanned));
}
