/* Operators that make a picture larger or smaller: Resize, and transposed convolutions. */
#include "frontends/onnx/operators/operators.h"

#include <math.h>
#include <string.h>

/* ---- Resize. It works on one axis after another, each with a few taps whose places and weights are constants. ---- */

enum interpolation { NEAREST, LINEAR, CUBIC };
enum placing {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    CROP,
    HALF_PIXEL_FOR_NN
};
enum rounding { HALF_DOWN, HALF_UP, FLOOR, CEIL, TOWARDS_LARGER };
enum { MOST_TAPS = 256, MOST_WEIGHTS = 1 << 20, MOST_DIVISOR = 1024 };

struct resizing {
    enum interpolation mode;
    enum placing placing;
    enum rounding rounding;
    bool smooths, excludes_outside;
    double cubic, outside;
};

struct resized_axis {
    int64_t from, to;          /* extents */
    double scale, first, last; /* the last two are the part that is cropped, from 0 to 1 */
};

/* Where element i of the result lies in the data. */
static double source_of(const struct resizing *how, const struct resized_axis *axis, double i)
{
    double from = (double)axis->from, to = (double)axis->to, centred = (i + 0.5) / axis->scale - 0.5;
    switch (how->placing) {
    case HALF_PIXEL:
        return centred;
    case HALF_PIXEL_SYMMETRIC:
        return from / 2 * (1 - to / (axis->scale * from)) + centred;
    case PYTORCH_HALF_PIXEL:
        return to > 1 ? centred : 0;
    case ALIGN_CORNERS:
        return to > 1 ? i * (from - 1) / (to - 1) : 0;
    case ASYMMETRIC:
        return i / axis->scale;
    case CROP:
        return (to > 1 ? i * (axis->last - axis->first) * (from - 1) / (to - 1)
                       : (axis->last - axis->first) * (from - 1) / 2) +
               axis->first * (from - 1);
    default:
        return centred + 0.5;
    }
}

/* Runtimes find the nearest element in single precision, which decides what a near tie does. */
static double nearest_source_of(const struct resizing *how, const struct resized_axis *axis, int64_t i)
{
    float scale = (float)axis->scale;
    if (how->placing == ASYMMETRIC)
        return (float)i / scale;
    bool is_centred = how->placing == HALF_PIXEL || (how->placing == PYTORCH_HALF_PIXEL && axis->to > 1);
    return is_centred ? ((float)i + 0.5F) / scale - 0.5F : (float)source_of(how, axis, (double)i);
}

/* The element that is taken, or that lies at or before the place. */
static int64_t base_of(const struct resizing *how, const struct resized_axis *axis, int64_t i)
{
    const double half = 0.5 + 1e-6;
    double x = how->mode == NEAREST ? nearest_source_of(how, axis, i) : source_of(how, axis, (double)i);
    x = fmax(fmin(x, MAX_ELEMENTS / 2.0), -MAX_ELEMENTS / 2.0);
    enum rounding rounding = how->mode != NEAREST ? FLOOR : how->rounding;
    if (rounding == TOWARDS_LARGER)
        rounding = axis->scale < 1 ? CEIL : FLOOR;
    return (int64_t)(rounding == HALF_DOWN ? ceil(x - half)
                     : rounding == HALF_UP ? floor(x + half)
                     : rounding == FLOOR   ? floor(x)
                                           : ceil(x));
}

/* Looks for a quotient that gives every base, so that the data can stream. */
static bool find_quotient(const struct resizing *how, const struct resized_axis *axis, const struct array *bases,
                          struct axis_map *map)
{
    double slope = axis->to > 1 ? source_of(how, axis, 1) - source_of(how, axis, 0) : 0;
    double most_divisor = fmin(MOST_DIVISOR, 0x1p24 / (fmax(fabs(slope), 1) * (double)axis->to));
    for (int64_t divisor = 1; (double)divisor <= most_divisor; divisor++) {
        int64_t step = llround(slope * (double)divisor), least = -(1 << 29), most = 1 << 29;
        for (int64_t i = 0; i < axis->to && least <= most; i++) {
            int64_t low = (int64_t)array_get(bases, i) * divisor - step * i;
            least = MAX(least, low);
            most = MIN(most, low + divisor - 1);
        }
        if (least <= most) {
            *map = (struct axis_map){.from = map->from, .step = step, .offset = least, .divisor = divisor};
            return true;
        }
    }
    return false;
}

