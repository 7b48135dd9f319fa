/* Updates of an element from its own old value. Those of integers by one associative operator may go in any order. */
#include "polyhedral/model/parts.h"

enum { DEEPEST_CHAIN = 200 };

struct accumulation {
    struct terms *t;
    struct term *old;
    enum op op; /* OP_CONST until one is met */
    struct map uses_old;
};

static bool uses_old(struct accumulation *a, const struct term *term)
{
    if (term == a->old || !(term->uses & USES_STATEMENT))
        return term == a->old;
    void **slot = map_slot(a->t->arena, &a->uses_old, &term->id, sizeof term->id);
    bool uses = false;
    for (int i = 0; !*slot && i < term->count; i++)
        uses |= uses_old(a, term->args[i]);
    *slot = *slot ? *slot : term_truth(a->t, uses);
    return ((const struct term *)*slot)->value;
}

static struct term *identity(struct terms *t, enum op op, sl_type type)
{
    struct range all = type_range(type);
    return term_const(t, type, value_wrap(type, op == OP_MIN ? all.hi : op == OP_MAX ? all.lo : op == OP_AND ? -1 : 0));
}

static bool is_joint(enum op op)
{
    return op == OP_ADD || op == OP_MIN || op == OP_MAX || op == OP_AND || op == OP_OR || op == OP_XOR;
}

/* The operator that is nearest to the root on the way to the old value. */
static enum op find_joint(struct accumulation *a, const struct term *term)
{
    while (term->kind == TERM_OP && (term->op == OP_CAST || term->op == OP_SELECT))
        term = term->op == OP_CAST ? term->args[0]
                                   : term->args[term->args[1] != a->old && uses_old(a, term->args[1]) ? 1 : 2];
    return term->kind != TERM_OP ? OP_CONST : term->op == OP_SUB ? OP_ADD : term->op;
}

/* What `term` joins to the old value, in the type of that. NULL if it does anything else. A sum may be taken in a wider
 * type, as C takes it, since the high bits are cut off again. */
static struct term *operand_of(struct accumulation *a, struct term *term, int depth)
{
    struct terms *t = a->t;
    sl_type type = a->old->type;
    if (term == a->old)
        return identity(t, a->op, type);
    bool may_widen = a->op != OP_MIN && a->op != OP_MAX && term->type.kind != SL_FLOAT && term->type.bits >= type.bits;
    if (term->kind != TERM_OP || depth == DEEPEST_CHAIN || (!may_widen && !type_equal(term->type, type)))
        return NULL;
    if (term->op == OP_CAST)
        return operand_of(a, term->args[0], depth + 1);
    if (term->op == OP_SELECT && !uses_old(a, term->args[0])) {
        struct term *if_set = operand_of(a, term->args[1], depth + 1);
        /* Both arms often continue one long chain, which would be walked twice for each link. */
        struct term *if_clear = if_set ? operand_of(a, term->args[2], depth + DEEPEST_CHAIN / 10) : NULL;
        return if_clear ? term_select(t, term->args[0], if_set, if_clear) : NULL;
    }
    if (term->op != a->op && (term->op != OP_SUB || a->op != OP_ADD))
        return NULL;
    int side = term->op != OP_SUB && uses_old(a, term->args[1]);
    struct term *rest = uses_old(a, term->args[!side]) ? NULL : operand_of(a, term->args[side], depth + 1);
    struct term *own = term_op(t, OP_CAST, type, term->args[!side], NULL, NULL);
    if (!rest || (term->op != OP_SUB && rest == identity(t, a->op, type)))
        return rest ? own : NULL;
    return term_op(t, term->op, type, rest, own, NULL);
}

static struct term *find_operand(struct accumulation *a, struct term *value)
{
    a->op = find_joint(a, value);
    return a->old->type.kind != SL_FLOAT && is_joint(a->op) && uses_old(a, value) ? operand_of(a, value, 0) : NULL;
}

struct term *guarded_update(struct terms *t, struct term *guard, struct term *value, struct term *old)
{
    bool is_direct = value->kind == TERM_OP && is_joint(value->op) && value->type.kind != SL_FLOAT &&
                     (value->args[0] == old || value->args[1] == old);
    if (!is_direct || guard->kind == TERM_CONST)
        return select_simply(t, guard, value, old);
    struct term *operand = term_select(t, guard, value->args[value->args[0] == old], identity(t, value->op, old->type));
    return term_op(t, value->op, old->type, old, operand, NULL);
}

