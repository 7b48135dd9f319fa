/* What operators compute, and that their bounds hold. */
#include "tests/helpers/c/algorithm.h"
#include "tests/helpers/c/net_evaluator.h"

#include <math.h>

static const sl_type types[] = {
    {.kind = SL_UINT, .bits = 1},  {.kind = SL_INT, .bits = 1},   {.kind = SL_INT, .bits = 3},
    {.kind = SL_UINT, .bits = 8},  {.kind = SL_INT, .bits = 8},   {.kind = SL_UINT, .bits = 13},
    {.kind = SL_INT, .bits = 32},  {.kind = SL_UINT, .bits = 32}, {.kind = SL_INT, .bits = 47},
    {.kind = SL_UINT, .bits = 64}, {.kind = SL_INT, .bits = 64},  {.kind = SL_FLOAT, .bits = 32},
    {.kind = SL_FLOAT, .bits = 64}};

static void integers_follow_the_contract(void **state)
{
    (void)state;
    const struct {
        enum op op;
        sl_type type;
        int64_t a, b, result;
    } cases[] = {
        {OP_ADD, SL_U(8), 200, 100, 44},
        {OP_SUB, SL_U(3), 1, 2, 7},
        {OP_MUL, SL_I(8), 16, 9, -112},
        {OP_DIV, SL_I(8), -7, 2, -4},
        {OP_DIV, SL_I(8), -7, -2, 4},
        {OP_DIV, SL_I(8), 7, -2, -3},
        {OP_DIV, SL_I(8), 7, 0, 0},
        {OP_DIV, SL_I(64), INT64_MIN, -1, INT64_MIN},
        {OP_DIV, SL_U(64), -1, 2, INT64_MAX},
        {OP_MOD, SL_I(8), -7, 2, 1},
        {OP_MOD, SL_I(8), -7, -5, 3},
        {OP_MOD, SL_U(8), 7, 0, 0},
        {OP_SHR, SL_I(8), -5, 1, -3},
        {OP_SHR, SL_I(8), -5, 100, -1},
        {OP_SHR, SL_I(8), 5, -2, 20},
        {OP_SHR, SL_U(64), -1, 64, 0},
        {OP_SHL, SL_I(8), 3, 6, -64},
        {OP_SHL, SL_I(8), -8, -2, -2},
        {OP_SHL, SL_I(64), 1, 64, 0},
        {OP_ROUNDING_SHR, SL_U(8), 255, 1, 128},
        {OP_ROUNDING_SHR, SL_I(8), -6, 2, -1},
        {OP_ROUNDING_SHR, SL_I(8), -7, 2, -2},
        {OP_ROUNDING_SHR, SL_U(8), 128, 8, 1},
        {OP_ROUNDING_SHR, SL_I(8), -1, 90, 0},
        {OP_POPCOUNT, SL_I(13), -1, 0, 13},
        {OP_CLZ, SL_U(10), 5, 0, 7},
        {OP_CLZ, SL_U(64), 0, 0, 64},
        {OP_NOT, SL_U(5), 3, 0, 28},
        {OP_MAX, SL_U(64), -1, 1, -1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const sl_type operands[] = {cases[i].type, cases[i].type};
        const datum args[] = {(uint64_t)cases[i].a, (uint64_t)cases[i].b};
        assert_int_equal(op_evaluate(cases[i].op, cases[i].type, operands, args), cases[i].result);
    }
}

static uint64_t converted(enum op op, sl_type to, sl_type from, datum value)
{
    return op_evaluate(op, to, &from, &value);
}

static void conversions_saturate_and_round_once(void **state)
{
    (void)state;
    assert_int_equal(converted(OP_CAST, SL_I(8), SL_F(32), value_of_real(SL_F(32), -2.9)), -2);
    assert_int_equal(converted(OP_CAST, SL_U(8), SL_F(32), value_of_real(SL_F(32), 300)), 255);
    assert_int_equal(converted(OP_CAST, SL_U(8), SL_F(64), value_of_real(SL_F(64), -3)), 0);
    assert_int_equal(converted(OP_CAST, SL_I(64), SL_F(64), value_of_real(SL_F(64), INFINITY)), INT64_MAX);
    assert_int_equal(converted(OP_CAST, SL_I(32), SL_F(32), 0xffc00001), 0);
    assert_int_equal(converted(OP_SAT, SL_I(8), SL_U(64), UINT64_MAX), 127);
    assert_int_equal(converted(OP_CAST, SL_I(4), SL_U(8), 0x1c), -4);
    /* Just over half way between two f32s, by less than an f64 can tell. */
    assert_int_equal(converted(OP_CAST, SL_F(32), SL_U(64), 0x8000008000000001), 0x5f000001);
    assert_int_equal(converted(OP_ROUND, SL_F(32), SL_F(32), 0x40200000), 0x40000000);
}

static bool holds(struct bounds bounds, sl_type type, uint64_t value)
{
    wide number = value_number(type, value);
    double real = value_real(type, value);
    if (number < bounds.range.lo || number > bounds.range.hi)
        return false;
    return type.kind != SL_FLOAT || (isnan(real) ? bounds.maybe_nan : bounds.low <= real && real <= bounds.high);
}

static bool applies(enum op op, sl_type type)
{
    if (op_is_maths(op))
        return type_equal(type, SL_F(32));
    if (op >= OP_SQRT && op <= OP_ROUND)
        return type.kind == SL_FLOAT;
    bool is_on_bits = op == OP_SAT || op == OP_NOT || op == OP_POPCOUNT || op == OP_CLZ || op == OP_MOD ||
                      (op >= OP_ABSD && op <= OP_ROUNDING_SHR);
    return type.kind != SL_FLOAT || !is_on_bits;
}

static sl_type result_of(uint64_t *seed, enum op op, sl_type type)
{
    if (op == OP_CAST || op == OP_SAT)
        return types[draw_below(seed, COUNT_OF(types) - (op == OP_SAT ? 2 : 0))];
    if (op_is_comparison(op))
        return TYPE_BOOL;
    return (op == OP_ABS || op == OP_ABSD) && type.kind == SL_INT ? SL_U(type.bits) : type;
}

/* Bounds are drawn as the hull of three values, and every choice among those is tried. */
static void check_bounds(uint64_t *seed, enum op op, sl_type type)
{
    sl_type result = result_of(seed, op, type);
    bool is_shift = op >= OP_SHL && op <= OP_ROUNDING_SHR;
    const sl_type operands[] = {op == OP_SELECT ? TYPE_BOOL : type,
                                is_shift ? types[draw_below(seed, COUNT_OF(types) - 2)] : type, type};
    datum values[MAX_OPERANDS][3];
    struct bounds bounds[MAX_OPERANDS];
    for (int k = 0; k < MAX_OPERANDS; k++)
        for (int i = 0; i < 3; i++) {
            values[k][i] = i && draw_below(seed, 2) ? value_wrap(operands[k], (wide)values[k][0] + draw_below(seed, 5))
                                                    : test_draw_value(seed, operands[k]);
            struct bounds one = bounds_of_value(operands[k], values[k][i]);
            bounds[k] = i ? bounds_union(bounds[k], one) : one;
        }
    struct bounds claimed = op_bounds(op, result, operands, bounds);
    for (int i = 0; i < 9; i++) {
        const datum args[] = {values[0][i % 3], values[1][i / 3], values[2][i % 3]};
        if (!holds(claimed, result, op_evaluate(op, result, operands, args)))
            fail_msg("the bounds of %s miss its result on %c%d %#lx, %#lx", op_name(op), "uif"[type.kind], type.bits,
                     (uint64_t)args[0], (uint64_t)args[1]);
    }
}

static void bounds_hold_every_result(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int op = OP_CAST; op < OP_COUNT; op++)
        for (int t = 0; t < COUNT_OF(types); t++)
            for (int round = 0; round < 1500 && applies((enum op)op, types[t]); round++)
                check_bounds(&seed, (enum op)op, types[t]);
}

