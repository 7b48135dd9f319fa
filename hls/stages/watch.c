/* Compares the exponents of watched adders beside the datapath, and gathers what a stage counts over its lanes. */
#include "hls/pipeliner/pipeliner.h"
#include "hls/shell/shell.h"
#include "hls/stages/counting.h"

#include <stdlib.h>
#include <string.h>

/* What the checkers find in some of the operations of one clock. */
struct lane_findings {
    struct net *cancellations, *absorptions, *worst_bits, *any;
    struct net *first[MAX_RANK]; /* from the point of lane 0 */
    int64_t rank;                /* of the lane, in memory order */
};

struct site_outlets {
    const struct site *site;
    const char *name;
    struct outlet *outlets[3 + MAX_RANK];
};

struct watches {
    struct lowering *l;
    VEC(struct site_outlets) sites;
};

static struct net *exponent_of(struct module *g, sl_type type, struct net *value)
{
    return net_slice(g, value, type_fraction_bits(type), type_exponent_bits(type));
}

/* How many of the algorithm's operations one of the lane's stands for. */
static struct net *lane_weight(struct lane *lane)
{
    struct net *weight = lower_term(lane, lane->statement->weight);
    return net_assume(lane->lowering->graph, weight, (struct range){1, MAX(net_range(weight).hi, 1)});
}

/* An operand that is zero or not finite gives the result the larger exponent, so only an absorption must rule it out.
 */
static struct lane_findings inspect(struct lane *lane, const struct tally *tally, struct net *counts)
{
    struct lowering *l = lane->lowering;
    struct module *g = l->graph;
    struct net *zero = net_const(g, 0);
    sl_type type = tally->result->type;
    struct net *exponents[2];
    struct net *absorbs = counts;
    for (int side = 0; side < 2; side++) {
        struct net *operand = lower_step_term(lane, tally->operands[side]);
        exponents[side] = exponent_of(g, type, operand);
        absorbs = net_and(g, absorbs, net_not(g, net_not(g, net_slice(g, operand, 0, type.bits - 1))));
    }
    int precision = type_fraction_bits(type);
    struct net *gap = net_sub(g, exponents[0], exponents[1]);
    struct net *is_far = net_or(g, net_lt(g, net_const(g, precision), gap), net_lt(g, gap, net_const(g, -precision)));
    struct net *larger = net_mux(g, net_lt(g, gap, zero), exponents[1], exponents[0]);
    struct net *is_finite = net_not(g, net_eq(g, larger, net_const(g, 2 * type_bias(type) + 1)));
    struct net *loss = net_sub(g, larger, exponent_of(g, type, lower_step_term(lane, tally->result)));
    struct net *loses = net_and(g, counts, net_not(g, net_lt(g, loss, zero)));
    loss = net_slice(g, loss, 0, type_exponent_bits(type));
    struct net *cancels =
        net_and(g, loses, net_lt(g, pipeline_steady(l->pipeline, shell_cancel_bits(l->builder->shell)), loss));
    absorbs = net_and(g, absorbs, net_and(g, is_far, is_finite));
    loss = net_mux(g, loses, loss, zero);
    struct net *weight = lane_weight(lane);
    return (struct lane_findings){net_mux(g, cancels, weight, zero),
                                  net_mux(g, absorbs, weight, zero),
                                  loss,
                                  net_or(g, cancels, absorbs),
                                  {0},
                                  0};
}

static int compare_ranks(const void *a, const void *b)
{
    int64_t ranks[] = {((const struct lane_findings *)a)->rank, ((const struct lane_findings *)b)->rank};
    return (ranks[0] > ranks[1]) - (ranks[0] < ranks[1]);
}

static struct lane_findings gather(struct module *g, const struct lane_findings *list, int count, int rank)
{
    if (count == 1)
        return list[0];
    struct lane_findings a = gather(g, list, count / 2, rank);
    struct lane_findings b = gather(g, list + count / 2, count - count / 2, rank);
    for (int d = 0; d < rank; d++)
        a.first[d] = net_mux(g, a.any, a.first[d], b.first[d]);
    a.cancellations = net_add(g, a.cancellations, b.cancellations);
    a.absorptions = net_add(g, a.absorptions, b.absorptions);
    a.worst_bits = net_mux(g, net_lt(g, a.worst_bits, b.worst_bits), b.worst_bits, a.worst_bits);
    a.any = net_or(g, a.any, b.any);
    return a;
}

/* Whether the lane works on a point at this step. */
static struct net *lane_works(struct lane *lane)
{
    struct lowering *l = lane->lowering;
    const struct statement *s = lane->statement;
    struct net *works = s->kind == STATEMENT_MAP ? ALL_AXES(l, s, emits) : ALL_AXES(l, s, active);
    for (int d = 0; d < s->dim_count; d++)
        works = net_and(l->graph, works,
                        evaluate(&l->control, s->schedule.axes[statement_loop(s, d)].has_lane[lane->lanes[d]]));
    return works;
}

static int64_t lane_rank(const struct statement *s, const int *lanes)
{
    int64_t rank = 0;
    for (int d = s->rank - 1; d >= 0; d--)
        rank = rank * s->dims[d].lanes + (s->dims[d].is_reversed ? -lanes[d] : lanes[d]);
    return rank;
}

/* Lanes mostly lie at constant distances, which are cheaper to choose among than whole coordinates. */
static struct net *distance_from(struct lane *origin, struct lane *lane, struct term *coordinate)
{
    struct lowering *l = lane->lowering;
    if (lane == origin)
        return net_const(l->graph, 0);
    return evaluate(&l->control,
                    index_sub(l->builder->terms, lane_control(lane, coordinate), lane_control(origin, coordinate)));
}

