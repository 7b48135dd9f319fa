/* The heat equation on an insulated plate. STEPS time steps are chained, each a row behind the one before, so that
 * they share one pass over memory: a temperature is read once and written once. */
#include <sluice.h>

SL_KERNEL(heat, p)
{
    sl_const(p, W, 1024);
    sl_const(p, H, 1024);
    sl_const(p, STEPS, 4);
    sl_input(p, in, f32, W, H);
    sl_param(p, rate, f32, 0.2f); /* diffusivity times the time step, over the spacing squared; stable up to 0.25 */

    sl_def(p, u[0](x, y) = in(x, y));
    for (int t = 0; t < STEPS; t++) {
        sl_let(p, t);
        sl_boundary(p, u[t], repeat_edge, W, H); /* no heat crosses an edge */
        sl_def(p, around[t](x, y) = (u[t](x - 1, y) + u[t](x + 1, y)) + (u[t](x, y - 1) + u[t](x, y + 1)));
        sl_def(p, u[t + 1](x, y) = u[t](x, y) + rate * (around[t](x, y) - 4 * u[t](x, y)));
    }
    sl_def(p, out(x, y) = u[STEPS](x, y));
    sl_output(p, out, W, H);
    sl_port(p, in, memory);
    sl_port(p, out, memory);
}
