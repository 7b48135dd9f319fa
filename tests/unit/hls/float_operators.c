/* The IEEE 754 generator: on every operand of small formats against an exact reference, and at f32 and f64 against
 * the host. OPERATOR_SCALE multiplies the number of drawn operands. */
#include "hls/operators/ieee.h"
#include "tests/helpers/c/float_operands.h"

#include <math.h>
#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static const sl_type F32 = {.kind = SL_FLOAT, .bits = 32};
static const sl_type F64 = {.kind = SL_FLOAT, .bits = 64};
static uint64_t sign_bit(struct ieee_format f)
{
    return (uint64_t)1 << (f.exponent_bits + f.fraction_bits);
}

static uint64_t infinity(struct ieee_format f)
{
    return (uint64_t)ieee_top_exponent(f) << f.fraction_bits;
}

static bool same_float(struct ieee_format f, uint64_t a, uint64_t b)
{
    return a == b || ((a & ~sign_bit(f)) > infinity(f) && (b & ~sign_bit(f)) > infinity(f));
}

/* ---- Small formats. A double has over twice their precision, so rounding its results again is exact. ---- */

/* The encoding of infinity counts as the power of two that follows the largest float. */
static double size_of(struct ieee_format f, uint64_t magnitude)
{
    int exponent = (int)(magnitude >> f.fraction_bits);
    uint64_t unit = (uint64_t)1 << f.fraction_bits;
    return ldexp((double)(magnitude % unit + (exponent ? unit : 0)), MAX(exponent, 1) - ieee_bias(f) - f.fraction_bits);
}

static double decode(struct ieee_format f, uint64_t value)
{
    uint64_t magnitude = value & ~sign_bit(f);
    double size = magnitude < infinity(f) ? size_of(f, magnitude) : magnitude == infinity(f) ? INFINITY : NAN;
    return value & sign_bit(f) ? -size : size;
}

/* Searches for the nearest float. */
static uint64_t encode(struct ieee_format f, double real)
{
    if (isnan(real))
        return infinity(f) + 1;
    uint64_t below = 0;
    for (uint64_t step = sign_bit(f); step; step /= 2)
        if (below + step < infinity(f) && size_of(f, below + step) <= fabs(real))
            below += step;
    double middle = (size_of(f, below) + size_of(f, below + 1)) / 2;
    return (signbit(real) ? sign_bit(f) : 0) + below + (fabs(real) == middle ? below % 2 : fabs(real) > middle);
}

union twice {
    double real;
    uint64_t bits;
};

static uint64_t small_reference(struct ieee_format f, enum op op, uint64_t a, uint64_t b)
{
    const datum args[] = {(union twice){decode(f, a)}.bits, (union twice){decode(f, b)}.bits};
    uint64_t result = op_evaluate(op, op >= OP_EQ ? TYPE_BOOL : F64, (sl_type[]){F64, F64}, args);
    return op >= OP_EQ ? result : encode(f, (union twice){.bits = result}.real);
}

/* Tries every pair of operands from two ranges of encodings. */
static void check_all(struct ieee_format f, enum op op, struct range first, struct range second)
{
    struct arena *arena = arena_new();
    struct module *m = module_new(arena, "small");
    struct net *x = ranged_input(m, first);
    struct net *y = ranged_input(m, second);
    struct evaluator *e = evaluator_new(ieee_operator(m, op, f, x, y));
    assert_null(m->fault);
    wide *a = evaluator_input(e, x);
    wide *b = evaluator_input(e, y);
    long row = (long)(first.hi - first.lo + 1);
    long count = op < OP_ADD ? row : row * (long)(second.hi - second.lo + 1);
    for (long at = 0; at < count; at += BATCH) {
        for (int i = 0; i < BATCH; i++) {
            a[i] = first.lo + (at + i) % row;
            b[i] = second.lo + (at + i) % count / row;
        }
        const wide *got = evaluator_run(e);
        for (int i = 0; i < BATCH; i++)
            if (!same_float(f, (uint64_t)got[i], small_reference(f, op, (uint64_t)a[i], (uint64_t)b[i])))
                fail_msg("%s of %#x and %#x with %d fraction bits gives %#x", op_name(op), (int)a[i], (int)b[i],
                         f.fraction_bits, (int)got[i]);
    }
    arena_free(arena);
}

static void small_formats_are_exact_on_every_operand(void **state)
{
    (void)state;
    const struct ieee_format formats[] = {{4, 3, false}, {4, 4, false}, {5, 2, false}, {5, 6, false}};
    for (int k = 0; k < COUNT_OF(formats) - (operator_scale() == 1); k++) {
        struct range all = {0, (wide)sign_bit(formats[k]) * 2 - 1};
        for (int i = 0; i < COUNT_OF(OPERATORS); i++)
            check_all(formats[k], OPERATORS[i], all, all);
    }
}

