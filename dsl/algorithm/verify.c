/* Checks what algorithm.h promises of a finished algorithm. */
#include "dsl/algorithm/algorithm.h"

static bool is_integer(const sl_expr *e)
{
    return e->type.kind != SL_FLOAT;
}

static bool are_indices(int count, sl_expr *const *exprs)
{
    for (int i = 0; i < count; i++)
        if (!exprs[i] || !type_equal(exprs[i]->type, TYPE_INDEX))
            return false;
    return true;
}

static bool operator_is_typed(const sl_expr *e)
{
    const sl_expr *a = e->args[0];
    const sl_expr *b = e->args[e->arg_count - 1];
    bool agree = type_equal(a->type, b->type);
    bool keeps_type = type_equal(a->type, e->type);
    if (op_is_comparison(e->op))
        return agree && type_equal(e->type, TYPE_BOOL);
    if (op_is_maths(e->op))
        return agree && keeps_type && e->type.kind == SL_FLOAT && type_covers(e->type, SL_F(32));
    switch (e->op) {
    case OP_CAST:
        return true;
    case OP_BITS:
        return a->type.bits == e->type.bits &&
               (a->type.kind == SL_UINT ? !is_integer(e) : e->type.kind == SL_UINT && !is_integer(a));
    case OP_WATCH:
        return keeps_type && type_equal(b->type, TYPE_BOOL);
    case OP_SAT:
        return is_integer(a) && is_integer(e);
    case OP_ABS:
    case OP_ABSD:
        return is_integer(a) ? agree && type_equal(e->type, SL_U(a->type.bits)) : keeps_type && e->op == OP_ABS;
    case OP_SHL:
    case OP_SHR:
    case OP_ROUNDING_SHR:
        return keeps_type && is_integer(a) && is_integer(b);
    case OP_SELECT:
        return type_equal(a->type, TYPE_BOOL) && type_equal(e->args[1]->type, e->type) && type_equal(b->type, e->type);
    case OP_SQRT:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
        return keeps_type && !is_integer(a);
    case OP_NOT:
    case OP_POPCOUNT:
    case OP_CLZ:
    case OP_MOD:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
        return agree && keeps_type && is_integer(a);
    default:
        return agree && keeps_type;
    }
}

static bool expr_is_sound(const sl_expr *e, int id)
{
    for (int i = 0; i < e->arg_count; i++)
        if (e->args[i]->id >= id)
            return false;
    if (e->id != id || (e->op != OP_READ && e->arg_count != op_operands(e->op)))
        return false;
    switch (e->op) {
    case OP_CONST:
        return e->value == value_wrap(e->type, e->value);
    case OP_VAR:
    case OP_RVAR:
        return type_equal(e->type, TYPE_INDEX);
    case OP_SCALAR:
        return type_equal(e->type, e->scalar->type);
    case OP_READ:
        return e->arg_count == e->func->rank && are_indices(e->arg_count, e->args) && e->index < e->func->tuple_size &&
               type_equal(e->type, e->func->types[e->index]);
    default:
        return operator_is_typed(e);
    }
}

/* The definition being walked; `seen` holds, for each expression, the last one that reached it. */
struct definition_walk {
    const sl_func *func;
    const struct definition *definition;
    const struct definition **seen;
    bool is_approx;
};

static bool read_is_in_scope(const struct definition_walk *walk, const sl_expr *read)
{
    if (read->func != walk->func && is_self_read(walk->func, read->func))
        return true;
    if (read->func->is_inner && read->func != walk->func && !walk->definition->has_inner)
        return false;
    if (read->func != walk->func) {
        VEC_EACH(producer, walk->func->producers)
            if (producer == read->func)
                return producer->id >= 0 && producer->id < walk->func->id;
        return false;
    }
    int64_t offsets[MAX_RANK];
    if (walk->definition == walk->func->definitions.at[0])
        return walk->is_approx && read_offsets(read, offsets) && !reads_own_point(read, walk->func, walk->definition);
    for (int d = 0; d < read->arg_count; d++)
        if (walk->definition->var_names[d] && read->args[d] != walk->definition->args[d])
            return false;
    return true;
}

static bool are_in_scope(const struct definition_walk *walk, int count, sl_expr *const *exprs)
{
    for (int i = 0; i < count; i++) {
        const sl_expr *e = exprs[i];
        if (walk->seen[e->id] == walk->definition)
            continue;
        walk->seen[e->id] = walk->definition;
        if ((e->op == OP_VAR && (e->index >= walk->func->rank || !walk->definition->var_names[e->index])) ||
            (e->op == OP_RVAR && !definition_has_rvar(walk->definition, e->rvar)) ||
            (e->op == OP_READ && !read_is_in_scope(walk, e)) || !are_in_scope(walk, e->arg_count, e->args))
            return false;
    }
    return true;
}

static bool body_is_sound(const struct definition_walk *walk, sl_expr *const *values)
{
    for (int i = 0; i < walk->func->tuple_size; i++)
        if (!type_equal(values[i]->type, walk->func->types[i]))
            return false;
    return are_in_scope(walk, walk->func->tuple_size, values);
}

