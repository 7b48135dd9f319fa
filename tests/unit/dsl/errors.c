/* Bad kernels and schedules: each gets its line, its culprit and what would work. */
#include "dsl/builder/builder.h"
#include "tests/helpers/c/algorithm.h"

#include <string.h>

/* A case is lines that follow these, from line 6 on. */
static const char preamble[] =
    "input image, u8, 8, 8\nparam gain, u8, 1\nsize W, 8\nrdom k, 0, 3\ndef blur(x, y) = image(x, y)\n";

struct refusal {
    const char *lines;
    int line;
    const char *cause, *hint;
};

static void assert_refused(sl_pipeline *p, const char *cause, const char *hint)
{
    assert_false(algorithm_finish(p) && algorithm_check_filled(p));
    assert_int_equal(p->diag->status, STATUS_BAD_INPUT);
    assert_contains(p->diag->cause, cause);
    assert_contains(p->diag->hint ? p->diag->hint : "", hint);
}

static void check(void **state, const struct refusal *cases, int count)
{
    for (int i = 0; i < count; i++) {
        sl_pipeline *p =
            test_statements(state, arena_format(*state, "%s%s\noutput blur, 8, 8", preamble, cases[i].lines));
        assert_refused(p, cases[i].cause, cases[i].hint);
        assert_contains(diag_message(p->diag), arena_format(*state, "k.c:%d: error: ", cases[i].line));
    }
}

static void bad_expressions(void **state)
{
    static const struct refusal cases[] = {
        {"def f(x) = imgae(x, x)", 6, "unknown function 'imgae'", "did you mean 'image'?"},
        {"def f(x) = clmap(x, 0, 1)", 6, "'clmap'", "did you mean 'clamp'?"},
        {"def f(x) = gian ? 1 : 0", 6, "unknown name 'gian'", "did you mean 'gain'?"},
        {"def f(x) = y", 6, "unknown name 'y'", "sl_let"},
        {"def f(x) = image", 6, "'image' is a function", "image(...)"},
        {"def f(x) = image[3]", 6, "'image' is a function", "image(...)"},
        {"def f(x) = gain(x)", 6, "'gain' is a single value", "no parentheses"},
        {"def f(x) = image(x)", 6, "'image' has 2 dimensions", "give it 2"},
        {"def f(x) = image(x, 0.5)", 6, "an index of 'image' must be an integer", "i32("},
        {"def f(x) = gain + 256", 6, "256 does not fit u8", "u16("},
        {"def f(x) = gain * -1", 6, "-1 does not fit u8", "i16("},
        {"def f(x) = 65536 * 65536", 6, "4294967296 does not fit i32", "i64("},
        {"def f(x) = 1 << 200", 6, "more than 120 bits", "u64("},
        {"def f(x) = 1e39f", 6, "1e39f does not fit f32", "infinity"},
        {"def f(x) = 12q", 6, "'12q' is not a number", "0xff"},
        {"def f(x) = 09", 6, "'09' is not a number", "0xff"},
        {"def f(x) = u65(x)", 6, "no type u65", "u1 to u64"},
        {"def f(x) = sat_f32(x)", 6, "no sat_f32", "clamp"},
        {"def f(x) = f32(x) & 1", 6, "'&' must be an integer", "i32("},
        {"def f(x) = x ? 1 : 2", 6, "truth value", "!= 0"},
        {"def f(x) = x && x > 1", 6, "'&&' must be a truth value", "!= 0"},
        {"def f(x) = clamp(x, 1)", 6, "'clamp' takes 3 operands, not 2", "clamp(a, b, c)"},
        {"def f(x) = sum(x)", 6, "'sum' has 0 reduction variables", "sl_rdom"},
        {"def f(x) = x +", 6, "expected an expression", "f(x) = x +\n            ^"},
        {"def f(x) = x x", 6, "not 'x'", "^"},
        {"def f(x) %= 2", 6, "expected '=', '+='", "^"},
        {"def t(x) = {x, x}\ndef f(x) = t(x) + 1", 7, "the tuple 't'", "t(...)[0]"},
        {"def t(x) = {x, x}\ndef f(x) = t(x)[2]", 7, "'t' has no element 2", "0 to 1"},
        {"def t(x) = {x, x}\ndef f(x) = t(x)[x]", 7, "depends on 'x'", "sl_const"},
        {"def f(x) = x > 0 ? {1, 2} : 3", 6, "2 and 1 values", "same number"},
        {"def f(x) = exp(x * 0.5)", 6, "'exp' works on f32 and narrower floats, and its operand here is f64", "f32("},
        {"def f(x) = pow(1.0f)", 6, "'pow' takes 2 operands", "pow(a, b)"},
    };
    check(state, cases, COUNT_OF(cases));
}

