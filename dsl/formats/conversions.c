/* Between fixed-point numbers of different widths, and between those and floats. */
#include "dsl/formats/editor.h"

#include <math.h>
#include <stdlib.h>

sl_type type_holding(struct range range)
{
    return SL_I(range_bits(range_union(range, (struct range){-1, 0})));
}

int number_bits(struct editor *ed, struct number a)
{
    return type_holding(edit_bounds(ed, a.value).range).bits;
}

struct number with_at_most(struct editor *ed, struct number a, int fraction_bits)
{
    if (a.fraction_bits > fraction_bits)
        a = (struct number){edit_by(ed, OP_ROUNDING_SHR, a.value, MIN(a.fraction_bits - fraction_bits, 63)),
                            fraction_bits, a.saturates};
    return a;
}

struct number with_exactly(struct editor *ed, struct number a, int fraction_bits)
{
    a = with_at_most(ed, a, fraction_bits);
    return (struct number){edit_by(ed, OP_SHL, a.value, MIN(fraction_bits - a.fraction_bits, 63)), fraction_bits,
                           a.saturates};
}

struct number saturated(struct editor *ed, struct number a, int integer_bits)
{
    int bits = integer_bits + a.fraction_bits;
    if (number_bits(ed, a) <= bits)
        return a;
    struct range limits = bits > 0 ? type_range(SL_I(bits)) : (struct range){0, 0};
    sl_expr *is_outside = edit_either(ed, edit_by(ed, OP_LT, a.value, limits.lo),
                                      edit_op(ed, OP_LT, edit_number(ed, limits.hi), a.value));
    return (struct number){edit_clamp(ed, a.value, limits), a.fraction_bits, edit_either(ed, a.saturates, is_outside)};
}

sl_expr *float_of_fixed(struct editor *ed, struct number a, sl_type type)
{
    /* The integer and the scale must each be a normal number. */
    sl_type roomy = type;
    while (type_bias(roomy) <= MAX(number_bits(ed, a), abs(a.fraction_bits) + 1)) {
        roomy = SL_E(type_exponent_bits(roomy) + 1, type_fraction_bits(type));
        roomy.flushes = type.flushes;
    }
    sl_expr *real = edit_convert(ed, OP_CAST, roomy, a.value);
    if (a.fraction_bits)
        real = edit_op(ed, OP_MUL, real, edit_constant(ed, roomy, value_of_real(roomy, ldexp(1, -a.fraction_bits))));
    return edit_convert(ed, OP_CAST, type, real);
}

/* ---- Tables, which are converted when the design is built ---- */

static bool is_constant_entry(const sl_expr *e)
{
    return e->op == OP_READ && e->func->kind == FUNC_TABLE && !e->func->is_loadable;
}

static datum entry_in(sl_type type, int scale, sl_type from, datum value)
{
    quad real = value_quad(from, value);
    return type.kind == SL_FLOAT ? value_of_quad(type, real)
                                 : value_wrap(type, (wide)nearbyintf128(real * (quad)ldexp(1, scale)));
}

static sl_expr *converted_entry(struct editor *ed, const sl_expr *read, sl_type type, int scale)
{
    const sl_func *from = read->func;
    const uint64_t key[] = {(uintptr_t)from, type_code(type), (uint64_t)scale};
    void **slot = map_slot(ed->arena, &ed->tables, key, sizeof key);
    if (!*slot) {
        struct array shape = points_shape(from, NULL);
        uint64_t *entries = NEW_ARRAY(ed->arena, uint64_t, array_count(&shape));
        for (int64_t i = array_count(&shape) - 1; i >= 0; i--)
            entries[i] = (uint64_t)entry_in(type, scale, read->type, from->table[i]);
        sl_func *table = *slot = edit_func(ed, from, type_name(ed->arena, type), FUNC_TABLE, from->rank, type);
        table->table = entries;
        table->boundary = from->boundary;
        table->boundary_value = entry_in(type, scale, read->type, from->boundary_value);
        for (int d = 0; d < from->rank; d++) {
            table->extents[d] = from->extents[d];
            table->boundary_extents[d] = from->boundary_extents[d];
        }
        edit_learn(ed, table);
    }
    return edit_read(ed, *slot, 0, read->args);
}

sl_expr *float_converted(struct editor *ed, sl_expr *a, sl_type type)
{
    if (is_constant_entry(a) && !type_equal(a->type, type) && !type_is_wide(type))
        return converted_entry(ed, a, type, 0);
    return edit_convert(ed, OP_CAST, type, a);
}

/* ---- From floats ---- */

