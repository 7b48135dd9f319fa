/* A checked run whose frames come one at a time. The design is not reset between them. */
#include "sim/run/checked.h"

#include <dlfcn.h>
#include <string.h>

struct simulator {
    const struct design *design;
    const char *verilog;
    struct sim_options options;
    const struct driver_glue *glue;
    void *library; /* the glue's */

    struct arena *arena; /* the run's; NULL until it has begun */
    struct run run;
    struct sim_result result;
    bool has_frames;

    const struct frame_inputs *frame; /* the present one */
    struct array *outputs;
};

static bool give_frame(void *context, struct arena *arena, int64_t number, struct frame_inputs *frame)
{
    (void)arena, (void)number;
    const struct simulator *simulator = context;
    *frame = *simulator->frame;
    return true;
}

static bool keep_output(void *context, int64_t number, int output, const struct array *array)
{
    (void)number;
    const struct simulator *simulator = context;
    memcpy(simulator->outputs[output].data, array->data, data_bytes(array));
    return true;
}

struct simulator *simulator_open(const struct design *design, const char *verilog, const struct sim_options *options)
{
    struct simulator *simulator = NEW(design->arena, struct simulator);
    *simulator = (struct simulator){.design = design, .verilog = verilog, .options = *options};
    simulator->options.frames = 1;
    simulator->options.stimulus = (struct stimulus){.seed = options->stimulus.seed,
                                                    .later = give_frame,
                                                    .later_context = simulator,
                                                    .keep = keep_output,
                                                    .keep_context = simulator};
    if (design->registers.count && !(simulator->glue = glue_load(design, &simulator->library)))
        return NULL;
    return simulator;
}

static void end_run(struct simulator *simulator)
{
    if (simulator->has_frames)
        frames_close(&simulator->run.frames);
    verilated_close(&simulator->run.board.verilated);
    if (simulator->arena)
        arena_free(simulator->arena);
    simulator->arena = NULL;
    simulator->has_frames = false;
}

/* Resets the design, and runs the present frame as its first. */
static bool begin_run(struct simulator *simulator, bool is_optimised)
{
    const struct design *design = simulator->design;
    struct stimulus *stimulus = &simulator->options.stimulus;
    struct run *run = &simulator->run;
    end_run(simulator);
    simulator->arena = arena_new();
    stimulus->scalars = arena_copy(simulator->arena, simulator->frame->scalars,
                                   sizeof *stimulus->scalars * (size_t)design->algorithm->scalars.count);
    stimulus->inputs = simulator->frame->inputs;
    *run = (struct run){
        .options = &simulator->options, .result = &simulator->result, .glue = simulator->glue, .is_open_ended = true};
    simulator->has_frames = run_open(run, simulator->arena, design, simulator->verilog,
                                     is_optimised || is_surely_long(design, &simulator->options));
    return simulator->has_frames && board_run(&run->board, drive_next_frame);
}

bool simulator_frame(struct simulator *simulator, const struct frame_inputs *frame, struct array *outputs,
                     int64_t *cycles)
{
    struct board *board = &simulator->run.board;
    struct diag *diag = simulator->design->algorithm->diag;
    simulator->frame = frame;
    simulator->outputs = outputs;
    board->bus.first_clock = -1;
    bool is_right = simulator->has_frames ? board_resume(board, drive_next_frame) : begin_run(simulator, false);
    if (simulator->run.gave_up && diag_ok(diag))
        is_right = begin_run(simulator, true);
    if (diag->status == STATUS_WRONG_HARDWARE)
        diag_hint(diag, "this is a fault in Sluice, not in the program; please report it with the function");
    if (!is_right)
        return false;
    board_measure(board, &simulator->result);
    *cycles += simulator->result.cycles;
    return true;
}

void simulator_close(struct simulator *simulator)
{
    if (!simulator)
        return;
    end_run(simulator);
    if (simulator->library)
        dlclose(simulator->library);
}
