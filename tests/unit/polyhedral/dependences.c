/* The dependences between an update's steps, and the schedules that keep them. */
#include "hls/hls.h"
#include "polyhedral/solver/solver.h"
#include "tests/helpers/c/plans.h"

/* for y in [0, 15], for x in [0, 15]: f(x, y) = ... */
struct square {
    struct diag diag;
    struct terms *t;
    struct solver *solver;
    struct term *point[2];
    struct loop_nest nest;
};

static struct square *square_new(struct arena *arena)
{
    struct square *q = NEW(arena, struct square);
    q->diag.arena = arena;
    struct terms *t = q->t = terms_new(arena, NULL);
    q->solver = solver_new(t, &q->diag);
    q->nest = (struct loop_nest){.count = 2, .rank = 2, .domain = term_truth(t, true), .write = q->point};
    for (int d = 0; d < 2; d++) {
        q->nest.loops[d] = q->point[d] = term_leaf(t, TERM_COORD, d);
        q->nest.domain =
            term_and(t, q->nest.domain, term_between(t, q->point[d], index_const(t, 0), index_const(t, 15)));
    }
    return q;
}

/* The square's steps read f(x + dx, y + dy). */
static const struct dependences *read_at(struct square *q, int dx, int dy)
{
    struct term *indices[] = {index_plus(q->t, q->point[0], dx), index_plus(q->t, q->point[1], dy)};
    q->nest.reads.count = 0;
    VEC_PUSH(q->diag.arena, q->nest.reads, arena_copy(q->diag.arena, indices, sizeof indices));
    return dependences_find(q->solver, &q->nest);
}

static bool has(const struct dependences *found, enum dependence_kind kind)
{
    return dependence_exists(found, (struct dependence){kind, kind == DEPENDENCE_OUTPUT ? -1 : 0});
}

static void a_read_depends_on_the_writes_that_reach_it(void **state)
{
    struct square *q = square_new(*state);
    const struct dependences *behind = read_at(q, -1, 0);
    assert_true(has(behind, DEPENDENCE_FLOW) && !has(behind, DEPENDENCE_ANTI) && !has(behind, DEPENDENCE_OUTPUT));
    const struct dependences *ahead = read_at(q, 1, 0);
    assert_true(!has(ahead, DEPENDENCE_FLOW) && has(ahead, DEPENDENCE_ANTI));
    const struct dependences *outside = read_at(q, -16, 0);
    assert_true(!has(outside, DEPENDENCE_FLOW) && !has(outside, DEPENDENCE_ANTI));
    q->nest.write = (struct term *[]){index_div(q->t, q->point[0], 2), q->point[1]};
    assert_true(has(read_at(q, 0, 0), DEPENDENCE_OUTPUT));
    solver_free(q->solver);
}

static bool allows_interchange(const struct dependences *found)
{
    struct schedule_tree *tree = schedule_tree_new(found);
    schedule_tree_reorder(tree, (int[]){1, 0});
    return !schedule_tree_breaks(tree);
}

static bool allows_tiles(struct square *q, const struct dependences *found)
{
    struct schedule_tree *tree = schedule_tree_new(found);
    schedule_tree_tile(tree, q->point, (int[]){4, 4}, 2);
    return !schedule_tree_breaks(tree);
}

static bool allows_lanes(const struct dependences *found, int loop)
{
    struct schedule_tree *tree = schedule_tree_new(found);
    schedule_tree_add_lanes(tree, 1U << loop);
    return !schedule_tree_breaks(tree);
}

static void a_schedule_is_legal_where_it_keeps_every_dependence(void **state)
{
    struct square *q = square_new(*state);
    const struct dependences *up_left = read_at(q, -1, -1);
    assert_null(schedule_tree_breaks(schedule_tree_new(up_left)));
    assert_true(allows_interchange(up_left) && allows_tiles(q, up_left) && allows_lanes(up_left, 1));
    const struct dependences *up_right = read_at(q, 1, -1);
    assert_null(schedule_tree_breaks(schedule_tree_new(up_right)));
    assert_false(allows_interchange(up_right));
    assert_false(allows_tiles(q, up_right));
    assert_false(allows_lanes(up_right, 1));
    assert_true(allows_lanes(up_right, 0));
    /* Four rows up is always an earlier row of tiles. */
    assert_true(allows_tiles(q, read_at(q, 1, -4)));
    solver_free(q->solver);
}

