/* Bounds the values of terms and statements by interval arithmetic. They size storage, and bound computed indices. */
#include "polyhedral/planner/planner.h"

static struct bounds boundary_bounds(const struct term *term, const struct bounds *args)
{
    struct range inside = {args[1].range.lo, MAX(args[2].range.hi, args[1].range.lo)};
    if (term->index == BOUNDARY_NONE || term->index == BOUNDARY_CONSTANT) {
        inside.lo = MIN(MAX(inside.lo, args[0].range.lo), inside.hi);
        inside.hi = MAX(MIN(inside.hi, args[0].range.hi), inside.lo);
    }
    return bounds_of_range(inside);
}

static struct bounds read_bounds(const struct term *read)
{
    struct bounds bounds = read->source->bounds[read->index];
    for (int d = 0; d < read->count; d++)
        if (read->args[d]->kind == TERM_BOUNDARY && read->args[d]->index == BOUNDARY_CONSTANT)
            return bounds_union(bounds, bounds_of_value(read->type, read->value));
    return bounds;
}

static struct bounds find_bounds(struct planner *pl, struct statement *s, struct term *term)
{
    if (term->kind == TERM_READ)
        return read_bounds(term);
    if (term->kind == TERM_SCALAR && term->scalar->is_size)
        return bounds_of_range(scalar_range(term->scalar));
    if (term->kind == TERM_COORD && s)
        return bounds_of_range(s->dims[term->index].range);
    if (term->kind == TERM_PARTIAL && s)
        return s->bounds[term->index];
    if (term->kind != TERM_OP && term->kind != TERM_BOUNDARY)
        return bounds_of_type(term->type);
    struct bounds args[MAX_OPERANDS] = {0};
    sl_type types[MAX_OPERANDS] = {0};
    for (int i = 0; i < term->count; i++) {
        args[i] = term_bounds(pl, s, term->args[i]);
        types[i] = term->args[i]->type;
    }
    if (term->kind == TERM_BOUNDARY)
        return boundary_bounds(term, args);
    struct bounds bounds = op_bounds(term->op, term->type, types, args);
    if (term->op == OP_MUL && term->args[0] == term->args[1] && term->type.kind == SL_INT &&
        range_bits(bounds.range) < term->type.bits)
        bounds.range.lo = MAX(bounds.range.lo, 0);
    return bounds;
}

struct bounds term_bounds(struct planner *pl, struct statement *s, struct term *term)
{
    if (term->kind == TERM_CONST)
        return bounds_of_value(term->type, term->value);
    if (!s)
        return find_bounds(pl, s, term);
    void **slot = map_slot(pl->arena, &s->notes->bounds, &term->id, sizeof term->id);
    if (!*slot) {
        struct bounds bounds = find_bounds(pl, s, term);
        *slot = arena_copy(pl->arena, &bounds, sizeof bounds);
    }
    return *(struct bounds *)*slot;
}

static void forget(struct statement *s)
{
    s->notes->bounds = (struct map){0};
}

static bool contains(struct range outer, struct range inner)
{
    return outer.lo <= inner.lo && inner.hi <= outer.hi;
}

/* Every value of as many bits, so that a range that keeps growing reaches its type's in a few rounds. */
static struct range widened(struct range r, sl_type type)
{
    int bits = range_bits(r);
    struct range all = r.lo < 0 ? (struct range){-((wide)1 << (bits - 1)), ((wide)1 << (bits - 1)) - 1}
                                : (struct range){0, ((wide)1 << bits) - 1};
    return contains(type_range(type), all) ? all : type_range(type);
}

/* A sum of n steps moves at most n times as far as one step does. */
static bool bound_sum(struct planner *pl, struct statement *s, int index, struct bounds *result)
{
    struct bounds start = *result;
    *result = bounds_of_value(s->types[index], 0);
    forget(s);
    struct range step = term_bounds(pl, s, s->values[index]).range;
    *result = start;
    struct range moved = {MIN(step.lo, 0), MAX(step.hi, 0)};
    struct range limit = type_range(s->types[index]);
    for (int d = s->rank; d < s->dim_count && contains(limit, moved); d++) {
        const struct dim *dim = &s->dims[d];
        wide steps =
            dim->rvar ? term_bounds(pl, NULL, index_sub(pl->terms, dim->whole_hi, dim->whole_lo)).range.hi + 1 : 1;
        moved = (struct range){moved.lo * steps, moved.hi * steps};
    }
    struct range total = {start.range.lo + moved.lo, start.range.hi + moved.hi};
    if (contains(limit, total))
        *result = bounds_of_range(total);
    return contains(limit, total);
}

/* Grows `bounds`, which the statement's own reads see, until its values stay within them. */
static void settle(struct planner *pl, struct statement *s, struct bounds *bounds)
{
    bool grew = !s->is_sum;
    for (int i = 0; s->is_sum && i < s->value_count; i++)
        if (!bound_sum(pl, s, i, &bounds[i]))
            grew = true;
    for (int i = 0; i < s->value_count; i++)
        if (s->types[i].kind == SL_FLOAT)
            bounds[i] = bounds_of_type(s->types[i]);
    while (grew) {
        grew = false;
        forget(s);
        for (int i = 0; i < s->value_count; i++) {
            struct range found = term_bounds(pl, s, s->values[i]).range;
            if (s->types[i].kind == SL_FLOAT || contains(bounds[i].range, found))
                continue;
            bounds[i] = bounds_of_range(widened(range_union(bounds[i].range, found), s->types[i]));
            grew = true;
        }
    }
    forget(s);
}

static void bound_terms(struct planner *pl, struct statement *s, struct term **terms, struct bounds *bounds)
{
    for (int i = 0; i < s->value_count; i++)
        bounds[i] = term_bounds(pl, s, terms[i]);
}

static void bound_table(struct statement *s)
{
    int64_t count = 1;
    for (int d = 0; d < s->rank; d++)
        count *= (int64_t)s->dims[d].range.hi + 1;
    s->bounds[0] = bounds_of_value(s->types[0], s->func->table[0]);
    for (int64_t i = 1; i < count; i++)
        s->bounds[0] = bounds_union(s->bounds[0], bounds_of_value(s->types[0], s->func->table[i]));
}

void bound_statement(struct planner *pl, struct statement *s)
{
    forget(s);
    if (s->kind == STATEMENT_TABLE && !s->func->is_loadable && !s->cache_bytes)
        bound_table(s);
    else if (s->kind == STATEMENT_UPDATED) {
        bound_terms(pl, s->scatters.at[0], s->scatters.at[0]->values, s->bounds);
        for (int i = 1; i < s->scatters.count; i++)
            settle(pl, s->scatters.at[i], s->bounds);
    } else if (s->kind == STATEMENT_REDUCE) {
        bound_terms(pl, s, s->starts, s->bounds);
        settle(pl, s, s->bounds);
    } else if (s->is_recurrence) {
        for (int i = 0; i < s->value_count; i++)
            s->bounds[i] = bounds_of_value(s->types[i], 0);
        settle(pl, s, s->bounds);
    } else if (s->kind == STATEMENT_MAP || s->kind == STATEMENT_OUTPUT)
        bound_terms(pl, s, s->values, s->bounds);
}

void bound_values(struct planner *pl)
{
    VEC_EACH(s, pl->statements)
        bound_statement(pl, s);
}
