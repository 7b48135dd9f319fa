/* The choice between bodies: the hash's statistics, and the interpreter against loops written out here. */
#include "dsl/interpreter/interpreter.h"
#include "tests/helpers/c/algorithm.h"

#include <math.h>

/* The words of approx.h, one iteration at a time. */
static uint32_t rounds(uint32_t state, int count)
{
    for (; count > 0; count--) {
        uint32_t h[5];
        for (int i = 0; i < 5; i++)
            h[i] = (state >> 16) * 0x10001 >> (16 - APPROX_ROTATIONS[i]);
        state = (state ^ (h[0] & h[1]) ^ (h[2] & h[3]) ^ h[4]) << 16 | state >> 16;
    }
    return state;
}

static uint32_t absorbed(uint32_t state, uint32_t word)
{
    return rounds(state ^ (word << 16 | word >> 16), APPROX_ABSORB_ROUNDS);
}

static int stated_draw(int id, uint32_t seed, int frame, int rank, const int32_t *at)
{
    uint32_t state = absorbed(seed ^ approx_salt(&(struct approx){.id = id}), (uint32_t)frame % 65536);
    for (int d = rank - 1; d >= 0; d--)
        state = absorbed(state, (uint32_t)(d ? at[d] : at[d] >> 2));
    return (int)(rounds(state, APPROX_FINAL_ROUNDS) >> 8 * (at[0] & 3) & 31);
}

static void the_hash_is_as_its_header_says(void **state)
{
    (void)state;
    for (int along = 0; along < 3; along++) {
        int32_t at[] = {-41, 65500, -70000};
        uint8_t draws[100];
        approx_draws(&(struct approx){.id = 2}, 0xdeadbeef, 70000, 3, at, along, 100, draws);
        for (int i = 0; i < 100; i++, at[along]++)
            assert_int_equal(draws[i], stated_draw(2, 0xdeadbeef, 70000, 3, at));
    }
    assert_int_equal(approx_draw(&(struct approx){0}, 1, 2, 0, NULL), stated_draw(0, 1, 2, 1, (int32_t[]){0}));
}

enum { SIDE = 512 };

struct shift {
    int x, y, frame, seed, id;
};

static const uint8_t *picture(struct arena *arena, struct shift by)
{
    uint8_t *draws = NEW_ARRAY(arena, uint8_t, SIDE * SIDE);
    for (int y = 0; y < SIDE; y++)
        approx_draws(&(struct approx){.id = by.id}, (uint32_t)by.seed, (uint32_t)by.frame, 2,
                     (int32_t[]){by.x, by.y + y}, 0, SIDE, draws + (size_t)y * SIDE);
    return draws;
}

/* Chi-squared over all pairs of draws, in standard deviations: it sees a bias or a dependence at any two levels. */
static double unevenness(const uint8_t *a, const uint8_t *b)
{
    enum { CELLS = APPROX_LEVELS * APPROX_LEVELS, EACH = SIDE * SIDE / CELLS };
    int counts[CELLS] = {0};
    for (int i = 0; i < SIDE * SIDE; i++)
        counts[a[i] * APPROX_LEVELS + b[i]]++;
    double sum = 0;
    for (int i = 0; i < CELLS; i++)
        sum += (double)(counts[i] - EACH) * (counts[i] - EACH) / EACH;
    return fabs(sum - (CELLS - 1)) / sqrt(2.0 * (CELLS - 1));
}

static void draws_are_uniform_and_independent(void **state)
{
    const uint8_t *base = picture(*state, (struct shift){0});
    assert_true(unevenness(base, base) > 1000);
    for (int by = 1; by <= 64; by += by < 8 ? 1 : by) {
        const struct shift shifts[] = {{.x = by},     {.y = by},    {.x = by, .y = 1},         {.x = -by, .y = 1},
                                       {.frame = by}, {.seed = by}, {.frame = by, .seed = by}, {.id = by}};
        for (int i = 0; i < COUNT_OF(shifts); i++)
            assert_true(unevenness(base, picture(*state, shifts[i])) < 4.5);
    }
}

/* A function's share must not come in clumps: the counts of rows, and of columns, vary as a binomial's do. */
static void rows_and_columns_take_their_share(void **state)
{
    const uint8_t *draws = picture(*state, (struct shift){0});
    for (int stride = 1; stride <= SIDE; stride *= SIDE) {
        double variance = 0;
        for (int line = 0; line < SIDE; line++) {
            int excess = -SIDE / 4;
            for (int i = 0; i < SIDE; i++)
                excess += draws[line * (SIDE / stride) + i * stride] < 8;
            variance += (double)excess * excess / SIDE;
        }
        assert_true(fabs(variance / (SIDE * 0.25 * 0.75) - 1) < 0.25);
    }
}

