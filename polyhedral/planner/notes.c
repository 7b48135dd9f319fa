/* What the planner tells the user. */
#include "polyhedral/planner/planner.h"

#include <string.h>

void plan_note(struct planner *pl, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *note = arena_vformat(pl->arena, format, arguments);
    va_end(arguments);
    VEC_EACH(known, pl->plan->notes)
        if (strcmp(known, note) == 0)
            return;
    VEC_PUSH(pl->arena, pl->plan->notes, note);
}
