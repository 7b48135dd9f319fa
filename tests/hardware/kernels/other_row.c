/* An update that reads a row which it never writes carries no dependence, so it takes lanes and tiles like a map.
 *
 * case: cycles<=130
 * case: --schedule 'vectorize(out, x, 4)' cycles<=60
 * case: --schedule 'tile(out, x, 8, y, 2)'
 */
#include <sluice.h>

SL_KERNEL(other_row, p)
{
    sl_input(p, in, u8, 24, 3);
    sl_rdom(p, r, 0, 23);

    sl_def(p, f(x, y) = u16(in(x, y)));
    sl_def(p, f(r, 1) += f(r + 1, 0));
    sl_def(p, out(x, y) = f(x, y));
    sl_output(p, out, 24, 3);
}
