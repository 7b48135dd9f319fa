/* Builds the units that calls share. A unit is a multiplexer and a register for each operand, and a pipeline of its own
 * behind them. The loop of an iterative operator is a unit too, inside that operator's pipeline: its registers take
 * their own next values whenever they take no operands. */
#include "hls/pipeliner/sharing.h"

#include <stdlib.h>

static const struct range FLAG = {0, 1};

/* ---- What a unit computes ---- */

/* The pipeline behind a unit's registers. */
struct unit_body {
    struct repeater repeater; /* first, so that `repeat` finds the rest */
    struct pipeline *p;
    struct outlet *outlets[MOST_ITERATED_VALUES]; /* its result; or a loop's next values, where they change */
};

static void repeat(struct repeater *repeater, const struct iteration *iteration, struct net **values)
{
    struct pipeline *p = ((struct unit_body *)repeater)->p;
    int count = iteration->value_count;
    struct pool *pool = NEW(p->arena, struct pool);
    struct iteration *own = arena_copy(p->arena, iteration, sizeof *iteration);
    *pool =
        (struct pool){.operation = {.operand_count = count, .iteration = own}, .ranges = own->ranges, .most_calls = 1};
    pool_measure(p, pool);
    VEC_PUSH(p->arena, p->pools, pool);
    p->spacing = pool->occupancy;

    struct net *args[MOST_ITERATED_VALUES + 1];
    int width = 0;
    for (int i = 0; i < count; i++) {
        args[i] = values[i];
        width += range_bits(own->ranges[i]);
    }
    args[count] = net_const(p->graph, 1);
    struct call call = {.operation = pool->operation, .spacing = pool->occupancy, .turns = 1, .pool = pool};
    struct net *word =
        net_describe(call_new(p->graph, call, range_of_bits(width, false), width, args), "%s_last_step", p->name);
    for (int i = 0, low = 0; i < count; low += range_bits(own->ranges[i++])) {
        struct net holder = {.range = own->ranges[i], .width = range_bits(own->ranges[i])};
        values[i] = net_held_by(p->graph, &holder, net_slice(p->graph, word, low, holder.width));
    }
}

static void add_step(struct unit_body *body, const struct iteration *iteration, struct net **values)
{
    struct net *next[MOST_ITERATED_VALUES];
    for (int i = 0; i < iteration->value_count; i++)
        next[i] = values[i];
    graph_rigid(body->p->graph, true);
    iteration->step(body->p->graph, next);
    for (int i = 0; i < iteration->value_count; i++)
        body->outlets[i] = next[i] == values[i] ? NULL : pipeline_at_exit(body->p, next[i]);
}

static void add_operation(struct unit_body *body, const struct pool *pool, struct net **operands)
{
    struct module *g = body->p->graph;
    const struct operation *operation = &pool->operation;
    struct net *result = pool->iterates ? lower_iterated(g, operation->op, operation->type, operands, &body->repeater)
                                        : operation_lower(g, operation, operands);
    if (result->width > pool->result_bits)
        result = net_slice(g, result, 0, pool->result_bits);
    body->outlets[0] = pipeline_at_exit(body->p, net_describe(result, "%s_result", body->p->name));
}

static struct net *operand_register(struct module *m, const char *name, struct range range)
{
    return range.lo == range.hi ? net_const(m, range.lo) : net_register(m, name, range);
}

/* Makes the unit's registers, and schedules the pipeline behind them. */
static struct unit_body schedule_body(const struct pipeline *host, struct module *m, const struct pool *pool,
                                      struct unit *unit)
{
    const struct iteration *iteration = pool->operation.iteration;
    struct unit_body body = {.repeater = {repeat}, .p = pipeline_new(m, unit->name, host->device, 0)};
    body.p->budget = host->budget;
    body.p->free_dsp_blocks = pool->free_dsp_blocks;
    /* A loop's exit leads through a small multiplexer, and a result to as many places as there are calls. */
    body.p->exit_delay = iteration ? host->device->delays.lut / 2 : host->budget / 2;
    int count = pool->operation.operand_count;
    struct net **sources = NEW_ARRAY(m->arena, struct net *, count);
    unit->operands = NEW_ARRAY(m->arena, struct net *, count);
    for (int i = 0; i < count; i++) {
        const char *name = arena_format(m->arena, "%s_%s%d", unit->name, iteration ? "value" : "operand", i);
        unit->operands[i] = operand_register(m, name, pool->ranges[i]);
        sources[i] = pipeline_source(body.p, unit->operands[i]);
    }
    if (iteration)
        add_step(&body, iteration, sources);
    else
        add_operation(&body, pool, sources);
    struct diag diag = {.arena = m->arena};
    if (!pipeline_schedule(body.p, &diag, &(struct pipeline_timing){0}))
        module_fault(host->outer, "%s", diag.cause);
    return body;
}

/* ---- Times ---- */

/* A LUT of six inputs chooses among four values, and a smaller one between two. The select lines reach many LUTs, which
 * takes half as long again. */
