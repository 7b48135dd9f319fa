/* Follows one dimension of an output back to the inputs, through clamps and boundary conditions. This only proposes
 * extents, so a rough answer does no harm. */
#include "frontends/halide/import.h"

#include <math.h>

enum { MOST_WRITTEN = 1 << 20 };

struct slope_follower {
    struct slopes slopes;
    double *of_expr; /* by id, in the definition at hand */
    struct intervals intervals;
};

/* The expression's value with the parameters at their defaults, or 0 if that is not one constant. */
static double factor_of(struct slope_follower *f, const sl_expr *e)
{
    uint64_t value;
    if (!interval_is_point(&f->intervals, e, &value))
        return 0;
    return e->type.kind == SL_FLOAT ? value_real(e->type, value) : (double)value_number(e->type, value);
}

static double operator_slope(struct slope_follower *f, const sl_expr *e)
{
    const sl_expr *last = e->args[e->arg_count - 1];
    double a = f->of_expr[e->args[e->op == OP_SELECT]->id];
    double b = f->of_expr[last->id];
    if (a == 0 && b == 0)
        return 0;
    switch (e->op) {
    case OP_CAST:
    case OP_SAT:
    case OP_ABS:
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
    case OP_MIN:
    case OP_MAX:
    case OP_SELECT:
        return b != 0 ? b : a;
    case OP_NEG:
        return -a;
    case OP_ADD:
        return a + b;
    case OP_SUB:
        return a - b;
    case OP_MUL:
        return a * factor_of(f, last) + b * factor_of(f, e->args[0]);
    case OP_DIV:
        return a / factor_of(f, last);
    case OP_SHL:
    case OP_SHR:
        return a * exp2(e->op == OP_SHL ? factor_of(f, last) : -factor_of(f, last));
    default:
        return 0;
    }
}

static bool holds_rvar(const sl_expr *index, const struct rvar *rvar)
{
    bool is_sum = index->op == OP_ADD || index->op == OP_SUB;
    return is_sum ? holds_rvar(index->args[0], rvar) || holds_rvar(index->args[1], rvar) : index->rvar == rvar;
}

/* The variable of a scan moves with the dimension that it writes. */
static double rvar_slope(const double *own, const sl_func *func, const struct definition *definition,
                         const struct rvar *rvar)
{
    for (int d = 0; d < func->rank; d++)
        if (holds_rvar(definition->args[d], rvar))
            return own[d];
    return 0;
}

static void follow(struct slope_follower *f, const sl_func *func, const struct definition *definition)
{
    const double *own = f->slopes.of[func->id];
    struct expr_order exprs = definition_exprs(f->intervals.cache.arena, func, definition);
    VEC_EACH(e, exprs) {
        double slope = e->op == OP_VAR    ? own[e->index]
                       : e->op == OP_RVAR ? rvar_slope(own, func, definition, e->rvar)
                       : e->op >= OP_CAST ? operator_slope(f, e)
                                          : 0;
        f->of_expr[e->id] = isfinite(slope) ? slope : 0;
        for (int d = 0; e->op == OP_READ && e->func != func && d < e->arg_count; d++)
            if (f->slopes.of[e->func->id][d] == 0)
                f->slopes.of[e->func->id][d] = f->of_expr[e->args[d]->id];
        if (e->op == OP_EQ && e->args[0]->op == OP_VAR && own[e->args[0]->index] == 1 && e->args[1]->op == OP_CONST)
            f->slopes.choices = MAX(f->slopes.choices, (int64_t)e->args[1]->value + 2);
    }
    for (int d = 0; d < func->rank; d++) {
        wide last =
            definition->var_names[d] || own[d] != 1 ? -1 : interval_of(&f->intervals, definition->args[d]).range.hi;
        if (last < MOST_WRITTEN)
            f->slopes.written = MAX(f->slopes.written, (int64_t)last + 1);
    }
}

struct slopes slopes_of(const sl_pipeline *p, const sl_func *output, int dim)
{
    struct diag *diag = p->diag;
    struct slope_follower f = {.slopes.of = arena_alloc(p->arena, sizeof *f.slopes.of * (size_t)p->funcs.count),
                               .of_expr = NEW_ARRAY(p->arena, double, p->expr_count),
                               .intervals = {.cache.arena = p->arena, .scalars_are_reset = true}};
    f.intervals.regions = diag_ok(diag) ? regions_estimate(p->arena, p, NULL) : NULL;
    f.slopes.of[output->id][dim] = 1;
    for (int id = output->id; id >= 0; id--)
        VEC_EACH(definition, p->funcs.at[id]->definitions)
            follow(&f, p->funcs.at[id], definition);
    return f.slopes;
}
