/* The IEEE 754 generator in the other formats, against the interpreter, which tests/formats holds to MPFR. Small
 * formats are tried on every operand. OPERATOR_SCALE multiplies the number of drawn ones. */
#include "hls/operators/ieee.h"
#include "tests/helpers/c/float_operands.h"

#include <math.h>
#include <setjmp.h>
#include <stdlib.h>

#include <cmocka.h>

static bool is_nan(sl_type type, datum value)
{
    return type.kind == SL_FLOAT && isnan(value_real(type, value));
}

struct trial {
    enum op op;
    sl_type to, from;
    bool iterates, has_constant;
    long batches; /* 0 for every pair of operands */
};

/* Returns the number of operations that it checked. */
static long check(uint64_t *seed, struct trial t)
{
    struct arena *arena = arena_new();
    struct module *m = module_new(arena, "format");
    const sl_type types[] = {t.from, t.from};
    datum constant = t.has_constant ? draw_value(seed, t.from, 0) : 0;
    struct net *x = ranged_input(m, type_range(t.from)), *y = ranged_input(m, type_range(t.from));
    struct net *args[] = {x, t.has_constant ? net_const(m, value_number(t.from, constant)) : y};
    struct evaluator *e =
        evaluator_new(t.iterates ? unrolled_operator(m, t.op, t.to, args) : lower_operator(m, t.op, t.to, types, args));
    assert_null(m->fault);
    wide *a = evaluator_input(e, x), *b = evaluator_input(e, y);
    long count = t.batches ? t.batches * BATCH : 1L << t.from.bits * op_operands(t.op);
    for (long at = 0; at < count; at += BATCH) {
        datum pairs[BATCH][2];
        for (int i = 0; i < BATCH; i++) {
            datum *pair = pairs[i];
            pair[1] = t.has_constant ? constant
                      : t.batches    ? draw_value(seed, t.from, draw(seed))
                                     : legal(t.from, value_wrap(t.from, (at + i) >> t.from.bits));
            pair[0] = t.batches ? draw_value(seed, t.from, pair[1]) : legal(t.from, value_wrap(t.from, at + i));
            a[i] = value_number(t.from, pair[0]);
            b[i] = value_number(t.from, pair[1]);
        }
        const wide *got = evaluator_run(e);
        for (int i = 0; i < BATCH; i++) {
            datum wanted = op_evaluate(t.op, t.to, types, pairs[i]), given = value_wrap(t.to, got[i]);
            if (got[i] != value_number(t.to, wanted) && !(is_nan(t.to, given) && is_nan(t.to, wanted)))
                fail_msg("%s to %s of %s %s and %s gives %s, not %s", op_name(t.op), type_name(arena, t.to),
                         type_name(arena, t.from), value_text(arena, t.from, pairs[i][0]),
                         value_text(arena, t.from, pairs[i][1]), value_text(arena, t.to, given),
                         value_text(arena, t.to, wanted));
        }
    }
    arena_free(arena);
    return count;
}

static long check_operators(uint64_t *seed, sl_type type, long batches)
{
    long count = 0;
    for (int i = 0; i < COUNT_OF(OPERATORS); i++) {
        enum op op = OPERATORS[i];
        struct trial trial = {op, op_is_comparison(op) ? TYPE_BOOL : type, type, .batches = batches};
        bool rounds = op == OP_SQRT || (op >= OP_ADD && op <= OP_DIV);
        trial.batches = rounds ? batches : (batches + 3) / 4;
        count += check(seed, trial);
        trial.iterates = operator_can_iterate(op, type);
        trial.batches = (batches + 3) / 4;
        count += trial.iterates ? check(seed, trial) : 0;
        for (int k = 0; k < 6 && rounds && op != OP_SQRT; k++)
            count += check(seed, (struct trial){op, type, type, .has_constant = true, .batches = 1});
    }
    return count;
}

static void small_formats_are_exact_on_every_operand(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int exponent = FEWEST_EXPONENT_BITS; exponent <= 6; exponent++)
        for (int fraction = 1; exponent + fraction <= (operator_scale() > 1 ? 10 : 7); fraction++) {
            check_operators(&seed, SL_E(exponent, fraction), 0);
            check_operators(&seed, type_flushing(SL_E(exponent, fraction)), 0);
        }
}

