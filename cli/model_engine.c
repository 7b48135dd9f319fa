/* The commands on a model that runs layer by layer on the shared engine. */
#include "cli/model.h"
#include "rtl/verilog/verilog.h"

#include <stdlib.h>
#include <string.h>

enum { LAYERS_VERSION = 1, NAME_COLUMNS = 32 };

/* ---- Building ---- */

static json_t *describe_tensor(struct session *session, const struct engine_system *system, int index)
{
    const struct engine_tensor *t = &system->program->tensors.at[index];
    json_t *shape = json_array(), *strides = json_array();
    for (int d = t->shape.rank - 1; d >= 0; d--) {
        json_array_append_new(shape, json_integer(t->shape.extents[d]));
        json_array_append_new(strides, json_integer(t->strides[d]));
    }
    json_t *tensor = json_pack("{so ss so}", "name", json_of_text(session, t->name), "type",
                               type_name(session->arena, t->shape.type), "shape", shape);
    if (t->offset >= 0) {
        json_object_set_new(tensor, "offset", json_integer(system->base + t->offset));
        json_object_set(tensor, "strides", strides);
    }
    json_decref(strides);
    return tensor;
}

static json_t *index_list(engine_tensor_list list)
{
    json_t *indices = json_array();
    VEC_EACH(index, list)
        json_array_append_new(indices, json_integer(index));
    return indices;
}

static json_t *describe_layer(struct session *session, const struct engine_layer *layer)
{
    return json_pack("{so ss ss sI si}", "name", json_of_text(session, layer->name), "operators", layer->operators,
                     "design", layer->own ? layer->own->name : session->model->name, "multiplications",
                     (json_int_t)layer->products, "steps", layer->steps.count);
}

