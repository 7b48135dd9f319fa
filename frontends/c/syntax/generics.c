/* libclang does not say which association a _Generic chooses. So each gets one more, of a type that nothing has, whose
 * expression is the number of the chosen one:
 *
 *     _Generic(x, int: a, default: b, char (*****)[1]: _Generic(x, int: 0, default: 1))
 *
 * That changes neither what the C does nor any line's number. */
#include "frontends/c/syntax/reader.h"

#include <ctype.h>
#include <string.h>

#define KEYWORD "_Generic"

/* Appends the tokens from `at` on, up to one of `ends` outside all brackets. Returns where that stands. */
static const char *copy_until(const char *text, const char *at, const char *ends, struct text *copy)
{
    for (int depth = 0; *at && (depth > 0 || !strchr(ends, *at));) {
        const char *end = skip_token(at), *next = skip_blanks(text, end);
        depth += (strchr("([{", *at) != NULL) - (strchr(")]}", *at) != NULL);
        if (copy)
            text_format(copy, "%.*s%s", (int)(end - at), at, next > end ? " " : "");
        at = next;
    }
    return at;
}

/* `open` is the selection's parenthesis. Returns its closing one, or NULL if it is malformed. */
static const char *write_association(const char *text, const char *open, struct text *association)
{
    text_format(association, ", char (*****)[1]: " KEYWORD "(");
    const char *at = copy_until(text, open + 1, ",)", association);
    for (int number = 0; *at == ','; number++) {
        text_format(association, ", ");
        at = copy_until(text, at + 1, ":)", association);
        text_format(association, ": %d", number);
        at = copy_until(text, at, ",)", NULL);
    }
    text_format(association, ")");
    return *at == ')' ? at : NULL;
}

static bool is_keyword(const char *text, const char *at)
{
    return strncmp(at, KEYWORD, strlen(KEYWORD)) == 0 &&
           (at == text || (!isalnum((unsigned char)at[-1]) && at[-1] != '_')) &&
           *skip_blanks(text, at + strlen(KEYWORD)) == '(';
}

/* Copies the text from `at` to `end`, with each selection in it numbered. */
static void copy_numbered(const char *text, const char *at, const char *end, struct text *copy)
{
    const char *copied = at;
    while (at < end) {
        struct text association = {.arena = copy->arena};
        const char *open = is_keyword(text, at) ? skip_blanks(text, at + strlen(KEYWORD)) : NULL;
        const char *close = open ? write_association(text, open, &association) : NULL;
        if (close) {
            text_append(copy, copied, (size_t)(open - copied));
            copy_numbered(text, open, close, copy);
            text_append(copy, association.data, association.length);
            copied = close;
        }
        at = close ? close : skip_blanks(text, skip_token(at));
    }
    text_append(copy, copied, (size_t)(end - copied));
}

const char *with_numbered_generics(struct arena *arena, const char *text)
{
    struct text copy = {.arena = arena};
    if (!strstr(text, KEYWORD))
        return text;
    copy_numbered(text, text, text + strlen(text), &copy);
    return text_string(&copy);
}
