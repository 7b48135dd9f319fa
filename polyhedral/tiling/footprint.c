/* Gives a phase its own copy of the statements that its results depend on, for which regions are then inferred per
 * tile.
 *
 * A region is a box. So a statement gets a copy for each way in which its reads move from tile to tile: A(k, i) and
 * A(j, k) are two small boxes, not the one box around both. */
#include "polyhedral/tiling/tile.h"

#include <string.h>

enum {
    DRIFT_UNIT = 80640, /* a multiple of the usual ratios between rates, so that scaled motions stay integers */
    FAR_OFFSET = 256,
    MOST_PLANES = 4
};

/* For each dimension, a sum over the tile counters that says how the region moves. It is only ever compared. */
struct motion {
    struct term *of[MAX_DIMS];
};

struct copier {
    struct planner *pl;
    const struct scratches *scratches;
    struct job *job;
    struct map copies;
};

/* The statement whose terms are being copied. */
struct reader {
    struct copier *copier;
    struct statement *original, *copy;
    struct motion motion;
    uint32_t stepped; /* its dimensions that the parts of a reduction cut */
};

static struct statement *bare_copy(struct planner *pl, struct statement *s, enum statement_kind kind, int value_count,
                                   const sl_type *types)
{
    struct statement *copy = statement_new(pl, kind, s->func, value_count, types);
    copy->name = s->name;
    copy->where = s->where;
    copy->rank = copy->dim_count = s->rank;
    copy->notes->original = s;
    memcpy(copy->dims, s->dims, sizeof s->dims);
    return copy;
}

static struct statement *scratch_statement(struct copier *c, struct statement *s, int value, enum statement_kind kind)
{
    struct statement *copy = bare_copy(c->pl, s, kind, 1, &s->types[value]);
    copy->port = c->scratches->ports[s->id][value];
    copy->bounds[0] = s->bounds[value];
    for (int d = 0; d < s->rank; d++) {
        const struct dim *dim = &s->dims[d];
        copy->dims[d] = (struct dim){.name = dim->name,
                                     .func_dim = dim->func_dim,
                                     .lanes = 1,
                                     .lo = dim->lo,
                                     .hi = dim->hi,
                                     .range = dim->range,
                                     .base = dim->lo};
    }
    return copy;
}

static struct statement *copy_of(struct copier *c, struct statement *s, int value, int depth,
                                 const struct motion *motion);

static struct term *index_motion(const struct reader *reader, const struct term *read, int d)
{
    struct planner *pl = reader->copier->pl;
    struct terms *t = pl->terms;
    struct term *form = index_form(pl, reader->original, read->args[d]);
    int64_t offset = linear_of(t, index_trend(pl, form)).constant;
    bool is_plane =
        read->count > 2 && d == read->count - 1 && read->source->dims[d].range.hi < MOST_PLANES && !form->uses;
    struct term *motion = index_const(t, is_plane ? offset : form->coords ? offset / FAR_OFFSET : 0);
    for (int own = 0; own < reader->original->dim_count; own++) {
        struct ratio slope = index_slope(pl, form, own);
        struct linear moved = linear_of(t, reader->motion.of[own]);
        for (int i = 0; i < moved.parts.count; i++)
            moved.parts.at[i].factor = moved.parts.at[i].factor * slope.num / slope.den;
        moved.constant *= slope.num != 0;
        motion = index_add(t, motion, linear_term(t, moved));
    }
    return motion;
}

static struct term *copy_read(struct rewriter *r, struct term *read)
{
    const struct reader *reader = r->context;
    if (read->kind != TERM_READ || read->source->kind == STATEMENT_TABLE)
        return NULL;
    struct term prototype = *read;
    struct term *args[MAX_DIMS];
    struct motion motion = {0};
    for (int d = 0; d < read->count; d++) {
        args[d] = term_rewrite(r, read->args[d]);
        motion.of[d] = index_motion(reader, read, d);
    }
    /* What no part of a tiled reduction's variables indexes is read once for the whole tile. */
    bool is_outside = reader->stepped && !(read->coords & reader->stepped);
    int depth = is_outside ? reader->copier->job->phase->tile_depth : reader->copy->schedule.depth;
    if (reads_itself(reader->original, read))
        prototype.source = reader->copy->target ? reader->copy->target : reader->copy;
    else
        prototype.source = copy_of(reader->copier, read->source, read->index, depth, &motion);
    prototype.index = prototype.source->port && !prototype.source->port->func ? 0 : read->index;
    return term_like(r->terms, &prototype, args);
}

static struct term **copied_terms(struct planner *pl, struct term **terms, int count)
{
    return terms ? arena_copy(pl->arena, terms, sizeof(struct term *) * (size_t)count) : NULL;
}

static struct term *tile_motion(struct terms *t, int v)
{
    return index_times(t, term_leaf(t, TERM_TILE, v), DRIFT_UNIT);
}

