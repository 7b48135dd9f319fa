/* The mean colour of the unsaturated pixels in each 40 x 30 zone: one row of sums, and a divider that has time.
 *
 * expert: cycles=230500 bits=2048 luts=700
 */
#include <sluice.h>

SL_KERNEL(white_balance_grid, p)
{
    sl_input(p, in, u8, 3, 640, 360);
    sl_rdom(p, i, 0, 40);
    sl_rdom(p, j, 0, 30);
    sl_def(p, valid(x, y) = max(in(0, x, y), in(1, x, y), in(2, x, y)) < 250);
    sl_def(p, count(x, y) = sum(u16(valid(40 * x + i, 30 * y + j))));
    sl_def(p, total(c, x, y) = sum(valid(40 * x + i, 30 * y + j) ? u32(in(c, 40 * x + i, 30 * y + j)) : 0));
    sl_def(p, out(c, x, y) = u8(total(c, x, y) / max(count(x, y), 1)));
    sl_output(p, out, 3, 16, 12);
}