static void measure_choice(const struct pipeline *p, struct pool *pool)
{
    int lut = p->device->delays.lut;
    int bits_per_lut = p->device->lut_inputs >= 6 ? 2 : 1;
    int bits = ceil_log2(pool->most_calls);
    pool->choice_bits = bits_per_lut * MAX((p->budget - lut / 2) / lut, 1);
    pool->choice_levels = MAX((int)ceil_div(bits, pool->choice_bits), 1);
    int luts = (int)ceil_div(MIN(bits, pool->choice_bits), bits_per_lut);
    pool->delay = MIN(luts * lut + lut / 2, p->budget);
}

void pool_measure(const struct pipeline *p, struct pool *pool)
{
    struct module *m = module_new(arena_new(), "trial");
    const struct pipeline *body = schedule_body(p, m, pool, &(struct unit){.name = "trial"}).p;
    const struct iteration *iteration = pool->operation.iteration;
    measure_choice(p, pool);
    if (iteration) {
        pool->latency = pool->occupancy = 1 + iteration->steps * (body->depth + 1);
    } else {
        pool->latency = pool->choice_levels + body->depth;
        pool->output_delay = node_start(body->groups.at[EXIT_GROUP].node);
        pool->occupancy = body->spacing;
        pool->dsp_blocks = pool->free_dsp_blocks - body->free_dsp_blocks;
    }
    arena_free(m->arena);
}

/* ---- Calls ---- */

static const char *unit_noun(const struct operation *operation)
{
    static const char *const NOUNS[OP_COUNT] = {
        [OP_CAST] = "converter", [OP_SAT] = "converter", [OP_ADD] = "adder",
        [OP_MUL] = "multiplier", [OP_DIV] = "divider",   [OP_MOD] = "divider",
    };
    if (operation->iteration)
        return "loop";
    if (operation->operand_count > 2)
        return "dot_product";
    return NOUNS[operation->op] ? NOUNS[operation->op] : op_name(operation->op);
}

/* Units of one noun are numbered through all the pipeline's pools. */
static const char *unit_name(struct pipeline *p, const char *noun)
{
    int number = 0;
    VEC_EACH(pool, p->pools)
        VEC_EACH(unit, pool->units)
            number += unit->name && unit_noun(&pool->operation) == noun;
    return arena_format(p->arena, "%s_%s%d", p->name, noun, number);
}

static struct net *next_flag(struct module *m, const char *name, struct net *flag, struct net *enable)
{
    struct net *reg = net_register(m, name, FLAG);
    register_reset(reg, 0);
    register_drive(reg, flag, enable);
    return reg;
}

/* One item goes round the loop, so no counter is needed: its values are back in the registers at known clocks. */
static struct net *close_loop(struct module *m, const struct pool *pool, struct unit *unit,
                              const struct unit_body *body, struct net *enable)
{
    const struct call *call = unit->calls.at[0]->net->call;
    struct net *loads = next_flag(m, arena_format(m->arena, "%s_starts", unit->name), call->comes, enable);
    int widths[MOST_ITERATED_VALUES];
    for (int i = 0; i < pool->operation.operand_count; i++) {
        struct net *reg = unit->operands[i];
        widths[i] = reg->width;
        if (body->outlets[i])
            register_drive(reg, net_mux(m, loads, call->operands[i], outlet_value(body->outlets[i])), enable);
        else if (reg->op != NET_CONST)
            register_drive(reg, call->operands[i], net_and(m, enable, loads));
    }
    return net_concat(m, unit->operands, widths, pool->operation.operand_count);
}

static void open_unit(struct pipeline *p, const struct pool *pool, struct unit *unit, struct net *enable)
{
    struct module *m = p->outer;
    unit->name = unit_name(p, unit_noun(&pool->operation));
    const char *comment = arena_format(p->arena, "Operands of %s, which serves %d place%s in pipeline %s", unit->name,
                                       unit->calls.count, unit->calls.count == 1 ? "" : "s", p->name);
    struct location where = m->sections.at[m->section].where; /* its area counts for its first call's line */
    int section = module_section(m, unit->name, comment, where);
    unit->section = m->section;
    struct unit_body body = schedule_body(p, m, pool, unit);
    body.p->graph->sections.at[0].where = where;
    struct net *one = net_const(m, 1);
    if (!pool->operation.iteration)
        unit->starts = net_wire(m, arena_format(p->arena, "%s_starts", unit->name), FLAG);
    pipeline_emit(body.p, (struct pipeline_control){unit->starts ? unit->starts : one, one, enable});
    unit->result = unit->starts ? outlet_value(body.outlets[0]) : close_loop(m, pool, unit, &body, enable);
    module_resume(m, section);
}

/* A register that takes the result of an active item, and shows it to the items that follow. */
static struct net *kept_result(struct module *m, const struct pipeline_node *node, struct net *result,
                               struct net *enable)
{
    const char *name = net_called(node->net);
    struct delay_chain *chain = NEW(m->arena, struct delay_chain);
    chain->name = arena_format(m->arena, "%s_is_new", name);
    struct net *is_new = node->net->call->comes;
    for (int level = node->level; level < node->level + node->latency; level++) {
        is_new = next_flag(m, arena_format(m->arena, "%s_s%d", chain->name, level), is_new, enable);
        is_new->chain = chain;
        is_new->level = level;
    }
    struct net *kept = net_register_for(m, arena_format(m->arena, "%s_kept", name), node->net);
    register_drive(kept, result, net_and(m, enable, is_new));
    return kept;
}

