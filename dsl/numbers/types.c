/* Types: their spellings, their sizes and their ranges. */
#include "dsl/numbers/numbers.h"

#include <stdlib.h>
#include <string.h>

/* 0 for a width that IEEE 754 does not have. */
static int standard_exponent_bits(int bits)
{
    return bits == 16 ? 5 : bits == 32 ? 8 : bits == 64 ? 11 : bits == 128 ? 15 : 0;
}

sl_type sl_float_type(int exponent_bits, int fraction_bits)
{
    /* One that does not exist must not wrap into one that does. */
    exponent_bits = MIN(MAX(exponent_bits, 1), UINT8_MAX);
    sl_type type = SL_F(1 + exponent_bits + MIN(MAX(fraction_bits, 0), 9999));
    type.exponent_bits = (unsigned char)(exponent_bits == standard_exponent_bits(type.bits) ? 0 : exponent_bits);
    return type;
}

int type_exponent_bits(sl_type type)
{
    return type.exponent_bits ? type.exponent_bits : standard_exponent_bits(type.bits);
}

int type_fraction_bits(sl_type type)
{
    return type.bits - 1 - type_exponent_bits(type);
}

int type_bias(sl_type type)
{
    return (1 << type_exponent_bits(type)) / 2 - 1;
}

sl_type type_flushing(sl_type type)
{
    type.flushes = true;
    return type;
}

bool type_covers(sl_type outer, sl_type inner)
{
    if (outer.flushes && !inner.flushes && type_bias(outer) < type_bias(inner) + type_fraction_bits(inner))
        return false;
    return type_exponent_bits(outer) >= type_exponent_bits(inner) &&
           type_fraction_bits(outer) >= type_fraction_bits(inner);
}

bool type_exists(sl_type type)
{
    if (type.kind == SL_UINT || type.kind == SL_INT)
        return type.bits >= 1 && type.bits <= 64 && !type.exponent_bits && !type.flushes;
    int exponent_bits = type_exponent_bits(type), fraction_bits = type_fraction_bits(type);
    return type.kind == SL_FLOAT && exponent_bits >= FEWEST_EXPONENT_BITS && exponent_bits <= MOST_EXPONENT_BITS &&
           fraction_bits >= 1 && fraction_bits <= MOST_FRACTION_BITS &&
           type.exponent_bits != standard_exponent_bits(type.bits);
}

/* Reads up to four digits after `letter`, and moves past them. */
static bool take_number(const char **text, char letter, int *number)
{
    size_t digits = **text == letter ? strspn(*text + 1, "0123456789") : 0;
    if (digits == 0 || digits > 4)
        return false;
    *number = (int)strtol(*text + 1, NULL, 10);
    *text += 1 + digits;
    return true;
}

bool type_spelt(const char *name, sl_type *type)
{
    int bits, fraction_bits;
    if (strcmp(name, "bf16") == 0)
        name = "e8m7";
    if (take_number(&name, 'e', &bits)) {
        if (!take_number(&name, 'm', &fraction_bits))
            return false;
        *type = SL_E(bits, fraction_bits);
        return !*name;
    }
    for (sl_type_kind kind = SL_UINT; kind <= SL_FLOAT; kind++)
        if (take_number(&name, "uif"[kind], &bits)) {
            *type = type_of_kind(kind, bits);
            return !*name;
        }
    return false;
}

const char *type_name(struct arena *arena, sl_type type)
{
    if (type_equal(type, SL_E(8, 7)))
        return "bf16";
    if (type.exponent_bits || type.flushes)
        return arena_format(arena, "e%dm%d%s", type_exponent_bits(type), type_fraction_bits(type),
                            type.flushes ? "ftz" : "");
    return arena_format(arena, "%c%d", "uif"[type.kind], type.bits);
}

int type_bytes(sl_type type)
{
    return type.bits <= 8 ? 1 : type.bits <= 16 ? 2 : type.bits <= 32 ? 4 : type.bits <= 64 ? 8 : 16;
}

static datum all_ones(sl_type type)
{
    return ~(datum)0 >> (128 - type.bits);
}

struct range type_range(sl_type type)
{
    wide half = (wide)(all_ones(type) >> 1);
    return type.kind == SL_INT || type.bits == 128 ? (struct range){~half, half} : (struct range){0, 2 * half + 1};
}

datum value_wrap(sl_type type, wide value)
{
    if (type_is_wide(type))
        return (datum)value & all_ones(type);
    int spare = 64 - type.bits;
    uint64_t top = (uint64_t)value << spare;
    return type.kind == SL_INT ? (uint64_t)((int64_t)top >> spare) : top >> spare;
}

wide value_number(sl_type type, datum value)
{
    return type.kind == SL_INT ? (wide)(int64_t)value : type_is_wide(type) ? (wide)value : (wide)(uint64_t)value;
}
