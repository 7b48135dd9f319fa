/* Shared expressions: equal ones are one object, and an operator on constants is folded. */
#include "dsl/builder/draft.h"

static sl_expr *folded(sl_pipeline *p, const sl_expr *e);

sl_expr *shared_expr(sl_pipeline *p, sl_expr e)
{
    uint64_t key[MAX_RANK + 6] = {(uint64_t)e.op << 32 | type_code(e.type),
                                  (uint64_t)e.value,
                                  e.op == OP_CONST ? (uint64_t)(e.value >> 64) : (uint64_t)e.index,
                                  (uintptr_t)e.func,
                                  (uintptr_t)e.rvar,
                                  (uintptr_t)e.scalar};
    for (int i = 0; i < e.arg_count; i++) {
        if (!e.args[i])
            return NULL;
        key[6 + i] = (uint64_t)e.args[i]->id;
    }
    sl_expr *simpler = folded(p, &e);
    if (simpler)
        return simpler;
    void **slot = map_slot(p->arena, &builder_of(p)->shared, key, sizeof *key * (size_t)(6 + e.arg_count));
    if (!*slot) {
        e.id = p->expr_count++;
        e.args = arena_copy(p->arena, e.args, sizeof(sl_expr *) * (size_t)e.arg_count);
        *slot = arena_copy(p->arena, &e, sizeof e);
        VEC_PUSH(p->arena, p->exprs, (sl_expr *)*slot);
    }
    return *slot;
}

sl_expr *shared_constant(sl_pipeline *p, sl_type type, datum value)
{
    return shared_expr(p,
                       (sl_expr){.op = OP_CONST, .type = type, .value = type_is_wide(type) ? value : (uint64_t)value});
}

sl_expr *shared_variable(sl_pipeline *p, int dim)
{
    return shared_expr(p, (sl_expr){.op = OP_VAR, .type = TYPE_INDEX, .index = dim});
}

sl_expr *shared_rvar(sl_pipeline *p, struct rvar *rvar)
{
    return shared_expr(p, (sl_expr){.op = OP_RVAR, .type = TYPE_INDEX, .rvar = rvar});
}

sl_expr *shared_operation(sl_pipeline *p, enum op op, sl_type type, int count, sl_expr **args)
{
    return shared_expr(p, (sl_expr){.op = op, .type = type, .arg_count = count, .args = args});
}

sl_expr *shared_number(sl_pipeline *p, wide value)
{
    return shared_constant(p, TYPE_INDEX, value_wrap(TYPE_INDEX, value));
}

static bool adds_constant(enum op op, const sl_expr *b)
{
    return (op == OP_ADD || op == OP_SUB) && b->op == OP_CONST;
}

sl_expr *shared_index(sl_pipeline *p, enum op op, sl_expr *a, sl_expr *b)
{
    if (!a || !b)
        return NULL;
    if (!adds_constant(op, b))
        return shared_operation(p, op, op_is_comparison(op) ? TYPE_BOOL : a->type, SL_LIST(a, b));
    int64_t offset = op == OP_ADD ? (int64_t)b->value : -(int64_t)b->value;
    for (; a->arg_count == 2 && adds_constant(a->op, a->args[1]); a = a->args[0])
        offset += a->op == OP_ADD ? (int64_t)a->args[1]->value : -(int64_t)a->args[1]->value;
    if (offset == 0)
        return a;
    return shared_operation(p, offset > 0 ? OP_ADD : OP_SUB, TYPE_INDEX,
                            SL_LIST(a, shared_number(p, MAX(offset, -offset))));
}

static sl_expr *folded(sl_pipeline *p, const sl_expr *e)
{
    if (e->op < OP_CAST)
        return NULL;
    sl_type types[MAX_OPERANDS] = {0};
    datum values[MAX_OPERANDS] = {0};
    for (int i = 0; i < e->arg_count; i++) {
        if (e->args[i]->op != OP_CONST)
            return NULL;
        types[i] = e->args[i]->type;
        values[i] = e->args[i]->value;
    }
    return shared_constant(p, e->type, op_evaluate(e->op, e->type, types, values));
}

sl_expr *shared_read(sl_pipeline *p, sl_func *func, int element, sl_expr **args)
{
    return shared_expr(p, (sl_expr){.op = OP_READ,
                                    .type = func->types[element],
                                    .arg_count = func->rank,
                                    .args = args,
                                    .index = element,
                                    .func = func});
}

sl_expr *shared_own_point(sl_pipeline *p, sl_func *func, struct definition *update, int element)
{
    return shared_read(p, func, element, update->args);
}
