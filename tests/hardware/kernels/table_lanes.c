/* Each lane has a ROM of its own share of the table, so the bits are those of one copy, whatever the lanes. */
// case: --schedule 'vectorize(out, x, 3); serial(out, k)' bits<=7400
// case: --schedule 'vectorize(out, x, 2); unroll(out, k, 4)' bits<=7400
#include <sluice.h>

SL_KERNEL(table_lanes, p)
{
    static int data[23 * 31];
    for (int i = 0; i < 23 * 31; i++)
        data[i] = (int)((unsigned)i * 2654435761U >> 13) % 255 - 127;
    sl_table(p, w, i8, data, 23, 31);
    sl_input(p, in, i8, 31);
    sl_rdom(p, k, 0, 31);
    sl_def(p, out(x) = sum(i32(in(k)) * w(22 - x, k)));
    sl_output(p, out, 23);
}
