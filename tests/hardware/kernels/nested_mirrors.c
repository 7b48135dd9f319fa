/* Mirrors inside mirrors, at run-time sizes and computed indices: far too many cases for isl to split one by one.
 *
 * case: W=2 H=2 D=2 --schedule 'tile(out, x, 1, y, 1)'
 */
#include <sluice.h>

#define HERE i32(in(x, y, z))

SL_KERNEL(nested_mirrors, p)
{
    sl_size(p, W, 2);
    sl_size(p, H, 2);
    sl_size(p, D, 2);
    sl_input(p, in, i16, W, H, D);
    sl_boundary(p, in, mirror_interior);

    sl_def(p, warped(x, y, z) = in(x, y + clamp(HERE % 6 - 2, -1, 2), z) + 1);
    sl_def(p, out(x, y, z) = warped(x - 1, y + 1, z) ^ warped(x + 1, y - 1, z) ^ warped(x + 1, y, z));
    sl_output(p, out, W, H, D);
}
