/* RNN, GRU and LSTM. What the data adds to each gate is one dense layer over all steps, and the rest is a recurrence.
 */
#include "frontends/onnx/operators/operators.h"

#include <math.h>
#include <string.h>

enum recurrent_input { DATA, WEIGHTS, RECURRENT_WEIGHTS, BIASES, LENGTHS, FIRST_STATES, PEEPHOLES = FIRST_STATES + 2 };
enum { MOST_ACTIVATIONS = 3 };

struct activation {
    const char *formula; /* of a, with the parameters b and c */
    double parameters[2];
};

struct recurrent {
    struct onnx_call *call;
    struct graph *g;
    int gates, states;
    int64_t steps, sequences, units;
    double clip;
    struct activation activations[2 * MOST_ACTIVATIONS];
};

/* ---- Cells ---- */

static void say(const struct recurrent *r, struct cell *cell, const char *name, const char *formula)
{
    VEC_PUSH(r->g->arena, cell->lines, {name, formula});
}

static void activate(const struct recurrent *r, struct cell *cell, const char *name,
                     const struct activation *activation, const char *argument, bool clips)
{
    struct arena *arena = r->g->arena;
    say(r, cell, "a",
        clips && isfinite(r->clip) ? arena_format(arena, "min(%a, max(-%a, %s))", r->clip, r->clip, argument)
                                   : argument);
    say(r, cell, "b", arena_format(arena, "%a", activation->parameters[0]));
    say(r, cell, "c", arena_format(arena, "%a", activation->parameters[1]));
    say(r, cell, name, activation->formula);
}

static void plain_cell(const struct recurrent *r, struct cell *cell, const struct activation *f)
{
    activate(r, cell, "next0", f, "drive0 + sum0", true);
}

/* Where the reset gate comes before the product, a first phase keeps their product in a second state. */
static void gated_cell(const struct recurrent *r, struct cell *cell, const struct activation *f)
{
    bool resets_late = call_int(r->call, "linear_before_reset", 0);
    activate(r, cell, "update", f, "drive0 + sum0", true);
    activate(r, cell, "reset", f, "drive1 + sum1", true);
    activate(r, cell, "fresh", f + 1, resets_late ? "drive2 + reset * (sum2 + own2)" : "drive2 + sum2 + own2", true);
    say(r, cell, "next0", "(1 - update) * fresh + update * state0");
    if (resets_late)
        return;
    cell->states = cell->phases = 2;
    cell->summed[2] = 1;
    say(r, cell, "next0", "phase == 0 ? state0 : next0");
    say(r, cell, "next1", "reset * state0");
}

static void long_cell(const struct recurrent *r, struct cell *cell, const struct activation *f)
{
    bool peeps = r->call->in[PEEPHOLES];
    activate(r, cell, "admit", f, peeps ? "drive0 + sum0 + own0 * state1" : "drive0 + sum0", true);
    if (call_int(r->call, "input_forget", 0))
        say(r, cell, "keep", "1 - admit");
    else
        activate(r, cell, "keep", f, peeps ? "drive2 + sum2 + own2 * state1" : "drive2 + sum2", true);
    activate(r, cell, "fresh", f + 1, "drive3 + sum3", true);
    say(r, cell, "next1", "keep * state1 + admit * fresh");
    activate(r, cell, "emit", f, peeps ? "drive1 + sum1 + own1 * next1" : "drive1 + sum1", true);
    activate(r, cell, "squashed", f + 2, "next1", false);
    say(r, cell, "next0", "emit * squashed");
}

/* ---- Attributes ---- */

/* The parameters are handed out in order, to the activations that take any. */
static bool read_activations(struct recurrent *r, int count, int directions)
{
    static const char *const known[] = {"Sigmoid",         "Tanh", "HardSigmoid", "LeakyRelu",
                                        "ThresholdedRelu", "Elu",  "Softsign",    "Softplus"};
    const Onnx__AttributeProto *names = call_attribute(r->call, "activations");
    const Onnx__AttributeProto *given[] = {call_attribute(r->call, "activation_alpha"),
                                           call_attribute(r->call, "activation_beta")};
    size_t used[2] = {0};
    if (names && names->n_strings < (size_t)count * (size_t)directions)
        return graph_error(r->g, "'activations' needs %d names", count * directions);
    for (int i = 0; i < count * directions; i++) {
        const char *name =
            names ? arena_format(r->g->arena, "%.*s", (int)names->strings[i].len, (const char *)names->strings[i].data)
                  : known[count == 1 || i % count > 0];
        const struct onnx_operator *op = NULL;
        for (int k = 0; k < COUNT_OF(known); k++)
            op = strcasecmp(name, known[k]) == 0 ? operator_named(known[k]) : op;
        if (!op && strcasecmp(name, "Relu") != 0)
            return graph_error(r->g, "the activation '%s' is not supported", proto_printable(r->g->arena, name));
        r->activations[i].formula = op ? op->formula : "max(0, a)";
        for (int k = 0; k < 2 && op && op->attributes[k].name; k++)
            r->activations[i].parameters[k] =
                given[k] && used[k] < given[k]->n_floats ? given[k]->floats[used[k]++] : op->attributes[k].value;
        if (!isfinite(r->activations[i].parameters[0] + r->activations[i].parameters[1]))
            return graph_error(r->g, "an activation's parameter is not finite");
    }
    return true;
}

