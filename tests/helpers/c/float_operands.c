/* Operands for the tests of float operators. */
#include "tests/helpers/c/float_operands.h"

datum legal(sl_type type, datum value)
{
    return type.flushes
               ? value_of_quad(type, value_quad(SL_E(type_exponent_bits(type), type_fraction_bits(type)), value))
               : value;
}

datum draw_value(uint64_t *seed, sl_type type, datum other)
{
    if (type.kind != SL_FLOAT)
        return value_wrap(type, draw_pattern(seed, type.bits));
    int bits = type_fraction_bits(type), bias = type_bias(type), top = 2 * bias + 1, near = (int)(other >> bits) & top;
    const int centres[] = {
        0,           top,         bias,       bias + 32,  near,      near,      bias - near,          top + bias - near,
        near + bias, near - bias, bias - 127, bias + 128, bias - 15, bias + 16, draw_below(seed, top)};
    int spread = draw_below(seed, 2) ? 1 : bits + 12;
    int exponent = centres[draw_below(seed, COUNT_OF(centres))] + draw_below(seed, 2 * spread + 1) - spread;
    datum fraction = (datum)draw_pattern(seed, 64) << 64 | (draw_below(seed, 2) ? draw_pattern(seed, 64) : 0);
    fraction = draw_below(seed, 4) ? fraction : (datum)draw(seed) << 64 | draw(seed);
    fraction >>= 128 - bits;
    if (draw_below(seed, 6) == 0)
        fraction = (other ^ fraction >> draw_below(seed, bits)) & (((datum)1 << bits) - 1);
    return legal(type,
                 (datum)(draw(seed) & 1) << (type.bits - 1) | (datum)MAX(MIN(exponent, top), 0) << bits | fraction);
}
