/* Statistics of each colour keep up with the pixels, and store no frame.
 *
 * case: cycles<=720 bits<=900
 * case: --schedule 'tile(counts, v, 8)'
 */
#include <sluice.h>

SL_KERNEL(channel_statistics, p)
{
    sl_input(p, in, u8, 3, 31, 20);
    sl_rdom(p, i, 0, 31);
    sl_rdom(p, j, 0, 20);

    sl_def(p, counts(v, c) = u16(0));
    sl_def(p, counts(i32(in(c, i, j) >> 4), c) += 1);
    sl_def(p, total(c) = sum(u32(in(c, i, j))));
    sl_output(p, counts, 16, 3);
    sl_output(p, total, 3);
}
