/* Gives lanes to what loads from external memory and stores to it, so that it keeps up with the computation. */
#include "polyhedral/counting/counting.h"
#include "polyhedral/stages/parts.h"

static int bus_elements(const struct planner *pl, sl_type type)
{
    return MAX(pl->options.bus_bits / 8 / type_bytes(type), 1);
}

/* A small operand or result moves a point at a time, well within the time that the array takes. */
static bool needs_lanes(struct planner *pl, const struct statement *array, struct statement *s)
{
    return s->rank && !s->schedule.is_systolic && can_have_lanes(pl, s, 0) &&
           16 * statement_beats(pl, s) > statement_beats(pl, array);
}

static void feed(struct planner *pl, struct statement *array, const struct term *read)
{
    struct statement *source = read->source;
    if (source->kind == STATEMENT_REDUCE || !needs_lanes(pl, array, source))
        return;
    int lanes = (int)MIN(bus_elements(pl, source->types[0]), 1 << ceil_log2(dim_extent(pl, &source->dims[0])));
    for (int d = 0; d < array->dim_count; d++)
        if (array->dims[d].lanes > 1 && index_slope(pl, index_form(pl, array, read->args[0]), d).num)
            lanes = array->dims[d].lanes;
    spread_lanes(pl, source, 0, lanes, false);
}

static void drain(struct planner *pl, const struct statement *array, struct statement *reader)
{
    if (!array->rank || !needs_lanes(pl, array, reader))
        return;
    int lanes = bus_elements(pl, pl->roots.at[0]->types[0]);
    while (array->dims[0].lanes > 1 && array->dims[0].lanes % lanes)
        lanes--;
    spread_lanes(pl, reader, 0, lanes, false);
}

/* An input with many more points than any stage has steps comes in as many lanes as keep up, and as the bus has. */
static void widen_input(struct planner *pl, struct statement *input, double steps)
{
    if (!input->rank || input->dims[0].lanes > 1 || statement_beats(pl, input) < 1.5 * steps)
        return;
    int64_t wanted =
        MIN((int64_t)MIN(statement_beats(pl, input) / steps + 0.9, FAR_AWAY), dim_extent(pl, &input->dims[0]));
    input->dims[0].lanes = MIN(1 << ceil_log2(wanted), MAX(bus_elements(pl, input->types[0]) / input->value_count, 1));
}

bool widen_transfers(struct planner *pl)
{
    double steps = 1;
    if (phase_is_streaming(pl->phase))
        return true;
    VEC_EACH(s, pl->statements)
        VEC_EACH(read, s->reads) {
            if (s->schedule.is_systolic)
                feed(pl, s, read);
            else if (read->source->schedule.is_systolic)
                drain(pl, read->source, s);
        }
    VEC_EACH(s, pl->statements)
        if (s->kind != STATEMENT_INPUT && s->kind != STATEMENT_TABLE)
            steps = MAX(steps, statement_beats(pl, s) / (can_jump(s) ? JUMPING_PACE : 1));
    VEC_EACH(s, pl->statements)
        if (s->kind == STATEMENT_INPUT && s->port->in_memory)
            widen_input(pl, s, steps);
    return true;
}
