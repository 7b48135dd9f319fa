/* Builds and times a kernel's C. Each frame is a process, and files carry its data and the kernel's context. */
#include "sim/cpu/cpu.h"
#include "targets/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

EMBED(cpu_main_source, "sim/cpu/main.c.in");

enum { ARGUMENT_CONTEXT, ARGUMENT_SETTINGS };
enum { SETTING_IS_FIRST, SETTING_LEVEL, SETTING_SEED, SETTING_CANCEL_BITS, SETTING_AVX2, SETTING_COUNT };

struct workshop {
    const sl_pipeline *p;
    struct cpu_job job;
    struct cpu_result *result;
    const char *folder;
    const uint64_t *built_for; /* the scalars whose sizes the program has, or NULL before it is built */
    struct frame_counts counts;
};

/* The files of one frame, and the C that hands them to the kernel. */
struct cpu_call {
    struct arena *arena;
    word_list files;
    struct text arguments, tables;
};

static bool put_file(const struct workshop *shop, struct arena *arena, const char *name, const void *data, size_t size)
{
    return file_write(shop->p->diag, arena_format(arena, "%s/%s", shop->folder, name), data, size);
}

/* Returns how the program names the file's data. */
static const char *put_data(const struct workshop *shop, struct cpu_call *call, const void *data, size_t size)
{
    int number = call->files.count;
    VEC_PUSH(call->arena, call->files, arena_format(call->arena, "argument%d", number));
    if (number != ARGUMENT_CONTEXT)
        put_file(shop, call->arena, call->files.at[number], data, size);
    return arena_format(call->arena, "arguments[%d]", number);
}

static void put_argument(const struct workshop *shop, struct cpu_call *call, const struct array *array, bool by_value)
{
    text_format(&call->arguments, "%s%s%s", call->arguments.length ? ", " : "",
                by_value ? arena_format(call->arena, "*(%s *)", cpu_type(array->type)) : "",
                put_data(shop, call, array->data, data_bytes(array)));
}

/* The outputs come last. */
static bool put_frame(const struct workshop *shop, struct cpu_call *call, int64_t number,
                      const struct frame_inputs *frame, const struct array *outputs)
{
    const sl_pipeline *p = shop->p;
    const int64_t settings[SETTING_COUNT] = {number == 0, frame->approx_level, frame->approx_seed, frame->cancel_bits,
                                             shop->result->uses_avx2};
    put_data(shop, call, NULL, 0);
    put_data(shop, call, settings, sizeof settings);
    VEC_EACH(func, p->funcs)
        if (func->is_loadable) {
            struct array table = table_array(call->arena, func, frame);
            text_format(&call->tables, "    memcpy(context->table_%s, %s, %zu);\n", func->identifier,
                        put_data(shop, call, table.data, data_bytes(&table)), data_bytes(&table));
        }
    for (int i = 0; i < p->inputs.count; i++)
        put_argument(shop, call, &frame->inputs[i], false);
    VEC_EACH(scalar, p->scalars) {
        struct array value = {.type = scalar->type, .data = NEW(call->arena, uint64_t)};
        array_set(&value, 0, frame->scalars[scalar->id]);
        if (!scalar->is_size)
            put_argument(shop, call, &value, true);
    }
    for (int i = 0; i < p->outputs.count; i++)
        put_argument(shop, call, &outputs[i], false);
    return diag_ok(p->diag);
}

/* What the tool printed, or NULL after an error. */
static const char *run_tool(const struct workshop *shop, struct arena *arena, word_list words, const char *activity)
{
    const sl_pipeline *p = shop->p;
    struct tool_result result;
    VEC_PUSH(arena, words, NULL);
    if (!tool_run(arena, p->diag, words.at, shop->folder, &result))
        return NULL;
    if (result.exit_status == 0)
        return result.output;
    diag_report(p->diag, STATUS_FAILURE, NOWHERE, "%s the C for '%s' failed: %.2000s", activity, p->name,
                result.signal ? strsignal(result.signal) : result.output);
    if (strstr(result.output, "-lomp"))
        diag_hint(p->diag, "parallel() needs the Debian package libomp-dev, in the version of clang");
    return NULL;
}

/* ---- Building ---- */

/* Polly prints a schedule as "Schedule :=\n { S[i0, i1] -> [o0, o1, i0 - 16o0, ...", where o0 and o1 number tiles. */
static int tiled_statements(const char *log)
{
    int count = 0;
    while ((log = strstr(log, "Schedule :=")) && (log = strstr(log, "->")))
        count += log[strcspn(log, "o]")] == 'o';
    return count;
}

static void print_setter(struct text *text, const sl_pipeline *p, const struct cpu_call *call)
{
    text_format(text,
                "    const int64_t *settings = arguments[%d];\n    if (settings[%d])\n        %s_reset(context);\n%s",
                ARGUMENT_SETTINGS, SETTING_IS_FIRST, p->name, text_string(&call->tables));
    if (p->approximations.count > 0)
        text_format(text, "    context->approx_level = settings[%d];\n    context->approx_seed = settings[%d];\n",
                    SETTING_LEVEL, SETTING_SEED);
    if (cpu_has_checks(p))
        text_format(text, "    context->cancel_bits = settings[%d];\n    context->uses_avx2 &= settings[%d];\n",
                    SETTING_CANCEL_BITS, SETTING_AVX2);
}