/* For each element of the result, the one that lies `shift` past its base, or else the nearest that there is. */
static struct tensor *tap_of(struct graph *g, const struct resizing *how, const struct resized_axis *axis,
                             struct tensor *a, int d, int shift)
{
    struct array bases;
    struct tensor *list = tensor_list_of(g, SL_I(32), axis->to, &bases);
    if (!list)
        return NULL;
    for (int64_t i = 0; i < axis->to; i++)
        array_set(&bases, i, value_wrap(bases.type, base_of(how, axis, i) + shift));
    struct onnx_node view = whole_view(g, a);
    struct shape shape = a->shape;
    view.boundary = BOUNDARY_REPEAT_EDGE;
    shape.dims[d] = axis->to;
    if (find_quotient(how, axis, &bases, &view.axes[d]))
        return graph_move(g, view, a, shape);
    return graph_pick_along(g, a, d, graph_along(g, graph_map(g, "max(a, 0)", TENSORS(list)), d, shape.rank));
}

static double filter_at(const struct resizing *how, double distance)
{
    double x = fabs(distance), a = how->cubic;
    if (how->mode == LINEAR)
        return fmax(1 - x, 0);
    return x <= 1 ? ((a + 2) * x - (a + 3)) * x * x + 1 : x < 2 ? a * (((x - 5) * x + 8) * x - 4) : 0;
}

static double weight_of(const struct resizing *how, const struct resized_axis *axis, int64_t i, int shift)
{
    int64_t at = base_of(how, axis, i) + shift;
    if (how->excludes_outside && (at < 0 || at >= axis->from))
        return 0;
    return filter_at(how, ((double)at - source_of(how, axis, (double)i)) * (how->smooths ? fmin(axis->scale, 1) : 1));
}

static struct tensor *interpolated(struct graph *g, const struct resizing *how, const struct resized_axis *axis,
                                   struct tensor *a, int d)
{
    double reach = ceil((how->mode == LINEAR ? 1 : 2) / (how->smooths ? fmin(axis->scale, 1) : 1));
    struct array totals, weights;
    if (2 * reach > MOST_TAPS || 2 * reach * (double)axis->to > MOST_WEIGHTS)
        return graph_error(g, "an axis needs over %d taps, or over %d weights", MOST_TAPS, MOST_WEIGHTS);
    if (!tensor_list_of(g, SL_F(64), axis->to, &totals))
        return NULL;
    double *total = totals.data;
    for (int shift = 1 - (int)reach; shift <= (int)reach; shift++)
        for (int64_t i = 0; i < axis->to; i++)
            total[i] += weight_of(how, axis, i, shift);
    struct tensor *sum = NULL;
    for (int shift = 1 - (int)reach; shift <= (int)reach; shift++) {
        struct tensor *list = tensor_list_of(g, a->type, axis->to, &weights);
        for (int64_t i = 0; list && i < axis->to; i++)
            array_set(&weights, i,
                      value_of_real(a->type, total[i] != 0 ? weight_of(how, axis, i, shift) / total[i] : 0));
        struct tensor *term =
            graph_map(g, "a * b", TENSORS(tap_of(g, how, axis, a, d, shift), graph_along(g, list, d, a->shape.rank)));
        sum = sum ? graph_map(g, "a + b", TENSORS(sum, term)) : term;
    }
    return sum;
}

/* A crop may reach outside the data. */
static struct tensor *extrapolated(struct graph *g, const struct resizing *how, const struct resized_axis *axis,
                                   struct tensor *a, int d)
{
    struct array flags;
    struct tensor *is_inside = a ? tensor_list_of(g, TYPE_BOOL, axis->to, &flags) : NULL;
    if (!is_inside)
        return NULL;
    for (int64_t i = 0; i < axis->to; i++)
        array_set(&flags, i,
                  source_of(how, axis, (double)i) >= 0 && source_of(how, axis, (double)i) <= (double)axis->from - 1);
    return graph_map(g, "b ? a : c",
                     TENSORS(a, graph_along(g, is_inside, d, a->shape.rank), tensor_scalar(g, a->type, how->outside)));
}

