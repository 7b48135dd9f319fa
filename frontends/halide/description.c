/* Reads what describe.hpp writes, and gives everything a name and a line that its author would know. */
#include "frontends/halide/import.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

struct description_reader {
    struct halide_program *program;
    struct arena *arena;
    const char *source; /* the generator's text */
    struct map names;
    int first_table;
};

static int integer_at(const json_t *list, size_t index)
{
    return (int)json_integer_value(json_array_get(list, index));
}

static const char *string_at(struct arena *arena, const json_t *list, size_t index)
{
    const char *string = json_string_value(json_array_get(list, index));
    return arena_string(arena, string ? string : "");
}

static sl_type type_at(const json_t *list, size_t index)
{
    const json_t *type = json_array_get(list, index);
    return type_of_kind((sl_type_kind)integer_at(type, 0), integer_at(type, 1));
}

static node_list nodes_at(struct arena *arena, const json_t *list, size_t index)
{
    node_list nodes = {0};
    const json_t *items = json_array_get(list, index);
    for (size_t i = 0; i < json_array_size(items); i++)
        VEC_PUSH(arena, nodes, integer_at(items, i));
    return nodes;
}

/* ---- Names and lines ---- */

/* Halide tells equal names apart by a $ and a number. */
static char *stem_of(struct arena *arena, const char *name)
{
    char *stem = arena_format(arena, "%s%.*s", isalpha((unsigned char)*name) || *name == '_' ? "" : "f",
                              (int)MIN(strcspn(name, "$"), 100), name);
    for (char *at = stem; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '_';
    return stem;
}

/* Whether Halide made up the name: `letter` and a number. */
static bool is_anonymous(const char *name, char letter)
{
    return name[0] == letter && name[1] && !name[1 + strspn(name + 1, "0123456789")];
}

static const char *unused_name(struct arena *arena, struct map *taken, const char *stem)
{
    const char *name = stem;
    for (int n = 2; map_get(taken, name, strlen(name)); n++)
        name = arena_format(arena, "%s_%d", stem, n);
    *map_slot(arena, taken, name, strlen(name)) = taken;
    return name;
}

static bool is_word_at(const char *text, const char *at, size_t length)
{
    return !(at > text && (isalnum((unsigned char)at[-1]) || at[-1] == '_')) &&
           !(isalnum((unsigned char)at[length]) || at[length] == '_');
}

/* Whether the text goes on with a list in parentheses and an assignment. */
static bool is_assignment(const char *at)
{
    if (*at != '(')
        return false;
    for (int depth = 0; *at && (depth += (*at == '(') - (*at == ')')) > 0;)
        at++;
    at += strspn(at, ") \t\r\n");
    at += *at && strchr("+-*/", *at);
    return at[0] == '=' && at[1] != '=';
}

/* Halide records no source lines, so this searches the text. It returns the line that spells out definition `k` of a
 * function of this name, or else the line that has the name in quotes, or else 0. */
static int line_of(const char *source, const char *name, int k)
{
    const char *found = NULL;
    size_t length = strlen(name);
    for (const char *at = source; at && length && k >= 0 && (at = strstr(at, name)); at += length) {
        bool is_definition = is_word_at(source, at, length) && is_assignment(at + length);
        if (is_definition || (!found && at > source && at[-1] == '"' && at[length] == '"'))
            found = at;
        k -= is_definition;
    }
    int line = found != NULL;
    for (const char *at = source; found && at < found; at++)
        line += *at == '\n';
    return line;
}

static void name_vars(struct description_reader *r, struct halide_func *func, const json_t *vars)
{
    struct map taken = {0};
    for (int pass = 0; pass < 2; pass++)
        for (int d = 0; d < func->rank; d++) {
            const char *name = stem_of(r->arena, string_at(r->arena, vars, d));
            bool is_made_up = is_anonymous(name, 'v') || is_anonymous(name, '_');
            if (is_made_up)
                name = d < 4 ? arena_format(r->arena, "%c", "xyzw"[d]) : arena_format(r->arena, "d%d", d);
            if (is_made_up == pass)
                func->vars[d] = unused_name(r->arena, &taken, name);
        }
}

/* r$x is r_x, or rx if the RDom has no name. */
static const char *rvar_name(struct description_reader *r, const char *name)
{
    const char *stem = stem_of(r->arena, name);
    const char *side = strrchr(name, '$') ? strrchr(name, '$') + 1 : "";
    name = is_anonymous(stem, 'r') ? arena_format(r->arena, "r%s", side) : arena_format(r->arena, "%s_%s", stem, side);
    VEC_EACH(scalar, r->program->scalars)
        if (strcmp(scalar.name, name) == 0)
            return rvar_name(r, arena_format(r->arena, "%s_$%s", stem, side));
    return name;
}

/* ---- The parts ---- */

static bool check_rank(const struct description_reader *r, const char *name, size_t rank)
{
    if (rank <= MAX_RANK)
        return true;
    diag_error(r->program->diag, (struct location){r->program->path, line_of(r->source, name, 0)},
               "'%s' has %zu dimensions", name, rank);
    return diag_hint(r->program->diag, "a function can have up to %d", MAX_RANK);
}

static void add_func(struct description_reader *r, struct halide_func func)
{
    func.caller = func.call = -1;
    VEC_PUSH(r->arena, r->program->funcs, func);
}

static void read_port(struct description_reader *r, const json_t *item, bool is_output)
{
    const json_t *hints = json_array_get(item, 3);
    struct halide_port port = {
        .name = unused_name(r->arena, &r->names, stem_of(r->arena, string_at(r->arena, item, 0))),
        .group = stem_of(r->arena, string_at(r->arena, item, 1)),
        .is_output = is_output,
        .type = type_at(item, 2),
        .rank = (int)json_array_size(hints),
        .colour_dim = -1,
        .source = is_output ? r->program->first_defined + integer_at(item, 4) : r->program->ports.count,
        .element = integer_at(item, 5)};
    check_rank(r, port.name, port.rank);
    port.hints = NEW_ARRAY(r->arena, struct halide_hint, port.rank);
    for (int d = 0; d < port.rank; d++) {
        const json_t *hint = json_array_get(hints, d);
        port.hints[d] =
            (struct halide_hint){integer_at(hint, 0), integer_at(hint, 1), integer_at(hint, 2), integer_at(hint, 3)};
    }
    if (!is_output)
        add_func(r,
                 (struct halide_func){
                     .kind = FUNC_INPUT, .name = port.name, .stem = port.name, .rank = port.rank, .port = port.source});
    VEC_PUSH(r->arena, r->program->ports, port);
}

static void read_table(struct description_reader *r, const json_t *item)
{
    const json_t *sides = json_array_get(item, 2);
    struct halide_func func = {.kind = FUNC_TABLE, .rank = (int)json_array_size(sides), .port = -1};
    func.stem = stem_of(r->arena, string_at(r->arena, item, 0));
    if (!check_rank(r, func.stem, func.rank))
        return;
    func.name = unused_name(r->arena, &r->names, is_anonymous(func.stem, 'b') ? "table" : func.stem);
    const char *digits = json_string_value(json_array_get(item, 3));
    size_t size = strlen(digits) / 2;
    uint8_t *bytes = arena_alloc(r->arena, size + 1);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (uint8_t)strtoul((char[]){digits[2 * i], digits[2 * i + 1], 0}, NULL, 16);
    func.table = (struct array){.type = type_at(item, 1), .rank = func.rank, .data = bytes};
    for (int d = 0; d < func.rank; d++) {
        func.box.min[d] = integer_at(json_array_get(sides, d), 0);
        func.box.extent[d] = func.table.extents[d] = integer_at(json_array_get(sides, d), 1);
    }
    add_func(r, func);
}

static struct halide_definition read_definition(struct description_reader *r, const json_t *item, int line)
{
    struct halide_definition definition = {.args = nodes_at(r->arena, item, 0),
                                           .values = nodes_at(r->arena, item, 1),
                                           .conditions = nodes_at(r->arena, item, 3),
                                           .line = line};
    const json_t *rvars = json_array_get(item, 2);
    for (size_t i = 0; i < json_array_size(rvars); i++) {
        const json_t *rvar = json_array_get(rvars, i);
        VEC_PUSH(r->arena, definition.rvars,
                 (struct halide_rvar){rvar_name(r, string_at(r->arena, rvar, 0)), string_at(r->arena, rvar, 0),
                                      integer_at(rvar, 1), integer_at(rvar, 2), integer_at(rvar, 3)});
    }
    return definition;
}

static void read_func(struct description_reader *r, const json_t *item)
{
    const struct halide_program *program = r->program;
    const json_t *vars = json_array_get(item, 1);
    const json_t *definitions = json_array_get(item, 2);
    struct halide_func func = {.kind = FUNC_DEFINED, .rank = (int)json_array_size(vars), .port = -1};
    func.stem = stem_of(r->arena, string_at(r->arena, item, 0));
    if (!check_rank(r, func.stem, func.rank))
        return;
    name_vars(r, &func, vars);
    for (size_t k = 0; k < json_array_size(definitions); k++)
        VEC_PUSH(r->arena, func.definitions,
                 read_definition(r, json_array_get(definitions, k), line_of(r->source, func.stem, (int)k)));
    bool is_tuple = json_array_size(json_array_get(json_array_get(definitions, 0), 1)) > 1;
    VEC_EACH(port, program->ports)
        if (port.source == program->funcs.count && !is_tuple && !func.name) {
            func.port = port_at;
            func.name = port.name;
        }
    func.name = func.name ? func.name : unused_name(r->arena, &r->names, func.stem);
    add_func(r, func);
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

static void read_node(struct description_reader *r, const json_t *item)
{
    static const char *const leaves[] = {"const", "var", "rvar", "scalar", "min_of", "extent_of"};
    struct halide_program *program = r->program;
    struct halide_node node = {.kind = NODE_OPERATOR,
                               .op = string_at(r->arena, item, 0),
                               .type = type_at(item, 1),
                               .args = nodes_at(r->arena, item, 2),
                               .index = json_integer_value(json_array_get(item, 3)),
                               .part = integer_at(item, 4)};
    for (int kind = 0; kind < COUNT_OF(leaves); kind++)
        node.kind = strcmp(node.op, leaves[kind]) == 0 ? (enum halide_node_kind)kind : node.kind;
    if (is_among(node.op, (const char *[]){"input", "table", "call", NULL})) {
        node.kind = NODE_READ;
        node.index += node.op[0] == 'c' ? program->first_defined : node.op[0] == 't' ? r->first_table : 0;
        node.depends = ON_DATA;
    }
    if (node.kind == NODE_VAR || node.kind == NODE_RVAR)
        node.depends = ON_POINT;
    if (node.kind == NODE_MIN || node.kind == NODE_EXTENT)
        node.depends = program->ports.at[node.index].is_output ? ON_OUTPUT_SIDES : ON_INPUT_SIDES;
    node.is_inexact = node.part && node.kind == NODE_OPERATOR;
    VEC_EACH(arg, node.args)
        node.depends |= program->nodes.at[arg].depends;
    VEC_PUSH(r->arena, program->nodes, node);
}

/* ---- Who calls whom ---- */

struct calls {
    struct halide_program *program;
    int *seen; /* by node: the last function that held it, plus 1 */
    int *counts;
};

static void note_calls(struct calls *calls, int caller, node_list nodes)
{
    struct halide_func *funcs = calls->program->funcs.at;
    VEC_EACH(at, nodes) {
        const struct halide_node *node = &calls->program->nodes.at[at];
        if (calls->seen[at] == caller + 1)
            continue;
        calls->seen[at] = caller + 1;
        note_calls(calls, caller, node->args);
        funcs[caller].is_inexact |= node->is_inexact;
        if (node->kind != NODE_READ || node->index == caller)
            continue;
        struct halide_func *callee = &funcs[node->index];
        funcs[caller].is_inexact |= callee->is_inexact;
        calls->counts[node->index] += callee->caller != caller;
        callee->caller = caller;
        callee->call = at;
    }
}

/* An inline reduction's variables take the names that they have in its caller. */
static void adopt_names(struct description_reader *r, struct halide_func *func)
{
    const struct halide_program *program = r->program;
    struct map taken = {0};
    for (int pass = 0; pass < 2; pass++)
        for (int d = 0; d < func->rank; d++) {
            const struct halide_node *arg = &program->nodes.at[program->nodes.at[func->call].args.at[d]];
            if ((arg->kind != NODE_VAR) == pass)
                func->vars[d] =
                    unused_name(r->arena, &taken, pass ? "outer" : program->funcs.at[func->caller].vars[arg->index]);
        }
    for (int k = 0; k < func->definitions.count; k++)
        func->definitions.at[k].line = program->funcs.at[func->caller].definitions.at[0].line;
}

/* sum(e, "name") has any name. Its marks are a constant start, one update of the pure point over a domain, and a call
 * at bare variables. */
static bool is_named_reduction(const struct halide_program *program, const struct halide_func *func)
{
    const struct halide_node *nodes = program->nodes.at;
    const struct halide_definition *update = &func->definitions.at[1];
    bool is_alike = update->rvars.count > 0;
    VEC_EACH(value, func->definitions.at[0].values)
        is_alike &= !nodes[value].depends;
    VEC_EACH(arg, update->args)
        is_alike &= nodes[arg].kind == NODE_VAR;
    VEC_EACH(arg, nodes[func->call].args)
        is_alike &= nodes[arg].kind == NODE_VAR || nodes[arg].kind == NODE_RVAR;
    return is_alike;
}

static void find_callers(struct description_reader *r)
{
    static const char *const reductions[] = {"sum",     "saturating_sum", "product", "minimum",
                                             "maximum", "argmin",         "argmax",  NULL};
    struct halide_program *program = r->program;
    struct calls calls = {program, NEW_ARRAY(r->arena, int, program->nodes.count),
                          NEW_ARRAY(r->arena, int, program->funcs.count)};
    VEC_EACH(func, program->funcs)
        VEC_EACH(definition, func.definitions) {
            note_calls(&calls, func_at, definition.args);
            note_calls(&calls, func_at, definition.values);
            note_calls(&calls, func_at, definition.conditions);
        }
    for (int i = program->funcs.count - 1; i >= 0; i--) {
        struct halide_func *func = &program->funcs.at[i];
        bool has_one_call = calls.counts[i] == 1 && func->definitions.count == 2 && func->port < 0;
        func->is_nameless = has_one_call && is_among(func->stem, reductions);
        if (func->is_nameless)
            adopt_names(r, func);
        else if (!has_one_call || !is_named_reduction(program, func))
            func->caller = func->call = -1;
    }
    for (int i = 0; i < program->ports.count; i++)
        program->ports.at[i].is_inexact = program->funcs.at[program->ports.at[i].source].is_inexact;
}

/* ---- The whole ---- */

static void read_error(struct description_reader *r, const json_t *error, const char **untyped)
{
    struct diag *diag = r->program->diag;
    char *cause = arena_string(r->arena, string_at(r->arena, error, 0));
    const char *hint = string_at(r->arena, error, 1);
    const char *subject = string_at(r->arena, error, 2);
    for (size_t end = strlen(cause); end > 0 && isspace((unsigned char)cause[end - 1]);)
        cause[--end] = '\0';
    int line = *subject ? line_of(r->source, stem_of(r->arena, subject), 0) : 0;
    diag_error(diag, (struct location){r->program->path, line}, "%s", cause);
    if (*hint)
        diag_hint(diag, "%s", hint);
    if (untyped && integer_at(error, 3))
        *untyped = subject;
}

static void read_program(struct description_reader *r, const json_t *root)
{
    struct halide_program *program = r->program;
    size_t i;
    const json_t *item;
    program->name = stem_of(r->arena, json_string_value(json_object_get(root, "name")));
    json_array_foreach(json_object_get(root, "generator_params"), i, item)
        VEC_PUSH(r->arena, program->generator_params, (const char *)arena_string(r->arena, json_string_value(item)));
    json_array_foreach(json_object_get(root, "scalars"), i, item)
        VEC_PUSH(r->arena, program->scalars,
                 (struct halide_scalar){.name = unused_name(r->arena, &r->names, string_at(r->arena, item, 0)),
                                        .type = type_at(item, 1),
                                        .reset = integer_at(item, 2),
                                        .min = integer_at(item, 3),
                                        .max = integer_at(item, 4),
                                        .estimate = integer_at(item, 5)});
    r->first_table = (int)json_array_size(json_object_get(root, "inputs"));
    program->first_defined = r->first_table + (int)json_array_size(json_object_get(root, "tables"));
    json_array_foreach(json_object_get(root, "inputs"), i, item) read_port(r, item, false);
    json_array_foreach(json_object_get(root, "outputs"), i, item) read_port(r, item, true);
    json_array_foreach(json_object_get(root, "tables"), i, item) read_table(r, item);
    json_array_foreach(json_object_get(root, "functions"), i, item) read_func(r, item);
    json_array_foreach(json_object_get(root, "nodes"), i, item) read_node(r, item);
    if (diag_ok(program->diag))
        find_callers(r);
}

struct halide_program *halide_read(struct arena *arena, struct diag *diag, const char *path, const char *answer,
                                   const char **untyped)
{
    struct description_reader r = {.program = NEW(arena, struct halide_program), .arena = arena};
    *r.program = (struct halide_program){.arena = arena, .diag = diag, .path = path};
    r.source = file_read(arena, diag, path, NULL);
    json_error_t error;
    json_t *root = r.source ? json_loads(answer, 0, &error) : NULL;
    if (r.source && !root)
        diag_internal(diag, "the Halide importer's answer is damaged: %s", error.text);
    if (json_object_get(root, "error"))
        read_error(&r, json_object_get(root, "error"), untyped);
    else if (json_object_get(root, "name"))
        read_program(&r, root);
    json_decref(root);
    return diag_ok(diag) ? r.program : NULL;
}
