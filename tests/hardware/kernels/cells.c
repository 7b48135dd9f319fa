/* Reductions over blocks keep one row of their results, and not the rows of their pixels.
 *
 * case: cycles<=4400 bits<=7500
 * case: --schedule 'tile(out, x, 16, y, 12)'
 */
#include <sluice.h>

SL_KERNEL(cells, p)
{
    sl_input(p, in, u8, 48, 72);
    sl_rdom(p, i, 0, 8);
    sl_rdom(p, j, 0, 6);

    sl_def(p, least(x, y) = minimum(in(8 * x + i, 6 * y + j)));
    sl_def(p, total(x, y) = sum(u16(in(8 * x + i, 6 * y + j))));
    sl_def(p, count(x, y, z) = u8(0));
    sl_def(p, count(x, y, i32(in(8 * x + i, 6 * y + j) >> 6)) += 1);
    sl_def(p, out(x, y) = total(x / 8, y / 6) + least(x / 8, y / 6) + count(x / 8, y / 6, i32(in(x, y) >> 6)));
    sl_output(p, out, 48, 72);
}
