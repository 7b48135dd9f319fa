/* Ports of one and of five dimensions in one design, and an output that needs no input. */
#include <sluice.h>

SL_KERNEL(ranks, p)
{
    sl_input(p, line, i16, 9);
    sl_input(p, block, u32, 5, 2, 3, 1, 2);
    sl_def(p, steps(x) = line(x + 1) - line(x));
    sl_def(p, doubled(a, b, c, d, e) = 2 * block(a, b, c, d, e));
    sl_def(p, ramp(x, y) = u8(x + 3 * y));
    sl_output(p, steps, 8);
    sl_output(p, doubled, 5, 2, 3, 1, 2);
    sl_output(p, ramp, 3, 2);
}
