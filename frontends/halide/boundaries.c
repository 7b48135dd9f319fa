/* Recognises boundary conditions, however they were written: a function that reads another through an index for each
 * of its variables is tried against each rule, at every coordinate that is needed of it. */
#include "frontends/halide/import.h"

enum { MOST_TRIED = 1 << 20 };

/* f(x, y) = outside ? constant : source(index[0](x), index[1](y)) */
struct boundary_view {
    const sl_func *source;
    const sl_expr *index[MAX_RANK];
    VEC(const sl_expr *) tests[MAX_RANK];
    VEC(bool) senses[MAX_RANK];
    const sl_expr *constant;
};

struct recogniser {
    const struct halide_program *program;
    struct rebuilt plain;
    const struct region *regions;
    struct cached_value *values; /* by expression */
    uint64_t stamp;
};

const struct box *needed_box(const struct region *regions, const sl_func *func)
{
    const struct box *boxes = func && func->id >= 0 ? regions[func->id].boxes : NULL;
    return boxes ? &boxes[MAX(func->definitions.count, 1) - 1] : NULL;
}

/* The one variable that an expression depends on: -1 for none, and MAX_RANK for more or for anything else. */
static int only_variable(struct expr_order exprs)
{
    int dim = -1;
    VEC_EACH(e, exprs) {
        if (e->op == OP_RVAR || e->op == OP_SCALAR || e->op == OP_READ || (e->op == OP_VAR && dim >= 0))
            return MAX_RANK;
        dim = e->op == OP_VAR ? e->index : dim;
    }
    return dim;
}

/* The value of an expression whose only variable is that of dimension `dim`. */
static int64_t value_at(struct recogniser *r, const sl_expr *e, int dim, int64_t at)
{
    int64_t vars[MAX_RANK];
    vars[dim] = at;
    return (int64_t)expr_value(&(struct expr_point){.vars = vars, .cache = r->values, .stamp = ++r->stamp}, e);
}

/* Collects the tests of a condition. A point is outside if any one test has the truth value that is stored with it. */
static bool add_tests(struct arena *arena, struct boundary_view *view, sl_expr *e, bool sense)
{
    if (e->op == OP_NOT)
        return add_tests(arena, view, e->args[0], !sense);
    if (e->op == (sense ? OP_OR : OP_AND))
        return add_tests(arena, view, e->args[0], sense) && add_tests(arena, view, e->args[1], sense);
    if (e->op == OP_CONST)
        return e->value != sense;
    int dim = only_variable(exprs_under(arena, SL_LIST(e)));
    if (dim < 0 || dim == MAX_RANK)
        return false;
    VEC_PUSH(arena, view->tests[dim], e);
    VEC_PUSH(arena, view->senses[dim], sense);
    return true;
}

static sl_expr *pure_value(const sl_func *func)
{
    return func->definitions.count == 1 && func->tuple_size == 1 ? func->definitions.at[0]->values[0] : NULL;
}

static bool is_plain_read(const sl_expr *e)
{
    for (int d = 0; e->op == OP_READ && d < e->arg_count; d++)
        if (e->args[d]->op != OP_VAR || e->args[d]->index != d)
            return false;
    return e->op == OP_READ;
}

static bool view_of(struct arena *arena, const sl_func *func, struct boundary_view *view)
{
    sl_expr *e = pure_value(func);
    if (e && e->op == OP_SELECT) {
        bool sense = e->args[1]->op == OP_CONST;
        view->constant = e->args[sense ? 1 : 2];
        if (view->constant->op != OP_CONST || !add_tests(arena, view, e->args[0], sense))
            return false;
        e = e->args[sense ? 2 : 1];
        /* constant_exterior reads through a repeat_edge. */
        if (is_plain_read(e) && e->arg_count == func->rank && pure_value(e->func) && pure_value(e->func)->op == OP_READ)
            e = pure_value(e->func);
    }
    if (!e || e->op != OP_READ || e->arg_count != func->rank || e->func->tuple_size > 1 ||
        (!view->constant && is_plain_read(e)))
        return false;
    view->source = e->func;
    for (int d = 0; d < func->rank; d++) {
        view->index[d] = e->args[d];
        if (only_variable(exprs_under(arena, 1, &e->args[d])) != d)
            return false;
    }
    return true;
}

static bool is_outside(struct recogniser *r, const struct boundary_view *view, int dim, int64_t at)
{
    VEC_EACH(test, view->tests[dim])
        if (value_at(r, test, dim, at) == view->senses[dim].at[test_at])
            return true;
    return false;
}

