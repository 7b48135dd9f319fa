/* Operators on formulas. Constants are folded, and what is static is spelt in the forms that the planner can read. */
#include "frontends/c/formulas/formulas.h"

/* isl is not asked whether a select of deeper operands is a minimum or a maximum. */
enum { DEEPEST_COMPARED = 8 };

static bool is_float(sl_type type)
{
    return type.kind == SL_FLOAT;
}

static datum bits_of(const struct formula *constant, sl_type type)
{
    return value_wrap(type, constant->value);
}

static bool is_truth(const struct formula *formula)
{
    return type_equal(formula->type, TYPE_BOOL) || formula_is(formula, 0) || formula_is(formula, 1);
}

static struct bounds bounds_in(const struct formula *formula, sl_type type)
{
    struct range whole = type_range(type), range = {MAX(formula->range.lo, whole.lo), MIN(formula->range.hi, whole.hi)};
    return is_float(type) || range.lo > range.hi ? bounds_of_type(type) : bounds_of_range(range);
}

/* The operator as it stands, unless its operands are constants. A unary one has b == a. */
static struct formula *operation(struct formulas *f, enum op op, sl_type type, sl_type operand_type, struct formula *a,
                                 struct formula *b)
{
    const sl_type types[] = {operand_type, op == OP_SHL || op == OP_SHR ? b->type : operand_type};
    if (formula_is_constant(a) && formula_is_constant(b))
        return formula_constant(f, type,
                                op_evaluate(op, type, types, (datum[]){bits_of(a, types[0]), bits_of(b, types[1])}));
    struct formula formula = {.kind = FORMULA_OPERATION,
                              .op = op,
                              .type = type,
                              .operand_type = operand_type,
                              .count = op_operands(op),
                              .args = (struct formula *[]){a, b},
                              .range = type_range(type)};
    if (!is_float(type) && !is_float(operand_type) && op != OP_CAST)
        formula.range =
            op_bounds(op, type, types, (struct bounds[]){bounds_in(a, types[0]), bounds_in(b, types[1])}).range;
    return formula_make(f, formula);
}

/* ---- Casts ---- */

static bool provably_fits(struct formulas *f, struct formula *formula, sl_type type)
{
    struct range range = type_range(type);
    return (formula->range.lo >= range.lo ||
            formulas_prove(f, formula_exact(f, OP_LE, formula_integer(f, range.lo), formula))) &&
           (formula->range.hi <= range.hi ||
            formulas_prove(f, formula_exact(f, OP_LE, formula, formula_integer(f, range.hi))));
}

struct formula *formula_cast(struct formulas *f, sl_type type, struct formula *a)
{
    if (type_equal(type, TYPE_BOOL))
        return formula_truth(f, a);
    if (is_float(type) || is_float(a->type))
        return type_equal(type, a->type) ? a : operation(f, OP_CAST, type, a->type, a, a);
    if (a->kind == FORMULA_INTEGER)
        return formula_constant(f, type, value_wrap(type, a->value));
    if (formula_fits(a, type))
        return a;
    struct formula *plain = a->is_data ? a : formula_unwrapped(f, a, type.bits);
    if (plain->kind == FORMULA_INTEGER)
        return formula_cast(f, type, plain);
    return !a->is_data && provably_fits(f, plain, type) ? plain
                                                        : operation(f, OP_CAST, type, plain->type, plain, plain);
}

/* ---- Static operands ---- */

static sl_type working_type(sl_type type, const struct formula *a, const struct formula *b)
{
    return formula_fits(a, TYPE_INDEX) && formula_fits(b, TYPE_INDEX) ? TYPE_INDEX : type;
}

/* An int that has become unsigned, so that it is huge where it was negative. */
static bool hides_sign(const struct formula *formula)
{
    return formula_is_wrap(formula) && formula->type.kind == SL_UINT && formula->type.bits >= 32 &&
           formula_fits(formula->args[0], TYPE_INDEX);
}

