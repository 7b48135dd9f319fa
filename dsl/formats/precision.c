/* How many fraction bits each value within a fixed-point definition needs, so that the definition's own value is right
 * to a few units of its last place. Sizes go up from the leaves, and needs come down from the roots. A wrong guess here
 * costs area or accuracy, and never lets a value overflow. */
#include "dsl/formats/recast.h"

#include <math.h>

/* A divisor that may be 0 is taken to stay this many bits below its size, at the least. */
enum { DIVISOR_SPAN_BITS = 8 };

static struct bounds rough_leaf(void *context, const sl_expr *e)
{
    struct recaster *r = context;
    if (e->op == OP_VAR && r->box && r->box->extent[e->index] > 0)
        return bounds_of_range(
            (struct range){r->box->min[e->index], r->box->min[e->index] + r->box->extent[e->index] - 1});
    if (e->type.kind != SL_FLOAT)
        return e->op == OP_READ && e->func == r->func ? bounds_of_type(e->type) : edit_bounds(r->ed, e);
    const void *source = e->op == OP_READ ? (void *)e->func : e->scalar;
    const struct holding *holding = map_get(&r->all->holdings, &source, sizeof source);
    const struct format *format = map_get(&r->all->read_formats, &source, sizeof source);
    struct bounds rough = bounds_of_type(e->type);
    if (e->op == OP_READ) {
        struct bounds held = known_values(r->ed, holding ? holding[e->index].func : e->func, e->index);
        int scale = holding ? holding[e->index].fraction_bits : 0;
        rough.low = ldexp(held.low, -scale);
        rough.high = ldexp(held.high, -scale);
    }
    if (format && format->kind == FORMAT_FIXED) {
        rough.low = fmax(rough.low, -ldexp(1, format->integer_bits - 1));
        rough.high = fmin(rough.high, ldexp(1, format->integer_bits - 1));
    }
    return rough;
}

struct bounds rough_bounds(struct recaster *r, const sl_expr *e)
{
    r->rough.arena = r->ed->arena;
    return expr_bounds(&(struct bounds_walk){rough_leaf, r, &r->rough, 0}, e);
}

static double size_of(struct recaster *r, const sl_expr *e)
{
    const double tiny = ldexp(1, -FURTHEST_POINT), limit = ldexp(1, r->format.integer_bits - 1);
    double size = bounds_size(rough_bounds(r, e));
    double a = e->op > OP_READ ? note_of(r, e->args[e->op == OP_SELECT])->size : 0;
    double b = e->op > OP_READ ? note_of(r, e->args[e->arg_count - 1])->size : 0;
    if (e->op == OP_ADD || e->op == OP_SUB)
        size = fmin(size, a + b);
    else if (e->op == OP_MUL)
        size = fmin(size, a * b);
    else if (e->op == OP_DIV && e->args[1]->op == OP_CONST)
        size = fmin(size, a / b);
    else if (e->op > OP_READ && e->op != OP_DIV && !op_is_maths(e->op) && e->type.kind == SL_FLOAT)
        size = fmin(size, fmax(fmax(a, b), e->op == OP_SQRT ? 1 : 0));
    else if (e->type.kind == SL_FLOAT && (e->op > OP_READ ? size > ldexp(limit, KNOWN_EXCESS_BITS) : isinf(size)))
        size = limit;
    return fmax(size, tiny);
}

static double least_size(struct recaster *r, const sl_expr *e)
{
    struct bounds bounds = rough_bounds(r, e);
    double least = fmax(bounds.low, -bounds.high);
    return least > 0 && isfinite(least) ? least : ldexp(note_of(r, e)->size, -DIVISOR_SPAN_BITS);
}

/* How many more bits operand `i` needs than the result. */
static double extra_bits(struct recaster *r, const sl_expr *e, int i)
{
    const struct recast_note *own = note_of(r, e), *operand = note_of(r, e->args[i]);
    switch (e->op) {
    case OP_ADD:
    case OP_SUB: /* the errors of a long sum's terms are taken to be independent */
        return log2(own->addends / operand->addends) / 2;
    case OP_MUL:
        return 1 + log2(note_of(r, e->args[!i])->size);
    case OP_DIV:
        return 1 + log2((i ? own->size : 1) / least_size(r, e->args[1]));
    case OP_SQRT:
        return -log2(least_size(r, e->args[0])) / 2;
    case OP_EXP:
        return 1 + log2(own->size);
    case OP_LOG:
        return 1 - log2(least_size(r, e->args[0]));
    case OP_POW:
        return 3 + log2(own->size / (i ? 1 : operand->size) * (i ? 1 : fmax(note_of(r, e->args[1])->size, 1)));
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
        return fmax(r->format.fraction_bits - own->wanted_bits, 0);
    default:
        return op_is_maths(e->op);
    }
}

void plan_precision(struct recaster *r, int count, sl_expr *const *roots, double fraction_bits)
{
    struct expr_order exprs = exprs_under(r->ed->arena, count, roots);
    VEC_EACH(e, exprs) {
        struct recast_note *note = note_of(r, e);
        bool is_sum = e->op == OP_ADD || e->op == OP_SUB;
        note->size = size_of(r, e);
        note->addends = is_sum ? fmin(note_of(r, e->args[0])->addends + note_of(r, e->args[1])->addends, 0x1p30) : 1;
        note->wanted_bits = -2 * FURTHEST_POINT;
    }
    for (int i = 0; i < count; i++)
        note_of(r, roots[i])->wanted_bits = fraction_bits;
    for (int at = exprs.count - 1; at >= 0; at--) {
        const sl_expr *e = exprs.at[at];
        for (int i = 0; i < e->arg_count; i++) {
            struct recast_note *operand = note_of(r, e->args[i]);
            /* A comparison, or a conversion to an integer, sees its operands as the format has them. */
            double bits = e->type.kind == SL_FLOAT && e->op > OP_READ ? note_of(r, e)->wanted_bits + extra_bits(r, e, i)
                                                                      : r->format.fraction_bits;
            operand->wanted_bits = fmax(operand->wanted_bits, fmin(bits, 2 * FURTHEST_POINT));
        }
    }
}
