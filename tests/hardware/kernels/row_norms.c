/* Dividers and roots that are needed once a row or once a frame, and so iterate.
 *
 * case: gain=700 cycles<=780
 * case: --set W=5 --max-cycles 3000 gain=700 cycles<=3000
 */
#include <sluice.h>

SL_KERNEL(row_norms, p)
{
    sl_const(p, W, 120);
    sl_param(p, gain, u16, 300);
    sl_input(p, in, i8, W, 5);
    sl_rdom(p, i, 0, W);

    sl_def(p, energy(y) = sum(i32(in(i, y)) * in(i, y)));
    sl_def(p, total(y) = sum(i32(in(i, y))));
    sl_def(p, norm(y) = sqrt(f32(energy(y))) / f32(total(y)));
    sl_def(p, out(x, y) = in(x, y) + energy(y) / total(y) + energy(y) % (y - 2) + i32(60000 / gain));
    sl_output(p, norm, 5);
    sl_output(p, out, W, 5);
}
