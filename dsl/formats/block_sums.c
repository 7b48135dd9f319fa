/* Exact sums among blocks. In a loop that does nothing with an array but add to it, the terms go to arrays of limbs.
 * Those are cleared before the loop, and are added to the array and rounded after it. */
#include "dsl/formats/editor.h"

#include <string.h>

typedef VEC(struct rvar *) counter_list; /* innermost first */

/* The sums of one array in one loop. */
struct loop_sums {
    struct editor *ed;
    struct block *loop;
    counter_list around;
    sl_func *array;
    block_list steps; /* the assignments */
    bool varies[MAX_RANK];
    struct accumulator accumulator;
    sl_func **limbs, *is_touched; /* the second is NULL where the loop's bounds tell */
};

static addend_list addends_in(struct editor *ed, const struct block *block)
{
    return addends_of(ed, block->array, block->definition, block->definition->values[0]);
}

/* How many of the block's counters are the loop's or lie within it. */
static int depth_within(const struct loop_sums *s, const struct block *block)
{
    return block->definition->rvars.count - s->around.count;
}

/* ---- Finding them ---- */

/* Whether the loop adds to some element more than once, and does nothing else with the array. */
static bool find_steps(struct loop_sums *s)
{
    struct arena *arena = s->ed->arena;
    block_list blocks = blocks_within(arena, s->loop->body);
    bool reduces = false;
    VEC_EACH(block, blocks) {
        if (block->kind == BLOCK_ASSIGNMENT && block->array == s->array) {
            if (!block->definition->is_exact || !addends_in(s->ed, block).count)
                return false;
            VEC_PUSH(arena, s->steps, block);
            reduces |= !loop_moves_on(arena, block->definition, s->array->rank, s->loop->counter,
                                      depth_within(s, block) - 1, block->definition->rvars.at);
            continue;
        }
        sl_expr *roots[MAX_BLOCK_ROOTS];
        for (int i = block_roots(block, roots) - 1; i >= 0; i--)
            if (expr_reads(arena, roots[i], s->array))
                return false;
    }
    return reduces;
}

static bool changes_within(const struct loop_sums *s, sl_expr *e)
{
    struct expr_order exprs = exprs_under(s->ed->arena, 1, &e);
    VEC_EACH(part, exprs) {
        bool is_outer = false;
        VEC_EACH(counter, s->around)
            is_outer |= counter == part->rvar;
        if (part->op == OP_READ || (part->op == OP_RVAR && !is_outer))
            return true;
    }
    return false;
}

/* Where the blocks run a step of the sum, if the loops' bounds alone say so. Else NULL. */
static sl_expr *runs_step(const struct loop_sums *s, const struct block *block)
{
    struct editor *ed = s->ed;
    if (block == s->steps.at[0])
        return edit_constant(ed, TYPE_BOOL, 1);
    if (block->kind != BLOCK_LOOP || block->goes_on || changes_within(s, block->counter->extent))
        return NULL;
    VEC_EACH(inner, block->body) {
        sl_expr *runs = runs_step(s, inner);
        sl_expr *is_entered =
            runs ? edit_op(ed, OP_LT, edit_constant(ed, TYPE_INDEX, 0), block->counter->extent) : NULL;
        if (runs)
            return runs->op == OP_CONST && runs->value ? is_entered : edit_op(ed, OP_AND, is_entered, runs);
    }
    return NULL;
}

/* ---- Rewriting them ---- */

static sl_func *array_beside(const struct loop_sums *s, const char *suffix, sl_type type)
{
    sl_func *array = edit_func(s->ed, s->array, suffix, FUNC_ARRAY, 0, type);
    array->scope = s->around.count ? s->around.at[0] : NULL;
    for (int d = 0; d < s->array->rank; d++)
        if (s->varies[d])
            array->extents[array->rank++] = s->array->extents[d];
    return array;
}

/* The indices along the dimensions that vary. */
static sl_expr **own_indices(const struct loop_sums *s, sl_expr *const *indices)
{
    sl_expr **own = NEW_ARRAY(s->ed->arena, sl_expr *, MAX_RANK);
    for (int d = 0, count = 0; d < s->array->rank; d++)
        if (s->varies[d])
            own[count++] = indices[d];
    return own;
}

static struct block *block_new(struct editor *ed, struct block block)
{
    return arena_copy(ed->arena, &block, sizeof block);
}

