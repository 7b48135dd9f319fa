/* Damages plans, one number at a time, and sees the verifier fail. */
#include "polyhedral/verifier/verifier.h"
#include "tests/helpers/c/plans.h"

#define PICTURE "size W, 400\ninput in, u8, W, 30\n"
#define BLUR "def out(x, y) = in(x - 2, y - 2) + in(x, y) + in(x + 2, y + 2)\noutput out, W, 30\n"

static const char *const WINDOWS[] = {
    PICTURE "boundary in, repeat_edge\n" BLUR,
    PICTURE "boundary in, constant(7)\n" BLUR,
    PICTURE "boundary in, mirror_interior\n" BLUR "schedule vectorize(out, x, 4)",
    PICTURE "boundary in, repeat_edge\ndef out(x, y) = in(x, y) + in(x, 0) + in(0, y)\noutput out, W, 30",
    PICTURE "def out(x, y) = in(x / 2, y / 3)\noutput out, 2 * W, 90",
    PICTURE "rdom r, 0, W\ndef out(y) = sum(in(r, y)) + 1\noutput out, 30",
    PICTURE "rdom r, 1, W - 1\ndef out(x, y) = in(x, y)\ndef out(r, y) += out(r - 1, y)\noutput out, W, 30",
};

static const char FLIP[] = "input in, u8, 5000, 30\ndef out(x, y) = in(4999 - x, y)\noutput out, 5000, 30";
static const char TURN[] = "input in, u8, 32, 32\ndef out(x, y) = in(y, x)\noutput out, 32, 32";
static const char HISTOGRAM[] = "input in, u4, 20, 16\nrdom i, 0, 20\nrdom j, 0, 16\ndef h(v) = 0\n"
                                "def h(i32(in(i, j))) += 1\ndef out(v) = h(15 - v)\noutput out, 16";
static const char PRODUCT[] = "input A, i8, 32, 16\ninput B, i8, 16, 32\nrdom k, 0, 32\ndef C(j, i) = 0\n"
                              "def C(j, i) += i32(A(k, i)) * B(j, k)\noutput C, 16, 16\n"
                              "schedule tile(C, j, 8, i, 8, k, 8)";
static const char DITHER[] = "input in, u8, 9000, 9\nrdom i, 0, 9000\nrdom j, 0, 9\ndef e(x, y) = u8(0)\n"
                             "def e(i, j) = in(i, j) + e(i + 1, j - 1) - e(max(i - 2, 0), j - 1)\noutput e, 9000, 9";

/* The verifier's complaint, or NULL. */
static const char *complaint(const struct plan *plan)
{
    struct diag *diag = plan->algorithm->diag;
    const char *message = plan_verify(plan) ? NULL : diag_message(diag);
    *diag = (struct diag){.arena = diag->arena};
    return message;
}

static void assert_complains(const struct plan *plan, const char *part)
{
    const char *message = complaint(plan);
    assert_non_null(message);
    assert_contains(message, part);
}

/* The plan must fail with `value` in `place`, and is then put right. */
#define DAMAGE(plan, place, value, part)                                                                               \
    do {                                                                                                               \
        __typeof__(place) right = (place);                                                                             \
        (place) = (value);                                                                                             \
        assert_complains(plan, part);                                                                                  \
        (place) = right;                                                                                               \
    } while (0)

static struct plan *sound_plan(void **state, const char *lines)
{
    struct plan *plan = test_plan(state, lines, NULL);
    const char *message = complaint(plan);
    if (message)
        fail_msg("%s", message);
    return plan;
}

/* Returns how many choices it has. In padding, neighbouring taps hold the same value at some steps, but never at all.
 */
static int damage_pick(const struct plan *plan, const struct pick *pick)
{
    for (int i = 0; i < pick->choices.count; i++) {
        struct choice *choice = &pick->choices.at[i];
        DAMAGE(plan, choice->tap, choice->tap < 0 ? 0 : choice->tap + 1, "wrong tap");
        if (choice->tap != TAP_FILL)
            DAMAGE(plan, choice->lane, choice->lane + 1, "wrong tap");
        if (choice->condition)
            DAMAGE(plan, choice->condition, term_not(plan->terms, choice->condition), "wrong tap");
    }
    return pick->choices.count;
}

static void every_wrong_tap_is_found(void **state)
{
    for (int i = 0; i < COUNT_OF(WINDOWS); i++) {
        const struct plan *plan = sound_plan(state, WINDOWS[i]);
        int choices = 0;
        VEC_EACH(s, plan->phases.at[0]->statements)
            VEC_EACH(window, s->storage.window_reads)
                for (int loop = 0; loop < s->schedule.stage->loop_count; loop++)
                    choices += damage_pick(plan, window->picks[loop][0]);
        assert_true(choices >= 4);
    }
}