static struct resizing read_resizing(struct onnx_call *call, bool is_old)
{
    struct resizing how = {.placing = ASYMMETRIC, .rounding = TOWARDS_LARGER};
    how.mode = (enum interpolation)call_choice(call, "mode", (const char *const[]){"nearest", "linear", "cubic", NULL});
    if (is_old)
        return how;
    how.placing = (enum placing)call_choice(call, "coordinate_transformation_mode",
                                            (const char *const[]){"half_pixel", "half_pixel_symmetric",
                                                                  "pytorch_half_pixel", "align_corners", "asymmetric",
                                                                  "tf_crop_and_resize", "tf_half_pixel_for_nn", NULL});
    how.rounding = (enum rounding)call_choice(
        call, "nearest_mode", (const char *const[]){"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", NULL});
    how.smooths = call_int(call, "antialias", 0);
    how.excludes_outside = call_int(call, "exclude_outside", 0);
    how.cubic = call_real(call, "cubic_coeff_a", -0.75);
    how.outside = call_real(call, "extrapolation_value", 0);
    return how;
}

/* An input with `count` numbers; NULL if it is left out or empty, or after an error. */
static struct tensor *numbers_at(struct onnx_call *call, int input, const char *what, int count)
{
    struct tensor *t = call->in[input] && shape_count(&call->in[input]->shape) ? call_constant(call, input) : NULL;
    return t && call_has_count(call, what, shape_count(&t->shape), count) ? t : NULL;
}

/* The scales of the named axes, and the extents that they give. */
static bool read_extents(struct onnx_call *call, bool is_old, int count, struct resized_axis *const *named)
{
    struct graph *g = call->g;
    enum { STRETCH, NOT_LARGER };
    int policy = call_choice(call, "keep_aspect_ratio_policy",
                             (const char *const[]){"stretch", "not_larger", "not_smaller", NULL});
    const Onnx__AttributeProto *listed = is_old ? call_attribute(call, "scales") : NULL;
    struct tensor *scales = numbers_at(call, is_old ? 1 : 2, "scales", count);
    struct tensor *sizes = is_old ? NULL : numbers_at(call, 3, "sizes", count);
    if ((scales || (listed && listed->n_floats == (size_t)count)) == (sizes != NULL))
        return graph_error(g, "it needs either scales or sizes");
    double common = policy == NOT_LARGER ? INFINITY : 0;
    for (int i = 0; i < count; i++) {
        named[i]->scale = sizes    ? tensor_real(g, sizes, i) / (double)named[i]->from
                          : scales ? tensor_real(g, scales, i)
                                   : listed->floats[i];
        common = policy == NOT_LARGER ? fmin(common, named[i]->scale) : fmax(common, named[i]->scale);
    }
    for (int i = 0; i < count; i++) {
        named[i]->scale = sizes && policy != STRETCH ? common : named[i]->scale;
        double extent = named[i]->scale * (double)named[i]->from;
        extent = floor(sizes ? extent + 0.5 : (float)extent); /* so that 10 times 0.7f is 7 */
        if (!(extent >= 1 && (extent <= MOST_WEIGHTS || named[i]->scale == 1)))
            return graph_error(g, "a scale or a size leaves an axis empty, or makes it longer than %d", MOST_WEIGHTS);
        named[i]->to = named[i]->scale == 1 ? named[i]->from : (int64_t)extent;
    }
    return diag_ok(g->diag);
}

