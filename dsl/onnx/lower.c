/* From nodes to functions. A layer and the maps that follow it become one function, and views become its indices. */
#include "dsl/onnx/graph.h"
#include "dsl/parser.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NAME = 48, DEEPEST_INLINING = 24 };

/* How a tensor is held. */
struct holder {
    struct tensor *tensor;
    sl_func *func; /* NULL where it is an expression in its reader, or a constant that nothing has read yet */
    int rank, axes[MAX_RANK]; /* the tensor's axis for each of the function's dimensions */
    bool is_input, is_output, is_inlined, is_weights;
    int reads, depth;
    bool reduces; /* its expression holds a reduction */
    const char *port_name;
    struct holder *bounded; /* a copy, for another boundary rule */
};

struct lowering {
    struct graph *g;
    struct arena *arena;
    sl_pipeline *p;
    struct map holders, names;
    bool is_for_interpreter; /* ports are in ONNX's order, and constants are further inputs in place of tables */
    tensor_list constants;
    struct product_layer layer; /* of the function being defined */
    layer_list layers;
};

/* An index for each axis. */
struct point {
    sl_expr *at[MAX_RANK];
};

static sl_expr *read_at(struct lowering *l, struct tensor *t, const struct point *point);

const char *plain_name(struct arena *arena, struct map *taken, const char *name)
{
    struct text text = {.arena = arena};
    for (const char *c = name ? name : ""; *c; c++)
        if (isalnum((unsigned char)*c) || *c == '_' || (text.length && text.data[text.length - 1] != '_'))
            text_append(&text, isalnum((unsigned char)*c) ? c : "_", 1);
    const char *tail = text_string(&text) + (text.length > LONGEST_NAME ? text.length - LONGEST_NAME : 0);
    const char *stem = arena_format(arena, "%s%s", isalpha((unsigned char)*tail) || *tail == '_' ? "" : "t", tail);
    void **last = map_slot(arena, taken, stem, strlen(stem));
    int *count = *last ? *last : (*last = NEW(arena, int));
    return ++*count == 1
               ? stem
               : plain_name(arena, taken,
                            arena_format(arena, "%s_%d", stem + MAX((int)strlen(stem) + 8 - LONGEST_NAME, 0), *count));
}

static int by_id(const void *a, const void *b)
{
    return (*(struct node *const *)a)->id - (*(struct node *const *)b)->id;
}

node_list part_nodes(struct arena *arena, const struct part *part)
{
    struct map seen = {0};
    node_list nodes = {0};
    VEC_EACH(t, part->inputs)
        *map_slot(arena, &seen, &t, sizeof t) = t;
    VEC_EACH(t, part->outputs) {
        *map_slot(arena, &seen, &t, sizeof t) = t;
        VEC_PUSH(arena, nodes, t->producer);
    }
    VEC_EACH(node, nodes)
        VEC_EACH(t, node->inputs) {
            void **slot = map_slot(arena, &seen, &t, sizeof t);
            if (!*slot && !t->is_constant)
                VEC_PUSH(arena, nodes, t->producer);
            *slot = t;
        }
    if (nodes.count)
        qsort(nodes.at, (size_t)nodes.count, sizeof *nodes.at, by_id);
    return nodes;
}

/* ---- Layouts ---- */

static struct holder *holder_of(struct lowering *l, struct tensor *t)
{
    void **slot = map_slot(l->arena, &l->holders, &t, sizeof t);
    if (!*slot)
        *slot = arena_copy(l->arena, &(struct holder){.tensor = t}, sizeof(struct holder));
    return *slot;
}

static const char *axis_name(struct arena *arena, int axis, int rank)
{
    static const char *const spatial[] = {"x", "y", "z"};
    if (axis < 2)
        return axis == 0 && rank > 1 ? "n" : "c";
    return rank - 1 - axis < COUNT_OF(spatial) ? spatial[rank - 1 - axis] : arena_format(arena, "d%d", axis);
}

/* Innermost are the last axes; but before them the channels of a blocked tensor, and both kinds of a layer's weights.
 * Only ports keep axes of extent 1. */
