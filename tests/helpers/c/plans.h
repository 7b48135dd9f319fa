/* Plans of small algorithms, for the planner's unit tests. */
#ifndef TESTS_HELPERS_C_PLANS_H
#define TESTS_HELPERS_C_PLANS_H

#include "polyhedral/polyhedral.h"
#include "tests/helpers/c/algorithm.h"

/* The plan after the pass called `last`, or after all if that is NULL, of statements as test_statements takes them.
 * NULL after an error, which is left in `*diag`. */
struct plan *test_try_plan(void **state, const char *lines, const char *last, struct diag **diag);
/* The same, but an error fails the test. */
struct plan *test_plan(void **state, const char *lines, const char *last);
/* The first statement of this name and kind, in any phase; or NULL. */
struct statement *test_statement(const struct plan *plan, const char *name, enum statement_kind kind);

#endif
