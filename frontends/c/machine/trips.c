/* Solves a loop's condition for the first iteration at which it fails.
 *
 * The condition is solved as if nothing in it wrapped. That is then proved, if need be by narrowing the sizes' ranges:
 * with a size_t n, `i < n - 1` makes the least n 1. */
#include "frontends/c/machine/state.h"

/* ---- Narrowing ---- */

struct narrowing {
    struct formulas *f;
    struct formula *margin;
    formula_list sizes;
    struct range *ranges;
};

static struct outside *outside_of(const struct formula *size)
{
    return size->owner;
}

static bool has_needs(const struct outside *size)
{
    return size->needed.lo <= size->needed.hi;
}

static bool is_enough(const struct narrowing *n)
{
    formula_list narrowed = {0};
    VEC_EACH(size, n->sizes)
        VEC_PUSH(n->f->arena, narrowed, formula_leaf(n->f, FORMULA_SIZE, TYPE_INDEX, n->ranges[size_at], size->owner));
    return formula_substitute(n->f, n->margin, n->sizes, narrowed)->range.lo >= 0;
}

/* With `raised` at -1, lowers every maximum towards -value. Otherwise raises that size's least value to `value`. */
static bool try_limit(struct narrowing *n, int raised, wide value)
{
    VEC_EACH(size, n->sizes) {
        const struct outside *outside = outside_of(size);
        wide needed = has_needs(outside) ? outside->needed.hi : raised < 0 ? 1 : size->range.hi;
        wide most = size_at == raised ? size->range.hi : raised < 0 ? MAX(needed, -value) : needed;
        n->ranges[size_at] =
            (struct range){size_at == raised ? value : size->range.lo, MAX(size->range.lo, MIN(most, size->range.hi))};
    }
    return is_enough(n);
}

/* Leaves the ranges at the least value from `low` to `high` that is enough, if any is. */
static bool bisect(struct narrowing *n, int raised, wide low, wide high)
{
    if (!try_limit(n, raised, high))
        return false;
    while (low < high) {
        wide middle = low + (high - low) / 2;
        if (try_limit(n, raised, middle))
            high = middle;
        else
            low = middle + 1;
    }
    return try_limit(n, raised, high);
}

bool narrow_sizes(struct execution *execution, struct formula *margin)
{
    struct formulas *f = execution->formulas;
    const struct facts *facts = f->facts;
    margin = formula_scale(f, formulas_maximum(f, formula_scale(f, margin, -1)), -1);
    struct narrowing n = {f, margin, formula_parts(f, margin, FORMULA_SIZE), NULL};
    n.ranges = NEW_ARRAY(f->arena, struct range, n.sizes.count);
    f->facts = NULL;
    bool is_found = bisect(&n, -1, -LARGEST_EXTENT, -1), is_changed = false;
    VEC_EACH(size, n.sizes) {
        const struct outside *outside = outside_of(size);
        is_found =
            is_found || bisect(&n, size_at, size->range.lo, has_needs(outside) ? outside->needed.lo : size->range.hi);
    }
    f->facts = facts;
    for (int i = 0; is_found && i < n.sizes.count; i++) {
        struct outside *outside = outside_of(n.sizes.at[i]);
        is_changed |= !range_covers(n.ranges[i], outside->range);
        outside->is_narrowed |= n.ranges[i].lo > outside->range.lo;
        outside->range = n.ranges[i];
    }
    execution->must_repeat |= is_changed;
    return is_changed;
}

static bool is_never_negative(struct machine *m, struct formula *margin)
{
    if (m->execution->strictness != EXECUTE_EXACT)
        return margin->range.hi >= 0;
    if (formulas_prove(m->f, formula_exact(m->f, OP_LE, formula_integer(m->f, 0), margin)))
        return true;
    return !m->trials && narrow_sizes(m->execution, margin);
}

/* ---- Solving ---- */

/* A cast that has been taken out of the condition. */
struct obligation {
    struct formula *value;
    sl_type type;
};

struct solver {
    struct machine *m;
    struct formula *iteration;
    VEC(struct obligation) obligations;
    struct formula *trips; /* the least of the limits so far, or NULL */
    formula_list gates;    /* conditions that hold always if they hold at the start */
    formula_list hits;     /* iterations at which the loop ends, if it ever comes to them */
    /* Where the step is a size, no interval bounds the trips times the step. This does. */
    struct formula *stride, *distance;
};

static struct formula *without_wrap(void *context, struct formula *part)
{
    struct solver *solver = context;
    struct formulas *f = solver->m->f;
    bool is_fixed = part->has_wrap && !formula_holds(f, part, solver->iteration);
    if (!part->has_wrap ||
        (is_fixed && part->kind == FORMULA_OPERATION &&
         (part->op == OP_MOD || part->op == OP_XOR || (part->op == OP_CAST && part->type.bits < 32))))
        return part;
    if (!formula_is_wrap(part))
        return NULL;
    struct formula *value = formula_rewrite(f, part->args[0], without_wrap, solver);
    VEC_PUSH(f->arena, solver->obligations, {value, part->type});
    return value;
}

/* formula = start + slope * iteration. False if it is not of that form. */
static bool as_line(const struct solver *solver, struct formula *formula, struct formula **start,
                    struct formula **slope)
{
    struct formulas *f = solver->m->f;
    *slope = formula_quotient(f, formula, solver->iteration, start);
    return !formula_holds(f, *start, solver->iteration) && !formula_holds(f, *slope, solver->iteration);
}

