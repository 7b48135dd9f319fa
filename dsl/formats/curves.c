/* A function of one fixed-point number as a table of short polynomials, one for each of a row of equal segments. */
#include "dsl/formats/editor.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_DEGREE = 2, MOST_SEGMENTS = 512, GUARD_BITS = 2, SAMPLES = 8, MOST_RESULT_BITS = 40 };

/* It is also the key of the tables, so it has no padding. */
struct curve {
    int64_t op, operand_fraction, result_fraction;
    int64_t first, last; /* of the operand's integers; beyond them the function is flat */
    double exponent;
};

struct segments {
    int degree, shift; /* each has 2^shift integers */
    int64_t count;
    sl_func *tables[MOST_DEGREE + 1];
};

static double curve_at(const struct curve *c, double integer)
{
    return (double)maths_in_f128((enum op)c->op, ldexp(integer, (int)-c->operand_fraction), c->exponent);
}

/* The furthest from `from`, on the way to `to`, at which a monotonic curve is still as good as unchanged. */
static int64_t end_of_flat(const struct curve *c, int64_t from, int64_t to)
{
    double start = curve_at(c, (double)from), tolerance = ldexp(1, (int)-c->result_fraction - 2);
    while (llabs(to - from) > 1) {
        int64_t middle = from + (to - from) / 2;
        *(fabs(curve_at(c, (double)middle) - start) <= tolerance ? &from : &to) = middle;
    }
    return from;
}

/* The polynomial in t / 2^shift through Chebyshev's nodes. Returns its largest error in some samples. */
static double fit(const struct curve *c, struct segments s, int64_t segment, double *coefficients)
{
    double width = ldexp(1, s.shift), start = (double)((c->first >> s.shift) + segment) * width;
    double nodes[MOST_DEGREE + 1] = {0}, span = (width - 1) / width, worst = 0;
    for (int i = 0; i <= s.degree; i++) {
        nodes[i] = span * (1 - cos(M_PI * (i + 0.5) / (s.degree + 1))) / 2;
        coefficients[i] = curve_at(c, start + nodes[i] * width);
    }
    for (int order = 1; order <= s.degree; order++) /* Newton's divided differences, and from those the powers */
        for (int i = s.degree; i >= order; i--)
            coefficients[i] = (coefficients[i] - coefficients[i - 1]) / (nodes[i] - nodes[i - order]);
    for (int order = s.degree - 1; order >= 0; order--)
        for (int i = order; i < s.degree; i++)
            coefficients[i] -= nodes[order] * coefficients[i + 1];
    for (int sample = 0; sample <= SAMPLES; sample++) {
        double at = span * sample / SAMPLES, value = 0;
        for (int i = s.degree; i >= 0; i--)
            value = value * at + coefficients[i];
        double error = fabs(value - curve_at(c, start + at * width));
        worst = error <= worst ? worst : isnan(error) ? INFINITY : error;
    }
    return worst;
}

static bool fits(const struct curve *c, struct segments s)
{
    double coefficients[MOST_DEGREE + 1];
    for (int64_t segment = 0; segment < s.count; segment++)
        if (fit(c, s, segment, coefficients) > ldexp(1, (int)-c->result_fraction - 1))
            return false;
    return true;
}

/* The count is 0 if nothing fits. A LUT holds 64 bits of a table, and a multiplier counts as a hundred. */
static struct segments choose_segments(const struct curve *c, int result_bits)
{
    struct segments best = {0};
    double least = INFINITY;
    int operand_bits = range_bits((struct range){0, c->last - c->first});
    for (int degree = 0; degree <= MOST_DEGREE; degree++)
        for (int shift = operand_bits; shift >= degree; shift--) {
            struct segments s = {degree, shift, (c->last >> shift) - (c->first >> shift) + 1, {0}};
            double luts = (degree + 1) * result_bits * ceil((double)s.count / 64) + degree * 100;
            if (s.count > MOST_SEGMENTS || luts >= least)
                break;
            if ((!degree || result_bits + shift + 2 * GUARD_BITS + 2 <= WORKING_BITS) && fits(c, s)) {
                best = s;
                least = luts;
            }
        }
    return best;
}

