/* A tile's regions follow four sizes at once, through a scan and a tiled sum. Their cases must not multiply.
 *
 * case: A=6 B=3 C=8 D=5 --schedule 'tile(out, x, 2, k, 3); serial(wide, i)'
 */
#include <sluice.h>

SL_KERNEL(many_sizes, p)
{
    sl_size(p, A, 8);
    sl_size(p, B, 3);
    sl_size(p, C, 8);
    sl_size(p, D, 6);
    sl_input(p, in, u8, 3);
    sl_boundary(p, in, repeat_edge);
    sl_rdom(p, i, A / 2, 2 * A - 1);
    sl_rdom(p, j, 0 - B / 2, 2);
    sl_rdom(p, k, 0 - D / 2, C - 1);

    sl_def(p, wide(x) = sum(u16(in(x + i))));
    sl_def(p, low(x) = u8(wide(x)));
    sl_def(p, scan(x) = u32(low(x)));
    sl_def(p, scan(j) += scan(j - 2));
    sl_def(p, out(x) = scan(x));
    sl_def(p, out(x) += scan(k));
    sl_output(p, out, 3);
}
