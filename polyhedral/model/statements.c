/* Cuts the blocks into statements, at each loop that does not unroll. */
#include "polyhedral/model/parts.h"

#include <string.h>

struct cutter {
    struct model *m;
    enum sinking sinking;
    bool makes_machines;
};

static block_list blocks_between(block_list blocks, int from, int to)
{
    return (block_list){blocks.at + from, to - from, to - from};
}

/* ---- Statements ---- */

struct body body_at(struct model *m, const struct surroundings *at)
{
    return (struct body){.m = m, .counters = at->counters, .domain = at->domain};
}

static const char *name_of(const struct body *body)
{
    const struct model_array *main = NULL;
    VEC_EACH(write, body->writes)
        if (!main || (!write->array->is_local || main->is_local) >= (write->array->rank < main->rank) + 1)
            main = write->array;
    return main ? main->name : "counts";
}

struct model_statement *add_statement(struct model *m, const struct surroundings *at, const struct body *body)
{
    struct arena *arena = m->pl->arena;
    if ((!body->writes.count && !body->tallies.count) || !solver_possible(m->solver, at->domain))
        return NULL;
    struct model_statement *s = NEW(arena, struct model_statement);
    *s = (struct model_statement){.id = m->statements.count,
                                  .name = name_of(body),
                                  .definition = body->definition,
                                  .depth = at->depth,
                                  .domain = at->domain,
                                  .writes = body->writes,
                                  .tallies = body->tallies,
                                  .fixed = at->fixed};
    memcpy(s->signals, body->signals, sizeof s->signals);
    for (const struct counter_value *known = at->counters; known; known = known->outer)
        s->counters[known->value->index] = known->counter;
    for (int d = 0; d < s->depth; d++)
        VEC_PUSH(arena, s->loops, {s->counters[d], term_leaf(m->t, TERM_COORD, d)});
    model_analyse(m, s);
    VEC_PUSH(arena, m->statements, s);
    return s;
}

static struct term *as_if_running(struct rewriter *r, struct term *term)
{
    return term == r->context ? term_truth(r->terms, true) : NULL;
}

/* A write that may not happen ties each iteration to the last. For a scalar that is private to an open loop, that
 * loop's idle iterations can as well write anything. */
static void free_private_writes(const struct surroundings *at, struct body *body)
{
    struct terms *t = body->m->t;
    VEC_EACH(write, body->writes)
        for (const struct open_loop *open = at->open; open; open = open->outer)
            if (is_private_to(body->m, write->array->func, open->loop)) {
                write->guard = term_rewrite(
                    &(struct rewriter){.terms = t, .before = as_if_running, .context = open->is_running}, write->guard);
                body->signals[SIGNAL_MATTERS] = at->guard;
            }
}

static void cut_straight(struct model *m, const struct surroundings *at, block_list blocks)
{
    struct body body = body_at(m, at);
    VEC_EACH(sunk, at->before)
        body_run(&body, sunk.when, sunk.blocks);
    body_run(&body, at->guard, blocks);
    VEC_EACH(sunk, at->after)
        body_run(&body, sunk.when, sunk.blocks);
    free_private_writes(at, &body);
    add_statement(m, at, &body);
}

/* ---- Sinking ---- */

static bool is_cheap(const sl_expr *e, int depth)
{
    bool is_float = e->type.kind == SL_FLOAT && e->op > OP_READ && e->op != OP_SELECT && e->op != OP_NEG &&
                    e->op != OP_ABS && e->op != OP_MIN && e->op != OP_MAX;
    bool is_product = (e->op == OP_MUL || e->op == OP_DIV || e->op == OP_MOD) && e->args[0]->op != OP_CONST &&
                      e->args[1]->op != OP_CONST;
    bool is_it = !is_float && !is_product && depth > 0;
    for (int i = 0; is_it && e->op != OP_READ && i < e->arg_count; i++)
        is_it = is_cheap(e->args[i], depth - 1);
    return is_it;
}

static bool are_cheap(block_list blocks)
{
    enum { DEEPEST = 10 };
    VEC_EACH(block, blocks)
        if ((block->kind == BLOCK_ASSIGNMENT && !is_cheap(block->definition->values[0], DEEPEST)) ||
            !are_cheap(block->body) || !are_cheap(block->otherwise))
            return false;
    return true;
}

static bool has_counter(const sl_expr *e)
{
    bool has = e->op == OP_RVAR;
    for (int i = 0; i < e->arg_count && !has; i++)
        has = has_counter(e->args[i]);
    return has;
}

/* The place of the only block that is not straight. It is -1 if there is none, and -2 if there are several. */
static int only_nest(struct model *m, block_list blocks, int depth)
{
    int found = -1;
    VEC_EACH(block, blocks)
        if (!block_is_straight(m, block, depth))
            found = found == -1 ? block_at : -2;
    return found;
}

