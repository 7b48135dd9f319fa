/* The engine's program: where each tensor lies in memory, and the frames that compute each layer. */
#include "network/layers.h"

#include <math.h>
#include <string.h>

enum { ALIGNMENT = 64, MOST_STEPS = 1 << 20, CURVE_POINTS = 256, ALONG_Y = 0, ALONG_X = 1 };

/* A tensor as a stack of pictures, with each pixel's channels side by side and a border around each picture. */
struct place {
    int index; /* among the program's tensors */
    bool is_in_memory;
    int64_t extents[2], before[2], after[2];
    uint64_t fill;
    int64_t offset, strides[2], sample_stride;
};

struct programmer {
    struct graph *g;
    struct engine_program *program;
    struct engine_shape shape;
    struct map places;
    tensor_list tensors;
    int64_t element_bytes, step_count;
    int64_t plain_curve; /* where the curve that changes nothing lies */
};

/* ---- Memory ---- */

static struct place *place_of(struct programmer *pr, struct tensor *t)
{
    void **slot = map_slot(pr->g->arena, &pr->places, &t, sizeof t);
    if (!*slot) {
        const struct shape *s = &t->shape;
        struct place place = {.index = pr->tensors.count,
                              .extents = {s->rank > 3 ? s->dims[2] : 1, s->rank > 2 ? s->dims[s->rank - 1] : 1}};
        *slot = arena_copy(pr->g->arena, &place, sizeof place);
        VEC_PUSH(pr->g->arena, pr->tensors, t);
    }
    return *slot;
}

/* A node's window along y or x, whether or not it has that axis. */
static struct slide slide_of(const struct onnx_node *node, int along)
{
    int axis = node ? node->window.rank - 2 + along : -1;
    return axis >= 0 ? node->window.axes[axis] : (struct slide){1, 1, 1, 0, 0};
}

static bool is_max_pool(const struct onnx_node *node)
{
    return node && node->kind == NODE_POOL && node->reduction == FOLD_MAX;
}

static void ask_for_border(struct programmer *pr, const struct chain *chain)
{
    struct place *in = place_of(pr, chain->input), *out = place_of(pr, chain->output);
    for (int along = 0; along < 2 && chain->core && !is_max_pool(chain->core); along++) {
        struct slide s = slide_of(chain->core, along);
        int64_t beyond =
            (out->extents[along] - 1) * s.stride + (s.size - 1) * s.dilation - s.before + 1 - in->extents[along];
        in->before[along] = MAX(in->before[along], s.before);
        in->after[along] = MAX(in->after[along], beyond);
        in->fill = s.before || beyond > 0 ? chain->core->fill : in->fill;
    }
}

/* Appends `count` elements of one value, and gives their offset; -1 after an error. */
static int64_t append_filled(struct programmer *pr, sl_type type, double count, uint64_t value)
{
    struct text *memory = &pr->program->memory;
    if ((double)memory->length + count * type_bytes(type) > MAX_ELEMENTS) {
        graph_error(pr->g, "its tensors and weights need over 2 GiB of the engine's memory");
        return -1;
    }
    char chunk[ALIGNMENT] __attribute__((aligned(8)));
    for (int i = 0; i < ALIGNMENT / type_bytes(type); i++)
        array_set(&(struct array){.type = type, .data = chunk}, i, value);
    int64_t offset = (int64_t)memory->length;
    for (int64_t left = (int64_t)count * type_bytes(type); left > 0; left -= ALIGNMENT)
        text_append(memory, chunk, ALIGNMENT);
    return offset;
}

static struct array in_memory(const struct programmer *pr, sl_type type, int64_t offset)
{
    return (struct array){.type = type, .data = pr->program->memory.data + offset};
}

