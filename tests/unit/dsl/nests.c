/* Functions beside blocks: as loop nests, they must give what they give as functions. */
#include "dsl/builder/builder.h"
#include "dsl/interpreter/interpreter.h"
#include "tests/helpers/c/algorithm.h"

#include <string.h>

static const char declarations[] = "size W, 9\nsize H, 5\ninput in, u8, W, H\ninput real, f32, W\nrdom k, -1, 3\n"
                                   "rdom i, 0, W\nrdom j, 0, H\n";

/* NOLINTBEGIN(bugprone-suspicious-missing-comma): the long ones take two lines. */
static const char *const kernels[] = {
    "boundary in, repeat_edge\ndef f(x, y) = sum(u16(in(x + k, y)))\ndef out(x, y) = sum(f(x, y + k))\noutput out, W, "
    "H",
    "boundary in, repeat_image\ndef out(x, y) = in(x - 20, y + 7)\noutput out, 40, H",
    "boundary in, mirror_image\ndef out(x, y) = in(x - 20, y + 7)\noutput out, 40, H",
    "boundary in, mirror_interior\ndef out(x, y) = in(x - 20, y + 7)\noutput out, 40, H",
    "boundary in, constant(7)\ndef out(x, y) = in(x - 2, y + 1)\noutput out, W + 4, H",
    "def f(x) = sum(in(x, j))\nboundary f, constant(3), W\ndef out(x) = f(x - 1) + f(2 * x)\noutput out, W",
    "def f(x) = sum(in(x, j))\nboundary f, mirror_image, W\ndef out(x) = f(x - 1) + f(2 * x)\noutput out, W",
    "def f(x) = sum(in(x, j))\ndef out(x) = f(W - 1 - x) + f(x / 2) + f(i32(in(x, 0)) % W)\noutput out, W",
    "def f(x) = sum(in(x % W, j))\ndef out(x, y) = f(y * W + x)\noutput out, W, H",
    "def at(x) = clamp(i32(in(x, 0)) - 120, 0, W - 1)\ndef f(x) = sum(in(x, j))\ndef out(x) = f(at(x))\noutput out, W",
    "def out(v) = 0\ndef out(in(i, j) / 8) += 1\noutput out, 20",
    "def h(v, y) = 0\ndef h(in(i, y), y) += 1\ndef out(x, y) = h(in(x, y), y)\noutput out, W, H",
    "def out(x) = f32(x)\ndef out(i) = out(i - 1) + real(i)\ndef next(x) = out(x + 1)\noutput out, W\noutput next, W",
    "def f(x) = {x, 1}\ndef f(i) = {f(i - 1)[1], f(i)[0] + f(i - 1)[0]}\ndef out(x) = f(x)[0] * 100 + f(x)[1]\noutput "
    "out, W",
    "def f(x) = {x, 1}\ndef f(clamp(f(i)[0], 0, 3)) = {f(i)[0] + 1, i}\ndef out(x) = f(x)[0] * 100 + f(x)[1]\noutput "
    "out, W",
    "def best(y) = argmax(in(i, y))\ndef out(y) = best(y)[0] * 256 + i32(best(y)[1])\noutput out, H",
    "rdom m, 0, 2\ndef out(x, y) = x + y\ndef out(i, j) += sum(out(i + k, j - 1) * maximum(out(m + k, j)))\noutput "
    "out, W, H",
    "def out(x) = 1\ndef out(x) = i <= x && in(i, 0) > 9 ? out(x) * 3 + i : out(x)\noutput out, W",
    "def out(x) = 1\ndef out(x) = i <= x ? out(x) * 3 + i : out(x)\noutput out, W",
    "def out(x, y) = 0\ndef out(x, x) = 5\noutput out, W, H",
    "def out(x) = real(x) - 1\napprox out(x) = real(x) + 1e9f\ndef out(x) += real(i)\napprox skip\noutput out, W",
    "def out() = sum(real(i) * (real(i) + 1e9f))\noutput out"};
/* NOLINTEND(bugprone-suspicious-missing-comma) */

static const struct frame_counts *run(sl_pipeline *p, const uint64_t *sizes, struct array *outputs)
{
    struct interpreter *in = interpreter_new(p->arena, p, (struct counted_boxes){0});
    struct frame_inputs frame = {
        .scalars = sizes, .inputs = test_inputs(p, sizes, 3), .approx_level = 12, .cancel_bits = 2};
    if (!interpreter_frame(in, &frame, outputs))
        fail_msg("%s", diag_message(p->diag));
    return interpreter_counts(in);
}

