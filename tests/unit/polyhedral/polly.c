/* The tile order that Polly gives. */
#include "polyhedral/tiling/polly.h"
#include "tests/helpers/c/algorithm.h"

#include <stdlib.h>
#include <string.h>

static struct tiled_loop loop_named(const struct definition *statement, const char *name, int64_t extent, int size)
{
    VEC_EACH(rvar, statement->rvars)
        if (strcmp(rvar->name, name) == 0)
            return (struct tiled_loop){.rvar = rvar, .extent = extent, .size = size};
    int dim = 0;
    while (!statement->var_names[dim] || strcmp(statement->var_names[dim], name) != 0)
        dim++;
    return (struct tiled_loop){.dim = dim, .extent = extent, .size = size};
}

/* Loops are written "name extent size", innermost first; the answer has "name:size". The statement is out's last. */
static const char *order_of(void **state, const char *kernel, const char *listed)
{
    sl_pipeline *p = test_finished(test_statements(state, kernel));
    const sl_func *func = test_func(p, "out");
    const struct definition *statement = func->definitions.at[func->definitions.count - 1];
    struct tiled_loop loops[8];
    int count = 0;
    for (char *rest = arena_string(p->arena, listed); rest;) {
        const char *name = strsep(&rest, " ");
        int64_t extent = strtol(strsep(&rest, " "), NULL, 10);
        loops[count++] = loop_named(statement, name, extent, (int)strtol(strsep(&rest, " "), NULL, 10));
    }
    if (!polly_tile_order(p, func, statement, loops, count))
        fail_msg("%s", diag_message(p->diag));
    struct text text = {.arena = p->arena};
    for (int i = 0; i < count; i++)
        text_format(&text, "%s%s:%d", i ? " " : "",
                    loops[i].rvar ? loops[i].rvar->name : statement->var_names[loops[i].dim], loops[i].size);
    return text_string(&text);
}

static void polly_moves_the_dependent_loop_inwards(void **state)
{
    const char *product = "input A, f32, 64, 100\ninput B, f32, 70, 64\nrdom k, 0, 64\ndef out(j, i) = 0.0f\n"
                          "def out(j, i) += A(k, i) * B(j, k)\noutput out, 70, 100";
    assert_string_equal(order_of(state, product, "k 64 8 j 70 32 i 100 16"), "k:8 j:32 i:16");
    assert_string_equal(order_of(state, product, "j 70 32 i 100 16 k 64 8"), "k:8 j:32 i:16");
    assert_string_equal(order_of(state, product, "j 70 128 k 64 0 i 100 1"), "k:0 j:128 i:1");
}

static void the_order_follows_the_dependences(void **state)
{
    const char *start = "input in, i32, 40, 30\nrdom r, 1, 29\ndef out(x, y) = in(x, y)\noutput out, 40, 30\n";
    const char *scan = arena_format(*state, "%sdef out(x, r) += out(x, r - 1)", start);
    const char *independent = arena_format(*state, "%sdef out(x, r) += in(x, r - 1)", start);
    assert_string_equal(order_of(state, scan, "x 40 8 r 29 4"), "r:4 x:8");
    assert_string_equal(order_of(state, independent, "x 40 8 r 29 4"), "x:8 r:4");
}

static void short_and_shallow_nests(void **state)
{
    assert_string_equal(order_of(state, "input in, u8, 99\ndef out(x) = in(98 - x)\noutput out, 99", "x 99 16"),
                        "x:16");
    assert_string_equal(order_of(state, "def out(x, y) = 7\noutput out, 5, 1", "x 5 64 y 1 4"), "x:64 y:4");
    assert_string_equal(
        order_of(state, "input in, u8, 99\nrdom k, 0, 99\ndef out() = u8(0)\ndef out() += in(k)\noutput out", "k 99 8"),
        "k:8");
}

static void the_variables_of_one_sum_stay_together(void **state)
{
    const char *layer =
        "input in, f32, 16, 20\nboundary in, constant(0)\ninput w, f32, 8, 16, 3\nrdom ci, 0, 16\nrdom kx, -1, 3\n"
        "def out(c, x) = 0.0f\ndef out(c, x) += w(c, ci, kx + 1) * in(ci, x + kx)\noutput out, 8, 20";
    assert_string_equal(order_of(state, layer, "c 8 4 x 20 5 ci 16 8 kx 3 0"), "ci:8 kx:0 c:4 x:5");
}

static void computed_indices_are_abstracted(void **state)
{
    const char *histogram =
        "input in, u8, 50, 40\nrdom i, 0, 50\nrdom j, 0, 40\ndef out(v) = 0\ndef out(in(i, j)) += 1\noutput out, 256";
    assert_string_equal(order_of(state, histogram, "i 50 0 j 40 8"), "i:0 j:8");
    const char *warp = "input in, u8, 50, 40\nboundary in, mirror_image\ndef out(x, y) = in(x / 2 + in(x, y), x * "
                       "y)\noutput out, 50, 40";
    assert_string_equal(order_of(state, warp, "x 50 16 y 40 8"), "x:16 y:8");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(polly_moves_the_dependent_loop_inwards),
        ARENA_TEST(the_order_follows_the_dependences),
        ARENA_TEST(short_and_shallow_nests),
        ARENA_TEST(the_variables_of_one_sum_stay_together),
        ARENA_TEST(computed_indices_are_abstracted),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
