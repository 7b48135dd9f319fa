/* Any frame's inputs and right outputs, made on demand, so that memory does not grow with the number of frames. */
#ifndef SIM_FRAMES_H
#define SIM_FRAMES_H

#include "sim/sim.h"

struct frames {
    const sl_pipeline *p;
    const struct stimulus *stimulus;
    struct array *inputs, *outputs;
    int64_t held; /* the frame that those are, or -1 */
    bool all_alike;
};

void frames_open(struct frames *frames, struct arena *arena, const sl_pipeline *p, const struct stimulus *stimulus);
/* An input in a frame: its file's data, or `spare`, filled at random. */
const struct array *frames_input(const struct frames *frames, const sl_func *input, int64_t frame, struct array *spare);
/* Compares what the hardware gave with the interpreter's answer, and reports the first difference. */
bool frames_check(struct frames *frames, const sl_func *output, int64_t frame, const struct array *given);
/* A buffer's place among the inputs, or among the outputs. */
int buffer_number(const sl_pipeline *p, const sl_func *func);

#endif
