/* The PATT search, extended to any number of tile sizes. It first widens the lanes. It then chooses the outer tile size
 * so that the copies have equal work, finds the other sizes on a shrinking grid, and last refines every number. */
#include "autotune/search/points.h"

#include <math.h>

enum { GRID = 8, MOST_ROUNDS = 12 };

static const struct hole *hole_of(const struct space_search *s, int hole)
{
    return &s->space->holes.at[hole];
}

static bool is_tile(const struct space_search *s, int hole)
{
    return hole_of(s, hole)->kind == HOLE_TILE;
}

static void propose(const struct space_search *s, values_list *list, struct hole_values values)
{
    VEC_PUSH(s->tuner->arena, *list, values);
}

/* ---- Good numbers ---- */

/* A tile's size should be a multiple of this. A CPU's timings cannot tell finer steps apart. */
static int quantum(const struct space_search *s, const struct hole_values *values, int hole)
{
    enum { CPU_STEP = 8 };
    if (s->tuner->job->is_for_cpu)
        return hole_of(s, hole)->extent >= GRID * CPU_STEP ? CPU_STEP : 1;
    return space_lanes(s->space, values, hole);
}

static int rounded_up(const struct space_search *s, const struct hole_values *values, int hole, int64_t size)
{
    int step = quantum(s, values, hole);
    return (int)MIN(ceil_div(MAX(size, 1), step) * step, hole_of(s, hole)->largest);
}

/* The least size that makes no more than this many tiles. */
static int even_size(const struct space_search *s, const struct hole_values *values, int hole, int64_t tiles)
{
    return rounded_up(s, values, hole, ceil_div(hole_of(s, hole)->extent, MAX(tiles, 1)));
}

int next_rung(const struct space_search *s, const struct hole_values *values, int hole, int direction)
{
    int value = values->at[hole], extent = hole_of(s, hole)->extent;
    if (!is_tile(s, hole)) { /* 1, 2, 3, 4, 6, 8, 12, 16, ... */
        int step = MAX((1 << ceil_log2(value + (direction > 0))) / 4, 1);
        int next = direction > 0 ? (value / step + 1) * step : (value - 1) / step * step;
        return MAX(MIN(next, hole_of(s, hole)->largest), 1);
    }
    int step = quantum(s, values, hole), below = (value - 1) / step * step;
    if (direction > 0)
        return even_size(s, values, hole, ceil_div(extent, value) - 1);
    return below > 0 ? even_size(s, values, hole, ceil_div(extent, below)) : value;
}

/* The best point with one number changed. If that is a lane count, the tile sizes are rounded to suit it. */
static struct hole_values with(const struct space_search *s, struct hole_values values, int hole, int64_t value)
{
    values.at[hole] = (int)MAX(MIN(value, hole_of(s, hole)->largest), 1);
    for (int h = 0; h < s->space->holes.count && !is_tile(s, hole); h++)
        if (is_tile(s, h))
            values.at[h] = rounded_up(s, &values, h, values.at[h]);
    return values;
}

static struct hole_values scaled(const struct space_search *s, struct hole_values values, int hole, double factor)
{
    double wanted = values.at[hole] * factor;
    if (!is_tile(s, hole))
        return with(s, values, hole, llround(wanted));
    return with(s, values, hole, even_size(s, &values, hole, llround(hole_of(s, hole)->extent / wanted)));
}

static struct hole_values all_scaled(const struct space_search *s, struct hole_values values, enum hole_kind kind,
                                     double factor)
{
    VEC_EACH(hole, s->space->holes)
        if (hole.kind == kind)
            values = with(s, values, hole_at, (int64_t)(values.at[hole_at] * factor));
    return values;
}

/* ---- Lanes ---- */

/* Halves the tiles, and then the lanes, until the design fits. */
static void find_fit(struct space_search *s)
{
    struct hole_values values = s->best;
    VEC_EACH(hole, s->space->holes)
        if (hole.kind == HOLE_TILE)
            values.at[hole_at] = rounded_up(s, &values, hole_at, values.at[hole_at]);
    for (enum hole_kind kind = HOLE_TILE; kind <= HOLE_LANES; kind++)
        for (int round = 0; round < MOST_ROUNDS && !score_fits(search_score(s, values)) && !s->is_late; round++)
            values = all_scaled(s, values, kind, 0.5);
    if (!isinf(s->best_score))
        return;
    /* Every size was refused: perhaps a variable must not be cut. */
    values_list whole = {0};
    VEC_EACH(hole, s->space->holes)
        if (hole.kind == HOLE_TILE)
            propose(s, &whole, with(s, s->best, hole_at, hole.largest));
    search_all(s, whole);
}

