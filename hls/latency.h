/* Private to hls/. */
#ifndef HLS_LATENCY_H
#define HLS_LATENCY_H

#include "hls/design/design.h"

/* The clocks from the operands of a TERM_OP to its result, if nothing is known of their values: at least 1. */
int operator_latency(const struct device *device, double mhz, const struct term *term);

#endif
