/* The search for number formats: each point's error against its area. */
#include "report/html.h"

static struct mark mark_of(struct writer *w, const json_t *point, const char *key, const char *style)
{
    const char *formats = json_text(point, "formats");
    return (struct mark){json_figure(point, "luts"), json_figure(point, key), style, NULL,
                         formats[0] ? escaped(w, formats) : "the kernel's own types"};
}

static void print_row(struct writer *w, const char *label, const json_t *point)
{
    double psnr = json_figure(point, "psnr"), error = json_figure(point, "max_error");
    if (point)
        text_format(w->text,
                    "<tr><td>%s</td><td class=\"n\">%s</td><td class=\"n\">%.3g</td><td class=\"n\">%s</td>"
                    "<td class=\"n\">%s</td><td><code>%s</code></td></tr>\n",
                    label, error == 0 ? "exact" : arena_format(w->arena, "%.1f", psnr), error,
                    figure(w, json_figure(point, "luts")), figure(w, json_figure(point, "dsps")),
                    escaped(w, json_text(point, "formats")));
}

void print_error_against_area(struct writer *w)
{
    const json_t *record = w->page->formats, *points = json_object_get(record, "points"), *point = NULL;
    const json_t *chosen[2] = {0};
    for (int i = 0; i < COUNT_OF(chosen); i++) {
        const json_t *number = json_object_get(record, i ? "best" : "own");
        chosen[i] = number ? json_array_get(points, (size_t)json_integer_value(number)) : NULL;
    }
    bool by_psnr = json_is_number(json_object_get(record, "min_psnr"));
    const char *key = by_psnr ? "psnr" : "max_error";
    struct series series[] = {{.line_style = "other"}, {.line_style = NULL}};
    for (size_t i = 0; (point = json_array_get(points, i)); i++) {
        if (point != chosen[1])
            VEC_PUSH(w->arena, series[1].marks, mark_of(w, point, key, "dot"));
        VEC_PUSH(w->arena, series[0].marks,
                 {.x = json_figure(point, "luts"), .y = json_figure(record, by_psnr ? "min_psnr" : key)});
    }
    VEC_PUSH(w->arena, series[1].marks, mark_of(w, chosen[1], key, "best"));
    open_section(w, "formats", "Number formats");
    print_chart(w, "Error against area. The line is the bound, and the ringed point was chosen.",
                (struct scale){.title = "estimated LUTs", .is_logarithmic = true},
                (struct scale){.title = by_psnr ? "PSNR against f128, in dB" : "largest error against f128",
                               .is_logarithmic = !by_psnr},
                series, COUNT_OF(series));
    open_table(w, "Design|>PSNR, dB|>Largest error|>LUTs|>DSP blocks|Formats");
    print_row(w, "Own types", chosen[0]);
    print_row(w, "Chosen", chosen[1]);
    close_table(w);
}
