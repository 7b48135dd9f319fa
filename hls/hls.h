/* From a plan to a circuit. */
#ifndef HLS_HLS_H
#define HLS_HLS_H

#include "hls/circuit.h"
#include "hls/design.h"
#include "hls/device.h"
#include "hls/net.h"
#include "polyhedral/polyhedral.h"

#define DEFAULT_DEVICE "xc7"
enum {
    DEFAULT_BUS_BITS = 128,
    DEFAULT_ADDRESS_BITS = 32,
    LONGEST_BURST = 256,
    DEFAULT_CANCEL_BITS = 10,
    DEFAULT_MEMORY_LATENCY = 40,
    DEFAULT_OPEN_BURSTS = 32,
    MOST_OPEN_BURSTS = 64,
    MOST_MHZ = 2000
};

/* What to plan with, for a design with these options. */
struct plan_options plan_options_for(struct design_options options, enum scheduler scheduler);
/* NULL after an error. */
struct design *design_build(const struct plan *plan, struct design_options options);

#endif
