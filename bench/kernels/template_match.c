/* The distance to a loadable 10 x 10 pattern at each place: nine rows, and 100 differences of 30 LUTs.
 *
 * expert: cycles=230400 bits=46080 luts=3500
 */
#include <sluice.h>

SL_KERNEL(template_match, p)
{
    static uint8_t first[100];
    sl_param_table(p, pattern, u8, first, 10, 10);
    sl_input(p, in, u8, 640, 360);
    sl_rdom(p, i, 0, 10);
    sl_rdom(p, j, 0, 10);
    sl_def(p, out(x, y) = sum(u16(absd(in(x + i, y + j), pattern(i, j)))));
    sl_output(p, out, 631, 351);
}