static void lay_out(struct lowering *l, struct holder *h)
{
    const struct tensor *t = h->tensor;
    bool is_port = h->is_input || h->is_output, is_plain = is_port && l->is_for_interpreter;
    uint32_t first = is_plain ? 0 : h->is_weights ? 3 : t->is_blocked ? 2 : 0;
    for (int d = 0; d < MIN(t->shape.rank, 2); d++)
        if (first >> d & 1 && (is_port || t->shape.dims[d] > 1))
            h->axes[h->rank++] = d;
    for (int d = t->shape.rank - 1; d >= 0; d--)
        if (!(first >> d & 1) && (is_port || t->shape.dims[d] > 1))
            h->axes[h->rank++] = d;
}

static sl_expr **extents_of(struct lowering *l, const struct holder *h)
{
    sl_expr **extents = NEW_ARRAY(l->arena, sl_expr *, MAX_RANK);
    for (int d = 0; d < h->rank; d++)
        extents[d] = sl_int(l->p, h->tensor->shape.dims[h->axes[d]]);
    return extents;
}

static const char *name_for(struct lowering *l, const struct holder *h)
{
    return h->port_name ? h->port_name : plain_name(l->arena, &l->names, h->tensor->name);
}

static void set_file_dims(const struct holder *h)
{
    for (int d = 0; h->func && d < h->rank; d++) {
        h->func->file_dims[h->rank - 1 - h->axes[d]] = d;
        h->func->has_file_dims |= h->axes[d] != h->rank - 1 - d;
    }
}

static void declare_input(struct lowering *l, struct holder *h)
{
    h->is_input = true;
    lay_out(l, h);
    h->func = sl_new_input(l->p, name_for(l, h), h->tensor->type, h->rank, extents_of(l, h));
    set_file_dims(h);
}

static void declare_table(struct lowering *l, struct holder *h)
{
    const struct tensor *t = h->tensor;
    lay_out(l, h);
    int64_t count = shape_count(&t->shape);
    size_t bytes = (size_t)type_bytes(t->type);
    char *items = arena_alloc(l->arena, (size_t)count * bytes);
    int64_t strides[MAX_RANK];
    for (int d = 0; d < h->rank; d++)
        strides[d] = shape_span(&t->shape, h->axes[d] + 1, t->shape.rank);
    for (int64_t i = 0; i < count; i++) {
        int64_t from = 0, rest = i;
        for (int d = 0; d < h->rank; rest /= t->shape.dims[h->axes[d++]])
            from += rest % t->shape.dims[h->axes[d]] * strides[d];
        memcpy(items + (size_t)i * bytes, (const char *)t->data + (size_t)from * bytes, bytes);
    }
    h->func = sl_new_table(l->p, name_for(l, h), t->type, (sl_data){items, t->type.kind, bytes, (size_t)count}, h->rank,
                           extents_of(l, h));
}

/* Starts the function of a holder, and gives the point that its variables stand for. */
static struct point begin_function(struct lowering *l, struct holder *h, sl_expr **vars)
{
    const struct shape *shape = &h->tensor->shape;
    struct point point;
    lay_out(l, h);
    for (int d = 0; d < shape->rank; d++)
        point.at[d] = sl_int(l->p, 0);
    for (int d = 0; d < h->rank; d++) {
        vars[d] = sl_var(l->p, axis_name(l->arena, h->axes[d], shape->rank));
        if (shape->dims[h->axes[d]] > 1)
            point.at[h->axes[d]] = vars[d];
    }
    h->func = sl_new_func(l->p, name_for(l, h));
    return point;
}

/* ---- Reading ---- */

static sl_expr *literal(struct lowering *l, sl_type type, uint64_t value)
{
    sl_pipeline *p = l->p;
    return sl_cast(p, type, type.kind == SL_FLOAT ? sl_double(p, value_real(type, value)) : sl_uint(p, value));
}

static sl_expr *read_holder(struct lowering *l, const struct holder *h, const struct point *point)
{
    sl_expr *indices[MAX_RANK];
    for (int d = 0; d < h->rank; d++)
        indices[d] = point->at[h->axes[d]];
    return sl_read(l->p, h->func, h->rank, indices);
}

static bool has_axis(const struct holder *h, int axis)
{
    for (int d = 0; d < h->rank; d++)
        if (h->axes[d] == axis)
            return true;
    return false;
}

