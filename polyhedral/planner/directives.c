/* Finds the schedule directives that bear on a function or a statement. */
#include "polyhedral/planner/planner.h"

#include <string.h>

bool directive_covers(const struct directive *directive, const sl_func *func)
{
    return directive->func == func || directive->func == func->owner;
}

const struct directive *directive_for(const struct planner *pl, enum directive_kind kind, const sl_func *func)
{
    for (int i = pl->algorithm->directives.count - 1; i >= 0; i--) {
        const struct directive *directive = &pl->algorithm->directives.at[i];
        if (directive->kind == kind && directive_covers(directive, func))
            return directive;
    }
    return NULL;
}

int directive_dim(const struct directive *directive, const struct directive_var *var, const struct statement *s)
{
    for (int d = 0; d < s->dim_count; d++) {
        const struct dim *dim = &s->dims[d];
        if (var->rvar                    ? dim->rvar == var->rvar
            : s->func == directive->func ? dim->func_dim == var->dim
                                         : dim->func_dim >= 0 && strcmp(dim->name, var->name) == 0)
            return d;
    }
    return -1;
}

bool has_directive(const struct planner *pl, enum directive_kind kind)
{
    VEC_EACH(directive, pl->algorithm->directives)
        if (directive.kind == kind)
            return true;
    return false;
}

bool is_steered(const struct planner *pl, const sl_func *func)
{
    VEC_EACH(directive, pl->algorithm->directives) {
        bool names_steps = directive.kind == DIRECTIVE_REORDER || directive.kind == DIRECTIVE_SYSTOLIC ||
                           directive.kind == DIRECTIVE_INLINE;
        VEC_EACH(var, directive.vars)
            VEC_EACH(definition, func->definitions)
                names_steps |= var.rvar && definition_has_rvar(definition, var.rvar);
        if (names_steps && directive_covers(&directive, func))
            return true;
    }
    return false;
}

bool has_tiles(const struct planner *pl)
{
    return pl->purpose != FOR_CHECKING && has_directive(pl, DIRECTIVE_TILE);
}

int64_t gathered_bytes(const struct planner *pl, const sl_func *func)
{
    enum { BLOCK_RAM_WORDS = 512, LEAST_WORD_BITS = 128, SHARE_OF_CHIP = 16 };
    const struct directive *cache = pl->purpose == FOR_CHECKING ? NULL : directive_for(pl, DIRECTIVE_CACHE, func);
    if (cache)
        return cache->count;
    if (!pl->options.is_gathered || !can_be_gathered(func) || !pl->options.is_gathered[func->id])
        return 0;
    /* In a ring, the rows of many items are in use at once. */
    int64_t words = first_open_loop(pl->algorithm->blocks) ? 2 * BLOCK_RAM_WORDS : BLOCK_RAM_WORDS;
    return MAX(MIN(words * MAX(pl->options.bus_bits, LEAST_WORD_BITS), pl->options.memory_bits / SHARE_OF_CHIP) / 8, 1);
}
