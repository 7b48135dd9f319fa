/* Errors, with their place, their cause and what would work. */
#include "support/support.h"

PRINTF_LIKE(4, 0)
static void record(struct diag *diag, enum status status, struct location where, const char *format, va_list arguments)
{
    diag->hint_is_due = diag_ok(diag);
    if (!diag->hint_is_due)
        return;
    diag->status = status;
    diag->where = (struct location){where.file ? arena_string(diag->arena, where.file) : NULL, where.line};
    diag->cause = arena_vformat(diag->arena, format, arguments);
}

bool diag_error(struct diag *diag, struct location where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(diag, STATUS_BAD_INPUT, where, format, arguments);
    va_end(arguments);
    return false;
}

bool diag_report(struct diag *diag, enum status status, struct location where, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(diag, status, where, format, arguments);
    va_end(arguments);
    return false;
}

bool diag_internal(struct diag *diag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(diag, STATUS_FAILURE, NOWHERE, format, arguments);
    va_end(arguments);
    return diag_hint(diag, "this is a fault in Sluice, not in the kernel; please report it with the kernel");
}

bool diag_hint(struct diag *diag, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (diag->hint_is_due)
        diag->hint = arena_vformat(diag->arena, format, arguments);
    va_end(arguments);
    return false;
}

void diag_set_code(struct diag *diag, enum error_code code)
{
    if (diag->hint_is_due)
        diag->code = code;
}

void diag_set_limit(struct diag *diag, enum error_code code, double needed, int64_t allowed)
{
    if (!diag->hint_is_due)
        return;
    diag->code = code;
    diag->needed = needed < (double)INT64_MAX ? (int64_t)needed : INT64_MAX;
    diag->allowed = allowed;
}

const char *error_code_key(enum error_code code)
{
    static const char *const keys[] = {[ERROR_READ_OUTSIDE] = "read_outside",
                                       [ERROR_ON_CHIP_MEMORY] = "on_chip_memory",
                                       [ERROR_TOO_LARGE] = "too_large",
                                       [ERROR_TOO_SLOW] = "too_slow"};
    return keys[code];
}

bool diag_ok(const struct diag *diag)
{
    return diag->status == STATUS_OK;
}

const char *diag_message(const struct diag *diag)
{
    struct text text = {.arena = diag->arena};
    if (diag_ok(diag))
        return "";
    if (diag->where.file && diag->where.line)
        text_format(&text, "%s:%d: ", diag->where.file, diag->where.line);
    else if (diag->where.file)
        text_format(&text, "%s: ", diag->where.file);
    text_format(&text, "error: %s\n", diag->cause);
    if (diag->hint)
        text_format(&text, "  %s\n", diag->hint);
    return text_string(&text);
}
