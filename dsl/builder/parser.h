/* Reads the notation, and calls the builder. */
#ifndef DSL_BUILDER_PARSER_H
#define DSL_BUILDER_PARSER_H

#include "dsl/builder/draft.h"

enum token_kind { TOKEN_END, TOKEN_NAME, TOKEN_NUMBER, TOKEN_SYMBOL };

struct token {
    enum token_kind kind;
    const char *start;
    int length;
};

/* After an error the token is the end, so that every loop stops. */
struct parser {
    sl_pipeline *p;
    const char *text;
    struct token token;
    const char *previous_end;
    bool is_schedule; /* '#' starts a comment, and lines count */
    bool on_left;     /* an unknown name is a new pure variable */
    name_list vars;
    const char *being_defined;
    int nesting;
};

/* ---- lexer.c ---- */

void parser_start(struct parser *parser, const char *text);
void parser_advance(struct parser *parser);
bool parser_sees(const struct parser *parser, const char *spelling);
bool parser_accept(struct parser *parser, const char *spelling);
bool parser_expect(struct parser *parser, const char *spelling);
/* Reports that `wanted` should stand at the token. Returns NULL. */
void *parser_wanted(struct parser *parser, const char *wanted);
sl_expr *parse_number(struct parser *parser);

/* ---- parser.c ---- */

/* Notes on a float +, - or sum that its text runs from `start` to the last token read. Returns `e`. */
sl_expr *parser_quote(const struct parser *parser, const char *start, sl_expr *e);
/* A name, with its indices evaluated. */
const char *parse_name(struct parser *parser, const char *wanted);

sl_expr *parse_expression(struct parser *parser);
/* Expressions between commas, then `closer`. */
expr_list parse_list(struct parser *parser, const char *closer);
/* An expression that is an integer literal. `role` names it in an error. */
bool parse_integer(struct parser *parser, const char *role, int *value);

#endif
