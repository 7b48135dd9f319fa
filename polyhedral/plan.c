/* The planner's passes, in order. */
#include "polyhedral/planner.h"

#include <string.h>

typedef bool pass(struct planner *pl);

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

static bool run_passes(struct planner *pl, pass *const *passes, int count)
{
    for (int i = 0; i < count; i++)
        if (!passes[i](pl) || !diag_ok(pl->diag))
            return false;
    return true;
}

bool plan_phase(struct planner *pl, struct phase *phase)
{
    static pass *const PASSES[] = {assign_lanes,    widen_transfers, order_loops,     fuse_statements,
                                   schedule_stages, select_taps,     lay_out_buffers, synchronise_stages};
    pl->phase = phase;
    VEC_PUSH(pl->arena, pl->plan->phases, phase);
    VEC_EACH(s, pl->statements)
        VEC_PUSH(pl->arena, phase->statements, s);
    return run_passes(pl, PASSES, COUNT_OF(PASSES));
}

static bool plan_phases(struct planner *pl)
{
    if (pl->plan->is_tiled)
        return plan_tiles(pl);
    VEC_EACH(directive, pl->algorithm->directives)
        if (directive.kind == DIRECTIVE_PARALLEL) {
            diag_error(pl->diag, directive.where, "%s shares out tiles, and the schedule has none", directive.text);
            return diag_hint(pl->diag, "add tile(%s, ...), or use vectorize for a stream", directive.func->name);
        }
    struct phase *phase = NEW(pl->arena, struct phase);
    *phase = (struct phase){.name = pl->algorithm->name, .copies = 1, .most_steps = 1};
    return plan_phase(pl, phase);
}

static struct plan *run_planner(struct arena *arena, const sl_pipeline *p, struct planner pl, pass *const *passes,
                                int count)
{
    pl.arena = arena;
    pl.diag = p->diag;
    pl.algorithm = p;
    pl.terms = NEW(arena, struct terms);
    pl.terms->arena = arena;
    pl.plan = NEW(arena, struct plan);
    *pl.plan = (struct plan){.arena = arena, .algorithm = p, .terms = pl.terms};
    VEC_EACH(directive, p->directives)
        pl.plan->is_tiled |= directive.kind == DIRECTIVE_TILE && !pl.is_checking;
    pl.solver = solver_new(pl.terms, pl.diag);
    bool is_done = run_passes(&pl, passes, count);
    solver_free(pl.solver);
    return is_done ? pl.plan : NULL;
}

bool regions_check(const sl_pipeline *p)
{
    static pass *const PASSES[] = {flatten, infer_regions, check_regions};
    struct arena *arena = arena_new();
    bool is_good = run_planner(arena, p, (struct planner){.is_checking = true}, PASSES, COUNT_OF(PASSES));
    arena_free(arena);
    return is_good;
}

struct plan *plan_build(const sl_pipeline *p, struct plan_options options)
{
    static pass *const PASSES[] = {flatten,           hoist_boundaries,    infer_regions,
                                   inline_statements, map_systolic_arrays, plan_phases};
    return run_planner(p->arena, p, (struct planner){.options = options}, PASSES, COUNT_OF(PASSES));
}
