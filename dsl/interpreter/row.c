/* Operators on rows. op_evaluate says what an operator means; the loops here only save its time. */

#include "dsl/interpreter/lanes.h"

#include <math.h>
#include <string.h>

void row_set_linear(struct row *row, uint64_t base, int64_t step)
{
    *row = (struct row){.is_linear = true, .base = base, .step = step, .lanes = row->lanes};
}

uint64_t *row_begin(struct row *row, int count)
{
    *row = (struct row){.filled = count, .lanes = row->lanes};
    return row->lanes;
}

void row_begin_typed(struct row *row, sl_type type, int count)
{
    row_begin(row, count);
    row->is_wide = type_is_wide(type);
}

void row_set_uniform(struct row *row, sl_type type, datum value, int count)
{
    if (!type_is_wide(type)) {
        row_set_linear(row, (uint64_t)value, 0);
        return;
    }
    row_begin_typed(row, type, count);
    for (int i = 0; i < count; i++)
        row_put(row, i, value);
}

const uint64_t *row_lanes(struct row *row, int count)
{
    if (row->filled < count) {
        uint64_t *out = row->lanes;
        uint64_t base = row->base;
        int64_t step = row->step;
        EACH_LANE(base + (uint64_t)(i * step));
        row->filled = count;
    }
    return row->lanes;
}

void row_copy(struct row *to, const struct row *from, int count)
{
    if (from->is_linear)
        row_set_linear(to, from->base, from->step);
    else
        memcpy(row_begin(to, count), from->lanes, sizeof(uint64_t) * (size_t)count);
    to->is_wide = from->is_wide;
    if (from->is_wide)
        memcpy(to->lanes + ROW_LANES, from->lanes + ROW_LANES, sizeof(uint64_t) * (size_t)count);
}

static bool is_uniform(const struct row *row)
{
    return row->is_linear && row->step == 0;
}

/* ---- Operators ---- */

static bool apply_linear(const sl_expr *e, const struct row *a, const struct row *b, struct row *result, int count)
{
    if (!a->is_linear || !b->is_linear || e->type.kind != SL_INT || e->type.bits != 32)
        return false;
    wide first = (int64_t)a->base;
    wide step = 0;
    if (e->op == OP_ADD || e->op == OP_SUB) {
        int sign = e->op == OP_ADD ? 1 : -1;
        step = a->step + sign * b->step;
        first += sign * (int64_t)b->base;
    } else if (e->op == OP_MUL && (a->step == 0 || b->step == 0)) {
        step = first * b->step + (wide)a->step * (int64_t)b->base;
        first *= (int64_t)b->base;
    } else {
        return false;
    }
    wide end = first + step * count;
    if (MIN(first, end) < INT32_MIN || MAX(first, end) > INT32_MAX)
        return false;
    row_set_linear(result, (uint64_t)first, (int64_t)step);
    return true;
}

/* Operators that keep the low bits right, whatever the sign. */
static bool apply_modular(const sl_expr *e, uint64_t *out, const uint64_t *a, const uint64_t *b, int count)
{
    sl_type type = e->type;
    if (e->op == OP_ADD)
        EACH_WRAPPED(type, a[i] + b[i]);
    else if (e->op == OP_SUB)
        EACH_WRAPPED(type, a[i] - b[i]);
    else if (e->op == OP_MUL && type.bits <= 32) /* which vector units have */
        EACH_WRAPPED(type, (uint64_t)(uint32_t)a[i] * (uint32_t)b[i]);
    else if (e->op == OP_MUL)
        EACH_WRAPPED(type, a[i] * b[i]);
    else if (e->op == OP_AND)
        EACH_LANE(a[i] & b[i]);
    else if (e->op == OP_OR)
        EACH_LANE(a[i] | b[i]);
    else if (e->op == OP_XOR)
        EACH_LANE(a[i] ^ b[i]);

    else if (e->op == OP_NEG)
        EACH_WRAPPED(type, -a[i]);
    else
        return false;
    return true;
}