static bool has_shape(const struct recurrent *r, int input, struct shape shape)
{
    struct arena *arena = r->g->arena;
    struct tensor *t = input < r->call->input_count ? r->call->in[input] : NULL;
    if (t && !shape_equal(&t->shape, &shape))
        graph_error(r->g, "'%s' has the shape %s, and should have %s", proto_printable(arena, t->name),
                    shape_text(arena, &t->shape), shape_text(arena, &shape));
    return input == LENGTHS ? call_has_types(r->call, TYPES_INTEGERS, TENSORS(t))
                            : call_has_types(r->call, TYPES_F32, TENSORS(r->call->in[DATA], t));
}

static bool has_shapes(const struct recurrent *r, int64_t directions)
{
    int64_t rows = r->gates * r->units;
    struct shape state = {3, {directions, r->sequences, r->units}};
    return has_shape(r, WEIGHTS, (struct shape){3, {directions, rows, r->call->in[DATA]->shape.dims[2]}}) &&
           has_shape(r, RECURRENT_WEIGHTS, (struct shape){3, {directions, rows, r->units}}) &&
           has_shape(r, BIASES, (struct shape){2, {directions, 2 * rows}}) &&
           has_shape(r, LENGTHS, (struct shape){1, {r->sequences}}) && has_shape(r, FIRST_STATES, state) &&
           has_shape(r, FIRST_STATES + 1, state) &&
           has_shape(r, PEEPHOLES, (struct shape){2, {directions, 3 * r->units}});
}

/* ---- Layers ---- */

static struct tensor *reversed(const struct recurrent *r, struct tensor *a)
{
    struct tensor *lengths = graph_along(r->g, r->call->in[LENGTHS], 1, 3);
    return lengths ? graph_reverse_first(r->g, a, 0, lengths) : graph_reverse(r->g, a, 0);
}

/* The bias of the recurrent weights joins the other, but for a GRU's last gate, where the reset gate may scale it. */
static void add_gate_inputs(const struct recurrent *r, int direction, struct tensor *x, struct tensor **inputs)
{
    struct graph *g = r->g;
    struct tensor **in = r->call->in;
    struct shape by_gate = {2, {r->gates, r->units}};
    struct tensor *rows = graph_reshape(g, x, (struct shape){2, {r->steps * r->sequences, in[DATA]->shape.dims[2]}});
    struct tensor *drive = graph_matmul(g, rows, graph_swap_last(g, graph_part(g, in[WEIGHTS], 0, direction)));
    inputs[CELL_OWN] = tensor_scalar(g, TYPE_F32, 0);
    if (in[BIASES]) {
        int64_t count = r->gates * r->units, apart = r->gates == 3 ? r->units : 0;
        struct tensor *biases = graph_part(g, in[BIASES], 0, direction),
                      *late = graph_slice(g, biases, 0, count, count);
        struct tensor *joining = graph_pad(g, graph_slice(g, late, 0, 0, count - apart), 0, 0, apart, 0);
        drive = graph_sum(g, drive, graph_map(g, "a + b", TENSORS(graph_slice(g, biases, 0, 0, count), joining)));
        inputs[CELL_OWN] = apart ? graph_reshape(g, late, by_gate) : inputs[CELL_OWN];
    }
    if (r->states > 1 && in[PEEPHOLES])
        inputs[CELL_OWN] =
            graph_reshape(g, graph_pad(g, graph_part(g, in[PEEPHOLES], 0, direction), 0, 0, r->units, 0), by_gate);
    inputs[CELL_DRIVE] = graph_reshape(g, drive, (struct shape){4, {r->steps, r->sequences, r->gates, r->units}});
    inputs[CELL_WEIGHTS] = graph_reshape(g, graph_part(g, in[RECURRENT_WEIGHTS], 0, direction),
                                         (struct shape){3, {r->gates, r->units, r->units}});
}

