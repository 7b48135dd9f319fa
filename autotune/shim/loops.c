/* Finds the loops of a function's IR, and their trip counts.
 *
 * Every loop that targets/cpu prints counts by a constant step between constant bounds. However LLVM rewrites it, its
 * exit test then compares two values whose distance shrinks by a constant in each iteration. So the test's operands in
 * the first two iterations give the trip count, and nothing is run. */
#include "autotune/shim/model.h"

#include <string.h>

bool ir_loop_holds(const struct ir_loop *loop, const struct ir_block *block)
{
    const struct ir_loop *around = block->loop;
    while (around && around != loop)
        around = around->parent;
    return around == loop;
}

/* ---- The values of counters ---- */

/* Gives a phi a value, in place of the one that it has in the iteration at hand. */
struct phi_binding {
    const struct ir_value *phi;
    uint64_t value;
    const struct phi_binding *outer;
};

/* One iteration of a loop. A constant trip count depends neither on the iterations of the loops around it nor on the
 * function's arguments, so those take arbitrary values, which come from `seed`. */
struct trial {
    const struct ir_loop *loop;
    uint64_t iteration, seed;
    const struct phi_binding *bindings;
    int *effort; /* what is left; it is negative once a value could not be worked out */
};

static uint64_t low_bits(uint64_t value, int bits)
{
    return value_wrap(SL_U(MIN(bits, 64)), value);
}

static uint64_t sign_extended(uint64_t value, int bits)
{
    return value_wrap(SL_I(MIN(bits, 64)), value);
}

static uint64_t operand_value(struct trial trial, struct ir_operand operand);

static uint64_t mixed(uint64_t hash, const char *text)
{
    for (; *text; text++)
        hash = 31 * hash + (uint64_t)*text;
    return hash;
}

/* What cannot be followed may still cancel out, if the loop does not change it. Equal computations get equal values. */
static uint64_t opaque_value(struct trial trial, const struct ir_value *v)
{
    if (ir_loop_holds(trial.loop, v->block)) {
        *trial.effort = -1;
        return 0;
    }
    uint64_t hash = mixed(mixed(0, v->opcode), v->detail);
    VEC_EACH(operand, v->operands)
        hash = ir_is(v, "phi") ? mixed(hash, operand.key) : 31 * hash + operand_value(trial, operand);
    return trial.seed * hash;
}

static uint64_t value_given(struct trial trial, struct ir_operand operand, const struct ir_value *phi, uint64_t value)
{
    struct phi_binding binding = {phi, value, trial.bindings};
    trial.bindings = &binding;
    return operand_value(trial, operand);
}

/* A phi at the head of a loop is a counter if the way round the loop only adds to it. */
static uint64_t counter_value(struct trial trial, const struct ir_value *phi)
{
    for (const struct phi_binding *binding = trial.bindings; binding; binding = binding->outer)
        if (binding->phi == phi)
            return binding->value;
    const struct ir_loop *loop = phi->block->loop;
    struct ir_operand ways[2] = {0}; /* into the loop, and round it */
    VEC_EACH(operand, phi->operands) {
        struct ir_operand *way = &ways[loop && loop->header == phi->block && ir_loop_holds(loop, operand.from)];
        if (way->key && operand_value(trial, *way) != operand_value(trial, operand))
            return opaque_value(trial, phi);
        *way = operand;
    }
    if (!ways[0].key)
        return opaque_value(trial, phi);
    uint64_t first = operand_value(trial, ways[0]), iteration = loop == trial.loop ? trial.iteration : trial.seed;
    if (!ways[1].key || iteration == 0)
        return first;
    uint64_t second = value_given(trial, ways[1], phi, first), step = second - first;
    if (low_bits(value_given(trial, ways[1], phi, second) - second - step, phi->bits) != 0)
        return opaque_value(trial, phi);
    return first + iteration * step;
}

static uint64_t address_value(struct trial trial, const struct ir_value *v)
{
    uint64_t address = operand_value(trial, v->operands.at[0]);
    VEC_EACH(index, v->operands)
        if (index_at > 0)
            address += sign_extended(operand_value(trial, index), index.bits) * (uint64_t)index.scale;
    return address;
}

/* LLVM may fuse a counter's step and its test into one call, which gives the result and whether it wrapped.
 * Returns that call if `v` takes one of the two from it. */
