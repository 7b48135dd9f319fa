/* About how many clocks a stage takes: a clock for each step, and the pauses until a result comes round. */
#include "polyhedral/scheduler/parts.h"

#include <math.h>

enum {
    RAM_CLOCKS = 7,  /* to write a word, to tell the gate, and to read it again */
    NEAR = 2,        /* a reader that is further ahead of its writer in the inner loops waits for a whole iteration */
    QUICK_CHAIN = 2, /* the lanes of an integer recurrence that still fit a clock */
    MOST_OPERATIONS = 5000 /* of isl, for the distances of one dependence */
};

/* A dependence that holds at fewer steps than this is waited for just there. */
#define RARE 0.6

double round_trip_clocks(struct search *search, model_statements group)
{
    /* An operator that stages share has a register more on each side. */
    const double sharing = 1.15;
    double clocks = 0;
    VEC_EACH(s, group)
        clocks += group.count > 1 ? search->latencies[s->id].whole : search->latencies[s->id].recurrence;
    return sharing * clocks + RAM_CLOCKS;
}

double drain_clocks(struct search *search, model_statements group)
{
    double clocks = RAM_CLOCKS;
    VEC_EACH(s, group)
        clocks += search->latencies[s->id].whole;
    return clocks;
}

double ideal_clocks(struct search *search, model_statements group)
{
    double most = 0;
    VEC_EACH(s, group) {
        double clocks = search->volumes[s->id];
        for (int d = 0; d < s->depth; d++)
            clocks /= lanes_wanted(search->m, s->counters[d]);
        most = fmax(most, clocks);
    }
    return most;
}

/* ---- Recurrences ---- */

struct costing {
    struct search *search;
    model_statements group;
    const struct prefix *prefix;
    int inner; /* the innermost loop that has more than one iteration */
    isl_set *scanned;
    double chain;
    struct loop_toll tolls[MAX_DIMS];
};

/* Takes the set. Infinite if it is empty. */
static double least_of(isl_set *points, int dim)
{
    struct range range = set_span(points, dim);
    return range.lo > range.hi ? INFINITY : (double)range.lo;
}

/* The share of the iterations of a loop at which a dependence along it holds anything up. */
static double share_held(struct costing *c, isl_map *pairs, int loop)
{
    struct model *m = c->search->m;
    unsigned inside = (unsigned)(c->prefix->count - loop - 1);
    pairs = isl_map_project_out(isl_map_project_out(pairs, isl_dim_in, (unsigned)loop + 1, inside), isl_dim_out,
                                (unsigned)loop + 1, inside);
    pairs = coalesced_map(
        isl_map_remove_divs(isl_map_order_lt(alike_in(pairs, loop), isl_dim_in, loop, isl_dim_out, loop)));
    double sources = model_volume(m, isl_map_domain(isl_map_copy(pairs)));
    double iterations =
        model_volume(m, isl_set_project_out(isl_set_copy(c->scanned), isl_dim_set, (unsigned)loop + 1, inside));
    return fmin(sources, model_volume(m, isl_map_range(pairs))) / fmax(iterations, 1);
}

static void charge_innermost(struct costing *c, const struct model_edge *edge, isl_map *pairs, double distance)
{
    const struct model_latency *latency = &c->search->latencies[edge->from->id];
    struct loop_toll *toll = &c->tolls[c->inner];
    double share = share_held(c, pairs, c->inner), trip = round_trip_clocks(c->search, c->group) * c->chain;
    if (share < RARE)
        toll->pause = fmax(toll->pause, share * fmax(trip - distance, 0));
    else if (!edge->from->reads.count || edge->from->id < edge->to->id)
        return;
    else if (distance > RAM_CLOCKS || edge->from != edge->to)
        toll->least = fmax(toll->least, trip / distance);
    else if (latency->is_rigid || c->chain > QUICK_CHAIN)
        toll->least = fmax(toll->least, fmax(latency->recurrence, 1) * c->chain / distance);
}

/* Takes the pairs. If the readers `keep_up` with their writers in the inner loops, only a short iteration has to wait.
 */
static void charge_outer(struct costing *c, int loop, isl_map *pairs, double distance, bool keep_up)
{
    struct loop_toll *toll = &c->tolls[loop];
    double share = share_held(c, pairs, loop), trip = round_trip_clocks(c->search, c->group) * c->chain;
    if (share < RARE)
        toll->pause = fmax(toll->pause, share * trip / distance);
    else if (keep_up)
        toll->least = fmax(toll->least, trip / distance);
    else if (distance == 1)
        toll->pause = fmax(toll->pause, trip);
}

