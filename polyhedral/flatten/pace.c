/* Chooses between laying a reduction's steps side by side and taking them in turn, by the pace and by what each costs.
 */
#include "polyhedral/flatten/classifier.h"

enum {
    /* In LUTs: what the array, the counters and the waits of a serial reduction come to; and what a design spends on
     * its pace without being asked. */
    SERIAL_LUTS = 600,
    CHEAP_LUTS = 3000,
    LONGEST_STENCIL = 1024,
    /* From these sizes on, a window's variable and a whole block are better left to sweep_windows. */
    LONG_WINDOW = 12,
    LARGE_BLOCK = 17,
    FLOAT_STEP_CLOCKS = 12, /* with no other points to take turns with */
    NEGLIGIBLE_SHARE = 32
};

static uint32_t pure_dimensions(const struct classifier *c)
{
    uint32_t pure = 0;
    for (int d = 0; d < c->func->rank; d++)
        pure |= (uint32_t)c->shape->dims[d].is_pure << d;
    return pure;
}

/* ---- Windows and blocks ---- */

/* The variables that sweep the term, if they are worth sweeping: if a window is long, or the blocks are large. */
static uint32_t sweeps_of(struct classifier *c, struct term *term, const int64_t *extents, bool allows_windows)
{
    uint32_t sweeps = 0, pure = pure_dimensions(c);
    double block = 1;
    bool is_long = false;
    for (int r = 0; r < c->update->rvars.count; r++) {
        struct sweep sweep;
        if (c->shape->rvars[r].is_bound || !extents[r])
            return 0;
        if (!sweep_find(c->fl->pl, term, c->func->rank + r, pure, &sweep) ||
            (!allows_windows && sweep.stride != extents[r]))
            continue;
        sweeps |= 1U << r;
        pure &= ~(1U << sweep.pure);
        block *= sweep.stride >= extents[r] ? (double)extents[r] : 1;
        is_long |= sweep.stride < extents[r] && extents[r] >= LONG_WINDOW;
    }
    return (is_long || block >= LARGE_BLOCK) && !(pure & ~term->coords && allows_windows) ? sweeps : 0;
}

static uint32_t swept_variables(struct classifier *c, const int64_t *extents)
{
    enum op op = OP_COUNT;
    if (!c->shape->is_order_free || c->func->tuple_size > 1)
        return 0;
    struct term *operand =
        step_operand(c->fl->t, convert(&c->scope, c->update->values[0]), convert(&c->scope, c->self_reads.at[0]), &op);
    return operand ? sweeps_of(c, operand, extents, true) : 0;
}

static term_list parts_of_step(struct classifier *c)
{
    term_list parts = {0};
    struct map seen = {0};
    for (int d = 0; d < c->func->rank; d++)
        term_collect(c->fl->pl->arena, c->place[d], &seen, &parts);
    for (int i = 0; i < c->func->tuple_size; i++)
        term_collect(c->fl->pl->arena, convert(&c->scope, c->update->values[i]), &seen, &parts);
    return parts;
}

/* Whether each step takes a new point of a large block. A step a clock then keeps up, unless the points come several at
 * a time. */
static bool walks_blocks(struct classifier *c, const int64_t *extents, bool scatters)
{
    term_list parts = parts_of_step(c);
    VEC_EACH(part, parts)
        if (part->kind == TERM_READ && sweeps_of(c, part, extents, false) == (1U << c->update->rvars.count) - 1 &&
            (scatters || !(pure_dimensions(c) & ~part->coords)))
            return !has_directive(c->fl->pl, DIRECTIVE_VECTORIZE);
    return false;
}

/* ---- Time and area ---- */

static double points_of(const sl_func *buffer)
{
    double points = 1;
    for (int d = func_channels(buffer) ? 1 : 0; d < buffer->rank; d++)
        points *= (double)extent_value(buffer->extents[d], NULL);
    return points;
}

