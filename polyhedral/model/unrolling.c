/* Which loops become straight-line code before anything is scheduled. */
#include "polyhedral/model/parts.h"

enum {
    SHORT_LOOP = 4,       /* as over channels: it unrolls whatever it writes */
    SHORT_REDUCTION = 64, /* the iterations, inner ones included, of a loop that keeps to the same elements */
    SMALL_ARRAY = 64      /* a local array of so many elements can be registers */
};

static bool directive_names(const struct directive *directive, const struct rvar *loop, int *size)
{
    VEC_EACH(var, directive->vars)
        VEC_EACH(own, var.loops)
            if (own == loop) {
                *size = var.size;
                return true;
            }
    return false;
}

static bool names_counter(const sl_expr *e, const struct rvar *counter, int depth)
{
    bool is_named = e->rvar == counter || depth == 0;
    for (int i = 0; i < e->arg_count && !is_named; i++)
        is_named = names_counter(e->args[i], counter, depth - 1);
    return is_named;
}

static bool is_small_local(const sl_func *array)
{
    double elements = 1;
    for (int d = 0; d < array->rank; d++)
        elements *= (double)extent_value(array->extents[d], NULL);
    return array->kind == FUNC_ARRAY && !array->is_output && elements <= SMALL_ARRAY;
}

/* Whether the elements that the blocks write move with the counter. Unrolled, those would need a RAM port each. */
static bool writes_follow(block_list blocks, const struct rvar *counter)
{
    enum { DEEPEST_INDEX = 12 };
    VEC_EACH(block, blocks) {
        for (int d = 0; block->kind == BLOCK_ASSIGNMENT && d < block->array->rank; d++)
            if (!is_small_local(block->array) && names_counter(block->definition->args[d], counter, DEEPEST_INDEX))
                return true;
        if (writes_follow(block->body, counter) || writes_follow(block->otherwise, counter))
            return true;
    }
    return false;
}

/* The most iterations that a loop among the blocks makes, with those inside it. */
static double iterations_in(block_list blocks)
{
    double most = 1;
    VEC_EACH(block, blocks) {
        double own = block->kind == BLOCK_LOOP ? (double)(int64_t)block->counter->extent->value : 1;
        most = MAX(most, own * MAX(iterations_in(block->body), iterations_in(block->otherwise)));
    }
    return most;
}

static bool is_large_operator(const sl_expr *e)
{
    if (e->op == OP_MUL || e->op == OP_DIV || e->op == OP_MOD)
        return e->type.kind == SL_FLOAT || e->args[1]->op != OP_CONST;
    return op_is_maths(e->op) || (e->type.kind == SL_FLOAT && (e->op == OP_ADD || e->op == OP_SUB));
}

/* A float's operators are large, so fewer of them are laid side by side unasked. Where data may end the loop, most of
 * its large operators would stand idle. */
static int longest_reduction(struct model *m, const struct block *loop)
{
    int longest = SHORT_REDUCTION;
    block_list blocks = blocks_within(m->pl->arena, loop->body);
    VEC_EACH(block, blocks) {
        if (block->array && block->array->types[0].kind == SL_FLOAT)
            longest = MIN(longest, block->array->types[0].bits <= 32 ? 7 * 7 : 3 * 3 * 3);
        struct expr_order exprs = block_exprs(m->pl->arena, block);
        VEC_EACH(e, exprs) {
            if (e->op == OP_BITS) /* a float is being taken apart, as for an exact sum, which takes long shifters */
                return 1;
            longest = loop->goes_on && is_large_operator(e) ? MIN(longest, SHORT_LOOP) : longest;
        }
    }
    return longest;
}

static bool are_straight(struct model *m, block_list blocks, int depth)
{
    VEC_EACH(block, blocks)
        if (!block_is_straight(m, block, depth))
            return false;
    return true;
}

bool loop_unrolls(struct model *m, const struct block *loop, int depth)
{
    const struct rvar *counter = loop->counter;
    bool is_wanted = false;
    VEC_EACH(directive, m->pl->algorithm->directives) {
        int size = 0;
        if (!directive_names(&directive, counter, &size))
            continue;
        if (directive.kind != DIRECTIVE_UNROLL || size)
            return false;
        is_wanted = true;
    }
    if (counter->extent->op != OP_CONST || !are_straight(m, loop->body, depth + 1))
        return false;
    int64_t extent = (int64_t)counter->extent->value;
    /* An outermost loop runs once, so it has nothing to keep up with. */
    if (is_wanted || extent <= 1 || !depth)
        return is_wanted || extent <= 1;
    return (double)extent * iterations_in(loop->body) <= longest_reduction(m, loop) &&
           (extent <= SHORT_LOOP || !writes_follow(loop->body, counter));
}

bool block_is_straight(struct model *m, const struct block *block, int depth)
{
    if (block->kind == BLOCK_LOOP)
        return loop_unrolls(m, block, depth);
    return are_straight(m, block->body, depth) && are_straight(m, block->otherwise, depth);
}
