/* Private to hls/. */
#ifndef HLS_PARTS_H
#define HLS_PARTS_H

#include "hls/stages/stages.h"

/* The plan's tree, and all its stages. */
bool lower_plan(struct builder *b);

/* The clocks from the operands of a TERM_OP, which lie in `ranges`, to its result. A quick operator takes a fraction of
 * one. A failure is left in `diag`. */
double operator_latency(const struct plan_options *options, struct diag *diag, const struct term *term,
                        const struct range *ranges);

#endif
