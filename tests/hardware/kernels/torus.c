/* A stencil on a torus. A tile at an edge loads the opposite edge apart, not all that lies between.
 *
 * case: --set W=13 --set H=5
 * case: --schedule 'tile(out, x, 100, y, 4)' cycles<=8000 bits<=64000
 * case: --set W=2 --set H=1 --schedule 'tile(out, x, 1)'
 */
#include <sluice.h>

SL_KERNEL(torus, p)
{
    sl_const(p, W, 500);
    sl_const(p, H, 10);
    sl_input(p, in, u8, W, H);
    sl_boundary(p, in, repeat_image);

    sl_def(p, out(x, y) = in(x - 3, y) + in(x + 1, y + 1) + in(x, y));
    sl_output(p, out, W, H);
}
