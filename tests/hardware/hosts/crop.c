/* For crop_sizes.c: W is at least 3, and K must stay below W. */
#include <sluice.h>

SL_KERNEL(crop, p)
{
    sl_size(p, W, 12);
    sl_size(p, K, 6);
    sl_input(p, in, u8, W, 4);
    sl_def(p, inner(x, y) = in(x, y) + in(x + 2, y));
    sl_def(p, right(x, y) = in(x + K, y));
    sl_output(p, inner, W - 2, 4);
    sl_output(p, right, W - K, 4);
}