static void every_constant_operand_is_exact(void **state)
{
    (void)state;
    for (int i = 0; i < COUNT_OF(OPERATORS); i++)
        for (int value = 0; value < 256 && OPERATORS[i] >= OP_ADD; value++) {
            check_all(ieee_format_of(SL_E(4, 3)), OPERATORS[i], (struct range){0, 255}, (struct range){value, value});
            check_all(ieee_format_of(SL_E(4, 3)), OPERATORS[i], (struct range){value, value}, (struct range){0, 255});
        }
}

static void operands_of_known_range_are_exact(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int round = 0; round < 3000; round++) {
        struct range ranges[2];
        for (int i = 0; i < 2; i++) {
            int lo = draw_below(&seed, 2) ? draw_below(&seed, 256) : 128 * draw_below(&seed, 2);
            int hi = lo + draw_below(&seed, round % 5 ? 20 : 128);
            ranges[i] = (struct range){lo, MIN(hi, 255)};
        }
        check_all(ieee_format_of(SL_E(4, 3)), OPERATORS[round % COUNT_OF(OPERATORS)], ranges[0], ranges[1]);
    }
}

/* ---- f32 and f64 ---- */

static wide draw_operand(uint64_t *seed, sl_type type, struct range range, uint64_t other)
{
    wide number = type.kind == SL_FLOAT ? (wide)draw_value(seed, type, other)
                                        : value_number(type, value_wrap(type, draw_pattern(seed, type.bits)));
    wide size = range.hi - range.lo + 1;
    return range.lo + ((number - range.lo) % size + size) % size;
}

enum form { PLAIN, ITERATED, IN_GRID };

/* Returns the number of operations that it checked. */
static long check_drawn(uint64_t *seed, enum op op, sl_type to, sl_type from, const struct range *ranges, long batches,
                        enum form form)
{
    struct arena *arena = arena_new();
    struct module *m = module_new(arena, "drawn");
    const sl_type types[] = {from, from};
    struct net *args[] = {ranged_input(m, ranges[0]), ranged_input(m, ranges[1])};
    struct net *result = form == ITERATED  ? unrolled_operator(m, op, to, args)
                         : form == IN_GRID ? lower_grid_product(m, to, args[0], args[1])
                                           : lower_operator(m, op, to, types, args);
    assert_null(m->fault);
    assert_true(result->range.lo >= type_range(to).lo && result->range.hi <= type_range(to).hi);
    struct evaluator *e = evaluator_new(result);
    wide *a = evaluator_input(e, args[0]);
    wide *b = evaluator_input(e, args[1]);
    for (long batch = 0; batch < batches; batch++) {
        for (int i = 0; i < BATCH; i++) {
            b[i] = draw_operand(seed, from, ranges[1], draw(seed));
            a[i] = draw_operand(seed, from, ranges[0], (uint64_t)b[i]);
        }
        const wide *got = evaluator_run(e);
        for (int i = 0; i < BATCH; i++) {
            uint64_t wanted = op_evaluate(op, to, types, (datum[]){(uint64_t)a[i], (uint64_t)b[i]});
            bool agrees = to.kind == SL_FLOAT ? same_float(ieee_format_of(to), (uint64_t)got[i], wanted)
                                              : got[i] == value_number(to, wanted);
            if (!agrees || got[i] < result->range.lo || got[i] > result->range.hi)
                fail_msg("%s to %s of %s %#lx and %#lx gives %#lx, not %#lx", op_name(op), type_name(arena, to),
                         type_name(arena, from), (uint64_t)a[i], (uint64_t)b[i], (uint64_t)got[i], wanted);
        }
    }
    arena_free(arena);
    return batches * BATCH;
}

static void operators_agree_with_the_host(void **state)
{
    (void)state;
    uint64_t seed = 2;
    long count = 0;
    for (int i = 0; i < 2 * COUNT_OF(OPERATORS); i++) {
        enum op op = OPERATORS[i / 2];
        sl_type type = i % 2 ? F64 : F32;
        const struct range all[] = {type_range(type), type_range(type)};
        bool rounds = op == OP_SQRT || (op >= OP_ADD && op <= OP_DIV);
        count += check_drawn(&seed, op, op >= OP_EQ ? TYPE_BOOL : type, type, all,
                             (rounds ? 600 : 150) * operator_scale(), PLAIN);
        if (operator_can_iterate(op, type))
            count += check_drawn(&seed, op, type, type, all, 300 * operator_scale(), ITERATED);
        if (op == OP_MUL)
            count += check_drawn(&seed, op, type, type, all, 600 * operator_scale(), IN_GRID);
    }
    print_message("%ld operations agree with the host\n", count);
}

