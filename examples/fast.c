/* FAST corners, as a list of (x, y, score). A corner has nine neighbours in a row, on a circle of sixteen, that are all
 * brighter than it by more than the threshold, or all darker. Its score is the least of those differences. Of corners
 * that touch, only one whose score beats all the others' is listed.
 *
 *     sluice run examples/fast.c in=photo.png corner=corners.npy */
#include <sluice.h>

enum { CIRCLE = 16, RADIUS = 3 };

SL_KERNEL(fast, p)
{
    sl_const(p, W, 1920);
    sl_const(p, H, 1080);
    sl_param(p, threshold, u8, 20);
    sl_input(p, in, u8, W, H);
    sl_boundary(p, in, repeat_edge);

    static const int across[CIRCLE] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
    for (int i = 0; i < CIRCLE; i++) {
        int dx = across[i], dy = across[(i + 12) % CIRCLE];
        sl_let(p, i), sl_let(p, dx), sl_let(p, dy);
        sl_def(p, low[0][i](x, y) = in(x + dx, y + dy));
        sl_def(p, high[0][i](x, y) = in(x + dx, y + dy));
    }
    /* The darkest and the brightest of each three neighbours in a row, and then of each nine. */
    for (int level = 1, step = 1; level <= 2; level++, step *= 3)
        for (int i = 0; i < CIRCLE; i++) {
            int j = (i + step) % CIRCLE, k = (j + step) % CIRCLE;
            sl_let(p, level), sl_let(p, i), sl_let(p, j), sl_let(p, k);
            sl_def(p, low[level][i](x, y) = min(low[level - 1][i](x, y), low[level - 1][j](x, y), low[level - 1][k](x, y)));
            sl_def(p, high[level][i](x, y) = max(high[level - 1][i](x, y), high[level - 1][j](x, y), high[level - 1][k](x, y)));
        }
    sl_def(p, arcs[0](x, y) = {low[2][0](x, y), high[2][0](x, y)});
    for (int i = 1; i < CIRCLE; i++) {
        sl_let(p, i);
        sl_def(p, arcs[i](x, y) = {max(arcs[i - 1](x, y)[0], low[2][i](x, y)), min(arcs[i - 1](x, y)[1], high[2][i](x, y))});
    }

    int edge = RADIUS;
    sl_let(p, edge);
    sl_def(p, contrast(x, y) = sat_u8(max(i9(arcs[15](x, y)[0]) - i9(in(x, y)), i9(in(x, y)) - i9(arcs[15](x, y)[1]))));
    sl_def(p, score(x, y) = contrast(x, y) > threshold && x >= edge && x < W - edge && y >= edge && y < H - edge ? contrast(x, y) : 0);
    sl_boundary(p, score, constant(0), W, H);
    sl_def(p, beside(x, y) = max(score(x - 1, y), score(x + 1, y)));
    sl_def(p, in_row(x, y) = max(beside(x, y), score(x, y)));
    sl_def(p, is_corner(x, y) = score(x, y) > max(beside(x, y), in_row(x, y - 1), in_row(x, y + 1)));

    sl_def(p, corner(x, y) = {u16(x), u16(y), u16(score(x, y))});
    sl_list(p, corner, is_corner, 65536, W, H);
}
