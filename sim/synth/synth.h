/* Area and clock, from Yosys and nextpnr. */
#ifndef SIM_SYNTH_SYNTH_H
#define SIM_SYNTH_SYNTH_H

#include "support/support.h"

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

#endif
