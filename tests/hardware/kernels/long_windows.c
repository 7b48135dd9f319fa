/* Long windows keep the input's pace: a sum runs, and a maximum doubles its window.
 *
 * case: cycles<=2300 bits<=20000
 * case: --set W=5 --set H=3 --schedule 'vectorize(out, x, 2)'
 * case: --schedule 'tile(out, x, 16, y, 20)'
 */
#include <sluice.h>

SL_KERNEL(long_windows, p)
{
    sl_const(p, W, 45);
    sl_const(p, H, 30);
    sl_input(p, a, i8, W, H);
    sl_input(p, b, u8, W, H);
    sl_boundary(p, a, repeat_edge);
    sl_boundary(p, b, constant(7));
    sl_rdom(p, i, -9, 19);
    sl_rdom(p, j, -6, 13);

    sl_def(p, out(x, y) = sum(i32(a(x - i, y + j))) + maximum(b(x + i, y + j)));
    sl_output(p, out, W, H);
}
