/* C's conversions and operators on values. */
#include "frontends/c/machine/state.h"

#include <string.h>

static bool is_float(struct value value)
{
    return value.type->kind == CTYPE_NUMBER && value.type->number.kind == SL_FLOAT;
}

static struct value number(struct machine *m, sl_type type, struct formula *formula)
{
    return (struct value){number_type(m, type), formula, NULL};
}

/* A float that does not fit an integer type is undefined in C. Processors convert to an int or a long and then wrap,
 * and programs rely on that for narrow and for unsigned types. */
static struct formula *convert_number(struct machine *m, struct value value, sl_type type)
{
    bool has_detour = is_float(value) && type.kind != SL_FLOAT && type.bits > 1 && type.bits < 64;
    sl_type detour = type_equal(type, SL_U(32)) ? TYPE_LONG : TYPE_INDEX;
    return formula_cast(m->f, type, has_detour ? formula_cast(m->f, detour, value.formula) : value.formula);
}

struct value convert_value(struct machine *m, struct value value, const struct ctype *type)
{
    if (type->kind == CTYPE_OTHER)
        return refuse_type(m, type);
    if (type->kind == CTYPE_POINTER && formula_is(value.formula, 0))
        return (struct value){type, formula_address(m->f, NULL, value.formula), NULL};
    if (type->kind == CTYPE_NUMBER && value.type->kind == CTYPE_POINTER && type->number.bits == 1)
        return (struct value){type, formula_truth(m->f, value.formula), NULL};
    if (type->kind == CTYPE_VOID || (type->kind == value.type->kind && type->kind != CTYPE_NUMBER))
        return (struct value){type, value.formula, value.subscripts};
    if (type->kind != value.type->kind || value.formula->is_pointer)
        return refuse_node(
            m, "keep an index into the array in place of its address",
            "hardware has no addresses, so a pointer cannot become an integer, nor an integer a pointer");
    return (struct value){type, convert_number(m, value, type->number), NULL};
}

static sl_type promoted(sl_type type)
{
    return type.kind != SL_FLOAT && type.bits < TYPE_INDEX.bits ? TYPE_INDEX : type;
}

/* The usual arithmetic conversions. */
static sl_type common_type(sl_type a, sl_type b)
{
    a = promoted(a);
    b = promoted(b);
    if ((a.kind == SL_FLOAT) != (b.kind == SL_FLOAT))
        return a.kind == SL_FLOAT ? a : b;
    return a.bits != b.bits ? (a.bits > b.bits ? a : b) : a.kind == SL_UINT ? a : b;
}

struct value apply_prefix(struct machine *m, const char *name, struct value operand)
{
    if (name[0] == '!')
        return number(m, TYPE_INDEX, formula_not(m->f, formula_truth(m->f, operand.formula)));
    if (operand.type->kind != CTYPE_NUMBER || !strchr("+-~", name[0]))
        return refuse_type(m, operand.type);
    sl_type type = promoted(operand.type->number);
    return number(m, type,
                  name[0] == '+' ? operand.formula
                                 : formula_unary(m->f, name[0] == '-' ? OP_NEG : OP_NOT, type, operand.formula));
}

/* C divides towards zero. That is Euclidean division once a negative dividend has been raised by |b| - 1. */
static struct formula *truncating(struct formulas *f, enum op op, sl_type type, struct formula *a, struct formula *b)
{
    struct formula *zero = formula_integer(f, 0), *rest;
    bool is_multiple =
        formula_is_static(a) && b->kind == FORMULA_INTEGER && (formula_quotient(f, a, b, &rest), formula_is(rest, 0));
    if (a->range.lo >= 0 || is_multiple || formulas_prove(f, formula_binary(f, OP_LE, type, zero, a)))
        return formula_binary(f, op, type, a, b);
    struct formula *size = b->range.lo >= 0 ? b : formula_cast(f, type, formula_unary(f, OP_ABS, type, b));
    struct formula *raise = formula_binary(f, OP_SUB, type, size, formula_integer(f, 1));
    struct formula *bias = formula_select(f, type, formula_binary(f, OP_LT, type, a, zero), raise, zero);
    struct formula *result = formula_binary(f, op, type, formula_binary(f, OP_ADD, type, a, bias), b);
    return op == OP_DIV ? result : formula_binary(f, OP_SUB, type, result, bias);
}

/* A trial goes on past a pointer that it has lost track of, which may equal any other. */
static bool is_lost(const struct formula *address)
{
    return !address->owner && address->is_data;
}