static bool add_program_files(struct session *session, const struct engine_system *system)
{
    const struct engine_program *program = system->program;
    json_t *tensors = json_array(), *layers = json_array();
    for (int i = 0; i < program->tensors.count; i++)
        json_array_append_new(tensors, describe_tensor(session, system, i));
    VEC_EACH(layer, program->layers) {
        json_t *entry = describe_layer(session, &layer);
        json_object_set_new(entry, "inputs", index_list(layer.inputs));
        json_object_set_new(entry, "outputs", index_list(layer.outputs));
        json_array_append_new(layers, entry);
    }
    json_t *heading = heading_json(session->arena, design_heading(session->arena, system->engine.design));
    if (session->options.command != COMMAND_BUILD)
        json_object_set_new(heading, "note", json_string(RUN_MARK));
    json_t *all = json_pack("{ss si so so so so so}", "format", "sluice-layers", "version", LAYERS_VERSION, "generated",
                            heading, "inputs", index_list(program->inputs), "outputs", index_list(program->outputs),
                            "tensors", tensors, "layers", layers);
    char *dump = json_dumps(all, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    struct text text = {.arena = session->arena};
    text_format(&text, "%s\n", dump);
    free(dump);
    json_decref(all);
    return add_file(session, session->model->name, "_layers.json", text) &&
           add_file(session, session->model->name, "_memory.bin", system->image);
}

static bool build_design(struct session *session, const sl_pipeline *p, struct built_design *built, int64_t *bits)
{
    struct hardware hardware;
    if (!p || !check_algorithm(session, p) || !compile_hardware(session, p, &hardware))
        return false;
    *built = (struct built_design){hardware.design, hardware.verilog};
    *bits += hardware.design->on_chip_bits;
    return true;
}

static bool build_system(struct session *session, struct engine_system *system)
{
    const struct engine_program *program = system->program;
    int64_t bits = 0;
    system->own = NEW_ARRAY(session->arena, struct built_design, program->layers.count);
    VEC_EACH(layer, program->layers)
        if (layer.own && !build_design(session, layer.own, &system->own[layer_at], &bits))
            return false;
    session->model->stand_in = program->kernel;
    if (!build_design(session, compile_algorithm(session), &system->engine, &bits) || !engine_link(system))
        return false;
    report_integer(session, "on_chip_bits", bits);
    json_object_set_new(session->json, "form", json_string("engine"));
    return add_program_files(session, system);
}

static struct area system_area(const struct engine_system *system)
{
    struct area total = estimate_area(system->engine.design).total;
    for (int i = 0; i < system->program->layers.count; i++) {
        struct area own = system->own[i].design ? estimate_area(system->own[i].design).total : (struct area){0};
        for (enum resource r = 0; r < RESOURCE_COUNT; r++)
            total.of[r] += own.of[r];
    }
    return total;
}

/* ---- Reporting ---- */

static int64_t array_elements(const sl_pipeline *kernel)
{
    int64_t elements = 1;
    VEC_EACH(directive, kernel->directives)
        VEC_EACH(var, directive.vars)
            elements *= directive.kind == DIRECTIVE_SYSTOLIC ? var.size : 1;
    VEC_EACH(directive, kernel->directives)
        elements *= directive.kind == DIRECTIVE_PARALLEL ? directive.count : 1;
    return elements;
}

/* `clocks` is NULL if nothing has run. A layer's own design leaves the array idle. */
static void report_layers(struct session *session, const struct engine_system *system, const int64_t *clocks)
{
    struct text *text = &session->text;
    int64_t elements = array_elements(system->engine.design->algorithm), all_clocks = 0, all_products = 0;
    double frames = (double)session->options.frames;
    json_t *layers = json_array();
    text_format(text, "  %-*s %-28s %15s%s\n", NAME_COLUMNS, "layer", "operators", "multiplications",
                clocks ? "       clocks   busy" : "");
    VEC_EACH(layer, system->program->layers) {
        json_t *entry = describe_layer(session, &layer);
        int64_t products = layer.own ? 0 : layer.products;
        const char *tail = layer.name + MAX((int)strlen(layer.name) - NAME_COLUMNS, 0);
        text_format(text, "  %-*s %-28s %15s", NAME_COLUMNS, tail, layer.operators, grouped(session, layer.products));
        if (clocks) {
            double busy = frames * (double)products / (double)elements / (double)MAX(clocks[layer_at], 1);
            json_object_set_new(entry, "cycles", json_integer(clocks[layer_at]));
            json_object_set_new(entry, "utilisation", json_real(busy));
            text_format(text, " %12s %5.1f%%", grouped(session, clocks[layer_at]), 100 * busy);
            all_clocks += clocks[layer_at];
        }
        text_format(text, "%s%s\n", layer.own ? "  in " : "", layer.own ? layer.own->name : "");
        all_products += products;
        json_array_append_new(layers, entry);
    }
    json_object_set_new(session->json, "layers", layers);
    report_integer(session, "array_elements", elements);
    text_format(text, "  an array of %lld elements; on-chip memory: %s bits; external memory: %s bytes\n",
                (long long)elements,
                grouped(session, json_integer_value(json_object_get(session->json, "on_chip_bits"))),
                grouped(session, (int64_t)system->image.length));
    if (!clocks)
        return;
    double busy = frames * (double)all_products / (double)elements / (double)all_clocks;
    report_integer(session, "cycles", all_clocks);
    report_integer(session, "frames", session->options.frames);
    json_object_set_new(session->json, "utilisation", json_real(busy));
    text_format(text, "  %s cycles for %s frame%s, with the array %.1f%% busy\n", grouped(session, all_clocks),
                grouped(session, session->options.frames), session->options.frames == 1 ? "" : "s", 100 * busy);
}

/* ---- Running ---- */

static bool check_run_options(struct session *session)
{
    const struct options *o = &session->options;
    const struct {
        bool is_given;
        const char *name;
    } refused[] = {{o->host, "--host"},
                   {o->trace, "--trace"},
                   {o->toggles, "--toggles"},
                   {o->misalign, "--misalign"},
                   {o->bus_error, "--bus-error"},
                   {o->breakage, "--break-frame"},
                   {o->video_text, "--video-timing"},
                   {o->approx_text || o->approx_irq_text || o->approx_budget || o->approx_seed, "approximation"},
                   {o->check, "--check"}};
    for (int i = 0; i < COUNT_OF(refused); i++)
        if (refused[i].is_given) {
            diag_error(session->diag, NOWHERE, "%s does not apply to a model on the shared engine", refused[i].name);
            return diag_hint(session->diag, "leave it out, or use --form dataflow");
        }
    return true;
}

static bool run_frame(struct session *session, const struct engine_system *system, const struct bound_kernel *bound,
                      int64_t number, int64_t *clocks)
{
    const struct options *options = &session->options;
    const struct sim_options simulation = {.stimulus.seed = bound->stimulus.seed,
                                           .stall = (int)options->stall,
                                           .memory_latency = (int)options->memory_latency,
                                           .open_bursts = (int)options->open_bursts,
                                           .observer = report_observer(session)};
    struct arena *arena = arena_new();
    struct array *outputs = NEW_ARRAY(arena, struct array, bound->p->outputs.count);
    struct frame_inputs frame;
    bool ok = stimulus_frame(bound->p, &bound->stimulus, arena, number, &frame) &&
              engine_run(system, bound->p, &simulation, arena, frame.inputs, outputs, clocks);
    for (int i = 0; ok && i < bound->p->outputs.count; i++)
        ok = bound->stimulus.keep(bound->stimulus.keep_context, number, i, &outputs[i]);
    arena_free(arena);
    return ok;
}

/* Files are bound to the model's ports, and the schedule is the engine's. */
static bool bind_model(struct session *session, struct bound_kernel *bound)
{
    const char *schedule = session->options.schedule;
    session->options.schedule = NULL;
    bool ok = (session->model->stand_in = onnx_interface(session->model)) && bind_kernel(session, bound);
    session->options.schedule = schedule;
    return ok;
}

static bool run_system(struct session *session, struct engine_system *system)
{
    struct bound_kernel bound;
    if (!check_run_options(session) || !bind_model(session, &bound) || !build_system(session, system) ||
        !check_output_paths(session, &bound))
        return false;
    int64_t *clocks = NEW_ARRAY(session->arena, int64_t, system->program->layers.count);
    outputs_open(session, &bound);
    for (int64_t frame = 0; frame < session->options.frames && run_frame(session, system, &bound, frame, clocks);
         frame++)
        continue;
    outputs_close(session, &bound);
    report_clear_progress(session);
    if (session->diag->status != STATUS_BAD_INPUT)
        json_object_set_new(session->json, "match", json_boolean(diag_ok(session->diag)));
    if (!diag_ok(session->diag))
        return false;
    text_format(&session->text, "%s: the hardware matches the reference in every layer\n", session->model->name);
    report_layers(session, system, clocks);
    return true;
}

/* ---- Estimating ---- */

/* Steps of one layer mostly have the same sizes, and so the same clocks. */
static int64_t estimate_layer(struct session *session, const struct engine_system *system, int index)
{
    enum { CLOCKS_BETWEEN_STEPS = 40 };
    const struct engine_layer *layer = &system->program->layers.at[index];
    struct workload workload = workload_of(&session->options, NULL, 1);
    struct clock_estimate estimate = {0};
    if (layer->own)
        return estimate_clocks(system->own[index].design, workload, &estimate) ? estimate.cycles : 0;
    size_t bytes = sizeof *workload.scalars * (size_t)system->program->kernel->scalars.count;
    int64_t clocks = 0;
    VEC_EACH(step, layer->steps) {
        bool is_new = !workload.scalars || memcmp(workload.scalars, step.scalars, bytes) != 0;
        workload.scalars = step.scalars;
        if (is_new && !estimate_clocks(system->engine.design, workload, &estimate))
            return 0;
        clocks += estimate.cycles + CLOCKS_BETWEEN_STEPS;
    }
    return clocks;
}

static bool estimate_system(struct session *session, struct engine_system *system)
{
    int count = system->program->layers.count;
    if (!build_system(session, system))
        return false;
    int64_t *clocks = NEW_ARRAY(session->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        clocks[i] = session->options.frames * estimate_layer(session, system, i);
    struct area total = system_area(system);
    report_fit(session, system->engine.design->options.device, total);
    text_format(&session->text, "%s on %s, estimated\n", session->model->name, session->options.device);
    report_layers(session, system, clocks);
    for (enum resource r = RESOURCE_LUTS; r < RESOURCE_COUNT; r++) {
        report_integer(session, resource_wording(r).key, total.of[r]);
        if (r != RESOURCE_CELLS)
            text_format(&session->text, "  about %s %s\n", grouped(session, total.of[r]), resource_wording(r).words);
    }
    return diag_ok(session->diag);
}

bool engine_command(struct session *session, struct engine_program *program)
{
    enum command_id command = session->options.command;
    struct engine_system system = {.program = program};
    if (command == COMMAND_RUN)
        return run_system(session, &system);
    if (command == COMMAND_ESTIMATE)
        return estimate_system(session, &system);
    if (command == COMMAND_SYNTH) {
        report_note(session,
                    "this is the engine alone; a layer's own design is measured from the Verilog that `build` writes");
        session->model->stand_in = program->kernel;
        return command_synth(session);
    }
    if (command != COMMAND_BUILD) {
        diag_error(session->diag, NOWHERE,
                   "`sluice %s` takes a model as one design, and this one runs on the shared engine",
                   commands[command].name);
        return diag_hint(session->diag,
                         "use `sluice estimate` or `sluice run` for its layers' clocks, or give --form dataflow");
    }
    if (!build_system(session, &system))
        return false;
    text_format(&session->text, "%s for %s, on a shared engine\n", session->model->name,
                system.engine.design->options.device->name);
    report_layers(session, &system, NULL);
    report_fit(session, system.engine.design->options.device, system_area(&system));
    return true;
}
