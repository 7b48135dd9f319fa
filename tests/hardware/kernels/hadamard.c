/* Each butterfly keeps half of its block, and one transform follows the last without a gap. With REVERSE, the results
 * then go through an array.
 *
 * case: cycles<=800 bits<=1000
 * case: --set REVERSE=1 cycles<=1100
 * case: --schedule 'vectorize(out, n, 2)' cycles<=420
 */
#include <sluice.h>

SL_KERNEL(hadamard, p)
{
    sl_const(p, REVERSE, 0);
    sl_input(p, in, i8, 128, 5);
    sl_def(p, f[0](n, b) = i16(in(n, b)));
    for (int t = 0; t < 7; t++) {
        int half = 64 >> t;
        sl_let(p, t);
        sl_let(p, half);
        sl_def(p, f[t + 1](n, b) = f[t](n ^ half, b) + ((n & half) == 0 ? f[t](n, b) : -f[t](n, b)));
    }
    sl_def(p, out(n, b) = f[7](REVERSE ? 127 - n : n, b));
    sl_output(p, out, 128, 5);
}
