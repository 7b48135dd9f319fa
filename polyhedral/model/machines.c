/* Makes one statement of a nest with open loops: a machine, whose counters and whose place in the code are variables.
 *
 * A state is the start of an iteration of some loop. A step runs the code from one state to the next, along whichever
 * path the data takes. In a ring, several *items* take turns: each is an iteration of the outer loops, and has a *slot*
 * for its own variables. A free slot takes the next item. So the pipeline stays full, however long each item takes. */
#include "polyhedral/model/parts.h"

#include <math.h>

enum { STATE_FREE };

/* What is left to run: the blocks from `next` on, then the end of an iteration of `loop` if there is one, then `outer`.
 */
struct rest {
    block_list blocks;
    int next;
    const struct block *loop;
    const struct rest *outer;
};

struct machine {
    struct model *m;
    struct terms *t;
    int ring_loops;
    const struct block *box[DEEPEST_NEST];
    struct model_array *next_item[DEEPEST_NEST], *has_item; /* these are shared by the slots */
    struct model_array *begun, *finished; /* so are these counts of items. Apart, each is a short recurrence. */
    struct model_array *state;
    VEC(const struct rest *) states; /* from 1 */
    const struct counter_value *counters;
    struct map slotted;
    struct arrivals arrivals;
    bool starts_at_once; /* see run_step */
};

static struct model_array *cell_new(struct machine *mc, const sl_func *func, const char *name, sl_type type)
{
    struct model_array *cell = model_array_new(mc->m, func, name, type, (func ? func->rank : 0) + (mc->ring_loops > 0));
    cell->is_slotted = mc->ring_loops > 0;
    return cell;
}

static sl_type type_holding(struct range range)
{
    return range.lo < 0 ? TYPE_INDEX : SL_U(MIN(MAX(range_bits((struct range){0, range.hi}), 1), 31));
}

static sl_type counter_type(const struct rvar *counter)
{
    struct range min = interval_of(&(struct intervals){0}, counter->min).range;
    wide end = min.hi + interval_of(&(struct intervals){0}, counter->extent).range.hi;
    return type_holding((struct range){min.lo, MAX(end - 1, min.hi)});
}

/* ---- States ---- */

/* Whether every way through the blocks comes to a state. */
static bool always_stop(struct machine *mc, block_list blocks)
{
    VEC_EACH(block, blocks)
        if (block->kind == BLOCK_LOOP && !block_is_straight(mc->m, block, 1) && block->counter->extent->op == OP_CONST)
            return true;
    return false;
}

static void add_counter(struct machine *mc, const struct rvar *counter)
{
    struct counter_value own = {counter, NULL, mc->counters, cell_new(mc, NULL, counter->name, counter_type(counter))};
    mc->counters = arena_copy(mc->t->arena, &own, sizeof own);
}

static const struct rest *rest_new(struct machine *mc, struct rest rest)
{
    return arena_copy(mc->t->arena, &rest, sizeof rest);
}

/* The machine's own loop counts as one that does not unroll, wherever it stands. */
static bool is_straight(struct machine *mc, const struct block *block)
{
    return block != mc->box[0] && block_is_straight(mc->m, block, 1);
}

static void find_states(struct machine *mc, struct rest rest)
{
    VEC_EACH(block, rest.blocks) {
        rest.next++;
        if (is_straight(mc, block))
            continue;
        struct rest inside = {block->body, 0, block->counter ? block : NULL, rest_new(mc, rest)};
        if (block->counter)
            add_counter(mc, block->counter);
        if (block->counter && !always_stop(mc, block->body))
            VEC_PUSH(mc->t->arena, mc->states, rest_new(mc, inside));
        find_states(mc, inside);
        find_states(mc, (struct rest){block->otherwise, 0, NULL, inside.outer});
    }
}

static struct model_array *counter_cell(const struct machine *mc, const struct block *loop)
{
    const struct counter_value *known = mc->counters;
    while (known->counter != loop->counter)
        known = known->outer;
    return known->cell;
}

/* ---- Paths ---- */

