/* Canny's edge detector up to hysteresis: strong edges come out as 255, weak ones as 128. */
#include <sluice.h>

SL_KERNEL(canny, p)
{
    static const uint8_t binomial[5] = {1, 4, 6, 4, 1};
    sl_const(p, W, 1920);
    sl_const(p, H, 1080);
    sl_input(p, in, u8, W, H);
    sl_boundary(p, in, repeat_edge);
    sl_param(p, weak, u11, 40);
    sl_param(p, strong, u11, 100);
    sl_table(p, weight, u8, binomial, 5);
    sl_rdom(p, t, 0, 5);

    sl_def(p, down(x, y) = sum(u16(weight(t)) * in(x, y + t - 2)));
    sl_def(p, smooth(x, y) = i16(rounding_shift_right(sum(weight(t) * down(x + t - 2, y)), 8)));

    sl_def(p, dx(x, y) = smooth(x + 1, y) - smooth(x - 1, y));
    sl_def(p, dy(x, y) = smooth(x, y + 1) - smooth(x, y - 1));
    sl_def(p, gx(x, y) = dx(x, y - 1) + 2 * dx(x, y) + dx(x, y + 1));
    sl_def(p, gy(x, y) = dy(x - 1, y) + 2 * dy(x, y) + dy(x + 1, y));
    sl_def(p, slope(x, y) = abs(gx(x, y)) + abs(gy(x, y)));

    /* The gradient's direction to the nearest 45 degrees: along x, along y, or one of the diagonals.
     * 5 / 12 stands for the tangent of 22.5 degrees. */
    sl_def(p, direction(x, y) = u2(12 * abs(gy(x, y)) <= 5 * abs(gx(x, y))   ? 0
                                   : 12 * abs(gx(x, y)) <= 5 * abs(gy(x, y)) ? 1
                                   : (gx(x, y) < 0) == (gy(x, y) < 0)        ? 2
                                                                             : 3));

    /* An edge is a ridge of the slope across that direction. A tie goes to the first point, so ridges stay thin. */
#define RIDGE(i, j) (slope(x, y) > slope(x - (i), y - (j)) && slope(x, y) >= slope(x + (i), y + (j)))
    sl_def(p, is_ridge(x, y) = direction(x, y) == 0   ? RIDGE(1, 0)
                               : direction(x, y) == 1 ? RIDGE(0, 1)
                               : direction(x, y) == 2 ? RIDGE(1, 1)
                                                      : RIDGE(-1, 1));
    sl_def(p, out(x, y) = u8(!is_ridge(x, y) || slope(x, y) < weak ? 0 : slope(x, y) < strong ? 128 : 255));
    sl_output(p, out, W, H);
}
