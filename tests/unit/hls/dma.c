/* The memory system and the registers in Verilator, through the generated driver, against the interpreter.
 * `dma N` tries N random designs in place of the fixed ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "sim/run/run.h"
#include "tests/helpers/c/algorithm.h"
#include "tests/helpers/c/copier.h"
#include "tests/helpers/c/net_evaluator.h"

enum { LATENCY = 40 };

struct rig {
    struct diag diag;
    const struct design *design;
    uint64_t *scalars;
};

static void rig_open(struct rig *rig, const struct copier *copier)
{
    *rig = (struct rig){.diag.arena = arena_new()};
    rig->design = copier_build(&rig->diag, copier);
    if (!rig->design) {
        fail_msg("%s", diag_message(&rig->diag));
        abort();
    }
    const sl_pipeline *p = rig->design->algorithm;
    rig->scalars = NEW_ARRAY(rig->diag.arena, uint64_t, p->scalars.count);
    VEC_EACH(scalar, p->scalars)
        rig->scalars[scalar->id] = scalar->reset;
}

static void rig_close(struct rig *rig)
{
    arena_free(rig->diag.arena);
}

static struct sim_result run(struct rig *rig, struct sim_options options)
{
    options.stimulus.scalars = rig->scalars;
    options.stimulus.inputs = NEW_ARRAY(rig->diag.arena, struct array, rig->design->algorithm->inputs.count);
    options.frames = MAX(1, options.frames);
    options.memory_latency = options.memory_latency ? options.memory_latency : LATENCY;
    struct sim_result result = {0};
    if (!simulate(rig->design, copier_verilog(rig->design), &options, &result))
        fail_msg("%s", diag_message(&rig->diag));
    return result;
}

static void run_every_way(struct rig *rig)
{
    run(rig, (struct sim_options){0});
    for (int i = 0; i < 6; i++)
        run(rig, (struct sim_options){.stimulus.seed = (uint64_t)i,
                                      .frames = 2,
                                      .stall = 30 * (i % 3),
                                      .memory_latency = i < 3 ? LATENCY : 1,
                                      .misaligns = true});
}

static void beats_of_every_size_share_the_bus(void **state)
{
    (void)state;
    static const struct copy copies[] = {{"u8", "3, 61, 9", 1, {17, 4}, 4}, {"i10", "75, 7", 5, {23, 3}, 0},
                                         {"u8", "3, 90, 5", 8, {41, 2}, 8}, {"i3", "300, 3", 16, {131, 2}, 6},
                                         {"i40", "31, 4", 7, {10, 3}, 0},   {"u16", "7, 5, 4, 3", 1, {3, 2, 3, 2}, 0}};
    struct rig rig;
    rig_open(&rig, &(struct copier){.copies = copies, .count = COUNT_OF(copies)});
    run_every_way(&rig);
    assert_int_equal(run(&rig, (struct sim_options){.bus_error = BUS_ERROR_READ}).error_flags, ERROR_FLAG_READ);
    assert_int_equal(run(&rig, (struct sim_options){.bus_error = BUS_ERROR_WRITE}).error_flags, ERROR_FLAG_WRITE);
    rig_close(&rig);
}

/* The settings come round twice with no reset, and each frame is counted by itself. */
static void run_frames_singly(struct rig *rig, const uint64_t (*settings)[3], int count)
{
    const sl_pipeline *p = rig->design->algorithm;
    struct live_run *live =
        live_run_open(rig->design, copier_verilog(rig->design), &(struct sim_options){.memory_latency = LATENCY});
    assert_non_null(live);
    int64_t *cycles = NEW_ARRAY(p->arena, int64_t, 2 * count);
    for (int i = 0; i < 2 * count; i++) {
        const uint64_t *scalars = settings[i % count];
        struct array *inputs = test_inputs(p, scalars, (uint64_t)i), *outputs = outputs_new(p->arena, p, scalars);
        if (!live_run_frame(live, &(struct frame_inputs){.scalars = scalars, .inputs = inputs}, outputs, &cycles[i]))
            fail_msg("%s", diag_message(&rig->diag));
        assert_memory_equal(outputs[0].data, test_interpret(p, scalars, inputs)[0].data, data_bytes(&outputs[0]));
    }
    assert_in_range(cycles[count], cycles[0] * 9 / 10, cycles[0] * 11 / 10);
    live_run_close(live);
}

