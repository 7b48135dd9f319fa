/* Writes sizes that a tiled crop.c cannot run at, each followed by good ones. Returns the line of the first check that
 * fails. */
#include "crop_driver.h"
#include <sluice_host.h>
#include <string.h>

enum { BYTES = 256, W_OFFSET = 0x40, K_OFFSET = 0x44, ROWS = 4 };

static int count_written(const uint8_t *bytes)
{
    int count = 0;
    for (int i = 0; i < BYTES; i++)
        count += bytes[i] != 0;
    return count;
}

int sluice_host(const sluice_board *board)
{
    static const struct {
        uint32_t w, k;
        bool is_legal;
    } FRAMES[] = {{3, 2, true},  {2, 1, false}, {7, 1, true},  {5, 5, false},
                  {12, 1, true}, {0, 0, false}, {4, 6, false}, {7, 6, true}};
    uint64_t in_address, inner_address, right_address;
    memset(board->allocate(board->context, BYTES, &in_address), 1, BYTES);
    uint8_t *inner = board->allocate(board->context, BYTES, &inner_address);
    uint8_t *right = board->allocate(board->context, BYTES, &right_address);

    crop_device device = crop_open(board->read, board->write, board->context);
    if (crop_set_W(&device, 2) || !crop_set_W(&device, 3))
        return __LINE__;
    crop_place_in(&device, in_address);
    crop_place_inner(&device, inner_address);
    crop_place_right(&device, right_address);
    for (size_t i = 0; i < sizeof FRAMES / sizeof *FRAMES; i++) {
        int w = (int)FRAMES[i].w, k = (int)FRAMES[i].k;
        bool is_legal = FRAMES[i].is_legal;
        memset(inner, 0, BYTES);
        memset(right, 0, BYTES);
        crop_write(&device, W_OFFSET, FRAMES[i].w);
        crop_write(&device, K_OFFSET, FRAMES[i].k);
        crop_start(&device);
        if (!crop_wait(&device, 5000))
            return __LINE__;
        if (crop_errors(&device) != (is_legal ? 0 : crop_ERROR_SIZE))
            return __LINE__;
        if (count_written(inner) != is_legal * ROWS * (w - 2) || count_written(right) != is_legal * ROWS * (w - k))
            return __LINE__;
        crop_clear_errors(&device, crop_ERROR_SIZE);
    }
    return 0;
}
