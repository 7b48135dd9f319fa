/* The dependences between the steps of an update, and whether a schedule keeps them. Include solver.h, not this.
 *
 * This is the planner's only source for such answers. The results live as long as their solver. */
#ifndef POLYHEDRAL_SOLVER_DEPENDENCES_H
#define POLYHEDRAL_SOLVER_DEPENDENCES_H

/* Steps that each read some points of one function, and then write one. A step is known by its coordinates. An index
 * with an unknown part may name any point within that part's bounds. */
struct loop_nest {
    int count;                    /* of coordinates */
    struct term *domain;          /* where they are a step */
    struct term *loops[MAX_DIMS]; /* innermost first: what each loop counts up, in the algorithm's own order */
    int rank;
    struct term *const *write;
    bool may_skip; /* some steps write nothing */
    VEC(struct term *const *) reads;
};

enum dependence_kind {
    DEPENDENCE_FLOW,  /* a read takes what an earlier step wrote */
    DEPENDENCE_ANTI,  /* a later step overwrites what a read took */
    DEPENDENCE_OUTPUT /* two steps write one point */
};

struct dependence {
    enum dependence_kind kind;
    int read; /* its number in the nest; -1 for DEPENDENCE_OUTPUT */
};

struct dependences;

struct dependences *dependences_find(struct solver *s, const struct loop_nest *nest);
/* Whether any two steps have it, at any sizes. */
bool dependence_exists(const struct dependences *dependences, struct dependence dependence);

/* An order of the steps, as one of isl's schedule trees. It starts as the algorithm's own, and directives edit it. */
struct schedule_tree;

struct schedule_tree *schedule_tree_new(const struct dependences *dependences);
/* `loops` gives the nest's loops by number, innermost first. This edit comes before the others. */
void schedule_tree_reorder(struct schedule_tree *tree, const int *loops);
/* Lays the loops in the mask side by side: their strips become the innermost loops. It stands for any number of lanes,
 * wherever their beats begin. */
void schedule_tree_add_lanes(struct schedule_tree *tree, uint32_t loops);
/* Puts loops over the tiles of some values around the tree, innermost first. */
void schedule_tree_tile(struct schedule_tree *tree, struct term *const *values, const int *sizes, int count);
/* The one test of legality: a dependence whose two steps the tree would swap, or NULL. */
const struct dependence *schedule_tree_breaks(const struct schedule_tree *tree);

#endif
