/* Which nests with open loops become machines.
 *
 * Stages take some twenty clocks to hand over to each other, which is too long for each turn of a short open loop. A
 * machine has no such pause, but all its indices are data, so its arrays must lie on the chip whole. With no ring, each
 * of its steps also takes as long as the slowest. */
#include "polyhedral/model/parts.h"

enum { FEWEST_ITEMS = 8, MOST_STATES = 24 };

struct contents {
    int loops, plain_loops; /* that do not unroll; and of those, the counted ones with no open one inside */
    bool is_slow;
    bool needs_counters; /* for a directive */
};

static bool is_slow(const sl_expr *e)
{
    bool divides = (e->op == OP_DIV || e->op == OP_MOD) && e->args[1]->op != OP_CONST;
    return divides || (e->type.kind == SL_FLOAT && e->op > OP_READ && e->op != OP_SELECT);
}

static bool has_open_loop(struct model *m, block_list blocks, int depth)
{
    VEC_EACH(block, blocks)
        if (!block_is_straight(m, block, depth) &&
            (block->goes_on || has_open_loop(m, block->body, depth + 1) || has_open_loop(m, block->otherwise, depth)))
            return true;
    return false;
}

static void survey(struct model *m, const struct block *block, int depth, struct contents *all)
{
    struct expr_order exprs = block_exprs(m->pl->arena, block);
    VEC_EACH(e, exprs)
        all->is_slow |= is_slow(e);

    VEC_EACH(directive, m->pl->algorithm->directives)
        VEC_EACH(var, directive.vars)
            VEC_EACH(loop, var.loops)
                all->needs_counters |=
                    loop == block->counter && directive.kind != DIRECTIVE_SERIAL && !loop_unrolls(m, block, depth);
    if (block->kind == BLOCK_LOOP && !loop_unrolls(m, block, depth)) {
        all->loops++;
        all->plain_loops += !block->goes_on && !has_open_loop(m, block->body, depth + 1);
    }
    VEC_EACH(inner, block->body)
        survey(m, inner, depth + (block->kind == BLOCK_LOOP), all);
    VEC_EACH(inner, block->otherwise)
        survey(m, inner, depth, all);
}

static access_list all_accesses(const struct model *own)
{
    access_list all = {0};
    VEC_EACH(s, own->statements)
        for (int i = 0; i < access_count(s); i++)
            VEC_PUSH(own->pl->arena, all, access_at(s, i));
    return all;
}

/* Whether what the loops from `depth` inwards move through fits the chip. */
static bool arrays_fit(struct model *own, int depth)
{
    access_list accesses = all_accesses(own);
    double bits = 0;
    VEC_EACH(array, own->arrays) {
        double elements = 1;
        for (int d = 0; array->func && d < array->rank; d++) {
            bool moves = false;
            VEC_EACH(access, accesses)
                moves |= access->array == array &&
                         (!model_is_affine(own, access->indices[d]) || access->indices[d]->coords >> depth);
            elements *= moves ? (double)extent_value(array->func->extents[d], NULL) : 1;
        }
        int copies = 0; /* each read of a machine needs a port of its own */
        VEC_EACH(access, accesses)
            copies += access->array == array && access->read;
        bits += elements * array->type.bits * MAX(copies, 1);
    }
    return bits <= 0.75 * (double)own->pl->options.usable_bits;
}

/* ---- Rings ---- */

/* An array that ties the iterations of the loops from `depth` to before `end`, of which `item` is the last. Or NULL. */
static const struct model_array *tie_between(struct model *own, int depth, int end, const struct block *item)
{
    access_list accesses = all_accesses(own);
    VEC_EACH(write, accesses) {
        if (write->read || !write->array->func || can_lie_in_slots(own, write->array->func, item))
            continue;
        VEC_EACH(other, accesses) {
            if (other->array != write->array || (write->is_accumulation && other->is_accumulation &&
                                                 other->statement == write->statement && !write->array->rank))
                continue;
            isl_map *pairs =
                isl_map_apply_range(isl_map_copy(write->relation), isl_map_reverse(isl_map_copy(other->relation)));
            pairs = alike_in(isl_map_intersect_params(pairs, solver_sizes(own->solver)), depth);
            isl_map *within_item = alike_in(isl_map_copy(pairs), end);
            if (!solver_relates_nothing(own->solver, isl_map_subtract(pairs, within_item)))
                return write->array;
        }
    }
    return NULL;
}

