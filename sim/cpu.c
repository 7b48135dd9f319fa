/* Builds and times a kernel's C. */
#include "sim/frames.h"

#include <stdlib.h>
#include <string.h>

EMBED(cpu_main_source, "sim/cpu_main.c.in");

typedef VEC(const char *) word_list;

struct workshop {
    const sl_pipeline *p;
    const char *folder;
    word_list files; /* the program, then one for each argument of the kernel's function */
    struct text call;
};

static bool put_file(const struct workshop *shop, const char *name, const void *data, size_t size)
{
    return file_write(shop->p->diag, arena_format(shop->p->arena, "%s/%s", shop->folder, name), data, size);
}

static bool put_argument(struct workshop *shop, const struct array *array, bool by_value)
{
    struct arena *arena = shop->p->arena;
    int number = shop->files.count - 1;
    text_format(&shop->call, "%s%sarguments[%d]", number ? ", " : "",
                by_value ? arena_format(arena, "*(%s *)", cpu_type(array->type)) : "", number);
    VEC_PUSH(arena, shop->files, arena_format(arena, "argument%d", number));
    return put_file(shop, shop->files.at[number + 1], array->data, data_bytes(array));
}

static bool put_arguments(struct workshop *shop, const struct stimulus *stimulus, const struct array *outputs)
{
    const sl_pipeline *p = shop->p;
    const struct array *inputs = first_inputs(p, stimulus);
    for (int i = 0; i < p->inputs.count; i++)
        put_argument(shop, &inputs[i], false);
    VEC_EACH(scalar, p->scalars) {
        struct array value = {.type = scalar->type, .data = NEW(p->arena, uint64_t)};
        array_set(&value, 0, stimulus->scalars[scalar->id]);
        if (!scalar->is_size)
            put_argument(shop, &value, true);
    }
    for (int i = 0; i < p->outputs.count; i++)
        put_argument(shop, &outputs[i], false);
    return diag_ok(p->diag);
}

/* What the tool printed, or NULL after an error. */
static const char *run_tool(const struct workshop *shop, word_list words, const char *activity)
{
    const sl_pipeline *p = shop->p;
    struct tool_result result;
    VEC_PUSH(p->arena, words, NULL);
    if (!tool_run(p->arena, p->diag, words.at, shop->folder, &result))
        return NULL;
    if (result.exit_status == 0)
        return result.output;
    diag_report(p->diag, STATUS_FAILURE, NOWHERE, "%s the C for '%s' failed: %.2000s", activity, p->name,
                result.signal ? strsignal(result.signal) : result.output);
    return NULL;
}

/* Polly prints a schedule as "Schedule :=\n { S[i0, i1] -> [o0, o1, i0 - 16o0, ...", where o0 and o1 number tiles. */
static int tiled_statements(const char *log)
{
    int count = 0;
    while ((log = strstr(log, "Schedule :=")) && (log = strstr(log, "->")))
        count += log[strcspn(log, "o]")] == 'o';
    return count;
}

static bool build(const struct workshop *shop, const struct cpu_job *job, struct cpu_result *result)
{
    const sl_pipeline *p = shop->p;
    const char *main_source =
        arena_format(p->arena, "%s\n%s\nstatic int call_kernel(void **arguments)\n{\n    return %s_run(%s);\n}\n",
                     cpu_main_source, job->header, p->name, shop->call.data);
    if (!put_file(shop, "kernel.c", job->source, strlen(job->source)) ||
        !put_file(shop, "main.c", main_source, strlen(main_source)))
        return false;
    const char *const start[] = {job->command ? job->command[0] : "clang-14", "kernel.c", "main.c", "-o",
                                 shop->files.at[0]};
    word_list words = {0};
    for (int i = 0; i < COUNT_OF(start); i++)
        VEC_PUSH(p->arena, words, start[i]);
    for (const char *const *option = job->command ? job->command + 1 : cpu_options(p); *option; option++)
        VEC_PUSH(p->arena, words, *option);
    if (!job->command) { /* makes Polly print its schedules */
        VEC_PUSH(p->arena, words, "-mllvm");
        VEC_PUSH(p->arena, words, "-polly-optimized-scops");
    }
    const char *log = run_tool(shop, words, "compiling");
    if (!log)
        return false;
    result->tiled_statements = tiled_statements(log);
    return true;
}

static bool execute(const struct workshop *shop, struct cpu_result *result)
{
    const sl_pipeline *p = shop->p;
    const char *printed = run_tool(shop, shop->files, "running");
    if (!printed)
        return false;
    const char *figure = strstr(printed, "seconds ");
    result->seconds = figure ? strtod(figure + strlen("seconds "), NULL) : 0;
    for (int i = 0; i < p->outputs.count; i++) {
        const char *name = shop->files.at[shop->files.count - p->outputs.count + i];
        result->outputs[i].data =
            file_read(p->arena, p->diag, arena_format(p->arena, "%s/%s", shop->folder, name), NULL);
    }
    return diag_ok(p->diag);
}

bool cpu_run(const sl_pipeline *p, const struct cpu_job *job, struct cpu_result *result)
{
    struct workshop shop = {.p = p, .folder = folder_temporary(p->arena, p->diag), .call.arena = p->arena};
    if (!shop.folder)
        return false;
    VEC_PUSH(p->arena, shop.files, arena_format(p->arena, "%s/program", shop.folder));
    *result = (struct cpu_result){.outputs = outputs_new(p->arena, p, job->stimulus->scalars)};
    bool has_run =
        put_arguments(&shop, job->stimulus, result->outputs) && build(&shop, job, result) && execute(&shop, result);
    folder_remove(shop.folder);
    return has_run;
}

bool cpu_check(const sl_pipeline *p, const struct cpu_job *job, const struct cpu_result *result)
{
    const struct array *right = reference_outputs(p, job->stimulus);
    if (!right)
        return false;
    VEC_EACH(output, p->outputs) {
        const struct array *given = &result->outputs[output_at];
        int64_t first = 0;
        int64_t count = data_compare(given, &right[output_at], &first);
        if (count > 0)
            return diag_report(p->diag, STATUS_WRONG_HARDWARE, output->where,
                               "the C differs from the reference in %lld elements: %s%s is %s, not %s",
                               (long long)count, output->name, data_coordinates_text(p->arena, given, first),
                               data_value_text(p->arena, given->type, array_get(given, first)),
                               data_value_text(p->arena, given->type, array_get(&right[output_at], first)));
    }
    return true;
}
