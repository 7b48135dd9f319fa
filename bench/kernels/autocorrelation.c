/* Sixteen lags of a long signal, with a product for each on every clock.
 *
 * expert: cycles=16400 bits=1024 dsps=16 luts=1200
 */
#include <sluice.h>

SL_KERNEL(autocorrelation, p)
{
    sl_input(p, in, i16, 16384);
    sl_boundary(p, in, constant(0));
    sl_rdom(p, n, 0, 16384);
    sl_def(p, out(lag) = sum(i48(in(n)) * in(n - lag)));
    sl_output(p, out, 16);
}
