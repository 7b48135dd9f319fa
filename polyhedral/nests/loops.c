/* The bounds of a schedule's loops, and a stage for each of its leaves. */
#include "polyhedral/nests/parts.h"

#include <isl/constraint.h>
#include <isl/space.h>
#include <isl/val.h>
#include <string.h>

/* ---- Relations ---- */

isl_map *cut_after(isl_set *set, int count)
{
    return isl_map_move_dims(isl_map_from_range(set), isl_dim_in, 0, isl_dim_out, 0, (unsigned)count);
}

static isl_map *keep_first(isl_map *relation, enum isl_dim_type side, int count)
{
    int surplus = MAX(isl_map_dim(relation, side) - count, 0);
    return surplus ? coalesced_map(isl_map_project_out(relation, side, (unsigned)count, (unsigned)surplus)) : relation;
}

isl_map *keep_inputs(isl_map *relation, int count)
{
    return keep_first(relation, isl_dim_in, count);
}

isl_map *keep_outputs(isl_map *relation, int count)
{
    return keep_first(relation, isl_dim_out, count);
}

isl_map *roughly(isl_map *relation)
{
    enum { MOST_PIECES = 6 };
    relation = coalesced_map(relation);
    return isl_map_n_basic_map(relation) <= MOST_PIECES
               ? relation
               : isl_map_from_basic_map(isl_map_simple_hull(isl_map_remove_divs(relation)));
}

static isl_map *beyond(isl_pw_aff *bound, isl_map *(*order)(isl_space *))
{
    isl_map *value = isl_map_from_pw_aff(coalesced_function(bound));
    isl_space *space = isl_space_range(isl_map_get_space(value));
    return isl_map_apply_range(value, order(space));
}

isl_map *box_around(isl_map *relation)
{
    relation = roughly(isl_map_remove_divs(relation));
    isl_map *box = isl_map_from_domain(isl_set_remove_divs(isl_map_domain(isl_map_copy(relation))));
    for (int d = 0; d < isl_map_dim(relation, isl_dim_out); d++) {
        isl_map *side = isl_map_project_out(keep_outputs(isl_map_copy(relation), d + 1), isl_dim_out, 0, (unsigned)d);
        side = coalesced_map(isl_map_remove_divs(side));
        if (isl_map_n_basic_map(side) > 1) {
            isl_map *above = beyond(isl_map_dim_min(isl_map_copy(side), 0), isl_map_lex_le);
            side = isl_map_intersect(above, beyond(isl_map_dim_max(side, 0), isl_map_lex_ge));
        }
        box = coalesced_map(isl_map_flat_range_product(box, coalesced_map(side)));
    }
    isl_map_free(relation);
    return box;
}

struct end_search {
    struct nest_planner *np;
    int dim;
    bool is_upper;
    struct term *end;
};

static isl_stat add_end(isl_constraint *constraint, void *context)
{
    struct end_search *search = context;
    isl_val *factor = isl_constraint_get_coefficient_val(constraint, isl_dim_set, search->dim);
    int sign = isl_val_sgn(factor);
    isl_val_free(factor);
    if (sign && ((sign < 0) == search->is_upper || isl_constraint_is_equality(constraint) == isl_bool_true)) {
        isl_aff *bound = isl_constraint_get_bound(constraint, isl_dim_set, search->dim);
        isl_set *anywhere = isl_set_universe(isl_aff_get_domain_space(bound));
        bound = search->is_upper ? isl_aff_floor(bound) : isl_aff_ceil(bound);
        struct term *own = solver_value(search->np->solver, isl_pw_aff_from_aff(bound), anywhere);
        search->end = !search->end ? own : (search->is_upper ? index_min : index_max)(search->np->t, search->end, own);
    }
    isl_constraint_free(constraint);
    return isl_stat_ok;
}

