/* Leaves, and polynomials in their normal form. */
#include "frontends/c/formulas/formulas.h"

#include <math.h>

/* No polynomial's value passes this, so that sums of them fit a `wide`. */
static const double LARGEST = 0x1p96;

enum { MOST_MONOMIALS = 64 };

static void **slot_for(struct formulas *f, const struct formula *formula)
{
    enum { HEAD = 4, USUAL = 32 };
    int count = HEAD + 2 * formula->count;
    wide usual[USUAL], *key = count <= USUAL ? usual : NEW_ARRAY(f->arena, wide, count);
    key[0] = formula->kind | formula->op << 4 | formula->type.kind << 12 | formula->type.bits << 14 |
             formula->operand_type.kind << 22 | (wide)formula->operand_type.bits << 24 |
             (wide)(uintptr_t)formula->owner << 32;
    key[1] = formula->value;
    key[2] = formula->range.lo;
    key[3] = formula->range.hi;
    for (int i = 0; i < formula->count; i++) {
        key[HEAD + 2 * i] = formula->args[i]->id;
        key[HEAD + 2 * i + 1] = formula->coefficients ? formula->coefficients[i] : 0;
    }
    return map_slot(f->arena, &f->shared, key, sizeof *key * (size_t)count);
}

struct formula *formula_make(struct formulas *f, struct formula formula)
{
    void **slot = slot_for(f, &formula);
    if (*slot)
        return *slot;
    formula.id = f->count++;
    formula.args = arena_copy(f->arena, formula.args, sizeof *formula.args * (size_t)formula.count);
    formula.is_data = formula.kind == FORMULA_PARAMETER || formula.kind == FORMULA_READ ||
                      (formula.type.kind == SL_FLOAT && formula.kind != FORMULA_REAL);
    formula.has_unknown = formula.kind == FORMULA_UNKNOWN;
    formula.varies = formula.is_data || formula.has_unknown || formula.kind == FORMULA_COUNTER;
    formula.has_wrap = formula_is_wrap(&formula);
    for (int i = 0; i < formula.count; i++) {
        formula.is_data |= formula.args[i]->is_data;
        formula.varies |= formula.args[i]->varies;
        formula.has_unknown |= formula.args[i]->has_unknown;
        formula.has_wrap |= formula.args[i]->has_wrap;
        formula.depth = MAX(formula.depth, formula.args[i]->depth + 1);
        formula.divisions = MAX(formula.divisions, formula.args[i]->divisions);
    }
    formula.divisions +=
        formula_is_wrap(&formula) || formula_is_operation(&formula, OP_DIV) || formula_is_operation(&formula, OP_MOD);
    return *slot = arena_copy(f->arena, &formula, sizeof formula);
}

static sl_type type_for(struct range range)
{
    return range_covers(type_range(TYPE_INDEX), range)                         ? TYPE_INDEX
           : range_covers(type_range(SL_U(64)), range) && range.hi > INT64_MAX ? SL_U(64)
                                                                               : TYPE_LONG;
}

struct formula *formula_integer(struct formulas *f, wide value)
{
    struct range range = {value, value};
    return formula_make(
        f, (struct formula){.kind = FORMULA_INTEGER, .type = type_for(range), .value = value, .range = range});
}

struct formula *formula_constant(struct formulas *f, sl_type type, datum value)
{
    if (type.kind != SL_FLOAT)
        return formula_integer(f, value_number(type, value));
    return formula_make(
        f, (struct formula){
               .kind = FORMULA_REAL, .type = type, .value = value_number(type, value), .range = type_range(type)});
}

struct formula *formula_leaf(struct formulas *f, enum formula_kind kind, sl_type type, struct range range, void *owner)
{
    return formula_make(f, (struct formula){.kind = kind, .type = type, .range = range, .owner = owner});
}

