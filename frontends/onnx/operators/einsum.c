/* Einsum, as a matrix product of its first two operands, then of that and the third, and so on. */
#include "frontends/onnx/operators/operators.h"

#include <ctype.h>
#include <string.h>

/* A label is a letter's code, or for an axis under the ellipsis its distance from the last of those. */
enum { LABEL_COUNT = 128, MOST_OPERANDS = 16 };

struct labels {
    int count;
    int at[MAX_RANK];
};

/* An operand whose axes have different labels, and no extent of 1. */
struct factor {
    struct tensor *tensor;
    struct labels labels;
};

struct equation {
    struct graph *g;
    int64_t extents[LABEL_COUNT];
    int uses[LABEL_COUNT]; /* by the result, and by the operands that are still to be multiplied */
};

static int place_of(const struct labels *labels, int label)
{
    for (int d = 0; d < labels->count; d++)
        if (labels->at[d] == label)
            return d;
    return -1;
}

static bool append(struct graph *g, struct labels *labels, int label)
{
    if (labels->count == MAX_RANK)
        return graph_error(g, "it needs over %d dimensions", MAX_RANK);
    labels->at[labels->count++] = label;
    return true;
}

/* Reads up to a comma or an arrow. The ellipsis stands for `hidden` axes, or if that is negative for all that `rank`
 * leaves. */
static bool read_labels(struct graph *g, const char **text, int rank, int hidden, struct labels *labels)
{
    size_t length = strcspn(*text, ",-");
    const char *end = *text + length, *dots = strstr(*text, "...");
    *labels = (struct labels){0};
    while (*text < end) {
        if (*text == dots) {
            for (int back = hidden < 0 ? rank - (int)length + 3 : hidden; back > 0; back--)
                append(g, labels, back - 1);
            *text += 3;
        } else if (!isalpha((unsigned char)**text) || **text & 0x80 || !append(g, labels, *(*text)++)) {
            return graph_error(g, "its equation may hold letters, commas, one '...' in each term, and '->'");
        }
    }
    return diag_ok(g->diag);
}

static struct shape shape_of(const struct equation *e, const struct labels *labels)
{
    struct shape shape = {labels->count, {0}};
    for (int d = 0; d < labels->count; d++)
        shape.dims[d] = e->extents[labels->at[d]];
    return shape;
}

/* A view of the factor with its axes in that order. Axes that share a label give their diagonal. */
static struct tensor *arranged(const struct equation *e, struct factor f, const struct labels *order)
{
    if (!f.tensor ||
        (order->count == f.labels.count && memcmp(order->at, f.labels.at, sizeof(int) * (size_t)order->count) == 0))
        return f.tensor;
    struct onnx_node view = whole_view(e->g, f.tensor);
    for (int d = 0; d < f.labels.count; d++)
        view.axes[d].from = f.tensor->shape.dims[d] == 1 ? -1 : place_of(order, f.labels.at[d]);
    return graph_move(e->g, view, f.tensor, shape_of(e, order));
}

static struct factor plain_factor(const struct equation *e, struct factor given)
{
    struct labels kept = {0};
    for (int d = 0; d < given.labels.count; d++)
        if (given.tensor->shape.dims[d] != 1 && place_of(&kept, given.labels.at[d]) < 0)
            kept.at[kept.count++] = given.labels.at[d];
    return (struct factor){arranged(e, given, &kept), kept};
}

/* Sums over the labels that neither `other` nor anything later has. */
static struct factor summed(const struct equation *e, struct factor f, const struct labels *other)
{
    struct labels kept = {0};
    uint32_t axes = 0;
    for (int d = 0; d < f.labels.count; d++)
        if (e->uses[f.labels.at[d]] || place_of(other, f.labels.at[d]) >= 0)
            kept.at[kept.count++] = f.labels.at[d];
        else
            axes |= 1U << d;
    return axes ? (struct factor){graph_reshape(e->g, graph_reduce(e->g, FOLD_SUM, f.tensor, axes), shape_of(e, &kept)),
                                  kept}
                : f;
}

/* The labels of the parts, in order. Each part's extents multiply to one of the shape's. */
static struct labels joined(const struct equation *e, const struct labels *const parts[3], struct shape *shape)
{
    struct labels all = {0};
    *shape = (struct shape){3, {1, 1, 1}};
    for (int i = 0; i < 3; i++)
        for (int d = 0; d < parts[i]->count && append(e->g, &all, parts[i]->at[d]); d++)
            shape->dims[i] *= e->extents[parts[i]->at[d]];
    return all;
}

