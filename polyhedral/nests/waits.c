/* The waits that keep the steps of all the stages in order.
 *
 * There is one order of all steps: that of the schedule, with each slice loaded just before its first use and stored
 * just after its last. Each stage takes its steps in that order, and waits only for earlier ones. So the earliest step
 * that is left can always be taken, and no timing can deadlock the design. */
#include "polyhedral/nests/parts.h"

#include <isl/space.h>
#include <math.h>
#include <string.h>

enum {
    MOST_PIECES = 4, /* of an exact wait, where a plainer one would do */
    FARTHEST_AHEAD = 8
};

static void push_wait(struct nest_planner *np, struct stage *stage, struct nest_wait wait)
{
    VEC_EACH(known, stage->nest->waits)
        if (known.on == wait.on && !known.depth && !known.is_open && known.when == term_truth(np->t, true))
            return;
    if (wait.when != term_truth(np->t, false) && (wait.depth || !wait.is_open))
        VEC_PUSH(np->pl->arena, stage->nest->waits, wait);
}

void wait_for_iteration(struct nest_planner *np, struct stage *stage, struct stage *on, int depth, bool is_open,
                        const char *reason)
{
    struct nest_wait wait = {
        .on = on, .when = term_truth(np->t, true), .depth = depth, .is_open = is_open, .reason = reason};
    for (int d = 0; d < depth; d++)
        wait.need[d] = term_leaf(np->t, TERM_COORD, d);
    push_wait(np, stage, wait);
}

/* Spells a <= min(b, c) as a <= b and a <= c, and so on. isl would make a case of each operand that can be the least.
 */
static struct term *split_bounds(struct rewriter *r, struct term *term)
{
    struct terms *t = r->terms;
    if (term->kind != TERM_OP || term->op != OP_LE || !type_equal(term->args[0]->type, TYPE_INDEX))
        return NULL;
    struct term *slack = index_sub(t, term->args[1], term->args[0]), *zero = index_const(t, 0);
    VEC_EACH(part, linear_of(t, slack).parts) {
        if (part.atom->kind != TERM_OP || part.atom->op != (part.factor > 0 ? OP_MIN : OP_MAX))
            continue;
        struct term *rest = index_sub(t, slack, index_times(t, part.atom, part.factor)), *all = term_truth(t, true);
        for (int i = 0; i < 2; i++)
            all =
                term_and(t, all, term_le(t, zero, index_add(t, rest, index_times(t, part.atom->args[i], part.factor))));
        return term_rewrite(r, all);
    }
    return NULL;
}

/* What is known of a stage's outer `depth` loops, where they are not idle. */
static isl_set *steps_taken(struct nest_planner *np, const struct stage *stage, int depth)
{
    const struct nest *nest = stage->nest;
    struct term *inside = statement_domain(np->pl, nest->statement, (uint32_t)((1ULL << depth) - 1));
    inside = depth ? term_and(np->t, nest->exists[depth - 1], inside) : inside;
    return solver_points(np->solver, term_rewrite(&(struct rewriter){.terms = np->t, .before = split_bounds}, inside),
                         depth);
}

static struct term *where_needed(struct nest_planner *np, const struct stage *stage, isl_set *steps)
{
    int depth = MAX(isl_set_dim(steps, isl_dim_set), 0);
    struct term *when = solver_condition(np->solver, coalesced_set(steps), steps_taken(np, stage, depth));
    return depth ? term_and(np->t, stage->nest->exists[depth - 1], when) : when;
}

/* Takes a relation to places of the stage. One that is only rough may name some that its counters cannot hold. */
static isl_map *within_counters(struct nest_planner *np, const struct stage *stage, isl_map *needs)
{
    for (int d = 0; d < isl_map_dim(needs, isl_dim_out); d++) {
        struct range held = stage->nest->statement->dims[d].range;
        struct range named = solver_span(np->solver, isl_map_range(isl_map_copy(needs)), d);
        if (named.lo < held.lo)
            needs = isl_map_lower_bound_si(needs, isl_dim_out, (unsigned)d, (int)held.lo);
        if (named.hi > held.hi)
            needs = isl_map_upper_bound_si(needs, isl_dim_out, (unsigned)d, (int)held.hi);
    }
    return needs;
}