/* Tries more lanes. They may need larger tiles to keep them busy, or smaller ones to fit. Two stages may also have to
 * be widened together, since the slower one hides the other's gain. */
static bool widen(struct space_search *s)
{
    values_list list = {0}, resized = {0};
    VEC_EACH(hole, s->space->holes)
        if (hole.kind != HOLE_TILE && s->best.at[hole_at] < hole.largest)
            propose(s, &list, scaled(s, s->best, hole_at, 2));
    propose(s, &list, all_scaled(s, s->best, HOLE_LANES, 2));
    VEC_EACH(values, list) {
        propose(s, &resized, all_scaled(s, values, HOLE_TILE, 2));
        if (s->has_met_caps)
            propose(s, &resized, all_scaled(s, values, HOLE_TILE, 0.5));
    }
    return list.count > 1 && (search_all(s, list) || search_all(s, resized));
}

void patt_survey(struct space_search *s)
{
    tuner_step(s->tuner, "start");
    find_fit(s);
    for (int round = 0; round < 4 * MOST_ROUNDS && (score_fits(s->best_score) || s->is_late); round++) {
        s->tuner->step = "lanes";
        if (!widen(s))
            break;
    }
}

/* ---- Step 1: the outer size ---- */

/* The last pure dimension of the first tile, or else its last variable; with blocks, its first. -1 with no tile size to
 * find. */
static int outer_hole(const struct space_search *s)
{
    int outer = -1;
    VEC_EACH(hole, s->space->holes) {
        const struct hole *known = outer < 0 ? NULL : &s->space->holes.at[outer];
        bool is_further = !known || (hole.directive == known->directive && !hole.var->loops.count &&
                                     (known->var->rvar || (!hole.var->rvar && hole.var->dim > known->var->dim)));
        outer = hole.kind == HOLE_TILE && is_further ? hole_at : outer;
    }
    return outer;
}

static void balance_outer(struct space_search *s, int outer)
{
    values_list list = {0};
    int step = quantum(s, &s->best, outer);
    for (int64_t turns = 1; turns <= GRID; turns *= 2)
        for (int offset = -step; offset <= step; offset += step) {
            int size = even_size(s, &s->best, outer, turns * space_copies(s->space, &s->best));
            propose(s, &list, with(s, s->best, outer, rounded_up(s, &s->best, outer, size + offset)));
        }
    search_all(s, list);
}

/* ---- Step 2: the grid ---- */

struct grid {
    int count, holes[MOST_HOLES];
    int low[MOST_HOLES], high[MOST_HOLES]; /* by place in `holes`; the points lie above `low` */
};

/* Tries the values of grid dimension `dim` in rising order, searching the inner dimensions at each, and stops when the
 * score gets worse. */
static double climb(struct space_search *s, const struct grid *grid, int dim, struct hole_values values)
{
    struct hole_values row[GRID];
    int count = 0, hole = grid->holes[dim];
    for (int i = 1; i <= GRID; i++) {
        int64_t size = grid->low[dim] + ceil_div((int64_t)(grid->high[dim] - grid->low[dim]) * i, GRID);
        row[count] = with(s, values, hole, rounded_up(s, &values, hole, size));
        count += !count || row[count].at[hole] != row[count - 1].at[hole];
    }
    double best = INFINITY;
    for (int i = 0; i < count; i++) {
        if (dim == 0)
            search_foresee(s, row + i, count - i);
        double score = dim == 0 ? search_score(s, row[i]) : climb(s, grid, dim - 1, row[i]);
        if (score > best || !score_fits(score))
            break;
        best = score;
    }
    return best;
}

/* A grid of many dimensions has too many points, so they are taken two at a time. */
static void shrink_grid(struct space_search *s, struct grid grid)
{
    for (bool has_step = true; has_step;) {
        climb(s, &grid, grid.count - 1, s->best);
        has_step = false;
        for (int i = 0; i < grid.count; i++) {
            int hole = grid.holes[i], step = (grid.high[i] - grid.low[i]) / GRID;
            step = step < quantum(s, &s->best, hole) ? 0 : step;
            grid.low[i] = MAX(s->best.at[hole] - step, 0);
            grid.high[i] = MIN(s->best.at[hole] + step, hole_of(s, hole)->largest);
            has_step |= step > 0;
        }
    }
}

