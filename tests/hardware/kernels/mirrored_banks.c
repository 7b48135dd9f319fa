/* The reads of a block share banks, though each index is a long term of mirrors at a run-time size.
 *
 * case: W=21 H=5 --schedule 'tile(out, u, 5, x, 2, y, 25); vectorize(out, u, 2)'
 */
#include <sluice.h>

SL_KERNEL(mirrored_banks, p)
{
    sl_size(p, W, 22);
    sl_size(p, H, 25);
    sl_input(p, in, u8, W, H);
    sl_boundary(p, in, mirror_interior);
    sl_rdom(p, r, 0, 9);
    sl_def(p, out(u, x, y) = u8(0));
    sl_def(p, out(i32(in(9 * x + r, y)) % 5, x, y) += in(9 * x + r, y));
    sl_output(p, out, 5, (W + 8) / 9, H);
}