static struct tensor *import_resize(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *a = call->in[0];
    bool is_old = call->opset < 11 || strcmp(call->op->name, "Upsample") == 0;
    struct resizing how = read_resizing(call, is_old);
    struct integers given = call_ints(call, "axes");
    int rank = a->shape.rank, count = given.count < 0 ? rank : given.count;
    struct resized_axis axes[MAX_RANK] = {0}, *named[MAX_RANK];
    call_axes(call, given, rank);
    if (!call_has_types(call, how.mode == NEAREST ? TYPES_ANY : TYPES_FLOATS, TENSORS(a)) || !diag_ok(g->diag))
        return NULL;
    for (int d = 0; d < rank; d++)
        axes[d] = (struct resized_axis){a->shape.dims[d], a->shape.dims[d], 1, 0, 1};
    struct tensor *part = how.placing == CROP ? numbers_at(call, 1, "ends of the region", 2 * count) : NULL;
    for (int i = 0; i < count; i++) {
        named[i] = &axes[given.count < 0 ? i : call_axis(call, given.at[i], rank)];
        named[i]->first = part ? tensor_real(g, part, i) : 0;
        named[i]->last = part ? tensor_real(g, part, count + i) : 1;
        if (!isfinite(named[i]->first + named[i]->last))
            return graph_error(g, "the region is not finite");
    }
    if (!read_extents(call, is_old, count, named))
        return NULL;
    bool changes = part; /* as in ONNX Runtime and PyTorch, scales that keep the shape do nothing */
    for (int d = 0; d < rank; d++)
        changes |= axes[d].to != axes[d].from;
    for (int d = rank - 1; changes && a && d >= 0; d--)
        if (axes[d].scale != 1 || axes[d].first != 0 || axes[d].last != 1)
            a = how.mode == NEAREST ? tap_of(g, &how, &axes[d], a, d, 0) : interpolated(g, &how, &axes[d], a, d);
    for (int d = 0; part && d < rank; d++)
        a = extrapolated(g, &how, &axes[d], a, d);
    return a;
}

/* ---- ConvTranspose. With a stride of s, results that lie s apart use the same weights. So it is a plain convolution
 * with s times as many channels, which are then interleaved. ---- */

/* Replaces one axis by two. */
static struct tensor *split_axis(struct graph *g, struct tensor *a, int axis, int64_t inner)
{
    if (!a)
        return NULL;
    struct shape shape = {0};
    for (int d = 0; d < a->shape.rank; d++) {
        shape.dims[shape.rank++] = a->shape.dims[d] / (d == axis ? inner : 1);
        if (d == axis)
            shape.dims[shape.rank++] = inner;
    }
    return graph_reshape(g, a, shape);
}

/* Replaces an axis of the kernel by two: the taps of the convolution, and the place within a stride. */
static struct tensor *taps_by_phase(struct graph *g, struct tensor *w, int axis, const struct slide *s, int64_t stride,
                                    int64_t dilation)
{
    if (w && dilation > 1) {
        struct shape spaced = w->shape;
        spaced.dims[axis] *= dilation;
        w = graph_reshape(g, graph_pad(g, graph_new_axis(g, w, axis + 1), axis + 1, 0, dilation - 1, 0), spaced);
    }
    w = w ? graph_pad(g, w, axis, 0, s->size * stride - w->shape.dims[axis], 0) : NULL;
    return graph_reverse(g, split_axis(g, w, axis, stride), axis);
}

struct spreading {
    int rank;
    const int64_t *strides, *dilations;
    int64_t cropped[MAX_SPATIAL], extents[MAX_SPATIAL]; /* of the result: what goes from its start, and what stays */
};

static bool read_spreading(struct onnx_call *call, struct spreading *s)
{
    enum { GIVEN, SAME_UPPER, SAME_LOWER };
    const struct shape *x = &call->in[0]->shape, *w = &call->in[1]->shape;
    int rank = s->rank = x->rank - 2;
    int padding =
        call_choice(call, "auto_pad", (const char *const[]){"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", NULL});
    const int64_t *pads = window_numbers(call, "pads", 2 * rank, 0),
                  *more = window_numbers(call, "output_padding", rank, 0);
    struct integers wanted = call_ints(call, "output_shape");
    s->strides = window_numbers(call, "strides", rank, 1);
    s->dilations = window_numbers(call, "dilations", rank, 1);
    call_attribute(call, "kernel_shape");
    if (!diag_ok(call->g->diag) || (wanted.count >= 0 && wanted.count < rank))
        return graph_error(call->g, "'output_shape' needs an extent for each spatial axis");
    for (int i = 0; i < rank; i++) {
        int64_t whole = s->strides[i] * (x->dims[2 + i] - 1) + (w->dims[2 + i] - 1) * s->dilations[i] + 1 + more[i];
        bool is_same = padding == SAME_UPPER || padding == SAME_LOWER;
        s->extents[i] = wanted.count >= 0 ? wanted.at[wanted.count - rank + i]
                        : is_same         ? MIN(x->dims[2 + i] * s->strides[i], whole)
                                          : whole - pads[i] - pads[rank + i];
        if (s->extents[i] < 1 || s->extents[i] > MAX_ELEMENTS || whole > MAX_ELEMENTS)
            return graph_error(call->g, "its result would be empty, or too long");
        int64_t excess = MAX(whole - s->extents[i], 0);
        s->cropped[i] = wanted.count < 0 && !is_same ? pads[i]
                        : padding == SAME_UPPER      ? excess / 2
                                                     : excess - excess / 2;
    }
    return true;
}

