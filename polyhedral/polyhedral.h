/* From an algorithm to a plan. */
#ifndef POLYHEDRAL_POLYHEDRAL_H
#define POLYHEDRAL_POLYHEDRAL_H

#include "polyhedral/plan/plan.h"

/* Refuses a read that can fall outside an input or a table, and a region without bounds. */
bool regions_check(const sl_pipeline *p);

/* For a pipeline that regions_check accepts. NULL after an error. */
struct plan *plan_build(const sl_pipeline *p, struct plan_options options);

#endif
