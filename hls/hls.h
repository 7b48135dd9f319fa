/* From a plan to a circuit. */
#ifndef HLS_HLS_H
#define HLS_HLS_H

#include "hls/circuit.h"
#include "hls/design.h"
#include "hls/device.h"
#include "hls/net.h"
#include "polyhedral/polyhedral.h"

/* NULL after an error. */
struct design *design_build(const struct plan *plan, struct design_options options);

#endif
