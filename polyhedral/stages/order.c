/* Orders each statement's loops.
 *
 * A reduction follows the order in which its data arrives where it can. One whose step takes many clocks, as a float
 * addition does, gets other points' steps in between, so that the pipeline is full and no sum is reordered. */
#include "polyhedral/stages/parts.h"

#include <string.h>

/* Partial results in a RAM take so many steps to come round. */
enum { FEWEST_TURNS = 4 };

static int64_t beats_of(struct planner *pl, const struct dim *dim)
{
    return ceil_div(dim_extent(pl, dim), dim->lanes);
}

/* The independent steps that hide the statement's recurrence. */
static int64_t steps_wanted(struct planner *pl, const struct statement *s)
{
    enum { THROUGH_MEMORY = 2 }; /* clocks to write a partial result and read it back */
    int64_t chain = 1;
    for (int d = 0; d < s->dim_count; d++)
        chain *= s->dims[d].whole_lo ? s->dims[d].lanes : 1;
    int latency = recurrence_latency(pl, s);
    if (latency)
        return (latency + THROUGH_MEMORY) * (s->schedule.jumps ? JUMPING_PACE : chain);
    return s->schedule.is_systolic && chain > 1 ? 2 * chain + 2 : 1;
}

static bool is_reduced(const struct statement *s, int d)
{
    return d >= s->rank && s->dims[d].rvar;
}

/* The first `inner` pure dimensions, then the reduction variables, then the other pure dimensions. The pure ones come
 * in the order `pure`, in which reduction variables are passed over; or in their own, if that is NULL. */
static void nest(struct statement *s, const int *pure, int inner)
{
    int at = 0;
    for (int group = 0; group < 3; group++)
        for (int i = 0, seen = 0; i < s->dim_count; i++) {
            int d = pure && group != 1 ? pure[i] : i;
            if (group == (is_reduced(s, d) ? 1 : seen++ < inner ? 0 : 2))
                s->schedule.order[at++] = d;
        }
}

static int64_t steps_between(struct planner *pl, const struct statement *s, const int *order)
{
    int64_t steps = 1;
    for (int i = 0; i < s->dim_count && !is_reduced(s, order[i]) && steps < FAR_AWAY; i++)
        steps *= beats_of(pl, &s->dims[order[i]]);
    return steps;
}

/* The dimensions of `s` in the order in which a read takes them from its source. A scatter's further pure dimensions go
 * inside those. Returns whether that is all of them. */
static bool order_of_read(struct planner *pl, struct statement *s, const struct term *read, int *order)
{
    const struct statement *source = read->source;
    int count = 0;
    for (int d = 0; d < s->dim_count && s->target; d++)
        if (!is_reduced(s, d) && !(read->coords >> d & 1))
            order[count++] = d;
    if (count + read->count != s->dim_count || !read_can_stream(pl, s, read))
        return false;
    for (int i = 0; i < source->dim_count; i++)
        if (source->schedule.order[i] < source->rank && read_stride(pl, s, read, source->schedule.order[i])->dim >= 0)
            order[count++] = read_stride(pl, s, read, source->schedule.order[i])->dim;
    return count == s->dim_count;
}

/* Takes the order of a source that has a point for each step, so that the two can fuse. */
static bool follow_source(struct planner *pl, struct statement *s, int64_t wanted)
{
    VEC_EACH(read, s->reads) {
        int order[MAX_DIMS];
        if (!reads_itself(s, read) && read->count && order_of_read(pl, s, read, order) &&
            steps_between(pl, s, order) >= wanted && !schedule_breaks(pl, s, (struct schedule_trial){.order = order})) {
            memcpy(s->schedule.order, order, sizeof *order * (size_t)s->dim_count);
            return true;
        }
    }
    return false;
}

/* ---- Strip-mining ---- */

struct strip {
    struct statement *s;
    int dim;
    int64_t size;
    struct term *lo;
    bool is_own; /* the statement's own terms are being rewritten */
};

