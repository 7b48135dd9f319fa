/* Runs an algorithm as C on this processor. */
#ifndef SIM_CPU_CPU_H
#define SIM_CPU_CPU_H

#include "sim/frames/frames.h"

struct cpu_job {
    const struct stimulus *stimulus;
    const char *source, *header; /* from cpu_print_source and cpu_print_header, at its scalars */
    const char *const *command;  /* a compiler and its options; NULL for clang with cpu_options */
};

struct cpu_result {
    double seconds, median_seconds; /* wall time of up to 25 calls on the first frame; the first is the least */
    double processor_seconds;       /* the least; sound only on one thread */
    int tiled_statements;           /* that Polly cut into more than one tile */
    bool uses_avx2;                 /* as this processor has it, and SLUICE_NO_AVX2 is not set */
    struct array *outputs;          /* the first frame's */
};

/* Compiles the C, and runs the first frame in a process of its own. */
bool cpu_run(const sl_pipeline *p, const struct cpu_job *job, struct cpu_result *result);
/* Compares the outputs with the interpreter's, and reports the first difference. */
bool cpu_check(const sl_pipeline *p, const struct cpu_job *job, const struct cpu_result *result);
/* Both, for `count` frames, and for the counts of approximation and checkers as well. */
bool cpu_run_frames(const sl_pipeline *p, const struct cpu_job *job, int64_t count, struct cpu_result *result,
                    struct findings *findings);

#endif