static struct formula *static_comparison(struct formulas *f, enum op op, sl_type type, struct formula *a,
                                         struct formula *b)
{
    struct range gap = formula_sub(f, b, a)->range;
    bool is_equal = !gap.lo && !gap.hi, differs = gap.lo > 0 || gap.hi < 0;
    bool always = op == OP_EQ ? is_equal : op == OP_NE ? differs : gap.lo >= (op == OP_LT);
    bool never = op == OP_EQ ? differs : op == OP_NE ? is_equal : gap.hi < (op == OP_LT);
    if (always || never)
        return formula_integer(f, always);
    /* (unsigned)x < n is the usual test for 0 <= x < n. */
    if ((op == OP_LT || op == OP_LE) && hides_sign(a) && formula_fits(b, SL_U(31)))
        return formula_and(f, formula_exact(f, OP_LE, formula_integer(f, 0), a->args[0]),
                           formula_exact(f, op, a->args[0], b));
    if ((op == OP_EQ || op == OP_NE) && hides_sign(a) && b->kind == FORMULA_INTEGER)
        return formula_exact(f, op, a->args[0], formula_unwrapped(f, b, a->type.bits));
    struct formula formula = {.kind = FORMULA_OPERATION,
                              .op = op,
                              .type = TYPE_BOOL,
                              .operand_type = working_type(type, a, b),
                              .count = 2,
                              .args = (struct formula *[]){a, b},
                              .range = {0, 1}};
    return formula_make(f, formula);
}

struct formula *formula_within(struct formulas *f, struct formula *index, struct formula *extent)
{
    return formula_and(f, formula_exact(f, OP_LE, formula_integer(f, 0), index),
                       formula_exact(f, OP_LT, index, extent));
}

bool formula_split(struct formulas *f, struct formula *offset, struct formula *length, struct formula **row,
                   struct formula **column)
{
    struct formula *rest, *quotient = formula_quotient(f, offset, length, &rest);
    static const int shifts[] = {0, 1, -1};
    for (int i = 0; i < COUNT_OF(shifts); i++) {
        *row = formula_plus(f, quotient, shifts[i]);
        *column = formula_sub(f, rest, formula_scale(f, length, shifts[i]));
        if (formulas_prove(f, formula_within(f, *column, length)))
            return true;
    }
    return false;
}

static bool is_small_divisor(const struct formula *formula)
{
    return formula->kind == FORMULA_INTEGER && formula->value > 0 && formula->value <= INT32_MAX;
}

/* A remainder by a size, as in (x + dx + w) % w, is a choice between a few differences if the dividend stays near the
 * size. NULL if it may not. */
static struct formula *nearby_remainder(struct formulas *f, struct formula *a, struct formula *size)
{
    struct formula *twice = formula_scale(f, size, 2);
    if (size->varies || size->kind == FORMULA_INTEGER || !a->varies || !formula_fits(twice, SL_I(30)) ||
        !formulas_prove(f, formula_within(f, formula_add(f, a, size), formula_scale(f, size, 4))))
        return NULL;
    struct formula *rest = formula_sub(f, a, twice);
    for (int times = 1; times >= -1; times--)
        rest = formula_select(f, TYPE_LONG, formula_exact(f, OP_LT, a, formula_scale(f, size, times + 1)),
                              formula_sub(f, a, formula_scale(f, size, times)), rest);
    return rest;
}

static struct formula *static_division(struct formulas *f, enum op op, sl_type type, struct formula *a,
                                       struct formula *b)
{
    struct formula *row, *column;
    if (formula_is(b, 1))
        return op == OP_DIV ? a : formula_integer(f, 0);
    if (a->kind == FORMULA_INTEGER && b->kind == FORMULA_INTEGER)
        return formula_integer(f, (op == OP_DIV ? wide_div : wide_mod)(a->value, b->value));
    if (op == OP_DIV && formula_is_operation(a, OP_DIV) && is_small_divisor(b) && is_small_divisor(a->args[1]) &&
        is_small_divisor(formula_mul(f, a->args[1], b)))
        return static_division(f, op, a->type, a->args[0], formula_mul(f, a->args[1], b));
    if (!b->varies && !formula_is(formula_quotient(f, a, b, &column), 0) && formula_split(f, a, b, &row, &column))
        return op == OP_DIV ? row : column;
    if (a->range.lo >= 0 && a->range.hi < b->range.lo)
        return op == OP_DIV ? formula_integer(f, 0) : a;
    column = op == OP_MOD ? nearby_remainder(f, a, b) : NULL;
    return column ? column : operation(f, op, working_type(type, a, b), working_type(type, a, b), a, b);
}

