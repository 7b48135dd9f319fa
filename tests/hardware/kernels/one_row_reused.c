/* The approximate body reuses the row above, but there is none, so every point is exact.
 *
 * case: --schedule 'tile(out, x, 1, y, 3)' --approx-budget 5000
 */
#include <sluice.h>

SL_KERNEL(one_row_reused, p)
{
    sl_input(p, in, u32, 3, 1);
    sl_boundary(p, in, repeat_image);
    sl_def(p, mixed(x, y) = in(x, y) ^ 1234567);
    sl_approx(p, mixed(x, y) = mixed(x, y - 1));
    sl_def(p, out(x, y) = mixed(x, y) + 1);
    sl_output(p, out, 3, 1);
}
