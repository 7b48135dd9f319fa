/* Evaluates expressions. Their side effects become statements, and their values formulas.
 *
 * A formula reads its arrays only when the statement that holds it runs. So a value that must outlast a later
 * assignment, as that of x++ must, is first kept in a cell. */
#include "frontends/c/machine/state.h"

#include <string.h>

static bool is_operator(const struct node *node, const char *name)
{
    return strcmp(node->text, name) == 0;
}

static struct value nothing(struct machine *m)
{
    return (struct value){NEW(m->arena, struct ctype), formula_integer(m->f, 0), NULL};
}

/* ---- Places ---- */

static struct value place_of(struct machine *m, const struct node *node);

static bool is_lvalue(const struct node *node)
{
    return node->kind == NODE_VARIABLE || node->kind == NODE_MEMBER || node->kind == NODE_SUBSCRIPT ||
           node->kind == NODE_LITERAL || (node->kind == NODE_PREFIX && is_operator(node, "*"));
}

static struct value subscripted(struct machine *m, const struct node *node)
{
    bool is_swapped = node->operands.at[0]->type->kind == CTYPE_NUMBER;
    const struct node *base = node->operands.at[is_swapped];
    while (base->kind == NODE_CAST && base->is_implicit)
        base = base->operands.at[0];
    struct value array = is_lvalue(base) ? place_of(m, base) : evaluate_value(m, base);
    array = is_lvalue(base) && array.type->kind != CTYPE_ARRAY ? load_value(m, array) : array;
    struct formula *index = evaluate_value(m, node->operands.at[!is_swapped]).formula;
    return array.type->kind == CTYPE_ARRAY ? array_element(m, array, index)
                                           : pointed_to(m, pointer_plus(m, array, index));
}

static struct value named_member(struct machine *m, struct value place, const char *name)
{
    int number = place.type->kind == CTYPE_STRUCT ? member_number(place.type, name) : -1;
    if (number < 0)
        return pointed_to(m, refuse_type(m, place.type));
    struct value member = struct_member(m, place, number);
    return strcmp(place.type->members.at[number].name, name) == 0 ? member : named_member(m, member, name);
}

static struct value find_place(struct machine *m, const struct node *node)
{
    switch (node->kind) {
    case NODE_VARIABLE:
        return variable_place(m, node->variable);
    case NODE_SUBSCRIPT:
        return subscripted(m, node);
    case NODE_MEMBER: {
        struct value whole = evaluate_value(m, node->operands.at[0]);
        return named_member(m, whole.type->kind == CTYPE_POINTER ? pointed_to(m, whole) : whole,
                            strchr(node->text, '(') ? "" : node->text);
    }
    case NODE_LITERAL: {
        struct value place = new_local(m, node->text ? node->text : "literal", node->type, node->variable);
        initialise_place(m, place, node->variable);
        return place;
    }
    default:
        return pointed_to(m, evaluate_value(m, is_lvalue(node) ? node->operands.at[0] : node));
    }
}

static struct value place_of(struct machine *m, const struct node *node)
{
    const struct node *outer = m->place;
    m->place = node;
    struct value place = find_place(m, node);
    m->place = outer;
    return place;
}

/* ---- Assignments ---- */

static struct value assign(struct machine *m, struct value place, struct value value, bool is_used)
{
    const struct object *object = sole_object(place.formula);
    bool is_cell = object && object->kind == OBJECT_CELL;
    value = convert_value(m, value, place.type);
    value = is_used && !is_cell ? snapshot_value(m, value) : value;
    store_value(m, place, value);
    return is_used && (is_cell || is_aggregate(place.type)) ? load_value(m, place) : value;
}

static struct value evaluate_assignment(struct machine *m, const struct node *node, bool is_used)
{
    struct value place = place_of(m, node->operands.at[0]);
    struct value value = evaluate_value(m, node->operands.at[1]);
    return assign(m, place, node->text[0] ? apply_binary(m, node->text, load_value(m, place), value) : value, is_used);
}

