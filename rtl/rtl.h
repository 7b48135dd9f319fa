/* Prints a design: its Verilog, its interface as JSON, and its C driver. */
#ifndef RTL_RTL_H
#define RTL_RTL_H

#include "hls/hls.h"

/* One self-contained Verilog-2005 file: `top`, and the modules and blocks below it with its name as their prefix. */
void verilog_print(struct text *text, const struct module *top, const char *heading);

void interface_print(struct text *text, const struct design *design);
/* Only for a design with registers. */
void driver_print(struct text *text, const struct design *design);
/* How the driver spells a scalar's or a port's name, as in <kernel>_set_<name>: the name itself if it is plain.
 * It spells the kernel's name in the same way. */
const char *driver_name(struct arena *arena, const char *name);
const char *driver_port_name(struct arena *arena, const struct port *port);

#endif