/* The clocks of a frame, at one point a clock. Lanes divide them and the steps alike. */
static double frame_clocks(const struct planner *pl)
{
    double clocks = (double)pl->options.pace;
    VEC_EACH(func, pl->algorithm->funcs)
        if (func->kind == FUNC_INPUT || func->is_output)
            clocks = MAX(clocks, points_of(func));
    return clocks;
}

const struct region *estimated_regions(struct flattener *fl)
{
    if (!fl->has_asked_for_regions) {
        sl_pipeline quiet = *fl->pl->algorithm;
        quiet.diag = &(struct diag){.arena = fl->pl->arena};
        fl->regions = regions_estimate(fl->pl->arena, &quiet, NULL);
        fl->has_asked_for_regions = true;
    }
    return fl->regions;
}

/* Whether its steps could be taken one at a time without lengthening the frame. A function with few points comes after
 * the frame, and not during it, so it must take next to no time. */
static bool has_time(struct classifier *c, double steps)
{
    struct flattener *fl = c->fl;
    const struct region *regions = estimated_regions(fl);
    if (!regions || has_tiles(fl->pl))
        return false;
    double points = regions[c->func->id].points;
    bool is_slow = c->func->types[0].kind == SL_FLOAT;
    double clocks = steps * MAX(points, is_slow ? FLOAT_STEP_CLOCKS : 1);
    return clocks * (fl->pl->options.pace && points > NEGLIGIBLE_SHARE ? 1.125 : NEGLIGIBLE_SHARE) <=
           frame_clocks(fl->pl);
}

static double step_luts(struct classifier *c)
{
    double cost = 0;
    nest_of(c);
    for (int i = 0; i < c->func->tuple_size; i++)
        cost += term_cost(c->fl->pl, c->steps, convert(&c->scope, c->update->values[i]));
    return cost / LUT_COST;
}

/* Whether windows would serve its reads. A read at a fixed index would instead lay out its source once for each step.
 */
static bool is_stencil(struct classifier *c)
{
    term_list parts = parts_of_step(c);
    VEC_EACH(part, parts)
        for (int d = 0; part->kind == TERM_READ && part->source->func->kind != FUNC_TABLE && d < part->count; d++)
            if (rvars_in(c, part->args[d]) && (__builtin_popcount(part->args[d]->coords & pure_dimensions(c)) != 1 ||
                                               part->args[d]->uses & USES_DATA))
                return false;
    return true;
}

uint32_t unrolled_by_default(struct classifier *c, const int64_t *extents, bool scatters)
{
    struct planner *pl = c->fl->pl;
    bool is_free = pl->purpose == FOR_HARDWARE && !is_steered(pl, c->func) && !is_counted(c->fl, c->update);
    uint32_t swept = is_free && !scatters ? swept_variables(c, extents) : 0;
    double steps = 1;
    for (int r = 0; r < c->update->rvars.count; r++)
        if (!c->shape->rvars[r].is_bound && !(swept >> r & 1))
            steps *= extents[r] ? (double)extents[r] : LONGEST_STENCIL + 1;
    bool is_short = steps <= SHORT_REDUCTION;
    if (swept)
        return is_short ? ~swept : 0;
    if (is_free && walks_blocks(c, extents, scatters))
        return 0;
    if (scatters)
        return is_short && pure_dimensions(c) ? UINT32_MAX : 0;
    if (steps_arrive_in_turn(c->fl, c->func, c->update) && !directive_for(pl, DIRECTIVE_INLINE, c->func))
        return 0;
    if (!is_free || steps > LONGEST_STENCIL)
        return is_short ? UINT32_MAX : 0;
    double luts = steps * step_luts(c);
    if (luts > SERIAL_LUTS && has_time(c, steps))
        return 0;
    return is_short || (luts <= CHEAP_LUTS && is_stencil(c)) ? UINT32_MAX : 0;
}
