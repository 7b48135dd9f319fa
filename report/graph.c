/* Draws boxes in layers, with lines from each box's sources down to it. */
#include "report/html.h"

#include <string.h>

enum { BOX_WIDTH = 150, BOX_HEIGHT = 38, COLUMN = 166, ROW = 66, LONGEST_LABEL = 18 };

struct drawing {
    int layers, widest;
    int *widths; /* by layer */
};

void add_edge(struct writer *w, struct drawn_node *from, struct drawn_node *to, bool is_buffered)
{
    VEC_EACH(known, to->sources)
        if (known.from == from)
            return;
    VEC_PUSH(w->arena, to->sources, {from, is_buffered});
}

static struct drawing lay_out(struct writer *w, struct drawn_node *nodes, int count)
{
    struct drawing d = {.widths = NEW_ARRAY(w->arena, int, count)};
    for (struct drawn_node *node = nodes; node < nodes + count; node++)
        VEC_EACH(edge, node->sources)
            node->layer = MAX(node->layer, edge.from->layer + 1);
    /* An input or a table stands just above its first reader. */
    for (struct drawn_node *node = nodes; node < nodes + count; node++)
        VEC_EACH(edge, node->sources) {
            struct drawn_node *source = edge.from;
            if (source->sources.count)
                continue;
            source->layer = source->is_read ? MIN(source->layer, node->layer - 1) : node->layer - 1;
            source->is_read = true;
        }
    for (struct drawn_node *node = nodes; node < nodes + count; node++) {
        node->place = d.widths[node->layer]++;
        d.layers = MAX(d.layers, node->layer + 1);
        d.widest = MAX(d.widest, d.widths[node->layer]);
    }
    return d;
}

static double centre_of(const struct drawing *d, const struct drawn_node *node)
{
    return COLUMN * (node->place + 1 + (d->widest - d->widths[node->layer]) / 2.0);
}

static void print_edge(struct writer *w, const struct drawing *d, struct drawn_edge edge, const struct drawn_node *to)
{
    const struct drawn_node *from = edge.from;
    double x[] = {centre_of(d, from), centre_of(d, to)};
    int y[] = {from->layer * ROW + BOX_HEIGHT + 2, to->layer * ROW + 2};
    /* An edge bends around a box that would hide it. */
    double swing = to->layer > from->layer + 1 && x[0] == x[1] ? COLUMN * 0.85 : 0;
    text_format(w->text, "<path class=\"%s\" d=\"M%.0f %dC%.0f %d %.0f %d %.0f %d\"/>\n",
                edge.is_buffered ? "buffered" : "edge", x[0], y[0], x[0] + swing, y[0] + (swing ? 0 : 18), x[1] + swing,
                y[1] - (swing ? 0 : 18), x[1], y[1]);
}

static void print_node(struct writer *w, const struct drawing *d, const struct drawn_node *node)
{
    const char *name = node->name;
    const char *label = strlen(name) > LONGEST_LABEL ? arena_format(w->arena, "%.*s…", LONGEST_LABEL - 1, name) : name;
    text_format(w->text, "<g transform=\"translate(%.0f %d)\"><title>%s</title>", centre_of(d, node),
                node->layer * ROW + 2, escaped(w, node->tip));
    text_format(w->text, "<rect class=\"c%d\" x=\"%d\" width=\"%d\" height=\"%d\" rx=\"%d\"/>", node->colour,
                -BOX_WIDTH / 2, BOX_WIDTH, BOX_HEIGHT, node->is_port ? BOX_HEIGHT / 2 : 4);
    text_format(w->text, "<text class=\"name\" y=\"16\">%s</text><text y=\"31\">%s</text></g>\n", escaped(w, label),
                node->role);
}

void print_graph(struct writer *w, struct drawn_node *nodes, int count)
{
    struct drawing d = lay_out(w, nodes, count);
    text_format(w->text,
                "<div class=\"wide\"><svg class=\"graph\" role=\"img\" aria-label=\"dataflow\" width=\"%d\" "
                "height=\"%d\">\n",
                COLUMN * (d.widest + 1), ROW * MAX(d.layers - 1, 0) + BOX_HEIGHT + 4);
    for (int i = 0; i < count; i++)
        VEC_EACH(edge, nodes[i].sources)
            print_edge(w, &d, edge, &nodes[i]);
    for (int i = 0; i < count; i++)
        print_node(w, &d, &nodes[i]);
    text_format(w->text, "</svg></div>\n");
}
