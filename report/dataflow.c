/* Draws each phase's statements from the inputs down, and its tiles. */
#include "report/html.h"

#include <string.h>

enum { BOX_WIDTH = 150, BOX_HEIGHT = 38, COLUMN = 166, ROW = 66, LONGEST_LABEL = 18, COLOURS = 6 };

struct drawn_node {
    const struct statement *s;
    VEC(struct drawn_node *) sources;
    int layer, place;
    bool is_read;
};

struct drawing {
    struct drawn_node *nodes;
    int count, layers, widest;
    int *widths; /* by layer */
};

static void add_source(struct writer *w, const struct drawing *d, struct drawn_node *node,
                       const struct statement *source)
{
    VEC_EACH(known, node->sources)
        if (known->s == source)
            return;
    for (struct drawn_node *other = d->nodes; other < node; other++)
        if (other->s == source) {
            VEC_PUSH(w->arena, node->sources, other);
            node->layer = MAX(node->layer, other->layer + 1);
        }
}

static struct drawing lay_out(struct writer *w, const struct phase *phase)
{
    struct drawing d = {NEW_ARRAY(w->arena, struct drawn_node, phase->statements.count), phase->statements.count, 0, 0,
                        NEW_ARRAY(w->arena, int, phase->statements.count)};
    for (int i = 0; i < d.count; i++) {
        struct drawn_node *node = &d.nodes[i];
        node->s = phase->statements.at[i];
        term_list reads = node->s->reads;
        VEC_EACH(read, reads)
            add_source(w, &d, node, read->source);
        VEC_EACH(writer, node->s->scatters)
            add_source(w, &d, node, writer);
    }
    /* An input or a table stands just above its first reader. */
    for (int i = 0; i < d.count; i++)
        VEC_EACH(source, d.nodes[i].sources)
            if (!source->sources.count) {
                source->layer = source->is_read ? MIN(source->layer, d.nodes[i].layer - 1) : d.nodes[i].layer - 1;
                source->is_read = true;
            }
    for (int i = 0; i < d.count; i++) {
        d.nodes[i].place = d.widths[d.nodes[i].layer]++;
        d.layers = MAX(d.layers, d.nodes[i].layer + 1);
        d.widest = MAX(d.widest, d.widths[d.nodes[i].layer]);
    }
    return d;
}

static double centre_of(const struct drawing *d, const struct drawn_node *node)
{
    return COLUMN * (node->place + 1 + (d->widest - d->widths[node->layer]) / 2.0);
}

static void print_edge(struct writer *w, const struct drawing *d, const struct drawn_node *from,
                       const struct drawn_node *to)
{
    double x[] = {centre_of(d, from), centre_of(d, to)};
    int y[] = {from->layer * ROW + BOX_HEIGHT + 2, to->layer * ROW + 2};
    /* An edge bends around a box that would hide it. */
    double swing = to->layer > from->layer + 1 && x[0] == x[1] ? COLUMN * 0.85 : 0;
    bool is_buffered = from->s->storage.array && from->s->schedule.stage != to->s->schedule.stage;
    text_format(w->text, "<path class=\"%s\" d=\"M%.0f %dC%.0f %d %.0f %d %.0f %d\"/>\n",
                is_buffered ? "buffered" : "edge", x[0], y[0], x[0] + swing, y[0] + (swing ? 0 : 18), x[1] + swing,
                y[1] - (swing ? 0 : 18), x[1], y[1]);
}

static const char *role_of(struct writer *w, const struct statement *s)
{
    static const char *const KINDS[] = {"table", "input", "output", "function", "reduction", "array", "scatter"};
    int64_t bits = 0;
    int64_t lanes = 1;
    VEC_EACH(buffer, w->design->buffers)
        bits += s->kind != STATEMENT_OUTPUT && s->kind != STATEMENT_SCATTER && strcmp(buffer.name, s->name) == 0
                    ? buffer.bits
                    : 0;
    for (int d = 0; d < s->dim_count; d++)
        lanes *= s->dims[d].lanes;
    return arena_format(w->arena, "%s%s%s", KINDS[s->kind],
                        lanes > 1 ? arena_format(w->arena, " ×%lld", (long long)lanes) : "",
                        bits ? arena_format(w->arena, ", %s b", figure(w, (double)bits)) : "");
}

static void print_node(struct writer *w, const struct drawing *d, const struct drawn_node *node)
{
    const struct statement *s = node->s;
    const char *label =
        strlen(s->name) > LONGEST_LABEL ? arena_format(w->arena, "%.*s…", LONGEST_LABEL - 1, s->name) : s->name;
    text_format(w->text, "<g transform=\"translate(%.0f %d)\"><title>%s</title>", centre_of(d, node),
                node->layer * ROW + 2, escaped(w, s->definition ? s->definition->text : s->name));
    text_format(w->text, "<rect class=\"c%d\" x=\"%d\" width=\"%d\" height=\"%d\" rx=\"%d\"/>",
                s->schedule.stage ? s->schedule.stage->id % COLOURS : COLOURS, -BOX_WIDTH / 2, BOX_WIDTH, BOX_HEIGHT,
                s->port ? BOX_HEIGHT / 2 : 4);
    text_format(w->text, "<text class=\"name\" y=\"16\">%s</text><text y=\"31\">%s</text></g>\n", escaped(w, label),
                role_of(w, s));
}

