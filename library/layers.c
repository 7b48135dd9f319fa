/* The tasks on a model that runs layer by layer on the shared engine. */
#include "library/library.h"
#include "rtl/verilog/verilog.h"

#include <stdlib.h>
#include <string.h>

enum { LAYERS_VERSION = 1 };

/* ---- Building ---- */

static json_t *describe_tensor(struct session *session, const struct engine_system *system, int index)
{
    const struct engine_tensor *t = &system->program->tensors.at[index];
    json_t *shape = json_array(), *strides = json_array();
    for (int d = t->shape.rank - 1; d >= 0; d--) {
        json_array_append_new(shape, json_integer(t->shape.extents[d]));
        json_array_append_new(strides, json_integer(t->strides[d]));
    }
    json_t *tensor = json_pack("{so ss so}", "name", json_of_text(session->arena, t->name), "type",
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

json_t *layer_json(struct arena *arena, const struct engine_program *program, const struct engine_layer *layer)
{
    return json_pack("{so ss ss sI si}", "name", json_of_text(arena, layer->name), "operators", layer->operators,
                     "design", layer->own ? layer->own->name : program->model->name, "multiplications",
                     (json_int_t)layer->products, "steps", layer->steps.count);
}

static bool add_program_files(struct session *session, const struct engine_system *system)
{
    const struct engine_program *program = system->program;
    json_t *tensors = json_array(), *layers = json_array();
    for (int i = 0; i < program->tensors.count; i++)
        json_array_append_new(tensors, describe_tensor(session, system, i));
    VEC_EACH(layer, program->layers) {
        json_t *entry = layer_json(session->arena, program, &layer);
        json_object_set_new(entry, "inputs", index_list(layer.inputs));
        json_object_set_new(entry, "outputs", index_list(layer.outputs));
        json_array_append_new(layers, entry);
    }
    json_t *heading = heading_json(session->arena, design_heading(session->arena, system->engine.design));
    if (session->options.task != TASK_BUILD)
        json_object_set_new(heading, "note", json_string(RUN_MARK));
    json_t *all = json_pack("{ss si so so so so so}", "format", "sluice-layers", "version", LAYERS_VERSION, "generated",
                            heading, "inputs", index_list(program->inputs), "outputs", index_list(program->outputs),
                            "tensors", tensors, "layers", layers);
    char *dump = json_dumps(all, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    struct text text = {.arena = session->arena};
    text_format(&text, "%s\n", dump);
    free(dump);
    json_decref(all);
    return add_file(session, program->model->name, "_layers.json", text) &&
           add_file(session, program->model->name, "_memory.bin", system->image);
}

/* A pace and the caps hold for the whole model, and not for each of its designs. */
static bool compile_part(struct session *session, const sl_pipeline *p, struct hardware *hardware)
{
    struct options given = session->options;
    options_clear_goal(&session->options);
    bool is_built = p && check_algorithm(session, p) && compile_hardware(session, p, hardware);
    session->options = given;
    return is_built;
}

static bool build_design(struct session *session, const sl_pipeline *p, struct built_design *built, int64_t *bits)
{
    struct hardware hardware;
    if (!compile_part(session, p, &hardware))
        return false;
    *built = (struct built_design){hardware.design, hardware.verilog};
    *bits += hardware.design->on_chip_bits;
    return true;
}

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

/* The engine's array is a matter of its schedule, so a goal is only checked. */
static bool check_goal(struct session *session, const struct engine_system *system)
{
    const struct device *device = system->engine.design->options.device;
    struct design_goal goal = design_goal_of(&session->options, device);
    struct area area = layers_area(system);
    int64_t clocks = 0;
    for (int i = 0; i < system->program->layers.count; i++)
        clocks += estimate_layer(session, system, i);
    clocks = cycles_with_margin(clocks, true);
    if (goal.cycles && clocks > goal.cycles) {
        diag_error(session->diag, NOWHERE, "on the shared engine the model takes up to %s clocks, and %s allows %s",
                   grouped_digits(session->arena, clocks), goal.cycles_option,
                   grouped_digits(session->arena, goal.cycles));
        diag_set_limit(session->diag, ERROR_TOO_SLOW, (double)clocks, goal.cycles);
    } else if (area_share(area, goal.caps) > 1) {
        enum resource fullest = fullest_resource(area, goal.caps);
        diag_error(session->diag, NOWHERE, "on the shared engine the model needs %s",
                   excess_text(session->arena, device, &goal, area));
        diag_set_limit(session->diag, ERROR_TOO_LARGE, (double)area.of[fullest], goal.caps.of[fullest]);
    }
    return diag_ok(session->diag) ||
           diag_hint(session->diag, "give the engine another array with --form engine and --schedule; or use --form "
                                    "dataflow, for which Sluice chooses the lanes");
}

bool layers_build(struct session *session, struct layered_outcome *outcome)
{
    struct engine_system *system = &outcome->system;
    const struct engine_program *program = system->program;
    system->own = NEW_ARRAY(session->arena, struct built_design, program->layers.count);
    VEC_EACH(layer, program->layers)
        if (layer.own && !build_design(session, layer.own, &system->own[layer_at], &outcome->on_chip_bits))
            return false;
    const sl_pipeline *engine = apply_options(session, program->kernel);
    if (!build_design(session, engine, &system->engine, &outcome->on_chip_bits) || !engine_link(system))
        return false;
    if (options_set_goal(&session->options) && !check_goal(session, system))
        return false;
    outcome->array_elements = array_elements(engine);
    outcome->is_built = true;
    return add_program_files(session, system);
}

struct area layers_area(const struct engine_system *system)
{
    struct area total = estimate_area(system->engine.design).total;
    for (int i = 0; i < system->program->layers.count; i++) {
        struct area own = system->own[i].design ? estimate_area(system->own[i].design).total : (struct area){0};
        for (enum resource r = 0; r < RESOURCE_COUNT; r++)
            total.of[r] += own.of[r];
    }
    return total;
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
                   {o->check, "--check"},
                   {o->formats, "--formats"},
                   {o->has_exact_sums, "--sums exact"}};
    for (int i = 0; i < COUNT_OF(refused); i++)
        if (refused[i].is_given) {
            diag_error(session->diag, NOWHERE, "%s does not apply to a model on the shared engine", refused[i].name);
            return diag_hint(session->diag, "leave it out, or use --form dataflow");
        }
    return true;
}

static bool run_frame(struct session *session, struct layered_outcome *outcome, const struct bound_kernel *bound,
                      int64_t number)
{
    const struct options *options = &session->options;
    const struct sim_options simulation = {.stimulus.seed = bound->stimulus.seed,
                                           .stall = (int)options->stall,
                                           .memory_latency = (int)options->memory_latency,
                                           .open_bursts = (int)options->open_bursts,
                                           .observer = session->listener.observer};
    struct arena *arena = arena_new();
    struct array *outputs = NEW_ARRAY(arena, struct array, bound->p->outputs.count);
    struct frame_inputs frame;
    bool ok = stimulus_frame(bound->p, &bound->stimulus, arena, number, &frame) &&
              engine_run(&outcome->system, bound->p, &simulation, arena, frame.inputs, outputs, outcome->clocks);
    for (int i = 0; ok && i < bound->p->outputs.count; i++)
        ok = bound->stimulus.keep(bound->stimulus.keep_context, number, i, &outputs[i]);
    ok = ok &&
         (number > 0 || session->frontend->judge(session, bound->p, &bound->stimulus, outputs, &outcome->judgement));
    arena_free(arena);
    return ok;
}

/* Files are bound to the model's own ports, and not to the engine's. */
bool layers_run(struct session *session, struct layered_outcome *outcome)
{
    const struct engine_system *system = &outcome->system;
    struct bound_kernel bound;
    if (!check_run_options(session) || !bind_algorithm(session, onnx_interface(system->program->model), &bound) ||
        !layers_build(session, outcome) || !check_output_paths(session, &bound))
        return false;
    outcome->clocks = NEW_ARRAY(session->arena, int64_t, system->program->layers.count);
    outputs_open(session, &bound);
    for (int64_t frame = 0; frame < session->options.frames; frame++)
        if (!run_frame(session, outcome, &bound, frame))
            break;
    outputs_close(session, &bound);
    session_end_work(session);
    return diag_ok(session->diag);
}

/* ---- Measuring ---- */

bool layers_estimate(struct session *session, struct layered_outcome *outcome)
{
    int count = outcome->system.program->layers.count;
    if (!layers_build(session, outcome))
        return false;
    outcome->clocks = NEW_ARRAY(session->arena, int64_t, count);
    for (int i = 0; i < count; i++)
        outcome->clocks[i] = session->options.frames * estimate_layer(session, &outcome->system, i);
    return diag_ok(session->diag);
}

bool layers_synthesize(struct session *session, const struct engine_program *program, struct synthesis *synthesis)
{
    session_note(session,
                 "this is the engine alone; a layer's own design is measured from the Verilog that `build` writes");
    const sl_pipeline *p = apply_options(session, program->kernel);
    struct hardware hardware;
    return compile_part(session, p, &hardware) && synthesize_hardware(session, &hardware, synthesis);
}