struct term *end_of(struct nest_planner *np, isl_map *box, int d, bool is_upper)
{
    isl_map *side = isl_map_project_out(keep_outputs(isl_map_copy(box), d + 1), isl_dim_out, 0, (unsigned)d);
    struct end_search search = {np, isl_map_dim(side, isl_dim_in), is_upper, NULL};
    isl_set *points = isl_set_flatten(isl_map_wrap(isl_map_copy(side)));
    if (isl_set_n_basic_set(points) == 1 && isl_set_involves_locals(points) == isl_bool_false) {
        isl_basic_set *only = isl_basic_set_remove_redundancies(isl_set_simple_hull(isl_set_copy(points)));
        isl_basic_set_foreach_constraint(only, add_end, &search);
        isl_basic_set_free(only);
    }
    isl_set_free(points);
    if (!search.end) {
        isl_pw_aff *end = coalesced_function((is_upper ? isl_map_dim_max : isl_map_dim_min)(isl_map_copy(side), 0));
        search.end = solver_value(np->solver, end, isl_map_domain(isl_map_copy(side)));
    }
    isl_map_free(side);
    return search.end;
}

/* ---- Scopes ---- */

const struct scope *scope_at(const struct scope *scope, int depth)
{
    while (scope->parent && (scope->depth > depth || scope->parent->depth == depth))
        scope = scope->parent;
    return scope;
}

bool scope_holds(const struct scope *outer, const struct scope *inner)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}

int common_depth(const struct scope *a, const struct scope *b)
{
    while (!scope_holds(a, b))
        a = a->parent;
    return a->depth;
}

static void list_rows(const struct scope *scope, const struct schedule_row **rows)
{
    for (; scope; scope = scope->parent)
        if (scope->node->row)
            rows[scope->depth - 1] = scope->node->row;
}

/* Takes the set. Its pieces are mostly one shape at a few offsets. One piece around them then has hardly more points,
 * and far simpler bounds. */
static isl_set *in_one_piece(isl_set *steps)
{
    steps = coalesced_set(isl_set_remove_divs(steps));
    isl_set *hull = isl_set_from_basic_set(isl_set_simple_hull(isl_set_copy(steps)));
    bool is_close = isl_set_is_bounded(hull) == isl_bool_true;
    isl_set_free(is_close ? steps : hull);
    return is_close ? hull : steps;
}

/* Where a skew leaves a run of the loop empty now and then, its bounds may say so more simply than a remainder would.
 * If they do, this widens the set of the runs that have any iteration, and returns what must hold besides. */
static struct term *leave_gaps_to_bounds(struct nest_planner *np, const struct scope *scope, isl_set **has_any)
{
    struct term *always = term_truth(np->t, true);
    isl_set *shadow = isl_set_remove_divs(isl_set_copy(*has_any));
    struct term *is_spanned =
        isl_set_is_subset(shadow, *has_any) == isl_bool_true ? always : term_le(np->t, scope->loop.lo, scope->loop.hi);
    isl_set *taken = isl_set_intersect(isl_set_intersect(isl_set_copy(shadow), isl_set_copy(scope->parent->scanned)),
                                       solver_points(np->solver, is_spanned, scope->parent->depth));
    taken = isl_set_intersect_params(taken, solver_sizes(np->solver));
    bool is_exact = isl_set_is_subset(taken, *has_any) == isl_bool_true;
    isl_set_free(taken);
    isl_set_free(is_exact ? *has_any : shadow);
    *has_any = is_exact ? shadow : *has_any;
    return is_exact ? is_spanned : always;
}

/* All the statements inside a loop share its bounds. */
static void bound_loop(struct nest_planner *np, struct scope *scope)
{
    struct solver *solver = np->solver;
    const struct scope *outer = scope->parent;
    const struct schedule_row *rows[MAX_DIMS], *row = scope->node->row;
    isl_set *steps = isl_set_empty(isl_space_set_alloc(solver_isl(solver), 0, (unsigned)scope->depth));
    list_rows(scope, rows);
    VEC_EACH(s, scope->node->statements) {
        isl_set *own = whole_tiles(np, scope, s);
        own = own ? own : isl_set_apply(isl_set_copy(s->instances), schedule_steps(np->m, s, rows, scope->depth));
        steps = isl_set_union(steps, own);
    }
    isl_map *run = cut_after(isl_set_intersect_params(in_one_piece(steps), solver_sizes(solver)), outer->depth);
    run = coalesced_map(isl_map_intersect_domain(box_around(run), isl_set_copy(outer->scanned)));
    isl_set *has_any = coalesced_set(isl_map_domain(isl_map_copy(run)));
    scope->scanned = solver_keep_set(solver, isl_set_flatten(isl_map_wrap(isl_map_copy(run))));
    isl_set *lengths = isl_map_deltas(isl_map_apply_range(isl_map_reverse(isl_map_copy(run)), isl_map_copy(run)));
    scope->loop = (struct dim){.name = row->name,
                               .func_dim = -1,
                               .lanes = row->lanes,
                               .range = solver_span(solver, isl_set_copy(scope->scanned), outer->depth),
                               .largest = (int64_t)solver_span(solver, lengths, 0).hi + 1};
    scope->loop.lo = end_of(np, run, 0, false);
    scope->loop.hi = end_of(np, run, 0, true);
    struct term *is_spanned = term_truth(np->t, true);
    if (isl_map_n_basic_map(run) == 1 && isl_set_involves_locals(has_any) == isl_bool_true)
        is_spanned = leave_gaps_to_bounds(np, scope, &has_any);
    isl_map_free(run);
    if (scope->loop.range.lo == scope->loop.range.hi)
        scope->loop.lo = scope->loop.hi = index_const(np->t, (int64_t)scope->loop.range.lo);
    scope->exists =
        term_and(np->t, term_and(np->t, outer->exists, solver_condition(solver, has_any, isl_set_copy(outer->scanned))),
                 is_spanned);
}

