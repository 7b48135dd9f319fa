/* Executes a loop: as a counted one if its iterations are known beforehand, or else unrolled, or else as an open one.
 */
#include "frontends/c/machine/state.h"

#include <string.h>

enum { MOST_UNROLLED = 64, MOST_SURVEYED = 8, MOST_STAGES = 16 };

static const char *loop_key(struct machine *m, const struct node *loop)
{
    return arena_format(m->arena, "%zu", loop->start);
}

/* ---- Loops for run time ---- */

static void note_name(struct machine *m, const char *name)
{
    VEC_EACH(known, m->lessons->loop_names)
        if (name && strcmp(known, name) == 0)
            return;
    if (name)
        VEC_PUSH(m->lessons->arena, m->lessons->loop_names, arena_string(m->lessons->arena, name));
}

static struct formula *add_loop(struct machine *m, const char *name, const char *label, struct formula *min,
                                struct formula *trips)
{
    struct formulas *f = m->f;
    struct counter *counter = NEW(m->arena, struct counter);
    *counter = (struct counter){.name = name, .label = label, .min = min, .extent = trips, .source = m->place};
    struct formula *end = formula_add(f, min, trips);
    wide least = MAX(min->range.lo, INT32_MIN), most = MIN(end->range.hi - 1, INT32_MAX);
    struct formula *leaf =
        formula_leaf(f, FORMULA_COUNTER, TYPE_INDEX, (struct range){least, MAX(least, most)}, counter);
    struct statement *loop = new_statement(m, BLOCK_LOOP);
    loop->counter = counter;
    m->open = &loop->body;
    m->scope = counter;
    formulas_assume(f, formula_exact(f, OP_LE, min, leaf));
    /* The counter's range may make this comparison a constant, but isl needs it as it stands. */
    formulas_assume(f, formula_make(f, (struct formula){.kind = FORMULA_OPERATION,
                                                        .op = OP_LT,
                                                        .type = TYPE_BOOL,
                                                        .operand_type = TYPE_LONG,
                                                        .count = 2,
                                                        .args = (struct formula *[]){leaf, end},
                                                        .range = {0, 1}}));
    note_name(m, name);
    note_name(m, label);
    return formula_sub(f, leaf, min);
}

const struct counter *loop_over_rows(struct formulas *f, struct formula *offset, struct formula *length)
{
    struct formula *column, *rest, row = formula_as_sum(f, length);
    formula_quotient(f, offset, length, &column);
    struct formula sum = formula_as_sum(f, column);
    if (row.count > 1 || (row.count && (row.value || row.args[0]->kind != FORMULA_SIZE)) || sum.count != 1 ||
        sum.args[0]->kind != FORMULA_COUNTER || (sum.coefficients[0] != 1 && sum.coefficients[0] != -1))
        return NULL;
    const struct counter *counter = sum.args[0]->owner;
    if (!counter->source || counter->extent->varies ||
        formula_is(formula_quotient(f, counter->extent, length, &rest), 1))
        return NULL;
    return formula_is(rest, 0) ? counter : NULL;
}

void split_into_rows(struct execution *execution, struct formula *offset, struct formula *length)
{
    struct lessons *lessons = execution->lessons;
    const struct counter *counter = loop_over_rows(execution->formulas, offset, length);
    void **slot =
        counter ? map_slot(lessons->arena, &lessons->row_lengths, &counter->source, sizeof counter->source) : NULL;
    if (!slot || *slot)
        return;
    struct formula row = formula_as_sum(execution->formulas, length);
    struct row_length lesson = {(int64_t)(row.count ? row.coefficients[0] : row.value),
                                row.count ? row.args[0]->owner : NULL};
    *slot = arena_copy(lessons->arena, &lesson, sizeof lesson);
    execution->must_repeat = true;
}

/* The length of the rows that the present loop is to be split into, or NULL. */
static struct formula *row_length_for(struct machine *m, struct formula *trips, struct formula **rows)
{
    const struct row_length *lesson = map_get(&m->lessons->row_lengths, &m->place, sizeof m->place);
    struct formula *length = lesson && !lesson->size ? formula_integer(m->f, lesson->factor) : NULL, *rest;
    formula_list sizes = formula_parts(m->f, trips, FORMULA_SIZE);
    VEC_EACH(size, sizes)
        length = lesson && size->owner == lesson->size ? formula_scale(m->f, size, lesson->factor) : length;
    if (!length || length->range.lo < 0)
        return NULL;
    *rows = formula_quotient(m->f, trips, length, &rest);
    return formula_is(rest, 0) && !formula_is(*rows, 1) ? length : NULL;
}

