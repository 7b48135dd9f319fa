/* exp, log, sin, cos, tanh and pow on f32 encodings, in fixed point. Each reduces its operand, evaluates a piecewise
 * polynomial to better than half a unit in the last place, and rounds.
 *
 * The interpreter, generated C and the hardware all compile this text, so they agree in every bit. It follows
 * maths_tables.h and a definition of `fx`, an integer of under 64 bits, with these operations besides the obvious:
 *
 *     fx_bits(a, low, width)        a field of a, unsigned
 *     fx_signed(a, width)           the low bits of a, signed
 *     fx_append(high, low, width)   high * 2^width + low
 *     fx_known(a, least, most)      a, which lies in that range whenever the result matters
 *     fx_shift_up(a, count, width)  the low bits of a * 2^count, for a count that varies
 *     fx_shift_down(a, count)       a / 2^count rounded down, for a count that varies
 *     fx_zeros_above(a, width)      the zeros above a's highest one; width - 1 if it has none
 *     fx_lookup(column, stride, count, index)   column[stride * index] */

enum { FX_ONE = 0x3f800000, FX_INFINITY = 0x7f800000, FX_NAN = 0x7fc00000, FX_BIAS = 127 };
/* Below this exponent field, sin(x) and tanh(x) round to x. */
enum { FX_LINEAR_BELOW = FX_BIAS - 12 };
/* The fraction bits of an operand of the exponential, and those of a logarithm. */
enum { FX_EXP_BITS = 29, FX_LOG_BITS = 56 };

#define fx_offset(a, value) fx_add(a, fx_const(value))
#define fx_is_at_least(a, bound) fx_is_zero(fx_is_below(a, bound))

struct fx_float {
    fx sign, magnitude, exponent;
    fx significand; /* 0 has none; a subnormal's is at exponent 1 */
    fx is_zero, is_special, is_nan;
};

static inline struct fx_float fx_unpack(FX_CONTEXT, fx a)
{
    struct fx_float x;
    fx fraction = fx_bits(a, 0, 23);
    x.sign = fx_bits(a, 31, 1);
    x.magnitude = fx_bits(a, 0, 31);
    x.exponent = fx_shr(x.magnitude, 23);
    x.significand = fx_append(fx_is_zero(fx_is_zero(x.exponent)), fraction, 23);
    x.is_zero = fx_is_zero(x.magnitude);
    x.is_special = fx_is_equal(x.exponent, 255);
    x.is_nan = fx_and(x.is_special, fx_is_zero(fx_is_zero(fraction)));
    return x;
}

/* `significand` has 25 bits, the last a guard bit. Rounding carries into the exponent by itself. */
static inline fx fx_round(FX_CONTEXT, fx exponent, fx significand)
{
    fx truncated = fx_append(fx_known(exponent, 0, 254), fx_bits(significand, 1, 23), 23);
    return fx_add(truncated, fx_bits(significand, 0, 1));
}

/* The same for a word whose highest one is bit `top`, where the exponent is `exponent`, or the bit above. */
static inline fx fx_round_product(FX_CONTEXT, fx exponent, fx word, int top)
{
    fx carry = fx_bits(word, top + 1, 1);
    fx significand = fx_mux(carry, fx_bits(word, top - 23, 25), fx_bits(word, top - 24, 25));
    return fx_round(m, fx_add(exponent, carry), significand);
}

static inline fx fx_pack(FX_CONTEXT, fx sign, fx magnitude, fx is_nan)
{
    return fx_mux(is_nan, fx_const(FX_NAN), fx_append(sign, magnitude, 31));
}

/* Horner's rule. The low `width` bits of `position` are the place within the segment. */
static inline fx fx_polynomial(FX_CONTEXT, const struct fx_polynomials *p, fx segment, fx position, int width)
{
    fx variable = fx_signed(fx_xor(fx_bits(position, 0, width), fx_const((int64_t)1 << (width - 1))), width);
    fx sum = fx_lookup(p->rows + p->degree, p->degree + 1, p->segments, segment);
    for (int k = p->degree - 1; k >= 0; k--) {
        int bits = p->variable_bits[k] < width ? p->variable_bits[k] : width;
        fx product = fx_shr(fx_mul(sum, fx_shr(variable, width - bits)), bits - 1);
        sum = fx_add(product, fx_lookup(p->rows + k, p->degree + 1, p->segments, segment));
    }
    return sum;
}

