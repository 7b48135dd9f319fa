/* A scan down, a scan up and a transposition. Where the strips do not fit on the chip, each scan gets a phase, and the
 * one that runs upwards loads and stores its rows in that direction.
 *
 * case: --schedule 'tile(out, x, 8, y, 16)' --max-bits 100000 H=293 W=37
 */
#include <sluice.h>

SL_KERNEL(down_up_turn, p)
{
    sl_size(p, W, 40);
    sl_size(p, H, 300);
    sl_input(p, in, i16, W, H);
    sl_rdom(p, r, 1, H - 1);

    sl_def(p, f(x, y) = in(x, y));
    sl_def(p, f(x, r) += f(x, r - 1) / 2);
    sl_def(p, f(x, H - 1 - r) += f(x, H - r) / 2);
    sl_def(p, out(x, y) = f(y, x));
    sl_output(p, out, H, W);
}
