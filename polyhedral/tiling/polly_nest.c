/* Writes a statement for Polly. Its arithmetic does not matter to a schedule, so it becomes a float sum of its reads,
 * which Polly may not reorder. Where some index of an array is not affine, that dimension of the array is collapsed to
 * a point, which can only add dependences. */
#include "polyhedral/tiling/polly_nest.h"

#include "polyhedral/plan/plan.h"

enum { MAX_AFFINE_NODES = 256, MAX_COEFFICIENT = 1 << 30 };

struct affine {
    int64_t constant, coefficients[MAX_NEST_DEPTH];
};

struct nest_array {
    const sl_func *func;
    bool is_collapsed[MAX_RANK];
    struct range spans[MAX_RANK];
};

struct polly_access {
    struct nest_array *array;
    struct affine indices[MAX_RANK];
};

struct nest_accesses {
    struct arena *arena;
    const struct polly_nest *nest;
    VEC(struct nest_array *) arrays;
    VEC(struct polly_access *) accesses; /* the write, then the reads */
};

int64_t polly_nest_extent(const struct polly_nest *nest, int level)
{
    return nest->loops[level] ? MAX(nest->loops[level]->extent, 2) : 2;
}

static bool add_scaled(int64_t *sum, int64_t value, int64_t scale)
{
    *sum += value * scale;
    return MAX(*sum, -*sum) <= MAX_COEFFICIENT;
}

/* Adds scale * e to `form`. */
static bool add_affine(const struct polly_nest *nest, struct affine *form, const sl_expr *e, int64_t scale, int *budget)
{
    if (--*budget < 0 || MAX(scale, -scale) > MAX_COEFFICIENT)
        return false;
    if (e->op == OP_CONST)
        return add_scaled(&form->constant, (int64_t)e->value, scale);
    if (e->op == OP_VAR || e->op == OP_RVAR) {
        for (int level = 0; level < nest->depth; level++) {
            const struct tiled_loop *loop = nest->loops[level];
            if (loop && loop->rvar == e->rvar && (e->rvar || loop->dim == e->index) &&
                !add_scaled(&form->coefficients[level], 1, scale))
                return false;
        }
        return !e->rvar || add_affine(nest, form, e->rvar->min, scale, budget);
    }
    if (e->op == OP_NEG)
        return add_affine(nest, form, e->args[0], -scale, budget);
    if (e->op == OP_ADD || e->op == OP_SUB)
        return add_affine(nest, form, e->args[0], scale, budget) &&
               add_affine(nest, form, e->args[1], e->op == OP_ADD ? scale : -scale, budget);
    for (int i = 0; i < 2 && e->op == OP_MUL; i++)
        if (e->args[i]->op == OP_CONST)
            return add_affine(nest, form, e->args[1 - i], scale * (int64_t)e->args[i]->value, budget);
    return false;
}

static struct range affine_span(const struct polly_nest *nest, const struct affine *form)
{
    struct range span = {form->constant, form->constant};
    for (int level = 0; level < nest->depth; level++) {
        wide reach = (wide)form->coefficients[level] * (polly_nest_extent(nest, level) - 1);
        span = (struct range){span.lo + MIN(reach, 0), span.hi + MAX(reach, 0)};
    }
    return span;
}

static struct nest_array *array_of(struct nest_accesses *found, const sl_func *func)
{
    VEC_EACH(array, found->arrays)
        if (array->func == func)
            return array;
    struct nest_array *array = NEW(found->arena, struct nest_array);
    array->func = func;
    VEC_PUSH(found->arena, found->arrays, array);
    return array;
}

static void add_access(struct nest_accesses *found, const sl_func *func, sl_expr *const *indices)
{
    struct polly_access *access = NEW(found->arena, struct polly_access);
    struct nest_array *array = access->array = array_of(found, func);
    for (int d = 0; d < func->rank; d++) {
        int budget = MAX_AFFINE_NODES;
        if (add_affine(found->nest, &access->indices[d], indices[d], 1, &budget))
            array->spans[d] = range_union(array->spans[d], affine_span(found->nest, &access->indices[d]));
        else
            array->is_collapsed[d] = true;
    }
    VEC_PUSH(found->arena, found->accesses, access);
}

static long long array_extent(const struct nest_array *array, int dim)
{
    return (long long)MAX(array->spans[dim].hi - array->spans[dim].lo + 1, 2);
}

/* Every array starts with a dimension for each loop that stands for nothing. Without an access, prints the declaration.
 */
static void print_array(struct text *text, const struct polly_nest *nest, const struct nest_array *array,
                        const struct polly_access *access)
{
    text_format(text, "f_%s", array->func->identifier);
    for (int level = 0; level < nest->padding; level++)
        text_format(text, "[%s%d]", access ? "i" : "", access ? level : 2);
    for (int dim = array->func->rank - 1; dim >= 0; dim--) {
        if (array->is_collapsed[dim])
            continue;
        text_format(text, "[%lld",
                    access ? access->indices[dim].constant - (long long)array->spans[dim].lo
                           : array_extent(array, dim));
        for (int level = 0; access && level < MAX_NEST_DEPTH; level++)
            if (access->indices[dim].coefficients[level])
                text_format(text, " + %lld * i%d", (long long)access->indices[dim].coefficients[level], level);
        text_format(text, "]");
    }
}

static void print_loop(struct text *text, int level, long long extent)
{
    text_format(text, "    for (long i%d = 0; i%d < %lld; i%d++)\n", level, level, extent, level);
}

static void print_initialisation(struct text *text, const struct polly_nest *nest, struct nest_array *array)
{
    struct polly_access every_point = {.array = array};
    int level = 0;
    for (; level < nest->padding; level++)
        print_loop(text, level, 2);
    for (int dim = array->func->rank - 1; dim >= 0; dim--) {
        if (array->is_collapsed[dim])
            continue;
        every_point.indices[dim].constant = (int64_t)array->spans[dim].lo;
        every_point.indices[dim].coefficients[level] = 1;
        print_loop(text, level++, array_extent(array, dim));
    }
    text_format(text, "        initialisation: ");
    print_array(text, nest, array, &every_point);
    text_format(text, " = 0;\n");
}

void polly_nest_print(struct text *text, const struct polly_nest *nest)
{
    struct nest_accesses found = {.arena = text->arena, .nest = nest};
    add_access(&found, nest->func, nest->statement->args);
    struct expr_order exprs = definition_exprs(text->arena, nest->func, nest->statement);
    VEC_EACH(e, exprs)
        if (e->op == OP_READ)
            add_access(&found, e->func, e->args);
    VEC_EACH(array, found.arrays) {
        text_format(text, "extern float ");
        print_array(text, nest, array, NULL);
        text_format(text, ";\n");
    }
    text_format(text, "\nvoid nest(void)\n{\n");
    if (nest->statement != nest->func->definitions.at[0])
        print_initialisation(text, nest, found.arrays.at[0]);
    for (int level = 0; level < nest->depth; level++)
        print_loop(text, level, polly_nest_extent(nest, level));
    VEC_EACH(access, found.accesses) {
        text_format(text, "%s", access_at == 0 ? "        main: " : " + ");
        print_array(text, nest, access->array, access);
        text_format(text, "%s", access_at == 0 ? " = 1.0f" : "");
    }
    text_format(text, ";\n}\n");
}
