/* The search for a schedule. */
#ifndef AUTOTUNE_SEARCH_SEARCH_H
#define AUTOTUNE_SEARCH_SEARCH_H

#include "autotune/pace/pace.h"

#include <jansson.h>

enum strategy { STRATEGY_PATT, STRATEGY_EXHAUSTIVE, STRATEGY_ANNEAL, STRATEGY_SIMPLEX };

enum confirmation { CONFIRM_AUTO, CONFIRM_FULL, CONFIRM_REDUCED, CONFIRM_NONE };

/* What one process answered. */
struct verdict {
    bool is_known;
    enum status status;
    const char *cause, *hint; /* of a status other than STATUS_OK */
    int64_t cycles;
    double seconds;
    double mhz;
    struct area area; /* of a design that was refused for its memory, only the bits */
    const char *bottleneck;
    word_list gathered; /* the names of those inputs */
    /* Of a design that was refused for the pace or a cap: by what factor it missed, and whether that is the pace. */
    double excess;
    bool is_late;
};

/* One estimate or one checked run of a schedule. */
struct evaluation {
    const char *schedule;
    bool is_run;
    int64_t max_bits;  /* in place of the job's, unless it is 0 */
    const char *sizes; /* as in "W=64 H=32", in place of the bound files and of any pace or cap; or NULL */
};

/* Each evaluation has a process of its own. Without `evaluate`, that process is the sluice command at `program`, run as
 * `launcher... program estimate|run arguments... --schedule TEXT`. With it, the process is a fork of this one that
 * calls `evaluate`, and `program` is the file that holds Sluice's code. A change to that file outdates the cached
 * answers. */
struct evaluation_method {
    const char *program;
    struct verdict (*evaluate)(void *context, struct evaluation evaluation);
    void *context;
};

struct tuning_job {
    /* Each `?` in its directives is filled. If `picks_all`, the tuner also tries schedules of its own. */
    const sl_pipeline *algorithm;
    const uint64_t *scalars;
    bool picks_all, is_for_cpu;
    struct design_job design; /* of the algorithm without its directives */
    struct design_goal goal;

    enum strategy strategy;
    bool measures; /* every point is simulated */
    uint64_t seed;
    enum confirmation confirmation;
    VEC(struct named_size {
        const char *name;
        int64_t value;
    })
    sizes; /* those that --set could reduce */

    struct evaluation_method method;
    word_list launcher, arguments;
    word_list reduced_arguments; /* in place of those, for an evaluation with `sizes` */
    int jobs;

    /* Told how the search is going, after each evaluation. `is_news` says that a new step of the search begins. */
    void (*progress)(void *context, const char *line, bool is_news);
    void *context;
};

enum hole_kind { HOLE_TILE, HOLE_LANES, HOLE_COPIES };

/* One `?`. */
struct hole {
    enum hole_kind kind;
    const char *name; /* as tile(out).x */
    const struct directive *directive;
    const struct directive_var *var; /* NULL for copies */
    int extent, largest, start;
};

/* A schedule with holes. Each way to fill them is a point. */
struct space {
    int id;
    const char *text;
    VEC(struct directive) directives;
    VEC(struct hole) holes;
    VEC(int) fillers; /* for each `?` in the text, its hole. Two functions with equal work can share their holes. */
    bool drops_ones;  /* one lane or one copy needs no directive */
    bool is_tiled;
};

struct point {
    int id;
    const struct space *space;
    const int *values; /* by hole */
    const char *schedule;
    const char *step; /* of the search, which reached it first */
    struct verdict estimate, run;
    VEC(double) timings; /* on a CPU */
    bool fits;
    double score; /* the lower the better; every point that fits is below every other */
};

typedef VEC(struct point *) point_list;

/* The best schedule, simulated at smaller sizes. */
struct reduced_run {
    const char *sizes; /* NULL if there was no such run */
    int64_t estimated_cycles, cycles;
};

struct tuning {
    struct area caps;
    VEC(struct space *) spaces;
    point_list points; /* in the order of the search */
    point_list path;   /* each that was the best so far */
    point_list front;  /* each that no other beats in both clocks and size, the smallest first */
    const struct point *best;
    struct reduced_run reduced;
    int estimates, simulations, cached; /* `cached` counts those that an earlier search had answered */
    VEC(const char *) notes;
};

/* The best point has been run and checked, as far as the job asks for that. False after an error, such as that nothing
 * fits. */
bool tune(struct arena *arena, const struct tuning_job *job, struct tuning *tuning);

/* As measured, if it was. */
int64_t point_cycles(const struct point *point);

/* For --schedule @file. */
void tuning_print_schedule(struct text *text, const struct tuning_job *job, const struct tuning *tuning);
/* The directives alone, as that file has them. */
void schedule_print_lines(struct text *text, const char *schedule);
#define TUNING_RECORD_ENDING "_tuning.json"
enum { TUNING_RECORD_VERSION = 1 };
/* As docs/tuning.md describes it. */
json_t *tuning_record(const struct tuning_job *job, const struct tuning *tuning);
/* The schedule that a record's search chose, or NULL if it is no such record. */
const char *tuning_record_best(const json_t *record);

#endif
