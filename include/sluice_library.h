/* Sluice without its command: a C program builds an algorithm with the statements or the builder API of sluice.h, and
 * then compiles, estimates and simulates it. docs/library.md is the guide. Link with `pkg-config --libs sluice`.
 *
 * The first error sticks to the pipeline: after it every call fails, and sl_error says why. All that a call returns
 * lives until the pipeline is freed. */
#ifndef SLUICE_LIBRARY_H
#define SLUICE_LIBRARY_H

#include "sluice.h"

#define SLUICE_VERSION "0.2.0"

typedef struct sl_design sl_design;

sl_pipeline *sl_pipeline_new(const char *name);
void sl_pipeline_free(sl_pipeline *p);
/* "file:line: error: cause", and what would work. Empty while sl_ok holds. */
const char *sl_error(const sl_pipeline *p);
/* Once sl_compile has ended the algorithm, a line for each thing in it that is legal but unlikely to be meant. */
const char *sl_warnings(const sl_pipeline *p);

/* Each is the command's option of that name. 0 and NULL stand for its default. */
typedef struct {
    const char *schedule, *device;
    const char *check; /* "" for every function */
    int clock, bus_bits, addr_bits, max_burst, trust_framing;
    int64_t max_bits;
} sl_options;

/* Ends the algorithm, and makes hardware of it. It may be called again for other options. `options` may be NULL.
 * Returns NULL after an error. */
sl_design *sl_compile(sl_pipeline *p, const sl_options *options);
/* The same for a clock that may have a fraction, such as 148.5 MHz. It takes the place of `options->clock`. */
sl_design *sl_compile_at(sl_pipeline *p, const sl_options *options, double mhz);

/* What `sluice build` writes as <kernel>.v, <kernel>.json and <kernel>_driver.h. A design with no registers has no
 * driver. */
const char *sl_verilog(const sl_design *design);
const char *sl_interface(const sl_design *design);
const char *sl_driver(const sl_design *design);

/* Gives a parameter or a size its value for what follows. These and the rest return 1, or 0 after an error. */
int sl_set_integer(sl_design *design, const char *name, int64_t value);
int sl_set_real(sl_design *design, const char *name, double value);

typedef struct {
    int64_t cycles, on_chip_bits, luts, ffs, dsps, brams;
    const char *bottleneck;
} sl_prediction;

/* As `sluice estimate`, for one frame. */
int sl_estimate(sl_design *design, sl_prediction *prediction);

/* An input to read, or an output to fill. The elements are dense, dimension 0 innermost, as in a .npy file. */
typedef struct {
    const char *name;
    void *elements;
    size_t bytes;
} sl_buffer;

/* As `sluice run`: simulates one frame in Verilator, and fails unless it equals the interpreter's. An input that is not
 * among the buffers gets random data. `cycles` may be NULL. */
int sl_simulate(sl_design *design, int count, const sl_buffer *buffers, int64_t *cycles);

#endif
