/* For the function `chase`: stops a walk round a circle, and then runs one that ends. */
#include "chase_driver.h"
#include <sluice_host.h>

int sluice_host(const sluice_board *board)
{
    chase_device device = chase_open(board->read, board->write, board->context);
    uint64_t address = 0;
    int32_t *next = board->allocate(board->context, 2 * sizeof *next, &address);
    next[0] = 1;
    next[1] = 0;
    chase_place_next(&device, address);
    chase_start(&device);
    if (chase_wait(&device, 1000))
        return 1;
    chase_end_loops(&device);
    if (!chase_wait(&device, 1000) || chase_errors(&device) != chase_ERROR_LOOP)
        return 2;

    next[1] = -1;
    chase_start(&device);
    return !chase_wait(&device, 1000) || chase_get_returned(&device, 0) != 2 ? 3 : 0;
}
