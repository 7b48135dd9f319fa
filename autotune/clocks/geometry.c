/* The plan's terms as numbers: how long a stage's loops are in a tile, and at which steps its ports move. */
#include "autotune/clocks/timing.h"

#include <math.h>

struct geometry geometry_new(struct arena *arena, const struct plan *plan, const uint64_t *scalars)
{
    return (struct geometry){.scalars = scalars,
                             .values = NEW_ARRAY(arena, uint64_t, plan->terms->count),
                             .stamps = NEW_ARRAY(arena, uint64_t, plan->terms->count)};
}

static uint64_t evaluate(struct geometry *g, const struct term *term);

static uint64_t evaluate_operator(struct geometry *g, const struct term *term)
{
    if (term->op == OP_SELECT)
        return evaluate(g, term->args[evaluate(g, term->args[0]) ? 1 : 2]);
    sl_type types[MAX_OPERANDS];
    uint64_t args[MAX_OPERANDS];
    for (int i = 0; i < term->count; i++) {
        types[i] = term->args[i]->type;
        args[i] = evaluate(g, term->args[i]);
    }
    return op_evaluate(term->op, term->type, types, args);
}

static uint64_t evaluate_boundary(struct geometry *g, const struct term *term)
{
    int64_t at = (int64_t)evaluate(g, term->args[0]), lo = (int64_t)evaluate(g, term->args[1]);
    int64_t extent = (int64_t)evaluate(g, term->args[2]) - lo + 1;
    return (uint64_t)(lo + boundary_coordinate((enum boundary)term->index, at - lo, MAX(extent, 1)));
}

static uint64_t evaluate(struct geometry *g, const struct term *term)
{
    switch (term->kind) {
    case TERM_CONST:
        return term->value;
    case TERM_LOOP:
        return (uint64_t)g->counters[term->index];
    case TERM_TILE:
        return (uint64_t)g->tile[term->index];
    case TERM_SCALAR:
        return g->scalars ? g->scalars[term->scalar->id] : term->scalar->reset;
    case TERM_BOUNDARY:
        return evaluate_boundary(g, term);
    case TERM_OP:
        if (g->stamps[term->id] != g->stamp)
            g->values[term->id] = evaluate_operator(g, term);
        g->stamps[term->id] = g->stamp;
        return g->values[term->id];
    default: /* data, on which no schedule depends */
        return 0;
    }
}

int64_t geometry_value(struct geometry *g, const struct term *term)
{
    g->stamp++;
    return (int64_t)evaluate(g, term);
}

double geometry_points(struct geometry *g, const struct statement *s)
{
    double points = 1;
    for (int d = 0; d < s->dim_count; d++)
        points *= fmax((double)(geometry_value(g, s->dims[d].hi) - geometry_value(g, s->dims[d].lo) + 1), 0);
    return points;
}

struct course course_of(struct geometry *g, const struct design_stage *timing)
{
    const struct stage *stage = timing->stage;
    struct course course = {.steps = 1, .length = 1};
    double last_pause = 0; /* pauses that begin together overlap */
    for (int loop = 0; loop < stage->loop_count; loop++) {
        double pause = fmax((double)timing->least_clocks[loop] - course.steps, timing->pauses[loop]);
        course.strides[loop] = course.length + fmax(pause - last_pause, 0);
        last_pause = fmax(last_pause, pause);
        int64_t last = geometry_value(g, stage->loops[loop].last);
        course.trips[loop] = MAX(last, 0) + 1;
        course.steps *= (double)course.trips[loop];
        course.length = course.strides[loop] * (double)course.trips[loop];
    }
    course.steps += stage->tail;
    course.length += stage->tail;
    return course;
}

static int64_t beat_at(struct geometry *g, const struct statement *s, int loop, int64_t step)
{
    g->counters[loop] = step;
    return geometry_value(g, s->schedule.axes[loop].beat);
}

struct cadence cadence_of(struct geometry *g, const struct statement *s)
{
    enum { STEPS = 720720 }; /* a multiple of every likely period */
    struct cadence cadence = {.statement = s};
    for (int d = 0; d < s->rank; d++) {
        int loop = cadence.loops[d] = statement_loop(s, d);
        int64_t first = beat_at(g, s, loop, 0), step = 0;
        int64_t beats = beat_at(g, s, loop, STEPS) - first;
        cadence.periods[d] = (double)STEPS / (double)MAX(beats, 1);
        while (step < STEPS && beat_at(g, s, loop, step + 1) == first)
            step++;
        cadence.offsets[d] = (double)step - (double)first * cadence.periods[d];
    }
    return cadence;
}

/* The step of a loop at which a statement with no dimension on it works. That is at or near one of the ends. */
static int64_t only_step(struct geometry *g, const struct statement *s, int loop, int64_t trips)
{
    enum { NEAR = 64 };
    for (int64_t i = 0; i < MIN(trips, 2 * NEAR); i++) {
        g->counters[loop] = i % 2 ? trips - 1 - i / 2 : i / 2;
        if (geometry_value(g, s->schedule.axes[loop].active))
            return g->counters[loop];
    }
    return 0;
}

struct transfer transfer_of(struct geometry *g, const struct cadence *cadence, const struct course *course)
{
    const struct statement *s = cadence->statement;
    struct transfer transfer = {.rank = MAX(s->rank, 1), .count = {1}, .beats = 1, .rows = 1, .paces = {1}};
    transfer.first_place = s->schedule.lag;
    for (int loop = 0; loop < s->schedule.stage->loop_count; loop++)
        if (s->schedule.axes[loop].dim < 0)
            transfer.first_place += (double)only_step(g, s, loop, course->trips[loop]) * course->strides[loop];
    for (int d = 0; d < s->rank; d++) {
        const struct dim *dim = &s->dims[d];
        int64_t lo = geometry_value(g, dim->lo), hi = geometry_value(g, dim->hi);
        int64_t position = lo - geometry_value(g, dim->base) + dim->shift, beat = floor_div(position, dim->lanes);
        double stride = course->strides[cadence->loops[d]];
        transfer.origin[d] = lo - geometry_value(g, s->port->lo[d]);
        transfer.count[d] = MAX(hi - lo + 1, 1);
        transfer.first_place += floor(cadence->offsets[d] + (double)beat * cadence->periods[d]) * stride;
        transfer.paces[d] = cadence->periods[d] * stride;
        if (d == 0) {
            transfer.pad = position - beat * dim->lanes;
            transfer.beats = ceil_div(transfer.pad + transfer.count[0], dim->lanes);
        } else {
            transfer.rows *= transfer.count[d];
        }
    }
    return transfer;
}

double transfer_row_place(const struct transfer *transfer, int64_t row)
{
    double place = transfer->first_place;
    for (int d = 1; d < transfer->rank; row /= transfer->count[d++])
        place += (double)(row % transfer->count[d]) * transfer->paces[d];
    return place;
}