static void sizes_and_scratch_buffers_work_on_a_narrow_bus(void **state)
{
    (void)state;
    static const struct copy copies[] = {{"i50", "2, W + 2, H, 3", 1, {6, 2, 2}, 0}, {"u8", "W", 3, {0}, 0}};
    struct rig rig;
    rig_open(&rig, &(struct copier){.sizes = {"W, 23", "H, 5"},
                                    .params = {"key, i64, -1"},
                                    .copies = copies,
                                    .count = COUNT_OF(copies),
                                    .bus_bits = 32,
                                    .address_bits = 64,
                                    .max_burst = 3,
                                    .uses_scratch = true});
    static const uint64_t settings[][3] = {{23, 5, 0x123456789abcdef}, {1, 1, 0}, {11, 4, 0xfedcba9876543210}};
    for (int i = 0; i < COUNT_OF(settings); i++) {
        for (int id = 0; id < 3; id++)
            rig.scalars[id] = settings[i][id];
        run_every_way(&rig);
    }
    run_frames_singly(&rig, settings, COUNT_OF(settings));
    rig_close(&rig);
}

/* A frame takes at most `percent` more than `ideal` clocks, besides the latency of its first read and last write. */
static void assert_rate(struct rig *rig, bool misaligns, int64_t ideal, int percent)
{
    struct sim_result result = run(rig, (struct sim_options){.misaligns = misaligns});
    if (!ideal)
        ideal = MAX(result.bytes_read, result.bytes_written) / (rig->design->options.bus_bits / 8);
    assert_in_range(result.cycles, ideal, ideal * (100 + percent) / 100 + 2 * LATENCY + 80);
}

static void bytes_move_a_pixel_a_clock_in_little_memory(void **state)
{
    (void)state;
    struct rig rig;
    rig_open(&rig, &(struct copier){.copies = &(struct copy){"u8", "320, 128", 1, {32, 4}, 0}, .count = 1});
    assert_in_range(rig.design->on_chip_bits, 1, 9000);
    assert_rate(&rig, true, (int64_t)320 * 128, 0);
    rig_close(&rig);
}

static void one_dma_fills_the_bus(void **state)
{
    (void)state;
    struct rig rig;
    rig_open(&rig, &(struct copier){
                       .sizes = {"W, 1024"}, .copies = &(struct copy){"u8", "W, 1024", 16, {256, 64}, 0}, .count = 1});
    assert_rate(&rig, false, 0, 0);
    assert_rate(&rig, true, 0, 1);
    rig.scalars[0] = 32;
    assert_rate(&rig, false, 0, 2);
    /* Rows of one word are limited by the 32 bursts that the memory takes at a time. */
    rig.scalars[0] = 16;
    assert_rate(&rig, false, (int64_t)1024 * LATENCY / 32, 8);
    rig_close(&rig);
}

static void streams_lose_few_clocks_between_frames(void **state)
{
    (void)state;
    static const struct copy copies[] = {{"u8", "W", 1, {0}, 0}, {"i9", "W", 2, {0}, 0}};
    struct rig rig;
    rig_open(&rig, &(struct copier){.sizes = {"W, 50"}, .params = {"key, u7, 3"}, .copies = copies, .count = 2});
    rig.scalars[0] = 20;
    rig.scalars[1] = 77;
    assert_in_range(run(&rig, (struct sim_options){.frames = 40}).cycles, 40 * 20, 40 * 22 + 4);
    run(&rig, (struct sim_options){.frames = 40, .stall = 50});
    rig_close(&rig);
}

static void a_design_without_inputs_says_when_values_apply(void **state)
{
    (void)state;
    struct rig rig;
    rig_open(&rig, &(struct copier){.params = {"key, u7, 3"},
                                    .copies = &(struct copy){"u8", "3", 2, {0}, 0},
                                    .count = 1,
                                    .has_no_inputs = true});
    rig.scalars[0] = 77;
    run(&rig, (struct sim_options){.frames = 5, .stall = 50});
    rig_close(&rig);
}

