/* Decides which calls share units. Calls of one kind form a pool, and a rough schedule shows which of them find company
 * in a unit. One that would be alone there is smaller as an ordinary operator, unless its unit iterates. */
#include "hls/pipeliner/sharing.h"

#include <math.h>

enum {
    MOST_CALLS = 64,       /* of one unit; its multiplexers then cost more than it does */
    LOGIC_FACTOR_BITS = 8, /* without DSP blocks, factors share a multiplier if their widths differ by less */
    ITERATION_GAIN = 2,    /* so many iterative units are still smaller than one array */
};

struct pooler {
    struct rewrite *r;
    struct pipeline *p;
    net_list order;
    VEC(struct pool *) pools;
    int interval; /* as it is likely to be, once recurrences have lengthened it */
};

static bool is_call(const struct net *net)
{
    return net->op == NET_CALL && net_is_kept(net);
}

/* ---- Pools ---- */

/* The pieces that a factor is cut into. A narrow product would make no use of a wide multiplier. */
static int size_class(const struct device *device, const struct net *factor, bool is_long)
{
    int bits = !device->dsp_blocks ? LOGIC_FACTOR_BITS : (is_long ? device->dsp_long_bits : device->dsp_short_bits) - 1;
    return (int)ceil_div(factor->width - net_is_signed(factor), bits);
}

static struct text pool_key(const struct pipeline *p, const struct net *net)
{
    const struct call *call = net->call;
    const struct operation *operation = &call->operation;
    struct text key = operation_key(p->arena, operation);
    text_format(&key, "%d", operation->operand_count);
    for (int i = 0; operation->op == OP_MUL && operation->type.kind != SL_FLOAT && i < operation->operand_count; i++)
        text_format(&key, " %d", size_class(p->device, net->args[i], i % 2 == 0));
    /* Without an interval or a cycle, nothing is known of the distance between items that need different calls. */
    if (p->interval == 1 && p->turns == 1)
        text_format(&key, " for %d", call->activity);
    if (operator_can_iterate(operation->op, operation->type))
        text_format(&key, " every %lld", (long long)call->spacing);
    return key;
}

static void gather_calls(struct pooler *pooler)
{
    struct pipeline *p = pooler->p;
    struct map pools = {0};
    VEC_EACH(net, pooler->order) {
        if (!is_call(net))
            continue;
        struct text key = pool_key(p, net);
        struct pool **pool = (struct pool **)map_slot(p->arena, &pools, key.data, key.length);
        if (!*pool) {
            *pool = NEW(p->arena, struct pool);
            (*pool)->operation = net->call->operation;
            VEC_PUSH(p->arena, pooler->pools, *pool);
        }
        net->call->pool = *pool;
        VEC_PUSH(p->arena, (*pool)->calls, net);
    }
}

/* Leaves out the calls that no longer belong to it, and finds what the others need of a unit. */
static void take_stock(struct pooler *pooler, struct pool *pool)
{
    int count = 0;
    VEC_EACH(net, pool->calls)
        if (net->call->pool)
            pool->calls.at[count++] = net;
    pool->calls.count = count;
    pool->ranges = NEW_ARRAY(pooler->p->arena, struct range, pool->operation.operand_count);
    pool->result_bits = 0;
    VEC_EACH(net, pool->calls) {
        for (int i = 0; i < pool->operation.operand_count; i++)
            pool->ranges[i] = net_at ? range_union(pool->ranges[i], net->args[i]->range) : net->args[i]->range;
        pool->result_bits = MAX(pool->result_bits, net->kept.high);
    }
}

