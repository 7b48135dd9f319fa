/* What the files of the tuner share. tuner.c is the entry. */
#ifndef AUTOTUNE_SEARCH_POINTS_H
#define AUTOTUNE_SEARCH_POINTS_H

#include "autotune/search/search.h"

enum { MOST_HOLES = 32, FIRST_TILE = 32, FIRST_CACHE = 8192 };

/* ---- evaluator.c: processes, and the cache of their answers ---- */

enum probe { PROBE_ESTIMATE, PROBE_UNCAPPED, PROBE_RUN };

struct question {
    enum probe probe;
    const char *schedule;
    int repeat;        /* tells apart the measurements of one schedule */
    const char *sizes; /* as for struct evaluation */
};

struct evaluator_pool;

/* NULL after an error. */
struct evaluator_pool *evaluator_open(struct arena *arena, const struct tuning_job *job);
void evaluator_close(struct evaluator_pool *e);
/* Answers, side by side, the questions that have no answer yet. False after an error that ends the search. */
bool evaluator_ask(struct evaluator_pool *e, const struct question *questions, int count);
/* `*was_cached`: an earlier search left the answer. */
struct verdict evaluator_answer(struct evaluator_pool *e, struct question question, bool *was_cached);

/* ---- space.c ---- */

struct hole_values {
    int at[MOST_HOLES];
};

/* The extent of a variable of a function, at the job's sizes. */
struct extents {
    const uint64_t *scalars;
    const struct region *regions; /* NULL if they are too large to work out */
    const int64_t *loops;         /* with blocks, in place of those: by rvar */
};
struct extents extents_of(struct arena *arena, const struct tuning_job *job);
int64_t dim_extent_of(struct extents extents, const sl_func *func, int dim);

/* The space of an algorithm's directives. NULL after an error. */
struct space *space_new(struct arena *arena, const sl_pipeline *p, struct extents extents);
/* Makes the holes from number `own` on stand for the first `own` in turn, if they are of the same kinds. */
void space_share_holes(struct space *space, int own);
const char *space_fill(struct arena *arena, const struct space *space, const struct hole_values *values);
/* The lanes along a tile's variable, of which a good size is a multiple; and the copies that share the tiles. */
int space_lanes(const struct space *space, const struct hole_values *values, int hole);
int space_copies(const struct space *space, const struct hole_values *values);

/* ---- templates.c: the shapes of schedule to try when none is given ---- */

enum template_kind {
    TEMPLATES_STREAMED,
    TEMPLATES_PACED,
    TEMPLATES_TILED,
    TEMPLATES_SERIAL,
    TEMPLATES_CPU,
    TEMPLATES_NESTS
};

typedef VEC(struct space *) space_list;
space_list templates_for(struct arena *arena, const struct tuning_job *job, struct extents extents,
                         definition_list slow, enum template_kind kind);

/* ---- points.c: points and their scores ---- */

struct tuner {
    struct arena *arena;
    struct diag *diag;
    const struct tuning_job *job;
    struct tuning *tuning;
    struct evaluator_pool *evaluator;
    struct map points; /* by schedule */
    const char *step;
    double work; /* of the estimates so far, in LUTs */
};

/* The search of one space. After an error every score is INFINITY, so that a strategy soon ends. */
struct space_search {
    struct tuner *tuner;
    const struct space *space;
    struct hole_values best;
    double best_score;
    bool has_met_caps; /* some point did not fit */
    bool is_late;      /* the best point misses the pace that is asked for */
};

typedef VEC(struct hole_values) values_list;

void tuner_step(struct tuner *t, const char *step);
/* The answer to a question that has been asked, which then counts as used. */
struct verdict tuner_take_answer(struct tuner *t, struct question question);
void tuner_take_run(struct tuner *t, struct point *point, struct verdict run);
/* Runs the points, side by side, and scores them anew. */
bool tuner_run(struct tuner *t, struct point *const *points, int count, int repeat);
bool score_fits(double score);

struct space_search search_new(struct tuner *t, struct space *space);
/* Values are first brought into their ranges. */
double search_score(struct space_search *s, struct hole_values values);
/* Scores all, side by side. Returns whether one is the new best. */
bool search_all(struct space_search *s, values_list list);
/* Lets idle jobs evaluate the first few of these points ahead of need. The answers are only cached, so the search takes
 * the same path with any number of jobs. */
void search_foresee(struct space_search *s, const struct hole_values *values, int count);

/* ---- reduced.c ---- */

bool is_long_to_simulate(const struct point *point);
/* Simulates a point at smaller sizes, if it has any. False if that fails, which also spoils the point's score. */
bool confirm_reduced(struct tuner *t, struct point *point);

/* ---- caches.c ---- */

/* Once there is a best point: simulates it with caches of several sizes, and takes those that pay.
 */
void size_caches(struct tuner *t);

/* ---- Strategies ---- */

/* The first part of PATT: finds a point that fits, and widens its lanes while that pays. */
void patt_survey(struct space_search *s);
void patt_search(struct space_search *s);
/* The sizes that cut an extent evenly, and the usual lane counts: the next above or below `value`, or `value`. */
int next_rung(const struct space_search *s, const struct hole_values *values, int hole, int direction);

void exhaustive_search(struct space_search *s);
void anneal_search(struct space_search *s);
void simplex_search(struct space_search *s);

#endif