static struct formula *same_object(struct machine *m, struct formula *address, const void *context)
{
    const struct formula *other = context;
    return formula_integer(m->f, address->owner == other->owner || is_lost(address) || is_lost(other));
}

static struct formula *shares_object(struct machine *m, struct formula *address, const void *pointer)
{
    return map_addresses(m, (struct formula *)pointer, same_object, address);
}

static struct formula *exact_offset(struct machine *m, struct formula *address, const void *unused)
{
    (void)m, (void)unused;
    return address->args[0];
}

static struct formula *target_size(struct machine *m, struct formula *address, const void *type)
{
    return elements_in(m, type, address->owner);
}

static struct value between_pointers(struct machine *m, enum op op, struct value left, struct value right)
{
    struct formulas *f = m->f;
    right = convert_value(m, right, left.type->kind == CTYPE_POINTER ? left.type : right.type);
    left = convert_value(m, left, right.type);
    struct formula *a = map_addresses(m, left.formula, exact_offset, NULL),
                   *b = map_addresses(m, right.formula, exact_offset, NULL);
    if (op == OP_SUB && left.type->kind == CTYPE_POINTER) {
        struct formula *size = map_addresses(m, left.formula, target_size, left.type->target);
        return number(m, TYPE_LONG, formula_exact(f, OP_DIV, formula_sub(f, a, b), size));
    }
    if (op != OP_EQ && op != OP_NE)
        return number(m, TYPE_INDEX, formula_exact(f, op, a, b));
    struct formula *is_equal =
        formula_and(f, map_addresses(m, left.formula, shares_object, right.formula), formula_exact(f, OP_EQ, a, b));
    return number(m, TYPE_INDEX, op == OP_EQ ? is_equal : formula_not(f, is_equal));
}

static struct value on_pointers(struct machine *m, enum op op, struct value left, struct value right)
{
    if (op == OP_ADD)
        return left.type->kind == CTYPE_POINTER ? pointer_plus(m, left, right.formula)
                                                : pointer_plus(m, right, left.formula);
    if (op == OP_SUB && right.type->kind == CTYPE_NUMBER)
        return pointer_plus(m, left, formula_scale(m->f, right.formula, -1));
    return between_pointers(m, op, left, right);
}

static void note_factor(struct machine *m, struct formula *factor, const struct formula *other)
{
    VEC_EACH(known, m->execution->factors)
        if (known == factor)
            return;
    if (!m->trials && !factor->varies && other->varies && formula_is_static(other))
        VEC_PUSH(m->arena, m->execution->factors, factor);
}

/* The checkers report each float + and - with its own place and text, so its formula has its node as its owner. */
static struct formula *with_source(struct machine *m, struct formula *formula)
{
    if (formula->type.kind != SL_FLOAT ||
        !(formula_is_operation(formula, OP_ADD) || formula_is_operation(formula, OP_SUB)))
        return formula;
    struct formula quoted = *formula;
    quoted.owner = (void *)m->place;
    return formula_make(m->f, quoted);
}

struct value apply_binary(struct machine *m, const char *name, struct value left, struct value right)
{
    if (name[0] == '>' && name[1] != '>')
        return apply_binary(m, name[1] ? "<=" : "<", right, left);
    enum op op = OP_ADD;
    while (op < OP_SELECT && !(op_is_infix(op) && strcmp(op_name(op), name) == 0))
        op++;
    if (left.type->kind == CTYPE_POINTER || right.type->kind == CTYPE_POINTER)
        return on_pointers(m, op, left, right);
    if (left.type->kind != CTYPE_NUMBER || right.type->kind != CTYPE_NUMBER || op == OP_SELECT)
        return refuse_type(m, left.type->kind != CTYPE_NUMBER ? left.type : right.type);
    bool is_shift = op == OP_SHL || op == OP_SHR;
    sl_type type = is_shift ? promoted(left.type->number) : common_type(left.type->number, right.type->number);
    struct formula *a = formula_cast(m->f, type, left.formula),
                   *b = is_shift ? right.formula : formula_cast(m->f, type, right.formula);
    if (op == OP_MUL && type.kind != SL_FLOAT) {
        note_factor(m, a, b);
        note_factor(m, b, a);
    }
    if ((op == OP_DIV || op == OP_MOD) && !m->trials && formula_is_static(a) && b->kind == FORMULA_SIZE)
        split_into_rows(m->execution, a, b);
    if ((op == OP_DIV || op == OP_MOD) && type.kind == SL_INT)
        return number(m, type, truncating(m->f, op, type, a, b));
    return number(m, op_is_comparison(op) ? TYPE_INDEX : type, with_source(m, formula_binary(m->f, op, type, a, b)));
}
