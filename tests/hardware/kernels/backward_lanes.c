/* The lanes of a backward scan go down through the banks of the array that they read.
 *
 * case: --schedule 'vectorize(out, x, 2)'
 */
#include <sluice.h>

SL_KERNEL(backward_lanes, p)
{
    sl_input(p, in, u32, 4, 4);
    sl_rdom(p, r, 1, 3);

    sl_def(p, out(x, y) = in(x, y));
    sl_def(p, out(3 - r, y) = in(3 - r, y) + out(4 - r, y));
    sl_output(p, out, 4, 4);
}
