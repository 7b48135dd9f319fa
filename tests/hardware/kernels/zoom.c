/* A bilinear scaler whose steps are in registers keeps two rows, whether it shrinks or enlarges.
 *
 * case: across=390 down=370 cycles<=9000 bits<=20000
 * case: across=100 down=77 cycles<=9000 bits<=20000
 */
#include <sluice.h>

SL_KERNEL(zoom, p)
{
    sl_param(p, across, u10, 256);
    sl_param(p, down, u10, 256);
    sl_input(p, in, u8, 600, 14);
    sl_boundary(p, in, repeat_edge);

    sl_def(p, u(x) = x * i32(across));
    sl_def(p, v(y) = y * i32(down));
    sl_def(p, tall(x, y) = u8((in(x, v(y) >> 8) * (256 - (v(y) & 255)) + in(x, (v(y) >> 8) + 1) * (v(y) & 255)) >> 8));
    sl_def(p, out(x, y) = tall(u(x) >> 8, y) / 2 + tall((u(x) >> 8) + 1, y) / 2);
    sl_output(p, out, 400, 10);
}
