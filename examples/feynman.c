/* A one-loop Feynman box integral in f64: 1 / D^2 over x, y, z >= 0 with x + y + z <= 1. Try it with --check.
 *
 * The simplex is mapped to a cube, on which N^3 nodes crowd towards the faces, where D is small. That is where precision
 * goes: 1 - x - y - z cancels next to the slanted face, and with s just below its threshold 4 l^2, so does D itself
 * near x = y = 1/2. */
#include <sluice.h>

SL_KERNEL(feynman, p)
{
    sl_const(p, N, 31);
    sl_param(p, s, f64, 3.999);
    sl_param(p, t, f64, -1.0);
    sl_param(p, l, f64, 1.0);
    sl_param(p, m1, f64, 0.5);
    sl_param(p, m2, f64, 2.0);

    double nodes[N], weights[N];
    for (int n = 0; n < N; n++) {
        double u = (n + 0.5) / N;
        nodes[n] = u * u * u * (10 - 15 * u + 6 * u * u);
        weights[n] = 30 * u * u * (1 - u) * (1 - u) / N;
    }
    sl_table(p, node, f64, &nodes[0], N);
    sl_table(p, weight, f64, &weights[0], N);

#define X node(a)
#define Y y(a, b)
#define Z z(a, b, c)
#define REST rest(a, b, c)
#define NEAR near(a, b)
    sl_def(p, far(a) = 1.0 - X);
    sl_def(p, Y = far(a) * node(b));
    sl_def(p, NEAR = far(a) - Y); /* 1 - x - y */
    sl_def(p, Z = NEAR * node(c));
    sl_def(p, REST = NEAR - Z); /* 1 - x - y - z */
    sl_def(p, D(a, b, c) = -X * Y * s - t * Z * REST + (X + Y) * l * l + REST * NEAR * m1 * m1 + Z * NEAR * m2 * m2);
    sl_def(p, term(a, b, c) = far(a) * NEAR * weight(a) * weight(b) * weight(c) / (D(a, b, c) * D(a, b, c)));

    /* The outermost dimension is summed first, so that neighbouring points feed different sums. */
    sl_rdom(p, i, 0, N);
    sl_rdom(p, j, 0, N);
    sl_rdom(p, k, 0, N);
    sl_def(p, lines(a, b) = sum(term(a, b, k)));
    sl_def(p, planes(a) = sum(lines(a, j)));
    sl_def(p, integral() = sum(planes(i)));
    sl_output(p, integral);
    sl_schedule(p, serial(lines, k), serial(planes, j), serial(integral, i));
}
