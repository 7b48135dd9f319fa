/* Prints what software and other tools need to use a design: its interface as JSON, its C driver and its core file. */
#ifndef RTL_HOST_HOST_H
#define RTL_HOST_HOST_H

#include "hls/design/design.h"

void interface_print(struct text *text, const struct design *design);
/* A name that no other register has. Where the kernel has taken the name of one of Sluice's own, that one gets its role
 * in front, as in control.frames. */
const char *register_name(struct arena *arena, const struct design *design, const struct design_register *reg);
/* Only for a design with registers. */
void driver_print(struct text *text, const struct design *design);
/* How the driver spells a scalar's or a port's name, as in <kernel>_set_<name>: the name itself if it is plain.
 * It spells the kernel's name in the same way. */
const char *driver_name(struct arena *arena, const char *name);
const char *driver_port_name(struct arena *arena, const struct port *port);

/* A FuseSoC core file. It names <kernel>.v, <kernel>.json, <kernel>_driver.h and <kernel>_tb.v. */
void core_print(struct text *text, const struct design *design, bool has_testbench);

#endif
