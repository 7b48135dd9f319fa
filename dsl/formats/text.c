/* Formats as users write them: `gx=e5m7; xx=fixed(4, 12); total=exact`. */
#include "dsl/formats/formats.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FORMATS_HINT "write NAME=FORMAT, where a format is a float such as f16 or e5m7, or fixed(4, 12), or exact"

const char *format_text(struct arena *arena, struct format format)
{
    if (format.kind == FORMAT_FIXED)
        return arena_format(arena, "fixed(%d, %d)", format.integer_bits, format.fraction_bits);
    if (format.kind == FORMAT_OWN)
        return format.has_exact_sums ? "exact" : "";
    return arena_format(arena, "%s%s", type_name(arena, format.type), format.has_exact_sums ? " exact" : "");
}

const char *formats_text(struct arena *arena, const struct formats *formats, const char *separator)
{
    struct text text = {.arena = arena};
    VEC_EACH(format, formats->list)
        if (format.kind != FORMAT_OWN || format.has_exact_sums)
            text_format(&text, "%s%s=%s", text.length ? separator : "", format.name, format_text(arena, format));
    return text_string(&text);
}

static char *trimmed(char *text)
{
    text += strspn(text, " \t\r");
    for (char *end = text + strlen(text); end > text && isspace((unsigned char)end[-1]);)
        *--end = 0;
    return text;
}

/* Cuts `ending` off, if the text has it. */
static bool take_ending(char *text, const char *ending)
{
    size_t length = strlen(text), cut = strlen(ending);
    bool has_it = length >= cut && strcmp(text + length - cut, ending) == 0;
    if (has_it)
        text[length - cut] = 0;
    return has_it;
}

static bool parse_fixed(struct diag *diag, const char *text, struct format *format)
{
    char digits[2][8];
    int length = 0;
    if (sscanf(text, "fixed ( %5[-0-9] , %5[-0-9] )%n", digits[0], digits[1], &length) != 2 || !length ||
        text[length]) {
        diag_error(diag, format->where, "'%s' is not a fixed-point format", text);
        return diag_hint(diag, "give the integer bits, with the sign, and the fraction bits, as in fixed(4, 12)");
    }
    char *ends[2];
    format->kind = FORMAT_FIXED;
    format->integer_bits = (int)strtol(digits[0], &ends[0], 10);
    format->fraction_bits = (int)strtol(digits[1], &ends[1], 10);
    int bits = format->integer_bits + format->fraction_bits;
    if (!*ends[0] && !*ends[1] && bits >= 2 && bits <= MOST_FIXED_BITS && abs(format->integer_bits) <= FURTHEST_POINT &&
        abs(format->fraction_bits) <= FURTHEST_POINT)
        return true;
    diag_error(diag, format->where, "there is no format %s", text);
    return diag_hint(diag, "the two numbers add up to between 2 and %d bits, and each lies between -%d and %d",
                     MOST_FIXED_BITS, FURTHEST_POINT, FURTHEST_POINT);
}

static bool parse_format(struct arena *arena, struct diag *diag, const char *given, struct format *format)
{
    char *text = arena_string(arena, given);
    format->has_exact_sums = take_ending(text, "exact");
    text = trimmed(text);
    if (!*text && format->has_exact_sums)
        return true;
    if (strncmp(text, "fixed", strlen("fixed")) == 0)
        return parse_fixed(diag, text, format);
    bool flushes = take_ending(text, "ftz");
    format->kind = FORMAT_FLOAT;
    if (!type_spelt(text, &format->type) || format->type.kind != SL_FLOAT) {
        diag_error(diag, format->where, "'%s' is not a format for '%s'", given, format->name);
        return diag_hint(diag, FORMATS_HINT);
    }
    format->type.flushes = flushes;
    if (type_exists(format->type))
        return true;
    diag_error(diag, format->where, "there is no float %s", given);
    return diag_hint(diag, "there are f16, bf16, f32, f64, f128, and eEmM with E from %d to %d and M from 1 to %d",
                     FEWEST_EXPONENT_BITS, MOST_EXPONENT_BITS, MOST_FRACTION_BITS);
}

static bool parse_version(struct diag *diag, struct location where, const char *number)
{
    if (strtol(number, NULL, 10) == FORMATS_FILE_VERSION && !number[strspn(number, "0123456789 \t")])
        return true;
    diag_error(diag, where, "these formats are of version%s, and this Sluice reads version %d", number,
               FORMATS_FILE_VERSION);
    return diag_hint(diag, "use a newer Sluice, or tune again");
}

static bool parse_item(struct arena *arena, struct diag *diag, char *item, struct location where,
                       struct formats *formats)
{
    char *equals = strchr(item, '=');
    if (!equals && strncmp(item, "version ", strlen("version ")) == 0)
        return parse_version(diag, where, item + strlen("version"));
    if (!equals || equals == item) {
        diag_error(diag, where, "'%s' does not give a name a format", item);
        return diag_hint(diag, FORMATS_HINT);
    }
    *equals = 0;
    struct format format = {.name = trimmed(item), .where = where};
    VEC_EACH(earlier, formats->list)
        if (strcmp(earlier.name, format.name) == 0) {
            diag_error(diag, where, "'%s' is given two formats", format.name);
            return diag_hint(diag, "keep one of them");
        }
    if (strchr(equals + 1, '=')) {
        diag_error(diag, where, "the format of '%s' runs on into another", format.name);
        return diag_hint(diag, "put a semicolon between them, or each on a line of its own");
    }
    if (!parse_format(arena, diag, trimmed(equals + 1), &format))
        return false;
    VEC_PUSH(arena, formats->list, format);
    return true;
}

bool formats_parse(struct arena *arena, struct diag *diag, const char *text, struct location where,
                   struct formats *formats)
{
    for (char *rest = arena_string(arena, text); rest; where.line++) {
        char *line = rest;
        rest += strcspn(rest, "\r\n");
        char *next = *rest ? rest + 1 + (rest[0] == '\r' && rest[1] == '\n') : NULL;
        *rest = line[strcspn(line, "#\r\n")] = 0;
        rest = next;
        while (line) {
            char *item = trimmed(strsep(&line, ";"));
            if (*item && !parse_item(arena, diag, item, where, formats))
                return false;
        }
    }
    return true;
}
