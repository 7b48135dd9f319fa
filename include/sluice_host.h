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
} sluice_board;

/* Returns 0 for success. */
int sluice_host(const sluice_board *board);

#endif
