/* The frames that are in flight, with what each is given and what has come of it. A frame is made when it is first
 * wanted and freed once it is checked, so that memory does not grow with their number. */
#ifndef SIM_FRAMES_H
#define SIM_FRAMES_H

#include "sim/sim.h"

#include <pthread.h>

struct frame {
    struct arena *arena;
    int64_t number;
    struct frame_inputs given;
    struct array *outputs;        /* for whatever is being checked to fill */
    struct array *right, *exact;  /* for the interpreters to fill */
    struct level_map *level_maps; /* `given` has them, once a level is logged */
    int parties_done;             /* for the owner of the frames */
    bool is_unchecked;
    struct frame *next;
};

struct frames {
    const sl_pipeline *p;
    const struct stimulus *stimulus;
    struct findings *findings;
    struct interpreter *interpreter, *exact; /* the second stays at level 0; NULL without approximation */
    struct frame *oldest, *newest;
    int64_t made;
    bool all_alike; /* so that the first frame's answer is every frame's */

    /* Set by an owner who changes nothing that a frame is given. The oldest frame is then interpreted on a second
     * thread, while it is being simulated. */
    bool works_ahead;
    bool has_resized, is_working, is_interpreted;
    pthread_t worker;
    struct arena *arena; /* the interpreters' own, for that reason */
};

/* What `findings` points to lies in the pipeline's arena. */
void frames_open(struct frames *frames, const sl_pipeline *p, const struct stimulus *stimulus,
                 struct counted_boxes boxes, struct findings *findings);
void frames_close(struct frames *frames);
/* A frame that has not been retired. NULL after an error. */
struct frame *frames_get(struct frames *frames, int64_t number);
/* Compares the oldest frame's outputs, which `maker` gave, with the interpreter's, hands them on, and frees it. With no
 * maker, the interpreter's are handed on. */
bool frames_retire(struct frames *frames, const char *maker);

/* Zeroed data for each output. */
struct array *outputs_new(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars);
/* A buffer's place among the inputs, or among the outputs; -1 if it is not there. */
int buffer_number(const sl_pipeline *p, const sl_func *func, bool is_output);
/* A loadable table's contents in a frame, as files and the driver hold them. */
struct array table_array(struct arena *arena, const sl_func *table, const struct frame_inputs *frame);

#endif