struct net *unit_call(struct pipeline *p, const struct pipeline_node *node, struct net **operands, struct net *comes,
                      struct net *enable)
{
    struct call *call = node->net->call;
    call->operands = operands;
    call->comes = comes;
    if (!node->unit->name)
        open_unit(p, call->pool, node->unit, enable);
    struct net *result = net_held_by(p->outer, node->net, node->unit->result);
    return call->keeps_result ? kept_result(p->outer, node, result, enable) : result;
}

/* ---- Multiplexers ---- */

static int by_level(const void *left, const void *right)
{
    const struct pipeline_node *a = *(struct pipeline_node *const *)left, *b = *(struct pipeline_node *const *)right;
    return a->level != b->level ? a->level - b->level : a->index - b->index;
}

static struct net *next_value(struct module *m, const char *name, struct net *value, struct net *enable)
{
    if (value->op == NET_CONST)
        return value;
    struct net *reg = net_register_for(m, name, value);
    register_drive(reg, value, enable);
    return reg;
}

/* The place, among the unit's calls, of the one that comes on the next clock. */
static struct net *coming_call(struct module *m, const struct unit *unit)
{
    int count = ceil_log2(unit->calls.count);
    struct net **bits = NEW_ARRAY(m->arena, struct net *, count);
    int *widths = NEW_ARRAY(m->arena, int, count);
    for (int bit = 0; bit < count; bit++) {
        bits[bit] = net_const(m, 0);
        widths[bit] = 1;
        VEC_EACH(node, unit->calls)
            if (node_at >> bit & 1)
                bits[bit] = net_or(m, bits[bit], node->net->call->comes);
    }
    return net_concat(m, bits, widths, count);
}

/* `selects` has the bits of the call's place that each level of multiplexers decodes. */
static struct net *chosen_operand(struct module *m, const struct pool *pool, const struct unit *unit, int operand,
                                  struct net *const *selects, struct net *enable)
{
    struct net **choices = NEW_ARRAY(m->arena, struct net *, unit->calls.count);
    VEC_EACH(node, unit->calls)
        choices[node_at] = node->net->call->operands[operand];
    int ways = 1 << MIN(pool->choice_bits, ceil_log2(unit->calls.count));
    for (int level = 0, count = unit->calls.count; level < pool->choice_levels; level++) {
        for (int i = 0; level && i < count; i++)
            choices[i] =
                next_value(m, arena_format(m->arena, "%s_choice", unit->operands[operand]->name), choices[i], enable);
        for (int first = 0; first < count; first += ways)
            choices[first / ways] = net_choose(m, selects[level], choices + first, MIN(ways, count - first));
        count = (int)ceil_div(count, ways);
    }
    return choices[0];
}

static void connect_unit(struct module *m, const struct pool *pool, struct unit *unit, struct net *enable)
{
    m->section = unit->section;
    qsort(unit->calls.at, (size_t)unit->calls.count, sizeof(struct pipeline_node *), by_level);
    struct net *starts = net_const(m, 0);
    VEC_EACH(node, unit->calls)
        starts = net_or(m, starts, node->net->call->comes);
    for (int level = 0; level <= pool->choice_levels; level++)
        starts = next_flag(m, arena_format(m->arena, "%s_is_called", unit->name), starts, enable);
    net_drive(unit->starts, starts);

    struct net **selects = NEW_ARRAY(m->arena, struct net *, pool->choice_levels);
    struct net *place = coming_call(m, unit);
    for (int level = 0; level < pool->choice_levels; level++) {
        place = next_value(m, arena_format(m->arena, "%s_caller", unit->name), place, enable);
        selects[level] = net_slice(m, place, 0, pool->choice_bits);
        place = net_shr(m, place, pool->choice_bits);
    }
    for (int i = 0; i < pool->operation.operand_count; i++) {
        struct net *reg = unit->operands[i];
        if (reg->op == NET_CONST)
            continue;
        struct net *operand = chosen_operand(m, pool, unit, i, selects, enable);
        register_drive(reg, operand, enable);
        /* The unit was scheduled for any operand. If this constant were folded in, a multiplier would turn into a tree
         * of adders with no registers in it. A different value under reset prevents that. */
        if (operand->op == NET_CONST)
            register_reset(reg, operand->range.lo == reg->range.lo ? reg->range.hi : reg->range.lo);
    }
}

void units_connect(struct pipeline *p, struct net *enable)
{
    int section = p->outer->section;
    VEC_EACH(pool, p->pools)
        VEC_EACH(unit, pool->units)
            if (unit->starts)
                connect_unit(p->outer, pool, unit, enable);
    module_resume(p->outer, section);
}