static sl_type larger_format(int number)
{
    const sl_type types[] = {SL_F(16),      SL_E(8, 7),    SL_F(128),    SL_E(5, 7),   SL_F(32),
                             SL_E(3, 20),   SL_E(8, 30),   SL_E(11, 56), SL_E(11, 57), SL_E(9, 70),
                             SL_E(14, 112), SL_E(15, 111), SL_E(15, 4),  SL_F(64)};
    sl_type type = types[number / 2 % COUNT_OF(types)];
    return number % 2 ? type_flushing(type) : type;
}

enum { LARGER_FORMATS = 28 };

static void larger_formats_are_exact_on_corner_cases(void **state)
{
    (void)state;
    uint64_t seed = 2;
    long count = 0;
    for (int i = 0; i < LARGER_FORMATS; i++)
        count += check_operators(&seed, larger_format(i), (i < 6 && i % 2 == 0 ? 100 : 10) * operator_scale());
    print_message("%ld operations agree with the interpreter\n", count);
}

static void conversions_are_exact(void **state)
{
    (void)state;
    uint64_t seed = 3;
    long count = 0;
    for (int i = 0; i < LARGER_FORMATS + 2; i++) {
        sl_type from = i < LARGER_FORMATS ? larger_format(i) : SL_E(2 + i % 2, 3);
        for (int k = 0; k < LARGER_FORMATS + 2; k++)
            count += check(&seed, (struct trial){OP_CAST, k < LARGER_FORMATS ? larger_format(k) : SL_E(2 + k % 2, 3),
                                                 from, .batches = 2 * operator_scale()});
        for (int k = 0; k < 12; k++) {
            sl_type whole = type_of_kind(k % 2 ? SL_INT : SL_UINT, k < 2 ? 64 : 1 + draw_below(&seed, 64));
            count += check(&seed, (struct trial){OP_CAST, whole, from, .batches = 2 * operator_scale()});
            count += check(&seed, (struct trial){OP_CAST, from, whole, .batches = 2 * operator_scale()});
        }
    }
    print_message("%ld conversions agree with the interpreter\n", count);
}

/* The planner leaves out the logic for subnormals on the word of these bounds. */
static void bounds_on_sizes_hold(void **state)
{
    (void)state;
    static const enum op KINDS[] = {OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_SQRT, OP_FLOOR, OP_MIN, OP_NEG};
    uint64_t seed = 4;
    for (long round = 0; round < 200000 * operator_scale(); round++) {
        sl_type type = round % 8 ? SL_E(3 + round % 3, 3) : larger_format((int)(round / 8));
        const sl_type types[] = {type, type};
        datum values[2][2];
        struct bounds bounds[2];
        for (int i = 0; i < 2; i++) {
            values[i][0] = draw_value(&seed, type, 0);
            values[i][1] = draw_value(&seed, type, values[i][0]);
            bounds[i] = bounds_union(bounds_of_value(type, values[i][0]), bounds_of_value(type, values[i][1]));
        }
        enum op op = KINDS[draw_below(&seed, COUNT_OF(KINDS))];
        struct bounds claimed = op_bounds(op, type, types, bounds);
        for (int i = 0; i < 4; i++) {
            quad real = value_quad(type, op_evaluate(op, type, types, (datum[]){values[0][i % 2], values[1][i / 2]}));
            quad size = real < 0 ? -real : real, units = claimed.grain > 0 ? size / claimed.grain : 0;
            if (__builtin_isnan(real))
                assert_true(claimed.maybe_nan);
            else
                assert_true(claimed.low <= real && real <= claimed.high);
            if (size > 0 && !__builtin_isinf(size))
                assert_true(size >= claimed.least && units == floorf128(units));
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(small_formats_are_exact_on_every_operand),
                                       cmocka_unit_test(larger_formats_are_exact_on_corner_cases),
                                       cmocka_unit_test(conversions_are_exact), cmocka_unit_test(bounds_on_sizes_hold)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