/* count * log(2), with `bits` bits of fraction. */
static inline fx fx_times_ln2(FX_CONTEXT, fx count, int bits)
{
    return fx_mul(count, fx_const((FX_LN2 + ((int64_t)1 << (39 - bits))) >> (40 - bits)));
}

/* ---- exp, log and pow ---- */

/* The encoding of e^z for z = +-size, which is below 128 unless `is_huge`. That is 2^k e^r, where a rough k leaves
 * r = z - k log(2) between -1/2 and 1/2. */
static inline fx fx_exponential(FX_CONTEXT, fx is_negative, fx size, fx is_huge)
{
    fx z = fx_invert_if(is_negative, size);
    fx k = fx_shr(fx_offset(fx_mul(fx_shr(z, FX_EXP_BITS - 3), fx_const(739)), 739 / 2 + 2048), 12);
    fx r = fx_sub(z, fx_shr(fx_times_ln2(m, k, FX_EXP_BITS + 7), 7));
    fx segment = fx_xor(fx_bits(r, FX_EXP_BITS - 4, 4), fx_const(8));
    fx power = fx_polynomial(m, &FX_EXP, segment, r, FX_EXP_BITS - 4);

    int point = FX_EXP.fraction_bits;
    fx is_whole = fx_bits(power, point, 1);
    fx significand = fx_mux(is_whole, fx_bits(power, point - 24, 25), fx_bits(power, point - 25, 25));
    fx exponent = fx_add(fx_offset(k, FX_BIAS - 1), is_whole);
    fx is_subnormal = fx_is_below(exponent, 1);
    fx lost = fx_mux(is_subnormal, fx_known(fx_sub(fx_const(1), exponent), 1, 63), fx_const(0));
    fx finite = fx_round(m, fx_mux(is_subnormal, fx_const(0), exponent), fx_shift_down(significand, lost));
    fx overflows = fx_mux(is_huge, fx_is_zero(is_negative), fx_is_at_least(exponent, 255));
    return fx_mux(overflows, fx_const(FX_INFINITY), fx_mux(is_huge, fx_const(0), finite));
}

static inline fx fx_exp(FX_CONTEXT, fx a)
{
    struct fx_float x = fx_unpack(m, a);
    fx count = fx_known(fx_sub(fx_const(FX_BIAS + 6), x.exponent), 0, 255);
    fx size = fx_shift_down(fx_shl(x.significand, FX_EXP_BITS + 6 - 23), count);
    return fx_pack(m, fx_const(0), fx_exponential(m, x.sign, size, fx_is_at_least(x.exponent, FX_BIAS + 7)), x.is_nan);
}

/* +-word * 2^(-FX_LOG_BITS - zeros), where the word has 63 bits and the top one is set. */
struct fx_logarithm {
    fx is_negative, word, zeros;
};

/* For a finite |x| other than 0 and 1. With |x| = 2^k (1 + f) it is k log(2) + f g(f), which is as exact near 1 as
 * elsewhere. */
static inline struct fx_logarithm fx_logarithm(FX_CONTEXT, struct fx_float x, const struct fx_polynomials *g)
{
    fx zeros = fx_zeros_above(x.significand, 24);
    fx normal = fx_shift_up(x.significand, zeros, 23);
    fx is_halved = fx_bits(normal, 22, 1);
    fx f = fx_known(fx_mux(is_halved, fx_signed(normal, 23), fx_shl(normal, 1)), -(1 << 22), (1 << 23) - 1);
    fx scale = fx_sub(fx_or(x.exponent, fx_is_zero(x.exponent)), zeros);
    fx k = fx_add(fx_offset(scale, -FX_BIAS), is_halved);
    fx rest = fx_mul(f, fx_polynomial(m, g, fx_offset(fx_shr(f, 19), 8), f, 19));

    int extra = 24 + g->fraction_bits - FX_LOG_BITS;
    rest = extra > 0 ? fx_shr(fx_offset(rest, 1 << (extra - 1)), extra) : fx_shl(rest, -extra);
    fx whole = fx_shl(fx_times_ln2(m, k, g->fraction_bits + 1), FX_LOG_BITS - g->fraction_bits - 1);
    fx sum = fx_add(whole, rest);
    struct fx_logarithm result;
    result.is_negative = fx_is_below(x.exponent, FX_BIAS);
    fx size = fx_known(fx_add(fx_invert_if(result.is_negative, sum), result.is_negative), 0, INT64_MAX);
    result.zeros = fx_zeros_above(fx_shr(size, 31), 32);
    result.word = fx_shift_up(size, result.zeros, 63);
    return result;
}