static bool is_curved(struct machine *m, struct formula *bound)
{
    return !bound->is_data && !formula_is_affine(bound) && formula_parts(m->f, bound, FORMULA_COUNTER).count;
}

/* Bounds such as 1 << stage are plain once the loop over the stages is unrolled, which is done if that is short. Else
 * the loop with those bounds becomes an open one. */
static void straighten_bounds(struct machine *m, struct formula *trips)
{
    if (m->trials || !is_curved(m, trips))
        return;
    formula_list counters = formula_parts(m->f, trips, FORMULA_COUNTER);
    const struct formula *outermost = counters.at[0];
    VEC_EACH(leaf, counters)
        outermost = leaf->id < outermost->id ? leaf : outermost;
    const struct node *stages = ((const struct counter *)outermost->owner)->source;
    if (stages && stages->kind == NODE_LOOP && outermost->range.hi - outermost->range.lo < MOST_STAGES)
        learn_lesson(m, &m->lessons->unrolled, loop_key(m, stages));
    else if (m->place->kind == NODE_LOOP)
        learn_lesson(m, &m->lessons->open, loop_key(m, m->place));
}

struct formula *open_counted(struct machine *m, struct loop_entry *loop, const char *name, struct formula *min,
                             struct formula *trips)
{
    *loop = (struct loop_entry){m->open, m->f->facts, m->scope};
    const char *label = m->place->kind == NODE_LOOP ? m->place->text : NULL;
    give_trip_roles(m, trips);
    give_index_roles(m, min);
    straighten_bounds(m, trips);
    struct formula *zero = formula_integer(m->f, 0), *rows, *length = row_length_for(m, trips, &rows);
    if (!length)
        return add_loop(m, name, label, min, trips);
    struct formula *row = add_loop(m, arena_format(m->arena, "%s_row", name), NULL, zero, rows);
    return formula_add(m->f, formula_mul(m->f, row, length), add_loop(m, name, label, zero, length));
}

void close_counted(struct machine *m, const struct loop_entry *loop)
{
    m->open = loop->outer;
    m->f->facts = loop->facts;
    m->scope = loop->scope;
}

/* ---- One iteration ---- */

static struct formula *run_test(struct machine *m, const struct node *node)
{
    return node->operands.at[LOOP_TEST] ? evaluate_truth(m, node->operands.at[LOOP_TEST]) : formula_integer(m->f, 1);
}

/* Returns whether it has left the loop. */
static struct formula *run_body(struct machine *m, struct loop *loop, bool is_trial)
{
    const struct node *node = loop->node;
    struct jumps outer = m->jumps;
    loop->broke = new_flag(m, "has_left");
    m->jumps = (struct jumps){outer.returned, loop->broke, new_flag(m, "has_continued"), is_trial ? loop : NULL};
    struct branch branch;
    branch_open(m, &branch, node->is_approximate ? NULL : formula_integer(m->f, 1));
    run_statement(m, node->operands.at[LOOP_BODY]);
    if (branch_otherwise(m, &branch))
        run_statement(m, node->operands.at[LOOP_STAND_IN]);
    branch_close(m, &branch);
    m->jumps = outer;
    return either_flag(m, loop->broke, outer.returned);
}

struct outcome run_iteration(struct machine *m, struct loop *loop, bool is_trial)
{
    const struct node *node = loop->node;
    struct formula *yes = formula_integer(m->f, 1);
    int statements = m->open->count;
    struct outcome outcome = {node->tests_last ? yes : run_test(m, node), NULL, yes, NULL};
    loop->test_assigns |= m->open->count != statements;
    outcome.leaves = run_body(m, loop, is_trial);
    outcome.returns = read_cell(m, m->jumps.returned);
    struct branch branch;
    if (branch_open(m, &branch, formula_not(m->f, outcome.leaves))) {
        run_statement(m, node->operands.at[LOOP_STEP]);
        outcome.again = node->tests_last ? run_test(m, node) : yes;
    }
    if (branch_otherwise(m, &branch) && is_trial)
        VEC_EACH(carried, loop->cells)
            set_cell_state(m, carried.cell, (struct cell_state){.known = m->unset});
    branch_close(m, &branch);
    return outcome;
}

