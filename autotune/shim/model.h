/* What the files of the SHIM estimate share. */
#ifndef AUTOTUNE_SHIM_MODEL_H
#define AUTOTUNE_SHIM_MODEL_H

#include "autotune/shim/shim.h"
#include "targets/cpu/cpu.h"

static inline void cycles_add(struct shim_cycles *sum, struct shim_cycles term, double times)
{
    for (int i = 0; i < SHIM_CASES; i++)
        sum->in[i] += times * term.in[i];
}

/* ---- platform.c ---- */

/* Records an assumption, once. */
void shim_assume(struct shim_platform *platform, const char *format, ...) PRINTF_LIKE(2, 3);

/* ---- ir.c: LLVM's IR as plain data ---- */

struct ir_operand {
    const char *key;        /* equal operands, and no others, have equal keys */
    const char *symbol;     /* the name of the argument or the global that it is or points into */
    struct ir_value *value; /* NULL for a constant, a global or an argument */
    bool is_number;
    int64_t number;
    int bits;
    int64_t scale;               /* of an index of getelementptr: the bytes of a step */
    const struct ir_block *from; /* of a phi: the block that it comes from */
};

/* An instruction, and its result. */
struct ir_value {
    const char *opcode;
    const char *detail; /* the predicate of an icmp, or the function called */
    int bits;           /* of the result */
    VEC(struct ir_operand) operands;
    VEC(struct ir_value *) users;
    struct ir_block *block;
    int place; /* in the block */

    /* The notes of operations.c on the register that holds it. */
    int active_bits;     /* those above are known to be 0; or 0 if that is not known */
    bool is_sign_filled; /* those above its type copy the sign */
};

struct ir_loop {
    struct ir_block *header;
    struct ir_loop *parent;
    double trips;
};

/* An operation that a SHIM file can price. */
struct operation {
    const char *name; /* two that a custom instruction might fuse are joined by '+' */
    int bits;
    const sl_func *buffer; /* of a load or a store; NULL for the stack */
    int id;
};

struct charge {
    const struct operation *operation;
    double count;
};

struct ir_block {
    int id; /* its place in the function */
    VEC(struct ir_value *) values;
    VEC(struct ir_block *) successors, predecessors;
    struct ir_loop *loop; /* the innermost, or NULL */

    /* One run of it, from operations.c. */
    VEC(struct charge) charges;
    VEC(struct ir_function *) callees;
};

struct ir_function {
    const char *name;
    int id;
    VEC(struct ir_block *) blocks;
};

struct ir_module {
    struct arena *arena;
    int word_bits;
    VEC(struct ir_function *) functions;
    VEC(struct operation *) operations;
    bool has_unknown_trips;
};

/* Compiles C for a load/store machine with such words, and finds its loops' trip counts. NULL after an error. */
struct ir_module *ir_compile(struct arena *arena, struct diag *diag, const char *source, int word_bits);
struct ir_function *ir_find(const struct ir_module *module, const char *name);
bool ir_is(const struct ir_value *value, const char *opcode);

/* ---- loops.c ---- */

/* Sets each block's loop, and each loop's trips. */
void ir_find_loops(struct ir_module *module, const struct ir_function *function);
bool ir_loop_holds(const struct ir_loop *loop, const struct ir_block *block);

/* ---- operations.c ---- */

/* Fills in each block's charges and callees. */
void operations_select(struct ir_module *module, const sl_pipeline *p, bool has_select);

/* ---- prices.c ---- */

struct price_list {
    struct shim_platform *platform;
    const struct shim_core *core;
    const struct shim_memory **homes; /* by function id */
    const struct shim_memory *stack;
};

/* Places the buffers in the core's memories. */
struct price_list prices_open(struct shim_platform *platform, const struct shim_core *core, const sl_pipeline *p,
                              const struct cpu_layout *layout);
struct shim_cycles price_of(const struct price_list *list, const struct operation *operation);

/* ---- split.c ---- */

/* Times are in cycles of the fastest clock, for a whole frame. */
struct split_problem {
    const struct shim_platform *platform;
    const struct cpu_layout *layout;
    struct shim_cycles **work;      /* by core, then by routine of the layout */
    struct shim_cycles **byte_time; /* by receiving core, then by sending core */
    double items_per_frame;
};

/* Sets the prediction's stages and cycles, given its items. */
void split_stages(struct arena *arena, const struct split_problem *problem, struct shim_prediction *prediction);

#endif
