/* Executes statements, and a whole function. */
#include "frontends/c/machine/state.h"

enum { MOST_STEPS = 1 << 20, DEEPEST = 3000 };

/* ---- Jumps ---- */

struct formula *either_flag(struct machine *m, struct object *first, struct object *second)
{
    struct formula *zero = formula_integer(m->f, 0);
    return formula_or(m->f, first ? read_cell(m, first) : zero, second ? read_cell(m, second) : zero);
}

static bool always_jumps(const struct node *node)
{
    if (!node)
        return false;
    if (node->kind == NODE_IF)
        return always_jumps(node->operands.at[1]) && always_jumps(node->operands.at[2]);
    if (node->kind == NODE_BLOCK)
        return node->operands.count && always_jumps(node->operands.at[node->operands.count - 1]);
    return node->kind == NODE_BREAK || node->kind == NODE_CONTINUE || node->kind == NODE_RETURN;
}

static void jump(struct machine *m, const struct node *node)
{
    const struct jumps *jumps = &m->jumps;
    if (node->kind == NODE_RETURN && node->operands.count) {
        struct value result = m->frame->result;
        if (result.formula)
            store_value(m, result, convert_value(m, evaluate_value(m, node->operands.at[0]), result.type));
        else
            evaluate_effects(m, node->operands.at[0]);
    }
    struct object *flag = node->kind == NODE_RETURN  ? jumps->returned
                          : node->kind == NODE_BREAK ? jumps->broke
                                                     : jumps->continued;
    if (!flag) {
        refuse_node(m, "use an `if` statement", "this jumps out of an expression");
        return;
    }
    assign_cell(m, flag, formula_integer(m->f, 1));
    if (jumps->tried && node->kind != NODE_CONTINUE)
        leave_trial(m, flag);
}

/* Runs the statements where none of the flags is set. */
static void run_unless_jumped(struct machine *m, struct node *const *nodes, int count, struct formula *has_jumped)
{
    struct object *flags[] = {m->jumps.returned, m->jumps.broke, m->jumps.continued};
    struct branch branch;
    if (branch_open(m, &branch, formula_not(m->f, has_jumped))) {
        for (int i = 0; i < COUNT_OF(flags); i++)
            if (flags[i] && !formula_is(read_cell(m, flags[i]), 0))
                set_cell_state(m, flags[i], (struct cell_state){.known = formula_integer(m->f, 0)});
        run_statements(m, nodes, count);
    }
    branch_otherwise(m, &branch);
    branch_close(m, &branch);
}

/* The statements after an `if` go into the side that does not jump, if just one does. They then need no flag. */
static void run_if(struct machine *m, const struct node *node, struct node *const *rest, int count)
{
    struct branch branch;
    m->place = node;
    struct formula *condition = evaluate_truth(m, node->operands.at[0]);
    for (int i = 1; i <= 2; i++) {
        if (!(i == 1 ? branch_open(m, &branch, condition) : branch_otherwise(m, &branch)))
            continue;
        run_statement(m, node->operands.at[i]);
        if (!always_jumps(node->operands.at[i]))
            run_statements(m, rest, count);
    }
    branch_close(m, &branch);
}

static bool is_within_limits(struct machine *m)
{
    if (++m->steps <= MOST_STEPS && m->depth <= DEEPEST)
        return !has_stopped(m);
    diag_error(m->diag, m->place->where, "with its helpers inlined, '%s' has too many statements", m->file->top->name);
    return diag_hint(m->diag, "write repeated calls as a loop, and a long chain of conditions as a table");
}

