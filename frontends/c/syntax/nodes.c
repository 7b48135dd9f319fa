/* Expressions and statements from libclang's cursors. What hardware cannot do becomes a NODE_UNSUPPORTED, which is an
 * error only if the chosen function comes to it. */
#include "frontends/c/syntax/reader.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST = 2000 };

static size_t start_of(struct reader *reader, cx_cursor cursor)
{
    return location_offset(reader, reader->clang.getRangeStart(reader->clang.getCursorExtent(cursor)));
}

static size_t end_of(struct reader *reader, cx_cursor cursor)
{
    return location_offset(reader, reader->clang.getRangeEnd(reader->clang.getCursorExtent(cursor)));
}

/* A node with the place and the type of `like`. */
static struct node *node_like(struct reader *reader, const struct node *like, enum node_kind kind)
{
    struct node node = {.kind = kind, .type = like->type, .start = like->start, .end = like->end, .where = like->where};
    return arena_copy(reader->arena, &node, sizeof node);
}

static struct node *unsupported(struct node *node, const char *what)
{
    node->kind = NODE_UNSUPPORTED;
    node->text = what;
    return node;
}

static struct node *with_operands(struct reader *reader, struct node *node, enum node_kind kind, cursor_list operands)
{
    node->kind = kind;
    VEC_EACH(operand, operands)
        VEC_PUSH(reader->arena, node->operands, read_cursor(reader, operand));
    return node;
}

/* ---- Expressions ---- */

/* Makes the node a number, if clang can work it out. */
static bool fold(struct reader *reader, struct node *node, cx_cursor cursor)
{
    const struct libclang *clang = &reader->clang;
    void *result = node->type->kind == CTYPE_NUMBER ? clang->Cursor_Evaluate(cursor) : NULL;
    if (!result)
        return false;
    int kind = clang->EvalResult_getKind(result);
    if (kind == CX_EVAL_INT)
        node->value = value_wrap(node->type->number, clang->EvalResult_getAsLongLong(result));
    else if (kind == CX_EVAL_FLOAT)
        node->value = value_of_real(node->type->number, clang->EvalResult_getAsDouble(result));
    clang->EvalResult_dispose(result);
    node->kind = NODE_NUMBER;
    return kind == CX_EVAL_INT || kind == CX_EVAL_FLOAT;
}

static struct node *as_literal(struct reader *reader, struct node *node, const struct node *initialiser, bool is_const)
{
    struct variable variable = {
        .name = "literal", .type = node->type, .initialiser = initialiser, .is_const = is_const, .where = node->where};
    node->kind = NODE_LITERAL;
    node->variable = arena_copy(reader->arena, &variable, sizeof variable);
    return node;
}

/* Clang spells a string as one literal, whose escapes are single letters or three octal digits. */
static struct node *read_string(struct reader *reader, struct node *node, cx_cursor cursor)
{
    static const char letters[] = "abfnrtv", controls[] = "\a\b\f\n\r\t\v";
    if (node->type->kind != CTYPE_ARRAY || node->type->target->bytes != 1)
        return unsupported(node, "a wide string");
    struct node *list = node_like(reader, node, NODE_LIST);
    for (const char *at = strchr(cursor_name(reader, cursor), '"') + 1; *at && *at != '"'; at++) {
        long code = (unsigned char)*at;
        if (code == '\\' && isdigit((unsigned char)*++at)) {
            code = strtol((char[]){at[0], at[1], at[2], 0}, NULL, 8);
            at += 2;
        } else if (code == '\\') {
            code = strchr(letters, *at) ? (unsigned char)controls[strchr(letters, *at) - letters] : (unsigned char)*at;
        }
        struct node *character = node_like(reader, node, NODE_NUMBER);
        character->type = node->type->target;
        character->value = value_wrap(character->type->number, code);
        VEC_PUSH(reader->arena, list->operands, character);
    }
    node->text = "string";
    return as_literal(reader, node, list, true);
}

static struct node *read_reference(struct reader *reader, struct node *node, cx_cursor cursor)
{
    cx_cursor declaration = reader->clang.getCursorReferenced(cursor);
    if (declaration.kind == CX_FUNCTION_DECL) {
        node->kind = NODE_FUNCTION;
        node->function = read_function(reader, declaration);
    } else if (declaration.kind == CX_VAR_DECL || declaration.kind == CX_PARM_DECL) {
        node->kind = NODE_VARIABLE;
        node->variable = read_variable(reader, declaration);
    } else if (!fold(reader, node, cursor)) {
        return unsupported(node, "this name");
    }
    return node;
}

