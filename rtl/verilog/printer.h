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
    bool is_declared; /* it has a name, where other nets are written out at their one use */
    bool is_visible;  /* its declaration has been printed */
    bool is_early;    /* it is used before its place, so it is declared at the top of the module */
    bool is_kept;     /* synthesis must leave it as it is */
    bool ends_chain;  /* a register that must not become part of a shift register */
    const char *name;
    bool *is_read; /* by bit */
};

struct verilog_printer {
    struct text *text;
    const struct module *m;
    struct signal *signals; /* by id */
    bool has_fence;         /* a double inversion stands between two adders */
    bool is_named;          /* until then, printing only finds out which nets need names */
};

void print_number(struct text *text, wide value, int width);
/* The bits `span` of `net`, extended as far as needed. Declares what cannot be written out in place. */
void print_use(struct verilog_printer *p, const struct net *net, struct span span);
/* What a declared operator computes. */
void print_definition(struct verilog_printer *p, const struct net *net);
/* Some bits of a declared net, by name. */
void print_reference(struct verilog_printer *p, const struct net *net, struct span span);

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
