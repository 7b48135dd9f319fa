/* From a plan to a circuit. */
#ifndef HLS_HLS_H
#define HLS_HLS_H

#include "hls/design/design.h"

/* What to plan with, for a design with these options. */
struct plan_options plan_options_for(struct design_options options, enum scheduler scheduler);
/* NULL after an error. */
struct design *design_build(const struct plan *plan, struct design_options options);

#endif
