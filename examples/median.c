/* The median of 5 x 5 pixels, by Batcher's sorting network. Each wire is a function. Those that cannot reach the middle
 * are dropped, and the rest work in one row, so only the input has line buffers. */
#include <sluice.h>

enum { SIDE = 5, COUNT = SIDE * SIDE };

/* Puts the lesser of two wires into `low`, and the greater into `high`, as two new functions. */
static void order(sl_pipeline *p, int *low, int *high, int *made)
{
    int a = *low, b = *high, next = *made;
    sl_let(p, a);
    sl_let(p, b);
    sl_let(p, next);
    sl_def(p, wire[next](x, y) = min(wire[a](x, y), wire[b](x, y)));
    sl_def(p, wire[next + 1](x, y) = max(wire[a](x, y), wire[b](x, y)));
    *low = next;
    *high = next + 1;
    *made += 2;
}

SL_KERNEL(median, p)
{
    sl_const(p, W, 1920);
    sl_const(p, H, 1080);
    sl_input(p, in, u8, W, H);
    sl_boundary(p, in, repeat_edge);

    int wires[COUNT], made = COUNT;
    for (int k = 0; k < COUNT; k++) {
        int i = k % SIDE - SIDE / 2, j = k / SIDE - SIDE / 2;
        sl_let(p, i);
        sl_let(p, j);
        sl_let(p, k);
        sl_def(p, wire[k](x, y) = in(x + i, y + j));
        wires[k] = k;
    }
    for (int sorted = 1; sorted < COUNT; sorted *= 2)
        for (int gap = sorted; gap > 0; gap /= 2)
            for (int k = gap % sorted; k + gap < COUNT; k++)
                if ((k - gap % sorted) / gap % 2 == 0 && k / (2 * sorted) == (k + gap) / (2 * sorted))
                    order(p, &wires[k], &wires[k + gap], &made);

    int middle = wires[COUNT / 2];
    sl_let(p, middle);
    sl_def(p, out(x, y) = wire[middle](x, y));
    sl_output(p, out, W, H);
}
