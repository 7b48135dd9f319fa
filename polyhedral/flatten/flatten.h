/* Turns an algorithm's functions into statements. */
#ifndef POLYHEDRAL_FLATTEN_FLATTEN_H
#define POLYHEDRAL_FLATTEN_FLATTEN_H

#include "polyhedral/planner/planner.h"

bool flatten(struct planner *pl);
/* Notes how far each continuous input is read before its start. */
void survey_histories(struct planner *pl, struct survey *survey);

#endif
