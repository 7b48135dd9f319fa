/* Tells the planner how many clocks an operator takes, by pipelining it alone for the device and the clock. */
#include "hls/latency.h"

#include "hls/operators/operators.h"
#include "hls/pipeliner/pipeliner.h"

static struct net *operand(struct module *m, struct pipeline *p, const struct term *term, int i)
{
    const struct term *arg = term->args[i];
    const char *name = arena_format(module_arena(m), "operand%d", i);
    return pipeline_source(p, net_register(m, name, type_range(arg->type)));
}

int operator_latency(const struct device *device, double mhz, const struct term *term)
{
    struct diag diag = {.arena = arena_new()};
    struct module *m = module_new(diag.arena, "alone");
    struct pipeline *p = pipeline_new(m, "alone", device, mhz);
    struct net *args[MAX_OPERANDS];
    sl_type types[MAX_OPERANDS];
    for (int i = 0; i < term->count; i++) {
        args[i] = operand(m, p, term, i);
        types[i] = term->args[i]->type;
    }
    pipeline_at_exit(p, pipeline_hop(p, lower_operator(pipeline_graph(p), term->op, term->type, types, args)));
    struct pipeline_timing timing = {0};
    pipeline_schedule(p, &diag, &timing);
    arena_free(diag.arena);
    return MAX(timing.depth, 1);
}
