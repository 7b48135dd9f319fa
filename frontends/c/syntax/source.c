/* Preprocesses a file, and finds its pragmas. What libclang then parses has no macros, so each operator can be read
 * from the text. The API itself names operators only from LLVM 17 on, and pragmas never. */
#include "frontends/c/syntax/reader.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

const char *skip_blanks(const char *text, const char *at)
{
    while (isspace((unsigned char)*at) || (*at == '#' && (at == text || isspace((unsigned char)at[-1]))))
        at += *at == '#' ? strcspn(at, "\n") : 1;
    return at;
}

const char *skip_token(const char *at)
{
    const char *end = at + 1;
    if (*at != '"' && *at != '\'')
        return end;
    while (*end && *end != *at && *end != '\n')
        end += *end == '\\' && end[1] ? 2 : 1;
    return end + (*end == *at);
}

static const char *skip_name(const char *at)
{
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return at;
}

/* What follows `word` and the spaces after it, or NULL if the text does not start with that word. */
static const char *after_word(const char *at, const char *word)
{
    const char *end = skip_name(at);
    return (size_t)(end - at) == strlen(word) && strncmp(at, word, strlen(word)) == 0 ? end + strspn(end, " \t") : NULL;
}

/* What follows the parentheses that open at `at`. NULL if none do, or if they never close. */
static const char *after_parentheses(const char *text, const char *at)
{
    for (int depth = 0; *at == '(' || (depth && *at); at = skip_blanks(text, skip_token(at))) {
        depth += (*at == '(') - (*at == ')');
        if (!depth)
            return at + 1;
    }
    return NULL;
}

const char *node_text(struct arena *arena, const struct c_file *file, const struct node *node)
{
    enum { LONGEST = 400 };
    struct text text = {.arena = arena};
    const char *at = file->text + node->start, *end = file->text + node->end;
    while (at < end && text.length < LONGEST) {
        const char *token_end = skip_token(at), *next = skip_blanks(file->text, token_end);
        text_append(&text, at, (size_t)(token_end - at));
        if (next > token_end && next < end)
            text_append(&text, " ", 1);
        at = next;
    }
    text_format(&text, "%s", at < end ? "..." : "");
    return text_string(&text);
}

/* ---- Running the preprocessor ---- */

/* Clang's messages start with "file:line:column: ". */
static void report_preprocessor(struct reader *reader, const struct tool_result *result)
{
    const char *error = strstr(result->output, "error: ");
    if (!error || result->signal) {
        tool_succeeded(reader->diag, "clang", result);
        return;
    }
    const char *line = error;
    while (line > result->output && line[-1] != '\n')
        line--;
    const char *colon = line;
    while (colon < error && !(colon[0] == ':' && isdigit((unsigned char)colon[1])))
        colon++;
    struct location where = {reader->path, 0};
    if (colon < error && line[0] != '<')
        where = (struct location){arena_format(reader->arena, "%.*s", (int)(colon - line), line),
                                  (int)strtol(colon + 1, NULL, 10)};
    error += strlen("error: ");
    diag_error(reader->diag, where, "%.*s", (int)strcspn(error, "\n"), error);
    if (strstr(error, "file not found"))
        diag_hint(reader->diag, "name the header's folder with -I DIR");
}

/* `option` is one more for clang. NULL after an error. */
static const char *run_preprocessor(struct reader *reader, const char *path, const char *option, word_list words)
{
    struct arena *arena = reader->arena;
    const char *argv[] = {tool_of_llvm(arena, "clang"), "-E", C_DIALECT, "-w", "-fno-color-diagnostics", option, "-xc",
                          path_word(arena, path),       NULL};
    struct tool_result result;
    if (!tool_run(arena, reader->diag, argv_with(arena, argv, words), NULL, &result))
        return NULL;
    if (result.exit_status != 0)
        report_preprocessor(reader, &result);
    return result.exit_status == 0 ? result.output : NULL;
}

/* ---- Pragmas ---- */

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line == '\n');
}

static bool read_pragma(struct arena *arena, const char *line, struct pragma *pragma)
{
    static const struct {
        const char *word;
        enum pragma_kind kind;
    } words[] = {{"scop", PRAGMA_SCOP},
                 {"sluice", PRAGMA_SLUICE},
                 {"approx", PRAGMA_APPROX},
                 {"HLS", PRAGMA_HLS},
                 {"hls", PRAGMA_HLS}};
    line += strspn(line, " \t");
    const char *name = *line == '#' ? after_word(line + 1, "pragma") : NULL;
    for (int i = 0; name && i < COUNT_OF(words); i++) {
        const char *rest = after_word(name, words[i].word);
        if (!rest)
            continue;
        pragma->kind = words[i].kind;
        pragma->text = arena_format(arena, "%.*s", (int)strcspn(rest, "\r\n"), rest);
        return true;
    }
    return false;
}

/* Follows a line marker, `# 12 "file"`, in whose name clang escapes quotes and writes odd bytes in octal. */
static void follow_marker(struct arena *arena, const char *line, struct location *where)
{
    char *at;
    where->line = (int)strtol(line + 1, &at, 10) - 1;
    struct text name = {.arena = arena};
    const char *end = skip_token(++at) - 1;
    for (at++; at < end; at++) {
        char c = *at;
        if (c == '\\' && isdigit((unsigned char)*++at)) {
            c = (char)strtol((char[]){at[0], at[1], at[2], 0}, NULL, 8);
            at += 2;
        } else {
            c = *at;
        }
        text_append(&name, &c, 1);
    }
    where->file = text_string(&name);
}

