/* Builds a formula again with some of its parts replaced. */
#include "frontends/c/formulas/formulas.h"

struct rewriter {
    struct formulas *f;
    struct formula *(*replace)(void *context, struct formula *part);
    void *context;
    struct map done;
};

static struct formula *rewritten(struct rewriter *rewriter, struct formula *formula);

static struct formula *rewritten_polynomial(struct rewriter *rewriter, struct formula *formula)
{
    struct formulas *f = rewriter->f;
    struct formula *result = formula_integer(f, formula->kind == FORMULA_SUM ? formula->value : 1);
    for (int i = 0; i < formula->count; i++) {
        struct formula *part = rewritten(rewriter, formula->args[i]);
        struct formula *factor = formula->kind == FORMULA_SUM ? formula_integer(f, formula->coefficients[i]) : result;
        struct formula *product = formula_can_multiply(part, factor)
                                      ? formula_mul(f, part, factor)
                                      : formula_binary(f, OP_MUL, TYPE_LONG, part, factor);
        result = formula->kind == FORMULA_SUM ? formula_add(f, result, product) : product;
    }
    return result;
}

static struct formula *rebuilt(struct rewriter *rewriter, struct formula *formula)
{
    struct formulas *f = rewriter->f;
    if (formula->kind == FORMULA_SUM || formula->kind == FORMULA_PRODUCT)
        return rewritten_polynomial(rewriter, formula);
    if (!formula->count)
        return formula;
    struct formula *a = rewritten(rewriter, formula->args[0]);
    if (formula->kind == FORMULA_ADDRESS)
        return formula_address(f, formula->owner, a);
    if (formula->op == OP_CAST)
        return formula_cast(f, formula->type, a);
    if (formula->op == OP_NOT && type_equal(formula->type, TYPE_BOOL))
        return formula_not(f, formula_truth(f, a));
    if (formula->count == 1)
        return formula_unary(f, formula->op, formula->operand_type, a);
    struct formula *b = rewritten(rewriter, formula->args[1]);
    if (formula->op == OP_SELECT)
        return formula_select(f, formula->type, formula_truth(f, a), b, rewritten(rewriter, formula->args[2]));
    return formula_binary(f, formula->op, formula->operand_type, a, b);
}

static struct formula *rewritten(struct rewriter *rewriter, struct formula *formula)
{
    void **slot = map_slot(rewriter->f->arena, &rewriter->done, &formula->id, sizeof formula->id);
    if (!*slot && rewriter->replace)
        *slot = rewriter->replace(rewriter->context, formula);
    return *slot ? *slot : (*slot = rebuilt(rewriter, formula));
}

struct formula *formula_rewrite(struct formulas *f, struct formula *formula,
                                struct formula *(*replace)(void *context, struct formula *part), void *context)
{
    return rewritten(&(struct rewriter){.f = f, .replace = replace, .context = context}, formula);
}

struct formula *formula_substitute(struct formulas *f, struct formula *formula, formula_list leaves,
                                   formula_list values)
{
    struct rewriter rewriter = {.f = f};
    VEC_EACH(leaf, leaves)
        *map_slot(f->arena, &rewriter.done, &leaf->id, sizeof leaf->id) = values.at[leaf_at];
    return rewritten(&rewriter, formula);
}

struct formula *formula_with(struct formulas *f, struct formula *formula, struct formula *leaf, struct formula *value)
{
    return formula_substitute(f, formula, (formula_list){&leaf, 1, 1}, (formula_list){&value, 1, 1});
}
