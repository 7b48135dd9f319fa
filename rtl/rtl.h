/* Prints a design: its Verilog, its interface as JSON, its C driver, its testbench and its core file. */
#ifndef RTL_RTL_H
#define RTL_RTL_H

#include "hls/hls.h"

struct heading design_heading(struct arena *arena, const struct design *design);
/* As the member "generated" of a JSON file. The caller owns it. */
struct json_t *heading_json(struct arena *arena, struct heading heading);

/* The design's Verilog file, under its heading. */
void design_print(struct text *text, const struct design *design);
/* One self-contained Verilog-2005 file: `top`, and the modules and blocks below it with its name as their prefix. */
void verilog_print(struct text *text, const struct module *top, const char *heading);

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
/* A self-checking testbench. Unless `is_full`, a frame that would keep the interpreter long gets no expected values.
 * There is none where the buffers do not fit the addresses, or take more than 1 GiB. */
enum testbench { TESTBENCH_NONE, TESTBENCH_WITHOUT_VALUES, TESTBENCH_FULL };
enum testbench testbench_print(struct text *text, const struct design *design, bool is_full);

#endif
