/* A camera's whole chain, at two pixels a clock: 12-bit RGGB samples from a sensor become an RGB picture, with the
 * previous picture in external memory and a histogram in registers. hosts/exposure.c is software for it. */
#include <sluice.h>

#include <math.h>
#include <stdlib.h>

/* Gains in 256ths that rise by a half towards the corners, as a lens needs. */
static uint16_t *lens_mesh(int columns, int rows)
{
    uint16_t *mesh = malloc(sizeof *mesh * columns * rows);
    for (int j = 0; j < rows; j++) {
        for (int i = 0; i < columns; i++) {
            double across = 2.0 * i / (columns - 1) - 1, down = 2.0 * j / (rows - 1) - 1;
            mesh[j * columns + i] = (uint16_t)lround(256 + 64 * (across * across + down * down));
        }
    }
    return mesh;
}

SL_KERNEL(isp, p)
{
    sl_const(p, W, 1920);
    sl_const(p, H, 1080);
    sl_const(p, CELL, 7); /* the shading mesh has a point every 2^CELL pixels */
    sl_const(p, GBR, 0);  /* 1 gives green, blue, red from bit 0, as AMD's video blocks take them */
    const int columns = ((W - 1) >> CELL) + 2, rows = ((H - 1) >> CELL) + 2;
    sl_let(p, columns);
    sl_let(p, rows);

    /* From the sensor's colours to the display's, in 256ths. Each row sums to 256, so grey stays grey. */
    static const int16_t correction[3 * 3] = {352, -64, -32, -48, 336, -32, -16, -80, 352};
    static uint8_t curve[1024];
    for (int i = 0; i < 1024; i++)
        curve[i] = (uint8_t)lround(255 * pow(i / 1023.0, 1 / 2.2));
    uint16_t *lens = lens_mesh(columns, rows);

    sl_input(p, raw, u12, W, H);
    sl_param(p, black, u12, 64);
    sl_param(p, red_gain, u10, 256); /* white balance, in 256ths */
    sl_param(p, blue_gain, u10, 256);
    sl_param(p, noise, u8, 8); /* a smaller change between frames is averaged away */
    sl_param_table(p, mesh, u10, lens, columns, rows);
    sl_param_table(p, matrix, i12, correction, 3, 3);
    sl_param_table(p, gamma, u8, curve, 1024);
    free(lens);

    sl_def(p, light(x, y) = max(raw(x, y), black) - black);

    /* Lens shading: a gain interpolated from the four nearest points of the mesh. */
    sl_def(p, edge(i, y) = (i32(mesh(i, y >> CELL)) * ((1 << CELL) - y % (1 << CELL)) +
                            i32(mesh(i, (y >> CELL) + 1)) * (y % (1 << CELL))) >> CELL);
    sl_def(p, gain(x, y) = (edge(x >> CELL, y) * ((1 << CELL) - x % (1 << CELL)) +
                            edge((x >> CELL) + 1, y) * (x % (1 << CELL))) >> CELL);
    sl_def(p, flat(x, y) = sat_u12(rounding_shift_right(i32(light(x, y)) * gain(x, y), 8)));
    sl_boundary(p, flat, mirror_interior, W, H); /* keeps the mosaic's pattern beyond the edges */

    /* Demosaic: a missing colour is the mean of its nearest samples. */
    sl_def(p, v(x, y) = i32(flat(x, y)));
    sl_def(p, row(x, y) = v(x - 1, y) + v(x + 1, y));
    sl_def(p, column(x, y) = v(x, y - 1) + v(x, y + 1));
    sl_def(p, corners(x, y) = column(x - 1, y) + column(x + 1, y));
    sl_def(p, red(x, y) = y % 2 == 0 ? (x % 2 == 0 ? v(x, y) : row(x, y) / 2)
                                     : (x % 2 == 0 ? column(x, y) / 2 : corners(x, y) / 4));
    sl_def(p, green(x, y) = x % 2 != y % 2 ? v(x, y) : (row(x, y) + column(x, y)) / 4);
    sl_def(p, blue(x, y) = y % 2 == 1 ? (x % 2 == 1 ? v(x, y) : row(x, y) / 2)
                                      : (x % 2 == 1 ? column(x, y) / 2 : corners(x, y) / 4));

    /* White balance, the colour matrix, and the tone curve on the top ten bits. */
    sl_def(p, warm(x, y) = min(red(x, y) * red_gain >> 8, 4095));
    sl_def(p, cool(x, y) = min(blue(x, y) * blue_gain >> 8, 4095));
#define WEIGHT(k) matrix(k, (c + GBR) % 3)
    sl_def(p, mixed(c, x, y) = WEIGHT(0) * warm(x, y) + WEIGHT(1) * green(x, y) + WEIGHT(2) * cool(x, y));
    sl_def(p, toned(c, x, y) = gamma(clamp(mixed(c, x, y) >> 10, 0, 1023)));

    /* Temporal denoise: what has hardly changed is averaged with the picture before. */
    sl_state(p, previous, u8, 0, 3, W, H);
    sl_def(p, out(c, x, y) = absd(toned(c, x, y), previous(c, x, y)) < noise
                                 ? u8((u9(toned(c, x, y)) + previous(c, x, y) + 1) >> 1)
                                 : toned(c, x, y));
    sl_next(p, previous, out);
    sl_port(p, previous, memory);
    sl_output(p, out, 3, W, H);

    /* For the exposure: one green sample of each four, in 64 bins. */
    sl_rdom(p, i, 0, W / 2);
    sl_rdom(p, j, 0, H / 2);
    sl_def(p, histogram(bin) = u20(0));
    sl_def(p, histogram(light(2 * i + 1, 2 * j) >> 6) += 1);
    sl_output(p, histogram, 64);
    sl_port(p, histogram, registers);

    sl_schedule(p, vectorize(out, x, 2));
}
