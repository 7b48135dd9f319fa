// No function runs at the pace of this input, so only a directive on the input itself can widen it.
// case: --schedule 'vectorize(in, x, 4); vectorize(out, x, 2)' cycles<=150
// case: --max-cycles 250 cycles<=250
#include <sluice.h>

SL_KERNEL(wide_input, p)
{
    sl_input(p, in, u8, 3, 44, 10);
    sl_def(p, out(c, x, y) = in(c, 2 * x, 2 * y) / 2 + in(c, 2 * x + 1, 2 * y + 1) / 2);
    sl_output(p, out, 3, 22, 5);
}
