/* Builds algorithms in the test's own process, and runs them in the interpreter. */
#ifndef TESTS_HELPERS_C_ALGORITHM_H
#define TESTS_HELPERS_C_ALGORITHM_H

#include "dsl/algorithm/algorithm.h"
#include "tests/helpers/c/arena_fixture.h"

/* An empty pipeline named "test", with diagnostics of its own. */
sl_pipeline *test_pipeline(void **state);
/* Runs statements given one a line, as in "input in, u8, 4\ndef out(x) = in(x)". Their place is k.c and their line.
 * A line that is `end` or `else` stands for that call of the builder. */
sl_pipeline *test_statements(void **state, const char *lines);
/* Fails the test, with the message, unless the pipeline finishes. */
sl_pipeline *test_finished(sl_pipeline *p);
sl_func *test_func(const sl_pipeline *p, const char *name);

/* Seeded data for each input: any bits for integers, corner cases among ordinary numbers for floats. */
struct array *test_inputs(const sl_pipeline *p, const uint64_t *scalars, uint64_t seed);
struct array *test_empty_outputs(const sl_pipeline *p, const uint64_t *scalars);
struct array *test_interpret(const sl_pipeline *p, const uint64_t *scalars, const struct array *inputs);
/* Equal bits, or both NaN. */
bool test_same_value(sl_type type, uint64_t a, uint64_t b);
uint64_t test_draw_value(uint64_t *seed, sl_type type);

void assert_contains(const char *text, const char *part);

#endif
