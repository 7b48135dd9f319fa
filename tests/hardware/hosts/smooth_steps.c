/* Writes counts on both sides of their range to smooth.c. Returns the line of the first check that fails. */
#include "smooth_driver.h"
#include <sluice_host.h>

enum { STEPS_OFFSET = 0x44 };

int sluice_host(const sluice_board *board)
{
    static const struct {
        int32_t written, taken;
    } FRAMES[] = {{3, 3}, {0, 0}, {-5, -5}, {INT32_MIN, -5}, {901, 900}};
    uint64_t address;
    int16_t *a = board->allocate(board->context, 3 * sizeof *a, &address);
    smooth_device device = smooth_open(board->read, board->write, board->context);
    if (smooth_get_steps(&device) != 2 || smooth_set_steps(&device, -6) || !smooth_set_steps(&device, -1))
        return __LINE__;
    smooth_set_n(&device, 2);
    smooth_place_a(&device, address);
    for (size_t i = 0; i < sizeof FRAMES / sizeof *FRAMES; i++) {
        int sum = 10 + 7 * (FRAMES[i].taken > 0 ? FRAMES[i].taken : 0);
        a[0] = 7, a[1] = 10, a[2] = 99;
        smooth_write(&device, STEPS_OFFSET, (uint32_t)FRAMES[i].written);
        smooth_start(&device);
        if (!smooth_wait(&device, 50000) || smooth_get_steps(&device) != FRAMES[i].taken)
            return __LINE__;
        if (a[1] != sum || a[2] != 99 || smooth_get_returned(&device, 0) != 7 + sum)
            return __LINE__;
        if (smooth_errors(&device) != (FRAMES[i].written == FRAMES[i].taken ? 0 : smooth_ERROR_SIZE))
            return __LINE__;
        smooth_clear_errors(&device, smooth_ERROR_SIZE);
    }
    return 0;
}
