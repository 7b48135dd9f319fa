/* What the files of this folder share. */
#ifndef POLYHEDRAL_SCHEDULER_PARTS_H
#define POLYHEDRAL_SCHEDULER_PARTS_H

#include "polyhedral/scheduler/scheduler.h"

/* A schedule is taken if nothing could be more than so much faster, and a plainer one is kept unless another is. */
#define CLOSE_ENOUGH 1.02

struct search {
    struct model *m;
    struct terms *t;
    struct arena *arena;
    struct model_latency *latencies; /* by statement */
    double *volumes;                 /* by statement */
    double *array_bits;              /* by the id of an array's source */
    int stages_tried, failures;      /* the second counts the bands that isl gave up on */
    int rough_costs; /* the dependences that were too intricate to cost, and were taken at their worst */
};

/* The loops that are settled around a group of statements. */
struct prefix {
    const struct schedule_row *rows[MAX_DIMS];
    int count;
    edge_vec edges; /* within the group, and carried by none of the rows */
    /* The group has had the rows from `own` on to itself, and these were its edges before them. */
    int own;
    edge_vec own_edges;
    uint64_t tiled; /* the variables of tile directives that have a row, by their order */
};

struct band {
    const struct schedule_row *rows[DEEPEST_NEST];
    int count;
    bool has_sizes; /* some statements lie a size apart in it */
};

/* What a row of tiles cuts. */
struct tiling {
    struct band band;
    int place, size;    /* of the row in the band, and of a tile */
    uint64_t variables; /* of tile directives, by their order */
};

/* ---- rows.c ---- */

struct schedule_row *row_new(struct search *search, const char *name);
struct schedule_row *row_sum(struct search *search, model_statements group, const struct schedule_row *const *rows,
                             int count);
struct schedule_row *row_tiled(struct search *search, model_statements group, const struct schedule_row *row,
                               int64_t size);
/* The same order within the prefix, in the plainest terms. */
struct schedule_row *row_reduced(struct search *search, model_statements group, const struct prefix *prefix,
                                 const struct schedule_row *row);
/* The statement with the most coordinates. */
const struct model_statement *group_lead(model_statements group);
/* The linear part of a value. */
void factors_of(struct terms *t, struct term *value, double factors[DEEPEST_NEST]);
/* How many more rows the statement needs to tell its instances apart. */
int rows_missing(struct search *search, const struct prefix *prefix, const struct model_statement *s);
/* Whether the row tells instances of the statement apart that the prefix does not. */
bool row_is_new(struct search *search, const struct prefix *prefix, const struct model_statement *s,
                const struct schedule_row *row);
/* The coordinate that each row stands for: its innermost one that no earlier row has claimed. Else -1. */
void name_rows(const struct model_statement *s, const struct schedule_row *const *rows, int count, uint32_t claimed,
               int *coordinates);
/* The coordinates that the prefix's rows stand for. */
uint32_t prefix_claims(const struct prefix *prefix, const struct model_statement *s);
/* One more row. With `keeps_edges`, those that it does not carry are worked out. */
struct prefix prefix_extended(struct search *search, const struct prefix *prefix, const struct schedule_row *row,
                              bool keeps_edges);
/* Whether any of the prefix's edges joins two iterations of the row, and whether none of them leads to an earlier one.
 */
bool row_carries_edges(struct search *search, const struct prefix *prefix, const struct schedule_row *row);
bool row_keeps_edges(struct search *search, const struct prefix *prefix, const struct schedule_row *row);
/* For a part of the group, which from here on runs by itself. */
struct prefix prefix_for(struct search *search, const struct prefix *prefix, model_statements part);
bool group_holds(model_statements group, const struct model_statement *s);
/* The iterations of the rows that any statement of the group runs in. */
isl_set *group_steps(struct search *search, model_statements group, const struct schedule_row *const *rows, int count);

/* ---- bands.c ---- */

/* The outermost band that isl finds for the group within the prefix, in the order of the source. It may be empty. */
struct band find_band(struct search *search, model_statements group, const struct prefix *prefix);