/* ---- Random designs ---- */

static struct copy draw_copy(struct arena *arena, uint64_t *seed)
{
    static const int widths[] = {1, 7, 8, 8, 12, 16, 24, 32, 33, 64};
    int bits = widths[draw_below(seed, COUNT_OF(widths))];
    struct copy copy = {.type = arena_format(arena, "%c%d", bits > 1 && draw_below(seed, 2) ? 'i' : 'u', bits)};
    copy.lanes = 1 + draw_below(seed, draw_below(seed, 2) ? 4 : 20);
    copy.fifo_beats = draw_below(seed, 3) ? draw_below(seed, 40) : 300;
    int rank = 1 + draw_below(seed, COPY_RANK);
    struct text extents = {.arena = arena};
    if (rank > 1 && draw_below(seed, 2))
        text_format(&extents, "%d, ", 1 + draw_below(seed, 4));
    for (int dim = 0; dim < rank; dim++) {
        int extent = dim ? 1 + draw_below(seed, 6) : 5 + draw_below(seed, 200);
        copy.box[dim] = 1 + draw_below(seed, extent);
        text_format(&extents, "%s%d", dim ? ", " : "", extent);
    }
    copy.extents = text_string(&extents);
    return copy;
}

static const char *replaced(struct arena *arena, const char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);
    assert_non_null(at);
    return arena_format(arena, "%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
}

static void a_design_that_bursts_for_ever_has_hung(void **state)
{
    (void)state;
    struct rig rig;
    rig_open(&rig, &(struct copier){.copies = &(struct copy){"u8", "64", 16, {64}, 0}, .count = 1});
    struct arena *arena = rig.diag.arena;
    const char *restarts = replaced(arena, copier_verilog(rig.design), "(done && auto_restart)", "done");
    struct sim_options options = {
        .stimulus = {rig.scalars, NEW(arena, struct array), 1}, .frames = 1, .memory_latency = 1};
    struct sim_result result;
    assert_false(simulate(rig.design, replaced(arena, restarts, "irq <= irq_master", "irq <= 0"), &options, &result));
    assert_true(result.has_hung);
    assert_non_null(strstr(rig.diag.cause, "without finishing the frame"));
    rig_close(&rig);
}

static void random_designs_copy(void **state)
{
    for (int number = 0; number < *(int *)*state; number++) {
        uint64_t seed = (uint64_t)number;
        struct arena *arena = arena_new();
        struct copy copies[8];
        struct copier copier = {.copies = copies, .count = 1 + draw_below(&seed, COUNT_OF(copies))};
        copier.bus_bits = 32 << draw_below(&seed, 5);
        copier.address_bits = 26 + draw_below(&seed, 39);
        copier.max_burst = 1 + draw_below(&seed, draw_below(&seed, 3) ? 256 : 3);
        copier.uses_scratch = copier.count <= 2;
        for (int i = 0; i < copier.count; i++)
            copies[i] = draw_copy(arena, &seed);
        print_message("design %d: %d copies on %d bits\n", number, copier.count, copier.bus_bits);
        struct rig rig;
        rig_open(&rig, &copier);
        run_every_way(&rig);
        rig_close(&rig);
        arena_free(arena);
    }
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    const struct CMUnitTest drawn[] = {cmocka_unit_test_prestate(random_designs_copy, &count)};
    const struct CMUnitTest fixed[] = {cmocka_unit_test(beats_of_every_size_share_the_bus),
                                       cmocka_unit_test(sizes_and_scratch_buffers_work_on_a_narrow_bus),
                                       cmocka_unit_test(bytes_move_a_pixel_a_clock_in_little_memory),
                                       cmocka_unit_test(one_dma_fills_the_bus),
                                       cmocka_unit_test(a_design_that_bursts_for_ever_has_hung),
                                       cmocka_unit_test(streams_lose_few_clocks_between_frames),
                                       cmocka_unit_test(a_design_without_inputs_says_when_values_apply)};
    return count ? cmocka_run_group_tests(drawn, NULL, NULL) : cmocka_run_group_tests(fixed, NULL, NULL);
}
