/* --target cpu. */
#include "sim/cpu/cpu.h"
#include "cli/cli.h"
#include "targets/cpu/cpu.h"

static bool print_c(struct session *session, const sl_pipeline *p, const uint64_t *scalars, struct cpu_job *job)
{
    struct text source = {.arena = session->arena}, header = source;
    if (!cpu_print_source(&source, p, scalars))
        return false;
    cpu_print_header(&header, p, scalars);
    if (session->options.command != COMMAND_BUILD)
        text_format(&header, "/* This was " RUN_MARK ". */\n");
    if (!add_file(session, p->name, "_cpu.c", source) || !add_file(session, p->name, "_cpu.h", header))
        return false;
    job->source = source.data;
    job->header = header.data;

    json_t *options = json_array();
    for (const char *const *option = cpu_options(p); *option; option++)
        json_array_append_new(options, json_string(*option));
    json_object_set_new(session->json, "clang_options", options);
    return true;
}

bool cpu_build(struct session *session)
{
    if (session->options.dump > DUMP_ALGORITHM) {
        diag_error(session->diag, NOWHERE, "--target cpu has no plan or circuit to --dump");
        return diag_hint(session->diag, "use --dump algorithm, or read the C");
    }
    const sl_pipeline *p = compile_algorithm(session);
    struct cpu_job job;
    if (!p || !check_algorithm(session, p) || !print_c(session, p, NULL, &job))
        return false;
    text_format(&session->text, "%s as the C function %s_run; its file starts with the options for clang\n", p->name,
                p->name);
    return true;
}

bool cpu_frames(struct session *session, const sl_pipeline *p, const struct stimulus *stimulus,
                struct findings *findings)
{
    struct cpu_job job = {.stimulus = stimulus};
    struct cpu_result result;
    if (!print_c(session, p, stimulus->scalars, &job))
        return false;
    bool is_right = cpu_run_frames(p, &job, session->options.frames, &result, findings);
    if (!is_right && session->diag->status != STATUS_WRONG_HARDWARE)
        return false;
    json_object_set_new(session->json, "match", json_boolean(is_right));
    json_object_set_new(session->json, "seconds", json_real(result.seconds));
    json_object_set_new(session->json, "seconds_median", json_real(result.median_seconds));
    json_object_set_new(session->json, "processor_seconds", json_real(result.processor_seconds));
    json_object_set_new(session->json, "avx2", json_boolean(result.uses_avx2));
    report_integer(session, "tiled_statements", result.tiled_statements);
    report_integer(session, "frames", session->options.frames);
    text_format(&session->text, "%s: the C matches the reference\n  %.3f ms of wall time a frame, with%s AVX2\n",
                p->name, result.seconds * 1e3, result.uses_avx2 ? "" : "out");
    if (result.tiled_statements > 0)
        text_format(&session->text, "  Polly tiled %d statement%s\n", result.tiled_statements,
                    result.tiled_statements == 1 ? "" : "s");
    return is_right;
}
