/* A checked run: feeds a design its frames, through streams or memory, and compares what it gives back. */
#include "sim/frames.h"
#include "sim/host.h"

#include <dlfcn.h>
#include <string.h>

/* Compiling and simulating both grow with the design, so the length of run that repays optimising does not. */
enum { OPTIMISE_FROM_CLOCKS = 200000 };
enum { LONGEST_DRAIN = 1024, MOST_SKIPPED_FRAMES = 1 << 16, PAGE = 4096, SCRATCH_ALIGNMENT = 8 };

/* A port's data on the host's side. */
struct bound_buffer {
    const struct port *port;
    struct array array;
    struct stream *stream;
    struct axi_region *region;
    int64_t strides[MAX_RANK]; /* in memory, in bytes */
};

struct run {
    struct board board;
    const struct sim_options *options;
    struct sim_result *result;
    const struct driver_glue *glue;
    sluice_board lent;
    struct frames frames;
    struct bound_buffer *buffers; /* one for each port */
    int buffer_count;
    struct axi_traffic at_start, at_last_write; /* of the present frame */
    bool may_give_up, gave_up;                  /* on an unoptimised model, for an optimised one */
};

static void finish_output(struct run *run, const struct bound_buffer *buffer, int64_t frame)
{
    const sl_func *output = buffer->port->func;
    if (!run->result->outputs || !frames_check(&run->frames, output, frame, &buffer->array) || frame > 0)
        return;
    struct array *kept = &run->result->outputs[buffer_number(run->frames.p, output)];
    memcpy(kept->data, buffer->array.data, data_bytes(kept));
}

/* ---- Streams ---- */

static void begin_stream_frame(struct run *run, struct bound_buffer *buffer)
{
    struct stream *stream = buffer->stream;
    if (stream->frames == run->options->frames)
        return;
    stream_begin(stream, buffer->port->is_output
                             ? &buffer->array
                             : frames_input(&run->frames, buffer->port->func, stream->frames, &buffer->array));
}

static void on_frame(void *owner, struct stream *stream)
{
    struct run *run = owner;
    struct bound_buffer *buffer = run->buffers;
    while (buffer->stream != stream)
        buffer++;
    if (buffer->port->is_output)
        finish_output(run, buffer, stream->frames - 1);
    begin_stream_frame(run, buffer);
}

static void idle(struct board *board)
{
    for (int64_t left = MIN(board->design->longest_silence, LONGEST_DRAIN) + 16; left > 0; left--)
        board_clock(board);
}

/* A beat after the last frame is one too many, unless the design also offers one after a reset, before any input. */
static void check_for_surplus(struct board *board)
{
    VEC(const struct stream *) offering = {0};
    idle(board);
    VEC_EACH(stream, board->streams)
        if (stream->channel.is_stalled)
            VEC_PUSH(board->bus.arena, offering, stream);
    if (!offering.count)
        return;
    board_reset(board);
    idle(board);
    VEC_EACH(stream, offering)
        if (!stream->channel.is_stalled)
            bus_fault(&board->bus, stream->name, "it offers a beat after the end of the last frame");
}

/* ---- Memory ---- */

static bool place(struct run *run, struct bound_buffer *buffer)
{
    struct bus *bus = &run->board.bus;
    const struct port *port = buffer->port;
    bool misaligns = run->options->misaligns;
    int64_t alignment = port->func ? type_bytes(buffer->array.type) : SCRATCH_ALIGNMENT;
    int64_t size = port->func ? alignment : port->scratch_bytes;
    for (int d = 0; d < buffer->array.rank; d++) {
        bool is_padded = misaligns && port->stride_offsets[d] && d > 0;
        int64_t dense = d ? buffer->strides[d - 1] * buffer->array.extents[d - 1] : alignment;
        buffer->strides[d] = dense + (is_padded ? alignment * (int64_t)(1 + random_next(&bus->random) % 23) : 0);
        size += buffer->strides[d] * (buffer->array.extents[d] - 1);
    }
    /* Just short of a page's end, so that even a small buffer crosses one. */
    int64_t offset = misaligns ? PAGE - alignment * (int64_t)(1 + 2 * (random_next(&bus->random) % 32)) : 0;
    buffer->region = axi_allocate(run->board.memory, port->name, (uint64_t)size, (uint64_t)offset);
    return buffer->region;
}

enum row_action { ROWS_STORE, ROWS_LOAD, ROWS_ALLOW };

/* Walks the runs of elements that are adjacent both in `array` and in memory. */
static void each_row(const struct bound_buffer *buffer, const struct array *array, enum row_action action)
{
    int64_t row_bytes = type_bytes(array->type);
    int first = 0;
    while (first < array->rank && buffer->strides[first] == row_bytes)
        row_bytes *= array->extents[first++];
    for (int64_t row = 0, rows = (int64_t)data_bytes(array) / row_bytes; row < rows; row++) {
        int64_t at = 0, rest = row;
        for (int d = first; d < array->rank; rest /= array->extents[d++])
            at += rest % array->extents[d] * buffer->strides[d];
        char *dense = (char *)array->data + row * row_bytes;
        if (action == ROWS_STORE)
            memcpy(buffer->region->bytes + at, dense, (size_t)row_bytes);
        else if (action == ROWS_LOAD)
            memcpy(dense, buffer->region->bytes + at, (size_t)row_bytes);
        else
            memset(buffer->region->writable + at, true, (size_t)row_bytes);
    }
}

