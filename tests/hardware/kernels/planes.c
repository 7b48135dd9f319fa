/* The loop over a few planes goes innermost, so a pixel that picks one of them needs rows, and not frames.
 *
 * case: cycles<=4000 bits<=2400
 */
#include <sluice.h>

SL_KERNEL(planes, p)
{
    sl_input(p, in, u8, 40, 20);
    sl_boundary(p, in, repeat_edge);

    sl_def(p, plane(x, y, z) = absd(in(x, y - 1), u8(64 * z)) / 2 + absd(in(x, y + 1), u8(64 * z)) / 2);
    sl_def(p, out(x, y) = plane(x, y, i32(in(x, y) >> 6)) + plane(x, y + 1, 3 - i32(in(x, y) >> 6)));
    sl_output(p, out, 40, 20);
    sl_schedule(p, store(plane));
}
