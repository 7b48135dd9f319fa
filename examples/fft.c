/* Fourier transforms of 2^LOG complex samples, at a sample a clock. Each level halves its results, so the whole is
 * divided by the length. A butterfly keeps half of its block, and a last buffer puts the results in their natural order. */
#include <math.h>
#include <sluice.h>

enum { LONGEST = 1024 };

SL_KERNEL(fft, p)
{
    sl_const(p, LOG, 10);
    sl_const(p, TRANSFORMS, 16);
    static int16_t roots[LONGEST / 2][2];
    for (int k = 0; k < LONGEST / 2; k++) {
        roots[k][0] = (int16_t)lround(16384 * cos(2 * acos(-1) * k / LONGEST));
        roots[k][1] = (int16_t)lround(-16384 * sin(2 * acos(-1) * k / LONGEST));
    }
    sl_table(p, root, i16, &roots[0][0], 2, 512);
    sl_input(p, in, i16, 2, 1 << LOG, TRANSFORMS);

    sl_def(p, f[0](c, n, t) = in(c, n, t));
    for (int l = 0; l < LOG; l++) {
        int half = 1 << (LOG - 1 - l), stride = LONGEST / 2 / half;
        sl_let(p, l);
        sl_let(p, half);
        sl_let(p, stride);
        sl_def(p, pair[l](c, n, t) =
                      i16(((n & half) == 0 ? i32(f[l](c, n ^ half, t)) + f[l](c, n, t)
                                           : i32(f[l](c, n ^ half, t)) - f[l](c, n, t)) >> 1));
        sl_def(p, turn[l](c, n) = i32(root(c, (n & half) == 0 ? 0 : n % half * stride)));
        sl_def(p, f[l + 1](c, n, t) =
                      i16((c == 0 ? pair[l](0, n, t) * turn[l](0, n) - pair[l](1, n, t) * turn[l](1, n)
                                  : pair[l](0, n, t) * turn[l](1, n) + pair[l](1, n, t) * turn[l](0, n)) >> 14));
    }

    sl_rdom(p, bit, 0, LOG);
    sl_def(p, reversed(n) = sum((n >> bit & 1) << (LOG - 1 - bit)));
    sl_def(p, out(c, n, t) = f[LOG](c, reversed(n), t));
    sl_output(p, out, 2, 1 << LOG, TRANSFORMS);
}
