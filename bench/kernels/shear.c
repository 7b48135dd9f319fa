/* Corrects a rolling shutter: each row moves sideways by its own amount. It needs one row.
 *
 * expert: cycles=231040 bits=5120 dsps=1 luts=400
 */
#include <sluice.h>

SL_KERNEL(shear, p)
{
    sl_param(p, slope, i8, 40);
    sl_input(p, in, u8, 640, 360);
    sl_boundary(p, in, repeat_edge);
    sl_def(p, out(x, y) = in(x + (y * i32(slope) >> 8), y));
    sl_output(p, out, 640, 360);
}
