/* Gives addressed memory to each statement that is read from another stage, in as many banks as let every lane of its
 * writer and its readers work on each clock. waits.c then folds it. */
#include "polyhedral/stages/parts.h"

/* The positions that one step of a reader spans in dimension d of a read, if its lanes keep fixed distances; else 1. */
static int64_t lane_span(struct planner *pl, struct statement *s, const struct term *read, int d, bool *is_aligned)
{
    struct terms *t = pl->terms;
    struct term *index = read->args[d];
    while (index->kind == TERM_BOUNDARY)
        index = index->args[0];
    const struct dim *source = &read->source->dims[d];
    struct term *coords[MAX_DIMS];
    struct linear sum = linear_of(t, index);
    int64_t span = 1;
    for (int c = 0; c < s->dim_count; c++)
        coords[c] = statement_coordinate(t, s, c, 0);
    VEC_EACH(part, sum.parts) {
        if (part.atom->kind == TERM_COORD)
            span += MAX(part.factor, -part.factor) * (s->dims[part.atom->index].lanes - 1);
        for (int c = 0; c < s->dim_count && part.atom->kind != TERM_COORD; c++)
            if (part.atom->coords >> c & 1 && s->dims[c].lanes > 1)
                return 1;
    }
    struct term *first = statement_position(t, source, term_substitute(t, index, coords));
    int64_t lane = 0;
    *is_aligned &=
        span == 1 || (term_is_number(index_mod(t, first, source->lanes), &lane) && lane + span <= source->lanes);
    return span;
}

static struct plan_array *array_for_values(struct planner *pl, struct statement *source)
{
    if (source->storage.array)
        return source->storage.array;
    struct plan_array *array = source->storage.array = NEW(pl->arena, struct plan_array);
    array->values = source;
    array->holds = NEW_ARRAY(pl->arena, bool, source->value_count);
    array->depth = source->schedule.depth;
    array->copies = 1;
    VEC_EACH(scatter, source->scatters)
        VEC_PUSH(pl->arena, array->writes, {scatter, scatter->place});
    if (source->kind != STATEMENT_UPDATED) {
        struct term *here = term_read_here(pl->terms, source, 0);
        VEC_PUSH(pl->arena, array->writes, {source, here->args});
    }
    for (int d = 0; d < source->rank; d++)
        array->dims[d] = (struct array_dim){.banks = source->dims[d].lanes, .is_packed = !source->schedule.is_systolic};
    return array;
}

static void add_reader(struct planner *pl, struct statement *s, const struct term *read)
{
    enum { MAX_SPAN = 4 }; /* times the lanes; sparser reads get a port each */
    struct statement *source = read->source;
    struct plan_array *array = array_for_values(pl, source);
    array->holds[read->index] = true;
    VEC_PUSH(pl->arena, array->reads, {s, read->args});
    for (int d = 0; d < read->count; d++)
        array->is_indexed_by_data |= s != source && read->args[d]->uses & USES_DATA;
    array->depth = MIN(array->depth, s->schedule.depth);
    if (!array->reason || (!array->is_forced && !read_can_stream(pl, s, read))) {
        const char *direction = "";
        for (int d = 0; d < read->count && d < s->dim_count; d++)
            direction =
                source->dims[d].is_reversed != s->dims[d].is_reversed ? " against the direction of a scan" : direction;
        array->is_forced = s == source || !read_can_stream(pl, s, read);
        array->reason = arena_format(pl->arena, "%s reads %s%s", s->name, term_text(pl->arena, s, read),
                                     array->is_forced ? direction : " in a later pass, or at another pace");
    }
    int64_t reader_lanes = 1;
    for (int d = 0; d < s->dim_count; d++)
        reader_lanes *= s->dims[d].lanes;
    for (int d = 0; d < source->rank && source->kind != STATEMENT_UPDATED; d++) {
        struct array_dim *dim = &array->dims[d];
        int lanes = source->dims[d].lanes;
        bool is_aligned = true;
        int64_t span = lane_span(pl, s, read, d, &is_aligned);
        if (span > MAX_SPAN * reader_lanes)
            continue;
        dim->is_packed &= is_aligned;
        dim->banks = (int)MAX(dim->banks, ceil_div(span, lanes) * lanes);
    }
}

static void size_array(struct planner *pl, struct plan_array *array)
{
    const struct statement *s = array->values;
    for (int d = 0; d < s->rank; d++) {
        struct array_dim *dim = &array->dims[d];
        struct range positions = dim_positions(pl, &s->dims[d]);
        dim->lowest = floor_div((int64_t)positions.lo, s->dims[d].lanes) * s->dims[d].lanes;
        dim->words = ceil_div((int64_t)positions.hi - dim->lowest + 1, dim->banks);
    }
    if (s->kind == STATEMENT_UPDATED)
        array->reason = arena_format(pl->arena, "'%s' updates it in place", s->scatters.at[1]->definition->text);
    for (int i = 0; i < s->value_count && (s->kind == STATEMENT_UPDATED || statement_reads_ahead(s)); i++)
        array->holds[i] = true;
    /* A reduction whose outermost loop ends before its first result has all of the next tile to be read out in. */
    bool writes_at_end =
        s->kind == STATEMENT_REDUCE && s->schedule.axes[s->schedule.stage->progress_loop].dim >= s->rank;
    if (pl->phase->depth && s->kind != STATEMENT_UPDATED && !writes_at_end)
        array->copies = 2;
}

bool lay_out_arrays(struct planner *pl)
{
    VEC_EACH(s, pl->statements)
        VEC_EACH(read, s->reads)
            if ((read->source->kind != STATEMENT_TABLE && read->source->schedule.stage != s->schedule.stage) ||
                read_ahead_dim(pl->terms, s, read) >= 0)
                add_reader(pl, s, read);
    VEC_EACH(s, pl->statements)
        if (s->storage.array) {
            size_array(pl, s->storage.array);
            VEC_PUSH(pl->arena, pl->phase->arrays, s->storage.array);
        }
    return diag_ok(pl->diag);
}
