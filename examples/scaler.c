/* A bilinear scaler. Software sets its steps, in 4096ths of a pixel, so one design shrinks and enlarges. The indices never
 * decrease, so it keeps two rows. */
#include <sluice.h>

SL_KERNEL(scaler, p)
{
    sl_const(p, W, 1920);
    sl_const(p, H, 1080);
    sl_const(p, OUT_W, 1280);
    sl_const(p, OUT_H, 720);
    sl_param(p, across, u16, 6144);
    sl_param(p, down, u16, 6144);
    sl_input(p, in, u8, W, H);
    sl_boundary(p, in, repeat_edge);

    sl_def(p, u(x) = x * i32(across));
    sl_def(p, v(y) = y * i32(down));
    /* a + (b - a) * w takes one product, where a * (1 - w) + b * w takes two. */
#define MIX(a, b, place) u8(i32(a) + (((i32(b) - i32(a)) * ((place) >> 4 & 255) + 128) >> 8))
    sl_def(p, tall(x, y) = MIX(in(x, v(y) >> 12), in(x, (v(y) >> 12) + 1), v(y)));
    sl_def(p, out(x, y) = MIX(tall(u(x) >> 12, y), tall((u(x) >> 12) + 1, y), u(x)));
    sl_output(p, out, OUT_W, OUT_H);
}
