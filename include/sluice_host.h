/* The simulated board that `sluice run KERNEL --host FILE.c` lends to a host program. The program includes this and
 * "<kernel>_driver.h", and defines sluice_host. Simulated time passes only inside these calls. */
#ifndef SLUICE_HOST_H
#define SLUICE_HOST_H

#include <stddef.h>
#include <stdint.h>

typedef struct {
    void *context; /* the first argument of each function */

    /* One AXI4-Lite transfer. Pass these and `context` to <kernel>_open. */
    uint32_t (*read)(void *context, uint32_t offset);
    void (*write)(void *context, uint32_t offset, uint32_t value);
    /* Returns once `irq` is high. */
    void (*wait_for_interrupt)(void *context);

    /* Zeroed memory that the design may read and write at `*address`. It lasts until sluice_host returns. */
    void *(*allocate)(void *context, size_t bytes, uint64_t *address);

    /* Queue one frame on a stream port, at the sizes last written. The elements are dense, as in a .npy file, and must
     * stay in place until wait_for_streams returns, which it does when every queued frame has moved. */
    void (*send)(void *context, const char *input, const void *elements);
    void (*receive)(void *context, const char *output, void *elements);
    void (*wait_for_streams)(void *context);

    /* The clocks since reset, and a way to let some pass. */
    uint64_t (*clock)(void *context);
    void (*wait_clocks)(void *context, uint64_t clocks);

    /* The command line's files and --frames. Elements are dense, as in a .npy file. */
    int frames;
    /* Of an input, an output or a loadable table, as the first frame's files make it. Dimension 0 is innermost. */
    int64_t (*extent)(void *context, const char *name, int dimension);
    /* Copies a frame of an input or a loadable table into `bytes` of room. Where no file is bound, an input is random,
     * and a table is as the kernel declares it. */
    void (*read_file)(void *context, const char *name, int frame, void *elements, size_t bytes);
    /* Gives an output's next frame, at the sizes last written, to its file if one is bound. */
    void (*write_file)(void *context, const char *output, const void *elements);
    /* The same for a list. The driver's <kernel>_length_<list> gives the number of its entries. */
    void (*write_list)(void *context, const char *output, const void *elements, uint32_t entries);
} sluice_board;

/* Returns 0 for success. */
int sluice_host(const sluice_board *board);

#endif
