/* The notation's statements. */
#include "dsl/builder/parser.h"

#include <string.h>

static sl_type next_type(struct parser *parser)
{
    sl_type type = TYPE_INDEX;
    const char *name = parser_expect(parser, ",") ? parse_name(parser, "a type") : NULL;
    if (name && !type_spelt(name, &type)) {
        build_error(parser->p, "there is no type '%s'", name);
        build_hint(parser->p, TYPES_HINT);
    }
    return type;
}

static sl_expr *next_expression(struct parser *parser)
{
    return parser_expect(parser, ",") ? parse_expression(parser) : NULL;
}

static expr_list last_expressions(struct parser *parser)
{
    if (parser_accept(parser, ","))
        return parse_list(parser, "");
    parser_expect(parser, "");
    return (expr_list){0};
}

static void size_statement(struct parser *parser)
{
    const char *name = parse_name(parser, "the size's name");
    sl_new_size(parser->p, name, next_expression(parser));
}

static void param_statement(struct parser *parser)
{
    const char *name = parse_name(parser, "the parameter's name");
    sl_type type = next_type(parser);
    sl_new_param(parser->p, name, type, next_expression(parser));
}

static void rdom_statement(struct parser *parser)
{
    const char *name = parse_name(parser, "the variable's name");
    sl_expr *min = next_expression(parser);
    sl_new_rvar(parser->p, name, min, next_expression(parser));
}

static void input_statement(struct parser *parser)
{
    const char *name = parse_name(parser, "the input's name");
    sl_type type = next_type(parser);
    expr_list extents = last_expressions(parser);
    sl_new_input(parser->p, name, type, extents.count, extents.at);
}

static void output_statement(struct parser *parser)
{
    sl_func *func = sl_find_func(parser->p, parse_name(parser, "a function's name"));
    expr_list extents = last_expressions(parser);
    sl_set_output(parser->p, func, extents.count, extents.at);
}

static void list_statement(struct parser *parser)
{
    sl_func *func = sl_find_func(parser->p, parse_name(parser, "a function's name"));
    const char *name = parser_expect(parser, ",") ? parse_name(parser, "the name of a u1 function") : NULL;
    if (name && !parser_sees(parser, ",") && !parser_sees(parser, "")) {
        build_error(parser->p, "sl_list takes the name of a function as its condition, not an expression");
        build_hint(parser->p, "sl_def gives an expression a name, as in sl_def(p, is_kept(x, y) = ...)");
    }
    sl_func *when = sl_find_func(parser->p, name);
    sl_expr *capacity = next_expression(parser);
    expr_list extents = last_expressions(parser);
    sl_set_list(parser->p, func, when, capacity, extents.count, extents.at);
}

static void state_statement(struct parser *parser)
{
    const char *name = parse_name(parser, "the state's name");
    sl_type type = next_type(parser);
    sl_expr *reset = next_expression(parser);
    expr_list extents = last_expressions(parser);
    sl_new_state(parser->p, name, type, reset, extents.count, extents.at);
}

static void next_statement(struct parser *parser)
{
    sl_func *state = sl_find_func(parser->p, parse_name(parser, "a state's name"));
    const char *name = parser_expect(parser, ",") ? parse_name(parser, "a function's name") : NULL;
    if (parser_sees(parser, "(")) {
        build_error(parser->p, "sl_next takes the name of a function, not an expression");
        build_hint(parser->p, "write '%s' with no indices; sl_def gives an expression a name", name);
    }
    sl_set_next(parser->p, state, sl_find_func(parser->p, name));
}

/* The place among `words` of the name after the next comma, or -1 after an error. */
static int next_word(struct parser *parser, const char *what, name_list words, const char *choices)
{
    sl_pipeline *p = parser->p;
    const char *name = parser_expect(parser, ",") ? parse_name(parser, arena_format(p->arena, "a %s", what)) : NULL;
    if (!name)
        return -1;
    VEC_EACH(word, words)
        if (strcmp(name, word) == 0)
            return word_at;
    build_error(p, "unknown %s '%s'", what, name);
    build_hint(p, "%s", suggestion(p->arena, name, words, choices));
    return -1;
}

static void port_statement(struct parser *parser)
{
    enum { KINDS = 3 };
    const char *words[] = {"stream", "memory", "registers", "channels", "packet"};
    sl_func *func = sl_find_func(parser->p, parse_name(parser, "a buffer's name"));
    do {
        int word = next_word(parser, "port kind or option", (name_list){words, COUNT_OF(words), 0},
                             "the kinds are stream, memory and registers; the options are channels and packet");
        if (word >= KINDS)
            sl_set_port(parser->p, func, SL_DEFAULT_PORT, 1U << (word - KINDS));
        else if (word >= 0)
            sl_set_port(parser->p, func, (sl_port_kind)(SL_STREAM + word), 0);
    } while (parser_sees(parser, ","));
}

