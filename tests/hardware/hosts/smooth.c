/* Changes a buffer in place, for a count of steps that may be negative, and sums what it leaves. */
#include <sluice.h>

SL_KERNEL(smooth, p)
{
    sl_size(p, n, 500);
    sl_new_count(p, "steps", -5, 900, 2);
    sl_input(p, a, i16, n);
    sl_array(p, returned, i32);
    sl_for(p, t, 0, steps)
        sl_for(p, i, 1, n - 1)
            sl_do(p, a(i) += a(i - 1));
    sl_do(p, returned() = 0);
    sl_for(p, i, 0, n)
        sl_do(p, returned() += i32(a(i)));
    sl_output(p, returned);
    sl_port(p, returned, registers);
}
