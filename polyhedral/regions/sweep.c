/* Turns integer reductions over windows and blocks into statements that take each point of their source once.
 *
 * The order of such a reduction is free, so its variables are taken one at a time. Along each, a block is a scan that
 * starts afresh with every block. A long sum is a running one, which adds the point that enters the window and takes
 * away the one that leaves. A long minimum or maximum is made of windows that double in length. All of these fuse with
 * their source, and keep its pace.
 *
 * A scatter over blocks, such as a histogram for each cell, is likewise made to walk its source's points in order. */
#include "polyhedral/regions/regions.h"

#include <string.h>

struct sweeper {
    struct planner *pl;
    struct statement *s;
    enum op op;
    struct term *value;        /* what is still to be reduced */
    struct dim dims[MAX_RANK]; /* the points at which that is needed */
    struct window {
        int64_t stride, lo, hi; /* point x needs those from stride * x + lo to stride * x + hi; no stride once done */
    } windows[MAX_RANK];
    int made;
};

static struct term *coordinate(const struct sweeper *sw, int d)
{
    return term_leaf(sw->pl->terms, TERM_COORD, d);
}

static struct term *term_at(const struct sweeper *sw, struct term *term, int d, struct term *index)
{
    struct term *coords[MAX_RANK];
    for (int i = 0; i < sw->s->rank; i++)
        coords[i] = i == d ? index : coordinate(sw, i);
    return term_substitute(sw->pl->terms, term, coords);
}

static struct term *value_beyond(const struct sweeper *sw, int d, int64_t offset)
{
    return term_at(sw, sw->value, d, index_plus(sw->pl->terms, coordinate(sw, d), offset));
}

static struct term *joined(const struct sweeper *sw, struct term *a, struct term *b)
{
    return term_op(sw->pl->terms, sw->op, a->type, a, b, NULL);
}

static void set_bounds(struct planner *pl, struct dim *dim, struct term *lo, struct term *hi)
{
    struct range first, last;
    solver_range(pl->solver, lo, NULL, &first);
    solver_range(pl->solver, hi, NULL, &last);
    dim->lo = lo;
    dim->hi = hi;
    dim->range = (struct range){first.lo, last.hi};
}

/* ---- New statements ---- */

static struct statement *statement_over_dims(struct sweeper *sw)
{
    return statement_beside(sw->pl, sw->s, arena_format(sw->pl->arena, "part%d", sw->made + 1), sw->s->types[0],
                            sw->dims);
}

/* The indices through which a term sees coordinate d, and the coordinate itself if it sees it otherwise. */
static void collect_indices(struct planner *pl, struct term *term, int d, struct map *seen, term_list *indices)
{
    void **slot = map_slot(pl->arena, seen, &term->id, sizeof term->id);
    if (*slot || !(term->coords >> d & 1))
        return;
    *slot = term;
    if (term->kind == TERM_COORD || (term->kind == TERM_BOUNDARY && !(term->uses & USES_DATA)))
        VEC_PUSH(pl->arena, *indices, term);
    else
        for (int i = 0; i < term->count; i++)
            collect_indices(pl, term->args[i], d, seen, indices);
}

/* Beyond a picture's border a value stays the same. Gives the innermost coordinate that has the value of the region's
 * first, or with `is_end` of its last. */
