/* Infers the box over which each statement is computed, from the outputs back, as a function of sizes and tiles. */
#include "polyhedral/regions/regions.h"

enum { KEEP = USES_SIZE | USES_TILE, WORTH_A_MOVING_BASE = 32 };

/* What a statement's readers have asked of it so far. */
struct demand {
    struct extreme lo[MAX_RANK], hi[MAX_RANK];
    term_list bases[MAX_RANK];
    struct map seen;
};

struct region_inference {
    struct planner *pl;
    struct demand **demands; /* by statement */
    struct statement *current;
};

static struct demand *demand_on(struct region_inference *in, const struct statement *s)
{
    struct demand **demand = &in->demands[s->id];
    if (!*demand) {
        *demand = NEW(in->pl->arena, struct demand);
        for (int d = 0; d < s->rank; d++) {
            (*demand)->lo[d] = (struct extreme){.keep = KEEP};
            (*demand)->hi[d] = (struct extreme){.is_max = true, .keep = KEEP};
        }
    }
    return *demand;
}

static void ask(struct region_inference *in, const struct statement *s, int d, struct term *index, struct term *given)
{
    struct demand *demand = demand_on(in, s);
    int key[] = {d, index->id, given ? given->id : -1};
    void **slot = map_slot(in->pl->arena, &demand->seen, key, sizeof key);
    if (*slot)
        return;
    *slot = index;
    extreme_add(in->pl->solver, &demand->lo[d], index, given);
    extreme_add(in->pl->solver, &demand->hi[d], index, given);
}

static struct term *without_constant(struct terms *t, struct term *term)
{
    struct linear sum = linear_of(t, term);
    sum.constant = 0;
    return linear_term(t, sum);
}

static bool is_at_place(const struct statement *s, const struct term *read)
{
    for (int d = 0; d < read->count; d++)
        if (read->args[d] != s->place[d])
            return false;
    return true;
}

static void ask_for_read(struct region_inference *in, struct statement *s, const struct term *read)
{
    struct planner *pl = in->pl;
    /* An update of an element that nobody reads is skipped, so it asks for nothing. */
    if (read->source == s || (read->source == s->target && is_at_place(s, read)))
        return;
    struct term *bases[MAX_DIMS];
    for (int d = 0; d < s->dim_count; d++)
        bases[d] = s->dims[d].base;
    for (int d = 0; d < read->count; d++) {
        if (read->source->notes->preset >> d & 1)
            continue;
        struct term *form = index_form(pl, s, read->args[d]);
        ask(in, read->source, d, form, statement_domain(pl, s, form->coords));
        struct term *base = without_constant(pl->terms, term_substitute(pl->terms, index_trend(pl, form), bases));
        term_list *known = &demand_on(in, read->source)->bases[d];
        if (base->uses & USES_TILE && (!known->count || known->at[known->count - 1] != base))
            VEC_PUSH(pl->arena, *known, base);
    }
}

static struct range span_from(struct planner *pl, const struct dim *dim, struct term *base, struct term *given)
{
    struct range lo;
    struct range hi;
    solver_range(pl->solver, index_sub(pl->terms, dim->lo, base), given, &lo);
    solver_range(pl->solver, index_sub(pl->terms, dim->hi, base), given, &hi);
    return (struct range){lo.lo, hi.hi};
}

/* Positions are counted from a base that moves with the tile, so that they stay small and taps stay constant. */
static void choose_base(struct planner *pl, struct dim *dim, term_list candidates, struct term *given)
{
    dim->base = index_const(pl->terms, 0);
    struct range best = span_from(pl, dim, dim->base, given);
    VEC_EACH(base, candidates) {
        struct range span = span_from(pl, dim, base, given);
        if (span.hi - span.lo < best.hi - best.lo) {
            best = span;
            dim->base = base;
        }
    }
    struct term *start = dim_first(dim);
    struct range own = span_from(pl, dim, start, given);
    /* Where the tiles run against the dimension, it is the start of an edge tile that moves, not its end. */
    bool runs_against = dim->is_reversed;
    struct linear base = linear_of(pl->terms, dim->base);
    VEC_EACH(part, base.parts)
        runs_against |= part.atom->kind == TERM_TILE && part.factor < 0;
    if (start->uses && own.hi - own.lo + (runs_against ? 0 : WORTH_A_MOVING_BASE) <= best.hi - best.lo)
        dim->base = start;
}

/* A loop cannot be empty, so where nothing is asked for, one point is computed all the same. */
static void fill_gaps(struct planner *pl, struct dim *dim, struct term *is_needed)
{
    struct terms *t = pl->terms;
    if (!solver_possible(pl->solver, term_not(t, is_needed)))
        return;
    struct range span = span_from(pl, dim, dim->base, is_needed);
    struct term *point = index_plus(t, dim->base, (int64_t)(dim->is_reversed ? span.hi : span.lo));
    dim->lo = solver_simplify(pl->solver, term_select(t, is_needed, dim->lo, point), NULL);
    dim->hi = solver_simplify(pl->solver, term_select(t, is_needed, dim->hi, point), NULL);
}

