/* Measurements: simulating a design against the interpreter, and synthesising it. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "rtl/rtl.h"
#include "sim/cpu.h"
#include "sim/data.h"

/* Who is told how long work is going. Either function may be NULL. */
struct observer {
    void (*announce)(void *context, const char *activity);
    void (*progress)(void *context, int64_t clocks, double share); /* the share is negative where it is not known */
    void *context;
};

static inline void observer_announce(struct observer observer, const char *activity)
{
    if (observer.announce)
        observer.announce(observer.context, activity);
}

/* ---- Simulation ---- */

/* What the kernel is given. */
struct stimulus {
    const uint64_t *scalars;    /* a value for each of the algorithm's scalars */
    const struct array *inputs; /* for each input; one without data gets random data, new for each frame */
    uint64_t seed;
};

enum bus_error { BUS_ERROR_NONE, BUS_ERROR_READ, BUS_ERROR_WRITE };

struct sim_options {
    struct stimulus stimulus;
    int frames;
    int stall;                /* the percentage of clocks on which each partner idles */
    int memory_latency;       /* in clocks */
    bool misaligns;           /* buffers in memory get odd addresses and padded strides */
    enum bus_error bus_error; /* the first burst of this kind is answered with an error; outputs are then unchecked */
    const char *trace;        /* a VCD file to write, or NULL */
    const char *host;         /* a C file that drives the design in place of the stimulus (sluice_host.h), or NULL */
    struct observer observer;
};

/* Where the clocks of a design with buffers in memory went. They add up to its cycles. */
enum clock_use { USE_COMPUTING, USE_WAITING_FOR_READS, USE_WAITING_FOR_WRITES, USE_OTHER, USE_COUNT };

struct sim_result {
    bool has_run; /* the simulation began, so the figures mean something even after an error */
    bool has_hung;
    int64_t cycles;
    struct array *outputs; /* the first frame's; NULL with a host program or a bus error */
    int64_t bytes_read, bytes_written;
    bool knows_clock_uses; /* the design names the nets that say when it computes */
    int64_t clock_uses[USE_COUNT];
    uint32_t error_flags;
};

/* Runs `verilog`, which is the design's, in Verilator, and compares every frame with the interpreter's. A mismatch,
 * a hang or a breach of a protocol is an error with STATUS_WRONG_HARDWARE. */
bool simulate(const struct design *design, const char *verilog, const struct sim_options *options,
              struct sim_result *result);

/* The first frame's inputs, the random ones included. */
struct array *first_inputs(const sl_pipeline *p, const struct stimulus *stimulus);
/* The interpreter's outputs for the first frame. NULL after an error. */
struct array *reference_outputs(const sl_pipeline *p, const struct stimulus *stimulus);

/* ---- Synthesis ---- */

struct synth_job {
    const char *verilog, *top;
    const char *source; /* the user's file, to blame if Yosys refuses it; NULL for generated Verilog */
    const char *device;
    uint64_t seed;     /* of the placement */
    int place_seconds; /* the placer's time limit */
    struct observer observer;
};

struct synth_result {
    int64_t luts, ffs, dsps, brams;
    bool is_placed; /* else the rest is unknown */
    int64_t cells;
    double mhz;    /* 0 if no path runs from one register to another */
    bool has_pins; /* else the package has too few, and the design was placed without them */
};

bool synthesize(struct diag *diag, const struct synth_job *request, struct synth_result *result);

#include "sim/engine.h"

#endif