static struct formula *static_extreme(struct formulas *f, enum op op, sl_type type, struct formula *a,
                                      struct formula *b)
{
    if (formulas_prove(f, formula_exact(f, OP_LE, a, b)))
        return op == OP_MIN ? a : b;
    if (formulas_prove(f, formula_exact(f, OP_LE, b, a)))
        return op == OP_MIN ? b : a;
    return operation(f, op, working_type(type, a, b), working_type(type, a, b), a, b);
}

static bool is_power_of_two(wide value)
{
    return value > 0 && !(value & (value - 1));
}

/* A mask of low bits is a remainder, and one of high bits rounds down. NULL for any other. */
static struct formula *static_mask(struct formulas *f, sl_type type, struct formula *a, const struct formula *mask)
{
    if (mask->kind != FORMULA_INTEGER)
        return NULL;
    wide step = -value_number(SL_I(type.bits), value_wrap(SL_I(type.bits), mask->value));
    struct formula *plain = formula_unwrapped(f, a, 32);
    if (mask->value < INT32_MAX && is_power_of_two(mask->value + 1))
        return static_division(f, OP_MOD, type, formula_fits(plain, TYPE_INDEX) ? plain : a,
                               formula_integer(f, mask->value + 1));
    if (step <= INT32_MAX && is_power_of_two(step))
        return formula_scale(f, static_division(f, OP_DIV, type, a, formula_integer(f, step)), step);
    return NULL;
}

/* NULL where the operator has no better form. */
static struct formula *static_binary(struct formulas *f, enum op op, sl_type type, struct formula *a, struct formula *b)
{
    enum { LONGEST_SHIFT = 30 };
    bool is_short_shift = b->kind == FORMULA_INTEGER && b->value >= 0 && b->value <= LONGEST_SHIFT;
    switch (op) {
    case OP_ADD:
    case OP_SUB:
        return formula_cast(f, type, (op == OP_ADD ? formula_add : formula_sub)(f, a, b));
    case OP_MUL:
        if (!formula_can_multiply(a, b)) {
            a = formula_unwrapped(f, a, type.bits);
            b = formula_unwrapped(f, b, type.bits);
        }
        return formula_can_multiply(a, b) ? formula_cast(f, type, formula_mul(f, a, b)) : NULL;
    case OP_SHL:
    case OP_SHR:
        return is_short_shift
                   ? static_binary(f, op == OP_SHL ? OP_MUL : OP_DIV, type, a, formula_integer(f, 1 << b->value))
                   : NULL;
    case OP_DIV:
    case OP_MOD:
        return static_division(f, op, type, a, b);
    case OP_MIN:
    case OP_MAX:
        return static_extreme(f, op, type, a, b);
    case OP_AND:
        return a->kind == FORMULA_INTEGER ? static_mask(f, type, b, a) : static_mask(f, type, a, b);
    default:
        return op_is_comparison(op) ? static_comparison(f, op, type, a, b) : NULL;
    }
}

/* ---- Any operands ---- */

struct formula *formula_unary(struct formulas *f, enum op op, sl_type type, struct formula *a)
{
    if (formula_is_static(a) && (op == OP_NEG || op == OP_NOT))
        return formula_cast(f, type, formula_plus(f, formula_scale(f, a, -1), -(op == OP_NOT)));
    if (formula_is_static(a) && op == OP_ABS)
        return formula_exact(f, OP_MAX, a, formula_scale(f, a, -1));
    return operation(f, op, op == OP_ABS && type.kind == SL_INT ? SL_U(type.bits) : type, type, a, a);
}

