/* exp, log, sin, cos, tanh and pow: their errors against the C library's doubles, their nets against the interpreter,
 * and their bounds. MATHS_STRIDE is the step between the encodings that are tried. */
#include "hls/operators/maths.h"
#include "tests/helpers/c/net_evaluator.h"

#include <math.h>
#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static const sl_type F32 = {.kind = SL_FLOAT, .bits = 32};
static const uint32_t SIGN = 0x80000000;
/* Each is tried with both signs, and with its neighbours. 0x6f79be45 is the float nearest to a multiple of pi / 2. */
static const float SPECIAL[] = {0,          1,          2,       3,        0.5F,       1.5F,       0.75F,
                                10,         128,        0x1p23F, 0x1p24F,  0x1p-126F,  1e-42F,     88.722839F,
                                87.336548F, 103.97208F, 1e30F,   0x1p-12F, 3.1415927F, 1.5707964F, 0x1.f37c8ap95F,
                                INFINITY,   NAN};
enum { SPECIAL_COUNT = 6 * COUNT_OF(SPECIAL) };

static long stride(void)
{
    const char *text = getenv("MATHS_STRIDE");
    return text ? strtol(text, NULL, 10) : 4099;
}

static uint32_t encoding(double real)
{
    return (uint32_t)value_of_real(F32, real);
}

static uint32_t special(int index)
{
    return (encoding(SPECIAL[index / 6]) + (uint32_t)(index % 3) - 1) ^ (index / 3 % 2 ? SIGN : 0);
}

static double exact(enum op op, uint32_t a, uint32_t b)
{
    static double (*const UNARY[])(double) = {exp, log, sin, cos, tanh};
    double x = value_real(F32, a);
    return op == OP_POW ? pow(x, value_real(F32, b)) : UNARY[op - OP_EXP](x);
}

/* In units of the last place. Whatever is too large for a float counts as 2^128. */
static double error_of(enum op op, uint32_t a, uint32_t b)
{
    double right = exact(op, a, b);
    double got = value_real(F32, maths_evaluate(op, a, b));
    if (isnan(right) || isnan(got))
        return isnan(right) && isnan(got) ? 0 : INFINITY;
    if (!signbit(right) != !signbit(got))
        return INFINITY;
    right = MIN(fabs(right), 0x1p128);
    double binade = value_real(SL_F(64), value_of_real(SL_F(64), right) >> 52 << 52);
    return fabs(MIN(fabs(got), 0x1p128) - right) * 0x1p23 / MAX(MIN(binade, 0x1p127), 0x1p-126);
}

static double checked_error(enum op op, uint32_t a, uint32_t b, double worst)
{
    double error = error_of(op, a, b);
    if (error >= 1)
        fail_msg("%s of %a (and %a) is %a, %g units from %a", op_name(op), value_real(F32, a), value_real(F32, b),
                 value_real(F32, maths_evaluate(op, a, b)), error, exact(op, a, b));
    return MAX(error, worst);
}

static void unary_errors_are_below_one_unit(void **state)
{
    (void)state;
    for (enum op op = OP_EXP; op < OP_POW; op++) {
        double worst = 0;
        for (int i = 0; i < SPECIAL_COUNT; i++)
            worst = checked_error(op, special(i), 0, worst);
        /* But for exp, the sign only passes through, so positive operands get the most attention. */
        for (int64_t a = 0, step = stride(); a <= UINT32_MAX; a += a < SIGN || op == OP_EXP ? step : step + 1000)
            worst = checked_error(op, (uint32_t)a, 0, worst);
        print_message("%s: %.3f\n", op_name(op), worst);
    }
}

/* Most exponents make the result overflow or vanish, so they are drawn by the result; and bases often near 1. */
static void draw_power(uint64_t *seed, uint32_t *a, uint32_t *b)
{
    uint32_t near_one = encoding(1) + (uint32_t)((int32_t)draw(seed) >> (7 + draw_below(seed, 25)));
    *a = draw_below(seed, 2) ? near_one : (uint32_t)draw(seed) & ~SIGN;
    double y = (draw_below(seed, 1 << 30) * 0x1p-30 * 195 - 105) / log(value_real(F32, *a));
    *b = encoding(y);
    if (draw_below(seed, 8) == 0) {
        *a ^= SIGN;
        *b = encoding(round(y * 2) / 2);
    }
}

