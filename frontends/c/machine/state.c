/* The cells' states, and how the two sides of a condition join. */
#include "frontends/c/machine/state.h"

/* A deeper value is left in its cell's array, so that no expression grows without limit. */
enum { DEEPEST_KNOWN = 200 };

struct value refuse_node(struct machine *m, const char *hint, const char *format, ...)
{
    if (!m->trials) {
        va_list arguments;
        va_start(arguments, format);
        diag_error(m->diag, m->place->where, "%s", arena_vformat(m->arena, format, arguments));
        va_end(arguments);
        diag_hint(m->diag, "%s", hint);
    }
    struct object *nothing = new_cell(m, "refused", number_type(m, TYPE_INDEX));
    return (struct value){nothing->element, read_cell(m, nothing), NULL};
}

struct value refuse_type(struct machine *m, const struct ctype *type)
{
    return refuse_node(m, "use integers of up to 64 bits, float and double, and arrays and structs of those",
                       "%s cannot be hardware", type->spelling ? type->spelling : "a value of this type");
}

bool has_stopped(const struct machine *m)
{
    return !diag_ok(m->diag) || m->execution->must_repeat;
}

struct statement *new_statement(struct machine *m, enum block_kind kind)
{
    struct statement *statement = NEW(m->arena, struct statement);
    *statement = (struct statement){.kind = kind, .source = m->place};
    VEC_PUSH(m->arena, *m->open, statement);
    return statement;
}

/* ---- Cells ---- */

void set_cell_state(struct machine *m, struct object *cell, struct cell_state state)
{
    VEC_PUSH(m->arena, m->trail, {cell, cell->state});
    cell->state = state;
}

static const struct change *change_of(change_list changes, const struct object *cell)
{
    for (int i = 0; i < changes.count; i++)
        if (changes.at[i].cell == cell)
            return &changes.at[i];
    return NULL;
}

change_list undo_changes(struct machine *m, int mark)
{
    change_list changes = {0};
    for (int i = mark; i < m->trail.count; i++) {
        struct object *cell = m->trail.at[i].cell;
        if (!cell->number++)
            VEC_PUSH(m->arena, changes, {cell, cell->state});
    }
    while (m->trail.count > mark) {
        struct change change = m->trail.at[--m->trail.count];
        change.cell->state = change.state;
        change.cell->number = 0;
    }
    return changes;
}

static bool is_pointer_cell(const struct object *cell)
{
    return cell->element->kind == CTYPE_POINTER;
}

static sl_type stored_type(const struct object *cell)
{
    return is_pointer_cell(cell) ? TYPE_INDEX : cell->element->number;
}

static struct formula *read_array(struct machine *m, struct object *cell, struct cell_state state)
{
    return formula_make(m->f, (struct formula){.kind = FORMULA_READ,
                                               .type = stored_type(cell),
                                               .range = state.range,
                                               .value = state.definition,
                                               .owner = access_to(m, cell, NULL, NULL)});
}

struct cell_state state_in_array(struct machine *m, struct object *cell, struct formula *like)
{
    struct cell_state state = {.range = type_range(stored_type(cell))};
    if (like && like->is_pointer)
        state.known = with_offset(m, like, read_array(m, cell, state));
    return state;
}

struct formula *read_cell(struct machine *m, struct object *cell)
{
    struct formula *known = cell->state.known;
    if (known && known != m->unset) /* the facts here may prove what those at the assignment did not */
        return (known->has_wrap || known->is_pointer) && !known->is_data && !known->has_unknown && known->depth > 1
                   ? formula_rewrite(m->f, known, NULL, NULL)
                   : known;
    if (!is_pointer_cell(cell))
        return read_array(m, cell, known ? state_in_array(m, cell, NULL) : cell->state);
    if (known)
        refuse_node(m, "give it an address first", "the pointer '%s' has no value here", cell->name);
    else
        refuse_node(m, "let it stay in one array, or let a few pointers take turns in a fixed order",
                    "which array '%s' points into changes from one iteration to the next", cell->name);
    return formula_address(m->f, NULL, read_array(m, cell, state_in_array(m, cell, NULL)));
}

static bool stays_known(const struct formula *value)
{
    return value->kind == FORMULA_PARAMETER || (!value->is_data && value->depth < DEEPEST_KNOWN);
}

static struct cell_state state_holding(struct machine *m, struct formula *value)
{
    if (stays_known(value))
        return (struct cell_state){value, value->range, 0};
    struct formula *definition = value->type.kind == SL_FLOAT ? without_reads(m, value) : NULL;
    if (definition)
        VEC_PUSH(m->arena, m->definitions, definition);
    return (struct cell_state){NULL, value->range, definition ? m->definitions.count : 0};
}

/* The pointer with a snapshot of each condition that chooses its array. */
static struct formula *with_settled_choices(struct machine *m, struct formula *pointer)
{
    if (pointer->kind == FORMULA_ADDRESS || !pointer->is_data)
        return pointer;
    struct formula *condition =
        snapshot_value(m, (struct value){number_type(m, TYPE_BOOL), pointer->args[0], NULL}).formula;
    struct formula *sides[2];
    struct branch branch;
    branch_open(m, &branch, condition);
    sides[0] = with_settled_choices(m, pointer->args[1]);
    branch_otherwise(m, &branch);
    sides[1] = with_settled_choices(m, pointer->args[2]);
    branch_close(m, &branch);
    return formula_select(m->f, TYPE_LONG, condition, sides[0], sides[1]);
}

