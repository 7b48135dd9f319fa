/* Types, and single values of them. */
#ifndef DSL_NUMBERS_NUMBERS_H
#define DSL_NUMBERS_NUMBERS_H

#include "sluice.h"
#include "support/support.h"

/* A value of any type: an integer sign- or zero-extended to 64 bits, or a float's encoding. Only a float of over 64
 * bits uses the upper half, so a uint64_t holds every other value. */
__extension__ typedef unsigned __int128 datum;

/* ---- types.c ---- */

#define TYPE_BOOL SL_U(1)
#define TYPE_INDEX SL_I(32)

enum { FEWEST_EXPONENT_BITS = 2, MOST_EXPONENT_BITS = 15, MOST_FRACTION_BITS = 112 };
#define TYPES_HINT                                                                                                     \
    "the types are u1 to u64, i1 to i64, f16, bf16, f32, f64, f128, and floats such as e5m7, with 2 to 15 bits of "    \
    "exponent and 1 to 112 of fraction"

/* Equal only for equal types. */
static inline uint32_t type_code(sl_type type)
{
    return (uint32_t)type.flushes << 28 | (uint32_t)type.exponent_bits << 20 | (uint32_t)type.kind << 16 |
           (uint16_t)type.bits;
}

static inline bool type_equal(sl_type a, sl_type b)
{
    return type_code(a) == type_code(b);
}

static inline sl_type type_of_kind(sl_type_kind kind, int bits)
{
    return (sl_type){.kind = kind, .bits = (short)bits};
}

static inline bool type_is_wide(sl_type type)
{
    return type.bits > 64;
}

/* Whether it is f32 or f64, which C has too. */
static inline bool type_is_c_float(sl_type type)
{
    return type_equal(type, SL_F(32)) || type_equal(type, SL_F(64));
}

/* Of f16, f32, f64 or f128. */
static inline const char *c_float_name(sl_type type)
{
    return type.bits == 16 ? "_Float16" : type.bits == 32 ? "float" : type.bits == 64 ? "double" : "__float128";
}

bool type_exists(sl_type type);
/* Whether `name` is spelt like a type, which may still be one that does not exist. */
bool type_spelt(const char *name, sl_type *type);
const char *type_name(struct arena *arena, sl_type type);
/* 1, 2, 4, 8 or 16: the bytes of an element in arrays and in external memory. */
int type_bytes(sl_type type);
/* The values of an integer type, or the encodings of a float type. Those of f128 are signed, so that they fit. */
struct range type_range(sl_type type);
/* Wraps an integer, or cuts an encoding, to the type. */
datum value_wrap(sl_type type, wide value);
/* The number in type_range(type) that `value` stands for. */
wide value_number(sl_type type, datum value);

/* Of a float type. */
int type_exponent_bits(sl_type type);
int type_fraction_bits(sl_type type);
int type_bias(sl_type type);
sl_type type_flushing(sl_type type);
/* Whether every value of the float type `inner` is one of `outer`. */
bool type_covers(sl_type outer, sl_type inner);
/* The narrowest float type that covers both. */
static inline sl_type type_covering(sl_type a, sl_type b)
{
    return SL_E(MAX(type_exponent_bits(a), type_exponent_bits(b)), MAX(type_fraction_bits(a), type_fraction_bits(b)));
}

/* ---- floats.c: any float type in software. Results are rounded to nearest even. A type that flushes gives 0 where the
 * exact result is below its normal numbers. ---- */

/* IEEE 754 binary128. Clang has its own name for it, and the C library then declares no functions. */
#if defined(__clang__) && defined(__x86_64__)
typedef __float128 quad;
quad sqrtf128(quad), floorf128(quad), ceilf128(quad), nearbyintf128(quad);
quad expf128(quad), logf128(quad), sinf128(quad), cosf128(quad), tanhf128(quad), powf128(quad, quad);
quad strtof128(const char *, char **);
int strfromf128(char *, size_t, const char *, quad);
#else
__extension__ typedef _Float128 quad;
#endif

datum float_convert(sl_type to, sl_type from, datum value);
quad value_quad(sl_type type, datum value);
datum value_of_quad(sl_type type, quad real);

enum float_step { FLOAT_ADD, FLOAT_SUB, FLOAT_MUL, FLOAT_DIV, FLOAT_SQRT, FLOAT_FLOOR, FLOAT_CEIL, FLOAT_ROUND };
/* A step of one operand ignores `b`. */
datum float_result(enum float_step step, sl_type type, datum a, datum b);

/* The same for a row of values, and a conversion of one, in less time. False for types that doubles cannot serve. */
bool float_results(enum float_step step, sl_type type, int count, uint64_t *out, const uint64_t *a, const uint64_t *b);
bool float_conversions(sl_type to, sl_type from, int count, uint64_t *out, const uint64_t *a);

/* As strtod does. */
datum float_parse(sl_type type, const char *text, char **end);
/* Any value in decimal, with all the digits that tell it from its neighbours. */
const char *value_text(struct arena *arena, sl_type type, datum value);

union f32_bits {
    float real;
    uint32_t bits;
};

union f64_bits {
    double real;
    uint64_t bits;
};

/* Between a float type's encodings and doubles. A type that f64 does not cover is rounded. */
static inline double value_real(sl_type type, datum value)
{
    if (type_equal(type, SL_F(32)))
        return (union f32_bits){.bits = (uint32_t)value}.real;
    value = type_equal(type, SL_F(64)) ? value : float_convert(SL_F(64), type, value);
    return (union f64_bits){.bits = (uint64_t)value}.real;
}

static inline datum value_of_real(sl_type type, double real)
{
    if (type_equal(type, SL_F(32)))
        return (union f32_bits){.real = (float)real}.bits;
    uint64_t bits = (union f64_bits){.real = real}.bits;
    return type_equal(type, SL_F(64)) ? bits : float_convert(type, SL_F(64), bits);
}

#endif