static bool follows_counters(const struct block *loop, const struct block *const *outer, int count)
{
    struct arena *arena = arena_new();
    struct expr_order exprs = block_exprs(arena, loop);
    bool follows = false;
    VEC_EACH(e, exprs)
        for (int i = 0; i < count; i++)
            follows |= e->op == OP_RVAR && e->rvar == outer[i]->counter;
    arena_free(arena);
    return follows;
}

/* The loops of a ring form a box. */
static int ring_loops(struct model *own, const struct block *loop, int depth, const struct model_array **tie)
{
    const struct block *box[DEEPEST_NEST];
    double items[DEEPEST_NEST + 1] = {1};
    int count = 0;
    while (loop && loop->kind == BLOCK_LOOP && !loop->goes_on && depth + count < DEEPEST_NEST &&
           !follows_counters(loop, box, count)) {
        items[count + 1] = items[count] * (double)interval_of(&(struct intervals){0}, loop->counter->extent).range.hi;
        box[count++] = loop;
        loop = loop->body.count == 1 ? loop->body.at[0] : NULL;
    }
    VEC_EACH(s, own->statements)
        find_accumulations(own, s);
    while (count && (items[count] < FEWEST_ITEMS || (*tie = tie_between(own, depth, depth + count, box[count - 1]))))
        count--;
    return count;
}

/* `own` has the statements of the blocks, which lie in `depth` loops. */
static bool has_ring_inside(struct model *own, block_list blocks, int depth)
{
    VEC_EACH(block, blocks) {
        if (block_is_straight(own, block, depth))
            continue;
        bool is_loop = block->kind == BLOCK_LOOP;
        struct model part = *own;
        part.statements = (model_statements){0};
        VEC_EACH(s, own->statements)
            if (is_loop && s->depth > depth && s->counters[depth] == block->counter)
                VEC_PUSH(own->pl->arena, part.statements, s);
        if ((is_loop && has_open_loop(own, block->body, depth + 1) &&
             ring_loops(&part, block, depth, &(const struct model_array *){NULL})) ||
            has_ring_inside(own, block->body, depth + is_loop) || has_ring_inside(own, block->otherwise, depth))
            return true;
    }
    return false;
}

static void note_tie(struct model *m, const struct block *loop, const struct model_array *tie)
{
    void **is_noted = map_slot(m->pl->arena, &m->shared->noted_loops, &loop->counter->id, sizeof loop->counter->id);
    if (!*is_noted)
        plan_note(m->pl,
                  "the iterations of '%s' on line %d cannot take turns, since they meet in '%s'; each step waits for "
                  "the one before",
                  loop->counter->name, loop->where.line, tie->name);
    *is_noted = m;
}

struct machine_form choose_machine(struct model *m, const struct surroundings *at, const struct block *loop)
{
    struct contents all = {0};
    if (!first_open_loop(loop->body) && !loop->goes_on)
        return (struct machine_form){0};
    survey(m, loop, at->depth, &all);
    if (all.needs_counters || all.loops > MOST_STATES || at->depth + 2 > DEEPEST_NEST ||
        !(loop->goes_on || has_open_loop(m, loop->body, at->depth + 1)))
        return (struct machine_form){0};
    struct model *own = model_of_loop(m, *at, loop);
    if (!diag_ok(m->pl->diag) || (!(loop_is_endless(loop) && all.loops == 1) && !arrays_fit(own, at->depth)))
        return (struct machine_form){0};
    const struct model_array *tie = NULL;
    int count = ring_loops(own, loop, at->depth, &tie);
    if (count || all.plain_loops || has_ring_inside(own, loop->body, at->depth + 1))
        return (struct machine_form){count > 0, count};
    if (tie)
        note_tie(m, loop, tie);
    return (struct machine_form){!all.is_slow || all.loops == 1, 0};
}
