/* Exact sums of floats as integers: each term is shifted into place, and the whole is rounded once. */
#include "dsl/formats/editor.h"

#include <math.h>
#include <stdlib.h>

enum { DIGIT_BITS = 32, MOST_STEP_BITS = 30 };
/* The limbs after the digits count the terms that are infinite. A NaN counts as both. */
enum { RISES, FALLS, SPECIAL_COUNT };

static const wide DIGIT_MASK = ((wide)1 << DIGIT_BITS) - 1;

static int part_count(sl_type type)
{
    return type_fraction_bits(type) + 1 < DIGIT_BITS ? 2 : 3;
}

static int exponent_field(sl_type type, double size)
{
    int top = 2 * type_bias(type);
    return size <= 0 ? 1 : isinf(size) ? top : MIN(MAX(ilogb(size) + type_bias(type), 1), top);
}

bool accumulator_plan(struct editor *ed, sl_type type, struct bounds terms, double steps, struct location where,
                      struct accumulator *a)
{
    int step_bits = (int)ceil(log2(steps + 1));
    double size = bounds_size(terms);
    bool has_specials = terms.maybe_nan || isinf(size);
    if (!type_covers(SL_F(64), type)) {
        diag_error(ed->p->diag, where, "an exact sum takes floats no wider than f64, and these are %s",
                   type_name(ed->arena, type));
        return diag_hint(ed->p->diag, "use an ordinary sum, or narrower terms");
    }
    *a = (struct accumulator){.type = type, .count = 1};
    a->fraction_bits = size == 0 ? 0 : terms.grain > 0 && !has_specials ? -ilogb(terms.grain) : INT16_MAX;
    int sum_bits = (size > 0 && !has_specials ? ilogb(size) : 0) + 3 + a->fraction_bits + step_bits;
    if (has_specials || abs(a->fraction_bits) > FURTHEST_POINT || sum_bits > WORKING_BITS) {
        a->most_exponent = exponent_field(type, size);
        a->least_exponent = MIN(exponent_field(type, terms.least), a->most_exponent);
        a->digit_count = (a->most_exponent - a->least_exponent) / DIGIT_BITS + part_count(type);
        a->count = a->digit_count + (has_specials ? SPECIAL_COUNT : 0);
        sum_bits = DIGIT_BITS + 1 + step_bits;
    }
    if (a->digit_count && step_bits > MOST_STEP_BITS) {
        diag_error(ed->p->diag, where, "this sum may have %.3g terms, and an exact one takes fewer than 2^%d", steps,
                   MOST_STEP_BITS);
        return diag_hint(ed->p->diag, "give the sizes smaller maxima, with --set");
    }
    a->types = NEW_ARRAY(ed->arena, sl_type, a->count);
    for (int i = 0; i < a->count; i++)
        a->types[i] = a->digit_count && i >= a->digit_count ? SL_U(step_bits) : SL_I(sum_bits);
    return true;
}

/* ---- Terms ---- */

/* The term's share of each digit, and then of the two counts. */
static void split(struct editor *ed, const struct accumulator *a, sl_expr *term, sl_expr **shares)
{
    struct float_fields x = fields_of(ed, term);
    sl_expr *place = edit_by(
        ed, OP_SUB, edit_clamp(ed, x.exponent, (struct range){a->least_exponent, a->most_exponent}), a->least_exponent);
    sl_expr *digit = edit_by(ed, OP_SHR, place, ceil_log2(DIGIT_BITS)),
            *shift = edit_by(ed, OP_AND, place, DIGIT_BITS - 1);
    sl_expr *value = edit_select(ed, x.is_negative, edit_op(ed, OP_NEG, x.significand, NULL), x.significand);
    int count = part_count(a->type);
    sl_expr *low = edit_op(ed, OP_SHL, count == 2 ? value : edit_by(ed, OP_AND, value, DIGIT_MASK), shift);
    sl_expr *parts[3] = {edit_by(ed, OP_AND, low, DIGIT_MASK), edit_by(ed, OP_SHR, low, DIGIT_BITS)};
    if (count == 3) {
        sl_expr *high = edit_op(ed, OP_SHL, edit_by(ed, OP_SHR, value, DIGIT_BITS), shift);
        parts[1] = edit_op(ed, OP_OR, parts[1], edit_by(ed, OP_AND, high, DIGIT_MASK));
        parts[2] = edit_by(ed, OP_SHR, high, DIGIT_BITS);
    }
    for (int i = 0; i < a->digit_count; i++) {
        shares[i] = edit_number(ed, 0);
        for (int k = 0; k < count; k++)
            shares[i] = edit_select(ed, edit_by(ed, OP_EQ, digit, i - k), parts[k], shares[i]);
    }
    sl_expr *is_special = edit_by(ed, OP_EQ, x.exponent, 2 * type_bias(a->type) + 1);
    sl_expr *signs[] = {[RISES] = edit_op(ed, OP_NOT, x.is_negative, NULL), [FALLS] = x.is_negative};
    for (int i = 0; i < SPECIAL_COUNT && a->count > a->digit_count; i++)
        shares[a->digit_count + i] =
            edit_op(ed, OP_AND, is_special, edit_op(ed, OP_OR, signs[i], edit_by(ed, OP_NE, x.fraction, 0)));
}

