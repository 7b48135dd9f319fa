/* Proves a finished plan right, with the solver, for all sizes and tiles.
 *
 * It looks only at what the hardware is built from: the conditions on the counters, the taps, the arrays and the waits.
 * It takes the statements' terms and regions as the meaning to be kept. */
#ifndef POLYHEDRAL_VERIFIER_VERIFIER_H
#define POLYHEDRAL_VERIFIER_VERIFIER_H

#include "polyhedral/plan/plan.h"

/* Reports the first fault as an internal error. */
bool plan_verify(const struct plan *plan);

#endif
