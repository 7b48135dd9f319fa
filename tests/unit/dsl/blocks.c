/* Blocks: how they are built, what the interpreter makes of them, and how directives and checkers name their parts. */
#include "dsl/builder/builder.h"
#include "dsl/interpreter/interpreter.h"
#include "dsl/kernel/transfer.h"
#include "tests/helpers/c/algorithm.h"

#include <string.h>

static const char *printed(const sl_pipeline *p)
{
    struct text text = {.arena = p->arena};
    algorithm_print(&text, p);
    return text_string(&text);
}

static const char *numbers(struct arena *arena, const struct array *array)
{
    struct text text = {.arena = arena};
    for (int64_t i = 0; i < array_count(array); i++)
        text_format(&text, "%s%lld", i ? " " : "", (long long)array_get(array, i));
    return text_string(&text);
}

static void lu_in_place_is_what_c_computes(void **state)
{
    enum { N = 7 };
    sl_pipeline *p = test_pipeline(state);
    sl_size(p, n, 16);
    sl_input(p, a, f32, n, n);
    sl_for(p, k, 0, n)
        sl_for(p, i, k + 1, n - k - 1) {
            sl_do(p, a(k, i) /= a(k, k));
            sl_for(p, j, k + 1, n - k - 1)
                sl_do(p, a(j, i) -= a(k, i) * a(j, k));
        }
    test_finished(p);
    assert_string_equal(p->outputs.at[0]->name, "a.out");
    assert_ptr_equal(p->outputs.at[0]->result_of, p->inputs.at[0]);

    float a[N][N], before[N][N];
    for (int i = 0; i < N * N; i++)
        a[i / N][i % N] = (float)(i * 37 % 11) + (i % (N + 1) ? 0.0F : 50.0F);
    memcpy(before, a, sizeof a);
    const struct array input = {SL_F(32), 2, {N, N}, .data = before};
    const struct array *result = test_interpret(p, (const uint64_t[]){N}, &input);
    assert_memory_equal(before, a, sizeof a);
    for (int k = 0; k < N; k++)
        for (int i = k + 1; i < N; i++) {
            a[i][k] /= a[k][k];
            for (int j = k + 1; j < N; j++)
                a[i][j] -= a[i][k] * a[k][j];
        }
    assert_memory_equal(result->data, a, sizeof a);
}

static void statements_nest_as_those_of_c_do(void **state)
{
    sl_pipeline *p = test_pipeline(state);
    sl_const(p, i, 7);
    sl_count(p, steps, 3);
    sl_array(p, out, i32, 4);
    sl_array(p, s, i32);
    sl_do(p, s = 0);
    sl_for(p, rows : i, 0, 4)
        sl_if(p, i == 0)
            sl_do(p, out(i) = -1);
        else sl_if(p, i < 3) {
            sl_for(p, i, i, steps)
                sl_do(p, s += i);
            sl_do(p, out(i) = s);
        } else
            sl_do(p, out(i) = 9);
    sl_do(p, out(0) *= i);
    sl_output(p, out);
    assert_string_equal(printed(test_finished(p)), "kernel test\n"
                                                   "size steps: i32 from 0 to 3 reset 3\n"
                                                   "output out: i32 extents(4)\n"
                                                   "array s: i32 extents()\n"
                                                   "s() = 0\n"
                                                   "for rows: i(0, 4)\n"
                                                   "    if i == 0\n"
                                                   "        out(i) = -1\n"
                                                   "    else\n"
                                                   "        if i < 3\n"
                                                   "            for i(i, steps)\n"
                                                   "                s() = s() + i\n"
                                                   "            out(i) = s()\n"
                                                   "        else\n"
                                                   "            out(i) = 9\n"
                                                   "out(0) = out(0) * 7\n");
    assert_string_equal(numbers(*state, test_interpret(p, NULL, NULL)), "-7 6 15 9");
    assert_string_equal(numbers(*state, test_interpret(p, (const uint64_t[]){0}, NULL)), "-7 0 0 9");
}