/* Gives all steps' outputs, [steps, 1, sequences, units], and then each last state, [1, sequences, units]. */
static void add_direction(const struct recurrent *r, int direction, bool is_reversed, struct tensor **results)
{
    struct graph *g = r->g;
    struct tensor **in = r->call->in, *inputs[CELL_FIRST + MAX_STATES];
    struct cell *cell =
        arena_copy(g->arena, &(struct cell){.gates = r->gates, .states = r->states, .phases = 1}, sizeof *cell);
    const struct activation *f = &r->activations[direction * MAX(r->gates - 1, 1)];
    (r->gates == 1 ? plain_cell : r->gates == 3 ? gated_cell : long_cell)(r, cell, f);
    add_gate_inputs(r, direction, is_reversed ? reversed(r, in[DATA]) : in[DATA], inputs);
    inputs[CELL_LIVE] = in[LENGTHS] ? graph_map_as(g, ROLE_OTHER, TYPE_BOOL, "a < b",
                                                   TENSORS(tensor_indices(g, r->steps, 0, 2), in[LENGTHS]))
                                    : tensor_scalar(g, TYPE_BOOL, 1);
    for (int i = 0; i < MAX_STATES; i++)
        inputs[CELL_FIRST + i] = i < r->states && in[FIRST_STATES + i]
                                     ? graph_part(g, in[FIRST_STATES + i], 0, direction)
                                     : tensor_scalar(g, TYPE_F32, 0);
    int shown = call_wants_output(r->call, 2) ? r->states : 1;
    struct tensor *all =
        graph_add(g, (struct onnx_node){.kind = NODE_RECURRENCE, .cell = cell}, TYPE_F32,
                  (struct shape){4, {shown, r->steps, r->sequences, r->units}}, CELL_FIRST + cell->states, inputs);
    struct tensor *y = graph_part(g, all, 0, 0);
    if (in[LENGTHS])
        y = graph_map(g, "b ? a : 0", TENSORS(y, graph_new_axis(g, inputs[CELL_LIVE], 2)));
    results[0] = graph_new_axis(g, is_reversed ? reversed(r, y) : y, 1);
    for (int i = 0; i < shown; i++) {
        results[1 + i] = graph_slice(g, graph_part(g, all, 0, i), 0, r->steps - 1, 1);
        if (in[LENGTHS]) /* an empty sequence gives zeros, as in ONNX Runtime */
            results[1 + i] = graph_map(g, "b > 0 ? a : 0", TENSORS(results[1 + i], graph_along(g, in[LENGTHS], 1, 3)));
    }
}

static struct tensor *import_recurrent(struct onnx_call *call)
{
    enum { FORWARD, REVERSE, BOTH };
    struct graph *g = call->g;
    struct tensor **in = call->in, *results[2][1 + MAX_STATES] = {0};
    int way = call_choice(call, "direction", (const char *const[]){"forward", "reverse", "bidirectional", NULL});
    int directions = way == BOTH ? 2 : 1;
    struct recurrent r = {call, g, .gates = (int)call->op->attributes[0].value,
                          .clip = fabs(call_real(call, "clip", INFINITY))};
    bool has_batch_first = call_int(call, "layout", 0);
    r.states = r.gates == 4 ? 2 : 1;
    call_attribute(call, "hidden_size");
    call_attribute(call, "output_sequence");
    for (int i = 0; i < FIRST_STATES + r.states; i++)
        if (in[i] && i != BIASES && i != LENGTHS && call_has_rank(call, in[i], 3, 3) && has_batch_first &&
            (i == DATA || i >= FIRST_STATES))
            in[i] = graph_transpose(g, in[i], (int[]){1, 0, 2});
    if (!diag_ok(g->diag))
        return NULL;
    r.steps = in[DATA]->shape.dims[0];
    r.sequences = in[DATA]->shape.dims[1];
    r.units = in[RECURRENT_WEIGHTS]->shape.dims[2];
    if (!has_shapes(&r, directions) || !read_activations(&r, MAX(r.gates - 1, 1), directions))
        return NULL;
    if (r.steps * r.sequences * r.units == 0)
        return graph_error(g, "it has no steps, sequences or units");
    for (int d = 0; d < directions; d++)
        add_direction(&r, d, way == REVERSE || d == 1, results[d]);
    for (int i = 0; i <= r.states && (size_t)i < call->node->n_output && results[0][i]; i++) {
        call->out[i] = graph_concat(g, i == 0, directions, (struct tensor *[]){results[0][i], results[1][i]});
        if (has_batch_first)
            call->out[i] = graph_transpose(g, call->out[i], i == 0 ? (int[]){2, 0, 1, 3} : (int[]){1, 0, 2});
    }
    return call->out[0];
}

/* The attribute is the number of gates. */
const struct onnx_operator recurrent_operators[] = {
    {"RNN", 3, 6, TYPES_F32_DATA, import_recurrent, .attributes = {{.value = 1}}},
    {"GRU", 3, 6, TYPES_F32_DATA, import_recurrent, .attributes = {{.value = 3}}},
    {"LSTM", 3, 8, TYPES_F32_DATA, import_recurrent, .attributes = {{.value = 4}}},
    {0},
};
