/* The values of symbolic execution.
 *
 * An integer formula stands for a whole number, and not for bits: where C may wrap, the formula has a cast. A formula
 * is *static* if it is an integer made of constants, sizes and counters alone. Static formulas are kept as polynomials,
 * so that equal ones are mostly one object, and isl answers questions about them. Any other formula is *data*, and
 * keeps the operators that the C has. */
#ifndef FRONTENDS_C_FORMULAS_FORMULAS_H
#define FRONTENDS_C_FORMULAS_FORMULAS_H

#include "dsl/algorithm/algorithm.h"

#define TYPE_LONG SL_I(64)

enum formula_kind {
    FORMULA_INTEGER,
    FORMULA_REAL,      /* `value` is its encoding */
    FORMULA_SIZE,      /* a size or a count */
    FORMULA_COUNTER,   /* of a loop */
    FORMULA_UNKNOWN,   /* what a variable holds as an iteration starts, while a loop is being analysed */
    FORMULA_PARAMETER, /* any other scalar of the function's */
    FORMULA_READ,
    FORMULA_SUM,     /* `value`, plus each operand times its coefficient; the operands are no sums, and stand by id */
    FORMULA_PRODUCT, /* of its operands, by id */
    FORMULA_OPERATION,
    FORMULA_ADDRESS /* so many elements into its owner; with none it is null, or unknown if its offset is data */
};

struct formula {
    int id;
    enum formula_kind kind;
    enum op op;
    sl_type type;         /* one that holds its value */
    sl_type operand_type; /* one that holds an operation's operands */
    wide value;
    void *owner; /* the caller's own object behind a size, a counter, a parameter, a read or an address */
    int count;
    struct formula **args;
    wide *coefficients;
    struct range range; /* of an integer */
    bool is_data;
    bool varies; /* it holds a counter, an unknown or data */
    bool has_unknown, has_wrap;
    bool is_pointer;      /* an address, or a select between pointers */
    int depth, divisions; /* the most operators, and the most divisions and wraps, on any path to a leaf */
    int visit;            /* the latest walk that came to it */
};

typedef VEC(struct formula *) formula_list;

/* Static conditions that hold together. NULL stands for none. Equal lists are one object. */
struct facts {
    const struct facts *outer;
    struct formula *condition;
};

/* Formulas are simplified under the present `facts`, and so are right only where those hold. */
struct formulas {
    struct arena *arena;
    const struct facts *facts;
    struct map shared, shared_facts;
    int count, visits;
    struct prover *prover;
};

/* ---- formula.c: leaves and polynomials, whose arithmetic is exact ---- */

/* The one formula with these contents. It fills what follows from the operands. */
struct formula *formula_make(struct formulas *f, struct formula formula);
struct formula *formula_integer(struct formulas *f, wide value);
struct formula *formula_constant(struct formulas *f, sl_type type, datum value);
/* From FORMULA_SIZE to FORMULA_READ. Each owner has its own. */
struct formula *formula_leaf(struct formulas *f, enum formula_kind kind, sl_type type, struct range range, void *owner);
struct formula *formula_address(struct formulas *f, void *owner, struct formula *offset);
bool formula_is(const struct formula *formula, wide value);
bool formula_is_constant(const struct formula *formula);
bool formula_is_static(const struct formula *formula);
bool formula_is_operation(const struct formula *formula, enum op op);
/* A cast from one integer type to another. */
bool formula_is_wrap(const struct formula *formula);
bool formula_fits(const struct formula *formula, sl_type type);
/* The parts of a formula that are of one kind, each once. */
formula_list formula_parts(struct formulas *f, struct formula *formula, enum formula_kind kind);
bool formula_holds(struct formulas *f, struct formula *formula, const struct formula *leaf);

