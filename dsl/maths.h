/* exp, log, sin, cos, tanh and pow, as the hardware computes them. Include dsl.h, not this. */
#ifndef DSL_MATHS_H
#define DSL_MATHS_H

/* For an operator of which op_is_maths holds. Operands and result are f32 encodings; a unary one ignores `b`. */
uint32_t maths_evaluate(enum op op, uint32_t a, uint32_t b);
struct bounds maths_bounds(enum op op, struct bounds a, struct bounds b);

#endif