static void counts_and_products_of_sizes(void **state)
{
    sl_pipeline *p = test_pipeline(state);
    algorithm_configure(p, &(struct setting){"steps", 5}, 1, NULL);
    sl_new_count(p, "steps", -3, 100, 1);
    sl_new_count(p, "first", INT32_MIN, INT32_MAX, -2);
    sl_size(p, w, 4);
    sl_size(p, h, 3);
    sl_input(p, a, i32, w * h - 1);
    sl_for(p, t, first, steps)
        sl_do(p, a(0) += t);
    const struct scalar *const *scalars = (const struct scalar *const *)test_finished(p)->scalars.at;
    assert_true(scalars[0]->least == -3 && scalars[0]->most == 5 && scalars[0]->reset == 5);
    assert_true(scalars[1]->least == INT32_MIN && (int64_t)scalars[1]->reset == -2);
    struct array a = array_for(*state, p->inputs.at[0], NULL);
    assert_int_equal(array_count(&a), 11);
    assert_int_equal(array_get(test_interpret(p, (const uint64_t[]){2, -2, 4, 3}, &a), 0), -3);
    assert_int_equal(array_get(test_interpret(p, (const uint64_t[]){-3, -2, 4, 3}, &a), 0), 0);
    assert_false(sizes_check(p, p->diag, (const uint64_t[]){1, 1, 1, 1}));
}

/* Every quick step of the interpreter, beside the same operator in a function. */
static void operators_mean_what_they_mean_in_functions(void **state)
{
    static const char *const types[] = {"u1", "i5", "u8", "i16", "i32", "u32", "i64", "u64", "f32", "f64"};
    static const char *const formulas[] = {"A + B",        "A - B",          "A * B",         "A / B",
                                           "A / 1",        "A % 1",          "min(A, B)",     "max(A, B)",
                                           "A < B",        "A <= B",         "A == B",        "A != B",
                                           "i8(A)",        "u64(A)",         "f32(A)",        "sat_u8(A)",
                                           "-A",           "abs(A)",         "A < B ? A : B", "i64(A) / 7",
                                           "i64(A) % 7",   "i8(A) >> u8(B)", "i8(A) & i8(B)", "i8(A) | i8(B)",
                                           "i8(A) ^ i8(B)"};
    for (int k = 0; k < COUNT_OF(types) * COUNT_OF(formulas); k++) {
        const struct array *results[2];
        for (int has_blocks = 0; has_blocks < 2; has_blocks++) {
            sl_pipeline *p =
                test_statements(state, arena_format(*state, "input in, %s, 2, 64", types[k % COUNT_OF(types)]));
            sl_bind(p, "A", sl_read(p, p->inputs.at[0], SL_LIST(sl_int(p, 0), sl_var(p, "x"))));
            sl_bind(p, "B", sl_read(p, p->inputs.at[0], SL_LIST(sl_int(p, 1), sl_var(p, "x"))));
            sl_parse(p, "def", arena_format(*state, "out(x) = %s", formulas[k / COUNT_OF(types)]));
            sl_output(p, out, 64);
            if (has_blocks)
                algorithm_use_blocks(p);
            assert_int_equal(test_finished(p)->blocks.count, has_blocks);
            results[has_blocks] = test_interpret(p, NULL, test_inputs(p, NULL, (uint64_t)k));
        }
        for (int i = 0; i < 64; i++)
            assert_true(test_same_value(results[0]->type, array_get(results[0], i), array_get(results[1], i)));
    }
}

static void only_the_chosen_operand_is_evaluated_and_a_shared_one_once(void **state)
{
    sl_pipeline *p = test_statements(state, "input a, i32, 4\narray out, i32, 4\noutput out\nfor i, 0, 4");
    sl_expr *i = sl_find_value(p, "i");
    sl_expr *value = sl_read(p, p->inputs.at[0], SL_LIST(sl_sub(p, i, sl_int(p, 1))));
    for (int k = 0; k < 60; k++) /* written out, it would have 3^60 reads */
        value = sl_select(p, sl_lt(p, value, sl_int(p, 1000)), sl_add(p, value, sl_int(p, 1)), value);
    sl_bind(p, "before", value);
    sl_do(p, out(i) = (i > 0 ? before : 0) + (i > 1 ? before : i == 0 ? 5 : 0));
    sl_end(p);
    const struct array a = {TYPE_INDEX, 1, {4}, .data = (int32_t[]){1, 2, 990, 4}};
    assert_string_equal(numbers(*state, test_interpret(test_finished(p), NULL, &a)), "5 61 124 2000");
}

