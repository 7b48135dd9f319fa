/* The operations of maths_algorithms.h on plain integers. hls/operators/maths.c has them on nets. */

typedef int64_t fx;
#define FX_CONTEXT __attribute__((unused)) void *m

#define fx_const(value) ((fx)(value))
#define fx_add(a, b) ((a) + (b))
#define fx_sub(a, b) ((a) - (b))
#define fx_mul(a, b) ((a) * (b))
#define fx_and(a, b) ((a) & (b))
#define fx_or(a, b) ((a) | (b))
#define fx_xor(a, b) ((a) ^ (b))
#define fx_is_zero(a) ((fx)((a) == 0))
#define fx_is_below(a, bound) ((fx)((a) < (bound)))
#define fx_is_equal(a, value) ((fx)((a) == (value)))
#define fx_mux(condition, a, b) fx_either(condition, a, b)
#define fx_invert_if(condition, a) ((a) ^ -(condition))
#define fx_shl(a, count) ((fx)((uint64_t)(a) << (count)))
#define fx_shr(a, count) ((a) >> (count))
#define fx_bits(a, low, width) (((a) >> (low)) & (((fx)1 << (width)) - 1))
#define fx_signed(a, width) (fx_shl(a, 64 - (width)) >> (64 - (width)))
#define fx_append(high, low, width) (fx_shl(high, width) | (low))
#define fx_known(a, least, most) fx_clamped(a, least, most)
#define fx_shift_up(a, count, width)                                                                                   \
    ((fx)((uint64_t)(a) * ((uint64_t)1 << fx_clamped(count, 0, 63)) & UINT64_MAX >> (64 - (width))))
#define fx_shift_down(a, count) ((a) >> fx_clamped(count, 0, 63))
#define fx_zeros_above(a, width) ((fx)__builtin_clzll((uint64_t)(a) | 1) - (64 - (width)))
#define fx_lookup(column, stride, count, index) ((column)[(stride)*fx_clamped(index, 0, (count)-1)])

static inline fx fx_either(fx condition, fx a, fx b)
{
    return condition ? a : b;
}

static inline fx fx_clamped(fx a, fx least, fx most)
{
    return a < least ? least : a > most ? most : a;
}