static void skipped_updates_do_not_happen(void **state)
{
    sl_pipeline *p = test_finished(test_statements(state, "input in, u8, 7, 300\nrdom k, 0, 7\ndef out(y) = 0\n"
                                                          "def out(y) += in(k, y)\napprox skip\noutput out, 300"));
    const struct array *inputs = test_inputs(p, NULL, 1);
    struct array *out = test_empty_outputs(p, NULL);
    struct interpreter *in = interpreter_new(*state, p, (struct counted_boxes){0});
    int64_t taken = 0;
    for (int frame = 0; frame < 4; frame++) {
        int level = frame * 31 / 3;
        assert_true(interpreter_frame(
            in, &(struct frame_inputs){.inputs = inputs, .approx_level = level, .approx_seed = 5}, out));
        for (int y = 0; y < 300; y++) {
            uint64_t sum = 0;
            for (int k = 0; k < 7; k++) {
                bool skips = stated_draw(0, 5, frame, 2, (int32_t[]){k, y}) < level;
                taken += skips;
                sum += skips ? 0 : array_get(inputs, y * 7 + k);
            }
            assert_int_equal(array_get(out, y), sum);
        }
    }
    assert_int_equal(interpreter_counts(in)->approx_taken, taken);
    assert_int_equal(interpreter_counts(in)->approx_total, 4 * 7 * 300);
}

static void give_box(const void *context, const sl_func *func, const struct definition *definition,
                     const uint64_t *scalars, struct counted_box *box)
{
    (void)func, (void)definition, (void)scalars;
    *box = *(const struct counted_box *)context;
}

/* The box is wider than the output, its tiles are 5 x 16, and rows are shorter than columns. */
static void a_reused_point_stays_in_its_box_and_tile(void **state)
{
    enum { W = 12, H = 40, LEFT = 2 };
    sl_pipeline *p = test_finished(
        test_statements(state, "def g(x, y) = 0\nrdom r, -9, 99\ndef g(r, y) = r + 100 * y\ndef out(x, y) = g(x, y)\n"
                               "approx out(x, y) = out(x - 1, y) + out(x + 1, y - 1)\noutput out, 10, 40"));
    const struct counted_box box = {true, {{-LEFT, 0}, {W, H}}, {-LEFT, 0}, {5, 16}};
    struct interpreter *in = interpreter_new(*state, p, (struct counted_boxes){give_box, &box});
    struct array *out = test_empty_outputs(p, NULL);
    assert_true(interpreter_frame(in, &(struct frame_inputs){.approx_level = 24}, out));
    int64_t f[H][W] = {{0}};
    int64_t taken = 0;
    for (int y = 0; y < H; y++)
        for (int i = 0; i < W; i++) {
            bool can_reuse = i % 5 > 0 && i % 5 < 4 && i < W - 1 && y % 16 > 0;
            bool reuses = can_reuse && stated_draw(0, 0, 0, 2, (int32_t[]){i - LEFT, y}) < 24;
            f[y][i] = reuses ? f[y][i - 1] + f[y - 1][i + 1] : i - LEFT + 100 * y;
            taken += reuses;
            if (i >= LEFT)
                assert_int_equal(array_get(out, y * 10 + i - LEFT), f[y][i]);
        }
    assert_int_equal(interpreter_counts(in)->approx_taken, taken);
    assert_int_equal(interpreter_counts(in)->approx_total, W * H);
}

static void logged_levels_are_replayed(void **state)
{
    sl_pipeline *p = test_finished(test_statements(
        state, "def f(x) = {x, 1}\napprox f(x) = {-x, 2}\ndef out(x) = f(x - 3)[0] * f(x - 3)[1]\noutput out, 600"));
    struct level_map map = {1, {-3}, {600}, NEW_ARRAY(*state, uint8_t, 600)};
    for (int i = 0; i < 600; i++)
        map.levels[i] = (uint8_t)(i / 20);
    struct array *out = test_empty_outputs(p, NULL);
    assert_true(interpreter_frame(interpreter_new(*state, p, (struct counted_boxes){0}),
                                  &(struct frame_inputs){.level_maps = &map}, out));
    for (int i = 0; i < 600; i++) {
        int64_t x = i - 3;
        assert_int_equal(array_get(out, i), stated_draw(0, 0, 0, 1, (int32_t[]){i - 3}) < i / 20 ? -2 * x : x);
    }
}

static void a_scatter_counts_only_where_it_lands_in_the_box(void **state)
{
    sl_pipeline *p = test_finished(
        test_statements(state, "rdom k, 0, 100\ndef h(v) = 0\ndef h(k % 10) += 1\napprox h(k % 10) += 2\noutput h, 4"));
    struct interpreter *in = interpreter_new(*state, p, (struct counted_boxes){0});
    struct array *out = test_empty_outputs(p, NULL);
    assert_true(interpreter_frame(in, &(struct frame_inputs){.approx_level = 16}, out));
    int64_t taken = 0;
    for (int k = 0; k < 100; k++)
        taken += k % 10 < 4 && stated_draw(0, 0, 0, 1, (int32_t[]){k}) < 16;
    assert_int_equal(interpreter_counts(in)->approx_total, 40);
    assert_int_equal(interpreter_counts(in)->approx_taken, taken);
    assert_int_equal(array_get(out, 0) + array_get(out, 1) + array_get(out, 2) + array_get(out, 3), 40 + taken);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(the_hash_is_as_its_header_says),
        ARENA_TEST(draws_are_uniform_and_independent),
        ARENA_TEST(rows_and_columns_take_their_share),
        ARENA_TEST(skipped_updates_do_not_happen),
        ARENA_TEST(a_reused_point_stays_in_its_box_and_tile),
        ARENA_TEST(logged_levels_are_replayed),
        ARENA_TEST(a_scatter_counts_only_where_it_lands_in_the_box),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
