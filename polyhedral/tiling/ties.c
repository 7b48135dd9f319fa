/* Which dimension of one statement is which of another, so that tiles can pass between functions.
 *
 * A read ties a dimension of its source to the one coordinate that its index follows. Ties are followed from reader to
 * source and back, the nearest first. What the variables are called plays no part. */
#include "polyhedral/tiling/tile.h"

struct tie {
    struct statement *s;
    int dim;
};
typedef VEC(struct tie) tie_list;

/* By statement: what each of its dimensions is tied to directly. */
struct ties {
    tie_list (*direct)[MAX_DIMS];
    struct map found; /* by statement: for each statement's dimensions, 1 more than the dimension of the first, or 0 */
    int count;
};

static void add_tie(struct planner *pl, struct ties *ties, struct tie a, struct tie b)
{
    VEC_EACH(known, ties->direct[a.s->id][a.dim])
        if (known.s == b.s && known.dim == b.dim)
            return;
    VEC_PUSH(pl->arena, ties->direct[a.s->id][a.dim], b);
    VEC_PUSH(pl->arena, ties->direct[b.s->id][b.dim], a);
}

static void tie_indices(struct planner *pl, struct ties *ties, struct statement *s, struct statement *source,
                        struct term *const *indices)
{
    for (int d = 0; d < source->rank; d++) {
        uint32_t coords = index_trend(pl, index_form(pl, s, indices[d]))->coords;
        /* In a window's index, as in x + r, the pure variable is the one that moves from tile to tile. */
        uint32_t pure = coords & ((1U << s->rank) - 1);
        coords = pure ? pure : coords;
        if (__builtin_popcount(coords) == 1)
            add_tie(pl, ties, (struct tie){s, __builtin_ctz(coords)}, (struct tie){source, d});
    }
}

struct ties *ties_find(struct planner *pl)
{
    struct ties *ties = NEW(pl->arena, struct ties);
    ties->count = pl->statement_count;
    ties->direct = arena_alloc(pl->arena, sizeof *ties->direct * (size_t)ties->count);
    VEC_EACH(s, pl->statements) {
        if (s->target)
            tie_indices(pl, ties, s, s->target, s->place);
        VEC_EACH(read, s->reads)
            if (read->source->kind != STATEMENT_TABLE && read->source != s)
                tie_indices(pl, ties, s, read->source, read->args);
    }
    return ties;
}

typedef signed char tied_dims[MAX_DIMS];

static bool has_counterpart(const tied_dims dims, int origin)
{
    for (int d = 0; d < MAX_DIMS; d++)
        if (dims[d] == origin)
            return true;
    return false;
}

/* A statement takes the first tie that comes for each of its dimensions, and one for each of the origin's. */
static tied_dims *follow_ties(struct planner *pl, const struct ties *ties, const struct statement *from)
{
    tied_dims *found = arena_alloc(pl->arena, sizeof *found * (size_t)ties->count);
    tie_list queue = {0};
    for (int d = 0; d < from->rank; d++) {
        found[from->id][d] = (signed char)(d + 1);
        VEC_PUSH(pl->arena, queue, {(struct statement *)from, d});
    }
    VEC_EACH(here, queue)
        VEC_EACH(next, ties->direct[here.s->id][here.dim]) {
            signed char origin = found[here.s->id][here.dim];
            if (found[next.s->id][next.dim] || has_counterpart(found[next.s->id], origin))
                continue;
            found[next.s->id][next.dim] = origin;
            VEC_PUSH(pl->arena, queue, next);
        }
    return found;
}

int tied_dim(struct planner *pl, struct ties *ties, const struct statement *from, int dim, const struct statement *to)
{
    if (from->func == to->func) {
        for (int d = 0; d < to->rank; d++)
            if (to->dims[d].func_dim == from->dims[dim].func_dim)
                return d;
        return -1;
    }
    void **slot = map_slot(pl->arena, &ties->found, &from->id, sizeof from->id);
    *slot = *slot ? *slot : follow_ties(pl, ties, from);
    const signed char *origins = ((tied_dims *)*slot)[to->id];
    for (int d = 0; d < to->rank; d++)
        if (origins[d] == dim + 1)
            return d;
    return from->rank == to->rank && !origins[dim] ? dim : -1;
}

int directive_tied_dim(struct planner *pl, struct ties *ties, const struct directive *directive,
                       const struct directive_var *var, const struct statement *s)
{
    VEC_EACH(own, pl->statements) {
        int d = own->func == directive->func && own->id < ties->count ? directive_dim(directive, var, own) : -1;
        if (d >= 0 && d < own->rank)
            return tied_dim(pl, ties, own, d, s);
    }
    return -1;
}