static sl_boundary_mode next_boundary_mode(struct parser *parser)
{
    struct arena *arena = parser->p->arena;
    name_list modes = {0};
    for (int mode = SL_REPEAT_EDGE; mode <= SL_CONSTANT; mode++)
        VEC_PUSH(arena, modes, boundary_name((enum boundary)mode));
    const char *choices = arena_format(arena, "the modes are %s(v) and continuous", names_joined(arena, modes));
    VEC_PUSH(arena, modes, "continuous");
    int word = next_word(parser, "boundary mode", modes, choices);
    return (sl_boundary_mode)(SL_REPEAT_EDGE + MAX(word, 0));
}

static void boundary_statement(struct parser *parser)
{
    sl_func *func = sl_find_func(parser->p, parse_name(parser, "a buffer's name"));
    sl_boundary_mode mode = next_boundary_mode(parser);
    sl_expr *outside = NULL;
    if (mode == SL_CONSTANT && parser_expect(parser, "(")) {
        outside = parse_expression(parser);
        parser_expect(parser, ")");
    }
    expr_list extents = last_expressions(parser);
    sl_set_boundary(parser->p, func, mode, outside, extents.count, extents.at);
}

static const struct assignment {
    const char *spelling;
    sl_expr *(*combine)(sl_pipeline *p, sl_expr *a, sl_expr *b);
} assignments[] = {{"=", NULL}, {"+=", sl_add}, {"-=", sl_sub}, {"*=", sl_mul}, {"/=", sl_div}};

static sl_expr *combined(struct parser *parser, const struct assignment *assignment, sl_expr *old, sl_expr *value)
{
    sl_pipeline *p = parser->p;
    int count = sl_tuple_size(value);
    if (count != sl_tuple_size(old))
        return value; /* sl_define refuses it */
    sl_expr *elements[MAX_TUPLE];
    for (int i = 0; i < count; i++)
        elements[i] =
            parser_quote(parser, parser->text, assignment->combine(p, sl_element(p, old, i), sl_element(p, value, i)));
    return sl_tuple(p, count, elements);
}

static const struct assignment *parse_assignment(struct parser *parser)
{
    for (int i = 0; i < COUNT_OF(assignments); i++)
        if (parser_accept(parser, assignments[i].spelling))
            return &assignments[i];
    return parser_wanted(parser, "'=', '+=', '-=', '*=' or '/='");
}

static void parse_body(struct parser *parser, bool is_approx)
{
    sl_pipeline *p = parser->p;
    const char *name = parse_name(parser, "a function's name");
    if (!parser_expect(parser, "("))
        return;
    parser->being_defined = name;
    parser->on_left = true;
    expr_list indices = parse_list(parser, ")");
    parser->on_left = false;
    const struct assignment *assignment = parse_assignment(parser);
    sl_expr *value = parse_expression(parser);
    if (!assignment || !parser_expect(parser, ""))
        return;
    sl_func *func = is_approx ? sl_find_func(p, name) : func_named(p, name);
    if (assignment->combine && !func) {
        build_error(p, "'%s' has no definition for '%s' to update", name, assignment->spelling);
        build_hint(p, "%s",
                   suggestion(p->arena, name, builder_of(p)->func_names,
                              arena_format(p->arena, "give it a starting value first, as in %s(x) = i32(0)", name)));
        return;
    }
    if (assignment->combine)
        value = combined(parser, assignment, sl_read(p, func, indices.count, indices.at), value);
    builder_of(p)->statement = arena_string(p->arena, parser->text);
    (is_approx ? sl_define_approx : sl_define)(p, func ? func : sl_new_func(p, name), indices.count, indices.at, value);
    builder_of(p)->statement = NULL;
}

static void def_statement(struct parser *parser)
{
    parse_body(parser, false);
}

static void approx_statement(struct parser *parser)
{
    struct parser ahead = *parser;
    if (!parser_accept(&ahead, "skip") || ahead.token.kind != TOKEN_END) {
        parse_body(parser, true);
        return;
    }
    *parser = ahead;
    sl_define_skip(parser->p, builder_of(parser->p)->last_defined);
}

/* ---- Blocks ---- */

static void count_statement(struct parser *parser)
{
    const char *name = parse_name(parser, "the count's name");
    int most = 0;
    if (parser_expect(parser, ",") &&
        parse_integer(parser, arena_format(parser->p->arena, "the maximum of '%s'", name), &most))
        sl_new_count(parser->p, name, 0, most, most);
}