static struct value evaluate_step(struct machine *m, const struct node *node, bool is_used)
{
    struct value place = place_of(m, node->operands.at[0]), old = load_value(m, place);
    struct value one = {number_type(m, TYPE_INDEX), formula_integer(m->f, 1), NULL};
    bool is_postfix = node->kind == NODE_POSTFIX;
    old = is_postfix && is_used ? snapshot_value(m, old) : old;
    struct value stepped = assign(m, place, apply_binary(m, node->text + 1, old, one), is_used && !is_postfix);
    return is_postfix ? old : stepped;
}

/* ---- ?: && || ---- */

/* One side of a choice: a node, or else a constant. */
struct side {
    const struct node *node;
    int constant;
};

/* A struct is chosen by its address. */
static struct value evaluate_side(struct machine *m, struct side side, const struct ctype *type)
{
    if (!side.node)
        return (struct value){type, formula_integer(m->f, side.constant), NULL};
    struct value value = evaluate_value(m, side.node);
    if (type->kind == CTYPE_STRUCT)
        return pointer_to_place(m, value);
    return value.type->kind == CTYPE_POINTER && type->kind != CTYPE_NUMBER ? value : convert_value(m, value, type);
}

/* It is a select unless a side has statements. Then it is a guard, whose sides assign to one cell. */
static struct value evaluate_choice(struct machine *m, struct formula *condition, const struct side sides[2],
                                    const struct ctype *type)
{
    struct value values[2] = {{0}};
    struct object *cell = NULL;
    struct branch branch;
    bool is_pure = true;
    int effects = m->effects;
    for (int i = 0; i < 2; i++) {
        if (!(i ? branch_otherwise(m, &branch) : branch_open(m, &branch, condition)))
            continue;
        values[i] = evaluate_side(m, sides[i], type);
        if (!branch.statement)
            return type->kind == CTYPE_STRUCT ? pointed_to(m, values[i]) : values[i];
        is_pure &= m->open->count == 0;
        cell = cell || type->kind == CTYPE_VOID ? cell : new_cell(m, "chosen", values[i].type);
        if (cell)
            assign_cell(m, cell, values[i].formula);
    }
    int first = branch.outer->count - 1;
    branch_close(m, &branch);
    if (!cell || values[0].formula->is_pointer != values[1].formula->is_pointer)
        return nothing(m);
    struct value value = {values[formula_is(formula_truth(m->f, values[0].formula), 0)].type, NULL, NULL};
    if (is_pure) {
        m->open->count = first;
        m->effects = effects;
    }
    value.formula = is_pure ? formula_select(m->f, type->number, condition, values[0].formula, values[1].formula)
                            : read_cell(m, cell);
    return type->kind == CTYPE_STRUCT ? pointed_to(m, value) : value;
}

static struct value evaluate_binary(struct machine *m, const struct node *node)
{
    const struct node *left = node->operands.at[0], *right = node->operands.at[1];
    if (is_operator(node, "&&") || is_operator(node, "||")) {
        const struct side both[] = {{right, 0}, {NULL, 0}}, either[] = {{NULL, 1}, {right, 0}};
        struct value value = evaluate_choice(m, evaluate_truth(m, left), is_operator(node, "&&") ? both : either,
                                             number_type(m, TYPE_BOOL));
        return (struct value){node->type, value.formula, NULL};
    }
    struct value first = evaluate_value(m, left);
    return apply_binary(m, node->text, first, evaluate_value(m, right));
}

/* ---- Any expression ---- */

static struct value evaluate_cast(struct machine *m, const struct node *node)
{
    if (node->type->kind == CTYPE_VOID) {
        evaluate_effects(m, node->operands.at[0]);
        return nothing(m);
    }
    struct value value = evaluate_value(m, node->operands.at[0]);
    bool is_pointer = node->type->kind == CTYPE_POINTER || node->type->kind == CTYPE_ARRAY;
    /* The value's own type has the lengths of its arrays, and memcpy needs it in place of void. */
    if (is_pointer && value.type->kind == CTYPE_POINTER &&
        (node->is_implicit || node->type->target->kind == CTYPE_VOID))
        return value;
    return convert_value(m, value, is_pointer ? pointer_to(m, completed_type(m, node->type->target)) : node->type);
}

