/* For a kernel `picks` with a list of that name in memory: finds its entries through the driver. */
#include "picks_driver.h"
#include <sluice_host.h>

int sluice_host(const sluice_board *board)
{
    picks_device device = picks_open(board->read, board->write, board->context);
    uint64_t address = 0;
    uint8_t levels[64];
    void *entries = board->allocate(board->context, sizeof(uint16_t) * picks_COUNT_picks, &address);
    board->read_file(board->context, "in", 0, levels, sizeof levels);
    picks_place_picks(&device, address);
    board->send(board->context, "in", levels);
    picks_start(&device);
    picks_wait(&device, 100000);
    board->write_list(board->context, "picks", entries, picks_length_picks(&device));
    return picks_errors(&device) != picks_ERROR_LIST;
}