/* ---- Stages ---- */

struct stage *nest_stage_new(struct nest_planner *np, enum nest_kind kind, const char *name, const struct scope *scope,
                             int depth)
{
    struct planner *pl = np->pl;
    struct stage *stage = NEW(pl->arena, struct stage);
    struct nest *nest = stage->nest = NEW(pl->arena, struct nest);
    struct statement *s = statement_new(pl, STATEMENT_MAP, pl->algorithm->outputs.at[0], 0, NULL);
    *nest = (struct nest){.kind = kind, .statement = s, .is_real = term_truth(np->t, true), .slots = 1};
    s->name = stage->name = name;
    s->where = pl->algorithm->where;
    s->dim_count = depth;
    s->schedule.stage = stage;
    for (int d = 0; d < depth; d++) {
        s->dims[d] = scope_at(scope, d + 1)->loop;
        nest->exists[d] = scope_at(scope, d + 1)->exists;
        nest->scopes[d] = scope_at(scope, d + 1);
        nest->places[d] = s->dims[d].range;
    }
    VEC_PUSH(pl->arena, stage->statements, s);
    return stage;
}

void nest_stage_list(struct nest_planner *np, struct stage *stage)
{
    const struct statement *s = stage->nest->statement;
    const char *name = stage->name;
    for (int i = 0, number = 1; i < np->phase->stages.count; i++)
        if (strcmp(np->phase->stages.at[i]->name, stage->name) == 0) {
            stage->nest->statement->name = stage->name = arena_format(np->pl->arena, "%s_%d", name, ++number);
            i = -1;
        }
    stage->id = np->phase->stages.count;
    stage->loop_count = s->dim_count;
    for (int d = 0; d < s->dim_count; d++) {
        const struct dim *dim = &s->dims[d];
        stage->loops[s->dim_count - 1 - d] =
            (struct loop){dim->name, index_sub(np->t, dim->hi, dim->lo), {0, dim->largest - 1}};
    }
    VEC_PUSH(np->pl->arena, np->phase->stages, stage);
    VEC_PUSH(np->pl->arena, np->phase->statements, stage->nest->statement);
}

static struct leaf_member member_new(struct nest_planner *np, struct model_statement *s,
                                     const struct schedule_row *const *rows, int depth)
{
    struct leaf_member member = {.s = s};
    struct term *values[MAX_DIMS];
    /* The rows inside tiles that run side by side count from a corner, so there the tile's number matters. */
    for (int l = 0; l < depth; l++)
        values[l] = !rows[l] || (rows[l]->is_tile && rows[l]->lanes == 1) ? NULL : rows[l]->values[s->id];
    member.steps = solver_keep_map(
        np->solver, isl_map_intersect_domain(schedule_steps(np->m, s, rows, depth), isl_set_copy(s->instances)));
    isl_map *inverse = isl_map_reverse(schedule_relation(np->m, term_truth(np->t, true), s->depth, values, depth));
    isl_set *defined = isl_map_domain(isl_map_copy(inverse));
    isl_pw_multi_aff *instance = isl_pw_multi_aff_from_map(inverse);
    for (int d = 0; d < s->depth; d++)
        member.coordinates[d] = solver_value(np->solver, isl_pw_multi_aff_get_at(instance, d), isl_set_copy(defined));
    isl_pw_multi_aff_free(instance);
    isl_set_free(defined);
    return member;
}

