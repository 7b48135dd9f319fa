/* A decimating low-pass filter for an endless stream of I/Q samples, which a DMA engine moves in blocks. It takes a
 * sample a clock, and software can replace its taps between two blocks. */
#include <sluice.h>

#include <math.h>
#include <stdlib.h>

/* A sinc under a Hann window, in 32768ths, that passes 1 / decimation of the band. */
static int16_t *low_pass(int count, int decimation)
{
    const double pi = acos(-1);
    int16_t *taps = malloc(sizeof *taps * count);
    for (int k = 0; k < count; k++) {
        double angle = pi * (k - (count - 1) / 2.0) / decimation, window = sin(pi * (k + 1) / (count + 1));
        taps[k] = (int16_t)lround(32767 * (angle == 0 ? 1 : sin(angle) / angle) * window * window / decimation);
    }
    return taps;
}

SL_KERNEL(fir_iq, p)
{
    sl_const(p, N, 4096); /* samples in a block: a multiple of DECIMATION */
    sl_const(p, TAPS, 32);
    sl_const(p, DECIMATION, 4);
    sl_input(p, in, i16, 2, N);
    sl_boundary(p, in, continuous);
    sl_port(p, in, stream, channels, packet);

    int16_t *first_taps = low_pass(TAPS, DECIMATION);
    sl_param_table(p, taps, i16, first_taps, TAPS);
    free(first_taps);

    sl_rdom(p, k, 0, TAPS);
    sl_def(p, total(c, n) = sum(i48(taps(k)) * in(c, DECIMATION * n + DECIMATION - 1 - k)));
    sl_def(p, out(c, n) = sat_i16(rounding_shift_right(total(c, n), 15)));
    sl_output(p, out, 2, N / DECIMATION);
    sl_port(p, out, stream, channels, packet);
}
