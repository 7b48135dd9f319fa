/* Blocks: loops and guards around assignments to arrays, run in order as C runs them. Include algorithm.h, not this.
 *
 * A block assigns to local arrays, which are of kind FUNC_ARRAY, and to inputs, which it then changes in place. A
 * scalar is an array of rank 0. Its expressions read those, tables and scalars, and name the counters of the loops
 * around them.
 *
 * Only the chosen operand of an OP_SELECT is evaluated, so a read under it may be outside its array where it is not
 * chosen. Any other read or write outside an array is an error, and so is a read of a local element that has no value,
 * or an element of an output that is left with none.
 *
 * A site of an assignment counts once in each run of it that evaluates the site's expression. A choice counts once in
 * each run. Its approximation has no `values`, and its `func` is the first array that is assigned to in it.
 */
#ifndef DSL_ALGORITHM_BLOCK_H
#define DSL_ALGORITHM_BLOCK_H

enum block_kind {
    BLOCK_ASSIGNMENT, /* `array`(definition->args) = definition->values[0] */
    BLOCK_LOOP,       /* `body`, for each value of `counter` in rising order */
    BLOCK_GUARD,      /* `body` where `condition` holds, and else `otherwise` */
    BLOCK_CHOICE      /* `otherwise` where `approx` takes its approximate body, and else `body` */
};

/* The extent of a loop that only its data ends. To get through all those iterations is an error. Where the compiler has
 * to guess, such a loop takes USUAL_TRIPS. */
enum { ENDLESS = 1 << 28, USUAL_TRIPS = 16 };

typedef VEC(struct block *) block_list;

/* How often a loop was entered on some data, and its iterations in all. */
struct loop_trips {
    int64_t runs, iterations;
};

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
    /* Of an open loop, which the data may end: a local u1. The loop ends after an iteration that leaves it 0. */
    sl_func *goes_on;
    sl_expr *condition;
    struct approx *approx;
    block_list body, otherwise;
    struct location where;
};

/* What the name of an input's result adds to the input's. An input that is never read, and whose port is a stream or
 * registers, has no input side: it is itself a FUNC_ARRAY and an output, with that name and the input's identifier. */
#define RESULT_SUFFIX ".out"

/* The blocks and all those in them, in the order of the source; and only the loops among them. For p->blocks, loop k
 * has the counter p->rvars.at[k]. */
block_list blocks_within(struct arena *arena, block_list blocks);
block_list loops_within(struct arena *arena, block_list blocks);

/* The first open loop among the blocks and those in them, or NULL. */
const struct block *first_open_loop(block_list blocks);
bool loop_is_endless(const struct block *loop);
bool has_endless_loop(block_list blocks);

/* Gives a block's own expressions, and returns how many: its indices and then its value, its bounds, or its condition.
 */
enum { MAX_BLOCK_ROOTS = MAX_RANK + 1 };
int block_roots(const struct block *block, sl_expr *roots[MAX_BLOCK_ROOTS]);
/* Those and all under them, each once, operands before their users. */
struct expr_order block_exprs(struct arena *arena, const struct block *block);
/* For each of those, sets is_certain[id] to whether every run of the block evaluates it, whatever its selects choose.
 */
void block_find_certain(const struct block *block, struct expr_order exprs, bool *is_certain);

/* Whether `name` is the loop's label, its counter's name, or that with the counter's ordinal, as in j[2]. */
bool loop_is_called(const struct block *loop, const char *name);
/* The variable by which a directive names this loop and no other: j, or j[2]. */
const char *loop_spelling(struct arena *arena, const sl_pipeline *p, const struct rvar *counter);
/* Whether directives and --check know the array by this name. */
bool array_is_called(const sl_func *array, const char *name);
/* An element as the source would spell it: a(3, 2), or a[2][3] in plain C. */
const char *element_text(struct arena *arena, const sl_pipeline *p, const sl_func *array, const int64_t *indices);

#endif
