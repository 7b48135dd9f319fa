/* Questions about blocks. */
#include "dsl/algorithm/algorithm.h"

#include <stdlib.h>
#include <string.h>

static void list_blocks(struct arena *arena, block_list *all, block_list blocks)
{
    VEC_EACH(block, blocks) {
        VEC_PUSH(arena, *all, block);
        list_blocks(arena, all, block->body);
        list_blocks(arena, all, block->otherwise);
    }
}

block_list blocks_within(struct arena *arena, block_list blocks)
{
    block_list all = {0};
    list_blocks(arena, &all, blocks);
    return all;
}

block_list loops_within(struct arena *arena, block_list blocks)
{
    block_list all = blocks_within(arena, blocks);
    block_list loops = {0};
    VEC_EACH(block, all)
        if (block->kind == BLOCK_LOOP)
            VEC_PUSH(arena, loops, block);
    return loops;
}

const struct block *first_open_loop(block_list blocks)
{
    VEC_EACH(block, blocks) {
        const struct block *loop = block->goes_on ? block : first_open_loop(block->body);
        if (loop || (loop = first_open_loop(block->otherwise)))
            return loop;
    }
    return NULL;
}

bool loop_is_endless(const struct block *loop)
{
    return loop->goes_on && loop->counter->extent->op == OP_CONST && loop->counter->extent->value == ENDLESS;
}

bool has_endless_loop(block_list blocks)
{
    VEC_EACH(block, blocks)
        if (loop_is_endless(block) || has_endless_loop(block->body) || has_endless_loop(block->otherwise))
            return true;
    return false;
}

int block_roots(const struct block *block, sl_expr *roots[MAX_BLOCK_ROOTS])
{
    int count = 0;
    if (block->kind == BLOCK_ASSIGNMENT) {
        for (int d = 0; d < block->array->rank; d++)
            roots[count++] = block->definition->args[d];
        roots[count++] = block->definition->values[0];
    } else if (block->kind == BLOCK_LOOP) {
        roots[count++] = block->counter->min;
        roots[count++] = block->counter->extent;
    } else if (block->kind == BLOCK_GUARD) {
        roots[count++] = block->condition;
    }
    return count;
}

struct expr_order block_exprs(struct arena *arena, const struct block *block)
{
    sl_expr *roots[MAX_BLOCK_ROOTS];
    int count = block_roots(block, roots);
    return exprs_under(arena, count, roots);
}

void block_find_certain(const struct block *block, struct expr_order exprs, bool *is_certain)
{
    sl_expr *roots[MAX_BLOCK_ROOTS];
    VEC_EACH(e, exprs)
        is_certain[e->id] = false;
    for (int i = block_roots(block, roots) - 1; i >= 0; i--)
        is_certain[roots[i]->id] = true;
    for (int k = exprs.count - 1; k >= 0; k--) {
        const sl_expr *e = exprs.at[k];
        for (int i = 0; i < (e->op == OP_SELECT ? 1 : e->arg_count); i++)
            is_certain[e->args[i]->id] |= is_certain[e->id];
    }
}

bool loop_is_called(const struct block *loop, const char *name)
{
    size_t length = strlen(loop->counter->name);
    if (loop->label && strcmp(loop->label, name) == 0)
        return true;
    if (strncmp(loop->counter->name, name, length) != 0)
        return false;
    return !name[length] || (name[length] == '[' && strtol(name + length + 1, NULL, 10) == loop->counter->ordinal &&
                             !strchr(name + length + 1, '['));
}

const char *loop_spelling(struct arena *arena, const sl_pipeline *p, const struct rvar *counter)
{
    block_list loops = loops_within(arena, p->blocks);
    VEC_EACH(loop, loops)
        if (loop->counter != counter && loop_is_called(loop, counter->name))
            return arena_format(arena, "%s[%d]", counter->name, counter->ordinal);
    return counter->name;
}

bool array_is_called(const sl_func *array, const char *name)
{
    const char *own = named_func(array)->name;
    size_t length = strlen(name);
    return strncmp(own, name, length) == 0 && (!own[length] || strcmp(own + length, RESULT_SUFFIX) == 0);
}

const char *element_text(struct arena *arena, const sl_pipeline *p, const sl_func *array, const int64_t *indices)
{
    struct text text = {.arena = arena};
    text_format(&text, "%.*s", (int)strcspn(array->name, "."), array->name);
    for (int d = 0; d < array->rank; d++) {
        if (p->has_c_indices)
            text_format(&text, "[%lld]", (long long)indices[array->rank - 1 - d]);
        else
            text_format(&text, "%s%lld%s", d ? ", " : "(", (long long)indices[d], d == array->rank - 1 ? ")" : "");
    }
    return text_string(&text);
}