static struct value evaluate_block(struct machine *m, const struct node *node, bool is_used)
{
    int count = node->operands.count;
    bool has_value = is_used && count && node->operands.at[count - 1]->type->kind != CTYPE_VOID;
    struct formula *before = either_flag(m, m->jumps.returned, m->jumps.broke);
    run_statements(m, node->operands.at, count - has_value);
    if (either_flag(m, m->jumps.returned, m->jumps.broke) != before ||
        !formula_is(either_flag(m, m->jumps.continued, NULL), 0))
        return refuse_node(m, "use an `if` statement", "this jumps out of an expression");
    return has_value ? evaluate_value(m, node->operands.at[count - 1]) : nothing(m);
}

static struct value evaluate_kind(struct machine *m, const struct node *node, bool is_used)
{
    struct node *const *operands = node->operands.at;
    if (is_lvalue(node))
        return load_value(m, place_of(m, node));
    switch (node->kind) {
    case NODE_NUMBER:
        return (struct value){node->type, formula_constant(m->f, node->type->number, node->value), NULL};
    case NODE_CAST:
        return evaluate_cast(m, node);
    case NODE_CALL:
        return evaluate_call(m, node);
    case NODE_ASSIGNMENT:
        return evaluate_assignment(m, node, is_used);
    case NODE_PREFIX:
    case NODE_POSTFIX:
        if (is_operator(node, "++") || is_operator(node, "--"))
            return evaluate_step(m, node, is_used);
        if (is_operator(node, "&"))
            return pointer_to_place(m, place_of(m, operands[0]));
        return apply_prefix(m, node->text, evaluate_value(m, operands[0]));
    case NODE_BINARY:
        if (!is_operator(node, ","))
            return evaluate_binary(m, node);
        evaluate_effects(m, operands[0]);
        m->place = operands[1];
        return evaluate_kind(m, operands[1], is_used);
    case NODE_CONDITIONAL:
        return evaluate_choice(m, evaluate_truth(m, operands[0]), (struct side[]){{operands[1], 0}, {operands[2], 0}},
                               node->type);
    case NODE_SIZEOF:
        return (struct value){node->type, bytes_in_type(m, place_of(m, operands[0]).type), NULL};
    case NODE_BLOCK:
        return evaluate_block(m, node, is_used);
    case NODE_FUNCTION:
        return refuse_node(m, "call each function by its name, and choose between them with `if` or `switch`",
                           "a pointer to the function '%s' cannot be hardware", node->function->name);
    default:
        if (node->type->kind == CTYPE_OTHER)
            return refuse_type(m, node->type);
        return refuse_node(m,
                           strcmp(node->text ? node->text : "", "goto") == 0
                               ? "use `if`, `continue`, or a helper function that returns early"

                               : "docs/c.md lists the C that Sluice takes",
                           "%s cannot be hardware", node->text ? node->text : "this expression");
    }
}

static struct value evaluate_at(struct machine *m, const struct node *node, bool is_used)
{
    const struct node *outer = m->place;
    m->place = node;
    struct value value = evaluate_kind(m, node, is_used);
    m->place = outer;
    return value;
}

struct value evaluate_value(struct machine *m, const struct node *node)
{
    return evaluate_at(m, node, true);
}

void evaluate_effects(struct machine *m, const struct node *node)
{
    while (node->kind == NODE_CAST)
        node = node->operands.at[0];
    if (node->kind != NODE_VARIABLE) /* as in (void)unused */
        evaluate_at(m, node, false);
}

struct formula *evaluate_truth(struct machine *m, const struct node *node)
{
    return formula_truth(m->f, evaluate_value(m, node).formula);
}
