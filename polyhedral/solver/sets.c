/* Moves between terms, whose variables are all parameters to isl, and sets that have the coordinates as dimensions. */
#include "polyhedral/solver/context.h"

#include <isl/ilp.h>

isl_ctx *solver_isl(struct solver *s)
{
    isl_ctx_reset_operations(s->isl);
    s->terms->questions++;
    return s->isl;
}

bool solver_is_sound(struct solver *s)
{
    if (isl_ctx_last_error(s->isl) != isl_error_none)
        solver_report_failure(s);
    return diag_ok(s->diag);
}

isl_set *solver_keep_set(struct solver *s, isl_set *set)
{
    VEC_PUSH(s->terms->arena, s->sets, set);
    return set;
}

isl_map *solver_keep_map(struct solver *s, isl_map *map)
{
    VEC_PUSH(s->terms->arena, s->maps, map);
    return map;
}

isl_id *solver_parameter(struct solver *s, struct term *term)
{
    return solver_variable(s, term);
}

struct term *solver_parameter_term(isl_id *id)
{
    struct term *term = isl_id_get_user(id);
    isl_id_free(id);
    return term;
}

static isl_multi_id *coordinates(struct solver *s, int count)
{
    count = MAX(count, 0);
    isl_id_list *ids = isl_id_list_alloc(s->isl, count);
    for (int d = 0; d < count; d++)
        ids = isl_id_list_add(ids, solver_variable(s, term_leaf(s->terms, TERM_COORD, d)));
    return isl_multi_id_from_id_list(isl_space_set_alloc(s->isl, 0, (unsigned)count), ids);
}

isl_set *solver_points(struct solver *s, struct term *condition, int count)
{
    solver_isl(s);
    return isl_set_unbind_params(solver_set(s, condition), coordinates(s, count));
}

isl_map *solver_relation(struct solver *s, struct term *condition, int count, struct term *const *values,
                         int value_count)
{
    solver_isl(s);
    isl_set *points = isl_set_from_params(solver_set(s, condition));
    for (int d = 0; d < value_count; d++)
        points = values[d] ? isl_set_flat_product(points, isl_set_from_pw_aff(solver_function(s, values[d])))
                           : isl_set_add_dims(points, isl_dim_set, 1);
    return coalesced_map(isl_set_unbind_params_insert_domain(points, coordinates(s, count)));
}

isl_set *solver_sizes(struct solver *s)
{
    return solver_set(s, s->context);
}

static isl_set *bound(struct solver *s, isl_set *points)
{
    return isl_set_bind(points, coordinates(s, isl_set_dim(points, isl_dim_set)));
}

static isl_set *within_context(struct solver *s, isl_set *points)
{
    solver_isl(s);
    return isl_set_intersect_params(points, solver_sizes(s));
}

struct term *solver_condition(struct solver *s, isl_set *points, isl_set *given)
{
    return solver_term_of_set(s, bound(s, points), bound(s, within_context(s, given)));
}

struct term *solver_value(struct solver *s, isl_pw_aff *function, isl_set *given)
{
    function = isl_pw_aff_bind_domain(function, coordinates(s, isl_pw_aff_dim(function, isl_dim_in)));
    return solver_term_of_function(s, function, bound(s, within_context(s, given)));
}

/* Part by part, since isl counts 0 among the values of a set whose first part turns out to be empty. */
struct range set_span(isl_set *points, int dim)
{
    struct range range = {1, 0};
    isl_basic_set_list *parts = isl_set_get_basic_set_list(points);
    for (int i = 0; i < isl_basic_set_list_size(parts); i++) {
        isl_set *part = isl_set_from_basic_set(isl_basic_set_list_get_at(parts, i));
        isl_val *least = isl_set_dim_min_val(isl_set_copy(part), dim), *greatest = isl_set_dim_max_val(part, dim);
        bool has_any = isl_val_is_nan(least) == isl_bool_false && isl_val_is_nan(greatest) == isl_bool_false;
        struct range own = {solver_number(least), solver_number(greatest)};
        range = !has_any ? range : range.lo > range.hi ? own : range_union(range, own);
    }
    isl_basic_set_list_free(parts);
    isl_set_free(points);
    return range;
}

struct range solver_span(struct solver *s, isl_set *points, int dim)
{
    struct range range = set_span(within_context(s, points), dim);
    return range.lo > range.hi ? (struct range){0, 0} : range;
}

bool solver_is_empty(struct solver *s, isl_set *points)
{
    points = within_context(s, points);
    isl_bool is_empty = isl_set_is_empty(points);
    isl_set_free(points);
    return is_empty == isl_bool_true;
}

bool solver_relates_nothing(struct solver *s, isl_map *relation)
{
    return solver_is_empty(s, isl_map_wrap(relation));
}

isl_map *alike_in(isl_map *relation, int count)
{
    for (int d = 0; d < count; d++)
        relation = isl_map_equate(relation, isl_dim_in, d, isl_dim_out, d);
    return relation;
}
