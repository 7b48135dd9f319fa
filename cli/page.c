/* sluice report. */
#include "cli/cli.h"
#include "report/report.h"

#include <string.h>

static bool has_holes(const sl_pipeline *p)
{
    sl_pipeline trial = *p;
    trial.diag = &(struct diag){.arena = p->arena};
    return !algorithm_check_filled(&trial);
}

static bool has_same_directives(const sl_pipeline *p, const char *schedule)
{
    sl_pipeline other = *p;
    other.diag = &(struct diag){.arena = p->arena};
    bool is_same =
        schedule && algorithm_reschedule(&other, schedule, NOWHERE) && other.directives.count == p->directives.count;
    for (int i = 0; is_same && i < p->directives.count; i++)
        is_same = strcmp(p->directives.at[i].text, other.directives.at[i].text) == 0;
    return is_same;
}

/* The record that `sluice tune` left in the same folder, if it led to this schedule. */
static json_t *earlier_tuning(struct session *session, const sl_pipeline *p)
{
    json_t *record = json_load_file(output_file_path(session, p->name, TUNING_RECORD_ENDING), 0, NULL);
    const char *target = json_string_value(json_object_get(record, "target"));
    if (json_integer_value(json_object_get(record, "version")) == TUNING_RECORD_VERSION && target &&
        strcmp(target, "rtl") == 0 && has_same_directives(p, tuning_record_best(record)))
        return record;
    json_decref(record);
    return NULL;
}

static bool run_and_print(struct session *session, struct outcome *outcome, const json_t *tuning)
{
    struct options *options = &session->options;
    const sl_pipeline *p = outcome->bound.p;
    options->sweeps |= p->approximations.count && !options->approx_text;
    if (!check_algorithm(session, p) || !run_bound_kernel(session, outcome))
        return false;
    struct text html = {.arena = session->arena};
    struct page page = {.design = outcome->hardware.design,
                        .source = basename(options->kernel),
                        .workload = workload_of(options, outcome->bound.stimulus.scalars, options->frames),
                        .inputs = first_inputs(p, &outcome->bound.stimulus),
                        .outputs = outcome->outputs,
                        .cycles = outcome->result.cycles,
                        .sweep = json_object_get(session->json, "sweep"),
                        .checks = json_object_get(session->json, "checks"),
                        .tuning = tuning};
    return page_print(&html, &page) && add_file(session, p->name, ".html", html);
}

/* Before a search, which is slow, the files that the run after it is sure to write. */
static bool reserve_run_files(struct session *session, struct bound_kernel *bound)
{
    const sl_pipeline *p = bound->p;
    bool has_registers = p->scalars.count || p->approximations.count || session->options.check;
    VEC_EACH(directive, p->directives)
        has_registers |= directive.kind == DIRECTIVE_TILE;
    return reserve_file(session, p->name, ".v") && reserve_file(session, p->name, ".json") &&
           (!has_registers || reserve_file(session, p->name, "_driver.h")) && check_output_paths(session, bound);
}

bool command_report(struct session *session)
{
    struct outcome outcome = {0};
    if (session->options.target != TARGET_RTL) {
        diag_error(session->diag, NOWHERE, "a report is of hardware, and this target makes none");
        return diag_hint(session->diag, "leave --target out");
    }
    if (!bind_kernel(session, &outcome.bound) || !reserve_file(session, outcome.bound.p->name, ".html"))
        return false;
    bool tunes = has_holes(outcome.bound.p);
    if (tunes && !reserve_run_files(session, &outcome.bound))
        return false;
    json_t *tuning = tunes ? tune_kernel(session) : earlier_tuning(session, outcome.bound.p);
    bool is_ready = !tunes || (tuning && algorithm_reschedule(outcome.bound.p, tuning_record_best(tuning),
                                                              (struct location){"--schedule", 1}));
    bool is_done = is_ready && run_and_print(session, &outcome, tuning);
    json_decref(tuning);
    return is_done;
}
