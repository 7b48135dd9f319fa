/* Kernel files: compiling them, running them apart, and surviving them. */
#include "dsl/kernel/kernel.h"
#include "tests/helpers/c/algorithm.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct trial {
    struct diag *diag;
    const char *folder;
    struct kernel *kernel;
};

/* The body starts on line 5 of a file whose name a shell or an option parser would trip on. */
static struct trial open_body(void **state, const char *body)
{
    struct arena *arena = *state;
    struct trial trial = {.diag = NEW(arena, struct diag)};
    trial.diag->arena = arena;
    trial.folder = folder_temporary(arena, trial.diag);
    assert_int_equal(chdir(trial.folder), 0);
    const char *source = arena_format(
        arena, "#include <sluice.h>\n#include <stdio.h>\n#include <stdlib.h>\nSL_KERNEL(int, p) {\n%s\n}\n", body);
    assert_true(file_write(trial.diag, "-it's \"a\" k.c", source, strlen(source)));
    trial.kernel = kernel_open(arena, trial.diag, "-it's \"a\" k.c", (word_list){0});
    return trial;
}

static void close_trial(struct trial trial)
{
    kernel_close(trial.kernel);
    assert_int_equal(chdir("/"), 0);
    folder_remove(trial.folder);
}

static void assert_failed(struct trial trial, const char *place, const char *words)
{
    assert_int_equal(trial.diag->status, STATUS_BAD_INPUT);
    assert_contains(diag_message(trial.diag), place);
    assert_contains(diag_message(trial.diag), words);
    close_trial(trial);
}

static const char good_body[] =
    "static int runs;\nruns++;\nsl_let(p, runs);\nsl_const(p, N, 4);\nsl_size(p, W, 8);\n"
    "static const short table[] = {5, -6};\nsl_table(p, w, i8, table, 2);\nsl_input(p, in, u8, N, W);\n"
    "sl_rdom(p, k, 0, 2);\nsl_def(p, out(x) = sum(w(k)) + runs * N);\nsl_output(p, out, W);\n"
    "sl_schedule(p, unroll(out, k));";

static void each_run_starts_afresh(void **state)
{
    struct trial trial = open_body(state, good_body);
    const sl_pipeline *first = kernel_run(trial.kernel, NULL, 0, NULL, NOWHERE);
    const struct setting settings[] = {{"N", 10}, {"W", 3}};
    const sl_pipeline *second =
        kernel_run(trial.kernel, settings, 2, "vectorize(out, x, N / 2)", (struct location){"s", 1});
    assert_string_equal(diag_message(trial.diag), "");
    close_trial(trial);
    assert_true(algorithm_verify(first) && algorithm_verify(second));
    assert_string_equal(first->name, "int");
    assert_string_equal(func_extent_name(first->inputs.at[0], 0), "N");
    assert_ptr_equal(first->directives.at[0].vars.at[0].rvar, first->rvars.at[0]);
    assert_int_equal(first->outputs.at[0]->where.line, 14);
    assert_int_equal(array_get(test_interpret(first, NULL, test_inputs(first, NULL, 1)), 7), 3);
    assert_int_equal(array_get(test_interpret(second, NULL, test_inputs(second, NULL, 1)), 2), 9);
    assert_int_equal(second->scalars.at[0]->reset, 3);
    assert_int_equal(second->directives.count, 1);
    assert_string_equal(second->directives.at[0].text, "vectorize(out, x, 5)");
}

static void everything_reaches_the_process_that_asked(void **state)
{
    struct trial trial = open_body(
        state, "static const int taps[] = {1, 2};\nsl_const(p, N, 8);\nsl_input(p, in, f32, 2, N);\n"
               "sl_boundary(p, in, continuous);\nsl_port(p, in, stream, channels, packet);\n"
               "sl_param_table(p, w, i8, taps, 2);\nsl_state(p, last, f32, 0.5, 2, N);\nsl_next(p, last, in);\n"
               "sl_def(p, unused(x) = in(0, x) + 1);\nsl_approx(p, unused(x) = 0);\n"
               "sl_def(p, out(x) = in(0, x - 1) * w(0) - last(1, x));\nsl_approx(p, out(x) = out(x - 1) + 1);\n"
               "sl_output(p, out, N);");
    sl_pipeline *p = kernel_run(trial.kernel, NULL, 0, NULL, NOWHERE);
    assert_true(p && algorithm_verify(p) && algorithm_watch(p, "out"));
    for (int round = 0; round < 2; round++)
        assert_true(algorithm_reschedule(p, "vectorize(out, x, N / 2); store(unused)", NOWHERE));
    struct text text = {.arena = *state};
    algorithm_print(&text, p);
    assert_string_equal(strchr(text.data, '\n') + 1, "input in: f32 extents(2, 8) continuous stream channels packet\n"
                                                     "table w: i8 extents(2) loadable\n"
                                                     "state last: f32 extents(2, 8) reset 0.5 next next_last\n"
                                                     "output out: f32 extents(8)\n"
                                                     "    out(x) = (in(0, x - 1) * f32(w(0))) - last(1, x)\n"
                                                     "    approx out(x) = out(x - 1) + f32(1)\n"
                                                     "func next_last: f32\n"
                                                     "    next_last(d0, d1) = in(d0, d1)\n"
                                                     "watch out: in(0, x - 1) * w(0) - last(1, x)\n"
                                                     "watch out: out(x - 1) + 1\n"
                                                     "vectorize(out, x, 4)\n");
    assert_int_equal(p->approximations.count, 1);
    assert_int_equal(func_channels(p->inputs.at[0]), 2);
    assert_int_equal(p->states.at[0]->order, 2);
    assert_false(algorithm_reschedule(p, "store(out); store(uot)", NOWHERE));
    assert_int_equal(p->directives.at[0].kind, DIRECTIVE_VECTORIZE);
    close_trial(trial);
}