static inline fx fx_log(FX_CONTEXT, fx a)
{
    struct fx_float x = fx_unpack(m, a);
    struct fx_logarithm y = fx_logarithm(m, x, &FX_LOG);
    fx magnitude = fx_round(m, fx_sub(fx_const(FX_BIAS + 62 - FX_LOG_BITS), y.zeros), fx_shr(y.word, 38));
    magnitude = fx_mux(fx_is_equal(x.magnitude, FX_ONE), fx_const(0), magnitude);
    magnitude = fx_mux(fx_or(x.is_zero, x.is_special), fx_const(FX_INFINITY), magnitude);
    return fx_pack(m, y.is_negative, magnitude, fx_or(x.is_nan, fx_and(x.sign, fx_is_zero(x.is_zero))));
}

/* e^(y log |x|), with C's special cases. */
static inline fx fx_pow(FX_CONTEXT, fx a, fx b)
{
    struct fx_float x = fx_unpack(m, a);
    struct fx_float y = fx_unpack(m, b);
    struct fx_logarithm logarithm = fx_logarithm(m, x, &FX_FINE_LOG);
    /* The product's highest one is bit 37 or 38, and a count of 0 would make bit 37 weigh 128. */
    fx product = fx_shr(fx_mul(fx_shr(logarithm.word, 26), y.significand), 22);
    fx count = fx_sub(fx_offset(logarithm.zeros, FX_BIAS + 7 + FX_LOG_BITS - 62), y.exponent);
    fx size = fx_shift_down(fx_shr(product, 37 - 7 - FX_EXP_BITS), fx_known(count, 0, 255));
    fx is_extreme = fx_or(x.is_zero, x.is_special);
    fx is_huge = fx_or(fx_or(is_extreme, fx_is_below(count, 0)), fx_is_at_least(fx_shr(size, FX_EXP_BITS), 128));
    fx magnitude = fx_exponential(m, fx_xor(logarithm.is_negative, y.sign), fx_bits(size, 0, FX_EXP_BITS + 7), is_huge);
    magnitude = fx_mux(fx_or(y.is_zero, fx_is_equal(x.magnitude, FX_ONE)), fx_const(FX_ONE), magnitude);

    /* The units bit of y, and its fraction. */
    fx tail = fx_shift_up(y.significand, fx_known(fx_offset(y.exponent, -FX_BIAS), 0, 128), 24);
    fx is_whole = fx_and(fx_is_at_least(y.exponent, FX_BIAS), fx_is_zero(fx_bits(tail, 0, 23)));
    fx is_complex = fx_and(x.sign, fx_is_zero(fx_or(is_whole, is_extreme)));
    fx is_one = fx_or(y.is_zero, fx_is_equal(a, FX_ONE));
    fx is_nan = fx_and(fx_or(is_complex, fx_or(x.is_nan, y.is_nan)), fx_is_zero(is_one));
    return fx_pack(m, fx_and(x.sign, fx_and(is_whole, fx_bits(tail, 23, 1))), magnitude, is_nan);
}

/* ---- sin, cos and tanh ---- */

/* |x| * 2 / pi modulo 4, with 60 bits of fraction, by Payne and Hanek's method: the exponent chooses those bits of
 * 2 / pi that neither make whole turns nor fall off the end. */
