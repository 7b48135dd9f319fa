/* Tells the monitor of the approximation level where a frame's clocks go.
 *
 * A level saves clocks only in stages that jump. Stages of a phase run side by side, so the longest of those sets the
 * pace. What comes after it is the tail. */
#include "hls/shell/shell.h"
#include "hls/stages/counting.h"

enum {
    WORK_UNIT = 256,     /* shell_approx_work counts in these parts of a clock */
    MEMORY_CLOCKS = 160, /* allowed for a phase's first read and last write */
    STEPS_AHEAD = 4 * LONGEST_JUMP
};

static const sl_type WIDE = {.kind = SL_UINT, .bits = 48};

static struct term *wide_const(struct terms *t, double value)
{
    return term_const(t, WIDE, (uint64_t)MIN(value, 0x1p47));
}

static struct term *times(struct terms *t, struct term *a, struct term *b)
{
    return term_op(t, OP_MUL, WIDE, a, term_op(t, OP_CAST, WIDE, b, NULL, NULL), NULL);
}

/* The steps of a nest of loops at the present sizes. Where that depends on the tile, it is for the largest tile. */
static struct term *iterations(struct terms *t, const struct loop *loops, int count)
{
    struct term *product = wide_const(t, 1);
    for (int l = 0; l < count; l++)
        product = times(t, product,
                        loops[l].last->tiles ? wide_const(t, (double)loops[l].range.hi + 1)
                                             : index_plus(t, loops[l].last, 1));
    return product;
}

static double most_steps(const struct stage *stage)
{
    return steps_inside(stage, stage->loop_count);
}

/* The stage with the most steps; of those that jump, if `jumps`. Or NULL. */
static const struct stage *longest_stage(const struct phase *phase, bool jumps)
{
    const struct stage *longest = NULL;
    VEC_EACH(stage, phase->stages)
        if ((!jumps || stage->statements.at[0]->schedule.jumps) &&
            (!longest || most_steps(stage) > most_steps(longest)))
            longest = stage;
    return longest;
}

void budget_add_work(struct copy *copy, const struct stage *stage, struct net *steps, int interval)
{
    struct builder *b = copy->builder;
    struct terms *t = b->terms;
    const struct statement *s = stage->statements.at[0];
    if (stage != longest_stage(copy->phase, true))
        return;
    int64_t weight = ceil_div((int64_t)WORK_UNIT * interval, copy->phase->copies);
    struct term *whole = wide_const(t, copy->index ? 0 : (double)weight);
    for (int d = 0; d < s->dim_count; d++) {
        const struct dim *dim = &s->dims[d];
        bool is_reduced = d >= s->rank && dim->rvar;
        if (is_reduced || dim->func_dim >= 0)
            whole = times(t, whole,
                          index_plus(t,
                                     is_reduced ? index_sub(t, dim->whole_hi, dim->whole_lo)
                                                : index_sub(t, dim->counted_hi, dim->counted_lo),
                                     1));
    }
    shell_approx_work(b->shell, walker_value(b->sizes, whole), net_mul(b->top, steps, net_const(b->top, weight)));
    b->steps_ahead = MAX(b->steps_ahead, STEPS_AHEAD * interval);
}

void budget_add_nest(struct builder *b, const struct stage *stage, struct net *chosen, int interval)
{
    int64_t weight = (int64_t)WORK_UNIT * interval;
    struct term *whole = wide_const(b->terms, (double)weight);
    VEC_EACH(extent, stage->nest->jump->extents)
        whole = times(b->terms, whole, extent);
    shell_approx_work(b->shell, walker_value(b->sizes, whole), net_mul(b->top, chosen, net_const(b->top, weight)));
    b->steps_ahead = MAX(b->steps_ahead, STEPS_AHEAD * interval);
}

/* The steps, at the largest sizes, of the loop nests that no level shortens and that are not over before the first that
 * jumps. Most transfers go on beside those, but not one that waits for the end of a stage. */
static double steps_beside_jumps(const struct phase *phase)
{
    const struct stage *first = NULL;
    double steps = MEMORY_CLOCKS;
    VEC_EACH(stage, phase->stages)
        first = !first && stage->nest->jump ? stage : first;
    VEC_EACH(stage, phase->stages) {
        const struct nest *nest = stage->nest;
        bool counts = first && nest->kind == NEST_COMPUTE && !nest->jump &&
                      (stage->id > first->id || nest->scopes[0] == first->nest->scopes[0]);
        VEC_EACH(wait, nest->waits)
            counts |= nest->kind == NEST_STORE && !wait.depth && wait.on->nest->kind == NEST_COMPUTE;
        steps += counts ? nest->steps * stage_interval(stage) : 0;
    }
    return steps;
}

/* Whether the stage can begin only when one that it waits for has finished, or ends a tile. */
static bool follows_whole(const struct phase *phase, const struct stage *stage)
{
    VEC_EACH(wait, stage->waits)
        if (wait.on->id < stage->id && !(wait.need->uses & USES_LOOP))
            return true;
    return !phase_is_streaming(phase);
}

void budget_add_tail(struct builder *b)
{
    struct terms *t = b->terms;
    struct term *tail = wide_const(t, b->steps_ahead);
    bool has_begun = false;
    VEC_EACH(stage, b->design->stages)
        tail = term_op(t, OP_ADD, WIDE, tail, wide_const(t, stage.depth), NULL);
    VEC_EACH(phase, b->plan->phases) {
        if (b->plan->algorithm->blocks.count) {
            tail = term_op(t, OP_ADD, WIDE, tail, wide_const(t, steps_beside_jumps(phase)), NULL);
            continue;
        }
        const struct stage *pacer = longest_stage(phase, true);
        has_begun |= pacer != NULL;
        if (has_begun && !phase_is_streaming(phase))
            tail = term_op(t, OP_ADD, WIDE, tail, wide_const(t, MEMORY_CLOCKS), NULL);
        VEC_EACH(stage, phase->stages) {
            if (pacer ? stage->id <= pacer->id : !has_begun || stage != longest_stage(phase, false))
                continue;
            struct term *clocks =
                iterations(t, stage->loops, follows_whole(phase, stage) ? stage->loop_count : stage->progress_loop);
            clocks = pacer ? clocks : times(t, clocks, iterations(t, phase->loops, phase->depth));
            tail = term_op(t, OP_ADD, WIDE, tail, clocks, NULL);
        }
    }
    if (b->steps_ahead)
        shell_approx_tail(b->shell, walker_value(b->sizes, tail));
}
