// Generators for test_halide.py, in one file so that Halide.h is compiled once.
#include "Halide.h"

#include <cassert>

namespace
{

using namespace Halide;
using namespace Halide::ConciseCasts;

const Var x("x"), y("y"), c("c");

// Planar colour, a boundary condition, constant weights, an inline reduction, registers, and a schedule for a CPU.
class Soften : public Generator<Soften>
{
  public:
    GeneratorParam<int> radius{"radius", 1};
    GeneratorParam<float> spread{"spread", 1.0f};
    Input<Buffer<uint8_t, 3>> input{"input"};
    Input<uint8_t> amount{"amount", 255};
    Output<Buffer<uint8_t, 3>> output{"output"};

    void generate()
    {
        Func edged = BoundaryConditions::mirror_interior(input), weight("weight"), blurred("blurred");
        const int reach = radius;
        RDom r(-reach, 2 * reach + 1, -reach, 2 * reach + 1);
        weight(x, y) = u32(16 * exp(-(x * x + y * y) / (2 * float(spread))));
        blurred(x, y, c) = u8(sum(weight(r.x, r.y) * edged(x + r.x, y + r.y, c)) / sum(weight(r.x, r.y)));
        output(x, y, c) = lerp(input(x, y, c), blurred(x, y, c), amount);

        input.set_estimates({{0, 640}, {0, 480}, {0, 3}});
        output.set_estimates({{0, 640}, {0, 480}, {0, 3}});
        input.dim(0).set_bounds(0, 640).set_stride(3);
        output.bound(c, 0, 3).vectorize(x, 256).parallel(y).specialize(amount == 0);
        blurred.compute_at(output, y);
    }
};

// No boundary condition and no estimates.
class Valid : public Generator<Valid>
{
  public:
    Input<Buffer<>> input{"input"};
    Output<Buffer<>> inner{"inner"};
    Output<Buffer<>> halved{"halved"};
    Output<Func> turned{"turned"};

    void generate()
    {
        Var i, j;
        inner(i, j) = input(i - 2, j) ^ input(i + 1, j + 3);
        halved(i, j) = max(input(2 * i, 2 * j - 1), input(2 * i + 1, 2 * j));
        turned(i, j) = Tuple(input(j, input.height() - 1 - i), input(j, i) > 100);
    }
};

class Borders : public Generator<Borders>
{
  public:
    Input<Buffer<int16_t, 2>[2]> images { "images" };
    Output<Buffer<int16_t, 2>> output{"output"};

    void generate()
    {
        using namespace BoundaryConditions;
        Func doubled("doubled"), by_hand("by_hand");
        doubled(x, y) = 2 * images[0](x, y);
        Expr is_inside = x >= 0 && x < images[0].width() && y >= 0 && y < images[0].height();
        by_hand(x, y) =
            select(is_inside, doubled(clamp(x, 0, images[0].width() - 1), clamp(y, 0, images[0].height() - 1)), 5);
        Expr total = i16(0);
        for (Func f : {constant_exterior(images[0], i16(-7)), repeat_image(images[0]),
                       mirror_image(doubled, {{2, 5}, {1, 4}}), by_hand})
            total = 3 * total + f(x - 2, y + 1) - f(x + 1, y - 1);
        output(x, y) = total + images[1](max(x - 1, 0), min(y + 2, images[1].height() - 1));
    }
};

class Updates : public Generator<Updates>
{
  public:
    Input<Func> input{"input", UInt(8), 2};
    Input<Buffer<uint8_t, 1>> row{"row"};
    Input<int> reach{"reach", 1, 0, 2};
    Output<Buffer<int, 1>> counts{"counts"};
    Output<Buffer<int, 2>> disc{"disc"};
    Output<Buffer<int, 1>> running{"running"};
    Output<Func> best{"best"};

    void generate()
    {
        RDom all(0, 6, 0, 5);
        counts(x) = 0;
        counts(i32(input(all.x, all.y) >> 4)) += 1;

        RDom round(-reach, 2 * reach + 1, -reach, 2 * reach + 1), twice(0, 2, 0, 3);
        round.where(round.x * round.x + round.y * round.y <= reach * reach);
        disc(x, y) += i32(input(x + round.x + 2, y + round.y + 2));
        disc(x, y) += twice.x;

        RDom scan(0, 100), ahead(0, 4);
        scan.where(scan >= 1 && scan < row.width());
        ahead.where(ahead + 1 <= x);
        Func total("total");
        total(x) = undef<int>();
        total(0) = i32(row(0));
        total(scan) = total(scan - 1) + row(scan);
        running(x) = total(x);
        running(x) -= row(ahead);

        RDom r(0, 6);
        best(y) = argmax(input(r, y));
    }
};

class Intrinsics : public Generator<Intrinsics>
{
  public:
    Input<Buffer<int16_t, 1>> a{"a"}, b{"b"};
    Input<Buffer<float, 1>> real{"real"};
    Output<Buffer<uint32_t, 2>> output{"output"};

