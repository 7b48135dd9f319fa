/* Which run-time sizes are legal, and what values an extent takes over them.
 *
 * Interval arithmetic bounds an extent over a box of sizes, but too widely if it names a size twice, as W - W / 2 does.
 * So boxes are halved until their bounds settle the question. */
#include "dsl/algorithm/algorithm.h"

/* After so many boxes, a search gives the bound that it has. */
enum { MOST_BOXES = 1 << 16 };

/* A range for some sizes, the innermost first. Any other has its whole range. */
struct size_box {
    const struct scalar *size;
    struct range range;
    const struct size_box *outer;
};

struct range scalar_range(const struct scalar *scalar)
{
    return scalar->is_size ? (struct range){scalar->least, scalar->most} : type_range(scalar->type);
}

int64_t extent_value(const sl_expr *extent, const uint64_t *scalars)
{
    return (int64_t)expr_value(&(struct expr_point){.scalars = scalars}, extent);
}

static struct range range_in(const struct size_box *box, const struct scalar *size)
{
    while (box && box->size != size)
        box = box->outer;
    return box ? box->range : scalar_range(size);
}

struct size_leaves {
    const struct size_box *box;
    struct size_box *widest;
};

static struct bounds size_bounds(void *context, const sl_expr *e)
{
    const struct size_leaves *leaves = context;
    struct range range = range_in(leaves->box, e->scalar);
    if (range.hi - range.lo > leaves->widest->range.hi - leaves->widest->range.lo)
        *leaves->widest = (struct size_box){e->scalar, range, leaves->box};
    return bounds_of_range(range);
}

/* Also sets `widest` to the size in `e` that has the widest range, if that is wider than the range it holds. */
static struct range bound_over(const sl_expr *e, const struct size_box *box, struct size_box *widest)
{
    struct size_leaves leaves = {box, widest};
    return expr_bounds(&(struct bounds_walk){size_bounds, &leaves, &(struct bounds_cache){0}, 0}, e).range;
}

static struct size_box half_of(struct size_box box, bool is_upper)
{
    wide middle = box.range.lo + (box.range.hi - box.range.lo) / 2;
    box.range = is_upper ? (struct range){middle + 1, box.range.hi} : (struct range){box.range.lo, middle};
    return box;
}

/* ---- The range of an extent ---- */

/* A branch-and-bound search for the greatest value of sign * extent. */
struct extent_search {
    const sl_expr *extent;
    int sign;
    wide best;
    int boxes_left;
};

static wide best_case(const struct extent_search *search, const struct size_box *box, struct size_box *widest)
{
    struct range range = bound_over(search->extent, box, widest);
    return search->sign > 0 ? range.hi : -range.lo;
}

static void search_box(struct extent_search *search, const struct size_box *box)
{
    struct size_box widest = {0};
    wide bound = best_case(search, box, &widest);
    if (bound <= search->best)
        return;
    if (!widest.size || search->boxes_left-- <= 0) {
        search->best = bound;
        return;
    }
    struct size_box halves[] = {half_of(widest, false), half_of(widest, true)};
    int first = best_case(search, &halves[1], &widest) > best_case(search, &halves[0], &widest);
    search_box(search, &halves[first]);
    search_box(search, &halves[!first]);
}

static wide extreme_of(const sl_expr *extent, int sign)
{
    struct extent_search search = {extent, sign, (wide)sign * extent_value(extent, NULL), MOST_BOXES};
    search_box(&search, NULL);
    return sign * search.best;
}

struct range extent_range(const sl_expr *extent)
{
    return (struct range){extreme_of(extent, -1), extreme_of(extent, 1)};
}

/* ---- Legal sizes ---- */

struct expr_order sized_extents(const sl_pipeline *p)
{
    struct expr_order extents = {0};
    struct map seen = {0};
    VEC_EACH(func, p->funcs)
        for (int i = 0; i < 2 * func->rank; i++) {
            sl_expr *e = i < func->rank ? func->extents[i] : func->boundary_extents[i - func->rank];
            void **slot = e && e->op != OP_CONST ? map_slot(p->arena, &seen, &e->id, sizeof e->id) : NULL;
            if (slot && !*slot)
                VEC_PUSH(p->arena, extents, *slot = e);
        }
    return extents;
}

/* Finds the least value in the range of `box` at which no extent is sure to be empty, if there is one. */
static bool first_legal(struct expr_order extents, struct size_box box, int *boxes_left, int64_t *least)
{
    VEC_EACH(extent, extents)
        if (bound_over(extent, &box, &(struct size_box){0}).hi < 1)
            return false;
    if (box.range.lo == box.range.hi || (*boxes_left)-- <= 0) {
        *least = (int64_t)box.range.lo;
        return true;
    }
    return first_legal(extents, half_of(box, false), boxes_left, least) ||
           first_legal(extents, half_of(box, true), boxes_left, least);
}

/* The maxima are legal together, so each search finds a value. */
void sizes_find_least(sl_pipeline *p)
{
    struct expr_order extents = sized_extents(p);
    VEC_EACH(size, p->scalars)
        if (size->is_size)
            first_legal(extents, (struct size_box){size, scalar_range(size), NULL}, &(int){MOST_BOXES}, &size->least);
}

uint64_t *least_sizes(struct arena *arena, const sl_pipeline *p)
{
    uint64_t *least = NEW_ARRAY(arena, uint64_t, p->scalars.count);
    VEC_EACH(scalar, p->scalars)
        least[scalar->id] = (uint64_t)scalar->least;
    return least;
}

static void name_sizes(struct text *text, const sl_expr *e, const uint64_t *scalars, bool *is_named)
{
    for (int i = 0; i < e->arg_count; i++)
        name_sizes(text, e->args[i], scalars, is_named);
    if (e->op != OP_SCALAR || is_named[e->scalar->id])
        return;
    is_named[e->scalar->id] = true;
    text_format(text, "%s%s = %lld", text->length ? " and " : "", e->scalar->name, (long long)extent_value(e, scalars));
}

bool sizes_check(const sl_pipeline *p, struct diag *diag, const uint64_t *scalars)
{
    VEC_EACH(func, p->funcs)
        for (int i = 0; i < 2 * func->rank; i++) {
            const sl_expr *e = i < func->rank ? func->extents[i] : func->boundary_extents[i - func->rank];
            if (!e || extent_value(e, scalars) > 0)
                continue;
            struct text sizes = {.arena = diag->arena};
            name_sizes(&sizes, e, scalars, NEW_ARRAY(diag->arena, bool, p->scalars.count));
            diag_error(diag, func->where, "with %s, extent %d of %s'%s' would be %lld, which leaves it empty",
                       text_string(&sizes), i % func->rank, i < func->rank ? "" : "the boundary of ", func->name,
                       (long long)extent_value(e, scalars));
            return diag_hint(diag, "choose sizes at which every extent is at least 1");
        }
    return true;
}
