/* What the files of this folder share while they turn libclang's cursors into nodes. */
#ifndef FRONTENDS_C_SYNTAX_READER_H
#define FRONTENDS_C_SYNTAX_READER_H

#include "frontends/c/syntax/libclang.h"
#include "frontends/c/syntax/syntax.h"

#define C_DIALECT "-std=gnu11"

struct reader {
    struct arena *arena;
    struct diag *diag;
    const char *path;
    word_list compiler_words;
    struct c_file *file;
    struct libclang clang;
    struct map declared;   /* variables, functions and structs, by the offset of their first declaration */
    const char *last_file; /* so that the places in one file share its name */
    int depth;
};

typedef VEC(cx_cursor) cursor_list;

/* ---- source.c ---- */

/* Fills the file's text and its pragmas. */
bool preprocess_file(struct reader *reader);
/* The first character at or after `at` that is neither white space nor in a line of the preprocessor's. */
const char *skip_blanks(const char *text, const char *at);
/* The character after the string or the character constant that starts at `at`, or else after `at`. */
const char *skip_token(const char *at);

/* ---- generics.c ---- */

/* The text with a last association in each _Generic, whose value is the number of the chosen one. */
const char *with_numbered_generics(struct arena *arena, const char *text);

/* ---- declarations.c ---- */

/* The children that are expressions or statements. */
cursor_list cursor_operands(struct reader *reader, cx_cursor cursor);
cursor_list cursor_children(struct reader *reader, cx_cursor cursor);
const char *cursor_name(struct reader *reader, cx_cursor cursor);
size_t location_offset(struct reader *reader, cx_location location);
struct location location_line(struct reader *reader, cx_location location);
/* `sizes` are the expressions between the type's brackets, the innermost first, where they are known. */
const struct ctype *read_type(struct reader *reader, cx_type type, cursor_list sizes);
struct variable *read_variable(struct reader *reader, cx_cursor declaration);
struct function *read_function(struct reader *reader, cx_cursor declaration);

/* ---- nodes.c ---- */

struct node *read_cursor(struct reader *reader, cx_cursor cursor);

/* ---- writes.c ---- */

/* Sets `is_written` of the variables that a node assigns to, or hands on a pointer into. */
void note_writes(const struct node *node);
/* The same for a value that is kept, if that is a pointer through which one can write. */
void expose_if_writable(const struct node *value);

#endif