static struct term *read_in_strips(struct rewriter *r, struct term *term)
{
    const struct strip *strip = r->context;
    struct terms *t = r->terms;
    if (term->kind != TERM_READ || term->source != strip->s)
        return NULL;
    struct term *args[MAX_DIMS];
    struct term prototype = *term;
    memcpy(args, term->args, sizeof(struct term *) * (size_t)term->count);
    struct term *index = args[strip->dim];
    struct term *offset = index_sub(t, index, strip->lo);
    args[strip->dim] = strip->is_own ? term_leaf(t, TERM_COORD, strip->dim) : index_mod(t, offset, strip->size);
    args[prototype.count] =
        strip->is_own ? term_leaf(t, TERM_COORD, prototype.count) : index_div(t, offset, strip->size);
    prototype.count++;
    return term_like(t, &prototype, args);
}

static bool is_read_with_fill(struct planner *pl, const struct statement *s, int dim)
{
    VEC_EACH(reader, pl->statements)
        VEC_EACH(read, reader->reads)
            if (read->source == s && read->args[dim]->kind == TERM_BOUNDARY &&
                read->args[dim]->index == BOUNDARY_CONSTANT)
                return true;
    return false;
}

/* Cuts pure dimension `d` into strips of at least `beats`. The strips' numbers become the last pure dimension. */
static bool strip_mine(struct planner *pl, struct statement *s, int d, int64_t beats)
{
    struct terms *t = pl->terms;
    struct dim whole = s->dims[d];
    int64_t strips = beats_of(pl, &whole) / beats;
    if (strips < 2 || s->rank == MAX_RANK || s->dim_count == MAX_DIMS || is_read_with_fill(pl, s, d))
        return false;
    struct strip strip = {s, d, ceil_div(beats_of(pl, &whole), strips) * whole.lanes, whole.lo, false};
    struct term *coords[MAX_DIMS];
    for (int i = 0; i < s->dim_count; i++)
        coords[i] = term_leaf(t, TERM_COORD, i < s->rank ? i : i + 1);
    struct term *offset =
        index_add(t, term_leaf(t, TERM_COORD, d), index_times(t, term_leaf(t, TERM_COORD, s->rank), strip.size));
    coords[d] = term_boundary(t, BOUNDARY_NONE, index_add(t, whole.lo, offset), whole.lo, whole.hi);
    struct rewriter renumber = substitution(t, coords);
    statement_rewrite(pl, s, &renumber);
    /* The last strip may reach past the end. */
    for (int i = 0; i < s->tallies.count; i++)
        s->tallies.at[i].guard =
            term_and(t, s->tallies.at[i].guard, term_le(t, index_add(t, whole.lo, offset), whole.hi));
    VEC_EACH(reader, pl->statements) {
        strip.is_own = reader == s;
        statement_rewrite(pl, reader, &(struct rewriter){.terms = t, .after = read_in_strips, .context = &strip});
    }
    memmove(&s->dims[s->rank + 1], &s->dims[s->rank], sizeof whole * (size_t)(s->dim_count++ - s->rank));
    struct dim *inner = &s->dims[d];
    struct dim *outer = &s->dims[s->rank++];
    inner->lo = inner->base = index_const(t, 0);
    inner->hi = index_const(t, strip.size - 1);
    inner->range = (struct range){0, strip.size - 1};
    *outer = *inner;
    outer->name = arena_format(pl->arena, "%s_strip", whole.name);
    outer->func_dim = -1;
    outer->lanes = 1;
    outer->skew = 0;
    outer->hi = solver_simplify(pl->solver, index_div(t, index_sub(t, whole.hi, whole.lo), strip.size), NULL);
    outer->range.hi = dim_extent(pl, outer) - 1;
    return true;
}

/* ---- Default orders ---- */

/* Where a loop has only a few tiles, the last one is much of the work. So the order must suit that one. */
static int64_t beats_in_edge_tile(struct planner *pl, const struct dim *dim)
{
    enum { FEW_TILES = 2 };
    int64_t tile[MAX_DIMS] = {0};
    bool is_edge = false;
    for (int v = 0; v < pl->phase->depth; v++)
        if (dim->hi->tiles >> v & 1 && pl->phase->loops[v].range.hi < FEW_TILES) {
            tile[v] = (int64_t)pl->phase->loops[v].range.hi;
            is_edge = true;
        }
    int64_t span = (int64_t)term_value(&(struct term_point){.tile = tile}, index_sub(pl->terms, dim->hi, dim->lo));
    return is_edge ? MAX(span, 0) / dim->lanes + 1 : beats_of(pl, dim);
}

