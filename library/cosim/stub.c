/* Rewrites the function so that each call goes to Sluice. Its own body stays, and gives the C's answer.
 *
 * The stub stands inside the function, where a static function, its parameters and its file's globals are all in sight.
 */
#include "library/cosim/parts.h"

#include <ctype.h>
#include <string.h>

static const char declarations[] =
    "void sluice_begin_call(void), sluice_end_buffer(void), sluice_run_design(void), sluice_send_buffers(void),\n"
    "    sluice_receive_buffers(void), sluice_end_call(void), sluice_send_integer(long long),\n"
    "    sluice_send_real(double), sluice_add_span(const volatile void *, long long, int);\n"
    "long long sluice_receive_integer(void);\n"
    "double sluice_receive_real(void);\n";

static const char *wire_word(sl_type type)
{
    return type.kind == SL_FLOAT ? "real" : "integer";
}

static const sl_type DOUBLE = {.kind = SL_FLOAT, .bits = 64};

uint64_t value_from_wire(sl_type type, uint64_t word)
{
    return type.kind == SL_FLOAT ? value_of_real(type, value_real(DOUBLE, word)) : value_wrap(type, word);
}

uint64_t value_to_wire(sl_type type, uint64_t value)
{
    return type.kind == SL_FLOAT ? value_of_real(DOUBLE, value_real(type, value)) : value;
}

static void print_spans(struct text *text, const struct c_argument *buffer, int number)
{
    int bytes = type_bytes(buffer->type);
    if (buffer->address)
        text_format(text, "if (sluice_reach%d) sluice_add_span(%s, sluice_reach%d * %d, %d);\n", number,
                    buffer->address, number, bytes, buffer->is_written);
    else
        text_format(text,
                    "for (long " C_ELEMENT_NUMBER " = 0; " C_ELEMENT_NUMBER " < sluice_reach%d; " C_ELEMENT_NUMBER
                    "++)\n"
                    "    sluice_add_span(&(%s), %d, %d);\n",
                    number, buffer->element, bytes, buffer->is_written);
    text_format(text, "sluice_end_buffer();\n");
}

static void print_arguments(struct text *text, const struct c_function *function)
{
    VEC_EACH(argument, function->arguments)
        if (!argument->is_buffer)
            text_format(text, "sluice_send_%s(%s);\n", wire_word(argument->type), argument->lvalue);
    VEC_EACH(argument, function->arguments)
        if (argument->is_buffer)
            text_format(text, "long long sluice_reach%d = sluice_receive_integer();\n", argument_at);
    VEC_EACH(argument, function->arguments)
        if (argument->is_buffer)
            print_spans(text, argument, argument_at);
}

/* The file may not have included <stdint.h>. */
static const char *builtin_type(struct arena *arena, sl_type type)
{
    static const char *const integers[] = {"char", "short", "int", "long long"};
    if (type.kind == SL_FLOAT)
        return c_float_name(type);
    if (type.bits == 1)
        return "_Bool";
    return arena_format(arena, "%s %s", type.kind == SL_INT ? "signed" : "unsigned",
                        integers[ceil_log2(type_bytes(type))]);
}

/* The length of a word, a literal, a directive's line or a single character of preprocessed C. */
static size_t token_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_' || at[length] == '$' || at[length] & 0x80)
        length++;
    if (*at == '"' || *at == '\'') {
        for (length = 1; at[length] != *at;)
            length += at[length] == '\\' ? 2 : 1;
        return length + 1;
    }
    return *at == '#' ? strcspn(at, "\n") : MAX(length, 1);
}

/* Copies the body, or an expression up to its semicolon, and returns where it stopped. Each `return` becomes a jump
 * back to the stub. */
static const char *print_code(struct text *text, const struct c_function *function, const char *at)
{
    static const char keyword[] = "return";
    for (int depth = 0; at < function->text + function->body_end && (depth > 0 || *at != ';');) {
        size_t length = token_length(at);
        if (length == strlen(keyword) && strncmp(at, keyword, length) == 0) {
            text_format(text, "do { %s", function->has_result ? "sluice_result = (" : "");
            at = print_code(text, function, at + length);
            text_format(text, "%s; goto sluice_returned; } while (0)", function->has_result ? ")" : "");
            continue;
        }
        depth += (*at == '{') - (*at == '}');
        text_append(text, at, length);
        at += length;
    }
    return at;
}

static void print_body(struct text *text, const struct c_function *function)
{
    if (function->has_result)
        text_format(text, "%s sluice_result = 0;\n", builtin_type(text->arena, function->result_type));
    print_code(text, function, function->text + function->body_start);
    text_format(text, "\nsluice_returned:\n");
}

const char *text_with_stub(struct arena *arena, const struct c_function *function)
{
    struct text text = {.arena = arena};
    const char *word = wire_word(function->result_type);
    text_append(&text, function->text, function->body_start);
    text_format(&text, "{\n%ssluice_begin_call();\n", declarations);
    print_arguments(&text, function);
    text_format(&text, "sluice_run_design();\n");
    print_body(&text, function);
    text_format(&text, "sluice_send_buffers();\n");
    if (function->has_result)
        text_format(&text, "sluice_send_%s(sluice_result);\nsluice_result = sluice_receive_%s();\n", word, word);
    text_format(&text, "sluice_receive_buffers();\nsluice_end_call();\n%s}%s",
                function->has_result ? "return sluice_result;\n" : "", function->text + function->body_end);
    return text_string(&text);
}
