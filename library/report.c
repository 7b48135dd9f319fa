/* The tuning and the run that an HTML page shows. */
#include "library/library.h"

#include <string.h>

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

/* A search is slow, so the files that the run after it is sure to write are reserved first. */
static bool reserve_run_files(struct session *session, struct bound_kernel *bound)
{
    const sl_pipeline *p = bound->p;
    bool has_registers =
        p->scalars.count || p->approximations.count || session->options.check || first_list(p) || first_saturation(p);
    VEC_EACH(directive, p->directives)
        has_registers |= directive.kind == DIRECTIVE_TILE;
    return reserve_file(session, p->name, ".v") && reserve_file(session, p->name, ".json") &&
           (!has_registers || reserve_file(session, p->name, "_driver.h")) && check_output_paths(session, bound);
}

bool report_prepare(struct session *session, struct evaluation_method method, struct bound_kernel *bound,
                    struct tuning_outcome *tuned)
{
    *tuned = (struct tuning_outcome){0};
    if (session->options.target != TARGET_RTL) {
        diag_error(session->diag, NOWHERE, "a report is of hardware, and this target makes none");
        return diag_hint(session->diag, "leave --target out");
    }
    if (!bind_kernel(session, bound) || !reserve_file(session, bound->p->name, ".html"))
        return false;
    if (!has_holes(bound->p)) {
        tuned->record = earlier_tuning(session, bound->p);
        return true;
    }
    return reserve_run_files(session, bound) && tune_bound_kernel(session, bound, method, tuned) &&
           algorithm_reschedule(bound->p, tuning_record_best(tuned->record),
                                (struct location){session->options.schedule_name, 1});
}

bool report_run(struct session *session, struct run_outcome *outcome)
{
    const sl_pipeline *p = outcome->bound.p;
    session->options.sweeps |= p->approximations.count && !session->options.approx_text;
    return check_algorithm(session, p) && run_bound_kernel(session, outcome);
}