static struct term *plus(struct terms *t, struct term *value, int amount)
{
    return index_plus(t, term_op(t, OP_CAST, TYPE_INDEX, value, NULL, NULL), amount);
}

static struct term *last_value(struct body *body, const struct block *loop)
{
    struct term *first = body_value(body, loop->counter->min);
    return index_plus(body->m->t, index_add(body->m->t, first, body_value(body, loop->counter->extent)), -1);
}

static struct term *is_not_empty(struct body *body, const struct block *loop)
{
    return term_le(body->m->t, index_const(body->m->t, 1), body_value(body, loop->counter->extent));
}

/* Only a choice uses the counter of an endless loop. */
static bool keeps_counter(const struct machine *mc, const struct block *loop)
{
    block_list all = blocks_within(mc->t->arena, loop->body);
    VEC_EACH(block, all)
        if (block->kind == BLOCK_CHOICE)
            return true;
    return !loop_is_endless(loop);
}

static void begin_iteration(struct machine *mc, struct body *body, struct rest inside);
static void follow(struct machine *mc, struct body *body, struct rest rest);

static void end_iteration(struct machine *mc, struct body *body, struct rest inside)
{
    struct terms *t = mc->t;
    const struct block *loop = inside.loop;
    struct model_array *counter = counter_cell(mc, loop);
    struct term *next = plus(t, body_cell(body, counter), 1);
    struct term *goes_on = loop_is_endless(loop)
                               ? term_truth(t, true)
                               : term_not(t, term_le(t, last_value(body, loop), plus(t, body_cell(body, counter), 0)));
    if (loop->goes_on)
        goes_on = term_and(t, goes_on, body_cell(body, body_array(body, loop->goes_on)));
    struct fork fork = fork_open(body, goes_on);
    if (fork.is_taken[0]) {
        if (keeps_counter(mc, loop))
            body_set_cell(&fork.sides[0], counter, next);
        begin_iteration(mc, &fork.sides[0], inside);
    }
    if (fork.is_taken[1])
        follow(mc, &fork.sides[1], *inside.outer);
    fork_close(body, &fork);
}

static void begin_iteration(struct machine *mc, struct body *body, struct rest inside)
{
    VEC_EACH(state, mc->states)
        if (state->loop == inside.loop) {
            body_set_cell(body, mc->state, index_const(mc->t, state_at + 1));
            return;
        }
    inside.next = 0;
    follow(mc, body, inside);
}

static void enter(struct machine *mc, struct body *body, const struct block *block, const struct rest *after)
{
    struct fork fork = fork_open(body, block->counter ? is_not_empty(body, block) : body_condition(body, block));
    struct rest inside = {block->body, 0, block->counter ? block : NULL, after};
    if (fork.is_taken[0] && block->counter) {
        if (keeps_counter(mc, block))
            body_set_cell(&fork.sides[0], counter_cell(mc, block), body_value(&fork.sides[0], block->counter->min));
        begin_iteration(mc, &fork.sides[0], inside);
    } else if (fork.is_taken[0]) {
        follow(mc, &fork.sides[0], inside);
    }
    if (fork.is_taken[1])
        follow(mc, &fork.sides[1], (struct rest){block->otherwise, 0, NULL, after});
    fork_close(body, &fork);
}

/* Runs the code as far as the next state. */
static void follow(struct machine *mc, struct body *body, struct rest rest)
{
    while (rest.next < rest.blocks.count && diag_ok(mc->m->pl->diag)) {
        struct block *block = rest.blocks.at[rest.next++];
        if (!is_straight(mc, block)) {
            enter(mc, body, block, &rest);
            return;
        }
        body_run(body, term_truth(mc->t, true), (block_list){&block, 1, 1});
    }
    if (rest.loop) {
        end_iteration(mc, body, rest);
    } else if (rest.outer) {
        follow(mc, body, *rest.outer);
    } else {
        body_set_cell(body, mc->state, index_const(mc->t, STATE_FREE));
        if (mc->finished)
            body_set_cell(body, mc->finished, plus(mc->t, body_cell(body, mc->finished), 1));
    }
}