static void wrong_steps_and_short_line_buffers_are_found(void **state)
{
    const struct plan *plan = sound_plan(state, WINDOWS[0]);
    assert_int_equal(plan->phases.at[0]->stages.at[0]->tail, 0);
    struct terms *t = plan->terms;
    struct statement *in = test_statement(plan, "in", STATEMENT_INPUT);
    struct axis *row = &in->schedule.axes[0];
    struct loop *rows = &in->schedule.stage->loops[1];
    DAMAGE(plan, row->shift_count, row->shift_count - 1, "line buffers");
    DAMAGE(plan, row->active, term_truth(t, true), "each beat once");
    DAMAGE(plan, row->is_last, term_truth(t, false), "first or last");
    DAMAGE(plan, row->shifts, row->active, "moves or pads");
    DAMAGE(plan, row->padding.after, 0, "wrong tap");
    DAMAGE(plan, row->padding.before, row->padding.before - 1, "wrong tap");
    DAMAGE(plan, rows->last, index_plus(t, rows->last, -1), "no step");
}

static void a_cadence_that_promises_too_much_is_found(void **state)
{
    const struct plan *plan =
        sound_plan(state, "input in, f32, 128, 8\ndef out(x, y) = in(4 * x, y) + in(4 * x + 1, y) + "
                          "in(4 * x + 2, y) + in(4 * x + 3, y)\noutput out, 32, 8");
    struct cadence *cadence = &test_statement(plan, "out", STATEMENT_MAP)->schedule.cadence;
    DAMAGE(plan, cadence->spacing, cadence->spacing + 1, "works more often");
    DAMAGE(plan, cadence->turns, 1, "not its own");
    plan = sound_plan(state, "size W, 400\ninput in, u8, 30, W\nrdom r, 0, 30\ndef all(y) = sum(i32(in(r, y)))\n"
                             "def out(y) = 1000 / all(y)\noutput out, W");
    cadence = &test_statement(plan, "out", STATEMENT_MAP)->schedule.cadence;
    DAMAGE(plan, cadence->spacing, 31, "works more often");
}

static void a_region_that_misses_a_read_is_found(void **state)
{
    const struct plan *plan = sound_plan(state, HISTOGRAM);
    struct dim *bins = &test_statement(plan, "h", STATEMENT_UPDATED)->dims[0];
    DAMAGE(plan, bins->hi, index_plus(plan->terms, bins->hi, -1), "not computed");
}

/* A wait that is not needed is not missed, so each stage of these has only waits that it needs. */
static void every_lost_wait_is_found(void **state)
{
    static const char *const KERNELS[] = {FLIP, TURN, HISTOGRAM, PRODUCT};
    for (int i = 0; i < COUNT_OF(KERNELS); i++) {
        const struct plan *plan = sound_plan(state, KERNELS[i]);
        assert_true(plan->phases.at[0]->stages.count > 1);
        VEC_EACH(stage, plan->phases.at[0]->stages)
            for (int k = 0; k < stage->waits.count; k++) {
                struct wait *wait = &stage->waits.at[k];
                bool is_for_data = wait->on->id < stage->id;
                struct term *a_round_less = index_plus(plan->terms, wait->need, -wait->on->progress_period);
                DAMAGE(plan, wait->need, a_round_less, is_for_data ? "before" : "overwrite");
                if (is_for_data)
                    DAMAGE(plan, wait->need, index_const(plan->terms, 0), "before");
            }
    }
}

static void a_wait_that_is_one_row_short_is_found(void **state)
{
    static const char *const KERNELS[] = {FLIP, TURN};
    for (int i = 0; i < COUNT_OF(KERNELS); i++) {
        const struct plan *plan = sound_plan(state, KERNELS[i]);
        VEC_EACH(stage, plan->phases.at[0]->stages) {
            struct wait *wait = &stage->waits.at[0];
            DAMAGE(plan, wait->need, index_plus(plan->terms, wait->need, -1), stage->id ? "before" : "overwrite");
        }
    }
}

static void a_wait_that_is_too_long_is_found(void **state)
{
    const struct plan *plan = sound_plan(state, FLIP);
    struct wait *wait = &plan->phases.at[0]->stages.at[1]->waits.at[0];
    struct term *whole = index_const(plan->terms, wait->on->progress_period);
    DAMAGE(plan, wait->need, whole, "wait for each other");
    DAMAGE(plan, wait->need, index_plus(plan->terms, whole, 1), "wait");
}

