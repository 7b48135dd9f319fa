/* Halves the memory of a butterfly, as in an FFT or a sorting network.
 *
 * Point n reads points n and n ^ h of its source. A window would keep 2h values: when the second half of a block begins
 * to leave, both halves are still needed. Instead the upper result of each pair is worked out as soon as the pair is
 * there, and takes its place in the one delay of h, which by then has given up the lower point. This is known as delay
 * feedback. */
#include "polyhedral/regions/regions.h"

#include <string.h>

/* Below this, the feedback is too tight for a pipeline. */
enum { SHORTEST_FEEDBACK = 4 };

struct butterfly {
    struct planner *pl;
    struct statement *s;
    struct term *own, *partner; /* the two reads */
    int dim;
    int64_t half;
    struct term *is_upper; /* the point is the second of its pair */

    /* For one of the two cases. */
    struct term *given, *own_value, *partner_value;
};

/* A quick test, which spares the solver the reads of stencils. */
static bool flips_bits(const struct term *read)
{
    for (int d = 0; d < read->count; d++)
        if (read->args[d]->kind == TERM_OP && (read->args[d]->op == OP_XOR || read->args[d]->op == OP_SELECT))
            return true;
    return false;
}

/* Whether the read differs from the reader's own point in one bit of one index. */
static bool find_partner(struct butterfly *b, struct term *read)
{
    struct terms *t = b->pl->terms;
    int others = 0;
    for (int d = 0; d < read->count; d++)
        if (read->args[d] != term_leaf(t, TERM_COORD, d) && !others++)
            b->dim = d;
    if (others != 1 || read->count != b->s->rank || read->args[b->dim]->uses != USES_COORD)
        return false;
    struct term *n = term_leaf(t, TERM_COORD, b->dim), *form = index_form(b->pl, b->s, read->args[b->dim]);
    struct term *domain = statement_domain(b->pl, b->s, form->coords);
    struct range moves;
    if (form->uses != USES_COORD || !solver_range(b->pl->solver, index_sub(t, form, n), domain, &moves) ||
        moves.hi < 1 || moves.lo != -moves.hi)
        return false;
    b->half = (int64_t)moves.hi;
    b->partner = read;
    b->is_upper = term_le(t, index_const(t, 1), index_mod(t, index_div(t, n, b->half), 2));
    struct term *other = term_select(t, b->is_upper, index_plus(t, n, -b->half), index_plus(t, n, b->half));
    return !solver_possible(b->pl->solver, term_and(t, domain, term_not(t, term_eq(t, form, other))));
}

static struct term *in_one_case(struct rewriter *r, struct term *term)
{
    const struct butterfly *b = r->context;
    struct planner *pl = b->pl;
    if (term == b->own || term == b->partner)
        return term == b->own ? b->own_value : b->partner_value;
    if (!type_equal(term->type, TYPE_BOOL) || term->uses != USES_COORD || term->coords != 1U << b->dim)
        return NULL;
    struct term *form = index_form(pl, b->s, term);
    bool may_hold = solver_possible(pl->solver, term_and(r->terms, b->given, form));
    bool may_fail = solver_possible(pl->solver, term_and(r->terms, b->given, term_not(r->terms, form)));
    return may_hold == may_fail ? NULL : term_truth(r->terms, may_hold);
}

static struct term *value_of_case(struct butterfly *b, bool is_upper, struct term *own, struct term *partner)
{
    struct terms *t = b->pl->terms;
    b->given =
        term_and(t, statement_domain(b->pl, b->s, 1U << b->dim), is_upper ? b->is_upper : term_not(t, b->is_upper));
    b->own_value = term_op(t, OP_CAST, b->own->type, own, NULL, NULL);
    b->partner_value = term_op(t, OP_CAST, b->own->type, partner, NULL, NULL);
    return term_rewrite(&(struct rewriter){.terms = t, .before = in_one_case, .context = b}, b->s->values[0]);
}

