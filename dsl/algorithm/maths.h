/* exp, log, sin, cos, tanh and pow, as the hardware computes them. Include algorithm.h, not this. */
#ifndef DSL_ALGORITHM_MATHS_H
#define DSL_ALGORITHM_MATHS_H

/* For an operator of which op_is_maths holds. Operands and result are f32 encodings; a unary one ignores `b`.
 * The result is one of the two floats around the exact one. */
uint32_t maths_evaluate(enum op op, uint32_t a, uint32_t b);
/* The type in which a maths function of that float type is worked out. */
static inline sl_type maths_type(sl_type type)
{
    return type_covering(SL_F(32), type);
}
/* The C library's maths function or square root, which references and tables are made with. */
quad maths_in_f128(enum op op, quad a, quad b);
struct bounds maths_bounds(enum op op, struct bounds a, struct bounds b);
/* C that needs only <stdint.h>, and defines the same as `static inline float sluice_exp(float)`, and so on to
 * `sluice_pow(float, float)`. Its other names begin with fx or FX_. */
void maths_print_c(struct text *text);

/* The algorithms as a template, to include after a definition of the integers that they work on. */
#define MATHS_TABLES "dsl/algorithm/maths_tables.h"
#define MATHS_ALGORITHMS "dsl/algorithm/maths_algorithms.h"

#endif
