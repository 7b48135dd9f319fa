/* Halide's intrinsics and library calls, in terms of the operators that Sluice has. */

/* "exp" for exp_f32. */
static string library_name(const Call *call)
{
    bool is_library =
        call->call_type == Call::PureExtern && (ends_with(call->name, "_f32") || ends_with(call->name, "_f64"));
    return is_library ? call->name.substr(0, call->name.size() - 4) : "";
}

static bool is_among(const string &name, std::initializer_list<const char *> names)
{
    return std::find(names.begin(), names.end(), name) != names.end();
}

/* One of the functions that Sluice computes itself, in its own way. */
static bool is_maths(const Call *call)
{
    return call->type == Float(32) && is_among(library_name(call), {"exp", "log", "sin", "cos", "tanh", "pow"});
}

/* The arctangent of y / x. Eight terms of its series are enough, taken around 0 or pi / 4, whichever is nearer. */
static Expr angle_of(const Expr &y, const Expr &x)
{
    const float pi = 3.14159265f;
    Expr low = min(abs(x), abs(y)), high = max(abs(x), abs(y));
    Expr is_far = low > high * 0.41421356f;
    Expr t = select(high == 0.0f, 0.0f, select(is_far, low - high, low) / select(is_far, low + high, high));
    Expr series = -1.0f / 15;
    for (int n = 13; n > 0; n -= 2)
        series = series * (t * t) + (n % 4 == 1 ? 1.0f : -1.0f) / n;
    Expr angle = series * t + select(is_far, pi / 4, 0.0f);
    angle = select(abs(y) > abs(x), pi / 2 - angle, angle);
    angle = select(x < 0.0f, pi - angle, angle);
    return select(y < 0.0f, angle * -1.0f, angle);
}

/* The functions that are made of those, and so differ from Halide's in their last bits. */
static Expr lower_inexact(const Call *call)
{
    const string name = library_name(call);
    if (call->type != Float(32) || call->args.empty())
        return Expr();
    const Expr &x = call->args[0];
    if (name == "tan")
        return sin(x) / cos(x);
    if (name == "cosh")
        return (exp(x) + exp(0.0f - x)) * 0.5f;
    if (name == "sinh")
        return tanh(x) * ((exp(x) + exp(0.0f - x)) * 0.5f);
    if (name == "atan" || name == "atan2")
        return angle_of(x, name == "atan" ? Expr(1.0f) : call->args[1]);
    if (name == "asin")
        return angle_of(x, sqrt((1.0f - x) * (1.0f + x)));
    if (name == "acos")
        return angle_of(sqrt((1.0f - x) * (1.0f + x)), x);
    if (name == "fast_inverse" || name == "fast_inverse_sqrt")
        return 1.0f / (name == "fast_inverse" ? x : sqrt(x));
    return Expr();
}

struct FloatFormat {
    Type real, bits;
    int fraction_bits, exponent_bits, bias;

    explicit FloatFormat(Type type)
        : real(type), bits(UInt(type.bits())), fraction_bits(type.bits() == 32 ? 23 : 52),
          exponent_bits(type.bits() - 1 - fraction_bits), bias((1 << (exponent_bits - 1)) - 1)
    {
    }

    Expr power(int exponent) const
    {
        return make_const(real, std::ldexp(1.0, exponent));
    }

    Expr word(uint64_t value) const
    {
        return make_const(bits, value);
    }
};

/* The language cannot look at a float's bits, but scaling by powers of two is exact. */
static Expr float_of_bits(const FloatFormat &f, const Expr &bits)
{
    const Expr unit = f.word(uint64_t(1) << f.fraction_bits);
    Expr field = (bits >> f.fraction_bits) & (2 * f.bias + 1), fraction = bits & (unit - 1);
    Expr value = cast(f.real, select(field == 0, fraction << 1, fraction | unit)) * f.power(-f.fraction_bits);
    /* The value is scaled down from the largest exponent of its half of the range, so no partial result is smaller than
     * the final one. */
    Expr is_large = field > f.bias, steps = select(is_large, f.word(2 * f.bias), f.word(f.bias)) - field;
    value = select(is_large, value * f.power(f.bias), value);
    for (int k = 0; k < f.exponent_bits - 1; k++)
        value = select((steps & (1 << k)) != 0, value * f.power(-(1 << k)), value);
    value = select(field != 2 * f.bias + 1, value, fraction == 0, f.real.max(), make_const(f.real, double(NAN)));
    return select(bits >> (f.bits.bits() - 1) != 0, value * make_const(f.real, -1), value);
}

static Expr bits_of_float(const FloatFormat &f, const Expr &x)
{
    Expr is_large = abs(x) >= f.power(1);
    Expr value = select(is_large, abs(x) * f.power(-f.bias), abs(x));
    Expr field = select(is_large, f.word(2 * f.bias), f.word(f.bias));
    for (int k = f.exponent_bits - 2; k >= 0; k--) {
        Expr is_small = value < f.power(1 - (1 << k));
        field = select(is_small, field - (1 << k), field);
        value = select(is_small, value * f.power(1 << k), value);
    }
    const Expr unit = f.word(uint64_t(1) << f.fraction_bits), infinity = unit * (2 * f.bias + 1);
    Expr significand = cast(f.bits, value * f.power(f.fraction_bits));
    Expr size = select(field == 0, significand >> 1, field << f.fraction_bits | (significand & (unit - 1)));
    size = select(x != x, infinity | unit >> 1, abs(x) == f.real.max(), infinity, size);
    Expr is_negative = x < 0 || (x == 0 && make_one(f.real) / x < 0);
    return size | cast(f.bits, is_negative) << (f.bits.bits() - 1);
}

