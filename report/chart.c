/* Charts of dots and lines, as SVG. */
#include "report/html.h"

#include <math.h>

enum { WIDTH = 460, HEIGHT = 300, LEFT = 68, RIGHT = 16, TOP = 12, BOTTOM = 44, MOST_TICKS = 6 };

static bool can_hold(const struct scale *scale, double value)
{
    return isfinite(value) && (!scale->is_logarithmic || value > 0);
}

static double along(const struct scale *scale, double value)
{
    return scale->is_logarithmic ? log2(value) : value;
}

void scale_include(struct scale *scale, double value)
{
    if (!can_hold(scale, value))
        return;
    scale->low = scale->has_values ? fmin(scale->low, along(scale, value)) : along(scale, value);
    scale->high = scale->has_values ? fmax(scale->high, along(scale, value)) : along(scale, value);
    scale->has_values = true;
}

static void add_margin(struct scale *scale)
{
    double margin = scale->high > scale->low ? 0.05 * (scale->high - scale->low) : fmax(1, fabs(scale->low) / 8);
    scale->low -= margin;
    scale->high += margin;
}

static double across(const struct scale *x, double at)
{
    return LEFT + (at - x->low) / (x->high - x->low) * (WIDTH - LEFT - RIGHT);
}

static double down(const struct scale *y, double at)
{
    return HEIGHT - BOTTOM - (at - y->low) / (y->high - y->low) * (HEIGHT - BOTTOM - TOP);
}

/* 1, 2 or 5 times a power of ten. */
static double round_step(double span)
{
    double power = pow(10, floor(log10(span / MOST_TICKS)));
    double factor = span / MOST_TICKS / power;
    return power * (factor <= 1 ? 1 : factor <= 2 ? 2 : factor <= 5 ? 5 : 10);
}

static const char *tick_text(struct writer *w, double value)
{
    return fabs(value) >= 1e7 ? arena_format(w->arena, "%.3g", value) : figure(w, value);
}

/* A logarithmic scale over less than two octaves has too few powers of two, and gets round numbers. */
static void print_ticks(struct writer *w, const struct scale *scale, bool is_x)
{
    bool in_octaves = scale->is_logarithmic && scale->high - scale->low >= 2;
    double low = scale->is_logarithmic && !in_octaves ? exp2(scale->low) : scale->low;
    double high = scale->is_logarithmic && !in_octaves ? exp2(scale->high) : scale->high;
    double step = in_octaves ? ceil((high - low) / MOST_TICKS) : round_step(high - low);
    for (int i = 0; i <= MOST_TICKS && (ceil(low / step) + i) * step <= high; i++) {
        double tick = (ceil(low / step) + i) * step;
        double at = (is_x ? across : down)(scale, in_octaves ? tick : along(scale, tick));
        const char *label = tick_text(w, in_octaves ? exp2(tick) : tick);
        if (is_x)
            text_format(w->text, "<path class=\"grid\" d=\"M%.1f %dV%d\"/><text x=\"%.1f\" y=\"%d\">%s</text>\n", at,
                        TOP, HEIGHT - BOTTOM, at, HEIGHT - BOTTOM + 15, label);
        else
            text_format(w->text,
                        "<path class=\"grid\" d=\"M%d %.1fH%d\"/><text class=\"end\" x=\"%d\" y=\"%.1f\">%s</text>\n",
                        LEFT, at, WIDTH - RIGHT, LEFT - 4, at + 4, label);
    }
}

static void print_series(struct writer *w, const struct scale *x, const struct scale *y, const struct series *series)
{
    struct text line = {.arena = w->arena};
    struct text dots = {.arena = w->arena};
    VEC_EACH(mark, series->marks) {
        if (!can_hold(x, mark.x) || !can_hold(y, mark.y))
            continue;
        double at[] = {across(x, along(x, mark.x)), down(y, along(y, mark.y))};
        text_format(&line, "%.1f,%.1f ", at[0], at[1]);
        if (!mark.style)
            continue;
        text_format(&dots, "<circle class=\"%s\" cx=\"%.1f\" cy=\"%.1f\" r=\"4.5\"", mark.style, at[0], at[1]);
        if (mark.fill)
            text_format(&dots, " style=\"fill:%s\"", mark.fill);
        text_format(&dots, "><title>%s</title></circle>\n", escaped(w, mark.tip));
    }
    if (series->line_style)
        text_format(w->text, "<polyline class=\"%s\" points=\"%s\"/>\n", series->line_style, text_string(&line));
    text_format(w->text, "%s", text_string(&dots));
}

void print_chart(struct writer *w, const char *caption, struct scale x, struct scale y, const struct series *series,
                 int count)
{
    for (int i = 0; i < count; i++)
        VEC_EACH(mark, series[i].marks)
            if (can_hold(&x, mark.x) && can_hold(&y, mark.y)) {
                scale_include(&x, mark.x);
                scale_include(&y, mark.y);
            }
    add_margin(&x);
    add_margin(&y);
    text_format(w->text,
                "<figure><svg class=\"chart\" role=\"img\" aria-label=\"%s\" viewBox=\"0 0 %d %d\" width=\"%d\">\n",
                escaped(w, caption), WIDTH, HEIGHT, WIDTH);
    print_ticks(w, &x, true);
    print_ticks(w, &y, false);
    text_format(w->text, "<text x=\"%d\" y=\"%d\">%s</text>\n", (WIDTH + LEFT) / 2, HEIGHT - 6, escaped(w, x.title));
    text_format(w->text, "<text transform=\"translate(10 %d) rotate(-90)\">%s</text>\n", (HEIGHT - BOTTOM) / 2,
                escaped(w, y.title));
    for (int i = 0; i < count; i++)
        print_series(w, &x, &y, &series[i]);
    text_format(w->text, "</svg><figcaption>%s</figcaption></figure>\n", escaped(w, caption));
}
