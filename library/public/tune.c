/* sl_tune. The command's tuner runs the command again for each schedule. A program cannot count on the command, and may
 * hold its algorithm only in memory, so here a fork of the program makes the calls that the command would make. */
#include "library/public/public.h"

#include <dlfcn.h>
#include <string.h>

struct tuning_request {
    sl_pipeline *p;
    sl_options options;
};

static void fill_by_running(struct session *session, struct verdict *verdict)
{
    struct run_outcome outcome;
    if (!run_kernel(session, &outcome))
        return;
    verdict->cycles = outcome.result.cycles;
    verdict->area.of[RESOURCE_BITS] = outcome.hardware.design->on_chip_bits;
}

static void fill_by_estimating(struct session *session, struct verdict *verdict)
{
    struct design_estimate estimate;
    if (!estimate_kernel(session, &estimate))
        return;
    verdict->cycles = estimate.clocks.cycles;
    verdict->mhz = estimate.mhz;
    verdict->area = estimate.area.total;
    verdict->bottleneck = estimate.clocks.bottleneck.words;
    VEC_EACH(port, estimate.design->ports)
        if (port_has_cache(port))
            VEC_PUSH(session->arena, verdict->gathered, port->name);
}

/* As the command's tuner does with the words that it passes on. */
static void adjust_options(struct session *session, struct evaluation evaluation)
{
    struct options *options = &session->options;
    options->skips_advice = true;
    if (evaluation.sizes || !(options->max_cycles || options->fps > 0))
        options_clear_goal(options);
    for (char *rest = evaluation.sizes ? arena_string(session->arena, evaluation.sizes) : NULL; rest;)
        option_set(session, option_named("--set"), strsep(&rest, " "));
}

/* This runs in the fork, so an error here does not stick to the program's own pipeline. */
static struct verdict evaluate(void *context, struct evaluation evaluation)
{
    const struct tuning_request *request = context;
    const struct diag *diag = request->p->diag;
    sl_options options = request->options;
    options.schedule = evaluation.schedule;
    options.max_bits = evaluation.max_bits ? evaluation.max_bits : options.max_bits;
    struct verdict verdict = {.is_known = true};
    struct session *session = session_of(request->p, TASK_TUNE, &options, options.clock);
    if (session) {
        session->options.task = evaluation.is_run ? TASK_RUN : TASK_ESTIMATE;
        adjust_options(session, evaluation);
        (evaluation.is_run ? fill_by_running : fill_by_estimating)(session, &verdict);
        frontend_close(session);
    }
    verdict.status = diag->status;
    verdict.cause = diag->cause;
    verdict.hint = diag->hint;
    if (diag->code == ERROR_ON_CHIP_MEMORY)
        verdict.area.of[RESOURCE_BITS] = diag->needed;
    verdict.is_late = diag->code == ERROR_TOO_SLOW;
    if (verdict.is_late || diag->code == ERROR_TOO_LARGE)
        verdict.excess = (double)diag->needed / (double)MAX(diag->allowed, 1);
    return verdict;
}

const char *sl_tune(sl_pipeline *p, const sl_options *options)
{
    struct tuning_request request = {p, options ? *options : (sl_options){0}};
    struct session *session = session_of(p, TASK_TUNE, &request.options, request.options.clock);
    if (!session)
        return NULL;
    Dl_info library = {0};
    dladdr(option_table, &library);
    struct tuning_outcome outcome;
    bool is_tuned = tune_kernel(session, (struct evaluation_method){library.dli_fname, evaluate, &request}, &outcome);
    frontend_close(session);
    json_decref(outcome.record);
    return is_tuned ? outcome.tuning.best->schedule : NULL;
}
