/* Draws a tuning record: where the search went, and what clocks cost in area. */
#include "report/html.h"

#include <math.h>
#include <string.h>

static double clocks_of(const json_t *point)
{
    double measured = json_figure(point, "cycles");
    return isnan(measured) ? json_figure(point, "estimated_cycles") : measured;
}

static bool fits(const json_t *point)
{
    return strcmp(json_text(point, "verdict"), "fits") == 0;
}

static const json_t *point_at(const json_t *record, const json_t *number)
{
    return json_array_get(json_object_get(record, "points"), (size_t)json_integer_value(number));
}

/* What a chart's axis shows of a point: one of its holes, or else this. */
enum { SHOWS_CLOCKS = -1, SHOWS_SIZE = -2 };

static double coordinate_of(const json_t *point, int shows)
{
    if (shows >= 0)
        return json_number_value(json_array_get(json_object_get(point, "values"), (size_t)shows));
    return shows == SHOWS_CLOCKS ? clocks_of(point) : json_figure(point, "size");
}

struct chart_view {
    int x, y;
    double space; /* the only one that is shown; NaN for all */
};

static void add_mark(struct writer *w, struct series *series, struct chart_view view, const json_t *point,
                     const char *style)
{
    const json_t *best = point_at(w->page->tuning, json_object_get(w->page->tuning, "best"));
    if (!isnan(view.space) && json_figure(point, "space") != view.space)
        return;
    /* From blue at the best point's clocks to yellow at twice as many. */
    double slowness = fmin(fmax(log2(clocks_of(point) / clocks_of(best)), 0), 1);
    const char *verdict =
        fits(point) ? arena_format(w->arena, "%s clocks", figure(w, clocks_of(point))) : json_text(point, "verdict");
    VEC_PUSH(w->arena, series->marks,
             {coordinate_of(point, view.x), coordinate_of(point, view.y), style,
              fits(point)
                  ? arena_format(w->arena, "hsl(%.0f 75%% %.0f%%)", 230 - 180 * sqrt(slowness), 38 + 17 * slowness)
                  : NULL,
              arena_format(w->arena, "%s: %s", json_text(point, "schedule"), verdict)});
}

/* Every point, a line through the record's list `through`, and the best point. */
static void print_view(struct writer *w, const char *caption, struct chart_view view, const char *through,
                       const char *const titles[2])
{
    const json_t *record = w->page->tuning;
    struct series series[] = {{{0}, NULL}, {{0}, "other"}, {{0}, NULL}};
    size_t i = 0;
    const json_t *item = NULL;
    for (i = 0; (item = json_array_get(json_object_get(record, "points"), i)); i++)
        add_mark(w, &series[0], view, item, fits(item) ? "dot" : "unfit");
    for (i = 0; (item = json_array_get(json_object_get(record, through), i)); i++)
        add_mark(w, &series[1], view, point_at(record, item), NULL);
    add_mark(w, &series[2], view, point_at(record, json_object_get(record, "best")), "best");
    print_chart(w, caption, (struct scale){.title = titles[0], .is_logarithmic = true},
                (struct scale){.title = titles[1], .is_logarithmic = true}, series, COUNT_OF(series));
}

static void print_path(struct writer *w, const json_t *record)
{
    const json_t *number = NULL;
    open_table(w, "Best so far|Step of the search|>Estimated clocks|>Simulated|Bottleneck");
    for (size_t i = 0; (number = json_array_get(json_object_get(record, "path"), i)); i++) {
        const json_t *point = point_at(record, number);
        double clocks[] = {json_figure(point, "estimated_cycles"), json_figure(point, "cycles")};
        text_format(
            w->text,
            "<tr><td><code>%s</code></td><td>%s</td><td class=\"n\">%s</td><td class=\"n\">%s</td><td>%s</td></tr>\n",
            escaped(w, json_text(point, "schedule")), escaped(w, json_text(point, "step")),
            isnan(clocks[0]) ? "" : figure(w, clocks[0]), isnan(clocks[1]) ? "" : figure(w, clocks[1]),
            escaped(w, json_text(point, fits(point) ? "bottleneck" : "verdict")));
    }
    close_table(w);
}

void print_tuning(struct writer *w)
{
    enum { MOST_VIEWS = 3 };
    const json_t *record = w->page->tuning;
    open_section(w, "tuning", "Tuning");
    if (!record) {
        text_format(w->text, "<p>This schedule was given, not tuned. Put a <code>?</code> in it, or report on the file "
                             "that <code>sluice tune</code> wrote, to see the search.</p>\n");
        return;
    }
    double space = json_figure(point_at(record, json_object_get(record, "best")), "space");
    const json_t *holes = json_object_get(
        json_array_get(json_object_get(record, "spaces"), space >= 0 && space < INT32_MAX ? (size_t)space : 0),
        "holes");
    int count = (int)json_array_size(holes);
    text_format(w->text,
                "<p>The strategy <code>%s</code> took %s estimates and %s simulations. Blue points are fast, yellow "
                "ones take twice the clocks or more, and hollow ones do not fit. The best has a ring.</p>\n",
                escaped(w, json_text(record, "strategy")), figure(w, json_figure(record, "estimates")),
                figure(w, json_figure(record, "simulations")));
    for (int x = 0; x < count && x < 2 * MOST_VIEWS; x += 2) {
        bool has_pair = x + 1 < count;
        const char *titles[] = {json_text(json_array_get(holes, (size_t)x), "name"),
                                has_pair ? json_text(json_array_get(holes, (size_t)x + 1), "name") : "clocks"};
        print_view(w, "The landscape, and the path of the best point so far",
                   (struct chart_view){x, has_pair ? x + 1 : SHOWS_CLOCKS, space}, "path", titles);
    }
    print_view(w, "Clocks against area; nothing beats the line in both",
               (struct chart_view){SHOWS_SIZE, SHOWS_CLOCKS, NAN}, "front",
               (const char *[]){"area, as LUTs", "clocks"});
    print_path(w, record);
}
