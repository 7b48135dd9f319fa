/* The sum of each 8 x 8 block of floats, in order. One adder keeps up if it takes the blocks of a row in turn, from two
 * rows.
 *
 * expert: cycles=231040 bits=43520 luts=700
 */
#include <sluice.h>

SL_KERNEL(float_binning, p)
{
    sl_input(p, in, f32, 640, 360);
    sl_rdom(p, i, 0, 8);
    sl_rdom(p, j, 0, 8);
    sl_def(p, out(x, y) = sum(in(8 * x + i, 8 * y + j)));
    sl_output(p, out, 80, 45);
}
