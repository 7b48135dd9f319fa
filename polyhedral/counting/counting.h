/* Plans approximation and checkers: each iteration counts once, and an approximate body saves something. */
#ifndef POLYHEDRAL_COUNTING_COUNTING_H
#define POLYHEDRAL_COUNTING_COUNTING_H

#include "polyhedral/planner/planner.h"

bool check_counted_regions(struct planner *pl);
/* Finds the box of each counted definition. False if a function must be computed whole for that, which it notes. */
bool survey_counts(struct planner *pl, struct survey *survey);
bool cover_counted_boxes(struct planner *pl);
bool inline_into_bodies(struct planner *pl);
bool settle_counts(struct planner *pl);
bool choose_jumps(struct planner *pl);
bool finish_bodies(struct planner *pl);

struct counted_boxes counted_boxes_of(const struct survey *survey);
/* Whether a phase's copy of a statement with tallies can count each iteration once, if it is the only copy. */
bool tiles_count_once(struct planner *pl, const struct phase *phase, struct statement *s);
/* Whether it is a pure definition whose approximate body reads earlier points. */
bool reuses_points(const struct statement *s);
/* Whether it skips steps, and takes them one at a time. */
bool can_jump(const struct statement *s);

#endif
