/* Enlarges a movable region by repeating pixels. One row is read again and again.
 *
 * expert: cycles=260000 bits=5120 dsps=2 luts=500
 */
#include <sluice.h>

SL_KERNEL(digital_zoom, p)
{
    sl_param(p, left, u9, 160);
    sl_param(p, top, u8, 40);
    sl_param(p, step, u8, 200);
    sl_input(p, in, u8, 640, 360);
    sl_boundary(p, in, repeat_edge);
    sl_def(p, out(x, y) = in(i32(left) + (x * i32(step) >> 8), i32(top) + (y * i32(step) >> 8)));
    sl_output(p, out, 640, 360);
}
