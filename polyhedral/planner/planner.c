/* A planner's beginning and end, and its notes for the user. */
#include "polyhedral/planner/planner.h"

#include <string.h>

struct planner planner_open(const sl_pipeline *p, struct plan_options options, struct terms *terms,
                            const struct survey *survey, enum purpose purpose)
{
    struct plan *plan = NEW(terms->arena, struct plan);
    *plan = (struct plan){.arena = terms->arena, .algorithm = p, .terms = terms};
    return (struct planner){.arena = terms->arena,
                            .diag = p->diag,
                            .algorithm = p,
                            .options = options,
                            .plan = plan,
                            .terms = terms,
                            .solver = solver_new(terms, p->diag),
                            .purpose = purpose,
                            .survey = survey};
}

void planner_close(struct planner *pl)
{
    solver_free(pl->solver);
}

void planner_enter(struct planner *pl, struct phase *phase)
{
    pl->phase = phase;
    pl->statements = phase->statements;
    pl->roots = phase->roots;
    solver_set_context(pl->solver, phase->context);
}

void planner_resort(struct planner *pl)
{
    statements_sort(pl);
    pl->phase->statements = pl->statements;
}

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
