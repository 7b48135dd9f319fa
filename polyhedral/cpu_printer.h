/* What the files that print C share. */
#ifndef POLYHEDRAL_CPU_PRINTER_H
#define POLYHEDRAL_CPU_PRINTER_H

#include "polyhedral/cpu.h"

/* A function of the algorithm becomes an array and the C function that fills it, or a C function of one point. */
struct cpu_func {
    bool is_needed, is_stored;
    struct box box;              /* of its array */
    VEC(const sl_func *) arrays; /* the inputs and stored functions that its C function takes */
    VEC(const struct scalar *) parameters;
};

/* C for an expression. It has the expression's value, and the type cpu_type() or, for an integer, a signed one. */
struct code {
    const char *text;
    bool is_compound; /* needs parentheses as an operand */
    bool reads_memory;
    struct bounds bounds;
};

struct cpu_printer {
    struct arena *arena;
    const sl_pipeline *p;
    const uint64_t *scalars;
    const struct region *regions;
    struct cpu_func *funcs;
    struct text helpers, body;
    struct map has_helper;

    /* The definition being printed. */
    const sl_func *func;
    const struct definition *definition;
    const struct box *points;
    struct code *codes; /* by expression */
    int *uses;
    int indent, temporaries;
};

/* ---- cpu_helpers.c ---- */

/* The C type that an operator on `type` is done in: 32 or 64 bits. */
sl_type cpu_work_type(sl_type type);
/* The name of a helper for a work type, whose definition is added if it is new. */
const char *cpu_helper(struct cpu_printer *c, const char *name, sl_type type);

/* ---- cpu_operators.c ---- */

const char *cpu_literal(struct arena *arena, sl_type type, uint64_t value);
const char *cpu_operand(struct arena *arena, struct code code);
/* An operator from OP_CAST on, whose operands are in c->codes. Sets the text and the bounds. */
struct code cpu_operator(struct cpu_printer *c, const sl_expr *e);

/* ---- cpu_statement.c ---- */

void cpu_line(struct cpu_printer *c, const char *format, ...) PRINTF_LIKE(2, 3);
/* The array, or the local variable, of one element of a function. */
const char *cpu_storage_name(const struct cpu_printer *c, const sl_func *func, int element);
const char *cpu_var_name(const struct cpu_printer *c, const struct definition *definition, int dim);
/* What a function's C function takes after its own arrays or coordinates, each after ", ". */
const char *cpu_arguments(const struct cpu_printer *c, const sl_func *func);
/* The body of c->definition's loops. */
void cpu_print_statement(struct cpu_printer *c);

#endif