/* A function has one boundary rule, so a tensor that is read under another, or that has no function, gets a copy. */
static struct holder *bounded_holder(struct lowering *l, struct tensor *t, enum boundary boundary, uint64_t fill)
{
    struct holder *h = holder_of(l, t);
    while (h->bounded && !(h->func && h->func->boundary == boundary && h->func->boundary_value == fill))
        h = h->bounded;
    if (h->func && h->func->boundary == boundary && h->func->boundary_value == fill)
        return h;
    if (!h->func || h->func->boundary != BOUNDARY_NONE) {
        h = h->bounded = arena_copy(l->arena, &(struct holder){.tensor = t}, sizeof *h);
        sl_expr *vars[MAX_RANK];
        struct point point = begin_function(l, h, vars);
        sl_define(l->p, h->func, h->rank, vars, read_at(l, t, &point));
    }
    if (h->rank)
        sl_set_boundary(l->p, h->func, (sl_boundary_mode)boundary,
                        boundary == BOUNDARY_CONSTANT ? literal(l, t->type, fill) : NULL, h->rank, extents_of(l, h));
    return h;
}

/* `may_leave` has a bit for each axis along which the point can lie outside the tensor. */
static sl_expr *read_bounded(struct lowering *l, struct tensor *t, const struct point *point, uint32_t may_leave,
                             enum boundary boundary, uint64_t fill)
{
    if (!may_leave)
        return read_at(l, t, point);
    const struct holder *h = bounded_holder(l, t, boundary, fill);
    sl_expr *value = read_holder(l, h, point);
    for (int axis = 0; axis < t->shape.rank && boundary == BOUNDARY_CONSTANT; axis++)
        if (may_leave >> axis & 1 && !has_axis(h, axis))
            value = sl_select(l->p, sl_eq(l->p, point->at[axis], sl_int(l->p, 0)), value, literal(l, t->type, fill));
    return value;
}

/* `point` is one of a tensor of `rank` axes, to which `t` is broadcast. */
static struct point broadcast(struct lowering *l, const struct tensor *t, const struct point *point, int rank)
{
    struct point own;
    for (int d = 0; d < t->shape.rank; d++)
        own.at[d] = t->shape.dims[d] == 1 ? sl_int(l->p, 0) : point->at[d + rank - t->shape.rank];
    return own;
}

static sl_expr *times(struct lowering *l, sl_expr *a, int64_t factor)
{
    return factor == 1 ? a : sl_mul(l->p, a, sl_int(l->p, factor));
}

static sl_expr *plus(struct lowering *l, sl_expr *a, int64_t term)
{
    return term == 0 ? a : sl_add(l->p, a, sl_int(l->p, term));
}

static sl_expr *over(struct lowering *l, sl_expr *a, int64_t divisor)
{
    return divisor == 1 ? a : sl_div(l->p, a, sl_int(l->p, divisor));
}

/* ---- Reductions ---- */

/* The reduction variables of one node, innermost first. An extent of 1 needs none. */
struct loops {
    int count;
    int axes[MAX_RANK]; /* of the input */
};

static sl_expr *new_loop(struct lowering *l, struct loops *loops, const struct tensor *x, int axis, int64_t extent)
{
    if (extent == 1)
        return sl_int(l->p, 0);
    const char *along = axis_name(l->arena, axis, x->shape.rank);
    const char *name = strcmp(along, "c") == 0 ? "k" : arena_format(l->arena, "k%s", along);
    loops->axes[loops->count++] = axis;
    VEC_PUSH(l->arena, l->layer.rvars, name);
    return sl_new_rvar(l->p, name, sl_int(l->p, 0), sl_int(l->p, extent));
}

static sl_expr *reduce(struct lowering *l, enum fold reduction, const struct loops *loops, sl_expr *term)
{
    static sl_expr *(*const builders[])(sl_pipeline *, sl_expr *) = {sl_sum, sl_minimum, sl_maximum, sl_argmin,
                                                                     sl_argmax};
    return loops->count ? builders[reduction](l->p, term) : term;
}

static sl_expr *window_index(struct lowering *l, const struct node *node, const struct point *point, int i,
                             sl_expr *tap)
{
    const struct slide *s = &node->window.axes[i];
    sl_expr *index = times(l, tap, s->dilation);
    if (node->output->shape.rank > 2)
        index = sl_add(l->p, times(l, point->at[2 + i], s->stride), index);
    return plus(l, index, -s->before);
}