static struct term *steady_edge(struct sweeper *sw, struct statement *s, struct term *value, int d, bool is_end)
{
    struct planner *pl = sw->pl;
    struct terms *t = pl->terms;
    struct term *edge = is_end ? s->dims[d].hi : s->dims[d].lo;
    struct term *differs = term_truth(t, false);
    term_list indices = {0};
    collect_indices(pl, value, d, &(struct map){0}, &indices);
    VEC_EACH(index, indices) {
        struct term *form = index_form(pl, s, index);
        if (form->coords != 1U << d || form->uses & USES_UNKNOWN || edge->tiles)
            return edge;
        /* All points outside a constant boundary are alike. */
        if (form->kind == TERM_BOUNDARY && form->index == BOUNDARY_CONSTANT)
            form = index_min(t, index_max(t, form->args[0], index_plus(t, form->args[1], -1)),
                             index_plus(t, form->args[2], 1));
        form = term_unconfined(t, form);
        differs = term_or(t, differs, term_not(t, term_eq(t, form, term_at(sw, form, d, edge))));
    }
    struct range depths;
    struct term *depth = index_times(t, index_sub(t, coordinate(sw, d), edge), is_end ? -1 : 1);
    if (!solver_range(pl->solver, depth, term_and(t, statement_domain(pl, s, 1U << d), differs), &depths))
        return edge;
    struct term *steady = index_plus(t, edge, (int64_t)(is_end ? 1 - depths.lo : depths.lo - 1));
    bool leaves_region =
        solver_possible(pl->solver, term_not(t, term_between(t, steady, s->dims[d].lo, s->dims[d].hi)));
    return leaves_region ? edge : steady;
}

/* Makes the statement what is still to be reduced. It is not computed where that only repeats its edge, but along
 * `kept`. `inputs` is all that its value depends on, but for its own earlier points. */
static void adopt(struct sweeper *sw, struct statement *s, struct term *inputs, int kept)
{
    struct terms *t = sw->pl->terms;
    struct term *args[MAX_RANK];
    for (int d = 0; d < s->rank; d++) {
        struct dim *dim = &s->dims[d];
        args[d] = coordinate(sw, d);
        for (int is_end = 0; is_end <= 1 && d != kept; is_end++) {
            struct term *edge = steady_edge(sw, s, inputs, d, is_end);
            set_bounds(sw->pl, dim, is_end ? dim->lo : edge, is_end ? edge : dim->hi);
        }
        if (d != kept && (dim->lo != sw->dims[d].lo || dim->hi != sw->dims[d].hi))
            args[d] = term_boundary(t, BOUNDARY_NONE, index_min(t, index_max(t, args[d], dim->lo), dim->hi), dim->lo,
                                    dim->hi);
    }
    statement_rewrite(sw->pl, s, &(struct rewriter){.terms = t});
    sw->value = term_read(t, s, 0, args);
    sw->made++;
}

/* Of `count` values like the present one, joined. */
static struct bounds bounds_of_many(struct sweeper *sw, int64_t count, int64_t least_count)
{
    struct range own = term_bounds(sw->pl, statement_over_dims(sw), sw->value).range;
    struct range all = type_range(sw->value->type);
    if (sw->op == OP_MIN || sw->op == OP_MAX)
        return bounds_of_range(own);
    struct range sum = {MIN(own.lo * count, own.lo * least_count), MAX(own.hi * count, own.hi * least_count)};
    if (sw->op != OP_ADD)
        sum = sw->op == OP_MUL ? all : type_range(type_of_kind(own.lo < 0 ? SL_INT : SL_UINT, range_bits(own)));
    return bounds_of_range(all.lo <= sum.lo && sum.hi <= all.hi ? sum : all);
}

static void store(struct sweeper *sw, struct term *value)
{
    struct statement *s = statement_over_dims(sw);
    s->values[0] = value;
    s->bounds[0] = term_bounds(sw->pl, s, value);
    adopt(sw, s, value, -1);
}

/* Makes `s` a scan along d, and returns its value at the point before. */
static struct term *begin_scan(struct sweeper *sw, struct statement *s, int d)
{
    struct terms *t = sw->pl->terms;
    struct dim *dim = &s->dims[d];
    s->is_recurrence = true;
    dim->whole_lo = dim->lo;
    dim->whole_hi = dim->hi;
    dim->distance = 1;
    struct term *before = term_boundary(t, BOUNDARY_NONE, index_plus(t, coordinate(sw, d), -1), dim->lo, dim->hi);
    return term_at(sw, term_read_here(t, s, 0), d, before);
}

/* ---- One variable. Each form leaves the window's result at the coordinate of its last point. ---- */

