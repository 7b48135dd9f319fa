/* The C itself as the judge: compiles the file with a function that calls it, and runs that in a process of its own. */
#include "frontends/c/reading.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define ENTRY "sluice_call"

/* Local arrays may be far larger than a usual stack. The room around each buffer lets the C form pointers past it. */
enum { STACK_BYTES = 1 << 30, MOST_SECONDS = 600, MARGIN_BYTES = 64 };

struct native_call {
    const struct c_function *function;
    const struct c_reading *reading;
    struct arena *arena;
    int64_t *counts; /* the elements of each argument */
    void **data;     /* of each argument, and then of the result; in memory that the two processes share */
    int64_t largest;
    void (*entry)(void **data);
};

/* ---- The caller's source ---- */

static int number_of(const struct native_call *call, const struct outside *outside)
{
    VEC_EACH(argument, call->function->arguments)
        if (argument == outside->owner)
            return argument_at;
    return -1;
}

static void print_copy(struct text *text, const struct native_call *call, const struct outside *buffer, bool is_back)
{
    int number = number_of(call, buffer), bytes = type_bytes(buffer->type);
    const char *own = arena_format(call->arena, "(void *)&%s", buffer->element);
    const char *shared =
        arena_format(call->arena, "(char *)sluice_data[%d] + " C_ELEMENT_NUMBER " * %d", number, bytes);
    text_format(text, "    for (long " C_ELEMENT_NUMBER " = 0; " C_ELEMENT_NUMBER " < %lld; " C_ELEMENT_NUMBER "++)\n",
                (long long)call->counts[number]);
    text_format(text, "        __builtin_memcpy(%s, %s, %d);\n", is_back ? shared : own, is_back ? own : shared, bytes);
}

/* Everything is copied as bytes, since it may be const. */
static void print_setting(struct text *text, const struct native_call *call, const struct outside *outside)
{
    int number = number_of(call, outside);
    const char *lvalue = outside->lvalue;
    if (outside->kind == OUTSIDE_HOLDER)
        text_format(
            text, "    __builtin_memcpy((void *)&%s, &(void *){__builtin_calloc(%lld, sizeof *%s)}, sizeof(void *));\n",
            lvalue, (long long)call->largest, lvalue);
    else if (number >= 0 && lvalue)
        text_format(text, "    __builtin_memcpy((void *)&%s, %ssluice_data[%d], sizeof %s);\n", lvalue,
                    outside->kind == OUTSIDE_BUFFER ? "&" : "", number, lvalue);
    else if (number >= 0 && outside->object)
        print_copy(text, call, outside, false);
}

static const char *caller_source(const struct native_call *call)
{
    const struct function *top = call->reading->file->top;
    const struct lessons *lessons = &call->reading->lessons;
    struct text text = {.arena = call->arena}, names = text;
    VEC_EACH(outside, lessons->outsides)
        if (outside->variable->is_global && !outside->variable->is_defined)
            text_format(&text, "__typeof__(%s) %s;\n", outside->variable->name, outside->variable->name);
    text_format(&text, "__attribute__((visibility(\"default\"))) void " ENTRY "(void **sluice_data)\n{\n");
    text_format(&text, "    __typeof__(%s) *sluice_function = %s;\n", top->name, top->name);
    VEC_EACH(outside, lessons->outsides)
        if (outside->variable->is_global)
            print_setting(&text, call, outside);
    VEC_EACH(parameter, top->parameters) {
        text_format(&text, "    __typeof__(%s) %s%s;\n", parameter->type_spelling,
                    parameter->type->kind == CTYPE_POINTER ? "*" : "", parameter->name);
        text_format(&names, "%s%s", parameter_at ? ", " : "", parameter->name);
        VEC_EACH(outside, lessons->outsides)
            if (outside->variable == parameter)
                print_setting(&text, call, outside);
    }
    const char *invocation = arena_format(call->arena, "sluice_function(%s)", text_string(&names));
    if (call->function->has_result)
        text_format(&text, "    *(__typeof__(%s) *)sluice_data[%d] = %s;\n", invocation,
                    call->function->arguments.count, invocation);
    else
        text_format(&text, "    %s;\n", invocation);
    VEC_EACH(argument, call->function->arguments)
        if (argument->is_written && argument_of(argument)->outside->object && !argument_of(argument)->outside->lvalue)
            print_copy(&text, call, argument_of(argument)->outside, true);
    text_format(&text, "}\n");
    return text.data;
}

/* The linker drops what the function does not use, so the file's other functions need nothing that they call. Clang is
 * for a file that has an extension of clang's alone. */