static void bad_definitions(void **state)
{
    static const struct refusal cases[] = {
        {"def f(x) = f(x - 1)", 6, "'f' reads 'f' itself, which makes a cycle", "starting value"},
        {"def f(x) = g(x)\ndef g(x) = f(x)", 6, "'g' is used before its definition, on line 7", "cycle"},
        {"def f(x) = blur(x, 0)\ndef blur(x, y) += f(x)", 7, "'blur' is updated after 'f' has read it, on line 6",
         "cycle"},
        {"def blur(x, y) += sum(blur(k, y))", 6, "at another index than its pure variable 'x'", "sl_rdom"},
        {"def f(x) += 1", 6, "'f' has no definition for '+='", "starting value"},
        {"def f(x + 1) = 1", 6, "index 0 in the first definition of 'f'", "f(x, y)"},
        {"def f(k) = 1", 6, "'k', is not a pure variable", "not declared before"},
        {"def f(x, x) = 1", 6, "'x' twice", "f(x, y)"},
        {"def f(x) = image(x, k)", 6, "reduction variable 'k'", "sum("},
        {"def image(x, y) = 1", 6, "'image' is an input", "name of its own"},
        {"def blur(x) = 1", 6, "'blur' has 2 dimensions", "line 5"},
        {"def blur(x, y) += x", 6, "'blur' is u8, but this update gives it i32", "u8(...)"},
        {"def blur(x, y) = {1, 2}", 6, "this update gives 2", "line 5"},
        {"def blur(x, y) = blur(x - 1, y)", 6, "pure variable 'x'", "sl_rdom"},
        {"def blur(x + 1, y) = 0", 6, "'x' is not a pure variable", "stands alone"},
        {"def f(a, b, c, d, e, f, g, h, i, j, l, m, n, o, p, q, r) = 1", 6, "17 dimensions", "16"},
    };
    check(state, cases, COUNT_OF(cases));
}

static void bad_declarations(void **state)
{
    static const struct refusal cases[] = {
        {"input image, u8, 4", 6, "'image' is already declared, on line 1", "another name"},
        {"param gain, u8, 4", 6, "'gain' is already declared, on line 2", "another name"},
        {"param image, u8, 4", 6, "'image' is also the name of the buffer", "another name"},
        {"input b, uint8_t, 4", 6, "no type 'uint8_t'", "u1 to u64"},
        {"input b, u8, 0", 6, "extent 0 of 'b' is 0", "from 1"},
        {"input b, u8, W - 8", 6, "extent 0 of 'b' is 0", "from 1"},
        {"input b, u8, 1000000, 1000000", 6, "1e+12 elements", "2^36"},
        {"input b, u8, W * W", 6, "extent 0 of 'b' is not a simple", "by a constant"},
        {"input b, u8, gain", 6, "extent 0 of 'b' is not a simple", "sl_size"},
        {"rdom j, 0, k", 6, "the extent of 'j' depends on 'k'", "sl_const"},
        {"rdom j, 0, -1", 6, "the extent of 'j' is -1", "from 0"},
        {"size H, 0", 6, "the maximum of 'H' is 0", "from 1"},
        {"param b, u4, 16", 6, "16 does not fit u4", "u8("},
        {"param b, u4, 0.5", 6, "the reset value of 'b'", "whole number"},
        {"boundary image, repeat_egde", 6, "'repeat_egde'", "did you mean 'repeat_edge'?"},
        {"boundary image, constant(gain)", 6, "the value outside 'image' is not a constant", "numbers"},
        {"boundary image, repeat_edge\nboundary image, constant(0)", 7, "already has the boundary repeat_edge",
         "copies"},
        {"boundary blur, repeat_edge", 6, "'blur' needs extents", "W, H"},
        {"output image, 8, 8", 6, "'image' is an input", "copies"},
        {"output blur, 8", 6, "'blur' has 2 dimensions", "give it 2"},
        {"output blur, 8, 8", 7, "'blur' is already an output", "copies"},
        {"def t(x) = {x, x}\noutput t, 4", 7, "'t' is a tuple", "t(x)[0]"},
    };
    check(state, cases, COUNT_OF(cases));
    assert_refused(test_statements(state, "def f(x) = x"), "has no output", "sl_output");
}