/* Sets how many units the pool is likely to need, and how many calls one can take. */
static void size_pool(const struct pooler *pooler, struct pool *pool)
{
    const struct pipeline *p = pooler->p;
    const double rounding = 1e-6;
    double units = 0;
    int64_t most = 1;
    VEC_EACH(net, pool->calls) {
        const struct call *call = net->call;
        int64_t steps = MAX(call->spacing, p->turns / __builtin_popcount(call->turns));
        int64_t calls = MIN(MAX(steps * pooler->interval / pool->occupancy, 1), MOST_CALLS);
        units += 1.0 / (double)calls;
        most = MAX(most, calls);
    }
    pool->most_calls = (int)MIN(most, pool->calls.count);
    /* Where only the spacing is known, a unit serves a short stretch of levels, so each is filled before the next. */
    pool->least_units = p->interval > 1 || p->turns > 1 ? (int)ceil(units - rounding) : 1;
}

static void measure_pool(const struct pooler *pooler, struct pool *pool)
{
    pool->occupancy = pool->iterates ? pool->occupancy : 1;
    size_pool(pooler, pool);
    pool_measure(pooler->p, pool);
}

/* Whether the calls leave an iterative unit the clocks that it needs, and few enough of those would do. */
static bool can_iterate(const struct pooler *pooler, const struct pool *pool)
{
    if (!operator_can_iterate(pool->operation.op, pool->operation.type))
        return false;
    struct pool trial = *pool;
    trial.iterates = true;
    trial.most_calls = 1;
    pool_measure(pooler->p, &trial);
    int64_t clocks = pool->calls.at[0]->call->spacing * pooler->p->interval;
    return trial.occupancy > 1 && trial.occupancy <= clocks &&
           ceil_div(pool->calls.count, clocks / trial.occupancy) <=
               ITERATION_GAIN * ceil_div(pool->calls.count, clocks);
}

static void open_pool(struct pooler *pooler, struct pool *pool)
{
    take_stock(pooler, pool);
    pool->free_dsp_blocks = pooler->p->free_dsp_blocks;
    pool->iterates = pool->calls.count && can_iterate(pooler, pool);
    pool->occupancy = 1;
    if (pool->iterates)
        measure_pool(pooler, pool); /* for its occupancy, on which its size depends */
    if (pool->calls.count)
        measure_pool(pooler, pool);
}

/* ---- Calls that must not share ---- */

static void keep_out_of_gate(struct pipeline *p)
{
    net_list cone = gate_cone(p);
    VEC_EACH(net, cone)
        if (net->op == NET_CALL)
            net->call->pool = NULL;
}

/* A strongly connected component of the graph. */
struct recurrence {
    int64_t length;   /* of its longest path from a read to a write, in picoseconds */
    int64_t distance; /* the fewest items between the two; 0 for one through a memory of the outer module */
    bool has_hazard, is_innermost;
};

static struct recurrence *measure_recurrences(const struct pooler *pooler)
{
    const struct pipeline *p = pooler->p;
    const struct old_net *old = pooler->r->old;
    struct recurrence *recurrences = NEW_ARRAY(p->arena, struct recurrence, pooler->order.count);
    int64_t *finish = NEW_ARRAY(p->arena, int64_t, p->graph->nets.count);
    VEC_EACH(net, pooler->order) {
        struct recurrence *recurrence = &recurrences[old[net->id].component];
        for (int i = 0; net->op != NET_COLUMN && i < net->arg_count; i++)
            if (old[net->args[i]->id].component == old[net->id].component)
                finish[net->id] = MAX(finish[net->id], finish[net->args[i]->id]);
        /* A call begins and ends with a level, which wastes about one. */
        finish[net->id] += rough_delay(p, net) + (net->op == NET_CALL ? p->budget : 0);
        recurrence->length = MAX(recurrence->length, finish[net->id]);
        if (net->op != NET_COLUMN && net->op != NET_LOAD)
            continue;
        struct hazard hazard = net->op == NET_COLUMN ? net->store->hazard : (struct hazard){0};
        if (!recurrence->has_hazard || hazard.distance < recurrence->distance)
            *recurrence = (struct recurrence){recurrence->length, hazard.distance, true, hazard.loop == 0};
    }
    return recurrences;
}

