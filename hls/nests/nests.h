/* Lowers the stages of an algorithm with blocks, which polyhedral/plan/nest.h describes. */
#ifndef HLS_NESTS_NESTS_H
#define HLS_NESTS_NESTS_H

#include "hls/stages/stages.h"

/* All the stages of the phase, and their buffers. */
bool lower_nests(struct copy *copy);

#endif
