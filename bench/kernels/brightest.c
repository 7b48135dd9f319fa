/* Where the brightest pixel of each 32 x 24 cell lies. It needs the best so far for one row of cells.
 *
 * expert: cycles=230400 bits=1024 luts=200
 */
#include <sluice.h>

SL_KERNEL(brightest, p)
{
    sl_input(p, in, u8, 640, 360);
    sl_rdom(p, i, 0, 32);
    sl_rdom(p, j, 0, 24);
    sl_def(p, best(x, y) = argmax(in(32 * x + i, 24 * y + j)));
    sl_def(p, out(x, y) = u16(best(x, y)[0] + 32 * best(x, y)[1]));
    sl_output(p, out, 20, 15);
}
