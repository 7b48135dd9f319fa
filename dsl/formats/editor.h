/* What the rewrites share: making expressions and functions in a finished algorithm, and what is known of values. */
#ifndef DSL_FORMATS_EDITOR_H
#define DSL_FORMATS_EDITOR_H

#include "dsl/formats/formats.h"

/* Fixed point and exact sums are worked out in i64, whose ranges give the hardware its widths. No value has more than
 * this many bits, which leaves room for a sum. */
enum { WORKING_BITS = 61 };
#define TYPE_WORKING SL_I(64)

struct editor {
    sl_pipeline *p;
    struct arena *arena;
    struct map shared; /* expressions, by their contents */
    struct map known;  /* by function: bounds on each element */
    struct map tables; /* those that were made, by what they hold */
    struct bounds_cache cache;
    int stamp;
};

/* ---- editor.c ---- */

struct editor editor_open(sl_pipeline *p);
/* Orders and numbers what there is now, drops what is no longer used, and checks the algorithm. */
bool editor_close(struct editor *ed);

/* The one expression with these contents. Constants are folded, and so is a truth value that bounds decide. */
sl_expr *edit_like(struct editor *ed, sl_expr prototype, sl_expr **args);
sl_expr *edit_constant(struct editor *ed, sl_type type, datum value);
sl_expr *edit_convert(struct editor *ed, enum op op, sl_type type, sl_expr *a);
/* An operator whose result has the type of `a`, or is a comparison's. A unary one ignores `b`. */
sl_expr *edit_op(struct editor *ed, enum op op, sl_expr *a, sl_expr *b);
/* The same with a number as the second operand. */
sl_expr *edit_by(struct editor *ed, enum op op, sl_expr *a, wide number);
sl_expr *edit_select(struct editor *ed, sl_expr *condition, sl_expr *a, sl_expr *b);
sl_expr *edit_number(struct editor *ed, wide number); /* in TYPE_WORKING */
sl_expr *edit_read(struct editor *ed, sl_func *func, int element, sl_expr *const *indices);
sl_expr *edit_clamp(struct editor *ed, sl_expr *a, struct range range);
/* abs, in TYPE_WORKING. */
sl_expr *edit_size(struct editor *ed, sl_expr *a);
/* Of two truth values, where NULL stands for never. */
sl_expr *edit_either(struct editor *ed, sl_expr *a, sl_expr *b);

/* A function of one value and no definitions, called `stem` and `suffix` or something like it. */
sl_func *edit_func(struct editor *ed, const sl_func *near, const char *suffix, enum func_kind kind, int rank,
                   sl_type type);
/* Gives it `count` values. */
void edit_types(struct editor *ed, sl_func *func, int count, const sl_type *types);
/* A pure definition of `func`, which takes its variables and its place from `like`. The caller sets its values. */
struct definition *edit_pure_definition(struct editor *ed, const sl_func *func, const struct definition *like);
const char *edit_fresh_name(struct editor *ed, const char *stem, const char *suffix);
/* Drops the sites of a definition that watch sums. */
void edit_forget_sums(struct editor *ed, const struct definition *definition);

/* ---- knowledge.c ---- */

/* Bounds that hold at any point, and for any parameters. */
struct bounds edit_bounds(struct editor *ed, const sl_expr *e);
/* On each element of a function. Until edit_know or edit_learn has been told of it, they are its types'. */
struct bounds known_values(struct editor *ed, const sl_func *func, int element);
/* NULL for any values. */
void edit_know(struct editor *ed, const sl_func *func, const struct bounds *values);
/* Works them out from its definitions or its table. */
void edit_learn(struct editor *ed, const sl_func *func);
/* The most steps that loops over these variables take. */
double most_steps(struct editor *ed, int count, struct rvar *const *rvars);

/* One term of a sum. It counts where `condition` holds, or always if that is NULL. */
struct addend {
    sl_expr *value, *condition;
    bool is_subtracted;
};

typedef VEC(struct addend) addend_list;

