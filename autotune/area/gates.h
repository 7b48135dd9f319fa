/* The model of area, shared by its files. area.c is the entry. It follows what Yosys does with the Verilog. */
#ifndef AUTOTUNE_AREA_GATES_H
#define AUTOTUNE_AREA_GATES_H

#include "autotune/area/area.h"

enum { MOST_LUT_INPUTS = 6 };

struct amount {
    double on_chip_bits, luts, ffs, dsps, brams;
    double pairs; /* flip-flops that share a logic cell with their LUT */
};

static inline void amount_add(struct amount *sum, struct amount part)
{
    *sum = (struct amount){sum->on_chip_bits + part.on_chip_bits,
                           sum->luts + part.luts,
                           sum->ffs + part.ffs,
                           sum->dsps + part.dsps,
                           sum->brams + part.brams,
                           sum->pairs + part.pairs};
}

/* ---- blocks.c ---- */

/* Without the registers at its read ports, which only a block RAM has built in. */
struct amount memory_amount(const struct device *device, int width, int64_t depth, int read_ports, bool is_rom);
/* Of a hand-written block, which holds `data_bits` different bits if it is a register slice. */
struct amount block_amount(const struct device *device, const struct instance *instance, int data_bits);

/* ---- gates.c: a module, bit by bit ---- */

/* A bit is twice a node's number, plus 1 if it is inverted. Node 0 is the constant 0, and node 1 the reset. */
enum { BIT_0, BIT_1, BIT_RESET, MOST_FANINS = 3 };

enum { NO_ENABLE = -1 }; /* of a flip-flop, in place of the id of a net */

enum node_kind {
    NODE_AND,
    NODE_XOR,
    NODE_MUX,
    NODE_FLOP, /* next, enable, reset */
    NODE_HARD  /* an input, or an output of a carry chain, a RAM, a DSP block or a hand-written block */
};

struct gate_node {
    enum node_kind kind;
    int fanins[MOST_FANINS];
    int section;
    float luts; /* of a hard node */
    int fanout;
    bool is_built;
    int support[MOST_LUT_INPUTS], support_count; /* of a gate's LUT */
};

struct gates {
    struct arena *arena;
    const struct device *device;
    const struct module *module;
    VEC(struct gate_node) nodes;
    VEC(int) roots; /* the bits that ports, memories, DSP blocks and instances take */
    struct map shared;
    int section;
    struct amount *sections;
    bool *is_in_blocks;          /* by memory */
    struct signal_bits *signals; /* by net */
    net_list deferred;
};

/* Also adds the module's DSP blocks to `sections`. */
void gates_of_module(struct gates *g);
/* After that: how many bits of an instance's input differ from each other and are not constant. Synthesis merges the
 * flip-flops of the others, such as the copies of a sign. */
int distinct_input_bits(const struct gates *g, const struct instance *instance, const char *port);

/* ---- mapping.c ---- */

/* Packs the gates into LUTs, and adds them and the flip-flops to `sections`. */
void map_gates(struct gates *g);

#endif