static int source_index(const struct recogniser *r, const sl_func *func)
{
    int index = 0;
    while (r->plain.funcs[index] != func)
        index++;
    return index;
}

/* Whether the view gives the same values as the boundary rule of `form`, at every point that is needed of it. */
static bool follows_rule(struct recogniser *r, const struct boundary_view *view, const struct box *needed,
                         const struct halide_form *form)
{
    for (int d = 0; d < view->source->rank; d++) {
        int64_t min = form->box.min[d];
        int64_t origin = plain_origin(r->program, form->source, d);
        for (int64_t at = needed->min[d]; at < needed->min[d] + needed->extent[d]; at++) {
            bool is_beyond = at < min || at >= min + form->box.extent[d];
            if (view->constant && is_outside(r, view, d, at) != is_beyond)
                return false;
            if (!(view->constant && is_beyond) &&
                value_at(r, view->index[d], d, at) + origin !=
                    min + boundary_coordinate(form->boundary, at - min, form->box.extent[d]))
                return false;
        }
    }
    return true;
}

/* Finds the box of the source's points that the view reads. False if it reads none, or reads each only at its own
 * coordinates, in which case it is no boundary condition. */
static bool shown_box(struct recogniser *r, const struct boundary_view *view, const struct box *needed, int source,
                      struct box *box)
{
    bool reaches_out = false;
    for (int d = 0; d < view->source->rank; d++) {
        int64_t least = INT64_MAX;
        int64_t most = INT64_MIN;
        for (int64_t at = needed->min[d]; needed->extent[d] <= MOST_TRIED && at < needed->min[d] + needed->extent[d];
             at++) {
            int64_t shown = value_at(r, view->index[d], d, at) + plain_origin(r->program, source, d);
            bool is_shown = !is_outside(r, view, d, at);
            reaches_out |= !is_shown || shown != at;
            least = is_shown ? MIN(least, shown) : least;
            most = is_shown ? MAX(most, shown) : most;
        }
        if (least > most)
            return false;
        box->min[d] = least;
        box->extent[d] = most - least + 1;
    }
    return reaches_out;
}

static bool find_rule(struct recogniser *r, const struct boundary_view *view, const struct box *needed,
                      struct halide_form *form)
{
    for (form->boundary = BOUNDARY_REPEAT_EDGE; form->boundary <= BOUNDARY_CONSTANT; form->boundary++)
        if ((form->boundary == BOUNDARY_CONSTANT) == (view->constant != NULL) && follows_rule(r, view, needed, form))
            return true;
    return false;
}

/* Moves the rule to the input itself, where that is possible. A function that is computed from each pixel alone then
 * needs no rule of its own. */
static bool bound_input(struct recogniser *r, const struct boundary_view *view, const struct box *needed,
                        struct halide_form *form, struct halide_form *input)
{
    struct halide_form whole = *form;
    whole.box = r->program->ports.at[form->source].box;
    if (!find_rule(r, view, needed, &whole) ||
        (input->boundary && (input->boundary != whole.boundary || input->outside != whole.outside)))
        return false;
    input->boundary = whole.boundary;
    input->outside = whole.outside;
    *form = whole;
    return form->bounds_source = true;
}

void recognise_boundaries(const struct halide_program *program, struct rebuilt plain, const struct region *regions,
                          struct halide_form *forms)
{
    struct recogniser r = {program, plain, regions, NEW_ARRAY(program->arena, struct cached_value, plain.p->expr_count),
                           0};
    for (int i = program->funcs.count - 1; i >= program->first_defined; i--) {
        const struct box *needed = needed_box(regions, plain.funcs[i]);
        struct boundary_view view = {0};
        if (!needed || program->funcs.at[i].port >= 0 || forms[i].table.data ||
            !view_of(program->arena, plain.funcs[i], &view))
            continue;
        struct halide_form form = forms[i];
        form.source = source_index(&r, view.source);
        form.outside = view.constant ? view.constant->value : 0;
        if (shown_box(&r, &view, needed, form.source, &form.box) &&
            ((view.source->kind == FUNC_INPUT && bound_input(&r, &view, needed, &form, &forms[form.source])) ||
             find_rule(&r, &view, needed, &form)))
            forms[i] = form;
    }
    for (int i = 0; i < first_output(program); i++)
        forms[i].absorbs_clamps = !forms[i].boundary || forms[i].boundary == BOUNDARY_REPEAT_EDGE;
}