static void a_fault_names_its_line_and_element(void **state)
{
    static const char *const cases[][3] = {
        {"input a, u8, 3, 2\nfor i, 0, 3\ndo a(i, 1) = a(i + 1, 1)\nend",
         "k.c:3: error: this reads a(3, 1), which is outside the array: it is a(3, 2)", "a[1][3]"},
        {"input a, u8, 3, 2\ndo a(0, -1) = 0", "k.c:2: error: this assigns to a(0, -1)", "a[-1][0]"},
        {"input a, u8\narray t, u8, 2\ndo t(0) = 1\ndo a() = t(1)",
         "k.c:4: error: this reads t(1) before it has a value", "t[1]"},
        {"array t, u8, 2, 2\noutput t\nfor i, 0, 2\ndo t(i, 0) = 1\nend",
         "k.c:1: error: nothing is assigned to t(0, 1)", "t[1][0]"}};
    for (int i = 0; i < 2 * COUNT_OF(cases); i++) {
        sl_pipeline *p = test_finished(test_statements(state, cases[i / 2][0]));
        p->has_c_indices = i % 2;
        assert_false(interpret(p, NULL, test_inputs(p, NULL, 1), test_empty_outputs(p, NULL)));
        assert_contains(diag_message(p->diag), cases[i / 2][1 + i % 2]);
    }
}

static void bad_blocks_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"for i, 0, 4\ndo a(i) = 0", "k.c:2: error: the body that begins here never ends"},
        {"end", "no body to close"},
        {"for i, 0, 4\nend\nelse", "follows no guard"},
        {"if 1\nend\nelse\nend\nelse", "follows no guard"},
        {"for i, 0, 4\nend\ndo a(i) = 0", "unknown name 'i'"},
        {"for i[1], 0, 2", "cannot be called 'i[1]'"},
        {"do a(0) = 0.5f", "'a' is i32, but this assignment gives it f32"},
        {"do a(0, 1) = 0", "has 1 dimension"},
        {"if a(0)", "must be a truth value"},
        {"rdom k, 0, 2\ndo a(k) = 0", "'k' is not the counter of a loop"},
        {"for i, 0, 4\ndo a(i) = sum(a(i))", "'i' is the counter of a loop around it"},
        {"def f(x) = x\ndo f(0) = 1", "'f' is a function, and cannot be assigned to"},
        {"def f(x) = a(x)\ndo a(0) = f(1)", "after the function 'f' has read it, on line 2"},
        {"def f(x) = x\ndo a(0) = f(1)\ndef f(0) = 1", "'f' is updated after 'a' has read it"},
        {"for i, 0, 4\ndef f(x) = x", "defined inside a loop"},
        {"array t, i32, 2\ndef t(x) = x", "with sl_do"},
        {"array t, i32, 2\noutput t", "nothing is assigned to the array 't'"},
        {"array t, i32, 2\noutput t, 3", "has other extents"},
        {"array t, i32\ndo t = 1", "has no output"},
        {"size w, 65536\narray t, u8, w * w", "is 4294967296"},
        {"size w, 4\ndef f(x) = x\noutput f, w * w", "k.c:4: error: extent 0 of 'f' is not a simple expression"},
        {"count n, 4\ndef f(x) = x\noutput f, 4", "the count 'n' is for the loops of blocks"},
        {"state s, i32, 0, 4\nnext s, a\ndo a(0) = 1", "'s' is a state"},
        {"boundary a, continuous\ndo a(0) = 1", "'a' is continuous"},
        {"port a, stream\ndo a(0) += 1", "both read and assigned to"},
        {"def f(x) = x\napprox f(x) = f(x - 1)\ndo a(0) = f(3)", "cannot reuse its earlier points"},
        {"def f(x) = x\ndef f(0) = 1\ndo a(0) = f(a(1))", "'f' is needed at up to"},
        {"do a(0) = 1\nschedule store(a)", "store(a) has no meaning"},
        {"for i, 0, 4\ndo a(i) = 1\nend\nschedule unroll(b, i)", "a directive can be for test, a"},
        {"for i, 0, 4\ndo a(i) = 1\nend\nschedule unroll(a, i[2])", "'a' has no loop 'i[2]'"},
        {"for l: i, 0, 4\ndo a(i) = 1\nend\nschedule reorder(a, i, l)", "'i' and 'l' are the same loop"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        sl_pipeline *p = test_statements(state, arena_format(*state, "input a, i32, 4\n%s", cases[i][0]));
        assert_false(algorithm_finish(p));
        assert_int_equal(p->diag->status, STATUS_BAD_INPUT);
        assert_contains(diag_message(p->diag), cases[i][1]);
    }
    sl_pipeline *p = test_statements(state, "input a, i32, 4");
    sl_expr *i = sl_begin_loop(p, "i", NULL, sl_int(p, 0), sl_int(p, 4));
    sl_end(p);
    sl_assign(p, p->inputs.at[0], SL_LIST(i), i);
    assert_contains(diag_message(p->diag), "'i' is used after the end of its loop");
}

