/* Rewrites the expressions of one definition in a format. */
#ifndef DSL_FORMATS_RECAST_H
#define DSL_FORMATS_RECAST_H

#include "dsl/formats/editor.h"

/* A quotient or a maths function keeps its own range, if analysis gives one that exceeds the format's by no more than
 * this. Otherwise it saturates as the format does. */
enum { KNOWN_EXCESS_BITS = 16 };

/* How one value of a function is now kept, and where. */
struct holding {
    sl_func *func;
    bool is_fixed;
    int fraction_bits;
};

struct reformatter {
    struct editor editor;
    const sl_pipeline *given; /* as it was; its functions and expressions have the numbers of the copy's */
    const struct formats *formats;
    struct map holdings;          /* by function, for each element; none where nothing has changed */
    struct map read_formats;      /* by function or scalar that is only read */
    const struct region *regions; /* of the old functions, or NULL */
};

/* An old expression of the definition. */
struct recast_note {
    struct number made;
    double size, wanted_bits; /* in fixed point: about how large it gets, and the fraction bits that its users need */
    double addends;           /* the terms of the sum that it is, or 1 */
};

struct recaster {
    struct reformatter *all;
    struct editor *ed;
    struct format format;
    const sl_func *func;     /* whose definition it is, as the old expressions know it */
    const struct box *box;   /* about where it is needed, or NULL */
    bool skips_own;          /* reads of `func` give 0, which leaves what a sum adds */
    bool counts_saturations; /* else what is only read keeps its type */
    struct map notes;
    struct bounds_cache rough;
};

/* ---- recast.c ---- */

struct recast_note *note_of(struct recaster *r, const sl_expr *e);
/* The new form of an old expression. A float is one of the format, or else in fixed point. */
struct number recast(struct recaster *r, const sl_expr *e);
/* What a read or a parameter gives, as it is held: in fixed point, or as any float. */
struct number recast_leaf(struct recaster *r, const sl_expr *e, bool *is_fixed);
/* The same operator on the new operands, which are given in `args`. */
struct number recast_like(struct recaster *r, const sl_expr *e, sl_type type, const struct number *args);
/* Where the operands that count saturate. */
sl_expr *operands_saturate(struct recaster *r, const sl_expr *e);
/* Rounded and saturated to a fixed-point format. */
struct number in_fixed_format(struct editor *ed, struct number a, struct format format);

/* ---- precision.c ---- */

/* Sets `size` and `wanted_bits` under the roots, of which the floats are wanted with `fraction_bits`. */
void plan_precision(struct recaster *r, int count, sl_expr *const *roots, double fraction_bits);
/* Bounds on an old expression that are right but for the formats' rounding, and but for the points that are needed. */
struct bounds rough_bounds(struct recaster *r, const sl_expr *e);

/* ---- fixed.c ---- */

/* For an expression that is a float, or has one as its first operand. */
struct number recast_in_fixed_point(struct recaster *r, const sl_expr *e);

#endif
