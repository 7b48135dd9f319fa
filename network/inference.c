/* A checked inference. The host only copies rows of the layer table from external memory to the engine's registers, and
 * carries tensors to and from the layers that have designs of their own. */
#include "network/image.h"
#include "sim/run/run.h"

#include <string.h>

enum { START_BIT = 1 };

struct inference {
    struct board board;
    const struct engine_system *system;
    const struct sim_options *options;
    struct arena *arena;
    struct diag *diag;
    uint8_t *memory, *writable; /* they outlast the board */
    uint64_t address;
    struct array *values; /* by tensor, in ONNX's order */
    int64_t *clocks;
    int layer;
    int64_t step, first_step, products_done, clocks_before; /* the first step and the clocks are of this board */
};

/* ---- Tensors ---- */

static struct array in_model_order(struct arena *arena, const sl_func *func, const struct array *array)
{
    return func->has_file_dims ? data_transposed(arena, array, func->file_dims) : *array;
}

static struct array in_port_order(struct arena *arena, const sl_func *func, const struct array *array)
{
    int inverse[MAX_RANK];
    for (int d = 0; d < func->rank && func->has_file_dims; d++)
        inverse[func->file_dims[d]] = d;
    return func->has_file_dims ? data_transposed(arena, array, inverse) : *array;
}

/* TENSOR_OPEN lets the engine write the elements, and fills them with junk, so that one that it misses shows. */
enum tensor_action { TENSOR_STORE, TENSOR_OPEN, TENSOR_LOAD };

static void each_element(struct inference *run, int index, enum tensor_action action)
{
    const struct engine_tensor *t = &run->system->program->tensors.at[index];
    size_t bytes = (size_t)type_bytes(t->shape.type);
    struct array *value = &run->values[index];
    if (action == TENSOR_OPEN) {
        *value = t->shape;
        value->data = arena_alloc(run->arena, data_bytes(value));
        data_randomize(value, run->options->stimulus.seed);
    }
    int64_t at[MAX_RANK] = {0}, offset = run->system->base + t->offset;
    for (int64_t i = 0, count = t->offset < 0 ? 0 : array_count(&t->shape); i < count; i++) {
        uint8_t *own = (uint8_t *)value->data + (size_t)i * bytes, *stored = run->memory + offset;
        memcpy(action == TENSOR_LOAD ? own : stored, action == TENSOR_LOAD ? stored : own, bytes);
        memset(run->writable + offset, action == TENSOR_OPEN, bytes);
        for (int d = 0; d < t->shape.rank && (offset += t->strides[d], ++at[d] == t->shape.extents[d]); at[d++] = 0)
            offset -= t->strides[d] * t->shape.extents[d];
    }
}

static void give_tensor(struct inference *run, int index, const sl_func *func, const struct array *array)
{
    run->values[index] = in_model_order(run->arena, func, array);
    each_element(run, index, TENSOR_STORE);
}

/* ---- Layers ---- */

/* Only the registers whose values change are written. */
static void run_step(struct inference *run)
{
    struct board *board = &run->board;
    const struct image_header *header = (const struct image_header *)run->memory;
    const struct image_column *columns = (const struct image_column *)(header + 1);
    const uint64_t *row = (const uint64_t *)(columns + header->columns) + run->step * header->columns;
    for (int64_t i = 0; i < header->columns; i++) {
        uint64_t value = row[i] + (columns[i].is_address ? run->address : 0);
        for (int low = 0; low < columns[i].bits && (run->step == run->first_step || row[i] != row[i - header->columns]);
             low += 32)
            board_write(board, columns[i].offset + (uint32_t)low / 8, (uint32_t)(value >> low));
    }
    board_write(board, REGISTER_CONTROL, START_BIT);
    board_wait_for_interrupt(board);
    board_write(board, REGISTER_INTERRUPT_STATUS, INTERRUPT_DONE);
    uint32_t flags = board_read(board, REGISTER_ERRORS);
    if (flags)
        bus_fault(&board->bus, "s_axil", "the error flags are 0x%x", flags);
    run->step++;
}

/* Sums of floats may differ in the sign of a zero, since the array also adds products with weights of 0. */
static void drop_zero_signs(struct array *array)
{
    for (int64_t i = array->type.kind == SL_FLOAT ? array_count(array) : 0; i-- > 0;)
        if (value_real(array->type, array_get(array, i)) == 0)
            array_set(array, i, 0);
}

static void check_layer(struct inference *run, const struct engine_layer *layer)
{
    struct arena *arena = arena_new();
    struct array *inputs = NEW_ARRAY(arena, struct array, layer->inputs.count), right;
    struct array given = run->values[layer->outputs.at[0]];
    VEC_EACH(index, layer->inputs)
        inputs[index_at] = run->values[index];
    int64_t first = 0, wrong = 0;
    if (onnx_layer_reference(run->system->program, layer, inputs, &right, arena)) {
        given.data = arena_copy(arena, given.data, data_bytes(&given));
        drop_zero_signs(&given);
        drop_zero_signs(&right);
        wrong = data_compare(&given, &right, &first);
    }
    if (wrong) {
        diag_report(run->diag, STATUS_WRONG_HARDWARE, NOWHERE,
                    "the engine differs from the reference in %lld elements of layer '%s'; at %s it gives %s, not %s",
                    (long long)wrong, layer->name, data_coordinates_text(arena, &given, first),
                    value_text(arena, given.type, array_get(&given, first)),
                    value_text(arena, right.type, array_get(&right, first)));
        diag_hint(run->diag, "unless the layer's input holds infinities or NaNs, this is a fault in Sluice");
    }
    arena_free(arena);
}

