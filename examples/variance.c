/* The variance of each column in one pass, of samples that ride on an offset. In f32 it is mostly rounding error:
 * --check shows where, and `sluice tune --max-error 0.001` mends it. */
#include <sluice.h>

SL_KERNEL(variance, p)
{
    sl_const(p, W, 512);
    sl_const(p, H, 512);
    sl_input(p, in, u8, W, H);
    sl_rdom(p, r, 0, H);

    sl_def(p, sample(x, y) = u16(in(x, y)) + 30000);
    sl_def(p, v(x, y) = f32(sample(x, y)));
    sl_def(p, mean(x) = sum(v(x, r)) / H);
    sl_def(p, squares(x) = sum(v(x, r) * v(x, r)) / H);
    sl_def(p, out(x) = squares(x) - mean(x) * mean(x));
    sl_output(p, out, W);
}
