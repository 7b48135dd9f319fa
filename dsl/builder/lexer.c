/* The notation's tokens, which are C's. */
#include "dsl/builder/parser.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *at, const char *prefix)
{
    return strncmp(at, prefix, strlen(prefix)) == 0;
}

static bool is_word_character(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* An unclosed comment is left for the parser to stumble on. */
static const char *after_blanks(const struct parser *parser, const char *at)
{
    for (;;) {
        const char *comment_end = starts_with(at, "/*") ? strstr(at + 2, "*/") : NULL;
        if (isspace((unsigned char)*at))
            at++;
        else if (comment_end)
            at = comment_end + 2;
        else if (starts_with(at, "//") || (parser->is_schedule && *at == '#'))
            at += strcspn(at, "\r\n");
        else
            return at;
    }
}

static const char *number_end(const char *at)
{
    const char *exponents = at[0] == '0' && tolower((unsigned char)at[1]) == 'x' ? "pP" : "eE";
    while (is_word_character(*at) || *at == '.')
        at += strchr(exponents, *at) && (at[1] == '+' || at[1] == '-') ? 2 : 1;
    return at;
}

static struct token token_at(const char *start)
{
    static const char *const pairs[] = {"<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=", "/=", "/*"};
    const char *end = start;
    if (!*start)
        return (struct token){TOKEN_END, start, 0};
    if (isdigit((unsigned char)start[*start == '.']))
        return (struct token){TOKEN_NUMBER, start, (int)(number_end(start) - start)};
    while (is_word_character(*end))
        end++;
    if (end > start)
        return (struct token){TOKEN_NAME, start, (int)(end - start)};
    for (int i = 0; i < COUNT_OF(pairs); i++)
        if (starts_with(start, pairs[i]))
            return (struct token){TOKEN_SYMBOL, start, 2};
    for (end++; ((unsigned char)*end & 0xc0) == 0x80;) /* the rest of a UTF-8 character */
        end++;
    return (struct token){TOKEN_SYMBOL, start, (int)(end - start)};
}

void parser_advance(struct parser *parser)
{
    struct location *here = &builder_of(parser->p)->here;
    parser->previous_end = parser->token.start + parser->token.length;
    parser->token = token_at(after_blanks(parser, parser->previous_end));
    if (!sl_ok(parser->p))
        parser->token.kind = TOKEN_END;
    if (parser->is_schedule && here->line > 0 && parser->token.kind != TOKEN_END)
        for (const char *at = parser->previous_end; at < parser->token.start; at++)
            here->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
}

void parser_start(struct parser *parser, const char *text)
{
    parser->text = starts_with(text, "\xef\xbb\xbf") ? text + 3 : text;
    parser->token = (struct token){TOKEN_END, parser->text, 0};
    parser_advance(parser);
}

bool parser_sees(const struct parser *parser, const char *spelling)
{
    return sl_ok(parser->p) && (size_t)parser->token.length == strlen(spelling) &&
           starts_with(parser->token.start, spelling);
}

bool parser_accept(struct parser *parser, const char *spelling)
{
    if (!parser_sees(parser, spelling))
        return false;
    parser_advance(parser);
    return true;
}

void *parser_wanted(struct parser *parser, const char *wanted)
{
    enum { CONTEXT = 50 };
    sl_pipeline *p = parser->p;
    struct token token = parser->token;
    parser->token.kind = TOKEN_END;
    if (token.kind == TOKEN_END)
        build_error(p, "expected %s, but the text ends", wanted);
    else
        build_error(p, "expected %s, not '%.*s'", wanted, MIN(token.length, CONTEXT), token.start);
    const char *spot = token.kind == TOKEN_END ? parser->previous_end : token.start;
    const char *from = spot;
    while (from > parser->text && spot - from < CONTEXT && !strchr("\r\n", from[-1]))
        from--;
    int before = (int)(spot - from);
    int after = (int)strcspn(spot, "\r\n");
    return build_hint(p, "%.*s\n  %*s^", before + MIN(after, CONTEXT), from, before, "");
}

bool parser_expect(struct parser *parser, const char *spelling)
{
    if (parser_accept(parser, spelling))
        return true;
    return sl_ok(parser->p) && parser_wanted(parser, *spelling ? arena_format(parser->p->arena, "'%s'", spelling)
                                                               : "the end of the statement");
}

static sl_expr *malformed_number(sl_pipeline *p, const char *text)
{
    build_error(p, "'%.60s' is not a number", text);
    return build_hint(p, "numbers are written as in C: 12, 0xff, 0.5, 1e-3f");
}

static sl_expr *real_number(sl_pipeline *p, const char *text)
{
    char *suffix = NULL;
    double value = strtod(text, &suffix);
    bool is_single = strcasecmp(suffix, "f") == 0;
    if (*suffix && !is_single && strcasecmp(suffix, "l") != 0)
        return malformed_number(p, text);
    if (is_single)
        value = strtof(text, NULL);
    if (!isinf(value))
        return is_single ? sl_float(p, (float)value) : sl_double(p, value);
    build_error(p, "the literal %.60s does not fit %s", text, is_single ? "f32" : "f64");
    return build_hint(p, "for an infinity, write 1.0 / 0.0");
}

static sl_expr *whole_number(sl_pipeline *p, const char *text)
{
    int mark = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    int base = mark == 'x' ? 16 : mark == 'b' ? 2 : isdigit(mark) ? 8 : 10;
    const char *first = base == 16 || base == 2 ? text + 2 : text;
    const char *at = first;
    wide value = 0;
    for (; isxdigit((unsigned char)*at); at++) {
        int digit = isdigit((unsigned char)*at) ? *at - '0' : tolower((unsigned char)*at) - 'a' + 10;
        if (digit >= base)
            break;
        value = MIN(value, (wide)1 << 121) * base + digit; /* the builder refuses what is this large */
    }
    return at > first && !at[strspn(at, "uUlL")] ? literal_integer(p, value) : malformed_number(p, text);
}

sl_expr *parse_number(struct parser *parser)
{
    const char *text = arena_format(parser->p->arena, "%.*s", parser->token.length, parser->token.start);
    bool is_real = strpbrk(text, strncasecmp(text, "0x", 2) == 0 ? ".pP" : ".eE");
    sl_expr *number = is_real ? real_number(parser->p, text) : whole_number(parser->p, text);
    parser_advance(parser);
    return number;
}
