/* Sluice without its command: a C program builds an algorithm with the statements or the builder API of sluice.h, or
 * opens a file that holds one. It then tunes, compiles, estimates and simulates it. docs/library.md is the guide. Link
 * with `pkg-config --libs sluice`.
 *
 * The first error sticks to the pipeline: after it every call fails, and sl_error says why. All that a call returns
 * lives until the pipeline is freed. */
#ifndef SLUICE_LIBRARY_H
#define SLUICE_LIBRARY_H

#include "sluice.h"

#define SLUICE_VERSION "0.2.0"

typedef struct sl_design sl_design;

sl_pipeline *sl_pipeline_new(const char *name);
/* A pipeline whose algorithm is that of a kernel file, a Halide generator or an ONNX model. Each sl_compile and sl_tune
 * reads the file, and reports what is wrong with it. */
sl_pipeline *sl_pipeline_open(const char *path);
void sl_pipeline_free(sl_pipeline *p);
/* "file:line: error: cause", and what would work. Empty while sl_ok holds. */
const char *sl_error(const sl_pipeline *p);
/* Once sl_compile has ended the algorithm, a line for each thing in it that is legal but unlikely to be meant. */
const char *sl_warnings(const sl_pipeline *p);
/* What the command would print as notes, a line each, since the latest sl_compile or sl_tune began. */
const char *sl_notes(const sl_pipeline *p);

/* Gives one of the command's options, such as ("--set", "W=640") or ("--verify", NULL), to every later sl_compile and
 * sl_tune. docs/library.md lists those that it takes. Returns 1, or 0 after an error. */
int sl_option(sl_pipeline *p, const char *name, const char *value);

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

/* As `sluice tune`: fills each ? in the schedule, or picks a whole schedule. Returns it, to be the `schedule` of an
 * sl_compile with the same other options; or NULL after an error. `options` may be NULL. */
const char *sl_tune(sl_pipeline *p, const sl_options *options);

/* What `sluice build` writes as <kernel>.v, <kernel>.json and <kernel>_driver.h. A design with no registers has no
 * driver. */
const char *sl_verilog(const sl_design *design);
const char *sl_interface(const sl_design *design);
const char *sl_driver(const sl_design *design);
/* Its directives: those that were given, and then those that Sluice chose, as for the option --max-cycles. */
const char *sl_design_schedule(const sl_design *design);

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

/* What an sl_buffer must hold, at the present sizes. An element takes 1, 2, 4 or 8 bytes: the fewest that hold its
 * type.
 */
typedef struct {
    const char *name;
    int is_output;
    sl_type type;
    int rank;
    const int64_t *extents;
    size_t bytes;
} sl_buffer_info;

/* Describes the inputs and then the outputs, counted from 0. NULL past the last. */
const sl_buffer_info *sl_buffer_at(const sl_design *design, int index);

/* As `sluice run`: simulates one frame in Verilator, and fails unless it equals the interpreter's. An input that is not
 * among the buffers gets random data. `cycles` may be NULL. */
int sl_simulate(sl_design *design, int count, const sl_buffer *buffers, int64_t *cycles);
/* The entries that the last simulation put at the start of a list's buffer; -1 after an error. */
int64_t sl_list_length(const sl_design *design, const char *name);

#endif