/* Whether the blocks can become one perfect nest. A loop that is empty in some iterations of others would need an extra
 * iteration just there, which no schedule likes. */
static bool can_sink(struct model *m, block_list blocks, int depth, enum sinking sinking)
{
    int at = only_nest(m, blocks, depth);
    if (at < 0)
        return at == -1;
    const struct block *loop = blocks.at[at];
    return loop->kind == BLOCK_LOOP && !loop->goes_on && !has_counter(loop->counter->extent) &&
           (sinking == SINK_ALL ||
            (are_cheap(blocks_between(blocks, 0, at)) && are_cheap(blocks_between(blocks, at + 1, blocks.count)))) &&
           can_sink(m, loop->body, depth + 1, sinking);
}

static struct surroundings with_sunk(struct model *m, struct surroundings at, block_list before, block_list after)
{
    struct surroundings inner = at;
    memset(&inner.before, 0, sizeof inner.before);
    memset(&inner.after, 0, sizeof inner.after);
    VEC_EACH(sunk, at.before)
        VEC_PUSH(m->pl->arena, inner.before, sunk);
    if (before.count)
        VEC_PUSH(m->pl->arena, inner.before, {before, at.guard});
    if (after.count)
        VEC_PUSH(m->pl->arena, inner.after, {after, at.guard});
    VEC_EACH(sunk, at.after)
        VEC_PUSH(m->pl->arena, inner.after, sunk);
    return inner;
}

/* ---- Loops and guards ---- */

static void cut_blocks(struct cutter *c, struct surroundings at, block_list blocks);

static bool check_loop(struct model *m, const struct block *loop, int depth, struct term *first, struct term *last)
{
    struct diag *diag = m->pl->diag;
    if (depth == DEEPEST_NEST) {
        diag_error(diag, loop->where, "this loop lies inside %d others", depth);
        return diag_hint(diag, "loops nest up to %d deep, not counting those that unroll", DEEPEST_NEST);
    }
    if (model_is_affine(m, first) && model_is_affine(m, last))
        return true;
    diag_error(diag, loop->where, "the bounds of the loop over '%s' are not linear in the counters around it",
               loop->counter->name);
    return diag_hint(diag, "loop up to the largest bound, and put the real one in an `if`");
}

/* Before an open loop: a flag, which holds until an iteration has ended the loop. */
static struct model_array *start_running(struct model *m, const struct surroundings *at)
{
    struct model_array *is_running = model_array_new(m, NULL, "is_running", TYPE_BOOL, 0);
    struct body body = body_at(m, at);
    body_set_cell(&body, is_running, at->guard);
    add_statement(m, at, &body);
    return is_running;
}

/* `at` is inside the loop. */
static void cut_open_body(struct cutter *c, struct surroundings at, const struct block *loop, struct model_array *flag)
{
    struct terms *t = c->m->t;
    struct body body = body_at(c->m, &at);
    struct open_loop open = {loop, body_cell(&body, flag), at.open};
    at.open = &open;
    at.guard = open.is_running;
    at.fixed = at.depth;
    cut_blocks(c, at, loop->body);
    struct term *goes_on = term_and(t, open.is_running, body_cell(&body, body_array(&body, loop->goes_on)));
    body_set_cell(&body, flag, goes_on);
    body.signals[SIGNAL_GOES_ON] = goes_on;
    if (loop_is_endless(loop))
        body.signals[SIGNAL_OVERRUNS] =
            term_and(t, goes_on, term_eq(t, at.counters->value, index_const(t, ENDLESS - 1)));
    struct model_statement *s = add_statement(c->m, &at, &body);
    struct open_steps *steps = NEW(t->arena, struct open_steps);
    *steps = (struct open_steps){.first = loop->counter,
                                 .slots = 1,
                                 .fewest = 1 + OPEN_LOOP_LAG,
                                 .usual = loop_is_endless(loop) ? USUAL_TRIPS : ENDLESS};
    VEC_PUSH(t->arena, steps->counted, loop->counter);
    if (s)
        s->open = steps;
}

