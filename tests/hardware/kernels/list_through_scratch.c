/* Two lists in phases of their own. The function of one passes through a scratch buffer first, which is no list.
 *
 * case: --schedule 'tile(f_1, x, 7, y, 7); tile(f_3, x, 1, y, 15); store(f2)'
 */
#include <sluice.h>

SL_KERNEL(list_through_scratch, p)
{
    sl_const(p, W, 6);
    sl_const(p, H, 13);
    sl_input(p, in, u8, W, H);
    sl_boundary(p, in, constant(255));
    sl_rdom(p, r1, 2, 11);
    sl_def(p, f1(x, y) = u11(in(x, y)));
    sl_def(p, f1(x, r1) = (f1(x, r1) - f1(x, r1 - 2)));
    sl_rdom(p, r2, 2, 4);
    sl_rdom(p, r2_1, 2, 11);
    sl_def(p, f2(x, y) = f1(x, y));
    sl_def(p, f2(r2, H - 1 - r2_1) = min((f1(r2, H - 1 - r2_1) * 3 + f2(r2 - 2, H - 1 - r2_1)), f2(r2, H - 1 - r2_1 + 2)));
    sl_def(p, f(x, y) = (f32(f2(x, y)) + f32(-7.25f)));
    sl_def(p, f_1(x, y) = f(x, y));
    sl_def(p, f_2(x, y) = (i32(f(x, y)) + 0 + x + y) % 2 == 0);
    sl_list(p, f_1, f_2, 78, W, H);
    sl_def(p, f_3(x, y) = {f2(x, y), u11(x), u11(y)});
    sl_def(p, f_4(x, y) = (i32(f2(x, y)) + 0 + x + y) % 16 != 0);
    sl_list(p, f_3, f_4, 71, W, H);
}
