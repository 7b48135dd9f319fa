/* Updates at strided places stream: even rows from one input, odd columns from another, and a gap between.
 *
 * case: cycles<=420 bits<=400
 * case: --schedule 'vectorize(out, x, 3)'
 */
#include <sluice.h>

SL_KERNEL(interleave, p)
{
    sl_input(p, a, u8, 20, 9);
    sl_input(p, b, u8, 6, 18);
    sl_rdom(p, i, 0, 6);
    sl_rdom(p, j, 0, 9);

    sl_def(p, out(x, y) = u8(7));
    sl_def(p, out(x, 2 * j) = a(x, j));
    sl_def(p, out(3 * i + 1, y) += b(i, y));
    sl_output(p, out, 20, 18);
}
