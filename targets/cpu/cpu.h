/* An algorithm as portable C. */
#ifndef TARGETS_CPU_CPU_H
#define TARGETS_CPU_CPU_H

#include "dsl/algorithm/algorithm.h"

/* Declares `int <kernel>_run(inputs..., parameters..., outputs...)`, on dense buffers; it returns 0, or -1 if memory
 * ran out. Sizes are fixed at their values in `scalars`, or at their reset values if that is NULL. */
void cpu_print_header(struct text *text, const sl_pipeline *p, const uint64_t *scalars);
/* Defines that function. False after an error. */
bool cpu_print_source(struct text *text, const sl_pipeline *p, const uint64_t *scalars);
/* Whether the function takes a `struct <kernel>_context *` as well, for what outlives a frame: states, loadable tables,
 * the past of continuous inputs, and the settings and counts of approximation and of checkers. */
bool cpu_has_context(const sl_pipeline *p);
bool cpu_has_checks(const sl_pipeline *p);
/* The C type that holds an element. */
const char *cpu_type(sl_type type);
/* What clang needs to keep the results exact, and to tile and thread as the schedule says. Ends with NULL. */
const char *const *cpu_options(const sl_pipeline *p);

struct cpu_buffer {
    const sl_func *func;
    double bytes;
};

/* The C function that fills a stored function's array. */
struct cpu_routine {
    const sl_func *func;
    const char *symbol;
    double bytes;
    VEC(int) sources; /* the earlier routines whose arrays it reads */
};

struct cpu_layout {
    VEC(struct cpu_buffer) buffers;   /* the arrays of inputs, tables and routines */
    VEC(struct cpu_routine) routines; /* in the order in which they run */
};

/* cpu_print_source for a cost model: on one thread, with neither approximation nor checkers. */
bool cpu_print_exact(struct text *text, const sl_pipeline *p, const uint64_t *scalars, struct cpu_layout *layout);

#endif
