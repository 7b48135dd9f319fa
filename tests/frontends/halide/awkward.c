/* What Halide lacks or leaves undefined, for the exporter. */
#include <sluice.h>

SL_KERNEL(awkward, p)
{
    static const int16_t taps[3] = {-300, 7, 500};
    sl_size(p, N, 40);
    sl_input(p, a, i32, N);
    sl_input(p, class, u10, N);
    sl_input(p, real, f32, N);
    sl_boundary(p, real, constant(-0.0f));
    sl_boundary(p, class, continuous);
    sl_param(p, target, i5, -3);
    sl_param_table(p, weight, i11, taps, 3);
    sl_state(p, before, u12, 9, N);
    sl_rdom(p, k, 0, 3);

    sl_def(p, b(x) = a(N - 1 - x));
    sl_def(p, fir(x) = sum(i22(weight(k)) * class(x - k)));
    sl_def(p, total(x) = before(x) + class(x));
    sl_approx(p, total(x) = before(x));
    sl_next(p, before, total);
    sl_def(p, best(x) = argmin(real(x + k - 1) * -real(x)));
    sl_def(p, out(row, x) = select(row == 0, i64(a(x) * 1024 / 1024), row == 1, a(x) / b(x), row == 2, a(x) % b(x), row == 3, a(x) << i7(b(x)),
        row == 4, class(x) >> i5(a(x)), row == 5, rounding_shift_right(a(x), i7(b(x))), row == 6, i32(real(x) * 1e9f), row == 7, u10(real(x) * 300),
        row == 8, sat_i5(a(x)) * target, row == 9, clz(class(x)) + popcount(i5(a(x))), row == 10, u1(a(x)) + u1(b(x)), row == 11, fir(x),
        row == 12, total(x), row == 13, best(x)[0], row == 14, 1 / -real(x) < 0, row == 15, weight(class(x) % 3), i64(u64(real(x) * 1e19f))));
    sl_output(p, out, 17, N);
}
