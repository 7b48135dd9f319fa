/* sluice tune. */
#include "cli/cli.h"

#include <errno.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* ---- The job ---- */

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

static word_list evaluation_words(struct session *session, const sl_pipeline *p)
{
    word_list words = {0};
    VEC_PUSH(session->arena, words, session->options.kernel);
    VEC_EACH(binding, session->options.bindings) {
        if (!is_output_name(p, binding.name))
            VEC_PUSH(session->arena, words, arena_format(session->arena, "%s=%s", binding.name, binding.value));
        else if (session->options.command == COMMAND_TUNE)
            report_note(session,
                        arena_format(session->arena, "tuning writes no outputs, so %s is left alone", binding.value));
    }
    VEC_EACH(word, session->options.design_words)
        VEC_PUSH(session->arena, words, word);
    return words;
}

static const char *own_path(struct session *session)
{
    char path[PATH_MAX];
    if (realpath("/proc/self/exe", path))
        return arena_string(session->arena, path);
    diag_report(session->diag, STATUS_FAILURE, NOWHERE, "cannot find Sluice's own program: %s", strerror(errno));
    return NULL;
}

/* Timings on one machine would disturb each other. */
static int job_count(const struct options *options)
{
    cpu_set_t processors;
    if (options->jobs)
        return (int)options->jobs;
    if (options->target == TARGET_CPU || sched_getaffinity(0, sizeof processors, &processors) != 0)
        return 1;
    return CPU_COUNT(&processors);
}

struct pacer {
    struct session *session;
    time_t last_shown;
};

/* A terminal has every line in one place. A log gets each new step, and a line now and then. */
static void show_progress(void *context, const char *line, bool is_news)
{
    enum { LOG_SECONDS = 10 };
    struct pacer *pacer = context;
    if (!is_news && !isatty(STDERR_FILENO) && time(NULL) - pacer->last_shown < LOG_SECONDS)
        return;
    pacer->last_shown = time(NULL);
    observer_announce(report_observer(pacer->session), line);
}

static bool has_holes(const sl_pipeline *p)
{
    VEC_EACH(directive, p->directives)
        if (strchr(directive.text, '?'))
            return true;
    return false;
}

static bool make_job(struct session *session, const struct bound_kernel *bound, struct tuning_job *job)
{
    const struct options *options = &session->options;
    const sl_pipeline *p = bound->p;
    *job = (struct tuning_job){.algorithm = p,
                               .scalars = bound->stimulus.scalars,
                               .picks_all = !p->directives.count || (!options->schedule && !has_holes(p)),
                               .is_for_cpu = options->target == TARGET_CPU,
                               .device = device_find(session->arena, session->diag, options->device),
                               .max_bits = options->max_bits,
                               .bus_bits = (int)options->bus_bits,
                               .strategy = (enum strategy)options->strategy,
                               .measures = options->measure,
                               .seed = (uint64_t)options->seed,
                               .arguments = evaluation_words(session, p),
                               .program = own_path(session),
                               .jobs = job_count(options),
                               .progress = show_progress};
    if (!diag_ok(session->diag))
        return false;
    job->mhz = options->mhz > 0 ? options->mhz : job->device->default_mhz;
    if (!job->picks_all && !has_holes(p))
        report_note(session, "the schedule has no ?, so it is only checked; leave --schedule out to have one chosen");
    return split_launcher(session, &job->launcher);
}

/* ---- The answer ---- */

static const char *schedule_words(const struct point *point)
{
    return point->schedule[0] ? point->schedule : "(no directives)";
}

static void print_point(struct session *session, const struct point *point, bool is_best)
{
    const int64_t *area = point->estimate.area.of;
    text_format(&session->text, "%c%14s%10s%7s%13s  %s\n", is_best ? '*' : ' ', grouped(session, point_cycles(point)),
                grouped(session, area[RESOURCE_LUTS]), grouped(session, area[RESOURCE_DSPS]),
                grouped(session, area[RESOURCE_BITS]), schedule_words(point));
}

/* The text shows only steps that are worth a choice, and the point that was chosen. */
static void report_trade_off(struct session *session, const struct tuning *tuning)
{
    const double least_step = 1.25;
    const struct point *best = tuning->best, *shown = NULL;
    json_t *front = json_array();
    bool has_shown_best = false;
    if (tuning->front.count > 1)
        text_format(&session->text, "clocks against area\n%15s%10s%7s%13s\n", "cycles", "LUTs", "DSPs", "memory bits");
    VEC_EACH(point, tuning->front) {
        json_t *entry = json_pack("{ss sI}", "schedule", point->schedule, "cycles", (json_int_t)point_cycles(point));
        for (enum resource i = 0; i < RESOURCE_COUNT; i++)
            json_object_set_new(entry, resource_wording(i).key, json_integer(point->estimate.area.of[i]));
        json_array_append_new(front, entry);
        if (!has_shown_best && tuning->front.count > 1 && point_cycles(point) <= point_cycles(best)) {
            print_point(session, shown = best, true);
            has_shown_best = true;
        }
        if (tuning->front.count > 1 &&
            (!shown || least_step * (double)point_cycles(point) < (double)point_cycles(shown)))
            print_point(session, shown = point, false);
    }
    json_object_set_new(session->json, "trade_off", front);
}

