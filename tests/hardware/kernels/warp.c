/* The four neighbours of a bilinear sample come from four banks, and from no copy.
 *
 * case: cycles<=9000 bits<=36000
 * case: --set W=21 --set H=9 --schedule 'vectorize(out, x, 2)'
 */
#include <sluice.h>

SL_KERNEL(warp, p)
{
    sl_const(p, W, 200);
    sl_const(p, H, 32);
    sl_input(p, in, u8, W, H);
    sl_input(p, flow, i4, 2, W, H);
    sl_boundary(p, in, constant(9));

    sl_def(p, u(x, y) = x + i32(flow(0, x, y)));
    sl_def(p, v(x, y) = y + i32(flow(1, x, y)));
    sl_def(p, upper(x, y) = u16(in(u(x, y), v(x, y))) + 3 * u16(in(u(x, y) + 1, v(x, y))));
    sl_def(p, out(x, y) = upper(x, y) + 5 * u16(in(u(x, y), v(x, y) + 1)) + in(u(x, y) + 1, v(x, y) + 1));
    sl_output(p, out, W, H);
}
