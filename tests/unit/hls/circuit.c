/* The net builders against plain C, and what finishing and verifying a circuit do. */
#include "tests/helpers/c/arena_fixture.h"
#include "tests/helpers/c/circuit_simulator.h"
#include "tests/helpers/c/net_evaluator.h"
#include "tests/helpers/c/random_graph.h"

#include <string.h>

static void check_random_graph(uint64_t seed)
{
    enum { INPUTS = 3 };
    struct arena *arena = arena_new();
    uint64_t state = seed;
    struct random_graph g = {.m = module_new(arena, "m"), .seed = &state};
    for (int i = 0; i < INPUTS; i++)
        graph_given(&g, ranged_input(g.m, draw_range(&state)));
    graph_grow(&g, 25);
    struct evaluator **evaluators = NEW_ARRAY(arena, struct evaluator *, g.steps.count);
    wide *expected = NEW_ARRAY(arena, wide, BATCH * g.steps.count);
    VEC_EACH(step, g.steps)
        evaluators[step_at] = evaluator_new(step->net);
    for (int lane = 0; lane < BATCH; lane++) {
        for (int i = 0; i < INPUTS; i++)
            g.steps.at[i]->value = draw_in(&state, g.steps.at[i]->net->range);
        graph_evaluate(&g);
        VEC_EACH(step, g.steps) {
            expected[step_at * BATCH + lane] = step->value;
            for (int i = 0; i < INPUTS; i++)
                evaluator_input(evaluators[step_at], g.steps.at[i]->net)[lane] = g.steps.at[i]->value;
        }
    }
    VEC_EACH(step, g.steps) {
        const wide *got = evaluator_run(evaluators[step_at]);
        for (int lane = 0; lane < BATCH; lane++)
            if (got[lane] != expected[step_at * BATCH + lane] || got[lane] < step->net->range.lo ||
                got[lane] > step->net->range.hi || g.m->fault)
                fail_msg("seed %d, step %d", (int)seed, step_at);
    }
    arena_free(arena);
}

static void values_and_ranges_agree_with_c(void **state)
{
    (void)state;
    for (int seed = 0; seed < 3000; seed++)
        check_random_graph((uint64_t)seed);
}

static void builders_drop_what_cannot_matter(void **state)
{
    struct module *m = module_new(*state, "m");
    struct net *a = module_input(m, "a", 8);
    struct net *b = module_input(m, "b", 8);
    struct net *c = module_input(m, "c", 1);
    assert_ptr_equal(net_add(m, a, b), net_add(m, b, a));
    assert_ptr_equal(net_wrap(m, a, 32, true), a);
    assert_ptr_equal(net_mux(m, c, a, a), a);
    assert_ptr_equal(net_mux(m, net_not(m, c), a, b), net_mux(m, c, b, a));
    assert_ptr_equal(net_and(m, c, net_not(m, c)), net_const(m, 0));
    assert_ptr_equal(net_lt(m, a, net_const(m, 256)), net_const(m, 1));
    assert_ptr_equal(net_slice(m, net_concat(m, (struct net *[]){a, b}, (int[]){200, 8}, 2), 200, 8), b);
    assert_int_equal(net_low_zeros(net_add(m, net_shl(m, a, 3), net_shl(m, b, 5))), 3);

    struct net *product = net_mul(m, a, net_const(m, 255));
    assert_true(product->range.lo == 0 && product->range.hi == (wide)255 * 255);
    struct evaluator *e = evaluator_new(product);
    assert_int_equal(evaluator_count(e, NET_SUB), 1);
    assert_int_equal(evaluator_count(e, NET_ADD) + evaluator_count(e, NET_MUL), 0);
}

static void finishing_drops_dead_state_and_bits(void **state)
{
    struct module *m = module_new(*state, "m");
    struct net *one = net_const(m, 1);
    struct net *a = module_input(m, "a", 8);
    struct net *total = net_bus_register(m, "total", 32);
    register_drive(total, net_add(m, total, a), one);
    struct net *idle = net_bus_register(m, "idle", 16);
    register_drive(idle, net_add(m, idle, one), one);
    struct memory *live = memory_new(m, "live", 8, 100);
    struct memory *dead = memory_new(m, "dead", 16, 100);
    memory_write(live, a, total, one);
    memory_write(dead, a, idle, one);
    struct net *choice = net_wire(m, "choice", (struct range){0, 1});
    net_drive(module_output(m, "out", 8), net_mux(m, choice, memory_read(live, a, one), memory_read(dead, a, one)));
    net_drive(choice, one);
    circuit_finish(m);
    assert_true(circuit_verify(m, &(struct diag){.arena = *state}));
    assert_int_equal(count_register_bits(m), 8);
    assert_int_equal(module_memory_bits(m), 800);
    struct text dump = {.arena = *state};
    circuit_print(&dump, m);
    assert_non_null(strstr(dump.data, "keeps 7:0 total"));
    assert_null(strstr(dump.data, "dead"));
}

static void expect_refusal(struct module *m, struct net *value, const char *words)
{
    struct diag diag = {.arena = m->arena};
    net_drive(module_output(m, "out", 1), value);
    circuit_finish(m);
    assert_false(circuit_verify(m, &diag));
    assert_non_null(strstr(diag.cause, words));
}

static void the_verifier_names_what_is_wrong(void **state)
{
    struct module *m = module_new(*state, "m");
    expect_refusal(m, net_bus_register(m, "lost", 4), "register lost is not driven");

    m = module_new(*state, "m");
    struct net *ring = net_wire(m, "ring", (struct range){0, 1});
    net_drive(ring, net_not(m, ring));
    expect_refusal(m, ring, "ring is on a loop");

    m = module_new(*state, "m");
    struct instance *instance = instance_of_block(m, "queue", "skid", 0);
    instance_input(instance, "in_valid", 1, module_input(m, "a", 1));
    instance_input(instance, "in_valid", 1, module_input(m, "b", 1));
    expect_refusal(m, instance_output(instance, "out_valid", 1), "port in_valid of queue is connected twice");

    m = module_new(*state, "m");
    expect_refusal(m, net_add(m, module_input(module_new(*state, "other"), "x", 4), net_const(m, 1)),
                   "a net of module other");

    m = module_new(*state, "m");
    struct net *big = module_input(m, "big", 100);
    expect_refusal(m, net_mul(m, big, big), "too wide");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_and_ranges_agree_with_c),
        ARENA_TEST(builders_drop_what_cannot_matter),
        ARENA_TEST(finishing_drops_dead_state_and_bits),
        ARENA_TEST(the_verifier_names_what_is_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