/* ---- Items ---- */

static void take_item(struct machine *mc, struct body *body, block_list item)
{
    struct terms *t = mc->t;
    struct term *carries = term_truth(t, true);
    for (int i = mc->ring_loops - 1; i >= 0; i--) {
        struct term *value = plus(t, body_cell(body, mc->next_item[i]), 0);
        struct term *is_last = term_le(t, last_value(body, mc->box[i]), value);
        struct term *next = term_select(t, is_last, body_value(body, mc->box[i]->counter->min), plus(t, value, 1));
        body_set_cell(body, counter_cell(mc, mc->box[i]), value);
        body_set_cell(body, mc->next_item[i], term_select(t, carries, next, value));
        carries = term_and(t, carries, is_last);
    }
    body_set_cell(body, mc->has_item, term_not(t, carries));
    if (mc->begun)
        body_set_cell(body, mc->begun, plus(t, body_cell(body, mc->begun), 1));
    follow(mc, body, (struct rest){item, 0, NULL, NULL});
}

static void resume(struct machine *mc, struct body *body, struct rest rest)
{
    struct terms *t = mc->t;
    struct fork fork = fork_open(body, term_truth(t, true));
    struct body *tried = &fork.sides[0];
    mc->arrivals.may_pass = true;
    follow(mc, tried, rest);
    if (tried->misses) {
        fork.condition = term_not(t, tried->misses);
        fork.is_taken[1] = true;
        tried->misses = NULL;
        for (int i = 0; i < tried->tallies.count; i++)
            tried->tallies.at[i].guard = term_and(t, tried->tallies.at[i].guard, fork.condition);
        if (tried->signals[SIGNAL_STRAYS])
            tried->signals[SIGNAL_STRAYS] = term_and(t, tried->signals[SIGNAL_STRAYS], fork.condition);
    }
    fork_close(body, &fork);
}

/* For the states from `first` to before `end`. */
static void dispatch(struct machine *mc, struct body *body, struct term *state, int first, int end, block_list item)
{
    struct terms *t = mc->t;
    if (end == first + 1 && first != STATE_FREE) {
        resume(mc, body, *mc->states.at[first - 1]);
        return;
    }
    int middle = (first + end) / 2;
    struct fork fork = fork_open(body, end == first + 1 ? body_cell(body, mc->has_item)
                                                        : term_le(t, state, index_const(t, middle - 1)));
    if (end == first + 1) {
        take_item(mc, &fork.sides[0], item);
    } else {
        dispatch(mc, &fork.sides[0], state, first, middle, item);
        dispatch(mc, &fork.sides[1], state, middle, end, item);
    }
    fork_close(body, &fork);
}

static bool writes_array(const struct body *body)
{
    VEC_EACH(write, body->writes)
        if (write->array->rank > write->array->is_slotted)
            return true;
    return false;
}

/* In a ring, a longer step costs only more slots. So an item goes on to its first state in the step that takes it,
 * unless both halves might then need the write port of one RAM. */
static void run_step(struct machine *mc, struct body *body, block_list item)
{
    struct terms *t = mc->t;
    struct term *state = plus(t, body_cell(body, mc->state), 0), *free_state = index_const(t, STATE_FREE);
    struct fork takes = fork_open(body, term_le(t, state, free_state));
    if (mc->ring_loops && mc->states.count) {
        dispatch(mc, &takes.sides[0], state, STATE_FREE, STATE_FREE + 1, item);
        mc->starts_at_once = !writes_array(&takes.sides[0]);
    }
    if (!mc->starts_at_once) {
        dispatch(mc, body, state, STATE_FREE, mc->states.count + 1, item);
        return;
    }
    fork_close(body, &takes);
    state = plus(t, body_cell(body, mc->state), 0);
    struct fork resumes = fork_open(body, term_not(t, term_le(t, state, free_state)));
    dispatch(mc, &resumes.sides[0], state, STATE_FREE + 1, mc->states.count + 1, item);
    fork_close(body, &resumes);
}

