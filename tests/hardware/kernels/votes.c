/* A scatter takes lanes along its pure variable, with a bank for each and no copy.
 *
 * case: --schedule 'vectorize(out, t, 6)' cycles<=330 bits<=1600
 * case: --schedule 'unroll(out, t, 4)' cycles<=700
 */
#include <sluice.h>

SL_KERNEL(votes, p)
{
    sl_input(p, in, u8, 20, 12);
    sl_rdom(p, i, 0, 20);
    sl_rdom(p, j, 0, 12);

    sl_def(p, out(t, r) = u8(0));
    sl_def(p, out(t, (i * t + j * (5 - t)) / 4) += u8(in(i, j) > 100));
    sl_output(p, out, 6, 24);
}
