/* Designs built straight on the shell, with no plan and no pipeline: each copies inputs to outputs. */
#ifndef TESTS_HELPERS_C_COPIER_H
#define TESTS_HELPERS_C_COPIER_H

#include "hls/design/design.h"

enum { COPY_RANK = 4 };

/* out<i> = in<i> ^ (x % lanes) ^ every parameter, all cast to `type`. The lane's number shows up a wrong `pad`. */
struct copy {
    const char *type, *extents;
    int lanes;
    int box[COPY_RANK]; /* without the channels; all 0 for streams, whose rank is 1 */
    int fifo_beats;
};

struct copier {
    const char *sizes[4], *params[8]; /* the arguments of sl_size and sl_param */
    const struct copy *copies;
    int count;
    int bus_bits, address_bits, max_burst; /* 0 for 128, 32 and 256 */
    bool uses_scratch;                     /* each copy in memory goes by way of a scratch buffer */
    bool has_no_inputs;                    /* each stream's input is 0, and no port */
};

/* The design "copier". NULL after an error. */
struct design *copier_build(struct diag *diag, const struct copier *copier);
const char *copier_verilog(const struct design *design);

#endif
