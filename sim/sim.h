/* Measurements: simulating a design against the interpreter, and synthesising it. */
#ifndef SIM_SIM_H
#define SIM_SIM_H

#include "rtl/rtl.h"
#include "sim/cache.h"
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

/* ---- Frames ---- */

/* What the kernel is given, and who takes what it gives. */
struct stimulus {
    const uint64_t *scalars;    /* a value for each of the algorithm's scalars */
    const struct array *inputs; /* for each input; one without data gets random data, new for each frame */
    uint64_t seed;
    const uint64_t *const *tables; /* as in struct frame_inputs */
    int approx_level, cancel_bits;
    uint32_t approx_seed;

    /* Unless NULL, gives each frame after the first its own scalars, inputs and tables, in `arena`. */
    bool (*later)(void *context, struct arena *arena, int64_t number, struct frame_inputs *frame);
    void *later_context;
    /* Unless NULL, takes one frame of an output. Frames come in order, but a run may begin again from 0. */
    bool (*keep)(void *context, int64_t number, int output, const struct array *array);
    void *keep_context;
};

/* What a frame is given, random data included. What it does not share with the first frame is made in `arena`. */
bool stimulus_frame(const sl_pipeline *p, const struct stimulus *stimulus, struct arena *arena, int64_t number,
                    struct frame_inputs *frame);
/* The first frame's inputs. */
const struct array *first_inputs(const sl_pipeline *p, const struct stimulus *stimulus);

/* What a checked sequence of frames gave. */
struct findings {
    struct array *outputs;        /* the first frame's; NULL with a host program or a bus error */
    struct frame_counts counts;   /* over all frames; `sites` is NULL if nothing was counted */
    struct deviation *deviations; /* of each output from level 0, where there is approximation; else NULL */
};

/* Something other than hardware that computes frames, in order. It fills `outputs`, or points them at its own data. */
struct frame_maker {
    const char *name; /* "the C" */
    bool (*make)(void *context, int64_t number, const struct frame_inputs *frame, struct array *outputs);
    void *context;
};

/* Runs frames in the interpreter, whose counts these findings have. Unless `maker` is NULL, its frames must be equal.
 */
bool interpret_frames(const sl_pipeline *p, const struct stimulus *stimulus, int64_t count,
                      const struct frame_maker *maker, struct findings *findings);
/* Reports the first difference between the counts that `maker` gave and the interpreter's. */
bool counts_check(const sl_pipeline *p, const char *maker, const struct frame_counts *given,
                  const struct frame_counts *right);

/* ---- Simulation ---- */

enum bus_error { BUS_ERROR_NONE, BUS_ERROR_READ, BUS_ERROR_WRITE };

/* How the first input stream spoils a frame. BREAK_MID_START sends the end of a frame before the first; the others
 * spoil frame BROKEN_FRAME, whose outputs go unchecked. */
enum breakage { BREAK_NONE, BREAK_MID_START, BREAK_CUT_SHORT, BREAK_SHORT_ROW, BREAK_LONG_ROW };
enum { BROKEN_FRAME = 1 };

/* The pin approx_irq is high from clock `from` to before clock `to`, counted as `cycles` is. */
struct approx_interrupt {
    int64_t from, to;
    int level;
};

/* A sensor's pixels a line and lines a frame, blanking included, and the beats that a FIFO after it holds. */
struct video_timing {
    int64_t width, height, fifo;
};

struct sim_options {
    struct stimulus stimulus;
    int frames;
    int stall;                /* the percentage of clocks on which each partner idles */
    int memory_latency;       /* in clocks */
    int open_bursts;          /* that the memory accepts each way; 0 for the default */
    bool misaligns;           /* buffers in memory get odd addresses and padded strides */
    enum bus_error bus_error; /* the first burst of this kind is answered with an error; outputs are then unchecked */
    enum breakage breakage;
    struct video_timing video; /* a width of 0 for none */
    struct approx_interrupt approx_irq;
    int64_t approx_budget; /* clocks a frame; 0 for none */
    bool counts_toggles;
    const char *trace; /* a VCD file to write, or NULL */
    const char *host;  /* a C file that drives the design, and may ask for the stimulus (sluice_host.h); or NULL */
    struct observer observer;
};

/* Where the clocks of a design with buffers in memory went. They add up to its cycles. */
enum clock_use { USE_COMPUTING, USE_WAITING_FOR_READS, USE_WAITING_FOR_WRITES, USE_OTHER, USE_COUNT };

/* The backlog, the spare clocks and the latency are the worst frame's. */
struct video_result {
    int64_t line_clocks, frame_clocks;
    int64_t backlog;      /* the most beats that waited between the sensor and the design */
    bool has_overflowed;  /* that is more than the FIFO holds */
    int64_t spare_clocks; /* from a frame's last output to the sensor's next frame; negative if they overlap */
    int64_t latency;      /* clocks from a frame's first beat in to its first beat out; -1 with no output stream */
    int64_t drift;        /* by how many clocks more the last frame's last beat was late than that of the one before */
    int64_t host_delay;   /* clocks in all for which the sensor was stopped, since the simulated host was late */
};

struct sim_result {
    bool has_run; /* the simulation began, so the figures mean something even after an error */
    bool has_hung;
    int64_t cycles;
    struct findings findings; /* with the counts that the design's registers hold */
    int64_t bytes_read, bytes_written;
    bool knows_clock_uses; /* the design names the nets that say when it computes */
    int64_t clock_uses[USE_COUNT];
    uint32_t error_flags;
    int64_t frame_errors; /* pulses of that pin */
    int64_t toggles;
    int64_t level_iterations[APPROX_LEVELS]; /* how many met each level, where the level moved */
    struct video_result video;
};

/* Runs `verilog`, which is the design's, in Verilator, and compares every frame with the interpreter's. A mismatch,
 * a hang, an overflow or a breach of a protocol is an error with STATUS_WRONG_HARDWARE. */
bool simulate(const struct design *design, const char *verilog, const struct sim_options *options,
              struct sim_result *result);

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
