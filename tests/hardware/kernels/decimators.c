/* Filters that keep one result in four, and so share their operators between the steps in between: the multipliers of
 * the integer one, and the chain of adders of the float one too.
 *
 * case: cycles<=310
 * case: --set N=9 --max-cycles 400 cycles<=400
 */
#include <sluice.h>

SL_KERNEL(decimators, p)
{
    static const int8_t first[9] = {-9, 20, 55, 90, 127, 90, 55, 20, -9};
    sl_const(p, N, 64);
    sl_param_table(p, taps, i8, first, 9);
    sl_input(p, in, i8, 4 * N);
    sl_boundary(p, in, constant(0));
    sl_rdom(p, k, 0, 9);

    sl_def(p, whole(n) = sum(i32(taps(k)) * in(4 * n + 3 - k)));
    sl_def(p, v(n) = f32(in(n)));
    sl_def(p, real(n) = v(4 * n) * 0.3f - v(4 * n + 1) * 0.7f + v(4 * n + 2) * v(4 * n + 3) + 1.5f);
    sl_output(p, whole, N);
    sl_output(p, real, N);
}
