/* Decides which statements there are, and over which points each is computed. */
#ifndef POLYHEDRAL_REGIONS_REGIONS_H
#define POLYHEDRAL_REGIONS_REGIONS_H

#include "polyhedral/planner/planner.h"

bool hoist_boundaries(struct planner *pl);
bool infer_regions(struct planner *pl);
bool check_regions(struct planner *pl);
/* Makes tables of what depends only on registers, and the plan's phase that fills them. */
bool choose_refilled_tables(struct planner *pl);
/* Each of these recomputes statements where they are read, if that costs less than to keep their values: those that
 * would need an array, those that would wait for a later pass over the frame, and those that would need line buffers.
 */
bool inline_addressed(struct planner *pl);
bool inline_across_passes(struct planner *pl);
bool inline_stencils(struct planner *pl);
/* Gives what neighbouring points of a stencil have in common a statement of its own. */
bool share_sums(struct planner *pl);
/* Turns a read at a computed index among a few planes into a choice between reads that windows can serve. */
bool choose_among_planes(struct planner *pl);
/* The same for an index in which a dimension is all lanes. */
bool choose_by_lanes(struct planner *pl);
/* Turns reductions over windows and blocks into scans. */
bool sweep_windows(struct planner *pl);
bool feed_back_butterflies(struct planner *pl);

bool may_inline(const struct statement *s);
/* Inlines the statements that are marked, by id. */
bool inline_marked(struct planner *pl, bool *inlined);

#endif
