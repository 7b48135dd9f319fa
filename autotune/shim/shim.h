/* Processors described in SHIM (IEEE 2804), and a kernel's cycles on them. */
#ifndef AUTOTUNE_SHIM_SHIM_H
#define AUTOTUNE_SHIM_SHIM_H

#include "hls/circuit/net.h"
#include "polyhedral/plan/plan.h"

enum shim_case { SHIM_BEST, SHIM_TYPICAL, SHIM_WORST, SHIM_CASES };

struct shim_cycles {
    double in[SHIM_CASES];
};

/* ---- The platform ---- */

struct shim_instruction {
    const char *operation; /* as LLVM names it; those of a custom instruction are joined by '+' */
    int bits;              /* of its operands, or 0 for any */
    struct shim_cycles latency;
};

struct shim_access {
    bool reads, writes;
    int bytes;      /* 0 for any */
    int line_bytes; /* above 0 for a hit in a cache with such lines */
    struct shim_cycles latency;
};

/* A memory as one core sees it. */
struct shim_memory {
    const char *name;
    double bytes;
    VEC(struct shim_access) accesses;
};

struct shim_link {
    bool exists;
    struct shim_cycles latency; /* of a word, in the receiver's clock */
};

struct shim_core {
    const char *name;
    double hz;
    int word_bits;   /* 32 or 64 */
    bool has_select; /* else it branches round a move */
    VEC(struct shim_instruction) instructions;
    VEC(struct shim_memory) memories;
    struct shim_link *links; /* from each core */
};

struct shim_platform {
    struct arena *arena;
    const char *version;
    VEC(struct shim_core) cores;   /* at least one */
    VEC(const char *) assumptions; /* what the file left open; an estimate adds to them */
};

/* Reads `size` bytes of XML that came from `path`. NULL after an error. */
struct shim_platform *shim_parse(struct arena *arena, struct diag *diag, const char *path, const char *xml,
                                 size_t size);

/* ---- The estimate ---- */

/* How often an operation runs in a frame, in the typical case. */
struct shim_tally {
    const char *operation;
    double count, cycles;
};

/* Consecutive stored functions on one core. Its times are for one item. */
struct shim_stage {
    const struct shim_core *core;
    VEC(const sl_func *) funcs;
    struct shim_cycles work, transfer;
};

/* Every figure but the tallies is in cycles of `hz`, the platform's fastest clock. */
struct shim_prediction {
    double hz;
    struct shim_cycles cycles; /* of all the frames, through the stages */
    int64_t items;
    bool items_are_rows; /* else they are frames */
    VEC(struct shim_stage) stages;

    const struct shim_core *fastest; /* for the whole kernel */
    struct shim_cycles alone;        /* all the frames on that core */
    VEC(struct shim_tally) tallies;  /* in its own clock, the dearest first */
};

/* Predicts the kernel's C, as clang compiles it at -O2. `scalars` gives the sizes; NULL stands for their maxima. */
bool shim_predict(struct shim_platform *platform, const sl_pipeline *p, const uint64_t *scalars, int64_t frames,
                  struct shim_prediction *prediction);

#endif