struct formula *formula_address(struct formulas *f, void *owner, struct formula *offset)
{
    return formula_make(
        f, (struct formula){.kind = FORMULA_ADDRESS, .owner = owner, .count = 1, .args = &offset, .is_pointer = true});
}

bool formula_is(const struct formula *formula, wide value)
{
    return formula->kind == FORMULA_INTEGER && formula->value == value;
}

bool formula_is_constant(const struct formula *formula)
{
    return formula->kind == FORMULA_INTEGER || formula->kind == FORMULA_REAL;
}

bool formula_is_static(const struct formula *formula)
{
    return !formula->is_data && !formula->is_pointer && formula->kind != FORMULA_REAL;
}

bool formula_is_operation(const struct formula *formula, enum op op)
{
    return formula->kind == FORMULA_OPERATION && formula->op == op;
}

bool formula_is_wrap(const struct formula *formula)
{
    return formula_is_operation(formula, OP_CAST) && formula->type.kind != SL_FLOAT &&
           formula->operand_type.kind != SL_FLOAT;
}

bool formula_fits(const struct formula *formula, sl_type type)
{
    return range_covers(type_range(type), formula->range);
}

static void collect_parts(struct formulas *f, struct formula *formula, enum formula_kind kind, formula_list *parts)
{
    if (formula->visit == f->visits)
        return;
    formula->visit = f->visits;
    if (formula->kind == kind)
        VEC_PUSH(f->arena, *parts, formula);
    for (int i = 0; i < formula->count; i++)
        collect_parts(f, formula->args[i], kind, parts);
}

formula_list formula_parts(struct formulas *f, struct formula *formula, enum formula_kind kind)
{
    formula_list parts = {0};
    f->visits++;
    collect_parts(f, formula, kind, &parts);
    return parts;
}

bool formula_holds(struct formulas *f, struct formula *formula, const struct formula *leaf)
{
    formula_list parts = formula_parts(f, formula, leaf->kind);
    VEC_EACH(part, parts)
        if (part == leaf)
            return true;
    return false;
}

/* ---- Sums ---- */

struct formula formula_as_sum(struct formulas *f, struct formula *formula)
{
    if (formula->kind == FORMULA_SUM || formula->kind == FORMULA_INTEGER)
        return *formula;
    return (struct formula){.count = 1,
                            .args = arena_copy(f->arena, &formula, sizeof formula),
                            .coefficients = arena_copy(f->arena, &(wide){1}, sizeof(wide))};
}

static struct range range_product(struct range a, struct range b)
{
    wide corners[] = {a.lo * b.lo, a.lo * b.hi, a.hi * b.lo, a.hi * b.hi};
    struct range range = {corners[0], corners[0]};
    for (int i = 1; i < COUNT_OF(corners); i++)
        range = range_union(range, (struct range){corners[i], corners[i]});
    return range;
}

/* a + b * factor */
static struct formula *combine(struct formulas *f, struct formula *a, struct formula *b, wide factor)
{
    struct formula x = formula_as_sum(f, a), y = formula_as_sum(f, b);
    struct formula sum = {.kind = FORMULA_SUM,
                          .value = x.value + y.value * factor,
                          .args = NEW_ARRAY(f->arena, struct formula *, x.count + y.count),
                          .coefficients = NEW_ARRAY(f->arena, wide, x.count + y.count)};
    sum.range = (struct range){sum.value, sum.value};
    for (int i = 0, j = 0; i < x.count || j < y.count;) {
        struct formula *next = j == y.count || (i < x.count && x.args[i]->id <= y.args[j]->id) ? x.args[i] : y.args[j];
        wide coefficient = i < x.count && x.args[i] == next ? x.coefficients[i++] : 0;
        coefficient += j < y.count && y.args[j] == next ? y.coefficients[j++] * factor : 0;
        if (!coefficient)
            continue;
        struct range part = range_product(next->range, (struct range){coefficient, coefficient});
        sum.range = (struct range){sum.range.lo + part.lo, sum.range.hi + part.hi};
        sum.args[sum.count] = next;
        sum.coefficients[sum.count++] = coefficient;
    }
    if (!sum.count)
        return formula_integer(f, sum.value);
    sum.type = type_for(sum.range);
    return sum.count == 1 && !sum.value && sum.coefficients[0] == 1 ? sum.args[0] : formula_make(f, sum);
}