struct term *index_clamped(struct planner *pl, struct term *e, struct term *lo, struct term *hi)
{
    return solver_simplify(pl->solver, index_min(pl->terms, index_max(pl->terms, e, lo), hi), NULL);
}

static void measure(struct planner *pl, struct dim *dim)
{
    struct terms *t = pl->terms;
    dim->range = span_from(pl, dim, index_const(t, 0), term_le(t, dim->lo, dim->hi));
    if (dim->range.lo >= -FAR_AWAY && dim->range.hi <= FAR_AWAY)
        return;
    dim->range = (struct range){-FAR_AWAY, FAR_AWAY};
    dim->lo = index_const(t, -FAR_AWAY);
    dim->hi = index_const(t, FAR_AWAY);
}

/* Whether a bound has several cases, and follows three variables or more. The tile counters count as one. */
static bool is_intricate(struct planner *pl, struct term *bound)
{
    term_list subterms = {0};
    term_collect(pl->arena, bound, &(struct map){0}, &subterms);
    int choices = 0;
    int variables = (bound->uses & USES_TILE) != 0;
    VEC_EACH(term, subterms) {
        choices += term->kind == TERM_OP && term->op == OP_SELECT;
        variables += term->kind == TERM_SCALAR;
    }
    return variables > 2 && choices > 1;
}

/* In a tiled design the cases of an intricate bound multiply with each reader, until isl gives up, and each case is
 * logic. So the statement takes the region that serves all sizes. Its further points are computed, and nothing reads
 * them. */
static void widen_to_all_sizes(struct planner *pl, struct dim *dim)
{
    struct extreme lo = {.keep = USES_TILE};
    struct extreme hi = {.is_max = true, .keep = USES_TILE};
    struct term *is_needed = term_le(pl->terms, dim->lo, dim->hi);
    extreme_add(pl->solver, &lo, dim->lo, is_needed);
    extreme_add(pl->solver, &hi, dim->hi, is_needed);
    dim->lo = extreme_result(pl->solver, &lo, index_const(pl->terms, 1), NULL);
    dim->hi = extreme_result(pl->solver, &hi, index_const(pl->terms, 0), NULL);
}

static void settle_dim(struct region_inference *in, struct statement *s, int d)
{
    struct planner *pl = in->pl;
    struct terms *t = pl->terms;
    struct dim *dim = &s->dims[d];
    struct demand *demand = demand_on(in, s);
    if (dim->whole_lo) {
        struct term *is_walked = term_le(t, dim->whole_lo, dim->whole_hi);
        ask(in, s, d, dim->whole_lo, is_walked);
        ask(in, s, d, dim->whole_hi, is_walked);
    }
    /* A tile's copy of a statement covers only the counted points that lie in the tile. */
    if (dim->counted_lo && !s->notes->original) {
        struct term *is_counted = term_le(t, dim->counted_lo, dim->counted_hi);
        ask(in, s, d, dim->counted_lo, is_counted);
        ask(in, s, d, dim->counted_hi, is_counted);
    }
    dim->lo = extreme_result(pl->solver, &demand->lo[d], index_const(t, 1), NULL);
    dim->hi = extreme_result(pl->solver, &demand->hi[d], index_const(t, 0), NULL);
    if (pl->purpose == FOR_HARDWARE && has_tiles(pl) && !s->port &&
        (is_intricate(pl, dim->lo) || is_intricate(pl, dim->hi)))
        widen_to_all_sizes(pl, dim);
    measure(pl, dim);
    if (pl->purpose != FOR_HARDWARE)
        return;
    struct term *is_needed = term_le(t, dim->lo, dim->hi);
    choose_base(pl, dim, demand->bases[d], is_needed);
    fill_gaps(pl, dim, is_needed);
    if (s->port) {
        dim->lo = index_clamped(pl, dim->lo, s->port->lo[d], s->port->hi[d]);
        dim->hi = index_clamped(pl, dim->hi, s->port->lo[d], s->port->hi[d]);
    }
    measure(pl, dim);
}

/* Adds what has been asked since the dimension was settled. */
static void grow_dim(struct region_inference *in, struct statement *s, int d)
{
    const struct dim *dim = &s->dims[d];
    demand_on(in, s)->seen = (struct map){0};
    ask(in, s, d, dim->lo, term_le(in->pl->terms, dim->lo, dim->hi));
    ask(in, s, d, dim->hi, term_le(in->pl->terms, dim->lo, dim->hi));
    settle_dim(in, s, d);
}

