/* Automatic exposure for isp.c. The bound sequence is the scene, of which this program makes the sensor's samples at
 * the present exposure. After each frame it reads the histogram, and corrects the exposure.
 *
 *     sluice run examples/isp.c --host examples/hosts/exposure.c --frames 8 raw=scene.npy out=f%d.png
 */
#include "isp_driver.h"
#include <sluice_host.h>

#include <stdio.h>
#include <stdlib.h>

enum { BINS = 64, FULL_SCALE = 4095, UNIT = 256, LONGEST = 64 * UNIT };
enum { TARGET = FULL_SCALE * 18 / 100 }; /* the mean of a well-exposed picture: middle grey */

/* What a sensor gives for a scene; `exposure` is in 256ths. */
static void expose(uint16_t *samples, size_t count, uint32_t exposure, uint32_t black)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t sample = black + samples[i] * exposure / UNIT;
        samples[i] = (uint16_t)(sample < FULL_SCALE ? sample : FULL_SCALE);
    }
}

static uint32_t mean_light(isp_device *device)
{
    uint32_t histogram[BINS];
    uint64_t count = 0, sum = 0;
    isp_hold(device, true); /* so that every bin is of the same frame */
    isp_fetch_histogram(device, histogram);
    isp_hold(device, false);
    for (int bin = 0; bin < BINS; bin++) {
        count += histogram[bin];
        sum += (uint64_t)histogram[bin] * (64 * bin + 32);
    }
    return (uint32_t)(sum / count);
}

/* Clipped highlights hide how far over the exposure is, so this takes a few frames to settle. */
static uint32_t corrected(uint32_t exposure, uint32_t mean)
{
    uint32_t wanted = exposure * TARGET / mean;
    return wanted < 1 ? 1 : wanted > LONGEST ? LONGEST : wanted;
}

int sluice_host(const sluice_board *board)
{
    void *context = board->context;
    size_t pixels = (size_t)(board->extent(context, "raw", 0) * board->extent(context, "raw", 1));
    uint16_t *raw = malloc(pixels * sizeof *raw);
    uint8_t *picture = malloc(3 * pixels), gamma[1024];

    isp_device device = isp_open(board->read, board->write, context);
    uint64_t address;
    board->allocate(context, isp_BYTES_previous, &address);
    isp_place_previous(&device, address);
    board->read_file(context, "gamma", 0, gamma, sizeof gamma);
    isp_load_gamma(&device, gamma);
    isp_start_repeating(&device);

    uint32_t exposure = UNIT, mean = 0;
    for (int frame = 0; frame < board->frames; frame++) {
        board->read_file(context, "raw", frame, raw, pixels * sizeof *raw);
        expose(raw, pixels, exposure, isp_get_black(&device));
        board->send(context, "raw", raw);
        board->receive(context, "out", picture);
        board->wait_for_streams(context);
        isp_wait(&device, 0);
        board->write_file(context, "out", picture);

        mean = mean_light(&device);
        printf("frame %d: exposure %u/256, mean %u\n", frame, exposure, mean);
        exposure = corrected(exposure, mean);
    }
    free(raw);
    free(picture);
    printf("the exposure has %s\n", abs((int)mean - TARGET) <= TARGET / 20 ? "settled" : "not settled");
    return (int)isp_errors(&device);
}
