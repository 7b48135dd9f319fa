/* Notes where each integer from outside is used, which decides whether it becomes a size, a count or a parameter. */
#include "frontends/c/machine/state.h"

enum use { USE_IN_INDEX, USE_AS_STRIDE, USE_LENGTHENING, USE_SHORTENING, USE_IN_GUARD };

void give_role(struct formulas *f, struct formula *formula, int role)
{
    formula_list sizes = formula_parts(f, formula, FORMULA_SIZE);
    VEC_EACH(size, sizes)
        ((struct outside *)size->owner)->roles |= role;
}

/* A hash of a counter is no more readable for knowing its seed's range, and a seed may have any value. */
static bool scrambles(const struct formula *formula)
{
    bool is_bitwise = formula->op == OP_XOR || formula->op == OP_AND || formula->op == OP_OR;
    bool folds = formula->op == OP_MOD || (formula->op == OP_CAST && formula->type.bits < 32);
    return formula->kind == FORMULA_OPERATION && !type_equal(formula->type, TYPE_BOOL) &&
           (is_bitwise || (folds && !formula_is_affine(formula->args[0])));
}

static enum use use_of_operand(const struct formula *formula, int i, enum use use)
{
    bool is_divisor = i == 1 && (formula_is_operation(formula, OP_DIV) || formula_is_operation(formula, OP_MOD));
    bool is_factor =
        formula->kind == FORMULA_PRODUCT || is_divisor || (i == 1 && formula_is_operation(formula, OP_SHL));
    if (use == USE_IN_INDEX || use == USE_AS_STRIDE)
        return is_factor && !formula->args[i]->varies && (formula->varies || is_divisor) &&
                       formula->args[i]->kind == FORMULA_SIZE
                   ? USE_AS_STRIDE
                   : USE_IN_INDEX;
    if (formula->kind == FORMULA_SUM && formula->coefficients[i] < 0)
        return use == USE_LENGTHENING ? USE_SHORTENING : USE_LENGTHENING;
    return is_factor ? USE_LENGTHENING : formula_is_operation(formula, OP_SELECT) && !i ? USE_SHORTENING : use;
}

static void note_use(struct machine *m, struct formula *formula, enum use use)
{
    static const int roles[] = {[USE_IN_INDEX] = ROLE_OFFSET,
                                [USE_AS_STRIDE] = ROLE_OFFSET | ROLE_LENGTH,
                                [USE_LENGTHENING] = ROLE_BOUND | ROLE_LENGTH,
                                [USE_SHORTENING] = ROLE_BOUND,
                                [USE_IN_GUARD] = 0};
    const int key[] = {formula->id, use};
    void **seen = m->trials ? NULL : map_slot(m->arena, &m->roles_given, key, sizeof key);
    if (!seen || *seen)
        return;
    *seen = formula;
    if (formula->kind == FORMULA_SIZE)
        ((struct outside *)formula->owner)->roles |= roles[use];
    if (use == USE_IN_GUARD && formula->kind == FORMULA_OPERATION && op_is_comparison(formula->op)) {
        if (formula->varies && formula_is_affine(formula))
            note_use(m, formula, USE_IN_INDEX);
        return;
    }
    if (use == USE_IN_INDEX && (scrambles(formula) || (formula->is_data && formula->kind == FORMULA_OPERATION)))
        return;
    for (int i = 0; i < formula->count; i++)
        note_use(m, formula->args[i], use == USE_IN_GUARD ? use : use_of_operand(formula, i, use));
}

void give_index_roles(struct machine *m, struct formula *index)
{
    note_use(m, index, USE_IN_INDEX);
}

void give_trip_roles(struct machine *m, struct formula *trips)
{
    note_use(m, trips, USE_LENGTHENING);
}

void give_guard_roles(struct machine *m, struct formula *condition)
{
    note_use(m, condition, USE_IN_GUARD);
}
