/* When a step needs what it gathers. A read under a condition that fails then asks nothing of memory. */
#include "hls/nests/parts.h"

struct needs {
    struct terms *t;
    struct term **of; /* by term: a condition that holds wherever its value matters, or NULL for nowhere */
    bool *is_known;   /* by term: the step has it before its first gathered read */
};

static void need(struct needs *needs, const struct term *term, struct term *condition)
{
    if (term && term->uses & USES_STATEMENT)
        needs->of[term->id] = term_either(needs->t, needs->of[term->id], condition);
}

/* A condition that is known in time, and holds wherever `term` is `value`. */
static struct term *hull(const struct needs *needs, struct term *term, bool value)
{
    if (needs->is_known[term->id])
        return value ? term : term_not(needs->t, term);
    if (term->kind != TERM_OP || term->op != (value ? OP_AND : OP_OR))
        return term_truth(needs->t, true);
    return term_and(needs->t, hull(needs, term->args[0], value), hull(needs, term->args[1], value));
}

static void need_results(struct needs *needs, const struct nest *nest)
{
    struct term *always = term_truth(needs->t, true);
    VEC_EACH(write, nest->writes) {
        need(needs, write.guard, always);
        need(needs, write.value, hull(needs, write.guard, true));
        for (int d = 0; d < write.buffer->rank; d++)
            need(needs, write.indices[d], hull(needs, write.guard, true));
    }
    for (int i = 0; i < nest->statement->value_count; i++)
        need(needs, nest->statement->values[i], always);
    for (int i = 0; i < SIGNAL_COUNT; i++)
        need(needs, nest->signals[i], always);
    term_list others = {0};
    struct map seen = {0};
    for (int d = 0; d < nest->statement->dim_count; d++)
        if (nest->is_idle[d] && !nest->signals[SIGNAL_GOES_ON])
            term_collect(needs->t->arena, nest->is_idle[d], &seen, &others);
    VEC_EACH(term, others)
        need(needs, term, always);
}

static void pass_on(struct needs *needs, const struct term *term)
{
    bool is_logic =
        term->kind == TERM_OP && type_equal(term->type, TYPE_BOOL) && (term->op == OP_AND || term->op == OP_OR);
    for (int i = 0; i < term->count; i++) {
        struct term *matters = term_truth(needs->t, true);
        if (is_logic && !needs->is_known[term->args[i]->id])
            matters = hull(needs, term->args[!i], term->op == OP_AND);
        else if (term->kind == TERM_OP && term->op == OP_SELECT && i)
            matters = hull(needs, term->args[0], i == 1);
        need(needs, term->args[i], term_and(needs->t, needs->of[term->id], matters));
    }
}

/* To wait for such a value would put the gather into a recurrence. The steps of an open loop have time for that. */
static bool is_carried(const struct nest *nest, const struct term *term)
{
    VEC_EACH(read, nest->reads)
        VEC_EACH(write, nest->writes)
            if (read.read == term && read.buffer == write.buffer)
                return !nest->signals[SIGNAL_GOES_ON];
    return term->kind == TERM_PARTIAL;
}

bool find_gathers(struct nest_lowering *n)
{
    struct terms *t = n->all->b->terms;
    term_list terms = n->nest->terms;
    int first = 0;
    while (first < terms.count && !term_is_gathered(terms.at[first]))
        first++;
    /* What a checker or a choice counts matters always. */
    if (first == terms.count || n->nest->statement->tallies.count)
        return first < terms.count;
    struct needs needs = {t, NEW_ARRAY(t->arena, struct term *, t->count), NEW_ARRAY(t->arena, bool, t->count)};
    VEC_EACH(term, terms) {
        bool is_known = (term->kind != TERM_READ || term_at < first) && !is_carried(n->nest, term);
        for (int i = 0; i < term->count; i++)
            is_known &= needs.is_known[term->args[i]->id];
        needs.is_known[term->id] = is_known;
    }
    need_results(&needs, n->nest);
    for (int i = terms.count - 1; i >= first; i--) {
        const struct term *term = terms.at[i];
        if (!needs.of[term->id])
            continue;
        pass_on(&needs, term);
        if (!term_is_gathered(term))
            continue;
        void **slot = map_slot(t->arena, &n->l.gathers_matter, &term->source->id, sizeof term->source->id);
        *slot = term_either(t, *slot, needs.of[term->id]);
    }
    return true;
}
