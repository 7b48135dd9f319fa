/* A camera pipeline: an RGGB mosaic of linear light becomes an RGB picture.
 * The sensor's values get two more bits from the demosaic, and keep them until the gamma curve. */
#include <sluice.h>

#include <math.h>

SL_KERNEL(camera, p)
{
    /* From the sensor's colours to the display's, in 256ths. Each row sums to 256, so grey stays grey. */
    static const int16_t correction[3 * 3] = {352, -64, -32, -48, 336, -32, -16, -80, 352};
    static uint8_t curve[1024];
    for (int i = 0; i < 1024; i++)
        curve[i] = (uint8_t)lround(255 * pow(i / 1023.0, 1 / 2.2));

    sl_const(p, W, 1920);
    sl_const(p, H, 1080);
    sl_input(p, raw, u8, W, H);
    sl_boundary(p, raw, mirror_interior); /* keeps the mosaic's pattern beyond the edges */
    sl_param(p, sharpness, u8, 12);       /* in 16ths */
    sl_table(p, matrix, i16, correction, 3, 3);
    sl_table(p, gamma, u8, curve, 1024);

    /* Demosaic: a missing colour is the mean of its nearest samples. Each mean is scaled by 4. */
    sl_def(p, v(x, y) = u16(raw(x, y)));
    sl_def(p, own(x, y) = 4 * v(x, y));
    sl_def(p, row(x, y) = 2 * (v(x - 1, y) + v(x + 1, y)));
    sl_def(p, column(x, y) = 2 * (v(x, y - 1) + v(x, y + 1)));
    sl_def(p, corners(x, y) = v(x - 1, y - 1) + v(x + 1, y - 1) + v(x - 1, y + 1) + v(x + 1, y + 1));
    sl_def(p, red(x, y) = y % 2 == 0 ? (x % 2 == 0 ? own(x, y) : row(x, y))
                                     : (x % 2 == 0 ? column(x, y) : corners(x, y)));
    sl_def(p, green(x, y) = x % 2 != y % 2 ? own(x, y) : (row(x, y) + column(x, y)) / 2);
    sl_def(p, blue(x, y) = y % 2 == 1 ? (x % 2 == 1 ? own(x, y) : row(x, y))
                                      : (x % 2 == 1 ? column(x, y) : corners(x, y)));

    sl_def(p, mixed(c, x, y) =
                  i32(matrix(0, c)) * red(x, y) + i32(matrix(1, c)) * green(x, y) + i32(matrix(2, c)) * blue(x, y));
    sl_def(p, toned(c, x, y) = gamma(clamp(rounding_shift_right(mixed(c, x, y), 8), 0, 1023)));

    /* Sharpen: add to every channel what a blur would take from the brightness. */
    sl_def(p, luma(x, y) = (i16(toned(0, x, y)) + 2 * i16(toned(1, x, y)) + toned(2, x, y)) >> 2);
    sl_boundary(p, luma, repeat_edge, W, H);
    sl_def(p, down(x, y) = luma(x, y - 1) + 2 * luma(x, y) + luma(x, y + 1));
    sl_def(p, detail(x, y) = 16 * luma(x, y) - (down(x - 1, y) + 2 * down(x, y) + down(x + 1, y)));
    sl_def(p, out(c, x, y) = sat_u8(toned(c, x, y) + rounding_shift_right(i32(detail(x, y)) * sharpness, 8)));
    sl_output(p, out, 3, W, H);
}