struct formula *formula_add(struct formulas *f, struct formula *a, struct formula *b)
{
    return formula_is(a, 0) ? b : formula_is(b, 0) ? a : combine(f, a, b, 1);
}

struct formula *formula_sub(struct formulas *f, struct formula *a, struct formula *b)
{
    return combine(f, a, b, -1);
}

struct formula *formula_plus(struct formulas *f, struct formula *a, wide b)
{
    return formula_add(f, a, formula_integer(f, b));
}

struct formula *formula_scale(struct formulas *f, struct formula *a, wide factor)
{
    return factor == 1 ? a : combine(f, formula_integer(f, 0), a, factor);
}

/* ---- Products ---- */

/* No less than any value of the formula, or of any part of it as a polynomial. */
static double magnitude(const struct formula *formula)
{
    double size = formula->kind == FORMULA_SUM ? fabs((double)formula->value) : 1;
    for (int i = 0; formula->kind == FORMULA_SUM && i < formula->count; i++)
        size += fabs((double)formula->coefficients[i]) * magnitude(formula->args[i]);
    return fmax(size, fmax(fabs((double)formula->range.lo), fabs((double)formula->range.hi)));
}

bool formula_can_multiply(const struct formula *a, const struct formula *b)
{
    return magnitude(a) * magnitude(b) < LARGEST;
}

formula_list formula_factors(struct formulas *f, struct formula *formula)
{
    formula_list factors = {0};
    for (int i = 0; i < (formula->kind == FORMULA_PRODUCT ? formula->count : !formula_is(formula, 1)); i++)
        VEC_PUSH(f->arena, factors, formula->kind == FORMULA_PRODUCT ? formula->args[i] : formula);
    return factors;
}

static struct formula *product_of(struct formulas *f, formula_list factors)
{
    if (factors.count <= 1)
        return factors.count ? factors.at[0] : formula_integer(f, 1);
    struct range range = {1, 1};
    VEC_EACH(factor, factors) {
        int at = factor_at;
        for (; at > 0 && factors.at[at - 1]->id > factor->id; at--)
            factors.at[at] = factors.at[at - 1];
        factors.at[at] = factor;
        range = range_product(range, factor->range);
    }
    if (factors.count == 2 && factors.at[0] == factors.at[1])
        range.lo = MAX(range.lo, 0);
    return formula_make(f, (struct formula){.kind = FORMULA_PRODUCT,
                                            .type = type_for(range),
                                            .count = factors.count,
                                            .args = factors.at,
                                            .range = range});
}

static struct formula *monomial_product(struct formulas *f, struct formula *a, struct formula *b)
{
    formula_list factors = formula_factors(f, a), others = formula_factors(f, b);
    VEC_EACH(factor, others)
        VEC_PUSH(f->arena, factors, factor);
    return product_of(f, factors);
}

/* Two sums of counters are not multiplied out. No index needs that, and it would cost multipliers. */
struct formula *formula_mul(struct formulas *f, struct formula *a, struct formula *b)
{
    if (a->kind == FORMULA_INTEGER || b->kind == FORMULA_INTEGER)
        return a->kind == FORMULA_INTEGER ? formula_scale(f, b, a->value) : formula_scale(f, a, b->value);
    struct formula x = formula_as_sum(f, a), y = formula_as_sum(f, b);
    bool are_monomials = x.count == 1 && !x.value && y.count == 1 && !y.value;
    if (!are_monomials && ((a->varies && b->varies) || x.count * y.count > MOST_MONOMIALS))
        return monomial_product(f, a, b);
    struct formula *sum = formula_scale(f, b, x.value);
    for (int i = 0; i < x.count; i++) {
        sum = combine(f, sum, x.args[i], x.coefficients[i] * y.value);
        for (int j = 0; j < y.count; j++)
            sum = combine(f, sum, monomial_product(f, x.args[i], y.args[j]), x.coefficients[i] * y.coefficients[j]);
    }
    return sum;
}

