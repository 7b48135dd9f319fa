/* Blends a logo into a picture, at a place that software sets. Both stream, so an expert keeps at most a row of the
 * logo.
 *
 * expert: cycles=230400 bits=2048 dsps=2 luts=450
 */
#include <sluice.h>

SL_KERNEL(overlay, p)
{
    sl_param(p, left, u10, 100);
    sl_param(p, top, u9, 50);
    sl_input(p, in, u8, 640, 360);
    sl_input(p, logo, u8, 2, 128, 64);
    sl_boundary(p, logo, constant(0));
    sl_def(p, alpha(x, y) = u16(logo(1, x - i32(left), y - i32(top))));
    sl_def(p,
           out(x, y) = u8((in(x, y) * (255 - alpha(x, y)) + logo(0, x - i32(left), y - i32(top)) * alpha(x, y)) >> 8));
    sl_output(p, out, 640, 360);
}