static void an_unknown_setting_lists_the_known(void **state)
{
    struct trial trial = open_body(state, good_body);
    assert_null(kernel_run(trial.kernel, &(struct setting){"Width", 1}, 1, NULL, NOWHERE));
    assert_failed(trial, "'Width'", "N, W");
}

static void a_bad_kernel_is_an_ordinary_error(void **state)
{
    static const char *const cases[][3] = {
        {"\nint x = ;", "k.c:6: error: the kernel does not compile", "expected expression"},
        {"\n\nsl_inptu(p, in, u8, 4);", "k.c:7: error: the kernel does not compile", "sl_inptu"},
        {"\nsl_table(p, w, u8, missing, 4);", "k.c:6: error: the kernel does not compile", "missing"},
        {"const char *s = \"a\";\nsl_let(p, s);", "k.c:6: error: the kernel does not compile", "pointer"},
        {"void absent(void); absent();", "k.c: error: ", "absent"},
        {"sl_const(p, N, 0);\n*(volatile int *)(size_t)N = 1;", "k.c:5: error: the kernel crashed",
         "Segmentation fault"},
        {"abort();", "k.c:4: error: the kernel crashed", "Aborted"},
        {"\nsl_const(p, N, 0);\nexit(N);", "k.c:6: error: ", "exit(0)"},
        {"sl_const(p, N, 0);\nfor (;;) {}", "k.c:5: error: the kernel did not finish", "never ends"},
        {"\nsl_def(p, f(x) = y);", "k.c:6: error: unknown name 'y'", "known here: x"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct trial trial = open_body(state, cases[i][0]);
        if (trial.kernel) {
            kernel_limit_time(trial.kernel, 300);
            assert_null(kernel_run(trial.kernel, NULL, 0, NULL, NOWHERE));
        }
        assert_failed(trial, cases[i][1], cases[i][2]);
    }
}

static void other_files_are_refused(void **state)
{
    static const char *const cases[][2] = {{"blur.cpp", "Halide generators"},
                                           {"net.onnx", "ONNX"},
                                           {"notes.txt", "not a kernel"},
                                           {"absent.c", "No such file"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct diag diag = {.arena = *state};
        assert_null(kernel_open(*state, &diag, cases[i][0], (word_list){0}));
        assert_contains(diag_message(&diag), cases[i][0]);
        assert_contains(diag_message(&diag), cases[i][1]);
    }
}

static void what_a_kernel_prints_goes_to_standard_error(void **state)
{
    struct trial trial = open_body(state, "printf(\"hello\");");
    const int streams[] = {STDOUT_FILENO, STDERR_FILENO};
    int saved[2];
    fflush(NULL);
    for (int i = 0; i < 2; i++) {
        saved[i] = dup(streams[i]);
        FILE *file = fopen(i ? "err" : "out", "w");
        dup2(fileno(file), streams[i]);
        fclose(file);
    }
    kernel_run(trial.kernel, NULL, 0, NULL, NOWHERE);
    for (int i = 0; i < 2; i++) {
        dup2(saved[i], streams[i]);
        close(saved[i]);
    }
    assert_string_equal(file_read(*state, trial.diag, "out", NULL), "");
    assert_string_equal(file_read(*state, trial.diag, "err", NULL), "hello");
    assert_failed(trial, "k.c:4:", "no output");
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(each_run_starts_afresh),
                                       ARENA_TEST(everything_reaches_the_process_that_asked),
                                       ARENA_TEST(an_unknown_setting_lists_the_known),
                                       ARENA_TEST(a_bad_kernel_is_an_ordinary_error),
                                       ARENA_TEST(other_files_are_refused),
                                       ARENA_TEST(what_a_kernel_prints_goes_to_standard_error)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
