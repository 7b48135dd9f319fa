/* Eight bins of a Fourier transform for each block of 256 samples, with two products a bin and their tables.
 *
 * expert: cycles=16400 bits=32768 dsps=16 luts=1200
 */
#include <math.h>
#include <sluice.h>

SL_KERNEL(tone_detector, p)
{
    static int8_t wave[256];
    for (int n = 0; n < 256; n++)
        wave[n] = (int8_t)lround(127 * sin(n * acos(-1) / 128));
    sl_table(p, sine, i8, wave, 256);
    sl_input(p, in, i16, 16384);
    sl_rdom(p, n, 0, 256);
    sl_def(p, re(k, b) = sum(i32(in(256 * b + n)) * sine((n * (3 * k + 20) + 64) & 255)));
    sl_def(p, im(k, b) = sum(i32(in(256 * b + n)) * sine((n * (3 * k + 20)) & 255)));
    sl_def(p, out(k, b) = abs(re(k, b)) + abs(im(k, b)));
    sl_output(p, out, 8, 64);
}
