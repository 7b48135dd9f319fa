/* Terms as isl's sets and relations, for the passes that work on whole loop nests. Include solver.h, not this.
 *
 * Dimension d of a set, or of a relation's domain, is TERM_COORD d. Sizes are parameters. The caller owns each result,
 * and each function takes the isl objects that it is given, unless they are const. */
#ifndef POLYHEDRAL_SOLVER_SETS_H
#define POLYHEDRAL_SOLVER_SETS_H

#include <isl/aff.h>
#include <isl/map.h>
#include <isl/set.h>

/* Also starts a new question, with the whole of isl's allowance of work. */
isl_ctx *solver_isl(struct solver *s);
/* Reports a failure of isl's, if there has been one. */
bool solver_is_sound(struct solver *s);

/* The solver frees these with itself. Each returns its argument, which the caller may then only copy. */
isl_set *solver_keep_set(struct solver *s, isl_set *set);
isl_map *solver_keep_map(struct solver *s, isl_map *map);

/* The same in fewer parts. Use these in place of isl's own coalescing, which can add points. */
isl_set *coalesced_set(isl_set *points);
isl_map *coalesced_map(isl_map *relation);
isl_pw_aff *coalesced_function(isl_pw_aff *function);
isl_pw_multi_aff *coalesced_functions(isl_pw_multi_aff *functions);

/* The points with `count` coordinates where the condition holds, for any sizes. */
isl_set *solver_points(struct solver *s, struct term *condition, int count);
/* From those points to the values of some terms. Where a term is NULL, its place may hold any value. */
isl_map *solver_relation(struct solver *s, struct term *condition, int count, struct term *const *values,
                         int value_count);
/* The sizes that the solver's context allows. */
isl_set *solver_sizes(struct solver *s);

/* Simple terms that are right at the points of `given`, within the context. */
struct term *solver_condition(struct solver *s, isl_set *points, isl_set *given);
struct term *solver_value(struct solver *s, isl_pw_aff *function, isl_set *given);
/* The term that a parameter stands for, and the parameter for a term. */
struct term *solver_parameter_term(isl_id *id);
isl_id *solver_parameter(struct solver *s, struct term *term);

/* The values of one dimension of a set, within the context. {0, 0} if it is empty. */
struct range solver_span(struct solver *s, isl_set *points, int dim);
/* The same for any sizes. {1, 0} if it is empty. */
struct range set_span(isl_set *points, int dim);
/* Whether the set has no point within the context. */
bool solver_is_empty(struct solver *s, isl_set *points);
bool solver_relates_nothing(struct solver *s, isl_map *relation);
/* Takes the relation, and keeps the pairs whose first `count` dimensions are equal. */
isl_map *alike_in(isl_map *relation, int count);

#endif
