/* To the range of `bits` bits, in a type that holds them. */
inline Expr saturated(Type type, int bits, const Expr &e)
{
    const uint64_t most = ~uint64_t(0) >> (64 - bits) >> type.is_int();
    Expr whole = saturating_cast(type, e);
    if (bits == type.bits())
        return whole;
    return clamp(whole, type.is_int() ? cast(type, Expr(-1 - int64_t(most))) : cast(type, 0), cast(type, Expr(most)));
}

/* A float as an integer of `bits` bits: it saturates, and a NaN gives 0. */
inline Expr truncated(Type type, int bits, const Expr &x)
{
    const uint64_t most = ~uint64_t(0) >> (64 - bits) >> type.is_int();
    const double end = std::ldexp(1.0, bits - type.is_int());
    const double below = x.type().bits() == 32 ? std::nextafter(float(end), 0.0f) : std::nextafter(end, 0.0);
    auto real = [&](double value) { return cast(x.type(), Expr(value)); };
    Expr inside = clamp(select(is_nan(x), real(0), x), real(type.is_int() ? -end : 0), real(below));
    return below >= end - 1 ? cast(type, inside) : select(x >= real(end), cast(type, Expr(most)), cast(type, inside));
}

/* The low `bits` bits, in the same type. */
inline Expr wrapped(int bits, const Expr &e)
{
    const int spare = e.type().bits() - bits;
    return cast(e.type(), cast(UInt(e.type().bits()), e) << spare) >> spare;
}

/* Signed arithmetic of 32 or 64 bits wraps only by way of unsigned. */
inline Expr as_unsigned(const Expr &e)
{
    return cast(UInt(e.type().bits()), e);
}

inline Expr divided(const Expr &a, const Expr &b)
{
    return select(b == -1, cast(a.type(), 0 - as_unsigned(a)), a / select(b == -1, cast(b.type(), 1), b));
}

inline Expr remainder_of(const Expr &a, const Expr &b)
{
    return a % select(b == -1, cast(b.type(), 1), b);
}

/* A count of the width or more moves every bit out, and a negative one shifts the other way. */
inline Expr shifted(const Expr &a, const Expr &count, bool to_left, bool to_nearest)
{
    const int bits = a.type().bits();
    Expr size = cast(UInt(bits), min(count.type().is_int() ? abs(count) : count, bits + 1)), zero = cast(a.type(), 0);
    auto down = [&](const Expr &n) { return select(n < bits, a >> min(n, bits - 1), a < 0, ~zero, zero); };
    Expr left = select(size < bits, cast(a.type(), as_unsigned(a) << min(size, bits - 1)), zero);
    Expr right = to_nearest ? down(size) + select(size == 0, zero, down(size - 1) & 1) : down(size);
    if (!count.type().is_int())
        return to_left ? left : right;
    return select((count < 0) != to_left, left, right);
}

inline Expr shifted_left(const Expr &a, const Expr &count)
{
    return shifted(a, count, true, false);
}

inline Expr shifted_right(const Expr &a, const Expr &count)
{
    return shifted(a, count, false, false);
}

inline Expr shifted_to_nearest(const Expr &a, const Expr &count)
{
    return shifted(a, count, false, true);
}

template <typename T> Func table_of(const std::string &name, std::vector<int> extents, std::initializer_list<T> values)
{
    Buffer<T> buffer(extents, name);
    std::copy(values.begin(), values.end(), buffer.data());
    return Func(buffer);
}