void run_statements(struct machine *m, struct node *const *nodes, int count)
{
    const struct node *outer = m->place;
    m->depth++;
    for (int i = 0; i < count && is_within_limits(m); i++) {
        const struct node *node = nodes[i];
        struct formula *has_jumped = formula_or(m->f, either_flag(m, m->jumps.returned, m->jumps.broke),
                                                either_flag(m, m->jumps.continued, NULL));
        if (!formula_is(has_jumped, 0)) {
            run_unless_jumped(m, nodes + i, count - i, has_jumped);
            break;
        }
        if (node->kind == NODE_IF && always_jumps(node->operands.at[1]) != always_jumps(node->operands.at[2])) {
            run_if(m, node, nodes + i + 1, count - i - 1);
            break;
        }
        run_statement(m, node);
    }
    m->depth--;
    m->place = outer;
}

/* ---- switch: a chain of guards, each with the statements from its label to the next jump ---- */

struct switch_body {
    VEC(struct node *) statements;
    VEC(struct formula *) matches; /* for each statement: whether one of its labels is chosen, or NULL if it has none */
    int default_at;
};

static struct formula *case_matches(struct machine *m, const struct node *label, struct value value)
{
    struct value first = convert_value(m, evaluate_value(m, label->operands.at[0]), value.type);
    struct value last = convert_value(m, evaluate_value(m, label->operands.at[1]), value.type);
    if (first.formula == last.formula)
        return apply_binary(m, "==", value, first).formula;
    return formula_and(m->f, apply_binary(m, "<=", first, value).formula, apply_binary(m, "<=", value, last).formula);
}

static void run_from_label(struct machine *m, const struct switch_body *body, int first)
{
    int end = first;
    while (end < body->statements.count && !always_jumps(body->statements.at[end++]))
        continue;
    run_statements(m, body->statements.at + first, end - first);
}

static void run_cases(struct machine *m, const struct switch_body *body, int first)
{
    while (first < body->matches.count && (!body->matches.at[first] || first == body->default_at))
        first++;
    if (first == body->matches.count) {
        run_from_label(m, body, body->default_at);
        return;
    }
    struct branch branch;
    if (branch_open(m, &branch, body->matches.at[first]))
        run_from_label(m, body, first);
    if (branch_otherwise(m, &branch))
        run_cases(m, body, first + 1);
    branch_close(m, &branch);
}

/* A label within another statement, as in Duff's device, is a goto. */
static void refuse_inner_labels(struct machine *m, const struct node *node)
{
    if (!node || node->kind == NODE_SWITCH)
        return;
    if (node->kind == NODE_CASE) {
        m->place = node;
        refuse_node(m, "put each label directly in the body of its switch",
                    "this label jumps into the middle of a statement");
    }
    VEC_EACH(operand, node->operands)
        refuse_inner_labels(m, operand);
}

static void run_switch(struct machine *m, const struct node *node)
{
    struct value value = snapshot_value(m, evaluate_value(m, node->operands.at[0]));
    struct node *const *parts = &node->operands.at[1];
    int count = parts[0]->kind == NODE_BLOCK ? parts[0]->operands.count : 1;
    parts = parts[0]->kind == NODE_BLOCK ? parts[0]->operands.at : parts;
    struct switch_body body = {.default_at = count};
    for (int i = 0; i < count; i++) {
        struct node *statement = parts[i];
        struct formula *matches = NULL;
        for (; statement->kind == NODE_CASE; statement = statement->operands.at[2]) {
            body.default_at = statement->operands.at[0] ? body.default_at : i;
            struct formula *own =
                statement->operands.at[0] ? case_matches(m, statement, value) : formula_integer(m->f, 0);
            matches = matches ? formula_or(m->f, matches, own) : own;
        }
        refuse_inner_labels(m, statement);
        VEC_PUSH(m->arena, body.statements, statement);
        VEC_PUSH(m->arena, body.matches, matches);
    }
    struct object *outer = m->jumps.broke;
    m->jumps.broke = new_flag(m, "left_switch");
    run_cases(m, &body, 0);
    m->jumps.broke = outer;
}

/* ---- Any statement ---- */