/* The operator that stands from `start` to before `end`, among white space. */
static const char *operator_in(struct reader *reader, size_t start, size_t end)
{
    const char *text = reader->file->text, *at = skip_blanks(text, text + start);
    size_t length = MIN(strcspn(at, " \t\r\n"), end - MIN(end, (size_t)(at - text)));
    return arena_format(reader->arena, "%.*s", (int)length, at);
}

static struct node *read_operator(struct reader *reader, struct node *node, cursor_list operands)
{
    with_operands(reader, node, NODE_BINARY, operands);
    size_t start = start_of(reader, operands.at[0]), end = end_of(reader, operands.at[0]);
    if (operands.count == 1) {
        node->kind = start > node->start ? NODE_PREFIX : NODE_POSTFIX;
        node->text =
            start > node->start ? operator_in(reader, node->start, start) : operator_in(reader, end, node->end);
        return strcmp(node->text, "__extension__") == 0 ? node->operands.at[0] : node;
    }
    const char *text = node->text = operator_in(reader, end, start_of(reader, operands.at[1]));
    size_t length = strlen(text);
    if (length && text[length - 1] == '=' && !(length == 2 && strchr("=!<>", text[0]))) {
        node->kind = NODE_ASSIGNMENT;
        node->text = arena_format(reader->arena, "%.*s", (int)length - 1, text);
    }
    return node;
}

static struct node *read_designation(struct reader *reader, struct node *node, cx_cursor cursor)
{
    cursor_list children = cursor_children(reader, cursor);
    const char *text = reader->file->text;
    if (memmem(text + node->start, start_of(reader, children.at[children.count - 1]) - node->start, "...", 3))
        return unsupported(node, "a range of indices in an initialiser");
    node->kind = NODE_DESIGNATION;
    VEC_EACH(child, children) {
        struct node *step = child.kind == CX_MEMBER_REF ? node_like(reader, node, NODE_MEMBER) : NULL;
        if (step)
            step->text = cursor_name(reader, child);
        VEC_PUSH(reader->arena, node->operands, step ? step : read_cursor(reader, child));
    }
    return node;
}

/* The API has no kind for an implicit cast, which has the very extent of its operand, or for a designation. */
static struct node *read_unexposed(struct reader *reader, struct node *node, cx_cursor cursor, cursor_list operands)
{
    if (operands.count == 1 && start_of(reader, operands.at[0]) == node->start &&
        end_of(reader, operands.at[0]) == node->end) {
        node->is_implicit = true;
        return with_operands(reader, node, NODE_CAST, operands);
    }
    if (operands.count && node->type->kind == CTYPE_VOID && strchr(".[", reader->file->text[node->start]))
        return read_designation(reader, node, cursor);
    return fold(reader, node, cursor) ? node : unsupported(node, "this expression");
}

/* The operand comes after the sizes of the type's arrays. */
static struct node *read_cast(struct reader *reader, struct node *node, cx_cursor cursor, cursor_list operands)
{
    struct node *operand = read_cursor(reader, operands.at[--operands.count]);
    node->type = read_type(reader, reader->clang.getCursorType(cursor), operands);
    if (cursor.kind == CX_COMPOUND_LITERAL_EXPR)
        return as_literal(reader, node, operand, false);
    node->kind = NODE_CAST;
    VEC_PUSH(reader->arena, node->operands, operand);
    return node;
}

/* The operands are the value whose type chooses, the associations, and the one that generics.c has added. */
static struct node *read_selection(struct reader *reader, struct node *node, cursor_list operands)
{
    cx_cursor last = operands.at[operands.count - 1];
    struct node number = {.type = read_type(reader, reader->clang.getCursorType(last), (cursor_list){0})};
    if (last.kind != CX_GENERIC_SELECTION_EXPR || !fold(reader, &number, last) ||
        number.value + 2 >= (uint64_t)operands.count)
        return unsupported(node, "this _Generic");
    return read_cursor(reader, operands.at[1 + number.value]);
}

