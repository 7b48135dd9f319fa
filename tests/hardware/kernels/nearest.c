/* argmin and argmax over several lanes a clock still give the first best point. Two-bit values make many ties.
 *
 * case: --schedule 'unroll(least, k, 4); unroll(most, k, 5)' cycles<=1300
 * case: --schedule 'serial(least, k); serial(most, k)'
 */
#include <sluice.h>

SL_KERNEL(nearest, p)
{
    sl_input(p, query, u2, 60);
    sl_input(p, key, u2, 70);
    sl_rdom(p, k, 0, 70);

    sl_def(p, least(x) = argmin(query(x) | key(k)));
    sl_def(p, most(x) = argmax(f32(query(x)) / f32(key(k))));
    sl_def(p, out(x) = least(x)[0] + 100 * most(x)[0] + 10000 * i32(least(x)[1]));
    sl_output(p, out, 60);
}