static void make_tables(struct editor *ed, const sl_func *near, const struct curve *c, struct segments *s)
{
    int scale = (int)c->result_fraction + (s->degree ? GUARD_BITS : 0);
    uint64_t *entries = NEW_ARRAY(ed->arena, uint64_t, s->count * (s->degree + 1));
    struct range ranges[MOST_DEGREE + 1] = {0};
    for (int64_t segment = 0; segment < s->count; segment++) {
        double coefficients[MOST_DEGREE + 1];
        fit(c, *s, segment, coefficients);
        for (int i = 0; i <= s->degree; i++) {
            int64_t entry = llround(ldexp(coefficients[i], scale));
            entries[i * s->count + segment] = (uint64_t)entry;
            ranges[i] = range_union(ranges[i], (struct range){entry, entry});
        }
    }
    for (int i = 0; i <= s->degree; i++) {
        s->tables[i] = edit_func(ed, near, op_name((enum op)c->op), FUNC_TABLE, 1, type_holding(ranges[i]));
        s->tables[i]->extents[0] = edit_constant(ed, TYPE_INDEX, (datum)s->count);
        s->tables[i]->table = entries + i * s->count;
        edit_learn(ed, s->tables[i]);
    }
}

static const struct segments *segments_for(struct editor *ed, const sl_func *near, const struct curve *c)
{
    void **slot = map_slot(ed->arena, &ed->tables, c, sizeof *c);
    if (!*slot) {
        bool is_wave = c->op == OP_SIN || c->op == OP_COS;
        double size = is_wave ? 1 : fmax(fabs(curve_at(c, (double)c->first)), fabs(curve_at(c, (double)c->last)));
        double bits = ceil(log2(size + ldexp(1, (int)-c->result_fraction))) + (double)c->result_fraction + 1;
        struct segments s = bits <= MOST_RESULT_BITS ? choose_segments(c, (int)bits) : (struct segments){0};
        if (s.count)
            make_tables(ed, near, c, &s);
        *slot = arena_copy(ed->arena, &s, sizeof s);
    }
    return *slot;
}

struct number fixed_curve(struct editor *ed, const sl_func *near, enum op op, struct number x, double exponent,
                          int fraction_bits, double limit)
{
    struct range range = edit_bounds(ed, x.value).range;
    struct curve c = {op, x.fraction_bits, fraction_bits, (int64_t)range.lo, (int64_t)range.hi, exponent};
    struct number result = {.saturates = x.saturates};
    if ((op == OP_LOG && c.first <= 0) || ((op == OP_SQRT || op == OP_POW) && c.first < 0))
        return result;
    if (op == OP_EXP && curve_at(&c, (double)c.last) > limit) {
        c.last = (int64_t)fmax(floor(ldexp(log(limit), x.fraction_bits)), (double)c.first);
        result.saturates = curve_at(&c, (double)c.last) > limit
                               ? edit_constant(ed, TYPE_BOOL, 1)
                               : edit_either(ed, x.saturates, edit_op(ed, OP_LT, edit_number(ed, c.last), x.value));
    }
    if (op == OP_EXP || op == OP_TANH) {
        c.first = end_of_flat(&c, c.first, c.last);
        c.last = end_of_flat(&c, c.last, c.first);
    }
    const struct segments *s = segments_for(ed, near, &c);
    if (!s->count)
        return result;

    sl_expr *operand = edit_clamp(ed, x.value, (struct range){c.first, c.last});
    sl_expr *segment = edit_by(ed, OP_SUB, edit_by(ed, OP_SHR, operand, s->shift), c.first >> s->shift);
    sl_expr *offset = edit_by(ed, OP_AND, operand, ((wide)1 << s->shift) - 1);
    segment = edit_convert(ed, OP_CAST, TYPE_INDEX, segment);
    for (int i = s->degree; i >= 0; i--) {
        sl_expr *entry = edit_convert(ed, OP_CAST, TYPE_WORKING, edit_read(ed, s->tables[i], 0, &segment));
        result.value =
            i == s->degree
                ? entry
                : edit_op(ed, OP_ADD, entry, edit_by(ed, OP_SHR, edit_op(ed, OP_MUL, result.value, offset), s->shift));
    }
    result.fraction_bits = fraction_bits + (s->degree ? GUARD_BITS : 0);
    result = with_at_most(ed, result, fraction_bits);
    if (op == OP_EXP || op == OP_SQRT || op == OP_POW)
        result.value = edit_by(ed, OP_MAX, result.value, 0);
    return result;
}
