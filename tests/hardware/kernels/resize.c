/* Up by 3/2 and down by 3 from one input, with a mirror image and far-apart taps.
 *
 * case: cycles<=2500
 * case: --schedule 'vectorize(larger, x, 2)'
 * case: --schedule 'tile(larger, x, 20, y, 7)'
 */
#include <sluice.h>

SL_KERNEL(resize, p)
{
    sl_input(p, in, u8, 48, 20);
    sl_boundary(p, in, repeat_edge);

    sl_def(p, larger(x, y) = u16(in(2 * x / 3, 2 * y / 3)) + in(2 * x / 3 + 1, 2 * y / 3 + 1));
    sl_def(p, smaller(x, y) = in(3 * x + 1, 3 * y) ^ in(3 * x - 40, 3 * y - 12));
    sl_def(p, flipped(x, y) = in(47 - x, y));
    sl_output(p, larger, 72, 30);
    sl_output(p, smaller, 16, 6);
    sl_output(p, flipped, 48, 20);
}
