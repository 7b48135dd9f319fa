/* Flips each row, which takes one row of memory.
 *
 * expert: cycles=231040 bits=5120 luts=120
 */
#include <sluice.h>

SL_KERNEL(mirror, p)
{
    sl_input(p, in, u8, 640, 360);
    sl_def(p, out(x, y) = in(639 - x, y));
    sl_output(p, out, 640, 360);
}
