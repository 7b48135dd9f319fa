/* The lowered integer operators against the interpreter's C, over random types, ranges and corner values. */
#include "hls/operators/operators.h"
#include "tests/helpers/c/net_evaluator.h"

#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static const sl_type U8 = {.kind = SL_UINT, .bits = 8};
static const sl_type I32 = {.kind = SL_INT, .bits = 32};
static const sl_type U64 = {.kind = SL_UINT, .bits = 64};

struct bench {
    struct arena *arena;
    uint64_t seed;
};

static int set_up(void **state)
{
    struct arena *arena = arena_new();
    struct bench *bench = *state = NEW(arena, struct bench);
    bench->arena = arena;
    return 0;
}

static int tear_down(void **state)
{
    arena_free(((struct bench *)*state)->arena);
    return 0;
}

static sl_type draw_type(uint64_t *seed)
{
    int bits = draw_below(seed, 2) ? 8 << draw_below(seed, 4) : 1 + draw_below(seed, draw_below(seed, 2) ? 64 : 6);
    return type_of_kind(draw_below(seed, 2) ? SL_INT : SL_UINT, bits);
}

static wide draw_number(uint64_t *seed, sl_type type)
{
    wide number = draw_pattern(seed, draw_below(seed, 2) ? type.bits : 1 + draw_below(seed, type.bits));
    return value_number(type, value_wrap(type, draw_below(seed, 4) ? number : -number));
}

static struct range draw_range(uint64_t *seed, sl_type type)
{
    wide a = draw_number(seed, type);
    wide b = draw_number(seed, type);
    switch (draw_below(seed, 5)) {
    case 0:
        return type_range(type);
    case 1:
        return (struct range){a, a};
    case 2:
        return (struct range){MIN(a, 0), MAX(a, 0)};
    default:
        return (struct range){MIN(a, b), MAX(a, b)};
    }
}

static wide draw_within(uint64_t *seed, sl_type type, struct range range)
{
    wide number = draw_number(seed, type);
    if (range.lo <= number && number <= range.hi && draw_below(seed, 4))
        return number;
    wide step = (draw_below(seed, 2) ? (uint64_t)draw_below(seed, 3) : draw(seed)) % (range.hi - range.lo + 1);
    return draw_below(seed, 2) ? range.lo + step : range.hi - step;
}

/* One operator on operands of known ranges. */
struct trial {
    enum op op;
    sl_type type, types[2];
    struct range ranges[2];
    bool is_same; /* both operands are one net */
    bool iterates;
};

static void report(struct arena *arena, const struct trial *t, const wide *operands, wide got)
{
    struct text text = {.arena = arena};
    for (int i = 0; i < 2; i++) {
        const wide numbers[] = {operands[i], t->ranges[i].lo, t->ranges[i].hi};
        text_format(&text, "\n  %s: value, least, most", type_name(arena, t->types[i]));
        for (int k = 0; k < COUNT_OF(numbers); k++) {
            text_format(&text, " ");
            text_wide(&text, numbers[k]);
        }
    }
    text_format(&text, "\n  gives ");
    text_wide(&text, got);
    fail_msg("%s to %s of%s", op_name(t->op), type_name(arena, t->type), text_string(&text));
}

/* A dividend on either side of a multiple of the divisor, where a reciprocal goes wrong first. */
static wide near_multiple(uint64_t *seed, wide a, wide b, struct range range)
{
    wide near = b ? a - a % b - draw_below(seed, 2) : a;
    return range.lo <= near && near <= range.hi ? near : a;
}

