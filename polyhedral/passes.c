/* The planner's passes, in order. */
#include "polyhedral/passes.h"

#include "polyhedral/counting/counting.h"
#include "polyhedral/flatten/flatten.h"
#include "polyhedral/nests/nests.h"
#include "polyhedral/regions/regions.h"
#include "polyhedral/stages/stages.h"
#include "polyhedral/tiling/tiling.h"

#include <string.h>

enum pass_scope {
    ON_ALGORITHM,
    ON_READS, /* the same, but it may change what is read, so the regions are then inferred again */
    ON_PHASE, /* a phase goes through all of these before the next one begins */
    ON_BLOCKS /* an algorithm with blocks goes through these, and no others */
};

/* clang-format off */
#define PASS(function, scope) {#function, function, scope}
static const struct pass {
    const char *name;
    bool (*run)(struct planner *pl); /* false after an error */
    enum pass_scope scope;
} PASSES[] = {
    /* Which statements are there, and over which points? */
    PASS(flatten, ON_ALGORITHM),
    PASS(cover_counted_boxes, ON_ALGORITHM),
    PASS(hoist_boundaries, ON_ALGORITHM),
    PASS(infer_regions, ON_ALGORITHM),
    PASS(choose_refilled_tables, ON_READS),
    PASS(inline_into_bodies, ON_READS),
    PASS(inline_addressed, ON_READS),
    PASS(choose_among_planes, ON_READS),
    PASS(inline_across_passes, ON_READS),
    PASS(inline_stencils, ON_READS),
    PASS(share_sums, ON_READS),
    /* In which loops does each run, and how many of its points at a time? */
    PASS(map_systolic_arrays, ON_ALGORITHM),
    PASS(make_phases, ON_ALGORITHM),
    PASS(sweep_windows, ON_PHASE),
    PASS(feed_back_butterflies, ON_PHASE),
    PASS(assign_lanes, ON_PHASE),
    PASS(choose_by_lanes, ON_PHASE),
    PASS(match_state_lanes, ON_PHASE),
    PASS(settle_counts, ON_PHASE),
    PASS(widen_transfers, ON_PHASE),
    PASS(choose_jumps, ON_PHASE),
    PASS(finish_bodies, ON_PHASE),
    PASS(order_loops, ON_PHASE),
    PASS(fuse_statements, ON_PHASE),
    PASS(copy_for_readers, ON_PHASE),
    PASS(schedule_stages, ON_PHASE),
    /* Where are its values kept until they are read? */
    PASS(select_taps, ON_PHASE),
    PASS(keep_windows, ON_PHASE),
    PASS(measure_state_leads, ON_PHASE),
    PASS(lay_out_arrays, ON_PHASE),
    PASS(bank_arrays, ON_PHASE),
    /* When does each stage take its steps? */
    PASS(find_cadences, ON_PHASE),
    PASS(choose_intervals, ON_PHASE),
    PASS(synchronise_stages, ON_PHASE),
    /* What can its operators leave out? */
    PASS(find_float_facts, ON_PHASE),

    /* The same questions, for loops and arrays as C has them. */
    PASS(schedule_nests, ON_BLOCKS),
    PASS(place_arrays, ON_BLOCKS),
    PASS(add_transfers, ON_BLOCKS),
    PASS(synchronise_nests, ON_BLOCKS),
    PASS(relax_nests, ON_BLOCKS),
};
/* clang-format on */

const char *plan_pass_name(int number)
{
    return number < COUNT_OF(PASSES) ? PASSES[number].name : NULL;
}

static bool run_pass(struct planner *pl, const struct pass *pass)
{
    observer_announce(pl->options.observer, arena_format(pl->arena, "planning: %s", pass->name));
    pl->reads_have_changed = false;
    if (!pass->run(pl) || !diag_ok(pl->diag))
        return false;
    return pass->scope != ON_READS || !pl->reads_have_changed || infer_regions(pl);
}

static bool run_on_phase(struct planner *pl, struct phase *phase, const struct pass *first, const struct pass *end)
{
    planner_enter(pl, phase);
    for (const struct pass *pass = first; pass < end; pass++)
        if (!run_pass(pl, pass))
            return false;
    return true;
}

bool run_passes(struct planner *pl, const char *last)
{
    const struct pass *pass = PASSES, *end = PASSES + COUNT_OF(PASSES), *blocks = PASSES;
    while (blocks->scope != ON_BLOCKS)
        blocks++;
    *(pl->algorithm->blocks.count ? &pass : &end) = blocks;
    while (last && end > pass && strcmp(end[-1].name, last) != 0)
        end--;
    if (end == pass)
        return diag_error(pl->diag, NOWHERE, "the pass '%s' does not run on this kind of kernel", last);
    for (; pass < end && pass->scope != ON_PHASE; pass++)
        if (!run_pass(pl, pass))
            return false;
    if (pl->plan->refill && pass < end) {
        int64_t pace = pl->options.pace;
        pl->options.pace = pl->plan->refill_pace;
        if (!run_on_phase(pl, pl->plan->refill, pass, end))
            return false;
        pl->options.pace = pace;
    }
    VEC_EACH(phase, pl->plan->phases)
        if (pass < end && !run_on_phase(pl, phase, pass, end))
            return false;
    return true;
}

/* Sets `*must_gather` if the plan is of no use, and one with more of `is_gathered` may be. */
static struct plan *plan_once(const sl_pipeline *p, struct plan_options options, const char *last, bool *is_gathered,
                              bool *must_gather)
{
    options.is_gathered = is_gathered;
    *must_gather = false;
    struct terms *terms = terms_new(p->arena, NULL);
    struct survey *survey = p->blocks.count ? NULL : survey_algorithm(p, options, terms);
    if (!diag_ok(p->diag))
        return NULL;
    struct planner pl = planner_open(p, options, terms, survey, FOR_HARDWARE);
    if (survey)
        pl.plan->counted_boxes = counted_boxes_of(survey);
    bool is_done = run_passes(&pl, last);
    /* Before there are phases, a plan is shown as one that has all the statements. */
    if (is_done && !pl.plan->root)
        add_streaming_phase(&pl);
    *must_gather = is_done && gather_more(&pl, is_gathered);
    planner_close(&pl);
    return is_done ? pl.plan : NULL;
}

struct plan *plan_until(const sl_pipeline *p, struct plan_options options, const char *last)
{
    bool *is_gathered = NEW_ARRAY(p->arena, bool, p->funcs.count), must_gather = true;
    struct plan *plan = NULL;
    while (must_gather)
        plan = plan_once(p, options, last, is_gathered, &must_gather);
    return plan;
}

struct plan *plan_build(const sl_pipeline *p, struct plan_options options)
{
    return plan_until(p, options, NULL);
}
