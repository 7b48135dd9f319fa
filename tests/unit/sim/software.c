/* The two ways of running an algorithm in software, the interpreter and C, against answers worked out by hand and
 * against each other. */
#include "sim/cpu/cpu.h"
#include "targets/cpu/cpu.h"
#include "tests/helpers/c/algorithm.h"

#include <string.h>

/* Undefined behaviour, a stray access or a warning fails the test. */
static const char *const strict_compiler[] = {"cc",
                                              "-std=c11",
                                              "-Wall",
                                              "-Werror",
                                              "-Wno-unused",
                                              "-Wno-tautological-compare",
                                              "-fsanitize=address,undefined,float-cast-overflow",
                                              "-fno-sanitize-recover=all",
                                              "-lm",
                                              NULL};

static struct cpu_result run_as_c(const sl_pipeline *p, const uint64_t *scalars, const struct array *inputs,
                                  const char *const *command)
{
    struct text source = {.arena = p->arena};
    struct text header = {.arena = p->arena};
    struct cpu_result result = {0};
    assert_true(cpu_print_source(&source, p, scalars));
    cpu_print_header(&header, p, scalars);
    struct cpu_job job = {&(struct stimulus){.scalars = scalars, .inputs = inputs}, source.data, header.data, command};
    if (!cpu_run(p, &job, &result) || !cpu_check(p, &job, &result))
        fail_msg("%s", diag_message(p->diag));
    return result;
}

static const char *listed(struct arena *arena, const struct array *array)
{
    struct text text = {.arena = arena};
    for (int64_t i = 0; i < array_count(array); i++)
        text_format(&text, "%s%s", i ? " " : "", value_text(arena, array->type, array_get(array, i)));
    return text_string(&text);
}

/* In each, `in` is 3 1 4 1, k runs over 0 to 3, W is 3 and gain is -2. A # makes a name the case's own. */
static const char *const worked[][2] = {
    {"def f#(x) = in(x)\nboundary f#, repeat_edge, 4\ndef o#(x) = f#(x - 3)\noutput o#, 10", "3 3 3 3 1 4 1 1 1 1"},
    {"def f#(x) = in(x)\nboundary f#, repeat_image, 3\ndef o#(x) = f#(x - 4)\noutput o#, 10", "4 3 1 4 3 1 4 3 1 4"},
    {"def f#(x) = in(x)\nboundary f#, mirror_image, W\ndef o#(x) = f#(x - 4)\noutput o#, 11", "4 4 1 3 3 1 4 4 1 3 3"},
    {"def f#(x) = in(x)\nboundary f#, mirror_interior, 3\ndef o#(x) = f#(x - 3)\noutput o#, 9", "1 4 1 3 1 4 1 3 1"},
    {"def f#(x) = in(x)\nboundary f#, mirror_interior, 1\ndef o#(x) = f#(x - 1)\noutput o#, 3", "3 3 3"},
    {"def f#(x, y) = x + 10 * y\nboundary f#, constant(-1), 2, 1\ndef o#(x, y) = f#(x - 1, y)\noutput o#, 4, 2",
     "-1 0 1 -1 -1 -1 -1 -1"},
    {"def o#(v) = u8(0)\ndef o#(in(k)) += 1\noutput o#, 4", "0 2 0 1"},
    {"def o#(v) = 0\ndef o#(i32(in(k)) * 500000000 - 500000000) += k\noutput o#, 2", "4 0"},
    {"def o#(x) = 0\ndef o#(k) = o#(k - 1) + in(k)\noutput o#, 5", "3 4 8 9 0"},
    {"def o#(x) = x\ndef o#(3 - k) = o#(4 - k) * 2\noutput o#, 2", "64 32"},
    {"def o#(x, y) = 0\ndef o#(in(k) + y, y) += 1\noutput o#, 4, 2", "0 2 0 1 0 0 2 0"},
    {"def o#(x, y) = 0\ndef o#(x, x) = 1\ndef o#(b, a) += 2 * b\noutput o#, 2, 2", "1 2 0 3"},
    {"def f#() = {0, 1}\ndef f#() = {f#()[1] + 0 * k, f#()[0] + f#()[1]}\ndef o#(x) = x == 0 ? f#()[0] : "
     "f#()[1]\noutput o#, 2",
     "3 5"},
    {"def f#(x) = {x, 9}\ndef f#(k) = {f#(k)[1], f#(k)[0]}\ndef o#(x) = 10 * f#(x)[0] + f#(x)[1]\noutput o#, 5",
     "90 91 92 93 49"},
    {"def f#(x) = argmin(in(k) ^ u8(x))\ndef o#(x) = 10 * f#(x)[0] + f#(x)[1]\noutput o#, 4", "11 10 1 0"},
    {"rdom a#, -1, 2\nrdom b#, 5, 2\ndef o#(x) = argmax(u8(0 * a# * b#))[1] * 10 + argmax(a# * a#)[0]\noutput o#, 1",
     "49"},
    {"rdom a#, 0, 2\nrdom b#, 0, 2\ndef o#(x) = 0\ndef o#(x) = 10 * o#(x) + 1 + 2 * b# + a#\noutput o#, 1", "1234"},
    {"def o#(x) = sum(k * sum(k + x))\noutput o#, 2", "36 60"},
    {"rdom e#, 0, W - 3\ndef o#(x) = minimum(in(e#)) - sum(in(e#))\noutput o#, 1", "255"},
    {"def o#(x) = sum(k == 0 ? 16777216.0f : 1.0f) - 16777216.0f + f32(x)\noutput o#, 2", "0 1"},
    {"def o#(x) = in(W - 1 - x) * gain\noutput o#, W", "-8 -2 -6"},
    {"def f#(v) = v / 3\ndef o#(x) = f#(i32(in(x)) * 500000000)\noutput o#, 2", "500000000 166666666"},
    {"def f#(v, w) = argmax(v * k - w)\ndef o#(x) = f#(in(x) * gain, x * 99999)[1] + f#(x, 0)[0]\noutput o#, 2",
     "0 -99996"},
    {"def o#(x) = x < 4 ? in(x) : 0\noutput o#, 6", "3 1 4 1 0 0"},
    {"def f#(x) = x * x\ndef o#(x) = f#(x - 2)\noutput o#, 2\ndef g#(x) = o#(x - 1) + o#(x + 2)\noutput g#, 1",
     "4 1;9"},
};