/* ---- Counted loops ---- */

/* Gives the carried cells their values as an iteration starts; with no `iteration`, those in their arrays. */
static void set_carried(struct machine *m, const struct loop *loop, struct formula *iteration)
{
    VEC_EACH(carried, loop->cells) {
        if (carried.is_changed && carried.form && iteration) {
            assign_cell(m, carried.cell, formula_with(m->f, carried.form, loop->iteration, iteration));
        } else if (carried.is_changed) {
            carried.progress = carried.form && !carried.step ? PROGRESS_MOVING : carried.progress;
            set_cell_state(m, carried.cell, state_without_form(m, &carried));
        }
    }
}

/* Where the loop's counter starts. It is the C's own variable, or that negated if it falls. Then no size enters an
 * index, unless other variables step too: for those it is best to count from 0. */
static struct formula *first_count(struct machine *m, const struct loop *loop)
{
    const struct carried *counter = loop->counter;
    struct formula *zero = formula_integer(m->f, 0);
    if (!counter || (!formula_is(counter->step, 1) && !formula_is(counter->step, -1)))
        return zero;
    VEC_EACH(other, loop->cells)
        if (formula_is(counter->step, -1) && other.step && other.step->range.lo > 0)
            return zero;
    struct formula *start = counter->initial.known;
    start = start->kind == FORMULA_ADDRESS ? start->args[0] : start->is_pointer ? zero : start;
    start = formula_scale(m->f, formula_unwrapped(m->f, start, TYPE_INDEX.bits), counter->step->value);
    return !is_curved(m, start) && formula_fits(start, SL_I(31)) &&
                   formula_fits(formula_add(m->f, start, loop->trips), TYPE_INDEX)
               ? start
               : zero;
}

/* Whether an iteration that stays leaves a cell as its form says, as far as isl can read the two. */
static bool keeps_form(struct machine *m, const struct loop *loop, const struct carried *carried, struct formula *end,
                       struct formula *iteration, struct formula *leaves)
{
    if (!end || end == m->unset || end->is_data)
        return !formula_is(leaves, 0);
    struct formula *next = formula_with(m->f, carried->form, loop->iteration, formula_plus(m->f, iteration, 1));
    const struct ctype *type = carried->cell->element;
    struct formula *is_kept =
        apply_binary(m, "==", (struct value){type, end, NULL}, (struct value){type, next, NULL}).formula;
    is_kept = formula_or(m->f, leaves, is_kept);
    return is_kept->has_wrap || is_kept->divisions > 1 || !formula_is_affine(is_kept) || formulas_prove(m->f, is_kept);
}

/* A trial knows less than the iteration itself does, so what it found is checked against that. */
static void check_changes(struct machine *m, const struct loop *loop, change_list changes, struct formula *iteration,
                          struct formula *leaves)
{
    VEC_EACH(change, changes) {
        bool is_foreseen = change.cell->serial > loop->serial || change.cell == m->jumps.returned;
        VEC_EACH(carried, loop->cells) {
            if (carried.cell != change.cell || !carried.is_changed)
                continue;
            struct formula *start = state_without_form(m, &carried).known;
            is_foreseen = carried.form ? keeps_form(m, loop, &carried, change.state.known, iteration, leaves) : true;
            is_foreseen &= !start || (carried.form && !carried.step) || have_same_objects(m, start, change.state.known);
        }
        if (!is_foreseen)
            refuse_node(m, "assign to it by its name, and keep each pointer in one array",
                        "Sluice cannot follow how this loop changes '%s'", change.cell->name);
    }
}

