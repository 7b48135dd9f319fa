/* Plans one phase: its statements' lanes and loops, its stages, and the storage between them. */
#ifndef POLYHEDRAL_STAGES_STAGES_H
#define POLYHEDRAL_STAGES_STAGES_H

#include "polyhedral/planner/planner.h"

/* Gives the statements of systolic directives their lanes and skews. */
bool map_systolic_arrays(struct planner *pl);
bool assign_lanes(struct planner *pl);
bool match_state_lanes(struct planner *pl);
bool widen_transfers(struct planner *pl);
bool order_loops(struct planner *pl);
bool fuse_statements(struct planner *pl);
bool copy_for_readers(struct planner *pl);
bool schedule_stages(struct planner *pl);
bool select_taps(struct planner *pl);
/* Marks the continuous inputs whose windows can carry their past from frame to frame. */
bool keep_windows(struct planner *pl);
bool measure_state_leads(struct planner *pl);
bool lay_out_arrays(struct planner *pl);
bool bank_arrays(struct planner *pl);
bool find_cadences(struct planner *pl);
bool choose_intervals(struct planner *pl);
bool synchronise_stages(struct planner *pl);
bool find_float_facts(struct planner *pl);

#endif
