/* Runs a tiled scale.c on a window of a larger picture: once by polling, once by interrupt. Returns the line of the
 * first check that fails. */
#include "scale_driver.h"
#include <sluice_host.h>

enum { PITCH = 20, ROWS = 5, W = 7, H = 3, CORNER = PITCH + 3 };

int sluice_host(const sluice_board *board)
{
    uint64_t in_address, out_address;
    uint8_t *in = board->allocate(board->context, PITCH * ROWS, &in_address);
    int16_t *out = board->allocate(board->context, sizeof(int16_t) * W * H, &out_address);
    for (int i = 0; i < PITCH * ROWS; i++)
        in[i] = (uint8_t)(7 * i);

    scale_device device = scale_open(board->read, board->write, board->context);
    scale_set_W(&device, W);
    scale_set_H(&device, H);
    scale_place_in(&device, in_address + CORNER);
    scale_stride_in(&device, 1, PITCH);
    scale_place_out(&device, out_address);

    for (int gain = -5; gain <= 5; gain += 10) {
        scale_set_gain(&device, (int8_t)gain);
        scale_enable_interrupts(&device, gain > 0 ? scale_INTERRUPT_DONE : 0);
        scale_start(&device);
        if (gain > 0)
            board->wait_for_interrupt(board->context);
        if (!scale_wait(&device, gain > 0 ? 1 : 0))
            return __LINE__;
        for (int i = 0; i < W * H; i++)
            if (out[i] != in[CORNER + i / W * PITCH + i % W] * gain)
                return __LINE__;
    }
    return (int)scale_errors(&device);
}