static void run_iterations(struct machine *m, struct loop *loop)
{
    struct loop_entry open;
    int mark = m->trail.count;
    const char *name = loop->counter ? loop->counter->cell->name : "loop";
    struct formula *iteration = open_counted(m, &open, name, first_count(m, loop), loop->trips);
    set_carried(m, loop, iteration);
    open.outer->at[open.outer->count - 1]->counter->step = loop->counter ? loop->counter->step : NULL;
    int started = m->trail.count;
    struct outcome outcome = run_iteration(m, loop, false);
    if (outcome.test->is_data || outcome.leaves->is_data || outcome.again->is_data)
        learn_lesson(m, &m->lessons->open, loop_key(m, loop->node));
    check_changes(m, loop, undo_changes(m, started), iteration, outcome.leaves);
    undo_changes(m, mark);
    close_counted(m, &open);
}

static void run_counted(struct machine *m, struct loop *loop)
{
    struct formula *zero = formula_integer(m->f, 0);
    if (!formulas_prove(m->f, formula_exact(m->f, OP_LE, loop->trips, zero))) {
        if (!m->trials)
            run_iterations(m, loop);
        bool is_cut = loop->ends_halfway && loop->may_leave;
        set_carried(m, loop, is_cut ? NULL : formula_exact(m->f, OP_MAX, loop->trips, zero));
        if (is_cut && loop->may_return)
            assign_cell(m, m->jumps.returned, loop->returns);
        if (loop->node->tests_last || is_cut)
            return;
    }
    /* The test runs once more, and so does the start of the body if that is where the loop is left. */
    struct formula *test = run_test(m, loop->node);
    struct branch branch;
    if (branch_open(m, &branch, loop->may_leave && !loop->ends_halfway ? test : zero))
        run_body(m, loop, false);
    branch_otherwise(m, &branch);
    branch_close(m, &branch);
}

/* ---- Open loops ---- */

/* For a loop that has not been executed step by step. */
static void forget_carried(struct machine *m, struct loop *loop)
{
    set_carried(m, loop, NULL);
    if (loop->may_return)
        set_cell_state(m, m->jumps.returned, state_in_array(m, m->jumps.returned, NULL));
}

/* Where the body `may_leave`, what it changes after that place is data here, though it keeps its form. */
static void run_open_step(struct machine *m, struct loop *loop, struct object *goes_on, struct formula *iteration,
                          bool may_leave)
{
    run_statement(m, loop->node->operands.at[LOOP_STEP]);
    if (loop->node->tests_last)
        assign_cell(m, goes_on, run_test(m, loop->node));
    change_list changes = {0};
    VEC_EACH(carried, loop->cells) {
        const struct formula *end = carried.cell->state.known;
        if (carried.is_changed && carried.form && (!may_leave || (end && !end->is_data)))
            VEC_PUSH(m->arena, changes, {carried.cell, carried.cell->state});
    }
    check_changes(m, loop, changes, iteration, formula_integer(m->f, 0));
}

/* The iteration in which the test fails is one of the loop's. */
static void run_open_iteration(struct machine *m, struct loop *loop, struct object *goes_on, struct formula *iteration)
{
    struct branch tested, stayed;
    if (branch_open(m, &tested, loop->node->tests_last ? formula_integer(m->f, 1) : run_test(m, loop->node))) {
        struct formula *stays = formula_not(m->f, run_body(m, loop, false));
        assign_cell(m, goes_on, stays);
        if (branch_open(m, &stayed, stays))
            run_open_step(m, loop, goes_on, iteration, stays->is_data);
        branch_otherwise(m, &stayed);
        branch_close(m, &stayed);
    }
    if (branch_otherwise(m, &tested))
        assign_cell(m, goes_on, formula_integer(m->f, 0));
    branch_close(m, &tested);
}

/* With no bound on the iterations, an index that counts them could be anything. It is then data like any other. */
static void run_open_iterations(struct machine *m, struct loop *loop)
{
    struct loop_entry around = {m->open, m->f->facts, m->scope};
    struct object *goes_on = new_cell(m, "goes_on", number_type(m, TYPE_BOOL));
    loop->bound = loop->bound && !is_curved(m, loop->bound) ? loop->bound : NULL;
    struct formula *trips = loop->bound ? loop->bound : formula_integer(m->f, ENDLESS);
    int mark = m->trail.count;
    for (int i = 0; i < loop->cells.count && !loop->bound; i++)
        loop->cells.at[i].form = loop->cells.at[i].step = NULL;
    give_trip_roles(m, trips);
    const char *name = loop->counter ? loop->counter->cell->name : "iteration";
    struct formula *iteration = add_loop(m, name, loop->node->text, formula_integer(m->f, 0), trips);
    struct statement *statement = around.outer->at[around.outer->count - 1];
    statement->counter->source = NULL; /* it is not to be split into rows, or unrolled */
    statement->value = read_cell(m, goes_on);
    set_carried(m, loop, iteration);
    int started = m->trail.count;
    m->data_guards++;
    run_open_iteration(m, loop, goes_on, iteration);
    m->data_guards--;
    check_changes(m, loop, undo_changes(m, started), iteration, formula_integer(m->f, 1));
    undo_changes(m, mark);
    close_counted(m, &around);
}

