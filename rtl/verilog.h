/* The parts of the Verilog printer. Only rtl/ includes this. */
#ifndef RTL_VERILOG_H
#define RTL_VERILOG_H

#include "rtl/rtl.h"

/* ---- blocks.c ---- */

/* A hand-written module, `sluice_<name>`. */
struct block {
    const char *name, *source;
};

/* The blocks in turn, then NULL. */
const struct block *block_at(int index);

/* ---- verilog_names.c ---- */

/* The names taken in one name space. */
struct scope {
    struct arena *arena;
    struct map taken;
};

struct scope scope_new(struct arena *arena);
void scope_reserve(struct scope *scope, const char *name);
/* A legal name like `wanted` that is not yet taken. */
const char *scope_name(struct scope *scope, const char *wanted);
/* `name` itself, escaped if it has to be. */
const char *exact_name(struct arena *arena, const char *name);
/* `text` with all that cannot be in a name replaced. */
char *legal_name(struct arena *arena, const char *text);
bool is_name_char(char c);
/* A comment line for each line of `comment`, which no tool can take for anything else. */
void print_comment(struct text *text, const char *indent, const char *comment);

/* ---- verilog_attributes.c ---- */

/* Whole lines, to stand before a pin of the top module. */
void print_pin_attributes(struct text *text, const struct module *top, const char *pin);

/* ---- testbench.c ---- */

/* Of its module. */
const char *testbench_name(struct arena *arena, const struct design *design);

/* ---- verilog_expression.c ---- */

/* How a net appears in the text. */
struct signal {
    int uses;
    bool is_declared; /* it has a name, where other nets are written out at their one use */
    bool is_visible;  /* its declaration has been printed */
    bool is_early;    /* it is used before its place, so it is declared at the top of the module */
    bool is_kept;     /* synthesis must leave it as it is */
    bool ends_chain;  /* a register that must not become part of a shift register */
    const char *name;
    bool *is_read; /* by bit */
};

struct printer {
    struct text *text;
    const struct module *m;
    struct signal *signals; /* by id */
    bool has_fence;         /* a double inversion stands between two adders */
    bool is_named;          /* until then, printing only finds out which nets need names */
};

void print_number(struct text *text, wide value, int width);
/* The bits `span` of `net`, extended as far as needed. Declares what cannot be written out in place. */
void print_use(struct printer *p, const struct net *net, struct span span);
/* What a declared operator computes. */
void print_definition(struct printer *p, const struct net *net);
/* Some bits of a declared net, by name. */
void print_reference(struct printer *p, const struct net *net, struct span span);

/* ---- verilog_chains.c ---- */

/* Sets ends_chain in enough registers that no three others with an enable stand in a row. */
void mark_chain_ends(struct arena *arena, struct printer *p);

/* ---- verilog_module.c ---- */

/* What a module's text needs to know of those that it instantiates. */
struct module_entry {
    const char *name;
    bool has_clock, has_reset;
};

/* `inners` has an entry for each live instance, by id. Sets has_clock and has_reset in `entry`. */
void print_module(struct text *text, const struct module *m, struct module_entry *entry,
                  const struct module_entry *const *inners, const char *top_name);

#endif