/* All but the inputs' elements is junk, so that an element that is never written shows. */
static void fill_memory(struct run *run, struct bound_buffer *buffer, int64_t frame)
{
    const struct port *port = buffer->port;
    random_bytes(&run->board.bus.random, buffer->region->bytes, buffer->region->size);
    if (!port->func)
        memset(buffer->region->writable, true, buffer->region->size);
    else if (port->is_output)
        each_row(buffer, &buffer->array, ROWS_ALLOW);
    else
        each_row(buffer, frames_input(&run->frames, port->func, frame, &buffer->array), ROWS_STORE);
}

static void run_memory_frame(struct run *run, int64_t frame)
{
    struct board *board = &run->board;
    const struct axi_traffic *traffic = axi_traffic(board->memory);
    for (int i = 0; i < run->buffer_count; i++)
        if (run->buffers[i].region)
            fill_memory(run, &run->buffers[i], frame);
    run->at_start = run->at_last_write = *traffic;
    run->glue->run_frame(&run->lent);
    if (traffic->is_reading || traffic->is_writing)
        bus_fault(&board->bus, "m_axi", "the frame is marked done, but a burst is still open");
    for (int i = 0; i < run->buffer_count; i++) {
        struct bound_buffer *buffer = &run->buffers[i];
        if (!buffer->region || !buffer->port->func || !buffer->port->is_output)
            continue;
        each_row(buffer, &buffer->array, ROWS_LOAD);
        finish_output(run, buffer, frame);
    }
}

/* A design that bursts for ever is never silent. But each tile ends by writing, and a phase writes each result once.
 * The allowances are far above what that needs, since they only have to end a run that would never end. */
static void check_for_endless_bursts(struct run *run)
{
    enum { WORDS_A_STEP = 1024, REWRITES = 1024 };
    struct board *board = &run->board;
    const struct axi_traffic *traffic = axi_traffic(board->memory);
    if (traffic->bytes_written != run->at_last_write.bytes_written)
        run->at_last_write = *traffic;
    int64_t room = 0;
    for (int i = 0; i < run->buffer_count; i++)
        room += run->buffers[i].region ? (int64_t)run->buffers[i].region->size : 0;
    int64_t read = traffic->bytes_read - run->at_last_write.bytes_read;
    int64_t written = traffic->bytes_written - run->at_start.bytes_written;
    bool reads_on = read / (board->design->options.bus_bits / 8) / WORDS_A_STEP > board->design->longest_silence;
    if (!reads_on && written / REWRITES <= room)
        return;
    board->has_hung = true;
    diag_report(board->bus.diag, STATUS_WRONG_HARDWARE, NOWHERE, "the hardware hung: m_axi has %s %lld bytes %s",
                reads_on ? "read" : "written", (long long)(reads_on ? read : written),
                reads_on ? "since it last wrote" : "without finishing the frame");
}

/* ---- Registers ---- */

static uint32_t configure(struct run *run)
{
    struct board *board = &run->board;
    struct placement *placements = NEW_ARRAY(board->bus.arena, struct placement, run->buffer_count);
    for (int i = 0; i < run->buffer_count; i++) {
        struct bound_buffer *buffer = &run->buffers[i];
        if (buffer->stream) {
            buffer->stream->is_skipping = design_is_unpaced(board->design);
            continue;
        }
        if (!place(run, buffer))
            board_stop(board);
        placements[i] = (struct placement){buffer->region->address, run->options->misaligns ? buffer->strides : NULL};
    }
    return run->glue->configure(&run->lent, run->options->stimulus.scalars, placements);
}

static void check_registers(struct run *run)
{
    struct board *board = &run->board;
    uint32_t frames = (uint32_t)run->options->frames, counted = frames, expected = 0;
    while (!design_is_unpaced(board->design) && (counted = run->glue->frames_finished(&run->lent)) < frames)
        continue;
    if (counted != frames)
        bus_fault(&board->bus, "s_axil", "the design counts %u frames after %u", counted, frames);
    if (board->memory && axi_traffic(board->memory)->gave_error)
        expected = run->options->bus_error == BUS_ERROR_READ ? ERROR_FLAG_READ : ERROR_FLAG_WRITE;
    run->result->error_flags = run->glue->errors(&run->lent);
    if (run->result->error_flags != expected)
        bus_fault(&board->bus, "s_axil", "the error flags are 0x%x, and should be 0x%x", run->result->error_flags,
                  expected);
}

/* ---- The run ---- */

static int64_t beats_in_frame(const struct port *port, const struct array *shape)
{
    return ceil_div(array_count(shape), (int64_t)port->channels * MAX(port->lanes, 1));
}