/* For every integer type but u64, whose values an int64_t does not hold. */
static bool apply_ordered(const sl_expr *e, uint64_t *out, const int64_t *a, const int64_t *b, int count)
{
    struct range range = type_range(e->type);
    int64_t low = (int64_t)range.lo;
    int64_t high = (int64_t)MIN(range.hi, INT64_MAX);
    switch (e->op) {
    case OP_MIN:
        EACH_LANE(MIN(a[i], b[i]));
        return true;
    case OP_MAX:
        EACH_LANE(MAX(a[i], b[i]));
        return true;
    case OP_ABS:
        EACH_LANE(a[i] < 0 ? -(uint64_t)a[i] : (uint64_t)a[i]);
        return true;
    case OP_ABSD:
        EACH_LANE((uint64_t)MAX(a[i], b[i]) - (uint64_t)MIN(a[i], b[i]));
        return true;
    case OP_SAT:
        EACH_LANE(MAX(MIN(a[i], high), low));
        return true;
    case OP_EQ:
        EACH_LANE(a[i] == b[i]);
        return true;
    case OP_NE:
        EACH_LANE(a[i] != b[i]);
        return true;
    case OP_LT:
        EACH_LANE(a[i] < b[i]);
        return true;
    case OP_LE:
        EACH_LANE(a[i] <= b[i]);
        return true;
    default:
        return false;
    }
}

/* The same types, with a second operand that is one positive number. */
static bool apply_scaling(const sl_expr *e, uint64_t *out, const int64_t *a, int64_t by, int count)
{
    if (e->op == OP_DIV) {
        EACH_LANE(a[i] / by - (a[i] % by < 0));
    } else if (e->op == OP_MOD) {
        EACH_LANE(a[i] % by + (a[i] % by < 0 ? by : 0));
    } else if (e->op == OP_SHR && by < 64) {
        EACH_LANE(a[i] >> by);
    } else if (e->op == OP_SHL && by < 64) {
        EACH_WRAPPED(e->type, (uint64_t)a[i] << by);
    } else if (e->op == OP_ROUNDING_SHR && by < 64) {
        EACH_LANE((a[i] >> by) + (a[i] >> (by - 1) & 1));
    } else {
        return false;
    }
    return true;
}

static bool apply_integer(const sl_expr *e, struct row *first, struct row *second, uint64_t *out, int count)
{
    const uint64_t *a = row_lanes(first, count);
    if (e->op == OP_CAST) {
        EACH_WRAPPED(e->type, a[i]);
        return true;
    }
    bool fits_signed = !type_equal(e->args[0]->type, SL_U(64));
    if (fits_signed && is_uniform(second) && (int64_t)second->base > 0 &&
        apply_scaling(e, out, (const int64_t *)a, (int64_t)second->base, count))
        return true;
    const uint64_t *b = row_lanes(second, count);
    return apply_modular(e, out, a, b, count) ||
           (fits_signed && apply_ordered(e, out, (const int64_t *)a, (const int64_t *)b, count));
}

/* Inlined for each float type, so that no loop asks which it is. */
static inline __attribute__((always_inline)) bool apply_float(enum op op, sl_type type, uint64_t *out,
                                                              const uint64_t *a, const uint64_t *b, int count)
{
    if (op == OP_ADD)
        EACH_LANE(value_of_real(type, value_real(type, a[i]) + value_real(type, b[i])));
    else if (op == OP_SUB)
        EACH_LANE(value_of_real(type, value_real(type, a[i]) - value_real(type, b[i])));
    else if (op == OP_MUL)
        EACH_LANE(value_of_real(type, value_real(type, a[i]) * value_real(type, b[i])));
    else if (op == OP_DIV)
        EACH_LANE(value_of_real(type, value_real(type, a[i]) / value_real(type, b[i])));
    else if (op == OP_MIN)
        EACH_LANE(value_real(type, a[i]) < value_real(type, b[i]) ? a[i] : b[i]);
    else if (op == OP_MAX)
        EACH_LANE(value_real(type, a[i]) > value_real(type, b[i]) ? a[i] : b[i]);
    else if (op == OP_LT)
        EACH_LANE(value_real(type, a[i]) < value_real(type, b[i]));
    else
        return false;
    return true;
}

