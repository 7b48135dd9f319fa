/* Flow analysis and schedule trees, by isl. */
#include "polyhedral/solver/context.h"

#include <isl/flow.h>
#include <isl/schedule_node.h>
#include <isl/union_set.h>

/* No beat has more lanes. */
enum { LONGEST_STRIP = 1024 };

struct relation {
    struct dependence dependence;
    isl_union_map *pairs; /* from the earlier step to the later */
};

struct dependences {
    struct solver *solver;
    struct loop_nest nest;
    VEC(struct relation) relations; /* those that are not empty */
};

struct schedule_tree {
    const struct dependences *dependences;
    isl_schedule *schedule;
    int order[MAX_DIMS]; /* the nest's loops, innermost first */
};

/* ---- The nest as sets and relations ---- */

/* The coordinates, as the tuple of a step. */
static isl_multi_id *step_tuple(struct solver *s, const struct loop_nest *nest)
{
    isl_space *space =
        isl_space_set_tuple_name(isl_space_set_alloc(s->isl, 0, (unsigned)nest->count), isl_dim_set, "S");
    isl_id_list *ids = isl_id_list_alloc(s->isl, nest->count);
    for (int d = 0; d < nest->count; d++)
        ids = isl_id_list_add(ids, solver_variable(s, term_leaf(s->terms, TERM_COORD, d)));
    return isl_multi_id_from_id_list(space, ids);
}

/* From each step to the points that it may name. */
static isl_union_map *access_of(struct solver *s, const struct loop_nest *nest, struct term *const *indices)
{
    isl_set *points = isl_set_from_params(solver_assume(s, UINT32_MAX, UINT32_MAX, nest->domain));
    for (int d = 0; d < nest->rank; d++)
        points = isl_set_flat_product(points, isl_set_from_pw_aff(solver_function(s, indices[d])));
    points = solver_keep_only(points, ~(unsigned)USES_UNKNOWN);
    return isl_union_map_from_map(isl_set_unbind_params_insert_domain(points, step_tuple(s, nest)));
}

/* The members of a band, whose values are given innermost first. */
static isl_multi_union_pw_aff *band_of(struct solver *s, const struct loop_nest *nest, struct term *const *values,
                                       int count)
{
    isl_multi_pw_aff *band = NULL;
    for (int i = count - 1; i >= 0; i--) {
        isl_multi_pw_aff *member = isl_multi_pw_aff_unbind_params_insert_domain(
            isl_multi_pw_aff_from_pw_aff(solver_function(s, values[i])), step_tuple(s, nest));
        band = band ? isl_multi_pw_aff_flat_range_product(band, member) : member;
    }
    return isl_multi_union_pw_aff_from_multi_pw_aff(band);
}

static isl_schedule *nest_schedule(struct solver *s, const struct loop_nest *nest, struct term *const *loops)
{
    isl_set *steps = isl_set_unbind_params(solver_assume(s, UINT32_MAX, UINT32_MAX, nest->domain), step_tuple(s, nest));
    isl_schedule *schedule = isl_schedule_from_domain(isl_union_set_from_set(steps));
    return nest->count ? isl_schedule_insert_partial_schedule(schedule, band_of(s, nest, loops, nest->count))
                       : schedule;
}

/* ---- Dependences ---- */

/* Takes both accesses. A source that is certain hides those before it. */
static void add_relation(struct dependences *all, struct dependence dependence, isl_union_map *source, bool is_certain,
                         isl_union_map *sink)
{
    struct solver *s = all->solver;
    isl_union_access_info *access = isl_union_access_info_from_sink(sink);
    access = is_certain ? isl_union_access_info_set_must_source(access, source)
                        : isl_union_access_info_set_may_source(access, source);
    access = isl_union_access_info_set_schedule(access, nest_schedule(s, &all->nest, all->nest.loops));
    isl_union_flow *flow = isl_union_access_info_compute_flow(access);
    isl_union_map *pairs = isl_union_flow_get_may_dependence(flow);
    isl_union_flow_free(flow);
    VEC_PUSH(s->terms->arena, s->relations, pairs);
    if (!pairs)
        solver_report_failure(s);
    else if (isl_union_map_is_empty(pairs) != isl_bool_true)
        VEC_PUSH(s->terms->arena, all->relations, {dependence, pairs});
}

struct dependences *dependences_find(struct solver *s, const struct loop_nest *nest)
{
    struct dependences *all = NEW(s->terms->arena, struct dependences);
    *all = (struct dependences){.solver = s, .nest = *nest};
    bool is_certain = !nest->may_skip;
    for (int d = 0; d < nest->rank; d++)
        is_certain &= !(nest->write[d]->uses & USES_UNKNOWN);
    isl_union_map *write = access_of(s, nest, nest->write);
    VEC_EACH(indices, nest->reads) {
        add_relation(all, (struct dependence){DEPENDENCE_FLOW, indices_at}, isl_union_map_copy(write), is_certain,
                     access_of(s, nest, indices));
        /* A step that reads only the point that it writes adds nothing to the other two kinds. */
        if (indices != nest->write)
            add_relation(all, (struct dependence){DEPENDENCE_ANTI, indices_at}, access_of(s, nest, indices), false,
                         isl_union_map_copy(write));
    }
    add_relation(all, (struct dependence){DEPENDENCE_OUTPUT, -1}, isl_union_map_copy(write), is_certain, write);
    return all;
}