static double share_done(const struct run *run)
{
    double done = 0, all = 0;
    for (int i = 0; i < run->buffer_count; i++) {
        const struct bound_buffer *buffer = &run->buffers[i];
        if (buffer->stream) {
            done += (double)buffer->stream->beats;
            all += (double)beats_in_frame(buffer->port, &buffer->array);
        } else if (buffer->port->is_output || !buffer->port->func) {
            all += (double)buffer->region->size;
        }
    }
    if (run->board.memory)
        done += (double)axi_traffic(run->board.memory)->bytes_written;
    return MIN(done / (all * run->options->frames), 0.99);
}

static void on_interval(void *owner)
{
    struct run *run = owner;
    struct board *board = &run->board;
    struct observer observer = run->options->observer;
    if (observer.progress)
        observer.progress(observer.context, board->bus.clock, share_done(run));
    VEC_EACH(stream, board->streams)
        if (stream->frames_skipped > MOST_SKIPPED_FRAMES)
            bus_fault(&board->bus, "s_axil", "the values that were written never take effect");
    if (board->memory)
        check_for_endless_bursts(run);
    run->gave_up =
        run->may_give_up && !board->has_hung && board->bus.clock > OPTIMISE_FROM_CLOCKS && share_done(run) < 0.5;
    if (run->gave_up)
        board_stop(board);
}

static void drive(void *owner)
{
    struct run *run = owner;
    struct board *board = &run->board;
    bool is_unpaced = design_is_unpaced(board->design);
    uint32_t first_frame = board->lite ? configure(run) : 0;
    if (is_unpaced && !board->lite)
        bus_mark_start(&board->bus);
    for (int i = 0; i < run->buffer_count; i++) {
        if (!run->buffers[i].stream)
            continue;
        run->buffers[i].stream->skip_until = first_frame;
        begin_stream_frame(run, &run->buffers[i]);
    }
    for (int frame = 0; board->memory && frame < run->options->frames; frame++)
        run_memory_frame(run, frame);
    board_wait_for_streams(board);
    if (board->lite)
        check_registers(run);
    if (!is_unpaced)
        check_for_surplus(board);
}

static void open_buffers(struct run *run, struct arena *arena)
{
    const struct design *design = run->board.design;
    run->buffer_count = design->ports.count;
    run->buffers = NEW_ARRAY(arena, struct bound_buffer, run->buffer_count);
    for (int i = 0, streams = 0; i < run->buffer_count; i++) {
        struct bound_buffer *buffer = &run->buffers[i];
        buffer->port = design->ports.at[i];
        if (buffer->port->func)
            buffer->array = array_for(arena, buffer->port->func, run->options->stimulus.scalars);
        if (buffer->port->kind == PORT_STREAM)
            buffer->stream = run->board.streams.at[streams++];
    }
    frames_open(&run->frames, arena, design->algorithm, &run->options->stimulus);
}

/* Returns whether it gave up, for an optimised model to take over. */
static bool attempt(struct run run, const struct design *design, const char *verilog, bool is_optimised)
{
    struct arena *arena = arena_new();
    struct board *board = &run.board;
    if (board_open(board, arena, design, verilog, run.options, is_optimised)) {
        board->owner = &run;
        board->on_frame = on_frame;
        board->on_interval = on_interval;
        run.lent = (sluice_board){
            .context = board, .read = board_read, .write = board_write, .wait_for_interrupt = board_wait_for_interrupt};
        run.may_give_up = !board->model.is_optimised;
        open_buffers(&run, arena);
        board_run(board, drive);
        board_measure(board, run.result);
    }
    model_close(&board->model);
    arena_free(arena);
    return run.gave_up;
}

/* No run is shorter than its busiest port takes. Serial loops may make it far longer, which the first attempt finds. */
static bool is_surely_long(const struct design *design, const struct sim_options *options)
{
    VEC_EACH(port, design->ports) {
        if (!port->func)
            continue;
        struct array shape = data_shape(port->func, options->stimulus.scalars);
        if ((wide)beats_in_frame(port, &shape) * options->frames * 100 / (100 - options->stall) > OPTIMISE_FROM_CLOCKS)
            return true;
    }
    return false;
}

bool simulate(const struct design *design, const char *verilog, const struct sim_options *options,
              struct sim_result *result)
{
    const sl_pipeline *p = design->algorithm;
    *result = (struct sim_result){0};
    if (options->host)
        return host_simulate(design, verilog, options, result);

    void *library = NULL;
    struct run run = {.options = options, .result = result};
    if (design->registers.count && !(run.glue = glue_load(design, &library)))
        return false;
    if (options->bus_error == BUS_ERROR_NONE) {
        result->outputs = NEW_ARRAY(p->arena, struct array, p->outputs.count);
        for (int i = 0; i < p->outputs.count; i++)
            result->outputs[i] = array_for(p->arena, p->outputs.at[i], options->stimulus.scalars);
    }
    if (attempt(run, design, verilog, is_surely_long(design, options)))
        attempt(run, design, verilog, true);
    if (library)
        dlclose(library);
    if (p->diag->status == STATUS_WRONG_HARDWARE)
        diag_hint(p->diag, "this is a fault in Sluice, not in the kernel; --trace writes a waveform of it");
    return diag_ok(p->diag);
}