static void assert_bounds(void **state, const char *expression, int64_t low, int64_t high)
{
    sl_pipeline *p = test_finished(test_statements(
        state, arena_format(*state, "param a, u8, 0\nparam n, i32, 0\nparam f, f32, 0\ndef out(x) = %s\noutput out, 1",
                            expression)));
    struct range range = regions_estimate(p->arena, p, NULL)[0].values[0].range;
    assert_int_equal((int64_t)range.lo, low);
    assert_int_equal((int64_t)range.hi, high);
}

static void bounds_are_tight(void **state)
{
    assert_bounds(state, "clamp(n, -3, 9)", -3, 9);
    assert_bounds(state, "n % -7", 0, 6);
    assert_bounds(state, "n & 40", 0, 40);
    assert_bounds(state, "a >> 4 | 16", 16, 31);
    assert_bounds(state, "(i32(a) - 100) / 8", -13, 19);
    assert_bounds(state, "u8(i32(a >> 1) + 256)", 0, 127);
    assert_bounds(state, "popcount(a & 15)", 0, 4);
    assert_bounds(state, "i32(clamp(f, 2.0f, 9.0f))", 2, 9);
    assert_bounds(state, "i32(floor(clamp(f, -1.5f, 9.5f)))", -2, 9);
    assert_bounds(state, "i32(max(2.0f, min(9.0f, f)))", 0, 9); /* in this order a NaN comes through */
    assert_bounds(state, "i32(sqrt(f32(a)) * 2)", 0, 31);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(integers_follow_the_contract),
                                       ARENA_TEST(conversions_saturate_and_round_once),
                                       ARENA_TEST(bounds_hold_every_result), ARENA_TEST(bounds_are_tight)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