static const char *compile(const struct native_call *call, const char *folder)
{
    struct arena *arena = call->arena;
    struct diag diag = {.arena = arena};
    const char *source = arena_format(arena, "%s/call.c", folder), *library = arena_format(arena, "%s/call.so", folder);
    const char *compilers[] = {"cc", tool_of_llvm(arena, "clang")};
    if (!write_text_in(&diag, folder, "call.c", caller_source(call)))
        return NULL;
    for (int i = 0; i < COUNT_OF(compilers); i++) {
        const char *argv[] = {compilers[i],
                              "-std=gnu11",
                              "-O0",
                              "-fwrapv",
                              "-ffp-contract=off",
                              "-fexcess-precision=16",
                              "-fgnu89-inline",
                              "-w",
                              "-fPIC",
                              "-shared",
                              "-fvisibility=hidden",
                              "-ffunction-sections",
                              "-fdata-sections",
                              "-Wl,--gc-sections",
                              "-include",
                              path_word(arena, call->reading->path),
                              source,
                              "-lm",
                              "-o",
                              library,
                              NULL};
        struct tool_result result;
        if (tool_run(arena, &diag, argv_with(arena, argv, call->reading->compiler_words), NULL, &result) &&
            result.exit_status == 0)
            return library;
    }
    return NULL;
}

/* ---- The call ---- */

static void *run_entry(void *context)
{
    const struct native_call *call = context;
    call->entry(call->data);
    return NULL;
}

static _Noreturn void run_child(struct native_call *call, const char *path)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(STDERR_FILENO, STDOUT_FILENO);
    alarm(MOST_SECONDS);
    void *library = dlopen(path, RTLD_LAZY | RTLD_LOCAL), *entry = library ? dlsym(library, ENTRY) : NULL;
    memcpy(&call->entry, &entry, sizeof entry);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    _exit(!entry || pthread_create(&thread, &attributes, run_entry, call) || pthread_join(thread, NULL));
}

static const char *run(struct native_call *call)
{
    const char *folder = folder_temporary(call->arena, &(struct diag){.arena = call->arena});
    const char *library = folder ? compile(call, folder) : NULL;
    fflush(NULL);
    pid_t child = library ? fork() : -1;
    if (child == 0)
        run_child(call, library);
    int status = 0;
    while (child > 0 && waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (folder)
        folder_remove(folder);
    if (!library)
        return "it does not compile by itself";
    if (WIFSIGNALED(status))
        return arena_format(call->arena, "on these inputs it ends with a signal (%s)", strsignal(WTERMSIG(status)));
    return child < 0 || status ? "it cannot be loaded by itself" : NULL;
}

static size_t room_for(const struct native_call *call, int number)
{
    return ((size_t)call->counts[number] + MARGIN_BYTES) * sizeof(datum);
}

static void give_arguments(struct native_call *call, const sl_pipeline *p, const uint64_t *scalars,
                           const struct array *inputs)
{
    VEC_EACH(argument, call->function->arguments) {
        struct array shared = {.type = argument->type, .data = call->data[argument_at]};
        if (!argument->is_buffer)
            array_set(&shared, 0,
                      value_wrap(argument->type, value_number(argument->scalar->type, scalars[argument->scalar->id])));
        VEC_EACH(input, p->inputs)
            if (argument->is_buffer && input == argument->buffer)
                memcpy(shared.data, inputs[input_at].data,
                       (size_t)(call->counts[argument_at] * type_bytes(shared.type)));
    }
}

static void take_outputs(struct native_call *call, const sl_pipeline *p, const uint64_t *scalars, struct array *outputs)
{
    VEC_EACH(output, p->outputs) {
        int number = call->function->arguments.count;
        VEC_EACH(argument, call->function->arguments)
            number = argument->is_buffer && (argument->buffer == output || argument->buffer->result == output)
                         ? argument_at
                         : number;
        outputs[output_at] = array_for(call->arena, output, scalars);
        memcpy(outputs[output_at].data, call->data[number],
               (size_t)(call->counts[number] * type_bytes(output->types[0])));
    }
}

const char *c_run_natively(const struct c_function *function, const sl_pipeline *p, const uint64_t *scalars,
                           const struct array *inputs, struct array *outputs)
{
    struct arena *arena = function->reading->arena;
    int count = function->arguments.count + 1;
    struct native_call call = {function,
                               function->reading,
                               arena,
                               NEW_ARRAY(arena, int64_t, count),
                               NEW_ARRAY(arena, void *, count),
                               MARGIN_BYTES,
                               NULL};
    size_t bytes = 0;
    for (int i = 0; i < count; i++) {
        const sl_func *buffer =
            i + 1 < count && function->arguments.at[i]->is_buffer ? function->arguments.at[i]->buffer : NULL;
        call.counts[i] = 1;
        for (int d = 0; buffer && d < buffer->rank; d++)
            call.counts[i] *= extent_value(buffer->extents[d], scalars);
        call.largest = MAX(call.largest, call.counts[i]);
        bytes += room_for(&call, i);
    }
    char *shared = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (shared == MAP_FAILED)
        return "there is no memory for its buffers";
    for (int i = 0; i < count; i++)
        call.data[i] = i ? (char *)call.data[i - 1] + room_for(&call, i - 1) : shared;
    give_arguments(&call, p, scalars, inputs);
    const char *failure = run(&call);
    if (!failure)
        take_outputs(&call, p, scalars, outputs);
    munmap(shared, bytes);
    return failure;
}