static void report_hardware(struct session *session, const struct tuning *tuning)
{
    const struct point *best = tuning->best;
    const int64_t *area = best->estimate.area.of;
    report_integer(session, "cycles", best->run.cycles);
    report_integer(session, "estimated_cycles", best->estimate.cycles);
    for (enum resource i = 0; i < RESOURCE_COUNT; i++)
        report_integer(session, resource_wording(i).key, area[i]);
    json_object_set_new(session->json, "device", json_string(session->options.device));
    text_format(&session->text, "  %s cycles in Verilator, with the right outputs; %s were estimated\n",
                grouped(session, best->run.cycles), grouped(session, best->estimate.cycles));
    text_format(&session->text, "  bottleneck: %s\n  on-chip memory: %s bits\n", best->estimate.bottleneck,
                grouped(session, area[RESOURCE_BITS]));
    text_format(&session->text, "  about %s LUTs, %s flip-flops, %s DSP blocks and %s block RAMs on %s\n",
                grouped(session, area[RESOURCE_LUTS]), grouped(session, area[RESOURCE_FFS]),
                grouped(session, area[RESOURCE_DSPS]), grouped(session, area[RESOURCE_BRAMS]), session->options.device);
    report_trade_off(session, tuning);
    text_format(&session->text, "%d estimate%s and %d simulation%s", tuning->estimates,
                tuning->estimates == 1 ? "" : "s", tuning->simulations, tuning->simulations == 1 ? "" : "s");
}

static void report_cpu(struct session *session, const struct tuning *tuning)
{
    const struct point *best = tuning->best;
    json_object_set_new(session->json, "seconds", json_real(best->run.seconds));
    json_object_set_new(session->json, "cycles", json_null());
    report_integer(session, "on_chip_bits", 0);
    text_format(&session->text,
                "  %.4g ms, with the right outputs: the median of %d timings, from %.4g to %.4g\n%d timings",
                1000 * best->run.seconds, best->timings.count, 1000 * best->timings.at[0],
                1000 * best->timings.at[best->timings.count - 1], tuning->simulations);
}

static void report_tuning(struct session *session, const struct tuning_job *job, const struct tuning *tuning)
{
    json_object_set_new(session->json, "schedule", json_of_text(session, tuning->best->schedule));
    json_object_set_new(session->json, "match", json_true());
    report_integer(session, "estimates", tuning->estimates);
    report_integer(session, "simulations", tuning->simulations);
    report_integer(session, "cached", tuning->cached);
    text_format(&session->text, "%s: %s\n", job->algorithm->name, schedule_words(tuning->best));
    (job->is_for_cpu ? report_cpu : report_hardware)(session, tuning);
    text_format(&session->text, tuning->cached ? ", %d of them from an earlier search\n" : "\n", tuning->cached);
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

json_t *tune_kernel(struct session *session)
{
    const struct options *options = &session->options;
    if (options->target != TARGET_RTL && options->target != TARGET_CPU) {
        diag_error(session->diag, NOWHERE, "this target has no schedule to tune");
        diag_hint(session->diag, "tune the hardware with no --target, or C with --target cpu");
        return NULL;
    }
    struct bound_kernel bound;
    struct tuning_job job;
    struct tuning tuning;
    if (!bind_kernel(session, &bound) || !check_algorithm(session, bound.p) || !make_job(session, &bound, &job) ||
        !reserve_file(session, bound.p->name, ".schedule") ||
        !reserve_file(session, bound.p->name, TUNING_RECORD_ENDING))
        return NULL;
    job.context = &(struct pacer){session, time(NULL)};
    /* A caller that ignores SIGCHLD would leave no children to wait for. */
    signal(SIGCHLD, SIG_DFL);
    bool is_tuned = tune(session->arena, &job, &tuning);
    report_clear_progress(session);
    VEC_EACH(note, tuning.notes)
        report_note(session, note);
    if (!is_tuned)
        return NULL;
    json_t *record = tuning_record(&job, &tuning);
    report_tuning(session, &job, &tuning);
    add_files(session, &job, &tuning, record);
    return record;
}

bool command_tune(struct session *session)
{
    json_t *record = tune_kernel(session);
    json_decref(record);
    return record;
}
