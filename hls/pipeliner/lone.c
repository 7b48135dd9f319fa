/* One operator as a pipeline by itself, to measure it. */
#include "hls/pipeliner/nodes.h"

/* An operator that is quicker than a clock shares one with as many others like it as fit. */
static double clocks_taken(const struct pipeline *p)
{
    int longest = 0;
    VEC_EACH(node, p->nodes)
        longest = node->kind == NODE_VALUE ? MAX(longest, node->finish) : longest;
    int in_a_clock = longest ? MAX(p->budget / longest, 1) : 0;
    return p->depth > 1 ? p->depth : in_a_clock ? 1.0 / in_a_clock : 0;
}

struct lone_operator pipeline_lone_operator(struct pipeline *p, struct diag *diag, enum op op, sl_type type,
                                            const sl_type *arg_types, struct net *const *operands)
{
    struct net *args[MAX_OPERANDS];
    for (int i = 0; i < op_operands(op); i++)
        args[i] = pipeline_source(p, operands[i]);
    struct outlet *result = pipeline_at_exit(p, pipeline_hop(p, lower_operator(p->graph, op, type, arg_types, args)));
    struct pipeline_timing timing;
    if (!pipeline_schedule(p, diag, &timing))
        return (struct lone_operator){0};
    return (struct lone_operator){result, timing.depth, clocks_taken(p)};
}
