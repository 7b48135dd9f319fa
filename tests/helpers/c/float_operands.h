/* Operands for the tests of float operators. */
#ifndef TESTS_HELPERS_C_FLOAT_OPERANDS_H
#define TESTS_HELPERS_C_FLOAT_OPERANDS_H

#include "tests/helpers/c/net_evaluator.h"

static const enum op OPERATORS[] = {OP_NEG, OP_ABS, OP_SQRT, OP_FLOOR, OP_CEIL, OP_ROUND, OP_ADD, OP_SUB,
                                    OP_MUL, OP_DIV, OP_MIN,  OP_MAX,   OP_EQ,   OP_NE,    OP_LT,  OP_LE};

/* A format that flushes is given no subnormals. */
datum legal(sl_type type, datum value);
/* Exponents gather at the ends of the range, around 1, and where an operation with `other` cancels, overflows or
 * underflows. Fractions are runs of ones and zeros, or near the other's. */
datum draw_value(uint64_t *seed, sl_type type, datum other);

#endif
