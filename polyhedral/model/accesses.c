/* A statement's reads, the conditions under which they matter, and the relations of all its accesses. */
#include "polyhedral/model/parts.h"

#include <string.h>

/* By term: an affine condition that holds wherever its value matters. */
struct needs {
    struct model *m;
    struct map conditions, seen;
    term_list order;
};

static void need(struct needs *needs, struct term *term, struct term *condition)
{
    struct terms *t = needs->m->t;
    if (!term || !(term->uses & USES_STATEMENT))
        return;
    void **slot = map_slot(t->arena, &needs->conditions, &term->id, sizeof term->id);
    *slot = *slot ? term_or(t, *slot, condition) : condition;
    term_collect(t->arena, term, &needs->seen, &needs->order);
}

static void pass_on(struct needs *needs, struct term *term, struct term *condition)
{
    struct model *m = needs->m;
    enum op op = term->kind == TERM_OP ? term->op : OP_CONST;
    bool is_lazy = op == OP_SELECT || (type_equal(term->type, TYPE_BOOL) && (op == OP_AND || op == OP_OR));
    for (int i = 0; i < term->count; i++) {
        struct term *matters = term_truth(m->t, true);
        if (is_lazy && i)
            matters = model_hull(m, i == 2 || op == OP_OR ? not_simply(m->t, term->args[0]) : term->args[0]);
        need(needs, term->args[i], term_and(m->t, condition, matters));
    }
}

static struct needs find_needs(struct model *m, const struct model_statement *s)
{
    struct needs needs = {.m = m};
    struct term *always = term_truth(m->t, true);
    VEC_EACH(write, s->writes) {
        need(&needs, write->guard, always);
        need(&needs, write->value, model_hull(m, write->guard));
        for (int d = 0; d < write->array->rank; d++)
            need(&needs, write->indices[d], model_hull(m, write->guard));
    }
    VEC_EACH(tally, s->tallies) {
        struct term *counts = model_hull(m, tally.guard);
        need(&needs, tally.guard, always);
        need(&needs, tally.result, counts);
        for (int d = 0; tally.site && d < tally.site->func->rank; d++)
            need(&needs, tally.point[d], counts);
    }
    for (int i = 0; i < SIGNAL_COUNT; i++)
        need(&needs, s->signals[i], always);
    for (int i = needs.order.count - 1; i >= 0; i--) {
        struct term *term = needs.order.at[i], *condition = map_get(&needs.conditions, &term->id, sizeof term->id);
        if (condition)
            pass_on(&needs, term, condition);
    }
    return needs;
}

/* An index that isl cannot follow may be any within its bounds and the array's. */
static void relate(struct model *m, struct model_statement *s, struct model_access *access)
{
    struct terms *t = m->t;
    const struct model_array *array = access->array;
    struct term *known[MAX_DIMS] = {0};
    access->statement = s;
    access->is_certain = model_is_affine(m, access->guard);
    for (int d = 0; d < array->rank; d++) {
        known[d] = model_is_affine(m, access->indices[d]) ? access->indices[d] : NULL;
        access->is_certain &= known[d] != NULL;
    }
    isl_map *relation =
        solver_relation(m->solver, term_and(t, s->domain, model_hull(m, access->guard)), s->depth, known, array->rank);
    struct term *inside = term_truth(t, true);
    struct statement *scope = statement_new(m->pl, STATEMENT_MAP, array->source->func, 0, NULL);
    for (int d = 0; d < array->rank; d++) {
        if (known[d])
            continue;
        for (int own = scope->dim_count; own < s->depth; own++)
            statement_add_dim(m->pl, scope, "", -1)->range = solver_span(m->solver, isl_set_copy(s->instances), own);
        struct range range = term_bounds(m->pl, scope, access->indices[d]).range;
        struct term *at = term_leaf(t, TERM_COORD, d);
        inside = term_and(
            t, inside,
            term_between(t, at, index_const(t, MAX((int64_t)range.lo, 0)), index_plus(t, array->extents[d], -1)));
        if (range.hi < INT32_MAX)
            inside = term_and(t, inside, term_le(t, at, index_const(t, (int64_t)range.hi)));
    }
    relation = isl_map_intersect_range(relation, solver_points(m->solver, inside, array->rank));
    access->relation = solver_keep_map(m->solver, relation);
}

static struct term *drop_read(struct rewriter *r, struct term *term)
{
    return term == r->context ? term_const(r->terms, term->type, 0) : NULL;
}

void model_analyse(struct model *m, struct model_statement *s)
{
    struct arena *arena = m->pl->arena;
    struct needs needs = find_needs(m, s);
    s->instances = solver_keep_set(m->solver, solver_points(m->solver, s->domain, s->depth));
    s->reads = (access_list){0};
    VEC_EACH(term, needs.order) {
        struct model_array *array = model_array_of(m, term);
        if (!array)
            continue;
        struct model_access *read = NEW(arena, struct model_access);
        *read = (struct model_access){.array = array, .read = term};
        memcpy(read->indices, term->args, sizeof(struct term *) * (size_t)term->count);
        read->guard = map_get(&needs.conditions, &term->id, sizeof term->id);
        if (!solver_possible(m->solver, term_and(m->t, s->domain, read->guard))) {
            model_rewrite(m, s, &(struct rewriter){.terms = m->t, .before = drop_read, .context = term});
            model_analyse(m, s);
            return;
        }
        VEC_PUSH(arena, s->reads, read);
    }
    VEC_EACH(read, s->reads)
        relate(m, s, read);
    VEC_EACH(write, s->writes)
        relate(m, s, write);
}

void tally_rewrite(struct arena *arena, struct tally *tally, struct rewriter *r)
{
    tally->guard = term_rewrite(r, tally->guard);
    tally->result = term_rewrite(r, tally->result);
    if (!tally->site)
        return;
    for (int side = 0; side < 2; side++)
        tally->operands[side] = term_rewrite(r, tally->operands[side]);
    tally->point = arena_copy(arena, tally->point, sizeof(struct term *) * MAX_RANK);
    for (int d = 0; d < tally->site->func->rank; d++)
        tally->point[d] = term_rewrite(r, tally->point[d]);
}

/* The lists are made anew, since a piece of a statement starts out with those of the whole. */
void model_rewrite(struct model *m, struct model_statement *s, struct rewriter *r)
{
    struct arena *arena = m->pl->arena;
    access_list writes = {0};
    tally_list tallies = {0};
    VEC_EACH(old, s->writes) {
        struct model_access *write = arena_copy(arena, old, sizeof *old);
        write->guard = term_rewrite(r, write->guard);
        write->value = term_rewrite(r, write->value);
        for (int d = 0; d < write->array->rank; d++)
            write->indices[d] = term_rewrite(r, write->indices[d]);
        if (write->guard != term_truth(m->t, false))
            VEC_PUSH(arena, writes, write);
    }
    VEC_EACH(tally, s->tallies) {
        tally_rewrite(arena, &tally, r);
        VEC_PUSH(arena, tallies, tally);
    }
    for (int i = 0; i < SIGNAL_COUNT; i++)
        s->signals[i] = s->signals[i] ? term_rewrite(r, s->signals[i]) : NULL;
    s->writes = writes;
    s->tallies = tallies;
}
