/* Counts the costly operators that a statement will be built from. */
#include "polyhedral/planner/planner.h"

/* Whether each lane knows the term's value when the design is built, as it does a weight of an unrolled filter. */
static bool is_constant_in_lane(const struct statement *s, const struct term *term)
{
    if (term->uses & (USES_SIZE | USES_TILE | USES_PARAMETER | USES_STATEMENT | USES_CHOICE))
        return false;
    for (int d = 0; d < s->dim_count; d++)
        if (term->coords >> d & 1 && s->dims[d].range.hi - s->dims[d].range.lo >= s->dims[d].lanes)
            return false;
    if (term->kind == TERM_READ && term->source->func->is_loadable)
        return false;
    for (int i = 0; i < term->count; i++)
        if (term->args[i]->uses & USES_TABLE && !is_constant_in_lane(s, term->args[i]))
            return false;
    return true;
}

/* An integer's product or quotient with a constant is a few adders, and adding a float's zero is a few gates. */
static bool needs_operator(const struct statement *s, const struct term *term)
{
    if (!term_is_costly(term) || is_constant_in_lane(s, term))
        return false;
    const struct term *a = term->args[0], *b = term->args[term->count - 1];
    if (a->type.kind != SL_FLOAT && term->count == 2)
        return !is_constant_in_lane(s, b) && (term->op != OP_MUL || !is_constant_in_lane(s, a));
    return term->op != OP_ADD || a->kind != TERM_CONST || a->value != 0;
}

static bool is_same_kind(const struct term *a, const struct term *b)
{
    bool are_sums = (a->op == OP_ADD || a->op == OP_SUB) && (b->op == OP_ADD || b->op == OP_SUB);
    return (are_sums || a->op == b->op) && type_equal(a->type, b->type) &&
           type_equal(a->args[0]->type, b->args[0]->type);
}

void count_costly_operators(struct planner *pl, const struct statement *s, double weight, operator_counts *counts)
{
    term_list subterms = statement_subterms(pl, s);
    VEC_EACH(term, subterms) {
        if (!needs_operator(s, term))
            continue;
        double copies = weight;
        for (int d = 0; d < s->dim_count; d++)
            copies *= term->coords >> d & 1 || term->uses & USES_PARTIAL ? s->dims[d].lanes : 1;
        int kind = 0;
        while (kind < counts->count && !is_same_kind(counts->at[kind].example, term))
            kind++;
        if (kind == counts->count)
            VEC_PUSH(pl->arena, *counts, {term, 0});
        counts->at[kind].count += copies;
    }
}
