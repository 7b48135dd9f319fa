/* The notation's expressions. */
#include "dsl/builder/parser.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef sl_expr *unary_builder(sl_pipeline *p, sl_expr *a);
typedef sl_expr *binary_builder(sl_pipeline *p, sl_expr *a, sl_expr *b);

static const struct {
    const char *spelling;
    int precedence;
    binary_builder *build;
} infixes[] = {
    {"||", 1, sl_or},  {"&&", 2, sl_and}, {"|", 3, sl_bit_or}, {"^", 4, sl_bit_xor}, {"&", 5, sl_bit_and},
    {"==", 6, sl_eq},  {"!=", 6, sl_ne},  {"<", 7, sl_lt},     {"<=", 7, sl_le},     {">", 7, sl_gt},
    {">=", 7, sl_ge},  {"<<", 8, sl_shl}, {">>", 8, sl_shr},   {"+", 9, sl_add},     {"-", 9, sl_sub},
    {"*", 10, sl_mul}, {"/", 10, sl_div}, {"%", 10, sl_mod},
};

static const struct builtin {
    const char *name;
    unary_builder *unary;
    binary_builder *binary;
    sl_expr *(*ternary)(sl_pipeline *p, sl_expr *a, sl_expr *b, sl_expr *c);
    bool chains; /* its last operand can be the operands of another call, as in min(a, b, c) */
} builtins[] = {
    {"abs", .unary = sl_abs},
    {"sqrt", .unary = sl_sqrt},
    {"floor", .unary = sl_floor},
    {"ceil", .unary = sl_ceil},
    {"round", .unary = sl_round},
    {"exp", .unary = sl_exp},
    {"log", .unary = sl_log},
    {"sin", .unary = sl_sin},
    {"cos", .unary = sl_cos},
    {"tanh", .unary = sl_tanh},
    {"pow", .binary = sl_pow},
    {"popcount", .unary = sl_popcount},
    {"clz", .unary = sl_clz},
    {"sum", .unary = sl_sum},
    {"exact_sum", .unary = sl_exact_sum},
    {"minimum", .unary = sl_minimum},
    {"maximum", .unary = sl_maximum},
    {"argmin", .unary = sl_argmin},
    {"argmax", .unary = sl_argmax},
    {"min", .binary = sl_min, .chains = true},
    {"max", .binary = sl_max, .chains = true},
    {"absd", .binary = sl_absd},
    {"rounding_shift_right", .binary = sl_rounding_shift_right},
    {"clamp", .ternary = sl_clamp},
    {"select", .ternary = sl_select, .chains = true},
};

sl_expr *parser_quote(const struct parser *parser, const char *start, sl_expr *e)
{
    enum { LONGEST = 1000 };
    if (!e || e->type.kind != SL_FLOAT || draft_of(e)->source)
        return e;
    /* A long chain is quoted by its end, since that is what tells one addition from the next. */
    const char *from = parser->previous_end - start > LONGEST ? parser->previous_end - LONGEST : start;
    draft_of(e)->source =
        arena_format(parser->p->arena, "%s%.*s", from > start ? "... " : "", (int)(parser->previous_end - from), from);
    draft_of(e)->serial = builder_of(parser->p)->draft_count;
    return e;
}

bool parse_integer(struct parser *parser, const char *role, int *value)
{
    sl_pipeline *p = parser->p;
    bool on_left = parser->on_left;
    parser->on_left = false;
    sl_expr *e = parse_expression(parser);
    parser->on_left = on_left;
    datum constant = 0;
    if (!e || !lower_constant(p, e, TYPE_INDEX, role, &constant))
        return false;
    *value = (int)constant;
    return true;
}

