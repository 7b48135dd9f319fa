/* Iterates palette.c until no centre moves by more than a step of colour. The first rounds only have to find the
 * neighbourhood, so they run at a high level of approximation, which then halves from round to round:
 *
 *     sluice run examples/palette.c --host examples/palette_host.c in=examples/images/chelsea.png out=poster.png
 */
#include "palette_driver.h"

#include <sluice_host.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_CENTRES = 256, MOST_ROUNDS = 100, FIRST_LEVEL = 24 };

/* Moves each centre to the mean of its pixels. Returns the longest move in any channel. */
static int move_centres(uint8_t (*centres)[3], uint32_t (*sums)[4], int count)
{
    int longest = 0;
    for (int n = 0; n < count; n++)
        for (int c = 0; c < 3 && sums[n][3]; c++) {
            int mean = (int)((sums[n][c] + sums[n][3] / 2) / sums[n][3]);
            longest = abs(mean - centres[n][c]) > longest ? abs(mean - centres[n][c]) : longest;
            centres[n][c] = (uint8_t)mean;
        }
    return longest;
}

static int cluster(const sluice_board *board, uint8_t *picture, uint8_t *poster, size_t pixels, int count)
{
    palette_device device = palette_open(board->read, board->write, board->context);
    uint8_t centres[MOST_CENTRES][3];
    uint32_t sums[MOST_CENTRES][4];
    board->read_file(board->context, "in", 0, picture, 3 * pixels);
    for (int n = 0; n < 3 * count; n++)
        centres[n / 3][n % 3] = picture[3 * ((2 * (n / 3) + 1) * pixels / (2 * count)) + n % 3];
    for (int round = 1, level = FIRST_LEVEL; round <= MOST_ROUNDS; round++, level /= 2) {
        palette_approximate(&device, level);
        uint64_t start = board->clock(board->context);
        board->send(board->context, "centre", centres);
        board->send(board->context, "in", picture);
        board->receive(board->context, "out", poster);
        board->receive(board->context, "sums", sums);
        board->wait_for_streams(board->context);
        int move = move_centres(centres, sums, count);
        printf("round %d at level %d: %llu clocks, and a centre moves by %d\n", round, level,
               (unsigned long long)(board->clock(board->context) - start), move);
        if (level == 0 && move <= 1) {
            board->write_file(board->context, "out", poster);
            return 0;
        }
    }
    return 1;
}

int sluice_host(const sluice_board *board)
{
    size_t pixels = (size_t)(board->extent(board->context, "in", 1) * board->extent(board->context, "in", 2));
    int count = (int)board->extent(board->context, "centre", 1);
    uint8_t *picture = malloc(3 * pixels);
    uint8_t *poster = malloc(3 * pixels);
    int status = !picture || !poster || count > MOST_CENTRES || cluster(board, picture, poster, pixels, count);
    free(picture);
    free(poster);
    return status;
}
