/* Clocks and area, predicted. Include autotune.h, not this. */
#ifndef AUTOTUNE_ESTIMATE_H
#define AUTOTUNE_ESTIMATE_H

#include "sim/sim.h"

#endif
