/* Runs an algorithm as C on this processor. Include sim.h, not this. */
#ifndef SIM_CPU_H
#define SIM_CPU_H

#include "dsl/dsl.h"

struct stimulus;

struct cpu_job {
    const struct stimulus *stimulus;
    const char *source, *header; /* from cpu_print_source and cpu_print_header, at its scalars */
    const char *const *command;  /* a compiler and its options; NULL for clang-14 with cpu_options */
};

struct cpu_result {
    double seconds;       /* wall time, the least of a few runs */
    int tiled_statements; /* that Polly cut into more than one tile */
    struct array *outputs;
};

/* Compiles the C, and runs it in a process of its own. */
bool cpu_run(const sl_pipeline *p, const struct cpu_job *job, struct cpu_result *result);
/* Compares the outputs with the interpreter's, and reports the first difference. */
bool cpu_check(const sl_pipeline *p, const struct cpu_job *job, const struct cpu_result *result);

#endif