/* What `value` adds to the float that the definition writes. None unless that is all that it does with the element. */
addend_list addends_of(struct editor *ed, const sl_func *func, const struct definition *definition, sl_expr *value);
/* Whether an expression reads the function, itself or through an inner reduction. */
bool expr_reads(struct arena *arena, sl_expr *e, const sl_func *func);

/* ---- conversions.c ---- */

/* The number value / 2^fraction_bits, in TYPE_WORKING. Or any other value as it is, with no fraction bits. */
struct number {
    sl_expr *value;
    int fraction_bits;
    sl_expr *saturates; /* on the way to it; NULL for never */
};

int number_bits(struct editor *ed, struct number a);
/* Rounded to the nearest, if it has more. */
struct number with_at_most(struct editor *ed, struct number a, int fraction_bits);
/* The caller must see that it fits. */
struct number with_exactly(struct editor *ed, struct number a, int fraction_bits);
/* Brought into that many integer bits, the sign among them. */
struct number saturated(struct editor *ed, struct number a, int integer_bits);
sl_expr *float_of_fixed(struct editor *ed, struct number a, sl_type type);
/* With up to that many fraction bits. If the float's range is not known, it saturates at `integer_bits`. */
struct number fixed_of_float(struct editor *ed, sl_expr *a, int fraction_bits, int integer_bits);
/* A table in place of a conversion, where that is possible. */
sl_expr *float_converted(struct editor *ed, sl_expr *a, sl_type type);

/* The fields of a float of up to 64 bits, in TYPE_WORKING. The exponent of a subnormal is 0. */
struct float_fields {
    sl_expr *is_negative, *exponent, *fraction, *significand;
};

struct float_fields fields_of(struct editor *ed, sl_expr *a);
/* The narrowest signed type for these values. */
sl_type type_holding(struct range range);

/* ---- curves.c ---- */

/* A maths function or a root by a table of polynomials. All that varies under the old expression `root` is `variable`,
 * whose value is `x`. `limit` is the size at which exp saturates. The value is NULL if the table would be large. */
struct number fixed_curve(struct editor *ed, const sl_func *near, const sl_expr *root, const sl_expr *variable,
                          struct number x, int fraction_bits, double limit);

/* ---- accumulators.c ---- */

/* An exact sum of floats, as several sums of integers, its limbs. No carry passes between them until the end, so each
 * is an ordinary reduction. */
struct accumulator {
    sl_type type;
    int count;       /* of limbs */
    sl_type *types;  /* of each */
    int digit_count; /* the limbs of 32 bits; 0 where one limb holds the whole sum, with `fraction_bits` */
    int fraction_bits;
    int least_exponent, most_exponent;
};

/* For up to `steps` terms within `terms`. False after an error, which is at `where`. */
bool accumulator_plan(struct editor *ed, sl_type type, struct bounds terms, double steps, struct location where,
                      struct accumulator *accumulator);
/* Replaces each limb by its sum with the addend's share. */
void accumulator_add(struct editor *ed, const struct accumulator *accumulator, sl_expr **limbs, struct addend addend);
sl_expr *accumulator_rounded(struct editor *ed, const struct accumulator *accumulator, sl_expr *const *limbs);

/* ---- function_sums.c and block_sums.c: the definitions that are marked exact become accumulators ---- */

bool lower_function_sums(struct editor *ed);
bool lower_block_sums(struct editor *ed);
/* Bounds on the addends, with their signs. */
struct bounds addend_bounds(struct editor *ed, addend_list addends, struct bounds so_far);
/* If `old` counts saturations, `value` takes its place as their site, in a definition of `func`. */
sl_expr *keep_watch(struct editor *ed, const struct definition *definition, const sl_expr *old, sl_func *func,
                    sl_expr *value);
/* Whether each iteration of the loop writes another element, whatever the loops among `inner` do. */
bool loop_moves_on(struct arena *arena, const struct definition *definition, int rank, const struct rvar *loop,
                   int inner_count, struct rvar *const *inner);

#endif
