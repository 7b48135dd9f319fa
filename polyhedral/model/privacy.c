/* Which scalars belong to one iteration of a loop. It is the usual backward analysis of liveness, for one scalar. */
#include "polyhedral/model/parts.h"

struct liveness {
    struct arena *arena;
    const sl_func *scalar;
    const struct block *loop;
    bool crosses; /* it is live where an iteration of that loop begins or ends */
};

static bool reads_it(const struct liveness *live, const struct block *block)
{
    struct expr_order exprs = block_exprs(live->arena, block);
    VEC_EACH(e, exprs)
        if (e->op == OP_READ && e->func == live->scalar)
            return true;
    return false;
}

static bool is_live_before(struct liveness *live, block_list blocks, bool is_live);

static bool is_live_before_loop(struct liveness *live, const struct block *loop, bool is_live)
{
    bool is_tested = loop->goes_on == live->scalar;
    bool at_start = is_live_before(live, loop->body, is_live || is_tested);
    if (at_start && !is_live)
        is_live_before(live, loop->body, true);
    live->crosses |= loop == live->loop && (at_start || is_live);
    return at_start || is_live;
}

static bool is_live_before(struct liveness *live, block_list blocks, bool is_live)
{
    for (int i = blocks.count - 1; i >= 0; i--) {
        const struct block *block = blocks.at[i];
        if (block->kind == BLOCK_ASSIGNMENT) {
            is_live &= block->array != live->scalar;
        } else if (block->kind == BLOCK_LOOP) {
            is_live = is_live_before_loop(live, block, is_live);
        } else {
            bool otherwise = is_live_before(live, block->otherwise, is_live);
            is_live = is_live_before(live, block->body, is_live) || otherwise;
        }
        is_live = is_live || reads_it(live, block);
    }
    return is_live;
}

static bool is_declared_in(const struct model *m, const sl_func *func, const struct block *loop)
{
    bool is_inside = func->scope == loop->counter;
    block_list inner = loops_within(m->pl->arena, loop->body);
    VEC_EACH(own, inner)
        is_inside |= func->scope == own->counter;
    return is_inside;
}

static bool is_local(const sl_func *func)
{
    return func && func->kind == FUNC_ARRAY && !func->is_output && !func->is_static;
}

bool is_private_to(const struct model *m, const sl_func *func, const struct block *loop)
{
    if (!is_local(func) || func->rank)
        return false;
    if (is_declared_in(m, func, loop))
        return true;
    struct liveness live = {arena_new(), func, loop, false};
    is_live_before(&live, m->pl->algorithm->blocks, false);
    arena_free(live.arena);
    return !live.crosses;
}

bool can_lie_in_slots(const struct model *m, const sl_func *func, const struct block *item)
{
    enum { SHARE_OF_CHIP = 512 }; /* so that a hundred copies take a fifth */
    if (!is_local(func) || !func->rank)
        return is_private_to(m, func, item);
    struct array shape = data_shape(func, NULL);
    return func->rank < MAX_RANK && is_declared_in(m, func, item) &&
           array_count(&shape) * shape.type.bits <= m->pl->options.usable_bits / SHARE_OF_CHIP;
}
