/* The variance of 21 x 21 pixels: 21 rows, and running sums of the pixels and of their squares.
 *
 * expert: cycles=240500 bits=130000 dsps=4 luts=500
 */
#include <sluice.h>

SL_KERNEL(local_variance, p)
{
    sl_input(p, in, u8, 640, 360);
    sl_boundary(p, in, repeat_edge);
    sl_rdom(p, i, -10, 21);
    sl_rdom(p, j, -10, 21);
    sl_def(p, total(x, y) = sum(u32(in(x + i, y + j))));
    sl_def(p, squares(x, y) = sum(u32(in(x + i, y + j)) * in(x + i, y + j)));
    sl_def(p, out(x, y) = u16((u64(squares(x, y)) * 441 - u64(total(x, y)) * total(x, y)) >> 18));
    sl_output(p, out, 640, 360);
}
