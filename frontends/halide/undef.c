/* Where an output is undef, Halide leaves what the caller's buffer held. If those old contents show nowhere, the
 * output is an ordinary one, and can be a stream. Otherwise its buffer is changed in place. To find out, each function
 * gets a shadow, which is true at the points that may hold or depend on them, and the interpreter computes the
 * output's. */
#include "dsl/interpreter/interpreter.h"
#include "frontends/halide/import.h"

#include <string.h>

enum { NEVER = -1 }; /* in place of a node or a function that would be false throughout */

struct tracer {
    struct halide_program program; /* a copy, which gains the shadows */
    int output;                    /* its function */
    int always;                    /* a node that is true */
    struct map nodes, funcs;       /* the shadows that have been made */
};

static int add_node(struct tracer *t, struct halide_node node)
{
    node.type = TYPE_BOOL;
    VEC_PUSH(t->program.arena, t->program.nodes, node);
    return t->program.nodes.count - 1;
}

static int add_operator(struct tracer *t, const char *op, int count, const int *args)
{
    struct halide_node node = {.kind = NODE_OPERATOR, .op = op};
    for (int i = 0; i < count; i++)
        VEC_PUSH(t->program.arena, node.args,
                 args[i] == NEVER ? add_node(t, (struct halide_node){.kind = NODE_CONST, .op = "const"}) : args[i]);
    return add_node(t, node);
}

static int either(struct tracer *t, int a, int b)
{
    return a == NEVER ? b : b == NEVER ? a : add_operator(t, "bitwise_or", 2, (int[]){a, b});
}

/* Whether the nodes have the same values in every frame. */
static bool are_fixed(const struct tracer *t, node_list nodes)
{
    VEC_EACH(node, nodes)
        if (t->program.nodes.at[node].depends & ON_DATA)
            return false;
    VEC_EACH(scalar, t->program.scalars)
        if (!scalar.is_fixed && holds_node(&t->program, &(struct map){0}, nodes, NODE_SCALAR, scalar_at))
            return false;
    return true;
}

static int func_shadow(struct tracer *t, int func);

static int node_shadow(struct tracer *t, int at)
{
    const int *known = map_get(&t->nodes, &at, sizeof at);
    if (known)
        return *known;
    struct halide_node node = t->program.nodes.at[at];
    int shadow = strcmp(node.op, "undef") == 0 ? t->always : NEVER;
    if (strcmp(node.op, "select") == 0 && are_fixed(t, (node_list){node.args.at, 1, 1})) {
        int arms[] = {node_shadow(t, node.args.at[1]), node_shadow(t, node.args.at[2])};
        if (arms[0] != NEVER || arms[1] != NEVER)
            shadow = add_operator(t, "select", 3, (int[]){node.args.at[0], arms[0], arms[1]});
        shadow = either(t, shadow, node_shadow(t, node.args.at[0]));
    } else {
        VEC_EACH(arg, node.args)
            shadow = either(t, shadow, node_shadow(t, arg));
    }
    if (node.kind == NODE_READ && (node.index = func_shadow(t, (int)node.index)) != NEVER)
        shadow = are_fixed(t, node.args) ? either(t, shadow, add_node(t, node)) : t->always;
    *map_slot(t->program.arena, &t->nodes, &at, sizeof at) = arena_copy(t->program.arena, &shadow, sizeof shadow);
    return shadow;
}

static bool has_fixed_steps(const struct tracer *t, const struct halide_definition *definition)
{
    VEC_EACH(rvar, definition->rvars)
        if (!are_fixed(t, (node_list){(int[]){rvar.min, rvar.extent}, 2, 2}))
            return false;
    return are_fixed(t, definition->args) && are_fixed(t, definition->conditions);
}

static struct halide_definition definition_shadow(struct tracer *t, struct halide_definition definition)
{
    node_list values = definition.values;
    definition.values = (node_list){0};
    VEC_EACH(value, values) {
        int shadow = node_shadow(t, value);
        VEC_PUSH(t->program.arena, definition.values, add_operator(t, "cast", 1, &shadow));
    }
    return definition;
}

/* Whether a definition reads its own function at a point that varies from frame to frame. */
static bool reads_anywhere(const struct tracer *t, struct map *seen, node_list nodes, int func)
{
    VEC_EACH(at, nodes) {
        const struct halide_node *node = &t->program.nodes.at[at];
        void **slot = map_slot(t->program.arena, seen, &at, sizeof at);
        bool is_new = !*slot;
        *slot = seen;
        if (is_new && ((node->kind == NODE_READ && node->index == func && !are_fixed(t, node->args)) ||
                       reads_anywhere(t, seen, node->args, func)))
            return true;
    }
    return false;
}