static void a_stream_that_is_only_assigned_to_has_no_input_side(void **state)
{
    sl_pipeline *p = test_finished(test_statements(
        state, "input out, i32, 3\nport out, stream\nfor i, 0, 3\ndo out(i) = i\nend\nschedule vectorize(out, i, 3)"));
    assert_true(p->inputs.count == 0 && p->outputs.count == 1 && !p->outputs.at[0]->result_of);
    assert_string_equal(p->outputs.at[0]->name, "out.out");
    assert_string_equal(p->outputs.at[0]->identifier, "out");
    assert_ptr_equal(p->directives.at[0].func, p->outputs.at[0]);
    assert_string_equal(numbers(*state, test_interpret(p, NULL, NULL)), "0 1 2");
}

static const char nests[] = "input a, f32, 4, 4\ninput b, f32, 4\narray unused, f32, 4\n"
                            "for gone: j, 0, 4\ndo unused(j) = b(j) + 1\nend\n"
                            "for i, 0, 4\n"
                            "for fill: j, 0, i\nfor k, 0, j\ndo a(j, i) += b(k)\nend\nend\n"
                            "for j, 0, 4\nif b(j) - 1 > 0\ndo b(j) -= 2\nend\nend\n"
                            "end";

static const char *spellings(const sl_pipeline *p, int count, struct rvar *const *counters)
{
    struct text text = {.arena = p->arena};
    for (int i = 0; i < count; i++)
        text_format(&text, "%s%s", i ? " " : "", loop_spelling(p->arena, p, counters[i]));
    return text_string(&text);
}

static sl_pipeline *transferred(sl_pipeline *p)
{
    struct text bytes = {.arena = p->arena};
    algorithm_pack(&bytes, p);
    sl_pipeline *copy = algorithm_unpack(p->arena, p->diag, bytes.data, bytes.length);
    assert_true(copy && algorithm_verify(copy));
    assert_string_equal(printed(copy), printed(p));
    return copy;
}

static void directives_name_loops_within_their_scope(void **state)
{
    /* A schedule, its scope, and the loops of its first variable. */
    static const char *const cases[][3] = {{"unroll(test, j)", "i j[2] k j[3]", "j[2] j[3]"},
                                           {"unroll(test, j[3])", "i j[2] k j[3]", "j[3]"},
                                           {"unroll(b, j)", "i j[3]", "j[3]"},
                                           {"unroll(a, fill)", "i j[2] k", "j[2]"},
                                           {"tile(test, j[1], 2, k, 2)", "i j[2] k j[3]", "k"},
                                           {"unroll(gone, j); unroll(unused, j); serial(fill, i)", "i j[2] k", "i"},
                                           {"parallel(fill, 2)", "i j[2] k", NULL}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        sl_pipeline *p = transferred(
            test_finished(test_statements(state, arena_format(*state, "%s\nschedule %s", nests, cases[i][0]))));
        for (int round = 0; round < 2; round++) {
            assert_int_equal(p->directives.count, 1);
            const struct directive *directive = p->directives.at;
            assert_string_equal(spellings(p, directive->loops.count, directive->loops.at), cases[i][1]);
            if (cases[i][2])
                assert_string_equal(spellings(p, directive->vars.at->loops.count, directive->vars.at->loops.at),
                                    cases[i][2]);
            assert_true(algorithm_reschedule(p, cases[i][0], NOWHERE));
        }
    }
}

