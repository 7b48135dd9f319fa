/* A solver's isl context, and terms as isl's sets and functions. Every variable is an isl parameter whose identifier
 * points at its term, so all of them live in parameter space, and isl aligns them by itself. */
#ifndef POLYHEDRAL_SOLVER_CONTEXT_H
#define POLYHEDRAL_SOLVER_CONTEXT_H

#include "polyhedral/solver/solver.h"

#include <isl/aff.h>
#include <isl/id.h>
#include <isl/map.h>
#include <isl/schedule.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/union_map.h>
#include <isl/val.h>

struct solver {
    isl_ctx *isl;
    struct terms *terms;
    struct diag *diag;
    struct term *context;
    struct map converted, possible, ranges, simplified, extremes, extreme_terms;
    /* What is freed with it. */
    VEC(isl_pw_aff *) functions;
    VEC(isl_set *) sets;
    VEC(isl_map *) maps;
    VEC(isl_union_map *) relations;
    VEC(isl_schedule **) schedules;
};

void solver_report_failure(struct solver *s);
/* Takes the value. An infinite one gives the farthest int64_t. */
wide solver_number(isl_val *value);

/* The caller owns what these return. A term that is not quasi-affine gives NULL. */
isl_id *solver_variable(struct solver *s, struct term *term);
isl_pw_aff *solver_function(struct solver *s, struct term *term);
isl_set *solver_set(struct solver *s, struct term *term);
/* Every question starts here: `given`, which may be NULL, and what the context says of these tile counters and sizes.
 */
isl_set *solver_assume(struct solver *s, uint32_t tiles, uint32_t sizes, struct term *given);
/* Takes `set`, and lets each variable that has none of the term_uses in `keep` have any value. */
isl_set *solver_keep_only(isl_set *set, unsigned keep);

/* Both take their arguments, and give a simple term that is right within `context`. */
struct term *solver_term_of_function(struct solver *s, isl_pw_aff *function, isl_set *context);
struct term *solver_term_of_set(struct solver *s, isl_set *set, isl_set *context);

#endif
