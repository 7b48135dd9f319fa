/* The notation and the builder: what they accept, and what they make of it. */
#include "tests/helpers/c/algorithm.h"

#include <float.h>
#include <math.h>
#include <string.h>

static const char *printed(const sl_pipeline *p)
{
    struct text text = {.arena = p->arena};
    algorithm_print(&text, p);
    return text_string(&text);
}

static void expressions_are_typed_by_the_rules(void **state)
{
    static const char *const cases[][3] = {
        {"a + 1", "u8", "a + u8(1)"},
        {"a + w", "u16", "u16(a) + w"},
        {"w * s", "i16", "i16(w) * i16(s)"},
        {"a + f", "f32", "f32(a) + f"},
        {"f * 0.5", "f32", "f * f32(0.5)"},
        {"a * 0.5", "f64", "f64(a) * f64(0.5)"},
        {"f * (1.0 / 4)", "f32", "f * f32(0.25)"},
        {"abs(s)", "u8", "abs(s)"},
        {"absd(s, w)", "u16", "absd(i16(s), i16(w))"},
        {"a << w", "u8", "a << w"},
        {"1 << a", "u8", "u8(1) << a"},
        {"a >> -1", "u8", "a >> -1"},
        {"a > 3 ? 255 : 0", "i32", "select(u8(3) < a, 255, 0)"},
        {"a > 3 ? 1 : 0.5", "f64", "select(u8(3) < a, f64(1), f64(0.5))"},
        {"a + (2 > 1 ? 7 : 300)", "u8", "a + u8(7)"},
        {"1 ? a : w", "u16", "u16(a)"},
        {"!(a == 0) && 1", "u1", "~(a == u8(0)) & u1(1)"},
        {"sqrt(a)", "f32", "sqrt(f32(a))"},
        {"exp(a) + log(f)", "f32", "exp(f32(a)) + log(f)"},
        {"pow(a, 0.5)", "f32", "pow(f32(a), f32(0.5))"},
        {"f * pow(2, -2.0)", "f32", "f * f32(0.25)"},
        {"f * cos(0.0f) + tanh(sin(0))", "f32", "(f * f32(1)) + f32(0)"},
        {"f % 2", "f32", "f - (f32(2) * floor(f / f32(2)))"},
        {"clamp(s, -1, 5)", "i8", "max(min(s, i8(5)), i8(-1))"},
        {"min(a, w, 3)", "u16", "min(u16(a), min(w, u16(3)))"},
        {"a | a ^ a & 1 + 2 * 3", "u8", "a | (a ^ (a & u8(7)))"},
        {"x - 1 - 2", "i32", "(x - 1) - 2"},
        {"-7 / 2 * 10 + -7 % 2", "i32", "-39"},
        {"(1 << 100) / (1 << 98) + 010 + 0b11 + 0x1eUL", "i32", "45"},
        {"u64(0xffffffffffffffff)", "u64", "u64(18446744073709551615)"},
        {"i64(a) + 65536 * 65536", "i64", "i64(a) + i64(4294967296)"},
        {"u8(-1) + sat_u8(-1)", "u8", "u8(255)"},
        {"0x1.8p1f", "f32", "f32(3)"},
        {"{a, f}[1]", "f32", "f"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        sl_pipeline *p = test_finished(test_statements(
            state,
            arena_format(
                *state,
                "param a, u8, 0\nparam w, u16, 0\nparam s, i8, 0\nparam f, f32, 0\ndef out(x) = %s\noutput out, 1",
                cases[i][0])));
        assert_contains(printed(p),
                        arena_format(*state, "out: %s extents(1)\n    out(x) = %s\n", cases[i][1], cases[i][2]));
    }
}

static void the_builder_says_what_the_notation_says(void **state)
{
    static const int16_t weights[] = {1, -2, 1};
    sl_pipeline *p = test_pipeline(state);
    sl_size(p, W, 64);
    sl_input(p, in, u8, W);
    sl_boundary(p, in, constant(9));
    sl_param(p, gain, i16, -2);
    sl_table(p, w, i16, weights, 3);
    sl_rdom(p, k, 0, 3);
    sl_def(p, out(x) = sum(w(k) * in(x + k - 1)));
    sl_def(p, out(x) *= gain);
    sl_output(p, out, W);
    sl_schedule(p, tile(out, x, 16, k, 2), parallel(out, 2));

    sl_pipeline *q = test_pipeline(state);
    sl_expr *width = sl_new_size(q, "W", sl_int(q, 64));
    sl_func *in = sl_new_input(q, "in", SL_U(8), SL_LIST(width));
    sl_set_boundary(q, in, SL_CONSTANT, sl_int(q, 9), 0, NULL);
    sl_expr *gain = sl_new_param(q, "gain", SL_I(16), sl_int(q, -2));
    sl_func *w = sl_new_table(q, "w", SL_I(16), SL_DATA(weights), SL_LIST(sl_int(q, 3)));
    sl_expr *k = sl_new_rvar(q, "k", sl_int(q, 0), sl_int(q, 3));
    sl_expr *x = sl_var(q, "x");
    sl_func *out = sl_new_func(q, "out");
    sl_expr *tap = sl_read(q, in, SL_LIST(sl_sub(q, sl_add(q, x, k), sl_int(q, 1))));
    sl_define(q, out, SL_LIST(x), sl_sum(q, sl_mul(q, sl_read(q, w, SL_LIST(k)), tap)));
    sl_define(q, out, SL_LIST(x), sl_mul(q, sl_read(q, out, SL_LIST(x)), gain));
    sl_set_output(q, out, SL_LIST(width));
    sl_add_directive(q, SL_TILE, out, 2, (sl_loop[]){{"x", 16}, {"k", 2}});
    sl_add_directive(q, SL_PARALLEL, out, 1, (sl_loop[]){{NULL, 2}});

    assert_string_equal(printed(test_finished(p)), printed(test_finished(q)));
    assert_contains(printed(p), "out_sum(x) = out_sum(x) + (w(k) * i16(in((x + k) - 1))) over k");
    assert_string_equal(func_extent_name(in, 0), "W");
    assert_ptr_equal(q->directives.at[0].vars.at[1].rvar, q->rvars.at[0]);
    assert_int_equal(q->directives.at[1].count, 2);
}

static void c_generates_stages(void **state)
{
    sl_pipeline *p = test_pipeline(state);
    sl_const(p, N, 8);
    const float half = 0.5F;
    const double third = 1.0 / 3;
    sl_let(p, half);
    sl_let(p, third);
    sl_input(p, u[0], f32, N + 2);
    sl_def(p, u_2(x) = u[0](x));
    for (int t = 1; t <= 2; t++) {
        sl_let(p, t);
        sl_schedule(p, store(u[t]));
        sl_def(p, u[t](x) = u[t - 1](x + 1) * half + third);
    }
    sl_def(p, unused(x) = min(FLT_MAX, INFINITY));
    sl_output(p, u[2], N);
    sl_output(p, u_2, N);
    test_finished(p);
    assert_contains(printed(p), "u[2](x) = (u[1](x + 1) * f32(0.5)) + f32(0.333333343)");
    assert_null(strstr(printed(p), "unused"));
    assert_null(func_extent_name(p->inputs.at[0], 0));
    assert_string_equal(test_func(p, "u_2")->identifier, "u_2");
    assert_string_equal(test_func(p, "u[2]")->identifier, "u_2_2");
    assert_string_equal(p->directives.at[1].text, "store(u[2])");
}

static void a_kernels_names_hide_built_in_ones(void **state)
{
    sl_pipeline *p = test_finished(
        test_statements(state, "def sum(x) = x\ndef exp(u8) = sum(u8) + 1\ndef out(x) = exp(x)\noutput out, 2"));
    assert_contains(printed(p), "exp(u8) = sum(u8) + 1");
}

static void equal_expressions_are_one(void **state)
{
    sl_pipeline *p = test_finished(test_statements(
        state, "input in, u8, 9\nrdom k, 0, 3\ndef out(x) = sum(in(x + k)) * sum(in(x + k))\noutput out, 2"));
    const sl_expr *product = test_func(p, "out")->definitions.at[0]->values[0];
    assert_ptr_equal(product->args[0], product->args[1]);
    assert_int_equal(p->funcs.count, 3);
}

static void a_reduction_takes_the_variables_inside_it(void **state)
{
    const char *text = printed(
        test_finished(test_statements(state, "input in, i32, 9, 9\nrdom i, 0, 3\nrdom j, 0, 4\ndef out(x, y) = "
                                             "sum(in(j, i) + y) + sum(j * maximum(in(i, j) + x))\noutput out, 2, 2")));
    assert_contains(text, "out_sum(y) = out_sum(y) + (in(j, i) + y) over i, j\n");
    assert_contains(text, "out_maximum(x) = max(out_maximum(x), in(i, j) + x) over i, j\n");
    assert_contains(text, "out_sum_2(x) = out_sum_2(x) + (j * out_maximum(x)) over j\n");
}

static void schedule_text_is_forgiving(void **state)
{
    sl_pipeline *p = test_statements(state, "rdom k, 0, 8\ndef out(x, y) = sum(x + k)\noutput out, 8, 8");
    sl_parse(sl_at(p, "s.txt", 1), "schedule",
             "\xef\xbb\xbfversion 1\r\n# lanes\r\nvectorize(out, y, 2 * 2);; // four\r\n\r\n/* a\nb */ unroll(out,\n "
             "k)\rreorder(out, k, y, x)");
    test_finished(p);
    assert_int_equal(p->directives.count, 3);
    assert_string_equal(p->directives.at[0].text, "vectorize(out, y, 4)");
    assert_int_equal(p->directives.at[0].vars.at[0].dim, 1);
    assert_int_equal(p->directives.at[0].where.line, 3);
    assert_int_equal(p->directives.at[1].where.line, 6);
    assert_int_equal(p->directives.at[2].where.line, 8);
}

static void the_verifier_sees_damage(void **state)
{
    const char *kernel = "input in, u8, 9\ndef f(x) = in(x) + 1\ndef out(x) = f(x)\noutput out, 2";
    sl_pipeline *p = test_finished(test_statements(state, kernel));
    test_func(p, "f")->definitions.at[0]->values[0]->args[1]->type = SL_U(9);
    assert_false(algorithm_verify(p));
    p = test_finished(test_statements(state, kernel));
    test_func(p, "out")->producers.count = 0;
    assert_false(algorithm_verify(p));
    assert_int_equal(p->diag->status, STATUS_FAILURE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(expressions_are_typed_by_the_rules),
        ARENA_TEST(the_builder_says_what_the_notation_says),
        ARENA_TEST(c_generates_stages),
        ARENA_TEST(a_kernels_names_hide_built_in_ones),
        ARENA_TEST(equal_expressions_are_one),
        ARENA_TEST(a_reduction_takes_the_variables_inside_it),
        ARENA_TEST(schedule_text_is_forgiving),
        ARENA_TEST(the_verifier_sees_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
