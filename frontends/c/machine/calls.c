/* Calls: a function of the file's is inlined, and a few of the C library's are built in. */
#include "frontends/c/machine/state.h"

#include <string.h>

static bool is_among(const char *name, const char *names)
{
    size_t length = strlen(name);
    for (const char *at = names; (at = strstr(at, name)); at++)
        if ((at == names || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

static struct value refuse_call(struct machine *m, const char *name)
{
    if (is_among(name, "malloc calloc realloc free aligned_alloc posix_memalign alloca"))
        return refuse_node(m, "declare an array, whose length may be a parameter, as in float scratch[n]",
                           "hardware cannot allocate memory, as '%s' does", name);
    if (strstr(name, "printf") || strstr(name, "scanf") ||
        is_among(name,
                 "puts fputs putchar putc fputc getchar getc fgetc fgets fread fwrite fopen fclose fflush perror"))
        return refuse_node(m, "do that in the caller, and pass the values in an array",
                           "hardware cannot do input or output, as '%s' does", name);
    if (is_among(name, "exit _Exit abort longjmp"))
        return refuse_node(m, "return a value that tells the caller", "hardware cannot leave the program, as '%s' does",
                           name);
    return refuse_node(
        m, "define it in this file or in a header; docs/c.md lists the library's functions that are built in",
        "'%s' has no definition here, so it cannot be hardware", name);
}

/* Where their order is open, the arguments are evaluated from the last to the first, as gcc does on x86-64. */
static struct value call_inline(struct machine *m, const struct function *function, const struct node *call)
{
    for (const struct call_frame *frame = m->frame; frame; frame = frame->caller)
        if (frame->function == function)
            return refuse_node(m, "write it as a loop", "'%s' is recursive, which hardware cannot be", function->name);
    int count = function->parameters.count;
    if (function->is_variadic || call->operands.count - 1 != count)
        return refuse_node(m, "give it a fixed list of parameters", "'%s' takes a varying number of arguments",
                           function->name);
    struct value *arguments = NEW_ARRAY(m->arena, struct value, count);
    for (int i = count - 1; i >= 0; i--) {
        const struct variable *parameter = function->parameters.at[i];
        arguments[i] = evaluate_value(m, call->operands.at[1 + i]);
        if (parameter->type->kind == CTYPE_POINTER)
            continue;
        struct value place = new_local(m, parameter->name, parameter->type, parameter);
        store_value(m, place, convert_value(m, arguments[i], parameter->type));
        arguments[i] = place;
    }
    /* A pointer's type may have lengths that earlier parameters give. */
    VEC_EACH(parameter, function->parameters) {
        struct value place = arguments[parameter_at];
        if (parameter->type->kind == CTYPE_POINTER) {
            place = new_local(m, parameter->name, pointer_to(m, completed_type(m, parameter->type->target)), parameter);
            store_value(m, place, convert_value(m, arguments[parameter_at], place.type));
        }
        bind_variable(m, parameter, place);
    }
    return run_function(m, function);
}

static struct value call_library(struct machine *m, const char *name, const struct node *call)
{
    enum { MOST_ARGUMENTS = 3 };
    int count = call->operands.count - 1;
    name += strncmp(name, "__builtin_", strlen("__builtin_")) == 0 ? strlen("__builtin_") : 0;
    struct value result = {call->type, formula_integer(m->f, 0), NULL}, arguments[MOST_ARGUMENTS];
    /* An assertion is taken to hold, and a hint to the processor means nothing here. */
    if (is_among(name, "__assert_fail unreachable assume prefetch"))
        return result;
    if (count > MOST_ARGUMENTS || strstr(name, "printf"))
        return refuse_call(m, name);
    for (int i = count - 1; i >= 0; i--)
        arguments[i] = evaluate_value(m, call->operands.at[1 + i]);
    if (count && (is_among(name, "expect assume_aligned") || call_memory_function(m, name, arguments, count)))
        return arguments[0];
    return call_maths_function(m, name, arguments, count, &result) ? convert_value(m, result, call->type)
                                                                   : refuse_call(m, name);
}

struct value evaluate_call(struct machine *m, const struct node *call)
{
    const struct node *callee = call->operands.at[0];
    while (callee->kind == NODE_CAST && callee->is_implicit)
        callee = callee->operands.at[0];
    if (callee->kind != NODE_FUNCTION)
        return refuse_node(m, "call each function by its name, and choose between them with `if` or `switch`",
                           "a call through a function pointer cannot be hardware");
    const struct function *function = callee->function;
    return function->body ? call_inline(m, function, call) : call_library(m, function->name, call);
}
