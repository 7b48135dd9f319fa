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
        nest->usual_trips[loop] = s->step_loop ? s->usual_steps : USUAL_TRIPS;
        nest->ended_by[loop] = s->step_loop ? NULL : np->leaf_of[s->id]->stage;
    }
}
