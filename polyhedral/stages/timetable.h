/* A timetable in which all the stages of a phase run at full speed. waits.c takes the arrays' depths from it. */
#ifndef POLYHEDRAL_STAGES_TIMETABLE_H
#define POLYHEDRAL_STAGES_TIMETABLE_H

#include "polyhedral/stages/parts.h"

struct link {
    struct stage *from, *to;
    struct statement *writer, *reader; /* NULL where no data passes between the two */
    struct plan_array *array;
    struct term *slab; /* which slab is read: the index along the writer's progress loop. NULL if it needs them
                        * all. */
    bool is_whole;     /* `to` begins when `from` has finished */
    bool is_paced;     /* the two advance together, at the ratio of their paces */
    double lag;        /* the least time from the start of `from` to that of `to` */
    double ahead;      /* how many iterations of `from` that is, less one */
    double oldest;     /* how far before its pace `to` reads, in iterations of `from` */
};

/* A stage's place in the timetable: iteration i of its progress loop begins at start + i * period. */
struct slot {
    int group; /* the paces of the stages in one group are in a known ratio */
    struct ratio pace;
    double period, start, latency;
    double busy; /* the part of its period that an iteration takes */
    int depth;   /* of its pipeline, if it shares no operators; 0 until that is asked for */
};

struct timetable {
    struct planner *pl;
    VEC(struct link) links;
    struct slot *slots;
    bool *in_slabs; /* by statement: the array's writers work on different slabs at once */
};

/* Draws it anew, without the links of arrays that are chased. */
void timetable_draw(struct timetable *tt);
/* Gives the dimensions that the array needs under the timetable. */
void timetable_fold(struct timetable *tt, const struct plan_array *array, struct array_dim *dims);
double array_bits_with(const struct plan_array *array, const struct array_dim *dims);
/* Makes each iteration of the stages' outermost loop a round, if that saves memory. Returns whether it did. */
bool peel_batch(struct timetable *tt);

/* The dimension of the array along which its first writer progresses, or -1. */
int slab_dim(const struct plan_array *array);
/* The iterations of their progress loops in which the link's slab is finished, and in which it is read. */
struct term *link_write_time(struct planner *pl, const struct link *link);
struct term *link_read_time(struct planner *pl, const struct link *link);
/* The reader's points that read something that the writer writes. */
struct term *link_domain(struct planner *pl, const struct link *link);

#endif
