/* Keeps planes out of the chip. A scan is not cut along its own direction, so its tile is a strip as long as the plane.
 * That costs only a row while the strip streams by, and all of the strip where a reader goes through it another way. */
#include "polyhedral/tiling/tile.h"

/* ---- Directions ---- */

enum direction { DIRECTION_FREE, DIRECTION_FORWARDS, DIRECTION_BACKWARDS };

struct orientation {
    struct planner *pl;
    enum direction (*of)[MAX_DIMS]; /* by statement and dimension */
};

/* A DMA can walk its rows in either direction, but not the points of a row. */
static bool can_turn(const struct statement *s, int d)
{
    if (s->port)
        return d > 0 && s->port->in_memory && !s->port->partner;
    return d > 0 && s->kind == STATEMENT_MAP && !s->dims[d].whole_lo && !s->tallies.count;
}

/* The one coordinate that an index follows upwards, or -1. */
static int followed_dim(struct planner *pl, struct statement *s, struct term *index)
{
    struct term *form = index_form(pl, s, index);
    int d = __builtin_popcount(form->coords) == 1 ? __builtin_ctz(form->coords) : -1;
    return d >= 0 && index_slope(pl, form, d).num > 0 ? d : -1;
}

static void spread(struct orientation *o, struct statement *s, int d, enum direction direction);

static void reach(struct orientation *o, struct statement *s, int d, enum direction direction)
{
    if (d >= 0 && d < s->rank && !o->of[s->id][d] && can_turn(s, d))
        spread(o, s, d, direction);
}

static void spread(struct orientation *o, struct statement *s, int d, enum direction direction)
{
    o->of[s->id][d] = direction;
    s->dims[d].is_reversed = direction == DIRECTION_BACKWARDS;
    /* Region inference counts the others' positions from where they start too. */
    if (s->dims[d].is_reversed && s->notes->preset >> d & 1)
        s->dims[d].base = s->dims[d].hi;
    VEC_EACH(reader, o->pl->statements)
        VEC_EACH(read, reader->reads) {
            for (int k = 0; reader == s && k < read->count; k++)
                if (followed_dim(o->pl, s, read->args[k]) == d)
                    reach(o, read->source, k, direction);
            if (read->source == s)
                reach(o, reader, followed_dim(o->pl, reader, read->args[d]), direction);
        }
}

void follow_scans(struct planner *pl)
{
    bool has_backward_scan = false;
    VEC_EACH(s, pl->statements)
        for (int d = 1; d < s->rank; d++)
            has_backward_scan |= s->is_recurrence && s->dims[d].is_reversed;
    if (!has_backward_scan)
        return;
    struct orientation o = {pl, arena_alloc(pl->arena, sizeof *o.of * (size_t)pl->statement_count)};
    for (int is_backward = 0; is_backward <= 1; is_backward++)
        VEC_EACH(s, pl->statements)
            for (int d = 1; d < s->rank; d++)
                if (s->is_recurrence && s->dims[d].distance && s->dims[d].is_reversed == is_backward)
                    spread(&o, s, d, is_backward ? DIRECTION_BACKWARDS : DIRECTION_FORWARDS);
    VEC_EACH(s, pl->statements)
        s->notes->forms = s->notes->strides = (struct map){0};
}

/* ---- Strips that are held whole ---- */

/* Whether a read goes through its source against the direction of the outermost dimension, or with that inside. */
static bool holds_source(struct planner *pl, struct statement *s, const struct term *read)
{
    int last = read->count - 1;
    if (reads_itself(s, read) || last < 1 || read->source->kind == STATEMENT_TABLE || s->kind != STATEMENT_MAP)
        return false;
    int own = followed_dim(pl, s, read->args[last]);
    if (own < 0)
        return false;
    for (int d = 0; d < last; d++)
        if (followed_dim(pl, s, read->args[d]) > own)
            return true;
    return s->dims[own].is_reversed != read->source->dims[last].is_reversed;
}

/* A phase of its own lets a scan leave in its own direction, and gives a transposition square tiles. */
static struct statement *cut_for(const struct scratches *scratches, struct statement *s, const struct term *read)
{
    struct statement *original = (read->source->kind == STATEMENT_INPUT ? s : read->source)->notes->original;
    bool gains = read->source->kind != STATEMENT_INPUT || !s->is_recurrence;
    return gains && !scratches->writers[original->id] ? original : NULL;
}

void find_held_strips(struct planner *pl, const struct scratches *scratches, struct job *job, struct held_strips *held)
{
    enum { COPIES = 2 };
    struct map counted = {0};
    solver_set_context(pl->solver, job->context);
    VEC_EACH(s, job->statements)
        VEC_EACH(read, s->reads) {
            if (!holds_source(pl, s, read) || map_get(&counted, &read->source->id, sizeof(int)))
                continue;
            *map_slot(pl->arena, &counted, &read->source->id, sizeof(int)) = s;
            double bits = statement_stored_bits(pl, read->source) * (job->vars.count ? COPIES : 1);
            held->bits += bits;
            if (bits > held->largest_bits && cut_for(scratches, s, read))
                *held = (struct held_strips){held->bits, bits, cut_for(scratches, s, read), job};
        }
    solver_set_context(pl->solver, pl->sizes_context);
}
