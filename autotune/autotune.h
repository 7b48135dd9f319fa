/* Predictions, searches and the report. */
#ifndef AUTOTUNE_AUTOTUNE_H
#define AUTOTUNE_AUTOTUNE_H

#include "sim/sim.h"

#include "autotune/estimate.h"
#include "autotune/report/report.h"
#include "autotune/shim/shim.h"
#include "autotune/tuning.h"

#endif
