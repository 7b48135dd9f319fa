/* Streams frames through scale.c, each with its own size and gain. Returns the line of the first check that fails. */
#include "scale_driver.h"
#include <sluice_host.h>

int sluice_host(const sluice_board *board)
{
    scale_device device = scale_open(board->read, board->write, board->context);
    if (scale_get_gain(&device) != 3 || scale_set_W(&device, 17))
        return __LINE__;

    uint8_t in[16 * 8];
    int16_t out[16 * 8];
    for (int frame = 0; frame < 4; frame++) {
        int width = 16 - 5 * frame, height = 1 + 2 * frame, gain = 100 - 70 * frame;
        scale_set_W(&device, width);
        scale_set_H(&device, height);
        scale_set_gain(&device, (int8_t)gain);
        for (int i = 0; i < width * height; i++)
            in[i] = (uint8_t)(37 * i + frame);
        board->send(board->context, "in", in);
        board->receive(board->context, "out", out);
        board->wait_for_streams(board->context);
        for (int i = 0; i < width * height; i++)
            if (out[i] != in[i] * gain)
                return __LINE__;
        if (!scale_wait(&device, 100) || scale_get_gain(&device) != gain)
            return __LINE__;
    }
    return scale_frames_finished(&device) == 4 ? 0 : __LINE__;
}