/* In a trial the data may only seem to decide, since less is known. So it counts as a failure. */
static void run_open_loop(struct machine *m, struct loop *loop)
{
    if (m->trials)
        m->failed_loops++;
    else
        run_open_iterations(m, loop);
    forget_carried(m, loop);
}

/* ---- Other loops ---- */

/* Whether unrolling can go on under a condition. Guards are too costly for a trial, and of no use where a counter may
 * wrap. */
static bool can_unroll_under(struct machine *m, struct loop *loop, struct formula *condition, int *guards)
{
    bool is_guard = condition->kind != FORMULA_INTEGER;
    *guards += is_guard;
    loop->is_decided_by_data |= condition->is_data;
    if (condition->is_data || (is_guard && (m->trials || loop->may_wrap || loop->is_irregular)))
        return false;
    give_role(m->f, condition, ROLE_BOUND | ROLE_LENGTH | ROLE_EXTENT | ROLE_UNROLLED);
    return !has_stopped(m);
}

/* Executes each iteration under its own test, until that cannot hold. It suits a counter that doubles or halves. */
static bool unroll(struct machine *m, struct loop *loop, int done, int guards)
{
    /* A survey knows no maxima, and has seen enough after a few iterations that depend on them. */
    if (m->execution->strictness == EXECUTE_SURVEY && guards >= MOST_SURVEYED)
        return true;
    struct formula *test = loop->node->tests_last && !done ? formula_integer(m->f, 1) : run_test(m, loop->node);
    if (!can_unroll_under(m, loop, test, &guards))
        return false;
    struct branch tested, stayed;
    bool is_finite = true;
    if (branch_open(m, &tested, test) && (is_finite = done < MOST_UNROLLED)) {
        struct formula *leaves = run_body(m, loop, false);
        is_finite = can_unroll_under(m, loop, leaves, &guards);
        if (branch_open(m, &stayed, formula_not(m->f, leaves)) && is_finite) {
            if (!formula_is(read_cell(m, m->jumps.returned), 0))
                set_cell_state(m, m->jumps.returned, (struct cell_state){.known = formula_integer(m->f, 0)});
            run_statement(m, loop->node->operands.at[LOOP_STEP]);
            is_finite = unroll(m, loop, done + 1, guards);
        }
        branch_otherwise(m, &stayed);
        branch_close(m, &stayed);
    }
    branch_otherwise(m, &tested);
    branch_close(m, &tested);
    return is_finite;
}

/* The statements of the attempt to unroll it are still there, so the execution must begin again. */
static void give_up(struct machine *m, struct loop *loop)
{
    if (loop->may_wrap && !loop->is_decided_by_data)
        refuse_node(m, "count in an int, or give the parameters in its test a smaller maximum with --set NAME=N",
                    "this loop's counter or bound may wrap around, or pass 2^30");
    else if (!m->trials)
        learn_lesson(m, &m->lessons->open, loop_key(m, loop->node));
    m->failed_loops++;
    forget_carried(m, loop);
}

void run_loop(struct machine *m, const struct node *node)
{
    struct loop loop = {.node = node};
    run_statement(m, node->operands.at[LOOP_START]);
    analyse_loop(m, &loop);
    if (has_stopped(m))
        return;
    if (knows_lesson(&m->lessons->open, loop_key(m, node)) || (!loop.trips && loop.is_decided_by_data))
        run_open_loop(m, &loop);
    else if (loop.trips && !knows_lesson(&m->lessons->unrolled, loop_key(m, node)))
        run_counted(m, &loop);
    else if (!unroll(m, &loop, 0, 0))
        give_up(m, &loop);
}
