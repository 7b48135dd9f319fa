/* Chooses the loops in which a model's statements run.
 *
 * isl's scheduler supplies bands: sets of loops, skewed and shifted as need be, that may be nested in any order. A cost
 * in clocks then picks the order, a wavefront or a strip that hides a recurrence's latency, and what is fused. */
#ifndef POLYHEDRAL_SCHEDULER_SCHEDULER_H
#define POLYHEDRAL_SCHEDULER_SCHEDULER_H

#include "polyhedral/model/model.h"

/* One loop of a schedule. An instance runs in iteration floor(value / lanes), as lane value % lanes. */
struct schedule_row {
    struct term **values; /* by statement, in its coordinates */
    const char *name;
    int lanes;
    bool is_fixed;         /* it is an open loop or lies around one, and gets no lanes */
    bool is_tile;          /* the values are numbers of tiles, and a later row tells the points of one apart */
    struct tiling *tiling; /* if a tile directive has asked for the row */
};

/* The root is a loop with no row. A stage's statements run side by side, in their order, for each lane in turn. */
struct schedule_node {
    const struct schedule_row *row; /* NULL for the root, and for a stage */
    VEC(struct schedule_node *) children;
    model_statements statements; /* all those below it */
    double clocks;               /* about what it takes in a frame */
};

struct nest_schedule {
    struct model *model;
    struct schedule_node *root;
};

/* False after an error. */
bool schedule_blocks(struct planner *pl, struct nest_schedule *schedule);

/* Like solver_relation, for values of rows. */
isl_map *schedule_relation(struct model *m, struct term *condition, int depth, struct term *const *values, int count);
/* From the instances of a statement to the iterations of the first `count` rows. */
isl_map *schedule_steps(struct model *m, const struct model_statement *s, const struct schedule_row *const *rows,
                        int count);

#endif