static void checkers_are_chosen_by_array_label_or_kernel(void **state)
{
    static const char *const cases[][2] = {
        {"test", "a(j, i) += b(k);b(j) - 1;b(j) -= 2;"}, {"fill", "a(j, i) += b(k);"}, {"b,unused", "b(j) -= 2;"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        sl_pipeline *p = transferred(test_finished(test_statements(state, nests)));
        assert_true(algorithm_watch(p, cases[i][0]));
        struct text watched = {.arena = *state};
        VEC_EACH(site, p->sites)
            text_format(&watched, "%s%s", site->is_watched ? site->text : "", site->is_watched ? ";" : "");
        assert_string_equal(watched.data, cases[i][1]);
    }
}

static const struct frame_counts *counted(sl_pipeline *p, struct frame_inputs frame, struct array *outputs)
{
    struct interpreter *in = interpreter_new(p->arena, p, (struct counted_boxes){0});
    assert_true(interpreter_frame(in, &frame, outputs));
    return interpreter_counts(in);
}

static void a_site_counts_each_time_that_it_is_evaluated(void **state)
{
    sl_pipeline *p = test_finished(
        test_statements(state, "array out, f32, 10\noutput out\nfor t, 0, 3\nfor i, 0, 10\n"
                               "do out(9 - i) = (i < 4 ? f32(t + 1) - f32(t + 1) : 1.0f) + 1e20f\nend\nend"));
    assert_true(algorithm_watch(p, ""));
    const struct site_counts *sites =
        counted(p, (struct frame_inputs){.cancel_bits = 10}, test_empty_outputs(p, NULL))->sites;
    assert_true(sites[0].cancellations == 12 && sites[0].worst_bits == 24 && sites[0].first[0] == 6);
    assert_true(sites[1].absorptions == 18 && sites[1].first[0] == 0);
}

static void a_choice_draws_by_the_counters_around_it(void **state)
{
    sl_pipeline *p = test_pipeline(state);
    sl_array(p, out, u1, 50, 4);
    sl_output(p, out);
    sl_for(p, y, -2, 4)
        sl_for(p, x, 0, 50)
            sl_unless_approx(p)
                sl_do(p, out(x, y + 2) = 0);
            else
                sl_do(p, out(x, y + 2) = 1);
    p = transferred(test_finished(p));
    uint8_t levels[4 * 50];
    for (int i = 0; i < COUNT_OF(levels); i++)
        levels[i] = (uint8_t)(i % APPROX_LEVELS);
    const struct level_map map = {2, {0, -2}, {50, 4}, levels};
    for (int has_map = 0; has_map < 2; has_map++) {
        struct array *out = test_empty_outputs(p, NULL);
        const struct frame_counts *counts = counted(
            p, (struct frame_inputs){.approx_level = 8, .approx_seed = 5, .level_maps = has_map ? &map : NULL}, out);
        int taken = 0;
        for (int32_t i = 0; i < COUNT_OF(levels); i++) {
            int draw = approx_draw(p->approximations.at[0], 5, 0, 2, (const int32_t[]){i % 50, i / 50 - 2});
            assert_int_equal(array_get(out, i), draw < (has_map ? levels[i] : 8));
            taken += (int)array_get(out, i);
        }
        assert_true(taken > 0 && counts->approx_taken == taken && counts->approx_total == COUNT_OF(levels));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(lu_in_place_is_what_c_computes),
        ARENA_TEST(statements_nest_as_those_of_c_do),
        ARENA_TEST(counts_and_products_of_sizes),
        ARENA_TEST(operators_mean_what_they_mean_in_functions),
        ARENA_TEST(only_the_chosen_operand_is_evaluated_and_a_shared_one_once),
        ARENA_TEST(a_fault_names_its_line_and_element),
        ARENA_TEST(bad_blocks_are_refused),
        ARENA_TEST(a_stream_that_is_only_assigned_to_has_no_input_side),
        ARENA_TEST(directives_name_loops_within_their_scope),
        ARENA_TEST(checkers_are_chosen_by_array_label_or_kernel),
        ARENA_TEST(a_site_counts_each_time_that_it_is_evaluated),
        ARENA_TEST(a_choice_draws_by_the_counters_around_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
