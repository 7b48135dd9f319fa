/* Finds what the tiles' halos would compute too often, as they do the coarse levels of a pyramid. */
#include "polyhedral/tiling/tile.h"

/* Below these, a scratch buffer and a phase cost more than the halos. */
enum { MOST_REPEATS = 4, FEWEST_STEPS = 1 << 20 };
/* A statement is coarse if its sources take so many times its own steps. */
enum { COARSE = 12 };

/* How often the tiles compute each of a statement's points, if all of them are like the largest. */
static double repeats_of(struct planner *pl, const struct job *job, const struct statement *copy)
{
    double repeats = 1;
    for (int v = job->step_count; v < job->vars.count; v++)
        repeats *= (double)job->phase->loops[v].range.hi + 1;
    for (int d = 0; d < copy->rank; d++) {
        struct range whole = copy->notes->original->dims[d].range;
        repeats *= (double)dim_extent(pl, &copy->dims[d]) / (double)(whole.hi - whole.lo + 1);
    }
    return repeats;
}

/* Whether the statement moves with every tile loop. One that does not is a table of sorts, and has no halo. */
static bool follows_tiles(const struct job *job, const struct statement *copy)
{
    uint32_t tiles = 0;
    for (int d = 0; d < copy->rank; d++)
        tiles |= copy->dims[d].lo->tiles;
    return __builtin_popcount(tiles >> job->step_count) == job->vars.count - job->step_count;
}

/* The waste lies in the fine levels, whose halos the coarse ones have doubled again and again. Cutting them off at a
 * coarse level ends that, and writes the least to memory. So each statement hands its waste on to its readers, and the
 * first that has gathered enough of it, and has few points, is cut. */
struct statement *most_repeated(struct planner *pl, const struct scratches *scratches, const struct job *job)
{
    double *wastes = NEW_ARRAY(pl->arena, double, pl->statement_count);
    VEC_EACH(s, job->statements) {
        struct statement *original = s->notes->original;
        if (s->port || s->kind != STATEMENT_MAP || !follows_tiles(job, s))
            continue;
        double repeats = repeats_of(pl, job, s), largest_source = 0;
        double points = statement_range_points(original, original->rank);
        wastes[s->id] = repeats > MOST_REPEATS ? repeats * points : 0;
        VEC_EACH(read, s->reads) {
            wastes[s->id] = MAX(wastes[s->id], wastes[read->source->id]);
            const struct statement *source = read->source->notes->original;
            if (source)
                largest_source = MAX(largest_source, statement_range_points(source, source->rank));
        }
        bool is_coarse = wastes[s->id] > COARSE * points * repeats;
        if (wastes[s->id] > FEWEST_STEPS && is_coarse && largest_source > points && !scratches->writers[original->id])
            return original;
    }
    return NULL;
}
