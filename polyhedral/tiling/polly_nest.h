/* A statement's loop nest as C, for Polly to read. */
#ifndef POLYHEDRAL_TILING_POLLY_NEST_H
#define POLYHEDRAL_TILING_POLLY_NEST_H

#include "polyhedral/tiling/polly.h"

enum { MAX_NEST_DEPTH = 2 * MAX_RANK + 2 };

/* Polly tiles only nests of two or more loops, so a shallower one gets dummy outer loops. */
struct polly_nest {
    const sl_func *func;
    const struct definition *statement;
    int depth, padding;
    const struct tiled_loop *loops[MAX_NEST_DEPTH]; /* outermost first; the first `padding` are NULL */
};

/* At least 2, since LLVM removes a loop that runs once. */
int64_t polly_nest_extent(const struct polly_nest *nest, int level);
/* The statement has the label `main`. Loops that the nest leaves out are taken to run inside it. */
void polly_nest_print(struct text *text, const struct polly_nest *nest);

#endif
