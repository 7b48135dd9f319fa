/* Shorthands for conditions and index arithmetic, and what the boundary modes mean in them. */
#include "polyhedral/plan/plan.h"

/* Reflections beyond this many are left to a remainder. */
enum { MAX_REFLECTIONS = 4 };

struct term *term_select(struct terms *t, struct term *condition, struct term *if_set, struct term *if_clear)
{
    return term_op(t, OP_SELECT, if_set->type, condition, if_set, if_clear);
}

struct term *term_truth(struct terms *t, bool truth)
{
    return term_const(t, TYPE_BOOL, truth);
}

struct term *term_not(struct terms *t, struct term *a)
{
    return term_op(t, OP_NOT, TYPE_BOOL, a, NULL, NULL);
}

struct term *term_and(struct terms *t, struct term *a, struct term *b)
{
    return term_op(t, OP_AND, TYPE_BOOL, a, b, NULL);
}

struct term *term_or(struct terms *t, struct term *a, struct term *b)
{
    return term_op(t, OP_OR, TYPE_BOOL, a, b, NULL);
}

struct term *term_eq(struct terms *t, struct term *a, struct term *b)
{
    return term_op(t, OP_EQ, TYPE_BOOL, a, b, NULL);
}

struct term *term_le(struct terms *t, struct term *a, struct term *b)
{
    return term_op(t, OP_LE, TYPE_BOOL, a, b, NULL);
}

struct term *term_between(struct terms *t, struct term *e, struct term *lo, struct term *hi)
{
    struct term *above = term_le(t, lo, e);
    return term_and(t, above, term_le(t, e, hi));
}

static struct term *index_op(struct terms *t, enum op op, struct term *a, struct term *b)
{
    return term_op(t, op, TYPE_INDEX, a, b, NULL);
}

struct term *index_const(struct terms *t, int64_t value)
{
    return term_const(t, TYPE_INDEX, value_wrap(TYPE_INDEX, value));
}

struct term *index_add(struct terms *t, struct term *a, struct term *b)
{
    return index_op(t, OP_ADD, a, b);
}

struct term *index_sub(struct terms *t, struct term *a, struct term *b)
{
    return index_op(t, OP_SUB, a, b);
}

struct term *index_plus(struct terms *t, struct term *a, int64_t offset)
{
    return index_add(t, a, index_const(t, offset));
}

struct term *index_times(struct terms *t, struct term *a, int64_t factor)
{
    return index_op(t, OP_MUL, a, index_const(t, factor));
}

struct term *index_min(struct terms *t, struct term *a, struct term *b)
{
    return index_op(t, OP_MIN, a, b);
}

struct term *index_max(struct terms *t, struct term *a, struct term *b)
{
    return index_op(t, OP_MAX, a, b);
}

/* Splits `a` into divisor * *whole + the result. */
static struct term *split_multiple(struct terms *t, struct term *a, int64_t divisor, struct term **whole)
{
    struct linear sum = linear_of(t, a);
    struct linear multiple = {.constant = floor_div(sum.constant, divisor)};
    struct linear rest = {.constant = sum.constant - multiple.constant * divisor};
    VEC_EACH(part, sum.parts) {
        if (part.factor % divisor == 0)
            VEC_PUSH(t->arena, multiple.parts, {part.atom, part.factor / divisor});
        else
            VEC_PUSH(t->arena, rest.parts, part);
    }
    *whole = linear_term(t, multiple);
    return linear_term(t, rest);
}

struct term *index_div(struct terms *t, struct term *a, int64_t divisor)
{
    struct term *whole = NULL;
    struct term *rest = split_multiple(t, a, divisor, &whole);
    return index_add(t, whole, index_op(t, OP_DIV, rest, index_const(t, divisor)));
}

struct term *index_mod(struct terms *t, struct term *a, int64_t divisor)
{
    struct term *whole = NULL;
    struct term *rest = split_multiple(t, a, divisor, &whole);
    return index_op(t, OP_MOD, rest, index_const(t, divisor));
}

/* ---- Boundaries. Below, `e` is counted from the lower bound, and `last` is the upper one. ---- */

static struct term *clamped(struct terms *t, struct term *e, struct term *lo, struct term *hi)
{
    return index_min(t, index_max(t, e, lo), hi);
}

/* `gap` is 1 where a mirror repeats the edge, and 0 where it does not. */
static struct term *reflect_once(struct terms *t, struct term *e, struct term *last, int gap)
{
    e = index_max(t, e, index_sub(t, index_const(t, -gap), e));
    return index_min(t, e, index_sub(t, index_plus(t, index_times(t, last, 2), gap), e));
}

static struct term *mirrored(struct terms *t, struct term *e, struct term *last, int gap, wide overshoot, wide least)
{
    if (overshoot <= least + gap)
        return reflect_once(t, e, last, gap);
    if (overshoot <= MAX_REFLECTIONS && last->uses) {
        for (int i = 0; i < overshoot; i += 2)
            e = reflect_once(t, e, last, gap);
        e = index_max(t, e, index_sub(t, index_const(t, -gap), e));
        return index_min(t, e, last);
    }
    struct term *turn = index_plus(t, index_times(t, last, 2), gap);
    struct term *phase = index_op(t, OP_MOD, e, index_plus(t, turn, gap));
    return index_min(t, phase, index_sub(t, turn, phase));
}

static struct term *wrapped(struct terms *t, struct term *e, struct term *last, wide overshoot, wide least)
{
    struct term *extent = index_plus(t, last, 1);
    if (overshoot > least + 1)
        return index_op(t, OP_MOD, e, extent);
    struct term *inside = term_le(t, e, last);
    struct term *above = term_select(t, inside, e, index_sub(t, e, extent));
    struct term *below = index_add(t, e, extent);
    return term_select(t, term_le(t, index_const(t, 0), e), above, below);
}

struct term *boundary_expand(struct terms *t, const struct term *boundary, wide overshoot, wide least)
{
    struct term *const *args = boundary->args;
    if (boundary->index == BOUNDARY_NONE || boundary->index == BOUNDARY_CONSTANT || overshoot <= 0)
        return args[0];
    if (boundary->index == BOUNDARY_REPEAT_EDGE)
        return clamped(t, args[0], args[1], args[2]);
    struct term *e = index_sub(t, args[0], args[1]);
    struct term *last = index_sub(t, args[2], args[1]);
    if (boundary->index == BOUNDARY_REPEAT_IMAGE)
        e = wrapped(t, e, last, overshoot, least);
    else
        e = mirrored(t, e, last, boundary->index == BOUNDARY_MIRROR_IMAGE, overshoot, least);
    return index_add(t, e, args[1]);
}

struct term *term_of_sizes(struct terms *t, const sl_expr *e)
{
    if (e->op == OP_CONST)
        return term_const(t, e->type, e->value);
    if (e->op == OP_SCALAR)
        return term_scalar(t, e->scalar);
    struct term *args[MAX_OPERANDS] = {0};
    for (int i = 0; i < e->arg_count; i++)
        args[i] = term_of_sizes(t, e->args[i]);
    return term_op(t, e->op, e->type, args[0], args[1], args[2]);
}
