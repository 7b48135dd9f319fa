/* Statements: making, rewriting and ordering them. */
#include "polyhedral/planner/planner.h"

#include <string.h>

struct statement *statement_new(struct planner *pl, enum statement_kind kind, const sl_func *func, int value_count,
                                const sl_type *types)
{
    struct statement *s = NEW(pl->arena, struct statement);
    s->id = pl->statement_count++;
    s->kind = kind;
    s->name = func->name;
    s->func = func;
    s->where = func->where;
    s->value_count = value_count;
    s->types = arena_copy(pl->arena, types, sizeof *types * (size_t)value_count);
    s->bounds = NEW_ARRAY(pl->arena, struct bounds, value_count);
    for (int i = 0; i < value_count; i++)
        s->bounds[i] = bounds_of_type(types[i]);
    s->notes = NEW(pl->arena, struct notes);
    return s;
}

struct dim *statement_add_dim(struct planner *pl, struct statement *s, const char *name, int func_dim)
{
    struct dim *dim = &s->dims[s->dim_count++];
    *dim = (struct dim){.name = name ? name : arena_format(pl->arena, "d%d", func_dim),
                        .func_dim = func_dim,
                        .lanes = 1,
                        .range = type_range(TYPE_INDEX),
                        .base = index_const(pl->terms, 0)};
    return dim;
}

struct statement *statement_beside(struct planner *pl, const struct statement *s, const char *suffix, sl_type type,
                                   const struct dim *dims)
{
    sl_func *func = arena_copy(pl->arena, s->func, sizeof *func);
    func->owner = NULL;
    struct statement *part = statement_new(pl, STATEMENT_MAP, func, 1, &type);
    part->name = arena_format(pl->arena, "%s_%s", s->name, suffix);
    part->definition = s->definition;
    part->where = s->where;
    part->schedule.depth = s->schedule.depth;
    part->rank = part->dim_count = s->rank;
    memcpy(part->dims, dims, sizeof *dims * (size_t)s->rank);
    part->values = NEW(pl->arena, struct term *);
    return part;
}

struct statement *stage_walker(struct planner *pl, const struct stage *stage)
{
    struct statement *walker = statement_new(pl, STATEMENT_MAP, stage->statements.at[0]->func, 0, NULL);
    for (int loop = 0; loop < stage->loop_count; loop++) {
        struct dim *dim = statement_add_dim(pl, walker, stage->loops[loop].name, -1);
        dim->lo = index_const(pl->terms, 0);
        dim->hi = stage->loops[loop].last;
        dim->range = (struct range){0, stage->loops[loop].range.hi};
    }
    return walker;
}

typedef VEC(struct term **) term_places;

static term_places places_of(struct planner *pl, struct statement *s)
{
    term_places places = {0};
    for (int i = 0; s->starts && i < s->value_count; i++)
        VEC_PUSH(pl->arena, places, &s->starts[i]);
    for (int i = 0; s->values && i < s->value_count; i++)
        VEC_PUSH(pl->arena, places, &s->values[i]);
    for (int d = 0; s->target && d < s->target->rank; d++)
        VEC_PUSH(pl->arena, places, &s->place[d]);
    if (s->guard)
        VEC_PUSH(pl->arena, places, &s->guard);
    for (int i = 0; i < s->tallies.count; i++) {
        struct tally *tally = &s->tallies.at[i];
        VEC_PUSH(pl->arena, places, &tally->guard);
        VEC_PUSH(pl->arena, places, &tally->result);
        for (int side = 0; tally->site && side < 2; side++)
            VEC_PUSH(pl->arena, places, &tally->operands[side]);
    }
    for (int d = 0; s->point && d < s->func->rank; d++)
        VEC_PUSH(pl->arena, places, &s->point[d]);
    if (s->weight)
        VEC_PUSH(pl->arena, places, &s->weight);
    return places;
}

term_list statement_subterms(struct planner *pl, const struct statement *s)
{
    term_list list = {0};
    struct map seen = {0};
    term_places places = places_of(pl, (struct statement *)s);
    VEC_EACH(place, places)
        term_collect(pl->arena, *place, &seen, &list);
    return list;
}

static struct term *reaches(struct planner *pl, struct map *done, struct term *term, const struct term *part)
{
    struct terms *t = pl->terms;
    if (term == part || !(term->uses & USES_STATEMENT))
        return term_truth(t, term == part);
    void **slot = map_slot(pl->arena, done, &term->id, sizeof term->id);
    if (*slot)
        return *slot;
    struct term *where = term_truth(t, false);
    bool is_known = term->kind == TERM_OP && term->op == OP_SELECT && term->args[0]->uses == USES_COORD;
    for (int i = 0; i < term->count; i++) {
        struct term *own = reaches(pl, done, term->args[i], part);
        if (is_known && i)
            own = term_and(t, own, i == 1 ? term->args[0] : term_not(t, term->args[0]));
        where = term_or(t, where, own);
    }
    return *slot = where;
}

struct term *read_is_chosen(struct planner *pl, const struct statement *s, const struct term *read)
{
    struct map done = {0};
    struct term *where = term_truth(pl->terms, false);
    term_places places = places_of(pl, (struct statement *)s);
    VEC_EACH(place, places)
        where = term_or(pl->terms, where, reaches(pl, &done, *place, read));
    return where;
}