static struct block *assignment(const struct loop_sums *s, counter_list around, sl_func *array, sl_expr *const *indices,
                                sl_expr *value)
{
    struct editor *ed = s->ed;
    const struct block *first = s->steps.at[0];
    struct definition *definition = NEW(ed->arena, struct definition);
    *definition = (struct definition){.values = arena_copy(ed->arena, &value, sizeof(sl_expr *)),
                                      .rvars = {around.at, around.count, around.count},
                                      .text = first->definition->text,
                                      .where = first->where};
    memcpy(definition->args, indices, sizeof(sl_expr *) * (size_t)array->rank);
    return block_new(ed, (struct block){BLOCK_ASSIGNMENT, array, definition, .where = first->where});
}

static counter_list inside(struct arena *arena, counter_list around, struct rvar *counter)
{
    counter_list list = {0};
    VEC_PUSH(arena, list, counter);
    VEC_EACH(outer, around)
        VEC_PUSH(arena, list, outer);
    return list;
}

/* Adds loops over the dimensions that vary to `into`, and returns their body. Fills in the element's indices. */
static block_list *over_elements(const struct loop_sums *s, block_list *into, counter_list *around, sl_expr **indices)
{
    struct editor *ed = s->ed;
    for (int d = s->array->rank - 1; d >= 0; d--) {
        if (!s->varies[d])
            continue;
        const char *name = edit_fresh_name(ed, s->array->identifier, "element");
        struct rvar *counter = NEW(ed->arena, struct rvar);
        *counter = (struct rvar){ed->p->rvars.count,   name, name,          edit_constant(ed, TYPE_INDEX, 0),
                                 s->array->extents[d], 1,    s->loop->where};
        VEC_PUSH(ed->arena, ed->p->rvars, counter);
        struct block *loop = block_new(ed, (struct block){BLOCK_LOOP, .counter = counter, .where = s->loop->where});
        VEC_PUSH(ed->arena, *into, loop);
        into = &loop->body;
        *around = inside(ed->arena, *around, counter);
        indices[d] = edit_like(ed, (sl_expr){.op = OP_RVAR, .type = TYPE_INDEX, .rvar = counter}, NULL);
    }
    return into;
}

static sl_expr **limbs_with(const struct loop_sums *s, sl_expr *const *indices, addend_list addends)
{
    sl_expr **limbs = NEW_ARRAY(s->ed->arena, sl_expr *, s->accumulator.count);
    for (int i = 0; i < s->accumulator.count; i++)
        limbs[i] = edit_read(s->ed, s->limbs[i], 0, own_indices(s, indices));
    VEC_EACH(addend, addends)
        accumulator_add(s->ed, &s->accumulator, limbs, addend);
    return limbs;
}

static void clear_limbs(const struct loop_sums *s, block_list *into)
{
    sl_expr *indices[MAX_RANK] = {0};
    counter_list around = s->around;
    into = over_elements(s, into, &around, indices);
    for (int i = 0; i < s->accumulator.count + (s->is_touched != NULL); i++) {
        sl_func *array = i < s->accumulator.count ? s->limbs[i] : s->is_touched;
        VEC_PUSH(s->ed->arena, *into,
                 assignment(s, around, array, own_indices(s, indices), edit_constant(s->ed, array->types[0], 0)));
    }
}

static void round_limbs(const struct loop_sums *s, block_list *into, sl_expr *has_run)
{
    struct editor *ed = s->ed;
    sl_expr *indices[MAX_RANK];
    memcpy(indices, s->steps.at[0]->definition->args, sizeof indices);
    counter_list around = s->around;
    into = over_elements(s, into, &around, indices);
    struct addend before = {.value = edit_read(ed, s->array, 0, indices)};
    sl_expr *sum = accumulator_rounded(ed, &s->accumulator, limbs_with(s, indices, (addend_list){&before, 1, 1}));
    has_run = has_run ? has_run : edit_read(ed, s->is_touched, 0, own_indices(s, indices));
    if (has_run->op != OP_CONST || !has_run->value) {
        struct block *guard = block_new(ed, (struct block){BLOCK_GUARD, .condition = has_run, .where = s->loop->where});
        VEC_PUSH(ed->arena, *into, guard);
        into = &guard->body;
    }
    VEC_PUSH(ed->arena, *into, assignment(s, around, s->array, indices, sum));
}

static void add_to_limbs(const struct loop_sums *s, const struct block *step, block_list *into)
{
    struct editor *ed = s->ed;
    const struct definition *old = step->definition;
    counter_list around = {old->rvars.at, old->rvars.count, old->rvars.count};
    sl_expr **limbs = limbs_with(s, old->args, addends_in(ed, step)), **indices = own_indices(s, old->args);
    edit_forget_sums(ed, old);
    limbs[0] = keep_watch(ed, old, old->values[0], s->limbs[0], limbs[0]);
    int first = into->count;
    for (int i = 0; i < s->accumulator.count; i++)
        VEC_PUSH(ed->arena, *into, assignment(s, around, s->limbs[i], indices, limbs[i]));
    if (s->is_touched)
        VEC_PUSH(ed->arena, *into, assignment(s, around, s->is_touched, indices, edit_constant(ed, TYPE_BOOL, 1)));
    VEC_EACH(site, ed->p->sites)
        if (site->definition == old && into->count > first)
            site->definition = into->at[first]->definition;
}

