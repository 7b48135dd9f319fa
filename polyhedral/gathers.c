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

static void ask_for_sources(struct planner *pl)
{
    const struct plan_array *largest = NULL;
    if (plan_array_bits(pl->plan, &largest) <= (double)pl->options.memory_bits || !largest->is_indexed_by_data)
        return;
    bool *is_source = NEW_ARRAY(pl->arena, bool, pl->algorithm->funcs.count);
    if (mark_sources(largest->values, NEW_ARRAY(pl->arena, bool, pl->statement_count), is_source))
        VEC_EACH(input, pl->algorithm->inputs)
            if (is_source[input->id])
                VEC_PUSH(pl->arena, pl->too_large, input);
}

/* `is_gathered` has no place for the states that a plan adds, which cannot be gathered. */
bool gather_more(struct planner *pl, bool *is_gathered)
{
    bool has_more = false;
    ask_for_sources(pl);
    VEC_EACH(input, pl->too_large) {
        has_more |= !is_gathered[input->id];
        is_gathered[input->id] = true;
    }
    return has_more;
}
