/* sluice run. */
#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool add_outputs(struct session *session, const struct bound_kernel *bound, const struct array *outputs)
{
    for (int i = 0; outputs && i < bound->p->outputs.count; i++) {
        struct file_contents file;
        if (!bound->output_paths[i])
            continue;
        struct array stored =
            data_in_file_order(session->arena, bound->output_paths[i], bound->p->outputs.at[i], &outputs[i]);
        if (!data_encode(session->arena, session->diag, bound->output_paths[i], &stored, &file))
            return false;
        VEC_PUSH(session->arena, session->files, file);
    }
    return true;
}

static bool refuse_if(struct session *session, bool is_given, const char *option, const char *reason)
{
    if (is_given) {
        diag_error(session->diag, NOWHERE, "%s has no meaning here: %s", option, reason);
        diag_hint(session->diag, "leave it out");
    }
    return diag_ok(session->diag);
}

static bool refuse_hardware_options(struct session *session)
{
    const struct options *options = &session->options;
    const char *reason = "this target makes no hardware";
    return refuse_if(session, options->trace, "--trace", reason) &&
           refuse_if(session, options->host, "--host", reason) &&
           refuse_if(session, options->bus_error, "--bus-error", reason) &&
           refuse_if(session, options->dump > DUMP_ALGORITHM, "a --dump past the algorithm", reason);
}

static bool run_reference(struct session *session, struct outcome *outcome)
{
    const struct bound_kernel *bound = &outcome->bound;
    if (!refuse_hardware_options(session) || !check_output_paths(session, bound))
        return false;
    outcome->outputs = reference_outputs(bound->p, &bound->stimulus);
    text_format(&session->text, "%s: computed by the reference interpreter\n", bound->p->name);
    return outcome->outputs;
}

static bool run_cpu(struct session *session, struct outcome *outcome)
{
    const struct bound_kernel *bound = &outcome->bound;
    if (!refuse_hardware_options(session) || !check_output_paths(session, bound))
        return false;
    outcome->outputs = cpu_outputs(session, bound->p, &bound->stimulus);
    return outcome->outputs;
}

/* The pixels of the largest input or output. */
static int64_t frame_pixels(const struct design *design, const uint64_t *scalars)
{
    int64_t pixels = 1;
    VEC_EACH(port, design->ports) {
        struct array shape = port->func ? data_shape(port->func, scalars) : (struct array){0};
        pixels = MAX(pixels, array_count(&shape) / port->channels);
    }
    return pixels;
}

static void report_memory(struct session *session, const struct sim_result *result)
{
    static const struct {
        const char *key, *words;
    } uses[USE_COUNT] = {[USE_COMPUTING] = {"computing", "computing"},
                         [USE_WAITING_FOR_READS] = {"waiting_for_reads", "waiting for reads"},
                         [USE_WAITING_FOR_WRITES] = {"waiting_for_writes", "waiting for writes"},
                         [USE_OTHER] = {"other", "other"}};
    report_integer(session, "bytes_read", result->bytes_read);
    report_integer(session, "bytes_written", result->bytes_written);
    report_integer(session, "error_flags", result->error_flags);
    text_format(&session->text, "  external memory: %s bytes read, %s written\n", grouped(session, result->bytes_read),
                grouped(session, result->bytes_written));
    if (!result->knows_clock_uses || result->cycles == 0)
        return;
    json_t *clocks = json_object();
    text_format(&session->text, "  clocks:");
    for (int i = 0; i < USE_COUNT; i++) {
        json_object_set_new(clocks, uses[i].key, json_integer(result->clock_uses[i]));
        text_format(&session->text, " %.1f%% %s%c", 100.0 * (double)result->clock_uses[i] / (double)result->cycles,
                    uses[i].words, i + 1 < USE_COUNT ? ',' : '\n');
    }
    json_object_set_new(session->json, "clocks", clocks);
}

