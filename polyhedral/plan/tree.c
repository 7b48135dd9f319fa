/* The plan's tree of sequences, loops and phases. */
#include "polyhedral/plan/plan.h"

struct plan_node *plan_add_node(struct plan *plan, struct plan_node *parent, enum plan_node_kind kind)
{
    struct plan_node *node = NEW(plan->arena, struct plan_node);
    *node = (struct plan_node){.kind = kind, .parent = parent};
    if (parent)
        VEC_PUSH(plan->arena, parent->children, node);
    else
        plan->root = node;
    return node;
}

void plan_add_phase(struct plan *plan, struct plan_node *parent, struct phase *phase)
{
    for (int loop = phase->depth - 1; loop >= 0; loop--) {
        parent = plan_add_node(plan, parent, PLAN_LOOP);
        parent->loop = &phase->loops[loop];
    }
    phase->node = plan_add_node(plan, parent, PLAN_PHASE);
    phase->node->phase = phase;
    VEC_PUSH(plan->arena, plan->phases, phase);
}

bool phase_is_streaming(const struct phase *phase)
{
    return !phase->node->parent;
}

int phase_first_loop(const struct phase *phase, int depth)
{
    return phase->depth - depth;
}

int64_t wait_period(const struct wait *wait)
{
    return wait->chase ? (int64_t)1 << wait->chase->shifts[wait->chase->writer->loop_count] : wait->on->progress_period;
}

int round_depth(const struct stage *stage)
{
    return stage->depth + (stage->batch_loops > 0);
}

int round_loops(const struct stage *stage)
{
    return stage->loop_count - stage->batch_loops;
}

double steps_inside(const struct stage *stage, int loop)
{
    double steps = 1;
    for (int inner = 0; inner < loop; inner++)
        steps *= (double)stage->loops[inner].range.hi + 1;
    return steps;
}

double plan_array_bits(const struct plan *plan, const struct plan_array **largest)
{
    double bits = 0;
    VEC_EACH(phase, plan->phases)
        VEC_EACH(array, phase->arrays) {
            bits += array_bits(array) * phase->copies;
            *largest = *largest && array_bits(*largest) >= array_bits(array) ? *largest : array;
        }
    return bits;
}
