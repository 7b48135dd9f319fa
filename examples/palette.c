/* One round of k-means over a photograph's colours: each pixel goes to the nearest of K centres, and each centre's pixels
 * are summed. palette_host.c repeats it until the centres settle.
 *
 * With SKIP=1 an approximate step does not try its centre, and takes no clock. With SKIP=0 it measures the distance on the
 * top four bits of each difference. */
#include <sluice.h>

#define GAP(c) absd(in(c, x, y), centre(c, k))
#define SQUARE(e) (u32(e) * u32(e))
#define EXACT(c) SQUARE(GAP(c))
#define COARSE(c) (SQUARE(GAP(c) >> 4 << 1 | 1) << 6)
/* The distance, with the centre's number below it. */
#define SCORE(square) ((square(0) + square(1) + square(2)) << 8 | u32(k))

SL_KERNEL(palette, p)
{
    sl_const(p, W, 451);
    sl_const(p, H, 300);
    sl_const(p, K, 16);
    sl_const(p, SKIP, 0);
    sl_input(p, in, u8, 3, W, H);
    sl_input(p, centre, u8, 3, K);
    sl_port(p, centre, stream, channels);
    sl_rdom(p, k, 0, K);

    sl_def(p, best(x, y) = u32(1 << 26));
    sl_def(p, best(x, y) = min(best(x, y), SCORE(EXACT)));
    if (SKIP)
        sl_approx(p, skip);
    else
        sl_approx(p, best(x, y) = min(best(x, y), SCORE(COARSE)));
    sl_def(p, nearest(x, y) = min(u8(best(x, y)), K - 1));
    sl_def(p, out(c, x, y) = centre(c, nearest(x, y)));
    sl_output(p, out, 3, W, H);

    /* For each centre: the sums of red, green and blue, and the number of pixels. */
    sl_rdom(p, i, 0, W);
    sl_rdom(p, j, 0, H);
    sl_def(p, totals(n) = {u32(0), u32(0), u32(0), u32(0)});
#define TOTALS totals(nearest(i, j))
    sl_def(p, TOTALS = {TOTALS[0] + in(0, i, j), TOTALS[1] + in(1, i, j), TOTALS[2] + in(2, i, j), TOTALS[3] + 1});
    sl_def(p, sums(c, n) = c == 0 ? totals(n)[0] : c == 1 ? totals(n)[1] : c == 2 ? totals(n)[2] : totals(n)[3]);
    sl_output(p, sums, 4, K);
    sl_port(p, sums, stream, channels);
    sl_schedule(p, serial(best, k));
}
