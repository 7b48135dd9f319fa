/* Enlarges by any ratio with four taps each way, from a table of 16 phases. It needs four rows.
 *
 * expert: cycles=230400 bits=13000 dsps=10 luts=900
 */
#include <sluice.h>

SL_KERNEL(bicubic, p)
{
    static int8_t weights[64];
    for (int phase = 0; phase < 16; phase++) {
        int outer = -(phase * (16 - phase)) / 8;
        weights[4 * phase] = weights[4 * phase + 3] = (int8_t)outer;
        weights[4 * phase + 1] = (int8_t)(64 - 4 * phase - outer);
        weights[4 * phase + 2] = (int8_t)(4 * phase - outer);
    }
    sl_table(p, w, i8, weights, 4, 16);
    sl_param(p, step, u8, 160);
    sl_input(p, in, u8, 400, 225);
    sl_boundary(p, in, repeat_edge);
    sl_rdom(p, k, 0, 4);
    sl_def(p, at(x) = x * i32(step));
    sl_def(p, tall(x, y) = u8(clamp(sum(i32(w(k, at(y) >> 4 & 15)) * in(x, (at(y) >> 8) + k - 1)) >> 6, 0, 255)));
    sl_def(p, out(x, y) = u8(clamp(sum(i32(w(k, at(x) >> 4 & 15)) * tall((at(x) >> 8) + k - 1, y)) >> 6, 0, 255)));
    sl_output(p, out, 640, 360);
}
