/* The maximum over 15 x 15 pixels: 14 rows, and four comparisons each way.
 *
 * expert: cycles=237500 bits=71680 luts=350
 */
#include <sluice.h>

SL_KERNEL(dilate, p)
{
    sl_input(p, in, u8, 640, 360);
    sl_boundary(p, in, repeat_edge);
    sl_rdom(p, i, -7, 15);
    sl_rdom(p, j, -7, 15);
    sl_def(p, out(x, y) = maximum(in(x + i, y + j)));
    sl_output(p, out, 640, 360);
}
