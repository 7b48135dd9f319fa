/* What the commands say: figures for standard output, notes and progress for standard error. */
#include "cli/cli.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

json_t *json_of_text(struct session *session, const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    struct text valid = {.arena = session->arena};
    for (; *text; text++)
        text_append(&valid, *text & 0x80 ? "\xef\xbf\xbd" : text, *text & 0x80 ? 3 : 1);
    return json_string(text_string(&valid));
}

void report_integer(struct session *session, const char *key, int64_t value)
{
    json_object_set_new(session->json, key, json_integer(value));
}

json_t *json_of_number(double value)
{
    return value == trunc(value) ? json_integer((json_int_t)value) : json_real(value);
}

const char *grouped(struct session *session, int64_t value)
{
    return grouped_digits(session->arena, value);
}

void report_note(struct session *session, const char *note)
{
    fprintf(stderr, "note: %s\n", note);
    if (!json_object_get(session->json, "notes"))
        json_object_set_new(session->json, "notes", json_array());
    json_array_append_new(json_object_get(session->json, "notes"), json_of_text(session, note));
}

void report_warnings(struct session *session, const sl_pipeline *p)
{
    if (!p->warnings.count || json_object_get(session->json, "warnings"))
        return;
    fputs(algorithm_warnings(p), stderr);
    json_t *warnings = json_array();
    VEC_EACH(warning, p->warnings)
        json_array_append_new(warnings,
                              json_pack("{so? si so}", "file",
                                        warning.where.file ? json_of_text(session, warning.where.file) : NULL, "line",
                                        warning.where.line, "text", json_of_text(session, warning.text)));
    json_object_set_new(session->json, "warnings", warnings);
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

void report_clear_progress(struct session *session)
{
    if (session->progress.is_on_screen)
        fputs("\r\033[K", stderr);
    session->progress = (struct progress){0};
}

/* A terminal has one line that is rewritten; a log gets a new line each time. */
static void show(struct session *session, const char *line)
{
    session->progress.is_on_screen = isatty(STDERR_FILENO);
    fprintf(stderr, session->progress.is_on_screen ? "\r\033[K%s" : "%s\n", line);
}

static void announce(void *context, const char *activity)
{
    struct session *session = context;
    report_clear_progress(session);
    show(session, arena_format(session->arena, "%s...", activity));
}

static void progress(void *context, int64_t clocks, double share)
{
    struct session *session = context;
    struct progress *state = &session->progress;
    double now = seconds();
    if (state->began == 0)
        state->began = state->last_shown = now;
    double pause = isatty(STDERR_FILENO) ? 0.25 : MIN(2 + (state->last_shown - state->began) / 4, 30);
    if (now - state->last_shown < pause)
        return;
    state->last_shown = now;
    char line[128];
    int length = snprintf(line, sizeof line, "simulating: %.2f million clocks in %.0f s", (double)clocks * 1e-6,
                          now - state->began);
    if (share >= 0)
        snprintf(line + length, sizeof line - (size_t)length, ", %.0f%% done", 100 * share);
    show(session, line);
}

struct observer report_observer(struct session *session)
{
    return (struct observer){announce, progress, session};
}