static void check(uint64_t *seed, const struct trial *t)
{
    struct arena *arena = arena_new();
    struct module *m = module_new(arena, "trial");
    struct net *args[2] = {ranged_input(m, t->ranges[0])};
    args[1] = t->is_same ? args[0] : ranged_input(m, t->ranges[1]);
    struct net *result =
        t->iterates ? unrolled_operator(m, t->op, t->type, args) : lower_operator(m, t->op, t->type, t->types, args);
    assert_null(m->fault);
    assert_true(result->range.lo >= type_range(t->type).lo && result->range.hi <= type_range(t->type).hi);

    struct evaluator *e = evaluator_new(result);
    wide *a = evaluator_input(e, args[0]);
    wide *b = evaluator_input(e, args[1]);
    for (int i = 0; i < BATCH; i++) {
        b[i] = draw_within(seed, t->types[1], t->ranges[1]);
        a[i] = draw_within(seed, t->types[0], t->ranges[0]);
        if (i % 2 && (t->op == OP_DIV || t->op == OP_MOD))
            a[i] = near_multiple(seed, a[i], b[i], t->ranges[0]);
    }
    const wide *got = evaluator_run(e);
    for (int i = 0; i < BATCH; i++) {
        const datum values[] = {(uint64_t)a[i], (uint64_t)b[i]};
        wide wanted = value_number(t->type, op_evaluate(t->op, t->type, t->types, values));
        if (got[i] != wanted || wanted < result->range.lo || wanted > result->range.hi)
            report(arena, t, (wide[]){a[i], b[i]}, got[i]);
    }
    arena_free(arena);
}

static struct trial draw_trial(uint64_t *seed, enum op op)
{
    sl_type type = draw_type(seed);
    struct trial t = {op, type, {type, type}, {draw_range(seed, type), draw_range(seed, type)}, false, false};
    t.iterates = operator_can_iterate(op, type) && draw_below(seed, 3) == 0;
    if (op == OP_CAST || op == OP_SAT)
        t.type = draw_type(seed);
    if (op == OP_ABS || op == OP_ABSD)
        t.type.kind = SL_UINT;
    if (op >= OP_EQ)
        t.type = TYPE_BOOL;
    if (op >= OP_SHL && op <= OP_ROUNDING_SHR) {
        t.types[1] = draw_below(seed, 2) ? type_of_kind(SL_INT, 2 + draw_below(seed, 7)) : draw_type(seed);
        t.ranges[1] = draw_range(seed, t.types[1]);
    } else if (draw_below(seed, 16) == 0) {
        t.is_same = true;
        t.ranges[1] = t.ranges[0];
    }
    return t;
}

static void every_operator_agrees_with_c(void **state)
{
    struct bench *bench = *state;
    long trials = 1500 * operator_scale();
    for (enum op op = OP_CAST; op < OP_SELECT; op++)
        for (long i = 0; i < trials && (op < OP_SQRT || op > OP_ROUND) && !op_is_maths(op); i++) {
            struct trial t = draw_trial(&bench->seed, op);
            check(&bench->seed, &t);
        }
}

static struct net *lowered(struct bench *bench, enum op op, sl_type type, struct range a, struct range b)
{
    struct module *m = module_new(bench->arena, "lowered");
    return lower_operator(m, op, type, (sl_type[]){type, type},
                          (struct net *[]){ranged_input(m, a), ranged_input(m, b)});
}

static int count_of(const struct net *result, enum net_op op)
{
    return evaluator_count(evaluator_new(result), op);
}

static void small_divisors_are_exact_on_every_dividend(void **state)
{
    struct bench *bench = *state;
    for (int64_t divisor = 1; divisor <= 260; divisor++) {
        struct module *m = module_new(bench->arena, "divider");
        struct range range = {divisor % 3 ? 0 : -1000, 255 * divisor};
        struct net *input = ranged_input(m, range);
        struct net *both =
            net_add(m, net_shl(m, net_div_const(m, input, divisor), 9), net_mod_const(m, input, divisor));
        struct evaluator *e = evaluator_new(both);
        wide *a = evaluator_input(e, input);
        for (wide first = range.lo; first <= range.hi; first += BATCH) {
            for (int i = 0; i < BATCH; i++)
                a[i] = MIN(first + i, range.hi);
            const wide *got = evaluator_run(e);
            for (int i = 0; i < BATCH; i++) {
                int64_t quotient = floor_div((int64_t)a[i], divisor);
                assert_true(got[i] == (wide)quotient * (512 - divisor) + a[i]);
            }
        }
    }
}

