/* Makes each iteration of an approximated or watched definition count exactly once.
 *
 * A survey finds the box that the algorithm gives such a definition. Whatever the later passes do, its statements then
 * cover that box: points that a boundary rule makes alike are computed once and weigh more, and a point in the halos of
 * several tiles belongs to the first. */
#include "polyhedral/counting/counting.h"

/* The statement whose dimensions index the points that `s` writes. */
static struct statement *holder_of(struct statement *s)
{
    return s->target ? s->target : s;
}

static struct counted_domain *counted_domain_of(const struct planner *pl, const struct statement *s)
{
    return s->tallies.count ? map_get(&pl->survey->domains, &s->definition, sizeof(struct definition *)) : NULL;
}

/* ---- The survey ---- */

bool check_counted_regions(struct planner *pl)
{
    VEC_EACH(s, pl->statements)
        for (int d = 0; s->tallies.count && d < holder_of(s)->rank; d++) {
            if (holder_of(s)->dims[d].range.hi < FAR_AWAY)
                continue;
            const char *name = named_func(s->func)->name;
            diag_error(pl->diag, s->where, "'%s' is read at an index without bounds, so its points cannot be counted",
                       name);
            return diag_hint(pl->diag, "clamp the index%s",
                             s->definition->approx ? "" : ", or name the other functions in --check=f,g");
        }
    return true;
}

/* Adds the points of one instance of a function. False if they and those of the earlier instances form no box. */
static bool add_instance(struct planner *pl, struct counted_domain *counted, struct statement *s)
{
    const struct statement *holder = holder_of(s);
    bool is_first = !counted->instances++;
    for (int d = 0, next = 0; d < s->func->rank; d++) {
        struct term *fixed = s->fixed[d];
        struct term *lo = fixed ? fixed : holder->dims[next].lo;
        struct term *hi = fixed ? fixed : holder->dims[next++].hi;
        if (is_first) {
            counted->lo[d] = lo;
            counted->hi[d] = hi;
            counted->is_fixed[d] = fixed != NULL;
        } else if (counted->is_fixed[d] && fixed && term_is_number(fixed, NULL) &&
                   term_is_number(counted->lo[d], NULL)) {
            counted->lo[d] = index_min(pl->terms, counted->lo[d], fixed);
            counted->hi[d] = index_max(pl->terms, counted->hi[d], fixed);
        } else if (counted->is_fixed[d] != (fixed != NULL) || lo != counted->lo[d] || hi != counted->hi[d])
            return false;
    }
    return true;
}

static bool is_filled(struct planner *pl, const struct counted_domain *counted, int rank)
{
    double instances = 1;
    for (int d = 0; d < rank; d++) {
        int64_t span = 0;
        if (counted->is_fixed[d])
            term_is_number(index_sub(pl->terms, counted->hi[d], counted->lo[d]), &span);
        instances *= (double)span + 1;
    }
    return instances == counted->instances;
}

bool survey_counts(struct planner *pl, struct survey *survey)
{
    bool is_settled = true;
    survey->domains = (struct map){0};
    VEC_EACH(s, pl->statements) {
        if (!s->tallies.count)
            continue;
        void **slot = map_slot(pl->arena, &survey->domains, &s->definition, sizeof(struct definition *));
        *slot = *slot ? *slot : NEW(pl->arena, struct counted_domain);
        if (!add_instance(pl, *slot, s)) {
            survey->is_whole[s->func->id] = true;
            is_settled = false;
        }
    }
    VEC_EACH(s, pl->statements)
        if (s->tallies.count && !survey->is_whole[s->func->id] &&
            !is_filled(pl, counted_domain_of(pl, s), s->func->rank)) {
            survey->is_whole[s->func->id] = true;
            is_settled = false;
        }
    return is_settled;
}

bool cover_counted_boxes(struct planner *pl)
{
    VEC_EACH(s, pl->statements) {
        const struct counted_domain *counted = counted_domain_of(pl, s);
        /* A statement that the survey did not find is not needed by the algorithm, so nothing of it is counted. */
        s->tallies.count = counted ? s->tallies.count : 0;
        for (int d = 0; counted && d < holder_of(s)->rank; d++) {
            struct dim *dim = &holder_of(s)->dims[d];
            dim->counted_lo = counted->lo[dim->func_dim];
            dim->counted_hi = counted->hi[dim->func_dim];
        }
    }
    return true;
}

/* ---- The boxes, for the interpreter ---- */

static int64_t size_value(const struct term *term, const uint64_t *scalars)
{
    return (int64_t)term_value(&(struct term_point){.scalars = scalars}, term);
}