static const struct ir_value *fused_step(const struct ir_value *v, const char *intrinsic)
{
    const struct ir_value *call = ir_is(v, "extractvalue") ? v->operands.at[0].value : NULL;
    return call && ir_is(call, "call") && strncmp(call->detail, intrinsic, strlen(intrinsic)) == 0 ? call : NULL;
}

static const char FUSED_ADD[] = "llvm.uadd.with.overflow", FUSED_SUB[] = "llvm.usub.with.overflow";

static uint64_t instruction_value(struct trial trial, const struct ir_value *v)
{
    static const struct {
        const char *opcode;
        enum op op;
    } operators[] = {{"add", OP_ADD}, {"sub", OP_SUB}, {"mul", OP_MUL}, {"shl", OP_SHL},
                     {"and", OP_AND}, {"or", OP_OR},   {"xor", OP_XOR}};
    static const char *const casts[] = {"zext", "trunc", "bitcast", "ptrtoint", "inttoptr", "freeze"};
    const struct ir_operand *args = v->operands.at;
    const struct ir_value *sum = fused_step(v, FUSED_ADD), *difference = fused_step(v, FUSED_SUB);
    if (sum && v->bits > 1)
        return operand_value(trial, sum->operands.at[0]) + operand_value(trial, sum->operands.at[1]);
    if (difference && v->bits > 1)
        return operand_value(trial, difference->operands.at[0]) - operand_value(trial, difference->operands.at[1]);
    if (ir_is(v, "phi"))
        return counter_value(trial, v);
    if (ir_is(v, "getelementptr"))
        return address_value(trial, v);
    if (ir_is(v, "sext"))
        return sign_extended(operand_value(trial, args[0]), args[0].bits);
    for (int i = 0; i < COUNT_OF(casts); i++)
        if (ir_is(v, casts[i]))
            return operand_value(trial, args[0]);
    for (int i = 0; i < COUNT_OF(operators); i++)
        if (ir_is(v, operators[i].opcode))
            return op_evaluate(operators[i].op, SL_U(64), (sl_type[]){SL_U(64), SL_U(64)},
                               (datum[]){operand_value(trial, args[0]), operand_value(trial, args[1])});
    return opaque_value(trial, v);
}

/* An argument or a global has a value that is arbitrary, but the same at each use. */
static uint64_t operand_value(struct trial trial, struct ir_operand operand)
{
    if (--*trial.effort < 0)
        return 0;
    if (operand.is_number)
        return low_bits((uint64_t)operand.number, operand.bits);
    if (operand.value)
        return low_bits(instruction_value(trial, operand.value), operand.bits);
    return low_bits(trial.seed * mixed(0, operand.key) << 4, operand.bits);
}

/* ---- Trip counts ---- */

struct exit_test {
    const char *predicate; /* as an icmp's; NULL if the condition is no comparison */
    struct ir_operand a, b;
};

static struct exit_test test_of(const struct ir_value *condition)
{
    const struct ir_value *sum = fused_step(condition, FUSED_ADD), *difference = fused_step(condition, FUSED_SUB);
    if (ir_is(condition, "icmp"))
        return (struct exit_test){condition->detail, condition->operands.at[0], condition->operands.at[1]};
    if (difference)
        return (struct exit_test){"ult", difference->operands.at[0], difference->operands.at[1]};
    if (!sum || !sum->operands.at[1].is_number)
        return (struct exit_test){0};
    struct exit_test test = {"ugt", sum->operands.at[0], sum->operands.at[1]};
    test.b.number = ~test.b.number;
    return test;
}

static bool holds_at(struct trial trial, const struct exit_test *test, uint64_t iteration)
{
    const char *predicate = test->predicate;
    int bits = test->a.bits;
    trial.iteration = iteration;
    wide a = operand_value(trial, test->a), b = operand_value(trial, test->b);
    if (strlen(predicate) == 2)
        return (a == b) == (strcmp(predicate, "eq") == 0);
    if (predicate[0] == 's') {
        a = (int64_t)sign_extended((uint64_t)a, bits);
        b = (int64_t)sign_extended((uint64_t)b, bits);
    }
    return a == b ? predicate[2] == 'e' : (a < b) == (predicate[1] == 'l');
}

static uint64_t distance_at(struct trial trial, const struct exit_test *test, uint64_t iteration)
{
    trial.iteration = iteration;
    return operand_value(trial, test->b) - operand_value(trial, test->a);
}

