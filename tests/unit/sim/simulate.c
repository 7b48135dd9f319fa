/* The simulator passes a right design, and names each fault of a wrong one. */
#include "dsl/builder/builder.h"
#include "sim/run/run.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

EMBED(faulty_verilog, "tests/verification/blocks/faulty.v");

/* As in faulty.v. */
enum fault {
    NONE,
    WRONG_DATA,
    NO_LAST,
    NO_USER,
    HANGS,
    DROPS_VALID,
    CHANGES_DATA,
    SURPLUS,
    DIRTY_PADDING,
    LEAKS,
    IGNORES_VALID
};

static struct design *faulty_design(struct diag *diag)
{
    struct arena *arena = diag->arena;
    sl_pipeline *p = algorithm_new(arena, diag, "faulty");
    sl_input(p, in, u7, 4, 2);
    sl_def(p, out(x, y) = in(x, y));
    sl_output(p, out, 4, 2);
    assert_true(algorithm_finish(p));

    struct design *design = NEW(arena, struct design);
    *design = (struct design){.arena = arena, .algorithm = p, .name = p->name, .longest_silence = 2};
    design->top = module_new(arena, p->name);
    for (int is_output = 0; is_output <= 1; is_output++) {
        const sl_func *func = is_output ? p->outputs.at[0] : p->inputs.at[0];
        struct port port = {
            .name = func->name, .func = func, .kind = PORT_STREAM, .is_output = is_output, .channels = 1, .lanes = 1};
        port.prefix = is_output ? "m_axis_out" : "s_axis_in";
        VEC_PUSH(arena, design->ports, (struct port *)arena_copy(arena, &port, sizeof port));
        static const char *const pins[] = {"tdata", "tvalid", "tlast", "tuser", "tready"};
        for (int i = 0; i < COUNT_OF(pins); i++) {
            bool is_driven = is_output != (strcmp(pins[i], "tready") == 0);
            (is_driven ? module_output : module_input)(design->top, arena_format(arena, "%s_%s", port.prefix, pins[i]),
                                                       i ? 1 : 8);
        }
    }
    return design;
}

static struct sim_result run(struct diag *diag, enum fault fault, int stall, int frames)
{
    struct design *design = faulty_design(diag);
    uint8_t pixels[] = {fault, 11, 22, 33, 44, 55, 66, 77};
    struct array input = {SL_U(7), 2, {4, 2}, .data = pixels};
    struct sim_options options = {.stimulus = {.inputs = &input, .seed = 1}, .frames = frames, .stall = stall};
    struct sim_result result;
    bool is_right = simulate(design, faulty_verilog, &options, &result);
    assert_int_equal(is_right, diag_ok(diag));
    if (is_right)
        assert_memory_equal(result.findings.outputs[0].data, pixels, sizeof pixels);
    return result;
}

static void cycles_run_from_the_first_input_to_the_last_output(void **state)
{
    (void)state;
    struct diag diag = {.arena = arena_new()};
    assert_int_equal(run(&diag, NONE, 0, 1).cycles, 8 + 1);
    assert_int_equal(run(&diag, NONE, 0, 5).cycles, 5 * 8 + 1);
    assert_in_range(run(&diag, NONE, 50, 100).cycles, 2 * 800, 3 * 800);
    assert_true(run(&diag, NONE, 99, 2).has_run);
    assert_string_equal(diag_message(&diag), "");
    arena_free(diag.arena);
}

static void each_fault_is_named(void **state)
{
    (void)state;
    static const struct {
        enum fault fault;
        int stall, frames;
        const char *message;
    } cases[] = {
        {WRONG_DATA, 0, 1, "frame 0: out(2, 1) is 67 in the hardware and 66 in the reference; 1 of 8"},
        {LEAKS, 0, 2, "mismatch in frame 1"},
        {NO_LAST, 0, 1, "m_axis_out_tlast, at clock 4: it is 0 on beat 3 of 4 in row 0"},
        {NO_USER, 0, 1, "m_axis_out_tuser"},
        {HANGS, 0, 1, "s_axis_in does not accept beat 1 of 4 in row 1 of 2 of frame 0; m_axis_out does not offer"},
        {HANGS, 50, 1, "the hardware hung"},
        {DROPS_VALID, 50, 9, "it fell before the transfer was accepted"},
        {CHANGES_DATA, 50, 9, "it changed while the transfer was stalled"},
        {SURPLUS, 0, 1, "it offers a beat after the end of the last frame"},
        {DIRTY_PADDING, 0, 1, "the padding is not zero"},
        {IGNORES_VALID, 50, 9, "m_axis_out_t"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct diag diag = {.arena = arena_new()};
        struct sim_result result = run(&diag, cases[i].fault, cases[i].stall, cases[i].frames);
        if (diag.status != STATUS_WRONG_HARDWARE || !strstr(diag.cause, cases[i].message))
            fail_msg("expected '%s', got '%s'", cases[i].message, diag_message(&diag));
        assert_int_equal(result.has_hung, cases[i].fault == HANGS);
        arena_free(diag.arena);
    }
}

static void a_probe_that_the_verilog_lacks_is_an_error(void **state)
{
    (void)state;
    struct diag diag = {.arena = arena_new()};
    struct design *design = faulty_design(&diag);
    module_probe(design->top, "held", 8, net_const(design->top, 0));
    module_probe(design->top, "absent", 1, net_const(design->top, 0));
    struct sim_options options = {.stimulus = {.inputs = &(struct array){.data = NULL}}, .frames = 1};
    assert_false(simulate(design, faulty_verilog, &options, &(struct sim_result){0}));
    assert_non_null(strstr(diag.cause, "no probe absent"));
    arena_free(diag.arena);
}

static void nans_are_equal_and_zeros_have_signs(void **state)
{
    (void)state;
    uint32_t left[] = {0x7fc00000, 0x00000000, 0x7f800000}, right[] = {0xff800001, 0x80000000, 0x7fc00000};
    int64_t first = -1;
    assert_int_equal(data_compare(&(struct array){SL_F(32), 1, {3}, .data = left},
                                  &(struct array){SL_F(32), 1, {3}, .data = right}, &first),
                     2);
    assert_int_equal(first, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cycles_run_from_the_first_input_to_the_last_output),
        cmocka_unit_test(each_fault_is_named),
        cmocka_unit_test(a_probe_that_the_verilog_lacks_is_an_error),
        cmocka_unit_test(nans_are_equal_and_zeros_have_signs),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
