/* A planner's beginning and end, and what any pass may add to the plan: notes and gathered ports. */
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

void add_gathered_port(struct planner *pl, const sl_func *func)
{
    struct plan_port *port = NEW(pl->arena, struct plan_port);
    *port = (struct plan_port){.id = pl->plan->ports.count,
                               .name = func->name,
                               .func = func,
                               .kind = PORT_MEMORY,
                               .type = func->types[0],
                               .channels = MAX(func_channels(func), 1),
                               .lanes = 1,
                               .cache_bytes = gathered_bytes(pl, func)};
    VEC_PUSH(pl->arena, pl->plan->ports, port);
    if (!directive_for(pl, DIRECTIVE_CACHE, func))
        plan_note(pl,
                  "'%s' does not fit the chip and is read at computed indices, so it is gathered from external memory",
                  func->name);
}