static struct term *moved(const struct butterfly *b, const struct term *read, int64_t by)
{
    struct terms *t = b->pl->terms;
    const struct dim *dim = &b->s->dims[b->dim];
    struct term *args[MAX_RANK];
    memcpy(args, read->args, sizeof(struct term *) * (size_t)read->count);
    args[b->dim] = term_boundary(t, BOUNDARY_NONE, index_plus(t, args[b->dim], by), dim->lo, dim->hi);
    return term_like(t, read, args);
}

static void feed_back(struct butterfly *b)
{
    struct planner *pl = b->pl;
    struct terms *t = pl->terms;
    struct statement *s = b->s;
    sl_type type = s->types[0];
    struct statement *delay = statement_beside(pl, s, "delay", type, s->dims);
    struct dim *dim = &delay->dims[b->dim];
    dim->whole_lo = dim->lo;
    dim->whole_hi = dim->hi;
    dim->distance = b->half;
    dim->swap = 0;
    delay->is_recurrence = true;
    delay->bounds[0] = bounds_union(s->bounds[0], b->own->source->bounds[b->own->index]);
    struct term *kept = term_read_here(t, delay, 0);
    delay->values[0] = term_select(t, b->is_upper, value_of_case(b, true, b->own, moved(b, kept, -b->half)),
                                   term_op(t, OP_CAST, type, b->own, NULL, NULL));
    struct term *value = term_select(t, b->is_upper, kept, value_of_case(b, false, kept, moved(b, b->own, b->half)));
    s->values = arena_copy(pl->arena, &value, sizeof(struct term *));
    statement_rewrite(pl, delay, &(struct rewriter){.terms = t});
    statement_rewrite(pl, s, &(struct rewriter){.terms = t});
}

/* The delay holds the source's values and the results in turn, and the region must be made of whole pairs. */
static bool can_feed_back(struct butterfly *b)
{
    const struct statement *s = b->s;
    const struct dim *dim = &s->dims[b->dim];
    struct terms *t = b->pl->terms;
    b->own = term_read_here(t, b->partner->source, b->partner->index);
    VEC_EACH(read, s->reads)
        if (read != b->own && read != b->partner && read->source->kind != STATEMENT_TABLE)
            return false;
    struct range all = type_range(s->types[0]), source = b->own->source->bounds[b->own->index].range;
    bool fits =
        type_equal(s->types[0], b->own->type) ||
        (s->types[0].kind != SL_FLOAT && b->own->type.kind != SL_FLOAT && all.lo <= source.lo && source.hi <= all.hi);
    struct term *ragged =
        index_add(t, index_mod(t, dim->lo, 2 * b->half), index_mod(t, index_plus(t, dim->hi, 1), 2 * b->half));
    return fits && s->value_count == 1 && b->half >= SHORTEST_FEEDBACK &&
           !solver_possible(b->pl->solver, term_le(t, index_const(t, 1), ragged)) &&
           read_can_stream(b->pl, b->s, b->own);
}

bool feed_back_butterflies(struct planner *pl)
{
    bool has_changed = false;
    VEC_EACH(s, pl->statements) {
        struct butterfly b = {.pl = pl, .s = s};
        bool is_butterfly = false;
        for (int i = 0; i < s->reads.count && s->kind == STATEMENT_MAP && !s->is_recurrence && !is_butterfly; i++)
            is_butterfly = s->reads.at[i]->source->kind != STATEMENT_TABLE && flips_bits(s->reads.at[i]) &&
                           find_partner(&b, s->reads.at[i]);
        if (!is_butterfly || s->dims[b.dim].is_reversed)
            continue;
        s->dims[b.dim].swap = b.half;
        if (!s->tallies.count && can_feed_back(&b)) {
            feed_back(&b);
            has_changed = true;
        }
    }
    if (has_changed)
        planner_resort(pl);
    return true;
}
