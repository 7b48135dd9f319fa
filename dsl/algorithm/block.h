/* Blocks: loops and guards around assignments to arrays, run in order as C runs them. Include algorithm.h, not this.
 *
 * A block assigns to local arrays, which are of kind FUNC_ARRAY, and to inputs, which it then changes in place. A
 * scalar is an array of rank 0. Its expressions read those, tables and scalars, and name the counters of the loops
 * around them.
 *
 * Only the chosen operand of an OP_SELECT is evaluated, so a read under it may be outside its array where it is not
 * chosen. Any other read or write outside an array is an error, and so is a read of a local element that has no value.
 */
#ifndef DSL_ALGORITHM_BLOCK_H
#define DSL_ALGORITHM_BLOCK_H

enum block_kind {
    BLOCK_ASSIGNMENT, /* `array`(definition->args) = definition->values[0] */
    BLOCK_LOOP,       /* `body`, for each value of `counter` in rising order */
    BLOCK_GUARD,      /* `body` where `condition` holds, and else `otherwise` */
    BLOCK_CHOICE      /* `otherwise` where `approx` takes its approximate body, and else `body` */
};

typedef VEC(struct block *) block_list;

struct block {
    enum block_kind kind;
    sl_func *array;
    /* Of an assignment or a choice. Its `rvars` are the counters of the loops around it, and it has no pure variables.
     */
    struct definition *definition;
    /* Its `min` and `extent` are made of sizes and outer counters, and read nothing. An extent below 1 means no
     * iteration. No other loop has this counter. */
    struct rvar *counter;
    const char *label; /* of a loop, or NULL */
    sl_expr *condition;
    struct approx *approx;
    block_list body, otherwise;
    struct location where;
};

#endif
