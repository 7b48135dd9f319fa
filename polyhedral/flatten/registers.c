/* Finds the functions that could become tables which are filled when the registers change. */
#include "polyhedral/flatten/flattener.h"

struct origins {
    bool has_input; /* or something else that differs from frame to frame, such as a count */
    bool has_register;
    bool is_costly; /* it takes more than a few adders and integer multipliers */
};

static bool is_costly(const sl_expr *e)
{
    bool is_float = e->type.kind == SL_FLOAT;
    bool divides = e->op == OP_DIV || e->op == OP_MOD;
    return op_is_maths(e->op) || e->op == OP_SQRT || (divides && (is_float || e->args[1]->op != OP_CONST)) ||
           (e->op == OP_MUL && is_float);
}

static const struct origins *origins_of(struct flattener *fl, const sl_func *func)
{
    void **slot = map_slot(fl->pl->arena, &fl->origins, &func->id, sizeof func->id);
    if (*slot)
        return *slot;
    struct origins *own = *slot = NEW(fl->pl->arena, struct origins);
    *own = (struct origins){.has_input = func->kind == FUNC_INPUT || func->is_inner, .has_register = func->is_loadable};
    VEC_EACH(definition, func->definitions) {
        struct expr_order exprs = definition_exprs(fl->pl->arena, func, definition);
        own->has_input |= is_counted(fl, definition);
        VEC_EACH(e, exprs) {
            own->has_register |= e->op == OP_SCALAR && !e->scalar->is_size;
            own->is_costly |= is_costly(e);
        }
    }
    VEC_EACH(producer, func->producers) {
        const struct origins *theirs = origins_of(fl, producer);
        *own = (struct origins){own->has_input || theirs->has_input, own->has_register || theirs->has_register,
                                own->is_costly || theirs->is_costly};
    }
    return own;
}

void find_origins(struct flattener *fl)
{
    VEC_EACH(func, fl->pl->algorithm->funcs)
        origins_of(fl, func);
}

bool may_be_refilled(struct flattener *fl, const sl_func *func)
{
    const struct origins *origins = origins_of(fl, func);
    if (fl->pl->purpose != FOR_HARDWARE || func->kind != FUNC_DEFINED || origins->has_input || !origins->has_register ||
        !origins->is_costly)
        return false;
    VEC_EACH(directive, fl->pl->algorithm->directives)
        if (directive.func == func && directive.kind != DIRECTIVE_STORE && directive.kind != DIRECTIVE_SERIAL)
            return false;
    return true;
}
