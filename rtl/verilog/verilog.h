/* Prints a circuit as Verilog. */
#ifndef RTL_VERILOG_VERILOG_H
#define RTL_VERILOG_VERILOG_H

#include "hls/design/design.h"

struct heading design_heading(struct arena *arena, const struct design *design);
/* As the member "generated" of a JSON file. The caller owns it. */
struct json_t *heading_json(struct arena *arena, struct heading heading);

/* The design's Verilog file, under its heading. */
void design_print(struct text *text, const struct design *design);
/* One self-contained Verilog-2005 file: `top`, and the blocks that it uses, with its name as their prefix. */
void verilog_print(struct text *text, const struct module *top, const char *heading);

/* ---- Names and comments ---- */

/* The names taken in one name space. */
struct name_space {
    struct arena *arena;
    struct map taken;
};

struct name_space name_space_new(struct arena *arena);
void name_space_reserve(struct name_space *names, const char *name);
/* A legal name like `wanted` that is not yet taken. */
const char *name_space_add(struct name_space *names, const char *wanted);
/* Takes STEM_s, and STEM_sN for N from `first` to `last`. False, with none taken, unless all are free. */
bool name_space_add_levels(struct name_space *names, const char *stem, int first, int last);
/* `name` itself, escaped if it has to be. */
const char *exact_name(struct arena *arena, const char *name);
/* `text` with all that cannot be in a name replaced. */
char *legal_name(struct arena *arena, const char *text);
bool is_name_char(char c);
/* A comment line for each line of `comment`, which no tool can take for anything else. */
void print_comment(struct text *text, const char *indent, const char *comment);

#endif
