/* From an algorithm to a plan. */
#ifndef POLYHEDRAL_POLYHEDRAL_H
#define POLYHEDRAL_POLYHEDRAL_H

#include "polyhedral/plan/plan.h"

/* Refuses a read that can fall outside an input or a table, and a region without bounds. */
bool regions_check(const sl_pipeline *p);

/* For an algorithm that regions_check accepts. NULL after an error. */
struct plan *plan_build(const sl_pipeline *p, struct plan_options options);

/* The names of the planner's passes in their order, and then NULL. */
const char *plan_pass_name(int number);
/* The plan as it is after the pass called `last`. It is only fit to be printed. */
struct plan *plan_until(const sl_pipeline *p, struct plan_options options, const char *last);

#endif
