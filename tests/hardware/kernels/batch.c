/* The pictures of a batch go through the stages as frames do, so that those keep rows. The weights come once.
 *
 * case: cycles<=8500 bits<=9000
 */
#include <sluice.h>

SL_KERNEL(batch, p)
{
    sl_input(p, in, u8, 48, 48, 3);
    sl_input(p, weight, u4, 4);
    sl_rdom(p, i, 0, 6);
    sl_rdom(p, j, 0, 4);

    sl_def(p, count(x, y, z, b) = u8(0));
    sl_def(p, count(x, y, i32(in(6 * x + i, 4 * y + j, b) >> 6), b) += 1);
    sl_def(p, level(x, y, b) = i32(in(x, y, b) >> 6));
    sl_def(p, out(x, y, b) = count(x / 6, y / 4, level(x, y, b), b) * weight(level(x, y, b)) + in(x, y, b));
    sl_output(p, out, 48, 48, 3);
}
