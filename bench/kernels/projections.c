/* The sums of the rows and of the columns, in one pass with a row of sums.
 *
 * expert: cycles=231040 bits=10880 luts=200
 */
#include <sluice.h>

SL_KERNEL(projections, p)
{
    sl_input(p, in, u8, 640, 360);
    sl_rdom(p, i, 0, 640);
    sl_rdom(p, j, 0, 360);
    sl_def(p, rows(y) = sum(u32(in(i, y))));
    sl_def(p, columns(x) = sum(u32(in(x, j))));
    sl_output(p, rows, 360);
    sl_output(p, columns, 640);
}