static const char *numbered(struct arena *arena, const char *lines, int number)
{
    struct text text = {.arena = arena};
    for (; *lines; lines++)
        text_format(&text, "%s", *lines == '#' ? arena_format(arena, "%d", number) : (char[]){*lines, '\0'});
    return text.data;
}

static void both_give_the_worked_answers(void **state)
{
    struct text kernel = {.arena = *state};
    struct text expected = {.arena = *state};
    text_format(&kernel, "input in, u8, 4\nsize W, 4\nparam gain, i32, 1\nrdom k, 0, 4");
    for (int i = 0; i < COUNT_OF(worked); i++) {
        text_format(&kernel, "\n%s", numbered(*state, worked[i][0], i));
        text_format(&expected, "%s;", worked[i][1]);
    }
    sl_pipeline *p = test_finished(test_statements(state, kernel.data));
    const uint64_t scalars[] = {3, (uint64_t)-2};
    const struct array in = {SL_U(8), 1, {4}, .data = (uint8_t[]){3, 1, 4, 1}};
    const struct array *outputs = test_interpret(p, scalars, &in);
    VEC_EACH(output, p->outputs)
        assert_string_equal(arena_format(*state, "%s: %s", output->name, listed(*state, &outputs[output_at])),
                            arena_format(*state, "%s: %s", output->name, strsep(&expected.data, ";")));
    run_as_c(p, scalars, &in, strict_compiler);
}

static const char *const on_numbers[] = {"a + b",  "a - b",      "a * b",      "a / b",      "a % b",
                                         "-a",     "abs(a)",     "absd(a, b)", "min(a, b)",  "max(a, b)",
                                         "a < b",  "a <= b",     "a == b",     "a != b",     "a < b ? a : b",
                                         "f32(a)", "f64(a)",     "u1(a)",      "i7(a)",      "u32(a)",
                                         "i64(a)", "sat_u64(a)", "sat_i8(a)",  "sat_u20(a)", "a * a + 1"};
static const char *const on_integers[] = {"~a",
                                          "a & b",
                                          "a | b",
                                          "a ^ b",
                                          "a << b",
                                          "a >> b",
                                          "a << n",
                                          "a >> n",
                                          "rounding_shift_right(a, n)",
                                          "popcount(a)",
                                          "clz(a)",
                                          "a << 3",
                                          "a >> 40",
                                          "a / 1",
                                          "a % T(3)",
                                          "a / T(3)",
                                          "T(1) << (n & 31)",
                                          "T(1) >> (n & 63)"};
static const char *const on_floats[] = {"sqrt(a)", "floor(a)", "ceil(a)", "round(a)", "a * 0.1 - 1e-42"};