static void report_run(struct session *session, const struct design *design, const struct bound_kernel *bound,
                       const struct sim_result *result)
{
    const struct options *options = &session->options;
    struct text *text = &session->text;
    bool is_right = diag_ok(session->diag);
    json_object_set_new(session->json, "match", is_right && !result->outputs ? json_null() : json_boolean(is_right));
    json_object_set_new(session->json, "hang", json_boolean(result->has_hung));
    report_integer(session, "cycles", result->cycles);
    if (options->host)
        text_format(text, "%s: the host program succeeded\n", design->name);
    else if (options->bus_error)
        text_format(text, "%s: the run ended cleanly, with error flags 0x%x\n", design->name, result->error_flags);
    else
        text_format(text, "%s: the hardware matches the reference\n", design->name);

    text_format(text, "  %s cycles", grouped(session, result->cycles));
    if (!options->host) {
        int64_t pixels = frame_pixels(design, bound->stimulus.scalars);
        double pace = (double)result->cycles / (double)pixels / (double)options->frames;
        text_format(text, " for %s frame%s of %s pixels: %.3f clocks per pixel", grouped(session, options->frames),
                    options->frames == 1 ? "" : "s", grouped(session, pixels), pace);
        report_integer(session, "frames", options->frames);
        json_object_set_new(session->json, "clocks_per_pixel", json_real(pace));
    }
    text_format(text, "\n  on-chip memory: %s bits\n", grouped(session, design->on_chip_bits));
    if (design_uses_memory(design))
        report_memory(session, result);
}

/* A waveform is kept after a mismatch too, since that is when it is wanted. */
static void keep_trace(struct session *session, const char *partial, const char *path, bool has_run)
{
    if (!has_run)
        unlink(partial);
    else if (rename(partial, path) != 0)
        diag_error(session->diag, (struct location){path, 0}, "cannot write the waveform: %s", strerror(errno));
    else
        report_note(session, arena_format(session->arena, "the waveform is in %s", path));
}

static bool check_run_options(struct session *session, const struct design *design)
{
    const struct options *options = &session->options;
    const char *hosted = "the host program decides that", *no_memory = "the design has no buffer in memory";
    return refuse_if(session, options->host && options->bindings.count, "name=value", hosted) &&
           refuse_if(session, options->host && options->frames > 1, "--frames", hosted) &&
           refuse_if(session, options->host && options->misalign, "--misalign", hosted) &&
           refuse_if(session, options->bus_error && !design_uses_memory(design), "--bus-error", no_memory);
}

static bool run_hardware(struct session *session, struct outcome *outcome)
{
    const struct bound_kernel *bound = &outcome->bound;
    const struct options *options = &session->options;
    struct hardware hardware;
    if (!compile_hardware(session, bound->p, &hardware) || !check_output_paths(session, bound) ||
        !check_run_options(session, hardware.design))
        return false;
    const char *trace = output_file_path(session, hardware.design->name, ".vcd");
    struct sim_options simulation = {
        .stimulus = bound->stimulus,
        .frames = (int)options->frames,
        .stall = (int)options->stall,
        .memory_latency = (int)options->memory_latency,
        .misaligns = options->misalign,
        .bus_error = (enum bus_error)options->bus_error,
        .trace = options->trace ? arena_format(session->arena, "%s.%d.partial", trace, getpid()) : NULL,
        .host = options->host,
        .observer = report_observer(session)};
    struct sim_result result;
    simulate(hardware.design, hardware.verilog, &simulation, &result);
    report_clear_progress(session);
    if (result.has_run)
        report_run(session, hardware.design, bound, &result);
    if (simulation.trace)
        keep_trace(session, simulation.trace, trace, result.has_run);
    outcome->hardware = hardware;
    outcome->result = result;
    outcome->outputs = result.outputs;
    return diag_ok(session->diag);
}

bool run_bound_kernel(struct session *session, struct outcome *outcome)
{
    static bool (*const targets[])(struct session *, struct outcome *) = {
        [TARGET_RTL] = run_hardware, [TARGET_REFERENCE] = run_reference, [TARGET_CPU] = run_cpu};
    const struct bound_kernel *bound = &outcome->bound;
    if (session->options.target == TARGET_HALIDE) {
        diag_error(session->diag, NOWHERE, "--target halide writes a generator, and runs nothing");
        return diag_hint(session->diag, "use it with `sluice build`, and then run the generator that it writes");
    }
    if (!targets[session->options.target](session, outcome))
        return false;
    if (kernel_source(session) == SOURCE_GENERATOR && outcome->outputs &&
        !generator_judge(session, bound->p, bound->stimulus.scalars, first_inputs(bound->p, &bound->stimulus),
                         outcome->outputs))
        return false;
    return add_outputs(session, bound, outcome->outputs);
}

bool run_kernel(struct session *session, struct outcome *outcome)
{
    *outcome = (struct outcome){0};
    return bind_kernel(session, &outcome->bound) && check_algorithm(session, outcome->bound.p) &&
           run_bound_kernel(session, outcome);
}

bool command_run(struct session *session)
{
    struct outcome outcome;
    return run_kernel(session, &outcome);
}