static struct node *read_expression(struct reader *reader, struct node *node, cx_cursor cursor, cursor_list operands)
{
    switch (cursor.kind) {
    case CX_INTEGER_LITERAL:
    case CX_FLOATING_LITERAL:
    case CX_CHARACTER_LITERAL:
        if (!fold(reader, node, cursor))
            return unsupported(node, node->type->spelling);
        if (type_is_wide(node->type->number)) /* clang gives only a double */
            node->value = float_parse(node->type->number, reader->file->text + node->start, NULL);
        return node;
    case CX_STRING_LITERAL:
        return read_string(reader, node, cursor);
    case CX_DECL_REF_EXPR:
        return read_reference(reader, node, cursor);
    case CX_PAREN_EXPR:
    case CX_STMT_EXPR:
        return read_cursor(reader, operands.at[0]);
    case CX_MEMBER_REF_EXPR:
        node->text = cursor_name(reader, cursor);
        return with_operands(reader, node, NODE_MEMBER, operands);
    case CX_ARRAY_SUBSCRIPT_EXPR:
        return with_operands(reader, node, NODE_SUBSCRIPT, operands);
    case CX_CALL_EXPR: /* INFINITY and NAN are calls of built-in functions */
        if (operands.count <= 2 && node->type->number.kind == SL_FLOAT &&
            strncmp(cursor_name(reader, cursor), "__builtin_", strlen("__builtin_")) == 0 && fold(reader, node, cursor))
            return node;
        return with_operands(reader, node, NODE_CALL, operands);
    case CX_UNARY_OPERATOR:
    case CX_BINARY_OPERATOR:
    case CX_COMPOUND_ASSIGN_OPERATOR:
        return read_operator(reader, node, operands);
    case CX_CONDITIONAL_OPERATOR:
        return with_operands(reader, node, NODE_CONDITIONAL, operands);
    case CX_C_STYLE_CAST_EXPR:
    case CX_COMPOUND_LITERAL_EXPR:
        return read_cast(reader, node, cursor, operands);
    case CX_INIT_LIST_EXPR:
        return with_operands(reader, node, NODE_LIST, operands);
    case CX_UNARY_EXPR:
        if (fold(reader, node, cursor))
            return node;
        with_operands(reader, node, NODE_SIZEOF, operands);
        return operands.count && node->operands.at[0]->type->kind == CTYPE_ARRAY
                   ? node
                   : unsupported(node, "the size of a type whose length is not constant");
    case CX_UNEXPOSED_EXPR:
        return read_unexposed(reader, node, cursor, operands);
    case CX_GENERIC_SELECTION_EXPR:
        return read_selection(reader, node, operands);
    default:
        return unsupported(node, "this expression");
    }
}

/* ---- Statements ---- */

/* The API leaves out the parts of a `for` that are empty, so the semicolons say which part a child is. */
static int part_of_for(struct reader *reader, const struct node *loop, size_t start)
{
    const char *text = reader->file->text;
    int part = LOOP_START, braces = 0;
    for (const char *at = text + loop->start; at < text + start; at = skip_blanks(text, skip_token(at))) {
        braces += (*at == '{') - (*at == '}');
        part += *at == ';' && !braces;
    }
    return part;
}

static struct node *read_loop(struct reader *reader, struct node *node, cx_cursor cursor, cursor_list operands)
{
    node->kind = NODE_LOOP;
    node->tests_last = cursor.kind == CX_DO_STMT;
    for (int i = 0; i < LOOP_OPERANDS; i++)
        VEC_PUSH(reader->arena, node->operands, NULL);
    struct node **parts = node->operands.at;
    VEC_EACH(operand, operands) {
        int part = operand_at == (node->tests_last ? 0 : operands.count - 1) ? LOOP_BODY
                   : cursor.kind == CX_FOR_STMT ? part_of_for(reader, node, start_of(reader, operand))
                                                : LOOP_TEST;
        parts[part] = read_cursor(reader, operand);
    }
    VEC_EACH(pragma, reader->file->pragmas) {
        if (pragma.kind != PRAGMA_APPROX || pragma.loop != node->start)
            continue;
        node->is_approximate = true;
        if (pragma.text[0] && parts[LOOP_BODY]->kind == NODE_IF) { /* see place_approximation */
            parts[LOOP_STAND_IN] = parts[LOOP_BODY]->operands.at[1];
            parts[LOOP_BODY] = parts[LOOP_BODY]->operands.at[2];
        }
    }
    return node;
}