static inline fx fx_quarter_turns(FX_CONTEXT, struct fx_float x)
{
    fx is_small = fx_is_below(x.exponent, 112);
    fx row = fx_known(fx_offset(fx_shr(x.exponent, 4), -7), 0, 8);
    fx count = fx_xor(fx_bits(x.exponent, 0, 4), fx_const(15));
    fx significand = fx_mux(is_small, fx_const(0), x.significand);
    fx products[3];
    for (int i = 0; i < 3; i++) {
        fx bits = fx_shift_down(fx_lookup(FX_TWO_OVER_PI + i, 3, 9, row), count);
        products[i] = fx_mul(significand, fx_bits(bits, 0, i < 2 ? 34 : 17));
    }
    fx low = fx_shr(fx_add(products[1], fx_shr(products[2], 17)), 6);
    return fx_bits(fx_add(fx_shl(fx_bits(products[0], 0, 34), 28), low), 0, 62);
}

/* The sine of |x| and `ahead` more quarter turns. No f32 lies within 2^-31 quarter turns of a zero other than 0. */
static inline fx fx_sine(FX_CONTEXT, struct fx_float x, int ahead, fx is_negated)
{
    fx turns = fx_quarter_turns(m, x);
    fx quadrant = fx_offset(fx_shr(turns, 60), ahead);
    fx u = fx_bits(fx_invert_if(fx_bits(quadrant, 0, 1), turns), 0, 60);
    fx ratio = fx_polynomial(m, &FX_SIN, fx_shr(u, 56), fx_shr(u, 32), 24);
    fx zeros = fx_zeros_above(fx_shr(u, 28), 32);
    fx product = fx_mul(fx_shr(fx_shift_up(u, zeros, 60), 31), ratio);
    fx magnitude = fx_round_product(m, fx_sub(fx_const(FX_BIAS - 1), zeros), product, 28 + FX_SIN.fraction_bits);
    return fx_pack(m, fx_xor(is_negated, fx_bits(quadrant, 1, 1)), magnitude, x.is_special);
}

static inline fx fx_sin(FX_CONTEXT, fx a)
{
    struct fx_float x = fx_unpack(m, a);
    return fx_mux(fx_is_below(x.exponent, FX_LINEAR_BELOW), a, fx_sine(m, x, 0, x.sign));
}

static inline fx fx_cos(FX_CONTEXT, fx a)
{
    return fx_sine(m, fx_unpack(m, a), 1, fx_const(0));
}

static inline fx fx_tanh(FX_CONTEXT, fx a)
{
    struct fx_float x = fx_unpack(m, a);
    fx is_small = fx_is_below(x.exponent, FX_BIAS);
    fx fixed = fx_shift_down(fx_shl(x.significand, 3), fx_known(fx_sub(fx_const(FX_BIAS - 1), x.exponent), 0, 11));
    fx binade = fx_known(fx_offset(x.exponent, 1 - FX_BIAS), 1, 4);
    fx position = fx_mux(is_small, fixed, fx_append(binade, fx_shl(fx_bits(a, 0, 23), 4), 27));
    fx value = fx_polynomial(m, &FX_TANH, fx_shr(position, 24), position, 24);
    fx product = fx_mul(value, fx_mux(is_small, x.significand, fx_const(1 << 23)));
    fx exponent = fx_offset(fx_mux(is_small, x.exponent, fx_const(FX_BIAS)), -1);
    fx magnitude = fx_round_product(m, exponent, product, 22 + FX_TANH.fraction_bits);
    magnitude = fx_mux(fx_is_below(x.exponent, FX_LINEAR_BELOW), x.magnitude, magnitude);
    fx is_below_ten = fx_is_below(fx_shr(x.magnitude, 21), 0x41200000 >> 21);
    return fx_pack(m, x.sign, fx_mux(is_below_ten, magnitude, fx_const(FX_ONE)), x.is_nan);
}

/* `which` counts exp, log, sin, cos, tanh and pow from 0. */
static inline fx fx_maths(FX_CONTEXT, int which, fx a, fx b)
{
    switch (which) {
    case 0:
        return fx_exp(m, a);
    case 1:
        return fx_log(m, a);
    case 2:
        return fx_sin(m, a);
    case 3:
        return fx_cos(m, a);
    case 4:
        return fx_tanh(m, a);
    default:
        return fx_pow(m, a, b);
    }
}