/* Halide inlines a function without updates, and its undef with it. One with updates has memory of its own, which
 * holds nothing of the caller's. An output's shadow stops at the first update that the data steers, so every point must
 * have been written by then. */
static int func_shadow(struct tracer *t, int func)
{
    struct arena *arena = t->program.arena;
    int *shadow = map_get(&t->funcs, &func, sizeof func);
    struct halide_func source = t->program.funcs.at[func];
    if (shadow)
        return *shadow;
    *map_slot(arena, &t->funcs, &func, sizeof func) = shadow = arena_copy(arena, &(int){NEVER}, sizeof(int));
    bool has_undef = false;
    if (source.kind == FUNC_DEFINED && (func == t->output || source.definitions.count == 1))
        VEC_EACH(value, source.definitions.at[0].values)
            has_undef |= node_shadow(t, value) != NEVER;
    if (!has_undef)
        return NEVER;
    *shadow = t->program.funcs.count;
    struct halide_func own = source;
    own.name = arena_format(arena, "undef[%d]", func);
    own.caller = -1;
    memset(&own.definitions, 0, sizeof own.definitions);
    VEC_PUSH(arena, t->program.funcs, own);
    VEC_EACH(definition, source.definitions) {
        if (!has_fixed_steps(t, &definition) || reads_anywhere(t, &(struct map){0}, definition.values, func))
            break;
        struct halide_definition traced = definition_shadow(t, definition);
        VEC_PUSH(arena, t->program.funcs.at[*shadow].definitions, traced);
    }
    return *shadow;
}

static struct tracer tracer_new(const struct halide_program *program, int output)
{
    struct arena *arena = program->arena;
    struct tracer t = {.program = *program, .output = output};
    memset(&t.program.nodes, 0, sizeof t.program.nodes);
    memset(&t.program.funcs, 0, sizeof t.program.funcs);
    VEC_EACH(node, program->nodes)
        VEC_PUSH(arena, t.program.nodes, node);
    VEC_EACH(func, program->funcs)
        VEC_PUSH(arena, t.program.funcs, func);
    t.always = add_node(&t, (struct halide_node){.kind = NODE_CONST, .op = "const", .index = 1});
    return t;
}

static bool may_show_old_contents(struct tracer *t, struct halide_port port)
{
    struct arena *arena = t->program.arena;
    if ((port.source = func_shadow(t, port.source)) == NEVER)
        return false;
    struct diag quiet = {.arena = arena};
    struct rebuilt closed = rebuild(&t->program, &quiet, &port, 1, NULL, true);
    if (!closed.p)
        return true;
    struct array shadow = array_for(arena, closed.outputs[0], NULL);
    return !interpret(closed.p, NULL, NULL, &shadow) || memchr(shadow.data, 1, (size_t)array_count(&shadow));
}

/* Whether undef stands only as the node itself, or as a choice of its selects. It then means the old value. */
static bool has_plain_undef(struct tracer *t, int at)
{
    const struct halide_node node = t->program.nodes.at[at];
    if (node_shadow(t, at) == NEVER || strcmp(node.op, "undef") == 0)
        return true;
    return strcmp(node.op, "select") == 0 && node_shadow(t, node.args.at[0]) == NEVER &&
           has_plain_undef(t, node.args.at[1]) && has_plain_undef(t, node.args.at[2]);
}

bool settle_undef(struct halide_program *program)
{
    bool *is_in_place = NEW_ARRAY(program->arena, bool, program->ports.count);
    for (int i = first_output(program); i < program->ports.count; i++) {
        const struct halide_port *port = &program->ports.at[i];
        const struct halide_func *func = &program->funcs.at[port->source];
        const struct halide_definition *first = &func->definitions.at[0];
        struct tracer t = tracer_new(program, port->source);
        is_in_place[i] = may_show_old_contents(&t, *port);
        if (is_in_place[i] && (strcmp(func->name, port->name) != 0 || !has_plain_undef(&t, first->values.at[0]))) {
            diag_error(program->diag, (struct location){program->path, first->line},
                       "the output '%s' can depend on what its buffer held before, through an undef in a Tuple or "
                       "within an expression",
                       port->name);
            return diag_hint(
                program->diag,
                "to update a buffer in place, make undef the output's own value, or a choice of a select there");
        }
    }
    for (int i = 0; i < program->ports.count; i++)
        program->uses_blocks |= program->ports.at[i].is_in_place = is_in_place[i];
    return true;
}
