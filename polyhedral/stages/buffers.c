/* Gives addressed memory to each statement that is read from another stage, in as many banks as let every lane of its
 * writer and its readers work on each clock. sync.c then folds it. */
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

static struct buffer *buffer_for(struct planner *pl, struct statement *source)
{
    if (source->buffer)
        return source->buffer;
    struct buffer *buffer = source->buffer = NEW(pl->arena, struct buffer);
    buffer->statement = source;
    buffer->holds = NEW_ARRAY(pl->arena, bool, source->value_count);
    buffer->per_step = source->notes->per_step;
    buffer->copies = 1;
    for (int d = 0; d < source->rank; d++)
        buffer->dims[d] = (struct buffer_dim){.banks = source->dims[d].lanes, .is_packed = !source->is_systolic};
    return buffer;
}

static void add_reader(struct planner *pl, struct statement *s, const struct term *read)
{
    enum { MAX_SPAN = 4 }; /* times the lanes; sparser reads get a port each */
    struct statement *source = read->source;
    struct buffer *buffer = buffer_for(pl, source);
    buffer->holds[read->index] = true;
    for (int d = 0; d < read->count; d++)
        buffer->is_indexed_by_data |= s != source && read->args[d]->uses & USES_DATA;
    buffer->per_step &= s->notes->per_step;
    if (!buffer->reason || (!buffer->is_forced && !read_can_stream(pl, s, read))) {
        const char *direction = "";
        for (int d = 0; d < read->count && d < s->dim_count; d++)
            direction =
                source->dims[d].is_reversed != s->dims[d].is_reversed ? " against the direction of a scan" : direction;
        buffer->is_forced = s == source || !read_can_stream(pl, s, read);
        buffer->reason = arena_format(pl->arena, "%s reads %s%s", s->name, term_text(pl->arena, s, read),
                                      buffer->is_forced ? direction : " in a later pass, or at another pace");
    }
    int64_t reader_lanes = 1;
    for (int d = 0; d < s->dim_count; d++)
        reader_lanes *= s->dims[d].lanes;
    for (int d = 0; d < source->rank && source->kind != STATEMENT_ARRAY; d++) {
        struct buffer_dim *dim = &buffer->dims[d];
        int lanes = source->dims[d].lanes;
        bool is_aligned = true;
        int64_t span = lane_span(pl, s, read, d, &is_aligned);
        if (span > MAX_SPAN * reader_lanes)
            continue;
        dim->is_packed &= is_aligned;
        dim->banks = (int)MAX(dim->banks, ceil_div(span, lanes) * lanes);
    }
}

static void size_buffer(struct planner *pl, struct buffer *buffer)
{
    const struct statement *s = buffer->statement;
    for (int d = 0; d < s->rank; d++) {
        struct buffer_dim *dim = &buffer->dims[d];
        struct range positions = dim_positions(pl, &s->dims[d]);
        dim->lowest = floor_div((int64_t)positions.lo, s->dims[d].lanes) * s->dims[d].lanes;
        dim->words = ceil_div((int64_t)positions.hi - dim->lowest + 1, dim->banks);
    }
    if (s->kind == STATEMENT_ARRAY)
        buffer->reason = arena_format(pl->arena, "'%s' updates it in place", s->writers.at[1]->definition->text);
    for (int i = 0; i < s->value_count && (s->kind == STATEMENT_ARRAY || statement_roams(s)); i++)
        buffer->holds[i] = true;
    /* A reduction whose outermost loop ends before its first result has all of the next tile to be read out in. */
    bool writes_at_end = s->kind == STATEMENT_REDUCE && s->axes[s->stage->progress_loop].dim >= s->rank;
    if (pl->phase->tile_loop_count && s->kind != STATEMENT_ARRAY && !writes_at_end)
        buffer->copies = 2;
}

bool lay_out_buffers(struct planner *pl)
{
    VEC_EACH(s, pl->statements)
        VEC_EACH(read, s->reads)
            if ((read->source->kind != STATEMENT_TABLE && read->source->stage != s->stage) ||
                roaming_read_dim(pl->terms, s, read) >= 0)
                add_reader(pl, s, read);
    VEC_EACH(s, pl->statements)
        if (s->buffer)
            size_buffer(pl, s->buffer);
    return diag_ok(pl->diag);
}