static void place_tensor(struct programmer *pr, struct tensor *t)
{
    struct place *place = place_of(pr, t);
    struct engine_tensor told = {.name = t->name, .shape = tensor_array(t), .offset = -1};
    int rank = t->shape.rank;
    if (place->is_in_memory) {
        int64_t rows = place->before[ALONG_Y] + place->extents[ALONG_Y] + place->after[ALONG_Y];
        int64_t columns = place->before[ALONG_X] + place->extents[ALONG_X] + place->after[ALONG_X];
        place->offset = append_filled(pr, t->type, (double)shape_span(&t->shape, 0, 2) * (double)rows * (double)columns,
                                      place->fill);
        if (place->offset < 0)
            return;
        place->strides[ALONG_X] = t->shape.dims[1] * pr->element_bytes;
        place->strides[ALONG_Y] = place->strides[ALONG_X] * columns;
        place->sample_stride = place->strides[ALONG_Y] * rows;
        told.offset = place->offset +=
            place->before[ALONG_Y] * place->strides[ALONG_Y] + place->before[ALONG_X] * place->strides[ALONG_X];
        for (int d = 0; d < rank - 2; d++)
            told.strides[d] = place->strides[ALONG_X - d];
        told.strides[rank - 2] = pr->element_bytes;
        told.strides[rank - 1] = place->sample_stride;
    }
    VEC_PUSH(pr->g->arena, pr->program->tensors, told);
}

/* ---- Weights and parameters ---- */

/* A run of groups that the array takes at once. Weights between different groups are 0. */
struct pack {
    int64_t first_group, groups;
    int64_t inputs, outputs;              /* channels in each group */
    int64_t weights, bias, scale, offset; /* in memory */
};

static uint64_t element(struct programmer *pr, struct tensor *t, int64_t at)
{
    void *data = tensor_data(pr->g, t);
    return data ? array_get(&(struct array){.type = t->type, .data = data}, at % shape_count(&t->shape)) : 0;
}

static uint64_t number(sl_type type, double value)
{
    return type.kind == SL_FLOAT ? value_of_real(type, value) : (uint64_t)(int64_t)value;
}

/* A pool, or a chain with no core, has weights of 1 from each channel to itself. */
static void store_weights(struct programmer *pr, const struct onnx_node *conv, int64_t taps, struct pack *pack)
{
    sl_type type = pr->shape.weight_type;
    int64_t rows = pack->groups * pack->inputs, columns = pack->groups * pack->outputs;
    struct array source = {.type = conv ? conv->inputs.at[1]->type : type,
                           .data = conv ? tensor_data(pr->g, conv->inputs.at[1]) : NULL};
    pack->weights = append_filled(pr, type, (double)taps * (double)rows * (double)columns, 0);
    if (!diag_ok(pr->g->diag))
        return;
    struct array stored = in_memory(pr, type, pack->weights);
    int64_t at = pack->first_group * pack->outputs * pack->inputs * taps;
    for (int64_t c = 0; c < columns; c++)
        for (int64_t k = c / pack->outputs * pack->inputs, end = k + pack->inputs; k < end; k++)
            for (int64_t tap = 0; tap < taps; tap++)
                array_set(&stored, (tap * rows + k) * columns + c, conv ? array_get(&source, at++) : number(type, 1));
}

static void store_channels(struct programmer *pr, const struct chain *chain, struct pack *pack)
{
    bool is_float = pr->shape.type.kind == SL_FLOAT;
    sl_type sum_type = pr->shape.sum_type;
    struct tensor *offset = scaling_offset(chain->scaling);
    int64_t count = pack->groups * pack->outputs, first = pack->first_group * pack->outputs;
    bool has_bias = chain->core && chain->core->kind == NODE_CONV && chain->core->inputs.count > 2;
    pack->bias = append_filled(pr, sum_type, (double)count, 0);
    pack->scale = append_filled(pr, TYPE_F32, (double)count, number(TYPE_F32, 1));
    pack->offset = pr->shape.has_offset ? append_filled(pr, TYPE_F32, (double)count, 0) : 0;
    for (int64_t c = 0; c < count && diag_ok(pr->g->diag); c++) {
        uint64_t bias = has_bias ? element(pr, chain->core->inputs.at[2], first + c) : 0;
        if (chain->scaling && !is_float)
            bias -= element(pr, chain->scaling->inputs.at[2], 0);
        struct array biases = in_memory(pr, sum_type, pack->bias), scales = in_memory(pr, TYPE_F32, pack->scale);
        array_set(&biases, c, bias);
        if (chain->scaling)
            array_set(&scales, c, element(pr, chain->scaling->inputs.at[1], first + c));
        struct array offsets = in_memory(pr, TYPE_F32, pack->offset);
        if (offset)
            array_set(&offsets, c, element(pr, offset, first + c));
    }
}

