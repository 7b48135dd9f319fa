/* The precision checkers in the language: which sites a kernel has, and what the interpreter counts at them. */
#include "dsl/builder/builder.h"
#include "dsl/interpreter/interpreter.h"
#include "tests/helpers/c/algorithm.h"

#include <math.h>

static const char *listed(const sl_pipeline *p)
{
    struct text text = {.arena = p->arena};
    VEC_EACH(site, p->sites)
        text_format(&text, "%d %s%s: %s\n", site->where.line, site->is_watched ? "*" : "",
                    (site->func->owner ? site->func->owner : site->func)->name, site->text);
    return text_string(&text);
}

static const char kernel[] = "input a, f32, 8\nrdom k, 0, 2\n"
                             "def dead(x) = a(x) + 1\n"
                             "def d(x) = a(x + 1) - 1 > a(x) + 2 ? (a(x) - 1) * 2 + sum(a(k) - 3) : absd(a(x), -a(0))\n"
                             "def e(x) = sum(a(k) + x) * sum(a(k) + x) * (0.5f + 1)\n"
                             "def e(x) -= d(x) % 2\n"
                             "output e, 4";

static void each_sign_and_sum_of_the_source_is_a_site(void **state)
{
    sl_pipeline *p = test_finished(test_statements(state, kernel));
    assert_true(algorithm_watch(p, "e"));
    assert_string_equal(listed(p),
                        "4 d: a(x + 1) - 1\n4 d: a(x) + 2\n4 d: a(x) - 1\n4 d: a(k) - 3\n4 d: sum(a(k) - 3)\n"
                        "4 d: (a(x) - 1) * 2 + sum(a(k) - 3)\n5 *e: a(k) + x\n5 *e: sum(a(k) + x)\n"
                        "5 *e: a(k) + x\n5 *e: sum(a(k) + x)\n6 *e: e(x) -= d(x) % 2\n");
}

static void a_built_program_has_sites_too(void **state)
{
    sl_pipeline *p = sl_at(test_pipeline(state), "k.c", 3);
    sl_expr *x = sl_var(p, "x");
    sl_expr *k = sl_new_rvar(p, "k", sl_int(p, 0), sl_int(p, 4));
    sl_expr *power = sl_cast(p, SL_F(64), x);
    for (int i = 0; i < 60; i++) /* written out, it would have 2^60 factors */
        power = sl_mul(p, power, power);
    sl_func *f = sl_new_func(p, "f");
    sl_define(p, f, SL_LIST(x), sl_sub(p, sl_sum(p, sl_cast(p, SL_F(64), k)), power));
    sl_set_output(p, f, SL_LIST(sl_int(p, 2)));
    assert_contains(listed(test_finished(p)), "3 f: sum(f64(k))\n3 f: f_sum() - (((");
}

