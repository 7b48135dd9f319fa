/* Finds what a loop does to the variables from before it, by trials of its body whose statements are thrown away.
 *
 * In a trial each such variable starts as an unknown. If it ends as that unknown plus a step, it is an induction
 * variable, and has a closed form. So has one that goes through a few values in turn, as swapped pointers do. The
 * loop's test, with those forms in it, then gives the number of iterations. */
#include "frontends/c/machine/state.h"

enum { LONGEST_CYCLE = 6 };

typedef VEC(const struct variable *) variable_list;

static bool is_pointer(const struct carried *carried)
{
    return carried->cell->element->kind == CTYPE_POINTER;
}

static bool has_value(struct machine *m, const struct formula *known)
{
    return known && known != m->unset;
}

bool have_same_objects(struct machine *m, struct formula *pointer, struct formula *other)
{
    struct formula *zero = formula_integer(m->f, 0);
    return has_value(m, pointer) && has_value(m, other) && with_offset(m, pointer, zero) == with_offset(m, other, zero);
}

struct cell_state state_without_form(struct machine *m, const struct carried *carried)
{
    bool stays = carried->progress != PROGRESS_MOVING && has_value(m, carried->initial.known);
    return state_in_array(m, carried->cell, stays ? carried->initial.known : NULL);
}

/* ---- The cells that the loop changes ---- */

static struct carried *carried_for(struct loop *loop, const struct object *cell)
{
    for (int i = 0; i < loop->cells.count; i++)
        if (loop->cells.at[i].cell == cell)
            return &loop->cells.at[i];
    return NULL;
}

static void restart(struct machine *m, struct carried *carried)
{
    struct formula *known = carried->initial.known;
    bool is_open = has_value(m, known) && !known->is_data && known->kind != FORMULA_REAL;
    carried->progress = carried->progress == PROGRESS_MOVING ? PROGRESS_MOVING
                        : is_open                            ? PROGRESS_OPEN
                                                             : PROGRESS_IN_ARRAY;
    carried->form = carried->step = NULL;
}

static void carry(struct machine *m, struct loop *loop, struct object *cell)
{
    struct carried carried = {.cell = cell, .initial = cell->state};
    sl_type type = is_pointer(&carried) ? TYPE_INDEX : cell->element->number;
    carried.unknown = formula_leaf(m->f, FORMULA_UNKNOWN, type, type_range(type), NEW(m->arena, char));
    restart(m, &carried);
    VEC_PUSH(m->arena, loop->cells, carried);
}

/* A loop is analysed again for each trial of those around it. So what it changed before is remembered, which saves the
 * trial that would find that out. */
static variable_list *remembered(struct machine *m, const struct loop *loop)
{
    void **slot = map_slot(m->lessons->arena, &m->lessons->carried, &loop->node, sizeof loop->node);
    return *slot ? *slot : (*slot = NEW(m->lessons->arena, variable_list));
}

static void remember(struct machine *m, const struct loop *loop, const struct object *cell)
{
    variable_list *variables = remembered(m, loop);
    VEC_EACH(variable, *variables)
        if (variable == cell->variable)
            return;
    if (cell->variable && !cell->parent)
        VEC_PUSH(m->lessons->arena, *variables, cell->variable);
}

void leave_trial(struct machine *m, const struct object *flag)
{
    struct loop *loop = m->jumps.tried;
    if (flag != loop->broke && flag != m->jumps.returned)
        return;
    loop->works_before_leaving |= m->effects != loop->first_effect;
    /* Only the paths that stay say how the next iteration starts. */
    VEC_EACH(carried, loop->cells)
        set_cell_state(m, carried.cell, (struct cell_state){.known = m->unset});
}

/* Starts each cell at its value in `starts`, or else at its form, or else in its array. False if what is carried turns
 * out to be other than was thought, so that the analysis must start afresh. */