static void search_grids(struct space_search *s, int outer)
{
    enum { MOST_DIMS = 2 };
    struct grid grid = {0};
    VEC_EACH(hole, s->space->holes) {
        if (hole.kind == HOLE_TILE && hole_at != outer) {
            grid.holes[grid.count] = hole_at;
            grid.high[grid.count++] = hole.largest;
        }
        if (grid.count == MOST_DIMS || (grid.count && hole_at == s->space->holes.count - 1)) {
            shrink_grid(s, grid);
            grid = (struct grid){0};
        }
    }
}

/* ---- Step 3: even cuts, and each number in turn ---- */

static void try_even_cuts(struct space_search *s)
{
    enum { MOST_TILES = 6 };
    VEC_EACH(hole, s->space->holes) {
        values_list list = {0};
        for (int tiles = 1; tiles <= MOST_TILES && hole.kind == HOLE_TILE; tiles++)
            propose(s, &list, with(s, s->best, hole_at, even_size(s, &s->best, hole_at, tiles)));
        search_all(s, list);
    }
}

static struct hole_values stepped(const struct space_search *s, struct hole_values values, int hole, int direction)
{
    return with(s, values, hole, next_rung(s, &values, hole, direction));
}

static bool refine_one(struct space_search *s, int hole)
{
    enum { WORD = 16 }; /* rows of such a multiple fill the bus's words */
    values_list list = {0};
    int value = s->best.at[hole], step = is_tile(s, hole) ? quantum(s, &s->best, hole) : 1;
    for (int direction = -1; direction <= 1; direction += 2) {
        propose(s, &list, stepped(s, s->best, hole, direction));
        propose(s, &list, with(s, s->best, hole, value + direction * step));
        propose(s, &list, scaled(s, s->best, hole, pow(2, direction)));
        if (!is_tile(s, hole))
            continue;
        propose(s, &list, stepped(s, stepped(s, s->best, hole, direction), hole, direction));
        propose(s, &list, scaled(s, s->best, hole, pow(1.4, direction)));
        int words = direction > 0 ? value / WORD + 1 : (value - 1) / WORD;
        if (words > 0)
            propose(s, &list, with(s, s->best, hole, rounded_up(s, &s->best, hole, (int64_t)words * WORD)));
    }
    return search_all(s, list);
}

/* Tries growing one number while shrinking another. At a limit of the device, or where copies share the tiles, that is
 * the only way to gain. */
static bool trade(struct space_search *s)
{
    enum { MOST_TRADERS = 6 };
    values_list list = {0};
    int count = MIN(s->space->holes.count, MOST_TRADERS);
    for (int up = 0; up < count; up++)
        for (int down = 0; down < count; down++) {
            if (up == down || s->best.at[up] == hole_of(s, up)->largest || is_tile(s, up) != is_tile(s, down))
                continue;
            struct hole_values raised = stepped(s, s->best, up, 1);
            propose(s, &list, stepped(s, raised, down, -1));
            propose(s, &list, scaled(s, raised, down, (double)s->best.at[up] / raised.at[up]));
            propose(s, &list, scaled(s, scaled(s, s->best, up, 2), down, 0.5));
        }
    return search_all(s, list);
}

/* Repeats until a pass over all the numbers gains next to nothing. */
static void refine(struct space_search *s)
{
    const double least_gain = 0.0005;
    double before = INFINITY;
    for (int round = 0; round < MOST_ROUNDS && s->best_score < before * (1 - least_gain); round++) {
        before = s->best_score;
        for (int hole = 0; hole < s->space->holes.count; hole++)
            refine_one(s, hole);
        if (s->best_score >= before * (1 - least_gain) && (s->has_met_caps || space_copies(s->space, &s->best) > 1))
            trade(s);
    }
}

void patt_search(struct space_search *s)
{
    patt_survey(s);
    int outer = outer_hole(s);
    if (outer >= 0 && score_fits(s->best_score)) {
        tuner_step(s->tuner, "outer");
        balance_outer(s, outer);
        tuner_step(s->tuner, "grid");
        search_grids(s, outer);
        tuner_step(s->tuner, "even");
        try_even_cuts(s);
    }
    tuner_step(s->tuner, "refine");
    refine(s);
}
