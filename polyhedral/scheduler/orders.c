/* The ways to nest the loops of one band, and the choice among them.
 *
 * The source's order comes first. Moving one loop in or out brings independent iterations between two that depend on
 * each other. Where every loop carries a dependence, their sum does that: it is a wavefront. A loop that has moved
 * inwards can be cut into strips just long enough for the latency, so that the arrays still stream. */
#include "polyhedral/scheduler/parts.h"

#include <math.h>
#include <string.h>

enum { LARGEST_TILE = 512, SMALLEST_TILE = 8, MOST_ROUGH_COSTS = 3 };

/* The band's rows in an order. In place of one of them, `wave` may stand for the sum of those from its place on. */
struct nesting {
    int order[DEEPEST_NEST];
    int wave;                     /* the place of that, or -1 */
    int strip_place;              /* where the rows of strips go */
    int64_t strips[DEEPEST_NEST]; /* by row of the band; 0 for none */
};

struct contest {
    struct search *search;
    model_statements group;
    const struct prefix *prefix;
    struct band band;
    int lanes[DEEPEST_NEST];      /* by row of the band */
    double extents[DEEPEST_NEST]; /* about */
    struct prefix best;
    double clocks, ideal;
    /* The fastest nesting that would scatter its accesses over external memory, and its clocks if it did not. */
    struct nesting scattering;
    double scattering_clocks;
};

struct schedule_node *loop_node(struct search *search, const struct schedule_row *row, struct schedule_node *inside)
{
    struct schedule_node *loop = NEW(search->arena, struct schedule_node);
    *loop = (struct schedule_node){.row = row, .statements = inside->statements, .clocks = inside->clocks};
    if (inside->row || !inside->children.count)
        VEC_PUSH(search->arena, loop->children, inside);
    else
        loop->children = inside->children;
    return loop;
}

/* The order within a step, from what no row carries. */
static bool order_statements(struct search *search, model_statements *group, const struct prefix *prefix)
{
    if (group->count == 1)
        return true;
    struct prefix points = *prefix;
    points.count = prefix->own;
    points.edges = prefix->own_edges;
    for (int l = prefix->own; l < prefix->count; l++) {
        struct schedule_row single = *prefix->rows[l];
        single.lanes = 1;
        points = prefix_extended(search, &points, &single, true);
    }
    group_list parts = strong_groups(search, *group, points.edges);
    model_statements ordered = {0};
    VEC_EACH(part, parts)
        VEC_PUSH(search->arena, ordered, part.at[0]);
    if (ordered.count < group->count)
        return false;
    *group = ordered;
    return true;
}

static struct schedule_node *leaf_node(struct search *search, model_statements group, const struct prefix *prefix,
                                       double clocks)
{
    struct schedule_node *leaf = NEW(search->arena, struct schedule_node);
    *leaf = (struct schedule_node){.statements = group, .clocks = clocks};
    if (clocks < INFINITY && !order_statements(search, &leaf->statements, prefix))
        leaf->clocks = INFINITY;
    return leaf;
}

struct schedule_node *stage_node(struct search *search, model_statements group, const struct prefix *prefix)
{
    return leaf_node(search, group, prefix,
                     keeps_wanted_order(search, group, prefix) ? stage_clocks(search, group, prefix) : INFINITY);
}

/* ---- One nesting ---- */

static void add_row(struct contest *c, struct prefix *rows, const struct schedule_row *row, int lanes, int64_t strip)
{
    struct schedule_row *own = row_reduced(c->search, c->group, rows, row);
    own->lanes = lanes;
    rows->rows[rows->count++] = strip ? row_tiled(c->search, c->group, own, strip) : own;
}

static struct prefix rows_of(struct contest *c, const struct nesting *nesting)
{
    struct prefix rows = *c->prefix;
    for (int place = 0; place < c->band.count; place++) {
        for (int i = 0; i < c->band.count && place == nesting->strip_place; i++)
            if (nesting->strips[i] > 1)
                add_row(c, &rows, c->band.rows[i], 1, nesting->strips[i]);
        const struct schedule_row *rest[DEEPEST_NEST];
        for (int i = place; i < c->band.count; i++)
            rest[i - place] = c->band.rows[nesting->order[i]];
        if (place == nesting->wave)
            add_row(c, &rows, row_sum(c->search, c->group, rest, c->band.count - place), 1, 0);
        else
            add_row(c, &rows, rest[0], c->lanes[nesting->order[place]], 0);
    }
    return rows;
}

static bool is_settled(const struct contest *c)
{
    return c->clocks <= CLOSE_ENOUGH * c->ideal;
}

static void enter(struct contest *c, const struct nesting *nesting)
{
    /* A wavefront has larger counters and rotating banks. One through several statements has intricate bounds too, and
     * must do far better than those statements in turn. */
    const double wave_handicap = c->group.count > 1 ? 1.8 : 1.03;
    if (is_settled(c) || (c->clocks < INFINITY && c->search->rough_costs > MOST_ROUGH_COSTS) ||
        c->prefix->count + 2 * c->band.count > MAX_DIMS)
        return;
    struct prefix rows = rows_of(c, nesting);
    if (!keeps_wanted_order(c->search, c->group, &rows))
        return;
    c->search->stages_tried++;
    bool is_dire = false;
    double clocks = stage_clocks(c->search, c->group, &rows);
    double extra = locality_clocks(c->search, c->group, &rows, c->prefix->count, clocks, &is_dire);
    if (is_dire && clocks * (nesting->wave >= 0 ? wave_handicap : 1) * CLOSE_ENOUGH < c->scattering_clocks) {
        c->scattering = *nesting;
        c->scattering_clocks = clocks;
    }
    clocks += extra;
    clocks *= nesting->wave >= 0 ? wave_handicap : 1;
    if (clocks * CLOSE_ENOUGH < c->clocks) {
        c->best = rows;
        c->clocks = clocks;
    }
}