static bool try_iteration(struct machine *m, struct loop *loop, struct formula *const *starts, struct outcome *outcome)
{
    statement_list *open = m->open, discarded = {0};
    const struct facts *facts = m->f->facts;
    int before = m->trail.count;
    if (loop->trips)
        formulas_assume(m->f, formula_exact(m->f, OP_LT, loop->iteration, loop->trips));
    for (int i = 0; i < loop->cells.count; i++) {
        struct carried *carried = &loop->cells.at[i];
        carried->end = starts[i] ? starts[i] : carried->form;
        set_cell_state(m, carried->cell,
                       carried->end ? (struct cell_state){.known = carried->end} : state_without_form(m, carried));
    }
    int mark = m->trail.count;
    m->open = &discarded;
    m->trials++;
    loop->first_effect = m->effects;
    *outcome = run_iteration(m, loop, true);
    change_list changes = undo_changes(m, mark);
    undo_changes(m, before);
    m->trials--;
    m->open = open;
    m->f->facts = facts;

    bool is_as_thought = true;
    VEC_EACH(change, changes) {
        loop->may_return |= change.cell == m->jumps.returned;
        if (change.cell->serial > loop->serial || change.cell == m->jumps.returned)
            continue;
        if (!carried_for(loop, change.cell)) {
            carry(m, loop, change.cell);
            remember(m, loop, change.cell);
            is_as_thought = false;
        }
        struct carried *carried = carried_for(loop, change.cell);
        carried->is_changed = true;
        carried->end = change.state.known;
        if (is_pointer(carried) && carried->progress != PROGRESS_MOVING && (carried->step || !carried->form) &&
            has_value(m, carried->initial.known) && carried->end != m->unset &&
            !have_same_objects(m, carried->end, carried->initial.known)) {
            carried->progress = PROGRESS_MOVING;
            is_as_thought = false;
        }
    }
    return is_as_thought;
}

/* ---- Induction variables ---- */

static bool holds_unknown(struct machine *m, const struct loop *loop, struct formula *formula)
{
    VEC_EACH(carried, loop->cells)
        if (formula->has_unknown && formula_holds(m->f, formula, carried.unknown))
            return true;
    return false;
}

static struct formula *unknown_start(struct machine *m, const struct carried *carried)
{
    return is_pointer(carried) ? shifted_pointer(m, carried->initial.known, carried->unknown) : carried->unknown;
}

static struct formula *first_offset(struct formula *pointer)
{
    return pointer->kind == FORMULA_ADDRESS ? pointer->args[0] : first_offset(pointer->args[1]);
}

/* What an iteration adds to the cell, or NULL if that depends on what the cells hold. */
static struct formula *step_of(struct machine *m, const struct loop *loop, const struct carried *carried)
{
    struct formula *start = unknown_start(m, carried), *end = carried->end;
    int bits = carried->cell->element->number.bits;
    struct formula *step = is_pointer(carried) ? formula_sub(m->f, first_offset(end), first_offset(start))
                           : bits > 1          ? formula_unwrapped(m->f, formula_sub(m->f, end, start), bits)
                                               : formula_sub(m->f, end, start);
    bool is_whole = !is_pointer(carried) || shifted_pointer(m, start, step) == end;
    return is_whole && !holds_unknown(m, loop, step) && formula_can_multiply(step, loop->iteration) ? step : NULL;
}

/* The sum of the steps before an iteration. A step may grow evenly, as the rows of a triangle do. Else it is NULL. */
static struct formula *distance_before(struct formulas *f, struct formula *iteration, struct formula *step)
{
    struct formula *first, *growth = formula_quotient(f, step, iteration, &first);
    if (formula_holds(f, first, iteration) || growth->kind != FORMULA_INTEGER)
        return NULL;
    struct formula *pairs =
        formula_exact(f, OP_DIV, formula_mul(f, iteration, formula_plus(f, iteration, 1)), formula_integer(f, 2));
    return formula_add(f, formula_mul(f, first, iteration), formula_mul(f, growth, formula_sub(f, pairs, iteration)));
}