static void start_at(struct body *body, struct term *is_first, struct model_array *cell, struct term *value)
{
    value = term_op(body->m->t, OP_CAST, cell->type, value, NULL, NULL);
    body_set_cell(body, cell, select_simply(body->m->t, is_first, value, body_cell(body, cell)));
}

static void start(struct machine *mc, struct body *body, struct term *step, struct term *guard)
{
    struct terms *t = mc->t;
    struct term *zero = index_const(t, 0), *is_first = term_le(t, step, zero);
    start_at(body, is_first, mc->state, zero);
    is_first = body->slot ? term_and(t, is_first, term_le(t, body->slot, zero)) : is_first;
    for (int i = 0; i < mc->ring_loops; i++) {
        start_at(body, is_first, mc->next_item[i], body_value(body, mc->box[i]->counter->min));
        guard = term_and(t, guard, is_not_empty(body, mc->box[i]));
    }
    start_at(body, is_first, mc->has_item, guard);
    if (mc->begun) {
        start_at(body, is_first, mc->begun, zero);
        start_at(body, is_first, mc->finished, zero);
    }
}

/* The next value of the counter of a machine's only loop, or NULL. It counts on after that has ended, so that what it
 * reads need not wait for the tests of the steps before. */
static struct term *count_ahead(struct machine *mc, struct body *body, struct term *step)
{
    const struct block *loop = mc->box[0];
    if (mc->ring_loops || mc->states.count != 1 || mc->states.at[0]->loop != loop || !keeps_counter(mc, loop))
        return NULL;
    return term_select(mc->t, term_le(mc->t, step, index_const(mc->t, 0)), body_value(body, loop->counter->min),
                       plus(mc->t, body_cell(body, counter_cell(mc, loop)), 1));
}

/* ---- The statement ---- */

enum { MOST_SLOTS = 1023 };

static block_list open_ring(struct machine *mc, const struct block *loop)
{
    struct arena *arena = mc->t->arena;
    for (int i = 0; i < mc->ring_loops; i++) {
        const struct rvar *counter = (mc->box[i] = i ? mc->box[i - 1]->body.at[0] : loop)->counter;
        mc->next_item[i] =
            model_array_new(mc->m, NULL, arena_format(arena, "next_%s", counter->name), counter_type(counter), 0);
        add_counter(mc, counter);
    }
    const struct block *item = mc->box[mc->ring_loops - 1];
    block_list all = blocks_within(arena, item->body);
    VEC_EACH(block, all) {
        void **slot = block->array ? map_slot(arena, &mc->slotted, &block->array->id, sizeof block->array->id) : NULL;
        if (slot && !*slot && can_lie_in_slots(mc->m, block->array, item))
            *slot = cell_new(mc, block->array->rank ? block->array : NULL, block->array->name, block->array->types[0]);
    }
    mc->begun = model_array_new(mc->m, NULL, "items_begun", type_holding((struct range){0, MOST_SLOTS}), 0);
    mc->finished = model_array_new(mc->m, NULL, "items_finished", mc->begun->type, 0);
    return item->body;
}

/* Enough for an item's results to be back in their RAMs by its next turn. */
static int slots_for(struct machine *mc, const struct body *body, int depth)
{
    enum { RAM_CLOCKS = 14 };
    struct model_statement s = {.depth = depth, .writes = body->writes};
    return (int)fmin(1.15 * model_latency(mc->m, &s).whole + RAM_CLOCKS, MOST_SLOTS);
}

/* `open_trips` stands for those of an endless loop; with 1, for those of any open one. */
static double steps_in(block_list blocks, int open_trips)
{
    double steps = 0;
    VEC_EACH(block, blocks) {
        double trips = !block->counter ? 1
                       : loop_is_endless(block) || (block->goes_on && open_trips == 1)
                           ? open_trips
                           : (double)interval_of(&(struct intervals){0}, block->counter->extent).range.hi;
        steps += trips * fmax(fmax(steps_in(block->body, open_trips), steps_in(block->otherwise, open_trips)),
                              block->counter != NULL);
    }
    return steps;
}

