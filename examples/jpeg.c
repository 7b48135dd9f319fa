/* The 8 x 8 DCT and the quantiser of a JPEG encoder, with one multiplier for each of the DCT's two passes.
 * Each block of `out` holds the coefficients of the same block of `in`. jpeg_host.c makes a file of them.
 *
 * With SKIP=1 an approximate step leaves its product out, and takes no clock. With SKIP=0 it leaves the four low bits of its
 * sample out of the product. */
#include "jpeg.h"

#include <math.h>
#include <sluice.h>

/* The middle of the values that differ from a sample in its four low bits alone. */
#define COARSE(sample) ((sample) >> 4 << 4 | 8)
#define PIXEL (i32(in(x / 8 * 8 + r, y)) - 128)
#define ROW (i32(i11(rows(x, y / 8 * 8 + r) + 512 >> 10)))

SL_KERNEL(jpeg, p)
{
    sl_const(p, W, 512);
    sl_const(p, H, 512);
    sl_const(p, SKIP, 0);
    sl_input(p, in, u8, W, H);

    long cosines[8][8], reciprocals[8][8];
    for (int u = 0; u < 8; u++)
        for (int i = 0; i < 8; i++) {
            cosines[u][i] = lround(512 * (u ? cos((2 * i + 1) * u * acos(-1) / 16) : sqrt(0.5)));
            reciprocals[u][i] = lround(16384.0 / JPEG_STEP(u, i));
        }
    sl_table(p, basis, i10, &cosines[0][0], 8, 8);
    sl_table(p, reciprocal, u11, &reciprocals[0][0], 8, 8);
    sl_rdom(p, r, 0, 8);

    sl_def(p, rows(x, y) = 0);
    sl_def(p, rows(x, y) += basis(r, x % 8) * PIXEL);
    if (SKIP)
        sl_approx(p, skip);
    else
        sl_approx(p, rows(x, y) += basis(r, x % 8) * COARSE(PIXEL));

    sl_def(p, columns(x, y) = 0);
    sl_def(p, columns(x, y) += basis(r, y % 8) * ROW);
    if (SKIP)
        sl_approx(p, skip);
    else
        sl_approx(p, columns(x, y) += basis(r, y % 8) * COARSE(ROW));

    sl_def(p, out(x, y) = i12((columns(x, y) >> 7) * reciprocal(x % 8, y % 8) + (1 << 16) >> 17));
    sl_output(p, out, W, H);
    sl_schedule(p, serial(rows, r), serial(columns, r));
}