    void generate()
    {
        using namespace Halide::Internal;
        Buffer<int8_t> curve(4);
        curve.set_min(-2);
        curve.for_each_element([&](int i) { curve(i) = 50 * i; });
        Expr p = a(x), q = b(x), f = real(x), unit = clamp(f / 8, 0.0f, 1.0f), g = real(real.width() - 1 - x);
        Expr bits = reinterpret<uint32_t>(f);
        std::vector<Expr> values = {lerp(p, q, u8(p)),
                                    lerp(u8(p), u8(q), unit),
                                    lerp(f, g, u8(q)),
                                    lerp(f, g, unit),
                                    saturating_add(p, q),
                                    saturating_sub(u8(p), u8(q)),
                                    rounding_halving_add(p, q),
                                    halving_sub(p, q),
                                    widening_mul(p, q),
                                    rounding_shift_right(p, 3),
                                    rounding_mul_shift_right(p, q, 15),
                                    absd(p, q),
                                    p / (q % 9),
                                    p % q,
                                    div_round_to_zero(p, (q & ~2) | 1),
                                    mod_round_to_zero(p, (q & ~2) | 1),
                                    popcount(p),
                                    count_leading_zeros(p),
                                    count_trailing_zeros(p),
                                    p >> (q % 16),
                                    u8_sat(p),
                                    i8_sat(select(is_nan(f), 0, f * 40)),
                                    curve(p % 4 - 2),
                                    likely(p) + print_when(x < 0, q),
                                    f / 3,
                                    f % 2.0f,
                                    trunc(f),
                                    round(f),
                                    sqrt(abs(f)),
                                    fast_exp(unit),
                                    is_finite(f),
                                    is_inf(f),
                                    random_uint(7),
                                    reinterpret<float>(bits >> 1 | bits << 31),
                                    f32(f64(f) / 7),
                                    f32(reinterpret<double>(reinterpret<uint64_t>(f64(f)) ^ 1 << 30))};
        for (Expr &value : values)
            value = value.type().is_float() ? select(is_nan(value), u32(1), reinterpret<uint32_t>(value)) : u32(value);
        output(x, y) = mux(y, values);
    }
};

class Maths : public Generator<Maths>
{
  public:
    GeneratorParam<bool> magnify{"magnify", false};
    Input<Buffer<float, 1>> input{"input"};
    Output<Buffer<float, 2>> output{"output"};

    void generate()
    {
        Expr v = input(x);
        if (magnify)
            output(x, y) = mux(y, {fract(exp(v) * 1e4f), f32(u8(v * 100)), v * 1e9f % 1.5f});
        else
            output(x, y) = mux(y, {exp(v / 4), log(abs(v)), pow(abs(v), v / 8), sin(v), cos(v), tanh(v), tan(v / 8),
                                   sinh(v / 4), atan2(v, v - 1), acos(v / 8)});
    }
};

// Halide takes it that this cannot overflow, and drops the product.
class Overflow : public Generator<Overflow>
{
  public:
    Input<Buffer<int, 1>> input{"input"};
    Output<Buffer<int, 1>> output{"output"};

    void generate()
    {
        output(x) = input(x) * 1024 / 1024;
    }
};

// Names that came with Halide 15, a demand on the target, and an output's own extent.
class Modern : public Generator<Modern>
{
  public:
    Input<Buffer<uint8_t, 1>> input{"input"};
    Output<Buffer<uint16_t, 1>> output{"output"};

    void generate()
    {
        assert(get_target().has_feature(Target::NoBoundsQuery));
        Expr total = Halide::widen_right_add(Halide::widening_add(input(x), input(x + 1)), input(x));
        output(x) = total;
        output(x) *= u16(output.dim(0).extent());
        if (!using_autoscheduler())
            output.vectorize(x, 8);
    }
};

class Undefined : public Generator<Undefined>
{
  public:
    GeneratorParam<std::string> use{"use", ""};
    Input<Buffer<int, 1>> input{"input"};
    Output<Buffer<int, 1>> output{"output"};

