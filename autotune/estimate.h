/* Clocks and area, predicted. Include autotune.h, not this. */
#ifndef AUTOTUNE_ESTIMATE_H
#define AUTOTUNE_ESTIMATE_H

#include "sim/sim.h"

/* ---- Clocks ---- */

/* How `sluice run` would drive the design, with no stalls. */
struct workload {
    const uint64_t *scalars; /* NULL for their reset values */
    int64_t frames;
    int memory_latency, open_bursts;
};

/* Where the clocks of each phase's busiest computing stage go. */
enum spending {
    SPENT_COMPUTING,
    SPENT_HALOS,       /* steps for halos, borders, and lanes past an edge */
    SPENT_RECURRENCES, /* pauses until a result comes round */
    SPENT_READS,
    SPENT_WRITES,
    SPENT_STAGES,    /* waiting for another stage that computes */
    SPENT_FILL,      /* before the first step and after the last */
    SPENT_IMBALANCE, /* a copy of the phase has finished, and another has not */
    SPENT_COUNT
};

struct wording {
    const char *key, *words; /* for JSON, and for people */
};
struct wording spending_wording(enum spending spending);

struct stage_estimate {
    const struct phase *phase;
    const struct stage *stage;
    double busy; /* the share of its phase's clocks on which it steps or pauses */
};

struct clock_estimate {
    int64_t cycles;
    int64_t spent[SPENT_COUNT]; /* they add up to `cycles` */
    /* The key is one of compute, halos, recurrence, port, read_bandwidth, write_bandwidth, memory_latency,
     * stage_order, fill and imbalance. The words name the stage or the buffer. */
    struct wording bottleneck;
    VEC(struct stage_estimate) stages;

    /* For a roofline. Each figure is of all frames. */
    int64_t bytes_read, bytes_written; /* through m_axi: whole bus words read, and the bytes that are written */
    int64_t stream_bytes;              /* through the stream ports */
    int64_t operations;                /* arithmetic on data, at each point once */
    int64_t peak_operations;           /* a clock, with every operator busy */
};

/* False after an error. */
bool estimate_clocks(const struct design *design, struct workload workload, struct clock_estimate *estimate);

/* ---- Area, in the units of `sluice synth` ---- */

/* A logic cell holds a LUT and the flip-flop after it, or either alone. Only some devices run out of those first. */
enum resource {
    RESOURCE_BITS,
    RESOURCE_LUTS,
    RESOURCE_FFS,
    RESOURCE_DSPS,
    RESOURCE_BRAMS,
    RESOURCE_CELLS,
    RESOURCE_COUNT
};
struct wording resource_wording(enum resource resource);

struct area {
    int64_t of[RESOURCE_COUNT];
};

struct area device_capacity(const struct device *device);
/* The resource of which `area` takes the greatest share, and that share. */
enum resource fullest_resource(struct area area, struct area capacity);
double area_share(struct area area, struct area capacity);

/* What a source line takes; or, where `where.file` is NULL, the control and the ports that `name` describes. */
struct area_part {
    struct location where;
    const char *name;
    struct area area;
};

struct area_estimate {
    struct area total;
    VEC(struct area_part) parts; /* they add up to the total; the lines come first, in order */
};

struct area_estimate estimate_area(const struct design *design);

#endif