bool wait_exactly(struct nest_planner *np, struct stage *stage, struct stage *on, isl_map *needs, int most,
                  const char *reason)
{
    struct nest_wait wait = {.on = on, .depth = MAX(isl_map_dim(needs, isl_dim_out), 0), .reason = reason};
    needs = isl_map_intersect_params(needs, solver_sizes(np->solver));
    needs = isl_map_intersect_domain(needs, steps_taken(np, stage, MAX(isl_map_dim(needs, isl_dim_in), 0)));
    isl_pw_multi_aff *latest =
        coalesced_functions(isl_map_lexmax_pw_multi_aff(coalesced_map(within_counters(np, on, needs))));
    bool is_plain = isl_pw_multi_aff_n_piece(latest) <= most;
    isl_set *steps = coalesced_set(isl_pw_multi_aff_domain(isl_pw_multi_aff_copy(latest)));
    for (int d = 0; is_plain && d < wait.depth; d++)
        wait.need[d] = solver_value(np->solver, isl_pw_multi_aff_get_at(latest, d), isl_set_copy(steps));
    if (is_plain) {
        wait.when = where_needed(np, stage, isl_set_copy(steps));
        push_wait(np, stage, wait);
    }
    isl_pw_multi_aff_free(latest);
    isl_set_free(steps);
    return is_plain;
}

/* ---- A stage and itself ---- */

/* The nearest that any of the pairs are, as far as a constant says it. Returns how many loops that is for. */
static int nearest_distance(struct nest_planner *np, isl_map *pairs, int64_t *distance)
{
    isl_set *distances = isl_map_deltas(isl_map_copy(pairs));
    int depth = 0;
    for (bool has_begun = false; depth < isl_set_dim(distances, isl_dim_set); depth++) {
        distance[depth] = -(int64_t)solver_span(np->solver, isl_set_copy(distances), depth).hi;
        if (has_begun && distance[depth] < -FARTHEST_AHEAD)
            break;
        has_begun |= distance[depth] > 0;
        distances = isl_set_fix_si(distances, isl_dim_set, (unsigned)depth, (int)-distance[depth]);
    }
    isl_set_free(distances);
    return depth;
}

/* The places may then lie outside the loops, so the stage's fields must hold those too. */
static void wait_at_distance(struct nest_planner *np, struct stage *stage, isl_map *pairs, struct term *when)
{
    int64_t distance[MAX_DIMS];
    struct nest_wait wait = {
        .on = stage, .when = when, .depth = nearest_distance(np, pairs, distance), .reason = "a result"};
    for (int d = 0; d < wait.depth; d++) {
        struct range own = stage->nest->statement->dims[d].range;
        wait.need[d] = index_plus(np->t, term_leaf(np->t, TERM_COORD, d), -distance[d]);
        stage->nest->places[d] =
            range_union(stage->nest->places[d], (struct range){own.lo - distance[d], own.hi - distance[d]});
    }
    push_wait(np, stage, wait);
}

/* The share of the stage's steps that have a pair at the nearest distance. */
static double share_at_nearest(struct nest_planner *np, struct stage *stage, isl_map *pairs)
{
    int64_t distance[MAX_DIMS];
    int depth = nearest_distance(np, pairs, distance), all = MAX(isl_map_dim(pairs, isl_dim_in), 0);
    struct term *places[MAX_DIMS] = {0};
    for (int d = 0; d < depth; d++)
        places[d] = index_plus(np->t, term_leaf(np->t, TERM_COORD, d), -distance[d]);
    isl_map *nearest =
        isl_map_intersect(isl_map_copy(pairs), solver_relation(np->solver, term_truth(np->t, true), all, places, all));
    return model_volume(np->m, isl_map_domain(nearest)) / fmax(model_volume(np->m, steps_taken(np, stage, all)), 1);
}

/* Takes the pairs. Waiting for the step at the nearest distance covers them all, and takes the least logic. That would
 * hold up too many steps if it is rare, so the innermost loop that carries any is then waited for exactly. */
