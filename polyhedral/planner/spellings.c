/* Other spellings of quasi-affine indices: shifts, masks, and arithmetic in types other than an index's. */
#include "polyhedral/planner/planner.h"

enum {
    MOST_FIELDS = 4,  /* of a mask, each of which costs the solver two variables */
    LARGEST_FLIP = 64 /* a value that changes the bits of an index, and still leaves it near */
};

/* a & mask, as the sum of the fields that the mask keeps. NULL if it has too many. */
static struct term *masked(struct terms *t, struct term *a, int64_t mask)
{
    if (mask < 0) {
        struct term *dropped = masked(t, a, ~mask);
        return dropped ? index_sub(t, a, dropped) : NULL;
    }
    struct term *sum = index_const(t, 0);
    for (int fields = 0; mask; fields++) {
        int64_t unit = mask & -mask;
        int64_t field = mask & ~(mask + unit);
        if (fields == MOST_FIELDS || field + unit > INT32_MAX)
            return NULL;
        sum = index_add(t, sum, index_times(t, index_mod(t, index_div(t, a, unit), field / unit + 1), unit));
        mask -= field;
    }
    return sum;
}

static struct term *with_constant(struct terms *t, enum op op, struct term *a, int64_t c)
{
    struct term *common = masked(t, a, c);
    if (!common || op == OP_AND)
        return common;
    return index_sub(t, index_plus(t, a, c), index_times(t, common, op == OP_XOR ? 2 : 1));
}

/* a ^ b and a | b, for a small b, lie within b of a. They also keep the range that interval arithmetic gives them. */
static struct term *with_small_value(struct planner *pl, struct statement *s, struct term *term, struct term *a,
                                     struct term *b)
{
    struct terms *t = pl->terms;
    struct range flips = term_bounds(pl, s, b).range, own = term_bounds(pl, s, a).range;
    if (flips.lo < 0 || flips.hi > LARGEST_FLIP || a->uses & USES_DATA || own.hi - own.lo <= 2 * flips.hi)
        return NULL;
    struct range all = term_bounds(pl, s, term).range;
    struct term *args[] = {index_sub(t, term, a), index_const(t, term->op == OP_XOR ? -(int64_t)flips.hi : 0),
                           index_const(t, (int64_t)flips.hi)};
    struct term *change = term_like(t, &(struct term){.kind = TERM_UNKNOWN, .type = TYPE_INDEX, .count = 3}, args);
    return term_boundary(t, BOUNDARY_NONE, index_add(t, a, change), index_const(t, (int64_t)all.lo),
                         index_const(t, (int64_t)all.hi));
}

static struct term *bitwise(struct planner *pl, struct statement *s, struct term *term)
{
    struct term *found = NULL;
    for (int i = 0; i < 2 && !found; i++) {
        int64_t c = 0;
        if (term_is_number(term->args[!i], &c))
            found = with_constant(pl->terms, term->op, term->args[i], c);
        else if (term->op != OP_AND)
            found = with_small_value(pl, s, term, term->args[i], term->args[!i]);
    }
    return found;
}

/* An integer operator as the same one on indices, if neither type wraps its result. */
static struct term *in_index_type(struct planner *pl, struct statement *s, struct term *term)
{
    static const sl_type WIDE = {.kind = SL_INT, .bits = 64};
    enum op op = term->op;
    bool is_arithmetic = op == OP_CAST || (op >= OP_ADD && op <= OP_MAX) || (op >= OP_AND && op <= OP_SHR);
    if (term->kind != TERM_OP || !is_arithmetic || !term->coords || term->uses & USES_STATEMENT)
        return NULL;
    struct bounds bounds[MAX_OPERANDS] = {0};
    struct term *args[MAX_OPERANDS] = {0};
    for (int i = 0; i < term->count; i++) {
        bounds[i] = term_bounds(pl, s, term->args[i]);
        if (term->args[i]->type.kind == SL_FLOAT || !range_covers(type_range(TYPE_INDEX), bounds[i].range))
            return NULL;
        args[i] = term_op(pl->terms, OP_CAST, TYPE_INDEX, term->args[i], NULL, NULL);
    }
    struct range exact = op_bounds(op, WIDE, (sl_type[]){WIDE, WIDE}, bounds).range;
    if (term->type.kind == SL_FLOAT || !range_covers(type_range(term->type), exact) ||
        !range_covers(type_range(TYPE_INDEX), exact))
        return NULL;
    return term_op(pl->terms, op, TYPE_INDEX, args[0], args[1], NULL);
}

static struct term *respelled(struct planner *pl, struct statement *s, struct term *term)
{
    struct terms *t = pl->terms;
    struct term *a = term->args[0];
    int64_t c = 0;
    if (term->op == OP_CAST && a->kind == TERM_OP && a->op == OP_ABS && type_equal(a->args[0]->type, TYPE_INDEX))
        return index_max(t, a->args[0], index_times(t, a->args[0], -1));
    if (term->op == OP_CAST)
        return in_index_type(pl, s, a);
    if (term->op == OP_AND || term->op == OP_OR || term->op == OP_XOR)
        return bitwise(pl, s, term);
    if ((term->op != OP_SHL && term->op != OP_SHR) || !term_is_number(term->args[1], &c) || c < 0 || c > 30)
        return NULL;
    return term->op == OP_SHL ? index_times(t, a, (int64_t)1 << c) : index_div(t, a, (int64_t)1 << c);
}

struct term *index_respelled(struct planner *pl, struct statement *s, struct term *term)
{
    struct term *found = term->kind == TERM_OP && type_equal(term->type, TYPE_INDEX) ? respelled(pl, s, term) : NULL;
    return found ? found : term;
}
