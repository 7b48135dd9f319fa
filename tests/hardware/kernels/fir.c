/* A filter whose taps are an input, serial and as an array along its samples, its taps, or both.
 *
 * case: cycles<=7600 bits<=4000
 * case: --schedule 'tile(out, x, 32); systolic(out, x, 8)' cycles<=1200
 * case: --schedule 'tile(out, x, 32, k, 20); systolic(out, x, 4, k, 4)'
 */
#include <sluice.h>

SL_KERNEL(fir, p)
{
    sl_input(p, in, i8, 96 + 71);
    sl_input(p, tap, i8, 72);
    sl_rdom(p, k, 0, 72);

    sl_def(p, out(x) = sum(i32(in(x + k)) * tap(k)));
    sl_output(p, out, 96);
}