/* The functions that main.c.in declares. read_figures takes what the last one prints. */
static const char *main_source(const struct workshop *shop, const struct cpu_call *call)
{
    const sl_pipeline *p = shop->p;
    bool has_context = cpu_has_context(p);
    struct text text = {.arena = call->arena};
    text_format(&text, "%s\n%s\n#define context ((%s *)arguments[%d])\n", cpu_main_source, shop->job.header,
                has_context ? arena_format(call->arena, "struct %s_context", p->name) : "char", ARGUMENT_CONTEXT);
    text_format(&text,
                "static size_t context_size(void)\n{\n    void **arguments = NULL;\n    return sizeof *context;\n}\n");
    text_format(&text, "static int call_kernel(void **arguments)\n{\n    return %s_run(%s%s);\n}\n", p->name,
                call->arguments.data, has_context ? ", context" : "");
    text_format(&text, "static void set_context(void **arguments)\n{\n    (void)arguments;\n");
    if (has_context)
        print_setter(&text, p, call);
    text_format(&text, "}\nstatic void print_counts(void **arguments)\n{\n    (void)arguments;\n");
    if (p->approximations.count > 0)
        text_format(&text, "    printf(\" %%lld %%lld\", (long long)context->approx_taken, "
                           "(long long)context->approx_total);\n");
    if (cpu_has_checks(p))
        text_format(&text, "    for (size_t i = 0; i < sizeof context->sites / sizeof(int64_t); i++)\n"
                           "        printf(\" %%lld\", (long long)((int64_t *)context->sites)[i]);\n");
    text_format(&text, "}\n");
    return text.data;
}

static bool build(const struct workshop *shop, const struct cpu_call *call)
{
    const struct cpu_job *job = &shop->job;
    struct arena *arena = call->arena;
    if (!write_text_in(shop->p->diag, shop->folder, "kernel.c", job->source) ||
        !write_text_in(shop->p->diag, shop->folder, "main.c", main_source(shop, call)))
        return false;
    const char *const start[] = {job->command ? job->command[0] : tool_of_llvm(arena, "clang"), "kernel.c", "main.c",
                                 "-o", "program"};
    word_list words = {0};
    for (int i = 0; i < COUNT_OF(start); i++)
        VEC_PUSH(arena, words, start[i]);
    for (const char *const *option = job->command ? job->command + 1 : cpu_options(shop->p); *option; option++)
        VEC_PUSH(arena, words, *option);
    if (!job->command) { /* makes Polly print its schedules */
        VEC_PUSH(arena, words, "-mllvm");
        VEC_PUSH(arena, words, "-polly-optimized-scops");
    }
    if (!job->command && shop->result->uses_avx2)
        VEC_PUSH(arena, words, "-mavx2");
    const char *log = run_tool(shop, arena, words, "compiling");
    if (log)
        shop->result->tiled_statements = tiled_statements(log);
    return log != NULL;
}

/* Sizes are constants in the C, so a frame with other sizes needs it anew. */
static bool build_for(struct workshop *shop, const struct cpu_call *call, int64_t number, const uint64_t *scalars)
{
    const sl_pipeline *p = shop->p;
    const struct scalar *changed = NULL;
    VEC_EACH(scalar, p->scalars)
        if (shop->built_for && scalar->is_size && scalars[scalar->id] != shop->built_for[scalar->id])
            changed = scalar;
    if (shop->built_for && !changed)
        return true;
    shop->built_for = arena_copy(p->arena, scalars, sizeof *scalars * (size_t)p->scalars.count);
    if (!changed)
        return build(shop, call);
    VEC_EACH(func, p->funcs)
        if (func->next || func->is_continuous) {
            diag_error(p->diag, func->where, "the size '%s' changes in frame %lld, and in C '%s' keeps one shape",
                       changed->name, (long long)number, func->name);
            return diag_hint(p->diag, "give every frame the same sizes, or use --target reference");
        }
    struct text source = {.arena = call->arena}, header = source;
    if (!cpu_print_source(&source, p, scalars))
        return false;
    cpu_print_header(&header, p, scalars);
    shop->job.source = source.data;
    shop->job.header = header.data;
    return build(shop, call);
}

/* ---- Running ---- */

