/* What the files of this folder share. */
#ifndef AUTOTUNE_PACE_TRIALS_H
#define AUTOTUNE_PACE_TRIALS_H

#include "autotune/pace/pace.h"

enum { MOST_LOAD_VARS = 12 };

/* ---- loads.c: the clocks that a plan's statements need ---- */

/* A variable along which a statement could take more points at a step. */
struct load_var {
    const sl_func *named; /* by which a directive knows it */
    const char *name;
    const struct rvar *rvar;
    int func_dim; /* or -1 */
    int64_t extent, lanes;
    bool is_reduced;  /* its steps go into one point */
    bool is_unrolled; /* or rewritten, so that the plan has no loop for it */
    bool is_fixed;    /* by that, by a directive of the user's, or by the kind of statement */
};

/* The work of one statement in a frame. A port's variables are those of the functions that could widen it. */
struct load {
    const sl_func *func;
    const struct definition *definition;
    const char *name;
    enum statement_kind kind;
    bool is_port, is_stream, is_order_free;
    bool is_part;          /* of its function, which the planner has split, as into running sums */
    bool is_paced_by_port; /* a stream of its stage takes as many steps */
    double steps;          /* if it had a stage to itself */
    double pause;          /* the clocks of a step, where a recurrence stretches it */
    double clocks;         /* with those pauses and its stage's borders, but with no operator shared */
    double lane_size;      /* about the LUTs of the operators for one point of all its variables */
    VEC(struct load_var) vars;
};

struct plan_loads {
    VEC(struct load) all;   /* the slowest first */
    double port_steps;      /* of the busiest port */
    double slowest;         /* the clocks of the slowest stage, as it is planned */
    double size;            /* about the LUTs of all operators */
    int stream_lanes;       /* of all streams together */
    int64_t directed_lanes; /* along all the variables that the user's directives name */
};

/* `given` has the user's directives. */
struct plan_loads loads_of(struct arena *arena, const struct plan *plan, const sl_pipeline *given);
/* Whether one of the user's directives sets the lanes along a function's variable. */
bool is_directed(const sl_pipeline *given, const sl_func *named, const char *name);
/* The most lanes that any statement has along it; 0 if none has the variable. */
int64_t lanes_along(const struct plan_loads *loads, const sl_func *named, const char *name);
bool load_is_like(const struct load *a, const struct load *b);
/* Whether a load is far from the pace of the ports. */
bool load_lags(const struct plan_loads *loads, const struct load *load);
/* Why it takes its clocks, as in "'f' takes 9 steps, over i and j, for each of its 100 points". */
const char *load_cause(struct arena *arena, const struct load *load);
/* The algorithm's function for one of a plan. The planner makes copies for the parts of a function, and those go with
 * their plan. */
const sl_func *lasting_func(const sl_pipeline *p, const sl_func *func);

/* ---- trials.c: plans and designs that are made, measured and thrown away ---- */

struct trial {
    struct design_choice choice;
    struct diag diag;
    bool is_planned, is_built, is_measured; /* each is tried only after the one before it has succeeded */
    struct plan_loads loads;
    VEC(const sl_func *) hoarders; /* the functions of its arrays, the largest first, each followed by its readers */

    int64_t cycles, promised;   /* the estimate; and the same with its margin */
    int64_t computing, waiting; /* of the cycles: those with a step, and those that wait for transfers */
    int64_t bytes;              /* of traffic with memory */
    struct area area;           /* of a design that was refused for its memory, only the bits */
    double mhz, halo_share;
    int levels; /* of all the pipelines that compute in a nest */
    const char *bottleneck;
};

struct workbench {
    struct arena *arena; /* holds all but the plans and the designs */
    const struct design_job *job;
    const char *given; /* the user's directives */
    struct map known;  /* the trials, by their choice */
    VEC(struct trial *) trials;
    double
        work; /* so far, in about halves of a millisecond. It is counted, not timed, so that a search is repeatable. */
    struct trial *open; /* whose plan is still there */
    struct plan *plan;
    sl_pipeline *plan_algorithm; /* its arena holds the plan */
    const struct trial *latest;  /* to be measured, whose design is still there */
    const struct design *design;
    sl_pipeline *design_algorithm;
};

struct workbench workbench_open(const struct design_job *job);
void workbench_close(struct workbench *bench);
double plan_work(const struct plan *plan);
/* The trial as a choice that outlives the bench. */
struct design_choice workbench_hand_over(struct workbench *bench, const struct trial *trial);
/* Makes a trial of the job as it stands from a plan that is there already. */
struct trial *trial_of_plan(struct workbench *bench, const struct plan *plan);
struct trial *trial_plan(struct workbench *bench, struct design_choice choice);
/* Builds a planned design, and estimates it. */
bool trial_measure(struct workbench *bench, struct trial *trial);
/* Both of those. */
struct trial *trial_of(struct workbench *bench, const char *schedule);
/* Adds a directive to a schedule. */
void schedule_add(struct text *schedule, const char *format, ...) PRINTF_LIKE(2, 3);
/* "1,200 LUTs, 4 DSP blocks and 2 block RAMs" */
const char *area_text(struct arena *arena, struct area area);
/* The device's, with the job's own limit on memory. */
struct area job_capacity(const struct design_job *job);

/* ---- layouts.c: the ways to speed a load up ---- */

/* The lanes along each variable of a load. */
struct layout {
    int64_t lanes[MOST_LOAD_VARS];
    double price; /* a guess, in LUTs, which only decides what is tried first */
};
typedef VEC(struct layout) layout_list;

/* Those that should bring the load down to `clocks`, the most promising first. */
layout_list layouts_for(struct arena *arena, const struct load *load, double clocks);
double layout_clocks(const struct load *load, const struct layout *layout);
int64_t layout_copies(const struct load *load, const struct layout *layout);

/* ---- descent.c: the search for the smallest design at a pace ---- */

struct pace_search {
    struct workbench *bench;
    int64_t cycles; /* of a frame; 0 to keep each stage at the pace of the ports */
    struct area caps;
    double budget;       /* the bench's work, beyond which no alternative is tried */
    double largest_size; /* no plan with larger operators is built */
};

struct pace_result {
    struct trial *trial; /* the best; NULL if the job cannot be planned at all */
    bool is_in_time;
    const struct load *obstacle; /* that could not be sped up, or NULL */
};

double largest_size(struct area caps);
struct pace_result search_pace(struct pace_search search);
bool trial_fits(const struct trial *trial, struct area caps);

/* ---- nest_search.c: the same for an algorithm with blocks ---- */

/* The smallest that takes at most so many clocks, or else the fastest that fits, or else the nearest to fitting. With 0
 * cycles it gets no lanes: it is the usual design, or one that is slowed down or tiled until it fits. */
struct trial *search_nests(struct workbench *bench, struct area caps, int64_t cycles);
/* Ever faster designs within the caps. */
sentence_list faster_nests(const struct design_job *job, struct area caps);

#endif