static void find_reads(struct planner *pl, struct statement *s)
{
    term_list subterms = statement_subterms(pl, s);
    s->reads = (term_list){0};
    VEC_EACH(term, subterms)
        if (term->kind == TERM_READ)
            VEC_PUSH(pl->arena, s->reads, term);
}

void statement_rewrite(struct planner *pl, struct statement *s, struct rewriter *r)
{
    term_places places = places_of(pl, s);
    VEC_EACH(place, places)
        *place = term_rewrite(r, *place);
    s->notes->bounds = s->notes->forms = s->notes->strides = (struct map){0};
    s->notes->dependences = NULL;
    s->notes->recurrence_latency = NULL;
    find_reads(pl, s);
}

struct redirection {
    const struct statement *from;
    struct statement *to;
};

static struct term *redirect(struct rewriter *r, struct term *term)
{
    const struct redirection *way = r->context;
    if (term->kind != TERM_READ || term->source != way->from)
        return NULL;
    struct term prototype = *term;
    prototype.source = way->to;
    return term_like(r->terms, &prototype, term->args);
}

void statement_redirect(struct planner *pl, struct statement *reader, const struct statement *from,
                        struct statement *to)
{
    statement_rewrite(
        pl, reader,
        &(struct rewriter){.terms = pl->terms, .after = redirect, .context = &(struct redirection){from, to}});
}

static void visit(struct planner *pl, struct statement *s, bool *seen)
{
    if (seen[s->id])
        return;
    seen[s->id] = true;
    find_reads(pl, s);
    VEC_EACH(writer, s->scatters)
        visit(pl, writer, seen);
    VEC_EACH(read, s->reads)
        visit(pl, read->source, seen);
    VEC_PUSH(pl->arena, pl->statements, s);
}

void statements_sort(struct planner *pl)
{
    bool *seen = NEW_ARRAY(pl->arena, bool, pl->statement_count);
    pl->statements = (statement_list){0};
    VEC_EACH(root, pl->roots)
        visit(pl, root, seen);
}

bool reads_itself(const struct statement *s, const struct term *read)
{
    return read->source == s || read->source == s->target;
}

struct term *statement_domain(struct planner *pl, const struct statement *s, uint32_t coords)
{
    struct terms *t = pl->terms;
    struct term *domain = term_truth(t, true);
    for (int d = 0; d < s->dim_count; d++)
        if (coords >> d & 1)
            domain = term_and(t, domain, term_between(t, term_leaf(t, TERM_COORD, d), s->dims[d].lo, s->dims[d].hi));
    return domain;
}

int64_t dim_extent(struct planner *pl, const struct dim *dim)
{
    struct range span;
    solver_range(pl->solver, index_sub(pl->terms, dim->hi, dim->lo), NULL, &span);
    return (int64_t)span.hi + 1;
}

struct range dim_positions(struct planner *pl, const struct dim *dim)
{
    struct range at_lo;
    struct range at_hi;
    int64_t lo, hi, base;
    /* Fusion asks this of every member at every merger. */
    if (!dim->is_reversed && term_is_number(dim->lo, &lo) && term_is_number(dim->hi, &hi) &&
        term_is_number(dim->base, &base))
        return (struct range){MIN(lo, hi) - base + dim->shift, MAX(lo, hi) - base + dim->shift};
    solver_range(pl->solver, statement_position(pl->terms, dim, dim->lo), NULL, &at_lo);
    solver_range(pl->solver, statement_position(pl->terms, dim, dim->hi), NULL, &at_hi);
    return range_union(at_lo, at_hi);
}

int pure_dim_of(const struct statement *scatter, int d)
{
    const struct term *place = scatter->place[d];
    return place->kind == TERM_COORD && scatter->dims[place->index].func_dim == scatter->target->dims[d].func_dim
               ? place->index
               : -1;
}

int dim_on_loop(const struct statement *s, int loop)
{
    for (int d = 0; d < s->dim_count; d++)
        if (s->schedule.loops[d] == loop)
            return d;
    return -1;
}

double statement_points(struct planner *pl, const struct statement *s, int dim_count)
{
    double points = 1;
    for (int d = 0; d < dim_count; d++)
        points *= (double)dim_extent(pl, &s->dims[d]);
    return points;
}

double statement_range_points(const struct statement *s, int dim_count)
{
    double points = 1;
    for (int d = 0; d < dim_count; d++)
        points *= (double)(s->dims[d].range.hi - s->dims[d].range.lo + 1);
    return points;
}

double statement_beats(struct planner *pl, const struct statement *s)
{
    double beats = 1;
    for (int d = 0; d < s->dim_count; d++)
        beats *= (double)ceil_div(dim_extent(pl, &s->dims[d]), s->dims[d].lanes);
    return beats;
}

double statement_stored_bits(struct planner *pl, const struct statement *s)
{
    return statement_points(pl, s, s->rank) * statement_bits(s);
}

bool statement_reads_ahead(const struct statement *s)
{
    for (int d = 0; d < s->rank; d++)
        if (s->dims[d].reads_ahead)
            return true;
    return array_carrier(s) >= 0;
}
