/* The engine's algorithm: a convolution with run-time sizes, then what usually follows one.
 *
 * The data has the window's taps as dimensions of their own. So strides, dilations and groups are all in the buffer's
 * stride registers, every index is affine, and each tile's footprint is as small as a matrix product's. */
#include "network/layers.h"

static void say(sl_pipeline *p, const char *keyword, const char *format, ...) PRINTF_LIKE(3, 4);

static void say(sl_pipeline *p, const char *keyword, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sl_parse(p, keyword, arena_vformat(p->arena, format, arguments));
    va_end(arguments);
}

/* In the order of enum engine_scalar. */
static void declare_scalars(sl_pipeline *p, const struct engine_shape *shape)
{
    static const char *const sizes[SIZE_COUNT] = {"C", "W", "H", "K", "KW", "KH"};
    static const char *const bounds[] = {"least", "greatest", "last_least", "last_greatest"};
    const char *type = type_name(p->arena, shape->type);
    for (int i = 0; i < SIZE_COUNT; i++)
        say(p, "size", "%s, %lld", sizes[i], (long long)shape->sizes[i]);
    say(p, "param", "join, u2, 0");
    for (int i = 0; i < COUNT_OF(bounds); i++)
        say(p, "param", "%s, %s, 0", bounds[i], type);
    if (shape->type.kind == SL_FLOAT)
        return;
    say(p, "param", "zero, %s, 0", type);
    say(p, "param", "own_factor, f32, 0");
    say(p, "param", "own_zero, %s, 0", type);
    say(p, "param", "side_factor, f32, 0");
    say(p, "param", "side_zero, %s, 0", type);
    say(p, "param", "sum_zero, %s, 0", type);
}

static void define_outputs(sl_pipeline *p, const struct engine_shape *shape)
{
    static const char *const terms[] = {"own(c, x, y)",  "own_factor",  "own_zero",
                                        "side(c, x, y)", "side_factor", "side_zero"};
    bool is_float = shape->type.kind == SL_FLOAT;
    const char *scaled = is_float ? "(total(c, x, y) + bias(c)) * scale(c)"
                                  : requantize_formula(p->arena, shape->type, "total(c, x, y) + bias(c)", "scale(c)",
                                                       shape->has_offset ? "offset(c)" : NULL, "zero");
    if (shape->has_quotient)
        scaled =
            arena_format(p->arena, "join == %d ? (total(c, x, y) + bias(c)) / scale(c) : %s", JOIN_QUOTIENT, scaled);
    const char *sum =
        is_float ? "own(c, x, y) + side(c, x, y)" : quantized_sum_formula(p->arena, shape->type, terms, "sum_zero");
    const char *last = "min(last_greatest, max(last_least, joined(c, x, y)))";
    say(p, "def", "own(c, x, y) = min(greatest, max(least, %s))", scaled);
    say(p, "def",
        "joined(c, x, y) = select(join == %d, %s, join == %d, %smax(side(c, x, y), own(c, x, y)), own(c, x, y))",
        JOIN_SUM, sum, JOIN_MAX, is_float ? "side(c, x, y) != side(c, x, y) ? side(c, x, y) : " : "");
    say(p, "def", shape->has_curve ? "out(c, x, y) = curve(u8(%s))" : "out(c, x, y) = %s", last);
    say(p, "output", "out, C, W, H");
}

/* For integers, the systolic array spans the input and output channels, and each element keeps a weight. It is then as
 * busy on a picture of 7 x 7 as on a large one. A float sum must keep its order, so for floats the array spans only
 * results. */
static const char *default_schedule(sl_type type)
{
    if (type.kind == SL_FLOAT)
        return "tile(total, c, 64, x, 14, y, 7, k, 32, kx, 1, ky, 1); systolic(total, c, 16, x, 2); vectorize(out, c, "
               "1)";
    return "tile(total, c, 64, x, 14, y, 14, k, 64, kx, 1, ky, 1); systolic(total, c, 16, k, 16); vectorize(out, c, 4)";
}

sl_pipeline *engine_kernel(struct graph *g, const char *name, const struct engine_shape *shape)
{
    sl_pipeline *p = algorithm_new(g->arena, g->diag, name);
    const char *type = type_name(g->arena, shape->type), *sum = type_name(g->arena, shape->sum_type);
    p->where = g->where;
    sl_at(p, g->where.file, 0);
    declare_scalars(p, shape);
    say(p, "input", "in, %s, K, W, H, KW, KH", type);
    say(p, "input", "weight, %s, C, K, KW, KH", type_name(g->arena, shape->weight_type));
    say(p, "input", "bias, %s, C", sum);
    say(p, "input", "scale, f32, C");
    say(p, "input", "side, %s, C, W, H", type);
    if (shape->has_curve)
        say(p, "input", "curve, %s, 256", type);
    if (shape->has_offset)
        say(p, "input", "offset, f32, C");
    say(p, "rdom", "k, 0, K");
    say(p, "rdom", "kx, 0, KW");
    say(p, "rdom", "ky, 0, KH");
    say(p, "def", "total(c, x, y) = %s(0)", sum);
    say(p, "def", "total(c, x, y) += %s(in(k, x, y, kx, ky)) * %s(weight(c, k, kx, ky))", sum, sum);
    define_outputs(p, shape);
    return algorithm_finish(p) && algorithm_reschedule(p, default_schedule(shape->type), g->where) ? p : NULL;
}
