/* Draws how data passes between the loops of an algorithm with blocks. */
#include "report/html.h"

/* Assignments that follow each other in one loop's body, with no loop between them. */
struct group {
    VEC(const struct block *) blocks; /* the assignments, and the guards around them */
    const char *counters;             /* of the loops around it */
    int nest;                         /* the number of the outermost of those, from 1; or 0 */
};

struct nest_drawing {
    struct writer *w;
    VEC(struct group *) groups;
    struct group *open;
    int nests;
    struct drawn_node *nodes;
    int count;
    struct drawn_node **latest; /* by function: the node that gave it its latest values */
};

static void find_groups(struct nest_drawing *d, block_list blocks, const char *counters, int nest)
{
    struct arena *arena = d->w->arena;
    VEC_EACH(block, blocks) {
        if (block->kind == BLOCK_LOOP) {
            d->open = NULL;
            find_groups(d, block->body, arena_format(arena, "%s%s%s", counters, nest ? ", " : "", block->counter->name),
                        nest ? nest : ++d->nests);
            d->open = NULL;
            continue;
        }
        if (!d->open) {
            d->open = NEW(arena, struct group);
            *d->open = (struct group){.counters = counters, .nest = nest};
            VEC_PUSH(arena, d->groups, d->open);
        }
        VEC_PUSH(arena, d->open->blocks, block);
        find_groups(d, block->body, counters, nest);
        find_groups(d, block->otherwise, counters, nest);
    }
}

static struct drawn_node *add_port(struct nest_drawing *d, const sl_func *func, const char *role)
{
    d->nodes[d->count] = (struct drawn_node){
        .name = func->name, .tip = func->name, .role = role, .colour = COLOURS, .is_port = func->kind != FUNC_TABLE};
    return &d->nodes[d->count++];
}

static void add_reads(struct nest_drawing *d, struct drawn_node *node, struct drawn_node **seen, const sl_expr *e)
{
    if (seen[e->id] == node)
        return;
    seen[e->id] = node;
    if (e->op == OP_READ && d->latest[e->func->id] && d->latest[e->func->id] != node)
        add_edge(d->w, d->latest[e->func->id], node, e->func->rank > 0);
    for (int i = 0; i < e->arg_count; i++)
        add_reads(d, node, seen, e->args[i]);
}

/* The box is named after the first array of the highest rank that the group assigns to. */
static void add_group(struct nest_drawing *d, const struct group *group, struct drawn_node **seen)
{
    struct writer *w = d->w;
    const struct block *chief = NULL;
    VEC_EACH(block, group->blocks)
        if (block->kind == BLOCK_ASSIGNMENT && (!chief || block->array->rank > chief->array->rank))
            chief = block;
    if (!chief)
        return;
    struct drawn_node *node = &d->nodes[d->count++];
    *node = (struct drawn_node){.name = chief->array->name,
                                .tip = chief->definition->text,
                                .role = arena_format(w->arena, "line %d%s%s", chief->where.line,
                                                     group->nest ? ", for " : "", escaped(w, group->counters)),
                                .colour = group->nest ? (group->nest - 1) % COLOURS : COLOURS};
    VEC_EACH(block, group->blocks) {
        if (block->kind == BLOCK_GUARD)
            add_reads(d, node, seen, block->condition);
        if (block->kind != BLOCK_ASSIGNMENT)
            continue;
        for (int dim = 0; dim < block->array->rank; dim++)
            add_reads(d, node, seen, block->definition->args[dim]);
        add_reads(d, node, seen, block->definition->values[0]);
        d->latest[block->array->id] = node;
    }
}

void print_nests(struct writer *w)
{
    const sl_pipeline *p = w->design->algorithm;
    struct nest_drawing d = {.w = w, .latest = NEW_ARRAY(w->arena, struct drawn_node *, p->funcs.count)};
    struct drawn_node **seen = NEW_ARRAY(w->arena, struct drawn_node *, p->exprs.count);
    find_groups(&d, p->blocks, "", 0);
    d.nodes = NEW_ARRAY(w->arena, struct drawn_node, p->funcs.count + d.groups.count + p->outputs.count);
    VEC_EACH(func, p->funcs)
        if (func->kind == FUNC_INPUT || func->kind == FUNC_TABLE)
            d.latest[func->id] = add_port(&d, func, func->kind == FUNC_TABLE ? "table" : "input");
    VEC_EACH(group, d.groups)
        add_group(&d, group, seen);
    VEC_EACH(output, p->outputs) {
        struct drawn_node *writer = d.latest[(output->result_of ? output->result_of : output)->id];
        struct drawn_node *node = add_port(&d, output, "output");
        if (writer)
            add_edge(w, writer, node, output->rank > 0);
    }
    text_format(w->text, "<p>Data flows downwards, and a thick line passes through an array. A box is the assignments "
                         "of one loop, and boxes of one colour are in one nest of the source. What a loop hands back "
                         "to its own later iterations is not drawn.</p>\n");
    print_graph(w, d.nodes, d.count);
}
