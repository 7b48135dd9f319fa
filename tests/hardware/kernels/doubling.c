/* Each pass of a recurrence doubles the height of a maximum. The passes become a chain of maps, and keep no plane.
 *
 * case: cycles<=1100 bits<=4000
 */
#include <sluice.h>

SL_KERNEL(doubling, p)
{
    sl_input(p, in, u8, 20, 40);
    sl_boundary(p, in, repeat_edge);
    sl_rdom(p, row, 0, 40);
    sl_rdom(p, pass, 1, 3);

    sl_def(p, most(x, y, t) = in(x, y));
    sl_def(p, most(x, row, pass) = max(most(x, row, pass - 1), most(x, row + (1 << (pass - 1)), pass - 1)));
    sl_def(p, out(x, y) = most(x, y, 3) - most(x, y + 2, 1));
    sl_output(p, out, 20, 40);
}
