/* What a holding moves in each round, and how much of that must be on the chip at once.
 *
 * If its rows are used in order, they slide through a buffer that holds a few. Otherwise the buffer holds the whole
 * box, and has room for the next round's too. */
#include "polyhedral/nests/parts.h"

#include <isl/space.h>
#include <math.h>

/* The clocks, besides a stage's own latency, from when it is done with a slice until a transfer has replaced that. */
enum { HANDOVER_CLOCKS = 16 };

/* ---- Boxes ---- */

/* Takes a relation from the instances of a statement. */
static isl_map *by_round(struct nest_planner *np, const struct holding *h, const struct model_statement *s,
                         isl_map *relation)
{
    relation = isl_map_intersect_params(without_dropped(h, relation), solver_sizes(np->solver));
    return coalesced_map(isl_map_apply_domain(relation, keep_outputs(steps_of(np, s), h->depth)));
}

static isl_set *port_elements(struct nest_planner *np, const struct holding *h)
{
    struct terms *t = np->t;
    struct term *inside = term_truth(t, true);
    int skipped = channel_rank(h);
    if (skipped)
        inside = term_between(t, term_leaf(t, TERM_COORD, 0), index_const(t, 0), index_const(t, h->port->channels - 1));
    for (int d = 0; d < h->port->rank; d++)
        inside =
            term_and(t, inside, term_between(t, term_leaf(t, TERM_COORD, d + skipped), h->port->lo[d], h->port->hi[d]));
    return isl_set_intersect_params(solver_points(np->solver, inside, h->array->rank), solver_sizes(np->solver));
}

/* NULL if it is empty. A box has all the channels of its pixels. */
static isl_map *kept_box(struct nest_planner *np, const struct holding *h, isl_map *elements)
{
    elements = isl_map_intersect_range(elements, port_elements(np, h));
    if (solver_relates_nothing(np->solver, isl_map_copy(elements)))
        return isl_map_free(elements);
    if (h->port->kind != PORT_MEMORY) {
        isl_map_free(elements);
        return solver_keep_map(np->solver, isl_map_from_range(port_elements(np, h)));
    }
    elements = isl_map_intersect_range(isl_map_eliminate(elements, isl_dim_out, 0, (unsigned)channel_rank(h)),
                                       port_elements(np, h));
    elements = isl_map_intersect_range(box_around(elements), port_elements(np, h));
    elements = isl_map_intersect_domain(elements, isl_set_copy(scope_at(h->scope, h->depth)->scanned));
    return solver_keep_map(np->solver, coalesced_map(elements));
}

bool box_spares(struct nest_planner *np, const struct holding *h, const struct model_access *write,
                const struct model_access *other)
{
    isl_map *own = by_round(np, h, write->statement, isl_map_copy(write->relation));
    isl_map *box = isl_map_copy(kept_box(np, h, isl_map_copy(own)));
    if (box && isl_map_is_single_valued(own) == isl_bool_true)
        box = isl_map_subtract(box, isl_map_copy(own));
    isl_map_free(own);
    return !box || solver_relates_nothing(np->solver, isl_map_intersect(box, by_round(np, h, other->statement,
                                                                                      isl_map_copy(other->relation))));
}

/* The instances that may read what was there before the round. */
static isl_set *early_readers(struct nest_planner *np, const struct holding *h, const struct model_access *read)
{
    isl_set *readers = isl_map_domain(isl_map_copy(read->relation));
    if (isl_map_is_single_valued(read->relation) != isl_bool_true)
        return readers;
    VEC_EACH(write, h->accesses) {
        /* Steps of an accumulation change places, so any of them may be the first. */
        if (write->read || !write->is_certain || (write->is_accumulation && write->statement == read->statement))
            continue;
        isl_map *rounds = keep_outputs(steps_of(np, write->statement), h->depth);
        rounds = isl_map_apply_range(rounds, isl_map_reverse(keep_outputs(steps_of(np, read->statement), h->depth)));
        readers =
            isl_set_subtract(readers, isl_map_range(isl_map_intersect(model_conflicts(np->m, write, read), rounds)));
    }
    return coalesced_set(readers);
}

static bool has_all_reads(const struct nest_planner *np, const struct holding *h)
{
    int count = 0;
    VEC_EACH(s, np->m->statements)
        VEC_EACH(read, s->reads)
            count += read->array == h->array;
    VEC_EACH(access, h->accesses)
        count -= access->read != NULL;
    return !count;
}

/* If nothing is ever read back, a round need not store a box that later ones will cover. */
static isl_map *last_stores(struct nest_planner *np, isl_map *stored)
{
    isl_map *later =
        isl_map_apply_range(isl_map_lex_lt(isl_space_domain(isl_map_get_space(stored))), isl_map_copy(stored));
    isl_set *rounds = coalesced_set(isl_set_remove_divs(isl_map_domain(isl_map_subtract(isl_map_copy(stored), later))));
    if (isl_set_n_basic_set(rounds) == 1)
        return solver_keep_map(np->solver, coalesced_map(isl_map_intersect_domain(isl_map_copy(stored), rounds)));
    isl_set_free(rounds);
    return stored;
}