static struct term *may_differ(struct terms *t, struct term *value, struct term *old, struct map *done)
{
    if (value == old || value->kind != TERM_OP)
        return term_truth(t, value != old);
    void **slot = map_slot(t->arena, done, (struct term *[]){value, old}, 2 * sizeof(struct term *));
    if (*slot)
        return *slot;
    if (value->op == OP_SELECT) {
        struct term *if_set = term_and(t, value->args[0], may_differ(t, value->args[1], old, done));
        return *slot = term_or(t, if_set,
                               term_and(t, term_not(t, value->args[0]), may_differ(t, value->args[2], old, done)));
    }
    if (!is_joint(value->op) || value->type.kind == SL_FLOAT)
        return *slot = term_truth(t, true);
    /* One operand must be the old value, and the other change nothing. */
    struct term *none = identity(t, value->op, value->type), *either = term_truth(t, true);
    for (int side = 0; side < 2; side++) {
        struct term *own = may_differ(t, value->args[side], old, done);
        either = term_and(t, either, term_or(t, own, may_differ(t, value->args[!side], none, done)));
    }
    return *slot = either;
}

struct term *update_may_change(struct terms *t, struct term *value, struct term *old)
{
    return may_differ(t, value, old, &(struct map){0});
}

static struct model_access *own_read(struct model *m, const struct model_statement *s, const struct model_access *write)
{
    VEC_EACH(read, s->reads)
        if (read->array == write->array &&
            indices_overlap(m->t, read->array->rank, read->indices, write->indices) == OVERLAP_ALWAYS)
            return read;
    return NULL;
}

/* A write that data decides becomes a certain one, of the old value or the new. Registers can then pass that on. */
static bool make_certain(struct model *m, const struct model_statement *s, struct model_access *write, struct term *old)
{
    struct terms *t = m->t;
    struct term *inside = term_truth(t, true), *hull = model_hull(m, write->guard);
    VEC_EACH(other, s->writes)
        if (other != write && other->array == write->array &&
            indices_overlap(t, write->array->rank, other->indices, write->indices) != OVERLAP_NEVER)
            return false;
    for (int d = 0; d < write->array->rank; d++) {
        struct term *extent = write->array->extents[d];
        if (!model_is_affine(m, write->indices[d]))
            return false;
        if (extent)
            inside =
                term_and(t, inside, term_between(t, write->indices[d], index_const(t, 0), index_plus(t, extent, -1)));
    }
    write->value = select_simply(t, write->guard, write->value, old);
    write->guard = term_and(t, hull, solver_simplify(m->solver, inside, term_and(t, s->domain, hull)));
    return true;
}

/* Whether nothing else in the statement sees the array. */
static bool is_alone(struct accumulation *a, const struct model_statement *s, const struct model_access *write)
{
    bool is_it = !uses_old(a, write->guard);
    VEC_EACH(read, s->reads)
        is_it &= read->read == a->old || (read->array != write->array && !uses_old(a, read->read));
    VEC_EACH(other, s->writes) {
        if (other == write)
            continue;
        is_it &= other->array != write->array && !uses_old(a, other->guard) && !uses_old(a, other->value);
        for (int d = 0; d < other->array->rank; d++)
            is_it &= !uses_old(a, other->indices[d]);
    }
    for (int i = 0; i < SIGNAL_COUNT; i++)
        is_it &= !s->signals[i] || !uses_old(a, s->signals[i]);
    VEC_EACH(tally, s->tallies) {
        is_it &= !uses_old(a, tally.guard) && !uses_old(a, tally.result);
        for (int d = 0; tally.site && d < tally.site->func->rank; d++)
            is_it &= !uses_old(a, tally.point[d]);
    }
    return is_it;
}

void find_accumulations(struct model *m, struct model_statement *s)
{
    bool has_changed = false;
    VEC_EACH(write, s->writes) {
        struct model_access *read = own_read(m, s, write);
        if (!read)
            continue;
        if (!model_is_affine(m, write->guard))
            has_changed |= make_certain(m, s, write, read->read);
        struct accumulation a = {.t = m->t, .old = read->read};
        struct term *operand = find_operand(&a, write->value);
        if (!operand)
            continue;
        write->value = term_op(m->t, a.op, a.old->type, a.old, operand, NULL);
        write->joint = a.op;
        has_changed = true;
    }
    if (has_changed)
        model_analyse(m, s);
    VEC_EACH(write, s->writes) {
        struct model_access *read = write->joint != OP_CONST ? own_read(m, s, write) : NULL;
        if (read)
            read->is_accumulation = write->is_accumulation =
                is_alone(&(struct accumulation){.t = m->t, .old = read->read}, s, write);
    }
}
