/* Transposes each 8 x 8 block, which takes two rows of blocks.
 *
 * expert: cycles=235520 bits=81920 luts=200
 */
#include <sluice.h>

SL_KERNEL(block_transpose, p)
{
    sl_input(p, in, u8, 640, 360);
    sl_def(p, out(x, y) = in((x & ~7) | (y & 7), (y & ~7) | (x & 7)));
    sl_output(p, out, 640, 360);
}
