/* Strongly connected components, by Tarjan's algorithm with a stack of its own. */
#include "hls/pipeliner/nodes.h"

struct search_vertex {
    int first_arc; /* the next arc into it to follow, plus 1 */
    int number;    /* in the order of discovery, from 1 */
    int lowest;
    bool is_placed;
};

struct component_search {
    arc_list arcs;
    int *next_arc;
    struct search_vertex *vertices;
    int *path, *open, *component;
    int path_length, open_count, discovered, component_count;
};

static void discover(struct component_search *s, int v)
{
    s->vertices[v].number = s->vertices[v].lowest = ++s->discovered;
    s->path[s->path_length++] = v;
    s->open[s->open_count++] = v;
}

static void leave(struct component_search *s, int v)
{
    s->path_length--;
    if (s->vertices[v].lowest != s->vertices[v].number)
        return;
    while (!s->vertices[v].is_placed) {
        int member = s->open[--s->open_count];
        s->vertices[member].is_placed = true;
        s->component[member] = s->component_count;
    }
    s->component_count++;
}

/* Follows arcs backwards, so that a component is complete only after all that lead to it. */
static void search_from(struct component_search *s, int root)
{
    discover(s, root);
    while (s->path_length) {
        int v = s->path[s->path_length - 1];
        struct search_vertex *vertex = &s->vertices[v];
        if (!vertex->first_arc) {
            leave(s, v);
            continue;
        }
        int from = s->arcs.at[vertex->first_arc - 1].from;
        if (!s->vertices[from].number) {
            discover(s, from);
            continue;
        }
        if (!s->vertices[from].is_placed)
            vertex->lowest = MIN(vertex->lowest, s->vertices[from].lowest);
        vertex->first_arc = s->next_arc[vertex->first_arc - 1];
    }
}

int *strong_components(struct arena *arena, int count, arc_list arcs)
{
    struct arena *scratch = arena_new();
    struct component_search s = {.arcs = arcs,
                                 .next_arc = NEW_ARRAY(scratch, int, arcs.count),
                                 .vertices = NEW_ARRAY(scratch, struct search_vertex, count),
                                 .path = NEW_ARRAY(scratch, int, count),
                                 .open = NEW_ARRAY(scratch, int, count),
                                 .component = NEW_ARRAY(arena, int, count)};
    for (int i = arcs.count - 1; i >= 0; i--) {
        s.next_arc[i] = s.vertices[arcs.at[i].to].first_arc;
        s.vertices[arcs.at[i].to].first_arc = i + 1;
    }
    for (int v = 0; v < count; v++)
        if (!s.vertices[v].number)
            search_from(&s, v);
    arena_free(scratch);
    return s.component;
}

int *order_by_key(struct arena *arena, int count, const int *keys)
{
    int *starts = NEW_ARRAY(arena, int, count + 1);
    int *order = NEW_ARRAY(arena, int, count);
    for (int i = 0; i < count; i++)
        starts[keys[i] + 1]++;
    for (int key = 0; key < count; key++)
        starts[key + 1] += starts[key];
    for (int i = 0; i < count; i++)
        order[starts[keys[i]]++] = i;
    return order;
}