struct formula *formula_binary(struct formulas *f, enum op op, sl_type type, struct formula *a, struct formula *b)
{
    bool is_logical = (op == OP_AND || op == OP_OR) && !is_float(type) && is_truth(a) && is_truth(b);
    if (is_logical)
        return (op == OP_AND ? formula_and : formula_or)(f, a, b);
    struct formula *better = formula_is_static(a) && formula_is_static(b) ? static_binary(f, op, type, a, b) : NULL;
    if (better)
        return better;
    if ((op == OP_NE || op == OP_EQ) && type_equal(a->type, TYPE_BOOL) && formula_is(b, 0))
        return op == OP_NE ? a : formula_not(f, a);
    bool adds = op == OP_ADD || op == OP_OR || op == OP_XOR;
    if (formula_is(b, 0) ? adds || op == OP_SUB || op == OP_SHL || op == OP_SHR
                         : formula_is(b, 1) && (op == OP_MUL || op == OP_DIV))
        return a;
    if (formula_is(a, 0) ? adds : formula_is(a, 1) && op == OP_MUL)
        return b;
    return operation(f, op, op_is_comparison(op) ? TYPE_BOOL : type, type, a, b);
}

struct formula *formula_exact(struct formulas *f, enum op op, struct formula *a, struct formula *b)
{
    return formula_binary(f, op, working_type(TYPE_LONG, a, b), a, b);
}

/* ---- Truth values ---- */

struct formula *formula_truth(struct formulas *f, struct formula *a)
{
    if (a->kind == FORMULA_ADDRESS)
        return a->owner ? formula_integer(f, 1) : formula_truth(f, a->args[0]);
    if (a->is_pointer)
        return formula_select(f, TYPE_BOOL, a->args[0], formula_truth(f, a->args[1]), formula_truth(f, a->args[2]));
    return is_truth(a) ? a : formula_binary(f, OP_NE, a->type, a, formula_constant(f, a->type, 0));
}

struct formula *formula_not(struct formulas *f, struct formula *a)
{
    if (a->kind == FORMULA_INTEGER)
        return formula_integer(f, !a->value);
    if (formula_is_operation(a, OP_NOT))
        return a->args[0];
    if (formula_is_operation(a, OP_EQ) || formula_is_operation(a, OP_NE))
        return formula_binary(f, a->op == OP_EQ ? OP_NE : OP_EQ, a->operand_type, a->args[0], a->args[1]);
    if ((formula_is_operation(a, OP_LT) || formula_is_operation(a, OP_LE)) && !is_float(a->operand_type))
        return formula_binary(f, a->op == OP_LT ? OP_LE : OP_LT, a->operand_type, a->args[1], a->args[0]);
    if (formula_is_operation(a, OP_AND) || formula_is_operation(a, OP_OR))
        return (a->op == OP_AND ? formula_or : formula_and)(f, formula_not(f, a->args[0]), formula_not(f, a->args[1]));
    return operation(f, OP_NOT, TYPE_BOOL, TYPE_BOOL, a, a);
}

static struct formula *junction(struct formulas *f, enum op op, struct formula *a, struct formula *b)
{
    int decisive = op == OP_OR;
    if (a == b || formula_is(a, decisive) || formula_is(b, !decisive))
        return a;
    if (formula_is(b, decisive) || formula_is(a, !decisive))
        return b;
    if (a->is_data || b->is_data) /* the second is evaluated only where it matters */
        return formula_make(f, (struct formula){.kind = FORMULA_OPERATION,
                                                .op = OP_SELECT,
                                                .type = TYPE_BOOL,
                                                .count = 3,
                                                .args = (struct formula *[]){a, decisive ? formula_integer(f, 1) : b,
                                                                             decisive ? b : formula_integer(f, 0)},
                                                .range = {0, 1}});
    return operation(f, op, TYPE_BOOL, TYPE_BOOL, a, b);
}

