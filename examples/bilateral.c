/* A bilateral filter as one would first write it, in floats. `sluice tune --min-psnr 60` makes it small. */
#include <math.h>
#include <sluice.h>

SL_KERNEL(bilateral, p)
{
    sl_const(p, W, 512);
    sl_const(p, H, 512);
    sl_input(p, in, u8, W, H);
    sl_boundary(p, in, repeat_edge);
    sl_rdom(p, i, -2, 5);
    sl_rdom(p, j, -2, 5);

    /* Gaussians: of 1.5 pixels in distance, and of a tenth of white in brightness. */
    float falloff[5][5];
    for (int y = 0; y < 5; y++)
        for (int x = 0; x < 5; x++)
            falloff[y][x] = expf((float)((x - 2) * (x - 2) + (y - 2) * (y - 2)) / -4.5f);
    sl_table(p, near, f32, &falloff[0][0], 5, 5);

#define STEP (v(x + i, y + j) - v(x, y))
#define WEIGHT (near(i + 2, j + 2) * exp(STEP * STEP * -50.0f))
    sl_def(p, v(x, y) = f32(in(x, y)) / 255.0f);
    sl_def(p, out(x, y) = sum(WEIGHT * v(x + i, y + j)) / sum(WEIGHT));
    sl_output(p, out, W, H);
}