static void scan_blocks(struct sweeper *sw, int d)
{
    struct terms *t = sw->pl->terms;
    struct window w = sw->windows[d];
    struct statement *s = statement_over_dims(sw);
    struct term *value = sw->value;
    struct term *starts =
        term_eq(t, index_mod(t, index_plus(t, coordinate(sw, d), -w.lo), w.stride), index_const(t, 0));
    struct term *before = begin_scan(sw, s, d);
    s->bounds[0] = bounds_of_many(sw, w.stride, 1);
    s->values[0] = sw->op == OP_ADD ? joined(sw, term_select(t, starts, term_const(t, value->type, 0), before), value)
                                    : term_select(t, starts, value, joined(sw, before, value));
    adopt(sw, s, value, d);
}

/* The sum starts where the whole window has one value. What would lie before that is taken to have it too. */
static void run_sum(struct sweeper *sw, int d, int64_t length)
{
    struct planner *pl = sw->pl;
    struct terms *t = pl->terms;
    struct statement *s = statement_over_dims(sw);
    struct term *enters = sw->value;
    sl_type type = enters->type;
    struct term *first_needed = index_plus(t, s->dims[d].lo, length - 1);
    struct term *start =
        solver_simplify(pl->solver, index_min(t, steady_edge(sw, s, enters, d, false), first_needed), NULL);
    set_bounds(pl, &s->dims[d], start, s->dims[d].hi);
    struct term *leaves = term_at(sw, enters, d, index_max(t, index_plus(t, coordinate(sw, d), -length), start));
    struct term *starts = term_le(t, coordinate(sw, d), start);
    struct term *whole = term_op(t, OP_MUL, type, enters, term_const(t, type, value_wrap(type, length)), NULL);
    struct term *change = term_select(t, starts, whole, term_op(t, OP_SUB, type, enters, leaves, NULL));
    s->bounds[0] = bounds_of_many(sw, length, length);
    s->values[0] = joined(sw, term_select(t, starts, term_const(t, type, 0), begin_scan(sw, s, d)), change);
    adopt(sw, s, enters, d);
}

/* Joins the points at `count` distances, `step` apart. */
static void join_points(struct sweeper *sw, int d, int64_t count, int64_t step)
{
    struct term *all = sw->value;
    for (int64_t i = 1; i < count; i++)
        all = joined(sw, all, value_beyond(sw, d, -i * step));
    set_bounds(sw->pl, &sw->dims[d], index_plus(sw->pl->terms, sw->dims[d].lo, (count - 1) * step), sw->dims[d].hi);
    store(sw, all);
}

/* Of one iteration of dimension d. */
static double points_inside(struct sweeper *sw, int d)
{
    return statement_points(sw->pl, statement_over_dims(sw), d);
}

/* A running sum has two adders, and keeps its own last row and two more of its source. */
static bool is_running_cheaper(struct sweeper *sw, int d, int64_t length)
{
    double bits = range_bits(bounds_of_many(sw, 1, 1).range),
           sum_bits = range_bits(bounds_of_many(sw, length, length).range);
    double tree = LUT_COST * (double)(length - 1) * (2 * bits + 1);
    return LUT_COST * 4 * sum_bits + points_inside(sw, d) * (sum_bits + 2 * bits) < tree;
}

/* A value that is read at several points is kept, unless its sources are so much narrower that it pays to work it out
 * again. */
static void store_if_cheaper(struct sweeper *sw, int d, int64_t length, int64_t reads)
{
    struct statement *s = statement_over_dims(sw);
    s->values[0] = sw->value;
    statement_rewrite(sw->pl, s, &(struct rewriter){.terms = sw->pl->terms});
    double extra_bits = range_bits(term_bounds(sw->pl, s, sw->value).range);
    VEC_EACH(read, s->reads)
        extra_bits -= read->source->kind == STATEMENT_TABLE ? 0 : range_bits(read->source->bounds[read->index].range);
    bool can_stream = true;
    VEC_EACH(read, s->reads)
        can_stream &= read->source->kind == STATEMENT_TABLE || read_can_stream(sw->pl, s, read);
    if (!can_stream || extra_bits * (double)length * points_inside(sw, d) < (double)(reads - 1) * logic_cost(sw->pl, s))
        store(sw, sw->value);
}