static void declare(struct machine *m, const struct variable *variable)
{
    if (variable->is_global || variable->is_static)
        return;
    struct value place = new_local(m, variable->name, completed_type(m, variable->type), variable);
    bind_variable(m, variable, place);
    if (variable->initialiser)
        initialise_place(m, place, variable);
}

void run_statement(struct machine *m, const struct node *node)
{
    if (!node)
        return;
    const struct node *outer = m->place;
    m->place = node;
    switch (node->kind) {
    case NODE_BLOCK:
        run_statements(m, node->operands.at, node->operands.count);
        break;
    case NODE_DECLARATION:
        declare(m, node->variable);
        break;
    case NODE_IF:
        run_if(m, node, NULL, 0);
        break;
    case NODE_SWITCH:
        run_switch(m, node);
        break;
    case NODE_LOOP:
        run_loop(m, node);
        break;
    case NODE_BREAK:
    case NODE_CONTINUE:
    case NODE_RETURN:
        jump(m, node);
        break;
    default:
        evaluate_effects(m, node);
    }
    m->place = outer;
}

/* ---- Functions ---- */

struct value run_function(struct machine *m, const struct function *function)
{
    struct call_frame frame = {.function = function, .caller = m->frame};
    struct jumps outer = m->jumps;
    if (function->result->kind != CTYPE_VOID)
        frame.result = new_local(m, arena_format(m->arena, "%s_result", function->name), function->result, NULL);
    m->frame = &frame;
    m->jumps = (struct jumps){.returned = new_flag(m, "has_returned")};
    run_statement(m, function->body);
    m->frame = frame.caller;
    m->jumps = outer;
    return frame.result.formula ? load_value(m, frame.result)
                                : (struct value){function->result, formula_integer(m->f, 0), NULL};
}

static void hand_over(struct machine *m, struct value result)
{
    struct formula *zero = formula_integer(m->f, 0);
    VEC_EACH(cell, m->cells_with_homes)
        store_value(m, (struct value){cell->element, formula_address(m->f, cell->home, zero), NULL},
                    (struct value){cell->element, read_cell(m, cell), NULL});
    if (result.type->kind == CTYPE_NUMBER) {
        struct object *output = new_cell(m, "returned", result.type);
        output->is_output = true;
        assign_cell(m, output, result.formula);
    } else if (result.type->kind != CTYPE_VOID) {
        refuse_node(m, "return one number, and write any more through a pointer parameter",
                    "the design's result is a register, so '%s' cannot return a pointer or a struct",
                    m->file->top->name);
    }
}

struct execution *execute_function(struct arena *arena, struct diag *diag, const struct c_file *file,
                                   struct lessons *lessons, enum strictness strictness)
{
    struct execution *execution = NEW(arena, struct execution);
    *execution =
        (struct execution){.formulas = NEW(arena, struct formulas), .lessons = lessons, .strictness = strictness};
    execution->formulas->arena = arena;
    statement_list body = {0};
    struct node *head = NEW(arena, struct node);
    head->where = file->top->where;
    struct machine m = {.arena = arena,
                        .diag = diag,
                        .f = execution->formulas,
                        .file = file,
                        .lessons = lessons,
                        .execution = execution,
                        .open = &body,
                        .place = head};
    m.unset = formula_leaf(m.f, FORMULA_UNKNOWN, TYPE_INDEX, type_range(TYPE_INDEX), NULL);
    VEC_EACH(outside, lessons->outsides)
        outside->object = NULL;
    if (file->top->is_variadic)
        refuse_node(&m, "give it a fixed list of parameters", "'%s' takes a varying number of arguments",
                    file->top->name);
    VEC_EACH(parameter, file->top->parameters)
        bind_variable(&m, parameter, new_outside(&m, parameter));
    hand_over(&m, run_function(&m, file->top));
    execution->statements = m.prologue;
    VEC_EACH(statement, body)
        VEC_PUSH(arena, execution->statements, statement);
    return execution;
}
