/* Processors described in SHIM. Include autotune.h, not this. */
#ifndef AUTOTUNE_SHIM_SHIM_H
#define AUTOTUNE_SHIM_SHIM_H

#include "sim/sim.h"

#endif