/* The source of a scan keeps rows for that scan's strips anyway. A reduction of the same source takes strips of that
 * size, so that the two share their waits. */
static int64_t strip_steps(struct planner *pl, const struct statement *s)
{
    int64_t steps = s->schedule.steps_wanted;
    VEC_EACH(scan, pl->statements) {
        if (!scan->is_recurrence || scan->rank != 2 || !scan->dims[0].whole_lo || scan->dims[1].whole_lo)
            continue;
        VEC_EACH(theirs, scan->reads)
            VEC_EACH(own, s->reads)
                if (own->source == theirs->source && own->count == 2 && s->rank == 1 && own->args[1]->coords == 1)
                    steps = MAX(steps, steps_wanted(pl, scan));
    }
    return steps;
}

/* An array is folded along its outermost pure dimension, so that one stays outside if there is another. */
static void order_scatter(struct planner *pl, struct statement *s, const int *pure)
{
    int inner = 0, pure_count = 0;
    for (int d = 0; d < s->dim_count; d++)
        pure_count += !is_reduced(s, d);
    if (pure_count == s->dim_count || s->schedule.jumps ||
        follow_source(pl, s, pure_count > 1 ? s->schedule.steps_wanted : 1))
        return;
    while (inner < pure_count - 1 && steps_between(pl, s, s->schedule.order) < s->schedule.steps_wanted)
        nest(s, pure, ++inner);
}

/* Whether a reduction takes its source a block at a time, along the outermost of several dimensions. */
static bool takes_rows_of_blocks(struct planner *pl, const struct statement *s, int outermost)
{
    struct sweep sweep;
    for (int r = s->rank; r < s->dim_count && s->rank > 1 && phase_is_streaming(pl->phase); r++)
        VEC_EACH(read, s->reads)
            if (sweep_find(pl, read, r, 1U << outermost, &sweep) && sweep.stride >= dim_extent(pl, &s->dims[r]))
                return true;
    return false;
}

static void order_reduction(struct planner *pl, struct statement *s, const int *pure, bool is_directed)
{
    int64_t wanted = s->schedule.steps_wanted;
    /* A tile's partial results are all kept anyway. */
    if (s->schedule.depth > pl->phase->tile_depth || (s->schedule.is_systolic && !phase_is_streaming(pl->phase))) {
        nest(s, NULL, s->rank);
        return;
    }
    if (!s->schedule.is_systolic && !s->schedule.jumps && follow_source(pl, s, wanted))
        return;
    int order[MAX_DIMS] = {0};
    int inner = 0, count = 0;
    for (int i = 0; i < s->dim_count; i++)
        if (pure[i] < s->rank)
            order[count++] = pure[i];
    for (int d = s->rank; d < MAX_DIMS; d++)
        order[d] = d;
    /* The blocks of a row then take turns, so that each row of the source is needed only once. */
    if (s->rank && !is_directed && takes_rows_of_blocks(pl, s, order[s->rank - 1]) &&
        beats_of(pl, &s->dims[order[0]]) >= FEWEST_TURNS)
        wanted = MAX(wanted, FEWEST_TURNS);
    for (int64_t steps = 1; inner < s->rank && steps < wanted; inner++) {
        /* With the outermost dimension inside, nothing could be folded. */
        if (inner == s->rank - 1 && !is_directed)
            strip_mine(pl, s, order[inner], ceil_div(strip_steps(pl, s), steps));
        steps *= beats_in_edge_tile(pl, &s->dims[order[inner]]);
        steps = MAX(steps, s->dims[s->rank - 1].func_dim < 0 ? wanted : 0);
    }
    nest(s, order, inner);
}

/* Within a recurrence, only points that do not read each other can take turns in a reduction. */
static void order_inner_reduction(struct planner *pl, struct statement *s)
{
    int64_t steps = 1;
    for (int inner = 1; inner <= array_carrier(s) && steps < s->schedule.steps_wanted; inner++) {
        nest(s, NULL, inner);
        if (schedule_breaks(pl, s, (struct schedule_trial){.order = s->schedule.order})) {
            nest(s, NULL, inner - 1);
            return;
        }
        steps *= beats_of(pl, &s->dims[inner - 1]);
    }
}

