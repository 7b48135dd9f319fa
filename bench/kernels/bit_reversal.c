/* Puts transforms of 256 points into their natural order, through two buffers.
 *
 * expert: cycles=16640 bits=16384 luts=150
 */
#include <sluice.h>

SL_KERNEL(bit_reversal, p)
{
    sl_input(p, in, u32, 256, 64);
    sl_rdom(p, k, 0, 8);
    sl_def(p, reversed(n) = sum((n >> k & 1) << (7 - k)));
    sl_def(p, out(n, b) = in(reversed(n), b));
    sl_output(p, out, 256, 64);
}
