/* What isl can be told of an index or a condition, and what their spelling shows without it. */
#include "polyhedral/model/model.h"

/* A term of sizes alone, such as w * h, is one more size to isl. */
static void bound_as_size(struct model *m, struct term *term)
{
    struct planner *pl = m->pl;
    struct range range = term_bounds(pl, NULL, term).range;
    pl->sizes_context =
        term_and(m->t, pl->sizes_context,
                 term_between(m->t, term, index_const(m->t, (int64_t)range.lo), index_const(m->t, (int64_t)range.hi)));
    solver_set_context(m->solver, pl->sizes_context);
}

static bool judge(struct model *m, struct term *term)
{
    bool is_index = type_equal(term->type, TYPE_INDEX);
    if (term->uses & USES_DATA)
        return false;
    if (!term->count)
        return is_index || type_equal(term->type, TYPE_BOOL);
    if (!solver_understands(term)) {
        if (is_index && term_is_invariant(term))
            bound_as_size(m, term);
        return is_index && term_is_invariant(term);
    }
    for (int i = 0; i < term->count; i++)
        if (!model_is_affine(m, term->args[i]))
            return false;
    return true;
}

bool model_is_affine(struct model *m, struct term *term)
{
    void **slot = map_slot(m->pl->arena, &m->shared->is_affine, &term->id, sizeof term->id);
    if (!*slot)
        *slot = term_truth(m->t, judge(m, term));
    return ((const struct term *)*slot)->value;
}

/* With `is_outer` the result holds wherever the condition does. Otherwise it holds only where the condition does. */
static struct term *approximated(struct model *m, struct term *condition, bool is_outer, struct map *done)
{
    struct terms *t = m->t;
    if (model_is_affine(m, condition))
        return condition;
    enum op op = condition->kind == TERM_OP ? condition->op : OP_CONST;
    if (op == OP_NOT)
        return not_simply(t, approximated(m, condition->args[0], !is_outer, done));
    if (op != OP_AND && op != OP_OR)
        return term_truth(t, is_outer);
    int key[] = {condition->id, is_outer};
    void **slot = map_slot(m->pl->arena, done, key, sizeof key);
    if (!*slot) {
        struct term *first = approximated(m, condition->args[0], is_outer, done);
        *slot = term_op(t, op, TYPE_BOOL, first, approximated(m, condition->args[1], is_outer, done), NULL);
    }
    return *slot;
}

struct term *model_hull(struct model *m, struct term *condition)
{
    return approximated(m, condition, true, &(struct map){0});
}

struct term *not_simply(struct terms *t, struct term *condition)
{
    return condition->kind == TERM_OP && condition->op == OP_NOT ? condition->args[0] : term_not(t, condition);
}

static struct term *select_truth(struct terms *t, struct term *condition, struct term *if_set, struct term *if_clear)
{
    struct term *fails = not_simply(t, condition);
    if (if_clear->kind == TERM_CONST)
        return if_clear->value ? term_or(t, fails, if_set) : term_and(t, condition, if_set);
    if (if_set->kind == TERM_CONST)
        return if_set->value ? term_or(t, condition, if_clear) : term_and(t, fails, if_clear);
    return term_or(t, term_and(t, condition, if_set), term_and(t, fails, if_clear));
}

struct term *select_simply(struct terms *t, struct term *condition, struct term *if_set, struct term *if_clear)
{
    if (condition->kind == TERM_CONST || if_set == if_clear)
        return term_select(t, condition, if_set, if_clear);
    if (type_equal(if_set->type, TYPE_BOOL))
        return select_truth(t, condition, if_set, if_clear);
    enum op op = condition->kind == TERM_OP ? condition->op : OP_CONST;
    if (op == OP_NOT)
        return select_simply(t, condition->args[0], if_clear, if_set);
    if ((op == OP_LT || op == OP_LE) && if_set->type.kind != SL_FLOAT) {
        struct term *less = condition->args[0], *greater = condition->args[1];
        if ((if_set == less && if_clear == greater) || (if_set == greater && if_clear == less))
            return term_op(t, if_set == less ? OP_MIN : OP_MAX, if_set->type, less, greater, NULL);
    }
    return term_select(t, condition, if_set, if_clear);
}

enum overlap indices_overlap(struct terms *t, int rank, struct term *const *a, struct term *const *b)
{
    enum overlap overlap = OVERLAP_ALWAYS;
    for (int d = 0; d < rank; d++) {
        int64_t distance = 0;
        if (!index_distance(t, a[d], b[d], &distance))
            overlap = OVERLAP_MAYBE;
        else if (distance)
            return OVERLAP_NEVER;
    }
    return overlap;
}

struct term *indices_equal(struct terms *t, int rank, struct term *const *a, struct term *const *b)
{
    struct term *all = term_truth(t, true);
    for (int d = 0; d < rank; d++)
        all = a[d] == b[d] ? all : term_and(t, all, term_eq(t, a[d], b[d]));
    return all;
}