static const struct open_steps *steps_of_machine(struct machine *mc, block_list whole, int slots)
{
    struct open_steps *open = NEW(mc->t->arena, struct open_steps);
    *open = (struct open_steps){.first = mc->box[0]->counter,
                                .item = mc->ring_loops ? mc->box[mc->ring_loops - 1]->counter : NULL,
                                .slots = slots,
                                .fewest = (int64_t)fmin(steps_in(whole, 1) / slots + 1, ENDLESS),
                                .usual = (int64_t)fmin(steps_in(whole, USUAL_TRIPS) / slots + USUAL_TRIPS, ENDLESS)};
    VEC_EACH(state, mc->states)
        VEC_PUSH(mc->t->arena, open->counted, state->loop->counter);
    if (open->item && !mc->starts_at_once)
        VEC_PUSH(mc->t->arena, open->counted, open->item);
    return open;
}

static struct term *add_loop(struct machine *mc, struct surroundings *at, const struct block *loop, const char *name)
{
    struct rvar counter = {.id = -1, .name = name, .where = loop->where};
    struct counter_value own = {arena_copy(mc->t->arena, &counter, sizeof counter),
                                term_leaf(mc->t, TERM_COORD, at->depth), at->counters, NULL};
    at->counters = arena_copy(mc->t->arena, &own, sizeof own);
    at->fixed = ++at->depth;
    at->domain = term_and(mc->t, at->domain, term_le(mc->t, index_const(mc->t, 0), own.value));
    return own.value;
}

void add_machine(struct model *m, struct surroundings at, const struct block *loop, int ring_loops)
{
    struct terms *t = m->t;
    struct machine mc = {.m = m, .t = t, .ring_loops = ring_loops, .box = {loop}, .counters = at.counters};
    block_list whole = {(struct block **)&loop, 1, 1}, item = ring_loops ? open_ring(&mc, loop) : whole;
    find_states(&mc, (struct rest){item, 0, NULL, NULL});
    mc.state = cell_new(&mc, NULL, "state", type_holding((struct range){0, mc.states.count}));
    mc.has_item = model_array_new(m, NULL, "has_item", TYPE_BOOL, 0);
    struct term *step = add_loop(&mc, &at, loop, "step"), *slot = ring_loops ? add_loop(&mc, &at, loop, "slot") : NULL;
    struct body body = body_at(m, &at);
    body.counters = mc.counters;
    body.slot = slot;
    body.slotted = &mc.slotted;
    body.arrivals = ring_loops ? &mc.arrivals : NULL;
    start(&mc, &body, step, at.guard);
    struct term *count = count_ahead(&mc, &body, step);
    run_step(&mc, &body, item);
    if (count)
        body_set_cell(&body, counter_cell(&mc, loop), count);

    struct term *is_busy =
        mc.begun ? term_op(t, OP_NE, TYPE_BOOL, body_cell(&body, mc.begun), body_cell(&body, mc.finished), NULL)
                 : term_not(t, term_le(t, plus(t, body_cell(&body, mc.state), 0), index_const(t, 0)));
    struct term *is_last = term_eq(t, step, index_const(t, ENDLESS - 1));
    int slots = ring_loops ? slots_for(&mc, &body, at.depth) : 1;
    body.signals[SIGNAL_GOES_ON] = term_or(t, body_cell(&body, mc.has_item), is_busy);
    body.signals[SIGNAL_OVERRUNS] =
        term_and(t, body.signals[SIGNAL_GOES_ON],
                 slot ? term_and(t, is_last, term_eq(t, slot, index_const(t, slots - 1))) : is_last);
    at.domain = term_and(t, at.domain, term_le(t, step, index_const(t, ENDLESS - 1)));
    at.domain = slot ? term_and(t, at.domain, term_le(t, slot, index_const(t, slots - 1))) : at.domain;
    struct model_statement *s = add_statement(m, &at, &body);
    if (!s)
        return;
    s->step_loop = step->index + 1;
    s->open = steps_of_machine(&mc, whole, slots);
}
