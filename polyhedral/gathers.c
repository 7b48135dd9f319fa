/* Which inputs are gathered from external memory. Only a finished plan shows how much of an input must be on the chip:
 * a window or a chase may need a few rows of it, however its indices look. */
#include "polyhedral/passes.h"

/* Marks the inputs from which `s` can be worked out at any point. Returns false if it needs anything else. */
static bool mark_sources(const struct statement *s, bool *is_seen, bool *is_gathered)
{
    if (is_seen[s->id] || s->kind == STATEMENT_TABLE)
        return true;
    is_seen[s->id] = true;
    if (s->kind == STATEMENT_INPUT)
        return is_gathered[s->func->id] = s->port->func && can_be_gathered(s->func);
    bool can = s->kind == STATEMENT_MAP && !s->is_recurrence;
    VEC_EACH(read, s->reads)
        can = can && mark_sources(read->source, is_seen, is_gathered);
    return can;
}

static void mark_for_arrays(const struct planner *pl, bool *is_gathered)
{
    const struct plan_array *largest = NULL;
    if (plan_array_bits(pl->plan, &largest) <= (double)pl->options.memory_bits || !largest->is_indexed_by_data)
        return;
    bool *is_source = NEW_ARRAY(pl->arena, bool, pl->algorithm->funcs.count);
    if (mark_sources(largest->values, NEW_ARRAY(pl->arena, bool, pl->statement_count), is_source))
        VEC_EACH(input, pl->algorithm->inputs)
            is_gathered[input->id] |= is_source[input->id];
}

bool gather_more(const struct planner *pl, bool *is_gathered)
{
    int added = 0;
    VEC_EACH(input, pl->algorithm->inputs)
        added -= is_gathered[input->id];
    VEC_EACH(input, pl->too_large)
        is_gathered[input->id] = true;
    mark_for_arrays(pl, is_gathered);
    VEC_EACH(input, pl->algorithm->inputs)
        added += is_gathered[input->id];
    return added > 0;
}
