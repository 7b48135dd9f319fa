/* Drops the blocks that feed no output, numbers the rest, and settles how the buffers that they change are reached. */
#include "dsl/builder/blocks.h"

#include <string.h>

struct liveness {
    bool *is_seen; /* by expression */
    bool has_grown;
};

/* ---- What is needed ---- */

static void need(struct liveness *live, sl_func *func)
{
    for (; func && !draft_func_of(func)->is_needed; func = func->owner)
        live->has_grown = draft_func_of(func)->is_needed = true;
}

static void need_reads(struct liveness *live, int count, sl_expr *const *exprs)
{
    for (int i = 0; i < count; i++) {
        const sl_expr *e = exprs[i];
        if (live->is_seen[e->id])
            continue;
        live->is_seen[e->id] = true;
        if (e->op == OP_READ) {
            draft_func_of(e->func)->is_read = true;
            need(live, e->func);
        }
        need_reads(live, e->arg_count, e->args);
    }
}

/* Returns whether any of the blocks assigns to an array that is needed. Values mostly flow forwards, so going backwards
 * takes few rounds. */
static bool need_sources(struct liveness *live, block_list blocks)
{
    bool has_needed = false;
    for (int i = blocks.count - 1; i >= 0; i--) {
        const struct block *block = blocks.at[i];
        bool is_needed = need_sources(live, block->otherwise);
        is_needed |= need_sources(live, block->body) || (block->array && draft_func_of(block->array)->is_needed);
        sl_expr *roots[MAX_BLOCK_ROOTS];
        if (is_needed)
            need_reads(live, block_roots(block, roots), roots);
        if (is_needed && block->goes_on) {
            draft_func_of(block->goes_on)->is_read = true;
            need(live, block->goes_on);
        }
        has_needed |= is_needed;
    }
    return has_needed;
}

static void note_dropped(sl_pipeline *p, const struct block *loop)
{
    const struct rvar *counter = loop->counter;
    VEC_PUSH(p->arena, p->dropped_loops, counter->name);
    VEC_PUSH(p->arena, p->dropped_loops, arena_format(p->arena, "%s[%d]", counter->name, counter->ordinal));
    if (loop->label)
        VEC_PUSH(p->arena, p->dropped_loops, loop->label);
}

static void keep_needed(sl_pipeline *p, block_list *blocks)
{
    int kept = 0;
    VEC_EACH(block, *blocks) {
        keep_needed(p, &block->body);
        keep_needed(p, &block->otherwise);
        if (block->array ? draft_func_of(block->array)->is_needed : block->body.count || block->otherwise.count)
            blocks->at[kept++] = block;
        else if (block->kind == BLOCK_LOOP)
            note_dropped(p, block);
    }
    blocks->count = kept;
}

/* ---- Numbers ---- */

static const sl_func *first_assigned(const struct block *block)
{
    while (!block->array)
        block = block->body.count ? block->body.at[0] : block->otherwise.at[0];
    return block->array;
}

static void number_blocks(sl_pipeline *p)
{
    block_list all = blocks_within(p->arena, p->blocks);
    p->rvars.count = p->approximations.count = 0;
    VEC_EACH(block, all) {
        if (block->kind == BLOCK_LOOP) {
            block->counter->id = p->rvars.count;
            VEC_PUSH(p->arena, p->rvars, block->counter);
        } else if (block->kind == BLOCK_CHOICE) {
            block->approx->id = p->approximations.count;
            block->approx->func = first_assigned(block);
            block->approx->is_skip = block->otherwise.count == 0;
            VEC_PUSH(p->arena, p->approximations, block->approx);
        }
    }
}

/* ---- Buffers that are changed in place ---- */

/* The input takes the place of its result, and is an input no longer. */
static void make_plain_output(sl_pipeline *p, sl_func *input)
{
    sl_func *result = input->result;
    VEC_EACH(output, p->outputs)
        if (output == result)
            p->outputs.at[output_at] = input;
    result->is_output = draft_func_of(result)->is_needed = false;
    input->name = result->name;
    input->kind = FUNC_ARRAY;
    input->is_output = true;
    input->result = NULL;
}

static bool settle_port(sl_pipeline *p, sl_func *input)
{
    sl_func *result = input->result;
    result->port = input->port;
    result->has_file_dims = input->has_file_dims;
    memcpy(result->file_dims, input->file_dims, sizeof input->file_dims);
    if (input->port.kind != PORT_STREAM && input->port.kind != PORT_REGISTERS)
        return true;
    if (draft_func_of(input)->is_read) {
        diag_error(p->diag, input->port.where, "'%s' is both read and assigned to, so it must be in memory",
                   input->name);
        return diag_hint(p->diag, "leave its port out, or write the results to a buffer of their own");
    }
    make_plain_output(p, input);
    return true;
}

/* A result is made at the first assignment, but takes the place at which its input was declared. */
static void sort_outputs(sl_pipeline *p)
{
    VEC_EACH(output, p->outputs) {
        int at = output_at;
        for (; at > 0 && p->outputs.at[at - 1]->order > output->order; at--)
            p->outputs.at[at] = p->outputs.at[at - 1];
        p->outputs.at[at] = output;
    }
}

static bool settle_ports(sl_pipeline *p)
{
    int kept = 0;
    VEC_EACH(input, p->inputs) {
        if (input->result && !settle_port(p, input))
            return false;
        if (input->kind == FUNC_INPUT)
            p->inputs.at[kept++] = input;
    }
    p->inputs.count = kept;
    sort_outputs(p);
    return true;
}

bool blocks_prune(sl_pipeline *p)
{
    struct liveness live = {.is_seen = NEW_ARRAY(p->arena, bool, p->expr_count)};
    VEC_EACH(func, p->funcs) {
        func->producers.count = 0;
        if (func->is_output || func->result)
            need(&live, func);
    }
    while (live.has_grown) {
        live.has_grown = false;
        need_sources(&live, p->blocks);
    }
    keep_needed(p, &p->blocks);
    number_blocks(p);
    return settle_ports(p);
}