static void replace_steps(const struct loop_sums *s, block_list *blocks)
{
    block_list made = {0};
    VEC_EACH(block, *blocks) {
        if (block->kind == BLOCK_ASSIGNMENT && block->array == s->array) {
            add_to_limbs(s, block, &made);
            continue;
        }
        replace_steps(s, &block->body);
        replace_steps(s, &block->otherwise);
        VEC_PUSH(s->ed->arena, made, block);
    }
    *blocks = made;
}

static bool lower_loop(struct loop_sums *s, block_list *before, block_list *after)
{
    struct editor *ed = s->ed;
    sl_type type = s->array->types[0];
    const struct definition *first = s->steps.at[0]->definition;
    double count = 1;
    bool any_varies = false;
    VEC_EACH(step, s->steps) {
        count += addends_in(ed, step).count * most_steps(ed, depth_within(s, step), step->definition->rvars.at);
        for (int d = 0; d < s->array->rank; d++)
            any_varies |= s->varies[d] |=
                step->definition->args[d] != first->args[d] || changes_within(s, first->args[d]);
    }
    if (!accumulator_plan(ed, type, bounds_of_type(type), count, first->where, &s->accumulator))
        return false;
    s->limbs = NEW_ARRAY(ed->arena, sl_func *, s->accumulator.count);
    for (int i = 0; i < s->accumulator.count; i++)
        s->limbs[i] = array_beside(s, "limb", s->accumulator.types[i]);
    sl_expr *has_run = any_varies || s->steps.count > 1 ? NULL : runs_step(s, s->loop);
    s->is_touched = has_run ? NULL : array_beside(s, "touched", TYPE_BOOL);
    clear_limbs(s, before);
    round_limbs(s, after, has_run);
    replace_steps(s, &s->loop->body);
    return true;
}

static bool lower_within(struct editor *ed, block_list *blocks, counter_list around)
{
    block_list made = {0};
    VEC_EACH(block, *blocks) {
        block_list after = {0}, inner = block->kind == BLOCK_LOOP ? blocks_within(ed->arena, block->body) : after;
        struct map tried = {0};
        VEC_EACH(step, inner) {
            if (step->kind != BLOCK_ASSIGNMENT || !step->definition->is_exact)
                continue;
            struct loop_sums s = {.ed = ed, .loop = block, .around = around, .array = step->array};
            void **slot = map_slot(ed->arena, &tried, &step->array, sizeof(sl_func *));
            if (!*slot && find_steps(&s) && !lower_loop(&s, &made, &after))
                return false;
            *slot = step;
        }
        if (!lower_within(ed, &block->body, block->counter ? inside(ed->arena, around, block->counter) : around) ||
            !lower_within(ed, &block->otherwise, around))
            return false;
        VEC_PUSH(ed->arena, made, block);
        VEC_EACH(rounding, after)
            VEC_PUSH(ed->arena, made, rounding);
    }
    *blocks = made;
    return true;
}

/* Whether the assignment adds to the same element in each iteration of its innermost loop. */
static bool looks_like_sum(struct editor *ed, const struct block *block)
{
    const struct definition *definition = block->definition;
    sl_expr *value = definition->values[0];
    return definition->rvars.count && (value->op == OP_ADD || value->op == OP_SUB) && value->type.kind == SL_FLOAT &&
           reads_own_point(value->args[0], block->array, definition) &&
           !loop_moves_on(ed->arena, definition, block->array->rank, definition->rvars.at[0], 0, NULL);
}

bool lower_block_sums(struct editor *ed)
{
    if (!lower_within(ed, &ed->p->blocks, (counter_list){0}))
        return false;
    block_list blocks = blocks_within(ed->arena, ed->p->blocks);
    VEC_EACH(block, blocks) {
        if (block->kind != BLOCK_ASSIGNMENT)
            continue;
        if (block->definition->is_exact && looks_like_sum(ed, block))
            VEC_PUSH(
                ed->arena, ed->p->warnings,
                {block->where, arena_format(ed->arena,
                                            "this sum is still rounded at each step, since its loop also reads '%s'; "
                                            "to have it exact, add up in a variable of its own",
                                            block->array->name)});
        block->definition->is_exact = false;
    }
    return true;
}
