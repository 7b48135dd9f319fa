/* cmocka, and an arena for each test as its state. */
#ifndef TESTS_HELPERS_C_ARENA_FIXTURE_H
#define TESTS_HELPERS_C_ARENA_FIXTURE_H

#include "support/support.h"

#include <setjmp.h>

#include <cmocka.h>

static inline int open_arena(void **state)
{
    *state = arena_new();
    return 0;
}

static inline int close_arena(void **state)
{
    arena_free(*state);
    return 0;
}

#define ARENA_TEST(test) cmocka_unit_test_setup_teardown(test, open_arena, close_arena)

#endif
