/* Sorts lists of 64 keys at a key a clock, with 21 comparators and 120 delays.
 *
 * expert: cycles=6520 bits=1920 luts=1500
 */
#include <sluice.h>

SL_KERNEL(bitonic_sort, p)
{
    sl_input(p, in, u16, 64, 100);
    sl_def(p, f[0](n, b) = in(n, b));
    int t = 0;
    for (int run = 2; run <= 64; run *= 2)
        for (int gap = run / 2; gap >= 1; gap /= 2, t++) {
            sl_let(p, t);
            sl_let(p, run);
            sl_let(p, gap);
            sl_def(p, f[t + 1](n, b) = ((n & gap) == 0) == ((n & run) == 0) ? min(f[t](n, b), f[t](n ^ gap, b))
                                                                            : max(f[t](n, b), f[t](n ^ gap, b)));
        }
    sl_def(p, out(n, b) = f[21](n, b));
    sl_output(p, out, 64, 100);
}
