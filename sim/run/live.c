/* A checked run whose frames come one at a time. The design is not reset between them. */
#include "sim/run/checked.h"

#include <dlfcn.h>
#include <string.h>

struct live_run {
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
    const struct live_run *live = context;
    *frame = *live->frame;
    return true;
}

static bool keep_output(void *context, int64_t number, int output, const struct array *array)
{
    (void)number;
    const struct live_run *live = context;
    memcpy(live->outputs[output].data, array->data, data_bytes(array));
    return true;
}

struct live_run *live_run_open(const struct design *design, const char *verilog, const struct sim_options *options)
{
    struct live_run *live = NEW(design->arena, struct live_run);
    *live = (struct live_run){.design = design, .verilog = verilog, .options = *options};
    live->options.frames = 1;
    live->options.stimulus = (struct stimulus){.seed = options->stimulus.seed,
                                               .later = give_frame,
                                               .later_context = live,
                                               .keep = keep_output,
                                               .keep_context = live};
    if (design->registers.count && !(live->glue = glue_load(design, &live->library)))
        return NULL;
    return live;
}

static void end_run(struct live_run *live)
{
    if (live->has_frames)
        frames_close(&live->run.frames);
    verilated_close(&live->run.board.verilated);
    if (live->arena)
        arena_free(live->arena);
    live->arena = NULL;
    live->has_frames = false;
}

/* Resets the design, and runs the present frame as its first. */
static bool begin_run(struct live_run *live, bool is_optimised)
{
    const struct design *design = live->design;
    struct stimulus *stimulus = &live->options.stimulus;
    struct run *run = &live->run;
    end_run(live);
    live->arena = arena_new();
    stimulus->scalars = arena_copy(live->arena, live->frame->scalars,
                                   sizeof *stimulus->scalars * (size_t)design->algorithm->scalars.count);
    stimulus->inputs = live->frame->inputs;
    *run = (struct run){.options = &live->options, .result = &live->result, .glue = live->glue, .is_open_ended = true};
    live->has_frames =
        run_open(run, live->arena, design, live->verilog, is_optimised || is_surely_long(design, &live->options));
    return live->has_frames && board_run(&run->board, drive_next_frame);
}

bool live_run_frame(struct live_run *live, const struct frame_inputs *frame, struct array *outputs, int64_t *cycles)
{
    struct board *board = &live->run.board;
    struct diag *diag = live->design->algorithm->diag;
    live->frame = frame;
    live->outputs = outputs;
    board->bus.first_clock = -1;
    bool is_right = live->has_frames ? board_resume(board, drive_next_frame) : begin_run(live, false);
    if (live->run.gave_up && diag_ok(diag))
        is_right = begin_run(live, true);
    if (diag->status == STATUS_WRONG_HARDWARE)
        diag_hint(diag, "this is a fault in Sluice, not in the program; please report it with the function");
    if (!is_right)
        return false;
    board_measure(board, &live->result);
    *cycles += live->result.cycles;
    return true;
}

void live_run_close(struct live_run *live)
{
    if (!live)
        return;
    end_run(live);
    if (live->library)
        dlclose(live->library);
}
