/* Builds a model, and keeps its arrays. */
#include "polyhedral/model/parts.h"

/* A count that nothing fixes, such as a number of time steps, is taken to be about this. */
enum { USUAL_COUNT = 16 };

struct model_shared *model_open(struct planner *pl)
{
    struct terms *t = pl->terms;
    struct model_shared *shared = NEW(pl->arena, struct model_shared);
    shared->nominal = NEW_ARRAY(pl->arena, uint64_t, pl->algorithm->scalars.count);
    pl->sizes_context = term_truth(t, true);
    VEC_EACH(scalar, pl->algorithm->scalars) {
        shared->nominal[scalar->id] = scalar->reset;
        if (!scalar->is_size)
            continue;
        if (scalar->least == 0 && (int64_t)scalar->reset <= 1)
            shared->nominal[scalar->id] = (uint64_t)MIN(scalar->most, USUAL_COUNT);
        pl->sizes_context = term_and(
            t, pl->sizes_context,
            term_between(t, term_scalar(t, scalar), index_const(t, scalar->least), index_const(t, scalar->most)));
    }
    solver_set_context(pl->solver, pl->sizes_context);
    return shared;
}

struct model_array *model_array_new(struct model *m, const sl_func *func, const char *name, sl_type type, int rank)
{
    struct planner *pl = m->pl;
    struct model_array *array = NEW(pl->arena, struct model_array);
    *array = (struct model_array){.func = func, .name = name, .type = type, .rank = rank};
    array->is_local = !func || (func->kind == FUNC_ARRAY && !func->is_output);
    for (int d = 0; func && d < func->rank; d++) {
        array->extents[d] = term_of_sizes(m->t, func->extents[d]);
        model_is_affine(m, array->extents[d]);
    }
    array->source = statement_new(pl, STATEMENT_ARRAY, func ? func : pl->algorithm->outputs.at[0], 1, &type);
    array->source->name = name;
    array->source->rank = rank;
    *map_slot(pl->arena, &m->shared->arrays, &array->source->id, sizeof(int)) = array;
    VEC_PUSH(pl->arena, m->arrays, array);
    return array;
}

struct model_array *model_array_of(const struct model *m, const struct term *read)
{
    return read->kind == TERM_READ ? map_get(&m->shared->arrays, &read->source->id, sizeof(int)) : NULL;
}

struct model *model_build(struct planner *pl, struct model_shared *shared, enum sinking sinking)
{
    struct model *m = NEW(pl->arena, struct model);
    *m = (struct model){.pl = pl, .t = pl->terms, .solver = pl->solver, .shared = shared};
    if (!find_statements(m, sinking) || !expand_temporaries(m))
        return NULL;
    VEC_EACH(s, m->statements)
        find_accumulations(m, s);
    find_dependences(m);
    return solver_is_sound(m->solver) ? m : NULL;
}
