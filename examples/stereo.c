/* Stereo matching by the census transform: how far each pixel of the left picture lies to the left in the right one.
 * All 64 disparities are tried side by side, at one pixel a clock. */
#include <sluice.h>

SL_KERNEL(stereo, p)
{
    sl_const(p, W, 1280);
    sl_const(p, H, 720);
    sl_const(p, DISPARITIES, 64);
    sl_input(p, left, u8, W, H);
    sl_input(p, right, u8, W, H);
    sl_boundary(p, left, repeat_edge);
    sl_boundary(p, right, repeat_edge);
    sl_rdom(p, d, 0, DISPARITIES);

    /* A pixel's census has a bit for each neighbour in a 7 x 7 window: whether that one is darker. It does not change
     * with a camera's gain or offset. */
    sl_def(p, left_census(x, y) = u48(0));
    sl_def(p, right_census(x, y) = u48(0));
    for (int j = -3; j <= 3; j++)
        for (int i = -3; i <= 3; i++) {
            if (i == 0 && j == 0)
                continue;
            sl_let(p, i);
            sl_let(p, j);
            sl_def(p, left_census(x, y) = left_census(x, y) << 1 | (left(x + i, y + j) < left(x, y)));
            sl_def(p, right_census(x, y) = right_census(x, y) << 1 | (right(x + i, y + j) < right(x, y)));
        }
    sl_boundary(p, right_census, repeat_edge, W, H);

    sl_def(p, best(x, y) = argmin(u6(popcount(left_census(x, y) ^ right_census(x - d, y)))));
    sl_def(p, out(x, y) = u8(best(x, y)[0] * 256 / DISPARITIES)); /* scaled to be seen: nearer is brighter */
    sl_output(p, out, W, H);
}