static void watching_nothing_is_an_error(void **state)
{
    static const char *const cases[][3] = {{"def f(x) = x + 1\noutput f, 4", "", "adds and subtracts no floats"},
                                           {kernel, "d,ee", "'ee', which is not a function"},
                                           {kernel, "a,dead", "the functions that can be checked: d, e"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        sl_pipeline *p = test_finished(test_statements(state, cases[i][0]));
        assert_false(algorithm_watch(p, cases[i][1]));
        assert_contains(diag_message(p->diag), cases[i][2]);
    }
}

static const struct site_counts *counted(sl_pipeline *p, struct frame_inputs frame)
{
    assert_true(algorithm_watch(p, ""));
    struct interpreter *in = interpreter_new(p->arena, p, (struct counted_boxes){0});
    assert_true(interpreter_frame(in, &frame, test_empty_outputs(p, NULL)));
    return interpreter_counts(in)->sites;
}

static void events_are_as_defined(void **state)
{
    static const struct {
        int bits;
        double a, b;
        int cancellations, absorptions, worst_bits;
    } cases[] = {
        {32, 1, 1 - 0x1p-10, 0, 0, 10},
        {32, 1, 1 - 0x1p-11, 1, 0, 11},
        {32, 1, 1, 1, 0, 24},
        {32, 1, -1, 0, 0, 0},
        {32, 1, 0x1p-23, 0, 0, 1},
        {32, 0x1p-24, -1, 0, 1, 0},
        {32, 1, 0, 0, 0, 0},
        {32, -0.0, 1, 0, 0, 0},
        {32, INFINITY, 1, 0, 0, 0},
        {32, 1, NAN, 0, 0, 0},
        {32, 0x1p-140, 1, 0, 1, 0},
        {32, 0x1p-140, 0x1p-140, 0, 0, 0},
        {64, 1, -0x1p-52, 0, 0, 0},
        {64, 1, -0x1p-53, 0, 1, 0},
        {64, 2, 2, 1, 0, 53},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *lines = arena_format(*state, "input in, f%d, 2\ndef d() = in(0) - in(1)\noutput d", cases[i].bits);
        sl_pipeline *p = test_finished(test_statements(state, lines));
        struct array in = array_for(*state, p->inputs.at[0], NULL);
        array_set(&in, 0, value_of_real(in.type, cases[i].a));
        array_set(&in, 1, value_of_real(in.type, cases[i].b));
        const struct site_counts *counts = counted(p, (struct frame_inputs){.inputs = &in, .cancel_bits = 10});
        assert_int_equal(counts->cancellations, cases[i].cancellations);
        assert_int_equal(counts->absorptions, cases[i].absorptions);
        assert_int_equal(counts->worst_bits, cases[i].worst_bits);
    }
}

/* d is read three times over, under a choice that never takes it, and is computed a column at a time. */
static void each_point_counts_once_and_the_first_is_in_memory_order(void **state)
{
    sl_pipeline *p = test_finished(
        test_statements(state, "def d(x, y) = f32(x + y + 1) - 31\n"
                               "def out(x, y) = x > 9 ? d(x - 1, y) * d(x, y) * d(x + 1, y) : 0\noutput out, 3, 50"));
    const struct site_counts *counts = counted(p, (struct frame_inputs){.cancel_bits = 10});
    assert_int_equal(counts->cancellations, 5);
    assert_int_equal(counts->first[0], 3);
    assert_int_equal(counts->first[1], 27);
}

/* 0 + 1 is no event, 1 - 1 cancels, 0 + 1 is none again, and 1 + 2^-30 absorbs. */
static void a_sum_counts_each_addition(void **state)
{
    static const float terms[] = {1, -1, 1, 0x1p-30F};
    sl_pipeline *p = test_pipeline(state);
    sl_table(p, w, f32, terms, 4);
    sl_rdom(p, k, 0, 4);
    sl_def(p, out(x, y) = sum(w(k) * (1 << y)) * x);
    sl_output(p, out, 10, 3);
    const struct site_counts *counts = counted(test_finished(p), (struct frame_inputs){.cancel_bits = 10});
    assert_int_equal(counts->cancellations, 3);
    assert_int_equal(counts->absorptions, 3);
}

static void a_site_counts_only_where_its_body_is_taken(void **state)
{
    sl_pipeline *p = test_finished(
        test_statements(state, "def f(x) = f32(x + 1) - (x + 1)\napprox f(x) = f32(x + 1) + 1e20f\noutput f, 1000"));
    const struct site_counts *counts = counted(p, (struct frame_inputs){.cancel_bits = 10, .approx_level = 8});
    int64_t taken = 0;
    for (int32_t x = 0; x < 1000; x++)
        taken += approx_draw(p->approximations.at[0], 0, 0, 1, &x) < 8;
    assert_int_equal(counts[0].cancellations, 1000 - taken);
    assert_int_equal(counts[1].absorptions, taken);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(each_sign_and_sum_of_the_source_is_a_site),
        ARENA_TEST(a_built_program_has_sites_too),
        ARENA_TEST(watching_nothing_is_an_error),
        ARENA_TEST(events_are_as_defined),
        ARENA_TEST(each_point_counts_once_and_the_first_is_in_memory_order),
        ARENA_TEST(a_sum_counts_each_addition),
        ARENA_TEST(a_site_counts_only_where_its_body_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
