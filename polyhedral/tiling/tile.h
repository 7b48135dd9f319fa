/* Shared by the files that tile: phases.c splits the algorithm, tile.c makes tile loops, footprint.c gives each phase
 * its statements, and legality.c checks the order of the tiles. */
#ifndef POLYHEDRAL_TILING_TILE_H
#define POLYHEDRAL_TILING_TILE_H

#include "polyhedral/tiling/tiling.h"

/* One of the loops around a phase. */
struct tiled_var {
    const char *name;
    const struct rvar *rvar; /* if the loop goes over the parts of a reduction; else NULL */
    int size;
    struct term *lo, *hi;
    int dim; /* of the job's first result, unless there is an `rvar` */
};

/* What one phase writes to external memory, and how it is tiled. */
struct job {
    int index;
    statement_list results; /* outputs; or statements that go to scratch buffers */
    const struct directive *directive;
    struct ties *ties;
    VEC(struct tiled_var) vars; /* innermost first, and so the parts of a reduction before the tiles */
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

/* The ties between the dimensions of the planner's present statements. */
struct ties *ties_find(struct planner *pl);
/* The pure dimension of `to` that goes with one of `from`, or -1. Where no reads tie them, statements of one rank are
 * matched by the order of their dimensions. */
int tied_dim(struct planner *pl, struct ties *ties, const struct statement *from, int dim, const struct statement *to);
/* The same for a variable of a directive's function. A variable that is reduced has none. */
int directive_tied_dim(struct planner *pl, struct ties *ties, const struct directive *directive,
                       const struct directive_var *var, const struct statement *s);

/* Chooses the job's variables and their order, given the statements that it computes. */
bool choose_tiles(struct planner *pl, struct job *job, statement_list cone);
/* Makes its phase and its context. */
void make_tile_loops(struct planner *pl, struct job *job);
/* Confines a dimension to the tile of the job's variable `v`. */
void confine_to_tile(struct planner *pl, const struct job *job, int v, struct dim *dim);

/* Turns the statements around a backward scan, loads and stores among them, so that they stream in its direction. */
void follow_scans(struct planner *pl);
/* The footprints that must lie on the chip whole, since they are read in another order than they come. */
struct held_strips {
    double bits, largest_bits;
    struct statement *cut; /* a phase for this untiled statement would free the largest that can be freed; or NULL */
    const struct job *job;
};
/* Adds those of a job that is prepared. */
void find_held_strips(struct planner *pl, const struct scratches *scratches, struct job *job, struct held_strips *held);

/* Refuses a tile directive that would run a step of an update before one that it depends on. */
bool check_tiling(struct planner *pl, const struct directive *directive);

/* ---- halos.c ---- */

/* A statement to give a phase of its own, because the job's halos compute it and its sources too often; or NULL. */
struct statement *most_repeated(struct planner *pl, const struct scratches *scratches, const struct job *job);

#endif
