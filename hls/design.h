/* A finished design: its circuit, and what the outside must know to use it. Include hls.h, not this. */
#ifndef HLS_DESIGN_H
#define HLS_DESIGN_H

#include "dsl/dsl.h"
#include "hls/circuit.h"
#include "hls/device.h"

struct design_options {
    const struct device *device;
    int mhz;          /* 0 for the device's default */
    int64_t max_bits; /* 0 for the device's memory */
    int bus_bits, address_bits, max_burst;
};

enum port_kind { PORT_STREAM, PORT_MEMORY };

/* How a buffer is reached. A row is the first dimension after the channels; with no such dimension, one pixel. */
struct port {
    const char *name;
    const sl_func *func; /* NULL for a scratch buffer */
    enum port_kind kind;
    bool is_output;
    int channels; /* elements a pixel, at least 1 */

    int lanes;     /* stream: pixels a beat */
    int data_bits; /* stream: the width of tdata */

    int64_t scratch_bytes;        /* memory: what the host must set aside for a scratch buffer */
    int address_offset;           /* memory: the register of its address */
    int stride_offsets[MAX_RANK]; /* memory: the registers of its strides in bytes, or 0 where a dimension is dense */
};

struct design_register {
    const char *name;
    const char *meaning;
    int offset, bits;
    bool is_writable;
    uint64_t reset;
    const struct scalar *scalar; /* the parameter or size that it holds, or NULL */
};

/* On-chip storage, for the summary. */
struct design_buffer {
    const char *name;
    const char *kind;   /* "line buffer", "memory", "table", ... */
    const char *reason; /* the dependence that forces it */
    int64_t bits;
};

/* A pipeline, for the summary. */
struct design_stage {
    const char *name;
    const char *loops;
    int depth, initiation_interval, mhz;
};

struct design {
    struct arena *arena;
    const sl_pipeline *algorithm;
    struct design_options options;
    const char *name;
    struct module *top;
    VEC(struct port *) ports;
    VEC(struct design_register) registers; /* none: no s_axil_* and no irq */
    VEC(struct design_buffer) buffers;
    VEC(struct design_stage) stages;
    int64_t on_chip_bits;
    int64_t longest_silence; /* no working design goes more enabled clocks than this without a transfer on a port */
};

#endif
