/* The mean of eight exposures that come one after the other. It needs one frame of sums.
 *
 * expert: cycles=460800 bits=633600 luts=150
 */
#include <sluice.h>

SL_KERNEL(burst_mean, p)
{
    sl_input(p, in, u8, 320, 180, 8);
    sl_rdom(p, k, 0, 8);
    sl_def(p, out(x, y) = u8(sum(u16(in(x, y, k))) >> 3));
    sl_output(p, out, 320, 180);
}
