/* Asks LLVM's Polly how it tiles a statement. */
#ifndef POLYHEDRAL_TILING_POLLY_H
#define POLYHEDRAL_TILING_POLLY_H

#include "dsl/algorithm/algorithm.h"

struct tiled_loop {    /* NOLINT(clang-analyzer-optin.performance.Padding): there are only a few */
    struct rvar *rvar; /* NULL for the pure dimension `dim` */
    int dim;
    int64_t extent;
    int size; /* 0 for a loop that the directive does not tile */
};

/* `loops` lists every loop of `statement`, a definition of `func`, innermost first in the source's order. Permutes
 * them into the order of Polly's tile loops, innermost first, with the sizes that Polly used. */
bool polly_tile_order(const sl_pipeline *p, const sl_func *func, const struct definition *statement,
                      struct tiled_loop *loops, int count);

#endif
