/* What the files that print C share. */
#ifndef TARGETS_CPU_PRINTER_H
#define TARGETS_CPU_PRINTER_H

#include "targets/cpu/cpu.h"

/* A function of the algorithm becomes an array and the C function that fills it, or a C function of one point. */
struct cpu_func {
    bool is_needed, is_stored;
    struct box box;              /* of its array */
    VEC(const sl_func *) arrays; /* the inputs and stored functions that its C function takes */
    VEC(const struct scalar *) parameters;
    bool counts; /* it is approximated or watched, so its C function takes the context */
    double size; /* its expressions, with those of the functions that it computes at each read */
    int threads; /* above 1, its C function computes a slice */
    int slice_dim;
};

/* C for an expression. The text has the expression's value. Its C type is cpu_type(), or for an integer perhaps a
 * signed type. */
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
    bool is_exact; /* see cpu_print_exact */
    const struct region *regions;
    struct cpu_func *funcs;
    struct text helpers, body;
    struct map has_helper;

    /* The definition being printed. */
    const sl_func *func;
    const struct definition *definition; /* with the C function's names for its variables */
    const struct definition *original;
    const struct box *region;  /* the points that it must compute */
    struct box points;         /* the points of the loops around the statement */
    const struct box *counted; /* an iteration counts if it writes one of these */
    bool packs;                /* the function is the one that checks with AVX2 */
    struct check_strip *strip; /* of the loops around the statement, or NULL if it checks by itself */
    struct code *codes;        /* by expression */
    int *uses;
    struct bounds_cache bounds;
    int bodies_printed; /* the stamp of `bounds` */
    int indent, temporaries;
    /* Only in an algorithm with blocks. */
    bool *is_certain;             /* by expression: see block_find_certain */
    struct range *counter_ranges; /* by id */
};

/* Iterations whose operands wait in arrays, to be checked together. */
struct check_strip {
    int most;                 /* iterations */
    const char *var;          /* what they run along */
    struct expr_order values; /* by array */
};

/* ---- cpu.c ---- */

/* A comment with the definition's line and text. */
void cpu_print_source_line(struct cpu_printer *c, const struct definition *definition);

/* ---- blocks.c ---- */

/* One C function runs all the blocks. It is printed and called as the one that fills this array. */
const sl_func *cpu_routine_of_blocks(const sl_pipeline *p);
/* Fills c->funcs. */
void cpu_place_blocks(struct cpu_printer *c);
/* The body of that function. */
void cpu_print_blocks(struct cpu_printer *c);

/* ---- schedule.c ---- */

/* Polly shapes the loops, and wants them plain. */
bool cpu_is_tiled(const sl_pipeline *p);
/* The threads that the C itself asks for. */
int cpu_threads(const sl_pipeline *p);
/* How many points of a pure dimension the schedule puts side by side; 0 if it says nothing of it. */
int64_t cpu_lanes(const sl_pipeline *p, const sl_func *func, int dim, int64_t extent);

/* ---- loops.c ---- */

void cpu_open_loop(struct cpu_printer *c, const char *name, long long min, long long extent);
void cpu_close_blocks(struct cpu_printer *c, int indent);
/* Whether no reduction variable's range is empty. */
bool cpu_runs(const struct cpu_printer *c, const struct definition *definition);
/* The loops of c->definition, and its statement. */
void cpu_print_loops(struct cpu_printer *c);

/* ---- counts.c: approximation and checkers ---- */

const struct approx *cpu_approx(const struct cpu_printer *c);
/* The condition on which c->definition takes its approximate body. */
const char *cpu_choice(struct cpu_printer *c);
bool cpu_is_watched(const struct cpu_printer *c, const struct site *site);
/* Whether a watched site of c->definition has `e` as its result or as an operand. */
bool cpu_watches(const struct cpu_printer *c, const sl_expr *e);
/* Checks one site, where `condition` holds, or always if that is NULL. */
void cpu_print_check(struct cpu_printer *c, const struct site *site, const struct code *point, const char *condition);
/* Checks the sites of one body, or leaves their operands in the strip. `point` is what it writes. */
void cpu_print_checks(struct cpu_printer *c, bool is_approx, const struct code *point, const char *condition);
/* A strip for c->definition, or NULL if it checks nothing or must do so by itself. */
struct check_strip *cpu_strip(struct cpu_printer *c);
void cpu_open_strip(struct cpu_printer *c);
/* After the loop that put `lanes` more iterations in the strip. */
void cpu_add_to_strip(struct cpu_printer *c, int64_t lanes);
void cpu_close_strip(struct cpu_printer *c);
void cpu_open_counts(struct cpu_printer *c, const sl_func *func);
void cpu_close_counts(struct cpu_printer *c, const sl_func *func);

/* ---- entry.c ---- */

struct box cpu_buffer_box(const sl_func *func, const uint64_t *scalars);
/* "[rows][columns]" */
const char *cpu_shape(struct arena *arena, const struct box *box, int rank);
/* Whether a C function fills its array. */
bool cpu_has_routine(const struct cpu_printer *c, const sl_func *func);
/* Whether a function has a second C function, which checks with AVX2. */
bool cpu_has_packed(const struct cpu_printer *c, const sl_func *func);
void cpu_print_declarations(struct cpu_printer *c, struct text *text);
void cpu_print_entry(struct cpu_printer *c);

/* ---- helpers.c ---- */

/* Stands for intptr_t, in which loops count and indices are bounded. */
#define TYPE_ADDRESS SL_I(0)

/* The C type that an operator on `type` is done in: 32 or 64 bits. */
sl_type cpu_work_type(sl_type type);
/* The name of a helper for a work type, whose definition is added if it is new. */
const char *cpu_helper(struct cpu_printer *c, const char *name, sl_type type);

/* ---- operators.c ---- */

const char *cpu_literal(struct arena *arena, sl_type type, uint64_t value);
const char *cpu_operand(struct arena *arena, struct code code);
/* An operator from OP_CAST on, whose operands are in c->codes. Sets the text and the bounds. */
struct code cpu_operator(struct cpu_printer *c, const sl_expr *e);

/* ---- statement.c ---- */

void cpu_line(struct cpu_printer *c, const char *format, ...) PRINTF_LIKE(2, 3);
/* The array, or the local variable, of one element of a function. */
const char *cpu_storage_name(const struct cpu_printer *c, const sl_func *func, int element);
const char *cpu_var_name(const struct cpu_printer *c, const struct definition *definition, int dim);
/* What a function's C function takes after its own arrays or coordinates, each after ", ". */
const char *cpu_arguments(const struct cpu_printer *c, const sl_func *func);
struct code cpu_temporary(struct cpu_printer *c, sl_type type, struct code code);
const char *cpu_element(struct cpu_printer *c, const sl_func *func, int element, const struct code *indices);
/* Gives each expression its code, and prints the temporaries that those need. */
void cpu_print_exprs(struct cpu_printer *c, struct expr_order exprs);
struct range cpu_span(const struct box *box, int dim);
/* Adds to a conjunction the comparisons that bounds do not settle. */
void cpu_require_inside(struct cpu_printer *c, struct text *condition, struct code index, struct range limits);
/* Before c->definition's loops: the variables that keep inner reductions from step to step. */
void cpu_declare_shared(struct cpu_printer *c);
/* The body of c->definition's loops. */
void cpu_print_statement(struct cpu_printer *c);

#endif