/* Between floats and the integers that a double holds exactly. */
static bool apply_float_cast(sl_type to, sl_type from, uint64_t *out, const uint64_t *a, int count)
{
    if (from.kind != SL_FLOAT && from.bits <= 32) {
        EACH_LANE(value_of_real(to, (double)(int64_t)a[i]));
        return true;
    }
    if (to.kind == SL_FLOAT)
        return from.kind == SL_FLOAT && float_conversions(to, from, count, out, a);
    if (to.bits > 32 || !type_is_c_float(from))
        return false;
    double low = (double)type_range(to).lo;
    double high = (double)type_range(to).hi;
    for (int i = 0; i < count; i++) {
        double real = value_real(from, a[i]);
        out[i] = isnan(real) ? 0 : (uint64_t)(int64_t)MAX(MIN(real, high), low);
    }
    return true;
}

static bool apply_quickly(const sl_expr *e, struct row *const *args, uint64_t *out, int count)
{
    struct row *last = args[e->arg_count - 1];
    if (type_is_wide(e->type) || last->is_wide)
        return false;
    if (e->op == OP_BITS || e->op == OP_WATCH) {
        memcpy(out, row_lanes(args[0], count), sizeof *out * (size_t)count);
        return true;
    }
    if (e->op == OP_SELECT) {
        const uint64_t *condition = row_lanes(args[0], count);
        const uint64_t *a = row_lanes(args[1], count);
        const uint64_t *b = row_lanes(last, count);
        EACH_LANE(b[i] ^ ((a[i] ^ b[i]) & -condition[i]));
        return true;
    }
    sl_type from = e->args[0]->type;
    if (from.kind != SL_FLOAT && e->type.kind != SL_FLOAT)
        return apply_integer(e, args[0], last, out, count);
    const uint64_t *a = row_lanes(args[0], count);
    const uint64_t *b = row_lanes(last, count);
    if (e->op == OP_CAST)
        return apply_float_cast(e->type, from, out, a, count);
    if (!type_is_c_float(from))
        return e->op >= OP_ADD && e->op <= OP_DIV &&
               float_results((enum float_step)(FLOAT_ADD + e->op - OP_ADD), from, count, out, a, b);
    return from.bits == 32 ? apply_float(e->op, SL_F(32), out, a, b, count)
                           : apply_float(e->op, SL_F(64), out, a, b, count);
}

WIDENED void row_apply(const sl_expr *e, struct row *const *args, struct row *result, int count)
{
    if (apply_linear(e, args[0], args[e->arg_count - 1], result, count))
        return;
    sl_type types[MAX_OPERANDS] = {0};
    datum values[MAX_OPERANDS] = {0};
    bool are_uniform = true;
    for (int k = 0; k < e->arg_count; k++) {
        types[k] = e->args[k]->type;
        values[k] = args[k]->base;
        are_uniform &= is_uniform(args[k]);
    }
    if (are_uniform) {
        row_set_uniform(result, e->type, op_evaluate(e->op, e->type, types, values), count);
        return;
    }
    row_begin_typed(result, e->type, count);
    if (apply_quickly(e, args, result->lanes, count))
        return;
    for (int k = 0; k < e->arg_count; k++)
        row_lanes(args[k], count);
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < e->arg_count; k++)
            values[k] = row_get(args[k], i);
        row_put(result, i, op_evaluate(e->op, e->type, types, values));
    }
}