/* Reads the first input under the window, in `channel`. The spatial axes of `taps` get the window's variables. */
static sl_expr *read_window(struct lowering *l, const struct node *node, const struct point *point, sl_expr *channel,
                            struct loops *loops, struct point *taps)
{
    struct tensor *x = node->inputs.at[0];
    struct point at = {{point->at[0], channel}};
    uint32_t may_leave = 0;
    for (int i = node->window.rank - 1; i >= 0; i--) {
        const struct slide *s = &node->window.axes[i];
        int64_t positions = node->output->shape.rank > 2 ? node->output->shape.dims[2 + i] : 1;
        taps->at[2 + i] = new_loop(l, loops, x, 2 + i, s->size);
        at.at[2 + i] = window_index(l, node, point, i, taps->at[2 + i]);
        if (s->before || (positions - 1) * s->stride + (s->size - 1) * s->dilation >= x->shape.dims[2 + i])
            may_leave |= 4U << i;
    }
    return read_bounded(l, x, &at, may_leave, BOUNDARY_CONSTANT, node->fill);
}

static sl_expr *sum_of_products(struct lowering *l, const struct node *node, int lane_axis, const struct loops *loops,
                                sl_expr *a, sl_expr *b)
{
    const struct tensor *y = node->output;
    l->layer.channels = y->shape.dims[lane_axis];
    l->layer.lane_var = l->layer.channels > 1 ? axis_name(l->arena, lane_axis, y->shape.rank) : NULL;
    l->layer.products = node_products(node);
    l->layer.terms = l->layer.products / shape_count(&y->shape);
    return reduce(l, FOLD_SUM, loops, sl_mul(l->p, sl_cast(l->p, y->type, a), sl_cast(l->p, y->type, b)));
}

static sl_expr *conv_value(struct lowering *l, const struct node *node, const struct point *point)
{
    struct tensor *weights = node->inputs.at[1];
    const int64_t *dims = weights->shape.dims;
    struct loops loops = {0};
    struct point taps = {{point->at[1], new_loop(l, &loops, node->inputs.at[0], 1, dims[1])}};
    sl_expr *channel = taps.at[1];
    if (node->groups > 1)
        channel = sl_add(l->p, times(l, over(l, point->at[1], dims[0] / node->groups), dims[1]), channel);
    sl_expr *data = read_window(l, node, point, channel, &loops, &taps);
    sl_expr *sum = sum_of_products(l, node, 1, &loops, data, read_at(l, weights, &taps));
    return node->inputs.count > 2 ? sl_add(l->p, sum, read_at(l, node->inputs.at[2], &taps)) : sum;
}

static sl_expr *matmul_value(struct lowering *l, const struct node *node, const struct point *point)
{
    struct tensor *a = node->inputs.at[0], *b = node->inputs.at[1];
    int rank = node->output->shape.rank;
    struct point row = broadcast(l, a, point, rank), column = broadcast(l, b, point, rank);
    struct loops loops = {0};
    row.at[a->shape.rank - 1] = column.at[b->shape.rank - 2] =
        new_loop(l, &loops, a, 1, b->shape.dims[b->shape.rank - 2]);
    sl_expr *left = read_at(l, a, &row);
    return sum_of_products(l, node, rank - 1, &loops, left, read_at(l, b, &column));
}

/* The place of the best element in the whole input. */
static sl_expr *pool_index(struct lowering *l, const struct node *node, const struct point *point,
                           const struct loops *loops, sl_expr *best)
{
    const struct shape *in = &node->inputs.at[0]->shape;
    sl_expr *index = sl_add(l->p, times(l, point->at[0], in->dims[1]), point->at[1]);
    for (int step = 0; step < node->window.rank; step++) {
        int i = node->is_column_major ? node->window.rank - 1 - step : step;
        sl_expr *tap = sl_int(l->p, 0);
        for (int loop = 0; loop < loops->count; loop++)
            tap = loops->axes[loop] == 2 + i ? sl_element(l->p, best, loop) : tap;
        index = sl_add(l->p, times(l, index, in->dims[2 + i]), window_index(l, node, point, i, tap));
    }
    return index;
}

static sl_expr *pool_value(struct lowering *l, const struct node *node, const struct point *point)
{
    struct loops loops = {0};
    struct point taps;
    sl_expr *data = read_window(l, node, point, point->at[1], &loops, &taps);
    if (node->reduction == FOLD_ARGMAX)
        return pool_index(l, node, point, &loops, reduce(l, FOLD_ARGMAX, &loops, data));
    return reduce(l, node->reduction, &loops, sl_cast(l->p, node->output->type, data));
}

