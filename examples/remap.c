/* Lens correction by a map of offsets, in quarters of a pixel. An offset reaches 32 rows either way, so the design keeps
 * that many. The four neighbours of a sample come from four banks. */
#include <sluice.h>

SL_KERNEL(remap, p)
{
    sl_const(p, W, 1920);
    sl_const(p, H, 1080);
    sl_input(p, in, u8, W, H);
    sl_input(p, map, i8, 2, W, H);
    sl_boundary(p, in, constant(0));

    sl_def(p, u(x, y) = x + i32(map(0, x, y) >> 2));
    sl_def(p, v(x, y) = y + i32(map(1, x, y) >> 2));
#define MIX(a, b, c) (4 * i16(a) + (i16(b) - i16(a)) * i16(map(c, x, y) & 3))
    sl_def(p, upper(x, y) = MIX(in(u(x, y), v(x, y)), in(u(x, y) + 1, v(x, y)), 0));
    sl_def(p, lower(x, y) = MIX(in(u(x, y), v(x, y) + 1), in(u(x, y) + 1, v(x, y) + 1), 0));
    sl_def(p, out(x, y) = u8((MIX(upper(x, y), lower(x, y), 1) + 8) >> 4));
    sl_output(p, out, W, H);
}