static void find_box(const void *context, const sl_func *func, const struct definition *definition,
                     const uint64_t *scalars, struct counted_box *box)
{
    const struct survey *survey = context;
    const struct counted_domain *counted = map_get(&survey->domains, &definition, sizeof(struct definition *));
    *box = (struct counted_box){.is_needed = counted != NULL};
    for (int d = 0; counted && d < func->rank; d++) {
        box->box.min[d] = size_value(counted->lo[d], scalars);
        box->box.extent[d] = size_value(counted->hi[d], scalars) - box->box.min[d] + 1;
        box->is_needed &= box->box.extent[d] > 0;
        box->tile[d] = counted->tile[d];
        box->tile_origin[d] = counted->tile[d] ? size_value(counted->tile_origin[d], scalars) : 0;
    }
}

struct counted_boxes counted_boxes_of(const struct survey *survey)
{
    return (struct counted_boxes){find_box, survey};
}

/* ---- Tiles ---- */

struct tile_change {
    int tile;
    struct term *value;
};

static struct term *change_tile(struct rewriter *r, struct term *term)
{
    const struct tile_change *change = r->context;
    return term->kind == TERM_TILE && term->index == change->tile ? change->value : NULL;
}

static struct term *in_tile(struct terms *t, struct term *term, int tile, struct term *value)
{
    return term_rewrite(
        &(struct rewriter){.terms = t, .before = change_tile, .context = &(struct tile_change){tile, value}}, term);
}

static struct term *end_of_tile_before(struct terms *t, const struct dim *dim, int tile)
{
    return in_tile(t, dim->hi, tile, index_plus(t, term_leaf(t, TERM_TILE, tile), -1));
}

static uint32_t tiles_of(const struct dim *dim)
{
    return dim->lo->tiles | dim->hi->tiles;
}

/* The tile loops in each of whose iterations the statement runs over the same points. */
static uint32_t repeating_tiles(const struct phase *phase, struct statement *s)
{
    uint32_t tiles = 0;
    for (int v = phase_first_loop(phase, s->schedule.depth); v < phase->depth; v++)
        tiles |= 1U << v;
    for (int d = 0; d < s->dim_count; d++)
        tiles &= ~tiles_of(&s->dims[d]);
    return tiles;
}

static bool always(struct planner *pl, struct term *given, struct term *claim)
{
    return !solver_possible(pl->solver, term_and(pl->terms, given, term_not(pl->terms, claim)));
}

/* Whether the tiles go through the counted coordinates in order, with no gap, and with no overlap unless that is
 * allowed. */
static bool tiles_cover(struct planner *pl, const struct phase *phase, const struct dim *dim, bool may_overlap)
{
    struct terms *t = pl->terms;
    struct term *is_needed = term_le(t, dim->counted_lo, dim->counted_hi);
    struct term *first = dim->lo;
    struct term *last = dim->hi;
    if (__builtin_popcount(tiles_of(dim)) > 1)
        return false;
    if (tiles_of(dim)) {
        int v = __builtin_ctz(tiles_of(dim));
        struct term *is_later = term_le(t, index_const(t, 1), term_leaf(t, TERM_TILE, v));
        struct term *next = index_plus(t, end_of_tile_before(t, dim, v), 1);
        struct term *follows =
            may_overlap ? term_between(t, next, dim->lo, index_plus(t, dim->hi, 1)) : term_eq(t, next, dim->lo);
        if (!always(pl, is_later, follows))
            return false;
        first = in_tile(t, first, v, index_const(t, 0));
        last = in_tile(t, last, v, phase->loops[v].last);
    }
    return always(pl, is_needed, term_and(t, term_le(t, first, dim->counted_lo), term_le(t, dim->counted_hi, last)));
}

/* For a dimension whose tiles begin at equal steps, returns that step, and sets where they begin. Else 0. */
static int64_t tile_grid(struct planner *pl, const struct dim *dim, struct term **origin)
{
    struct terms *t = pl->terms;
    int v = __builtin_ctz(tiles_of(dim));
    struct term *tile = term_leaf(t, TERM_TILE, v);
    struct term *before = in_tile(t, dim->lo, v, index_plus(t, tile, -1));
    struct range step;
    *origin = in_tile(t, dim->lo, v, index_const(t, 0));
    bool has_steps =
        solver_range(pl->solver, index_sub(t, dim->lo, before), term_le(t, index_const(t, 1), tile), &step);
    return has_steps && step.lo == step.hi && step.lo > 0 ? (int64_t)step.lo : 0;
}