bool dependence_exists(const struct dependences *dependences, struct dependence dependence)
{
    VEC_EACH(relation, dependences->relations)
        if (relation.dependence.kind == dependence.kind && relation.dependence.read == dependence.read)
            return true;
    return false;
}

/* ---- Schedule trees ---- */

struct schedule_tree *schedule_tree_new(const struct dependences *dependences)
{
    struct solver *s = dependences->solver;
    struct schedule_tree *tree = NEW(s->terms->arena, struct schedule_tree);
    tree->dependences = dependences;
    tree->schedule = nest_schedule(s, &dependences->nest, dependences->nest.loops);
    for (int i = 0; i < dependences->nest.count; i++)
        tree->order[i] = i;
    VEC_PUSH(s->terms->arena, s->schedules, &tree->schedule);
    return tree;
}

static isl_schedule_node *outer_band(const struct schedule_tree *tree)
{
    return isl_schedule_node_child(isl_schedule_get_root(tree->schedule), 0);
}

/* Takes a node of the edited tree. */
static void finish_edit(struct schedule_tree *tree, isl_schedule_node *node)
{
    isl_schedule_free(tree->schedule);
    tree->schedule = isl_schedule_node_get_schedule(node);
    isl_schedule_node_free(node);
}

static isl_schedule_node *insert_band(const struct schedule_tree *tree, isl_schedule_node *node,
                                      struct term *const *values, int count)
{
    return isl_schedule_node_insert_partial_schedule(
        node, band_of(tree->dependences->solver, &tree->dependences->nest, values, count));
}

/* Leaves a band over the tiles, with one over their points below it. */
static isl_schedule_node *tile_band(isl_schedule_node *band, const int *sizes, int count)
{
    isl_multi_val *all = isl_multi_val_zero(isl_schedule_node_band_get_space(band));
    for (int i = 0; i < count; i++)
        all = isl_multi_val_set_val(all, count - 1 - i, isl_val_int_from_si(isl_schedule_node_get_ctx(band), sizes[i]));
    return isl_schedule_node_band_tile(band, all);
}

void schedule_tree_reorder(struct schedule_tree *tree, const int *loops)
{
    const struct loop_nest *nest = &tree->dependences->nest;
    struct term *values[MAX_DIMS];
    for (int i = 0; i < nest->count; i++)
        values[i] = nest->loops[tree->order[i] = loops[i]];
    if (nest->count)
        finish_edit(tree, insert_band(tree, isl_schedule_node_delete(outer_band(tree)), values, nest->count));
}

void schedule_tree_add_lanes(struct schedule_tree *tree, uint32_t loops)
{
    const struct loop_nest *nest = &tree->dependences->nest;
    struct terms *t = tree->dependences->solver->terms;
    struct term *values[MAX_DIMS];
    int sizes[MAX_DIMS];
    if (!loops)
        return;
    /* A counter that nothing constrains moves the strips to every place at which they could begin. */
    for (int i = 0; i < nest->count; i++) {
        int loop = tree->order[i];
        bool has_lanes = loops >> loop & 1;
        values[i] = has_lanes ? index_add(t, nest->loops[loop], term_leaf(t, TERM_LOOP, loop)) : nest->loops[loop];
        sizes[i] = has_lanes ? LONGEST_STRIP : 1;
    }
    isl_schedule_node *band = insert_band(tree, isl_schedule_node_delete(outer_band(tree)), values, nest->count);
    finish_edit(tree, tile_band(band, sizes, nest->count));
}

void schedule_tree_tile(struct schedule_tree *tree, struct term *const *values, const int *sizes, int count)
{
    if (!count)
        return;
    isl_schedule_node *tiles = tile_band(insert_band(tree, outer_band(tree), values, count), sizes, count);
    finish_edit(tree, isl_schedule_node_delete(isl_schedule_node_child(tiles, 0)));
}

const struct dependence *schedule_tree_breaks(const struct schedule_tree *tree)
{
    const struct dependences *all = tree->dependences;
    if (!all->relations.count)
        return NULL;
    isl_ctx_reset_operations(all->solver->isl);
    isl_union_map *times = isl_schedule_get_map(tree->schedule);
    isl_union_map *not_before = isl_union_map_lex_ge_union_map(isl_union_map_copy(times), times);
    const struct dependence *broken = NULL;
    for (int i = 0; i < all->relations.count && !broken; i++) {
        isl_bool is_kept = isl_union_map_is_disjoint(all->relations.at[i].pairs, not_before);
        if (is_kept == isl_bool_error)
            solver_report_failure(all->solver);
        broken = is_kept == isl_bool_true ? NULL : &all->relations.at[i].dependence;
    }
    isl_union_map_free(not_before);
    return broken;
}
