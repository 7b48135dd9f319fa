/* Runs LLVM's Polly on a function. Other folders include tiling.h, not this. */
#ifndef POLYHEDRAL_TILING_POLLY_RUN_H
#define POLYHEDRAL_TILING_POLLY_RUN_H

#include "dsl/algorithm/algorithm.h"

struct polly_question {
    const char *source;         /* in which a label starts each statement */
    const char *passes;         /* those of opt that come before Polly's own */
    const char *const *options; /* more for opt, up to a NULL */
    const char *subject;        /* what messages call the nest */
    struct location where;
    bool is_assembly; /* the source is in LLVM's own language, and not C */
};

/* The last two are in isl's notation, and count each loop's iterations from 0. */
struct polly_statement {
    const char *label, *domain, *schedule;
    int region; /* Polly schedules each region of a function by itself */
};

typedef VEC(struct polly_statement) polly_statements;

/* Lists the statements that Polly has scheduled, which leaves out those that it could not read. False after an error.
 */
bool polly_run(struct arena *arena, struct diag *diag, const struct polly_question *question, polly_statements *answer);
/* NULL if there is none. */
const struct polly_statement *polly_statement_at(polly_statements answer, const char *label);

#endif