static void find_boxes(struct nest_planner *np, struct holding *h)
{
    enum { ALL, WRITTEN, CERTAIN, NEEDED, KINDS };
    isl_map *sets[KINDS];
    for (int i = 0; i < KINDS; i++)
        sets[i] =
            isl_map_empty(isl_space_alloc(solver_isl(np->solver), 0, (unsigned)h->depth, (unsigned)h->array->rank));
    VEC_EACH(access, h->accesses) {
        isl_map *own = by_round(np, h, access->statement, isl_map_copy(access->relation));
        if (access->read)
            sets[NEEDED] = isl_map_union(
                sets[NEEDED],
                by_round(np, h, access->statement,
                         isl_map_intersect_domain(isl_map_copy(access->relation), early_readers(np, h, access))));
        else
            sets[WRITTEN] = isl_map_union(sets[WRITTEN], isl_map_copy(own));
        if (!access->read && access->is_certain)
            sets[CERTAIN] = isl_map_union(sets[CERTAIN], isl_map_copy(own));
        sets[ALL] = isl_map_union(sets[ALL], own);
    }
    /* What a box holds besides the results must be loaded, to go back as it was. */
    h->stored = kept_box(np, h, sets[WRITTEN]);
    if (h->stored) {
        sets[NEEDED] =
            isl_map_union(sets[NEEDED], isl_map_subtract(isl_map_copy(h->stored), isl_map_copy(sets[CERTAIN])));
        sets[ALL] = isl_map_union(sets[ALL], isl_map_copy(h->stored));
    }
    isl_map_free(sets[CERTAIN]);
    h->loaded = kept_box(np, h, sets[NEEDED]);
    if (h->port->is_output && !h->scope->parent)
        h->loaded = NULL;
    if (h->loaded)
        sets[ALL] = isl_map_union(sets[ALL], isl_map_copy(h->loaded));
    else if (h->stored && h->depth && has_all_reads(np, h))
        h->stored = last_stores(np, h->stored);
    h->box = kept_box(np, h, sets[ALL]);
}

/* ---- Slices ---- */

/* The outer loops on which the slice of an access depends. */
static int slice_depth(struct nest_planner *np, const struct holding *h, const struct model_access *access)
{
    if (h->has_rounds || h->slide < 0 || !model_is_affine(np->m, access->indices[h->slide]))
        return h->depth;
    uint32_t loops = in_rows(np, access->statement, access->indices[h->slide])->coords;
    return MAX(h->depth, loops ? 32 - __builtin_clz(loops) : 0);
}

isl_map *with_earlier_steps(struct nest_planner *np, const struct leaf *leaf, isl_map *touched, int window)
{
    struct terms *t = np->t;
    int depth = isl_map_dim(touched, isl_dim_in);
    if (!window || depth <= leaf->inner)
        return touched;
    struct term *own = term_leaf(t, TERM_COORD, leaf->inner), *later = term_leaf(t, TERM_COORD, depth + leaf->inner);
    isl_map *soon =
        cut_after(solver_points(np->solver, term_between(t, later, own, index_plus(t, own, window)), 2 * depth), depth);
    for (int l = 0; l < depth; l++)
        soon = l == leaf->inner ? soon : isl_map_equate(soon, isl_dim_in, l, isl_dim_out, l);
    return isl_map_apply_range(soon, touched);
}

isl_map *slices_touched(struct nest_planner *np, const struct holding *h, struct leaf *leaf, bool only_writes)
{
    struct terms *t = np->t;
    isl_map *all = NULL;
    int depth = 0;
    VEC_EACH(access, h->accesses)
        depth = np->leaf_of[access->statement->id] == leaf ? MAX(depth, slice_depth(np, h, access)) : depth;
    VEC_EACH(access, h->accesses) {
        if (np->leaf_of[access->statement->id] != leaf || (only_writes && access->read))
            continue;
        isl_map *own = keep_inputs(touched_by(np, h, access), depth);
        struct term *slice =
            h->slide < 0 ? index_const(t, 0)
                         : index_times(t, term_leaf(t, TERM_COORD, h->has_rounds ? h->depth - 1 : h->slide), h->sign);
        if (h->has_rounds)
            own = isl_map_intersect_domain(solver_relation(np->solver, term_truth(t, true), depth, &slice, 1),
                                           isl_map_domain(own));
        else
            own = isl_map_apply_range(own, solver_relation(np->solver, term_truth(t, true), h->array->rank, &slice, 1));
        own = with_earlier_steps(np, leaf, own, access->read ? shortcut_for(np, leaf, h)->window : 0);
        all = all ? isl_map_union(all, own) : own;
    }
    return all ? roughly(isl_map_intersect_params(isl_map_remove_divs(all), solver_sizes(np->solver))) : NULL;
}