static void errors_of_pow_are_below_one_unit(void **state)
{
    (void)state;
    double worst = 0;
    for (int i = 0; i < SPECIAL_COUNT * SPECIAL_COUNT; i++)
        worst = checked_error(OP_POW, special(i / SPECIAL_COUNT), special(i % SPECIAL_COUNT), worst);
    uint64_t seed = 1;
    for (long i = 400000000 / MIN(stride(), 500); i > 0; i--) {
        uint32_t a = (uint32_t)draw(&seed);
        uint32_t b = (uint32_t)draw(&seed);
        if (i % 8)
            draw_power(&seed, &a, &b);
        worst = checked_error(OP_POW, a, b, worst);
    }
    print_message("pow: %.3f\n", worst);
}

static uint32_t draw_operand(uint64_t *seed)
{
    switch (draw_below(seed, 4)) {
    case 0:
        return special(draw_below(seed, SPECIAL_COUNT));
    case 1:
        return (uint32_t)draw_pattern(seed, 32);
    default:
        return ((uint32_t)draw(seed) & 0x87ffffff) + (draw_below(seed, 2) ? 0x38000000 : 0x3c000000);
    }
}

static wide into(struct range range, uint32_t a)
{
    return a >= range.lo && a <= range.hi ? a : range.lo + a % (range.hi - range.lo + 1);
}

static void check_nets(enum op op, struct range first, struct range second, int batches, uint64_t *seed)
{
    struct arena *arena = arena_new();
    struct module *m = module_new(arena, "maths");
    struct net *args[] = {ranged_input(m, first), ranged_input(m, second)};
    struct evaluator *e = evaluator_new(maths_operator(m, op, args[0], args[1]));
    assert_null(m->fault);
    wide *a = evaluator_input(e, args[0]);
    wide *b = evaluator_input(e, args[1]);
    while (batches--) {
        for (int i = 0; i < BATCH; i++) {
            uint32_t x = draw_operand(seed);
            uint32_t y = draw_operand(seed);
            if (op == OP_POW && i % 2)
                draw_power(seed, &x, &y);
            a[i] = into(first, x);
            b[i] = into(second, y);
        }
        const wide *got = evaluator_run(e);
        for (int i = 0; i < BATCH; i++)
            if (got[i] != maths_evaluate(op, (uint32_t)a[i], (uint32_t)b[i]))
                fail_msg("%s of %#x (within %#x to %#x) and %#x gives %#x", op_name(op), (int)a[i], (int)first.lo,
                         (int)first.hi, (int)b[i], (int)got[i]);
    }
    arena_free(arena);
}

static struct range draw_range(uint64_t *seed)
{
    uint32_t a = draw_operand(seed);
    uint32_t b = draw_below(seed, 4) ? draw_operand(seed) : a;
    return (struct range){MIN(a, b), MAX(a, b)};
}

static void nets_match_the_interpreter(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (enum op op = OP_EXP; op <= OP_POW; op++) {
        check_nets(op, type_range(F32), type_range(F32), 500, &seed);
        for (int i = 0; i < 100; i++)
            check_nets(op, draw_range(&seed), draw_range(&seed), 2, &seed);
    }
}

static void bounds_hold_the_results(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (int i = 0; i < 200000; i++) {
        enum op op = OP_EXP + i % 6;
        uint32_t operands[2];
        struct bounds known[2];
        for (int k = 0; k < 2; k++) {
            operands[k] = draw_operand(&seed);
            known[k] = bounds_of_value(F32, operands[k]);
            for (int more = draw_below(&seed, 3); more > 0; more--)
                known[k] = bounds_union(known[k], bounds_of_value(F32, draw_operand(&seed)));
        }
        struct bounds bounds = maths_bounds(op, known[0], known[1]);
        uint32_t result = maths_evaluate(op, operands[0], operands[1]);
        double real = value_real(F32, result);
        if (result < bounds.range.lo || result > bounds.range.hi ||
            !(isnan(real) ? bounds.maybe_nan : real >= bounds.low && real <= bounds.high))
            fail_msg("%s of %#x and %#x is out of bounds", op_name(op), operands[0], operands[1]);
    }
    struct bounds unit = bounds_union(bounds_of_value(F32, 0), bounds_of_value(F32, encoding(1)));
    struct bounds gamma = maths_bounds(OP_POW, unit, bounds_of_value(F32, encoding(2.2)));
    assert_true(gamma.low == 0 && gamma.high == 1 && !gamma.maybe_nan);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unary_errors_are_below_one_unit),
        cmocka_unit_test(errors_of_pow_are_below_one_unit),
        cmocka_unit_test(nets_match_the_interpreter),
        cmocka_unit_test(bounds_hold_the_results),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