static const char *plan_text(void **state, const char *lines)
{
    struct text text = {.arena = *state};
    const struct plan *plan = test_plan(state, lines, NULL);
    VEC_EACH(phase, plan->phases)
        VEC_EACH(s, phase->statements)
            for (int d = 0; d < s->dim_count; d++)
                text_format(&text, "%s %lld\n", s->name, (long long)s->dims[d].largest);
    return text_string(&text);
}

static void tiles_pass_between_functions_whatever_their_variables_are_called(void **state)
{
#define SCAN(x, y)                                                                                                     \
    "input in, u8, 64, 48\nrdom r, 1, 63\ndef f(" x ", " y ") = u16(in(" x ", " y "))\n"                               \
    "def f(r, " y ") += f(r - 1, " y ")\ndef out(x, y) = f(63 - x, y)\noutput out, 64, 48\n"                           \
    "schedule tile(out, x, 16, y, 8)"
    const char *plain = plan_text(state, SCAN("x", "y"));
    assert_string_equal(plan_text(state, SCAN("u", "v")), plain);
    assert_string_equal(plan_text(state, SCAN("y", "x")), plain);
    assert_contains(plain, "f 8\n");
}

static int64_t interleaved_steps(void **state, const char *type, const char *device, double mhz)
{
    const char *lines = arena_format(
        *state, "input in, %s, 100, 100\nrdom r, 0, 100\ndef f(y) = %s(0)\ndef f(y) += in(r, y)\noutput f, 100", type,
        type);
    sl_pipeline *p = test_finished(test_statements(state, lines));
    struct design_options options = {.device = device_find(p->arena, p->diag, device), .mhz = mhz};
    const struct plan *plan = plan_until(p, plan_options_for(options, SCHEDULER_ISL), "order_loops");
    return test_statement(plan, "f", STATEMENT_REDUCE)->schedule.steps_wanted;
}

static void a_recurrence_is_hidden_behind_as_many_steps_as_the_device_needs(void **state)
{
    int64_t usual = interleaved_steps(state, "f32", "xc7", 300);
    assert_in_range(usual, 8, 20);
    assert_true(interleaved_steps(state, "f64", "xc7", 300) > usual);
    assert_true(interleaved_steps(state, "f32", "ice40-hx8k", 120) > interleaved_steps(state, "f32", "xc7", 120));
    assert_int_equal(interleaved_steps(state, "f32", "xc7", 10), 1);
    assert_int_equal(interleaved_steps(state, "i32", "xc7", 300), 1);
}

/* With isl 0.25's own coalescing, the union below gains the point 10. */
static void merging_the_parts_of_a_set_adds_no_point(void **state)
{
    struct square *q = square_new(*state);
    struct terms *t = q->t;
    struct term *w = q->point[0], *zero = index_const(t, 0), *one = index_const(t, 1), *two = index_const(t, 2);
    struct term *masked = index_sub(t, w, index_times(t, index_mod(t, index_div(t, w, 8), 2), 8));
    struct term *index = index_min(t, index_max(t, masked, zero), two);
    struct term *is_low =
        term_and(t, term_between(t, index, zero, two), term_or(t, term_le(t, index, one), term_le(t, w, two)));
    for (int value = 0; value < 16; value++)
        assert_int_equal(solver_possible(q->solver, term_and(t, is_low, term_eq(t, w, index_const(t, value)))),
                         value <= 2 || value == 8 || value == 9);
    solver_free(q->solver);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ARENA_TEST(a_read_depends_on_the_writes_that_reach_it),
        ARENA_TEST(a_schedule_is_legal_where_it_keeps_every_dependence),
        ARENA_TEST(tiles_pass_between_functions_whatever_their_variables_are_called),
        ARENA_TEST(a_recurrence_is_hidden_behind_as_many_steps_as_the_device_needs),
        ARENA_TEST(merging_the_parts_of_a_set_adds_no_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