static sl_expr *reduce_value(struct lowering *l, const struct node *node, const struct point *point)
{
    struct tensor *x = node->inputs.at[0];
    struct loops loops = {0};
    struct point at = *point;
    /* In the order in which the data arrives. */
    bool channels_first = x->is_blocked && node->output->shape.dims[1] == 1;
    if (channels_first)
        at.at[1] = new_loop(l, &loops, x, 1, x->shape.dims[1]);
    for (int d = x->shape.rank - 1; d >= 0; d--)
        if (node->output->shape.dims[d] == 1 && !(d == 1 && channels_first))
            at.at[d] = new_loop(l, &loops, x, d, x->shape.dims[d]);
    sl_expr *data = read_at(l, x, &at);
    if (node->reduction < FOLD_ARGMIN)
        return reduce(l, node->reduction, &loops, sl_cast(l->p, node->output->type, data));
    return loops.count ? sl_element(l->p, reduce(l, node->reduction, &loops, data), 0) : sl_int(l->p, 0);
}

/* ---- Other nodes ---- */

/* The functions are hidden meanwhile, since a tensor called `max` or `exp` would hide the built-in. */
static sl_expr *map_value(struct lowering *l, const struct node *node, const struct point *point)
{
    sl_expr *operands[MAX_INPUTS];
    VEC_EACH(input, node->inputs) {
        struct point at = broadcast(l, input, point, node->output->shape.rank);
        operands[input_at] = read_at(l, input, &at);
    }
    for (int i = 0; i < node->inputs.count; i++)
        sl_bind(l->p, (char[]){(char)('a' + i), 0}, operands[i]);
    struct map funcs = builder_of(l->p)->funcs;
    builder_of(l->p)->funcs = (struct map){0};
    struct parser parser = {.p = l->p};
    parser_start(&parser, node->formula);
    sl_expr *value = parse_expression(&parser);
    builder_of(l->p)->funcs = funcs;
    return value;
}

static sl_expr *view_value(struct lowering *l, const struct node *node, const struct point *point)
{
    struct tensor *x = node->inputs.at[0];
    struct point at;
    uint32_t may_leave = 0;
    for (int d = 0; d < x->shape.rank; d++) {
        const struct axis_map *map = &node->axes[d];
        at.at[d] = plus(l, map->from < 0 ? sl_int(l->p, 0) : times(l, point->at[map->from], map->step), map->offset);
        if (map->wraps)
            at.at[d] = sl_mod(l->p, at.at[d], sl_int(l->p, x->shape.dims[d]));
        if (node->boundary && (map->offset < 0 || node->output->shape.dims[d] + map->offset > x->shape.dims[d]))
            may_leave |= 1U << d;
    }
    return read_bounded(l, x, &at, may_leave, node->boundary, node->fill);
}

/* Axes are matched in the shortest runs that hold as many elements on both sides, so that most need no division. */
static sl_expr *reshape_value(struct lowering *l, const struct node *node, const struct point *point)
{
    const struct shape *in = &node->inputs.at[0]->shape, *out = &node->output->shape;
    struct point at;
    for (int first = 0, next = 0, end; first < in->rank; first = end) {
        int64_t own = in->dims[first], other = 1;
        sl_expr *flat = NULL;
        for (end = first + 1; own != other;) {
            if (own < other) {
                own *= in->dims[end++];
            } else if (out->dims[next++] > 1) {
                other *= out->dims[next - 1];
                flat =
                    flat ? sl_add(l->p, times(l, flat, out->dims[next - 1]), point->at[next - 1]) : point->at[next - 1];
            }
        }
        for (int d = first; d < end; d++) {
            at.at[d] = in->dims[d] == 1 ? sl_int(l->p, 0) : over(l, flat, shape_span(in, d + 1, end));
            if (d > first)
                at.at[d] = sl_mod(l->p, at.at[d], sl_int(l->p, in->dims[d]));
        }
    }
    return read_at(l, node->inputs.at[0], &at);
}

static sl_expr *within(struct lowering *l, sl_expr *index, int64_t extent)
{
    return sl_clamp(l->p, index, sl_int(l->p, 0), sl_int(l->p, extent - 1));
}