static void assert_alike(sl_pipeline *const pair[2], const uint64_t *sizes, const char *kernel)
{
    struct array *ours = test_empty_outputs(pair[0], sizes), *theirs = test_empty_outputs(pair[1], sizes);
    const struct frame_counts *expected = run(pair[0], sizes, ours), *counts = run(pair[1], sizes, theirs);
    for (int k = 0; k < pair[0]->outputs.count; k++)
        for (int64_t i = 0; i < array_count(&ours[k]); i++)
            if (!test_same_value(ours[k].type, array_get(&ours[k], i), array_get(&theirs[k], i)))
                fail_msg("element %d of output %d differs in\n%s", (int)i, k, kernel);
    assert_true(counts->approx_taken == expected->approx_taken && counts->approx_total == expected->approx_total);
    assert_int_equal(pair[0]->sites.count, pair[1]->sites.count);
    VEC_EACH(site, pair[0]->sites) {
        assert_string_equal(site->text, pair[1]->sites.at[site_at]->text);
        assert_int_equal(counts->sites[site_at].absorptions, expected->sites[site_at].absorptions);
    }
}

static void nests_give_what_their_functions_give(void **state)
{
    static const uint64_t sizes[][2] = {{9, 5}, {4, 3}, {1, 1}};
    for (int k = 0; k < COUNT_OF(kernels); k++) {
        sl_pipeline *pair[2];
        for (int has_blocks = 0; has_blocks < 2; has_blocks++) {
            sl_pipeline *p = pair[has_blocks] =
                test_statements(state, arena_format(*state, "%s%s", declarations, kernels[k]));
            if (has_blocks)
                algorithm_use_blocks(p);
            assert_true(test_finished(p)->sites.count == 0 || algorithm_watch(p, ""));
            assert_int_equal(p->blocks.count > 0, has_blocks);
        }
        for (int i = 0; i < COUNT_OF(sizes); i++)
            assert_alike(pair, sizes[i], kernels[k]);
    }
}

static void functions_stand_before_and_after_a_block(void **state)
{
    sl_pipeline *p = test_pipeline(state);
    sl_size(p, N, 6);
    sl_input(p, in, i32, N);
    sl_array(p, t, i32, N);
    sl_rdom(p, k, 0, 2);
    sl_def(p, twice(x) = 2 * in(x));
    sl_def(p, pairs(x) = sum(twice(x) + k));
    sl_for(p, i, 0, N) {
        sl_do(p, t(i) = sum(twice(i) * k));
        sl_for(p, j, i, N - i)
            sl_do(p, t(i) += pairs(j - i));
    }
    sl_boundary(p, t, repeat_edge);
    sl_def(p, out(x) = t(x + 1));
    sl_output(p, out, N);
    struct text text = {.arena = *state};
    algorithm_print(&text, test_finished(p));
    assert_contains(text.data, "array pairs: i32 extents(6)\n");
    assert_string_equal(strstr(text.data, "for x"), "for x(0, N)\n"
                                                    "    pairs_sum() = 0\n"
                                                    "    for k(0, 2)\n"
                                                    "        pairs_sum() = pairs_sum() + ((2 * in(x)) + k)\n"
                                                    "    pairs(x) = pairs_sum()\n"
                                                    "for i(0, N)\n"
                                                    "    t_sum() = 0\n"
                                                    "    for k(0, 2)\n"
                                                    "        t_sum() = t_sum() + ((2 * in(i)) * k)\n"
                                                    "    t(i) = t_sum()\n"
                                                    "    for j(i, N - i)\n"
                                                    "        t(i) = t(i) + pairs(j - i)\n"
                                                    "for x(0, N)\n"
                                                    "    out(x) = t(max(min(x + 1, N - 1), 0))\n");
    const struct array in = {TYPE_INDEX, 1, {3}, .data = (int32_t[]){1, 10, 100}};
    assert_memory_equal(test_interpret(p, (const uint64_t[]){3}, &in)->data, ((int32_t[]){66, 205, 205}),
                        3 * sizeof(int32_t));
}

/* Written into each other, the stages would have 3^40 reads. */
static void a_long_chain_of_stencils_is_stored_in_parts(void **state)
{
    sl_pipeline *p = test_statements(state, "array out, i32\noutput out\ndef u[0](x) = 1");
    for (int t = 1; t <= 40; t++) {
        sl_let(p, t);
        sl_def(p, u[t](x) = u[t - 1](x - 1) + u[t - 1](x) - u[t - 1](x + 1) + 1);
    }
    sl_do(p, out = u[40](0));
    assert_int_equal(array_get(test_interpret(test_finished(p), NULL, NULL), 0), 41);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(nests_give_what_their_functions_give),
                                       ARENA_TEST(functions_stand_before_and_after_a_block),
                                       ARENA_TEST(a_long_chain_of_stencils_is_stored_in_parts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
