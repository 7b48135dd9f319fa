/* Sets up a search for number formats, and keeps what it found. */
#include "library/library.h"
#include "polyhedral/polyhedral.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The design that `build` would make, in a session that tells no one. */
static bool estimate_quietly(void *context, const sl_pipeline *p, struct area *area)
{
    struct session quiet = *(const struct session *)context;
    quiet.arena = p->arena;
    quiet.diag = p->diag;
    quiet.listener = (struct listener){0};
    quiet.options.dump = DUMP_NONE;
    quiet.options.dumped_pass = NULL;
    quiet.options.skips_advice = true;
    const struct design *design = compile_design(&quiet, p);
    if (design)
        *area = estimate_area(design).total;
    return design;
}

static bool check_data(struct session *session, const struct bound_kernel *bound)
{
    VEC_EACH(input, bound->p->inputs) {
        if (bound->stimulus.inputs[input_at].data)
            continue;
        diag_error(session->diag, input->where, "formats cannot be tuned on made-up data, and '%s' has no file",
                   input->name);
        return diag_hint(session->diag, "bind data like that which the design will see, as in %s=FILE", input->name);
    }
    if (session->options.target != TARGET_RTL) {
        diag_error(session->diag, NOWHERE, "formats are tuned for hardware, and this target makes none");
        return diag_hint(session->diag, "leave --target out");
    }
    if (has_holes(bound->p)) {
        diag_error(session->diag, NOWHERE, "formats are tuned for one schedule, and this one has a ?");
        return diag_hint(session->diag,
                         "tune the formats with a plain schedule, and then the schedule with --formats @FILE");
    }
    return true;
}

static bool make_job(struct session *session, const struct bound_kernel *bound, struct format_job *job)
{
    const struct options *options = &session->options;
    struct frame_inputs *frames = NEW_ARRAY(session->arena, struct frame_inputs, options->frames);
    *job = (struct format_job){.algorithm = bound->p,
                               .frames = frames,
                               .frame_count = (int)options->frames,
                               .min_psnr = options->min_psnr > 0 ? options->min_psnr : -INFINITY,
                               .max_error = options->max_error > 0 ? options->max_error : INFINITY,
                               .estimate = estimate_quietly,
                               .context = session,
                               .progress = session->listener.search,
                               .progress_context = session->listener.context};
    for (int number = 0; number < job->frame_count; number++)
        if (!stimulus_frame(bound->p, &bound->stimulus, session->arena, number, &frames[number]))
            return false;
    return find_formats(session, &job->given) &&
           algorithm_reformatted(session->arena, session->diag, bound->p, &job->given) && regions_check(bound->p);
}

bool search_formats(struct session *session, struct formats_outcome *outcome)
{
    struct bound_kernel bound;
    struct format_job job;
    *outcome = (struct formats_outcome){0};
    /* No schedule is searched, and the answer is checked as a run is. */
    if (session->options.task == TASK_TUNE)
        session->options.task = TASK_RUN;
    if (!bind_kernel(session, &bound) || !check_data(session, &bound) || !make_job(session, &bound, &job))
        return false;
    const char *name = bound.p->name;
    if (!reserve_file(session, name, ".formats") || !reserve_file(session, name, FORMATS_RECORD_ENDING))
        return false;
    bool is_tuned = tune_formats(session->arena, &job, &outcome->tuning);
    session_end_work(session);
    if (!is_tuned)
        return false;
    session->options.formats = outcome->tuning.best->text;
    session->options.min_psnr = session->options.max_error = 0;
    outcome->record = formats_record(&job, &outcome->tuning);
    struct text formats = {.arena = session->arena}, record = formats;
    char *json = json_dumps(outcome->record, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
    text_format(&formats, "%s", formats_file_text(session->arena, session->options.formats));
    text_format(&record, "%s\n", json ? json : "");
    free(json);
    return add_file(session, name, ".formats", formats) && add_file(session, name, FORMATS_RECORD_ENDING, record);
}

json_t *earlier_formats(struct session *session, const sl_pipeline *p)
{
    json_t *record = json_load_file(output_file_path(session, p->name, FORMATS_RECORD_ENDING), 0, NULL);
    const char *chosen = json_string_value(json_object_get(record, "formats"));
    if (json_integer_value(json_object_get(record, "version")) == FORMATS_RECORD_VERSION && chosen && p->formats &&
        strcmp(chosen, p->formats) == 0)
        return record;
    json_decref(record);
    return NULL;
}
