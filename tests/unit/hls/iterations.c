/* The iterations of blocks are counted without running them. */
#include "hls/design/design.h"
#include "tests/helpers/c/algorithm.h"

static void a_triangle_counts_its_own_points(void **state)
{
    sl_pipeline *p = test_pipeline(state);
    sl_size(p, n, 1000000000);
    sl_count(p, steps, 100);
    sl_input(p, a, i32, n);
    sl_for(p, t, 0, steps) {
        sl_for(p, i, 1, n - 1)
            sl_for(p, j, 0, i)
                sl_do(p, a(i) += a(j));
        sl_if(p, a(0) > 0)
            sl_for(p, i, 0, 3)
                sl_do(p, a(0) += i);
        else
            sl_for(p, i, 0, 7)
                sl_do(p, a(0) -= i);
    }
    test_finished(p);
    assert_int_equal(block_iterations(p, (uint64_t[]){10, 2}, 1000), 2 * (45 + 7));
    assert_int_equal(block_iterations(p, (uint64_t[]){1, 3}, 1000), 3 * 7);
    assert_int_equal(block_iterations(p, (uint64_t[]){10, 0}, 1000), 0);
    assert_int_equal(block_iterations(p, NULL, 1000), 1000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {ARENA_TEST(a_triangle_counts_its_own_points)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