static void bad_approximations(void **state)
{
    static const struct refusal cases[] = {
        {"approx skip", 6, "on line 5 is pure", "update"},
        {"approx blur(x, y) = u16(1)", 6, "'blur' is u8, but its approximate body is u16", "u8("},
        {"approx blur(x, y) = {1, 2}", 6, "its approximate body gives 2", "line 5"},
        {"approx blur(x, y) = blur(x + 1, y)", 6, "a later point of 'blur', at x + 1", "blur(x - 1, y)"},
        {"approx blur(x, y) = blur(x - 9, y + 2)", 6, "a later point of 'blur', at y + 2", "earlier"},
        {"approx blur(x, y) += 1", 6, "the very point", "earlier"},
        {"approx blur(x, y) = blur(x / 2, y)", 6, "may be a later one", "constant distance"},
        {"approx blur(x, y) = blur(y - 1, x)", 6, "may be a later one", "constant distance"},
        {"approx blur(x, y) = sum(blur(x - 1 - k, y))", 6, "inside the approximate body of 'blur'", ""},
        {"approx blur(y, x) = 1", 6, "other indices", "blur(x, y) = image(x, y)"},
        {"approx blur(x, y) = image(x + k, y)", 6, "uses 'k'", "sum("},
        {"approx blurr(x, y) = 1", 6, "unknown function 'blurr'", "'blur'"},
        {"approx blur(x, y) = 1\napprox blur(x, y) = 2", 7, "already has an approximate body, on line 6", "one"},
        {"def f(x) = x\napprox blur(x, y) = 1", 7, "above it, on line 6, is of 'f'", "right after"},
        {"def blur(k, y) += 1\napprox blur(k + 1, y) = 1", 7, "other indices", "blur(k, y) += 1"},
        {"def blur(x, y) += 1\napprox blur(x, y) = blur(x - 1, y)", 7, "another index", "sl_rdom"},
    };
    check(state, cases, COUNT_OF(cases));
    assert_refused(test_statements(state, "approx skip"), "no definition above", "sl_def");
}

static void bad_states_and_ports(void **state)
{
    static const struct refusal cases[] = {
        {"state s, u8, 0, 4", 6, "the state 's' has no sl_next", "sl_next(p, s, f)"},
        {"state s, u8, 256, 4", 6, "256 does not fit u8", ""},
        {"state s, u8, 0, 4\nnext s, blur", 7, "'s' has 1 dimension, but 'blur' has 2", "extent"},
        {"state s, u9, 0, 4, 4\nnext s, blur", 7, "'s' is u9, but 'blur' is u8", "u9("},
        {"state s, u8, 0, 4, 4\nnext s, blur(x, y)", 7, "not an expression", "no indices"},
        {"state s, u8, 0, 4, 4\nnext s, blur\nnext s, image", 8, "already has an sl_next, on line 7", "one"},
        {"state s, u8, 0, 4, 4\nnext blur, s", 7, "'blur' is a function, not a state", "sl_state"},
        {"state s, u8, 0, 4\ndef s(x) = 1", 7, "'s' is a state, and cannot be defined", ""},
        {"state s, u8, 0, 4\nboundary s, continuous", 7, "'s' is a state, and cannot be continuous", ""},
        {"state s, u8, 0, 4, 4\nnext s, blur\nport s, stream", 8, "cannot be a stream", "memory"},
        {"boundary blur, continuous", 6, "nothing to carry over", "input"},
        {"boundary image, continuous, 8, 8", 6, "takes no extents", "continuous)"},
        {"boundary image, continous", 6, "unknown boundary mode", "did you mean 'continuous'?"},
        {"port image, memroy", 6, "'memroy'", "did you mean 'memory'?"},
        {"port image", 6, "expected ','", ""},
        {"port image, memory, packet", 6, "packet is for streams", "stream"},
        {"port image, memory\nport image, stream", 7, "already has a port of the kind memory", "one port"},
        {"def f(x) = x\nport f, memory", 7, "'f' is not an output", "an input, an output or a state"},
        {"input iq, u8, W, 4\nport iq, stream, channels", 7, "chosen at run time", "constant"},
        {"input iq, u8, 100, 4\nport iq, stream, channels", 7, "100 channels", "up to 64"},
    };
    check(state, cases, COUNT_OF(cases));
}

