/* Makes the plan's tree. A tiled algorithm is split into phases, each with its loops and its own copies of the
 * statements. */
#ifndef POLYHEDRAL_TILING_TILING_H
#define POLYHEDRAL_TILING_TILING_H

#include "polyhedral/planner/planner.h"
#include "polyhedral/tiling/polly_run.h"

bool make_phases(struct planner *pl);
/* Makes the whole plan one phase, which has all the statements. */
void add_streaming_phase(struct planner *pl);

#endif
