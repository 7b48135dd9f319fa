/* The interpreter over frames: state, continuous inputs and loaded tables, against loops written out here. */
#include "dsl/interpreter/interpreter.h"
#include "tests/helpers/c/algorithm.h"

static struct interpreter *started(const sl_pipeline *p)
{
    return interpreter_new(p->arena, p, (struct counted_boxes){0});
}

static int64_t number_at(const struct array *array, int64_t at)
{
    return (int64_t)array_get(array, at);
}

static void a_state_holds_the_previous_frame(void **state)
{
    sl_pipeline *p = test_finished(test_statements(
        state, "input in, u8, 5\nstate mean, u8, 7, 5\nboundary mean, repeat_edge\nstate old, u8, 1, 5\n"
               "state older, u8, 2, 5\nstate frames, u16, 100\n"
               "def mixed(x) = u8((u16(mean(x + 1)) + in(x)) / 2)\ndef counted() = frames() + 1\n"
               "next mean, mixed\nnext old, in\nnext older, old\nnext frames, counted\n"
               "def out(x) = i32(mean(x)) + 1000 * i32(older(x)) + 1000000 * i32(frames())\noutput out, 3"));
    struct interpreter *in = started(p);
    int64_t mean[6] = {7, 7, 7, 7, 7, 7};
    const struct array *sent[5];
    for (int frame = 0; frame < 5; frame++) {
        sent[frame] = test_inputs(p, NULL, (uint64_t)frame + 1);
        struct array *out = test_empty_outputs(p, NULL);
        assert_true(interpreter_frame(in, &(struct frame_inputs){.inputs = sent[frame]}, out));
        for (int x = 0; x < 3; x++) {
            int64_t older = frame < 2 ? 2 - frame : number_at(sent[frame - 2], x);
            assert_int_equal(number_at(out, x), mean[x] + 1000 * older + 1000000L * (100 + frame));
        }
        for (int x = 0; x < 5; x++)
            mean[x] = (mean[x + 1] + number_at(sent[frame], x)) / 2;
        mean[5] = mean[4];
    }
}

static void a_state_is_reset_when_its_extents_change(void **state)
{
    sl_pipeline *p = test_finished(test_statements(
        state, "size W, 4\nsize H, 4\nstate age, u8, 3, W\ndef out(x) = age(x) + 1\nnext age, out\noutput out, W"));
    static const uint64_t sizes_and_age[][3] = {{4, 4, 4}, {4, 1, 5}, {2, 1, 4}, {2, 1, 5}, {4, 1, 4}};
    struct interpreter *in = started(p);
    for (int frame = 0; frame < COUNT_OF(sizes_and_age); frame++) {
        struct array *out = test_empty_outputs(p, sizes_and_age[frame]);
        assert_true(interpreter_frame(in, &(struct frame_inputs){.scalars = sizes_and_age[frame]}, out));
        assert_int_equal(array_get(out, 1), sizes_and_age[frame][2]);
    }
}

/* Blocks shorter than the filter, of changing lengths, and a filter that grows. */
static void a_continuous_input_has_no_seams(void **state)
{
    sl_pipeline *p = test_finished(
        test_statements(state, "size N, 40\nsize T, 19\ninput in, i16, 2, N\nboundary in, continuous\nrdom k, 0, T\n"
                               "def out(c, n) = sum(i32(in(c, 2 * n + 1 - k)) * (k + 1))\noutput out, 2, N / 2"));
    static const uint64_t sizes[][2] = {{2, 1}, {4, 2}, {40, 3}, {2, 19}, {2, 19}, {6, 19}, {30, 7}, {2, 19}};
    int64_t stream[200] = {0};
    int64_t start = 0;
    struct interpreter *in = started(p);
    for (int frame = 0; frame < COUNT_OF(sizes); frame++) {
        const struct array *block = test_inputs(p, sizes[frame], (uint64_t)frame + 1);
        for (int64_t i = 0; i < array_count(block); i++)
            stream[2 * start + i] = number_at(block, i);
        struct array *out = test_empty_outputs(p, sizes[frame]);
        assert_true(interpreter_frame(in, &(struct frame_inputs){.scalars = sizes[frame], .inputs = block}, out));
        for (int64_t i = 0; i < array_count(out); i++) {
            int64_t newest = start + i / 2 * 2 + 1;
            int64_t expected = 0;
            for (int64_t k = 0; k < (int64_t)sizes[frame][1] && k <= newest; k++)
                expected += stream[2 * (newest - k) + i % 2] * (k + 1);
            assert_int_equal(number_at(out, i), expected);
        }
        start += (int64_t)sizes[frame][0];
    }
}

