/* What the verifier's files share. Each check describes a fault as a condition, which the solver must find impossible.
 *
 * An index that is confined to a range has no value outside it, and a comparison with it is then false. So a fault is
 * written with comparisons that hold, and never as the negation of one that mentions an index. */
#ifndef POLYHEDRAL_VERIFIER_PROOF_H
#define POLYHEDRAL_VERIFIER_PROOF_H

#include "polyhedral/planner/planner.h"

struct verifier {
    struct planner pl;
    struct terms *t;
    struct map refuted; /* the faults that are known to be impossible in the present phase */
};

/* ---- proof.c ---- */

/* Reports the message, and returns false, unless the fault is impossible. */
bool refute(struct verifier *v, struct term *fault, const char *format, ...) PRINTF_LIKE(3, 4);

struct term *is_less(struct verifier *v, struct term *a, struct term *b);
struct term *differs(struct verifier *v, struct term *a, struct term *b);
/* For two conditions on the counters. */
struct term *disagree(struct verifier *v, struct term *a, struct term *b);
/* That none of the conditions up to a NULL fails. */
__attribute__((sentinel)) struct term *all_of(struct verifier *v, ...);

/* A fault may speak of several steps at once. Step 0 has the plan's own counters and coordinates, and each other number
 * gives the term variables of its own. Where rows overlap, counters are those of a row that is long enough for every
 * statement to finish in it. */
struct term *at_step(struct verifier *v, struct term *term, int step);
struct term *counter_of(struct verifier *v, int loop);
/* That the counter is among the steps of the loop, as `s` sees them. */
struct term *within_loop(struct verifier *v, const struct statement *s, int loop);
struct term *beat_of(struct verifier *v, const struct dim *dim, struct term *coordinate);

/* ---- One file each ---- */

/* Along each loop, the statement works on each of its beats once, in order. */
bool check_steps(struct verifier *v, const struct statement *s);
/* The statement works no more often than its cadence says, and only in its own turns. */
bool check_cadence(struct verifier *v, const struct statement *s);
/* Whenever a lane needs the read, its window gives the point that the indices name. */
bool check_taps(struct verifier *v, struct statement *s, struct term *read);
/* Every point has a word, which is read after it is written and before it is overwritten. */
bool check_array(struct verifier *v, const struct plan_array *array);
/* The reads that share the port of a bank need the same word of it. */
bool check_banks(struct verifier *v, const struct plan_array *array);
/* What check_array does, for an array whose reader chases its writer. */
bool check_chase(struct verifier *v, const struct plan_array *array);
/* No stages wait for each other in a ring. */
bool check_rings(struct verifier *v, const struct phase *phase);
/* All that is checked of an algorithm with blocks: its counters, the places of its waits, and the ports of its banks.
 */
bool check_nests(struct verifier *v, const struct phase *phase);

#endif