static void add_leaf(struct nest_planner *np, struct scope *scope)
{
    struct arena *arena = np->pl->arena;
    const struct schedule_row *rows[MAX_DIMS] = {0};
    struct leaf *leaf = scope->leaf = NEW(arena, struct leaf);
    *leaf = (struct leaf){
        .id = np->leaves.count, .scope = scope, .depth = scope->depth, .inner = -1, .scanned = scope->scanned};
    list_rows(scope, rows);
    for (struct scope *outer = scope->parent; outer; outer = outer->parent) {
        if (outer->node->row)
            leaf->loops[outer->depth - 1] = outer;
        leaf->shared = MAX(leaf->shared, outer->children.count > 1 ? outer->depth : 0);
    }
    for (int l = leaf->shared; l < leaf->depth; l++)
        leaf->inner = scope_at(scope, l + 1)->loop.largest > 1 ? l : leaf->inner;
    VEC_EACH(s, scope->node->statements) {
        VEC_PUSH(arena, leaf->members, member_new(np, s, rows, leaf->depth));
        leaf->latency += model_latency(np->m, s).whole;
        np->leaf_of[s->id] = leaf;
    }
    leaf->steps = model_volume(np->m, isl_set_copy(scope->scanned));
    const struct model_statement *last = scope->node->statements.at[scope->node->statements.count - 1];
    leaf->stage = nest_stage_new(np, NEST_COMPUTE, last->name, scope, leaf->depth);
    leaf->stage->nest->statement->definition = last->definition;
    leaf->stage->nest->statement->where = last->definition ? last->definition->where : np->pl->algorithm->where;
    leaf->stage->nest->steps = leaf->steps;
    nest_stage_list(np, leaf->stage);
    VEC_PUSH(arena, np->leaves, leaf);
}

static void fill_scope(struct nest_planner *np, struct scope *scope)
{
    VEC_EACH(node, scope->node->children) {
        struct scope *child = NEW(np->pl->arena, struct scope);
        *child = (struct scope){.node = node,
                                .parent = scope,
                                .depth = scope->depth + (node->row != NULL),
                                .exists = scope->exists,
                                .scanned = scope->scanned};
        VEC_PUSH(np->pl->arena, scope->children, child);
    }
    VEC_EACH(child, scope->children) {
        if (!child->node->row) {
            add_leaf(np, child);
            continue;
        }
        bound_loop(np, child);
        fill_scope(np, child);
    }
}

static const struct leaf_member *member_for(const struct nest_planner *np, const struct model_statement *s)
{
    const struct leaf_member *member = np->leaf_of[s->id]->members.at;
    while (member->s != s)
        member++;
    return member;
}

struct term *in_rows(struct nest_planner *np, const struct model_statement *s, struct term *term)
{
    return term_substitute(np->t, term, member_for(np, s)->coordinates);
}

isl_map *steps_of(struct nest_planner *np, const struct model_statement *s)
{
    return isl_map_copy(member_for(np, s)->steps);
}

bool schedule_nests(struct planner *pl)
{
    struct nest_schedule schedule;
    if (!schedule_blocks(pl, &schedule))
        return false;
    struct nest_planner *np = pl->nests = NEW(pl->arena, struct nest_planner);
    *np = (struct nest_planner){
        .pl = pl, .t = pl->terms, .solver = pl->solver, .m = schedule.model, .clocks = schedule.root->clocks};
    np->leaf_of = NEW_ARRAY(pl->arena, struct leaf *, np->m->statements.count);
    np->phase = NEW(pl->arena, struct phase);
    *np->phase =
        (struct phase){.name = pl->algorithm->name, .context = pl->sizes_context, .most_rounds = 1, .copies = 1};
    plan_add_phase(pl->plan, plan_add_node(pl->plan, NULL, PLAN_SEQUENCE), np->phase);
    np->root = NEW(pl->arena, struct scope);
    *np->root = (struct scope){.node = schedule.root, .exists = term_truth(np->t, true)};
    np->root->scanned = solver_keep_set(np->solver, solver_points(np->solver, np->root->exists, 0));
    fill_scope(np, np->root);
    VEC_EACH(leaf, np->leaves)
        find_open_loops(np, leaf->stage, leaf->scope);
    return solver_is_sound(np->solver) && make_ports(np);
}