static void small_arrays_and_tight_folds_are_found(void **state)
{
    static const char *const FOLDED[] = {FLIP, DITHER};
    for (int i = 0; i < COUNT_OF(FOLDED); i++) {
        const struct plan *plan = sound_plan(state, FOLDED[i]);
        struct array_dim *dims = plan->phases.at[0]->arrays.at[0]->dims;
        assert_true(dims[1].is_folded);
        DAMAGE(plan, dims[1].words, dims[1].words - 1, "folding may overwrite");
        DAMAGE(plan, dims[0].words, dims[0].words - 1, "has no word");
        DAMAGE(plan, dims[0].lowest, dims[0].lowest + 1, "has no word");
        DAMAGE(plan, dims[1].is_folded, false, "has no word");
    }
    const struct plan *plan = sound_plan(state, PRODUCT);
    struct plan_array *operand = test_statement(plan, "A", STATEMENT_INPUT)->storage.array;
    DAMAGE(plan, operand->copies, 1, "a later round may overwrite");
    DAMAGE(plan, operand->holds[0], false, "no window and no array");
}

static void a_bank_that_two_reads_need_is_found(void **state)
{
    const struct plan *plan =
        sound_plan(state, "input in, u8, 900, 90\ninput d, u3, 800, 80\n"
                          "def u(x, y) = x + i32(d(x, y))\n"
                          "def out(x, y) = in(u(x, y), y) ^ in(u(x, y) + 1, y)\noutput out, 800, 80");
    struct plan_array *array = test_statement(plan, "in", STATEMENT_INPUT)->storage.array;
    struct group_dim *group = &array->reads.at[0].group->dims[0];
    assert_int_equal(array->dims[0].banks, 2);
    DAMAGE(plan, group->anchor, index_plus(plan->terms, group->anchor, 1), "two words of one bank");
    DAMAGE(plan, group->anchor, index_plus(plan->terms, group->anchor, -1), "two words of one bank");
}

static void a_chase_that_loses_its_place_is_found(void **state)
{
    const struct plan *plan = sound_plan(state, "param top, u6, 9\ninput in, u8, 900, 200\n"
                                                "def out(x, y) = in(x, y + i32(top))\noutput out, 900, 100");
    struct plan_array *array = plan->phases.at[0]->arrays.at[0];
    struct chase *chase = (struct chase *)array->chase;
    assert_non_null(chase);
    struct wait *data = &chase->reader->waits.at[0], *room = &chase->writer->waits.at[0];
    DAMAGE(plan, data->need, index_plus(plan->terms, data->need, -1), "lose its place");
    DAMAGE(plan, chase->oldest, index_plus(plan->terms, chase->oldest, 1), "lose its place");
    DAMAGE(plan, room->need, index_plus(plan->terms, room->need, -1), "folding may overwrite");
    DAMAGE(plan, array->dims[0].words, array->dims[0].words - 1, "folding may overwrite");
}

/* ---- Loop nests ---- */

static struct nest *nest_of_kind(const struct plan *plan, enum nest_kind kind)
{
    VEC_EACH(stage, plan->phases.at[0]->stages)
        if (stage->nest->kind == kind)
            return stage->nest;
    fail_msg("no stage is of kind %d", kind);
    return NULL;
}

static void a_nest_with_a_wrong_counter_wait_or_port_is_found(void **state)
{
    const struct plan *plan = sound_plan(state, "input a, i32, 40, 40\nfor i, 0, 40\nfor j, 0, i + 1\n"
                                                "do a(j, i) += a(i, j)\nend\nend");
    struct nest *nest = nest_of_kind(plan, NEST_COMPUTE);
    struct dim *inner = &nest->statement->dims[1];
    DAMAGE(plan, inner->hi, index_plus(plan->terms, inner->hi, 40), "do not fit the counter");
    DAMAGE(plan, inner->largest, inner->largest / 2, "do not fit the counter");

    assert_int_equal(nest->reads.count, 2);
    DAMAGE(plan, nest->reads.at[1].port, nest->reads.at[0].port, "two words through one port");

    struct nest_wait *wait = &nest->waits.at[0];
    assert_true(wait->depth > 0);
    DAMAGE(plan, wait->need[0], index_plus(plan->terms, wait->need[0], 1000), "outside the loops");

    struct buffer_dim *rows = &nest_of_kind(plan, NEST_LOAD)->writes.at[0].buffer->dims[1];
    DAMAGE(plan, rows->lowest, rows->lowest + 1, "writes outside");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(every_wrong_tap_is_found),
        ARENA_TEST(wrong_steps_and_short_line_buffers_are_found),
        ARENA_TEST(a_cadence_that_promises_too_much_is_found),
        ARENA_TEST(a_region_that_misses_a_read_is_found),
        ARENA_TEST(every_lost_wait_is_found),
        ARENA_TEST(a_wait_that_is_one_row_short_is_found),
        ARENA_TEST(a_wait_that_is_too_long_is_found),
        ARENA_TEST(small_arrays_and_tight_folds_are_found),
        ARENA_TEST(a_bank_that_two_reads_need_is_found),
        ARENA_TEST(a_chase_that_loses_its_place_is_found),
        ARENA_TEST(a_nest_with_a_wrong_counter_wait_or_port_is_found),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
