/* An algorithm as portable C, shaped for Polly. Include polyhedral.h, not this. */
#ifndef POLYHEDRAL_CPU_H
#define POLYHEDRAL_CPU_H

#include "dsl/dsl.h"

/* Declares `int <kernel>_run(inputs..., parameters..., outputs...)`, on dense buffers; it returns 0, or -1 if memory
 * ran out. Sizes are fixed at their values in `scalars`, or at their maxima if that is NULL. */
void cpu_print_header(struct text *text, const sl_pipeline *p, const uint64_t *scalars);
/* Defines that function. False after an error. */
bool cpu_print_source(struct text *text, const sl_pipeline *p, const uint64_t *scalars);
/* The C type that holds an element. */
const char *cpu_type(sl_type type);
/* What clang-14 needs to keep the results exact, and to tile and thread as the schedule says. Ends with NULL. */
const char *const *cpu_options(const sl_pipeline *p);

#endif
