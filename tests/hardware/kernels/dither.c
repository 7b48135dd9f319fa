/* Error diffusion reads up and to the right. It keeps rows, not the frame, and takes a pixel a clock.
 *
 * case: W=41 H=17 cycles<=900 bits<=1600
 * case: W=1 H=1
 * case: W=2 H=9
 * case: W=23 H=5 --schedule 'vectorize(out, x, 2)'
 */
#include <sluice.h>

#define SPREAD(x, y) ((7 * left(x - 1, y) + left(x - 1, y - 1) + 5 * left(x, y - 1) + 3 * left(x + 1, y - 1)) >> 4)

SL_KERNEL(dither, p)
{
    sl_size(p, W, 41);
    sl_size(p, H, 17);
    sl_input(p, in, u8, W, H);
    sl_rdom(p, i, 0, W);
    sl_rdom(p, j, 0, H);

    sl_def(p, left(x, y) = i16(0));
    sl_def(p, left(i, j) = (i16(in(i, j)) + SPREAD(i, j)) % 128);
    sl_def(p, out(x, y) = u8(i16(in(x, y)) > left(x, y) ? 255 : 0));
    sl_output(p, out, W, H);
}