static void define_each(sl_pipeline *p, const char *type, const char *const *expressions, int count)
{
    for (int i = 0; i < count; i++) {
        const char *name = arena_format(p->arena, "o%d", p->outputs.count);
        const char *cast = strstr(expressions[i], "T(");
        const char *text =
            cast ? arena_format(p->arena, "%.*s%s%s", (int)(cast - expressions[i]), expressions[i], type, cast + 1)
                 : expressions[i];
        sl_parse(p, "def", arena_format(p->arena, "%s(x) = %s", name, text));
        sl_parse(p, "output", arena_format(p->arena, "%s, 600", name));
    }
}

/* An expression at one point, by the operators' definition alone. */
static uint64_t evaluated(const sl_pipeline *p, const struct array *inputs, const sl_expr *e, int64_t x)
{
    VEC_EACH(input, p->inputs)
        if (input == e->func)
            return array_get(&inputs[input_at], x);
    sl_type types[MAX_OPERANDS] = {0};
    datum args[MAX_OPERANDS] = {0};
    for (int i = 0; i < e->arg_count; i++) {
        types[i] = e->args[i]->type;
        args[i] = evaluated(p, inputs, e->args[i], x);
    }
    return e->op == OP_CONST ? e->value : op_evaluate(e->op, e->type, types, args);
}

static void both_follow_every_operators_definition(void **state)
{
    static const char *const types[] = {"u1",  "i5",  "u8",  "i16", "u16", "u20", "i32",
                                        "u32", "i47", "u64", "i64", "f32", "f64"};
    sl_pipeline *p = test_statements(state, "input count, i8, 600");
    sl_expr *x = sl_var(p, "x");
    sl_bind(p, "n", sl_read(p, sl_find_func(p, "count"), 1, &x));
    for (int t = 0; t < COUNT_OF(types); t++) {
        for (int i = 0; i < 2; i++) {
            sl_parse(p, "input", arena_format(p->arena, "in[%d], %s, 600", 2 * t + i, types[t]));
            sl_bind(p, i ? "b" : "a", sl_read(p, p->inputs.at[p->inputs.count - 1], 1, &x));
        }
        define_each(p, types[t], on_numbers, COUNT_OF(on_numbers));
        if (types[t][0] == 'f')
            define_each(p, types[t], on_floats, COUNT_OF(on_floats));
        else
            define_each(p, types[t], on_integers, COUNT_OF(on_integers));
    }
    const struct array *inputs = test_inputs(test_finished(p), NULL, 7);
    const struct array *outputs = test_interpret(p, NULL, inputs);
    VEC_EACH(output, p->outputs)
        for (int64_t at = 0; at < 600; at++)
            if (!test_same_value(output->types[0], array_get(&outputs[output_at], at),
                                 evaluated(p, inputs, output->definitions.at[0]->values[0], at)))
                fail_msg("the interpreter is wrong in %s, at %d", output->definitions.at[0]->text, (int)at);
    run_as_c(p, NULL, inputs, strict_compiler);
}

static void rows_longer_than_a_stretch_join_up(void **state)
{
    sl_pipeline *p = test_finished(test_statements(
        state, "input in, i16, 3, 700, 2\nboundary in, repeat_edge\n"
               "def out(c, x, y) = i32(in(2 - c, x + 1, y)) - in(c, 2 * x - 300, y - 1)\noutput out, 3, 700, 2"));
    const struct array *in = test_inputs(p, NULL, 3);
    const int16_t(*samples)[700][3] = in->data;
    const int32_t *out = test_interpret(p, NULL, in)->data;
    for (int y = 0; y < 2; y++)
        for (int x = 0; x < 700; x++)
            for (int c = 0; c < 3; c++)
                assert_int_equal(*out++,
                                 samples[y][MIN(x + 1, 699)][2 - c] - samples[0][MAX(MIN(2 * x - 300, 699), 0)][c]);
}

static void a_vast_updated_region_is_refused(void **state)
{
    sl_pipeline *p =
        test_finished(test_statements(state, "input in, i32, 4\nrdom k, 0, 4\ndef seen(v) = 0\ndef seen(in(k)) += 1\n"
                                             "def out(x) = seen(in(x))\noutput out, 4"));
    assert_false(interpret(p, NULL, test_inputs(p, NULL, 1), test_empty_outputs(p, NULL)));
    assert_contains(diag_message(p->diag), "k.c:3: error: 'seen' is needed at up to 4.29e+09 points");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(both_give_the_worked_answers), ARENA_TEST(both_follow_every_operators_definition),
        ARENA_TEST(rows_longer_than_a_stretch_join_up), ARENA_TEST(a_vast_updated_region_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
