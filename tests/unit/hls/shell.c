/* The shell and its blocks under Icarus and Yosys, and the driver and interface that describe it. */
#include <jansson.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "rtl/host/host.h"
#include "tests/helpers/c/copier.h"

struct rig {
    struct diag diag;
    struct arena *arena;
    const char *folder;
};

static int rig_open(void **state)
{
    struct arena *arena = arena_new();
    struct rig *rig = *state = NEW(arena, struct rig);
    *rig = (struct rig){.diag.arena = arena, .arena = arena};
    rig->folder = folder_temporary(arena, &rig->diag);
    return !rig->folder;
}

static int rig_close(void **state)
{
    struct rig *rig = *state;
    folder_remove(rig->folder);
    arena_free(rig->arena);
    return 0;
}

static const char *path_of(const struct rig *rig, const char *name)
{
    return arena_format(rig->arena, "%s/%s", rig->folder, name);
}

static const char *save(struct rig *rig, const char *name, const char *text)
{
    assert_true(file_write(&rig->diag, path_of(rig, name), text, strlen(text)));
    return path_of(rig, name);
}

static const char *run(struct rig *rig, const char *const *argv)
{
    struct tool_result result;
    assert_true(tool_run(rig->arena, &rig->diag, argv, NULL, &result));
    if (result.exit_status != 0)
        fail_msg("%s failed:\n%s", argv[0], result.output);
    return result.output;
}

#define RUN(rig, ...) run(rig, (const char *[]){__VA_ARGS__, NULL})

static void assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part))
        fail_msg("no '%s' in:\n%s", part, text);
}

static struct design *build(struct rig *rig, const struct copier *copier)
{
    struct design *design = copier_build(&rig->diag, copier);
    if (!design)
        fail_msg("%s", diag_message(&rig->diag));
    return design;
}

static void run_bench(struct rig *rig, const char *bench, const char *verilog)
{
    RUN(rig, "iverilog", "-g2012", "-o", path_of(rig, "bench"), bench, verilog);
    assert_contains(RUN(rig, "vvp", "-n", path_of(rig, "bench")), "passed");
}

static const struct copy planes = {"i10", "W, H, 2", 3, {13, 4, 3}, 8};
static const struct copier sized = {
    .sizes = {"W, 40", "H, 9"}, .params = {"key, i5, -3"}, .copies = &planes, .count = 1, .bus_bits = 64};

/* ---- Hardware ---- */

static void queues_are_proved(void **state)
{
    struct rig *rig = *state;
    const char *circuit = path_of(rig, "proof.aig");
    static const int depths[] = {0, 3, 4};
    for (int i = 0; i < COUNT_OF(depths); i++) {
        RUN(rig, "yosys", "-q", "-b", "aiger -zinit", "-o", circuit, "-p",
            arena_format(
                rig->arena,
                "read_verilog -sv -formal rtl/blocks/skid.v rtl/blocks/fifo.v tests/verification/blocks/queue_proof.v; "
                "chparam -set DEPTH %d queue_proof; prep -flatten -top queue_proof; async2sync; memory_map; opt -fast; "
                "techmap; dffunmap; setundef -undriven -anyseq; aigmap; opt_clean",
                depths[i]));
        const char *script = arena_format(rig->arena, "read \"%s\"; fold; strash; pdr", circuit);
        assert_contains(RUN(rig, "yosys-abc", "-c", script), "Property proved");
    }
}

static void frames_follow_the_model(void **state)
{
    run_bench(*state, "tests/verification/blocks/frames_bench.v", "rtl/blocks/frames.v");
}

static void registers_and_memory_work_at_the_pins(void **state)
{
    struct rig *rig = *state;
    run_bench(rig, "tests/verification/blocks/copier_bench.v",
              save(rig, "copier.v", copier_verilog(build(rig, &sized))));
}

/* Lint is clean, Yosys counts the same memory, and only registers lie between the inputs and the outputs. */
static void check_with_tools(struct rig *rig, const struct copier *copier)
{
    const struct design *design = build(rig, copier);
    const char *path = save(rig, "copier.v", copier_verilog(design));
    RUN(rig, "verilator", "--lint-only", "-Wall", "-Wno-DECLFILENAME", path);
    const char *script =
        "hierarchy -top copier; proc; flatten; stat; opt_clean; select -assert-none i:* %co*:-$dff o:* %i";
    const char *report = RUN(rig, "yosys", "-p", script, path);
    const char *label = "Number of memory bits:";
    assert_contains(report, label);
    assert_int_equal(strtoll(strstr(report, label) + strlen(label), NULL, 10), design->on_chip_bits);
    int64_t listed = 0;
    VEC_EACH(buffer, design->buffers)
        listed += buffer.bits;
    assert_int_equal(listed, design->on_chip_bits);
}

static void every_shape_suits_the_tools(void **state)
{
    static const struct copy copies[] = {{"u1", "9", 1, {1}, 4},
                                         {"i33", "2, 9, 4", 3, {5, 2}, 0},
                                         {"u32", "9, 5", 1, {4, 2}, 5},
                                         {"u8", "70, 3", 16, {70, 1}, 1024},
                                         {"u12", "9", 2, {0}, 0}};
    check_with_tools(*state, &sized);
    check_with_tools(*state, &(struct copier){.copies = copies, .count = 5, .bus_bits = 32, .address_bits = 16});
    check_with_tools(
        *state, &(struct copier){.copies = copies, .count = 2, .bus_bits = 512, .address_bits = 64, .max_burst = 1});
}

