/* From an algorithm to a plan. */
#ifndef POLYHEDRAL_POLYHEDRAL_H
#define POLYHEDRAL_POLYHEDRAL_H

#include "dsl/dsl.h"
#include "polyhedral/cpu.h"

struct plan;

enum scheduler { SCHEDULER_ISL, SCHEDULER_POLLY };

struct plan_options {
    enum scheduler scheduler;
    int bus_bits;
};

/* Refuses a read that can fall outside an input or a table, and a region without bounds. */
bool regions_check(const sl_pipeline *p);

/* NULL after an error. */
struct plan *plan_build(const sl_pipeline *p, struct plan_options options);
void plan_print(struct text *text, const struct plan *plan);
bool plan_verify(const struct plan *plan);

#endif
