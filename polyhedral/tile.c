#include "polyhedral/planner.h"
bool plan_tiles(struct planner *pl)
{
    return diag_error(pl->diag, NOWHERE, "tile is not supported yet");
}
bool map_systolic_arrays(struct planner *pl)
{
    VEC_EACH(directive, pl->algorithm->directives)
        if (directive.kind == DIRECTIVE_SYSTOLIC)
            return diag_error(pl->diag, directive.where, "systolic is not supported yet");
    return true;
}
