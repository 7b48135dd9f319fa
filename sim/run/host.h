/* Programs that drive a design through its generated driver: the simulator's own, and users'. */
#ifndef SIM_RUN_HOST_H
#define SIM_RUN_HOST_H

#include "sim/run/driver_glue.h"
#include "sim/run/run.h"

/* NULL after an error. The caller passes `*library` to dlclose. */
const struct driver_glue *glue_load(const struct design *design, void **library);

/* As `simulate`, with options->host in charge. */
bool host_simulate(const struct design *design, const char *verilog, const struct sim_options *options,
                   struct sim_result *result);

#endif