void accumulator_add(struct editor *ed, const struct accumulator *a, sl_expr **limbs, struct addend addend)
{
    sl_expr **shares = NEW_ARRAY(ed->arena, sl_expr *, a->count);
    sl_expr *term = addend.is_subtracted ? edit_op(ed, OP_NEG, addend.value, NULL) : addend.value;
    if (addend.condition)
        term = edit_select(ed, addend.condition, term, edit_constant(ed, a->type, 0));
    if (a->digit_count)
        split(ed, a, term, shares);
    else
        shares[0] = with_exactly(ed, fixed_of_float(ed, term, a->fraction_bits, 0), a->fraction_bits).value;
    for (int i = 0; i < a->count; i++)
        limbs[i] = edit_op(ed, OP_ADD, limbs[i], edit_convert(ed, OP_CAST, a->types[i], shares[i]));
}

/* ---- Rounding ---- */

/* The highest digit of a sum in two's complement that is more than its sign, and those that follow it. */
struct leading_digits {
    sl_expr *is_negative, *place, *digits[3];
    sl_expr *has_more; /* a later digit is not 0 */
};

static struct leading_digits find_leading(struct editor *ed, const struct accumulator *a, sl_expr *const *limbs,
                                          int kept)
{
    sl_expr *zero = edit_number(ed, 0), *carry = zero, *any = edit_constant(ed, TYPE_BOOL, 0);
    sl_expr **digits = NEW_ARRAY(ed->arena, sl_expr *, a->digit_count + 1);
    for (int i = 0; i < a->digit_count; i++) {
        sl_expr *sum = edit_op(ed, OP_ADD, edit_convert(ed, OP_CAST, TYPE_WORKING, limbs[i]), carry);
        digits[i] = edit_by(ed, OP_AND, sum, DIGIT_MASK);
        carry = edit_by(ed, OP_SHR, sum, DIGIT_BITS);
    }
    digits[a->digit_count] = edit_by(ed, OP_AND, carry, DIGIT_MASK);
    struct leading_digits lead = {edit_by(ed, OP_LT, carry, 0), zero, {digits[0], zero, zero}, any};
    for (int i = 1; i <= a->digit_count; i++) {
        sl_expr *leads = edit_select(ed, lead.is_negative, edit_by(ed, OP_NE, digits[i], DIGIT_MASK),
                                     edit_by(ed, OP_NE, digits[i], 0));
        any = i < kept ? any : edit_op(ed, OP_OR, any, edit_by(ed, OP_NE, digits[i - kept], 0));
        lead.place = edit_select(ed, leads, edit_number(ed, i), lead.place);
        lead.has_more = edit_select(ed, leads, any, lead.has_more);
        for (int k = 0; k < kept; k++)
            lead.digits[k] = edit_select(ed, leads, i < k ? zero : digits[i - k], lead.digits[k]);
    }
    return lead;
}

/* The size of the sum as `bits` bits, of which the last is set if any later one is. `zeros` stand above them. */
static sl_expr *leading_bits(struct editor *ed, struct leading_digits lead, sl_expr *zeros, int bits)
{
    sl_expr *word =
        edit_op(ed, OP_OR, edit_by(ed, OP_SHL, edit_convert(ed, OP_CAST, SL_U(64), lead.digits[0]), DIGIT_BITS),
                edit_convert(ed, OP_CAST, SL_U(64), lead.digits[1]));
    sl_expr *third = edit_op(ed, OP_SHL, edit_convert(ed, OP_CAST, SL_U(64), lead.digits[2]), zeros);
    word = edit_op(ed, OP_OR, edit_op(ed, OP_SHL, word, zeros), edit_by(ed, OP_SHR, third, DIGIT_BITS));
    sl_expr *rest = edit_op(ed, OP_OR, edit_by(ed, OP_AND, word, ((wide)1 << (64 - bits)) - 1),
                            edit_by(ed, OP_AND, third, DIGIT_MASK));
    sl_expr *sticky = edit_op(ed, OP_OR, lead.has_more, edit_by(ed, OP_NE, rest, 0));
    sl_expr *top = edit_op(ed, OP_OR, edit_convert(ed, OP_CAST, TYPE_WORKING, edit_by(ed, OP_SHR, word, 64 - bits)),
                           edit_convert(ed, OP_CAST, TYPE_WORKING, sticky));
    return edit_select(ed, lead.is_negative, edit_op(ed, OP_SUB, edit_number(ed, (wide)1 << bits), top), top);
}