struct formula *formula_and(struct formulas *f, struct formula *a, struct formula *b)
{
    return junction(f, OP_AND, a, b);
}

struct formula *formula_or(struct formulas *f, struct formula *a, struct formula *b)
{
    return junction(f, OP_OR, a, b);
}

/* ---- Selects ---- */

static bool implies_order(struct formulas *f, struct formula *condition, struct formula *low, struct formula *high)
{
    return formulas_prove(f, formula_or(f, formula_not(f, condition), formula_exact(f, OP_LE, low, high)));
}

/* The select as a minimum or a maximum, or NULL. */
static struct formula *as_extreme(struct formulas *f, sl_type type, struct formula *condition, struct formula *a,
                                  struct formula *b)
{
    bool is_order =
        formula_is_operation(condition, OP_LT) || (formula_is_operation(condition, OP_LE) && !is_float(type));
    struct formula *low = is_order ? condition->args[0] : NULL, *high = is_order ? condition->args[1] : NULL;
    if ((a == low && b == high) || (a == high && b == low))
        return formula_binary(f, a == low ? OP_MIN : OP_MAX, is_float(type) ? type : condition->operand_type, a, b);
    if (is_float(type) || !is_order)
        return NULL;
    /* A clamp: x < lo ? lo : min(x, hi), and the like. */
    if (a == high && formula_is_operation(b, OP_MIN) && (b->args[0] == low || b->args[1] == low) &&
        a->range.hi <= b->args[b->args[0] == low]->range.lo)
        return formula_binary(f, OP_MAX, type, b, a);
    if (a == low && formula_is_operation(b, OP_MAX) && (b->args[0] == high || b->args[1] == high) &&
        a->range.lo >= b->args[b->args[0] == high]->range.hi)
        return formula_binary(f, OP_MIN, type, b, a);
    if (condition->is_data || a->is_data || b->is_data || MAX(a->depth, b->depth) > DEEPEST_COMPARED ||
        !formula_fits(a, TYPE_LONG) || !formula_fits(b, TYPE_LONG) ||
        (formula_is_constant(a) && formula_is_constant(b)))
        return NULL;
    struct formula *otherwise = formula_not(f, condition);
    if (implies_order(f, condition, a, b) && implies_order(f, otherwise, b, a))
        return formula_exact(f, OP_MIN, a, b);
    if (implies_order(f, condition, b, a) && implies_order(f, otherwise, a, b))
        return formula_exact(f, OP_MAX, a, b);
    return NULL;
}

struct formula *formula_select(struct formulas *f, sl_type type, struct formula *condition, struct formula *a,
                               struct formula *b)
{
    condition = a == b ? condition : formulas_decide(f, condition);
    if (a == b || condition->kind == FORMULA_INTEGER)
        return formula_is(condition, 0) ? b : a;
    if (a->kind == FORMULA_ADDRESS && b->kind == FORMULA_ADDRESS && a->owner == b->owner)
        return formula_address(f, a->owner, formula_select(f, TYPE_LONG, condition, a->args[0], b->args[0]));
    if (is_truth(a) && is_truth(b) && (formula_is_constant(a) || formula_is_constant(b))) {
        if (formula_is_constant(b))
            return formula_is(b, 0) ? formula_and(f, condition, a) : formula_or(f, formula_not(f, condition), a);
        return formula_is(a, 1) ? formula_or(f, condition, b) : formula_and(f, formula_not(f, condition), b);
    }
    struct formula *extreme = a->is_pointer ? NULL : as_extreme(f, type, condition, a, b);
    if (extreme)
        return extreme;
    type = is_truth(a) && is_truth(b) ? TYPE_BOOL : is_float(type) ? type : working_type(type, a, b);
    return formula_make(f, (struct formula){.kind = FORMULA_OPERATION,
                                            .op = OP_SELECT,
                                            .type = a->is_pointer ? TYPE_LONG : type,
                                            .count = 3,
                                            .args = (struct formula *[]){condition, a, b},
                                            .range = range_union(a->range, b->range),
                                            .is_pointer = a->is_pointer});
}
