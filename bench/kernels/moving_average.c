/* The mean of the last 256 samples, as a running sum behind a delay.
 *
 * expert: cycles=16384 bits=4096 luts=130
 */
#include <sluice.h>

SL_KERNEL(moving_average, p)
{
    sl_input(p, in, i16, 16384);
    sl_boundary(p, in, constant(0));
    sl_rdom(p, k, 0, 256);
    sl_def(p, out(n) = i16(sum(i32(in(n - k))) >> 8));
    sl_output(p, out, 16384);
}
