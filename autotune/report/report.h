/* The HTML page. Include autotune.h, not this. */
#ifndef AUTOTUNE_REPORT_REPORT_H
#define AUTOTUNE_REPORT_REPORT_H

#include "sim/sim.h"

#endif