static isl_map *in_steps(struct costing *c, const struct model_edge *edge)
{
    struct model *m = c->search->m;
    const struct prefix *prefix = c->prefix;
    isl_map *pairs = isl_set_unwrap(model_at_nominal_sizes(m, isl_map_wrap(isl_map_copy(edge->pairs))));
    pairs = isl_map_apply_domain(pairs, schedule_steps(m, edge->from, prefix->rows, prefix->count));
    return isl_map_apply_range(pairs, schedule_steps(m, edge->to, prefix->rows, prefix->count));
}

/* Tiles, lanes and skews together can make that very hard. It is then NULL. */
static isl_set *rough_distances(struct search *search, isl_map *pairs)
{
    isl_ctx *isl = solver_isl(search->m->solver);
    unsigned long usual = isl_ctx_get_max_operations(isl);
    if (!solver_is_sound(search->m->solver))
        return NULL;
    isl_ctx_set_max_operations(isl, MOST_OPERATIONS);
    isl_set *distances = isl_set_remove_divs(isl_map_deltas(isl_map_copy(pairs)));
    isl_ctx_set_max_operations(isl, usual);
    if (isl_ctx_last_error(isl) != isl_error_quota)
        return distances;
    isl_ctx_reset_error(isl);
    search->rough_costs++;
    return isl_set_free(distances);
}

static void charge_edge(struct costing *c, const struct model_edge *edge)
{
    isl_map *pairs = in_steps(c, edge);
    isl_set *distances = rough_distances(c->search, pairs);
    if (!distances && c->inner >= 0)
        c->tolls[c->inner].least = fmax(c->tolls[c->inner].least, round_trip_clocks(c->search, c->group) * c->chain);
    for (int l = 0; l <= c->inner && distances; l++) {
        isl_set *carried = isl_set_lower_bound_si(isl_set_copy(distances), isl_dim_set, (unsigned)l, 1);
        double distance = l < c->prefix->own ? INFINITY : least_of(isl_set_copy(carried), l);
        if (distance < INFINITY && l == c->inner)
            charge_innermost(c, edge, isl_map_copy(pairs), distance);
        else if (distance < INFINITY)
            charge_outer(c, l, isl_map_copy(pairs), distance, least_of(isl_set_copy(carried), l + 1) >= -NEAR);
        isl_set_free(carried);
        distances = isl_set_fix_si(distances, isl_dim_set, (unsigned)l, 0);
    }
    isl_set_free(distances);
    isl_map_free(pairs);
}

/* The lanes that a value passes through, one after the other, within a step. */
static double lane_chain(struct costing *c)
{
    double lanes = 1;
    bool is_chained = false;
    for (int l = 0; l < c->prefix->count; l++)
        lanes *= c->prefix->rows[l]->lanes;
    VEC_EACH(edge, c->prefix->own_edges) {
        if (lanes == 1 || !edge.is_flow || edge.is_free || edge.from->id < edge.to->id)
            continue;
        isl_map *pairs = alike_in(in_steps(c, &edge), c->prefix->count);
        is_chained |= isl_map_is_empty(pairs) == isl_bool_false;
        isl_map_free(pairs);
    }
    return is_chained ? lanes : 1;
}

/* Writes to one array that lie no fixed distance apart may meet in a bank, so each takes a clock. */
static double write_clocks(struct search *search, const struct model_statement *s)
{
    int most = 1;
    VEC_EACH(write, s->writes) {
        int count = 1;
        for (int i = 0; i < write_at; i++)
            count += s->writes.at[i]->array == write->array &&
                     indices_overlap(search->t, write->array->rank, s->writes.at[i]->indices, write->indices) ==
                         OVERLAP_MAYBE;
        most = MAX(most, count);
    }
    return most;
}

double stage_clocks(struct search *search, model_statements group, const struct prefix *prefix)
{
    struct model *m = search->m;
    isl_set *steps =
        isl_set_remove_divs(model_at_nominal_sizes(m, group_steps(search, group, prefix->rows, prefix->count)));
    struct costing c = {search, group, prefix, prefix->count - 1, steps, 1, {{0, 0}}};
    double count = model_volume(m, isl_set_copy(steps));
    for (; c.inner > prefix->own; c.inner--) {
        isl_set *outer = isl_set_project_out(isl_set_copy(steps), isl_dim_set, (unsigned)c.inner,
                                             (unsigned)(prefix->count - c.inner));
        if (model_volume(m, outer) < count)
            break;
    }
    c.chain = lane_chain(&c);
    for (int i = 0; i < group.count && c.inner >= 0; i++)
        c.tolls[c.inner].least = fmax(c.tolls[c.inner].least, write_clocks(search, group.at[i]));
    VEC_EACH(edge, prefix->own_edges)
        if (edge.is_flow && !edge.is_free)
            charge_edge(&c, &edge);
    return model_scan_clocks(m, steps, c.tolls);
}
