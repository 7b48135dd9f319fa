/* Counts the iterations of blocks, without running their assignments. */
#include "hls/design/design.h"

struct count_walk {
    const uint64_t *scalars;
    int64_t *counters; /* by rvar */
    int64_t limit;
};

static int64_t bound_value(const struct count_walk *walk, const sl_expr *e)
{
    return (int64_t)expr_value(&(struct expr_point){.scalars = walk->scalars, .rvars = walk->counters}, e);
}

static bool names_counter(const sl_expr *e, const struct rvar *counter)
{
    for (int i = 0; i < e->arg_count; i++)
        if (names_counter(e->args[i], counter))
            return true;
    return e->op == OP_RVAR && e->rvar == counter;
}

/* Whether the bounds of some loop in `blocks` depend on the counter. */
static bool bounds_follow(block_list blocks, const struct rvar *counter)
{
    VEC_EACH(block, blocks)
        if ((block->kind == BLOCK_LOOP &&
             (names_counter(block->counter->min, counter) || names_counter(block->counter->extent, counter))) ||
            bounds_follow(block->body, counter) || bounds_follow(block->otherwise, counter))
            return true;
    return false;
}

static int64_t count_blocks(const struct count_walk *walk, block_list blocks);

static int64_t count_loop(const struct count_walk *walk, const struct block *loop)
{
    int64_t min = bound_value(walk, loop->counter->min), extent = bound_value(walk, loop->counter->extent);
    extent = loop_is_endless(loop) ? USUAL_TRIPS : extent;
    bool varies = bounds_follow(loop->body, loop->counter);
    wide count = 0;
    for (int64_t i = 0; i < (varies ? extent : MIN(extent, 1)) && count < walk->limit; i++) {
        walk->counters[loop->counter->id] = min + i;
        int64_t inner = count_blocks(walk, loop->body);
        count += (wide)MAX(inner, 1) * (varies ? 1 : extent);
    }
    return (int64_t)MIN(count, walk->limit);
}

static int64_t count_blocks(const struct count_walk *walk, block_list blocks)
{
    int64_t count = 0;
    VEC_EACH(block, blocks) {
        int64_t body = block->kind == BLOCK_LOOP ? count_loop(walk, block) : count_blocks(walk, block->body);
        int64_t otherwise = count_blocks(walk, block->otherwise);
        count = MIN(count + MAX(body, otherwise), walk->limit);
    }
    return count;
}

int64_t block_iterations(const sl_pipeline *p, const uint64_t *scalars, int64_t limit)
{
    struct arena *arena = arena_new();
    int64_t count =
        count_blocks(&(struct count_walk){scalars, NEW_ARRAY(arena, int64_t, p->rvars.count), limit}, p->blocks);
    arena_free(arena);
    return count;
}