/* The iterations up to and with the first in which the comparison gives `exits_on`, or 0 if that is not known. */
static uint64_t trips_until(const struct ir_loop *loop, const struct exit_test *test, bool exits_on, uint64_t seed)
{
    enum { EFFORT = 100000 };
    int effort = EFFORT, bits = test->a.bits;
    struct trial trial = {.loop = loop, .seed = seed, .effort = &effort};
    uint64_t distance = distance_at(trial, test, 0);
    uint64_t step = sign_extended(distance - distance_at(trial, test, 1), bits);
    if ((int64_t)step < 0) {
        distance = -distance;
        step = -step;
    }
    uint64_t last = step == 0 || holds_at(trial, test, 0) == exits_on ? 0 : low_bits(distance, bits) / step;
    last += holds_at(trial, test, last) != exits_on; /* the test may be for passing the bound, not for meeting it */
    bool is_exit = holds_at(trial, test, last) == exits_on;
    return is_exit && effort >= 0 && last < INT32_MAX ? last + 1 : 0;
}

/* The trips after which `block` leaves its loop, or 0 if it does not, or if that is no constant. */
static uint64_t trips_by(const struct ir_block *block)
{
    const struct ir_loop *loop = block->loop;
    const struct ir_value *branch = block->values.at[block->values.count - 1];
    if (!loop || !ir_is(branch, "br") || branch->operands.count == 0)
        return 0;
    bool exits_on = !ir_loop_holds(loop, block->successors.at[0]);
    struct exit_test test = test_of(branch->operands.at[0].value);
    if (!test.predicate || exits_on == !ir_loop_holds(loop, block->successors.at[1]))
        return 0;
    uint64_t trips = trips_until(loop, &test, exits_on, 0);
    return trips == trips_until(loop, &test, exits_on, 1) ? trips : 0;
}

/* ---- Natural loops ---- */

/* A depth-first search. A block's descendants are those with places from its own to before its `end`. */
struct block_order {
    VEC(struct ir_block *) blocks; /* in preorder */
    int *places, *ends;            /* by block; both are 0 for a block that is never reached */
};

static void order_from(struct arena *arena, struct block_order *order, struct ir_block *block)
{
    VEC_PUSH(arena, order->blocks, block);
    order->places[block->id] = order->blocks.count;
    VEC_EACH(next, block->successors)
        if (!order->places[next->id])
            order_from(arena, order, next);
    order->ends[block->id] = order->blocks.count + 1;
}

static bool descends(const struct block_order *order, const struct ir_block *block, const struct ir_block *from)
{
    return order->places[block->id] >= order->places[from->id] && order->places[block->id] < order->ends[from->id];
}

/* Adds `block` to the loop, with all that leads to it from the header. */
static void add_to_loop(const struct block_order *order, struct ir_loop *loop, struct ir_block *block)
{
    if (block->loop == loop)
        return;
    block->loop = loop;
    VEC_EACH(before, block->predecessors)
        if (descends(order, before, loop->header))
            add_to_loop(order, loop, before);
}

/* A header is a block that a descendant jumps back to. An inner loop is found later, and takes over its blocks. */
static void find_nests(struct arena *arena, const struct ir_function *function)
{
    struct block_order order = {.places = NEW_ARRAY(arena, int, function->blocks.count),
                                .ends = NEW_ARRAY(arena, int, function->blocks.count)};
    order_from(arena, &order, function->blocks.at[0]);
    VEC_EACH(block, order.blocks) {
        bool is_header = false;
        VEC_EACH(before, block->predecessors)
            is_header |= descends(&order, before, block);
        if (!is_header)
            continue;
        struct ir_loop *loop = NEW(arena, struct ir_loop);
        *loop = (struct ir_loop){.header = block, .parent = block->loop};
        add_to_loop(&order, loop, block);
    }
}

void ir_find_loops(struct ir_module *module, const struct ir_function *function)
{
    find_nests(module->arena, function);
    VEC_EACH(block, function->blocks) {
        double trips = (double)trips_by(block);
        if (trips > 0 && (block->loop->trips == 0 || trips < block->loop->trips))
            block->loop->trips = trips;
    }
    VEC_EACH(block, function->blocks)
        if (block->loop && block->loop->trips == 0) {
            block->loop->trips = 1;
            module->has_unknown_trips = true;
        }
}