static void add_limit(struct solver *solver, struct formula *limit)
{
    solver->trips = solver->trips ? formula_exact(solver->m->f, OP_MIN, solver->trips, limit) : limit;
}

/* The loop goes on while start + slope * iteration >= 0. */
static bool add_inequality(struct solver *solver, struct formula *start, struct formula *slope)
{
    struct formulas *f = solver->m->f;
    struct formula *stride = formula_scale(f, slope, -1);
    if (slope->range.lo >= 0 && (slope->kind == FORMULA_INTEGER || solver->m->execution->strictness == EXECUTE_EXACT)) {
        VEC_PUSH(f->arena, solver->gates, formula_exact(f, OP_LE, formula_integer(f, 0), start));
        return true;
    }
    if (!is_never_negative(solver->m, formula_plus(f, stride, -1)))
        return false;
    give_trip_roles(solver->m, stride);
    solver->stride = stride;
    solver->distance = formula_add(f, start, stride);
    add_limit(solver, formula_exact(f, OP_DIV, solver->distance, stride));
    return true;
}

static bool add_condition(struct solver *solver, struct formula *condition)
{
    struct formulas *f = solver->m->f;
    if (!formula_holds(f, condition, solver->iteration)) {
        VEC_PUSH(f->arena, solver->gates, condition);
        return true;
    }
    if (formula_is_operation(condition, OP_AND))
        return add_condition(solver, condition->args[0]) && add_condition(solver, condition->args[1]);
    struct formula *start, *slope, *rest;
    if (condition->kind != FORMULA_OPERATION || !op_is_comparison(condition->op) || condition->op == OP_EQ ||
        !as_line(solver, formula_sub(f, condition->args[1], condition->args[0]), &start, &slope))
        return false;
    if (condition->op != OP_NE)
        return add_inequality(solver, formula_plus(f, start, -(condition->op == OP_LT)), slope);
    struct formula *hit = formula_quotient(f, start, formula_scale(f, slope, -1), &rest);
    VEC_PUSH(f->arena, solver->hits, hit);
    return formula_is(rest, 0) && (slope->kind == FORMULA_INTEGER || formulas_prove(f, formula_truth(f, slope)));
}

static bool add_hits_and_gates(struct solver *solver)
{
    struct formulas *f = solver->m->f;
    struct formula *zero = formula_integer(f, 0);
    VEC_EACH(hit, solver->hits) {
        if (!solver->trips && !is_never_negative(solver->m, hit))
            return false;
        solver->trips = solver->trips ? formula_select(f, TYPE_LONG, formula_exact(f, OP_LT, hit, zero), solver->trips,
                                                       formula_exact(f, OP_MIN, solver->trips, hit))
                                      : hit;
    }
    VEC_EACH(gate, solver->gates)
        solver->trips = formula_is(gate, 0) ? zero
                        : solver->trips     ? formula_select(f, TYPE_LONG, gate, solver->trips, zero)
                                            : NULL;
    return solver->trips;
}

/* A line stays within a type's range if its two ends do. */
static bool is_met(const struct solver *solver, struct obligation obligation)
{
    struct machine *m = solver->m;
    struct formulas *f = m->f;
    struct formula *zero = formula_integer(f, 0), *ends[2], *slope;
    struct formula *last = formula_exact(f, OP_MAX, solver->trips, zero);
    if (!as_line(solver, obligation.value, &ends[0], &slope) || !formula_can_multiply(slope, last))
        return false;
    bool is_strided = slope->kind != FORMULA_INTEGER && solver->stride &&
                      (slope == solver->stride || formula_is(formula_add(f, slope, solver->stride), 0));
    ends[1] = formula_add(f, ends[0],
                          is_strided ? formula_scale(f, formula_exact(f, OP_MAX, solver->distance, zero),
                                                     slope == solver->stride ? 1 : -1)
                                     : formula_mul(f, slope, last));
    struct range range = type_range(obligation.type);
    for (int i = 0; i < 2; i++)
        if (!is_never_negative(m, formula_plus(f, ends[i], -range.lo)) ||
            !is_never_negative(m, formula_sub(f, formula_integer(f, range.hi), ends[i])))
            return false;
    return true;
}

struct formula *solve_trips(struct machine *m, struct formula *condition, struct formula *iteration, bool *may_wrap)
{
    struct solver solver = {.m = m, .iteration = iteration};
    if (!add_condition(&solver, formula_rewrite(m->f, condition, without_wrap, &solver)) ||
        !add_hits_and_gates(&solver))
        return NULL;
    give_trip_roles(m, solver.trips);
    give_role(m->f, condition, m->trials ? 0 : ROLE_BOUND);
    bool is_sound = is_never_negative(m, formula_sub(m->f, formula_integer(m->f, LARGEST_EXTENT), solver.trips)) &&
                    is_never_negative(m, formula_plus(m->f, solver.trips, -(wide)INT32_MIN));
    VEC_EACH(obligation, solver.obligations)
        is_sound = is_sound && !has_stopped(m) && is_met(&solver, obligation);
    *may_wrap = !is_sound;
    return is_sound ? solver.trips : NULL;
}