static struct factor product(const struct equation *e, struct factor a, struct factor b)
{
    struct labels stack = {0}, rows = {0}, inner = {0}, columns = {0};
    a = summed(e, a, &b.labels);
    b = summed(e, b, &a.labels);
    for (int d = 0; d < a.labels.count; d++) {
        int label = a.labels.at[d];
        append(e->g, place_of(&b.labels, label) < 0 ? &rows : e->uses[label] ? &stack : &inner, label);
    }
    for (int d = 0; d < b.labels.count; d++)
        if (place_of(&a.labels, b.labels.at[d]) < 0)
            append(e->g, &columns, b.labels.at[d]);
    struct tensor *sides[2];
    struct shape shape;
    for (int i = 0; i < 2; i++) {
        struct labels order =
            joined(e, (const struct labels *const[]){&stack, i ? &inner : &rows, i ? &columns : &inner}, &shape);
        sides[i] = graph_reshape(e->g, arranged(e, i ? b : a, &order), shape);
        sides[i] = stack.count ? sides[i] : graph_part(e->g, sides[i], 0, 0);
    }
    struct factor y = {.labels = joined(e, (const struct labels *const[]){&stack, &rows, &columns}, &shape)};
    y.tensor = graph_reshape(e->g, graph_matmul(e->g, sides[0], sides[1]), shape_of(e, &y.labels));
    return y;
}

static bool note_extents(struct equation *e, struct factor f)
{
    if (f.labels.count != f.tensor->shape.rank)
        return graph_error(e->g, "its equation does not fit the shape %s", shape_text(e->g->arena, &f.tensor->shape));
    for (int d = 0; d < f.labels.count; d++) {
        int64_t *extent = &e->extents[f.labels.at[d]], own = f.tensor->shape.dims[d];
        if (e->uses[f.labels.at[d]]++ && *extent != own && *extent != 1 && own != 1)
            return graph_error(e->g, "one label has the extents %lld and %lld", (long long)*extent, (long long)own);
        *extent = own == 1 && e->uses[f.labels.at[d]] > 1 ? *extent : own;
    }
    return true;
}

/* With no arrow, the result has the ellipsis, and then the letters that stand once. */
static bool read_result(struct equation *e, const char *text, struct labels *result)
{
    int hidden = 0;
    while (hidden < MAX_RANK && e->uses[hidden])
        hidden++;
    const char *rest = *text ? text + 2 : "...";
    if ((*text && strncmp(text, "->", 2) != 0) || !read_labels(e->g, &rest, 0, hidden, result) || *rest)
        return graph_error(e->g, "its equation needs one term for each input");
    for (int label = MAX_RANK; !*text && label < LABEL_COUNT; label++)
        if (e->uses[label] == 1)
            append(e->g, result, label);
    for (int d = 0; d < result->count; d++)
        if (!e->uses[result->at[d]] || place_of(result, result->at[d]) != d)
            return graph_error(e->g, "a label of its result stands twice, or in no input");
    return diag_ok(e->g->diag);
}

static struct tensor *import_einsum(struct onnx_call *call)
{
    struct equation e = {.g = call->g};
    struct text plain = {.arena = e.g->arena};
    for (const char *c = call_text(call, "equation"); c && *c; c++)
        text_append(&plain, c, *c != ' ');
    const char *text = text_string(&plain);
    struct factor factors[MOST_OPERANDS] = {0};
    struct labels result = {0};
    for (int i = 0; i < call->input_count; i++) {
        factors[i].tensor = call->in[i];
        if (!call->in[i] || (i > 0 && *text++ != ','))
            return graph_error(e.g, "its equation needs one term for each input");
        if (!read_labels(e.g, &text, call->in[i]->shape.rank, -1, &factors[i].labels) || !note_extents(&e, factors[i]))
            return NULL;
    }
    if (!read_result(&e, text, &result))
        return NULL;
    memset(e.uses, 0, sizeof e.uses);
    for (int i = 0; i <= call->input_count; i++) {
        if (i < call->input_count)
            factors[i] = plain_factor(&e, factors[i]);
        const struct labels *labels = i < call->input_count ? &factors[i].labels : &result;
        for (int d = 0; i > 0 && d < labels->count; d++)
            e.uses[labels->at[d]]++;
    }
    struct factor y = factors[0];
    for (int i = 1; i < call->input_count; i++) {
        for (int d = 0; d < factors[i].labels.count; d++)
            e.uses[factors[i].labels.at[d]]--;
        y = product(&e, y, factors[i]);
    }
    return graph_cast(e.g, arranged(&e, summed(&e, y, &result), &result), call->in[0]->type);
}

const struct onnx_operator einsum_operators[] = {
    {"Einsum", 1, MOST_OPERANDS, TYPES_NUMBERS, .import = import_einsum},
    {0},
};
