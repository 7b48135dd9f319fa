/* Operators, loads and stores on rows. op_evaluate says what an operator means; the loops here only save its time. */

/* At -O2, GCC vectorises no loop whose length it does not know. */
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC optimize("vect-cost-model=dynamic")
#endif

#include "dsl/row.h"

#include <string.h>

#define EACH_LANE(value)                                                                                               \
    for (int i = 0; i < count; i++)                                                                                    \
    out[i] = (uint64_t)(value)

void row_set_linear(struct row *row, uint64_t base, int64_t step)
{
    *row = (struct row){.is_linear = true, .base = base, .step = step, .lanes = row->lanes};
}

uint64_t *row_begin(struct row *row, int count)
{
    *row = (struct row){.filled = count, .lanes = row->lanes};
    return row->lanes;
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
}

static bool is_uniform(const struct row *row)
{
    return row->is_linear && row->step == 0;
}

/* ---- Operators ---- */

static bool apply_linear(const sl_expr *e, const struct row *a, const struct row *b, struct row *result, int count)
{
    if (!a->is_linear || !b->is_linear || !type_equal(e->type, TYPE_INDEX))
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
    struct range indices = {INT32_MIN, INT32_MAX};
    if (!range_holds(indices, first) || !range_holds(indices, first + step * count))
        return false;
    row_set_linear(result, (uint64_t)first, (int64_t)step);
    return true;
}

static void wrap_lanes(sl_type type, uint64_t *out, const uint64_t *in, int count)
{
    uint64_t mask = UINT64_MAX >> (64 - type.bits);
    uint64_t sign = type.kind == SL_INT ? mask / 2 + 1 : 0;
    EACH_LANE(((in[i] & mask) ^ sign) - sign);
}

/* Operators that keep the low bits right, whatever the sign. */
static bool apply_modular(enum op op, uint64_t *out, const uint64_t *a, const uint64_t *b, int count)
{
    switch (op) {
    case OP_ADD:
        EACH_LANE(a[i] + b[i]);
        return true;
    case OP_SUB:
        EACH_LANE(a[i] - b[i]);
        return true;
    case OP_MUL:
        EACH_LANE(a[i] * b[i]);
        return true;
    case OP_AND:
        EACH_LANE(a[i] & b[i]);
        return true;
    case OP_OR:
        EACH_LANE(a[i] | b[i]);
        return true;
    case OP_XOR:
        EACH_LANE(a[i] ^ b[i]);
        return true;
    default:
        return false;
    }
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
        EACH_LANE((uint64_t)a[i] << by);
        wrap_lanes(e->type, out, out, count);
    } else {
        return false;
    }
    return true;
}

static bool apply_integer(const sl_expr *e, struct row *first, struct row *second, uint64_t *out, int count)
{
    const uint64_t *a = row_lanes(first, count);
    if (e->op == OP_CAST) {
        wrap_lanes(e->type, out, a, count);
        return true;
    }
    bool fits_signed = !type_equal(e->args[0]->type, SL_U(64));
    if (fits_signed && is_uniform(second) && (int64_t)second->base > 0 &&
        apply_scaling(e, out, (const int64_t *)a, (int64_t)second->base, count))
        return true;
    const uint64_t *b = row_lanes(second, count);
    if (!apply_modular(e->op, out, a, b, count))
        return fits_signed && apply_ordered(e, out, (const int64_t *)a, (const int64_t *)b, count);
    wrap_lanes(e->type, out, out, count);
    return true;
}

static bool apply_float(enum op op, sl_type type, uint64_t *out, const uint64_t *a, const uint64_t *b, int count)
{
    switch (op) {
    case OP_ADD:
        EACH_LANE(value_of_real(type, value_real(type, a[i]) + value_real(type, b[i])));
        return true;
    case OP_SUB:
        EACH_LANE(value_of_real(type, value_real(type, a[i]) - value_real(type, b[i])));
        return true;
    case OP_MUL:
        EACH_LANE(value_of_real(type, value_real(type, a[i]) * value_real(type, b[i])));
        return true;
    default:
        return false;
    }
}

static bool apply_quickly(const sl_expr *e, struct row *const *args, uint64_t *out, int count)
{
    struct row *last = args[e->arg_count - 1];
    if (e->op == OP_SELECT) {
        const uint64_t *condition = row_lanes(args[0], count);
        const uint64_t *a = row_lanes(args[1], count);
        const uint64_t *b = row_lanes(last, count);
        EACH_LANE(b[i] ^ ((a[i] ^ b[i]) & -condition[i]));
        return true;
    }
    if (e->args[0]->type.kind == SL_FLOAT)
        return apply_float(e->op, e->type, out, row_lanes(args[0], count), row_lanes(last, count), count);
    return e->type.kind != SL_FLOAT && apply_integer(e, args[0], last, out, count);
}

void row_apply(const sl_expr *e, struct row *const *args, struct row *result, int count)
{
    sl_type types[MAX_OPERANDS] = {0};
    uint64_t values[MAX_OPERANDS] = {0};
    bool are_uniform = true;
    for (int k = 0; k < e->arg_count; k++) {
        types[k] = e->args[k]->type;
        values[k] = args[k]->base;
        are_uniform &= is_uniform(args[k]);
    }
    if (are_uniform) {
        row_set_linear(result, op_evaluate(e->op, e->type, types, values), 0);
        return;
    }
    if (apply_linear(e, args[0], args[e->arg_count - 1], result, count))
        return;
    uint64_t *out = row_begin(result, count);
    if (apply_quickly(e, args, out, count))
        return;
    for (int i = 0; i < count; i++) {
        for (int k = 0; k < e->arg_count; k++)
            values[k] = row_lanes(args[k], count)[i];
        out[i] = op_evaluate(e->op, e->type, types, values);
    }
}

