/* An element of 192 bits, updated in place on neighbouring clocks. */
#include <sluice.h>

#define BIN bins(in(r) % 3)

SL_KERNEL(wide_scatter, p)
{
    sl_input(p, in, u8, 40);
    sl_rdom(p, r, 0, 40);
    sl_def(p, bins(n) = {i64(0), u64(1), u64(0)});
    sl_def(p, BIN = {BIN[0] - in(r), BIN[1] ^ u64(in(r)) << 56, BIN[2] + 1});
    sl_def(p, out(n) = u64(bins(n)[0]) ^ bins(n)[1] ^ bins(n)[2] << 32);
    sl_output(p, out, 3);
}