bool tiles_count_once(struct planner *pl, const struct phase *phase, struct statement *s)
{
    const struct statement *holder = holder_of(s);
    /* The approximation level may change during a frame, so two tiles could choose differently for one iteration. */
    bool may_repeat = !s->definition->approx;
    uint32_t seen = 0;
    if (!may_repeat && repeating_tiles(phase, s))
        return false;
    for (int d = 0; d < holder->rank; d++) {
        struct dim dim = holder->dims[d];
        struct term *origin = NULL;
        for (int own = 0; own < s->dim_count; own++)
            if (s->dims[own].func_dim == dim.func_dim) {
                dim.lo = s->dims[own].lo;
                dim.hi = s->dims[own].hi;
            }
        if (seen & tiles_of(&dim) || !tiles_cover(pl, phase, &dim, may_repeat) ||
            (reuses_points(s) && tiles_of(&dim) && !tile_grid(pl, &dim, &origin)))
            return false;
        seen |= tiles_of(&dim);
    }
    return true;
}

/* ---- Guards and weights ---- */

/* The condition that a coordinate is counted, and that the present tile is the one to count it. */
static struct term *counts_here(struct planner *pl, struct statement *s, const struct dim *dim, struct term *at)
{
    struct terms *t = pl->terms;
    struct term *counts = term_between(t, at, dim->counted_lo, dim->counted_hi);
    if (tiles_of(dim)) {
        int v = __builtin_ctz(tiles_of(dim));
        struct term *is_new = term_or(t, term_le(t, term_leaf(t, TERM_TILE, v), index_const(t, 0)),
                                      term_le(t, index_plus(t, end_of_tile_before(t, dim, v), 1), at));
        counts = term_and(t, counts, is_new);
    }
    struct term *form = index_form(pl, s, counts);
    struct term *domain = statement_domain(pl, s, form->coords);
    if (always(pl, domain, form))
        return term_truth(t, true);
    return form->uses & USES_UNKNOWN ? counts : solver_simplify(pl->solver, form, domain);
}

/* A point at the edge of a hoisted boundary stands for those beyond it. */
static void weigh_edges(struct planner *pl, struct statement *s, const struct counted_domain *counted,
                        const struct dim *dim)
{
    struct terms *t = pl->terms;
    int d = dim->func_dim;
    struct term *zero = index_const(t, 0);
    struct term *at = s->point[d];
    struct term *before =
        term_select(t, term_le(t, at, dim->counted_lo), index_sub(t, dim->counted_lo, counted->lo[d]), zero);
    struct term *after =
        term_select(t, term_le(t, dim->counted_hi, at), index_sub(t, counted->hi[d], dim->counted_hi), zero);
    s->weight = term_op(t, OP_MUL, TYPE_INDEX, s->weight, index_plus(t, index_add(t, before, after), 1), NULL);
    s->point[d] = index_sub(t, at, before);
}

static void settle_statement(struct planner *pl, struct statement *s, struct counted_domain *counted)
{
    struct terms *t = pl->terms;
    struct term *counts = term_truth(t, true);
    for (uint32_t tiles = repeating_tiles(pl->phase, s); tiles; tiles &= tiles - 1)
        counts = term_and(t, counts, term_le(t, term_leaf(t, TERM_TILE, __builtin_ctz(tiles)), index_const(t, 0)));
    s->point = arena_copy(pl->arena, s->fixed, sizeof(struct term *) * MAX_RANK);
    s->weight = index_const(t, 1);
    for (int d = 0; d < holder_of(s)->rank; d++) {
        const struct dim *dim = &holder_of(s)->dims[d];
        s->point[dim->func_dim] = s->target ? s->place[d] : term_leaf(t, TERM_COORD, d);
        counts = term_and(t, counts, counts_here(pl, s, dim, s->point[dim->func_dim]));
        if (!s->target)
            weigh_edges(pl, s, counted, dim);
        if (reuses_points(s) && tiles_of(dim))
            counted->tile[dim->func_dim] = tile_grid(pl, dim, &counted->tile_origin[dim->func_dim]);
    }
    for (int i = 0; i < s->tallies.count; i++)
        s->tallies.at[i].guard = term_and(t, s->tallies.at[i].guard, counts);
}

bool settle_counts(struct planner *pl)
{
    VEC_EACH(s, pl->statements)
        if (s->tallies.count)
            settle_statement(pl, s, counted_domain_of(pl, s));
    return diag_ok(pl->diag);
}