/* Returns whether that gave it a form. A failed inner loop may succeed in the next trial, which knows more. */
static bool classify(struct machine *m, const struct loop *loop, struct carried *carried, bool has_inner_failed)
{
    if (!has_value(m, carried->end) || carried->end->is_data || carried->end->kind == FORMULA_REAL) {
        carried->progress = has_inner_failed ? PROGRESS_OPEN : PROGRESS_IN_ARRAY;
        return false;
    }
    struct formula *step = step_of(m, loop, carried), *initial = carried->initial.known;
    struct formula *distance = step ? distance_before(m->f, loop->iteration, step) : NULL;
    if (!distance) {
        carried->progress = holds_unknown(m, loop, carried->end) ? PROGRESS_OPEN : PROGRESS_IN_ARRAY;
        return false;
    }
    carried->step = step;
    carried->distance = distance;
    carried->form = is_pointer(carried)
                        ? shifted_pointer(m, initial, distance)
                        : formula_cast(m->f, carried->cell->element->number, formula_add(m->f, initial, distance));
    carried->progress = PROGRESS_CLOSED;
    return true;
}

/* ---- The number of iterations ---- */

static struct formula *in_closed_form(struct machine *m, const struct loop *loop, struct formula *formula)
{
    formula_list unknowns = {0}, values = {0};
    VEC_EACH(carried, loop->cells) {
        if (!carried.step)
            continue;
        VEC_PUSH(m->arena, unknowns, carried.unknown);
        VEC_PUSH(m->arena, values, is_pointer(&carried) ? carried.distance : carried.form);
    }
    return formula_substitute(m->f, formula, unknowns, values);
}

/* The variable that a reader would call the loop's counter: one that is tested, and best a number that steps by one. */
static void choose_counter(struct machine *m, struct loop *loop, struct outcome outcome)
{
    int best = 0;
    VEC_EACH(carried, loop->cells) {
        if (!carried.step || formula_is(carried.step, 0))
            continue;
        bool is_tested =
            formula_holds(m->f, outcome.test, carried.unknown) || formula_holds(m->f, outcome.again, carried.unknown);
        int merit = 1 + 8 * is_tested + 4 * formula_holds(m->f, outcome.leaves, carried.unknown) +
                    2 * (formula_is(carried.step, 1) || formula_is(carried.step, -1)) + !is_pointer(&carried);
        loop->counter = merit > best ? &loop->cells.at[carried_at] : loop->counter;
        best = MAX(best, merit);
    }
}

/* What a condition implies of the iteration's number. */
static struct formula *counted_part(struct machine *m, const struct loop *loop, struct formula *condition)
{
    if (formula_is_operation(condition, OP_AND) ||
        (formula_is_operation(condition, OP_SELECT) && formula_is(condition->args[2], 0)))
        return formula_and(m->f, counted_part(m, loop, condition->args[0]), counted_part(m, loop, condition->args[1]));
    condition = condition->is_data ? condition : in_closed_form(m, loop, condition);
    return condition->is_data || holds_unknown(m, loop, condition) ? formula_integer(m->f, 1) : condition;
}

static void bound_trips(struct machine *m, struct loop *loop, struct outcome outcome)
{
    struct formula *counted = counted_part(m, loop, outcome.test);
    if (!loop->test_assigns && formula_holds(m->f, counted, loop->iteration))
        loop->bound = solve_trips(m, counted, loop->iteration, &(bool){false});
    choose_counter(m, loop, outcome);
}

/* Whether an iteration scales the cell up or down, whatever the others hold, as far as a few values show. */
static bool is_geometric(struct machine *m, const struct carried *carried)
{
    enum { SOME_VALUE = 48, VALUES = 4 };
    int grows = 0, shrinks = 0;
    for (wide value = SOME_VALUE; value < SOME_VALUE + VALUES && has_value(m, carried->end); value++) {
        struct formula *next = formula_with(m->f, carried->end, carried->unknown, formula_integer(m->f, value));
        grows += next->range.lo > value + VALUES;
        shrinks += next->range.lo >= 0 && next->range.hi < value - VALUES;
    }
    return grows == VALUES || shrinks == VALUES;
}