static void wait_for_itself(struct nest_planner *np, struct stage *stage, isl_map *pairs)
{
    pairs = coalesced_map(pairs);
    if (!solver_relates_nothing(np->solver, isl_map_copy(pairs))) {
        int64_t distance[MAX_DIMS];
        int depth = nearest_distance(np, pairs, distance), carrier = 0;
        while (carrier + 1 < depth && !distance[carrier])
            carrier++;
        double share = share_at_nearest(np, stage, pairs);
        isl_map *inner = alike_in(isl_map_copy(pairs), carrier);
        if (share > 0.75) {
            wait_at_distance(np, stage, pairs, term_truth(np->t, true));
        } else {
            if (!wait_exactly(np, stage, stage, isl_map_copy(inner), share < 0.25 ? 2 * MOST_PIECES : 1, "a result"))
                wait_at_distance(np, stage, inner, where_needed(np, stage, isl_map_domain(isl_map_copy(inner))));
            isl_map *outer =
                isl_map_subtract(isl_map_copy(pairs), alike_in(isl_map_universe(isl_map_get_space(pairs)), carrier));
            if (!solver_relates_nothing(np->solver, isl_map_copy(outer)))
                wait_at_distance(np, stage, outer, term_truth(np->t, true));
            isl_map_free(outer);
        }
        isl_map_free(inner);
    }
    isl_map_free(pairs);
}

/* From steps to the earlier ones whose writes they read from the holding's RAM. */
static isl_map *results_needed(struct nest_planner *np, struct leaf *leaf, const struct holding *h)
{
    struct terms *t = np->t;
    const struct shortcut *shortcut = shortcut_for(np, leaf, h);
    isl_map *pairs =
        isl_map_empty(isl_space_alloc(solver_isl(np->solver), 0, (unsigned)leaf->depth, (unsigned)leaf->depth));
    VEC_EACH(read, h->accesses)
        VEC_EACH(write, h->accesses)
            if (read->read && !write->read && np->leaf_of[read->statement->id] == leaf &&
                np->leaf_of[write->statement->id] == leaf)
                pairs = coalesced_map(isl_map_union(pairs, earlier_writes(np, write, read)));
    if (shortcut->held_loops) {
        int outer = leaf->depth - shortcut->held_loops;
        pairs = keep_inputs(keep_outputs(pairs, outer), outer);
        return isl_map_intersect(pairs, isl_map_lex_gt(isl_space_range(isl_map_get_space(pairs))));
    }
    if (shortcut->reach) {
        struct term *own = term_leaf(t, TERM_COORD, leaf->inner),
                    *earlier = term_leaf(t, TERM_COORD, leaf->depth + leaf->inner);
        isl_map *recent = cut_after(
            solver_points(np->solver, term_le(t, index_plus(t, own, -shortcut->reach), earlier), 2 * leaf->depth),
            leaf->depth);
        pairs = isl_map_subtract(pairs, alike_in(recent, leaf->inner));
    }
    return with_earlier_steps(np, leaf, pairs, shortcut->window);
}

static void order_results(struct nest_planner *np, struct leaf *leaf)
{
    isl_map *all[MAX_DIMS + 1] = {0}; /* by their depth */
    VEC_EACH(h, np->holdings) {
        isl_map *pairs = results_needed(np, leaf, h);
        int depth = MAX(isl_map_dim(pairs, isl_dim_in), 0);
        all[depth] = all[depth] ? isl_map_union(all[depth], pairs) : pairs;
    }
    for (int depth = 0; depth <= leaf->depth; depth++)
        if (all[depth])
            wait_for_itself(np, leaf->stage, all[depth]);
}

/* ---- Transfers ---- */

/* From a mover's outer loops to the slices that it moves. */
static isl_map *slices_moved(struct nest_planner *np, const struct holding *h, const struct transfer *transfer)
{
    struct terms *t = np->t;
    const struct nest *nest = transfer->mover->nest;
    bool is_in_box = h->slide >= 0 && !h->has_rounds;
    int d = h->slide - channel_rank(h), depth = is_in_box ? nest->statement->dim_count - d : h->depth;
    int lanes = is_in_box && !d ? transfer->lanes : 1;
    struct term *slice = term_leaf(t, TERM_COORD, depth);
    struct term *first = h->slide < 0 ? index_const(t, 0) : index_times(t, term_leaf(t, TERM_COORD, depth - 1), lanes);
    struct term *moves = term_and(t, nest->is_real, term_between(t, slice, first, index_plus(t, first, lanes - 1)));
    return isl_map_intersect_domain(cut_after(solver_points(np->solver, moves, depth + 1), depth),
                                    steps_taken(np, transfer->mover, depth));
}

