/* A function of one fixed-point number as a table of short polynomials, one for each of a row of equal segments. */
#include "dsl/formats/editor.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_DEGREE = 2, MOST_SEGMENTS = 512, GUARD_BITS = 2, SAMPLES = 8, MOST_RESULT_BITS = 40, MOST_TRIED = 1 << 13 };

struct curve {
    const sl_expr *root, *variable;
    int operand_fraction, result_fraction;
    int64_t first, last; /* of the operand's integers; beyond them the function is flat */
    bool is_even;        /* it is a function of the operand's size */
    bool is_composite;   /* nothing is known of its shape, so it is tried at every integer */
};

struct segments {
    int degree, shift; /* each has 2^shift integers */
    int64_t count;
    sl_func *tables[MOST_DEGREE + 1];
};

/* ---- The function ---- */

static datum value_at(const sl_expr *e, const sl_expr *variable, datum x)
{
    if (e == variable || e->op == OP_CONST)
        return e == variable ? x : float_convert(SL_F(128), e->type, e->value);
    datum args[MAX_OPERANDS];
    for (int i = 0; i < e->arg_count; i++)
        args[i] = i && e->args[i] == e->args[0] ? args[0] : value_at(e->args[i], variable, x);
    return op_evaluate(e->op, SL_F(128), (sl_type[]){SL_F(128), SL_F(128)}, args);
}

static double curve_at(const struct curve *c, double integer)
{
    return value_real(SL_F(128),
                      value_at(c->root, c->variable, value_of_real(SL_F(128), ldexp(integer, -c->operand_fraction))));
}

/* Equal for the same function of another operand. */
static void describe(struct text *key, const sl_expr *e, const sl_expr *variable)
{
    text_format(key, "%d ", e == variable ? -1 : e->op == OP_CONST ? -2 - e->id : (int)e->op);
    for (int i = 0; e != variable && i < e->arg_count; i++)
        describe(key, e->args[i], variable);
}

/* Whether the curve stays within `limit`. If so, finds its symmetry and its flat ends. */
static bool survey(struct editor *ed, struct curve *c, double limit)
{
    double tolerance = ldexp(1, -c->result_fraction - 2);
    double *values = NEW_ARRAY(ed->arena, double, c->last - c->first + 1);
    int64_t origin = c->first;
    c->is_even = c->first < 0 && c->first == -c->last;
    for (int64_t x = c->first; x <= c->last; x++) {
        values[x - origin] = curve_at(c, (double)x);
        if (!(fabs(values[x - origin]) <= limit))
            return false;
        c->is_even = c->is_even && (x <= 0 || values[x - origin] == values[-x - origin]);
    }
    c->first = c->is_even ? 0 : c->first;
    for (double end = values[c->last - origin];
         c->last > c->first && fabs(values[c->last - 1 - origin] - end) <= tolerance;)
        c->last--;
    for (double end = values[c->first - origin];
         c->last > c->first && fabs(values[c->first + 1 - origin] - end) <= tolerance;)
        c->first++;
    return true;
}

/* ---- Polynomials ---- */

/* The furthest from `from`, on the way to `to`, at which a monotonic curve is still as good as unchanged. */
static int64_t end_of_flat(const struct curve *c, int64_t from, int64_t to)
{
    double start = curve_at(c, (double)from), tolerance = ldexp(1, -c->result_fraction - 2);
    while (llabs(to - from) > 1) {
        int64_t middle = from + (to - from) / 2;
        *(fabs(curve_at(c, (double)middle) - start) <= tolerance ? &from : &to) = middle;
    }
    return from;
}

/* The polynomial in t / 2^shift through Chebyshev's nodes. Returns whether it is near enough at some samples. */
static bool fit(const struct curve *c, struct segments s, int64_t segment, double *coefficients)
{
    double width = ldexp(1, s.shift), start = (double)((c->first >> s.shift) + segment) * width;
    double nodes[MOST_DEGREE + 1] = {0}, span = (width - 1) / width, worst = 0;
    double tolerance = ldexp(1, -c->result_fraction - 1);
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
    int samples = c->is_composite || width <= SAMPLES ? (int)width - 1 : SAMPLES;
    for (int sample = 0; sample <= samples && worst <= tolerance; sample++) {
        double at = span * sample / MAX(samples, 1), value = 0;
        for (int i = s.degree; i >= 0; i--)
            value = value * at + coefficients[i];
        double error = fabs(value - curve_at(c, start + at * width));
        worst = error <= worst ? worst : isnan(error) ? INFINITY : error;
    }
    return worst <= tolerance;
}