static struct node *read_case(struct reader *reader, struct node *node, cursor_list operands)
{
    node->kind = NODE_CASE;
    for (int i = 0; i < 2; i++)
        VEC_PUSH(reader->arena, node->operands,
                 operands.count > 1 ? read_cursor(reader, operands.at[MIN(i, operands.count - 2)]) : NULL);
    VEC_PUSH(reader->arena, node->operands, read_cursor(reader, operands.at[operands.count - 1]));
    return node;
}

static struct node *read_declarations(struct reader *reader, struct node *node, cx_cursor cursor)
{
    cursor_list children = cursor_children(reader, cursor);
    node->kind = NODE_BLOCK;
    VEC_EACH(child, children) {
        if (child.kind != CX_VAR_DECL)
            continue;
        struct node *declaration = node_like(reader, node, NODE_DECLARATION);
        declaration->variable = read_variable(reader, child);
        declaration->start = location_offset(reader, reader->clang.getCursorLocation(child));
        declaration->end = end_of(reader, child);
        declaration->where = declaration->variable->where;
        VEC_PUSH(reader->arena, node->operands, declaration);
    }
    return node;
}

static struct node *read_statement(struct reader *reader, struct node *node, cx_cursor cursor, cursor_list operands)
{
    switch (cursor.kind) {
    case CX_UNEXPOSED_STMT: /* a statement with attributes */
    case CX_LABEL_STMT:
        if (operands.count == 0)
            return unsupported(node, "this statement");
        node = read_cursor(reader, operands.at[operands.count - 1]);
        if (cursor.kind == CX_LABEL_STMT && node->kind == NODE_LOOP)
            node->text = cursor_name(reader, cursor);
        return node;
    case CX_NULL_STMT:
    case CX_COMPOUND_STMT:
        return with_operands(reader, node, NODE_BLOCK, operands);
    case CX_DECL_STMT:
        return read_declarations(reader, node, cursor);
    case CX_IF_STMT:
        with_operands(reader, node, NODE_IF, operands);
        if (operands.count == 2)
            VEC_PUSH(reader->arena, node->operands, NULL);
        return node;
    case CX_SWITCH_STMT:
        return with_operands(reader, node, NODE_SWITCH, operands);
    case CX_CASE_STMT:
    case CX_DEFAULT_STMT:
        return read_case(reader, node, operands);
    case CX_WHILE_STMT:
    case CX_DO_STMT:
    case CX_FOR_STMT:
        return read_loop(reader, node, cursor, operands);
    case CX_BREAK_STMT:
        return with_operands(reader, node, NODE_BREAK, operands);
    case CX_CONTINUE_STMT:
        return with_operands(reader, node, NODE_CONTINUE, operands);
    case CX_RETURN_STMT:
        return with_operands(reader, node, NODE_RETURN, operands);
    case CX_GOTO_STMT:
    case CX_INDIRECT_GOTO_STMT:
        return unsupported(node, "goto");
    default:
        return unsupported(node, cursor.kind == CX_ASM_STMT ? "inline assembly" : "this statement");
    }
}

/* ---- Any node ---- */

struct node *read_cursor(struct reader *reader, cx_cursor cursor)
{
    const struct libclang *clang = &reader->clang;
    bool is_expression = clang->isExpression(cursor.kind);
    cx_range extent = clang->getCursorExtent(cursor);
    struct node *node = NEW(reader->arena, struct node);
    node->type = is_expression ? read_type(reader, clang->getCursorType(cursor), (cursor_list){0})
                               : NEW(reader->arena, struct ctype);
    node->start = location_offset(reader, clang->getRangeStart(extent));
    node->end = location_offset(reader, clang->getRangeEnd(extent));
    node->where = location_line(reader, clang->getRangeStart(extent));
    if (reader->depth >= DEEPEST)
        return unsupported(node, arena_format(reader->arena, "nesting more than %d deep", DEEPEST));
    reader->depth++;
    node = (is_expression ? read_expression : read_statement)(reader, node, cursor, cursor_operands(reader, cursor));
    reader->depth--;
    note_writes(node);
    return node;
}