static int64_t store_curve(struct programmer *pr, const struct onnx_node *curve)
{
    int64_t offset = append_filled(pr, SL_U(8), CURVE_POINTS, 0);
    for (int i = 0; i < CURVE_POINTS && offset >= 0; i++)
        pr->program->memory.data[offset + i] = (char)(curve ? element(pr, curve->inputs.at[0], i) : (uint64_t)i);
    return offset;
}

static void set_bounds(struct programmer *pr, const struct onnx_node *clip, uint64_t *bounds)
{
    for (int i = 0; i < 2; i++)
        bounds[i] = element(
            pr, clip ? clip->inputs.at[1 + i] : tensor_scalar(pr->g, pr->shape.type, i ? INFINITY : -INFINITY), 0);
}

static void set_parameters(struct programmer *pr, const struct chain *chain, uint64_t *scalars)
{
    set_bounds(pr, chain->clip, &scalars[PARAM_LEAST]);
    set_bounds(pr, chain->last_clip, &scalars[PARAM_LAST_LEAST]);
    scalars[PARAM_JOIN] = chain->sum ? JOIN_SUM : chain_divides(chain) ? JOIN_QUOTIENT : JOIN_NONE;
    if (pr->shape.type.kind == SL_FLOAT)
        return;
    if (chain->scaling)
        scalars[PARAM_ZERO] = element(pr, chain->scaling->inputs.at[3], 0);
    if (!chain->sum)
        return;
    struct tensor **own = chain->sum->inputs.at + 3 * chain->own_term,
                  **side = chain->sum->inputs.at + 3 * !chain->own_term;
    scalars[PARAM_OWN_FACTOR] = element(pr, own[1], 0);
    scalars[PARAM_OWN_ZERO] = element(pr, own[2], 0);
    scalars[PARAM_SIDE_FACTOR] = element(pr, side[1], 0);
    scalars[PARAM_SIDE_ZERO] = element(pr, side[2], 0);
    scalars[PARAM_SUM_ZERO] = (uint64_t)chain->sum->zero;
}

/* ---- Steps ---- */

/* A frame, before it is cut into packs of groups and into samples. */
struct pass {
    const struct chain *chain;
    struct tensor *input, *side;
    struct slide slides[2];
    int64_t first[2], count[2]; /* the positions that it writes */
    int64_t first_channel;      /* of the output */
    uint64_t scalars[SCALAR_COUNT];
    int64_t curve;
};

static struct pass whole_pass(struct programmer *pr, const struct chain *chain)
{
    const struct place *out = place_of(pr, chain->output);
    struct pass pass = {.chain = chain,
                        .input = chain->input,
                        .side = chain_side(chain),
                        .slides = {slide_of(chain->core, ALONG_Y), slide_of(chain->core, ALONG_X)},
                        .count = {out->extents[ALONG_Y], out->extents[ALONG_X]},
                        .curve = chain->curve ? store_curve(pr, chain->curve) : pr->plain_curve};
    set_parameters(pr, chain, pass.scalars);
    return pass;
}

/* If the output has only one position, as a dense layer has, the samples of the batch are laid along x. */
static bool has_samples_along_x(const struct pass *pass)
{
    return pass->count[ALONG_Y] == 1 && pass->count[ALONG_X] == 1;
}

static struct engine_view view_of(struct programmer *pr, const struct pass *pass, struct tensor *t, bool is_windowed,
                                  int64_t sample, int64_t channel)
{
    const struct place *place = place_of(pr, t);
    struct engine_view view = {place->offset + sample * place->sample_stride + channel * pr->element_bytes,
                               {pr->element_bytes}};
    for (int along = 0; along < 2; along++) {
        struct slide s = is_windowed ? pass->slides[along] : slide_of(NULL, along);
        view.offset += (pass->first[along] * s.stride - s.before) * place->strides[along];
        view.strides[2 - along] = s.stride * place->strides[along];
        view.strides[4 - along] = s.dilation * place->strides[along];
    }
    if (has_samples_along_x(pass))
        view.strides[1] = place->sample_stride;
    return view;
}