const char *parse_name(struct parser *parser, const char *wanted)
{
    sl_pipeline *p = parser->p;
    if (parser->token.kind != TOKEN_NAME)
        return parser_wanted(parser, wanted);
    const char *name = arena_format(p->arena, "%.*s", parser->token.length, parser->token.start);
    parser_advance(parser);
    /* After a name that sl_bind gave to a tuple, brackets choose an element. */
    const struct symbol *symbol = symbol_named(p, name);
    while (!(symbol && sl_tuple_size(symbol->value) > 1) && name_check(p, name) && parser_accept(parser, "[")) {
        int index = 0;
        if (parse_integer(parser, arena_format(p->arena, "the index in the name '%s[...]'", name), &index))
            parser_expect(parser, "]");
        name = arena_format(p->arena, "%s[%d]", name, index);
    }
    return sl_ok(p) ? name : NULL;
}

expr_list parse_list(struct parser *parser, const char *closer)
{
    expr_list list = {0};
    if (parser_accept(parser, closer))
        return list;
    do
        VEC_PUSH(parser->p->arena, list, parse_expression(parser));
    while (parser_accept(parser, ","));
    parser_expect(parser, closer);
    return list;
}

static void *wrong_operand_count(sl_pipeline *p, const char *name, int wanted, int given)
{
    build_error(p, "'%s' takes %d operand%s, not %d", name, wanted, wanted == 1 ? "" : "s", given);
    return build_hint(p, "write %s(%.*s)", name, 3 * wanted - 2, "a, b, c");
}

static sl_expr *call_builtin(sl_pipeline *p, const struct builtin *builtin, expr_list args)
{
    int wanted = builtin->unary ? 1 : builtin->binary ? 2 : 3;
    bool is_chain = builtin->chains && args.count > wanted && (builtin->binary || args.count % 2 == 1);
    if (args.count != wanted && !is_chain)
        return wrong_operand_count(p, builtin->name, wanted, args.count);
    if (builtin->unary)
        return builtin->unary(p, args.at[0]);
    sl_expr *result = args.at[args.count - 1];
    for (int i = args.count - wanted; i >= 0; i -= wanted - 1)
        result = builtin->binary ? builtin->binary(p, args.at[i], result)
                                 : builtin->ternary(p, args.at[i], args.at[i + 1], result);
    return result;
}

static sl_expr *call_unknown(struct parser *parser, const char *name)
{
    sl_pipeline *p = parser->p;
    if (parser->being_defined && strcmp(name, parser->being_defined) == 0) {
        build_error(p, "the first definition of '%s' reads '%s' itself, which makes a cycle", name, name);
        return build_hint(p, "give it a starting value first, then write the recurrence as an update over an sl_rdom");
    }
    name_list others = {0};
    for (int i = 0; i < COUNT_OF(builtins); i++)
        VEC_PUSH(p->arena, others, builtins[i].name);
    return unknown_func(p, name, others);
}

static sl_expr *call(struct parser *parser, const char *name)
{
    sl_pipeline *p = parser->p;
    expr_list args = parse_list(parser, ")");
    if (!sl_ok(p))
        return NULL;
    if (func_named(p, name))
        return sl_read(p, func_named(p, name), args.count, args.at);
    for (int i = 0; i < COUNT_OF(builtins); i++)
        if (strcmp(name, builtins[i].name) == 0)
            return call_builtin(p, &builtins[i], args);
    if (strcmp(name, "__builtin_inff") == 0) /* what <math.h> makes of INFINITY */
        return sl_float(p, INFINITY);
    bool saturates = strncmp(name, "sat_", 4) == 0;
    sl_type type;
    if (!type_spelt(saturates ? name + 4 : name, &type))
        return call_unknown(parser, name);
    if (args.count != 1)
        return wrong_operand_count(p, name, 1, args.count);
    return saturates ? sl_saturate(p, type, args.at[0]) : sl_cast(p, type, args.at[0]);
}

