/* Runs clang and opt in a temporary folder, and reads the schedules that Polly exports. */
#include "polyhedral/tiling/polly_run.h"

#include <dirent.h>
#include <jansson.h>
#include <string.h>

struct polly_job {
    struct arena *arena;
    struct diag *diag;
    const struct polly_question *question;
    const char *folder;
};

static bool refuse(const struct polly_job *job, const char *tool, const char *cause)
{
    diag_report(job->diag, STATUS_FAILURE, job->question->where, "%s failed on the loop nest of '%s': %.2000s", tool,
                job->question->subject, cause);
    return diag_hint(job->diag, "--scheduler isl does without LLVM");
}

static bool run(const struct polly_job *job, const char *const *argv, struct tool_result *result)
{
    return tool_run(job->arena, job->diag, argv, job->folder, result) &&
           (result->exit_status == 0 || refuse(job, argv[0], result->output));
}

static bool compile(const struct polly_job *job)
{
    const char *source = job->question->source;
    if (job->question->is_assembly)
        return file_write(job->diag, arena_format(job->arena, "%s/nest.ll", job->folder), source, strlen(source));
    const char *clang[] = {tool_of_llvm(job->arena, "clang"),
                           "-O0",
                           "-Xclang",
                           "-disable-O0-optnone",
                           "-fno-discard-value-names",
                           "-S",
                           "-emit-llvm",
                           "nest.c",
                           NULL};
    return file_write(job->diag, arena_format(job->arena, "%s/nest.c", job->folder), source, strlen(source)) &&
           run(job, clang, &(struct tool_result){0});
}

static bool optimise(const struct polly_job *job)
{
    const char *always[] = {
        tool_of_llvm(job->arena, "opt"),
        arena_format(
            job->arena,
            "-passes=function(%s,polly-prepare,scop(print<polly-dependences>,polly-opt-isl,polly-export-jscop))",
            job->question->passes),
        "-polly-process-unprofitable",
        "-polly-use-llvm-names",
        "-polly-stmt-granularity=bb",
        "-polly-pattern-matching-based-opts=false",
        "nest.ll",
        "-disable-output"};
    VEC(const char *) argv = {0};
    for (size_t i = 0; i < sizeof always / sizeof *always; i++)
        VEC_PUSH(job->arena, argv, always[i]);
    for (const char *const *option = job->question->options; *option; option++)
        VEC_PUSH(job->arena, argv, *option);
    VEC_PUSH(job->arena, argv, NULL);
    struct tool_result result;
    if (!run(job, argv.at, &result))
        return false;
    /* Without dependences Polly does not schedule, but exports the order of the source as if it had. */
    if (!strstr(result.output, "RAW dependences:\n\t\tn/a"))
        return true;
    diag_error(job->diag, job->question->where, "the dependences of '%s' are too intricate for Polly",
               job->question->subject);
    return diag_hint(job->diag, "leave out --scheduler polly");
}

static void read_region(const struct polly_job *job, const json_t *scop, int region, polly_statements *answer)
{
    static const char PREFIX[] = "Stmt_";
    struct arena *arena = job->arena;
    const json_t *statements = json_object_get(scop, "statements");
    for (size_t i = 0; i < json_array_size(statements); i++) {
        const char *name = NULL, *domain = NULL, *schedule = NULL;
        if (json_unpack(json_array_get(statements, i), "{s:s, s:s, s:s}", "name", &name, "domain", &domain, "schedule",
                        &schedule) == 0 &&
            strncmp(name, PREFIX, strlen(PREFIX)) == 0)
            VEC_PUSH(arena, *answer,
                     {arena_string(arena, name + strlen(PREFIX)), arena_string(arena, domain),
                      arena_string(arena, schedule), region});
    }
}

static void read_regions(const struct polly_job *job, polly_statements *answer)
{
    DIR *folder = opendir(job->folder);
    int regions = 0;
    for (const struct dirent *entry = NULL; folder && (entry = readdir(folder));) {
        if (!strstr(entry->d_name, ".jscop"))
            continue;
        json_t *scop = json_load_file(arena_format(job->arena, "%s/%s", job->folder, entry->d_name), 0, NULL);
        read_region(job, scop, regions++, answer);
        json_decref(scop);
    }
    if (folder)
        closedir(folder);
}

bool polly_run(struct arena *arena, struct diag *diag, const struct polly_question *question, polly_statements *answer)
{
    struct polly_job job = {arena, diag, question, folder_temporary(arena, diag)};
    *answer = (polly_statements){0};
    if (!job.folder)
        return false;
    bool has_run = compile(&job) && optimise(&job);
    if (has_run)
        read_regions(&job, answer);
    folder_remove(job.folder);
    return has_run;
}

const struct polly_statement *polly_statement_at(polly_statements answer, const char *label)
{
    for (int i = 0; i < answer.count; i++)
        if (strcmp(answer.at[i].label, label) == 0)
            return &answer.at[i];
    return NULL;
}