/* ---- Loads and stores ---- */

/* Lane i is at first + i * step, if `is_linear`; else at offsets[i], which is negative outside the window. */
struct addresses {
    bool is_linear;
    int64_t first, step;
    int64_t offsets[ROW_LANES];
};

static void locate(const struct window *window, struct row *const *at, int count, struct addresses *addresses)
{
    bool is_linear = true;
    int64_t first = 0;
    int64_t step = 0;
    int64_t stride = 1;
    int64_t *offsets = addresses->offsets;
    for (int d = 0; d < window->array.rank; d++) {
        uint64_t extent = (uint64_t)window->array.extents[d];
        uint64_t min = (uint64_t)window->min[d];
        uint64_t start = at[d]->base - min;
        if (at[d]->is_linear && start < extent && start + (uint64_t)(at[d]->step * (count - 1)) < extent) {
            first += (int64_t)start * stride;
            step += count > 1 ? at[d]->step * stride : 0;
        } else {
            const uint64_t *lanes = row_lanes(at[d], count);
            if (is_linear)
                memset(offsets, 0, sizeof *offsets * (size_t)count);
            is_linear = false;
            for (int i = 0; i < count; i++)
                offsets[i] += lanes[i] - min < extent ? (int64_t)(lanes[i] - min) * stride : INT64_MIN / MAX_RANK;
        }
        stride *= (int64_t)extent;
    }
    for (int i = 0; i < count && !is_linear; i++)
        offsets[i] += first + i * step;
    addresses->is_linear = is_linear;
    addresses->first = first;
    addresses->step = step;
}

#define LOAD_AS(element)                                                                                               \
    do {                                                                                                               \
        const element *data = array->data;                                                                             \
        if (addresses.is_linear)                                                                                       \
            EACH_LANE(data[first + i * step]);                                                                         \
        else                                                                                                           \
            EACH_LANE(addresses.offsets[i] < 0 ? 0 : data[addresses.offsets[i]]);                                      \
    } while (0)

void window_load(const struct window *window, struct row *const *at, struct row *result, int count)
{
    const struct array *array = &window->array;
    struct addresses addresses;
    locate(window, at, count, &addresses);
    int64_t first = addresses.first;
    int64_t step = addresses.step;
    if (addresses.is_linear && step == 0) {
        row_set_linear(result, array_get(array, first), 0);
        return;
    }
    uint64_t *out = row_begin(result, count);
    int bytes = type_bytes(array->type);
    if (bytes == 1)
        LOAD_AS(uint8_t);
    else if (bytes == 2)
        LOAD_AS(uint16_t);
    else if (bytes == 4)
        LOAD_AS(uint32_t);
    else
        LOAD_AS(uint64_t);
    if (array->type.kind == SL_INT || array->type.bits != 8 * bytes)
        wrap_lanes(array->type, out, out, count);
}

#define STORE_AS(element)                                                                                              \
    for (int i = 0; i < count; i++)                                                                                    \
    ((element *)data)[first + i * step] = (element)lanes[i]

void window_store(struct window *window, struct row *const *at, struct row *values, int count)
{
    struct addresses addresses;
    locate(window, at, count, &addresses);
    const uint64_t *lanes = row_lanes(values, count);
    void *data = window->array.data;
    int64_t first = addresses.first;
    int64_t step = addresses.step;
    int bytes = type_bytes(window->array.type);
    if (!addresses.is_linear) {
        for (int i = 0; i < count; i++)
            if (addresses.offsets[i] >= 0)
                array_set(&window->array, addresses.offsets[i], lanes[i]);
    } else if (bytes == 1) {
        STORE_AS(uint8_t);
    } else if (bytes == 2) {
        STORE_AS(uint16_t);
    } else if (bytes == 4) {
        STORE_AS(uint32_t);
    } else {
        STORE_AS(uint64_t);
    }
}

bool next_point(int64_t *at, const int64_t *extents, int rank)
{
    for (int d = 0; d < rank; d++) {
        if (++at[d] < extents[d])
            return true;
        at[d] = 0;
    }
    return false;
}

static char *element_at(const struct window *window, const int64_t *corner, const int64_t *at)
{
    int64_t offset = 0;
    for (int d = window->array.rank - 1; d >= 0; d--)
        offset = offset * window->array.extents[d] + corner[d] + at[d] - window->min[d];
    return (char *)window->array.data + offset * type_bytes(window->array.type);
}

void window_copy(struct window *to, const struct window *from)
{
    if (!from->array.data)
        return;
    struct box both = {.extent = {1}};
    for (int d = 0; d < to->array.rank; d++) {
        both.min[d] = MAX(to->min[d], from->min[d]);
        both.extent[d] = MIN(to->min[d] + to->array.extents[d], from->min[d] + from->array.extents[d]) - both.min[d];
        if (both.extent[d] <= 0)
            return;
    }
    size_t row_bytes = (size_t)both.extent[0] * (size_t)type_bytes(to->array.type);
    int64_t at[MAX_RANK] = {0};
    do
        memcpy(element_at(to, both.min, at), element_at(from, both.min, at), row_bytes);
    while (next_point(at + 1, both.extent + 1, to->array.rank - 1));
}