static void reduce_along(struct sweeper *sw, int d)
{
    struct terms *t = sw->pl->terms;
    struct window w = sw->windows[d];
    int64_t length = w.hi - w.lo + 1;
    bool is_idempotent = sw->op == OP_MIN || sw->op == OP_MAX || sw->op == OP_AND || sw->op == OP_OR;
    bool runs = sw->op == OP_ADD && is_running_cheaper(sw, d, length);
    if (w.stride < length)
        store_if_cheaper(sw, d, length, runs || is_idempotent ? 2 : length);
    if (w.stride >= length)
        scan_blocks(sw, d);
    else if (runs)
        run_sum(sw, d, length);
    else if (!is_idempotent)
        join_points(sw, d, length, 1);
    else
        for (int64_t done = 1; done < length; done = MIN(2 * done, length))
            join_points(sw, d, 2, MIN(done, length - done));
    sw->value = term_at(sw, sw->value, d, index_plus(t, index_times(t, coordinate(sw, d), w.stride), w.hi));
    sw->dims[d] = sw->s->dims[d];
    sw->windows[d].stride = 0;
}

/* ---- Whole statements ---- */

/* The points that a window covers in all, for the points of `pure`. */
static void widen_dim(struct planner *pl, struct dim *dim, const struct dim *pure, struct window w)
{
    struct terms *t = pl->terms;
    dim->base = index_times(t, pure->base, w.stride);
    set_bounds(pl, dim, index_plus(t, index_times(t, pure->lo, w.stride), w.lo),
               index_plus(t, index_times(t, pure->hi, w.stride), w.hi));
}

static bool window_of(const struct dim *rvar, struct sweep sweep, struct window *w)
{
    int64_t lo = 0, hi = 0;
    bool is_fixed = term_is_number(rvar->lo, &lo) && term_is_number(rvar->hi, &hi) && rvar->lo == rvar->whole_lo &&
                    rvar->hi == rvar->whole_hi;
    *w = (struct window){sweep.stride, sweep.sign > 0 ? lo : -hi, sweep.sign > 0 ? hi : -lo};
    return is_fixed;
}

static bool find_windows(struct sweeper *sw)
{
    struct statement *s = sw->s;
    struct terms *t = sw->pl->terms;
    struct term *coords[MAX_DIMS];
    uint32_t pure = (1U << s->rank) - 1;
    memcpy(sw->dims, s->dims, sizeof sw->dims);
    for (int d = 0; d < s->rank; d++)
        coords[d] = coordinate(sw, d);
    for (int r = s->rank; r < s->dim_count; r++) {
        struct sweep sweep;
        if (!sweep_find(sw->pl, sw->value, r, pure, &sweep) || !window_of(&s->dims[r], sweep, &sw->windows[sweep.pure]))
            return false;
        sw->value = sweep_joined(t, sw->value, r, sweep);
        widen_dim(sw->pl, &sw->dims[sweep.pure], &s->dims[sweep.pure], sw->windows[sweep.pure]);
        coords[r] = coords[sweep.pure];
        pure &= ~(1U << sweep.pure);
    }
    sw->value = term_substitute(t, sw->value, coords);
    /* A value that some dimension does not change is better reduced from an array than made again for each. */
    return sw->value->coords == (1U << s->rank) - 1;
}

/* Blocks come first, from the inside out, since they leave fewer points. Windows go from the outside in, so that line
 * buffers hold the narrowest values. */