static int64_t run_on_engine(struct inference *run, const struct engine_layer *layer)
{
    int64_t start = run->board.bus.clock;
    each_element(run, layer->outputs.at[0], TENSOR_OPEN);
    for (int i = 0; i < layer->steps.count; i++)
        run_step(run);
    each_element(run, layer->outputs.at[0], TENSOR_LOAD);
    if (diag_ok(run->diag))
        check_layer(run, layer);
    return run->board.bus.clock - start;
}

static int64_t run_on_own_design(struct inference *run, const struct engine_layer *layer, struct built_design own)
{
    const sl_pipeline *p = layer->own;
    struct array *inputs = NEW_ARRAY(run->arena, struct array, layer->inputs.count);
    VEC_EACH(index, layer->inputs)
        inputs[index_at] = in_port_order(run->arena, p->inputs.at[index_at], &run->values[index]);
    struct sim_options options = *run->options;
    options.stimulus =
        (struct stimulus){.scalars = NEW(run->arena, uint64_t), .inputs = inputs, .seed = options.stimulus.seed};
    options.frames = 1;
    options.trace = NULL;
    options.observer.progress = NULL;
    struct sim_result result;
    if (!simulate(own.design, own.verilog, &options, &result))
        return 0;
    VEC_EACH(index, layer->outputs)
        give_tensor(run, index, p->outputs.at[index_at], &result.findings.outputs[index_at]);
    return result.cycles;
}

static void show_progress(void *owner)
{
    const struct inference *run = owner;
    struct observer observer = run->options->observer;
    if (observer.progress)
        observer.progress(observer.context, run->clocks_before + run->board.bus.clock,
                          (double)run->products_done / (double)MAX(run->system->program->model->products, 1));
}

/* Up to the next layer that has a design of its own. */
static void run_engine_layers(void *owner)
{
    struct inference *run = owner;
    const struct engine_program *program = run->system->program;
    board_write(&run->board, REGISTER_INTERRUPT_MASTER, 1);
    board_write(&run->board, REGISTER_INTERRUPT_ENABLE, INTERRUPT_DONE);
    for (; run->layer < program->layers.count && !program->layers.at[run->layer].own && diag_ok(run->diag);
         run->layer++) {
        run->clocks[run->layer] += run_on_engine(run, &program->layers.at[run->layer]);
        run->products_done += program->layers.at[run->layer].products;
    }
}

/* Verilator's models share state, so the engine's is closed before another is opened. */
static void use_engine(struct inference *run)
{
    enum { OPTIMISE_FROM_PRODUCTS = 1 << 22 };
    const struct engine_system *system = run->system;
    struct arena *arena = arena_new();
    struct board *board = memset(&run->board, 0, sizeof *board);
    struct axi_region *region = NULL;
    if (board_open(board, arena, system->engine.design, system->engine.verilog, run->options,
                   system->program->model->products > OPTIMISE_FROM_PRODUCTS))
        region = axi_allocate(board->memory, "the model's memory", system->image.length, 0);
    if (region) {
        region->bytes = run->memory;
        region->writable = run->writable;
        run->address = region->address;
        run->first_step = run->step;
        board->owner = run;
        board->on_interval = show_progress;
        board_run(board, run_engine_layers);
        run->clocks_before += board->bus.clock;
    }
    verilated_close(&board->verilated);
    arena_free(arena);
}

bool engine_run(const struct engine_system *system, const sl_pipeline *interface, const struct sim_options *options,
                struct arena *arena, const struct array *inputs, struct array *outputs, int64_t *clocks)
{
    const struct engine_program *program = system->program;
    struct inference run = {.system = system,
                            .options = options,
                            .arena = arena,
                            .diag = interface->diag,
                            .memory = arena_copy(arena, system->image.data, system->image.length),
                            .writable = arena_alloc(arena, system->image.length),
                            .values = NEW_ARRAY(arena, struct array, program->tensors.count),
                            .clocks = clocks};
    VEC_EACH(index, program->inputs)
        give_tensor(&run, index, interface->inputs.at[index_at], &inputs[index_at]);
    while (run.layer < program->layers.count && diag_ok(run.diag)) {
        const struct engine_layer *layer = &program->layers.at[run.layer];
        if (!layer->own) {
            use_engine(&run);
            continue;
        }
        clocks[run.layer] += run_on_own_design(&run, layer, system->own[run.layer]);
        run.layer++;
    }
    for (int i = 0; i < program->outputs.count && diag_ok(run.diag); i++)
        outputs[i] = in_port_order(arena, interface->outputs.at[i], &run.values[program->outputs.at[i]]);
    return diag_ok(run.diag);
}
