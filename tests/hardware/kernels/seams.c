/* A recurrence that reads both neighbours in the row before: the cost of the cheapest seam, from the bottom up.
 *
 * case: cycles<=2300
 * case: --set W=3 --set H=4
 * case: --schedule 'vectorize(cost, x, 3)'
 * case: --schedule 'tile(cost, y, 8)'
 */
#include <sluice.h>

SL_KERNEL(seams, p)
{
    sl_const(p, W, 37);
    sl_const(p, H, 19);
    sl_input(p, in, u8, W, H);
    sl_rdom(p, i, 0, W);
    sl_rdom(p, j, 1, H - 1);

    sl_def(p, cost(x, y) = u16(in(x, y)));
    sl_def(p, cost(i, H - 1 - j) += min(cost(max(i - 1, 0), H - j), cost(min(i + 1, W - 1), H - j)));
    sl_output(p, cost, W, H);
}
