/* Histogram equalisation. No pixel can leave until all have been counted, so the design stores the frame; with
 * tile(out, x, 128, y, 128) it reads it twice from external memory instead. */
#include <sluice.h>

SL_KERNEL(equalize, p)
{
    sl_const(p, W, 640);
    sl_const(p, H, 480);
    sl_input(p, in, u8, W, H);
    sl_rdom(p, i, 0, W);
    sl_rdom(p, j, 0, H);
    sl_rdom(p, level, 1, 255);

    sl_def(p, count(v) = u32(0));
    sl_def(p, count(i32(in(i, j))) += 1);

    /* A grey level becomes the share of the pixels that are no brighter than it. */
    sl_def(p, up_to(v) = count(v));
    sl_def(p, up_to(level) += up_to(level - 1));
    sl_def(p, curve(v) = u8(up_to(v) * 255 / (W * H)));
    sl_def(p, out(x, y) = curve(i32(in(x, y))));
    sl_output(p, out, W, H);
}
