/* exp, log, sin, cos, tanh and pow. */
#include "dsl/dsl.h"

#include <math.h>

uint32_t maths_evaluate(enum op op, uint32_t a, uint32_t b)
{
    static double (*const UNARY[])(double) = {exp, log, sin, cos, tanh};
    double x = value_real(SL_F(32), a), y = value_real(SL_F(32), b);
    return (uint32_t)value_of_real(SL_F(32), op == OP_POW ? pow(x, y) : UNARY[op - OP_EXP](x));
}

struct bounds maths_bounds(enum op op, struct bounds a, struct bounds b)
{
    (void)op, (void)a, (void)b;
    return bounds_of_type(SL_F(32));
}
