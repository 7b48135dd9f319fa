/* Chooses directives by their cost, from plans and estimates alone: for a pace, within caps, and as advice. */
#ifndef AUTOTUNE_PACE_PACE_H
#define AUTOTUNE_PACE_PACE_H

#include "autotune/area/area.h"
#include "autotune/clocks/clocks.h"

typedef VEC(const char *) sentence_list;

/* An algorithm with the user's directives, and all else that decides its design. */
struct design_job {
    const sl_pipeline *algorithm;
    struct design_options options;
    enum scheduler scheduler;
    struct workload workload; /* one frame, at the largest sizes; with blocks, at those that are given */
    bool explains;            /* further designs may be tried only to word a hint or a note */
};

/* What the user asks of a design. */
struct design_goal {
    int64_t cycles;                                          /* of a frame; 0 for as few as the caps allow */
    struct area caps;                                        /* the device's, but for those that an option gives */
    const char *cycles_option, *cap_options[RESOURCE_COUNT]; /* for messages; NULL where none is given */
};

/* What to plan with. */
struct design_choice {
    const char *schedule;        /* the user's directives, and then those that were chosen */
    int64_t pace;                /* for struct plan_options */
    const struct design *design; /* if the search still had it, which saves building it again */
};

/* One figure for area, in LUTs. */
int64_t area_size(struct area area);
/* The share of the device's logic that a design takes. Above CROWDED it may not fit, since logic is only estimated. */
double logic_share(struct area area, struct area caps);
#define CROWDED 0.85
/* By what factor a design that may not fit must be faster than one that surely does. */
double crowding_risk(struct area area, const struct device *device);
/* The most clocks that a design with this estimate is expected to take in a simulation. */
int64_t cycles_with_margin(int64_t estimate, bool uses_memory);

/* ---- goal.c ---- */

/* The smallest design that meets the goal. Without one, the error names the nearest, and what is in the way. */
bool choose_for_goal(const struct design_job *job, const struct design_goal *goal, struct design_choice *choice);
/* "12000 LUTs, where --max-luts allows 9000", for each cap that the area exceeds. */
const char *excess_text(struct arena *arena, const struct device *device, const struct design_goal *goal,
                        struct area area);

/* ---- starts.c: what the tuner starts from ---- */

typedef VEC(const struct definition *) definition_list;

/* The reductions that the planner leaves serial, and that are then far slower than the ports. */
definition_list slow_reductions(const struct design_job *job);
/* Schedules that get ever faster, up to the pace of the ports and as far as the caps allow. */
sentence_list faster_schedules(const struct design_job *job, struct area caps);

/* ---- nest_bodies.c ---- */

/* For an algorithm with blocks, by rvar: about the most iterations of one run of its loop. */
const int64_t *loop_extents(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars);

/* ---- ports.c ---- */

/* Given the plan of the job as it stands: a schedule that keeps the pace of the ports, if the plan does not and that is
 * cheap. Otherwise the schedule is NULL, and `*note`, unless it is NULL too, says what the pace would cost. */
struct design_choice choose_for_ports(const struct design_job *job, const struct plan *plan, struct area caps,
                                      const char **note);

/* ---- advice.c ---- */

/* A sentence for each function that is far from the pace of the ports, or that is stored whole. */
sentence_list design_shortfalls(const struct design *design);
/* A sentence for each of the job's directives that buys no speed in this design of it. */
sentence_list idle_directives(const struct design_job *job, const struct design *design);

/* ---- hints.c ---- */

/* For a job whose design needs too much memory: a schedule that was tried and fits, or that there is none. `plan`
 * is that of the job as it stands, or NULL. */
const char *memory_hint(const struct design_job *job, const struct plan *plan);

#endif
