/* Tries formats: on the interpreter for their error, and on the estimate for their area. */
#ifndef AUTOTUNE_PRECISION_TRIALS_H
#define AUTOTUNE_PRECISION_TRIALS_H

#include "autotune/precision/precision.h"

/* A subject whose format is searched. */
struct knob {
    struct subject subject;
    double held_size, largest_size; /* on the data: of the values that a fixed format holds, and of all its floats */
    bool is_flagged;                /* by the checkers */
    bool may_widen;
};

struct format_trials {
    struct arena *arena;
    const struct format_job *job;
    struct format_tuning *tuning;
    VEC(struct knob) knobs;
    struct array **exact; /* by frame and output */
    int most_trips;
    struct map tried; /* points, by their text */
    const struct format_point *closest;
};

/* Runs the reference and the checkers. False after an error. */
bool trials_open(struct format_trials *t);
/* Where the formats are refused, or saturate on the data, the margin is -INFINITY. */
struct format_point *try_formats(struct format_trials *t, const struct format *by_knob);
/* Whether a design can be made of it. If not, and `diag` is given, that says why. */
bool estimate_formats(struct format_trials *t, struct format_point *point, struct diag *diag);

#endif
