/* The one test of a schedule: that it runs the two instances of every dependence in their order. */
#include "polyhedral/scheduler/parts.h"

#include <isl/space.h>

/* An instance's time is its place in each sequence and loop around it, then its lanes, then its place in the step. */
struct timing_walk {
    struct search *search;
    const struct model_statement *s;
    struct term *times[3 * MAX_DIMS + 2];
    int count;
};

static void add_times(struct timing_walk *walk, const struct schedule_node *node)
{
    struct terms *t = walk->search->t;
    const struct schedule_row *row = node->row;
    if (row)
        walk->times[walk->count++] = index_div(t, row->values[walk->s->id], row->lanes);
    VEC_EACH(child, node->children)
        if (group_holds(child->statements, walk->s)) {
            walk->times[walk->count++] = index_const(t, child_at);
            add_times(walk, child);
        }
}

static isl_map *times_of(struct search *search, const struct schedule_node *node, const struct model_statement *s,
                         int count)
{
    struct timing_walk walk = {.search = search, .s = s};
    add_times(&walk, node);
    while (node->children.count) {
        int at = 0;
        while (!group_holds(node->children.at[at]->statements, s))
            at++;
        node = node->children.at[at];
        if (node->row && node->row->lanes > 1)
            walk.times[walk.count++] = node->row->values[s->id];
    }
    VEC_EACH(other, node->statements)
        if (other == s)
            walk.times[walk.count++] = index_const(search->t, other_at);
    while (walk.count < count)
        walk.times[walk.count++] = index_const(search->t, 0);
    return schedule_relation(search->m, term_truth(search->t, true), s->depth, walk.times, walk.count);
}

const struct model_edge *tree_breaks(struct search *search, const struct schedule_node *root)
{
    struct model *m = search->m;
    for (const struct model_edge *edge = m->edges.at; edge < m->edges.at + m->edges.count; edge++) {
        if (edge->is_free)
            continue;
        isl_map *early = times_of(search, root, edge->from, 0);
        isl_map *late = times_of(search, root, edge->to, isl_map_dim(early, isl_dim_out));
        isl_map_free(early);
        early = times_of(search, root, edge->from, isl_map_dim(late, isl_dim_out));
        isl_map *times = isl_map_apply_range(isl_map_apply_domain(isl_map_copy(edge->pairs), early), late);
        times = isl_map_intersect(times, isl_map_lex_ge(isl_space_range(isl_map_get_space(times))));
        if (!solver_relates_nothing(m->solver, times))
            return edge;
    }
    return NULL;
}