/* A slow scan along rows takes a strip of rows at a time, if the rows that this buffers are not too many. */
static void order_scan(struct planner *pl, struct statement *s)
{
    if (s->rank < 2 || !s->dims[0].whole_lo || s->dims[1].whole_lo || !recurrence_latency(pl, s))
        return;
    int64_t wanted = s->schedule.steps_wanted;
    double rows = (double)MIN(2 * dim_extent(pl, &s->dims[1]), 5 * wanted);
    double bits = rows * (double)dim_extent(pl, &s->dims[0]) * statement_bits(s);
    if (2 * bits > (double)pl->options.memory_bits) {
        plan_note(
            pl,
            "'%s' waits for its own result at each point: interleaving rows would take %.0f bits, which is over half "
            "of the memory allowed",
            s->definition->text, bits);
        return;
    }
    if (s->rank == 2 && !strip_mine(pl, s, 1, wanted) && beats_of(pl, &s->dims[1]) >= 2 * wanted)
        return;
    nest(s, NULL, s->rank);
    s->schedule.order[0] = 1;
    s->schedule.order[1] = 0;
}

/* The hint names the first two loops that carry dependences and have changed places. */
static bool refuse_order(struct planner *pl, const struct directive *directive, const struct statement *s)
{
    int inner = -1;
    int outer = -1;
    for (int i = 0; i < s->dim_count && inner < 0; i++) {
        int d = s->schedule.order[i];
        if (s->dims[d].whole_lo)
            *(d < outer ? &inner : &outer) = d;
    }
    if (inner < 0)
        return diag_error(pl->diag, directive->where, "%s would change the result of '%s'", directive->text,
                          s->definition->text);
    if (s->is_recurrence)
        diag_error(pl->diag, directive->where,
                   "%s would change the result: '%s' reads ahead along '%s' in earlier rows", directive->text,
                   s->definition->text, s->dims[inner].name);
    else
        diag_error(pl->diag, directive->where,
                   "%s would change the result: each step of '%s' depends on the one before", directive->text,
                   s->definition->text);
    return diag_hint(pl->diag, "keep '%s' inside '%s'%s", s->dims[inner].name, s->dims[outer].name,
                     s->is_recurrence ? "" : "; pure variables can go anywhere");
}

/* The variables named take, in their new order, the places that they had. */
static bool reorder(struct planner *pl, const struct directive *directive, struct statement *s)
{
    int named[MAX_DIMS];
    int count = 0;
    uint32_t mask = 0;
    VEC_EACH(var, directive->vars) {
        int d = directive_dim(directive, &var, s);
        if (d >= 0 && !(mask >> d & 1)) {
            named[count++] = d;
            mask |= 1U << d;
        }
    }
    for (int i = 0, next = 0; i < s->dim_count && next < count; i++)
        if (mask >> s->schedule.order[i] & 1)
            s->schedule.order[i] = named[next++];
    return !schedule_breaks(pl, s, (struct schedule_trial){.order = s->schedule.order}) ||
           refuse_order(pl, directive, s);
}

bool order_loops(struct planner *pl)
{
    dim_order *orders = orders_from_ports(pl);
    VEC_EACH(s, pl->statements) {
        const struct directive *directive = s->port ? NULL : directive_for(pl, DIRECTIVE_REORDER, s->func);
        s->schedule.steps_wanted = steps_wanted(pl, s);
        const int *pure = orders[s->id];
        bool is_free = !directive && !statement_reads_ahead(s) && !s->tallies.count &&
                       !(s->is_recurrence && s->kind == STATEMENT_REDUCE);
        for (int d = 0; d < s->dim_count && !is_free; d++)
            orders[s->id][d] = d;
        nest(s, pure, 0);
        if (s->kind == STATEMENT_SCATTER)
            order_scatter(pl, s, pure);
        else if (s->kind == STATEMENT_REDUCE && s->is_recurrence)
            order_inner_reduction(pl, s);
        else if (s->kind == STATEMENT_REDUCE)
            order_reduction(pl, s, pure, directive != NULL);
        else if (s->is_recurrence && !directive && !statement_reads_ahead(s))
            order_scan(pl, s);
        if (directive && !reorder(pl, directive, s))
            return false;
    }
    return diag_ok(pl->diag);
}
