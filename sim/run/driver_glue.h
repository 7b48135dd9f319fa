/* The generated driver, behind functions that are the same for every design. */
#ifndef SIM_RUN_DRIVER_GLUE_H
#define SIM_RUN_DRIVER_GLUE_H

#include "sluice_host.h"

/* Where a port's buffer lies in memory. Strides are in bytes, by dimension, or NULL to leave them dense. */
struct placement {
    uint64_t address;
    const int64_t *strides;
};

struct driver_glue {
    /* Holds what is written next, or keeps results still. */
    void (*hold)(const sluice_board *board);
    /* Returns once what was written has taken effect: for an unpaced design, with the first frame that has it. */
    uint32_t (*release)(const sluice_board *board, int has_written);
    /* Takes a value for each scalar, and a placement for each port. */
    void (*configure)(const sluice_board *board, const uint64_t *scalars, const struct placement *placements);
    /* Writes a table or an input in registers, or reads an output there, by the function's id. */
    void (*move)(const sluice_board *board, int id, void *elements);
    void (*start)(const sluice_board *board);
    /* Returns after the frame's interrupt. */
    void (*wait)(const sluice_board *board);
    uint32_t (*frames_finished)(const sluice_board *board);
    uint32_t (*errors)(const sluice_board *board);
};

#endif