static void results_have_tight_ranges(void **state)
{
    const struct {
        enum op op;
        struct range a, b, result;
    } cases[] = {
        {OP_MIN, {0, 70000}, {255, 255}, {0, 255}},   {OP_MAX, {-900, 500}, {0, 0}, {0, 500}},
        {OP_MIN, {3, 900}, {-4, 20}, {-4, 20}},       {OP_ABS, {-300, 200}, {0, 0}, {0, 300}},
        {OP_ABSD, {0, 255}, {0, 255}, {0, 255}},      {OP_MOD, {-5000, 5000}, {10, 10}, {0, 9}},
        {OP_MOD, {0, 5000}, {0, 12}, {0, 11}},        {OP_DIV, {0, 2295}, {9, 9}, {0, 255}},
        {OP_DIV, {0, 1000}, {100, 200}, {0, 10}},     {OP_SHL, {0, 255}, {0, 5}, {0, 8160}},
        {OP_SHR, {-1000, 1000}, {2, 5}, {-250, 250}}, {OP_POPCOUNT, {0, 1023}, {0, 0}, {0, 10}},
        {OP_CLZ, {1, 255}, {0, 0}, {24, 31}},         {OP_MUL, {0, 1 << 25}, {0, 3}, {0, 3 << 25}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct range range = lowered(*state, cases[i].op, I32, cases[i].a, cases[i].b)->range;
        if (range.lo != cases[i].result.lo || range.hi != cases[i].result.hi)
            fail_msg("case %d has the range %ld to %ld", i, (long)range.lo, (long)range.hi);
    }
}

static void constant_divisors_need_only_a_few_adders(void **state)
{
    const struct {
        uint64_t most;
        int divisor, adders;
    } cases[] = {{2295, 9, 3}, {765, 3, 4}, {65025, 255, 2}, {255, 16, 0}, {UINT32_MAX, 10, 5}, {UINT64_MAX, 7, 14}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct net *quotient = lowered(*state, OP_DIV, U64, (struct range){0, cases[i].most},
                                       (struct range){cases[i].divisor, cases[i].divisor});
        assert_int_equal(count_of(quotient, NET_MUL) + count_of(quotient, NET_MUX), 0);
        assert_in_range(count_of(quotient, NET_ADD) + count_of(quotient, NET_SUB), 0, cases[i].adders);
    }
}

static void a_divider_has_a_rigid_step_for_each_bit_of_its_quotient(void **state)
{
    struct net *quotient = lowered(*state, OP_DIV, I32, (struct range){0, 100000}, (struct range){4000, 9000});
    assert_int_equal(count_of(quotient, NET_SUB), 5);
    VEC_EACH(net, quotient->module->nets)
        assert_true(net->op != NET_SUB || net->is_rigid);
    assert_false(quotient->module->is_rigid);
}

static void a_product_takes_only_the_multipliers_that_it_needs(void **state)
{
    assert_int_equal(count_of(lowered(*state, OP_MUL, U64, type_range(U64), type_range(U64)), NET_MUL), 2);
    assert_int_equal(count_of(lowered(*state, OP_MUL, I32, type_range(I32), type_range(U8)), NET_MUL), 1);
    struct range constant = {0x9e3779b97f4a7c15, 0x9e3779b97f4a7c15};
    assert_int_equal(count_of(lowered(*state, OP_MUL, U64, type_range(U64), constant), NET_MUL), 0);
}

static void a_choice_follows_its_index(void **state)
{
    struct bench *bench = *state;
    for (int count = 1; count <= 20; count++) {
        struct module *m = module_new(bench->arena, "choice");
        struct net *choices[20];
        for (int i = 0; i < count; i++)
            choices[i] = net_const(m, 100 - 7 * i);
        struct range range = {count % 2 ? -3 : count / 3, count % 3 ? 40 : count - 1};
        struct net *index = ranged_input(m, range);
        struct evaluator *e = evaluator_new(net_choose(m, index, choices, count));
        wide *at = evaluator_input(e, index);
        for (int i = 0; i < BATCH; i++)
            at[i] = MAX(i % count, range.lo);
        const wide *got = evaluator_run(e);
        for (int i = 0; i < BATCH; i++)
            assert_true(got[i] == 100 - 7 * at[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_operator_agrees_with_c),
        cmocka_unit_test(small_divisors_are_exact_on_every_dividend),
        cmocka_unit_test(results_have_tight_ranges),
        cmocka_unit_test(constant_divisors_need_only_a_few_adders),
        cmocka_unit_test(a_divider_has_a_rigid_step_for_each_bit_of_its_quotient),
        cmocka_unit_test(a_product_takes_only_the_multipliers_that_it_needs),
        cmocka_unit_test(a_choice_follows_its_index),
    };
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