/* An array's region grows with what each writer reads of it, from the last writer back. */
static void settle_scatter(struct region_inference *in, struct statement *s)
{
    struct statement *array = s->target;
    for (int a = 0; a < array->rank; a++) {
        struct dim *dim = &array->dims[a];
        if (demand_on(in, array)->lo[a].found)
            grow_dim(in, array, a);
        for (int d = 0; d < s->dim_count; d++)
            if (s->dims[d].func_dim == dim->func_dim)
                s->dims[d] = *dim;
    }
}

/* A read that no point of the region makes is replaced by its constant, so that it asks for nothing. */
static struct term *drop_idle_read(struct planner *pl, struct statement *s, const struct term *read)
{
    for (int d = 0; d < read->count && !reads_itself(s, read); d++) {
        struct range range;
        struct term *form = index_form(pl, s, read->args[d]);
        if (!solver_range(pl->solver, form, statement_domain(pl, s, form->coords), &range))
            return term_const(pl->terms, read->type, read->value);
    }
    return NULL;
}

/* Spells out boundary rules, now that it is known how far outside they reach. */
static struct term *specialise(struct rewriter *r, struct term *term)
{
    const struct region_inference *in = r->context;
    struct statement *s = in->current;
    struct planner *pl = in->pl;
    struct terms *t = pl->terms;
    if (term->kind == TERM_READ)
        return drop_idle_read(pl, s, term);
    if (term->kind != TERM_BOUNDARY || term->index == BOUNDARY_NONE)
        return NULL;
    struct term *form = index_form(pl, s, term->args[0]);
    struct term *given = statement_domain(pl, s, form->coords);
    struct range below;
    struct range above;
    struct range width;
    solver_range(pl->solver, index_sub(t, term->args[1], form), given, &below);
    solver_range(pl->solver, index_sub(t, form, term->args[2]), given, &above);
    solver_range(pl->solver, index_sub(t, term->args[2], term->args[1]), NULL, &width);
    wide overshoot = MAX(below.hi, above.hi);
    if (overshoot <= 0)
        return term->args[0];
    if (term->index == BOUNDARY_CONSTANT)
        return NULL;
    return term_boundary(t, BOUNDARY_NONE, boundary_expand(t, term, overshoot, width.lo), term->args[1], term->args[2]);
}

/* Adds what a recurrence reads of itself along the dimensions in which it reads ahead. */
static void ask_for_reads_ahead(struct region_inference *in, struct statement *s)
{
    struct planner *pl = in->pl;
    for (int d = 0; d < s->rank; d++) {
        if (!s->dims[d].reads_ahead)
            continue;
        VEC_EACH(read, s->reads) {
            struct term *form = read->source == s ? index_form(pl, s, read->args[d]) : NULL;
            if (form)
                ask(in, s, d, form, statement_domain(pl, s, form->coords));
        }
        grow_dim(in, s, d);
    }
}

static void settle(struct region_inference *in, struct statement *s)
{
    if (s->target)
        settle_scatter(in, s);
    for (int d = 0; d < s->dim_count; d++) {
        struct dim *dim = &s->dims[d];
        if (d < s->rank && !(s->notes->preset >> d & 1))
            settle_dim(in, s, d);
        else if (d >= s->rank && dim->rvar && !(s->notes->preset >> d & 1)) {
            dim->lo = dim->whole_lo;
            dim->hi = dim->whole_hi;
            choose_base(in->pl, dim, (term_list){0}, NULL);
        }
        measure(in->pl, dim);
    }
    s->notes->bounds = s->notes->forms = (struct map){0};
    ask_for_reads_ahead(in, s);
    s->notes->bounds = s->notes->forms = (struct map){0};
    in->current = s;
    statement_rewrite(in->pl, s, &(struct rewriter){.terms = in->pl->terms, .after = specialise, .context = in});
}

bool infer_regions(struct planner *pl)
{
    struct region_inference in = {.pl = pl, .demands = NEW_ARRAY(pl->arena, struct demand *, pl->statement_count)};
    bool *is_read = NEW_ARRAY(pl->arena, bool, pl->statement_count);
    VEC_EACH(root, pl->roots)
        is_read[root->id] = true;
    bound_values(pl);
    for (int i = pl->statements.count - 1; i >= 0; i--) {
        struct statement *s = pl->statements.at[i];
        if (!is_read[(s->target ? s->target : s)->id])
            continue;
        settle(&in, s);
        VEC_EACH(read, s->reads) {
            is_read[read->source->id] = true;
            ask_for_read(&in, s, read);
        }
    }
    statements_sort(pl);
    bound_values(pl);
    return diag_ok(pl->diag);
}
