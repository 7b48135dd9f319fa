/* Strings in arenas. */
#include "support/support.h"

#include <stdio.h>
#include <string.h>

static char *reserve(struct text *text, size_t more)
{
    if (text->length + more >= text->capacity) {
        text->capacity = 2 * text->length + more + 1;
        char *data = arena_alloc(text->arena, text->capacity);
        text->data = text->length ? memcpy(data, text->data, text->length) : data;
    }
    return text->data + text->length;
}

PRINTF_LIKE(2, 0) static void text_vformat(struct text *text, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t length = (size_t)vsnprintf(NULL, 0, format, again);
    va_end(again);
    vsnprintf(reserve(text, length), length + 1, format, arguments);
    text->length += length;
}

void text_append(struct text *text, const char *data, size_t length)
{
    memcpy(reserve(text, length), data, length);
    text->length += length;
    text->data[text->length] = '\0';
}

void text_format(struct text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_vformat(text, format, arguments);
    va_end(arguments);
}

void text_wide(struct text *text, wide value)
{
    int digit = (int)(value % 10);
    if (value / 10)
        text_wide(text, value / 10);
    else if (value < 0)
        text_append(text, "-", 1);
    text_format(text, "%d", digit < 0 ? -digit : digit);
}

const char *text_string(const struct text *text)
{
    return text->data ? text->data : "";
}

char *arena_string(struct arena *arena, const char *string)
{
    return arena_copy(arena, string, strlen(string) + 1);
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    struct text text = {.arena = arena};
    text_vformat(&text, format, arguments);
    return text.data;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *string = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return string;
}

const char *grouped_digits(struct arena *arena, int64_t value)
{
    if (value > -1000 && value < 1000)
        return arena_format(arena, "%lld", (long long)value);
    return arena_format(arena, "%s,%03d", grouped_digits(arena, value / 1000), (int)MAX(value % 1000, -(value % 1000)));
}
