/* Shared by the files that tile: phases.c splits the algorithm, tile.c makes tile loops, footprint.c gives each phase
 * its statements, and legality.c checks the order of the tiles. */
#ifndef POLYHEDRAL_TILING_TILE_H
#define POLYHEDRAL_TILING_TILE_H

#include "polyhedral/tiling/tiling.h"

/* One tiled variable. A pure one is known by its name, so that it carries over to other functions. */
struct tiled_var {
    const char *name;
    const struct rvar *rvar; /* of a reduction, whose tiles are steps; else NULL */
    int size;
    struct term *lo, *hi;
};

/* What one phase writes to external memory, and how it is tiled. */
struct job {
    int index;
    statement_list results; /* outputs; or statements that go to scratch buffers */
    const struct directive *directive;
    VEC(struct tiled_var) vars; /* innermost first, the steps before the others */
    int step_count;
    const struct definition *stepped; /* the update whose reduction is tiled */
    const struct statement *carrier;  /* one whose dependences kept a named variable from being tiled */

    bool is_visited, is_added;
    struct phase *phase;
    struct term *context;
    statement_list statements, roots; /* its own copies */
};

/* By untiled statement: the job that writes it to external memory, and a buffer for each of its values. */
struct scratches {
    struct job **writers;
    struct plan_port ***ports;
};

/* Whether the job finds the statement's values in scratch buffers. */
bool job_loads(const struct scratches *scratches, const struct job *job, const struct statement *s);
/* Makes the job's roots, and the statements that they read. */
void copy_for_tiles(struct planner *pl, const struct scratches *scratches, struct job *job);

/* The name under which a directive's variable tiles a dimension; NULL for a variable that is reduced. */
const char *tiled_name(struct planner *pl, const struct directive *directive, const struct directive_var *var);
int dim_named(const struct statement *s, const char *name);
/* Chooses the job's variables and their order, given the statements that it computes. */
bool choose_tiles(struct planner *pl, struct job *job, statement_list cone);
/* Makes its phase and its context. */
void make_tile_loops(struct planner *pl, struct job *job);
/* Confines a dimension to the tile of the job's variable `v`. */
void confine_to_tile(struct planner *pl, const struct job *job, int v, struct dim *dim);

/* Refuses a tile directive that would run a step of an update before one that it depends on. */
bool check_tiling(struct planner *pl, const struct directive *directive);

#endif
