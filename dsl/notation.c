/* The notation's statements. */
#include "dsl/parser.h"

#include <string.h>

static sl_type next_type(struct parser *parser)
{
    sl_type type = TYPE_INDEX;
    const char *name = parser_expect(parser, ",") ? parse_name(parser, "a type") : NULL;
    if (name && !type_spelt(name, &type)) {
        build_error(parser->p, "there is no type '%s'", name);
        build_hint(parser->p, "the types are u1 to u64, i1 to i64, f32 and f64");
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

static sl_boundary_mode next_boundary_mode(struct parser *parser)
{
    sl_pipeline *p = parser->p;
    const char *name = parser_expect(parser, ",") ? parse_name(parser, "a boundary mode") : NULL;
    name_list modes = {0};
    for (int mode = SL_REPEAT_EDGE; name && mode <= SL_CONSTANT; mode++) {
        if (strcmp(name, boundary_name((enum boundary)mode)) == 0)
            return (sl_boundary_mode)mode;
        VEC_PUSH(p->arena, modes, boundary_name((enum boundary)mode));
    }
    if (name) {
        build_error(p,
                    strcmp(name, "continuous") == 0 ? "the boundary mode '%s' is not supported yet"
                                                    : "unknown boundary mode '%s'",
                    name);
        build_hint(p, "%s",
                   suggestion(p->arena, name, modes,
                              arena_format(p->arena, "the modes are %s(v)", names_joined(p->arena, modes))));
    }
    return SL_REPEAT_EDGE;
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

static sl_expr *combined(sl_pipeline *p, const struct assignment *assignment, sl_expr *old, sl_expr *value)
{
    int count = sl_tuple_size(value);
    if (count != sl_tuple_size(old))
        return value; /* sl_define refuses it */
    sl_expr *elements[MAX_TUPLE];
    for (int i = 0; i < count; i++)
        elements[i] = assignment->combine(p, sl_element(p, old, i), sl_element(p, value, i));
    return sl_tuple(p, count, elements);
}

static const struct assignment *parse_assignment(struct parser *parser)
{
    for (int i = 0; i < COUNT_OF(assignments); i++)
        if (parser_accept(parser, assignments[i].spelling))
            return &assignments[i];
    return parser_wanted(parser, "'=', '+=', '-=', '*=' or '/='");
}

static void def_statement(struct parser *parser)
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
    sl_func *func = func_named(p, name);
    if (assignment->combine && !func) {
        build_error(p, "'%s' has no definition for '%s' to update", name, assignment->spelling);
        build_hint(p, "%s",
                   suggestion(p->arena, name, builder_of(p)->func_names,
                              arena_format(p->arena, "give it a starting value first, as in %s(x) = i32(0)", name)));
        return;
    }
    if (assignment->combine)
        value = combined(p, assignment, sl_read(p, func, indices.count, indices.at), value);
    builder_of(p)->statement = arena_string(p->arena, parser->text);
    sl_define(p, func ? func : sl_new_func(p, name), indices.count, indices.at, value);
    builder_of(p)->statement = NULL;
}

/* When the function that was missing turns up later, the error was one of order and not of spelling. */
static void notice_late_definition(sl_pipeline *p, const char *text)
{
    struct builder *b = builder_of(p);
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
    const char *instead; /* for a statement that is only reserved */
} statements[] = {
    {"size", .parse = size_statement},
    {"param", .parse = param_statement},
    {"rdom", .parse = rdom_statement},
    {"input", .parse = input_statement},
    {"output", .parse = output_statement},
    {"boundary", .parse = boundary_statement},
    {"def", .parse = def_statement},
    {"approx", .instead = "remove it to compute the exact definition"},
    {"param_table", .instead = "use sl_table for constant data, or sl_input for data that changes"},
    {"state", .instead = "take the previous frame as an sl_input"},
    {"next", .instead = "make the function an sl_output, and feed it back as an sl_input"},
    {"port", .instead = "remove it: buffers are streams, or in memory once the schedule has a tile"},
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
    } else if (!statements[row].parse) {
        build_error(p, "sl_%s is not supported yet", keyword);
        build_hint(p, "%s", statements[row].instead);
    } else {
        struct parser parser = {.p = p};
        parser_start(&parser, text);
        statements[row].parse(&parser);
        parser_expect(&parser, "");
    }
}

void sl_parse_table(sl_pipeline *p, const char *text, sl_data data)
{
    struct parser parser = {.p = p};
    parser_start(&parser, text ? text : "");
    const char *name = parse_name(&parser, "the table's name");
    sl_type type = next_type(&parser);
    expr_list extents = last_expressions(&parser);
    sl_new_table(p, name, type, data, extents.count, extents.at);
}
