/* Counts the iterations of the source's loops from a few samples of each, without planning anything. */
#include "autotune/pace/nests.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct loop_walk {
    struct arena *arena;
    struct expr_point point;
    int64_t *counters;
    struct loop_census *census;
    uint32_t *followed; /* by expression: the depths of the loops that it follows */
};

static void count_loops(struct loop_walk *walk, block_list blocks, double weight, int depth);

static void count_loop(struct loop_walk *walk, const struct block *loop, double weight, int depth)
{
    enum { SAMPLES = 5, SAMPLED_DEPTH = 4 };
    struct loop_facts *facts = &walk->census->loops[loop->counter->id];
    int64_t min = (int64_t)expr_value(&walk->point, loop->counter->min);
    int64_t extent = loop_is_endless(loop) ? USUAL_TRIPS : (int64_t)expr_value(&walk->point, loop->counter->extent);
    int64_t samples = MIN(extent, depth < SAMPLED_DEPTH ? SAMPLES : 1);
    if (extent < 1)
        return;
    facts->shortest = facts->longest ? MIN(facts->shortest, extent) : extent;
    facts->longest = MAX(facts->longest, extent);
    facts->runs += weight;
    facts->iterations += weight * (double)extent;
    for (int64_t i = 0; i < samples; i++) {
        walk->counters[loop->counter->id] = min + (2 * i + 1) * extent / (2 * samples);
        count_loops(walk, loop->body, weight * (double)extent / (double)samples, depth + 1);
    }
}

/* A guard is taken to hold, and to fail too. */
static void count_loops(struct loop_walk *walk, block_list blocks, double weight, int depth)
{
    VEC_EACH(block, blocks) {
        if (block->kind == BLOCK_LOOP)
            count_loop(walk, block, weight, depth);
        else
            count_loops(walk, block->body, weight, depth);
        count_loops(walk, block->otherwise, weight, depth);
    }
}

static void list_accesses(struct loop_walk *walk, const struct block *block, struct body *body)
{
    struct expr_order exprs = block_exprs(walk->arena, block);
    uint32_t written = 0;
    VEC_EACH(e, exprs) {
        uint32_t *loops = &walk->followed[e->id];
        *loops = 0;
        for (int d = 0; d < body->depth; d++)
            *loops |= (uint32_t)(e->op == OP_RVAR && e->rvar == body->loops[d]) << d;
        for (int i = 0; i < e->arg_count; i++)
            *loops |= walk->followed[e->args[i]->id];
        if (e->func)
            VEC_PUSH(walk->arena, body->accesses, *loops);
    }
    for (int d = 0; block->kind == BLOCK_ASSIGNMENT && d < block->array->rank; d++)
        written |= walk->followed[block->definition->args[d]->id];
    VEC_PUSH(walk->arena, body->accesses, written);
}

/* Returns whether one of the blocks assigns outside any further loop. */
static bool list_bodies(struct loop_walk *walk, block_list blocks, struct body *around)
{
    bool assigns = false;
    VEC_EACH(block, blocks) {
        if (block->kind != BLOCK_LOOP) {
            list_accesses(walk, block, around);
            assigns |= list_bodies(walk, block->body, around) || block->kind == BLOCK_ASSIGNMENT;
            assigns |= list_bodies(walk, block->otherwise, around);
        } else if (around->depth < DEEPEST_BODY) {
            struct body body = {.depth = around->depth};
            memcpy(body.loops, around->loops, sizeof body.loops);
            body.loops[body.depth++] = block->counter;
            body.volume = walk->census->loops[block->counter->id].iterations;
            if (list_bodies(walk, block->body, &body) && body.volume > 0)
                VEC_PUSH(walk->arena, walk->census->bodies, body);
        }
    }
    return assigns;
}

static int by_volume(const void *left, const void *right)
{
    const struct body *a = left, *b = right;
    return a->volume != b->volume ? (a->volume < b->volume) - (a->volume > b->volume)
                                  : a->loops[a->depth - 1]->id - b->loops[b->depth - 1]->id;
}

static void note_directive(struct loop_census *census, const struct directive *directive)
{
    census->has_tiles |= directive->kind == DIRECTIVE_TILE;
    if (directive->kind == DIRECTIVE_TILE || directive->kind == DIRECTIVE_REORDER)
        return;
    VEC_EACH(var, directive->vars)
        VEC_EACH(loop, var.loops) {
            struct loop_facts *facts = &census->loops[loop->id];
            int64_t lanes = directive->kind == DIRECTIVE_SERIAL ? 1 : var.size > 0 ? var.size : facts->longest;
            facts->given_lanes = (int)MAX(lanes, 1);
        }
}

struct loop_census census_of(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars)
{
    struct loop_census census = {.loops = NEW_ARRAY(arena, struct loop_facts, p->rvars.count)};
    int64_t *counters = NEW_ARRAY(arena, int64_t, p->rvars.count);
    struct loop_walk walk = {
        arena, {.scalars = scalars, .rvars = counters}, counters, &census, NEW_ARRAY(arena, uint32_t, p->exprs.count)};
    count_loops(&walk, p->blocks, 1, 0);
    list_bodies(&walk, p->blocks, &(struct body){0});
    if (census.bodies.count)
        qsort(census.bodies.at, (size_t)census.bodies.count, sizeof *census.bodies.at, by_volume);
    VEC_EACH(directive, p->directives)
        note_directive(&census, &directive);
    return census;
}

const int64_t *loop_extents(struct arena *arena, const sl_pipeline *p, const uint64_t *scalars)
{
    struct loop_census census = census_of(arena, p, scalars);
    int64_t *extents = NEW_ARRAY(arena, int64_t, p->rvars.count);
    for (int i = 0; i < p->rvars.count; i++) {
        /* The samples leave out the ends of a triangle, each of which is an eighth of the span that they cover. */
        const struct loop_facts *facts = &census.loops[i];
        extents[i] = facts->longest + (facts->longest - facts->shortest) / 8;
    }
    return extents;
}

bool body_repeats_along(const struct body *body, int depth)
{
    VEC_EACH(loops, body->accesses)
        if (loops >> depth & 1)
            return false;
    return true;
}

bool body_shares_operands(const struct body *body)
{
    uint32_t across = 0, down = 0;
    bool has_rows = false, has_columns = false;
    for (int d = 0; d < body->depth; d++) {
        across |= (uint32_t)(body->loops[d] == body->across) << d;
        down |= (uint32_t)(body->loops[d] == body->down) << d;
    }
    VEC_EACH(loops, body->accesses) {
        has_rows |= loops & across && !(loops & down);
        has_columns |= loops & down && !(loops & across);
    }
    return has_rows && has_columns;
}

/* A loop whose extent varies wastes half a beat on average. */
double body_steps(const struct loop_census *census, const struct body *body, const int *lanes)
{
    double steps = body->volume;
    for (int d = 0; d < body->depth; d++) {
        const struct loop_facts *facts = &census->loops[body->loops[d]->id];
        double extent = facts->iterations / facts->runs, own = lanes[body->loops[d]->id];
        steps *= (facts->shortest == facts->longest ? (double)ceil_div(facts->longest, (int64_t)own)
                                                    : fmax((extent + (own - 1) / 2) / own, 1)) /
                 extent;
    }
    return steps;
}

double census_steps(const struct loop_census *census, const int *lanes)
{
    double steps = 1;
    for (int i = 0; i < census->bodies.count; i++)
        steps += body_steps(census, &census->bodies.at[i], lanes);
    return steps;
}