/* A unit takes longer than an ordinary operator, which would slow down a recurrence that has no time to lose. */
static void keep_out_of_tight_recurrences(struct pooler *pooler)
{
    const struct pipeline *p = pooler->p;
    const struct recurrence *recurrences = measure_recurrences(pooler);
    VEC_EACH(net, pooler->order) {
        const struct old_net *old = &pooler->r->old[net->id];
        const struct recurrence *recurrence = &recurrences[old->component];
        int64_t clocks = ceil_div(recurrence->length, p->budget);
        if (!is_call(net) || !old->is_recurrent || clocks < MIN(recurrence->distance, INT32_MAX) * p->interval)
            continue;
        net->call->pool = NULL;
        if (p->interval > 1 && recurrence->is_innermost && recurrence->distance)
            pooler->interval = MAX(pooler->interval, (int)(clocks / recurrence->distance));
    }
}

/* Whether the unit's calls would take no more room as ordinary operators than it does. A float's product with a
 * constant is about a third of a multiplier made of logic. */
static bool saves_nothing(const struct pipeline *p, const struct pool *pool, const struct unit *unit)
{
    enum { WHOLE = 3 };
    bool is_in_logic = pool->operation.op == OP_MUL && pool->operation.type.kind == SL_FLOAT && !p->device->dsp_blocks;
    int size = 0;
    VEC_EACH(node, unit->calls)
        size +=
            is_in_logic && node->net->args[1]->op == NET_CONST && pool->ranges[1].lo < pool->ranges[1].hi ? 1 : WHOLE;
    return size <= WHOLE && !pool->iterates;
}

/* Books every call at the level where its operands are roughly ready, and drops the units that save nothing. */
static void try_schedule(struct pooler *pooler)
{
    struct pipeline trial = *pooler->p;
    trial.interval = pooler->interval;
    int64_t *finish = NEW_ARRAY(trial.arena, int64_t, trial.graph->nets.count);
    VEC_EACH(net, pooler->order) {
        int64_t start = 0;
        for (int i = 0; i < net->arg_count; i++)
            start = MAX(start, finish[net->args[i]->id]);
        if (is_call(net) && net->call->pool) {
            struct pipeline_node *node = NEW(trial.arena, struct pipeline_node);
            *node = (struct pipeline_node){.net = net, .level = (int)(start / trial.budget)};
            book_unit(&trial, node, false);
            start = (int64_t)node->level * trial.budget;
        }
        finish[net->id] = start + rough_delay(&trial, net);
    }
    VEC_EACH(pool, pooler->pools)
        VEC_EACH(unit, pool->units)
            for (int i = 0, drops = saves_nothing(&trial, pool, unit); drops && i < unit->calls.count; i++)
                unit->calls.at[i]->net->call->pool = NULL;
}

/* Fits the pool to the calls that are left, and gives it its share of the DSP blocks. */
static void settle_pool(struct pooler *pooler, struct pool *pool)
{
    struct pipeline *p = pooler->p;
    int units = 0;
    VEC_EACH(unit, pool->units)
        units += unit->calls.at[0]->net->call->pool != NULL;
    pool->units.count = 0;
    take_stock(pooler, pool);
    if (!units)
        return;
    pool->free_dsp_blocks = MAX(p->free_dsp_blocks, 0) / units;
    measure_pool(pooler, pool);
    p->free_dsp_blocks -= units * pool->dsp_blocks;
    VEC_PUSH(p->arena, p->pools, pool);
}

void form_pools(struct rewrite *r, net_list order)
{
    struct pooler pooler = {.r = r, .p = r->p, .order = order, .interval = r->p->interval};
    gather_calls(&pooler);
    keep_out_of_gate(r->p);
    VEC_EACH(pool, pooler.pools)
        open_pool(&pooler, pool);
    keep_out_of_tight_recurrences(&pooler);
    VEC_EACH(pool, pooler.pools) {
        take_stock(&pooler, pool);
        size_pool(&pooler, pool);
    }
    try_schedule(&pooler);
    VEC_EACH(pool, pooler.pools)
        settle_pool(&pooler, pool);
}
