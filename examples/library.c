/* A program, not a kernel: it builds a blur, estimates it at three widths, and simulates the fastest.
 *
 *     cc library.c $(pkg-config --cflags --libs sluice) -o library && ./library
 */
#include <sluice_library.h>
#include <stdio.h>

enum { WIDTH = 64, HEIGHT = 48 };

static void define_blur(sl_pipeline *p)
{
    sl_const(p, W, WIDTH);
    sl_const(p, H, HEIGHT);
    sl_input(p, in, u8, W, H);
    sl_boundary(p, in, repeat_edge);
    sl_param(p, bias, u8, 0);
    sl_def(p, tall(x, y) = u16(in(x, y - 1)) + in(x, y) + in(x, y + 1));
    sl_def(p, out(x, y) = sat_u8((tall(x - 1, y) + tall(x, y) + tall(x + 1, y)) / 9 + bias));
    sl_output(p, out, W, H);
}

int main(void)
{
    static uint8_t in[HEIGHT][WIDTH], out[HEIGHT][WIDTH];
    sl_pipeline *p = sl_pipeline_new("blur");
    sl_design *design = NULL;
    define_blur(p);
    for (int lanes = 1; lanes <= 4; lanes *= 2) {
        char schedule[32];
        sl_prediction guess;
        snprintf(schedule, sizeof schedule, "vectorize(out, x, %d)", lanes);
        design = sl_compile(p, &(sl_options){.schedule = schedule});
        if (sl_estimate(design, &guess))
            printf("%s: about %lld clocks and %lld LUTs\n", schedule, (long long)guess.cycles, (long long)guess.luts);
    }

    int64_t cycles = 0;
    sl_buffer buffers[] = {{"in", in, sizeof in}, {"out", out, sizeof out}};
    in[10][20] = 90;
    if (sl_set_integer(design, "bias", 5) && sl_simulate(design, 2, buffers, &cycles))
        printf("simulated: %lld clocks; a dot of 90 becomes %d, on a ground of %d\n", (long long)cycles, out[11][21], out[0][0]);
    int status = !sl_ok(p);
    fputs(sl_error(p), stderr);
    sl_pipeline_free(p);
    return status;
}