static bool definition_is_sound(const struct definition_walk *walk, bool is_first)
{
    const sl_func *func = walk->func;
    const struct definition *definition = walk->definition;
    if (!are_indices(func->rank, definition->args) || (is_first && definition->rvars.count > 0))
        return false;
    for (int d = 0; d < func->rank; d++) {
        bool is_pure = definition->args[d]->op == OP_VAR;
        if (is_pure != (definition->var_names[d] != NULL) || (is_pure ? definition->args[d]->index != d : is_first))
            return false;
    }
    const struct approx *approx = definition->approx;
    return are_in_scope(walk, func->rank, definition->args) && body_is_sound(walk, definition->values) &&
           (!approx || (approx->func == func && approx->definition == definition &&
                        body_is_sound(&(struct definition_walk){func, definition, walk->seen, true}, approx->values)));
}

static bool func_is_sound(const sl_func *func, int id, const struct definition **seen)
{
    bool is_buffer = func->is_output || func->kind != FUNC_DEFINED;
    if (func->id != id || (func->kind == FUNC_DEFINED) != (func->definitions.count > 0) ||
        (is_buffer && (func->tuple_size != 1 || !are_indices(func->rank, func->extents))) ||
        (func->boundary != BOUNDARY_NONE && !are_indices(func->rank, func->boundary_extents)))
        return false;
    const sl_func *next = func->next;
    if (next && (func->kind != FUNC_INPUT || next->kind != FUNC_DEFINED || next->id < 0 || next->rank != func->rank ||
                 next->tuple_size != 1 || !type_equal(next->types[0], func->types[0])))
        return false;
    VEC_EACH(definition, func->definitions)
        if (!definition_is_sound(&(struct definition_walk){func, definition, seen, false}, definition_at == 0))
            return false;
    return true;
}

/* The counters of the loops around a block, innermost first. */
struct counters {
    const struct rvar *counter;
    const struct counters *outer;
};

static bool leaf_is_in_scope(const sl_expr *e, const struct block *block, const struct counters *around)
{
    while (around && around->counter != e->rvar)
        around = around->outer;
    if (e->op == OP_READ)
        return block->kind != BLOCK_LOOP && e->func->id >= 0 && !e->func->result_of;
    if (e->op == OP_SCALAR)
        return block->kind != BLOCK_LOOP || e->scalar->is_size;
    return e->op != OP_VAR && (e->op != OP_RVAR || around);
}

static bool are_counters_of(const struct definition *definition, const struct counters *around)
{
    int depth = 0;
    for (; around; around = around->outer, depth++)
        if (depth == definition->rvars.count || definition->rvars.at[depth] != around->counter)
            return false;
    return depth == definition->rvars.count;
}

static bool block_is_typed(const sl_pipeline *p, const struct block *block)
{
    const sl_func *array = block->array;
    switch (block->kind) {
    case BLOCK_ASSIGNMENT:
        return array->id >= 0 && (array->result || (array->kind == FUNC_ARRAY && !array->result_of)) &&
               are_indices(array->rank, block->definition->args) &&
               type_equal(block->definition->values[0]->type, array->types[0]);
    case BLOCK_LOOP:
        return p->rvars.at[block->counter->id] == block->counter &&
               are_indices(SL_LIST(block->counter->min, block->counter->extent));
    case BLOCK_GUARD:
        return type_equal(block->condition->type, TYPE_BOOL);
    default:
        return p->approximations.at[block->approx->id] == block->approx &&
               block->approx->definition == block->definition;
    }
}

static bool blocks_are_sound(struct arena *arena, const sl_pipeline *p, block_list blocks,
                             const struct counters *around)
{
    VEC_EACH(block, blocks) {
        bool is_sound = block_is_typed(p, block) && (!block->definition || are_counters_of(block->definition, around));
        struct expr_order exprs = block_exprs(arena, block);
        VEC_EACH(e, exprs)
            is_sound &= e->id < p->expr_count && p->exprs.at[e->id] == e && leaf_is_in_scope(e, block, around);
        if (!is_sound)
            return diag_internal(p->diag, "the block on line %d of the algorithm is malformed", block->where.line);
        struct counters inner = {block->counter, around};
        if (!blocks_are_sound(arena, p, block->body, block->counter ? &inner : around) ||
            !blocks_are_sound(arena, p, block->otherwise, around))
            return false;
    }
    return true;
}

static bool suits_blocks(const sl_func *func)
{
    return func->kind != FUNC_DEFINED && func->boundary == BOUNDARY_NONE && !func->next && !func->is_continuous &&
           (!func->result || (func->result->result_of == func && func->result->is_output));
}

bool algorithm_verify(const sl_pipeline *p)
{
    VEC_EACH(e, p->exprs)
        if (!expr_is_sound(e, e_at))
            return diag_internal(p->diag, "expression %d (%s) of the algorithm is malformed", e_at, op_name(e->op));
    const struct definition **seen = NEW_ARRAY(p->arena, const struct definition *, p->expr_count);
    VEC_EACH(func, p->funcs)
        if (!func_is_sound(func, func_at, seen) || (p->blocks.count ? !suits_blocks(func) : func->kind == FUNC_ARRAY))
            return diag_internal(p->diag, "the function '%s' of the algorithm is malformed", func->name);
    VEC_EACH(site, p->sites) {
        const sl_expr *e = site->expr;
        if (site->id != site_at || site->func->id < 0 || e->id >= p->expr_count || p->exprs.at[e->id] != e ||
            (!site_saturates(site) && ((e->op != OP_ADD && e->op != OP_SUB) || is_integer(e))))
            return diag_internal(p->diag, "the site '%s' of the algorithm is malformed", site->text);
    }
    struct arena *scratch = arena_new();
    bool is_sound = blocks_are_sound(scratch, p, p->blocks, NULL);
    arena_free(scratch);
    return is_sound;
}