static void find_pragmas(struct reader *reader)
{
    struct c_file *file = reader->file;
    struct location where = {reader->path, 1};
    for (const char *line = file->text; *line; line = next_line(line), where.line++) {
        struct pragma pragma = {.offset = (size_t)(line - file->text), .where = where};
        if (line[0] == '#' && line[1] == ' ' && isdigit((unsigned char)line[2]))
            follow_marker(reader->arena, line, &where);
        else if (read_pragma(reader->arena, line, &pragma))
            VEC_PUSH(reader->arena, file->pragmas, pragma);
    }
}

static bool has_operands(const struct pragma *pragma)
{
    return (pragma->kind == PRAGMA_SLUICE || pragma->kind == PRAGMA_APPROX) && pragma->text[0];
}

/* The preprocessor leaves the macros in a pragma alone. So it gets a second file, of the definitions and of each
 * pragma's text as an ordinary line after an @. */
static bool expand_pragmas(struct reader *reader)
{
    struct arena *arena = reader->arena;
    const char *defining = run_preprocessor(reader, reader->path, "-dD", reader->compiler_words);
    const char *folder = defining ? folder_temporary(arena, reader->diag) : NULL;
    if (!folder)
        return false;
    struct text text = {.arena = arena};
    for (const char *line = defining; *line; line = next_line(line)) {
        struct pragma pragma;
        if (*line == '#' && (after_word(line + 1, "define") || after_word(line + 1, "undef")))
            text_append(&text, line, (size_t)(next_line(line) - line));
        else if (read_pragma(arena, line, &pragma) && has_operands(&pragma))
            text_format(&text, "@ %s\n", pragma.text);
    }
    const char *line = write_text_in(reader->diag, folder, "pragmas.c", text_string(&text))
                           ? run_preprocessor(reader, arena_format(arena, "%s/pragmas.c", folder), "-P", (word_list){0})
                           : NULL;
    folder_remove(folder);
    VEC_EACH(pragma, reader->file->pragmas) {
        if (!line || !has_operands(&pragma) || !(line = strchr(line, '@')))
            continue;
        line += 1 + strspn(line + 1, " ");
        reader->file->pragmas.at[pragma_at].text = arena_format(arena, "%.*s", (int)strcspn(line, "\n"), line);
        line = next_line(line);
    }
    return diag_ok(reader->diag);
}

/* Sets the offset of the loop that follows the pragma, and returns the place before its body. NULL if none follows. */
static const char *find_loop(const char *text, struct pragma *pragma)
{
    const char *at = skip_blanks(text, text + pragma->offset);
    while (skip_name(at) > at && *skip_blanks(text, skip_name(at)) == ':')
        at = skip_blanks(text, skip_blanks(text, skip_name(at)) + 1);
    pragma->loop = (size_t)(at - text);
    if (after_word(at, "do"))
        return skip_name(at);
    if (after_word(at, "for") || after_word(at, "while"))
        return after_parentheses(text, skip_blanks(text, skip_name(at)));
    return NULL;
}

/* Puts the statement of with(...) in the loop's scope for clang to parse, as `if (0) { STATEMENT; } else BODY`. That
 * changes neither what the C does nor any line's number. */
static bool place_approximation(struct reader *reader, struct pragma *pragma)
{
    struct c_file *file = reader->file;
    const char *body = find_loop(file->text, pragma);
    const char *open = after_word(pragma->text, "with");
    const char *close = open ? after_parentheses(pragma->text, open) : NULL;
    if (!body || (pragma->text[0] && (!close || close[strspn(close, " \t")]))) {
        diag_error(reader->diag, pragma->where, "%s",
                   body ? "#pragma approx takes nothing, or with(STATEMENT)" : "no loop follows this #pragma approx");
        return diag_hint(reader->diag, "write it on the line before a loop, as in #pragma approx with(out[i] = 0)");
    }
    if (!open)
        return true;
    const char *inserted = arena_format(reader->arena, " if (0) { %.*s; } else ", (int)(close - open - 2), open + 1);
    size_t at = (size_t)(body - file->text);
    file->text = arena_format(reader->arena, "%.*s%s%s", (int)at, file->text, inserted, body);
    for (int i = 0; i < file->pragmas.count; i++)
        file->pragmas.at[i].offset += file->pragmas.at[i].offset >= at ? strlen(inserted) : 0;
    return true;
}

bool preprocess_file(struct reader *reader)
{
    struct c_file *file = reader->file;
    file->text = run_preprocessor(reader, reader->path, "-fwrapv", reader->compiler_words);
    if (!file->text)
        return false;
    file->text = with_numbered_generics(reader->arena, file->text);
    find_pragmas(reader);
    bool needs_expansion = false;
    VEC_EACH(pragma, file->pragmas)
        needs_expansion |= has_operands(&pragma);
    if (needs_expansion && !expand_pragmas(reader))
        return false;
    for (int i = 0; i < file->pragmas.count; i++)
        if (file->pragmas.at[i].kind == PRAGMA_APPROX && !place_approximation(reader, &file->pragmas.at[i]))
            return false;
    return true;
}
