/* The search for a schedule. */
#ifndef AUTOTUNE_SEARCH_SEARCH_H
#define AUTOTUNE_SEARCH_SEARCH_H

#include "autotune/area/area.h"

#include <jansson.h>

enum strategy { STRATEGY_PATT, STRATEGY_EXHAUSTIVE, STRATEGY_ANNEAL, STRATEGY_SIMPLEX };

typedef VEC(const char *) word_list;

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
};

/* One estimate or one checked run of a schedule. */
struct evaluation {
    const char *schedule;
    bool is_run;
    int64_t max_bits; /* in place of the job's, unless it is 0 */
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
    const struct device *device;
    int64_t max_bits; /* 0 for the device's memory */
    double mhz;
    int bus_bits;

    enum strategy strategy;
    bool measures; /* every point is simulated */
    uint64_t seed;

    struct evaluation_method method;
    word_list launcher, arguments;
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
    bool drops_ones; /* one lane or one copy needs no directive */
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

struct tuning {
    struct area caps;
    VEC(struct space *) spaces;
    point_list points; /* in the order of the search */
    point_list path;   /* each that was the best so far */
    point_list front;  /* each that no other beats in both clocks and size, the smallest first */
    const struct point *best;
    int estimates, simulations, cached; /* `cached` counts those that an earlier search had answered */
    VEC(const char *) notes;
};

/* The best point has been run and checked. False after an error, such as that nothing fits. */
bool tune(struct arena *arena, const struct tuning_job *job, struct tuning *tuning);

/* As measured, if it was. */
int64_t point_cycles(const struct point *point);
/* One figure for area, in LUTs. */
int64_t area_size(struct area area);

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
