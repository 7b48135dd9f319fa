/* One sweep of the Himeno benchmark: Jacobi relaxation of a pressure Poisson equation in curved coordinates.
 * A point takes 19 pressures, 12 coefficients and 34 operations. himeno.py iterates it.
 *
 * The mask `bnd` is 0 on the faces of the grid, so the pressure there stays as it is, and `next` can be the following
 * sweep's input. */
#include <sluice.h>

/* The benchmark's i, j and k run from the outermost dimension to the innermost. */
#define P(i, j, k) pressure(x + (k), y + (j), z + (i))
#define AT(array) array(x, y, z)

SL_KERNEL(himeno, p)
{
    sl_const(p, X, 128);
    sl_const(p, Y, 64);
    sl_const(p, Z, 64);
    sl_input(p, pressure, f32, X, Y, Z);
    sl_boundary(p, pressure, repeat_edge);
    sl_input(p, a0, f32, X, Y, Z);
    sl_input(p, a1, f32, X, Y, Z);
    sl_input(p, a2, f32, X, Y, Z);
    sl_input(p, a3, f32, X, Y, Z);
    sl_input(p, b0, f32, X, Y, Z);
    sl_input(p, b1, f32, X, Y, Z);
    sl_input(p, b2, f32, X, Y, Z);
    sl_input(p, c0, f32, X, Y, Z);
    sl_input(p, c1, f32, X, Y, Z);
    sl_input(p, c2, f32, X, Y, Z);
    sl_input(p, source, f32, X, Y, Z);
    sl_input(p, bnd, f32, X, Y, Z);
    sl_param(p, omega, f32, 0.8f);

    // clang-format off
    sl_def(p, neighbours(x, y, z) = AT(a0) * P(1, 0, 0) + AT(a1) * P(0, 1, 0) + AT(a2) * P(0, 0, 1)
                                  + AT(b0) * (P(1, 1, 0) - P(1, -1, 0) - P(-1, 1, 0) + P(-1, -1, 0))
                                  + AT(b1) * (P(0, 1, 1) - P(0, -1, 1) - P(0, 1, -1) + P(0, -1, -1))
                                  + AT(b2) * (P(1, 0, 1) - P(-1, 0, 1) - P(1, 0, -1) + P(-1, 0, -1))
                                  + AT(c0) * P(-1, 0, 0) + AT(c1) * P(0, -1, 0) + AT(c2) * P(0, 0, -1)
                                  + AT(source));
    // clang-format on
    sl_def(p, change(x, y, z) = (AT(neighbours) * AT(a3) - AT(pressure)) * AT(bnd));
    sl_def(p, next(x, y, z) = AT(pressure) + omega * AT(change));
    sl_output(p, next, X, Y, Z);

    /* The residual is the sum of the squared changes. A single running sum would wait for the adder at every point,
     * so it is taken one dimension at a time, outermost first: then neighbouring points feed different sums. */
    sl_rdom(p, i, 0, Z);
    sl_rdom(p, j, 0, Y);
    sl_rdom(p, k, 0, X);
    sl_def(p, columns(x, y) = sum(change(x, y, i) * change(x, y, i)));
    sl_def(p, planes(x) = sum(columns(x, j)));
    sl_def(p, residual(n) = sum(planes(k)));
    sl_output(p, residual, 1);
    sl_schedule(p, serial(columns, i), serial(planes, j), serial(residual, k));
}
