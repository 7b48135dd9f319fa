/* Local contrast through a Laplacian pyramid: the picture is split into bands of detail, an octave each, and put
 * together again with the bands amplified. With a gain of 16 it comes back exactly. */
#include <sluice.h>

/* Twice the size in each dimension, by linear interpolation. */
#define ENLARGED(f) \
    ((f(x / 2, y / 2) + f((x + 1) / 2, y / 2) + f(x / 2, (y + 1) / 2) + f((x + 1) / 2, (y + 1) / 2) + 2) >> 2)

SL_KERNEL(laplacian, p)
{
    sl_const(p, W, 1920);
    sl_const(p, H, 1080);
    sl_const(p, LEVELS, 3);
    sl_input(p, in, u8, W, H);
    sl_param(p, gain, u6, 28); /* in 16ths */

    /* Each level is the one before it, blurred and halved. */
    sl_def(p, level[0](x, y) = i16(in(x, y)));
    sl_boundary(p, level[0], repeat_edge, W, H);
    for (int k = 1; k <= LEVELS; k++) {
        sl_let(p, k);
        sl_def(p, narrow[k](x, y) = level[k - 1](2 * x - 1, y) + 2 * level[k - 1](2 * x, y) + level[k - 1](2 * x + 1, y));
        sl_def(p, level[k](x, y) = (narrow[k](x, 2 * y - 1) + 2 * narrow[k](x, 2 * y) + narrow[k](x, 2 * y + 1) + 8) >> 4);
        sl_boundary(p, level[k], repeat_edge, ((W - 1) >> k) + 1, ((H - 1) >> k) + 1);
    }

    /* A band is what a level has beyond the next. They are added back from the coarsest on. */
    sl_def(p, rebuilt[LEVELS](x, y) = level[LEVELS](x, y));
    for (int k = LEVELS - 1; k >= 0; k--) {
        sl_let(p, k);
        sl_def(p, band[k](x, y) = level[k](x, y) - ENLARGED(level[k + 1]));
        sl_def(p, rebuilt[k](x, y) = ENLARGED(rebuilt[k + 1]) + rounding_shift_right(band[k](x, y) * gain, 4));
    }
    sl_def(p, out(x, y) = sat_u8(rebuilt[0](x, y)));
    sl_output(p, out, W, H);
}
