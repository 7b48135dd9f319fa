/* An inner reduction as terms: one step of it, or all its steps side by side. */
#include "polyhedral/flatten/nested.h"

#include <string.h>

enum { MOST_UNROLLED = 4096 };

struct scope inner_scope(const struct scope *outer, const sl_func *inner, struct term *const *args)
{
    struct scope scope = {.fl = outer->fl,
                          .definition = inner->definitions.at[1],
                          .is_symbolic = outer->is_symbolic,
                          .self = inner->owner,
                          .read_self = outer->read_self,
                          .context = outer->context};
    memcpy(scope.vars, args, sizeof(struct term *) * (size_t)inner->rank);
    return scope;
}

static struct term **new_results(struct flattener *fl, const sl_func *inner)
{
    return NEW_ARRAY(fl->pl->arena, struct term *, inner->tuple_size);
}

struct term **inner_start(struct flattener *fl, const sl_func *inner)
{
    struct term **start = new_results(fl, inner);
    for (int i = 0; i < inner->tuple_size; i++)
        start[i] = convert_extent(fl, inner->definitions.at[0]->values[i]);
    return start;
}

/* What the scope's step brings: for an argmin its coordinates, and then its operand. */
static struct term **candidate(struct scope *scope, const sl_func *inner)
{
    struct term **own = new_results(scope->fl, inner);
    for (int i = 0; i < inner->tuple_size - 1; i++)
        own[i] = scope->rvars[i];
    own[inner->tuple_size - 1] = convert(scope, inner_operand(inner));
    return own;
}

static struct term **joined(struct flattener *fl, const sl_func *inner, struct term **first, struct term **second)
{
    int last = inner->tuple_size - 1;
    const sl_expr *step = inner->definitions.at[1]->values[last];
    struct term **both = new_results(fl, inner);
    if (!last) {
        both[0] = term_op(fl->t, step->op, step->type, first[0], second[0], NULL);
        return both;
    }
    bool seeks_least = step->args[0]->args[0] == inner_operand(inner);
    struct term *wins = term_op(fl->t, OP_LT, TYPE_BOOL, (seeks_least ? second : first)[last],
                                (seeks_least ? first : second)[last], NULL);
    for (int i = 0; i <= last; i++)
        both[i] = term_select(fl->t, wins, second[i], first[i]);
    return both;
}

static bool is_integer(const sl_func *inner)
{
    return inner->types[inner->tuple_size - 1].kind != SL_FLOAT;
}

/* Where an integer step does not happen it brings the start, which changes nothing. */
static struct term **masked(struct scope *scope, const sl_func *inner, struct term *guard)
{
    struct term **own = candidate(scope, inner);
    struct term **start = inner_start(scope->fl, inner);
    for (int i = 0; i < inner->tuple_size; i++)
        own[i] = term_select(scope->fl->t, guard, own[i], start[i]);
    return own;
}

struct term **inner_step(struct scope *scope, const sl_func *inner, struct term **so_far, struct term *guard)
{
    if (is_integer(inner))
        return joined(scope->fl, inner, so_far, masked(scope, inner, guard));
    struct term **next = joined(scope->fl, inner, so_far, candidate(scope, inner));
    for (int i = 0; i < inner->tuple_size; i++)
        next[i] = term_select(scope->fl->t, guard, next[i], so_far[i]);
    return next;
}

struct term *rvar_after(struct flattener *fl, const struct rvar *rvar, struct term *steps, int64_t most,
                        struct term **guard)
{
    struct terms *t = fl->t;
    struct term *first = convert_extent(fl, rvar->min);
    struct term *value = index_add(t, first, steps);
    if (most < extent_range(rvar->extent).lo)
        return value;
    struct term *last = index_plus(t, index_add(t, first, convert_extent(fl, rvar->extent)), -1);
    *guard = term_and(t, *guard, term_le(t, value, last));
    return term_boundary(t, BOUNDARY_NONE, value, first, last);
}

static int64_t longest(const struct rvar *rvar)
{
    return (int64_t)MAX(extent_range(rvar->extent).hi, 0);
}

double inner_steps(const sl_func *inner)
{
    double steps = 1;
    VEC_EACH(rvar, inner->definitions.at[1]->rvars)
        steps *= (double)longest(rvar);
    return steps;
}

/* ---- Unrolling ---- */

struct expansion {
    const struct scope *outer;
    const sl_func *inner;
    struct term *const *args;
};

static struct scope scope_of_step(const struct expansion *e, int64_t number, struct term **guard)
{
    struct scope scope = inner_scope(e->outer, e->inner, e->args);
    *guard = term_truth(scope.fl->t, true);
    VEC_EACH(rvar, scope.definition->rvars) {
        int64_t extent = longest(rvar);
        extent = MAX(extent, 1);
        int64_t steps = number % extent;
        scope.rvars[rvar_at] = rvar_after(scope.fl, rvar, index_const(scope.fl->t, steps), steps, guard);
        number /= extent;
    }
    return scope;
}

/* Integers are joined in a tree, since the whole reduction may lie between two steps of the recurrence. */
static struct term **tree_of(const struct expansion *e, int64_t first, int64_t count)
{
    if (count > 1) {
        struct term **left = tree_of(e, first, count / 2);
        return joined(e->outer->fl, e->inner, left, tree_of(e, first + count / 2, count - count / 2));
    }
    struct term *guard = NULL;
    struct scope scope = scope_of_step(e, first, &guard);
    return masked(&scope, e->inner, guard);
}

static struct term **unrolled(const struct expansion *e)
{
    struct flattener *fl = e->outer->fl;
    struct term **results = inner_start(fl, e->inner);
    double steps = inner_steps(e->inner);
    if (steps > MOST_UNROLLED) {
        diag_error(
            fl->pl->diag, e->outer->definition->where,
            "'%s' in this update of '%s' must be laid out side by side, but it has %.0f steps, and the limit is %d",
            e->inner->name, e->inner->owner->name, steps, MOST_UNROLLED);
        diag_hint(fl->pl->diag,
                  "it can take a step a clock if it is neither unrolled nor within another reduction, and "
                  "each of the update's variables walks one dimension");
        return results;
    }
    if (steps > 0 && is_integer(e->inner))
        return tree_of(e, 0, (int64_t)steps);
    for (int64_t number = 0; number < (int64_t)steps; number++) {
        struct term *guard = NULL;
        struct scope scope = scope_of_step(e, number, &guard);
        results = inner_step(&scope, e->inner, results, guard);
    }
    return results;
}

struct term *read_inner(struct scope *scope, const sl_expr *read, struct term **args)
{
    void **slot = map_slot(scope->fl->pl->arena, &scope->inner_results, &read->func->id, sizeof read->func->id);
    if (!*slot)
        *slot = unrolled(&(struct expansion){scope, read->func, args});
    return ((struct term **)*slot)[read->index];
}
