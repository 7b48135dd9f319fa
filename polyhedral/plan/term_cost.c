/* Which operators are large enough to be worth sharing. */
#include "polyhedral/plan/plan.h"

bool term_is_costly(const struct term *term)
{
    if (term->kind != TERM_OP)
        return false;
    enum op op = term->op;
    bool is_float = term->type.kind == SL_FLOAT;
    if (op == OP_CAST || op == OP_SAT)
        return (is_float || term->args[0]->type.kind == SL_FLOAT) && !type_equal(term->type, term->args[0]->type);
    if (op == OP_MUL || op == OP_DIV || op == OP_MOD)
        return true;
    return is_float && (op == OP_ADD || op == OP_SUB || op == OP_SQRT || op == OP_FLOOR || op == OP_CEIL ||
                        op == OP_ROUND || op_is_maths(op));
}

bool term_is_gathered(const struct term *term)
{
    return term->kind == TERM_READ && term->source->cache_bytes;
}
