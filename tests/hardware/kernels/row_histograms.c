/* A histogram for each row keeps a few rows of counts, which are cleared, counted and read at the same time.
 *
 * case: cycles<=2200 bits<=1200
 * case: --set W=3
 * case: --set H=2
 * case: --schedule 'serial(counts, i); tile(out, y, 16); vectorize(out, v, 2)'
 */
#include <sluice.h>

SL_KERNEL(row_histograms, p)
{
    sl_const(p, W, 50);
    sl_const(p, H, 40);
    sl_input(p, in, u4, W, H);
    sl_rdom(p, i, 0, W);

    sl_def(p, counts(v, y) = u8(y));
    sl_def(p, counts(i32(in(i, y)), y) += 1);
    sl_def(p, out(v, y) = counts(v, y) + counts(15 - v, max(y - 1, 0)));
    sl_output(p, out, 16, H);
    sl_schedule(p, serial(counts, i));
}
