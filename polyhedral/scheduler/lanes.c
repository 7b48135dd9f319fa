/* Gives lanes to the loops of a finished tree that want them and have none: those around several stages, and Polly's.
 *
 * Each stage inside such a loop then does its part of several iterations at once, before the next stage does any. */
#include "polyhedral/scheduler/parts.h"

struct lane_walk {
    struct search *search;
    struct schedule_node *root;
    const struct schedule_row *rows[MAX_DIMS];
};

/* The lanes that the statements below a node want for the row at `place`. */
static int lanes_below(struct lane_walk *walk, const struct schedule_node *node, int depth, int place)
{
    int lanes = 1;
    if (node->row)
        walk->rows[depth++] = node->row;
    VEC_EACH(child, node->children) {
        int own = lanes_below(walk, child, depth, place);
        lanes = MAX(lanes, own);
    }
    for (int i = 0; !node->children.count && i < node->statements.count; i++) {
        const struct model_statement *s = node->statements.at[i];
        int coordinates[MAX_DIMS];
        name_rows(s, walk->rows, depth, 0, coordinates);
        int wanted = coordinates[place] < 0 ? 1 : lanes_wanted(walk->search->m, s->counters[coordinates[place]]);
        for (int l = 0; l < depth && wanted > 1; l++)
            if (walk->rows[l]->lanes > 1 && walk->rows[l]->values[s->id]->coords >> coordinates[place] & 1)
                wanted = 1;
        lanes = MAX(lanes, wanted);
    }
    return lanes;
}

static void try_lanes(struct lane_walk *walk, struct schedule_node *node, int lanes)
{
    const struct schedule_row *single = node->row;
    struct schedule_row *row = arena_copy(walk->search->arena, single, sizeof *single);
    row->lanes = lanes;
    node->row = row;
    if (tree_breaks(walk->search, walk->root))
        node->row = single;
    else
        node->clocks /= lanes;
}

/* Returns the clocks that it has saved. */
static double widen(struct lane_walk *walk, struct schedule_node *node, int depth)
{
    double before = node->clocks;
    int lanes = node->row && node->row->lanes == 1 && !node->row->is_fixed ? lanes_below(walk, node, depth, depth) : 1;
    if (lanes > 1)
        try_lanes(walk, node, lanes);
    double share = before > 0 ? node->clocks / before : 1;
    VEC_EACH(child, node->children) {
        if (node->row)
            walk->rows[depth] = node->row;
        node->clocks -= share * widen(walk, child, depth + (node->row != NULL));
    }
    return before - node->clocks;
}

void add_missing_lanes(struct search *search, struct schedule_node *root)
{
    widen(&(struct lane_walk){.search = search, .root = root}, root, 0);
}
