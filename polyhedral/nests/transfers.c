/* The stages that move a holding's boxes. One hands each box to the DMA, and another takes or gives its beats. */
#include "polyhedral/nests/parts.h"

static const char *const DIMENSION_NAMES[] = {"beat", "row", "plane"};

static void bound_box(struct nest_planner *np, const struct holding *h, isl_map *box, struct transfer *transfer)
{
    int skipped = channel_rank(h);

    isl_set *distances = isl_map_deltas(isl_map_apply_range(isl_map_reverse(isl_map_copy(box)), isl_map_copy(box)));
    for (int d = 0; d < h->port->rank; d++) {
        transfer->lo[d] = end_of(np, box, d + skipped, false);
        transfer->hi[d] = end_of(np, box, d + skipped, true);
        transfer->largest[d] = (int64_t)solver_span(np->solver, isl_set_copy(distances), d + skipped).hi + 1;
        transfer->is_reversed[d] = d + skipped == h->slide && h->sign < 0;
    }

    isl_set_free(distances);
}

/* Beats begin at multiples of the lanes, so that each lane keeps to the same few banks. */
static void add_box_loops(struct nest_planner *np, const struct holding *h, const struct transfer *transfer)
{
    struct terms *t = np->t;
    struct nest *nest = transfer->mover->nest;
    struct statement *s = nest->statement;
    for (int d = h->port->rank - 1; d >= 0; d--) {
        struct range range = h->ranges[d + channel_rank(h)];
        int lanes = d ? 1 : transfer->lanes;
        nest->exists[s->dim_count] = nest->is_real;
        struct dim *loop = statement_add_dim(np->pl, s, d < COUNT_OF(DIMENSION_NAMES) ? DIMENSION_NAMES[d] : NULL, d);
        loop->lanes = lanes;
        loop->lo =
            transfer->is_reversed[d] ? index_times(t, transfer->hi[d], -1) : index_div(t, transfer->lo[d], lanes);
        loop->hi =
            transfer->is_reversed[d] ? index_times(t, transfer->lo[d], -1) : index_div(t, transfer->hi[d], lanes);
        loop->range = transfer->is_reversed[d]
                          ? (struct range){-range.hi, -range.lo}
                          : (struct range){floor_div((int64_t)range.lo, lanes), floor_div((int64_t)range.hi, lanes)};
        loop->largest =
            MIN(ceil_div(transfer->largest[d] - 1, lanes) + 1, (int64_t)(loop->range.hi - loop->range.lo + 1));
        nest->places[s->dim_count - 1] = loop->range;
    }
}

static struct nest_access beat_element(struct nest_planner *np, const struct holding *h,
                                       const struct transfer *transfer, int lane, int channel)
{
    struct terms *t = np->t;
    const struct nest *nest = transfer->mover->nest;
    struct nest_access element = {.buffer = h->buffer, .guard = nest->is_real};
    int skipped = channel_rank(h);
    element.indices[0] = index_const(t, channel);
    for (int d = 0; d < h->port->rank; d++) {
        struct term *at = term_leaf(t, TERM_COORD, nest->statement->dim_count - 1 - d);
        element.indices[d + skipped] = d ? index_times(t, at, transfer->is_reversed[d] ? -1 : 1)
                                         : index_plus(t, index_times(t, at, transfer->lanes), lane);
    }
    if (h->has_rounds)
        element.indices[h->array->rank] = term_leaf(t, TERM_COORD, h->depth - 1);
    if (!h->port->rank || transfer->lanes == 1)
        return element;
    /* Only the first and the last beat of a row can have lanes outside the box. */
    const struct dim *beats = &nest->statement->dims[nest->statement->dim_count - 1];
    struct term *beat = term_leaf(t, TERM_COORD, nest->statement->dim_count - 1), *own = index_const(t, lane);
    struct term *is_late = term_le(t, index_mod(t, transfer->lo[0], transfer->lanes), own);
    struct term *is_early =
        lane ? term_le(t, own, index_mod(t, transfer->hi[0], transfer->lanes)) : term_truth(t, true);
    element.guard = term_and(t, element.guard, term_or(t, is_late, term_not(t, term_le(t, beat, beats->lo))));
    element.guard = term_and(t, element.guard, term_or(t, is_early, term_not(t, term_le(t, beats->hi, beat))));
    return element;
}

static struct transfer *add_transfer(struct nest_planner *np, const struct holding *h, isl_map *box, bool loads)
{
    struct arena *arena = np->pl->arena;
    const struct scope *scope = scope_at(h->scope, h->depth);
    const char *name = arena_format(arena, "%s_%s", h->array->name, loads ? "load" : "store");
    struct transfer *transfer = NEW(arena, struct transfer);
    *transfer = (struct transfer){.port = h->port, .lanes = h->lanes};
    transfer->has_short_queue = np->pl->options.memory_bits < SMALL_CHIP_BITS;
    h->port->lanes = h->port->kind == PORT_MEMORY ? 1 : h->lanes;
    bound_box(np, h, box, transfer);
    struct term *has_box =
        solver_condition(np->solver, isl_map_domain(isl_map_copy(box)), isl_set_copy(scope->scanned));
    transfer->mover = nest_stage_new(np, loads ? NEST_LOAD : NEST_STORE, name, scope, h->depth);
    struct nest *nest = transfer->mover->nest;
    nest->transfer = transfer;
    nest->is_real = term_and(np->t, scope->exists, has_box);
    find_open_loops(np, transfer->mover, scope);
    add_box_loops(np, h, transfer);
    nest_stage_list(np, transfer->mover);
    for (int i = 0; i < transfer->lanes * h->port->channels; i++)
        VEC_PUSH(arena, *(loads ? &nest->writes : &nest->reads),
                 beat_element(np, h, transfer, i / h->port->channels, i % h->port->channels));
    nest->steps = model_volume(np->m, isl_map_wrap(isl_map_copy(box))) / (transfer->lanes * h->port->channels);
    if (h->port->kind != PORT_MEMORY)
        return transfer;
    transfer->request =
        nest_stage_new(np, NEST_REQUEST, arena_format(arena, "%s_box", transfer->mover->name), scope, h->depth);
    transfer->request->nest->transfer = transfer;
    transfer->request->nest->is_real = nest->is_real;
    find_open_loops(np, transfer->request, scope);
    nest_stage_list(np, transfer->request);
    return transfer;
}

static bool is_moved(const struct nest_planner *np, const struct plan_port *port)
{
    VEC_EACH(h, np->holdings)
        if (h->port == port && h->stored)
            return true;
    return false;
}

bool add_transfers(struct planner *pl)
{
    struct nest_planner *np = pl->nests;
    VEC_EACH(h, np->holdings) {
        h->load = h->loaded ? add_transfer(np, h, h->loaded, true) : NULL;
        h->store = h->stored ? add_transfer(np, h, h->stored, false) : NULL;
    }
    find_arrivals(np);
    VEC_EACH(port, pl->plan->ports)
        if (port->is_output && port->kind != PORT_MEMORY && !is_moved(np, port))
            return diag_error(pl->diag, port->func->where, "nothing is ever written to the output '%s'", port->name);
    return solver_is_sound(np->solver);
}
