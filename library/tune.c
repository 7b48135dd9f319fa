/* Sets up a search for a schedule, and keeps what it found. */
#include "library/library.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

/* Splits at blanks. Quotes keep a word together, and nothing else is special: no shell sees it. */
static bool split_launcher(struct session *session, word_list *words)
{
    for (const char *at = session->options.launcher; at && *(at += strspn(at, " \t\n"));) {
        struct text word = {.arena = session->arena};
        char quote = 0;
        for (; *at && (quote || !strchr(" \t\n", *at)); at++) {
            if (quote ? *at == quote : *at == '\'' || *at == '"')
                quote = (char)(quote ? 0 : *at);
            else
                text_append(&word, at, 1);
        }
        if (quote) {
            diag_error(session->diag, NOWHERE, "--launcher has a %c that is never closed", quote);
            return diag_hint(session->diag, "write a program and its arguments, as in --launcher 'srun -n 1'");
        }
        VEC_PUSH(session->arena, *words, text_string(&word));
    }
    return true;
}

static bool is_output_name(const sl_pipeline *p, const char *name)
{
    VEC_EACH(output, p->outputs)
        if (strcmp(output->name, name) == 0 || strcmp(output->identifier, name) == 0)
            return true;
    return false;
}

static bool is_goal_word(const char *word)
{
    static const char *const options[] = {"--max-cycles=", "--fps=", "--max-luts=", "--max-dsps=", "--max-brams="};
    for (int i = 0; i < COUNT_OF(options); i++)
        if (strncmp(word, options[i], strlen(options[i])) == 0)
            return true;
    return false;
}

/* An evaluation is given the caps only with a pace. Otherwise it would slow a design down to fit them, where the
 * search wants to know by how much it is too large. */
static word_list design_words(struct session *session, bool has_goal)
{
    word_list words = {0};
    if (session->options.kernel)
        VEC_PUSH(session->arena, words, session->options.kernel);
    VEC_EACH(word, session->options.design_words)
        if (has_goal || !is_goal_word(word))
            VEC_PUSH(session->arena, words, word);
    return words;
}

static word_list evaluation_words(struct session *session, const sl_pipeline *p, bool has_goal)
{
    word_list words = design_words(session, has_goal);
    VEC_EACH(binding, session->options.bindings) {
        if (!is_output_name(p, binding.name))
            VEC_PUSH(session->arena, words, arena_format(session->arena, "%s=%s", binding.name, binding.value));
        else if (session->options.task == TASK_TUNE)
            session_note(session,
                         arena_format(session->arena, "tuning writes no outputs, so %s is left alone", binding.value));
    }
    return words;
}

/* The constants and the sizes that are plainly extents of inputs. */
static void list_sizes(struct session *session, struct tuning_job *job)
{
    struct map listed = {0};
    VEC_EACH(input, job->algorithm->inputs)
        for (int d = 0; d < input->rank && session->options.kernel; d++) {
            const char *name = func_extent_name(input, d);
            void **slot = name ? map_slot(session->arena, &listed, name, strlen(name)) : NULL;
            if (!slot || *slot)
                continue;
            *slot = job;
            VEC_PUSH(session->arena, job->sizes, {name, extent_value(input->extents[d], job->scalars)});
        }
}

/* Timings on a CPU would disturb each other, so by default they are taken one at a time. */
static int job_count(const struct options *options)
{
    cpu_set_t processors;
    if (options->jobs)
        return (int)options->jobs;
    if (options->target == TARGET_CPU || sched_getaffinity(0, sizeof processors, &processors) != 0)
        return 1;
    return CPU_COUNT(&processors);
}

bool has_holes(const sl_pipeline *p)
{
    sl_pipeline trial = *p;
    trial.diag = &(struct diag){.arena = p->arena};
    return !algorithm_check_filled(&trial);
}

static bool make_job(struct session *session, const struct bound_kernel *bound, struct evaluation_method method,
                     struct tuning_job *job)
{
    const struct options *options = &session->options;
    const sl_pipeline *p = bound->p;
    const struct device *device = device_find(session->arena, session->diag, options->device);
    if (!device)
        return false;
    sl_pipeline *bare = arena_copy(session->arena, p, sizeof *p);
    memset(&bare->directives, 0, sizeof bare->directives);
    struct design_goal goal = design_goal_of(options, device);
    *job = (struct tuning_job){.algorithm = p,
                               .scalars = bound->stimulus.scalars,
                               .picks_all = !p->directives.count || (!options->schedule && !has_holes(p)),
                               .is_for_cpu = options->target == TARGET_CPU,
                               .design = design_job_of(session, bare, device),
                               .goal = goal,
                               .confirmation = (enum confirmation)options->confirmation,
                               .strategy = (enum strategy)options->strategy,
                               .measures = options->measure,
                               .seed = (uint64_t)options->seed,
                               .arguments = evaluation_words(session, p, goal.cycles > 0),
                               .reduced_arguments = design_words(session, false),
                               .method = method,
                               .jobs = job_count(options),
                               .progress = session->listener.search,
                               .context = session->listener.context};
    job->design.explains = false;
    if (p->blocks.count)
        job->design.workload.scalars = job->scalars;
    job->design.options.observer = (struct observer){0};
    list_sizes(session, job);
    if (!job->picks_all && !has_holes(p))
        session_note(session, "the schedule has no ?, so it is only checked; leave --schedule out to have one chosen");
    return split_launcher(session, &job->launcher);
}

static void add_files(struct session *session, const struct tuning_job *job, const struct tuning *tuning,
                      const json_t *record)
{
    struct text schedule = {.arena = session->arena}, text = schedule;
    tuning_print_schedule(&schedule, job, tuning);
    add_file(session, job->algorithm->name, ".schedule", schedule);
    char *json = json_dumps(record, JSON_INDENT(1) | JSON_REAL_PRECISION(6));
    text_format(&text, "%s\n", json ? json : "");
    add_file(session, job->algorithm->name, TUNING_RECORD_ENDING, text);
    free(json);
}

bool tune_bound_kernel(struct session *session, const struct bound_kernel *bound, struct evaluation_method method,
                       struct tuning_outcome *outcome)
{
    const char *name = bound->p->name;
    if (!check_algorithm(session, bound->p) || !make_job(session, bound, method, &outcome->job) ||
        !reserve_file(session, name, ".schedule") || !reserve_file(session, name, TUNING_RECORD_ENDING))
        return false;
    bool is_tuned = tune(session->arena, &outcome->job, &outcome->tuning);
    session_end_work(session);
    VEC_EACH(note, outcome->tuning.notes)
        session_note(session, note);
    if (!is_tuned)
        return false;
    outcome->record = tuning_record(&outcome->job, &outcome->tuning);
    add_files(session, &outcome->job, &outcome->tuning, outcome->record);
    return true;
}

bool tune_kernel(struct session *session, struct evaluation_method method, struct tuning_outcome *outcome)
{
    *outcome = (struct tuning_outcome){0};
    if (session->options.target != TARGET_RTL && session->options.target != TARGET_CPU) {
        diag_error(session->diag, NOWHERE, "this target has no schedule to tune");
        return diag_hint(session->diag, "tune the hardware with no --target, or C with --target cpu");
    }
    struct bound_kernel bound;
    return bind_kernel(session, &bound) && tune_bound_kernel(session, &bound, method, outcome);
}
