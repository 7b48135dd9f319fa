/* The loops that the data ends, as the stages in them see them. */
#include "polyhedral/nests/parts.h"

void find_open_loops(struct nest_planner *np, struct stage *stage, const struct scope *scope)
{
    struct nest *nest = stage->nest;
    VEC_EACH(s, np->m->statements) {
        int loop = s->step_loop ? s->step_loop - 1 : s->depth - 1;
        if (!s->signals[SIGNAL_GOES_ON] || loop >= nest->statement->dim_count || !nest->scopes[loop] ||
            scope_at(np->leaf_of[s->id]->scope, loop + 1) != scope_at(scope, loop + 1))
            continue;
        nest->open[loop] = s->open;
        nest->ended_by[loop] = s->step_loop ? NULL : np->leaf_of[s->id]->stage;
    }
}

void find_arrivals(struct nest_planner *np)
{
    VEC_EACH(count, np->holdings) {
        count->buffer->counts_arrivals = count->array->arrivals_of != NULL;
        const struct holding *only = NULL;
        int holdings = 0;
        VEC_EACH(read, count->accesses.at[0]->statement->reads)
            if (read->array == count->array->arrivals_of && holding_for(np, read) != only) {
                only = holding_for(np, read);
                holdings++;
            }
        if (holdings == 1 && only->load && only->load->request && !only->depth && !only->is_sliding && only->sign > 0 &&
            only->port->rank)
            count->buffer->arrival = only->load;
    }
}

bool watches_arrivals(const struct leaf *leaf, const struct holding *h)
{
    VEC_EACH(read, leaf->stage->nest->reads)
        if (read.buffer->arrival == h->load)
            return true;
    return false;
}