static void confine_steps(struct reader *reader)
{
    const struct copier *c = reader->copier;
    struct statement *copy = reader->copy;
    for (int v = 0; v < c->job->step_count; v++)
        for (int d = copy->rank; d < copy->dim_count; d++)
            if (copy->dims[d].rvar == c->job->vars.at[v].rvar) {
                confine_to_tile(c->pl, c->job, v, &copy->dims[d]);
                reader->motion.of[d] = tile_motion(c->pl->terms, v);
                reader->stepped |= 1U << d;
            }
    copy->schedule.depth = reader->stepped ? c->job->phase->depth : copy->schedule.depth;
    copy->notes->preset |= reader->stepped;
}

/* `motion` is by the dimensions of `s`, or of the array that it writes. */
static void fill_copy(struct copier *c, struct statement *copy, struct statement *s, const struct motion *motion)
{
    struct planner *pl = c->pl;
    struct reader reader = {.copier = c, .original = s, .copy = copy};
    const struct statement *indexed = s->target ? s->target : s;
    for (int d = 0; d < s->dim_count; d++) {
        reader.motion.of[d] = index_const(pl->terms, 0);
        for (int i = 0; i < indexed->rank; i++)
            reader.motion.of[d] =
                indexed->dims[i].func_dim == s->dims[d].func_dim ? motion->of[i] : reader.motion.of[d];
    }
    copy->definition = s->definition;
    copy->dim_count = s->dim_count;
    copy->port = s->port;
    copy->is_recurrence = s->is_recurrence;
    copy->schedule.is_systolic = s->schedule.is_systolic;

    copy->notes->preset = s->port && !s->port->in_memory ? UINT32_MAX : 0;
    copy->is_order_free = s->is_order_free;
    copy->is_sum = s->is_sum;
    copy->values = copied_terms(pl, s->values, s->value_count);
    copy->starts = copied_terms(pl, s->starts, s->value_count);
    copy->place = copied_terms(pl, s->place, indexed->rank);
    copy->guard = s->guard;
    copy->fixed = s->fixed;
    VEC_EACH(tally, s->tallies)
        VEC_PUSH(pl->arena, copy->tallies, tally);
    if (s->kind == STATEMENT_REDUCE && s->definition == c->job->stepped &&
        copy->schedule.depth == c->job->phase->tile_depth)
        confine_steps(&reader);
    VEC_EACH(writer, s->scatters) {
        struct statement *own = bare_copy(pl, writer, writer->kind, writer->value_count, writer->types);
        own->target = copy;
        own->schedule.depth = copy->schedule.depth;
        VEC_PUSH(pl->arena, copy->scatters, own);
        fill_copy(c, own, writer, motion);
    }
    statement_rewrite(pl, copy, &(struct rewriter){.terms = pl->terms, .before = copy_read, .context = &reader});
}

/* What each part of a tiled reduction reads is copied apart from what the tile reads once. */
static struct statement *copy_of(struct copier *c, struct statement *s, int value, int depth,
                                 const struct motion *motion)
{
    bool is_loaded = job_loads(c->scratches, c->job, s);
    int key[3 + MAX_DIMS] = {s->id, is_loaded ? value : 0, depth};
    for (int d = 0; d < s->rank; d++)
        key[3 + d] = motion->of[d]->id;
    void **slot = map_slot(c->pl->arena, &c->copies, key, sizeof key);
    if (*slot)
        return *slot;
    struct statement *copy = *slot = is_loaded ? scratch_statement(c, s, value, STATEMENT_INPUT)
                                               : bare_copy(c->pl, s, s->kind, s->value_count, s->types);
    copy->schedule.depth = depth;
    if (!is_loaded)
        fill_copy(c, copy, s, motion);
    return copy;
}

/* The dimension of one of the job's results that its variable `v` tiles. */
static int result_dim(const struct copier *c, const struct statement *result, int v)
{
    return tied_dim(c->pl, c->job->ties, c->job->results.at[0], c->job->vars.at[v].dim, result);
}

static void add_root(struct copier *c, const struct statement *result, struct statement *root)
{
    struct job *job = c->job;
    root->notes->preset = UINT32_MAX;
    root->schedule.depth = job->phase->tile_depth;
    for (int v = job->step_count; v < job->vars.count; v++)
        confine_to_tile(c->pl, job, v, &root->dims[result_dim(c, result, v)]);
    VEC_PUSH(c->pl->arena, job->roots, root);
}

void copy_for_tiles(struct planner *pl, const struct scratches *scratches, struct job *job)
{
    struct copier c = {.pl = pl, .scratches = scratches, .job = job};
    job->roots = (statement_list){0};
    VEC_EACH(result, job->results) {
        struct motion motion = {0};
        for (int d = 0; d < result->rank; d++)
            motion.of[d] = index_const(pl->terms, 0);
        for (int v = job->step_count; v < job->vars.count; v++)
            motion.of[result_dim(&c, result, v)] = tile_motion(pl->terms, v);
        struct statement *copy = copy_of(&c, result, 0, job->phase->tile_depth, &motion);
        if (result->kind == STATEMENT_OUTPUT)
            add_root(&c, result, copy);
        for (int i = 0; i < result->value_count && result->kind != STATEMENT_OUTPUT; i++) {
            struct statement *root = scratch_statement(&c, result, i, STATEMENT_OUTPUT);
            root->values = copied_terms(pl, (struct term *[]){term_read_here(pl->terms, copy, i)}, 1);
            add_root(&c, result, root);
        }
    }
}