static struct tensor *import_conv_transpose(struct onnx_call *call)
{
    struct graph *g = call->g;
    struct tensor *x = call->in[0], *w = call->in[1], *bias = call->in[2];
    struct onnx_node conv = {.kind = NODE_CONV, .groups = call_int(call, "group", 1)};
    struct spreading s = {0};
    if (!call_has_rank(call, x, 3, 2 + MAX_SPATIAL) || !call_has_rank(call, w, x->shape.rank, x->shape.rank) ||
        !read_spreading(call, &s))
        return NULL;
    if (conv.groups < 1 || x->shape.dims[1] % conv.groups || w->shape.dims[0] != x->shape.dims[1] ||
        !shape_count(&w->shape))
        return graph_error(g, "weights of the shape %s do not fit data of the shape %s",
                           shape_text(g->arena, &w->shape), shape_text(g->arena, &x->shape));
    int rank = conv.window.rank = s.rank, by_channel[MAX_RANK] = {0, 2}, by_place[MAX_RANK] = {0, 1};
    int64_t channels = w->shape.dims[1] * conv.groups, inputs = x->shape.dims[1] / conv.groups;
    struct shape kernel = {2 + rank, {channels, inputs}}, sums = {2 + rank, {x->shape.dims[0], channels}};
    struct shape apart = {2 + 2 * rank, {x->shape.dims[0], channels}}, joined = sums;
    by_channel[2 + rank] = 1;
    for (int i = rank - 1; i >= 0 && w; i--) {
        int64_t taps = (w->shape.dims[2 + i] - 1) * s.dilations[i] / s.strides[i] + 1;
        int64_t places = ceil_div(s.cropped[i] + s.extents[i], s.strides[i]);
        conv.window.axes[i] = (struct slide){taps, 1, 1, taps - 1, MAX(places - x->shape.dims[2 + i], 0)};
        w = taps_by_phase(g, w, 2 + i, &conv.window.axes[i], s.strides[i], s.dilations[i]);
        if (w) /* which keeps the product in range */
            sums.dims[1] = kernel.dims[0] *= s.strides[i];
        kernel.dims[2 + i] = taps;
        sums.dims[2 + i] = apart.dims[2 + rank + i] = places;
        apart.dims[2 + i] = s.strides[i];
        joined.dims[2 + i] = places * s.strides[i];
        by_channel[2 + i] = 4 + 2 * i;
        by_channel[3 + rank + i] = 3 + 2 * i;
        by_place[2 + 2 * i] = 2 + rank + i;
        by_place[3 + 2 * i] = 2 + i;
    }
    w = graph_reshape(g, graph_transpose(g, split_axis(g, w, 0, inputs), by_channel), kernel);
    struct tensor *y = graph_reshape(g, graph_conv(g, conv, x, w, sums), apart);
    y = graph_reshape(g, graph_transpose(g, y, by_place), joined);
    for (int i = 0; i < rank; i++)
        y = graph_slice(g, y, 2 + i, s.cropped[i], s.extents[i]);
    if (y)
        y->is_blocked = true;
    if (!y || !bias || !call_has_count(call, "biases", shape_count(&bias->shape), channels))
        return bias ? NULL : y;
    return graph_sum(g, y, graph_along(g, bias, 1, 2 + rank));
}

const struct onnx_operator resizing_operators[] = {
    {"Resize", 1, 4, TYPES_WIDENED, .import = import_resize},
    {"Upsample", 1, 2, TYPES_WIDENED, .import = import_resize},
    {"ConvTranspose", 2, 3, TYPES_FLOATS, .import = import_conv_transpose},
    {0},
};