static void rows_of_another_length_have_no_past(void **state)
{
    sl_pipeline *p = test_finished(test_statements(
        state, "size W, 4\ninput in, u8, W, 1\nboundary in, continuous\ndef out() = in(0, -1)\noutput out"));
    static const uint64_t width_and_past[][2] = {{4, 0}, {4, 1}, {2, 0}, {2, 3}};
    struct interpreter *in = started(p);
    for (int frame = 0; frame < COUNT_OF(width_and_past); frame++) {
        const uint64_t *sizes = width_and_past[frame];
        struct array block = array_for(*state, p->inputs.at[0], sizes);
        array_set(&block, 0, (uint64_t)frame + 1);
        struct array *out = test_empty_outputs(p, sizes);
        assert_true(interpreter_frame(in, &(struct frame_inputs){.scalars = sizes, .inputs = &block}, out));
        assert_int_equal(array_get(out, 0), width_and_past[frame][1]);
    }
}

static void a_second_boundary_holds_on_the_other_sides(void **state)
{
    sl_pipeline *p =
        test_finished(test_statements(state, "input in, u8, 2, 2\nboundary in, continuous\nboundary in, constant(9)\n"
                                             "def out(x, y) = in(x - 1, y - 1)\noutput out, 3, 4"));
    static const uint8_t expected[][12] = {{9, 0, 0, 9, 1, 2, 9, 3, 4, 9, 9, 9}, {9, 3, 4, 9, 5, 6, 9, 7, 8, 9, 9, 9}};
    struct interpreter *in = started(p);
    struct array block = array_for(*state, p->inputs.at[0], NULL);
    for (int frame = 0; frame < 2; frame++) {
        for (int i = 0; i < 4; i++)
            array_set(&block, i, (uint64_t)frame * 4 + (uint64_t)i + 1);
        struct array *out = test_empty_outputs(p, NULL);
        assert_true(interpreter_frame(in, &(struct frame_inputs){.inputs = &block}, out));
        assert_memory_equal(out->data, expected[frame], 12);
    }
}

/* As an index, a loaded entry can reach further than any that the table starts with. */
static void a_loaded_table_replaces_the_kernels(void **state)
{
    static const int start[] = {0, 1};
    sl_pipeline *p = test_pipeline(state);
    sl_param_table(p, w, u8, start, 2);
    sl_rdom(p, k, 0, 256);
    sl_def(p, squares(x) = 0);
    sl_def(p, squares(k) = k * k);
    sl_def(p, out(x) = squares(w(x)));
    sl_output(p, out, 2);
    struct interpreter *in = started(test_finished(p));
    const uint64_t **tables = NEW_ARRAY(*state, const uint64_t *, p->funcs.count);
    struct array *out = test_empty_outputs(p, NULL);
    assert_true(interpreter_frame(in, &(struct frame_inputs){.tables = tables}, out));
    assert_int_equal(array_get(out, 1), 1);
    tables[test_func(p, "w")->id] = (const uint64_t[]){3, 200};
    assert_true(interpreter_frame(in, &(struct frame_inputs){.tables = tables}, out));
    assert_int_equal(array_get(out, 0), 9);
    assert_int_equal(array_get(out, 1), 40000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_state_holds_the_previous_frame),
        ARENA_TEST(a_state_is_reset_when_its_extents_change),
        ARENA_TEST(a_continuous_input_has_no_seams),
        ARENA_TEST(rows_of_another_length_have_no_past),
        ARENA_TEST(a_second_boundary_holds_on_the_other_sides),
        ARENA_TEST(a_loaded_table_replaces_the_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
