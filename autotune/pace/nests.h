/* The search for the lanes and the tiles of an algorithm with blocks, shared by its files. nest_search.c is the entry.
 */
#ifndef AUTOTUNE_PACE_NESTS_H
#define AUTOTUNE_PACE_NESTS_H

#include "autotune/pace/trials.h"

enum { DEEPEST_BODY = 12 };

/* ---- nest_bodies.c: the source's loops, and the steps that lanes would leave of them ---- */

struct loop_facts {
    double runs, iterations; /* in a frame */
    int64_t shortest, longest;
    int given_lanes; /* by the user's directives; 0 if they leave it open */
};

/* The assignments that stand directly in one loop. */
struct body {
    int depth;
    const struct rvar *loops[DEEPEST_BODY]; /* outermost first */
    double volume;                          /* its runs in a frame */
    VEC(uint32_t) accesses;                 /* for each, the depths of the loops that its indices follow */
    bool is_probed;
    const struct rvar *across, *down; /* the loops that take lanes best, and next best; or NULL */
};

struct loop_census {
    struct loop_facts *loops; /* by rvar */
    VEC(struct body) bodies;  /* the busiest first */
    bool has_tiles;           /* the user's directives have */
};

struct loop_census census_of(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars);
/* Whether no index follows the loop at this depth, as none follows a loop over time. */
bool body_repeats_along(const struct body *body, int depth);
/* Whether lanes along both of its loops would share operands, as in a matrix product. */
bool body_shares_operands(const struct body *body);
/* `lanes` are by rvar. */
double body_steps(const struct loop_census *census, const struct body *body, const int *lanes);
double census_steps(const struct loop_census *census, const int *lanes);

/* ---- nest_drafts.c: from a few numbers to a schedule ---- */

/* All the busy bodies get the same lanes, since they share their operators and their arrays' banks. */
struct draft {
    int across, down;
    int tiles[DEEPEST_BODY]; /* by the depth of a loop; 0 for none */
    int64_t pace;
    struct trial *trial;
};

struct nest_search {
    struct workbench *bench;
    struct loop_census census;
    struct area caps;
    int64_t cycles;    /* the goal, or 0 */
    int untiled_lanes; /* at which tiles were last tried in vain, or 0 */
    double budget;     /* for the bench's work */
    struct draft plain, best;
    struct draft starved;           /* of the others, the one that would be fastest if it never waited for memory */
    VEC(const struct trial *) path; /* each that was the best so far */
};

int *draft_lanes(const struct nest_search *s, struct draft draft);
double draft_steps(const struct nest_search *s, struct draft draft);
/* Builds the draft with these lanes, and estimates it. */
struct trial *draft_measure(struct nest_search *s, struct draft draft, const int *lanes);
/* The lower the better. */
double trial_score(const struct nest_search *s, const struct trial *trial);
bool trial_is_enough(const struct nest_search *s, const struct trial *trial);
/* Those in which it does not wait for transfers. */
double busy_clocks(const struct trial *trial);
bool has_budget(const struct nest_search *s);
/* Measures the draft, unless the budget is spent, and returns whether it is the new best. */
bool draft_try(struct nest_search *s, struct draft *draft);

/* ---- nest_lanes.c ---- */

/* Gives the best draft more lanes while that pays, or until it is fast enough. */
void widen_nests(struct nest_search *s);
/* Takes away those that the goal does not need. */
void narrow_nests(struct nest_search *s);

#endif