static void add_step(struct programmer *pr, struct engine_layer *layer, const struct pass *pass,
                     const struct pack *pack, int64_t sample)
{
    struct arena *arena = pr->g->arena;
    struct engine_step step = {arena_copy(arena, pass->scalars, sizeof pass->scalars),
                               NEW_ARRAY(arena, struct engine_view, BUFFER_COUNT)};
    int64_t sizes[SIZE_COUNT] = {
        pack->groups * pack->outputs, has_samples_along_x(pass) ? pass->input->shape.dims[0] : pass->count[ALONG_X],
        pass->count[ALONG_Y],         pack->groups * pack->inputs,
        pass->slides[ALONG_X].size,   pass->slides[ALONG_Y].size};
    struct engine_view *views = step.views, *out = &views[BUFFER_OUT - !pr->shape.has_curve - !pr->shape.has_offset];
    int64_t channel = pass->first_channel + pack->first_group * pack->outputs,
            bytes = type_bytes(pr->shape.weight_type);
    views[BUFFER_IN] = view_of(pr, pass, pass->input, true, sample, pack->first_group * pack->inputs);
    /* Taps that adjoin in memory are one long run of channels, which fills the array even if there are only three. */
    if (views[BUFFER_IN].strides[3] == sizes[SIZE_K] * pr->element_bytes) {
        sizes[SIZE_K] *= sizes[SIZE_KW];
        sizes[SIZE_KW] = 1;
    }
    int64_t row = bytes * sizes[SIZE_C], tap = row * sizes[SIZE_K];
    views[BUFFER_WEIGHT] = (struct engine_view){pack->weights, {bytes, row, tap, tap * sizes[SIZE_KW]}};
    views[BUFFER_BIAS].offset = pack->bias;
    views[BUFFER_SCALE].offset = pack->scale;
    views[BUFFER_CURVE].offset = pass->curve;
    views[BUFFER_OFFSET - !pr->shape.has_curve].offset = pack->offset;
    *out = view_of(pr, pass, pass->chain->output, false, sample, channel);
    views[BUFFER_SIDE] = pass->side ? view_of(pr, pass, pass->side, false, sample, channel) : *out;
    for (int i = 0; i < SIZE_COUNT; i++) {
        step.scalars[i] = (uint64_t)sizes[i];
        pr->shape.sizes[i] = MAX(pr->shape.sizes[i], sizes[i]);
    }
    VEC_PUSH(arena, layer->steps, step);
    if (++pr->step_count > MOST_STEPS)
        graph_error(pr->g, "it needs over %d frames of the engine", MOST_STEPS);
}

static void add_pass(struct programmer *pr, struct engine_layer *layer, const struct pass *pass)
{
    const struct onnx_node *core = pass->chain->core, *conv = core && core->kind == NODE_CONV ? core : NULL;
    int64_t channels = pass->input->shape.dims[1], groups = conv ? conv->groups : channels;
    struct pack pack = {.inputs = channels / groups, .outputs = conv ? conv->output->shape.dims[1] / groups : 1};
    int64_t most = MAX(ENGINE_BLOCK / MAX(pack.inputs, pack.outputs), 1);
    int64_t samples = has_samples_along_x(pass) ? 1 : pass->input->shape.dims[0];
    for (; pack.first_group < groups && diag_ok(pr->g->diag); pack.first_group += most) {
        int64_t last_groups = pack.groups;
        pack.groups = MIN(most, groups - pack.first_group);
        if (conv || pack.groups != last_groups)
            store_weights(pr, conv, pass->slides[ALONG_Y].size * pass->slides[ALONG_X].size, &pack);
        store_channels(pr, pass->chain, &pack);
        for (int64_t sample = 0; sample < samples && diag_ok(pr->g->diag); sample++)
            add_step(pr, layer, pass, &pack, sample);
    }
}

/* Narrows the pass to the positions at which one tap of a pool falls inside the data. Returns whether that is all
 * positions. */
static bool narrow_to_tap(struct programmer *pr, struct pass *pass, int64_t tap)
{
    const struct place *in = place_of(pr, pass->input);
    bool is_whole = true;
    for (int along = ALONG_X; along >= ALONG_Y; along--) {
        struct slide *s = &pass->slides[along];
        s->before -= tap % s->size * s->dilation;
        tap /= s->size;
        s->size = 1;
        int64_t end = MIN(ceil_div(in->extents[along] + s->before, s->stride), pass->count[along]);
        pass->first[along] = MAX(ceil_div(s->before, s->stride), 0);
        is_whole &= end - pass->first[along] == pass->count[along];
        pass->count[along] = end - pass->first[along];
    }
    return is_whole;
}