/* How far back a step may reach, from the furthest slice that it or an earlier one has touched. */
static int64_t slices_behind(struct nest_planner *np, const struct holding *h)
{
    int64_t most = 0;
    VEC_EACH(first, np->leaves) {
        isl_map *early = slices_touched(np, h, first, false);
        for (int i = 0; early && i < np->leaves.count; i++) {
            isl_map *late = slices_touched(np, h, np->leaves.at[i], false);
            if (!late)
                continue;
            isl_map *order = alike_in(not_before(early, late, first, np->leaves.at[i]), h->epoch);
            isl_map *pairs = isl_map_apply_range(isl_map_apply_domain(order, isl_map_copy(early)), late);
            struct range advance = solver_span(np->solver, isl_map_deltas(pairs), 0);
            most = MAX(most, -(int64_t)advance.lo);
        }
        isl_map_free(early);
    }
    return most;
}

/* The further slices that let the transfers work while the stages do. */
static int64_t slices_to_spare(struct nest_planner *np, const struct holding *h)
{
    double steps = 0, latency = 0, slices = 1, iterations = 1;
    VEC_EACH(leaf, np->leaves) {
        isl_map *touched = slices_touched(np, h, leaf, false);
        if (!touched)
            continue;
        steps += leaf->steps;
        latency = fmax(latency, leaf->latency);
        if (h->epoch < leaf->depth)
            iterations = fmax(iterations, model_volume(np->m, isl_set_copy(leaf->loops[h->epoch]->scanned)));
        slices = fmax(slices, model_volume(np->m, isl_set_flatten(isl_map_wrap(keep_inputs(touched, h->epoch)))));
    }
    double at_once = fmax(round(slices / iterations), 1);
    return (int64_t)(at_once + floor((1.2 * latency + HANDOVER_CLOCKS) * slices / fmax(steps, 1))) +
           (h->loaded && h->stored);
}

static int64_t live_slices(struct nest_planner *np, const struct holding *h)
{
    /* Along the innermost dimension, each transfer holds up a whole beat. */
    int beats = !h->has_rounds && h->slide == channel_rank(h) ? 2 * h->lanes : 0;
    return (h->has_rounds ? 0 : slices_behind(np, h)) + 1 + slices_to_spare(np, h) + beats;
}

void measure_slices(struct nest_planner *np, struct holding *h)
{
    if (h->is_sliding && !h->has_rounds)
        h->extents[h->slide] = live_slices(np, h);
}

static void choose_slices(struct nest_planner *np, struct holding *h)
{
    int rank = h->array->rank, skipped = channel_rank(h);
    h->epoch = h->depth;
    h->sign = h->lanes = 1;
    for (h->slide = rank - 1; h->slide >= skipped && h->extents[h->slide] == 1;)
        h->slide--;
    h->slide = h->slide < skipped ? -1 : h->slide;
    int64_t live = h->slide < 0 ? INT32_MAX : live_slices(np, h);
    if (h->slide > skipped && h->port && h->port->kind == PORT_MEMORY && 2 * live > h->extents[h->slide]) {
        h->sign = -1;
        int64_t backwards = live_slices(np, h);
        h->sign = 2 * backwards <= h->extents[h->slide] ? -1 : 1;
        live = h->sign < 0 ? backwards : live;
    }
    h->is_sliding = h->slide >= 0 && (h->depth ? 2 * live : live + live / 8) <= h->extents[h->slide];
    if (!h->is_sliding && h->depth) {
        h->is_sliding = h->has_rounds = true;
        h->slide = rank;
        h->sign = 1;
        h->epoch = h->depth - 1;
        h->ranges[rank] = scope_at(h->scope, h->depth)->loop.range;
        live = live_slices(np, h);
    }
    if (h->is_sliding)
        h->extents[h->slide] = live;
}

void measure_holding(struct nest_planner *np, struct holding *h)
{
    int rank = h->array->rank;
    h->slide = -1;
    if (!h->port)
        fold_local(np, h);
    else
        find_boxes(np, h);
    for (int d = 0; h->port && d < rank; d++)
        h->extents[d] = 1;
    if (h->box) {
        isl_set *elements = isl_map_range(isl_map_copy(h->box));
        isl_set *distances =
            isl_map_deltas(isl_map_apply_range(isl_map_reverse(isl_map_copy(h->box)), isl_map_copy(h->box)));
        for (int d = 0; d < rank; d++) {
            h->ranges[d] = solver_span(np->solver, isl_set_copy(elements), d);
            h->extents[d] = (int64_t)solver_span(np->solver, isl_set_copy(distances), d).hi + 1;
        }
        isl_set_free(elements);
        isl_set_free(distances);
        choose_slices(np, h);
    }
    h->bits = h->array->type.bits;
    for (int d = 0; d < rank + h->has_rounds; d++)
        h->bits *= (double)h->extents[d];
}