/* Takes both relations. The stage waits for the other's steps, in its epoch, on the slices at least `gap` before its
 * own. */
static void wait_for_slices(struct nest_planner *np, const struct holding *h, struct stage *stage, isl_map *own,
                            struct stage *on, isl_map *other, int64_t gap, const char *reason)
{
    struct terms *t = np->t;
    struct term *mine = term_leaf(t, TERM_COORD, 0), *theirs = term_leaf(t, TERM_COORD, 1);
    isl_map *reach = cut_after(
        solver_points(np->solver, gap ? term_le(t, theirs, index_plus(t, mine, -gap)) : term_eq(t, theirs, mine), 2),
        1);
    isl_map *needs = alike_in(isl_map_apply_range(isl_map_apply_range(own, reach), isl_map_reverse(other)), h->epoch);
    const struct nest *transfer = stage->nest->kind == NEST_COMPUTE ? on->nest : stage->nest;
    /* A transfer that nothing waits for in turn may as well run by itself, if it is short or its wait is intricate. */
    bool is_short = !h->is_sliding && transfer->steps < np->clocks / 200;
    if (is_short)
        isl_map_free(needs);
    if (is_short || !wait_exactly(np, stage, on, needs, h->is_sliding ? INT32_MAX : MOST_PIECES, reason))
        wait_for_iteration(np, stage, on, 0, false, reason);
}

void wait_for_room(struct nest_planner *np, const struct holding *h, struct stage *stage, isl_map *own,
                   struct stage *on, isl_map *other)
{
    wait_for_iteration(np, stage, on, h->epoch, true, "room");
    wait_for_slices(np, h, stage, own, on, other, h->buffer->dims[h->slide].size, "room");
}

static void order_transfers(struct nest_planner *np, const struct holding *h)
{
    struct stage *loader = h->load ? h->load->mover : NULL, *storer = h->store ? h->store->mover : NULL;
    isl_map *loads = loader ? slices_moved(np, h, h->load) : NULL,
            *stores = storer ? slices_moved(np, h, h->store) : NULL;
    VEC_EACH(leaf, np->leaves) {
        isl_map *touches = slices_touched(np, h, leaf, false), *writes = slices_touched(np, h, leaf, true);
        if (touches && loader && !watches_arrivals(leaf, h))
            wait_for_slices(np, h, leaf->stage, isl_map_copy(touches), loader, isl_map_copy(loads), 0, "data");
        if (touches && loader && h->is_sliding)
            wait_for_room(np, h, loader, isl_map_copy(loads), leaf->stage, isl_map_copy(touches));
        if (writes && storer)
            wait_for_slices(np, h, storer, isl_map_copy(stores), leaf->stage, isl_map_copy(writes), 0, "results");
        if (writes && storer && h->is_sliding)
            wait_for_room(np, h, leaf->stage, isl_map_copy(writes), storer, isl_map_copy(stores));
        isl_map_free(touches);
        isl_map_free(writes);
    }
    if (loader && storer)
        wait_for_slices(np, h, storer, isl_map_copy(stores), loader, isl_map_copy(loads), 0, "data");
    if (loader && storer && h->is_sliding)
        wait_for_room(np, h, loader, isl_map_copy(loads), storer, isl_map_copy(stores));
    isl_map_free(loads);
    isl_map_free(stores);
}

/* ---- External memory ---- */

static int first_user(const struct nest_planner *np, const struct holding *h)
{
    int first = np->leaves.count;
    VEC_EACH(access, h->accesses)
        first = MIN(first, np->leaf_of[access->statement->id]->id);
    return first;
}

/* Whether the two hold writes of one statement, in this order. */
static bool writes_sooner(const struct holding *early, const struct holding *late)
{
    bool has_passed = false;
    VEC_EACH(write, late->accesses.at[0]->statement->writes) {
        if (write == late->accesses.at[0])
            return has_passed;
        has_passed |= write == early->accesses.at[0];
    }
    return false;
}

