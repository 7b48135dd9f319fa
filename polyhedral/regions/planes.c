/* Lets each point pick among a few planes of a function without addressed memory, as a local Laplacian filter does.
 *
 * The read becomes a choice between reads at constant indices. With the planes' loop innermost, those all come from the
 * window, and the reader shares its source's stage. */
#include "polyhedral/regions/regions.h"

#include <string.h>

enum { MOST_PLANES = 16 };

struct plane_picker {
    struct planner *pl;
    struct statement *s;
    uint32_t *from_inputs; /* by statement: the dimensions along which it follows an input, whose order is fixed */
};

static struct term *read_of_plane(struct terms *t, const struct term *read, int d, int64_t plane)
{
    struct term *args[MAX_RANK];
    memcpy(args, read->args, sizeof(struct term *) * (size_t)read->count);
    args[d] = index_const(t, plane);
    return term_like(t, read, args);
}

static struct term *choose(struct terms *t, const struct term *read, int d, int64_t first, int64_t last)
{
    if (first == last)
        return read_of_plane(t, read, d, first);
    int64_t middle = first + ((int64_t)1 << (ceil_log2(last - first + 1) - 1));
    return term_select(t, term_le(t, index_const(t, middle), read->args[d]), choose(t, read, d, middle, last),
                       choose(t, read, d, first, middle - 1));
}

/* A source with fewer points than its reader would slow that down, if the two shared a stage. */
static bool can_pick(const struct plane_picker *p, const struct term *read, int d)
{
    struct planner *pl = p->pl;
    const struct dim *dim = &read->source->dims[d];
    const struct term *index = read->args[d];
    return (d == 0 || !(p->from_inputs[read->source->id] >> d & 1)) && read->count > 1 &&
           !(index->kind == TERM_BOUNDARY && index->index == BOUNDARY_CONSTANT) && term_is_number(dim->lo, NULL) &&
           term_is_number(dim->hi, NULL) && dim->range.hi - dim->range.lo < MOST_PLANES &&
           statement_points(pl, read->source, read->count) >= statement_points(pl, p->s, p->s->dim_count) &&
           read_can_stream(pl, p->s, read_of_plane(pl->terms, read, d, (int64_t)dim->range.lo));
}

static struct term *pick_plane(struct rewriter *r, struct term *term)
{
    struct plane_picker *p = r->context;
    if (term->kind != TERM_READ || reads_itself(p->s, term) || term->source->is_recurrence)
        return NULL;
    for (int d = 0; d < term->count; d++) {
        if (!(term->args[d]->uses & USES_DATA) || !can_pick(p, term, d))
            continue;
        struct range planes = term->source->dims[d].range;
        p->pl->reads_have_changed = true;
        return choose(r->terms, term, d, (int64_t)planes.lo, (int64_t)planes.hi);
    }
    return NULL;
}

bool choose_among_planes(struct planner *pl)
{
    uint32_t *from_inputs = NEW_ARRAY(pl->arena, uint32_t, pl->statement_count);
    VEC_EACH(s, pl->statements) {
        bool has_computed_index = false;
        from_inputs[s->id] = s->kind == STATEMENT_INPUT ? UINT32_MAX : 0;
        VEC_EACH(read, s->reads)
            for (int d = 0; d < read->count && read->source->kind != STATEMENT_TABLE; d++) {
                has_computed_index |= (read->args[d]->uses & USES_DATA) != 0;
                if (from_inputs[read->source->id] >> d & 1 && __builtin_popcount(read->args[d]->coords) == 1)
                    from_inputs[s->id] |= read->args[d]->coords;
            }
        if (has_computed_index)
            statement_rewrite(pl, s,
                              &(struct rewriter){.terms = pl->terms,
                                                 .after = pick_plane,
                                                 .context = &(struct plane_picker){pl, s, from_inputs}});
    }
    return true;
}