/* A pass for each tap keeps the greater of that tap and the result so far. The first must write every position: it is a
 * tap that lies inside everywhere, or else a pass that clips whatever it reads to the least value. */
static void add_max_pool(struct programmer *pr, struct engine_layer *layer, const struct chain *chain)
{
    struct pass whole = whole_pass(pr, chain), pass = whole;
    int64_t taps = window_taps(&chain->core->window), first = 0;
    while (first < taps && (pass = whole, !narrow_to_tap(pr, &pass, first)))
        first++;
    if (first == taps) {
        pass = whole;
        pass.slides[ALONG_Y] = pass.slides[ALONG_X] = (struct slide){.size = 1};
        pass.scalars[PARAM_GREATEST] = pass.scalars[PARAM_LEAST];
    }
    add_pass(pr, layer, &pass);
    whole.scalars[PARAM_JOIN] = JOIN_MAX;
    for (int64_t tap = 0; tap < taps && diag_ok(pr->g->diag); tap++) {
        pass = whole;
        narrow_to_tap(pr, &pass, tap);
        if (tap != first && pass.count[ALONG_Y] > 0 && pass.count[ALONG_X] > 0)
            add_pass(pr, layer, &pass);
    }
}

static void add_chain(struct programmer *pr, struct engine_layer *layer, const struct chain *chain)
{
    if (is_max_pool(chain->core)) {
        add_max_pool(pr, layer, chain);
        return;
    }
    struct pass pass = whole_pass(pr, chain);
    bool is_concat = chain->core && chain->core->kind == NODE_CONCAT;
    for (int i = 0; i < (is_concat ? chain->core->inputs.count : 1); i++) {
        pass.input = is_concat ? chain->core->inputs.at[i] : chain->input;
        add_pass(pr, layer, &pass);
        pass.first_channel += pass.input->shape.dims[1];
    }
}

/* ---- Layers ---- */

static engine_tensor_list indices_of(struct programmer *pr, tensor_list tensors)
{
    engine_tensor_list list = {0};
    VEC_EACH(t, tensors)
        VEC_PUSH(pr->g->arena, list, place_of(pr, t)->index);
    return list;
}

/* The model's operators, each once. Quantisation is left out of a chain, where it is part of the layer. */
static const char *operators_of(struct arena *arena, const struct segment *segment)
{
    struct text text = {.arena = arena};
    struct map seen = {0};
    VEC_EACH(node, segment->nodes) {
        const char *op = node->role == ROLE_QUANTIZED_SUM ? "Add" : node->role == ROLE_CURVE ? "table" : node->op_type;
        bool is_implied = segment->chain && node_at > 0 && strcmp(op, "QuantizeLinear") == 0;
        void **slot = map_slot(arena, &seen, op, strlen(op));
        if (!*slot && !is_implied)
            text_format(&text, "%s%s", text.length ? " " : "", op);
        *slot = node;
    }
    return text_string(&text);
}

static void add_layer(struct programmer *pr, const struct segment *segment)
{
    struct graph *g = pr->g;
    struct engine_program *program = pr->program;
    struct engine_layer layer = {.name = proto_printable(g->arena, segment->part.outputs.at[0]->name),
                                 .operators = operators_of(g->arena, segment),
                                 .inputs = indices_of(pr, segment->part.inputs),
                                 .outputs = indices_of(pr, segment->part.outputs),
                                 .part = &segment->part};
    VEC_EACH(node, segment->nodes)
        layer.products += node_products(node);
    if (segment->chain)
        add_chain(pr, &layer, segment->chain);
    else
        layer.own = part_algorithm(g, &segment->part,
                                   arena_format(g->arena, "%s_layer%d", program->model->name, program->layers.count),
                                   NULL, ONNX_BLOCKS_BALANCED);
    VEC_PUSH(g->arena, program->layers, layer);
}

