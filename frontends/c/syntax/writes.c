/* Finds the variables that the file may write. An initialised array that it never does is a constant table. */
#include "frontends/c/syntax/reader.h"

#include <string.h>

/* Marks the variables that an lvalue lies in, or that a pointer may point into. */
static void expose(const struct node *node)
{
    if (node->kind == NODE_VARIABLE || node->kind == NODE_LITERAL)
        node->variable->is_written = true;
    bool is_address = node->kind == NODE_PREFIX && strcmp(node->text, "&") == 0;
    VEC_EACH(operand, node->operands)
        if (operand && (is_address || operand->type->kind != CTYPE_NUMBER))
            expose(operand);
}

void expose_if_writable(const struct node *value)
{
    bool is_pointer = value->type->kind == CTYPE_POINTER || value->type->kind == CTYPE_ARRAY;
    if (is_pointer && !value->type->is_to_const && value->kind != NODE_LIST)
        expose(value);
}

/* Whether the operand is an argument to a function that never writes through it. */
static bool is_only_read(const struct node *node, int operand)
{
    const struct node *callee = node->kind == NODE_CALL ? node->operands.at[0] : NULL;
    while (callee && callee->kind == NODE_CAST)
        callee = callee->operands.at[0];
    const struct function *function = callee ? callee->function : NULL;
    return function && function->body && operand > 0 && operand <= function->parameters.count &&
           !function->parameters.at[operand - 1]->is_written;
}

void note_writes(const struct node *node)
{
    bool is_step = (node->kind == NODE_PREFIX || node->kind == NODE_POSTFIX) &&
                   (strcmp(node->text, "++") == 0 || strcmp(node->text, "--") == 0);
    if (is_step || node->kind == NODE_ASSIGNMENT)
        expose(node->operands.at[0]);
    bool keeps_values = node->kind == NODE_ASSIGNMENT || node->kind == NODE_CALL || node->kind == NODE_RETURN ||
                        node->kind == NODE_LIST || node->kind == NODE_DESIGNATION;
    VEC_EACH(operand, node->operands) {
        if (keeps_values && !is_only_read(node, operand_at))
            expose_if_writable(operand);
    }
}