static void read_figures(struct workshop *shop, int64_t number, const char *printed)
{
    const sl_pipeline *p = shop->p;
    char *at = strstr(printed, "figures ");
    if (!at) {
        diag_internal(p->diag, "the C for '%s' printed no figures", p->name);
        return;
    }
    double least = strtod(at + strlen("figures "), &at), median = strtod(at, &at), busy = strtod(at, &at);
    if (number == 0) {
        shop->result->seconds = least;
        shop->result->median_seconds = median;
        shop->result->processor_seconds = busy;
    }
    if (p->approximations.count > 0) {
        shop->counts.approx_taken = strtoll(at, &at, 10);
        shop->counts.approx_total = strtoll(at, &at, 10);
    }
    for (int i = 0; i < p->sites.count; i++) {
        struct site_counts *site = &shop->counts.sites[i];
        site->cancellations = strtoll(at, &at, 10);
        site->absorptions = strtoll(at, &at, 10);
        site->worst_bits = (int)strtoll(at, &at, 10);
        for (int d = 0; d < MAX_RANK; d++)
            site->first[d] = strtoll(at, &at, 10);
    }
}

static bool execute(struct workshop *shop, const struct cpu_call *call, int64_t number, struct array *outputs)
{
    const sl_pipeline *p = shop->p;
    struct arena *arena = call->arena;
    word_list words = {0};
    VEC_PUSH(arena, words, arena_format(arena, "%s/program", shop->folder));
    VEC_PUSH(arena, words, number == 0 ? "25" : "1");
    VEC_EACH(file, call->files)
        VEC_PUSH(arena, words, file);
    const char *printed = run_tool(shop, arena, words, "running");
    if (!printed)
        return false;
    read_figures(shop, number, printed);
    for (int i = 0; i < p->outputs.count; i++) {
        const char *name = call->files.at[call->files.count - p->outputs.count + i];
        const void *data = file_read(arena, p->diag, arena_format(arena, "%s/%s", shop->folder, name), NULL);
        if (data)
            memcpy(outputs[i].data, data, data_bytes(&outputs[i]));
    }
    return diag_ok(p->diag);
}

/* The C of a block that leaves its array may crash. The interpreter then has the better message. */
static void explain_failure(const sl_pipeline *p, struct arena *arena, const struct frame_inputs *frame,
                            struct array *outputs)
{
    sl_pipeline copy = *p;
    copy.diag = &(struct diag){.arena = p->diag->arena};
    if (p->blocks.count && !interpreter_frame(interpreter_new(arena, &copy, (struct counted_boxes){0}), frame, outputs))
        *p->diag = *copy.diag;
}

static bool make_frame(void *context, int64_t number, const struct frame_inputs *frame, struct array *outputs)
{
    struct workshop *shop = context;
    struct arena *arena = arena_new();
    struct cpu_call call = {.arena = arena, .arguments.arena = arena, .tables.arena = arena};
    bool is_made = put_frame(shop, &call, number, frame, outputs) && build_for(shop, &call, number, frame->scalars) &&
                   execute(shop, &call, number, outputs);
    if (!is_made)
        explain_failure(shop->p, arena, frame, outputs);
    arena_free(arena);
    return is_made;
}

static bool has_avx2(void)
{
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && !getenv("SLUICE_NO_AVX2");
#else
    return false;
#endif
}

static bool workshop_open(struct workshop *shop, const sl_pipeline *p, const struct cpu_job *job,
                          struct cpu_result *result)
{
    *result = (struct cpu_result){.uses_avx2 = has_avx2()};
    *shop = (struct workshop){p, *job, result, folder_temporary(p->arena, p->diag),
                              .counts.sites = NEW_ARRAY(p->arena, struct site_counts, p->sites.count)};
    return shop->folder != NULL;
}

bool cpu_run(const sl_pipeline *p, const struct cpu_job *job, struct cpu_result *result)
{
    struct workshop shop;
    struct frame_inputs frame;
    if (!workshop_open(&shop, p, job, result))
        return false;
    result->outputs = outputs_new(p->arena, p, job->stimulus->scalars);
    bool has_run =
        stimulus_frame(p, job->stimulus, p->arena, 0, &frame) && make_frame(&shop, 0, &frame, result->outputs);
    folder_remove(shop.folder);
    return has_run;
}

bool cpu_run_frames(const sl_pipeline *p, const struct cpu_job *job, int64_t count, struct cpu_result *result,
                    struct findings *findings)
{
    struct workshop shop;
    if (!workshop_open(&shop, p, job, result))
        return false;
    const struct frame_maker maker = {"the C", make_frame, &shop};
    bool is_right = interpret_frames(p, job->stimulus, count, &maker, findings) &&
                    counts_check(p, maker.name, &shop.counts, &findings->counts);
    result->outputs = findings->outputs;
    folder_remove(shop.folder);
    return is_right;
}

static bool give_outputs(void *context, int64_t number, const struct frame_inputs *frame, struct array *outputs)
{
    (void)number, (void)frame;
    const struct workshop *shop = context;
    memcpy(outputs, shop->result->outputs, sizeof *outputs * (size_t)shop->p->outputs.count);
    return true;
}

bool cpu_check(const sl_pipeline *p, const struct cpu_job *job, const struct cpu_result *result)
{
    struct cpu_result given = *result;
    struct findings findings;
    const struct frame_maker maker = {"the C", give_outputs, &(struct workshop){.p = p, .result = &given}};
    return interpret_frames(p, job->stimulus, 1, &maker, &findings);
}