struct formula *formula_add(struct formulas *f, struct formula *a, struct formula *b);
struct formula *formula_sub(struct formulas *f, struct formula *a, struct formula *b);
struct formula *formula_plus(struct formulas *f, struct formula *a, wide b);
struct formula *formula_scale(struct formulas *f, struct formula *a, wide factor);
/* Whether the product is small enough for formula_mul. */
bool formula_can_multiply(const struct formula *a, const struct formula *b);
struct formula *formula_mul(struct formulas *f, struct formula *a, struct formula *b);
/* Any integer formula, seen as a sum. */
struct formula formula_as_sum(struct formulas *f, struct formula *formula);
/* The same, as a product. */
formula_list formula_factors(struct formulas *f, struct formula *formula);
/* Polynomial division: formula = quotient * divisor + rest. */
struct formula *formula_quotient(struct formulas *f, struct formula *formula, struct formula *divisor,
                                 struct formula **rest);
/* A formula that is equal modulo 2^bits, without the casts that such a sum or product does not need. */
struct formula *formula_unwrapped(struct formulas *f, struct formula *formula, int bits);

/* ---- operations.c ---- */

struct formula *formula_cast(struct formulas *f, sl_type type, struct formula *a);
/* An operator of the algorithm's, on operands that fit `type`. */
struct formula *formula_unary(struct formulas *f, enum op op, sl_type type, struct formula *a);
struct formula *formula_binary(struct formulas *f, enum op op, sl_type type, struct formula *a, struct formula *b);
/* A comparison, a minimum, a maximum or a Euclidean division of integers that have no type of C's. */
struct formula *formula_exact(struct formulas *f, enum op op, struct formula *a, struct formula *b);
/* Only the chosen operand is evaluated. */
struct formula *formula_select(struct formulas *f, sl_type type, struct formula *condition, struct formula *a,
                               struct formula *b);
/* Whether a number or a pointer is not zero, as a u1. The next three take and give such truth values. */
struct formula *formula_truth(struct formulas *f, struct formula *a);
struct formula *formula_not(struct formulas *f, struct formula *a);
struct formula *formula_and(struct formulas *f, struct formula *a, struct formula *b);
struct formula *formula_or(struct formulas *f, struct formula *a, struct formula *b);
/* Whether 0 <= index < extent. */
struct formula *formula_within(struct formulas *f, struct formula *index, struct formula *extent);
/* Finds the row and the column for which offset = row * length + column, where that column provably lies in the row.
 */
bool formula_split(struct formulas *f, struct formula *offset, struct formula *length, struct formula **row,
                   struct formula **column);

/* ---- rewrite.c ---- */

/* Builds a formula again, under the present facts. Where `replace` does not give NULL for a part, that takes its place.
 */
struct formula *formula_rewrite(struct formulas *f, struct formula *formula,
                                struct formula *(*replace)(void *context, struct formula *part), void *context);
struct formula *formula_substitute(struct formulas *f, struct formula *formula, formula_list leaves,
                                   formula_list values);
struct formula *formula_with(struct formulas *f, struct formula *formula, struct formula *leaf, struct formula *value);

/* ---- prover.c ---- */

/* Adds what is static of a condition to the facts. */
void formulas_assume(struct formulas *f, struct formula *condition);
/* Whether a condition follows from the facts. False where that is too hard to say. */
bool formulas_prove(struct formulas *f, struct formula *condition);
/* 1 or 0 where the facts settle the condition, and else the condition itself. */
struct formula *formulas_decide(struct formulas *f, struct formula *condition);
/* Whether isl sees all of a formula: it has no data, and no product of a counter and anything but a constant. */
bool formula_is_affine(const struct formula *formula);
/* An upper bound on a formula wherever the facts hold, in sizes alone. It is -1 if they never do. */
struct formula *formulas_maximum(struct formulas *f, struct formula *formula);
/* The values of `size` that are not doomed, where a value is doomed if the facts hold at some point, and `condition`
 * then fails at one, whatever the other sizes are. */
struct range formulas_safe_range(struct formulas *f, struct formula *condition, struct formula *size);
/* Frees what isl holds. Later questions start afresh. */
void formulas_release(struct formulas *f);

#endif