/* The inputs from `first` up to `end`, of which the first begins at `start`. */
static sl_expr *concat_value(struct lowering *l, const struct node *node, const struct point *point, int first, int end,
                             int64_t start)
{
    sl_expr *index = point->at[node->axis];
    if (end == first + 1) {
        struct point at = *point;
        at.at[node->axis] = within(l, plus(l, index, -start), node->inputs.at[first]->shape.dims[node->axis]);
        return read_at(l, node->inputs.at[first], &at);
    }
    int middle = (first + end) / 2;
    int64_t border = start;
    for (int i = first; i < middle; i++)
        border += node->inputs.at[i]->shape.dims[node->axis];
    sl_expr *before = concat_value(l, node, point, first, middle, start);
    return sl_select(l->p, sl_lt(l->p, index, sl_int(l->p, border)), before,
                     concat_value(l, node, point, middle, end, border));
}

static sl_expr *gather_value(struct lowering *l, const struct node *node, const struct point *point)
{
    struct tensor *x = node->inputs.at[0], *indices = node->inputs.at[1];
    int64_t extent = x->shape.dims[node->axis];
    struct point at, place;
    for (int d = 0; d < indices->shape.rank; d++)
        place.at[d] = point->at[node->axis + d];
    sl_expr *index = read_at(l, indices, &place);
    if (node->role == ROLE_CURVE) {
        index = sl_cast(l->p, SL_U(8), index);
    } else {
        index = sl_saturate(l->p, TYPE_INDEX, index);
        index = within(l, sl_select(l->p, sl_lt(l->p, index, sl_int(l->p, 0)), plus(l, index, extent), index), extent);
    }
    for (int d = 0; d < x->shape.rank; d++)
        at.at[d] = d == node->axis ? index : point->at[d < node->axis ? d : d - 1 + indices->shape.rank];
    return read_at(l, x, &at);
}

static sl_expr *whole_concat_value(struct lowering *l, const struct node *node, const struct point *point)
{
    return concat_value(l, node, point, 0, node->inputs.count, 0);
}

static sl_expr *node_value(struct lowering *l, const struct node *node, const struct point *point)
{
    static sl_expr *(*const values[])(struct lowering *, const struct node *, const struct point *) = {
        [NODE_MAP] = map_value,         [NODE_CONV] = conv_value,           [NODE_MATMUL] = matmul_value,
        [NODE_POOL] = pool_value,       [NODE_REDUCE] = reduce_value,       [NODE_VIEW] = view_value,
        [NODE_RESHAPE] = reshape_value, [NODE_CONCAT] = whole_concat_value, [NODE_GATHER] = gather_value};
    return sl_ok(l->p) ? sl_cast(l->p, node->output->type, values[node->kind](l, node, point)) : NULL;
}

static sl_expr *read_at(struct lowering *l, struct tensor *t, const struct point *point)
{
    struct holder *h = holder_of(l, t);
    if (h->is_inlined)
        return node_value(l, t->producer, point);
    if (!h->func && !tensor_data(l->g, t))
        return NULL;
    if (!h->func && shape_count(&t->shape) == 1)
        return literal(l, t->type, array_get(&(struct array){.type = t->type, .data = t->data}, 0));
    if (!h->func && l->is_for_interpreter) {
        VEC_PUSH(l->arena, l->constants, t);
        declare_input(l, h);
    } else if (!h->func) {
        declare_table(l, h);
    }
    return read_holder(l, h, point);
}

/* ---- Functions ---- */

static bool is_reduction(const struct node *node)
{
    return node->kind >= NODE_CONV && node->kind <= NODE_REDUCE;
}

/* Views vanish into their readers. So does whatever one map alone reads, while that leaves a function one reduction. */
static void choose_inlining(struct lowering *l, node_list nodes)
{
    VEC_EACH(node, nodes)
        VEC_EACH(input, node->inputs) {
            holder_of(l, input)->reads++;
            holder_of(l, input)->is_weights |= node->kind == NODE_CONV && input_at == 1 && input->is_constant;
        }
    VEC_EACH(node, nodes) {
        struct holder *own = holder_of(l, node->output);
        own->reduces = is_reduction(node);
        VEC_EACH(input, node->inputs) {
            struct holder *h = holder_of(l, input);
            if (h->is_input || h->is_output || input->is_constant || h->depth >= DEEPEST_INLINING)
                continue;
            bool is_elementwise = (node->kind == NODE_MAP || node->role == ROLE_CURVE) &&
                                  shape_equal(&input->shape, &node->output->shape);
            h->is_inlined = input->producer->kind == NODE_VIEW || input->producer->kind == NODE_RESHAPE ||
                            (is_elementwise && h->reads == 1 && !(own->reduces && h->reduces));
            own->reduces |= h->is_inlined && h->reduces;
            own->depth = MAX(own->depth, h->is_inlined ? h->depth + 1 : 0);
        }
    }
}

