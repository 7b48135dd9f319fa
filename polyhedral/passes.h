/* What the files of this folder share. */
#ifndef POLYHEDRAL_PASSES_H
#define POLYHEDRAL_PASSES_H

#include "polyhedral/planner/planner.h"
#include "polyhedral/polyhedral.h"

/* Runs the passes up to the one called `last`; all of them, if that is NULL. */
bool run_passes(struct planner *pl, const char *last);
/* The survey's boxes are made of `terms`. NULL after an error. */
struct survey *survey_algorithm(const sl_pipeline *p, struct plan_options options, struct terms *terms);

/* If the finished plan has no room for an array that data indexes, adds the inputs that it holds to those that are
 * gathered. Returns whether there were any new ones. */
bool gather_more(struct planner *pl, bool *is_gathered);

#endif