static void bad_schedules(void **state)
{
    static const struct refusal cases[] = {
        {"schedule vectorise(blur, x, 4)", 6, "unknown directive 'vectorise'", "did you mean 'vectorize'?"},
        {"schedule store(blurr)", 6, "unknown function 'blurr'", "did you mean 'blur'?"},
        {"schedule store(image)", 6, "'image' is not computed", "blur"},
        {"schedule serial(blur, k)", 6, "'blur' has no variable 'k'", "x, y"},
        {"schedule vectorize(blur, x)", 6, "'vectorize' of 'blur'", "vectorize(f, x, 4)"},
        {"schedule vectorize(blur, 4)", 6, "'vectorize' of 'blur'", "vectorize(f, x, 4)"},
        {"schedule vectorize(blur, x, 0)", 6, "the number 0", "from 1"},
        {"schedule vectorize(blur, x, W)", 6, "not a constant", "sl_const"},
        {"schedule parallel(blur, x, 2)", 6, "'parallel' of 'blur'", "parallel(f, 4)"},
        {"schedule tile(blur, x, 2, x, 2)", 6, "'x' twice", "once"},
        {"schedule tile(blur, x, ?)", 6, "tile(blur, x, ?) has a '?'", "sluice tune"},
        {"schedule parallel(blur, ?)", 6, "parallel(blur, ?) has a '?'", "sluice tune"},
        {"schedule tile(blur, x, -1)", 6, "the number -1", "from 1"},
        {"schedule systolic(blur)", 6, "'systolic' of 'blur'", "j, 16, i, 16"},
        {"schedule store(blur\r\r", 6, "expected ')'", "^"},
        {"schedule store(blur)\r\rinline(blur)", 8, "inline(blur) contradicts store(blur)", "one of them"},
        {"schedule version 2", 6, "version '2'", "version 1"},
    };
    check(state, cases, COUNT_OF(cases));
}

static void bad_tables(void **state)
{
    static const int entries[] = {1, 300, -1};
    static const double halves[] = {1, 0.5};
    sl_pipeline *p = test_pipeline(state);
    sl_table(p, w, u8, entries, 3);
    assert_refused(p, "entry 1 of the table 'w' is 300", "0 to 255");
    p = test_pipeline(state);
    sl_table(p, w, u8, halves, 2);
    assert_refused(p, "entry 1 of the table 'w' is 0.5", "whole numbers");
    p = test_pipeline(state);
    sl_table(p, w, i16, entries, 2, 2);
    assert_refused(p, "4 entries, but its array has 3", "&array[0]");
}

static void the_builder_refuses_misuse(void **state)
{
    sl_pipeline *p = test_pipeline(state);
    assert_null(sl_add(p, sl_int(p, 1), NULL));
    assert_null(sl_new_func(p, "no name"));
    assert_null(sl_int(p, 1));
    assert_refused(p, "NULL", "");
    p = test_pipeline(state);
    sl_new_func(p, "*/");
    assert_refused(p, "'*/' is not a name", "letters");
    p = test_pipeline(state);
    sl_read(p, sl_new_func(p, "f"), 0, NULL);
    assert_refused(p, "'f' is used before it is defined", "define");
}

static void depth_is_limited(void **state)
{
    sl_pipeline *p = test_pipeline(state);
    for (sl_expr *e = sl_var(p, "x"); e;)
        e = sl_neg(p, e);
    assert_refused(p, "4096 operators deep", "reduction");
    char *opening = memset(arena_alloc(*state, 100001), '(', 100000);
    assert_refused(test_statements(state, arena_format(*state, "def f(x) = %s", opening)), "nested more than 1000",
                   "split");
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(bad_expressions),      ARENA_TEST(bad_definitions),
                                       ARENA_TEST(bad_declarations),     ARENA_TEST(bad_approximations),
                                       ARENA_TEST(bad_states_and_ports), ARENA_TEST(bad_schedules),
                                       ARENA_TEST(bad_tables),           ARENA_TEST(the_builder_refuses_misuse),
                                       ARENA_TEST(depth_is_limited)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