static void constant_operands_agree_with_the_host(void **state)
{
    (void)state;
    uint64_t seed = 3;
    for (long i = 0; i < 400 * operator_scale(); i++) {
        sl_type type = i % 2 ? F64 : F32;
        struct ieee_format f = ieee_format_of(type);
        uint64_t value =
            (uint64_t)draw_value(&seed, type, 0) & ~(uint64_t)0 << (i % 3 ? f.fraction_bits - draw_below(&seed, 9) : 0);
        struct range ranges[] = {type_range(type), type_range(type)};
        ranges[draw_below(&seed, 4) > 0] = (struct range){value, value};
        check_drawn(&seed, OP_ADD + draw_below(&seed, 4), type, type, ranges, 4, PLAIN);
    }
}

static void conversions_agree_with_the_host(void **state)
{
    (void)state;
    uint64_t seed = 4;
    long count = 0;
    for (int i = 0; i < 2; i++) {
        sl_type real = i ? F64 : F32;
        struct range reals[] = {type_range(real), type_range(real)};
        count += check_drawn(&seed, OP_CAST, i ? F32 : F64, real, reals, 600 * operator_scale(), PLAIN);
        for (int k = 0; k < 128; k++) {
            sl_type whole = type_of_kind(k % 2 ? SL_INT : SL_UINT, 1 + k / 2);
            struct range wholes[] = {type_range(whole), type_range(whole)};
            count += check_drawn(&seed, OP_CAST, whole, real, reals, 10 * operator_scale(), PLAIN);
            count += check_drawn(&seed, OP_CAST, real, whole, wholes, 10 * operator_scale(), PLAIN);
            wholes[0].lo = draw_operand(&seed, whole, wholes[0], 0);
            wholes[0].hi = draw_operand(&seed, whole, wholes[0], 0);
            count += check_drawn(&seed, OP_SAT, real, whole, wholes, 2, PLAIN);
            struct range some[] = {{0, draw_operand(&seed, real, reals[0], 0)}, reals[1]};
            count += check_drawn(&seed, OP_SAT, whole, real, some, 2, PLAIN);
        }
    }
    print_message("%ld conversions agree with the host\n", count);
}

/* ---- What is known saves hardware ---- */

/* Adders and multiplexers, with a multiplier counted as an adder for each bit. */
static int size_of_operator(enum op op, sl_type from, struct range a, struct range b, bool *is_rigid)
{
    struct arena *arena = arena_new();
    struct module *m = module_new(arena, "sized");
    struct net *args[] = {ranged_input(m, a), ranged_input(m, b)};
    struct evaluator *e = evaluator_new(lower_operator(m, op, F32, (sl_type[]){from, from}, args));
    *is_rigid = false;
    VEC_EACH(net, m->nets)
        *is_rigid |= net->is_rigid;
    int size = evaluator_count(e, NET_ADD) + evaluator_count(e, NET_SUB) + evaluator_count(e, NET_MUX) +
               24 * evaluator_count(e, NET_MUL);
    arena_free(arena);
    return size;
}

static void known_operands_make_smaller_operators(void **state)
{
    (void)state;
    const struct range any = type_range(F32);
    const struct range positive = {0, 0x7fffffff};
    const struct range zero = {0, 0};
    const struct range two = {0x40000000, 0x40000000};
    const struct range nine = {0x41100000, 0x41100000};
    bool is_rigid;
    assert_int_equal(size_of_operator(OP_ADD, F32, zero, any, &is_rigid), 0);
    assert_in_range(size_of_operator(OP_MUL, F32, any, two, &is_rigid), 1, 8);
    assert_in_range(size_of_operator(OP_DIV, F32, any, two, &is_rigid), 1, 10);
    assert_in_range(size_of_operator(OP_CAST, type_of_kind(SL_UINT, 8), (struct range){0, 255}, zero, &is_rigid), 1,
                    10);
    assert_true(size_of_operator(OP_DIV, F32, any, nine, &is_rigid) <
                size_of_operator(OP_DIV, F32, any, any, &is_rigid) * 2 / 3);
    assert_true(size_of_operator(OP_ADD, F32, positive, positive, &is_rigid) <
                size_of_operator(OP_ADD, F32, any, any, &is_rigid) * 2 / 3);
    assert_true(is_rigid);
    size_of_operator(OP_MIN, F32, any, any, &is_rigid);
    assert_false(is_rigid);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_formats_are_exact_on_every_operand), cmocka_unit_test(every_constant_operand_is_exact),
        cmocka_unit_test(operands_of_known_range_are_exact),        cmocka_unit_test(operators_agree_with_the_host),
        cmocka_unit_test(constant_operands_agree_with_the_host),    cmocka_unit_test(conversions_agree_with_the_host),
        cmocka_unit_test(known_operands_make_smaller_operators),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