    void generate()
    {
        const std::string &kind = use;
        RDom all(0, 8), rest(1, 7), upper(4, 4);
        Func positive("positive");
        positive(x) = select(input(x) > 0, input(x), undef<int>());
        output(x) = kind == "choice"    ? select(input(x) > 0, input(x), undef<int>())
                    : kind == "inlined" ? positive(x) + 1
                    : kind == "halves"  ? select(x < 4, input(x), undef<int>())
                                        : undef<int>();
        if (kind == "add")
            output(x) += input(x);
        if (kind == "part" || kind == "halves")
            output(upper) = -input(upper);
        if (kind == "scan")
            output(0) = input(0);
        if (kind == "scan" || kind == "carried")
            output(rest) = output(rest - 1) + input(rest);
        if (kind == "carried")
            output(0) = 0;
        if (kind == "cleared")
            output(all) = 0;
        if (kind == "cleared" || kind == "scatter")
            output(input(all) % 8) += 1;
    }
};

// Loops whose bounds follow outer variables: a factorisation in place, and sums of what lies before a point.
class Triangles : public Generator<Triangles>
{
  public:
    GeneratorParam<std::string> use{"use", ""};
    Input<Buffer<int, 1>> input{"input"};
    Output<Buffer<int, 2>> output{"output"};

    void generate()
    {
        const std::string &kind = use;
        RDom r(0, 6, 0, 6, 0, 6), all(0, input.width()), few(0, 16);
        r.where(r.x > r.z && r.y > r.z);
        all.where(all <= x);
        few.where(few <= x);
        output(x, y) = kind == "factor" ? undef<int>() : Expr(y);
        if (kind == "factor")
            output(r.x, r.y) = (output(r.x, r.y) - output(r.z, r.y) * output(r.x, r.z) + input(r.z)) % 251;
        if (kind == "prefix")
            output(x, y) += input(all);
        if (kind == "inside" || kind == "ahead")
            output(x, y) += input(few + (kind == "ahead" ? 1 : 0));
    }
};

// One scalar input sets a loop's length, one a number of bins, and one does no harm.
class Stretchy : public Generator<Stretchy>
{
  public:
    Input<Buffer<float, 1>> input{"input"};
    Input<float> scale{"scale"}, gain{"gain"}, step{"step"};
    Output<Buffer<float, 1>> output{"output"};

    void generate()
    {
        Func level("level"), counts("counts");
        RDom near(0, i32(2 / scale));
        level(x) = i32(clamp(BoundaryConditions::repeat_edge(input)(x), 0.0f, 1.0f) / step);
        counts(x, c) = 0.0f;
        counts(x, level(x + near)) += gain;
        output(x) = counts(x, level(x));
        scale.set_estimate(0.5f);
        step.set_estimate(0.125f);
    }
};

class Faulty : public Generator<Faulty>
{
  public:
    GeneratorParam<std::string> fault{"fault", ""};
    Input<Buffer<int, 1>> input{"input"};
    Input<int> taps{"taps"};
    Output<Buffer<int, 1>> output{"output"};

    void generate()
    {
        Func culprit("culprit");
        const std::string &kind = fault;
        if (kind == "stage")
            culprit.define_extern("sort_them", {}, Int(32), 1);
        else if (kind == "crash")
            abort();
        else
            culprit(x) = kind == "call"     ? Internal::Call::make(Int(32), "lookup", {x}, Internal::Call::Extern)
                         : kind == "access" ? input(input(x))
                         : kind == "domain" ? sum(input(x) + RDom(0, taps))
                         : kind == "half"   ? i32(cast<float16_t>(input(x)))
                         : kind == "double" ? i32(exp(f64(input(x))))
                         : kind == "halide" ? input(x, x)
                                            : Expr(x);
        output(x) = culprit(x);
    }
};

/* A sum with a name, whose first variable is y, over a domain that a scalar input sets. */
class Window : public Generator<Window>
{
  public:
    Input<Buffer<uint8_t, 2>> input{"input"};
    Input<int> taps{"taps"};
    Output<Buffer<uint16_t, 2>> output{"output"};

    void generate()
    {
        RDom r(0, taps);
        Expr first = clamp(y, 0, input.height() - taps);
        output(x, y) = sum(u16((y + r) & 3) * input(x, first + r), "weighted");
    }
};

} // namespace

HALIDE_REGISTER_GENERATOR(Soften, soften)
HALIDE_REGISTER_GENERATOR(Valid, valid)
HALIDE_REGISTER_GENERATOR(Borders, borders)
HALIDE_REGISTER_GENERATOR(Updates, updates)
HALIDE_REGISTER_GENERATOR(Intrinsics, intrinsics)
HALIDE_REGISTER_GENERATOR(Maths, maths)
HALIDE_REGISTER_GENERATOR(Overflow, overflow)
HALIDE_REGISTER_GENERATOR(Modern, modern)
HALIDE_REGISTER_GENERATOR(Undefined, undefined)
HALIDE_REGISTER_GENERATOR(Triangles, triangles)
HALIDE_REGISTER_GENERATOR(Stretchy, stretchy)
HALIDE_REGISTER_GENERATOR(Faulty, faulty)
HALIDE_REGISTER_GENERATOR(Window, window)