/* `at` has its own lists of sunk code, which this changes. */
static void cut_loop(struct cutter *c, struct surroundings at, const struct block *loop)
{
    struct terms *t = c->m->t;
    struct body body = body_at(c->m, &at);
    struct term *first = body_value(&body, loop->counter->min), *extent = body_value(&body, loop->counter->extent);
    struct term *last = index_plus(t, index_add(t, first, extent), -1);
    if (!check_loop(c->m, loop, at.depth, first, last))
        return;
    struct machine_form machine = c->makes_machines ? choose_machine(c->m, &at, loop) : (struct machine_form){0};
    if (machine.is_possible) {
        add_machine(c->m, at, loop, machine.ring_loops);
        return;
    }
    struct model_array *is_running = loop->goes_on ? start_running(c->m, &at) : NULL;
    struct counter_value counter = {loop->counter, term_leaf(t, TERM_COORD, at.depth++), at.counters, NULL};
    at.counters = &counter;
    struct term *inside = term_between(t, counter.value, first, last);
    struct term *is_first = term_eq(t, counter.value, first), *is_last = term_eq(t, counter.value, last);
    if (at.before.count + at.after.count &&
        solver_possible(c->m->solver, term_and(t, at.domain, term_le(t, extent, index_const(t, 0))))) {
        at.guard = term_and(t, at.guard, term_le(t, counter.value, last));
        inside = term_or(t, inside, is_first);
        is_last = term_le(t, last, counter.value);
    }
    at.domain = term_and(t, at.domain, inside);
    for (int i = 0; i < at.before.count; i++)
        at.before.at[i].when = term_and(t, at.before.at[i].when, is_first);
    for (int i = 0; i < at.after.count; i++)
        at.after.at[i].when = term_and(t, at.after.at[i].when, is_last);
    if (is_running)
        cut_open_body(c, at, loop, is_running);
    else
        cut_blocks(c, at, loop->body);
}

struct model *model_of_loop(struct model *m, struct surroundings at, const struct block *loop)
{
    struct model *own = NEW(m->pl->arena, struct model);
    *own = (struct model){.pl = m->pl, .t = m->t, .solver = m->solver, .shared = m->shared};
    at.guard = term_truth(m->t, true);
    at.open = NULL;
    cut_loop(&(struct cutter){own, SINK_NONE, false}, at, loop);
    return own;
}

/* A condition around loops is asked once, since they may change what it reads. */
static struct term *asked_once(struct model *m, const struct surroundings *at, const struct block *block)
{
    struct body body = body_at(m, at);
    VEC_PUSH(m->pl->arena, body.path, at->guard);
    struct term *condition = body_condition(&body, block);
    if (!(condition->uses & (USES_STATEMENT | USES_CHOICE)))
        return condition;
    struct model_array *flag = model_array_new(m, NULL, "condition", TYPE_BOOL, 0);
    body_write(&body, flag, NULL, term_and(m->t, at->guard, condition));
    add_statement(m, at, &body);
    return term_and(m->t, model_hull(m, condition), term_read(m->t, flag->source, 0, (struct term *[]){NULL}));
}

static void cut_guard(struct cutter *c, const struct surroundings *at, const struct block *block)
{
    struct terms *t = c->m->t;
    struct term *condition = asked_once(c->m, at, block);
    for (int side = 0; side < 2; side++, condition = not_simply(t, condition)) {
        struct surroundings inner = *at;
        inner.domain = term_and(t, at->domain, model_hull(c->m, condition));
        inner.guard = model_is_affine(c->m, condition) ? at->guard : term_and(t, at->guard, condition);
        cut_blocks(c, inner, side ? block->otherwise : block->body);
    }
}

static void cut_blocks(struct cutter *c, struct surroundings at, block_list blocks)
{
    struct model *m = c->m;
    int nest = only_nest(m, blocks, at.depth);
    if (nest == -1) {
        cut_straight(m, &at, blocks);
        return;
    }
    bool is_imperfect = at.depth && blocks.count > 1;
    if (at.before.count + at.after.count ||
        (is_imperfect && c->sinking != SINK_NONE && can_sink(m, blocks, at.depth, c->sinking))) {
        m->has_sunk = true;
        cut_loop(c, with_sunk(m, at, blocks_between(blocks, 0, nest), blocks_between(blocks, nest + 1, blocks.count)),
                 blocks.at[nest]);
        return;
    }
    m->could_sink_more |= is_imperfect && can_sink(m, blocks, at.depth, SINK_ALL);
    int start = 0;
    VEC_EACH(block, blocks) {
        if (block_is_straight(m, block, at.depth) || !diag_ok(m->pl->diag))
            continue;
        cut_straight(m, &at, blocks_between(blocks, start, block_at));
        if (block->kind == BLOCK_LOOP)
            cut_loop(c, at, block);
        else
            cut_guard(c, &at, block);
        start = block_at + 1;
    }
    cut_straight(m, &at, blocks_between(blocks, start, blocks.count));
}

bool find_statements(struct model *m, enum sinking sinking)
{
    struct term *always = term_truth(m->t, true);
    cut_blocks(&(struct cutter){m, sinking, true}, (struct surroundings){.domain = always, .guard = always},
               m->pl->algorithm->blocks);
    return solver_is_sound(m->solver);
}
