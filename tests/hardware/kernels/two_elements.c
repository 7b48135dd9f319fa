/* A scatter that reads a second element needs a port for that, whichever bank its readers use. */
#include <sluice.h>

SL_KERNEL(two_elements, p)
{
    sl_input(p, in, u6, 90);
    sl_rdom(p, i, 0, 90);

    sl_def(p, h(v) = u8(3 * v + 1));
    sl_def(p, h(i32(in(i)) & 7) += h(i32(in(i)) >> 3));
    sl_def(p, out(v) = h(4 * v) ^ h(4 * v + 2));
    sl_output(p, out, 2);
}