struct float_fields fields_of(struct editor *ed, sl_expr *a)
{
    int fraction_bits = type_fraction_bits(a->type);
    wide unit = (wide)1 << fraction_bits;
    sl_expr *bits = edit_convert(ed, OP_BITS, SL_U(a->type.bits), a);
    struct float_fields fields = {
        .is_negative = edit_convert(ed, OP_CAST, TYPE_BOOL, edit_by(ed, OP_SHR, bits, a->type.bits - 1)),
        .exponent =
            edit_convert(ed, OP_CAST, TYPE_WORKING,
                         edit_by(ed, OP_AND, edit_by(ed, OP_SHR, bits, fraction_bits), 2 * type_bias(a->type) + 1)),
        .fraction = edit_convert(ed, OP_CAST, TYPE_WORKING, edit_by(ed, OP_AND, bits, unit - 1))};
    sl_expr *hidden = edit_convert(ed, OP_CAST, TYPE_WORKING, edit_by(ed, OP_NE, fields.exponent, 0));
    fields.significand = edit_op(ed, OP_OR, edit_by(ed, OP_SHL, hidden, fraction_bits), fields.fraction);
    if (edit_bounds(ed, a).low >= 0 && !edit_bounds(ed, a).maybe_nan)
        fields.is_negative = edit_constant(ed, TYPE_BOOL, 0);
    return fields;
}

/* For a float below 2^size_bits. Any other gives that size, and saturates if `may_overflow`. */
static struct number shifted_into_place(struct editor *ed, sl_expr *a, int fraction_bits, int size_bits,
                                        bool may_overflow)
{
    if (type_is_wide(a->type) || type_fraction_bits(a->type) > 52 || size_bits + type_bias(a->type) < 2)
        a = edit_convert(ed, OP_CAST, SL_F(64), a);
    sl_type type = a->type;
    struct float_fields fields = fields_of(ed, a);
    int largest = MIN(size_bits - 1 + type_bias(type), 2 * type_bias(type));
    int up = largest - type_bias(type) - type_fraction_bits(type) + fraction_bits + 1;
    sl_expr *halves = edit_by(ed, up < 0 ? OP_SHR : OP_SHL, fields.significand, MIN(abs(up), 63));
    halves = edit_op(
        ed, OP_SHR, halves,
        edit_op(ed, OP_SUB, edit_number(ed, largest), edit_clamp(ed, fields.exponent, (struct range){1, largest})));
    sl_expr *size = edit_by(ed, OP_ROUNDING_SHR, halves, 1), *saturates = NULL;
    if (may_overflow) {
        saturates = edit_op(ed, OP_LT, edit_number(ed, largest), fields.exponent);
        size = edit_select(ed, saturates, edit_number(ed, (wide)1 << (size_bits + fraction_bits)), size);
        if (size_bits <= type_bias(type)) /* the most negative number still fits */
            saturates = edit_op(ed, OP_AND, saturates,
                                edit_by(ed, OP_NE, edit_convert(ed, OP_BITS, SL_U(type.bits), a),
                                        (wide)value_of_real(type, -ldexp(1, size_bits))));
    }
    return (struct number){edit_select(ed, fields.is_negative, edit_op(ed, OP_NEG, size, NULL), size), fraction_bits,
                           edit_either(ed, saturates, NULL)};
}

struct number fixed_of_float(struct editor *ed, sl_expr *a, int fraction_bits, int integer_bits)
{
    struct bounds bounds = edit_bounds(ed, a);
    double size = bounds_size(bounds);
    if (size == 0 && !bounds.maybe_nan)
        return (struct number){edit_number(ed, 0), 0, NULL};
    if (bounds.grain > 0 && isfinite(bounds.grain))
        fraction_bits = MIN(fraction_bits, -ilogb(bounds.grain));
    bool is_known = size > ldexp(1, -2 * FURTHEST_POINT) &&
                    size < ldexp(1, MAX(WORKING_BITS - 2 - fraction_bits, integer_bits - 1));
    int size_bits = is_known ? ilogb(size) + 1 : integer_bits - 1;
    fraction_bits = MAX(MIN(fraction_bits, WORKING_BITS - 2 - size_bits), -size_bits);
    bool is_safe = is_known && !bounds.maybe_nan;
    if (is_safe && a->op == OP_CONST)
        return (struct number){
            edit_constant(ed, TYPE_WORKING, entry_in(TYPE_WORKING, fraction_bits, a->type, a->value)), fraction_bits,
            NULL};
    if (is_safe && is_constant_entry(a))
        return (struct number){edit_convert(ed, OP_CAST, TYPE_WORKING,
                                            converted_entry(ed, a, SL_I(size_bits + fraction_bits + 2), fraction_bits)),
                               fraction_bits, NULL};
    return shifted_into_place(ed, a, fraction_bits, size_bits, !is_safe);
}
