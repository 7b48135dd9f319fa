/* Runs a whole C program, with one function's calls going to its simulated design. */
#ifndef LIBRARY_COSIM_COSIM_H
#define LIBRARY_COSIM_COSIM_H

#include "library/library.h"

/* After an error, it holds what was known by then. */
struct cosim_outcome {
    bool has_run; /* the program was started */
    const char *name;
    int64_t calls; /* that were checked and found right; the next two are their sums */
    int64_t cycles, iterations;
    int designs;
    double largest_difference; /* from the C, which only a maths function may cause */
    int exit_status, signal;   /* the program's */
};

/* All of `sluice cosim`. The program shares this process's standard input, output and error. */
bool cosimulate(struct session *session, struct cosim_outcome *outcome);

#endif