/* The type of the data that takes the most multiplications. */
static bool choose_type(struct programmer *pr, const struct part *whole)
{
    const sl_type types[] = {SL_I(8), SL_U(8), TYPE_F32};
    node_list nodes = part_nodes(pr->g->arena, whole);
    double most = 0;
    for (int i = 0; i < COUNT_OF(types); i++) {
        double products = 0;
        VEC_EACH(node, nodes)
            if (node->kind == NODE_CONV && type_equal(node->inputs.at[0]->type, types[i]))
                products += (double)node_products(node);
        pr->shape.type = products > most ? types[i] : pr->shape.type;
        most = MAX(most, products);
    }
    pr->shape.weight_type = pr->shape.type.kind == SL_FLOAT ? TYPE_F32 : SL_I(8);
    pr->shape.sum_type = pr->shape.type.kind == SL_FLOAT ? TYPE_F32 : SL_I(32);
    pr->element_bytes = most > 0 ? type_bytes(pr->shape.type) : 0;
    return most > 0;
}

/* Weights less their zero may need nine bits. */
static void fit_engine_to(struct programmer *pr, const struct chain *chain)
{
    struct tensor *weights = chain->core && chain->core->kind == NODE_CONV ? chain->core->inputs.at[1] : NULL;
    pr->shape.has_curve |= chain->curve != NULL;
    pr->shape.has_offset |= scaling_offset(chain->scaling) != NULL;
    pr->shape.has_quotient |= chain_divides(chain);
    if (weights && chain->core->output->type.bits > pr->shape.sum_type.bits)
        pr->shape.sum_type = chain->core->output->type;
    if (!weights || weights->type.kind == SL_FLOAT || type_equal(weights->type, SL_I(8)))
        return;
    for (int64_t i = shape_count(&weights->shape) - 1; i >= 0 && pr->shape.weight_type.bits == 8; i--) {
        int64_t weight = (int64_t)element(pr, weights, i);
        pr->shape.weight_type.bits += weight < INT8_MIN || weight > INT8_MAX;
    }
}

static bool survey(struct programmer *pr, segment_list segments)
{
    bool has_chain = false;
    VEC_EACH(segment, segments) {
        const tensor_list lists[] = {segment->part.inputs, segment->part.outputs};
        for (int i = 0; i < COUNT_OF(lists); i++)
            VEC_EACH(t, lists[i])
                place_of(pr, t)->is_in_memory |= segment->chain != NULL;
        if (!segment->chain)
            continue;
        has_chain = true;
        ask_for_border(pr, segment->chain);
        fit_engine_to(pr, segment->chain);
    }
    return has_chain;
}

struct engine_program *onnx_engine_program(struct onnx_model *model)
{
    struct graph *g = model_graph(model);
    const struct part *whole = model_part(model);
    struct engine_program *program = NEW(g->arena, struct engine_program);
    /* The sizes allow at least a block of channels, since a first extent of up to 4 would be taken for the channels of
     * a pixel. They also allow at least two columns and rows: a size whose maximum is 1 is a constant, and `total` and
     * `out` would not share their tiles along it. */
    struct programmer pr = {
        .g = g,
        .program = program,
        .shape.sizes = {[SIZE_C] = ENGINE_BLOCK, [SIZE_W] = 2, [SIZE_H] = 2, [SIZE_K] = ENGINE_BLOCK}};
    *program = (struct engine_program){.model = model, .memory = {.arena = g->arena}};
    program->inputs = indices_of(&pr, whole->inputs);
    program->outputs = indices_of(&pr, whole->outputs);
    segment_list segments = choose_type(&pr, whole) ? split_into_segments(g, whole, pr.shape.type) : (segment_list){0};
    if (!survey(&pr, segments))
        return diag_ok(g->diag) ? program : NULL;
    VEC_EACH(t, pr.tensors)
        place_tensor(&pr, t);
    pr.plain_curve = store_curve(&pr, NULL);
    VEC_EACH(segment, segments)
        if (diag_ok(g->diag))
            add_layer(&pr, segment);
    program->kernel = diag_ok(g->diag) ? engine_kernel(g, model->name, &pr.shape) : NULL;
    return program->kernel ? program : NULL;
}

bool onnx_layer_reference(const struct engine_program *program, const struct engine_layer *layer,
                          const struct array *inputs, struct array *outputs, struct arena *arena)
{
    return part_evaluate(model_graph(program->model), layer->part, inputs, outputs, arena);
}
