/* Four results for each sample, from 64 loadable taps. Each takes 16 products.
 *
 * expert: cycles=16384 bits=2048 dsps=16 luts=1500
 */
#include <sluice.h>

SL_KERNEL(interpolator, p)
{
    static int16_t first[64] = {16384};
    sl_param_table(p, taps, i16, first, 64);
    sl_input(p, in, i16, 4096);
    sl_boundary(p, in, constant(0));
    sl_rdom(p, k, 0, 16);
    sl_def(p, out(n) = i16(sum(i64(taps(4 * k + n % 4)) * in(n / 4 - k)) >> 14));
    sl_output(p, out, 16384);
}
