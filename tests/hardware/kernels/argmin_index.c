/* An unrolled argmin steers a read. Its chain of choices is only bounded, or its cases would double with each.
 *
 * case: W=7
 */
#include <sluice.h>

SL_KERNEL(argmin_index, p)
{
    sl_size(p, W, 8);
    sl_input(p, in, u8, W, 4);
    sl_boundary(p, in, constant(255));
    sl_rdom(p, i, 0, 3);
    sl_rdom(p, j, 0, 4);

    sl_def(p, least(x, y) = argmin(in(x + i, y + j)));
    sl_def(p, out(x, y) = in(x + least(x, y)[0] % 4 - 1, y));
    sl_output(p, out, W, 4);
}