static void array_statement(struct parser *parser)
{
    const char *name = parse_name(parser, "the array's name");
    sl_type type = next_type(parser);
    expr_list extents = last_expressions(parser);
    sl_new_array(parser->p, name, type, extents.count, extents.at);
}

static void do_statement(struct parser *parser)
{
    sl_pipeline *p = parser->p;
    sl_func *array = sl_find_func(p, parse_name(parser, "an array's name"));
    expr_list indices = parser_accept(parser, "(") ? parse_list(parser, ")") : (expr_list){0};
    const struct assignment *assignment = parse_assignment(parser);
    sl_expr *value = parse_expression(parser);
    if (!assignment || !parser_expect(parser, ""))
        return;
    if (assignment->combine)
        value = combined(parser, assignment, sl_read(p, array, indices.count, indices.at), value);
    algorithm_quote_assignment(p, parser->text);
    sl_assign(p, array, indices.count, indices.at, value);
}

static void for_statement(struct parser *parser)
{
    const char *label = NULL;
    const char *name = parse_name(parser, "the counter's name");
    if (parser_accept(parser, ":")) {
        label = name;
        name = parse_name(parser, "the counter's name");
    }
    sl_expr *min = next_expression(parser);
    sl_begin_loop(parser->p, name, label, min, next_expression(parser));
}

static void while_statement(struct parser *parser)
{
    sl_expr *condition = parse_expression(parser);
    algorithm_quote_assignment(parser->p, parser->text);
    sl_begin_while(parser->p, condition);
}

static void if_statement(struct parser *parser)
{
    sl_expr *condition = parse_expression(parser);
    algorithm_quote_assignment(parser->p, parser->text);
    sl_begin_guard(parser->p, condition);
}

/* ---- Any statement ---- */

/* When the function that was missing turns up later, the error was one of order and not of spelling. */
static void notice_late_definition(sl_pipeline *p, const char *text)
{
    struct algorithm_builder *b = builder_of(p);
    size_t length = b->missing_func ? strlen(b->missing_func) : 0;
    if (!length || strncmp(text, b->missing_func, length) != 0 || text[length + strspn(text + length, " ")] != '(')
        return;
    p->diag->cause =
        arena_format(p->diag->arena, "'%s' is used before its definition, on line %d", b->missing_func, b->here.line);
    p->diag->hint = "define a function before it is used; functions cannot read each other in a cycle";
    b->missing_func = NULL;
}

static const struct {
    const char *keyword;
    void (*parse)(struct parser *parser);
} statements[] = {
    {"size", size_statement},   {"param", param_statement},   {"rdom", rdom_statement},
    {"input", input_statement}, {"output", output_statement}, {"boundary", boundary_statement},
    {"def", def_statement},     {"approx", approx_statement}, {"state", state_statement},
    {"next", next_statement},   {"port", port_statement},     {"count", count_statement},
    {"array", array_statement}, {"do", do_statement},         {"for", for_statement},
    {"if", if_statement},       {"while", while_statement},   {"list", list_statement},
};

void sl_parse(sl_pipeline *p, const char *keyword, const char *text)
{
    if (!keyword || !text) {
        build_error(p, "sl_parse was given NULL");
        return;
    }
    if (!sl_ok(p)) {
        if (strcmp(keyword, "def") == 0)
            notice_late_definition(p, text);
        return;
    }
    if (strcmp(keyword, "schedule") == 0) {
        schedule_parse(p, text, builder_of(p)->here);
        return;
    }
    int row = 0;
    while (row < COUNT_OF(statements) && strcmp(keyword, statements[row].keyword) != 0)
        row++;
    if (row == COUNT_OF(statements)) {
        build_error(p, "sl_parse knows no statement '%s'", keyword);
    } else {
        struct parser parser = {.p = p};
        parser_start(&parser, text);
        statements[row].parse(&parser);
        parser_expect(&parser, "");
    }
}

static void parse_table(sl_pipeline *p, const char *text, sl_data data, bool is_loadable)
{
    struct parser parser = {.p = p};
    parser_start(&parser, text ? text : "");
    const char *name = parse_name(&parser, "the table's name");
    sl_type type = next_type(&parser);
    expr_list extents = last_expressions(&parser);
    (is_loadable ? sl_new_param_table : sl_new_table)(p, name, type, data, extents.count, extents.at);
}

void sl_parse_table(sl_pipeline *p, const char *text, sl_data data)
{
    parse_table(p, text, data, false);
}

void sl_parse_param_table(sl_pipeline *p, const char *text, sl_data data)
{
    parse_table(p, text, data, true);
}
