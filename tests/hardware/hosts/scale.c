/* For the host programs beside it: a parameter and two sizes. */
#include <sluice.h>

SL_KERNEL(scale, p)
{
    sl_size(p, W, 16);
    sl_size(p, H, 8);
    sl_input(p, in, u8, W, H);
    sl_param(p, gain, i8, 3);
    sl_def(p, out(x, y) = i16(in(x, y)) * gain);
    sl_output(p, out, W, H);
}
