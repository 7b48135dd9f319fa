/* The planner's passes, in order. */
#include "polyhedral/counting/counting.h"
#include "polyhedral/flatten/flatten.h"
#include "polyhedral/polyhedral.h"
#include "polyhedral/regions/regions.h"
#include "polyhedral/solver/solver.h"
#include "polyhedral/stages/stages.h"
#include "polyhedral/tiling/tiling.h"

typedef bool pass(struct planner *pl);

static bool run_passes(struct planner *pl, pass *const *passes, int count)
{
    for (int i = 0; i < count; i++)
        if (!passes[i](pl) || !diag_ok(pl->diag))
            return false;
    return true;
}

static bool plan_phase(struct planner *pl, struct phase *phase)
{
    static pass *const PASSES[] = {assign_lanes,    match_state_lanes, settle_counts,   widen_transfers,
                                   choose_jumps,    finish_bodies,     order_loops,     fuse_statements,
                                   schedule_stages, select_taps,       check_histories, measure_state_leads,
                                   lay_out_arrays,  synchronise_stages};
    pl->phase = phase;
    pl->statements = phase->statements;
    pl->roots = phase->roots;
    solver_set_context(pl->solver, phase->context);
    return run_passes(pl, PASSES, COUNT_OF(PASSES));
}

static bool make_one_phase(struct planner *pl)
{
    VEC_EACH(directive, pl->algorithm->directives)
        if (directive.kind == DIRECTIVE_PARALLEL) {
            diag_error(pl->diag, directive.where, "%s shares out tiles, and the schedule has none", directive.text);
            return diag_hint(pl->diag, "add tile(%s, ...), or use vectorize for a stream", directive.func->name);
        }
    struct phase *phase = NEW(pl->arena, struct phase);
    *phase = (struct phase){.name = pl->algorithm->name,
                            .copies = 1,
                            .most_rounds = 1,
                            .context = pl->sizes_context,
                            .statements = pl->statements,
                            .roots = pl->roots};
    plan_add_phase(pl->plan, NULL, phase);
    return true;
}

static bool plan_phases(struct planner *pl)
{
    if (!(has_tiles(pl) ? split_into_phases : make_one_phase)(pl))
        return false;
    VEC_EACH(phase, pl->plan->phases)
        if (!plan_phase(pl, phase))
            return false;
    return true;
}

/* `pl` holds what stays from run to run. Returns NULL after an error, or if the survey has changed. */
static struct plan *run_planner(struct planner pl, enum purpose purpose, pass *const *passes, int count)
{
    const sl_pipeline *p = pl.algorithm;
    pl.purpose = purpose;
    pl.diag = p->diag;
    pl.survey->has_changed = false;
    pl.plan = NEW(pl.arena, struct plan);
    *pl.plan = (struct plan){
        .arena = pl.arena, .algorithm = p, .terms = pl.terms, .counted_boxes = counted_boxes_of(pl.survey)};
    pl.solver = solver_new(pl.terms, pl.diag);
    bool is_done = run_passes(&pl, passes, count);
    solver_free(pl.solver);
    return is_done ? pl.plan : NULL;
}

/* Each change of the survey rules out a shortcut for good, so this ends. */
static struct plan *run_until_settled(struct planner pl, enum purpose purpose, pass *const *passes, int count)
{
    struct plan *plan = NULL;
    do
        plan = run_planner(pl, purpose, passes, count);
    while (!plan && pl.survey->has_changed && diag_ok(pl.algorithm->diag));
    return plan;
}

static struct planner planner_for(struct arena *arena, const sl_pipeline *p)
{
    struct planner pl = {
        .arena = arena, .algorithm = p, .terms = NEW(arena, struct terms), .survey = NEW(arena, struct survey)};
    pl.terms->arena = arena;
    pl.survey->histories = NEW_ARRAY(arena, struct history_plan, p->funcs.count);
    pl.survey->is_whole = NEW_ARRAY(arena, bool, p->funcs.count);
    return pl;
}

bool regions_check(const sl_pipeline *p)
{
    static pass *const PASSES[] = {flatten, infer_regions, check_counted_regions, check_regions};
    struct arena *arena = arena_new();
    bool is_good = run_planner(planner_for(arena, p), FOR_CHECKING, PASSES, COUNT_OF(PASSES));
    arena_free(arena);
    return is_good;
}

static bool needs_survey(const sl_pipeline *p)
{
    VEC_EACH(input, p->inputs)
        if (input->is_continuous)
            return true;
    VEC_EACH(site, p->sites)
        if (site->is_watched)
            return true;
    return p->approximations.count > 0;
}

struct plan *plan_build(const sl_pipeline *p, struct plan_options options)
{
    static pass *const SURVEY[] = {flatten, infer_regions, survey_counts, survey_histories};
    static pass *const PASSES[] = {
        flatten,           cover_counted_boxes, hoist_boundaries, infer_regions, inline_into_bodies,
        inline_statements, map_systolic_arrays, plan_phases};
    struct planner pl = planner_for(p->arena, p);
    pl.options = options;
    if (needs_survey(p) && !run_until_settled(pl, FOR_SURVEYING, SURVEY, COUNT_OF(SURVEY)))
        return NULL;
    return run_until_settled(pl, FOR_HARDWARE, PASSES, COUNT_OF(PASSES));
}