/* NULL if `divisor` has a factor that `monomial` lacks. */
static struct formula *monomial_quotient(struct formulas *f, struct formula *monomial, struct formula *divisor)
{
    formula_list factors = formula_factors(f, monomial), wanted = formula_factors(f, divisor);
    VEC_EACH(factor, wanted) {
        int at = 0;
        while (at < factors.count && factors.at[at] != factor)
            at++;
        if (at == factors.count)
            return NULL;
        factors.at[at] = factors.at[--factors.count];
    }
    return product_of(f, factors);
}

/* One step of long division: what the divisor's leading monomial goes into. */
static struct formula *leading_quotient(struct formulas *f, struct formula *formula, struct formula *divisor)
{
    struct formula sum = formula_as_sum(f, formula), by = formula_as_sum(f, divisor);
    struct formula *leader = formula_integer(f, 1);
    wide scale = by.value;
    for (int i = 0; i < by.count; i++) {
        if (formula_factors(f, by.args[i]).count < formula_factors(f, leader).count)
            continue;
        leader = by.args[i];
        scale = by.coefficients[i];
    }
    struct formula *quotient = formula_integer(f, by.count ? 0 : wide_div(sum.value, scale));
    for (int i = 0; scale && i < sum.count; i++) {
        struct formula *part = sum.coefficients[i] % scale ? NULL : monomial_quotient(f, sum.args[i], leader);
        quotient = part ? combine(f, quotient, part, sum.coefficients[i] / scale) : quotient;
    }
    return formula_can_multiply(quotient, divisor) ? quotient : formula_integer(f, 0);
}

struct formula *formula_quotient(struct formulas *f, struct formula *formula, struct formula *divisor,
                                 struct formula **rest)
{
    enum { HIGHEST_DEGREE = 6 };
    struct formula *quotient = formula_integer(f, 0);
    *rest = formula;
    for (int degree = 0; degree < HIGHEST_DEGREE; degree++) {
        struct formula *part = leading_quotient(f, *rest, divisor);
        if (formula_is(part, 0))
            break;
        quotient = formula_add(f, quotient, part);
        *rest = formula_sub(f, *rest, formula_mul(f, part, divisor));
    }
    return quotient;
}

/* ---- Arithmetic modulo a power of two ---- */

static struct formula *residue(struct formulas *f, wide value, int bits)
{
    return formula_integer(f, value_number(SL_I(bits), value_wrap(SL_I(bits), value)));
}

struct formula *formula_unwrapped(struct formulas *f, struct formula *formula, int bits)
{
    if (formula->kind == FORMULA_INTEGER)
        return residue(f, formula->value, bits);
    if (formula_is_wrap(formula) && formula->type.bits >= bits && !formula->is_data)
        return formula_unwrapped(f, formula->args[0], bits);
    if (formula->kind != FORMULA_SUM && formula->kind != FORMULA_PRODUCT)
        return formula;
    bool is_sum = formula->kind == FORMULA_SUM;
    struct formula *result = is_sum ? residue(f, formula->value, bits) : formula_integer(f, 1);
    for (int i = 0; i < formula->count; i++) {
        struct formula *part = formula_unwrapped(f, formula->args[i], bits);
        struct formula *factor = is_sum ? residue(f, formula->coefficients[i], bits) : result;
        if (!formula_can_multiply(part, factor))
            return formula;
        result = is_sum ? formula_add(f, result, formula_mul(f, part, factor)) : formula_mul(f, part, factor);
    }
    return result;
}
