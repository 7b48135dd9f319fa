/* The printed Verilog, in the tools that must read it. An argument, if there is one, is the number of random modules.
 */
#include "rtl/verilog/verilog.h"
#include "tests/helpers/c/arena_fixture.h"
#include "tests/helpers/c/random_pipeline.h"

#include <stdlib.h>
#include <string.h>

struct desk {
    struct arena *arena;
    struct diag diag;
    const char *folder;
    int random_count;
};

static void save(struct desk *desk, const char *name, const struct text *text)
{
    const char *path = arena_format(desk->arena, "%s/%s", desk->folder, name);
    assert_true(file_write(&desk->diag, path, text->data, text->length));
}

static const char *run(struct desk *desk, const char *const *argv)
{
    struct tool_result result;
    assert_true(tool_run(desk->arena, &desk->diag, argv, desk->folder, &result));
    if (result.exit_status != 0)
        fail_msg("%s: %s", argv[0], result.output);
    return result.output;
}

#define RUN(desk, ...) run(desk, (const char *const[]){__VA_ARGS__, NULL})

/* Has each tool read `text` as design.v. After `passes`, Yosys must count `memory_bits` in all of its modules. */
static void check_text(struct desk *desk, const struct text *text, const char *passes, int64_t memory_bits)
{
    save(desk, "design.v", text);
    RUN(desk, "verilator", "--lint-only", "-Wall", "-Wno-DECLFILENAME", "-Wno-MULTITOP", "design.v");
    assert_string_equal(RUN(desk, "iverilog", "-g2005", "-o", "design", "design.v"), "");
    const char *at = RUN(desk, "yosys", "-p", arena_format(desk->arena, "read_verilog design.v; %s; stat", passes));
    const char *label = "Number of memory bits:";
    int64_t counted = 0;
    while ((at = strstr(at, label)))
        counted += strtoll(at += strlen(label), NULL, 10);
    assert_int_equal(counted, memory_bits);
}

/* Prints `top`, checks the text, and returns it. */
static const char *check_design(struct desk *desk, struct module *top, const char *heading)
{
    circuit_finish(top);
    assert_true(circuit_verify(top, &desk->diag));
    struct text text = {.arena = desk->arena};
    verilog_print(&text, top, heading);
    check_text(desk, &text, "hierarchy -auto-top; proc; flatten", module_memory_bits(top));
    return text.data;
}

static long count_ice40_cells(struct desk *desk, const char *type)
{
    const char *log = RUN(desk, "yosys", "-p", "read_verilog design.v; synth_ice40");
    const char *line = strstr(strstr(log, "Number of cells"), type);
    return line ? strtol(line + strlen(type), NULL, 10) : 0;
}

static void random_pipelines_pass_lint_and_run_in_icarus(void **state)
{
    struct desk *desk = *state;
    struct text modules = {.arena = desk->arena};
    int64_t memory_bits = 0;
    struct text benches = {.arena = desk->arena};
    for (int seed = 0; seed < desk->random_count; seed++) {
        struct random_pipeline *r =
            random_pipeline_new(desk->arena, arena_format(desk->arena, "seed%d", seed), (uint64_t)seed);
        assert_null(random_pipeline_run(r, &benches));
        verilog_print(&modules, random_pipeline_module(r), NULL);
        memory_bits += module_memory_bits(random_pipeline_module(r));
    }
    check_text(desk, &modules, "proc", memory_bits);
    save(desk, "benches.v", &benches);
    RUN(desk, "iverilog", "-g2005", "-o", "benches", "benches.v", "design.v");
    const char *output = RUN(desk, "vvp", "benches");
    if (strstr(output, "FAIL"))
        fail_msg("%.200s", strstr(output, "FAIL"));
    assert_int_equal(strlen(output), strlen("DONE\n") * (size_t)desk->random_count);
}

