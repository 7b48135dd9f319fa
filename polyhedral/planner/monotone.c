/* Indices that never decrease along a loop, even where they pass through parameters and floats.
 *
 * Rounding keeps order, so an operator that is monotonic on real numbers is so on floats too, as long as no NaN can
 * come of it. On integers it is so as long as it cannot wrap. */
#include "polyhedral/planner/planner.h"

/* 1 or -1 if every value has that sign, or is 0; else 0. */
static int sign_of(struct bounds bounds)
{
    return bounds.maybe_nan ? 0 : bounds.low >= 0 ? 1 : bounds.high <= 0 ? -1 : 0;
}

static bool is_orderly(struct planner *pl, struct statement *s, struct term *term)
{
    struct bounds bounds = term_bounds(pl, s, term);
    struct range all = type_range(term->type);
    bool saturates = term->op == OP_SAT || term->op == OP_MIN || term->op == OP_MAX ||
                     (term->op == OP_CAST && term->args[0]->type.kind == SL_FLOAT);
    for (int i = 0; i < term->count; i++)
        if (term->args[i]->type.kind == SL_FLOAT && term_bounds(pl, s, term->args[i]).maybe_nan)
            return false;
    if (term->type.kind == SL_FLOAT)
        return !bounds.maybe_nan;
    return saturates || bounds.range.lo > all.lo || bounds.range.hi < all.hi ||
           (term->op == OP_CAST && range_bits(term_bounds(pl, s, term->args[0]).range) <= term->type.bits &&
            (term_bounds(pl, s, term->args[0]).range.lo < 0) == (all.lo < 0));
}

/* 1 if the operator's result never falls as operand i rises, -1 if it never rises, and 0 if that is not known. */
static int sense_of(struct planner *pl, struct statement *s, struct term *term, int i)
{
    if (term->kind != TERM_OP || !is_orderly(pl, s, term))
        return 0;
    struct bounds other = term_bounds(pl, s, term->args[term->count - 1 - i]);
    switch (term->op) {
    case OP_CAST:
    case OP_SAT:
    case OP_SQRT:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
    case OP_ADD:
    case OP_MIN:
    case OP_MAX:
        return 1;
    case OP_NEG:
        return -1;
    case OP_SUB:
        return i ? -1 : 1;
    case OP_MUL:
        return sign_of(other);
    case OP_DIV:
        return i ? 0 : sign_of(other);
    case OP_SHL:
    case OP_SHR:
    case OP_ROUNDING_SHR:
        return !i;
    default:
        return 0;
    }
}

bool term_never_falls(struct planner *pl, struct statement *s, struct term *term, int dim, int sense)
{
    if (!(term->coords >> dim & 1))
        return true;
    if (term->kind == TERM_COORD)
        return sense > 0;
    if (term->kind != TERM_OP)
        return false;
    for (int i = 0; i < term->count; i++) {
        int own = term->args[i]->coords >> dim & 1 ? sense_of(pl, s, term, i) : 1;
        if (!own || !term_never_falls(pl, s, term->args[i], dim, sense * own))
            return false;
    }
    return true;
}

static struct term *constant_bound(struct planner *pl, struct statement *s, struct term *term, bool is_max)
{
    struct bounds bounds = term_bounds(pl, s, term);
    if (term->type.kind == SL_FLOAT)
        return term_const(pl->terms, term->type, value_of_real(term->type, is_max ? bounds.high : bounds.low));
    return term_const(pl->terms, term->type, value_wrap(term->type, is_max ? bounds.range.hi : bounds.range.lo));
}

/* Whether the term has one value for the whole of the box. */
static bool is_settled(const struct index_box *box, const struct term *term)
{
    for (int d = 0; d < MAX_DIMS; d++)
        if (term->coords >> d & 1 && box->lo[d] != box->hi[d])
            return false;
    return !(term->uses & (USES_STATEMENT | USES_TABLE | USES_CHOICE));
}

struct term *term_extreme(struct planner *pl, struct statement *s, struct term *term, struct index_box *box,
                          bool is_max)
{
    struct terms *t = pl->terms;
    int key[] = {term->id, is_max};
    void **slot = map_slot(pl->arena, &box->found, key, sizeof key);
    if (*slot || !term->uses)
        return *slot ? *slot : term;
    if (term->kind == TERM_COORD)
        return (is_max ? box->hi : box->lo)[term->index];
    if (term->kind == TERM_READ && read_is_transparent(term))
        return *slot =
                   term_extreme(pl, s, term_substitute(t, term->source->values[term->index], term->args), box, is_max);
    if (term->kind == TERM_BOUNDARY)
        return *slot = index_within(pl, box->walker, term_extreme(pl, s, term->args[0], box, is_max), term->args[1],
                                    term->args[2]);
    if (term->kind != TERM_OP)
        return is_settled(box, term) ? term : constant_bound(pl, s, term, is_max);
    struct term *args[MAX_OPERANDS];
    for (int i = 0; i < term->count; i++) {
        int sense = is_settled(box, term->args[i]) ? 1 : sense_of(pl, s, term, i);
        if (!sense)
            return *slot = constant_bound(pl, s, term, is_max);
        args[i] = term_extreme(pl, s, term->args[i], box, is_max == (sense > 0));
    }
    return *slot = term_like(t, term, args);
}

struct term *index_within(struct planner *pl, struct statement *s, struct term *index, struct term *lo, struct term *hi)
{
    struct terms *t = pl->terms;
    struct term *form = index_form(pl, s, index);
    struct term *domain = statement_domain(pl, s, form->coords);
    if (solver_possible(pl->solver, term_and(t, domain, term_le(t, index_plus(t, form, 1), lo))))
        index = index_max(t, index, lo);
    if (solver_possible(pl->solver, term_and(t, domain, term_le(t, index_plus(t, hi, 1), form))))
        index = index_min(t, index, hi);
    return index;
}