static void plain_streams_have_no_registers(void **state)
{
    const struct design *design =
        build(*state, &(struct copier){.copies = &(struct copy){"u10", "9", 2, {0}, 0}, .count = 1});
    const char *verilog = copier_verilog(design);
    assert_int_equal(design->registers.count, 0);
    assert_int_equal(design->ports.at[0]->data_bits, 24);
    assert_null(strstr(verilog, "s_axil"));
    assert_null(strstr(verilog, "irq"));
    assert_null(strstr(verilog, "frames"));
}

static void impossible_buses_are_refused(void **state)
{
    struct rig *rig = *state;
    static const struct copy large = {"u16", "300, 200", 1, {8, 8}, 0};
    static const struct {
        int bus_bits, address_bits, max_burst;
        const char *message;
    } cases[] = {{96, 0, 0, "--bus-bits"},
                 {1024, 0, 0, "--bus-bits"},
                 {0, 65, 0, "--addr-bits"},
                 {0, 0, 257, "--max-burst"},
                 {0, 16, 0, "'in0' is too large"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        struct diag diag = {.arena = rig->arena};
        struct copier copier = {.copies = &large,
                                .count = 1,
                                .bus_bits = cases[i].bus_bits,
                                .address_bits = cases[i].address_bits,
                                .max_burst = cases[i].max_burst};
        assert_null(copier_build(&diag, &copier));
        assert_int_equal(diag.status, STATUS_BAD_INPUT);
        assert_contains(diag_message(&diag), cases[i].message);
    }
}

/* ---- Software's view ---- */

static void the_driver_writes_the_right_words(void **state)
{
    struct rig *rig = *state;
    /* The parameters are named after the driver's own functions. */
    const struct copier copier = {.sizes = {"W, 40", "H, 9"},
                                  .params = {"start, i5, -3", "hold, u40, 7", "device, f32, 1.5f", "wait, f64, 0.25"},
                                  .copies = &planes,
                                  .count = 1,
                                  .address_bits = 48};
    struct text driver = {.arena = rig->arena};
    driver_print(&driver, build(rig, &copier));
    save(rig, "copier_driver.h", text_string(&driver));
    static const char *const languages[][3] = {{"cc", "c", "-std=c99"}, {"c++", "c++", "-std=c++11"}};
    for (int i = 0; i < COUNT_OF(languages); i++) {
        RUN(rig, languages[i][0], "-x", languages[i][1], languages[i][2], "-Wall", "-Wextra", "-Wconversion",
            "-pedantic", "-Werror", "-I", rig->folder, "tests/verification/blocks/driver_user.c.in", "-o",
            path_of(rig, "user"));
        RUN(rig, path_of(rig, "user"));
    }
}

static void driver_names_never_meet(void **state)
{
    struct rig *rig = *state;
    assert_string_equal(driver_name(rig->arena, "gain_x"), "gain_x");
    assert_string_equal(driver_name(rig->arena, "u[3]"), "u_x5b3_x5d");
    assert_string_not_equal(driver_name(rig->arena, "u_x5b3_x5d"), "u_x5b3_x5d");
}

static void assert_json(const json_t *value, const char *expected)
{
    char *text = json_dumps(value, JSON_COMPACT);
    assert_string_equal(text, expected);
    free(text);
}

static void the_interface_lists_everything(void **state)
{
    struct rig *rig = *state;
    const struct copy copies[] = {{"u8", "3, W + 1, 6", 1, {8, 2}, 0}, {"u10", "W", 2, {0}, 0}};
    struct text text = {.arena = rig->arena};
    interface_print(&text, build(rig, &(struct copier){.sizes = {"W, 40"}, .copies = copies, .count = 2}));
    json_t *root = json_loads(text_string(&text), 0, NULL);
    assert_int_equal(json_integer_value(json_object_get(root, "version")), 1);
    const json_t *ports = json_object_get(root, "ports");
    assert_int_equal(json_array_size(ports), 4);
    assert_json(json_array_get(ports, 1),
                "{\"protocol\":\"axi4-stream\",\"name\":\"out1\",\"direction\":\"output\",\"prefix\":\"m_axis_out1\","
                "\"type\":\"u10\",\"extents\":[\"W\"],\"channels\":1,\"pixels_per_beat\":2,\"element_bits\":10,"
                "\"data_bits\":24}");
    assert_json(json_array_get(json_object_get(root, "buffers"), 0),
                "{\"name\":\"in0\",\"direction\":\"input\",\"address_offset\":72,\"type\":\"u8\","
                "\"extents\":[3,{\"op\":\"+\",\"args\":[\"W\",1]},6],\"channels\":3,\"element_bytes\":1,"
                "\"stride_offsets\":[null,null,80]}");
    assert_json(json_array_get(json_object_get(root, "registers"), 9),
                "{\"name\":\"in0.stride2\",\"role\":\"stride\",\"offset\":80,\"bits\":32,\"writable\":true,"
                "\"reset\":\"0x7b\",\"meaning\":\"bytes between neighbours in dimension 2 of in0\"}");
    json_decref(root);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, rig_open, rig_close)

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(queues_are_proved),
                                       TEST(frames_follow_the_model),
                                       TEST(registers_and_memory_work_at_the_pins),
                                       TEST(every_shape_suits_the_tools),
                                       TEST(plain_streams_have_no_registers),
                                       TEST(impossible_buses_are_refused),
                                       TEST(the_driver_writes_the_right_words),
                                       TEST(driver_names_never_meet),
                                       TEST(the_interface_lists_everything)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