static bool sweep_reduction(struct planner *pl, struct statement *s)
{
    struct terms *t = pl->terms;
    struct sweeper sw = {.pl = pl, .s = s};
    sw.value = step_operand(t, s->values[0], term_partial(t, s->types[0], 0), &sw.op);
    if (!sw.value || s->starts[0]->coords >> s->rank || !find_windows(&sw))
        return false;
    for (int d = 0; d < s->rank; d++)
        if (sw.windows[d].stride > sw.windows[d].hi - sw.windows[d].lo)
            reduce_along(&sw, d);
    for (int d = MAX_RANK - 1; d >= 0; d--)
        if (sw.windows[d].stride)
            reduce_along(&sw, d);
    s->kind = STATEMENT_MAP;
    s->dim_count = s->rank;
    s->values = arena_copy(pl->arena, (struct term *[]){joined(&sw, s->starts[0], sw.value)}, sizeof(struct term *));
    s->starts = NULL;
    s->is_order_free = s->is_sum = false;
    statement_rewrite(pl, s, &(struct rewriter){.terms = t});
    return true;
}

/* Replaces variable r and the pure variable whose block it sweeps by one that walks both. */
static bool collapse(struct planner *pl, struct statement *s, int r, const struct term *read)
{
    struct terms *t = pl->terms;
    struct sweep sweep;
    struct window w;
    uint32_t pure = 0;
    for (int d = 0; d < s->dim_count; d++)
        pure |= (uint32_t)!s->dims[d].rvar << d;
    if (!sweep_find(pl, (struct term *)read, r, pure, &sweep) || !window_of(&s->dims[r], sweep, &w) || sweep.sign < 0 ||
        w.stride != w.hi - w.lo + 1)
        return false;
    struct term *coords[MAX_DIMS];
    for (int d = 0; d < s->dim_count; d++)
        coords[d] = term_leaf(t, TERM_COORD, d);
    coords[r] = sweep_joined(t, coords[r], r, sweep);
    struct rewriter join = substitution(t, coords);
    statement_rewrite(pl, s, &join);
    for (int d = 0; d < s->dim_count; d++)
        coords[d] = term_leaf(t, TERM_COORD, d - (d > sweep.pure));
    coords[sweep.pure] = index_div(t, index_plus(t, coords[r], -w.lo), w.stride);
    struct dim *dim = &s->dims[r];
    widen_dim(pl, dim, &s->dims[sweep.pure], w);
    dim->whole_lo = dim->lo;
    dim->whole_hi = dim->hi;
    dim->name = s->dims[sweep.pure].name;
    dim->func_dim = s->dims[sweep.pure].func_dim;
    dim->block = w.stride;
    dim->block_end = w.hi;
    memmove(&s->dims[sweep.pure], &s->dims[sweep.pure + 1], sizeof *dim * (size_t)(--s->dim_count - sweep.pure));
    struct rewriter split = substitution(t, coords);
    statement_rewrite(pl, s, &split);
    return true;
}

static void sweep_scatter(struct planner *pl, struct statement *s)
{
    for (int r = s->dim_count - 1; r >= 0; r--) {
        r = MIN(r, s->dim_count - 1);
        bool is_done = !s->dims[r].rvar || s->dims[r].block;
        for (int i = 0; i < s->reads.count && !is_done; i++)
            is_done = !reads_itself(s, s->reads.at[i]) && collapse(pl, s, r, s->reads.at[i]);
    }
}

bool sweep_windows(struct planner *pl)
{
    bool has_changed = false;
    VEC_EACH(s, pl->statements) {
        if (s->tallies.count || s->schedule.depth > pl->phase->tile_depth || is_steered(pl, s->func))
            continue;
        if (s->kind == STATEMENT_REDUCE && s->is_order_free && s->value_count == 1)
            has_changed |= sweep_reduction(pl, s);
        else if (s->kind == STATEMENT_SCATTER && !recurrence_latency(pl, s) && !has_directive(pl, DIRECTIVE_VECTORIZE))
            sweep_scatter(pl, s);
    }
    if (has_changed)
        planner_resort(pl);
    return true;
}