/* ---- components.c ---- */

typedef VEC(model_statements) group_list;

/* The sets of statements that depend on each other in a cycle, in an order that keeps the edges. */
group_list strong_groups(struct search *search, model_statements group, edge_vec edges);

/* ---- cost.c ---- */

/* The clocks of a stage with all these rows. */
double stage_clocks(struct search *search, model_statements group, const struct prefix *prefix);
/* The least clocks that any schedule could take, with the lanes that the directives ask for. */
double ideal_clocks(struct search *search, model_statements group);
/* The clocks from a step to one that needs its result through a RAM, and those that it takes a stage to drain. */
double round_trip_clocks(struct search *search, model_statements group);
double drain_clocks(struct search *search, model_statements group);

/* ---- locality.c ---- */

/* What the rows from `first` on add to a stage's `clocks`, by keeping memory from streaming. Sets `*is_dire` if smaller
 * tiles would help much. */
double locality_clocks(struct search *search, model_statements group, const struct prefix *prefix, int first,
                       double clocks, bool *is_dire);

/* ---- directives.c ---- */

/* The lanes that the directives give a loop of the source. */
int lanes_wanted(const struct model *m, const struct rvar *loop);
bool var_names(const struct directive_var *var, const struct rvar *loop);
/* The row that a variable names for some statement of the group, or -1. */
int row_named(model_statements group, const struct prefix *prefix, const struct band *band,
              const struct directive_var *var);
/* Brings the rows that a reorder directive names into its order. Returns whether there is one. */
bool order_wanted(struct search *search, model_statements group, const struct prefix *prefix, struct band *band);
bool keeps_wanted_order(struct search *search, model_statements group, const struct prefix *prefix);
bool check_directives(struct planner *pl);
/* Refuses the lanes that the tree lacks, and too many. */
bool check_lanes(struct search *search, const struct schedule_node *root);

/* ---- tiles.c ---- */

/* Extends the prefix by the tiles that directives ask of the band's rows. Returns whether there are any. */
bool add_tile_rows(struct search *search, model_statements group, const struct band *band, struct prefix *prefix);
/* Refuses the tile directives that the tree does not follow. */
bool check_tiles(struct search *search, const struct schedule_node *root);

/* ---- lanes.c, copies.c ---- */

/* Gives the lanes of directives to the loops that lack them, where that breaks no dependence. */
void add_missing_lanes(struct search *search, struct schedule_node *root);
/* Follows the parallel directives, or refuses them. */
bool add_copies(struct search *search, struct schedule_node *root);

/* ---- polly_source.c, polly.c ---- */

/* Statement n has the label sn, and size n is the parameter sizen. */
struct polly_source {
    const char *text;
    term_list sizes;
    int64_t **origins; /* by statement and coordinate: its value where Polly's counter is 0 */
};

/* For a model whose statements have all the loops of the source. */
struct polly_source polly_source_of(struct model *m);
/* The root, without lanes. NULL after an error. */
struct schedule_node *polly_tree(struct search *search);
bool refuse_polly(struct search *search, const struct model_statement *s, const char *cause);

/* ---- orders.c ---- */

/* The best single stage for a group whose band has all its missing rows. */
struct schedule_node *best_stage(struct search *search, model_statements group, const struct prefix *prefix,
                                 struct band band);
/* For a group with no row missing. Its clocks are infinite if it cannot be one stage. */
struct schedule_node *stage_node(struct search *search, model_statements group, const struct prefix *prefix);
struct schedule_node *loop_node(struct search *search, const struct schedule_row *row, struct schedule_node *inside);

/* ---- tree.c ---- */

/* A node with no row, whose children are the best sequence for the group. */
struct schedule_node *arrange(struct search *search, model_statements group, const struct prefix *prefix);

/* ---- legality.c ---- */

/* A dependence that the tree breaks, or NULL. */
const struct model_edge *tree_breaks(struct search *search, const struct schedule_node *root);

#endif