static void print_phase_heading(struct writer *w, const struct phase *phase)
{
    if (w->design->plan->phases.count > 1)
        text_format(w->text, "<h3>Phase %s</h3>\n", escaped(w, phase->name));
}

void print_dataflow(struct writer *w)
{
    open_section(w, "dataflow", "Dataflow");
    text_format(w->text, "<p>Data flows downwards. Boxes of one colour share a pipeline, and a thick line passes "
                         "through addressed memory. A box gives its lanes, and the bits that hold its values.</p>\n");
    VEC_EACH(phase, w->design->plan->phases) {
        struct drawing d = lay_out(w, phase);
        print_phase_heading(w, phase);
        text_format(w->text,
                    "<div class=\"wide\"><svg class=\"graph\" role=\"img\" aria-label=\"dataflow\" width=\"%d\" "
                    "height=\"%d\">\n",
                    COLUMN * (d.widest + 1), ROW * (d.layers - 1) + BOX_HEIGHT + 4);
        for (int i = 0; i < d.count; i++)
            VEC_EACH(source, d.nodes[i].sources)
                print_edge(w, &d, source, &d.nodes[i]);
        for (int i = 0; i < d.count; i++)
            print_node(w, &d, &d.nodes[i]);
        text_format(w->text, "</svg></div>\n");
    }
    if (!w->design->buffers.count)
        return;
    open_table(w, "Buffer|Kind|>Bits||Why");
    VEC_EACH(buffer, w->design->buffers) {
        text_format(w->text, "<tr><td>%s</td><td>%s</td><td class=\"n\">%s</td>", escaped(w, buffer.name), buffer.kind,
                    figure(w, (double)buffer.bits));
        bar_cell(w, (double)buffer.bits / (double)MAX(w->design->on_chip_bits, 1));
        text_format(w->text, "<td>%s</td></tr>\n", escaped(w, buffer.reason));
    }
    close_table(w);
}

/* ---- Tiles ---- */

/* The two innermost loops over points, coloured by the copy that takes each tile. */
static void print_tile_grid(struct writer *w, const struct phase *phase)
{
    enum { CELL = 26, MOST_COLUMNS = 32, MOST_ROWS = 12 };
    int64_t counts[2] = {1, 1};
    for (int i = 0; i < 2 && i < phase->tile_depth; i++)
        counts[i] = (int64_t)phase->loops[phase_first_loop(phase, phase->tile_depth) + i].range.hi + 1;
    int columns = (int)MIN(counts[0], MOST_COLUMNS);
    int rows = (int)MIN(counts[1], MOST_ROWS);
    text_format(w->text, "<figure><svg class=\"graph\" role=\"img\" aria-label=\"tiles\" width=\"%d\" height=\"%d\">\n",
                columns * CELL + 2, rows * CELL + 2);
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) {
            int64_t number = y * counts[0] + x;
            text_format(w->text, "<rect class=\"c%d\" x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\"/>",
                        (int)(number % phase->copies % COLOURS), x * CELL + 1, y * CELL + 1, CELL, CELL);
            if (number < 1000)
                text_format(w->text, "<text x=\"%d\" y=\"%d\">%d</text>\n", x * CELL + 1 + CELL / 2, y * CELL + 18,
                            (int)number);
        }
    text_format(w->text, "</svg><figcaption>%s tiles in their order%s.</figcaption></figure>\n",
                columns < counts[0] || rows < counts[1] ? "The first" : "The",
                phase->copies > 1 ? ", coloured by the copy that takes them" : "");
}

static void print_footprints(struct writer *w, const struct phase *phase)
{
    open_table(w, "Buffer|Moves|Largest box|Of|How often");
    VEC_EACH(s, phase->statements) {
        struct text box = {.arena = w->arena};
        struct text whole = {.arena = w->arena};
        for (int d = 0; s->port && d < s->rank; d++) {
            text_format(&box, "%s%s", d ? " × " : "", figure(w, (double)s->dims[d].largest));
            text_format(&whole, "%s%s", d ? " × " : "", figure(w, (double)s->port->extents[d]));
        }
        if (s->port)
            text_format(w->text, "<tr><td>%s</td><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>\n",
                        escaped(w, s->port->name), s->kind == STATEMENT_INPUT ? "in" : "out", text_string(&box),
                        text_string(&whole),
                        s->schedule.stage->depth > phase->tile_depth ? "each step of the reduction" : "each tile");
    }
    close_table(w);
}

void print_tiling(struct writer *w)
{
    open_section(w, "tiling", "Tiling");
    if (w->design->plan->root->kind == PLAN_PHASE) {
        text_format(w->text,
                    "<p>The schedule has no <code>tile</code>, so each frame streams through in one piece.</p>\n");
        return;
    }
    VEC_EACH(phase, w->design->plan->phases) {
        print_phase_heading(w, phase);
        text_format(w->text, "<p>%s", phase->depth ? "From the innermost loop out:" : "One tile");
        for (int l = 0; l < phase->depth; l++)
            text_format(w->text, "%s %s %s along <code>%s</code>", l ? "," : "",
                        figure(w, (double)phase->loops[l].range.hi + 1),
                        l < phase_first_loop(phase, phase->tile_depth) ? "steps" : "tiles",
                        escaped(w, phase->loops[l].name));
        text_format(w->text, ".</p>\n");
        if (phase->tile_depth)
            print_tile_grid(w, phase);
        print_footprints(w, phase);
    }
}
