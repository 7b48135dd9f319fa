/* What the passes of this folder share. */
#ifndef POLYHEDRAL_STAGES_PARTS_H
#define POLYHEDRAL_STAGES_PARTS_H

#include "polyhedral/stages/stages.h"

typedef VEC(struct plan_array *) array_list;

/* ---- lanes.c ---- */

/* Gives dimension `dim` of `s` n lanes, and what is tied to it by reads as many as keep up. `widens_ports` includes
 * streams at the same pace. */
void spread_lanes(struct planner *pl, struct statement *s, int dim, int n, bool widens_ports);
/* Whether steps of the dimension can be taken side by side without changing the result. */
bool can_have_lanes(struct planner *pl, struct statement *s, int dim);

/* ---- levels.c ---- */

/* By statement: its dimensions in the order that the ports give them through the reads, innermost first. */
typedef int dim_order[MAX_DIMS];
dim_order *orders_from_ports(struct planner *pl);

/* ---- schedule.c ---- */

/* The step of a loop at which `s` works on a coordinate of its dimension there; without one, its only step. */
struct term *work_time(struct planner *pl, const struct statement *s, int loop, struct term *coordinate);
/* The last step of a loop at which `s` works. */
struct term *end_time(struct planner *pl, const struct statement *s, int loop);
/* The step at which the result that `reader` reads by `read` exists. */
struct term *result_time(struct planner *pl, struct statement *reader, const struct term *read, int loop);
/* The steps of a loop for which the values of a read wait in their window. False if it has none, or is never made. */
bool window_wait(struct planner *pl, struct statement *reader, const struct term *read, int loop, struct range *steps);
/* The next loop inside `loop` that has more than one step; or else a negative number. */
int next_loop(const struct stage *stage, int loop);
/* The condition that a stage's counter is within its loop. */
struct term *loop_domain(struct planner *pl, const struct stage *stage, int loop);

/* ---- cadences.c ---- */

/* A sensor's own FIFO holds the beats that come while a step waits for its turn. */
enum { LONGEST_CYCLE = 16 };

/* A systolic array is as large as the user asked for, and the steps of a stage that jumps follow no pattern. */
bool stage_may_share(const struct stage *stage);

/* ---- timetable.c ---- */

struct timetable;

struct timetable *timetable_new(struct planner *pl);
/* From the first step of a round to the last result, at the stages' present intervals. */
double timetable_clocks(struct timetable *tt);

/* ---- retime.c ---- */

/* By place in the stage: the steps by which to put it off along a loop, so that the stage's windows hold the fewest
 * bits. `end` is the loop's last step. */
const int64_t *delays_for_least_windows(struct planner *pl, const struct stage *stage, int loop, struct term *end);

/* ---- closure.c ---- */

struct closure_rule {
    int item, needs;
};
/* Items with gains, some of which can be taken only together with others. */
struct closure {
    struct arena *arena;
    int count;
    int64_t *gains;
    VEC(struct closure_rule) rules;
};
/* By item: whether it is in the smallest of the sets that keep the rules and gain the most. */
bool *closure_best(const struct closure *closure);

/* ---- chase.c ---- */

/* How `reader` could follow `writer` through the arrays, which are all that pass between the two; or NULL. */
struct chase *chase_find(struct planner *pl, struct stage *writer, struct stage *reader, array_list arrays);
/* The dimensions that an array has under a chase. */
void chase_fold(const struct chase *chase, const struct plan_array *array, struct array_dim *dims);
/* Folds the arrays, and gives both stages their waits. */
void chase_apply(struct planner *pl, const struct chase *chase, array_list arrays);

/* ---- overlap.c ---- */

bool rows_should_overlap(struct planner *pl, const struct stage *stage);
/* A row keeps at least `least` steps. */
void overlap_rows(struct planner *pl, struct stage *stage, int64_t least);

#endif