static bool fits(const struct curve *c, struct segments s)
{
    double coefficients[MOST_DEGREE + 1];
    for (int64_t segment = 0; segment < s.count; segment++)
        if (!fit(c, s, segment, coefficients))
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
    int scale = c->result_fraction + (s->degree ? GUARD_BITS : 0);
    uint64_t *entries = NEW_ARRAY(ed->arena, uint64_t, s->count * (s->degree + 1));
    struct range ranges[MOST_DEGREE + 1] = {0};
    for (int64_t segment = 0; segment < s->count; segment++) {
        double coefficients[MOST_DEGREE + 1] = {0};
        fit(c, *s, segment, coefficients);
        for (int i = 0; i <= s->degree; i++) {
            int64_t entry = llround(ldexp(coefficients[i], scale));
            entries[i * s->count + segment] = (uint64_t)entry;
            ranges[i] = range_union(ranges[i], (struct range){entry, entry});
        }
    }
    for (int i = 0; i <= s->degree; i++) {
        s->tables[i] = edit_func(ed, near, op_name(c->root->op), FUNC_TABLE, 1, type_holding(ranges[i]));
        s->tables[i]->extents[0] = edit_constant(ed, TYPE_INDEX, (datum)s->count);
        s->tables[i]->table = entries + i * s->count;
        edit_learn(ed, s->tables[i]);
    }
}

/* ---- Tables ---- */

struct tabulation {
    struct curve curve;
    struct segments segments; /* none if a table will not do */
    bool saturates;           /* above `top` */
    int64_t top;
};

/* One operator is monotonic or a wave, so its ends say all. False outside its domain. */
static bool find_ends(struct tabulation *t, double limit)
{
    struct curve *c = &t->curve;
    enum op op = c->root->op;
    if ((op == OP_LOG && c->first <= 0) || ((op == OP_SQRT || op == OP_POW) && c->first < 0))
        return false;
    t->saturates = op == OP_EXP && curve_at(c, (double)c->last) > limit;
    if (t->saturates)
        c->last = t->top = (int64_t)floor(ldexp(log(limit), c->operand_fraction));
    if (c->first > c->last)
        return false;
    if (op == OP_EXP || op == OP_TANH) {
        c->first = end_of_flat(c, c->first, c->last);
        c->last = end_of_flat(c, c->last, c->first);
    }
    return true;
}

static const struct tabulation *tabulated(struct editor *ed, const sl_func *near, struct curve curve, double limit)
{
    struct text key = {.arena = ed->arena};
    text_format(&key, "%d %d %lld %lld %a ", curve.operand_fraction, curve.result_fraction, (long long)curve.first,
                (long long)curve.last, limit);
    describe(&key, curve.root, curve.variable);
    void **slot = map_slot(ed->arena, &ed->tables, key.data, key.length);
    if (*slot)
        return *slot;
    struct tabulation *t = *slot = NEW(ed->arena, struct tabulation);
    struct curve *c = &t->curve;
    *c = curve;
    if (!(c->is_composite ? survey(ed, c, limit) : find_ends(t, limit)))
        return t;
    double size = ldexp(1, -c->result_fraction);
    for (int sample = 0; sample <= SAMPLES * SAMPLES; sample++)
        size = fmax(size,
                    fabs(curve_at(c, (double)c->first + (double)(c->last - c->first) * sample / (SAMPLES * SAMPLES))));
    double bits = ceil(log2(size)) + c->result_fraction + 1;
    if (bits <= MOST_RESULT_BITS)
        t->segments = choose_segments(c, (int)bits);
    if (t->segments.count)
        make_tables(ed, near, c, &t->segments);
    return t;
}

struct number fixed_curve(struct editor *ed, const sl_func *near, const sl_expr *root, const sl_expr *variable,
                          struct number x, int fraction_bits, double limit)
{
    struct range range = edit_bounds(ed, x.value).range;
    struct curve curve = {root,
                          variable,
                          x.fraction_bits,
                          fraction_bits,
                          (int64_t)range.lo,
                          (int64_t)range.hi,
                          .is_composite = variable != root->args[0]};
    struct number result = {0};
    if (curve.is_composite && range.hi - range.lo > MOST_TRIED)
        return result;
    const struct tabulation *t = tabulated(ed, near, curve, limit);
    const struct segments *s = &t->segments;
    if (!s->count)
        return result;

    sl_expr *operand = t->curve.is_even ? edit_size(ed, x.value) : x.value;
    operand = edit_clamp(ed, operand, (struct range){t->curve.first, t->curve.last});
    sl_expr *segment = edit_by(ed, OP_SUB, edit_by(ed, OP_SHR, operand, s->shift), t->curve.first >> s->shift);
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
    result.saturates =
        edit_either(ed, x.saturates, t->saturates ? edit_op(ed, OP_LT, edit_number(ed, t->top), x.value) : NULL);
    if (root->op == OP_EXP || root->op == OP_SQRT)
        result.value = edit_by(ed, OP_MAX, result.value, 0);
    return result;
}