static void count_trips(struct machine *m, struct loop *loop, struct outcome outcome)
{
    struct formulas *f = m->f;
    struct formula *stays = formula_and(f, formula_and(f, outcome.test, formula_not(f, outcome.leaves)), outcome.again);
    loop->is_decided_by_data = stays->is_data;
    loop->bound = NULL;
    loop->counter = NULL;
    if (stays->is_data)
        bound_trips(m, loop, outcome);
    stays = stays->is_data ? stays : in_closed_form(m, loop, stays);
    loop->is_irregular = false;
    VEC_EACH(carried, loop->cells)
        if (!stays->is_data && !is_pointer(&carried) && formula_holds(m->f, stays, carried.unknown))
            loop->is_irregular |= !is_geometric(m, &carried);
    if (stays->is_data || holds_unknown(m, loop, stays) || outcome.returns->is_data ||
        holds_unknown(m, loop, in_closed_form(m, loop, outcome.returns)) ||
        !(loop->trips = solve_trips(m, stays, loop->iteration, &loop->may_wrap)))
        return;
    choose_counter(m, loop, outcome);
    loop->may_leave = !formula_is(outcome.leaves, 0);
    loop->ends_halfway =
        loop->node->tests_last || (loop->may_leave && loop->works_before_leaving && !loop->test_assigns);
    if (!loop->ends_halfway)
        return;
    struct formula *test = in_closed_form(m, loop, outcome.test),
                   *full = formula_exact(f, OP_MAX, loop->trips, formula_integer(f, 0));
    struct formula *tested =
        formula_holds(f, test, loop->iteration) ? solve_trips(m, test, loop->iteration, &(bool){false}) : NULL;
    struct formula *is_begun = formula_with(f, test, loop->iteration, full);
    loop->returns =
        formula_and(f, is_begun, formula_with(f, in_closed_form(m, loop, outcome.returns), loop->iteration, full));
    loop->trips = tested ? formula_exact(f, OP_MIN, tested, formula_plus(f, full, 1))
                         : formula_select(f, TYPE_LONG, is_begun, formula_plus(f, full, 1), full);
}

/* ---- Cycles ---- */

/* The value in iteration c of a cell whose values from `first` to before `end` repeat for ever. */
static struct formula *cyclic_form(struct machine *m, const struct loop *loop, int cell, struct formula **const *values,
                                   int first, int end)
{
    struct formulas *f = m->f;
    struct formula *form = values[end - 1][cell], *period = formula_integer(f, end - first);
    struct formula *start = values[0][cell],
                   *step = first || start->is_pointer || end < 2 ? NULL : formula_sub(f, values[1][cell], start);
    for (int i = 2; step && i < end; i++)
        step = formula_sub(f, values[i][cell], values[i - 1][cell]) == step ? step : NULL;
    if (step && step->kind == FORMULA_INTEGER && loop->cells.at[cell].unknown->type.bits > 1)
        return formula_add(f, start, formula_mul(f, step, formula_exact(f, OP_MOD, loop->iteration, period)));
    for (int i = end - 2; i >= 0; i--) {
        struct formula *turn = i < first ? loop->iteration : formula_exact(f, OP_MOD, loop->iteration, period);
        form = formula_select(f, loop->cells.at[cell].unknown->type,
                              formula_exact(f, OP_EQ, turn, formula_integer(f, i < first ? i : i % (end - first))),
                              values[i][cell], form);
    }
    return form;
}

static int earlier_equal(const struct loop *loop, struct formula **const *values, int last, int only)
{
    for (int k = 0; k < last; k++) {
        bool is_equal = true;
        for (int i = 0; i < loop->cells.count; i++)
            is_equal &= (only >= 0 && i != only) || values[k][i] == values[last][i];
        if (is_equal)
            return k;
    }
    return -1;
}

/* Follows the cells that have a value in `values[0]` for a few iterations. If together they come back to earlier
 * values, it gives them their forms. Otherwise it drops those that stand in the way, and returns true if there are any.
 */
