/* Runs one command, writes its files, and prints its answer. */
#include "cli/cli.h"
#include "dsl/kernel/kernel.h"
#include "sluice_library.h"

#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

const struct command commands[COMMAND_COUNT] = {
    [COMMAND_BUILD] = {"build", "KERNEL [OPTIONS]",
                       "Write the Verilog, its interface, driver, testbench and core file.", command_build},
    [COMMAND_RUN] = {"run", "KERNEL [NAME=VALUE]... [OPTIONS]",
                     "Build, simulate in Verilator, check against the interpreter, and write the outputs.",
                     command_run},
    [COMMAND_SYNTH] = {"synth", "KERNEL|DESIGN.v [OPTIONS]", "Measure area and clock with Yosys and nextpnr.",
                       command_synth},
    [COMMAND_ESTIMATE] = {"estimate", "KERNEL [NAME=VALUE]... [OPTIONS]",
                          "Predict clocks and area, without simulating or synthesising.", command_estimate},
    [COMMAND_TUNE] = {"tune", "KERNEL [OPTIONS]", "Fill each ? in the schedule, or pick a whole schedule.",
                      command_tune},
    [COMMAND_REPORT] = {"report", "KERNEL [NAME=VALUE]... [OPTIONS]",
                        "Write one HTML page on the design and a run of it.", command_report},
    [COMMAND_DOCTOR] = {"doctor", "[--json]", "List the outside tools, and how to get those that are missing.",
                        command_doctor},
};

static void on_crash(int signal)
{
    static const char message[] = "error: Sluice crashed\n"
                                  "  unless a --host program was running, this is a fault in Sluice; please report it "
                                  "with the kernel\n";
    (void)signal;
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(STATUS_FAILURE);
}

/* A crash is status 3 like any other failure of Sluice's. A debugger or a sanitizer that has a handler keeps it. */
static void catch_crashes(struct arena *arena)
{
    enum { STACK_BYTES = 1 << 16 };
    static const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    struct sigaction present, ours = {.sa_handler = on_crash, .sa_flags = SA_ONSTACK};
    if (sigaction(SIGSEGV, NULL, &present) != 0 || present.sa_handler != SIG_DFL)
        return;
    sigaltstack(&(stack_t){.ss_sp = arena_alloc(arena, STACK_BYTES), .ss_size = STACK_BYTES}, NULL);
    for (int i = 0; i < COUNT_OF(signals); i++)
        sigaction(signals[i], &ours, NULL);
}

static bool write_files(struct session *session)
{
    const struct spooled_file *spooled = session->spooled.at;
    find_outdated_files(session);
    if (!files_write_with_spooled(session->diag, session->files.at, session->files.count, spooled,
                                  session->spooled.count))
        return false;
    json_t *paths = json_array();
    VEC_EACH(file, session->files) {
        text_format(&session->text, "wrote %s\n", file.path);
        json_array_append_new(paths, json_of_text(session, file.path));
    }
    /* Each sequence has a spool of its own. */
    for (int i = 0, first = 0; i < session->spooled.count; i++) {
        json_array_append_new(paths, json_of_text(session, spooled[i].path));
        if (i + 1 < session->spooled.count && spooled[i + 1].spool == spooled[i].spool)
            continue;
        text_format(&session->text, "wrote %s%s%s\n", spooled[first].path, i > first ? " to " : "",
                    i > first ? spooled[i].path : "");
        first = i + 1;
    }
    json_object_set_new(session->json, "files", paths);
    VEC_EACH(path, session->outdated) {
        if (unlink(path) != 0 && errno != ENOENT)
            return diag_error(session->diag, (struct location){path, 0},
                              "cannot remove this file of an earlier design: %s", strerror(errno));
        text_format(&session->text, "removed %s, which was an earlier design's\n", path);
    }
    return true;
}

static bool run_command(struct session *session)
{
    bool is_done = false;
    claim_sources(session);
    if (session->options.kernel && kernel_source(session) == SOURCE_MODEL && !model_command(session, &is_done))
        return false;
    return is_done || commands[session->options.command].run(session);
}

static void dispatch(struct session *session)
{
    const struct options *options = &session->options;
    if (options->help) {
        options_help(&session->listing, options->command);
    } else if (options->version) {
        text_format(&session->text, "sluice " SLUICE_VERSION "\n");
        json_object_set_new(session->json, "version", json_string(SLUICE_VERSION));
    } else if (run_command(session)) {
        write_files(session);
    } else if (diag_ok(session->diag)) {
        diag_internal(session->diag, "the command failed without saying why");
    }
}

static json_t *optional_text(struct session *session, const char *text)
{
    return text ? json_of_text(session, text) : json_null();
}

static json_t *error_json(struct session *session)
{
    const struct diag *diag = session->diag;
    json_t *error =
        json_pack("{si so so so so}", "status", diag->status, "file", optional_text(session, diag->where.file), "line",
                  diag->where.line ? json_integer(diag->where.line) : json_null(), "cause",
                  json_of_text(session, diag->cause), "hint", optional_text(session, diag->hint));
    if (diag->code)
        json_object_set_new(error, "code", json_string(error_code_key(diag->code)));
    if (diag->needed) {
        json_object_set_new(error, "needed", json_integer(diag->needed));
        json_object_set_new(error, "allowed", json_integer(diag->allowed));
    }
    return error;
}

static void print_json(struct session *session, FILE *out)
{
    const struct diag *diag = session->diag;
    if (session->options.dump || session->options.help)
        json_object_set_new(session->json, session->options.help ? "help" : "dump",
                            json_of_text(session, text_string(&session->listing)));
    if (!diag_ok(diag))
        json_object_set_new(session->json, "error", error_json(session));
    json_dumpf(session->json, out, JSON_INDENT(2) | JSON_REAL_PRECISION(6));
    fputc('\n', out);
}

/* Under --json, whatever a kernel or a host program prints goes to standard error. Returns the real standard output. */
static FILE *reserve_output(bool is_json)
{
    FILE *out = is_json ? fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w") : NULL;
    if (out)
        dup2(STDERR_FILENO, STDOUT_FILENO);
    return out ? out : stdout;
}

/* Each frame of a run frees what the next one allocates, which is then not worth a trip to the system. */
static void keep_freed_memory(void)
{
    enum { LARGEST_KEPT = 32 << 20 };
    mallopt(M_MMAP_THRESHOLD, LARGEST_KEPT);
    mallopt(M_TRIM_THRESHOLD, 4 * LARGEST_KEPT);
}

int main(int argc, char **argv)
{
    struct arena *arena = arena_new();
    struct diag diag = {.arena = arena};
    struct session session = {
        .arena = arena, .diag = &diag, .text = {.arena = arena}, .listing = {.arena = arena}, .json = json_object()};
    catch_crashes(arena);
    keep_freed_memory();
    signal(SIGXFSZ, SIG_IGN);
    bool is_parsed = options_parse(&session, argc, argv);
    FILE *out = reserve_output(session.options.json);
    if (is_parsed)
        dispatch(&session);
    report_clear_progress(&session);

    if (session.options.json)
        print_json(&session, out);
    else
        fprintf(out, "%s%s", text_string(&session.listing), diag_ok(&diag) ? text_string(&session.text) : "");
    if (fflush(out) != 0)
        diag_report(&diag, STATUS_FAILURE, NOWHERE, "cannot write to standard output: %s", strerror(errno));
    fputs(diag_message(&diag), stderr);

    kernel_close(session.kernel);
    json_decref(session.json);
    arena_free(arena);
    return (int)diag.status;
}