static void any_name_or_comment_is_safe(void **state)
{
    static const char *const names[] = {"reg",  "class", "logic", "aclk", "unused", "a",   "3d",
                                        "u[2]", "",      "__",    "a b",  "delete", "mix", "table"};
    static const char comment[] = "verilator lint_off WIDTH\nsynthesis translate_off */ x /* \\\n`undef \r\xff\\";
    struct desk *desk = *state;
    struct module *m = module_new(desk->arena, "table");
    struct net *value = module_input(m, "a", 8);
    for (int i = 0; i < COUNT_OF(names); i++) {
        module_section(m, names[i], comment, (struct location){"/home/*/k\n.c", i});
        struct net *reg = net_bus_register(m, names[i], 8);
        register_drive(reg, net_name(net_add(m, value, reg), names[i]), net_const(m, 1));
        value = reg;
    }
    net_drive(module_output(m, "b", 8), value);
    const char *text = check_design(desk, m, comment);
    assert_non_null(strstr(text, "module \\table  ("));
    assert_null(strstr(text, "translate_off"));
    assert_null(strstr(text, "/home"));
}

static void blocks_are_printed_once_and_only_if_used(void **state)
{
    struct desk *desk = *state;
    struct module *m = module_new(desk->arena, "relay");
    struct net *data = module_input(m, "a", 8);
    for (int i = 0; i < 2; i++) {
        struct instance *skid = instance_of_block(m, "in_data", "skid", 0);
        instance_parameter(skid, "WIDTH", 8);
        instance_input(skid, "in_data", 8, data);
        instance_input(skid, "in_valid", 1, net_const(m, 1));
        instance_input(skid, "out_ready", 1, data);
        instance_output(skid, "in_ready", 1);
        instance_output(skid, "out_valid", 1);
        data = instance_output(skid, "out_data", 8);
    }
    instance_of_block(m, "idle", "fifo", 1000);
    net_drive(module_output(m, "b", 8), data);
    const char *text = check_design(desk, m, NULL);
    assert_non_null(strstr(text, "module relay_skid"));
    assert_null(strstr(text, "fifo"));
    assert_null(strstr(text, "sluice_"));
}

static void memories_stay_memories(void **state)
{
    struct desk *desk = *state;
    struct module *m = module_new(desk->arena, "top");
    struct net *one = net_const(m, 1);
    struct net *a = module_input(m, "a", 8);
    uint64_t squares[200];
    for (int i = 0; i < COUNT_OF(squares); i++)
        squares[i] = (uint64_t)i * (uint64_t)i;
    struct memory *table = memory_new(m, "squares", 16, COUNT_OF(squares));
    memory_fill(table, squares);
    struct memory *single = memory_new(m, "single", 16, 1);
    memory_write(single, a, memory_read(table, a, one), module_input(m, "write", 1));
    struct memory *line = memory_new(m, "line", 16, 256);
    memory_write(line, a, memory_read(single, a, one), one);
    net_drive(module_output(m, "b", 16), memory_read(line, module_input(m, "c", 8), a));
    check_design(desk, m, NULL);
    assert_int_equal(count_ice40_cells(desk, "SB_RAM40_4K"), 2);
}

static void a_sum_of_sums_takes_a_lut_for_each_bit(void **state)
{
    struct desk *desk = *state;
    struct module *m = module_new(desk->arena, "top");
    struct net *pair = module_input(m, "a", 16);
    pair = net_add(m, pair, module_input(m, "b", 16));
    net_drive(module_output(m, "sum", 16), net_add(m, pair, module_input(m, "c", 16)));
    check_design(desk, m, NULL);
    assert_int_equal(count_ice40_cells(desk, "SB_LUT4"), 2 * 16);
}

int main(int argc, char **argv)
{
    struct desk desk = {.arena = arena_new(), .random_count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 25};
    desk.diag.arena = desk.arena;
    desk.folder = folder_temporary(desk.arena, &desk.diag);
    if (!desk.folder)
        return 1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(random_pipelines_pass_lint_and_run_in_icarus, &desk),
        cmocka_unit_test_prestate(any_name_or_comment_is_safe, &desk),
        cmocka_unit_test_prestate(blocks_are_printed_once_and_only_if_used, &desk),
        cmocka_unit_test_prestate(memories_stay_memories, &desk),
        cmocka_unit_test_prestate(a_sum_of_sums_takes_a_lut_for_each_bit, &desk),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    folder_remove(desk.folder);
    arena_free(desk.arena);
    return failures;
}
