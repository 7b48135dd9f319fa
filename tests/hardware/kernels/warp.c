/* A clamped displacement stores rows, also when a function computes the coordinates.
 *
 * case: cycles<=2900 bits<=9000
 * case: --schedule 'tile(out, x, 16, y, 16); parallel(out, 2)'
 */
#include <sluice.h>

SL_KERNEL(warp, p)
{
    sl_input(p, in, u8, 40, 64);
    sl_input(p, shift, i8, 40, 64);
    sl_boundary(p, in, mirror_interior);

    sl_def(p, row(x, y) = y + i32(clamp(shift(x, y), -2, 2)));
    sl_def(p, out(x, y) = in(x + i32(shift(x, y) % 3), row(x, y)));
    sl_output(p, out, 40, 64);
}