/* Strips of about equal length, none of which is much shorter than `least`. 0 if there would be just one. */
static int64_t even_strip(const struct contest *c, int row, double least)
{
    double beats = ceil(c->extents[row] / c->lanes[row]), count = floor(beats / ceil(least));
    return count < 2 ? 0 : (int64_t)ceil(beats / count) * c->lanes[row];
}

/* A stage that jumps over approximated iterations should hide its latency with a quarter of them. */
static double steps_to_hide_latency(const struct contest *c)
{
    bool may_jump = false;
    VEC_EACH(s, c->group)
        VEC_EACH(tally, s->tallies)
            may_jump |= !tally.site;
    return round_trip_clocks(c->search, c->group) * (may_jump ? 4 : 1);
}

/* The nesting with strips of a row that it has moved inwards, and then as it is. */
static void enter_with_strips(struct contest *c, struct nesting nesting, int row)
{
    double inside = 1;
    for (int place = c->band.count - 1; place >= 0 && nesting.order[place] != row; place--)
        inside *= ceil(c->extents[nesting.order[place]] / c->lanes[nesting.order[place]]);
    struct nesting stripped = nesting;
    stripped.strips[row] = even_strip(c, row, steps_to_hide_latency(c) / inside);
    if (stripped.strips[row] > c->lanes[row])
        enter(c, &stripped);
    stripped.strips[row] = c->lanes[row];
    if (nesting.wave >= 0 && c->lanes[row] > 1)
        enter(c, &stripped);
    enter(c, &nesting);
}

/* ---- All of them ---- */

static struct nesting moved(const struct contest *c, int from, int to)
{
    struct nesting nesting = {.wave = -1, .strip_place = MIN(from, to)};
    for (int place = 0, next = 0; place < c->band.count; place++) {
        next += next == from;
        nesting.order[place] = place == to ? from : next++;
    }
    return nesting;
}

static void enter_moves(struct contest *c)
{
    int last = c->band.count - 1;
    for (int reach = 1; reach <= last; reach++)
        for (int outer = last - reach; outer >= 0; outer--) {
            enter_with_strips(c, moved(c, outer, outer + reach), outer);
            if (reach > 1)
                enter_with_strips(c, moved(c, outer + reach, outer), outer);
        }
}

/* The wavefront takes the place of a row without lanes, which the others then determine. */
static void enter_waves(struct contest *c)
{
    for (int first = c->band.count - 2; first >= 0; first--)
        for (int dropped = c->band.count - 1; dropped >= first; dropped--) {
            struct nesting nesting = moved(c, dropped, first);
            nesting.wave = first;
            if (c->lanes[dropped] == 1)
                enter_with_strips(c, nesting, nesting.order[first + 1]);
        }
}

/* Tiles of ever smaller sizes, until the boxes of one fit the chip. A strip that hides a latency keeps its length. */
static void enter_tiles(struct contest *c)
{
    const double worthwhile = 1.25;
    struct nesting scattering = c->scattering;
    double untiled = c->scattering_clocks, before = c->clocks;
    for (int size = LARGEST_TILE; size >= SMALLEST_TILE && c->clocks == before && worthwhile * untiled < before;
         size /= 2) {
        struct nesting nesting = scattering;
        for (int place = nesting.strip_place; place < c->band.count; place++) {
            int row = nesting.order[place];
            if (!nesting.strips[row] && c->extents[row] > size)
                nesting.strips[row] = ceil_div(size, c->lanes[row]) * c->lanes[row];
        }
        enter(c, &nesting);
    }
}

static void measure_band(struct contest *c)
{
    for (int i = 0; i < c->band.count; i++)
        c->lanes[i] = 1;
    VEC_EACH(s, c->group) {
        int coordinates[DEEPEST_NEST];
        name_rows(s, c->band.rows, c->band.count, prefix_claims(c->prefix, s), coordinates);
        for (int i = 0; i < c->band.count; i++)
            if (coordinates[i] >= 0)
                c->lanes[i] = MAX(c->lanes[i], lanes_wanted(c->search->m, s->counters[coordinates[i]]));
    }
    for (int i = 0; i < c->band.count; i++)
        c->extents[i] = model_volume(c->search->m, group_steps(c->search, c->group, &c->band.rows[i], 1));
}

struct schedule_node *best_stage(struct search *search, model_statements group, const struct prefix *prefix,
                                 struct band band)
{
    struct contest c = {
        search, group, prefix, .clocks = INFINITY, .scattering_clocks = INFINITY, .ideal = ideal_clocks(search, group)};
    bool is_given = order_wanted(search, group, prefix, &band);
    c.band = band;
    c.best = *prefix;
    measure_band(&c);
    struct nesting plain = moved(&c, 0, 0);
    enter(&c, &plain);
    if (!is_given) {
        enter_moves(&c);
        enter_waves(&c);
    }
    enter_tiles(&c);
    struct schedule_node *node = leaf_node(search, group, &c.best, c.clocks);
    for (int l = c.best.count - 1; l >= prefix->count; l--)
        node = loop_node(search, c.best.rows[l], node);
    return node;
}
