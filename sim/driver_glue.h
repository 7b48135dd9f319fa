/* The generated driver, behind functions that are the same for every design. */
#ifndef SIM_DRIVER_GLUE_H
#define SIM_DRIVER_GLUE_H

#include "sluice_host.h"

/* Where a port's buffer lies in memory. Strides are in bytes, by dimension, or NULL to leave them dense. */
struct placement {
    uint64_t address;
    const int64_t *strides;
};

struct driver_glue {
    /* Takes a value for each scalar, and a placement for each port. Returns the first frame that has them. */
    uint32_t (*configure)(const sluice_board *board, const uint64_t *scalars, const struct placement *placements);
    /* Starts a frame, and returns after its interrupt. */
    void (*run_frame)(const sluice_board *board);
    uint32_t (*frames_finished)(const sluice_board *board);
    uint32_t (*errors)(const sluice_board *board);
};

#endif
