/* Splits a tiled algorithm into phases, each with its tile loops and its own copies of the statements. */
#ifndef POLYHEDRAL_TILING_TILING_H
#define POLYHEDRAL_TILING_TILING_H

#include "polyhedral/planner/planner.h"

bool split_into_phases(struct planner *pl);

#endif
