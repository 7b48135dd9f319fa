/* With lanes over a run-time extent, the last lane reads what only the largest sizes compute.
 *
 * case: W=6,4,7 H=10,10,6 K1=5,3,6 K2=2,2,1 --frames 3 --schedule 'unroll(f2, r2, 3); unroll(f2, r2_1, 3); vectorize(f2, x, 4)' --device ice40-hx8k --max-bits 10000000
 */
#include <sluice.h>

SL_KERNEL(fuzzed, p)
{
    sl_size(p, W, 7);
    sl_size(p, H, 10);
    sl_input(p, in, i8, W, H);
    sl_boundary(p, in, repeat_edge);
    sl_size(p, K1, 6);
    sl_def(p, f1(x, y) = (popcount((in(x + K1, y) - in(x, y)))));
    sl_size(p, K2, 2);
    sl_rdom(p, r2, 0, K2);
    sl_rdom(p, r2_1, (0 - K2 / 2), 3);
    sl_def(p, f2(x, y) = u11(0));
    sl_def(p, f2(x, y) += u11(f1(x + r2, y + r2_1)));
    sl_def(p, f3(x, y) = (abs(f2(x, clamp(i32(u64(f2(x, y))) % 12 + -1, 0, 9)))));
    sl_output(p, f3, (W - K1), H);
}