static Expr lower_reinterpret(Type type, const Expr &a)
{
    if (type.is_float() == a.type().is_float())
        return cast(type, a);
    if (type.is_float())
        return float_of_bits(FloatFormat(type), cast(UInt(type.bits()), a));
    return cast(type, bits_of_float(FloatFormat(a.type()), a));
}

/* Halide's own lowering, with the operands hidden from its simplifier, as strict floats hide them. */
static Expr lower_as_halide_does(const Call *call)
{
    vector<Expr> args;
    std::map<string, Expr> hidden;
    for (const Expr &arg : call->args) {
        string name = unique_name('h');
        hidden[name] = arg;
        args.push_back(is_const(arg) && !arg.type().is_float() ? arg : Variable::make(arg.type(), name));
    }
    Expr e = call->is_intrinsic(Call::lerp)
                 ? lower_lerp(call->type, args[0], args[1], args[2], baseline_target())
                 : lower_intrinsic(Call::make(call->type, call->name, args, call->call_type).as<Call>());
    if (!e.defined())
        return e;
    e = substitute_in_all_lets(e);
    for (const auto &[name, arg] : hidden)
        e = graph_substitute(name, arg, e);
    return e;
}

/* Halide avoids wider types here, but in hardware one more bit is the cheaper way. */
static Expr lower_by_widening(const Call *call)
{
    const string &name = call->name;
    if (call->type.bits() > 32 || call->args.size() != 2 ||
        !(starts_with(name, "saturating_") || name.find("halving_") != string::npos))
        return Expr();
    Expr a = cast<int64_t>(call->args[0]), b = cast<int64_t>(call->args[1]);
    Expr exact = ends_with(name, "_add") ? a + b : a - b;
    if (starts_with(name, "saturating_"))
        return saturating_cast(call->type, exact);
    return cast(call->type, (starts_with(name, "rounding_") ? exact + 1 : exact) >> 1);
}

static Expr lower_library_call(const Call *call)
{
    const string name = library_name(call);
    const vector<Expr> &args = call->args;
    if (is_among(name, {"inf", "neg_inf", "nan"}))
        return make_const(call->type, double(name == "nan" ? NAN : name == "inf" ? INFINITY : -INFINITY));
    if (name == "is_nan")
        return args[0] != args[0];
    if (name == "is_inf" || name == "is_finite")
        return name == "is_inf" ? abs(args[0]) == args[0].type().max() : abs(args[0]) < args[0].type().max();
    if (name == "trunc")
        return select(args[0] < 0, ceil(args[0]), floor(args[0]));
    return Expr();
}

/* Every float is strict here, so these are the plain operators. */
static Expr lower_strict(const Call *call)
{
    static const std::map<string, Expr (*)(Expr, Expr)> operators = {
        {"strict_add", Add::make}, {"strict_sub", Sub::make}, {"strict_mul", Mul::make},
        {"strict_div", Div::make}, {"strict_min", Min::make}, {"strict_max", Max::make},
        {"strict_eq", EQ::make},   {"strict_lt", LT::make},   {"strict_le", LE::make}};
    auto found = operators.find(call->name);
    return found == operators.end() ? Expr() : found->second(call->args[0], call->args[1]);
}

/* Returns an undefined Expr if the call cannot be lowered. */
static Expr lower_call(const Call *call)
{
    const vector<Expr> &args = call->args;
    if (!call->is_intrinsic())
        return lower_library_call(call);
    if (is_among(call->name, {"likely", "likely_if_innermost", "strict_float", "memoize_expr"}))
        return args[0];
    if (is_among(call->name, {"return_second", "require"})) /* print() is the first */
        return args[1];
    if (is_among(call->name, {"promise_clamped", "unsafe_promise_clamped"}))
        return clamp(args[0], args[1], args[2]);
    if (call->is_intrinsic(Call::if_then_else))
        return select(args[0], args[1], args.size() > 2 ? args[2] : make_zero(call->type));
    if (call->is_intrinsic(Call::mux)) {
        Expr chosen = args.back();
        for (int i = int(args.size()) - 3; i >= 0; i--)
            chosen = select(args[0] == i, args[i + 1], chosen);
        return chosen;
    }
    if (call->is_intrinsic(Call::count_trailing_zeros))
        return popcount(~args[0] & (args[0] - 1));
    if (call->is_intrinsic(Call::div_round_to_zero)) {
        Expr size = cast(call->type, abs(args[0]) / abs(args[1]));
        return select((args[0] < 0) != (args[1] < 0), -size, size);
    }
    if (call->is_intrinsic(Call::mod_round_to_zero)) {
        Expr size = cast(call->type, abs(args[0]) % abs(args[1]));
        return select(args[0] < 0, -size, size);
    }
    if (call->name == "reinterpret")
        return lower_reinterpret(call->type, args[0]);
    if (starts_with(call->name, "strict_"))
        return lower_strict(call);
#ifndef SLUICE_HALIDE_14
    if (call->is_intrinsic(Call::extract_bits))
        return lower_extract_bits(call);
    if (call->is_intrinsic(Call::concat_bits))
        return lower_concat_bits(call);
#endif
    Expr wider = lower_by_widening(call);
    return wider.defined() ? wider : lower_as_halide_does(call);
}

/* An undef() that is an update's value, or a choice of a select there, leaves `kept` in place. */
static Expr without_undef(const Expr &value, const Expr &kept)
{
    if (Call::as_intrinsic(value, {Call::undef}))
        return kept;
    if (const Let *let = value.as<Let>())
        return Let::make(let->name, let->value, without_undef(let->body, kept));
    if (const Select *choice = value.as<Select>())
        return Select::make(choice->condition, without_undef(choice->true_value, kept),
                            without_undef(choice->false_value, kept));
    return value;
}
