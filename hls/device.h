/* What Sluice knows of an FPGA. Include hls.h, not this. */
#ifndef HLS_DEVICE_H
#define HLS_DEVICE_H

#include "support/support.h"

struct device {
    const char *name;
    int default_mhz;
    int64_t memory_bits;
};

/* NULL after an error that lists the devices. */
const struct device *device_find(struct arena *arena, struct diag *diag, const char *name);

#endif
