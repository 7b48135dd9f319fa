/* One operand read twice: each read gets a box of its own, so memory does not grow with the matrix.
 *
 * case: --schedule 'tile(C, j, 8, i, 8, k, 8); systolic(C, j, 4, i, 4)' cycles<=2100 bits<=36000
 * case: --set N=11 --schedule 'tile(C, j, 8, i, 8); systolic(C, j, 3, k, 2)'
 * case: --set N=11 --schedule 'systolic(C, i, 4)'
 */
#include <sluice.h>

SL_KERNEL(min_plus, p)
{
    sl_const(p, N, 30);
    sl_input(p, A, u8, N, N);
    sl_rdom(p, k, 0, N);

    sl_def(p, C(j, i) = minimum(u16(A(k, i)) + A(j, k)));
    sl_output(p, C, N, N);
}
