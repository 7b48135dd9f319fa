/* Inner reductions: those inside an update that read the function being updated. Include algorithm.h, not this. */
#ifndef DSL_ALGORITHM_INNER_H
#define DSL_ALGORITHM_INNER_H

/* Whether a read of `source` in a definition of `reader` sees that function as its update has left it so far, and so
 * without its boundary rule. */
bool is_self_read(const sl_func *reader, const sl_func *source);
/* One read of each inner reduction that stands directly in the definition. */
struct expr_order inner_reads(struct arena *arena, const sl_func *func, const struct definition *definition);
/* What an inner reduction adds or compares at each of its steps. */
const sl_expr *inner_operand(const sl_func *inner);
/* Whether a read of an inner reduction has one value along the whole of the update's innermost reduction variable:
 * it does not depend on that variable, and those steps write nothing that it reads. */
bool inner_is_shared(struct arena *arena, const struct definition *update, const sl_expr *read,
                     const uint64_t *scalars);

#endif
