/* What a kernel is given in each frame, and the check of what it gives against the interpreter. */
#ifndef SIM_FRAMES_FRAMES_H
#define SIM_FRAMES_FRAMES_H

#include "dsl/interpreter/interpreter.h"
#include "sim/data/data.h"

#include <pthread.h>

/* What the kernel is given, and who takes what it gives. */
struct stimulus {
    const uint64_t *scalars;    /* a value for each of the algorithm's scalars */
    const struct array *inputs; /* for each input; one without data gets random data, new for each frame */
    uint64_t seed;
    const uint64_t *const *tables; /* as in struct frame_inputs */
    int approx_level, cancel_bits;
    uint32_t approx_seed;

    /* Unless NULL, gives each frame after the first its own scalars, inputs and tables, in `arena`. */
    bool (*later)(void *context, struct arena *arena, int64_t number, struct frame_inputs *frame);
    void *later_context;
    /* Unless NULL, takes one frame of an output. Frames come in order, but a run may begin again from 0. */
    bool (*keep)(void *context, int64_t number, int output, const struct array *array);
    void *keep_context;
};

/* What a frame is given, random data included. What it does not share with the first frame is made in `arena`. */
bool stimulus_frame(const sl_pipeline *p, const struct stimulus *stimulus, struct arena *arena, int64_t number,
                    struct frame_inputs *frame);
/* The first frame's inputs. */
const struct array *first_inputs(const sl_pipeline *p, const struct stimulus *stimulus);

/* What a checked sequence of frames gave. */
struct findings {
    struct array *outputs;        /* the first frame's; NULL with a host program or a bus error */
    struct frame_counts counts;   /* over all frames; `sites` is NULL if nothing was counted */
    struct deviation *deviations; /* of each output from level 0, where there is approximation; else NULL */
};

/* Something other than hardware that computes frames, in order. It fills `outputs`, or points them at its own data. */
struct frame_maker {
    const char *name; /* "the C" */
    bool (*make)(void *context, int64_t number, const struct frame_inputs *frame, struct array *outputs);
    void *context;
};

/* Runs frames in the interpreter, whose counts these findings have. Unless `maker` is NULL, its frames must be equal.
 */
bool interpret_frames(const sl_pipeline *p, const struct stimulus *stimulus, int64_t count,
                      const struct frame_maker *maker, struct findings *findings);
/* Reports the first difference between the counts that `maker` gave and the interpreter's. */
bool counts_check(const sl_pipeline *p, const char *maker, const struct frame_counts *given,
                  const struct frame_counts *right);

/* ---- Frames in flight. Each is made when it is first wanted and freed once it is checked, so that memory does not
 * grow with their number. ---- */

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

/* What `findings` points to lies in the algorithm's arena. */
void frames_open(struct frames *frames, const sl_pipeline *p, const struct stimulus *stimulus,
                 struct counted_boxes boxes, struct findings *findings);
void frames_close(struct frames *frames);
/* A frame that has not been retired. NULL after an error. */
struct frame *frames_get(struct frames *frames, int64_t number);
/* The right outputs of the oldest frame, which is interpreted once. NULL after an error. */
const struct array *frames_answer(struct frames *frames);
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