static void define_node(struct lowering *l, const struct node *node)
{
    struct holder *h = holder_of(l, node->output);
    sl_expr *vars[MAX_RANK];
    struct point point = begin_function(l, h, vars);
    l->layer = (struct product_layer){.name = h->func ? h->func->name : NULL};
    sl_define(l->p, h->func, h->rank, vars, node_value(l, node, &point));
    if (l->layer.products)
        VEC_PUSH(l->arena, l->layers, l->layer);
}

static void declare_ports(struct lowering *l, const struct part *part, const char *name, const char *const *port_names)
{
    l->p = algorithm_new(l->arena, l->g->diag, name);
    l->p->where = l->g->where;
    sl_at(l->p, l->g->where.file, 0);
    for (int i = 0; i < part->inputs.count + part->outputs.count; i++) {
        bool is_input = i < part->inputs.count;
        struct holder *h = holder_of(l, is_input ? part->inputs.at[i] : part->outputs.at[i - part->inputs.count]);
        h->port_name = plain_name(l->arena, &l->names, port_names ? port_names[i] : h->tensor->name);
        h->is_output = !is_input;
        if (is_input)
            declare_input(l, h);
    }
}

static bool finish(struct lowering *l, const struct part *part)
{
    VEC_EACH(output, part->outputs) {
        const struct holder *h = holder_of(l, output);
        sl_set_output(l->p, h->func, h->rank, extents_of(l, h));
        set_file_dims(h);
    }
    return pipeline_finish(l->p);
}

static bool lower_part(struct lowering *l, const struct part *part, const char *name, const char *const *port_names)
{
    declare_ports(l, part, name, port_names);
    node_list nodes = part_nodes(l->arena, part);
    choose_inlining(l, nodes);
    VEC_EACH(node, nodes)
        if (!holder_of(l, node->output)->is_inlined && sl_ok(l->p))
            define_node(l, node);
    return finish(l, part);
}

sl_pipeline *part_algorithm(struct graph *g, const struct part *part, const char *name, const char *const *port_names,
                            enum onnx_blocks blocks)
{
    struct lowering l = {.g = g, .arena = g->arena};
    if (!lower_part(&l, part, name, port_names))
        return NULL;
    int64_t least_clocks = 1;
    VEC_EACH(input, part->inputs)
        least_clocks = MAX(least_clocks, shape_count(&input->shape) / MAX(func_channels(l.p->inputs.at[input_at]), 1));
    struct text schedule = {.arena = l.arena};
    blocks_schedule(&schedule, l.layers, least_clocks, blocks);
    return algorithm_reschedule(l.p, text_string(&schedule), g->where) ? l.p : NULL;
}

sl_pipeline *part_interface(struct graph *g, const struct part *part, const char *name, const char *const *port_names)
{
    struct lowering l = {.g = g, .arena = g->arena};
    declare_ports(&l, part, name, port_names);
    VEC_EACH(output, part->outputs) {
        struct holder *h = holder_of(&l, output);
        sl_expr *vars[MAX_RANK];
        begin_function(&l, h, vars);
        sl_define(l.p, h->func, h->rank, vars, literal(&l, output->type, 0));
    }
    return finish(&l, part) ? l.p : NULL;
}

bool part_evaluate(struct graph *g, const struct part *part, const struct array *inputs, struct array *outputs,
                   struct arena *arena)
{
    struct lowering l = {.g = g, .arena = arena_new(), .is_for_interpreter = true};
    if (lower_part(&l, part, "part", NULL)) {
        struct array *all = NEW_ARRAY(l.arena, struct array, l.p->inputs.count);
        for (int i = 0; i < l.p->inputs.count; i++)
            all[i] = i < part->inputs.count ? inputs[i] : tensor_array(l.constants.at[i - part->inputs.count]);
        VEC_EACH(output, l.p->outputs)
            outputs[output_at] = array_for(arena, output, NULL);
        interpret(l.p, NULL, all, outputs);
    }
    arena_free(l.arena);
    return diag_ok(g->diag);
}
