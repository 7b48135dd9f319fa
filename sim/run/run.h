/* A checked run: a design in Verilator, against the interpreter. */
#ifndef SIM_RUN_RUN_H
#define SIM_RUN_RUN_H

#include "sim/board/board.h"

/* Runs `verilog`, which is the design's, in Verilator, and compares every frame with the interpreter's. A mismatch,
 * a hang, an overflow or a breach of a protocol is an error with STATUS_WRONG_HARDWARE. */
bool simulate(const struct design *design, const char *verilog, const struct sim_options *options,
              struct sim_result *result);

#endif