static sl_expr *value_named(struct parser *parser, const char *name)
{
    sl_pipeline *p = parser->p;
    const struct symbol *symbol = symbol_named(p, name);
    if (symbol)
        return symbol->value;
    sl_func *scalar = parser->on_left ? NULL : func_named(p, name);
    if (scalar && scalar->kind == FUNC_ARRAY && scalar->rank == 0 && !names_hold(parser->vars, name))
        return sl_read(p, scalar, 0, NULL);
    if (parser->on_left && !names_hold(parser->vars, name))
        VEC_PUSH(p->arena, parser->vars, name);
    return names_hold(parser->vars, name) ? sl_var(p, name) : unknown_value(p, name, parser->vars);
}

static sl_expr *primary(struct parser *parser)
{
    if (parser->token.kind == TOKEN_NUMBER)
        return parse_number(parser);
    if (parser_accept(parser, "(")) {
        sl_expr *inner = parse_expression(parser);
        return parser_expect(parser, ")") ? inner : NULL;
    }
    if (parser_accept(parser, "{")) {
        expr_list elements = parse_list(parser, "}");
        return sl_tuple(parser->p, elements.count, elements.at);
    }
    const char *start = parser->token.start;
    const char *name = parse_name(parser, "an expression");
    if (!name)
        return NULL;
    if (!parser_accept(parser, "("))
        return value_named(parser, name);
    sl_expr *result = call(parser, name);
    return strcmp(name, "sum") == 0 ? parser_quote(parser, start, result) : result;
}

static sl_expr *postfix(struct parser *parser)
{
    sl_expr *e = primary(parser);
    int index = 0;
    while (parser_accept(parser, "[") && parse_integer(parser, "the index of a tuple's element", &index) &&
           parser_expect(parser, "]"))
        e = sl_element(parser->p, e, index);
    return sl_ok(parser->p) ? e : NULL;
}

/* Runs a rule that can lead back to itself, within the limit that keeps the stack safe. */
static sl_expr *nested(struct parser *parser, sl_expr *(*rule)(struct parser *parser))
{
    if (parser->nesting >= MAX_NESTING) {
        build_error(parser->p, "an expression is nested more than %d deep", MAX_NESTING);
        return build_hint(parser->p, "split it into several functions, or use a table");
    }
    parser->nesting++;
    sl_expr *e = rule(parser);
    parser->nesting--;
    return e;
}

static sl_expr *prefix(struct parser *parser)
{
    if (parser_accept(parser, "-"))
        return sl_neg(parser->p, nested(parser, prefix));
    if (parser_accept(parser, "!"))
        return sl_not(parser->p, nested(parser, prefix));
    if (parser_accept(parser, "~"))
        return sl_bit_not(parser->p, nested(parser, prefix));
    return parser_accept(parser, "+") ? nested(parser, prefix) : postfix(parser);
}

static sl_expr *infix(struct parser *parser, int least)
{
    const char *start = parser->token.start;
    sl_expr *left = prefix(parser);
    for (int i = 0; i < COUNT_OF(infixes); i++)
        if (infixes[i].precedence >= least && parser_accept(parser, infixes[i].spelling)) {
            left = infixes[i].build(parser->p, left, infix(parser, infixes[i].precedence + 1));
            if (infixes[i].build == sl_add || infixes[i].build == sl_sub)
                parser_quote(parser, start, left);
            i = -1;
        }
    return left;
}

static sl_expr *conditional(struct parser *parser)
{
    sl_expr *condition = infix(parser, 1);
    if (!parser_accept(parser, "?"))
        return condition;
    sl_expr *chosen = parse_expression(parser);
    return parser_expect(parser, ":") ? sl_select(parser->p, condition, chosen, parse_expression(parser)) : NULL;
}

sl_expr *parse_expression(struct parser *parser)
{
    return nested(parser, conditional);
}

sl_expr *algorithm_formula(sl_pipeline *p, const char *text)
{
    struct map funcs = builder_of(p)->funcs;
    struct parser parser = {.p = p};
    builder_of(p)->funcs = (struct map){0};
    parser_start(&parser, text);
    sl_expr *value = parse_expression(&parser);
    builder_of(p)->funcs = funcs;
    return value;
}
