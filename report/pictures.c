/* Shows the first frame's inputs and outputs: a picture where there are two dimensions, else a curve or a number. */
#include "report/html.h"
#include "sim/data/data.h"

#include <math.h>

enum { LARGEST_SIDE = 440, SHOWN_SIDE = 300, MOST_SAMPLES = 512 };

static void print_base64(struct text *text, const uint8_t *bytes, size_t size)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = at; i < at + 3; i++)
            group = group << 8 | (i < size ? bytes[i] : 0);
        for (size_t i = 0; i < 4; i++)
            text_append(text, at + i <= size ? &DIGITS[group >> (18 - 6 * i) & 63] : "=", 1);
    }
}

/* Shows an array's first plane. Three or four channels are shown as colour; otherwise the first is shown as grey. */
static void print_picture(struct writer *w, const struct array *array, int64_t channels, const int64_t *sides,
                          const char *caption)
{
    struct scale values = {0};
    int64_t step = ceil_div(MAX(sides[0], sides[1]), LARGEST_SIDE);
    struct array shown = {SL_U(8),
                          3,
                          {channels == 3 || channels == 4 ? 3 : 1, ceil_div(sides[0], step), ceil_div(sides[1], step)},
                          .data = NULL};
    shown.data = arena_alloc(w->arena, data_bytes(&shown));
    for (int64_t at = 0; at < channels * sides[0] * sides[1]; at++)
        scale_include(&values, data_real_at(array, at));
    if (type_equal(array->type, SL_U(8)))
        values = (struct scale){.high = 255};
    for (int64_t at = 0; at < array_count(&shown); at++) {
        int64_t pixel = at / shown.extents[0];
        int64_t from =
            (pixel / shown.extents[1] * sides[0] + pixel % shown.extents[1]) * step * channels + at % shown.extents[0];
        double share = (data_real_at(array, from) - values.low) / (values.high - values.low);
        array_set(&shown, at, (uint64_t)lround(255 * fmin(fmax(share, 0), 1)));
    }
    struct file_contents png;
    if (!data_encode(w->arena, w->design->algorithm->diag, "picture.png", &shown, &png))
        return;
    int64_t zoom = MAX(SHOWN_SIDE / MAX(shown.extents[1], shown.extents[2]), 1);
    text_format(w->text, "<figure><img alt=\"%s\" width=\"%lld\" src=\"data:image/png;base64,", escaped(w, caption),
                (long long)shown.extents[1] * zoom);
    print_base64(w->text, png.data, png.size);
    text_format(w->text, "\"><figcaption>%s; from %s (black) to %s</figcaption></figure>\n", escaped(w, caption),
                figure(w, values.low), figure(w, values.high));
}

static void print_curve(struct writer *w, const struct array *array, int64_t channels, const char *caption)
{
    enum { MOST_CURVES = 2 };
    struct series curves[MOST_CURVES] = {{.line_style = "line"}, {.line_style = "other"}};
    int64_t count = array_count(array) / channels;
    for (int c = 0; c < MIN(channels, MOST_CURVES); c++)
        for (int64_t at = 0; at < count; at += ceil_div(count, MOST_SAMPLES))
            VEC_PUSH(w->arena, curves[c].marks, {.x = (double)at, .y = data_real_at(array, at * channels + c)});
    print_chart(w, caption, (struct scale){.title = "index"}, (struct scale){.title = "value"}, curves, MOST_CURVES);
}

static void print_list(struct writer *w, const sl_func *func, const struct array *array)
{
    int64_t count = array_count(array) / list_columns(func);
    const char *caption =
        arena_format(w->arena, "list %s: %s, %lld of at most %lld entries", func->name,
                     type_name(w->arena, array->type), (long long)count, (long long)func->list.capacity);
    if (count > 1)
        print_curve(w, array, list_columns(func), caption);
    else
        text_format(w->text, "<figure><figcaption>%s</figcaption></figure>\n", escaped(w, caption));
}

static void print_buffer(struct writer *w, const char *role, const sl_func *func, const struct array *array)
{
    if (func->list.capacity) {
        print_list(w, func, array);
        return;
    }
    int64_t channels = MAX(func_channels(func), 1);
    int64_t sides[MAX_RANK];
    int rank = 0;
    for (int d = func_channels(func) ? 1 : 0; d < array->rank; d++)
        if (array->extents[d] > 1)
            sides[rank++] = array->extents[d];
    const char *caption = arena_format(w->arena, "%s %s: %s, %s%s", role, func->name, type_name(w->arena, array->type),
                                       data_extents_text(w->arena, array), rank > 2 ? ", the first plane" : "");
    if (rank >= 2)
        print_picture(w, array, channels, sides, caption);
    else if (array_count(array) > 1)
        print_curve(w, array, rank ? channels : 1, caption);
    else
        text_format(w->text, "<figure><b>%s</b><figcaption>%s %s</figcaption></figure>\n",
                    escaped(w, value_text(w->arena, array->type, array_get(array, 0))), role, escaped(w, func->name));
}

void print_pictures(struct writer *w)
{
    const sl_pipeline *p = w->design->algorithm;
    open_section(w, "pictures", "Inputs and outputs");
    for (int i = 0; i < p->inputs.count; i++)
        print_buffer(w, "input", p->inputs.at[i], &w->page->inputs[i]);
    for (int i = 0; i < p->outputs.count; i++)
        print_buffer(w, "output", p->outputs.at[i], &w->page->outputs[i]);
}
