/* Semi-global matching (Hirschmüller, 2008) along the four paths that arrive from the left and from the row above. Where
 * stereo.c judges each pixel alone, a path charges for every change of disparity, so plain surfaces get a depth too. */
#include <sluice.h>

enum { PATHS = 4 };

SL_KERNEL(sgm, p)
{
    sl_const(p, W, 1920);
    sl_const(p, H, 1080);
    sl_const(p, DISPARITIES, 64);
    sl_const(p, STEP, 4);  /* the charge for a change of one disparity */
    sl_const(p, JUMP, 32); /* and for any larger one */
    sl_input(p, left, u8, W, H);
    sl_input(p, right, u8, W, H);
    sl_boundary(p, left, repeat_edge);
    sl_boundary(p, right, repeat_edge);
    sl_rdom(p, u, 0, 5);
    sl_rdom(p, v, 0, 5);
    sl_rdom(p, d, 0, DISPARITIES);
    sl_rdom(p, i, 0, W);
    sl_rdom(p, j, 0, H);
    sl_rdom(p, any, 0, DISPARITIES);

    sl_def(p, left_census(x, y) = sum(u25(left(x + u - 2, y + v - 2) < left(x, y)) << (5 * v + u)));
    sl_def(p, right_census(x, y) = sum(u25(right(x + u - 2, y + v - 2) < right(x, y)) << (5 * v + u)));
    sl_boundary(p, right_census, repeat_edge, W, H);
    sl_def(p, mismatch(k, x, y) = u8(popcount(left_census(x, y) ^ right_census(x - k, y))));

    /* Taking the best of the pixel before away again keeps a path's costs within eight bits. */
    for (int n = 0; n < PATHS; n++) {
        int across = n == 0 ? -1 : n - 2, up = n > 0;
        sl_let(p, n);
        sl_let(p, across);
        sl_let(p, up);
#define BEFORE(k) path[n](k, i + across, j - up)
#define BEST_BEFORE minimum(BEFORE(any))
#define BESIDE min(BEFORE(max(d - 1, 0)), BEFORE(min(d + 1, DISPARITIES - 1)))
        sl_def(p, path[n](k, x, y) = u8(0));
        sl_def(p, path[n](d, i, j) = mismatch(d, i, j) + min(BEFORE(d), BESIDE + STEP, BEST_BEFORE + JUMP) - BEST_BEFORE);
        sl_schedule(p, unroll(path[n], d, 16));
    }

    sl_def(p, total(k, x, y) = u10(path[0](k, x, y)) + path[1](k, x, y) + path[2](k, x, y) + path[3](k, x, y));
    sl_def(p, out(x, y) = u8(argmin(total(any, x, y))[0] * 256 / DISPARITIES)); /* nearer is brighter */
    sl_output(p, out, W, H);
}
