/* A statement's steps as a loop nest, and its schedule as a tree, so that the solver can say whether that is legal. */
#include "polyhedral/planner/planner.h"

static bool is_step_dim(const struct statement *s, int d)
{
    return d >= s->rank && s->dims[d].rvar;
}

/* In the algorithm's own order, reduction variables run inside pure ones. Gives each dimension its loop. */
static void number_loops(const struct statement *s, int *loops)
{
    int count = 0;
    for (int is_pure = 0; is_pure <= 1; is_pure++)
        for (int d = 0; d < s->dim_count; d++)
            if (is_step_dim(s, d) != is_pure)
                loops[d] = count++;
}

static struct term *const *forms_of(struct planner *pl, struct statement *s, struct term *const *indices, int count)
{
    struct term **forms = NEW_ARRAY(pl->arena, struct term *, count);
    for (int d = 0; d < count; d++)
        forms[d] = index_form(pl, s, indices[d]);
    return forms;
}

const struct term *dependence_read(const struct statement *s, const struct dependence *dependence)
{
    int number = 0;
    VEC_EACH(read, s->reads)
        if (reads_itself(s, read) && number++ == dependence->read)
            return read;
    return NULL;
}

static const struct dependences *dependences_of(struct planner *pl, struct statement *s)
{
    if (s->notes->dependences)
        return s->notes->dependences;
    struct terms *t = pl->terms;
    struct loop_nest nest = {.count = s->dim_count,
                             .domain = statement_domain(pl, s, UINT32_MAX),
                             .rank = (s->target ? s->target : s)->rank,
                             .may_skip = s->guard && s->guard != term_truth(t, true)};
    int loops[MAX_DIMS];
    number_loops(s, loops);
    for (int d = 0; d < s->dim_count; d++)
        nest.loops[loops[d]] = index_times(t, term_leaf(t, TERM_COORD, d), s->dims[d].is_reversed ? -1 : 1);
    nest.write = s->target ? forms_of(pl, s, s->place, nest.rank) : term_read_here(t, s, 0)->args;
    VEC_EACH(read, s->reads)
        if (reads_itself(s, read))
            VEC_PUSH(pl->arena, nest.reads, forms_of(pl, s, read->args, nest.rank));
    return s->notes->dependences = dependences_find(pl->solver, &nest);
}

const struct dependence *schedule_breaks(struct planner *pl, struct statement *s, struct schedule_trial trial)
{
    bool updates = s->kind == STATEMENT_REDUCE || s->kind == STATEMENT_SCATTER || s->is_recurrence;
    if (!updates || s->is_order_free)
        return NULL;
    int loops[MAX_DIMS];
    int order[MAX_DIMS];
    uint32_t lanes = 0;
    number_loops(s, loops);
    for (int d = 0; d < s->dim_count; d++) {
        order[d] = trial.order ? loops[trial.order[d]] : d;
        lanes |= (uint32_t)(s->dims[d].lanes > 1 || trial.lanes >> d & 1) << loops[d];
    }
    struct schedule_tree *tree = schedule_tree_new(dependences_of(pl, s));
    schedule_tree_reorder(tree, order);
    schedule_tree_add_lanes(tree, lanes);
    schedule_tree_tile(tree, trial.tiled, trial.tile_sizes, trial.tiled_count);
    return schedule_tree_breaks(tree);
}
