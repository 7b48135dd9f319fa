/* The parts of the Verilog printer. */
#ifndef RTL_VERILOG_PRINTER_H
#define RTL_VERILOG_PRINTER_H

#include "rtl/verilog/verilog.h"

/* ---- blocks.c ---- */

/* A hand-written module, `sluice_<name>`. */
struct verilog_block {
    const char *name, *source;
};

/* The blocks in turn, then NULL. */
const struct verilog_block *block_at(int index);

/* ---- attributes.c ---- */

/* Whole lines, to stand before a pin of the top module. */
void print_pin_attributes(struct text *text, const struct module *top, const char *pin);

/* ---- expression.c ---- */

/* How a net appears in the text. */
struct signal {
    int uses;
    bool is_declared;          /* it has a name, where other nets are written out at their one use */
    bool is_visible;           /* its declaration has been printed */
    bool is_early;             /* it is used before its place, so it is declared at the top of the module */
    bool is_kept;              /* synthesis must leave it as it is */
    bool ends_chain;           /* a register that must not become part of a shift register */
    const char *wanted, *name; /* before and after it is made legal and unique */
    bool *is_read;             /* by bit */

    /* For the registers of a delay chain. The first of a declaration or a shift lists them all. */
    const char *stem; /* its name without the level */
    bool is_in_vector;
    const struct net *declared_with; /* the first register of its declaration, unless it is that */
    bool follows_in_shift;
    net_list declaration, shift;
};

struct verilog_printer {
    struct text *text;
    const struct module *m;
    struct signal *signals; /* by id */
    VEC(net_list *) delays; /* the registers of each delay chain, by level */
    bool has_fence;         /* a double inversion stands between two adders */
    bool is_named;          /* until then, printing only finds out which nets need names */
};

void print_number(struct text *text, wide value, int width);
/* The range in a declaration, if it needs one. */
void print_range(struct text *text, struct span span);
/* The bits `span` of `net`, extended as far as needed. Declares what cannot be written out in place. */
void print_use(struct verilog_printer *p, const struct net *net, struct span span);
/* What a declared operator computes. */
void print_definition(struct verilog_printer *p, const struct net *net);
/* Some bits of a declared net, by name. */
void print_reference(struct verilog_printer *p, const struct net *net, struct span span);
/* Takes note that they are read, as print_reference does, but prints nothing. */
void note_reference(struct verilog_printer *p, const struct net *net, struct span span);

/* ---- delays.c ---- */

/* Whether a register only takes over the value of the one before it in its delay chain. */
bool only_shifts(const struct net *reg);
/* Decides which registers share a declaration and a shift. Call it once ends_chain and is_kept are set. */
void group_delays(struct arena *arena, struct verilog_printer *p);
/* Call it once all other signals have their names. */
void name_delays(const struct verilog_printer *p, struct name_space *names);
/* What follows `reg` in the declaration that begins with `first`. */
void print_delay_declaration(struct verilog_printer *p, const struct net *first);
/* The two sides of the shift of several registers that begins with `first`. The target returns its width. */
int print_shift_target(struct verilog_printer *p, const struct net *first);
void print_shift_source(struct verilog_printer *p, const struct net *first);

/* ---- chains.c ---- */

/* Sets ends_chain in enough registers that no three others with an enable stand in a row. */
void mark_chain_ends(struct arena *arena, struct verilog_printer *p);

/* ---- module.c ---- */

/* What a module's text needs to know of those that it instantiates. */
struct module_entry {
    const char *name;
    bool has_clock, has_reset;
};

/* `blocks` has an entry for each live instance, by id. */
void print_module(struct text *text, const struct module *m, const struct module_entry *const *blocks,
                  bool shifts_in_luts);

#endif
