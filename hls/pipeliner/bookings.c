/* The table of reservations of modulo scheduling: which calls use a unit, and whether they can meet there. */
#include "hls/pipeliner/sharing.h"

/* Whether an item that needs call `a` can be `steps` steps behind one that needs call `b`. */
static bool turns_allow(const struct pipeline *p, const struct call *a, const struct call *b, int64_t steps)
{
    int by = (int)(steps - floor_div(steps, p->turns) * p->turns);
    uint64_t turned = (uint64_t)b->turns << by;
    return (turned | turned >> p->turns) & a->turns;
}

/* Items lie a whole number of intervals apart. So two calls collide if some such distance puts one item at each within
 * the unit's occupancy, unless what is known of the items that need them rules that distance out. */
static bool collide(const struct pipeline *p, const struct pipeline_node *first, const struct pipeline_node *second)
{
    const struct call *a = first->net->call, *b = second->net->call;
    int apart = second->level - first->level;
    int64_t fewest = ceil_div(apart - a->pool->occupancy + 1, p->interval);
    int64_t most = floor_div(apart + a->pool->occupancy - 1, p->interval);
    if (fewest > most || (fewest == most && !turns_allow(p, a, b, most)))
        return false;
    int64_t spacing = a->activity == b->activity ? MIN(a->spacing, b->spacing) : 1;
    return (fewest <= 0 && 0 <= most) || fewest <= -spacing || most >= spacing;
}

static bool is_free_for(const struct pipeline *p, const struct unit *unit, const struct pipeline_node *node)
{
    VEC_EACH(other, unit->calls)
        if (other != node && collide(p, node, other))
            return false;
    return true;
}

bool booking_holds(const struct pipeline *p, const struct pipeline_node *node)
{
    return node->unit && is_free_for(p, node->unit, node);
}

static struct unit *free_unit(const struct pipeline *p, const struct pool *pool, const struct pipeline_node *node)
{
    VEC_EACH(unit, pool->units)
        if (unit->calls.count < pool->most_calls && is_free_for(p, unit, node))
            return unit;
    return NULL;
}

void book_unit(const struct pipeline *p, struct pipeline_node *node, bool adds_units)
{
    struct pool *pool = node->net->call->pool;
    cancel_booking(node);
    int earliest = node->level;
    /* Further on, the reservations only repeat, or the wait would cost more registers than a unit is worth. */
    int patience = p->interval * p->turns + pool->most_calls * pool->occupancy;
    if (adds_units || pool->units.count < pool->least_units)
        patience = 0;
    while (!(node->unit = free_unit(p, pool, node)) && node->level < earliest + patience)
        node->level++;
    if (!node->unit) {
        node->level = earliest;
        node->unit = NEW(p->arena, struct unit);
        VEC_PUSH(p->arena, pool->units, node->unit);
    }
    VEC_PUSH(p->arena, node->unit->calls, node);
}

void cancel_booking(struct pipeline_node *node)
{
    struct unit *unit = node->unit;
    if (!unit)
        return;
    node->unit = NULL;
    int count = 0;
    VEC_EACH(other, unit->calls)
        if (other != node)
            unit->calls.at[count++] = other;
    unit->calls.count = count;
    if (unit->calls.count)
        return;
    struct pool *pool = node->net->call->pool;
    VEC_EACH(other, pool->units)
        if (other != unit)
            pool->units.at[count++] = other;
    pool->units.count = count;
}
