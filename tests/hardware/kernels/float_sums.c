/* Float sums along rows and columns, and a filter along rows, interleave independent points to take a step a clock.
 *
 * case: cycles<=12500
 * case: --set H=3
 */
#include <sluice.h>

SL_KERNEL(float_sums, p)
{
    sl_const(p, H, 85);
    sl_input(p, in, f32, 80, H);
    sl_rdom(p, i, 0, 80);
    sl_rdom(p, j, 0, H);
    sl_rdom(p, r, 1, 79);

    sl_def(p, rows(y) = sum(in(i, y)));
    sl_def(p, columns(x) = sum(in(x, j)));
    sl_def(p, smooth(x, y) = in(x, y));
    sl_def(p, smooth(r, y) += 0.5f * smooth(r - 1, y));
    sl_output(p, rows, H);
    sl_output(p, columns, 80);
    sl_output(p, smooth, 80, H);
}