static void watch_site(struct watches *watches, const struct statement *s, const struct site *site)
{
    struct lowering *l = watches->l;
    struct module *g = l->graph;
    int rank = s->func->rank;
    int lanes[MAX_DIMS] = {0};
    struct lane *origin = lane_of(l, s, lanes);
    VEC(struct lane_findings) list = {0};
    do {
        struct lane *lane = lane_of(l, s, lanes);
        VEC_EACH(tally, s->tallies) {
            if (tally.site != site)
                continue;
            struct lane_findings found =
                inspect(lane, &tally, net_and(g, lane_works(lane), lower_term(lane, tally.guard)));
            for (int d = 0; d < rank; d++)
                found.first[d] = distance_from(origin, lane, s->point[d]);
            found.rank = lane_rank(s, lanes);
            VEC_PUSH(l->builder->arena, list, found);
        }
    } while (next_lanes(s, 0, s->dim_count, lanes));
    if (!list.count)
        return;
    qsort(list.at, (size_t)list.count, sizeof *list.at, compare_ranks);
    struct lane_findings all = gather(g, list.at, list.count, rank);
    struct net *values[3 + MAX_RANK] = {all.cancellations, all.absorptions, all.worst_bits};
    for (int d = 0; d < rank; d++)
        values[3 + d] = net_add(g, lower_term(origin, s->point[d]), all.first[d]);
    struct site_outlets outlets = {
        .site = site, .name = arena_format(l->builder->arena, "%s_site%d", copy_name(l->copy, s->name), site->id)};
    pipeline_aside(l->pipeline, values, 3 + rank, outlets.outlets);
    VEC_PUSH(l->builder->arena, watches->sites, outlets);
}

static void count_saturations(struct watches *watches, const struct statement *s, const struct site *site)
{
    struct lowering *l = watches->l;
    struct module *g = l->graph;
    struct net *count = net_const(g, 0);
    int lanes[MAX_DIMS] = {0};
    do {
        struct lane *lane = lane_of(l, s, lanes);
        VEC_EACH(tally, s->tallies) {
            if (tally.site != site)
                continue;
            struct net *counts = net_and(g, lane_works(lane), lower_term(lane, tally.guard));
            counts = net_and(g, counts, lower_step_term(lane, tally.result));
            count = net_add(g, count, net_mux(g, counts, lane_weight(lane), net_const(g, 0)));
        }
    } while (next_lanes(s, 0, s->dim_count, lanes));
    if (net_range(count).hi == 0)
        return;
    struct site_outlets outlets = {
        .site = site, .name = arena_format(l->builder->arena, "%s_saturates", copy_name(l->copy, s->name))};
    pipeline_aside(l->pipeline, &count, 1, outlets.outlets);
    VEC_PUSH(l->builder->arena, watches->sites, outlets);
}

static void count_choices(struct lowering *l, const struct statement *s)
{
    int lanes[MAX_DIMS] = {0};
    do {
        struct lane *lane = lane_of(l, s, lanes);
        VEC_EACH(tally, s->tallies) {
            if (tally.site)
                continue;
            struct net *counts = net_and(l->graph, lane_works(lane), lower_term(lane, tally.guard));
            const struct term *choice =
                choice_within(l->chooser->lane ? tally.result : lane_control(lane, tally.result));
            chooser_count(l->chooser, counts, lower_term(lane, tally.result));
            if (choice)
                chooser_log(l->chooser, tally.guard->uses & USES_DATA && !l->chooser->lane ? lane_works(lane) : counts,
                            choice);
        }
    } while (next_lanes(s, 0, s->dim_count, lanes));
}

struct watches *tallies_open(struct lowering *l)
{
    struct watches *watches = NEW(l->builder->arena, struct watches);
    watches->l = l;
    VEC_EACH(s, l->stage->statements) {
        if (!s->tallies.count)
            continue;
        int section = enter_statement(l, s);
        /* A reduction's steps get their partial results as its values are made. */
        int lanes[MAX_DIMS] = {0};
        for (bool more = s->kind == STATEMENT_REDUCE; more; more = next_lanes(s, 0, s->rank, lanes))
            statement_value(l, s, lanes, 0);
        if (!l->lookahead)
            count_choices(l, s);
        VEC_EACH(site, l->builder->plan->algorithm->sites)
            if (site->definition == s->definition && site->is_watched)
                (site_saturates(site) ? count_saturations : watch_site)(watches, s, site);
        module_resume(l->graph, section);
    }
    chooser_close(l->chooser);
    return watches;
}

void tallies_close(struct watches *watches)
{
    struct builder *b = watches->l->builder;
    struct module *m = b->top;
    chooser_connect(watches->l->chooser);
    VEC_EACH(site, watches->sites) {
        if (site_saturates(site.site)) {
            shell_saturate(b->shell, outlet_event(m, site.name, site.outlets[0]));
            continue;
        }
        struct site_events events = {
            outlet_event(m, arena_format(b->arena, "%s_cancellations", site.name), site.outlets[0]),
            outlet_event(m, arena_format(b->arena, "%s_absorptions", site.name), site.outlets[1]),
            outlet_event(m, arena_format(b->arena, "%s_bits_lost", site.name), site.outlets[2]),
            {0}};
        for (int d = 0; d < site.site->func->rank; d++) {
            struct net *coordinate = events.first[d] = outlet_value(site.outlets[3 + d]);
            if (net_is_const(coordinate, NULL))
                continue;
            events.first[d] = net_register(m, arena_format(b->arena, "%s_at%d", site.name, d), net_range(coordinate));
            register_drive(events.first[d], coordinate, net_const(m, 1));
        }
        shell_check(b->shell, site.site, &events);
    }
}
