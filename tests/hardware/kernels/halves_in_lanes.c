/* The solver meets an index that is a fraction on part of its domain: x / 2, where x is even.
 *
 * case: W=4 H=1 --schedule 'tile(out, x, 5, y, 5); vectorize(out, x, 5)'
 */
#include <sluice.h>

SL_KERNEL(halves_in_lanes, p)
{
    sl_size(p, W, 4);
    sl_size(p, H, 8);
    sl_input(p, in, i16, W, H);
    sl_boundary(p, in, continuous);
    sl_def(p, f(x, y) = in(x, y) ^ in(x, y - 1));
    sl_boundary(p, f, repeat_edge, W, H);
    sl_def(p, out(x, y) = f((x + 1) / 2, y / 3) - f((x - 1) / 2, (y + 1) / 3) - f((x - 1) / 2, (y - 1) / 3));
    sl_output(p, out, 2 * W, 3 * H);
}