/* From the rounds of one holding to those of another that come sooner in the outer `depth` loops, or may tie there. */
static isl_map *rounds_before(struct nest_planner *np, const struct holding *late, const struct holding *early,
                              int depth, bool may_tie)
{
    isl_space *space = isl_space_alloc(solver_isl(np->solver), 0, (unsigned)late->depth, (unsigned)early->depth);
    isl_map *order = isl_map_empty(isl_space_copy(space));
    for (int d = 0; d < depth + may_tie; d++) {
        isl_map *level = alike_in(isl_map_universe(isl_space_copy(space)), d);
        order = isl_map_union(order, d < depth ? isl_map_order_gt(level, isl_dim_in, d, isl_dim_out, d) : level);
    }
    isl_space_free(space);
    return order;
}

/* For the last earlier box of the writer's that overlaps this one. If that is intricate, for all its earlier ones. */
static void wait_for_memory(struct nest_planner *np, const struct holding *h, isl_map *box, struct transfer *transfer,
                            const struct holding *writer)
{
    if (!transfer || !transfer->request || transfer == writer->store)
        return;
    int depth = MIN(common_depth(h->scope, writer->scope), MIN(h->depth, writer->depth));
    bool are_apart = !scope_holds(h->scope, writer->scope) && !scope_holds(writer->scope, h->scope);
    bool may_tie =
        are_apart ? first_user(np, writer) < first_user(np, h) : transfer == h->store && writes_sooner(writer, h);
    isl_map *needs = isl_map_apply_range(isl_map_copy(box), isl_map_reverse(isl_map_copy(writer->stored)));
    needs = coalesced_map(isl_map_intersect(needs, rounds_before(np, h, writer, depth, may_tie)));
    if (!solver_relates_nothing(np->solver, isl_map_copy(needs))) {
        struct stage *stage = transfer->request, *on = writer->store->request;
        writer->store->is_awaited = true;
        if (isl_map_n_basic_map(needs) > 2 * MOST_PIECES ||
            !wait_exactly(np, stage, on, isl_map_copy(needs), 2 * MOST_PIECES, "a box in memory"))
            wait_for_iteration(np, stage, on, depth, !may_tie, "a box in memory");
    }
    isl_map_free(needs);
}

/* Whether it is loaded once, and waits for nothing. */
static bool is_prefetched(const struct holding *h)
{
    return h->load && h->load->request && !h->depth && !h->is_sliding && !h->load->request->nest->waits.count;
}

/* The arrays that stay on the chip share the bus at the start of a frame. Those that are needed first go first. */
static void order_prefetches(struct nest_planner *np)
{
    holding_list whole = {0};
    VEC_EACH(h, np->holdings)
        if (is_prefetched(h) && h->load->mover->nest->steps > np->clocks / 200)
            VEC_PUSH(np->pl->arena, whole, h);
    VEC_EACH(late, whole)
        VEC_EACH(early, whole)
            if (first_user(np, early) < first_user(np, late))
                wait_for_iteration(np, late->load->request, early->load->mover, 0, false, "the bus");
}

/* ---- Open loops ---- */

/* Each stage in an open loop has a short queue of what it is told about the iterations. The computing ones take turns,
 * so only a transfer could fall too far behind. */
static void keep_up_in_open_loops(struct nest_planner *np, struct stage *stage)
{
    for (int d = 0; stage->nest->transfer && d < stage->nest->statement->dim_count; d++)
        if (stage->nest->ended_by[d])
            wait_for_iteration(np, stage->nest->ended_by[d], stage, d + 1, true, "room in a queue");
}

bool synchronise_nests(struct planner *pl)
{
    struct nest_planner *np = pl->nests;
    VEC_EACH(leaf, np->leaves) {
        take_turns(np, leaf);
        order_results(np, leaf);
    }
    VEC_EACH(h, np->holdings) {
        order_transfers(np, h);
        VEC_EACH(writer, np->holdings) {
            if (writer->port != h->port || !writer->store)
                continue;
            wait_for_memory(np, h, h->loaded, h->load, writer);
            wait_for_memory(np, h, h->stored, h->store, writer);
        }
    }
    VEC_EACH(stage, np->phase->stages)
        keep_up_in_open_loops(np, stage);
    order_prefetches(np);
    return solver_is_sound(np->solver);
}
