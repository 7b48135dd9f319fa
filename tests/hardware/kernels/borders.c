/* Windows with every border rule, whose sums, minima and maxima share their columns.
 * Long rows get padded windows; short ones, and those with lanes, overlap.
 * case: --set W=210 --set H=5
 * case: --set W=9 --set H=8 cycles<=160
 * case: --set W=43 --set H=3 --schedule 'vectorize(out, x, 4)'
 * case: --set W=21 --set H=11 --schedule 'tile(out, x, 8, y, 4)'
 */
#include <sluice.h>

SL_KERNEL(borders, p)
{
    sl_const(p, W, 210);
    sl_const(p, H, 5);
    sl_input(p, in, u8, W, H);
    sl_param(p, bias, u8, 3);
    sl_boundary(p, in, repeat_edge);
    sl_rdom(p, i, -2, 5);
    sl_rdom(p, j, -2, 5);

    sl_def(p, opened(x, y) = minimum(in(x + i, y + j)));
    sl_def(p, causal(x, y) = i16(in(x - 3, y - 2)) - 3 * i16(in(x - 1, y)) + in(x, y) - opened(x, y) + x);
    sl_boundary(p, causal, constant(-7), W, H);
    sl_def(p, ridge(x, y) = 3 * causal(x - 2, y - 1) + 6 * causal(x - 2, y) - causal(x + 1, y - 1) -
                            2 * causal(x + 1, y) + causal(x - 1, y + 1));
    sl_boundary(p, ridge, mirror_image, W, H);
    sl_def(p, out(x, y) = max(max(ridge(x - 1, y), ridge(x + 1, y)), max(ridge(x - 1, y - 1), ridge(x + 1, y - 1))) +
                          bias + i16(y));
    sl_output(p, out, W, H);
}
