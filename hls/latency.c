/* Tells the planner how many clocks an operator takes, by pipelining it alone for the device and the clock. */
#include "hls/parts.h"

#include "hls/pipeliner/pipeliner.h"

double operator_latency(const struct plan_options *options, struct diag *diag, const struct term *term,
                        const struct range *ranges)
{
    struct arena *arena = arena_new();
    struct module *m = module_new(arena, "alone");
    struct net *operands[MAX_OPERANDS];
    sl_type types[MAX_OPERANDS];
    for (int i = 0; i < term->count; i++) {
        operands[i] = net_register(m, "operand", ranges[i]);
        types[i] = term->args[i]->type;
    }
    struct pipeline *p = pipeline_new(m, op_name(term->op), options->device, options->mhz);
    double clocks = pipeline_lone_operator(p, diag, term->op, term->type, types, operands).clocks;
    arena_free(arena);
    return clocks;
}