void assign_cell(struct machine *m, struct object *cell, struct formula *value)
{
    if (value->is_pointer != is_pointer_cell(cell)) { /* after an error */
        set_cell_state(m, cell, state_in_array(m, cell, NULL));
        return;
    }
    value = value->is_pointer ? with_settled_choices(m, value) : value;
    struct formula *stored = value->is_pointer ? offset_in(m, value) : value;
    struct statement *assignment = new_statement(m, BLOCK_ASSIGNMENT);
    assignment->target = access_to(m, cell, NULL, NULL);
    assignment->value = stored;
    m->effects += stored->is_data;
    if (value->is_pointer)
        set_cell_state(m, cell, stored->is_data ? state_in_array(m, cell, value) : (struct cell_state){.known = value});
    else
        set_cell_state(m, cell, state_holding(m, value));
}

struct object *new_flag(struct machine *m, const char *name)
{
    struct object *flag = new_cell(m, name, number_type(m, TYPE_BOOL));
    assign_cell(m, flag, formula_integer(m->f, 0));
    return flag;
}

struct value snapshot_value(struct machine *m, struct value value)
{
    if (!value.formula->is_data || value.formula->kind == FORMULA_PARAMETER || is_aggregate(value.type))
        return value;
    struct object *cell = new_cell(m, "value", value.type);
    assign_cell(m, cell, value.formula);
    return (struct value){value.type, read_cell(m, cell), NULL};
}

/* ---- Branches ---- */

static void enter_side(struct machine *m, struct branch *branch, statement_list *list, struct formula *condition)
{
    m->open = list;
    m->f->facts = branch->facts;
    m->data_guards = branch->data_guards + (!condition || !formula_is_affine(condition));
    if (condition)
        formulas_assume(m->f, condition);
}

bool branch_open(struct machine *m, struct branch *branch, struct formula *condition)
{
    *branch = (struct branch){.condition = condition ? formulas_decide(m->f, condition) : NULL,
                              .outer = m->open,
                              .facts = m->f->facts,
                              .mark = m->trail.count,
                              .data_guards = m->data_guards};
    if (condition && branch->condition->kind == FORMULA_INTEGER)
        return branch->condition->value != 0;
    if (condition)
        give_guard_roles(m, condition);
    branch->statement = new_statement(m, condition ? BLOCK_GUARD : BLOCK_CHOICE);
    branch->statement->value = condition;
    enter_side(m, branch, &branch->statement->body, condition);
    return true;
}

bool branch_otherwise(struct machine *m, struct branch *branch)
{
    if (!branch->statement)
        return branch->condition->value == 0;
    branch->first_changes = undo_changes(m, branch->mark);
    m->f->facts = branch->facts;
    enter_side(m, branch, &branch->statement->otherwise,
               branch->condition ? formula_not(m->f, branch->condition) : NULL);
    return true;
}

/* The guard's condition as it was when the guard tested it, for which a cell is assigned before the guard. */
static struct formula *tested_condition(struct machine *m, struct branch *branch)
{
    struct statement *guard = m->open->at[--m->open->count];
    guard->value = snapshot_value(m, (struct value){number_type(m, TYPE_BOOL), guard->value, NULL}).formula;
    VEC_PUSH(m->arena, *m->open, guard);
    return branch->condition = guard->value;
}

static struct cell_state joined_pointers(struct machine *m, struct branch *branch, struct object *cell,
                                         struct formula *a, struct formula *b)
{
    if (!a || !b)
        return state_in_array(m, cell, NULL);
    if (branch->condition && !branch->condition->is_data)
        return (struct cell_state){.known = formula_select(m->f, TYPE_LONG, branch->condition, a, b)};
    struct cell_state first = state_in_array(m, cell, a), second = state_in_array(m, cell, b);
    if (first.known == second.known)
        return first;
    if (!branch->condition)
        return state_in_array(m, cell, NULL);
    return (struct cell_state){
        .known = formula_select(m->f, TYPE_LONG, tested_condition(m, branch), first.known, second.known)};
}

static struct cell_state joined(struct machine *m, struct branch *branch, struct object *cell, struct cell_state a,
                                struct cell_state b)
{
    if (a.known == m->unset || b.known == m->unset || (a.known && a.known == b.known))
        return a.known == m->unset ? b : a;
    if (is_pointer_cell(cell))
        return joined_pointers(m, branch, cell, a.known, b.known);
    if (a.known && b.known && branch->condition && !branch->condition->is_data)
        return state_holding(m, formula_select(m->f, cell->element->number, branch->condition, a.known, b.known));
    return (struct cell_state){.range =
                                   range_union(a.known ? a.known->range : a.range, b.known ? b.known->range : b.range)};
}

void branch_close(struct machine *m, struct branch *branch)
{
    if (!branch->statement)
        return;
    change_list second_changes = undo_changes(m, branch->mark);
    m->open = branch->outer;
    m->f->facts = branch->facts;
    m->data_guards = branch->data_guards;
    VEC_EACH(change, second_changes)
        if (!change_of(branch->first_changes, change.cell))
            set_cell_state(m, change.cell, joined(m, branch, change.cell, change.cell->state, change.state));
    VEC_EACH(change, branch->first_changes) {
        const struct change *second = change_of(second_changes, change.cell);
        set_cell_state(m, change.cell,
                       joined(m, branch, change.cell, change.state, second ? second->state : change.cell->state));
    }
}