static bool follow_cycle(struct machine *m, struct loop *loop, struct formula ***values)
{
    int count = loop->cells.count;
    bool has_dropped = false;
    for (int k = 1; k <= LONGEST_CYCLE && !has_dropped; k++) {
        if (!try_iteration(m, loop, values[k - 1], &(struct outcome){0}))
            return false;
        values[k] = NEW_ARRAY(m->arena, struct formula *, count);
        for (int i = 0; i < count; i++) {
            struct formula *end = values[k][i] = values[0][i] ? loop->cells.at[i].end : NULL;
            bool is_lost =
                values[0][i] && (!has_value(m, end) || end->is_data || formula_holds(m->f, end, loop->iteration) ||
                                 (k == LONGEST_CYCLE && earlier_equal(loop, values, k, i) < 0));
            values[0][i] = is_lost ? NULL : values[0][i];
            has_dropped |= is_lost;
        }
        int first = has_dropped ? -1 : earlier_equal(loop, values, k, -1);
        for (int i = 0; first >= 0 && i < count; i++)
            if (values[0][i]) {
                loop->cells.at[i].form = cyclic_form(m, loop, i, values, first, k);
                loop->cells.at[i].progress = PROGRESS_CLOSED;
            }
        if (first >= 0)
            return false;
    }
    return has_dropped;
}

static void find_cycles(struct machine *m, struct loop *loop)
{
    struct formula **values[LONGEST_CYCLE + 1] = {NEW_ARRAY(m->arena, struct formula *, loop->cells.count)};
    VEC_EACH(carried, loop->cells)
        if ((carried.progress == PROGRESS_MOVING && !carried.initial.known->is_data) ||
            (carried.progress == PROGRESS_OPEN && has_value(m, carried.end) && !carried.end->is_data))
            values[0][carried_at] = carried.initial.known;
    for (bool is_due = true; is_due;) {
        is_due = false;
        for (int i = 0; i < loop->cells.count; i++)
            is_due |= values[0][i] != NULL;
        is_due = is_due && follow_cycle(m, loop, values);
    }
}

/* ---- All together ---- */

/* Returns whether another trial may find more. */
static bool analyse_once(struct machine *m, struct loop *loop)
{
    struct formula **starts = NEW_ARRAY(m->arena, struct formula *, loop->cells.count);
    VEC_EACH(carried, loop->cells)
        starts[carried_at] = carried.progress == PROGRESS_OPEN ? unknown_start(m, &carried) : NULL;
    struct outcome outcome;
    int failed_loops = m->failed_loops;
    bool is_as_thought = try_iteration(m, loop, starts, &outcome);
    bool has_inner_failed = m->failed_loops != failed_loops, has_learnt = false, has_open = false;
    m->failed_loops = failed_loops;
    for (int i = 0; i < loop->cells.count; i++) {
        struct carried *carried = &loop->cells.at[i];
        if (!is_as_thought)
            restart(m, carried);
        else if (carried->progress == PROGRESS_OPEN)
            has_learnt |= classify(m, loop, carried, has_inner_failed);
        has_open |= carried->progress == PROGRESS_OPEN;
    }
    if (!is_as_thought)
        loop->trips = NULL;
    else if (!loop->trips)
        count_trips(m, loop, outcome);
    bool is_due = !is_as_thought || (has_learnt && (has_open || (has_inner_failed && !loop->trips)));
    m->failed_loops += !is_due && has_inner_failed;
    return is_due;
}

void analyse_loop(struct machine *m, struct loop *loop)
{
    loop->serial = m->cell_count;
    loop->iteration = formula_leaf(m->f, FORMULA_COUNTER, TYPE_INDEX, (struct range){0, LARGEST_EXTENT},
                                   NEW(m->arena, struct counter));
    VEC_EACH(variable, *remembered(m, loop)) {
        const struct value *place = bound_place(m, variable);
        if (place && sole_object(place->formula)->kind == OBJECT_CELL)
            carry(m, loop, sole_object(place->formula));
    }
    while (!has_stopped(m) && analyse_once(m, loop))
        continue;
    if (loop->trips)
        find_cycles(m, loop);
}
