/* Checks a finished plan. */
#ifndef POLYHEDRAL_VERIFIER_VERIFIER_H
#define POLYHEDRAL_VERIFIER_VERIFIER_H

#include "polyhedral/plan/plan.h"

bool plan_verify(const struct plan *plan);

#endif
