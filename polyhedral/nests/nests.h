/* The passes for an algorithm with blocks, which polyhedral/passes.c runs in this order. */
#ifndef POLYHEDRAL_NESTS_NESTS_H
#define POLYHEDRAL_NESTS_NESTS_H

#include "polyhedral/planner/planner.h"

/* Schedules the blocks, and makes a stage of each leaf of the schedule, with the bounds of its loops. */
bool schedule_nests(struct planner *pl);
/* Gives each array buffers that fit the chip, and each stage its step in terms of those. */
bool place_arrays(struct planner *pl);
/* Adds the stages that move boxes between the buffers and the ports. */
bool add_transfers(struct planner *pl);
bool synchronise_nests(struct planner *pl);
/* Lets the stages that seldom run take several clocks for a step, and so be small. */
bool relax_nests(struct planner *pl);

#endif