/* A subnormal sum is exact, since every term is a multiple of the least subnormal. */
static sl_expr *encoded(struct editor *ed, sl_type type, sl_expr *significand, sl_expr *exponent)
{
    int fraction_bits = type_fraction_bits(type), top = 2 * type_bias(type) + 1;
    sl_expr *shift = edit_clamp(ed, edit_op(ed, OP_SUB, edit_number(ed, 1), exponent), (struct range){0, 63});
    sl_expr *field = edit_by(ed, OP_SUB, edit_clamp(ed, exponent, (struct range){1, top - 1}), 1);
    sl_expr *size =
        edit_op(ed, OP_ADD, edit_by(ed, OP_SHL, field, fraction_bits), edit_op(ed, OP_SHR, significand, shift));
    if (type.flushes)
        size = edit_select(ed, edit_by(ed, OP_LT, size, (wide)1 << fraction_bits), edit_number(ed, 0), size);
    return edit_select(ed, edit_by(ed, OP_LT, exponent, top), size, edit_number(ed, (wide)top << fraction_bits));
}

sl_expr *accumulator_rounded(struct editor *ed, const struct accumulator *a, sl_expr *const *limbs)
{
    sl_type type = a->type, word = SL_U(type.bits);
    if (!a->digit_count)
        return float_of_fixed(
            ed, (struct number){edit_convert(ed, OP_CAST, TYPE_WORKING, limbs[0]), a->fraction_bits, NULL}, type);
    int fraction_bits = type_fraction_bits(type), bits = fraction_bits + 3;
    struct leading_digits lead = find_leading(ed, a, limbs, bits <= DIGIT_BITS ? 2 : 3);
    sl_expr *first = edit_convert(ed, OP_CAST, SL_U(DIGIT_BITS), lead.digits[0]);
    sl_expr *zeros =
        edit_op(ed, OP_CLZ, edit_select(ed, lead.is_negative, edit_op(ed, OP_NOT, first, NULL), first), NULL);
    sl_expr *size = leading_bits(ed, lead, zeros, bits);
    sl_expr *to_even = edit_by(ed, OP_ADD, edit_by(ed, OP_AND, edit_by(ed, OP_SHR, size, 2), 1), 1);
    sl_expr *exponent = edit_op(ed, OP_SUB, edit_by(ed, OP_MUL, lead.place, DIGIT_BITS),
                                edit_convert(ed, OP_CAST, TYPE_WORKING, zeros));
    exponent = edit_by(ed, OP_ADD, exponent, DIGIT_BITS - 1 + a->least_exponent - fraction_bits);
    sl_expr *result = encoded(ed, type, edit_by(ed, OP_SHR, edit_op(ed, OP_ADD, size, to_even), 2), exponent);
    result = edit_select(ed, edit_by(ed, OP_EQ, size, 0), edit_number(ed, 0), result);
    sl_expr *sign = edit_by(ed, OP_SHL, edit_convert(ed, OP_CAST, word, lead.is_negative), type.bits - 1);
    result = edit_convert(ed, OP_BITS, type, edit_op(ed, OP_OR, sign, edit_convert(ed, OP_CAST, word, result)));
    if (a->count == a->digit_count)
        return result;
    sl_expr *falls = edit_by(ed, OP_NE, limbs[a->digit_count + FALLS], 0);
    return edit_select(ed, edit_by(ed, OP_NE, limbs[a->digit_count + RISES], 0),
                       edit_select(ed, falls, edit_constant(ed, type, value_of_real(type, NAN)),
                                   edit_constant(ed, type, value_of_real(type, INFINITY))),
                       edit_select(ed, falls, edit_constant(ed, type, value_of_real(type, -INFINITY)), result));
}
