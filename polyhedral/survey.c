/* What must be known of an algorithm before it is planned: that its reads are in range, which points its counted
 * definitions have, and how its continuous inputs keep their past. Each answer comes from a trial plan that is thrown
 * away, so the passes themselves never have to go back on a decision. */
#include "polyhedral/counting/counting.h"
#include "polyhedral/flatten/flatten.h"
#include "polyhedral/passes.h"
#include "polyhedral/regions/regions.h"

static struct survey *survey_new(struct arena *arena, const sl_pipeline *p)
{
    struct survey *survey = NEW(arena, struct survey);
    survey->histories = NEW_ARRAY(arena, struct history_plan, p->funcs.count);
    survey->is_whole = NEW_ARRAY(arena, bool, p->funcs.count);
    return survey;
}

bool regions_check(const sl_pipeline *p)
{
    /* Whether the accesses of a block stay inside depends on its guards, and the interpreter checks each. */
    if (p->blocks.count)
        return true;
    struct arena *arena = arena_new();
    struct planner pl =
        planner_open(p, (struct plan_options){0}, terms_new(arena, NULL), survey_new(arena, p), FOR_CHECKING);
    bool is_good = flatten(&pl) && infer_regions(&pl) && check_counted_regions(&pl) && check_regions(&pl);
    planner_close(&pl);
    arena_free(arena);
    return is_good && diag_ok(p->diag);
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

/* Infers the regions that the algorithm itself gives, with no optimisation. A function whose instances for fixed
 * indices fill no box is then computed whole, which changes the regions of what it reads. That happens once to a
 * function at most, so this ends. */
static void survey_regions(const sl_pipeline *p, struct plan_options options, struct terms *terms,
                           struct survey *survey)
{
    for (bool is_settled = false; !is_settled && diag_ok(p->diag);) {
        struct planner pl = planner_open(p, options, terms, survey, FOR_SURVEYING);
        is_settled = flatten(&pl) && infer_regions(&pl) && survey_counts(&pl, survey);
        if (is_settled)
            survey_histories(&pl, survey);
        planner_close(&pl);
    }
}

static bool hopes_for_window(const struct history_plan *history)
{
    return history->length && !history->is_state;
}

/* A continuous input's window can keep its past only if it is never disturbed between two frames, and only a finished
 * schedule shows that. Returns whether an input was found that needs a state instead. */
static bool try_windows(const sl_pipeline *p, struct plan_options options, struct terms *terms, struct survey *survey)
{
    bool is_doubtful = false;
    VEC_EACH(input, p->inputs)
        is_doubtful |= hopes_for_window(&survey->histories[input->id]);
    if (!is_doubtful)
        return false;
    struct planner pl = planner_open(p, options, terms_new(p->arena, terms), survey, FOR_HARDWARE);
    bool has_failed = false;
    if (run_passes(&pl, "keep_windows"))
        VEC_EACH(s, pl.statements)
            if (s->kind == STATEMENT_INPUT && s->func->is_continuous && !s->storage.keeps_window &&
                hopes_for_window(&survey->histories[s->func->id]))
                has_failed = survey->histories[s->func->id].is_state = true;
    planner_close(&pl);
    return has_failed;
}

struct survey *survey_algorithm(const sl_pipeline *p, struct plan_options options, struct terms *terms)
{
    struct survey *survey = survey_new(p->arena, p);
    if (needs_survey(p))
        survey_regions(p, options, terms, survey);
    while (diag_ok(p->diag) && try_windows(p, options, terms, survey))
        continue;
    return diag_ok(p->diag) ? survey : NULL;
}
