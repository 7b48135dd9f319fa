/* Elements that do not fill bytes, with channels and lanes, on several ports. */
// case: cycles<=90
// case: --schedule 'vectorize(mixed, x, 3); vectorize(flag, x, 3)' cycles<=50
// case: --schedule 'tile(mixed, x, 4, y, 2)'
#include <sluice.h>

SL_KERNEL(narrow_ports, p)
{
    sl_input(p, rgb, u10, 3, 11, 5);
    sl_input(p, offset, i5, 11, 5);
    sl_def(p, mixed(c, x, y) = i61(rgb(2 - c, x, y)) * offset(x, y) << 45);
    sl_def(p, flag(x, y) = offset(x, y) < 0);
    sl_output(p, mixed, 3, 11, 5);
    sl_output(p, flag, 11, 5);
}
