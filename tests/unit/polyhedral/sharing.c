/* The clocks that the planner finds for sharing operators in. */
#include "hls/hls.h"
#include "tests/helpers/c/plans.h"

#define QUARTERS "in(4 * x, y) * in(4 * x + 1, y) + in(4 * x + 2, y) * in(4 * x + 3, y)"

static const struct statement *result_of(void **state, const char *lines)
{
    return test_statement(test_plan(state, lines, NULL), "out", STATEMENT_MAP);
}

static void work_after_a_downsampler_has_its_period(void **state)
{
    const struct statement *out =
        result_of(state, "input in, i16, 128, 8\ndef out(x, y) = " QUARTERS "\noutput out, 32, 8");
    assert_int_equal(out->schedule.cadence.spacing, 4);
    assert_int_equal(out->schedule.stage->pace.turns, 0);
    assert_int_equal(stage_interval(out->schedule.stage), 1);
}

static void the_spacing_is_shorter_where_a_row_ends_early(void **state)
{
    const struct statement *out =
        result_of(state, "input in, i16, 126, 8\ndef out(x, y) = in(4 * x, y) * in(4 * x + 1, y)\noutput out, 32, 8");
    assert_int_equal(out->schedule.cadence.spacing, 2);
}

static void only_floats_need_a_cycle(void **state)
{
    const struct statement *out =
        result_of(state, "input in, f32, 128, 8\ndef out(x, y) = " QUARTERS "\noutput out, 32, 8");
    assert_int_equal(out->schedule.stage->pace.turns, 4);
    assert_int_equal(out->schedule.cadence.turns, 1 << 3);
}

static int interval_at(void **state, const char *value, int64_t pace)
{
    const char *lines = arena_format(*state, "input in, f32, 100, 10\ndef out(x, y) = %s\noutput out, 100, 10", value);
    sl_pipeline *p = test_finished(test_statements(state, lines));
    struct design_options design = {.device = device_find(p->arena, p->diag, DEFAULT_DEVICE),
                                    .bus_bits = DEFAULT_BUS_BITS};
    struct plan_options options = plan_options_for(design, SCHEDULER_ISL);
    options.pace = pace;
    return stage_interval(plan_build(p, options)->phases.at[0]->stages.at[0]);
}

static void an_interval_keeps_the_pace_and_is_no_longer_than_is_useful(void **state)
{
    const char *fifth_power = "in(x, y) * in(x, y) * in(x, y) * in(x, y) * in(x, y)";
    assert_int_equal(interval_at(state, fifth_power, 0), 1);
    assert_int_equal(interval_at(state, fifth_power, 3000), 2); /* the pipeline must also fill */
    assert_int_equal(interval_at(state, fifth_power, 3200), 3);
    assert_int_equal(interval_at(state, fifth_power, 100000), 4);
    assert_int_equal(interval_at(state, "in(x, y) * in(x, y)", 100000), 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(work_after_a_downsampler_has_its_period),
        ARENA_TEST(the_spacing_is_shorter_where_a_row_ends_early),
        ARENA_TEST(only_floats_need_a_cycle),
        ARENA_TEST(an_interval_keeps_the_pace_and_is_no_longer_than_is_useful),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
